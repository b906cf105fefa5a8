//! Sums.

use super::{At, Lanes, MapReduce, PerTerm, Rows, map_reduce};
use crate::{DeviceArray, Element, Result};
use cubecl::prelude::*;
use ndarray::Dimension;

/// The sum of each row: 0 if it is empty, NaN if it holds a NaN. Integers wrap.
///
/// ```
/// use scicube_core::reduce::{Rows, sum};
/// use scicube_core::{Device, DeviceArray, ndarray::array};
///
/// # fn main() -> scicube_core::Result<()> {
/// let table = DeviceArray::from_ndarray(&Device::auto()?, &array![[1u32, 2, 3], [4, 5, 6]])?;
/// assert_eq!(sum(&table, &Rows::along(table.shape(), 0)?)?.to_vec()?, [5, 7, 9]);
/// # Ok(())
/// # }
/// ```
pub fn sum<T: Element, D: Dimension>(
    values: &DeviceArray<T, D>,
    rows: &Rows,
) -> Result<DeviceArray<T::Sum>> {
    map_reduce::<Sum<T>>(values.device(), rows, || {
        Ok(SumLaunch::new(rows.per_term("values", values)?))
    })
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct Sum<T: Element> {
    values: PerTerm<T>,
}

#[cube]
impl<T: Element> MapReduce for Sum<T> {
    type Value = Vector<T::Sum, Lanes>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        Vector::cast_from(at.load::<T>(&this.values))
    }
    fn identity() -> Self::Value {
        Vector::zeroed()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        a + b
    }
}
