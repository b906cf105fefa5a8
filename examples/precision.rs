//! Change one type alias, and the whole program computes in another precision.

use scicube::lsp::{Automatic, Frequencies, Params, Series, periodogram};
use scicube::{Device, Real, Result};

/// The switch: `f32` or `f64`.
type F = f32;

pub fn main() -> Result<()> {
    // Inputs and results are f64 either way, so these Julian dates keep their digits.
    let time = Vec::from_iter((0..300).map(|k| 2_460_000.0 + f64::from(k).powf(1.1)));
    let value = Vec::from_iter(time.iter().map(|t| (t / 0.4).sin()));
    let series = Series::new(time, value, None);
    let frequencies = Frequencies::Automatic(Automatic::up_to(3.0));
    let found = periodogram::<F>(&Device::auto()?, &series, &frequencies, &Params::default())?;
    let peak = &found.peaks[0];
    println!(
        "in {}: period {:.5}, power {:.12}",
        F::PRECISION,
        peak.period,
        peak.power
    );
    Ok(())
}
