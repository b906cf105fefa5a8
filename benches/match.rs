//! Warm times of matches, fitting factors and placement on the default device.

use criterion::{Criterion, criterion_group, criterion_main};
use scicube::matching::{Noise, Params, Placement, Plan, Waveforms, sample, waveform};
use scicube::{Device, Precision, Real, Watch, with_precision};

fn in_precision<F: Real>(criterion: &mut Criterion, device: &Device) -> scicube::Result<()> {
    let plan = |delta_f| {
        Plan::<F>::new(
            device,
            &Noise::aligo_o4(),
            &Params::new(30.0, 1024.0, delta_f),
        )
        .unwrap()
    };
    let (fine, coarse, watch) = (plan(1.0 / 64.0), plan(0.25), Watch::default());
    let sets = [0, 1].map(|seed| sample::neutron_stars(48, seed));
    let spectra = |set: &Vec<_>| Waveforms::Spectra {
        delta_f: 1.0 / 64.0,
        rows: set
            .iter()
            .map(|binary| waveform::<F>(device, binary, 30.0, 1.0 / 64.0).unwrap())
            .collect(),
    };
    let mut group = criterion.benchmark_group(format!("match/{}", F::PRECISION));
    group.sample_size(10);
    for (name, [first, second]) in [
        ("arrays", sets.each_ref().map(spectra)),
        ("parameters", sets.map(Waveforms::Binaries)),
    ] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| fine.pairs(&first, &second, &watch).unwrap())
        });
    }
    let [signals, bank] = [(100, 0), (2500, 2)]
        .map(|(count, seed)| Waveforms::Binaries(sample::black_holes(count, seed)));
    group.bench_function("fitting factors", |bencher| {
        bencher.iter(|| coarse.fitting_factors(&signals, &bank, &watch).unwrap())
    });
    let place = || {
        let mut placement = Placement::new(0.97, Vec::new());
        while !coarse
            .grow(&mut placement, &sample::region(), 0, 100.0)
            .unwrap()
        {}
        placement
    };
    group.bench_function("placement", |bencher| bencher.iter(place));
    Ok(())
}

fn matches(criterion: &mut Criterion) {
    let device = Device::auto().expect("a device");
    for precision in device
        .precisions()
        .into_iter()
        .filter(|&each| each >= Precision::F32)
    {
        with_precision!(precision, F for scicube::matching::TemplateMatch => in_precision::<F>(criterion, &device)).unwrap();
    }
}

criterion_group!(benches, matches);
criterion_main!(benches);
