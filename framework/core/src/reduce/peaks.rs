//! The largest values of each row, and where they are.

use super::{At, Lanes, MapReduce, PerRow, PerTerm, Rows, map_reduce};
use crate::launch::{Items, Launch};
use crate::math::float::{infinity, is_nan};
use crate::{Buffer, DeviceArray, Real, Result, launch};
use cubecl::prelude::*;
use ndarray::{Dimension, Ix1, Ix2};

/// The position of a peak that does not exist, because its row has too few numbers.
pub const NO_POSITION: u32 = u32::MAX;

/// Values picked from rows. Of equal values the earliest comes first, and −0 equals 0. NaN is
/// never picked: where a row has nothing left, the value is −∞ and the position [`NO_POSITION`].
#[non_exhaustive]
pub struct Peaks<F: Real, D: Dimension = Ix1> {
    /// The values; those of a half type come as f32.
    pub values: DeviceArray<F, D>,
    /// Their positions in their rows.
    pub positions: DeviceArray<u32, D>,
}

/// The largest value of each row.
pub fn arg_max<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    rows: &Rows,
) -> Result<Peaks<F::Acc>> {
    let inputs = || Ok(LargestLaunch::new(rows.per_term("values", values)?));
    let (values, positions) = map_reduce::<Largest<F>>(values.device(), rows, inputs)?;
    Ok(Peaks { values, positions })
}

/// The `k` largest values of each row, largest first, with shape `[rows, k]`; `k` is cut to the
/// length of the longest row. It reads the values `k` times, so it suits a small `k`.
pub fn top_k<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    rows: &Rows,
    k: usize,
) -> Result<Peaks<F::Acc, Ix2>> {
    let device = values.device();
    let mut last = arg_max(values, rows)?;
    let k = k.min(rows.longest());
    let top = Peaks {
        values: DeviceArray::uninit(device, (rows.count(), k))?,
        positions: DeviceArray::uninit(device, (rows.count(), k))?,
    };
    for column in 0..k {
        if column > 0 {
            let inputs = || {
                Ok(NextLargestLaunch::new(
                    rows.per_term("values", values)?,
                    rows.per_row("peaks", &last.values)?,
                    rows.per_row("positions", &last.positions)?,
                ))
            };
            let (values, positions) = map_reduce::<NextLargest<F>>(device, rows, inputs)?;
            last = Peaks { values, positions };
        }
        launch!(
            Launch::items(rows.count()),
            device,
            set_column::<F::Acc>(
                last.values.arg(),
                last.positions.arg(),
                top.values.arg(),
                top.positions.arg(),
                column,
                k,
            )
        )?;
    }
    Ok(top)
}

/// top[row, column] = peak[row]
#[cube(launch)]
fn set_column<F: Real>(
    items: Items,
    values: &Buffer<F>,
    positions: &Buffer<u32>,
    top_values: &mut Buffer<F>,
    top_positions: &mut Buffer<u32>,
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
fn peak_at<F: Real>(values: &PerTerm<F>, at: &At) -> Peak<F::Acc> {
    let value = Vector::<F::Acc, Lanes>::cast_from(at.load::<F>(values));
    choose::<F::Acc>(
        is_nan::<F::Acc, Lanes>(value),
        no_peak::<F::Acc>(),
        (value, at.position()),
    )
}

#[derive(CubeType, CubeLaunch)]
struct Largest<F: Real> {
    values: PerTerm<F>,
}

#[cube]
impl<F: Real> MapReduce for Largest<F> {
    type Value = Peak<F::Acc>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        peak_at::<F>(&this.values, at)
    }
    fn identity() -> Self::Value {
        no_peak::<F::Acc>()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        choose::<F::Acc>(beats::<F::Acc>(b, a), b, a)
    }
}

/// The largest of the values that each row's last peak beats.
#[derive(CubeType, CubeLaunch)]
struct NextLargest<F: Real> {
    values: PerTerm<F>,
    last_values: PerRow<F::Acc>,
    last_positions: PerRow<u32>,
}

#[cube]
impl<F: Real> MapReduce for NextLargest<F> {
    type Value = Peak<F::Acc>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        let peak = peak_at::<F>(&this.values, at);
        let last = (
            at.load_row::<F::Acc>(&this.last_values),
            at.load_row::<u32>(&this.last_positions),
        );
        choose::<F::Acc>(beats::<F::Acc>(last, peak), peak, no_peak::<F::Acc>())
    }
    fn identity() -> Self::Value {
        no_peak::<F::Acc>()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        choose::<F::Acc>(beats::<F::Acc>(b, a), b, a)
    }
}
