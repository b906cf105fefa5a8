//! List the devices, and what each can do.

use scicube::Device;

pub fn main() {
    for device in Device::all() {
        let limits = device.limits();
        println!("{device}: {:?}", device.precisions());
        println!(
            "  {} units a cube, {} lanes of f32",
            limits.units,
            limits.lanes::<f32>()
        );
    }
}
