//! Warm times of cluster solves on the default device.

use criterion::{Criterion, criterion_group, criterion_main};
use scicube::mie::sample::Workload;
use scicube::mie::{Part, Plan, near_field};
use scicube::{Device, Precision, Watch, with_precision};

fn clusters(criterion: &mut Criterion) {
    let (device, watch) = (Device::auto().expect("a device"), Watch::default());
    for (name, workload) in [
        ("powder", Workload::Powder),
        ("soot", Workload::Soot),
        ("field map", Workload::FieldMap),
    ] {
        let simulation = workload.simulate(0);
        let mut group = criterion.benchmark_group(format!("mie/{name}"));
        for precision in device
            .precisions()
            .into_iter()
            .filter(|&each| each >= Precision::F32)
        {
            with_precision!(precision, F for scicube::mie::Mie => {
                let plan = Plan::<F>::new(&device, &simulation.spheres, &simulation.params).unwrap();
                let solve = || {
                    let responses = plan.run(&simulation.optics, &watch).unwrap();
                    near_field::<F>(&device, &responses[0].solutions[0], &simulation.points, Part::Total, &watch).unwrap()
                };
                group.sample_size(10).bench_function(precision.to_string(), |bencher| bencher.iter(solve));
                scicube::Result::<()>::Ok(())
            }).unwrap();
        }
    }
}

criterion_group!(benches, clusters);
criterion_main!(benches);
