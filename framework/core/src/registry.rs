//! Algorithms by name, with their types erased, for commands that serve them all.

use crate::{
    Algorithm, Device, Error, NamedCase, NamedSweep, Precision, Result, SampleSize, Workload,
    case_json, conformance,
};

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
            is_batch: A::BATCH.is_some(),
            least: A::LEAST_PRECISION,
            has_sample: A::has_sample,
            sample: Workload::sample::<A>,
            variants: || A::variants().into_iter().map(NamedCase::new).collect(),
            workloads: || A::workloads().into_iter().map(NamedCase::new).collect(),
            sweeps: || A::sweeps().into_iter().map(NamedSweep::new).collect(),
            parse: |json| case_json::parse::<A>(json).map(Workload::new),
            check: conformance::check::<A>,
        });
        self
    }

    /// The list with all of `other` added.
    pub fn and(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self
    }

    /// The algorithms, in the order they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The algorithm of this name.
    pub fn get(&self, name: &str) -> Result<&Entry> {
        let found = self.entries.iter().find(|entry| entry.name == name);
        found.ok_or_else(|| {
            let names: Vec<_> = self.entries.iter().map(|entry| entry.name).collect();
            Error::input(format!(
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
    /// Whether it has an [`Algorithm::BATCH`].
    pub is_batch: bool,
    pub(crate) least: Option<(Precision, &'static str)>,
    has_sample: fn() -> bool,
    sample: fn(SampleSize, u64) -> Workload,
    variants: fn() -> Vec<NamedCase>,
    workloads: fn() -> Vec<NamedCase>,
    sweeps: fn() -> Vec<NamedSweep>,
    parse: fn(&str) -> Result<Workload, String>,
    check: fn(&Device, Precision) -> Result<Vec<String>>,
}

impl Entry {
    /// The precisions of this build that it does not refuse outright.
    pub fn precisions(&self) -> Vec<Precision> {
        Precision::built()
            .filter(|precision| precision.is_offered(self.least))
            .collect()
    }

    /// Fails if this build, the device or [`Algorithm::LEAST_PRECISION`] rules out the precision.
    /// No other refusal of a sample is a proper one.
    pub fn require(&self, device: &Device, precision: Precision) -> Result<()> {
        match precision.is_offered(self.least) {
            true => device.require(precision),
            false => Err(precision.refusal(self.least)),
        }
    }

    /// Fails if it is a [`Job`](crate::Job) without a sample, for which [`Entry::sample`] would panic.
    pub fn require_sample(&self) -> Result<()> {
        let reason = || {
            Error::input(format!(
                "{} has no sample: implement `sample` for it",
                self.name
            ))
        };
        (self.has_sample)().then_some(()).ok_or_else(reason)
    }

    /// [`Algorithm::sample`]
    pub fn sample(&self, size: SampleSize, seed: u64) -> Workload {
        (self.sample)(size, seed)
    }

    /// [`Algorithm::variants`]
    pub fn variants(&self) -> Vec<NamedCase> {
        (self.variants)()
    }

    /// [`Algorithm::workloads`]
    pub fn workloads(&self) -> Vec<NamedCase> {
        (self.workloads)()
    }

    /// [`Algorithm::sweeps`]
    pub fn sweeps(&self) -> Vec<NamedSweep> {
        (self.sweeps)()
    }

    /// A [`Case`](crate::Case) from its JSON. A key that the algorithm does not know is an error,
    /// and `null` in place of a number is NaN.
    pub fn parse(&self, json: &str) -> Result<Workload> {
        (self.parse)(json)
            .map_err(|error| Error::input(format!("not a case for {}: {error}", self.name)))
    }

    /// [`conformance::check`]
    pub fn check(&self, device: &Device, precision: Precision) -> Result<Vec<String>> {
        (self.check)(device, precision)
    }
}
