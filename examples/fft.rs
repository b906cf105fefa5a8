//! The Fourier transform of a tone.

use scicube::fft::{Direction, Fft};
use scicube::{Device, DeviceArray, Result};
use std::f64::consts::TAU;

pub fn main() -> Result<()> {
    let device = Device::auto()?;
    let angles = (0..8).map(|k| TAU * 3.0 * f64::from(k) / 8.0);
    let tone = DeviceArray::from_f64(&device, angles.flat_map(|angle| [angle.cos(), angle.sin()]))?;
    let bins = Fft::<f32>::new(&device, 8)?.transform(&tone, Direction::Forward)?;
    for (bin, value) in bins.to_f64()?.chunks(2).enumerate() {
        println!("bin {bin}: {:.3}", value[0].hypot(value[1]));
    }
    Ok(())
}
