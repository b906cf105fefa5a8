//! A fused map-reduce and an arg-max, over rows of different lengths.

use scicube::prelude::*;
use scicube::reduce::{self, At, Lanes, MapReduce, PerRow, PerTerm, Rows};

/// Σ (y − level)²
#[derive(CubeType, CubeLaunch)]
struct Misfit<F: Real> {
    y: PerTerm<F>,
    level: PerRow<F>,
}

#[cube]
impl<F: Real> MapReduce for Misfit<F> {
    type Value = Vector<F, Lanes>;
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        let gap = at.load(&this.y) - at.load_row(&this.level);
        gap * gap
    }
    fn identity() -> Self::Value {
        Vector::zeroed()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        a + b
    }
}

pub fn main() -> scicube::Result<()> {
    let device = Device::auto()?;
    let rows = Rows::ragged([3, 2]);
    let y = DeviceArray::from_f64(&device, [1.0, 3.0, 2.0, 10.0, 14.0])?;
    let level = DeviceArray::from_f64(&device, [2.0, 12.0])?;
    let inputs = || {
        Ok(MisfitLaunch::new(
            rows.per_term("y", &y)?,
            rows.per_row("level", &level)?,
        ))
    };
    let misfits = reduce::map_reduce::<Misfit<f32>>(&device, &rows, inputs)?;
    println!("misfits {:?}", misfits.to_vec()?);
    println!(
        "highest at {:?}",
        reduce::arg_max(&y, &rows)?.positions.to_vec()?
    );
    Ok(())
}
