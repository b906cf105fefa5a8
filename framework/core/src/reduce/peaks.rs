//! The largest values of each row, and where they are.

use super::{At, Lanes, MapReduce, Rows, map_reduce};
use crate::launch::{Items, Launch};
use crate::math::float::{infinity, is_nan};
use crate::{DeviceArray, Real, Result};
use cubecl::prelude::*;
use ndarray::{Dimension, Ix1, Ix2};

/// The position of a peak that does not exist, because its row has too few numbers.
pub const NO_POSITION: u32 = u32::MAX;

/// Values picked from rows. Of equal values the earliest comes first, and −0 equals 0. NaN is
/// never picked: where a row has nothing left, the value is −∞ and the position [`NO_POSITION`].
#[non_exhaustive]
pub struct Peaks<F: Real, D: Dimension = Ix1> {
    /// The values.
    pub values: DeviceArray<F, D>,
    /// Their positions in their rows.
    pub positions: DeviceArray<u32, D>,
}

/// The largest value of each row.
pub fn arg_max<F: Real, D: Dimension>(values: &DeviceArray<F, D>, rows: &Rows) -> Result<Peaks<F>> {
    rows.check_covers(values)?;
    let (values, positions) =
        map_reduce::<Largest<F>>(values.device(), rows, || LargestLaunch::new(values.arg()))?;
    Ok(Peaks { values, positions })
}

/// The `k` largest values of each row, largest first, with shape `[rows, k]`; `k` is cut to the
/// length of the longest row. It reads the values `k` times, so it suits a small `k`.
pub fn top_k<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    rows: &Rows,
    k: usize,
) -> Result<Peaks<F, Ix2>> {
    let device = values.device();
    let mut last = arg_max(values, rows)?;
    let k = k.min(rows.longest());
    let top = Peaks {
        values: DeviceArray::uninit(device, (rows.count(), k))?,
        positions: DeviceArray::uninit(device, (rows.count(), k))?,
    };
    for column in 0..k {
        if column > 0 {
            let inputs =
                || NextLargestLaunch::new(values.arg(), last.values.arg(), last.positions.arg());
            let (values, positions) = map_reduce::<NextLargest<F>>(device, rows, inputs)?;
            last = Peaks { values, positions };
        }
        Launch::items(rows.count()).run(device, |p| {
            set_column::launch::<F>(
                p.client,
                p.cubes(),
                p.units(),
                p.items(),
                last.values.arg(),
                last.positions.arg(),
                top.values.arg(),
                top.positions.arg(),
                column,
                k,
            )
        })?;
    }
    Ok(top)
}

/// top[row, column] = peak[row]
#[cube(launch)]
fn set_column<F: Real>(
    items: Items,
    values: &[F],
    positions: &[u32],
    top_values: &mut [F],
    top_positions: &mut [u32],
    column: usize,
    columns: usize,
) {
    for row in items.start()..items.end() {
        top_values[row * columns + column] = values[row];
        top_positions[row * columns + column] = positions[row];
    }
}

type Peak<F> = (Vector<F, Lanes>, Vector<u32, Lanes>);

#[cube]
fn no_peak<F: Real>() -> Peak<F> {
    (-infinity::<F, Lanes>(), Vector::new(NO_POSITION))
}

#[cube]
fn beats<F: Real>(a: Peak<F>, b: Peak<F>) -> Vector<bool, Lanes> {
    a.0.greater_than(&b.0)
        .or(a.0.equal(&b.0).vec_and(a.1.less_than(&b.1)))
}

#[cube]
fn choose<F: Real>(condition: Vector<bool, Lanes>, a: Peak<F>, b: Peak<F>) -> Peak<F> {
    (
        select_many(condition, a.0, b.0),
        select_many(condition, a.1, b.1),
    )
}

#[cube]
fn peak_at<F: Real>(values: &[F], at: &At) -> Peak<F> {
    let value = at.load::<F>(values);
    choose::<F>(
        is_nan::<F, Lanes>(value),
        no_peak::<F>(),
        (value, at.position()),
    )
}

#[derive(CubeType, CubeLaunch)]
struct Largest<F: Real> {
    values: Box<[F]>,
}

#[cube]
impl<F: Real> MapReduce for Largest<F> {
    type Value = Peak<F>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        peak_at::<F>(&this.values, at)
    }
    fn identity() -> Self::Value {
        no_peak::<F>()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        choose::<F>(beats::<F>(b, a), b, a)
    }
}

/// The largest of the values that each row's last peak beats.
#[derive(CubeType, CubeLaunch)]
struct NextLargest<F: Real> {
    values: Box<[F]>,
    last_values: Box<[F]>,
    last_positions: Box<[u32]>,
}

#[cube]
impl<F: Real> MapReduce for NextLargest<F> {
    type Value = Peak<F>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        let peak = peak_at::<F>(&this.values, at);
        let last = (
            at.load_row::<F>(&this.last_values),
            at.load_row::<u32>(&this.last_positions),
        );
        choose::<F>(beats::<F>(last, peak), peak, no_peak::<F>())
    }
    fn identity() -> Self::Value {
        no_peak::<F>()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        choose::<F>(beats::<F>(b, a), b, a)
    }
}
