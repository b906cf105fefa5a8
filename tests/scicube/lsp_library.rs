//! The periodogram's kernels against its definition, and its behaviour at the edges.

use crate::support::*;
use scicube::lsp::*;
use scicube::{Algorithm, Case, Device, Error, Real, Watch, device_tests};
use std::f64::consts::TAU;
use std::ops::ControlFlow;

device_tests!(
    every_model_at_hard_frequencies,
    draws_for_harmonics_and_bands,
    offsets_and_trends,
    samples_miss_no_peak,
    draws_of_awkward_values,
    peaks_alone_equal_those_of_the_spectrum,
    small_buffers_change_nothing,
    long_sums_keep_their_digits
);

/// A strong wave of 1.37 cycles a day, in `bands` bands with offsets of their own.
fn star(time: Vec<f64>, bands: u32, seed: u64) -> Series {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let band = Vec::from_iter((0..time.len() as u32).map(|row| row % bands));
    let error = Vec::from_iter(time.iter().map(|_| 0.02 + 0.1 * rng.f64()));
    let value = (0..time.len())
        .map(|row| {
            12.0 + f64::from(band[row])
                + (TAU * 1.37 * time[row]).sin()
                + 3.0 * error[row] * (rng.f64() - 0.5)
        })
        .collect();
    let mut series = Series::new(time, value, Some(error));
    series.band = Some(band);
    series
}

/// Within `window` of the same hour, on random nights out of 60.
fn nights(points: usize, window: f64, seed: u64) -> Vec<f64> {
    let rng = &mut fastrand::Rng::with_seed(seed);
    (0..points)
        .map(|_| 2_459_000.0 + f64::from(rng.u32(..60)) + window * rng.f64())
        .collect()
}

fn regular(first: f64, step: f64, count: usize) -> Frequencies {
    Frequencies::Regular { first, step, count }
}

fn case(input: Vec<Series>, setup: Frequencies, change: impl FnOnce(&mut Params)) -> Case<Lsp> {
    let mut params = Params::default();
    change(&mut params);
    Case {
        params,
        setup,
        input,
    }
}

/// The largest error in a standard power.
#[track_caller]
fn assert_definition<F: Real>(device: &Device, case: &Case<Lsp>) -> f64 {
    let got = case.solve::<F>(device).unwrap();
    assert!(got.iter().all(Result::is_ok), "{got:?}");
    let verdict = Lsp::compare(case, &got, &Lsp::reference(case).unwrap(), F::PRECISION);
    assert_eq!(verdict.fault, None, "{:?}", case.params);
    verdict.error
}

fn fixed_mean(mut model: Model) -> Model {
    model.fit_mean = false;
    model
}

/// From f = 0 past whole cycles a day, with nightly, even, clustered and very few times.
fn every_model_at_hard_frequencies<F: Real>(device: &Device) {
    let times = [
        nights(120, 0.3, 1),
        nights(90, 0.02, 2),
        (0..100).map(f64::from).collect(),
        nights(30, 1.0, 3),
    ];
    let models = [
        (Model::default(), 1),
        (Model::default(), 3),
        (fixed_mean(Model::default()), 1),
        (Model::window(), 1),
        (Model::harmonics(3), 2),
        (Model::harmonics(6), 1),
        (Model::flexible(4, 0), 2),
        (fixed_mean(Model::harmonics(2)), 1),
        (Model::flexible(2, 1), 3),
        (Model::flexible(0, 1), 2),
        (Model::flexible(1, 0), 4),
    ];
    for (model, bands) in models {
        let series = Vec::from_iter(times.iter().map(|time| star(time.clone(), bands, 4)));
        let errors = [Method::Direct, Method::Nufft].map(|method| {
            assert_definition::<F>(
                device,
                &case(series.clone(), regular(0.0, 1.0 / 512.0, 1400), |params| {
                    (params.model, params.method, params.peaks) = (model, method, 1)
                }),
            )
        });
        println!(
            "{device}, {}, {model:?}, {bands} bands: direct {:.1e}, nufft {:.1e}",
            F::PRECISION,
            errors[0],
            errors[1]
        );
    }
}

fn offsets_and_trends<F: Real>(device: &Device) {
    for (model, bands, trend) in [
        (Model::default(), 1, 0),
        (Model::default(), 2, 2),
        (Model::harmonics(2), 1, 1),
        (fixed_mean(Model::default()), 1, 0),
        (Model::flexible(1, 0), 2, 1),
        (
            Model {
                regularization: [0.01, 0.1],
                ..Model::flexible(2, 1)
            },
            2,
            0,
        ),
    ] {
        let mut series = star(nights(150, 0.3, 1), bands, 4);
        let days = Vec::from_iter(series.time.iter().map(|time| time - 2_459_000.0));
        series.segment = Some(days.iter().map(|day| (day / 20.0) as u32).collect());
        for (value, day) in series.value.iter_mut().zip(days) {
            *value += 50.0 * (day / 20.0).floor() + day * trend as f64;
        }
        for method in [Method::Direct, Method::Nufft] {
            let case = case(
                vec![series.clone()],
                regular(0.0, 1.0 / 300.0, 700),
                |params| {
                    params.model = Model {
                        trend: Some(trend),
                        ..model
                    };
                    params.method = method;
                    params.bootstrap = Some(Bootstrap::Seeded { draws: 2, seed: 0 });
                },
            );
            assert_definition::<F>(device, &case);
            let found = case.solve::<F>(device).unwrap().remove(0).unwrap();
            assert_near(found.solution.unwrap().sinusoid.frequency, 1.37, 1e-3);
        }
    }
}

/// Noise has many peaks of nearly one height, and times in two groups have the narrowest.
fn samples_miss_no_peak<F: Real>(device: &Device) {
    let rng = &mut fastrand::Rng::with_seed(1);
    let noise = |number: u64| {
        let mut time = nights(
            40 + 10 * (number as usize % 9),
            [0.02, 0.3, 1.0][number as usize % 3],
            number,
        );
        if number.is_multiple_of(4) {
            time.iter_mut()
                .for_each(|t| *t = 59.0 * (*t % 2.0).floor() + *t % 1.0);
        }
        let drift = f64::from(number.is_multiple_of(5));
        let value = time
            .iter()
            .map(|t| rng.f64() + drift * (t % 1000.0) / 20.0)
            .collect();
        let mut series = Series::new(time.clone(), value, None);
        series.segment = number
            .is_multiple_of(7)
            .then(|| time.iter().map(|t| *t as u32 % 2).collect());
        series
    };
    let series = Vec::from_iter((0..60).map(noise));
    for step in [1.0 / 300.0, 1.0 / 1100.0] {
        let [whole, sampled] = [true, false].map(|keep| {
            let case = case(series.clone(), regular(0.0, step, 9001), |params| {
                params.keep_power = keep
            });
            case.solve::<F>(device).unwrap()
        });
        for (whole, sampled) in whole.iter().zip(&sampled) {
            assert_same_peaks::<F>(whole.as_ref().unwrap(), sampled.as_ref().unwrap());
        }
    }
    let with_draws =
        |params: &mut Params| params.bootstrap = Some(Bootstrap::Seeded { draws: 12, seed: 0 });
    let series = vec![star(nights(60, 0.3, 1), 1, 2), series[7].clone()];
    assert_definition::<F>(
        device,
        &case(series, regular(0.001, 1.0 / 300.0, 8200), with_draws),
    );
}

#[track_caller]
fn assert_same_peaks<F: Real>(whole: &Periodogram, alone: &Periodogram) {
    let tolerance = if size_of::<F>() == 8 { 1e-8 } else { 2e-5 };
    assert_eq!(whole.peaks.len(), alone.peaks.len());
    for (whole, alone) in whole.peaks.iter().zip(&alone.peaks) {
        assert_near(alone.power, whole.power, tolerance);
    }
    let [whole, alone] = [whole, alone].map(|found| found.solution.as_ref().unwrap().power);
    assert_near(alone, whole, 1e-6);
}

/// The definition draws on the host, so every device has the same draws.
fn draws_for_harmonics_and_bands<F: Real>(device: &Device) {
    for (model, bands) in [
        (Model::default(), 3),
        (Model::window(), 1),
        (Model::harmonics(3), 2),
        (Model::flexible(2, 1), 3),
    ] {
        let weighted = star(nights(90, 0.3, 5), bands, 6);
        let mut unweighted = weighted.clone();
        unweighted.error = None;
        let with_draws = |params: &mut Params| {
            (params.model, params.normalization) = (model, Normalization::Psd);
            params.bootstrap = Some(Bootstrap::Seeded {
                draws: 150,
                seed: u64::MAX - 1,
            });
        };
        assert_definition::<F>(
            device,
            &case(
                vec![weighted, unweighted],
                regular(0.002, 0.004, 90),
                with_draws,
            ),
        );
    }
}

fn draws_of_awkward_values<F: Real>(device: &Device) {
    let mut outlier = star(nights(40, 0.3, 7), 1, 8);
    outlier.value[3] = 1e9;
    let flash = Series::new(nights(6, 1.0, 9), vec![0.1, 0.1, 0.7, 0.1, 0.1, 0.1], None);
    let case = case(vec![outlier, flash], regular(0.01, 0.004, 300), |params| {
        params.bootstrap = Some(Bootstrap::Seeded { draws: 20, seed: 1 })
    });
    assert_definition::<F>(device, &case);
    let draws = case
        .solve::<F>(device)
        .unwrap()
        .remove(1)
        .unwrap()
        .bootstrap
        .unwrap();
    assert!(
        draws.maxima.contains(&0.0),
        "a draw without the flash is constant"
    );
}

fn peaks_alone_equal_those_of_the_spectrum<F: Real>(device: &Device) {
    let series = vec![
        star(nights(50, 0.1, 1), 1, 2),
        star(nights(200, 0.3, 3), 1, 4),
    ];
    for (frequencies, peaks) in [
        (regular(0.0, 0.003, 20_011), 1),
        (regular(0.0, 0.003, 20_011), 40),
        (regular(1.3, 0.003, 25), 9),
        (regular(1.37, 0.1, 1), 2),
        (regular(1.32, 1e-6, 100_000), 3),
    ] {
        let [whole, alone] = [true, false].map(|keep| {
            case(series.clone(), frequencies.clone(), |params| {
                (params.peaks, params.keep_power) = (peaks, keep)
            })
            .solve::<F>(device)
            .unwrap()
        });
        for (whole, alone) in whole.into_iter().flatten().zip(alone.into_iter().flatten()) {
            assert!(alone.power.is_empty() && !alone.peaks.is_empty());
            assert_same_peaks::<F>(&whole, &alone);
            assert_eq!(whole.peaks[0].index, alone.peaks[0].index);
            assert_eq!(
                whole.peaks[0].power,
                whole.power.iter().copied().fold(0.0, f64::max)
            );
            let are_distinct =
                |pair: &[Peak]| (pair[0].frequency - pair[1].frequency).abs() > 0.2 / whole.span;
            assert!(
                whole.peaks.windows(2).all(are_distinct),
                "{:?}",
                whole.peaks
            );
        }
    }
}

/// Curves and draws are then split among many batches, and a GPU's sums among passes.
fn small_buffers_change_nothing<F: Real>(device: &Device) {
    let small = device.with_limits(|limits| {
        limits.buffer_bytes = 1 << 16;
        limits.steps_per_unit = if limits.cooperative {
            130
        } else {
            limits.steps_per_unit
        };
    });
    let series = vec![
        star(nights(300, 0.3, 1), 1, 2),
        star(nights(21, 0.3, 3), 1, 4),
    ];
    for (method, keep) in [
        (Method::Direct, true),
        (Method::Nufft, true),
        (Method::Nufft, false),
    ] {
        let options = |params: &mut Params| {
            (params.method, params.keep_power, params.bootstrap) =
                (method, keep, Some(Bootstrap::Seeded { draws: 2, seed: 0 }))
        };
        assert_definition::<F>(
            &small,
            &case(series.clone(), regular(0.0, 0.002, 18_000), options),
        );
    }
}

fn long_sums_keep_their_digits<F: Real>(device: &Device) {
    let mut series = star((0..200_000).map(|k| f64::from(k) / 5000.0).collect(), 1, 1);
    series.error = None;
    for method in [Method::Direct, Method::Nufft] {
        assert_definition::<F>(
            device,
            &case(vec![series.clone()], regular(1.33, 0.005, 17), |params| {
                params.method = method
            }),
        );
    }
}

fn solve(
    series: &Series,
    frequencies: &Frequencies,
    change: impl FnOnce(&mut Params),
) -> Result<Periodogram, Error> {
    let mut params = Params::default();
    change(&mut params);
    periodogram::<f64>(&Device::auto().unwrap(), series, frequencies, &params)
}

#[test]
fn the_fit_and_the_refined_frequency_recover_a_pure_wave() {
    let time = nights(200, 1.0, 1);
    let origin = time.iter().copied().fold(f64::INFINITY, f64::min);
    let x = |t: f64| TAU * 1.37 * (t - origin);
    let value = Vec::from_iter(
        time.iter()
            .map(|&t| 5.0 + 0.3 * (x(t) + 0.8).sin() + 0.1 * (2.0 * x(t)).cos()),
    );
    let series = Series::new(time.clone(), value.clone(), None);
    let best = fit(&series, &Model::harmonics(2), 1.37).unwrap();
    let wave = &best.waves[0];
    for (got, want) in [
        (wave.offset, 5.0),
        (wave.amplitude, 0.3),
        (wave.phase, 0.8),
        (wave.cos[1], 0.1),
        (best.explained, 1.0),
        (wave.at(1.37 * (time[7] - origin)), value[7]),
    ] {
        assert_near(got, want, 1e-10);
    }
    let peak = solve(&series, &regular(1.0015, 0.003, 300), |params| {
        params.model = Model::harmonics(2)
    })
    .unwrap()
    .peaks
    .remove(0);
    assert_near(peak.frequency, 1.3705, 1e-12);
    assert_near(peak.refined_frequency, 1.37, 2e-4);
}

#[test]
fn the_order_of_rows_and_of_frequencies_does_not_matter() {
    let series = star(nights(80, 0.3, 1), 2, 2);
    let mut reversed = series.clone();
    reversed.time.reverse();
    reversed.value.reverse();
    reversed.error.as_mut().unwrap().reverse();
    reversed.band.as_mut().unwrap().reverse();
    let draws =
        |params: &mut Params| params.bootstrap = Some(Bootstrap::Seeded { draws: 5, seed: 3 });
    let grid = regular(0.5, 0.003, 1000);
    let found = solve(&series, &grid, draws).unwrap();
    assert_eq!(solve(&reversed, &grid, draws).unwrap(), found);

    let mut order = Vec::from_iter(0..1000);
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let list = Frequencies::List(order.iter().map(|&k| 0.5 + 0.003 * k as f64).collect());
    let shuffled = solve(&series, &list, |params| params.method = Method::Nufft).unwrap();
    order
        .iter()
        .zip(&shuffled.power)
        .for_each(|(&k, &power)| assert_near(power, found.power[k], 1e-9));
    assert!(
        shuffled
            .peaks
            .iter()
            .map(|peak| order[peak.index])
            .eq(found.peaks.iter().map(|peak| peak.index))
    );
}

#[test]
fn daily_aliases_are_named() {
    let series = star(nights(200, 0.2, 1), 1, 2);
    let peaks = solve(&series, &regular(0.01, 0.002, 1500), |_| ())
        .unwrap()
        .peaks;
    assert_near(peaks[0].aliases[0], 0.37, 0.002);
    assert!(
        peaks[0].alias_of.is_none()
            && peaks[1].alias_of == Some(0)
            && !peaks[0].whole_cycles_per_day
    );
    let window = solve(
        &Series::window(series.time),
        &regular(0.5, 0.002, 500),
        |params| params.model = Model::window(),
    )
    .unwrap();
    assert!(window.peaks[0].whole_cycles_per_day && window.false_alarm.is_none());
}

#[test]
fn a_strong_peak_has_a_false_alarm_probability_beyond_any_float() {
    let found = solve(
        &star(nights(2000, 1.0, 1), 1, 2),
        &regular(1.0, 0.002, 500),
        |params| params.normalization = Normalization::Scargle,
    )
    .unwrap();
    let (formulas, power) = (found.false_alarm.unwrap(), found.peaks[0].power);
    assert_close(
        formulas.log10_probability(Formula::Single, power),
        998.5 * (1.0 - found.fit.explained).log10(),
        1e-6,
    );
    for formula in [
        Formula::Single,
        Formula::Naive,
        Formula::Davies,
        Formula::Baluev,
    ] {
        assert!((-3000.0..-400.0).contains(&formulas.log10_probability(formula, power)));
        assert_close(
            formulas.probability(formula, formulas.level(formula, 1e-5)),
            1e-5,
            1e-9,
        );
    }
}

#[test]
fn bad_rows_and_sparse_bands_are_dropped_and_counted() {
    let (clean, grid) = (star(nights(40, 0.3, 1), 1, 2), regular(0.5, 0.003, 500));
    let mut dirty = clean.clone();
    dirty.time.extend([f64::NAN, 1.0, 1.0, 1.0, 1.0]);
    dirty.value.extend([1.0, f64::INFINITY, 1.0, 1.0, 1.0]);
    dirty
        .error
        .as_mut()
        .unwrap()
        .extend([1.0, 1.0, 0.0, -1.0, 1.0]);
    dirty.band.as_mut().unwrap().extend([0, 0, 0, 0, 9]);
    let found = solve(&dirty, &grid, |_| ()).unwrap();
    assert_eq!((found.points, found.dropped_rows), (40, 5));
    assert_eq!(found.power, solve(&clean, &grid, |_| ()).unwrap().power);
}

#[test]
fn impossible_problems_name_their_cause() {
    let (good, grid) = (star(nights(12, 0.3, 1), 2, 2), regular(0.5, 0.003, 50));
    let plain = |time: &[f64], value: &[f64]| Series::new(time.to_vec(), value.to_vec(), None);
    let given = |rows: Vec<u32>| {
        move |params: &mut Params| params.bootstrap = Some(Bootstrap::Given(vec![rows]))
    };
    for (outcome, cause) in [
        (
            solve(&plain(&[1.0, 2.0, 3.0], &[1.0, 2.0, 0.0]), &grid, |_| ()),
            "too few points: 3",
        ),
        (
            solve(&plain(&[2.0; 4], &[1.0, 2.0, 0.0, 1.0]), &grid, |_| ()),
            "no time span",
        ),
        (
            solve(&plain(&[1.0, 2.0, 3.0, 5.0], &[0.1; 4]), &grid, |_| ()),
            "constant",
        ),
        (
            solve(&plain(&[1.0, 2.0, 3.0, 5.0], &[0.1; 3]), &grid, |_| ()),
            "4 times and 3 values",
        ),
        (
            solve(
                &plain(&[1.0, 2.0, 3.0, 1e12], &[1.0, 2.0, 0.0, 1.0]),
                &grid,
                |_| (),
            ),
            "cycles",
        ),
        (
            solve(&good, &grid, |params| params.model = Model::harmonics(3)),
            "6 usable in one band, and the model needs 8",
        ),
        (
            solve(&good, &grid, |params| params.model = Model::harmonics(0)),
            "harmonics",
        ),
        (
            solve(&good, &grid, |params| {
                params.model = fixed_mean(Model::flexible(1, 1))
            }),
            "means",
        ),
        (solve(&good, &grid, |params| params.peaks = 0), "peaks"),
        (solve(&good, &grid, given(vec![0; 11])), "12 row numbers"),
        (solve(&good, &grid, given(vec![0; 12])), "another band"),
        (
            solve(&good, &regular(0.0, 1e-9, 1 << 40), |_| ()),
            "1.100e12 frequencies",
        ),
        (
            solve(&good, &regular(0.0, 1e-3, 1 << 30), |_| ()),
            "powers to keep",
        ),
        (solve(&good, &regular(0.0, 0.0, 5), |_| ()), "step"),
        (
            solve(&good, &Frequencies::List(vec![]), |_| ()),
            "no frequencies",
        ),
        (
            solve(&good, &Frequencies::List(vec![1.0, f64::NAN]), |_| ()),
            "NaN",
        ),
        (
            solve(&good, &Frequencies::List(vec![1.0, 2.0, 4.0]), |params| {
                params.method = Method::Nufft
            }),
            "evenly spaced",
        ),
    ] {
        assert!(
            matches!(&outcome, Err(Error::Input(message)) if message.to_string().contains(cause)),
            "{cause}: {outcome:?}"
        );
    }
}

#[test]
fn a_run_can_be_cancelled() {
    let mut plan = Plan::<f32>::new(
        &Device::auto().unwrap(),
        &regular(0.5, 0.003, 50),
        &Params::default(),
    )
    .unwrap();
    let outcome = plan.run(
        &[star(nights(12, 0.3, 1), 1, 2)],
        &Watch::new(|_| ControlFlow::Break(())),
    );
    assert_eq!(outcome, Err(Error::Cancelled));
}
