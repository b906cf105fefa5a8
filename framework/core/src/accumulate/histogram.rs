//! Counts of values in equal bins.

use super::{Accumulator, Bins, Scatter};
use crate::math::float::is_nan;
use crate::{Buffer, DeviceArray, Error, Real, Result};
use cubecl::prelude::*;
use ndarray::Dimension;
use std::ops::RangeInclusive;

/// How many values fall in each of `bins` equal parts of `range`, worked out in [`Real::Acc`].
///
/// A bin holds its lower edge, and the last bin its upper edge too. NaN and values outside the
/// range are not counted. For weights or other bins, write a [`Scatter`].
pub fn histogram<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    range: RangeInclusive<f64>,
    bins: usize,
) -> Result<DeviceArray<u32>> {
    let (low, high) = (F::Acc::narrow(*range.start()), F::Acc::narrow(*range.end()));
    let scale = F::Acc::narrow(bins as f64 / (high - low).widen());
    if !(scale.widen().is_normal() && low < high) {
        return Err(Error::input(format!(
            "{range:?} cannot be divided into {bins} bins in {}",
            F::PRECISION
        )));
    }
    let mut counts = Accumulator::new(values.device(), bins)?;
    let grid = DeviceArray::from_slice(values.device(), &[low, high, scale])?;
    counts.add::<Count<F>>(values.len(), 1, || {
        CountLaunch::new(values.arg(), grid.arg(), bins - 1)
    })?;
    counts.totals()
}

/// bins[⌊(value − low)·scale⌋] += 1
#[derive(CubeType, CubeLaunch)]
struct Count<F: Real> {
    values: Buffer<F>,
    /// low, high, scale
    grid: Buffer<F::Acc>,
    last_bin: usize,
}

#[cube]
impl<F: Real> Scatter<u32> for Count<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<u32>) {
        let (value, low, high) = (
            F::Acc::cast_from(this.values[item]),
            this.grid[0],
            this.grid[1],
        );
        let missing = is_nan::<F::Acc, Const<1>>(Vector::new(value)).extract(0usize);
        if !missing && value >= low && value <= high {
            bins.add(
                min(
                    usize::cast_from((value - low) * this.grid[2]),
                    this.last_bin,
                ),
                1u32,
            );
        }
    }
}
