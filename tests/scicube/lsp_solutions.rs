//! Ranges, solutions, their errors and their significance, with no options but those shown.

use crate::lsp_support::*;
use crate::support::*;
use fastrand::Rng;
use scicube::lsp::*;
use serde_json::Value;
use std::f64::consts::TAU;

fn objects(line: &str) -> Vec<Value> {
    let mut found = json(&untidy("lsp", &format!("lsp {line}")), &[]);
    std::mem::take(found["objects"].as_array_mut().unwrap())
}

fn solution(line: &str) -> Value {
    objects(line)[0]["solution"].take()
}

#[test]
fn the_period_is_that_of_the_least_squares() {
    let best = solution("@one_period.csv --min-period .1");
    assert_near(number(&best["period"]), 0.612_368_2, 1e-7);
    assert_near(number(&best["period_error"]), 1.5e-6, 1e-7);
    let printed = scicube(&untidy("lsp", "lsp @one_period.csv --min-period .1"), &[]).stdout;
    let printed = String::from_utf8(printed).unwrap();
    assert!(
        printed.contains(" ± 0.0000015 ") && !printed.contains("0.61238"),
        "{printed}"
    );
}

#[test]
fn an_alias_that_wins_on_the_grid_loses_once_refined() {
    for peaks in [1, 5] {
        let star = objects(&format!(
            "@alias_wins_on_grid.txt --max-frequency 5 --peaks {peaks}"
        ))
        .remove(0);
        assert_near(number(&star["solution"]["frequency"]), 2.8268, 5e-5);
        assert_near(number(&star["peaks"][0]["frequency"]), 1.8268, 1e-4);
        assert_eq!(star["peaks"][0]["alias_of_solution"], true);
        assert!(star["peaks"][1]["alias_of"].is_null());
    }
}

#[test]
fn the_range_suits_the_times() {
    assert_near(number(&solution("@ztf_rrl.csv")["period"]), 0.5731, 1e-5);
    assert_near(number(&solution("@two_cycles.csv")["period"]), 0.1043, 3e-4);
    let rng = &mut Rng::with_seed(0);
    let rounded = |time: Vec<f64>| Vec::from_iter(time.iter().map(|t| (1e4 * t).round() / 1e4));
    let gapped = Vec::from_iter(
        evenly(4000, 0.020_433)
            .into_iter()
            .filter(|t| t % 13.7 < 12.0),
    );
    let whole_days = Vec::from_iter(seasons(rng, 100).iter().map(|t| t.floor()));
    let meridian = Vec::from_iter(whole_days.iter().map(|t| 0.99727 * t + 0.01 * rng.f64()));
    let seconds = Vec::from_iter(seasons(rng, 100).iter().map(|t| 86_400.0 * t));
    let in_seconds = 5e5 / (seconds[99] - seconds[0]);
    for (time, highest) in [
        (gapped, 24.47),
        (rounded(evenly(3000, 2.0 / 1440.0)), 360.0),
        (evenly(300, 1.0), 0.5),
        (whole_days, 0.5),
        (meridian, 24.0),
        (seconds, in_seconds),
    ] {
        let star = observed(rng, time, &[[0.3 * highest, 1.0, 0.0]], 0.01);
        let found = search(&[star], Automatic::default(), |_| ()).remove(0);
        assert_close(found.grid.max_frequency(), highest, 5e-3);
        assert_close(best(&found).frequency, 0.3 * highest, 1e-3);
    }
    let star = objects("@ztf_rrl.csv --nyquist-factor 5 --nterms 3").remove(0);
    assert_eq!(star["grid"]["count"], 2501);
}

#[test]
fn narrow_eclipses_are_not_stepped_over() {
    let rng = &mut Rng::with_seed(1);
    let periods = Vec::from_iter((0..10).map(|_| 0.8 + 2.0 * rng.f64()));
    let binary = |period: &f64| {
        let time = seasons(rng, 300);
        let mut star = observed(rng, time, &[], 0.02);
        for (value, time) in star.value.iter_mut().zip(&star.time) {
            let dip = |centre: f64| (-(((time / period).fract() - centre) / 0.04).powi(2)).exp();
            *value += 0.6 * dip(0.25) + 0.25 * dip(0.75);
        }
        star
    };
    let stars = Vec::from_iter(periods.iter().map(binary));
    let found = search(&stars, Automatic::up_to(1.3), |params| {
        params.model = Model::harmonics(6)
    });
    assert_close(found[0].grid.step() * found[0].span, 1.0 / 30.0, 1e-12);
    found
        .iter()
        .zip(periods)
        .for_each(|(found, period)| assert_close(best(found).period, period, 1e-4));
}

#[test]
fn errors_cover_the_truth_and_no_finer_grid_has_a_better_peak() {
    let rng = &mut Rng::with_seed(2);
    let truths =
        Vec::from_iter((0..400).map(|_| [0.2 + 4.0 * rng.f64(), 0.3, 5.0 * rng.f64() - 2.5]));
    let star = |truth: &[f64; 3]| {
        let time = seasons(rng, 25);
        observed(rng, time, &[*truth], 0.05)
    };
    let stars = Vec::from_iter(truths.iter().map(star));
    let found = search(&stars, Automatic::up_to(5.0), |params| params.peaks = 1);
    let covered = |deviation: &dyn Fn(&[f64; 3], f64, &Sinusoid) -> f64| {
        share(&found, |star, found| {
            deviation(&truths[star], found.fit.time_origin, best(found)).abs() < 1.0
        })
    };
    for share in [
        covered(&|truth, _, own| (own.frequency - truth[0]) / own.frequency_error),
        covered(&|truth, _, own| (own.amplitude - truth[1]) / own.amplitude_error),
        covered(&|truth, _, own| (own.phase - truth[2]) / own.phase_error),
        covered(&|truth, origin, own| {
            let cycles = truth[0] * (own.epoch - origin) + truth[2] / TAU - 0.25;
            (cycles - cycles.round()) / truth[0] / own.epoch_error
        }),
    ] {
        assert!((0.6..0.76).contains(&share), "{share}");
    }
    let fine = Automatic {
        samples_per_peak: Some(50.0),
        ..Automatic::up_to(5.0)
    };
    for (fine, found) in search(&stars, fine, |params| params.refine = false)
        .iter()
        .zip(&found)
    {
        assert!(found.solution.as_ref().unwrap().power > fine.peaks[0].power - 2e-5);
    }
}

#[test]
fn instruments_and_sectors_have_offsets_and_velocities_a_trend() {
    for line in [
        "@rv_tel.csv",
        "@rv_offsets.csv",
        "@rv_offsets.csv --columns band=tel --bands flexible:1,0",
        "@rv_offsets.csv --columns band=tel --bands flexible:1,0 --trend 1",
        "@rv_trend.csv",
        "@rv_trend.csv --trend 2",
    ] {
        let best = solution(line);
        assert_near(number(&best["period"]), 17.3, 0.01);
        assert_near(number(&best["amplitude"]), 6.0, 0.3);
        assert!(number(&best["false_alarm_probability"]) < 1e-15, "{line}");
    }
    assert_near(
        number(&solution("@rv_trend.csv")["zero_points"][0]["trend"][0]),
        0.08,
        1e-3,
    );
    assert!(number(&solution("@rv_trend.csv --trend 0")["period"]) > 1500.0);
    assert_eq!(
        solution("@rv_tel.csv")["zero_points"][1]["segment"],
        "hires"
    );
    assert_near(
        number(&solution("@sectors.csv.gz --max-frequency 2")["period"]),
        4.1,
        2e-3,
    );
    assert_near(
        number(&solution("@sectors.csv.gz --max-frequency 2 --no-offsets")["period"]),
        63.0,
        3.0,
    );
    assert_refused(&untidy("lsp", "lsp @constant.txt"), &[], "--window");
    assert_refused(
        &untidy("lsp", "lsp @rv_tel.csv --trend 1 --no-fit-mean"),
        &[],
        "--trend",
    );
}

#[test]
fn an_instrument_is_one_however_it_is_typed() {
    let folder = tempfile::tempdir().unwrap();
    let clean = include_str!("../data/untidy/lsp/rv_tel.csv");
    let spellings = ["harps", "HARPS", "Harps.", "ｈａｒｐｓ"].iter().cycle();
    let lines =
        (clean.lines().zip(spellings)).map(|(line, name)| line.replace("harps", name) + "\n");
    let typed = file(&folder, "rv.csv", &String::from_iter(lines));
    let mut found = json("lsp", &[&typed])["objects"][0]["solution"].take();
    assert_eq!(found["zero_points"][0]["segment"], "HARPS");
    found["zero_points"][0]["segment"] = "harps".into();
    assert_eq!(found, solution("@rv_tel.csv"));
}

#[test]
fn each_instrument_has_its_own_jitter_beside_a_weak_drift() {
    let rng = &mut Rng::with_seed(3);
    let time = seasons(rng, 600);
    let mut star = observed(rng, time, &[[0.05, 8.0, 1.0]], 1.0);
    let instruments = Vec::from_iter((0..600).map(|row| row % 2));
    for (value, &instrument) in star.value.iter_mut().zip(&instruments) {
        *value += [1.5, 5.0][instrument as usize] * normal(rng) + 100.0 * f64::from(instrument);
    }
    for (value, time) in star.value.iter_mut().zip(&star.time) {
        *value += 0.014 * (time - 58_485.0);
    }
    (star.segment, star.velocities) = (Some(instruments), true);
    let found = search(&[star], Automatic::up_to(0.4), |_| ()).remove(0);
    let Solution {
        baseline, sinusoid, ..
    } = found.solution.unwrap();
    for (own, (jitter, offset)) in baseline.zero_points.iter().zip([(1.5, 10.0), (5.0, 110.0)]) {
        assert_close(own.jitter.unwrap(), jitter, 0.15);
        assert_near(own.offset, offset, 1.0);
        assert_near(own.trend[0], 0.014, 0.002);
    }
    // √2 over the root of Σ 1/(σ² + s²), where equal weights would give 0.22.
    assert_close(sinusoid.amplitude_error, 0.139, 0.15);
}

#[test]
fn random_walks_have_no_periods() {
    let count = |line| {
        let is_significant =
            |star: &&Value| number(&star["peaks"][0]["false_alarm_probability"]) < 0.01;
        objects(line).iter().filter(is_significant).count()
    };
    assert_eq!(count("@drw.csv.gz"), 0);
    assert!(count("@drw.csv.gz --false-alarm baluev") >= 15);

    let rng = &mut Rng::with_seed(4);
    let walk = |number: usize| {
        let time = if number.is_multiple_of(2) {
            seasons(rng, 200)
        } else {
            evenly(1000, 1.0)
        };
        let star = observed(rng, time, &[], 0.1);
        with_walk(rng, star, 1.0, [10.0, 100.0, 3000.0][number % 3])
    };
    let found = search(
        &Vec::from_iter((0..300).map(walk)),
        Automatic::up_to(0.5),
        |_| (),
    );
    let has_a_period = |_, found: &Periodogram| {
        best(found).chance.is_significant()
            || found.peaks.iter().any(|peak| peak.chance.is_significant())
    };
    assert!(share(&found, has_a_period) < 0.05);
}

#[test]
fn a_peak_is_judged_by_the_noise_at_its_own_frequency() {
    let rng = &mut Rng::with_seed(5);
    let star = observed(rng, evenly(4000, 0.01), &[[20.0, 0.06, 0.0]], 0.1);
    let star = [with_walk(rng, star, 1.0, 3.0)];
    let range = Automatic {
        min_frequency: Some(10.0),
        ..Automatic::default()
    };
    let local = search(&star, range, |_| ()).remove(0);
    assert_near(
        best(&local).frequency,
        20.0,
        4.0 * best(&local).frequency_error,
    );
    assert!(best(&local).chance.is_significant() && best(&local).amplitude_error < 0.005);
    let white = search(&star, range, |params| {
        params.false_alarm = Some(Formula::Baluev)
    });
    assert!(!best(&white[0]).chance.is_significant());
}

/// The formula is an upper bound that aliases loosen, and the bootstrap is its check.
#[test]
fn the_white_noise_formula_holds_for_every_model() {
    let rng = &mut Rng::with_seed(6);
    let time = Vec::from_iter((0..450).map(|_| 100.0 * rng.f64()));
    let labels = || Some(Vec::from_iter((0..450).map(|row| row % 3)));
    let plain = observed(rng, time, &[], 1.0);
    let with_trend = Model {
        trend: Some(2),
        ..Model::default()
    };
    for (band, segment, model) in [
        (None, labels(), with_trend),
        (None, None, Model::harmonics(3)),
        (labels(), None, Model::default()),
        (labels(), None, Model::flexible(2, 1)),
    ] {
        let found = search(
            &[Series {
                band,
                segment,
                ..plain.clone()
            }],
            Automatic::up_to(2.0),
            |params| {
                params.model = model;
                params.bootstrap = Some(Bootstrap::Seeded {
                    draws: 1500,
                    seed: 1,
                });
            },
        )
        .remove(0);
        let level = found.false_alarm.unwrap().level(Formula::Baluev, 0.1);
        let reached = found.bootstrap.unwrap().probability(level);
        assert!((0.04..0.125).contains(&reached), "{model:?}: {reached}");
    }
}

#[test]
fn a_table_of_peaks_has_the_solution() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("peaks.csv");
    let line = untidy(
        "lsp",
        "lsp @alias_wins_on_grid.txt @constant.txt --max-frequency 5 --peaks-only --out",
    );
    let star = json(&line, &[&out])["objects"][0].take();
    let table = scicube::formats::Table::open(&out).unwrap();
    for (column, want) in [
        ("solution_period", number(&star["solution"]["period"])),
        (
            "solution_phase_error",
            number(&star["solution"]["phase_error"]),
        ),
        (
            "log10_false_alarm_probability",
            number(&star["peaks"][0]["log10_false_alarm_probability"]),
        ),
        ("alias_of", 2.0),
        ("alias_of_solution", 1.0),
        ("points", 40.0),
    ] {
        let cells = table.numbers(column).unwrap();
        assert!(
            cells[0] == want && cells.len() == 6 && cells[5].is_nan(),
            "{column}: {cells:?}"
        );
    }
}
