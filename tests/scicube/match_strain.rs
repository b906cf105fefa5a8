//! The matched filter on strain with ends, gaps and glitches.

use crate::support::*;
use rustfft::FftPlanner;
use scicube::matching::*;
use scicube::math::random::normal_from;
use scicube::{Case, Device, Real, device_tests, testing};
use std::f64::consts::TAU;

device_tests!(events_among_gaps_and_glitches);

const RATE: f64 = 512.0;

fn template(masses: [f64; 2]) -> Binary {
    Binary::new(Approximant::ImrPhenomD, masses, [0.0; 2])
}

/// So many seconds of white noise of unit variance, with signals of these SNRs at these times.
fn observed<F: Real>(device: &Device, seconds: f64, signals: &[(Binary, f64, f64)]) -> Vec<f64> {
    let len = (seconds * RATE) as usize;
    let mut bins = vec![Complex64::ZERO; len];
    for &(binary, snr, time) in signals {
        let mut own = waveform::<F>(device, &binary, 30.0, 1.0 / seconds).unwrap();
        own.resize(len / 2, Complex64::ZERO);
        let scale =
            snr * (2.0 / len as f64 / own.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt();
        for ((bin, total), value) in (0u32..).zip(&mut bins).zip(own) {
            *total += scale * value * Complex64::cis(-TAU * f64::from(bin) * time / seconds);
        }
    }
    FftPlanner::new().plan_fft_inverse(len).process(&mut bins);
    let mut rng = fastrand::Rng::with_seed(1);
    bins.iter()
        .map(|signal| signal.re + normal_from(|| rng.f64()))
        .collect()
}

fn add_glitch(samples: &mut [f64], time: f64, height: f64) {
    for (sample, value) in (0u32..).zip(samples) {
        let lag = f64::from(sample) / RATE - time;
        *value += height * (-(lag / 0.01).powi(2)).exp() * (TAU * 70.0 * lag).cos();
    }
}

fn search<F: Real>(
    device: &Device,
    samples: &[f64],
    bank: Given,
    filtering: Filtering,
) -> Triggers {
    let mut params = SnrParams {
        filtering,
        keep_series: true,
        ..SnrParams::default()
    };
    (params.band.f_low, params.band.delta_f) = (Some(30.0), Some(0.125));
    let strain = Strain::new(samples.to_vec(), RATE, 100.0).unwrap();
    let bank = params.settle(bank, &strain, &Default::default()).unwrap();
    Case::<Snr>::new(params, bank, strain)
        .solve::<F>(device)
        .unwrap()
}

fn events_among_gaps_and_glitches<F: Real>(device: &Device) {
    let bank = [[36.0, 29.0], [12.0, 9.0]].map(template);
    let signals = [
        (bank[0], 25.0, 71.25),
        (bank[1], 18.0, 24.0),
        (bank[0], 12.0, 158.5),
    ];
    let mut samples = observed::<F>(device, 160.0, &signals);
    // A strong line, which a tapered gate would spread.
    (0u32..).zip(&mut samples).for_each(|(sample, value)| {
        *value += 30.0 * (TAU * 200.0 * f64::from(sample) / RATE).sin()
    });
    for (time, height) in [(50.0, 1e5), (50.9, 300.0), (130.0, 20.0)] {
        add_glitch(&mut samples, time, height);
    }
    samples[90 * 512..95 * 512].fill(f64::NAN);
    samples[100 * 512..120 * 512].fill(0.0);
    let found = search::<F>(
        device,
        &samples,
        Given::Binaries(bank.to_vec()),
        Filtering::default(),
    );
    for (event, (binary, snr, time)) in found.events.iter().zip(signals) {
        assert_eq!(bank[event.template], binary, "{:?}", found.events);
        assert_near(event.trigger.snr, snr, 3.0);
        assert_near(event.trigger.time, 100.0 + time, 0.005);
    }
    // The weakest glitch is left to the χ² test.
    let others = &found.events[signals.len()..];
    assert!(
        others
            .iter()
            .all(|own| (own.trigger.time - 230.0).abs() < 1.0),
        "{others:?}"
    );
    let rounded = |spans: &[[f64; 2]]| {
        Vec::from_iter(
            spans
                .iter()
                .map(|own| own.map(|time| (10.0 * time).round() / 10.0)),
        )
    };
    assert_eq!(rounded(&found.gates), [[149.9, 150.1], [150.8, 151.0]]);
    assert_eq!(
        rounded(&found.searched),
        [[100.8, 189.2], [195.8, 199.2], [220.8, 259.2]]
    );
    let at_best = found
        .series
        .iter()
        .find(|own| own.0 == found.best.trigger.time)
        .unwrap()
        .1;
    assert_close(at_best.norm(), found.best.trigger.snr, 1e-4);
    assert_near(at_best.arg(), found.best.trigger.phase, 1e-3);
}

#[test]
fn a_loud_signal_is_not_gated_and_a_glitch_does_not_win_ungated() {
    let Some(device) = testing::device(scicube::DeviceKind::Cpu, scicube::Precision::F32) else {
        return;
    };
    let heavy = template([36.0, 29.0]);
    let bank = || Given::Binaries(vec![heavy]);
    let loud = observed::<f32>(&device, 64.0, &[(heavy, 1000.0, 20.0)]);
    let found = search::<f32>(&device, &loud, bank(), Filtering::default());
    assert!(found.gates.is_empty());
    assert_close(found.best.trigger.snr, 1000.0, 0.1);

    let mut samples = observed::<f32>(&device, 64.0, &[(heavy, 20.0, 20.0)]);
    add_glitch(&mut samples, 40.0, 500.0);
    let filtering = Filtering {
        gate: false,
        ..Filtering::default()
    };
    let found = search::<f32>(&device, &samples, bank(), filtering);
    assert_near(found.best.trigger.time, 120.0, 0.005);
    assert!(found.series.iter().any(|own| own.1.norm() > 200.0));
}

#[test]
fn templates_may_be_spectra_or_time_series() {
    let Some(device) = testing::device(scicube::DeviceKind::Cpu, scicube::Precision::F32) else {
        return;
    };
    let binary = template([20.0, 15.0]);
    let samples = observed::<f32>(&device, 32.0, &[(binary, 20.0, 11.0)]);
    let best = |bank| {
        search::<f32>(&device, &samples, bank, Filtering::default())
            .best
            .trigger
    };
    let (want, mut bins) = (
        best(Given::Binaries(vec![binary])),
        waveform::<f32>(&device, &binary, 25.0, 0.125).unwrap(),
    );
    let spectra = Given::Spectra(Spectra {
        rows: vec![bins.clone()],
        delta_f: None,
    });
    // At twice the strain's rate, with its merger 3 s after its start.
    bins.truncate(4096);
    bins.resize(8192, Complex64::ZERO);
    FftPlanner::new().plan_fft_inverse(8192).process(&mut bins);
    bins.rotate_right(3 * 1024);
    let rows = vec![bins.iter().map(|own| own.re).collect()];
    let series = Given::Series(Series {
        rows,
        sample_rate: Some(2.0 * RATE),
        start: 0.0,
    });
    for got in [best(spectra), best(series)] {
        assert_close(got.snr, want.snr, 0.02);
        assert_near(got.time, want.time, 0.02);
    }
}

/// The SNRs are PyCBC's, in the true noise or from the stretch that has no zeros.
#[test]
fn ends_long_templates_and_zeros_cost_nothing() {
    for (input, snr, tolerance, time) in [
        (
            "@late.npy --sample-rate 1024 --bank @bbh.csv",
            18.7,
            0.3,
            14.0,
        ),
        (
            "@bns_strain.npy --sample-rate 1024 --bank @bank2.csv",
            20.0,
            1.2,
            18.0,
        ),
        (
            "@strain_zeros10.npy --bank @template.csv --sample-rate 512 --f-low 30 --f-high 250 --gate",
            14.55,
            0.26,
            31.0,
        ),
    ] {
        let best = json(&untidy("match", &format!("match snr {input}")), &[])["best"].take();
        assert_near(number(&best["snr"]), snr, tolerance);
        assert_near(number(&best["time"]), time, 1e-3);
    }
}

#[test]
fn files_are_joined_by_their_times() {
    let Some(device) = testing::device(scicube::DeviceKind::Cpu, scicube::Precision::F32) else {
        return;
    };
    let samples = observed::<f32>(&device, 64.0, &[(template([36.0, 29.0]), 20.0, 30.1)]);
    let folder = tempfile::tempdir().unwrap();
    let [early, late, last] = [0..30, 30..45, 50..64].map(|seconds| {
        let row = |sample: usize| format!("{},{}\n", 1e9 + sample as f64 / RATE, samples[sample]);
        let rows = String::from_iter((seconds.start * 512..seconds.end * 512).map(row));
        file(
            &folder,
            &format!("{}.csv", seconds.start),
            &format!("time,strain\n{rows}"),
        )
    });
    let line = untidy("match", "match snr --f-low 30 --bank @bbh.csv");
    let found = json(&line, &[&last, &early, &late]);
    assert_near(number(&found["best"]["time"]), 1e9 + 30.1, 0.005);
    assert_near(number(&found["best"]["snr"]), 20.0, 3.0);
    assert_eq!(found["searched"].as_array().unwrap().len(), 2);
    assert_refused(&line, &[&early, &early], "overlap");
}

#[test]
fn gw150914_outlasts_a_glitch() {
    let (Some(folder), Some(device)) = (
        testing::data("data/match"),
        testing::device(scicube::DeviceKind::Cpu, scicube::Precision::F32),
    ) else {
        return;
    };
    let read = |name: &str| {
        let file = files::read_waveforms(&folder.join(name)).unwrap();
        files::Models::default().apply(file, false, None).unwrap().0
    };
    let Given::Series(mut series) = read("H-H1_LOSC_4_V2-1126259446-32.hdf5") else {
        panic!("not strain")
    };
    for (sample, value) in (0u32..).zip(&mut series.rows[0]) {
        let lag = f64::from(sample) / 4096.0 - 10.0;
        *value += 1e-19 * (-(lag / 0.005).powi(2)).exp() * (TAU * 90.0 * lag).cos();
    }
    let strain = Given::strain(vec![Given::Series(series)], None, [None; 2]).unwrap();
    for name in ["GW150914_4_template.hdf5", "SMALLER_BANK_FOR_GW150914.hdf"] {
        let mut params = SnrParams::default();
        let bank = params
            .settle(read(name), &strain, &Default::default())
            .unwrap();
        let found = Case::<Snr>::new(params, bank, strain.clone())
            .solve::<f32>(&device)
            .unwrap();
        assert_eq!((found.gates.len(), found.events.len()), (1, 1));
        assert_near(found.best.trigger.snr, 19.4, 0.4);
        assert_near(found.best.trigger.time, 1_126_259_462.43, 0.02);
    }
}
