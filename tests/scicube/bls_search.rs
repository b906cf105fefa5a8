//! `scicube bls search` on stars that mislead a plain box search. Each answer is what was put in.

use crate::support::*;
use scicube::bls::search::{Flag, Options, Report, Star, search};
use scicube::bls::transit::Model;
use scicube::bls::{Ephemeris, LightCurve};
use scicube::{Device, DeviceKind, Precision, Real, Watch, device_tests, testing};
use scicube_core::math::random::normal_from;
use serde_json::{Value, json};
use std::f64::consts::{PI, TAU};
use tempfile::tempdir;

device_tests!(
    the_model_is_batmans,
    the_model_is_the_exact_integral,
    a_fit_recovers_its_planet
);

fn star(line: &str) -> Value {
    json(&untidy("transits", &format!("bls search {line}")), &[])["objects"][0].take()
}

fn planet(period: f64, duration: f64, radius_ratio: f64, impact: f64) -> Model {
    let ephemeris = Ephemeris::new(period, duration, 1401.3);
    Model {
        ephemeris,
        radius_ratio,
        impact,
        limb_darkening: [0.4, 0.25],
    }
}

fn the_model_is_batmans<F: Real>(device: &Device) {
    // batman 2.5.3, with 20,001 samples in an exposure.
    for (k, b, limb_darkening, duration, exposure, want) in [
        (
            0.1,
            0.3,
            [0.4, 0.25],
            0.10129562377317679,
            0.0,
            [0.011876538, 0.01132899, 0.008223501, 0.00157881, 0.0],
        ),
        (
            0.05,
            0.9,
            [0.6, 0.1],
            0.08718226945660629,
            1.0 / 48.0,
            [
                0.001982911,
                0.001824299,
                0.000761972,
                0.000329177,
                0.000125748,
            ],
        ),
        (
            0.45,
            1.1,
            [0.3, 0.3],
            0.32974011700078504,
            1.0 / 48.0,
            [
                0.056675111,
                0.040826786,
                0.009120405,
                0.001601829,
                2.1624e-05,
            ],
        ),
    ] {
        let model = Model {
            limb_darkening,
            ..planet(3.0, duration, k, b)
        };
        let times = [0.0, 0.2, 0.4, 0.47, 0.52].map(|share| 1401.3 + share * duration);
        let tolerance = want[0] * if exposure > 0.0 { 1e-3 } else { 2e-5 };
        for (flux, want) in model
            .flux::<F>(device, &times, exposure)
            .unwrap()
            .iter()
            .zip(want)
        {
            assert_near(1.0 - flux, want, tolerance);
        }
    }
}

/// The light that the planet takes from each ring of the star.
fn the_model_is_the_exact_integral<F: Real>(device: &Device) {
    for k in [0.01, 0.1, 0.7, 2.5] {
        let model = planet(4.0, 0.3, k, 0.0);
        let offsets = Vec::from_iter((0..40).map(|step| 0.004 * f64::from(step) + 1e-3));
        let times = Vec::from_iter(offsets.iter().map(|offset| 1401.3 + offset));
        for (offset, flux) in offsets
            .iter()
            .zip(model.flux::<F>(device, &times, 0.0).unwrap())
        {
            let z = (1.0 + k) * (TAU * offset / 4.0).sin() / (PI * 0.3 / 4.0).sin();
            let (inner, outer) = ((z - k).clamp(0.0, 1.0), (z + k).min(1.0));
            let ring = |step: u32| {
                let r = inner + (outer - inner) * (f64::from(step) + 0.5) / 2e4;
                let inward = 1.0 - (1.0 - r * r).sqrt();
                let arc = ((r * r + z * z - k * k) / (2.0 * r * z))
                    .clamp(-1.0, 1.0)
                    .acos();
                (1.0 - 0.4 * inward - 0.25 * inward * inward) * 2.0 * r * arc * (outer - inner)
                    / 2e4
            };
            let want = (0..20_000).map(ring).sum::<f64>() / (PI * (1.0 - 0.4 / 3.0 - 0.25 / 6.0));
            assert_near(1.0 - flux, want, 5e-5 * f64::min(k * k, 1.0));
        }
    }
}

/// A sector with a gap, whose noise is white plus an Ornstein-Uhlenbeck process of 2.5 h.
struct Sector {
    minutes: f64,
    white: f64,
    red: f64,
    /// The rotation period and the amplitude of its spots.
    spots: (f64, f64),
}

const QUIET: Sector = Sector {
    minutes: 2.0,
    white: 8e-4,
    red: 0.0,
    spots: (1.0, 0.0),
};

impl Sector {
    fn dimming(&self, device: &Device, model: &Model) -> Vec<f64> {
        let flux = model
            .flux::<f32>(device, &self.times(), self.minutes / 1440.0)
            .unwrap();
        flux.iter().map(|flux| 1.0 - flux).collect()
    }

    fn times(&self) -> Vec<f64> {
        let days = (0..(27.0 * 1440.0 / self.minutes) as u32)
            .map(|k| f64::from(k) * self.minutes / 1440.0);
        days.filter(|day| !(12.9..14.1).contains(day))
            .map(|day| 1400.0 + day)
            .collect()
    }

    fn observe(&self, device: &Device, seed: u64, eclipses: &[Model]) -> Star {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut normal = || normal_from(|| rng.f64());
        let (time, decay) = (self.times(), (-self.minutes / 150.0).exp());
        let (mut red, phase) = (normal(), 9.0 * normal());
        let mut flux = Vec::from_iter(time.iter().map(|time| {
            red = decay * red + (1.0 - decay * decay).sqrt() * normal();
            let turn = TAU * time / self.spots.0 + phase;
            let spots =
                (1.0 + 0.3 * (turn / 7.0).sin()) * turn.sin() + 0.3 * (2.0 * turn + phase).sin();
            1.0 + self.white * normal() + self.red * red + self.spots.1 * spots
        }));
        for model in eclipses {
            flux.iter_mut()
                .zip(self.dimming(device, model))
                .for_each(|(flux, dip)| *flux *= 1.0 - dip);
        }
        // Every other star's errors are too small.
        let errors = vec![self.white / if seed % 2 == 1 { 1.8 } else { 1.0 }; time.len()];
        Star::new(vec![LightCurve::new(time, flux, Some(errors))])
    }
}

fn search_all<F: Real>(device: &Device, stars: &[Star], options: &Options) -> Vec<Report> {
    let reports = search::<F>(device, stars, options, &Watch::default()).unwrap();
    reports.into_iter().map(Result::unwrap).collect()
}

/// `None` where there is no CPU device.
fn found(sector: &Sector, eclipses: &[Model], planets: usize) -> Option<Report> {
    let device = testing::device(DeviceKind::Cpu, Precision::F32)?;
    let options = Options {
        planets,
        ..Options::default()
    };
    search_all::<f32>(&device, &[sector.observe(&device, 0, eclipses)], &options).pop()
}

fn a_fit_recovers_its_planet<F: Real>(device: &Device) {
    let truth = planet(3.3, 0.11, 0.1, 0.7);
    let sector = Sector {
        minutes: 30.0,
        white: 5e-5,
        red: 5e-5,
        spots: (9.0, 0.003),
    };
    let options = Options {
        min_period: Some(3.0),
        max_period: Some(3.6),
        ..Options::default()
    };
    let report =
        search_all::<F>(device, &[sector.observe(device, 1, &[truth])], &options).remove(0);
    let fit = report.candidates[0].fit.unwrap();
    for (value, error, truth, most) in [
        (fit.period, fit.period_error.unwrap(), 3.3, 5e-5),
        (fit.transit_time, fit.transit_time_error, 1401.3, 2e-4),
        (
            fit.radius_ratio.unwrap(),
            fit.radius_ratio_error.unwrap(),
            0.1,
            0.002,
        ),
        (fit.duration, fit.duration_error, 0.11, 0.002),
        (fit.impact.unwrap(), fit.impact_error.unwrap(), 0.7, 0.05),
    ] {
        assert!(
            (value - truth).abs() < 3.0 * error && error < most,
            "{value} ± {error} for {truth}"
        );
    }
}

#[test]
fn injections_are_kept_and_noise_is_not() {
    let Some(device) = testing::device(DeviceKind::Cpu, Precision::F32) else {
        return;
    };
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut empty, mut hosts, mut truths) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..120 {
        let (red, spots) = [(0.0, 0.0), (3e-4, 0.0), (1e-4, 0.006)][seed as usize % 3];
        let sector = Sector {
            minutes: 30.0,
            white: 3e-4,
            red,
            spots: (2.5 + 8.0 * rng.f64(), spots),
        };
        let (period, impact) = (1.0 + 5.0 * rng.f64(), 0.9 * rng.f64());
        let mut truth = planet(
            period,
            0.0756 * period.cbrt() * (1.05 - impact * impact).sqrt(),
            0.02,
            impact,
        );
        let snr = sector
            .dimming(&device, &truth)
            .iter()
            .map(|dip| dip * dip)
            .sum::<f64>()
            .sqrt()
            / sector.white;
        truth.radius_ratio *= ((10.0 + 8.0 * rng.f64()) / snr).sqrt();
        empty.push(sector.observe(&device, seed, &[]));
        hosts.push(sector.observe(&device, seed + 1000, &[truth]));
        truths.push(truth);
    }
    let first = |stars: &[Star]| {
        search_all::<f32>(&device, stars, &Options::default())
            .into_iter()
            .map(|mut own| own.candidates.remove(0))
    };
    let noise = Vec::from_iter(first(&empty));
    assert!(noise.iter().filter(|own| own.flags.is_empty()).count() <= 3);
    // A probability that is always near 1 would pass that too.
    let likely = noise
        .iter()
        .filter(|own| own.false_alarm_probability < 0.5)
        .count();
    assert!((20..=70).contains(&likely), "{likely}");

    let (mut kept, mut covered) = ([0; 3], 0);
    for (number, (own, truth)) in first(&hosts).zip(truths).enumerate() {
        let Ephemeris {
            period, duration, ..
        } = truth.ephemeris;
        if own.flags.is_empty() && is_close(own.period, period, 0.003) {
            let fit = own.fit.unwrap();
            let misses = [
                (fit.period - period) / fit.period_error.unwrap(),
                truth.ephemeris.offset(fit.transit_time) / fit.transit_time_error,
                (fit.radius_ratio.unwrap() - truth.radius_ratio) / fit.radius_ratio_error.unwrap(),
                (fit.duration - duration) / fit.duration_error,
                (fit.impact.unwrap() - truth.impact) / fit.impact_error.unwrap(),
            ];
            kept[number % 3] += 1;
            covered += misses.iter().filter(|miss| miss.abs() < 1.0).count();
        }
    }
    assert!(kept.iter().all(|&kept| kept >= 32), "{kept:?} of 40");
    assert_near(
        covered as f64 / f64::from(5 * kept.iter().sum::<u32>()),
        0.68,
        0.08,
    );
}

#[test]
fn noise_is_no_planet() {
    for name in ["rednoise", "noise_err18"] {
        let found = star(&format!("@{name}.csv"));
        let best = &found["candidates"][0];
        assert!(
            number(&best["snr"]) > 7.1 && number(&best["red_snr"]) < 6.0,
            "{best}"
        );
        assert_eq!(
            (&best["flags"], &found["single_transits"]),
            (&json!(["not_significant"]), &json!([]))
        );
    }
}

#[test]
fn planets_are_found_through_gaps_ramps_and_nights() {
    for (line, period, tolerance, least_snr) in [
        ("@gapwin_a.csv @gapwin_b.csv --join", 3.3, 1e-4, 28.0),
        ("@ramp.csv", 3.3, 0.01, 8.0),
        ("@lowpoints.csv", 3.3, 0.01, 9.0),
        ("@ground.csv", 2.83, 0.001, 17.0),
        ("@deep_long.csv", 5.37, 1e-4, 3000.0),
        ("@noerr.csv", 3.3, 0.001, 29.0),
    ] {
        let best = &star(line)["candidates"][0];
        assert_near(number(&best["period"]), period, tolerance);
        assert!(
            number(&best["snr"]) > least_snr && best["flags"] == json!([]),
            "{line}: {best}"
        );
    }
}

#[test]
fn a_giants_transit_and_a_fitted_one_have_their_sizes() {
    let giant = &star("@giant.csv")["candidates"][0];
    assert_close(24.0 * number(&giant["duration"]), 14.2, 0.05);
    assert_close(number(&giant["depth"]), 1005e-6, 0.04);
    let fit = &star("@shape.csv")["candidates"][0]["fit"];
    assert_near(number(&fit["radius_ratio"]), 0.040, 0.001);
    assert_near(24.0 * number(&fit["duration"]), 2.70, 0.1);
}

#[test]
fn a_white_dwarfs_transit_and_an_ultra_short_period_are_found() {
    let dwarf = Sector {
        white: 0.15,
        ..QUIET
    };
    for (sector, truth) in [
        (dwarf, planet(1.408, 0.0055, 0.6, 0.2)),
        (QUIET, planet(0.3219, 0.03, 0.025, 0.3)),
    ] {
        let Some(report) = found(&sector, &[truth], 1) else {
            return;
        };
        let best = &report.candidates[0];
        assert_close(best.period, truth.ephemeris.period, 2e-4);
        assert_close(best.fit.unwrap().duration, truth.ephemeris.duration, 0.25);
        assert_eq!(best.flags, []);
    }
}

#[test]
fn spots_are_flattened_and_transits_spared() {
    for rotation in [1.1, 2.3, 6.0] {
        let sector = Sector {
            spots: (rotation, 0.01),
            ..QUIET
        };
        let Some(report) = found(&sector, &[planet(4.7, 0.126, 0.045, 0.3)], 1) else {
            return;
        };
        let best = &report.candidates[0];
        assert_near(best.period, 4.7, 0.002);
        assert_close(best.depth, 2200e-6, 0.1);
        assert_eq!(
            (&best.flags[..], &report.single_transits[..]),
            (&[][..], &[][..])
        );
        assert!((rotation / 20.0..rotation / 4.0).contains(&report.window.unwrap()));
    }
}

#[test]
fn jumps_granulation_and_short_transits_do_not_mislead() {
    let Some(device) = testing::device(DeviceKind::Cpu, Precision::F32) else {
        return;
    };
    let sector = Sector {
        minutes: 30.0,
        white: 2e-4,
        ..QUIET
    };
    let changed = |eclipses: &[Model], change: &dyn Fn(f64) -> f64| {
        let mut star = sector.observe(&device, 2, eclipses);
        let LightCurve { time, flux, .. } = &mut star.parts[0];
        time.iter()
            .zip(flux)
            .for_each(|(time, flux)| *flux += change(time - 1400.0));
        search_all::<f32>(&device, &[star], &Options::default()).remove(0)
    };
    let jumps = changed(&[], &|day| {
        0.003 * f64::from(day > 7.0) - 0.002 * f64::from(day > 18.0) + 0.002 * f64::from(day > 22.2)
    });
    assert!(
        jumps.candidates[0].flags.contains(&Flag::NotSignificant)
            && jumps.single_transits.is_empty()
    );

    let mut rng = fastrand::Rng::with_seed(1);
    let modes = Vec::from_iter((0..200).map(|_| (2.5 * TAU * rng.f64(), TAU * rng.f64())));
    let granulation = |day: f64| {
        3.5e-5
            * modes
                .iter()
                .map(|(rate, phase)| (rate * day + phase).sin())
                .sum::<f64>()
    };
    let giant = changed(&[planet(9.5, 0.62, 0.045, 0.3)], &granulation)
        .candidates
        .remove(0);
    assert!(
        is_close(giant.period, 9.5, 0.003)
            && is_close(giant.duration, 0.58, 0.1)
            && giant.flags.is_empty(),
        "{giant:?}"
    );

    // Each of these is one low point.
    let brief = changed(&[], &|day| {
        -0.01 * f64::from((48.0 * day).round() % 101.0 == 7.0)
    })
    .candidates
    .remove(0);
    assert!(
        is_close(brief.period, 101.0 / 48.0, 0.001) && brief.false_alarm_probability < 1e-10,
        "{brief:?}"
    );
}

#[test]
fn a_nights_own_systematics_are_no_planet() {
    let Some(device) = testing::device(DeviceKind::Cpu, Precision::F32) else {
        return;
    };
    let observe = |seed: u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut time, mut flux) = (Vec::new(), Vec::new());
        for night in 0..30 {
            let [level, airmass] = [(); 2].map(|()| 2e-3 * normal_from(|| rng.f64()));
            for hours in (-15..15).map(|k| f64::from(k) / 5.0) {
                time.push(f64::from(night) + hours / 24.0);
                flux.push(
                    1.0 + level + airmass * hours * hours / 9.0 + 3e-3 * normal_from(|| rng.f64()),
                );
            }
        }
        Star::new(vec![LightCurve::new(time, flux, None)])
    };
    let reports = search_all::<f32>(
        &device,
        &Vec::from_iter((0..40).map(observe)),
        &Options::default(),
    );
    assert!(
        reports
            .iter()
            .filter(|own| own.candidates[0].false_alarm_probability < 0.01)
            .count()
            <= 1
    );
}

#[test]
fn a_binary_is_one_candidate_at_its_own_period() {
    // Nearly equal eclipses; an eccentric orbit; equal eclipses that are unevenly spaced.
    for (period, phase, second, flag) in [
        (3.7, 0.5, 0.096, Flag::OddEvenMismatch),
        (6.1, 0.37, 0.05, Flag::SecondaryEclipse),
        (3.7, 0.502, 0.1, Flag::OddEvenMismatch),
    ] {
        let mut other = planet(period, 0.14, second, 0.6);
        other.ephemeris.transit_time += phase * period;
        let Some(report) = found(&QUIET, &[planet(period, 0.14, 0.1, 0.6), other], 2) else {
            return;
        };
        let [binary, next] = &report.candidates[..] else {
            panic!("{report:?}")
        };
        assert_near(binary.period, period, 0.001);
        assert!(binary.flags.contains(&flag), "{:?}", binary.flags);
        assert_near(binary.secondary.unwrap().phase, phase, 0.01);
        assert!(next.flags.contains(&Flag::NotSignificant) && report.single_transits.is_empty());
    }
}

#[test]
fn another_planet_is_no_secondary_eclipse() {
    let mut outer = planet(8.03, 0.15, 0.06, 0.3);
    outer.ephemeris.transit_time += 1.7;
    let Some(report) = found(&QUIET, &[planet(4.0, 0.12, 0.07, 0.3), outer], 2) else {
        return;
    };
    for (own, period) in report.candidates.iter().zip([4.0, 8.03]) {
        assert_near(own.period, period, 0.002);
        assert_eq!(own.flags, []);
    }
}

#[test]
fn a_single_transit_is_listed_beside_the_planet() {
    let found = star("@single_plus.csv");
    assert_near(number(&found["candidates"][0]["period"]), 3.3, 0.005);
    assert_eq!(found["candidates"][0]["flags"], json!([]));
    let [single] = &found["single_transits"].as_array().unwrap()[..] else {
        panic!("{found}")
    };
    assert_near(number(&single["time"]), 1407.3, 0.01);
}

#[test]
fn a_known_planet_is_masked_on_either_clock() {
    let (folder, path) = (
        tempdir().unwrap(),
        test_data("untidy/transits/shape.csv.gz"),
    );
    let curve = scicube::formats::light_curve::read(&path, &Default::default())
        .unwrap()
        .curves
        .remove(0);
    let rows = curve
        .time
        .iter()
        .zip(&curve.value)
        .map(|(time, flux)| format!("{time},{flux}\n"));
    let dated = file(
        &folder,
        "dated.csv",
        &format!("BJD-2457000,flux\n{}", String::from_iter(rows)),
    );
    for (mask, path) in [
        ("3.3,1.1,0.113", &path),
        ("3.3,-31.9,0.113", &path),
        ("3.3,2457001.1,0.113", &dated),
    ] {
        let found = &json(
            &format!("bls search --mask 7,0.3,0.05 --mask {mask}"),
            &[path],
        )["objects"][0];
        assert!(
            number(&found["candidates"][0]["false_alarm_probability"]) > 0.01,
            "{mask}: {found}"
        );
    }
    for (flags, cause) in [
        ("--mask 3.3,2457001.1,0.113", "not on the clock"),
        ("--mask 3.3,1.1,2.7", "under half its period"),
        (
            "--mask 3.3,1.1",
            "a period, a mid-transit time and a duration",
        ),
        ("--limb-darkening 0.9,0.3", "limb darkening"),
        ("--exposure 1e5", "3600 seconds"),
        ("--flattened flat.doc", "flat.doc"),
    ] {
        assert_refused(&format!("bls search {flags}"), &[&path], cause);
    }
}

#[test]
fn the_flattened_curve_and_the_sheet_are_written() {
    let (folder, path) = (
        tempdir().unwrap(),
        test_data("untidy/transits/gapwin_a.csv.gz"),
    );
    let (flat, sheet) = (
        folder.path().join("flat.csv"),
        folder.path().join("sheet.svg"),
    );
    let line = format!(
        "bls search --flattened {} --plot {}",
        flat.display(),
        sheet.display()
    );
    json(&line, &[&path]);
    let given = scicube::formats::light_curve::read(&path, &Default::default())
        .unwrap()
        .curves
        .remove(0);
    let (rows, transits) = (csv_rows(&flat), Ephemeris::new(3.3, 0.15, 1401.1));
    assert!(
        std::fs::read_to_string(&flat)
            .unwrap()
            .starts_with("time,flux,flux_err,trend\n")
    );
    assert_eq!(rows.len(), given.time.len());
    rows.iter()
        .zip(&given.value)
        .for_each(|(row, flux)| assert_close(row[1] * row[3], *flux, 1e-12));
    let outside = Vec::from_iter(
        rows.iter()
            .filter(|row| !transits.contains(row[0]))
            .map(|row| ((row[1] - 1.0) / row[2]).powi(2)),
    );
    assert_near(
        outside.iter().sum::<f64>() / outside.len() as f64,
        1.0,
        0.07,
    );
    let sheet = std::fs::read_to_string(sheet).unwrap();
    for title in [
        "its trend",
        "transits marked",
        "false alarm",
        "radius ratio",
        "odd and even",
        "whole orbit",
    ] {
        assert!(sheet.contains(title), "{title}");
    }

    json(&line, &[&path, &test_data("untidy/transits/noerr.csv.gz")]);
    let table = std::fs::read_to_string(&flat).unwrap();
    assert!(table.starts_with("id,time,") && table.lines().count() == 1 + rows.len() + 1296);
}

/// In f64 the first pass is in f32, unless that refuses the star.
#[test]
fn a_period_of_too_many_cycles_for_f32_is_found_in_f64() {
    let Some(device) = testing::device(DeviceKind::Cpu, Precision::F64) else {
        return;
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let time = Vec::from_iter((0..3000).map(|day| f64::from(day) + rng.f64()));
    let flux = |time: &f64| {
        1.0 + 0.002 * normal_from(|| rng.f64()) - 0.02 * f64::from((time / 0.02).fract() < 0.08)
    };
    let flux = time.iter().map(flux).collect();
    let stars = [Star::new(vec![LightCurve::new(time, flux, None)])];
    let mut options = Options::default();
    (options.min_period, options.max_period) = (Some(0.019_999), Some(0.020_001));
    (options.durations, options.detrend, options.planets) = (Some(vec![0.0016]), false, 1);
    let watch = Watch::default();
    let refusal = search::<f32>(&device, &stars, &options, &watch)
        .unwrap()
        .remove(0)
        .err();
    assert!(matches!(refusal, Some(scicube::Error::Precision { .. })));
    let report = search::<f64>(&device, &stars, &options, &watch)
        .unwrap()
        .remove(0)
        .unwrap();
    assert_close(report.candidates[0].period, 0.02, 1e-7);
}
