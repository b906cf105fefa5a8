//! The framework's own speed, each part beside what bounds it.

mod accumulators;
mod fft;
mod launches;
mod reductions;

use criterion::Criterion;
use scicube::Device;
use std::time::Duration;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let choice = std::env::var("SCICUBE_DEVICE").unwrap_or("auto".into());
    let device = choice.parse().and_then(Device::open).expect("a device");
    reductions::run(&mut criterion, &device);
    fft::run::<f32>(&mut criterion, &device);
    fft::run::<f64>(&mut criterion, &device);
    launches::run(&mut criterion, &device);
    accumulators::run::<u32>(&mut criterion, &device);
    accumulators::run::<f32>(&mut criterion, &device);
    criterion.final_summary();
}

/// The threads of a host baseline: as many as the `cpu` device has.
fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
