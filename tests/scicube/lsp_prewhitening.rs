//! Modes, found one after another and fitted together.

use crate::lsp_support::*;
use crate::support::*;
use fastrand::Rng;
use scicube::lsp::*;
use std::f64::consts::TAU;
use std::fs;

const FIVE: [[f64; 3]; 5] = [
    [12.3456, 0.02, 0.0],
    [15.9021, 0.008, 1.0],
    [12.4102, 0.003, 2.0],
    [21.0777, 0.001, 3.0],
    [7.731, 0.0004, -2.0],
];

/// Every ten minutes for 27 days, but for a gap in the middle.
fn sector() -> Vec<f64> {
    Vec::from_iter(
        evenly(3888, 1.0 / 144.0)
            .into_iter()
            .filter(|t| !(13.0..14.5).contains(t)),
    )
}

fn modes_of(stars: &[Series], modes: Modes) -> Vec<Prewhitened> {
    let found = search(stars, Automatic::default(), |params| {
        params.prewhiten = Some(modes)
    });
    found
        .into_iter()
        .map(|found| found.prewhitened.unwrap())
        .collect()
}

#[track_caller]
fn assert_modes(found: &Prewhitened, truths: &[[f64; 3]]) {
    let frequencies = Vec::from_iter(found.modes.iter().map(|mode| mode.sinusoid.frequency));
    assert_eq!(found.modes.len(), truths.len(), "{frequencies:?}");
    for &[frequency, amplitude, phase] in truths {
        let distance = |own: &&Sinusoid| (own.frequency - frequency).abs();
        let all = found.modes.iter().map(|mode| &mode.sinusoid);
        let own = all
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap();
        assert_near(own.frequency, frequency, 4.0 * own.frequency_error);
        assert_near(own.amplitude, amplitude, 4.0 * own.amplitude_error);
        assert_near(
            ((own.phase - phase) / 2.0).sin(),
            0.0,
            2.0 * own.phase_error,
        );
    }
}

#[test]
fn a_batch_gives_each_star_its_own_modes() {
    let rng = &mut Rng::with_seed(0);
    let stars = [5, 0, 2].map(|modes| observed(rng, sector(), &FIVE[..modes], 0.001));
    let found = modes_of(&stars, Modes::Auto);
    for (found, modes) in found.iter().zip([5, 0, 2]) {
        assert_modes(found, &FIVE[..modes]);
        assert_close(found.residual_rms, 0.001, 0.03);
    }
    // The formulas of Montgomery and O'Donoghue for white noise.
    let (second, error) = (&found[0].modes[1], 0.001 * (2.0f64 / 3672.0).sqrt());
    assert_close(second.sinusoid.amplitude_error, error, 0.2);
    assert_close(second.snr, 0.008 / (error * (TAU / 4.0).sqrt()), 0.2);
    assert_eq!(modes_of(&stars[..1], Modes::Auto)[0], found[0]);
    assert_eq!(modes_of(&stars[1..2], Modes::Count(3))[0].modes.len(), 3);
}

#[test]
fn a_dense_group_is_found_and_red_noise_is_not() {
    let rng = &mut Rng::with_seed(1);
    let group = Vec::from_iter((0..10).map(|k| {
        [
            1.0 + 0.11 * f64::from(k) + 0.03 * rng.f64(),
            0.01,
            6.0 * rng.f64(),
        ]
    }));
    let quiet = observed(rng, sector(), &FIVE[3..], 0.001);
    let stars = [
        observed(rng, sector(), &group, 0.001),
        with_walk(rng, quiet, 0.005, 2.0),
    ];
    let found = modes_of(&stars, Modes::Auto);
    assert_modes(&found[0], &group);
    assert_modes(&found[1], &FIVE[3..]);
}

#[test]
fn harmonics_and_combinations_are_marked() {
    let rng = &mut Rng::with_seed(2);
    let (a, b) = (8.123, 10.57);
    let frequencies = [a, b, 2.0 * a, b - a, 13.3, 2.0 * a + b, 13.34];
    let modes = Vec::from_iter(
        (0..)
            .zip(frequencies)
            .map(|(k, f)| [f, 0.05 * 0.5f64.powi(k), 1.0]),
    );
    let found = modes_of(&[observed(rng, sector(), &modes, 0.001)], Modes::Auto).remove(0);
    let marks = Vec::from_iter(found.modes.iter().map(|mode| match mode.unresolved {
        true => "unresolved",
        false => mode.combination.as_deref().unwrap_or(""),
    }));
    assert_eq!(
        marks,
        ["", "", "2f1", "f2-f1", "unresolved", "2f1+f2", "unresolved"]
    );
}

#[test]
fn exact_or_few_points_end_the_search() {
    let rng = &mut Rng::with_seed(3);
    let mut exact = observed(rng, sector(), &FIVE[..2], 0.0);
    exact.error = None;
    assert_eq!(modes_of(&[exact], Modes::Auto)[0].modes.len(), 2);
    let time = seasons(rng, 9);
    let found = modes_of(&[observed(rng, time, &FIVE, 0.001)], Modes::Count(5)).remove(0);
    assert!(found.reached_limit && found.modes.len() == 2);
}

#[test]
fn the_command_writes_modes_residuals_and_amplitudes() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(4));
    let Series { time, value, .. } = observed(rng, sector(), &FIVE, 0.001);
    let rows = time
        .iter()
        .zip(&value)
        .rev()
        .map(|(t, y)| format!("{t},{y},0.001\n"));
    let star = file(
        &folder,
        "star.csv",
        &format!("time,mag,err\n{}", String::from_iter(rows)),
    );
    let [modes, residuals, amplitudes, plot] =
        ["m.csv", "r.csv", "a.csv", "p.svg"].map(|name| folder.path().join(name));
    let line = format!(
        "lsp --prewhiten auto --peaks-only --out {} --residuals {} --amplitudes {} --plot {}",
        modes.display(),
        residuals.display(),
        amplitudes.display(),
        plot.display()
    );
    let object = json(&line, &[&star])["objects"][0].take();
    let found = object["modes"].as_array().unwrap();
    let written = scicube::formats::Table::open(&modes)
        .unwrap()
        .numbers("snr")
        .unwrap();
    assert!(written.len() == 5 && found.iter().map(|mode| number(&mode["snr"])).eq(written));

    // The first row of the file is the last in time.
    let last = time.len() - 1;
    let wave = |mode: &serde_json::Value| {
        number(&mode["amplitude"])
            * (TAU * number(&mode["frequency"]) * time[last] + number(&mode["phase"])).sin()
    };
    let model = number(&object["baseline"]["zero_points"][0]["offset"])
        + found.iter().map(wave).sum::<f64>();
    let left = scicube::formats::Table::open(&residuals)
        .unwrap()
        .numbers("value")
        .unwrap();
    assert_near(left[0], value[last] - model, 1e-10);
    assert!(json("lsp --prewhiten auto", &[&residuals])["objects"][0]["modes"][0].is_null());

    let highest = |column: usize| {
        csv_rows(&amplitudes)
            .iter()
            .map(|row| row[column])
            .fold(0.0, f64::max)
    };
    assert_close(highest(1), 0.02, 0.05);
    assert!(highest(2) < 1.3e-4);
    let plot = fs::read_to_string(plot).unwrap();
    assert!(plot.contains("5 modes") && plot.contains("spectral window"));
    for (flags, cause) in [
        ("--prewhiten 0", "number of modes"),
        ("--prewhiten many", "or auto"),
        ("--prewhiten 2 --snr 5", "--snr"),
        ("--residuals r.csv", "--prewhiten"),
    ] {
        assert_refused(&format!("lsp {flags}"), &[&star], cause);
    }
}
