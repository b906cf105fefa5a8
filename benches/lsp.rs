//! Warm times of the periodogram on the default device, in powers a second.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use scicube::lsp::sample::Workload;
use scicube::lsp::{Lsp, Plan};
use scicube::{Algorithm, Case, Device, Precision, Watch, with_precision};

fn periodograms(criterion: &mut Criterion) {
    let device = Device::auto().expect("a device");
    for (name, workload) in [
        ("survey", Workload::Survey),
        ("bootstrap", Workload::Bootstrap),
        ("space", Workload::Space),
    ] {
        let simulation = workload.simulate(0);
        let case = Case::<Lsp> {
            params: simulation.params,
            setup: simulation.frequencies,
            input: simulation.series,
        };
        let mut group = criterion.benchmark_group(format!("lsp/{name}"));
        for precision in device
            .precisions()
            .into_iter()
            .filter(|&each| each >= Precision::F32)
        {
            group
                .sample_size(10)
                .throughput(Throughput::Elements(Lsp::cost(&case, precision).items));
            with_precision!(precision, F for Lsp => {
                let mut plan = Plan::<F>::new(&device, &case.setup, &case.params).unwrap();
                group.bench_function(precision.to_string(), |bencher| bencher.iter(|| plan.run(&case.input, &Watch::default()).unwrap()));
                scicube::Result::<()>::Ok(())
            }).unwrap();
        }
    }
}

criterion_group!(benches, periodograms);
criterion_main!(benches);
