//! A histogram of random numbers that never leave the device's registers.

use scicube::accumulate::{Accumulator, Bins, Scatter};
use scicube::math::random::Draw;
use scicube::prelude::*;

/// bins[the sum of two dice] += 1
#[derive(CubeType, CubeLaunch)]
struct Dice {
    seed: u32,
}

#[cube]
impl Scatter<u32> for Dice {
    fn scatter(this: &Self, throw: usize, bins: &mut Bins<u32>) {
        let zero = Vector::<u32, Const<1>>::zeroed();
        let draw = Draw::<Const<1>>::new(
            (this.seed, this.seed),
            (Vector::new(throw as u32), zero, zero, zero),
        );
        let both = draw.below(Vector::new(36u32)).extract(0usize) as usize;
        bins.add(both / 6 + both % 6 + 2, 1u32);
    }
}

pub fn main() -> scicube::Result<()> {
    let mut counts = Accumulator::new(&Device::auto()?, 13)?;
    println!("adding by {}", counts.strategy());
    counts.add::<Dice>(360_000, 16, || DiceLaunch::new(7))?;
    println!("{:?}", &counts.totals()?.to_vec()?[2..]);
    Ok(())
}
