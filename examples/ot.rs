//! Choose 8 of 30 sensors in a simulated town, and see how often they find a transmitter.

use scicube::ot::{Goal, Network, Rule, sample};
use scicube::{Device, Result, Watch};

pub fn main() -> Result<()> {
    let (map, watch) = (sample::town(10, 30, true, 0), Watch::default());
    let network = Network::<f32>::new(&Device::auto()?, &map, Rule::Ml)?;
    let chosen = network.select(&Goal::new(8.0), &watch)?.sensors;
    let trials = network.simulate(&chosen, 10_000, 0, &watch)?;
    println!(
        "sensors {chosen:?} are right {:.1}% of the time",
        100.0 * trials.prefixes[8].hit_rate.mean
    );
    Ok(())
}
