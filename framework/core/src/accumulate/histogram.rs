//! Counts of values in equal bins.

use super::{Accumulator, Bins, Scatter};
use crate::math::float::ordered;
use crate::{Buffer, DeviceArray, Error, Real, Result};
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
    let device = values.device();
    let mut counts = Accumulator::new(device, bins)?;
    let (low, high) = (*range.start(), *range.end());
    let step = (high - low) / bins as f64;
    let edge = |k: usize| {
        if k < bins {
            k as f64 * step + low
        } else {
            high
        }
    };
    let width = F::Acc::narrow(high) - F::Acc::narrow(low);
    let scale = F::Acc::narrow(bins as f64 / width.widen());
    let rises = |k| F::Acc::narrow(edge(k)) < F::Acc::narrow(edge(k + 1));
    if !(scale.widen().is_normal() && (0..bins).all(rises)) {
        return Err(Error::input(format!(
            "{range:?} cannot be divided into {bins} bins in {}",
            F::PRECISION
        )));
    }
    // How far, in bins, the estimate and the rounded edges can be from each other.
    let reach = low.abs().max(high.abs()) * scale.widen() + bins as f64;
    let doubt = 4.0 * F::Acc::PRECISION.epsilon() * reach;
    let head = [scale.widen(), 0.5 - doubt];
    let table = DeviceArray::from_f64(device, head.into_iter().chain((0..=bins).map(edge)))?;
    counts.add::<Count<F>>(values.len(), MOST_CORRECTIONS, || {
        CountLaunch::new(values.arg(), table.arg(), bins)
    })?;
    counts.totals()
}

/// bins[k] += 1, where edges[k] ≤ value < edges[k + 1]
#[derive(CubeType, CubeLaunch)]
struct Count<F: Real> {
    values: Buffer<F>,
    /// The bins in a unit of value; how far from a bin's middle an estimate is
    /// sure to be in that bin; and from [`EDGES`] on, all the edges.
    table: Buffer<F::Acc>,
    bins: usize,
}

const EDGES: usize = 2;

#[cube]
impl<F: Real> Scatter<u32> for Count<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<u32>) {
        let value = F::Acc::cast_from(this.values[item]);
        let rank = ordered::<F::Acc>(value);
        let low = this.table[EDGES];
        let high = this.table[EDGES + this.bins];
        if rank >= ordered::<F::Acc>(low) && rank <= ordered::<F::Acc>(high) {
            let last = this.bins - 1;
            let estimate = (value - low) * this.table[0];
            let mut bin = min(usize::cast_from(estimate), last);
            if (estimate - F::Acc::cast_from(bin) - F::Acc::new(0.5)).abs() >= this.table[1] {
                while rank < ordered::<F::Acc>(this.table[EDGES + bin]) {
                    bin -= 1;
                }
                while bin < last && rank >= ordered::<F::Acc>(this.table[EDGES + bin + 1]) {
                    bin += 1;
                }
            }
            bins.add(bin, 1u32);
        }
    }
}
