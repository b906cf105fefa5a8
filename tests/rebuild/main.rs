//! A plugin whose kernel changes from build to build, under one name. `check.sh` builds it twice.

use scicube::prelude::*;

/// Its length is the kernel's factor.
const TALLY: &str = match option_env!("SCICUBE_TEST_TALLY") {
    Some(tally) => tally,
    None => "",
};

/// x[i] *= factor
#[cube(launch)]
fn scale(items: Items, x: &mut Buffer<u32>) {
    for i in items.start()..items.end() {
        x[i] *= comptime!(TALLY.len() as u32);
    }
}

fn main() -> scicube::Result<()> {
    let device = Device::open("cpu".parse()?)?;
    let x = DeviceArray::from_slice(&device, &[7u32])?;
    launch!(Launch::items(1), &device, scale(x.arg()))?;
    println!("{}", x.to_vec()?[0]);
    Ok(())
}
