//! Find the periods of a batch of unevenly timed series, on one plan.

use scicube::lsp::{Automatic, Frequencies, Params, Plan, Series};
use scicube::{Device, Result, Watch};
use std::f64::consts::TAU;

pub fn main() -> Result<()> {
    let time = Vec::from_iter((0..200).map(|k| f64::from(k).powf(1.1)));
    let batch = [0.7, 2.5, 11.0].map(|period| {
        let value = time.iter().map(|t| (TAU * t / period).sin()).collect();
        Series::new(time.clone(), value, None)
    });
    let frequencies = Frequencies::Automatic(Automatic::up_to(3.0));
    let mut plan = Plan::<f32>::new(&Device::auto()?, &frequencies, &Params::default())?;
    for periodogram in plan.run(&batch, &Watch::default())? {
        println!("period {:.3}", periodogram?.peaks[0].period);
    }
    Ok(())
}
