//! BLS on simulated stars whose answers are known, and on input that must be refused.

use crate::support::*;
use scicube::bls::detrend::Biweight;
use scicube::bls::grid::Keplerian;
use scicube::bls::sample::Survey;
use scicube::bls::search::{Flag, Options, Report, Star, search};
use scicube::bls::{Bls, Ephemeris, Grid, LightCurve, Method, Params, direct, spectra, spectrum};
use scicube::{
    Algorithm, Device, DeviceKind, Error, Precision, Real, SampleSize, Watch, device_tests, testing,
};
use std::ops::ControlFlow;

device_tests!(
    direct_search_equals_the_definition,
    direct_search_outlasts_the_loop_cap,
    every_trial_is_listed_in_order,
    any_unit_of_flux_gives_the_same_snr,
    two_planets_of_a_variable_star,
    long_windows_converge_in_passes,
);

/// Tests of host code, for which one device is enough.
macro_rules! cpu {
    () => {
        match testing::device(DeviceKind::Cpu, scicube::Precision::F64) {
            Some(device) => device,
            None => return,
        }
    };
}

fn search_one(device: &Device, curve: LightCurve, options: &Options) -> Report {
    search::<f64>(
        device,
        &[Star::new(vec![curve])],
        options,
        &Watch::default(),
    )
    .unwrap()
    .remove(0)
    .unwrap()
}

fn direct_search_equals_the_definition<F: Real>(device: &Device) {
    let mut case = Bls::sample(SampleSize::Tiny, 4);
    case.params.method = Method::Direct;
    let verdict = Bls::compare(
        &case,
        &case.solve::<F>(device).unwrap(),
        &Bls::reference(&case).unwrap(),
        F::PRECISION,
    );
    assert_eq!(verdict.fault, None);
}

/// Mesa would stop after 65,535 points, and all the dimmed ones come later.
fn direct_search_outlasts_the_loop_cap<F: Real>(device: &Device) {
    let time: Vec<f64> = (0..100_000).map(|k| f64::from(k) * 1e-3).collect();
    let transits = Ephemeris::new(200.0, 10.0, 90.0005);
    let flux = time
        .iter()
        .map(|&time| if transits.contains(time) { 0.75 } else { 1.0 })
        .collect();
    let fit =
        direct::fit_boxes::<F>(device, &LightCurve::new(time, flux, None), &[transits]).unwrap()[0];
    assert_close(fit.depth, 0.25, 1e-6);
    assert_close(
        fit.depth_err,
        (1.0f64 / 10_000.0 + 1.0 / 90_000.0).sqrt(),
        1e-6,
    );
}

fn every_trial_is_listed_in_order<F: Real>(device: &Device) {
    let curve = LightCurve::new(
        vec![10.0, 10.3, 11.05, 11.3],
        vec![0.0, 2.0, 0.0, 2.0],
        None,
    );
    let fits =
        direct::fit_all_trials::<F>(device, &curve, &Grid::new(vec![1.0], vec![0.25]), 1).unwrap();
    assert_eq!(
        fits.iter().map(|fit| fit.transit_time).collect::<Vec<_>>(),
        [10.0, 10.25, 10.5, 10.75, 11.0]
    );
    assert_eq!(
        [fits[0].power, fits[1].power, fits[4].power],
        [2.0, -2.0, 2.0]
    );
    assert!(fits[2].power.is_nan() && fits[3].power.is_nan());
}

/// astropy finds no box at all once the weights fall below 2·10⁻¹⁶.
fn any_unit_of_flux_gives_the_same_snr<F: Real>(device: &Device) {
    let curve = with_transits(quiet_star(1), 3.3, 2001.0, 0.004);
    let grid = Grid::new(vec![2.9, 3.3], vec![0.12]);
    let best = |scale: f64| {
        let scaled = |column: &Vec<f64>| column.iter().map(|value| value * scale).collect();
        let curve = LightCurve::new(
            curve.time.clone(),
            scaled(&curve.flux),
            curve.error.as_ref().map(scaled),
        );
        *spectrum::<F>(device, &curve, &grid, &Params::default())
            .unwrap()
            .best()
            .unwrap()
    };
    for scale in [1e-200, 1e30] {
        assert_close(best(scale).power, best(1.0).power, 1e-6);
        assert_close(best(scale).depth, scale * best(1.0).depth, 1e-6);
    }
}

fn two_planets_of_a_variable_star<F: Real>(device: &Device) {
    let mut curve = with_transits(
        with_transits(quiet_star(2), 3.317, 2001.2, 0.006),
        5.113,
        2002.9,
        0.003,
    );
    for (time, flux) in curve.time.iter().zip(&mut curve.flux) {
        *flux *= 1.0 + 0.005 * (0.7 * time).sin();
    }
    curve.flux[100] = 1100.0;
    curve.flux[200] = f64::NAN;
    let mut options = Options::default();
    (options.planets, options.min_period) = (2, Some(2.0));
    let report = search::<F>(
        device,
        &[Star::new(vec![curve])],
        &options,
        &Watch::default(),
    )
    .unwrap()
    .remove(0)
    .unwrap();
    assert_eq!((report.dropped_rows, report.clipped_rows), (1, 1));
    // The star's sine is 9 d long.
    assert!((1.0..3.0).contains(&report.window.unwrap()));
    assert_eq!(report.candidates.len(), 2);
    for (found, (period, first, depth)) in report
        .candidates
        .iter()
        .zip([(3.317, 2001.2, 0.006), (5.113, 2002.9, 0.003)])
    {
        assert_near(found.period, period, 0.004);
        assert_near(found.transit_time, first, 0.012);
        assert_near(found.duration, 0.12, 0.015);
        assert_close(found.depth, depth, 0.12);
        assert_eq!(found.flags, []);
    }
}

fn long_windows_converge_in_passes<F: Real>(device: &Device) {
    let curve = with_transits(quiet_star(3), 1.1, 2000.5, 0.003);
    let one_round = device
        .with_limits(|limits| limits.steps_per_unit = 160usize.div_ceil(limits.lanes::<F>()) + 2);
    let trend = |device| Biweight::new(2.0).trend::<F>(device, &curve).unwrap();
    assert!(trend(&one_round) == trend(device));
    trend(device)
        .iter()
        .for_each(|&level| assert_near(level, 999.8, 0.6));
}

#[test]
fn the_fast_fold_finds_each_workloads_exact_peak() {
    let device = cpu!();
    for survey in [Survey::Tess, Survey::Kepler, Survey::Ground] {
        let star = survey.simulate(7);
        let [exact, fast] = [Method::Exact, Method::Fast].map(|method| {
            spectrum::<f32>(&device, &star.curve, &star.grid, &Params::new(method)).unwrap()
        });
        assert_close(exact.best().unwrap().period, star.ephemeris.period, 2e-3);
        assert_eq!(fast.best_index(), exact.best_index());
        assert_close(
            fast.best().unwrap().power,
            exact.best().unwrap().power,
            1e-3,
        );
    }
}

#[test]
fn peaks_are_distinct_and_own_their_aliases() {
    let device = cpu!();
    let curve = with_transits(
        with_transits(quiet_star(4), 3.317, 2001.2, 0.006),
        5.713,
        2002.9,
        0.004,
    );
    let grid = Grid::new(Keplerian::default().periods(24.0).unwrap(), vec![0.12]);
    let peaks = spectrum::<f64>(&device, &curve, &grid, &Params::default())
        .unwrap()
        .peaks(2);
    assert_near(peaks[0].fit.period, 3.317, 0.01);
    assert_near(peaks[1].fit.period, 5.713, 0.02);
    for ratio in [[1, 2], [2, 1]] {
        assert!(peaks[0].aliases.iter().any(|alias| alias.ratio == ratio));
    }
}

#[test]
fn false_positives_are_flagged() {
    let device = cpu!();
    let options = Options {
        detrend: false,
        ..Default::default()
    };
    let mut sine = quiet_star(5);
    sine.time
        .iter()
        .zip(&mut sine.flux)
        .for_each(|(time, flux)| *flux += 15.0 * (30.0 * time).sin());
    let binary = |second: f64| {
        with_transits(
            with_transits(quiet_star(5), 4.0, 2001.0, 0.02),
            4.0,
            2003.0,
            second,
        )
    };
    for (curve, flag) in [
        (binary(0.015), Flag::OddEvenMismatch),
        (binary(0.002), Flag::SecondaryEclipse),
        (sine, Flag::Sinusoidal),
        (
            with_transits(quiet_star(5), 100.0, 2011.0, 0.02),
            Flag::SingleTransit,
        ),
        (quiet_star(5), Flag::LowSnr),
    ] {
        let found = search_one(&device, curve, &options).candidates.remove(0);
        assert!(
            found.flags.contains(&flag),
            "{flag} is not in {:?}",
            found.flags
        );
    }
}

#[test]
fn a_tie_goes_to_the_longer_period_within_the_limits() {
    let device = cpu!();
    let full = with_transits(quiet_star(6), 14.0, 2004.0, 0.01);
    let seen = |row: &usize| (full.time[*row] - 2011.0).abs() > 1.0;
    let (time, flux) = (0..full.time.len())
        .filter(seen)
        .map(|row| (full.time[row], full.flux[row]))
        .unzip();
    let mut options = Options::default();
    for (limit, period) in [(None, 14.0), (Some(12.0), 7.0)] {
        options.max_period = limit;
        let found = search_one(
            &device,
            LightCurve::new(Vec::clone(&time), Vec::clone(&flux), None),
            &options,
        )
        .candidates
        .remove(0);
        assert_near(found.period, period, 0.02);
        assert_eq!(
            (found.flags, found.transits),
            (vec![Flag::AmbiguousPeriod], 2)
        );
    }
}

#[test]
fn wrong_errors_and_fluxes_about_zero_give_the_same_snr() {
    let device = cpu!();
    let curve = with_transits(quiet_star(7), 3.317, 2001.2, 0.006);
    let plain = search_one(&device, curve.clone(), &Options::default());
    let inflated = LightCurve::new(
        curve.time.clone(),
        curve.flux.clone(),
        Some(vec![10.0; curve.time.len()]),
    );
    let inflated = search_one(&device, inflated, &Options::default());
    let residuals = LightCurve::new(
        curve.time.clone(),
        curve.flux.iter().map(|flux| flux - 1000.0).collect(),
        None,
    );
    let residuals = search_one(&device, residuals, &Options::default());
    assert_eq!(
        (
            plain.error_scale,
            residuals.relative_depths,
            residuals.errors_estimated
        ),
        (1.0, false, true)
    );
    assert_close(inflated.error_scale, 0.1, 0.1);
    assert_close(residuals.candidates[0].depth, 6.0, 0.1);
    for other in [inflated, residuals] {
        assert_close(other.candidates[0].snr, plain.candidates[0].snr, 0.1);
    }
}

#[test]
fn a_limit_past_the_keplerian_grids_own_ends_extends_it() {
    let mut grid = Keplerian::default();
    (grid.min_period, grid.max_period) = (Some(0.2), Some(25.0));
    let periods = grid.periods(27.0).unwrap();
    assert_close(periods[0], 25.0, 0.005);
    assert_close(periods[periods.len() - 1], 0.2, 0.001);
}

#[test]
fn f32_is_refused_where_it_would_be_wrong() {
    let device = cpu!();
    let mut lopsided = quiet_star(8);
    lopsided.error.as_mut().unwrap()[5] = 1e-5;
    for (curve, grid) in [
        (lopsided, Grid::new(vec![3.0], vec![0.1])),
        (quiet_star(8), Grid::new(vec![1e-4], vec![1e-5])),
    ] {
        let refusal = spectrum::<f32>(&device, &curve, &grid, &Params::default());
        assert!(
            matches!(
                refusal,
                Err(Error::Precision {
                    precision: Precision::F32,
                    ..
                })
            ),
            "{refusal:?}"
        );
        assert!(
            spectrum::<f64>(&device, &curve, &grid, &Params::default())
                .unwrap()
                .best()
                .is_some()
        );
    }
}

#[test]
fn a_watch_cancels() {
    let device = cpu!();
    let (curve, grid) = (quiet_star(9), Grid::new(vec![3.0], vec![0.1]));
    let watch = Watch::new(|_| ControlFlow::Break(()));
    for method in [Method::Exact, Method::Direct] {
        assert_eq!(
            spectra::<f64>(&device, &[(&curve, &grid)], &Params::new(method), &watch),
            Err(Error::Cancelled)
        );
    }
}
