//! Which terms belong together.

use super::term::{PerRowLaunch, PerTermLaunch};
use crate::{DeviceArray, Element, Error, Ragged, Result};
use ndarray::Dimension;

/// How a flat run of terms divides into rows, each of which is reduced on its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows(pub(super) Layout);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// The middle axis of a row-major array of shape `[outer, len, inner]`.
    Axis {
        outer: usize,
        len: usize,
        inner: usize,
    },
    /// Rows of these lengths, end to end.
    Ragged(Vec<usize>),
}

/// The most terms or rows: kernels count them in 32 bits, with room to step past the end.
const MOST: usize = i32::MAX as usize;

impl Rows {
    /// One row of `len` terms.
    pub fn whole(len: usize) -> Self {
        Self(Layout::Axis {
            outer: 1,
            len,
            inner: 1,
        })
    }

    /// The lines along one axis of a row-major array, in row-major order of the other axes.
    pub fn along(shape: &[usize], axis: usize) -> Result<Self> {
        let &len = (shape.get(axis)).ok_or_else(|| {
            Error::input(format!("an array of shape {shape:?} has no axis {axis}"))
        })?;
        let product = |axes: &[usize]| {
            axes.iter()
                .fold(1, |size: usize, &len| size.saturating_mul(len))
        };
        Ok(Self(Layout::Axis {
            outer: product(&shape[..axis]),
            len,
            inner: product(&shape[axis + 1..]),
        }))
    }

    /// Rows of these lengths, end to end.
    pub fn ragged(lengths: impl IntoIterator<Item = usize>) -> Self {
        Self(Layout::Ragged(lengths.into_iter().collect()))
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        match &self.0 {
            Layout::Axis { outer, inner, .. } => outer.saturating_mul(*inner),
            Layout::Ragged(lengths) => lengths.len(),
        }
    }

    pub(super) fn terms(&self) -> usize {
        match &self.0 {
            Layout::Axis { len, .. } => self.count().saturating_mul(*len),
            Layout::Ragged(lengths) => lengths.iter().fold(0, |sum, &len| sum.saturating_add(len)),
        }
    }

    pub(super) fn longest(&self) -> usize {
        match &self.0 {
            Layout::Axis { len, .. } => *len,
            Layout::Ragged(lengths) => lengths.iter().copied().max().unwrap_or(0),
        }
    }

    pub(super) fn check_size(&self) -> Result<()> {
        if self.terms().max(self.count()).max(self.longest()) > MOST {
            return Err(Error::input(format!(
                "a reduction can count at most {MOST} terms or rows"
            )));
        }
        Ok(())
    }

    /// The argument for a [`PerTerm`](super::PerTerm), or an error with `name` if the array does not
    /// have a value for each term.
    pub fn per_term<T: Element, D: Dimension>(
        &self,
        name: &str,
        values: &DeviceArray<T, D>,
    ) -> Result<PerTermLaunch<T>> {
        check_len(name, values.len(), self.terms(), "terms")?;
        Ok(PerTermLaunch::new(values.arg()))
    }

    /// The argument for a [`PerRow`](super::PerRow), or an error with `name` if the array does not
    /// have a value for each row.
    pub fn per_row<T: Element, D: Dimension>(
        &self,
        name: &str,
        values: &DeviceArray<T, D>,
    ) -> Result<PerRowLaunch<T>> {
        check_len(name, values.len(), self.count(), "rows")?;
        Ok(PerRowLaunch::new(values.arg()))
    }
}

fn check_len(name: &str, len: usize, wanted: usize, things: &str) -> Result<()> {
    if len != wanted {
        return Err(Error::input(format!(
            "`{name}` has {len} elements, but there are {wanted} {things}"
        )));
    }
    Ok(())
}

impl<T: Element> From<&Ragged<T>> for Rows {
    fn from(ragged: &Ragged<T>) -> Self {
        Self::ragged(ragged.lengths())
    }
}
