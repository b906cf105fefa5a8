//! Find the planet in a simulated TESS sector.

use scicube::bls::sample::Survey;
use scicube::bls::{Params, spectrum};
use scicube::{Device, Result};

pub fn main() -> Result<()> {
    let star = Survey::Tess.simulate(1);
    let found = spectrum::<f32>(
        &Device::auto()?,
        &star.curve,
        &star.grid,
        &Params::default(),
    )?;
    if let Some(best) = found.best() {
        println!(
            "period {:.4} d; it is {:.4} d",
            best.period, star.ephemeris.period
        );
    }
    Ok(())
}
