//! Counts and weights of values in equal bins.

use super::{Accumulator, Bins, Scatter};
use crate::math::float::ordered;
use crate::{Buffer, Device, DeviceArray, Error, Precision, Real, Result};
use cubecl::prelude::*;
use ndarray::Dimension;
use std::ops::RangeInclusive;

/// The estimate of a bin is off by a few epsilon of their number, and distinct edges in f32
/// number under 2²⁵.
const MOST_CORRECTIONS: usize = 32;

/// How many values fall in each of `bins` equal parts of `range`, as in `numpy.histogram`.
///
/// The edges are those of `numpy.linspace`, rounded to [`Real::Acc`], and must all differ. A bin
/// holds its lower edge, and the last bin its upper edge too. NaN and values outside the range are
/// not counted. For weights or other bins, write a [`Scatter`].
pub fn histogram<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    range: RangeInclusive<f64>,
    bins: usize,
) -> Result<DeviceArray<u32>> {
    let mut counts = Accumulator::new(values.device(), bins)?;
    let edges = equal_edges(range, bins);
    let table = table::<F>(values.device(), &edges, F::Acc::PRECISION)?;
    counts.add::<Binned<F>>(values.len(), MOST_CORRECTIONS, || {
        BinnedLaunch::new(values.arg(), table.arg(), bins)
    })?;
    counts.totals()
}

/// The sum of the weights between each two `edges`, which are equal steps as `rounded_to` has them.
pub(crate) fn weigh<F: Real>(
    values: &DeviceArray<F>,
    weights: &DeviceArray<F>,
    edges: &[f64],
    rounded_to: Precision,
) -> Result<DeviceArray<F::Acc>> {
    let bins = edges.len() - 1;
    let mut sums = Accumulator::<F>::new(values.device(), bins)?;
    let table = table::<F>(values.device(), edges, rounded_to)?;
    sums.add::<Weighed<F>>(values.len(), 4, || {
        let binned = BinnedLaunch::new(values.arg(), table.arg(), bins);
        WeighedLaunch::new(binned, weights.arg())
    })?;
    sums.totals()
}

/// Those of `numpy.linspace`.
pub(crate) fn equal_edges(range: RangeInclusive<f64>, bins: usize) -> Vec<f64> {
    let (low, high) = range.into_inner();
    let step = (high - low) / bins as f64;
    ((0..bins).map(|k| k as f64 * step + low).chain([high])).collect()
}

/// [`Binned::table`]
fn table<F: Real>(
    device: &Device,
    edges: &[f64],
    rounded_to: Precision,
) -> Result<DeviceArray<F::Acc>> {
    let bins = edges.len() - 1;
    let (low, high) = (edges[0], edges[bins]);
    let width = F::Acc::narrow(high) - F::Acc::narrow(low);
    let scale = F::Acc::narrow(bins as f64 / width.widen()).widen();
    let rises = |&a: &f64, &b: &f64| F::Acc::narrow(a) < F::Acc::narrow(b);
    if !(scale.is_normal() && edges.is_sorted_by(rises)) {
        return Err(Error::input(format!(
            "{:?} cannot be divided into {bins} bins in {}",
            low..=high,
            F::PRECISION
        )));
    }
    // How far, in bins, the estimate and the rounded edges can be from each other.
    let reach = low.abs().max(high.abs()) * scale + bins as f64;
    let doubt = (3.0 * F::Acc::PRECISION.epsilon() + rounded_to.epsilon()) * reach;
    let head = [scale, 0.5 - doubt];
    DeviceArray::from_f64(device, head.iter().chain(edges).copied())
}

/// bins[k] += 1, where edges[k] ≤ value < edges[k + 1]
#[derive(CubeType, CubeLaunch)]
struct Binned<F: Real> {
    values: Buffer<F>,
    /// The bins in a unit of value; how far from a bin's middle an estimate is
    /// sure to be in that bin; and from [`EDGES`] on, all the edges.
    table: Buffer<F::Acc>,
    bins: usize,
}

const EDGES: usize = 2;

#[cube]
impl<F: Real> Binned<F> {
    /// An item's bin, or the number of bins if it has none.
    fn bin(&self, item: usize) -> usize {
        let value = F::Acc::cast_from(self.values[item]);
        let rank = ordered::<F::Acc>(value);
        let low = self.table[EDGES];
        let high = self.table[EDGES + self.bins];
        let mut bin = self.bins;
        if rank >= ordered::<F::Acc>(low) && rank <= ordered::<F::Acc>(high) {
            let last = self.bins - 1;
            let estimate = (value - low) * self.table[0];
            bin = min(usize::cast_from(estimate), last);
            if (estimate - F::Acc::cast_from(bin) - F::Acc::new(0.5)).abs() >= self.table[1] {
                while rank < ordered::<F::Acc>(self.table[EDGES + bin]) {
                    bin -= 1;
                }
                while bin < last && rank >= ordered::<F::Acc>(self.table[EDGES + bin + 1]) {
                    bin += 1;
                }
            }
        }
        bin
    }
}

#[cube]
impl<F: Real> Scatter<u32> for Binned<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<u32>) {
        let bin = this.bin(item);
        if bin < this.bins {
            bins.add(bin, 1u32);
        }
    }
}

/// bins[k] += weight, where edges[k] ≤ value < edges[k + 1]
#[derive(CubeType, CubeLaunch)]
struct Weighed<F: Real> {
    binned: Binned<F>,
    weights: Buffer<F>,
}

#[cube]
impl<F: Real> Scatter<F> for Weighed<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<F>) {
        let bin = this.binned.bin(item);
        if bin < this.binned.bins {
            bins.add(bin, this.weights[item]);
        }
    }
}
