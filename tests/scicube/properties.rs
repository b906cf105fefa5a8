//! Changes to a problem that must leave its answer alone, on seeded random cases.

use crate::support::*;
use fastrand::Rng;
use scicube::matching::{Noise, Waveforms};
use scicube::{Algorithm, Case, Device, Precision, SampleSize, Watch, bls, lsp, matching, mie, ot};

const SEEDS: std::ops::Range<u64> = 1..5;

fn cpu() -> Device {
    Device::open("cpu".parse().unwrap()).unwrap()
}

/// The same order for the same seed.
fn shuffled<T: Clone>(values: &[T], seed: u64) -> Vec<T> {
    let mut values = values.to_vec();
    Rng::with_seed(seed).shuffle(&mut values);
    values
}

fn mapped(values: &[f64], seed: u64, change: impl Fn(f64) -> f64) -> Vec<f64> {
    shuffled(values, seed).into_iter().map(change).collect()
}

fn star(seed: u64) -> bls::LightCurve {
    let mut rng = Rng::with_seed(seed);
    let mut curve = quiet_star(seed);
    // Whole 2⁻²⁰ of a day survive a shift to Julian dates, and the jitter keeps them off the bins' edges.
    curve
        .time
        .iter_mut()
        .for_each(|time| *time = ((*time + 0.01 * rng.f64()) * 1_048_576.0).round() / 1_048_576.0);
    curve.time.truncate(700 + 200 * seed as usize);
    curve.flux.truncate(curve.time.len());
    curve.error = Some(curve.time.iter().map(|_| 1.0 + rng.f64()).collect());
    with_transits(curve, 1.0 + 3.0 * rng.f64(), 2000.0 + rng.f64(), 0.005)
}

#[test]
fn transits_forget_the_origin_the_units_and_the_order() {
    for seed in SEEDS {
        let curve = star(seed);
        let periods = Vec::from_iter((0..300).map(|k| 1.000_3 + 0.010_01 * f64::from(k)));
        let solve = |shift: f64, hours: f64, gain: f64, order: u64| {
            let error = curve
                .error
                .as_ref()
                .map(|errors| mapped(errors, order, |error| error * gain));
            let curve = bls::LightCurve::new(
                mapped(&curve.time, order, |time| (time + shift) * hours),
                mapped(&curve.flux, order, |flux| flux * gain),
                error,
            );
            let grid = bls::Grid::new(
                mapped(&periods, 0, |period| period * hours),
                vec![0.081_37 * hours, 0.13 * hours],
            );
            bls::spectrum::<f64>(&cpu(), &curve, &grid, &bls::Params::default())
                .unwrap()
                .fits
        };
        for (want, got) in solve(0.0, 1.0, 1.0, 0)
            .iter()
            .zip(solve(2_457_000.0, 24.0, 3e-15, seed))
        {
            assert_close(got.power, want.power, 1e-7);
            assert_close(got.depth, 3e-15 * want.depth, 1e-7);
            assert_near(
                got.transit_time / 24.0 - 2_457_000.0,
                want.transit_time,
                1e-8,
            );
        }
    }
}

#[test]
fn powers_forget_the_origin_the_units_and_the_order() {
    for seed in SEEDS {
        let curve = star(seed);
        let solve = |shift: f64, hours: f64, gain: f64, order: u64| {
            let error = curve
                .error
                .as_ref()
                .map(|errors| mapped(errors, order, |error| error * gain));
            let series = lsp::Series::new(
                mapped(&curve.time, order, |time| (time + shift) * hours),
                mapped(&curve.flux, order, |flux| (flux + shift) * gain),
                error,
            );
            let grid = lsp::Frequencies::Regular {
                first: 0.05 / hours,
                step: 0.004 / hours,
                count: 3000,
            };
            lsp::periodogram::<f64>(&cpu(), &series, &grid, &lsp::Params::default())
                .unwrap()
                .power
        };
        for (want, got) in
            solve(0.0, 1.0, 1.0, 0)
                .into_iter()
                .zip(solve(2_457_000.0, 24.0, 3e-15, seed))
        {
            assert_near(got, want, 1e-8);
        }
    }
}

#[test]
fn sensors_forget_the_unit_and_the_order_of_locations() {
    for seed in SEEDS {
        let map = ot::sample::town(6, 15, true, seed);
        let scaled = |rows: &[&[f64]], gain: f64, shift: f64| {
            rows.iter()
                .map(|row| Vec::from_iter(row.iter().map(|x| gain * x + shift)))
                .collect()
        };
        let mut other = ot::RadioMap::new(
            scaled(&shuffled(&Vec::from_iter(map.means.iter()), seed), 0.1, 3.0),
            scaled(&Vec::from_iter(map.covariance.iter()), 0.01, 0.0),
        );
        other.floor = map.floor.map(|floor| 0.1 * floor + 3.0);
        let [want, got] = [map, other].map(|map| {
            ot::Network::<f64>::new(&cpu(), &map, ot::Rule::Ml)
                .unwrap()
                .select(&ot::Goal::new(4.0), &Watch::default())
                .unwrap()
        });
        assert_eq!(got.sensors, want.sensors);
        assert_close(got.score.value, want.score.value, 1e-10);
    }
}

#[test]
fn scattering_forgets_the_origin_the_unit_and_the_order() {
    for seed in SEEDS {
        let mut params = mie::Params::default();
        (params.order, params.angles) = (mie::Order::Fixed(3), 0);
        let solve = |shift: f64, unit: f64, order: u64| {
            let moved = |sphere: mie::Sphere| {
                mie::Sphere::new(
                    sphere.centre.map(|x| (x + shift) * unit),
                    sphere.radius * unit,
                    0,
                )
            };
            let spheres = Vec::from_iter(
                shuffled(&mie::sample::packing(6, 80.0, seed), order)
                    .into_iter()
                    .map(moved),
            );
            let optics = mie::Optics::new(550.0 * unit, 1.33, vec![mie::Complex64::new(1.7, 0.2)]);
            let response = mie::solve::<f64>(&cpu(), &spheres, &optics, &params).unwrap();
            [
                response.c_sca / (unit * unit),
                response.c_abs / (unit * unit),
                response.g.unwrap(),
            ]
        };
        for (want, got) in solve(0.0, 1.0, 0).into_iter().zip(solve(1e5, 1e-9, seed)) {
            assert_close(got, want, 1e-7);
        }
    }
}

#[test]
fn a_fit_forgets_the_order_of_the_bank_and_the_other_signals() {
    let plan = matching::Plan::<f64>::new(
        &cpu(),
        &Noise::aligo_o4(),
        &matching::Params::new(30.0, 512.0, 0.25),
    )
    .unwrap();
    let fits = |signals: &[_], bank: &[_]| {
        let [signals, bank] = [signals, bank].map(|set| Waveforms::Binaries(set.to_vec()));
        plan.fitting_factors(&signals, &bank, &Watch::default())
            .unwrap()
    };
    for seed in SEEDS {
        let bank = matching::sample::black_holes(200, seed);
        let signals = matching::sample::black_holes(10, 99 + seed);
        let (other_bank, together) = (shuffled(&bank, seed), fits(&signals, &bank));
        for ((signal, want), got) in signals
            .iter()
            .zip(&together)
            .zip(fits(&signals, &other_bank))
        {
            assert_eq!(fits(&[*signal], &bank), std::slice::from_ref(want));
            assert_eq!(
                other_bank[got.template.unwrap()],
                bank[want.template.unwrap()]
            );
            assert_near(got.fitting_factor, want.fitting_factor, 1e-10);
        }
    }
}

#[test]
fn a_batch_of_curves_equals_its_members() {
    let (curves, watch) = (Vec::from_iter(SEEDS.map(star)), Watch::default());
    let stars = Vec::from_iter(
        curves
            .iter()
            .map(|curve| bls::search::Star::new(vec![curve.clone()])),
    );
    let search = |stars: &[_]| {
        bls::search::search::<f32>(&cpu(), stars, &Default::default(), &watch).unwrap()
    };
    assert_eq!(
        search(&stars),
        Vec::from_iter(stars.chunks(1).flat_map(search))
    );

    let series = Vec::from_iter(
        curves
            .into_iter()
            .map(|curve| lsp::Series::new(curve.time, curve.flux, curve.error)),
    );
    let mut plan = lsp::Plan::<f32>::new(&cpu(), &Default::default(), &Default::default()).unwrap();
    let mut run = |series: &[_]| plan.run(series, &watch).unwrap();
    assert_eq!(run(&series), Vec::from_iter(series.chunks(1).flat_map(run)));
}

#[test]
fn a_batch_of_wavelengths_equals_its_members() {
    let params = mie::Params {
        order: mie::Order::Fixed(3),
        ..Default::default()
    };
    let plan = mie::Plan::<f64>::new(&cpu(), &mie::sample::packing(5, 80.0, 1), &params).unwrap();
    let optics = [400.0, 550.0, 900.0]
        .map(|wavelength| mie::Optics::new(wavelength, 1.0, vec![mie::Complex64::new(1.7, 0.2)]));
    let run = |optics: &[_]| plan.run(optics, &Watch::default()).unwrap();
    for (together, alone) in run(&optics).iter().zip(optics.chunks(1).flat_map(run)) {
        assert_close(together.c_ext, alone.c_ext, 1e-8);
    }
}

/// Each case is solved in f32 on a thread of its own, all at once.
fn assert_f32_on_threads_agrees_with_f64<A: Algorithm>() {
    let case = |seed| -> Case<A> { A::sample(SampleSize::Tiny, seed) };
    let wanted = Vec::from_iter(
        SEEDS.map(|seed| serde_json::to_value(case(seed).solve::<f32>(&cpu()).unwrap()).unwrap()),
    );
    std::thread::scope(|scope| {
        for (seed, alone) in SEEDS.zip(&wanted) {
            scope.spawn(move || {
                let (case, device) = (case(seed), cpu());
                let single = case.solve::<f32>(&device).unwrap();
                let double = case.solve::<f64>(&device).unwrap();
                assert_eq!(
                    A::compare(&case, &single, &double, Precision::F32).fault,
                    None,
                    "{} {seed}",
                    A::NAME
                );
                assert_eq!(
                    serde_json::to_value(single).unwrap(),
                    *alone,
                    "{} {seed}",
                    A::NAME
                );
            });
        }
    });
}

#[test]
fn f32_on_threads_agrees_with_f64() {
    assert_f32_on_threads_agrees_with_f64::<bls::Bls>();
    assert_f32_on_threads_agrees_with_f64::<lsp::Lsp>();
    assert_f32_on_threads_agrees_with_f64::<matching::TemplateMatch>();
    assert_f32_on_threads_agrees_with_f64::<ot::SensorSelection>();
    assert_f32_on_threads_agrees_with_f64::<mie::Mie>();
}
