//! Sums.

use super::{At, Lanes, MapReduce, Rows, map_reduce};
use crate::{DeviceArray, Element, Result};
use cubecl::prelude::*;
use ndarray::Dimension;

/// The sum of each row: 0 if it is empty, NaN if it holds a NaN. Integers wrap.
pub fn sum<T: Element, D: Dimension>(
    values: &DeviceArray<T, D>,
    rows: &Rows,
) -> Result<DeviceArray<T>> {
    rows.check_covers(values)?;
    map_reduce::<Sum<T>>(values.device(), rows, || SumLaunch::new(values.arg()))
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct Sum<T: Element> {
    values: Box<[T]>,
}

#[cube]
impl<T: Element> MapReduce for Sum<T> {
    type Value = Vector<T, Lanes>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        at.load::<T>(&this.values)
    }
    fn identity() -> Self::Value {
        Vector::zeroed()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        a + b
    }
}
