//! Warm times of the transit search on the default device, in point-periods a second.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use scicube::bls::detrend::Biweight;
use scicube::bls::sample::Survey;
use scicube::bls::search::{Options, Star, search};
use scicube::bls::{Method, Params, spectrum};
use scicube::{Device, Precision, Watch, with_precision};

fn spectra(criterion: &mut Criterion) {
    let device = Device::auto().expect("a device");
    for (name, survey) in [
        ("tess", Survey::Tess),
        ("kepler", Survey::Kepler),
        ("ground", Survey::Ground),
    ] {
        let star = survey.simulate(0);
        let mut group = criterion.benchmark_group(format!("bls/{name}"));
        group.sample_size(10).throughput(Throughput::Elements(
            (star.curve.time.len() * star.grid.periods.len()) as u64,
        ));
        for (label, method) in [
            ("astropy", Method::Astropy),
            ("exact", Method::Exact),
            ("fast", Method::Fast),
        ] {
            let params = Params::new(method);
            for precision in device
                .precisions()
                .into_iter()
                .filter(|&each| each >= Precision::F32)
            {
                group.bench_function(format!("{label}/{precision}"), |bencher| {
                    bencher.iter(|| with_precision!(precision, F for scicube::bls::Bls => spectrum::<F>(&device, &star.curve, &star.grid, &params)).unwrap())
                });
            }
        }
    }
}

fn whole_job(criterion: &mut Criterion) {
    let device = Device::auto().expect("a device");
    let curve = Survey::Tess.simulate(0).curve;
    let stars = [Star::new(vec![curve.clone()])];
    let mut group = criterion.benchmark_group("bls/tess");
    for precision in device
        .precisions()
        .into_iter()
        .filter(|&each| each >= Precision::F32)
    {
        group.bench_function(format!("detrend/{precision}"), |bencher| {
            bencher.iter(|| {
                with_precision!(precision, F for scicube::bls::Bls => Biweight::new(0.75).trend::<F>(&device, &curve))
                    .unwrap()
            })
        });
        group.bench_function(format!("search/{precision}"), |bencher| {
            bencher.iter(|| with_precision!(precision, F for scicube::bls::Bls => search::<F>(&device, &stars, &Options::default(), &Watch::default())).unwrap())
        });
    }
}

criterion_group!(benches, spectra, whole_job);
criterion_main!(benches);
