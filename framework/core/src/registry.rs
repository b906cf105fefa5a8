//! Algorithms by name, with their types erased, for commands that serve them all.

use crate::{Algorithm, Device, Finding, Precision, Result, SampleSize, with_precision};

/// A list of algorithms.
#[derive(Clone, Default)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Registry {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// The list with `A` added.
    pub fn with<A: Algorithm>(mut self) -> Self {
        self.entries.push(Entry {
            name: A::NAME,
            summary: A::SUMMARY,
            demo: demo::<A>,
        });
        self
    }

    /// The algorithms, in the order they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The algorithm of this name.
    pub fn get(&self, name: &str) -> Result<&Entry> {
        self.entries
            .iter()
            .find(|entry| entry.name == name)
            .ok_or_else(|| {
                let names: Vec<_> = self.entries.iter().map(|entry| entry.name).collect();
                crate::Error::input(format!(
                    "unknown algorithm `{name}`: use {}",
                    names.join(", ")
                ))
            })
    }
}

/// One algorithm of a [`Registry`].
#[derive(Clone)]
pub struct Entry {
    /// [`Algorithm::NAME`]
    pub name: &'static str,
    /// [`Algorithm::SUMMARY`]
    pub summary: &'static str,
    demo: fn(&Device, Precision) -> Result<Vec<Finding>>,
}

impl Entry {
    /// Solves a simulated problem of everyday size and returns the truth beside the answer.
    pub fn demo(&self, device: &Device, precision: Precision) -> Result<Vec<Finding>> {
        (self.demo)(device, precision)
    }
}

fn demo<A: Algorithm>(device: &Device, precision: Precision) -> Result<Vec<Finding>> {
    let (size, seed) = (SampleSize::Medium, 0);
    let case = A::sample(size, seed);
    let output = with_precision!(precision, F => case.solve::<F>(device))?;
    Ok(A::findings(size, seed, &output))
}
