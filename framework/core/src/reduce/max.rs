//! Maxima.

use super::{At, Lanes, MapReduce, PerTerm, Rows, map_reduce};
use crate::lanes::larger;
use crate::math::float::{infinity, is_nan};
use crate::{DeviceArray, Real, Result};
use cubecl::prelude::*;
use ndarray::Dimension;

/// The largest value of each row. NaN is passed over: a row with no number gives −∞.
pub fn max<F: Real, D: Dimension>(
    values: &DeviceArray<F, D>,
    rows: &Rows,
) -> Result<DeviceArray<F::Acc>> {
    map_reduce::<Largest<F>>(values.device(), rows, || {
        Ok(LargestLaunch::new(rows.per_term("values", values)?))
    })
}

#[derive(CubeType, CubeLaunch)]
struct Largest<F: Real> {
    values: PerTerm<F>,
}

#[cube]
impl<F: Real> MapReduce for Largest<F> {
    type Value = Vector<F::Acc, Lanes>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        let values = Vector::<F::Acc, Lanes>::cast_from(at.load::<F>(&this.values));
        select_many(is_nan::<F::Acc, Lanes>(values), Self::identity(), values)
    }
    fn identity() -> Self::Value {
        -infinity::<F::Acc, Lanes>()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        larger::<F::Acc, Lanes>(a, b)
    }
}
