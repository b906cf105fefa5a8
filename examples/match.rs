//! The match of two binary black holes in Advanced LIGO's noise.

use scicube::matching::{Approximant, Binary, Noise, Params, Plan, Waveforms};
use scicube::{Device, Result, Watch};

pub fn main() -> Result<()> {
    let band = Params::new(20.0, 1024.0, 0.25);
    let plan = Plan::<f32>::new(&Device::auto()?, &Noise::aligo_o4(), &band)?;
    let binary = |masses| Binary::new(Approximant::ImrPhenomD, masses, [0.0; 2]);
    let [first, second] =
        [[36.0, 29.0], [40.0, 29.0]].map(|masses| Waveforms::Binaries(vec![binary(masses)]));
    let found = plan.pairs(&first, &second, &Watch::default())?[0][0];
    println!(
        "match {:.4} at a delay of {:.4} s",
        found.value, found.delay
    );
    Ok(())
}
