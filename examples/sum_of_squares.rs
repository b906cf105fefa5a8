//! The smallest plugin: a name, its types and `run`.

use scicube::{prelude::*, *};

#[cube]
fn square<F: Real>(i: usize, x: &Buffer<F>) -> F {
    x[i] * x[i]
}

struct SumOfSquares;

impl Job for SumOfSquares {
    const NAME: &str = "squares";

    type Params = ();
    type Input = Vec<f64>;
    type Output = f64;

    fn run<F: Real>(device: &Device, _: &(), values: &Vec<f64>) -> Result<f64> {
        let x = DeviceArray::<F>::from_f64(device, values.iter().copied())?;
        let sum = formula::sum(device, [x.len()], formula!(square::<F>(x.arg())))?;
        Ok(sum.to_f64()?[0])
    }
}

pub fn main() -> Result<()> {
    let sum = SumOfSquares::solve::<f32>(&Device::auto()?, &(), &vec![1.0, 2.0, 3.0])?;
    println!("{sum}");
    Ok(())
}
