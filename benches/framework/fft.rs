//! Batches of 2²² points, out of place and in natural order, beside RustFFT on every core.

use criterion::{Criterion, Throughput};
use rustfft::num_complex::Complex;
use rustfft::{FftNum, FftPlanner};
use scicube::fft::{Direction, Fft};
use scicube::{Device, DeviceArray, Real};

const POINTS: usize = 1 << 22;

pub fn run<F: Real + FftNum>(criterion: &mut Criterion, device: &Device) {
    let values = Vec::from_iter((0..2 * POINTS).map(|i| F::narrow((i % 1009) as f64)));
    let Ok(on_device) = DeviceArray::from_slice(device, &values) else {
        return eprintln!("fft: {device} has no {}", F::PRECISION);
    };
    let input = Vec::from_iter(values.chunks(2).map(|pair| Complex::new(pair[0], pair[1])));
    let mut output = input.clone();
    for len in [256, 512, 1024, 2048, 4096] {
        let mut group = criterion.benchmark_group(format!("fft/{}/{len}", F::PRECISION));
        group.throughput(Throughput::Elements(POINTS as u64));

        let ours = Fft::<F>::new(device, len).unwrap();
        let transform = || {
            let bins = ours.transform(&on_device, Direction::Forward).unwrap();
            device.sync().unwrap();
            bins
        };
        group.bench_function("scicube", |bencher| {
            transform();
            bencher.iter(transform)
        });

        let theirs = &FftPlanner::<F>::new().plan_fft_forward(len);
        let share = (POINTS / len).div_ceil(super::threads()) * len;
        group.bench_function("RustFFT", |bencher| {
            bencher.iter(|| {
                std::thread::scope(|scope| {
                    for (input, output) in input.chunks(share).zip(output.chunks_mut(share)) {
                        let mut scratch = vec![input[0]; theirs.get_immutable_scratch_len()];
                        scope.spawn(move || {
                            theirs.process_immutable_with_scratch(input, output, &mut scratch)
                        });
                    }
                })
            })
        });
    }
}
