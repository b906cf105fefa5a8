//! Waveforms from a generator or as arrays, rows matched one to one, and the default band.

use crate::support::*;
use scicube::matching::*;
use scicube::{Algorithm, Device, Precision, Real, Watch, device_tests};
use tempfile::tempdir;

device_tests!(
    a_generator_feeds_each_job,
    arrays_are_screened_to_the_same_fits
);

/// A chirp to the leading order, whose amplitude beats as that of a precessing binary does.
fn chirp(source: &Source<'_>, band: &Params) -> Generated {
    let Some(&&Parameter::Number(beat)) = source.others.get("beat") else {
        return Err("it has no beat".to_owned());
    };
    let seconds = source.binary.chirp_mass() * 4.925_490_947_641_267e-6;
    let bin = |bin: u32| match f64::from(bin) * band.delta_f {
        f if f < band.f_low || f > 200.0 => Complex64::ZERO,
        f => {
            let phase = 3.0 / 128.0 * (std::f64::consts::PI * seconds * f).powf(-5.0 / 3.0);
            Complex64::from_polar(f.powf(-7.0 / 6.0), -phase)
                * (1.0 + beat * Complex64::cis(900.0 / f))
        }
    };
    Ok((0..(band.f_high / band.delta_f) as u32).map(bin).collect())
}

fn settle(first: Given, second: Given) -> Comparison {
    let band = Band {
        f_low: Some(30.0),
        f_high: Some(256.0),
        delta_f: Some(0.25),
        ..Band::default()
    };
    let sets = [("bank", first), ("signals", second)];
    Comparing::default().settle(&band, None, sets).unwrap()
}

fn a_generator_feeds_each_job<F: Real>(device: &Device) {
    let (binaries, watch) = (sample::black_holes(3, 0), &Watch::default());
    let sources = |beats: [f64; 3]| {
        let sources = Sources::new("chirp", binaries.clone(), chirp);
        Given::Sources(sources.with_column("beat", &beats).unwrap())
    };
    let mut given = settle(sources([0.0; 3]), sources([0.0, f64::NAN, 0.4]));
    let pairs = |given: &Comparison| {
        let solver = TemplateMatch::open(device, F::PRECISION, &given.params, &given.noise);
        given.pairs(&mut solver.unwrap(), watch)
    };
    let matrix = pairs(&given).unwrap();
    assert_eq!(matrix.statuses(1, 3), ["ok", "it has no beat", "ok"]);
    assert_near(matrix.found[0][0].value, 1.0, 1e-6);
    assert!(matrix.found[1][1].value.is_nan() && (0.85..0.99).contains(&matrix.found[2][2].value));
    given.params.rowwise = true;
    let rows = pairs(&given).unwrap();
    assert_eq!(rows.failed, matrix.failed);
    assert_near(rows.found[2][0].value, matrix.found[2][2].value, 1e-6);

    let mut solver = Verify::open(
        device,
        F::PRECISION,
        &given.params,
        &given.bank(watch).unwrap(),
    )
    .unwrap();
    let fits = given.fits(&mut solver, 1..3, watch).unwrap();
    assert_eq!(
        [fits[0].status(), fits[1].status()],
        ["it has no beat", "ok"]
    );
    assert!(fits[1].fitting_factor > matrix.found[2][2].value - 1e-6);
    assert_close(
        Fit::effective(&fits, &binaries[1..]),
        fits[1].fitting_factor,
        1e-12,
    );

    let hopeless = settle(sources([f64::NAN; 3]), sources([0.0; 3]));
    for refusal in [
        pairs(&hopeless).unwrap_err(),
        hopeless.bank(watch).unwrap_err(),
    ] {
        assert_eq!(
            refusal.to_string(),
            "bank: row 0, counting from 0: it has no beat"
        );
    }
}

fn arrays_are_screened_to_the_same_fits<F: Real>(device: &Device) {
    let count = if device.limits().cooperative { 5 } else { 40 };
    let beats = Vec::from_iter((0..count).map(|row| f64::from(row % 5) * 0.2));
    let sources = Sources::new("chirp", sample::black_holes(beats.len(), 1), chirp);
    let sources = Given::Sources(sources.with_column("beat", &beats).unwrap());
    let mut given = settle(
        Given::Binaries(sample::black_holes(12 * beats.len(), 2)),
        sources,
    );
    let [screened, exhaustive] = [false, true].map(|exhaustive| {
        given.params.exhaustive = exhaustive;
        let bank = given.bank(&Watch::default()).unwrap();
        let mut solver = Verify::open(device, F::PRECISION, &given.params, &bank).unwrap();
        given
            .fits(&mut solver, 0..beats.len(), &Watch::default())
            .unwrap()
    });
    // The others meet the whole bank anyway.
    assert!(
        screened
            .iter()
            .filter(|fit| fit.fitting_factor > 0.8)
            .count()
            >= beats.len() / 3
    );
    let tolerance = if F::PRECISION == Precision::F64 {
        1e-12
    } else {
        1e-6
    };
    for (got, want) in screened.iter().zip(exhaustive) {
        assert_near(got.fitting_factor, want.fitting_factor, tolerance);
    }
}

#[test]
fn rows_are_matched_one_to_one() {
    let folder = tempdir().unwrap();
    let rows = |heavy: u32| {
        format!("mass1,mass2,approximant\n20,10,TaylorF2\n{heavy},10,TaylorF2\n31,9,IMRPhenomXAS\n")
    };
    let [first, second] =
        [25, 900].map(|heavy| file(&folder, &format!("{heavy}.csv"), &rows(heavy)));
    let [table, plot] = ["out.csv", "out.svg"].map(|name| folder.path().join(name));
    let line = "match pairs --template-approximant IMRPhenomD";
    let matrix = json(line, &[&first, &first]);
    let found = json(
        &format!("{line} --rowwise --plot {} --out", plot.display()),
        &[&table, &first, &second],
    );
    for row in [0, 2] {
        assert_near(
            number(&found["match"][row]),
            number(&matrix["match"][row][row]),
            1e-10,
        );
    }
    assert!(found["match"][1].is_null() && found["status"][1] == "it has no frequency in the band");
    assert!(
        std::fs::read_to_string(table)
            .unwrap()
            .lines()
            .nth(3)
            .unwrap()
            .starts_with("2,2,0.9")
    );
    let one = file(&folder, "one.csv", "mass1,mass2\n20,10\n");
    assert_refused(
        "match pairs --rowwise",
        &[&first, &one],
        "they have 3 and 1",
    );
}

#[test]
fn a_model_that_needs_lalsimulation_says_what_to_install() {
    for signals in ["named.csv", "static_precessing.hdf"] {
        let line = untidy(
            "match",
            &format!("match verify --bank @nospin_bank.csv --signals @{signals}"),
        );
        assert_refused(&line, &[], "pip install lalsuite");
    }
}

#[test]
fn the_default_band_follows_the_weight() {
    let folder = tempdir().unwrap();
    let pair = |masses: &str| file(&folder, "pair.csv", &format!("mass1,mass2\n{masses}\n"));
    let ends = |flags: &str, masses: &str| {
        let (line, own) = (
            untidy("match", &format!("match pairs {flags}")),
            pair(masses),
        );
        let band = json(&line, &[&own, &own])["band"].take();
        ["f_low", "f_high"].map(|key| number(&band[key]))
    };
    assert_eq!(ends("", "36,29"), [20.0, 1024.0]);
    assert_eq!(ends("", "6,6"), [20.0, 2048.0]);
    assert_eq!(ends("--psd-file @et_psd.txt", "60,50"), [5.0, 1024.0]);
    let flat = file(&folder, "flat.txt", "1 1e-46\n2000 1e-46\n");
    assert_eq!(
        ends(&format!("--psd-file {}", flat.display()), "36,29")[0],
        20.0
    );
}

/// The value is PyCBC's `optimized_match`, in steps of 1/8192 Hz.
#[test]
fn neutron_stars_may_start_at_5_hz() {
    let folder = tempdir().unwrap();
    let [first, second] = ["1.4", "1.40002"].map(|mass| {
        file(
            &folder,
            mass,
            &format!("mass1,mass2,approximant\n1.4,{mass},TaylorF2\n"),
        )
    });
    let line = untidy(
        "match",
        "match pairs --f-low 5 --precision f32 --psd-file @et_psd.txt",
    );
    assert_near(
        number(&json(&line, &[&first, &second])["match"][0][0]),
        0.954_604,
        1e-5,
    );
}
