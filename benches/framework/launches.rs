//! A hundred launches of a trivial kernel and one read, through the helpers and by CubeCL alone.

use criterion::{Criterion, Throughput};
use scicube::prelude::*;

const LAUNCHES: u64 = 100;

/// x[i] += 1
#[cube(launch)]
fn helped(items: Items, x: &mut Buffer<u32>) {
    for i in items.start()..items.end() {
        x[i] += 1;
    }
}

/// x[i] += 1
#[cube(launch)]
fn raw(x: &mut [u32], len: usize) {
    if ABSOLUTE_POS < len {
        x[ABSOLUTE_POS] += 1;
    }
}

pub fn run(criterion: &mut Criterion, device: &Device) {
    let len = device.limits().units;
    let x = DeviceArray::<u32>::zeros(device, len).unwrap();
    let mut group = criterion.benchmark_group("launch");
    group.throughput(Throughput::Elements(LAUNCHES));
    let mut time = |name, launch: &dyn Fn()| {
        let many = || {
            (0..LAUNCHES).for_each(|_| launch());
            x.to_vec().unwrap()
        };
        group.bench_function(name, |bencher| {
            many();
            bencher.iter(many)
        });
    };
    time("scicube", &|| {
        launch!(Launch::items(len), device, helped(x.arg())).unwrap()
    });
    time("CubeCL", &|| {
        let (cubes, units) = (CubeCount::new_single(), CubeDim::new_1d(len as u32));
        raw::launch(device.client(), cubes, units, x.arg().untyped(), len)
    });
}
