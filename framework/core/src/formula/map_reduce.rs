//! Sums and maxima of a formula along a grid's last axis, with no array of its terms.

use super::call::{Evaluate, Formula, with_arg};
use super::{FORMULA_STEPS, TILE, tile};
use crate::launch::{Items, Launch, three_axes};
use crate::math::float::{infinity, is_nan};
use crate::reduce::{self, Rows};
use crate::{Device, DeviceArray, Element, Real, Result, View1, View2, launch};
use cubecl::prelude::*;
use ndarray::Ix2;

/// The most terms that are joined one after another. It bounds the rounding error.
const RUN: usize = 64;

/// The sum of the formula along the last axis of a grid of 1, 2 or 3 axes: one value for each place
/// on the others. The rules are those of [`reduce::sum`].
pub fn sum<T: Element, const RANK: usize>(
    device: &Device,
    shape: [usize; RANK],
    formula: impl Formula<RANK, Value = T>,
) -> Result<DeviceArray<T::Sum>> {
    let partial = join_runs::<T::Sum, Sum, RANK, _>(device, shape, &formula)?;
    reduce::sum(&partial, &Rows::along(partial.shape(), 1)?)
}

/// The same for the largest value. The rules are those of [`reduce::max`].
pub fn max<F: Real, const RANK: usize>(
    device: &Device,
    shape: [usize; RANK],
    formula: impl Formula<RANK, Value = F>,
) -> Result<DeviceArray<F::Acc>> {
    let partial = join_runs::<F::Acc, Max, RANK, _>(device, shape, &formula)?;
    reduce::max(&partial, &Rows::along(partial.shape(), 1)?)
}

#[cube]
trait Join<T: Element>: Send + Sync + 'static {
    fn identity() -> T;
    fn join(earlier: T, term: T) -> T;
}

struct Sum;

#[cube]
impl<T: Element> Join<T> for Sum {
    fn identity() -> T {
        T::from_int(0)
    }
    fn join(earlier: T, term: T) -> T {
        earlier + term
    }
}

struct Max;

#[cube]
impl<F: Real> Join<F> for Max {
    fn identity() -> F {
        -infinity::<F, Const<1>>().extract(0usize)
    }
    fn join(earlier: F, term: F) -> F {
        let is_nan = is_nan::<F, Const<1>>(Vector::new(term)).extract(0usize);
        select(is_nan, earlier, select(term > earlier, term, earlier))
    }
}

/// For each row, the joins of runs of its terms.
fn join_runs<T: Element, J: Join<T>, const RANK: usize, M: Formula<RANK, Value: Element>>(
    device: &Device,
    shape: [usize; RANK],
    formula: &M,
) -> Result<DeviceArray<T, Ix2>> {
    let [layers, rows, len] = three_axes(shape);
    let limits = device.limits();
    let tile = tile(limits);
    let width = (len.div_ceil(RUN).next_multiple_of(limits.lanes::<T>())).clamp(1, TILE);
    let runs = len.div_ceil(width * RUN) * width;
    let partial = DeviceArray::uninit(device, [layers.saturating_mul(rows), runs])?;
    let tile_len = tile.min(width);
    let work = Launch::grid([layers, rows, runs / tile_len]).steps(tile_len * RUN * FORMULA_STEPS);
    with_arg(device, formula, |formula| {
        launch!(
            work,
            device,
            join_terms::<T, J, M::Kernel>(formula(), partial.view(), rows, len, width, tile)
        )
    })?;
    Ok(partial)
}

/// partial[row, r] = the join of [`RUN`] terms that lie `width` apart, so that neighbouring runs
/// take neighbouring terms. An item is up to `tile` runs.
#[cube(launch)]
fn join_terms<T: Element, J: Join<T>, M: Evaluate<Value: Element>>(
    items: Items,
    formula: &M,
    partial: &mut View2<T>,
    rows: usize,
    len: usize,
    width: usize,
    #[comptime] tile: usize,
) {
    let mut joined = View1::<T>::private(tile);
    let runs = min(width, tile.runtime());
    for item in items.start()..items.end() {
        let (layer, row, number) = items.position(item);
        let first_run = number * runs;
        let start = first_run / width * width * RUN + first_run % width;
        for run in 0..runs {
            joined[run] = J::identity();
        }
        for first in range_stepped(start, min(start + width * RUN, len), width) {
            for run in 0..min(runs, len - first) {
                let term = M::at(formula, layer, row, first + run);
                joined[run] = J::join(joined[run], T::cast_from(term));
            }
        }
        for run in 0..runs {
            partial[(layer * rows + row, first_run + run)] = joined[run];
        }
    }
    M::finish(formula);
}
