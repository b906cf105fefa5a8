//! Prints the median CPU seconds, of all threads, of a sum of 10⁷ f32 on the host: first from a
//! slice, then from a `Vec` that is given up. Then the sum.

use scicube::reduce::{Rows, sum};
use scicube::{Device, DeviceArray, Result};

const LEN: usize = 10_000_000;

fn main() -> Result<()> {
    let device = Device::open("cpu".parse()?)?;
    let values = Vec::from_iter((0..LEN).map(|i| (i % 7) as f32 - 3.0));
    let mut total = 0.0;
    for is_owned in [false, true] {
        let mut seconds = Vec::new();
        for _ in 0..31 {
            let owned = is_owned.then(|| values.clone());
            let start = cpu_time::ProcessTime::now();
            let array = match owned {
                Some(owned) => DeviceArray::from_vec(&device, owned)?,
                None => DeviceArray::from_slice(&device, &values)?,
            };
            total = sum(&array, &Rows::whole(LEN))?.to_f64()?[0];
            seconds.push(start.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        println!("{}", seconds[seconds.len() / 2]);
    }
    println!("{total}");
    Ok(())
}
