//! Warm times of greedy sensor selection on the default device.

use criterion::{Criterion, criterion_group, criterion_main};
use scicube::ot::{Goal, Method, Network, Rule, sample};
use scicube::{Device, Precision, Watch, with_precision};

fn selection(criterion: &mut Criterion) {
    let device = Device::auto().expect("a device");
    for (side, sensors, is_correlated, budget) in [
        (32, 100, false, 20.0),
        (40, 200, true, 20.0),
        (64, 100, false, 40.0),
    ] {
        let (map, mut goal) = (
            sample::town(side, sensors, is_correlated, 0),
            Goal::new(budget),
        );
        goal.method = Method::Greedy;
        let mut group = criterion.benchmark_group(format!("ot/{} locations", side * side));
        group.sample_size(10);
        for precision in device
            .precisions()
            .into_iter()
            .filter(|&each| each >= Precision::F32)
        {
            let select = || with_precision!(precision, F for scicube::ot::SensorSelection => Network::<F>::new(&device, &map, Rule::Ml)?.select(&goal, &Watch::default()));
            group.bench_function(precision.to_string(), |bencher| {
                bencher.iter(|| select().unwrap())
            });
        }
    }
}

criterion_group!(benches, selection);
criterion_main!(benches);
