//! `scicube bls` as a user or a script meets it.

use crate::support::*;
use scicube::bls::LightCurve;
use scicube_core::math::random::normal_from;
use std::path::{Path, PathBuf};
use tempfile::tempdir;

/// Lines of `prefix`, then the time and `value` of the flux.
fn rows(prefix: &str, curve: &LightCurve, value: impl Fn(f64) -> f64) -> String {
    curve
        .time
        .iter()
        .zip(&curve.flux)
        .map(|(time, &flux)| format!("{prefix}{time},{}\n", value(flux)))
        .collect()
}

fn planet(seed: u64, period: f64) -> LightCurve {
    with_transits(quiet_star(seed), period, 2001.0, 0.006)
}

fn flag(name: &str, path: &Path) -> PathBuf {
    format!("--{name}={}", path.display()).into()
}

#[test]
fn spectrum_writes_astropys_table_for_magnitudes() {
    let (folder, case) = (tempdir().unwrap(), test_data("bls/ground_mags"));
    let (out, plot) = (folder.path().join("out.npy"), folder.path().join("out.png"));
    let paths = [
        &case.join("lightcurve.csv"),
        &flag("periods", &case.join("snr.npy")),
        &flag("out", &out),
        &flag("plot", &plot),
    ];
    let object = json(
        "bls spectrum --durations 0.03,0.052,0.09 --oversample 5 --method astropy",
        &paths.map(PathBuf::as_path),
    );
    assert_eq!(object["best"]["index"], 1255);
    let (got, want) = (npy_rows(&out), npy_rows(&case.join("snr.npy")));
    assert_eq!(got.len(), want.len());
    got[1255]
        .iter()
        .zip(&want[1255])
        .for_each(|(&got, &want)| assert_close(got, want, 1e-10));
    assert!(std::fs::read(plot).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn spectrum_makes_astropys_grid_and_drops_bad_rows() {
    let (folder, case) = (tempdir().unwrap(), test_data("bls/tess_bjd"));
    let text = std::fs::read_to_string(case.join("lightcurve.csv")).unwrap()
        + "2459040.0,nan,0.001\n2459041.0,1.0,0\n";
    let curve = file(&folder, "curve.csv", &text);
    let out = folder.path().join("out.csv");
    let line = "bls spectrum --durations 0.05,0.08,0.12,0.2 --min-period 1 --frequency-factor 5 --objective likelihood";
    let object = json(line, &[&curve, &flag("out", &out)]);
    assert_eq!(
        (&object["best"]["index"], &object["dropped_rows"]),
        (&2151.into(), &2.into())
    );
    assert_close(number(&object["best"]["power"]), 104.2309570401392, 1e-8);
    let header = "period,power,depth,depth_err,duration,transit_time,depth_snr,log_likelihood";
    assert_eq!(
        std::fs::read_to_string(&out).unwrap().lines().next(),
        Some(header)
    );
    let (got, want) = (csv_rows(&out), npy_rows(&case.join("likelihood.npy")));
    assert_eq!(got.len(), want.len());
    got.iter()
        .zip(&want)
        .for_each(|(got, want)| assert_close(got[0], want[0], 1e-12));
}

#[test]
fn a_bad_object_gets_a_status_and_the_batch_goes_on() {
    let folder = tempdir().unwrap();
    let survey = [
        "id,time,flux\n",
        &rows("=a<b&c,", &planet(1, 3.317), f64::abs),
        "short,1,1\n",
        &rows("flat,", &planet(1, 3.0), f64::signum),
    ];
    let survey = file(&folder, "survey.csv", &survey.concat());
    let dimmed = file(
        &folder,
        "mags.csv",
        &format!(
            "mjd,mag\n{}",
            rows("", &planet(2, 2.113), |flux| 20.0 - 2.5 * flux.log10())
        ),
    );
    let list = file(
        &folder,
        "list.txt",
        &format!(
            "{}\n{}\n",
            folder.path().join("missing.csv").display(),
            dimmed.display()
        ),
    );
    let (out, plot) = (folder.path().join("out.csv"), folder.path().join("out.svg"));
    let object = json(
        "bls search",
        &[
            &survey,
            &flag("files-from", &list),
            &flag("out", &out),
            &flag("plot", &plot),
        ],
    );

    let objects = object["objects"].as_array().unwrap();
    assert_eq!(objects.len(), 5);
    for (object, status) in
        objects
            .iter()
            .zip(["ok", "span no time", "constant", "missing.csv", "ok"])
    {
        assert!(
            object["status"].as_str().unwrap().contains(status),
            "{}",
            object["status"]
        );
    }
    assert_near(number(&objects[0]["candidates"][0]["period"]), 3.317, 0.003);
    assert_near(number(&objects[4]["candidates"][0]["period"]), 2.113, 0.003);
    assert_close(number(&objects[4]["candidates"][0]["depth"]), 0.006, 0.08);
    let table = std::fs::read_to_string(out).unwrap();
    assert_eq!(table.lines().count(), 6);
    assert!(
        table.lines().nth(1).unwrap().starts_with("'=a<b&c,ok,3.31"),
        "{table}"
    );
    assert!(
        std::fs::read_to_string(plot)
            .unwrap()
            .contains("=a&lt;b&amp;c")
    );
}

#[test]
fn join_normalises_each_file() {
    let folder = tempdir().unwrap();
    let mut later = quiet_star(4);
    later.time.iter_mut().for_each(|time| *time += 24.0);
    let first = file(&folder, "a.csv", &rows("", &planet(3, 15.3), f64::abs));
    let second = file(
        &folder,
        "b.csv",
        &rows("", &with_transits(later, 15.3, 2001.0, 0.006), |flux| {
            7.0 * flux
        }),
    );
    let object = json("bls search --join --no-detrend", &[&first, &second]);
    assert_eq!(object["objects"].as_array().unwrap().len(), 1);
    let found = &object["objects"][0]["candidates"][0];
    assert_near(number(&found["period"]), 15.3, 0.01);
    assert_close(number(&found["depth"]), 0.006, 0.1);
    assert_eq!(found["transits"], 4);
}

#[test]
fn bad_input_names_its_cause_and_writes_nothing() {
    let folder = tempdir().unwrap();
    let good = file(&folder, "good.csv", &rows("", &planet(5, 3.317), f64::abs));
    let unusable = file(&folder, "nan.csv", "time,flux\n1,nan\n2,nan\n3,\n");
    let (out, plot) = (folder.path().join("out.csv"), folder.path().join("out.png"));
    for (line, file, cause) in [
        ("search", &unusable, "no usable rows"),
        ("spectrum --durations 0.1", &unusable, "no usable rows"),
        (
            "search --min-period 9 --max-period 3",
            &good,
            "above the longest",
        ),
        ("search --min-period 100", &good, "above the longest"),
        ("search --min-period -1", &good, "must be positive"),
        ("search --min-period 1e-15", &good, "periods, and the limit"),
        ("search --planets 0", &good, "number of planets"),
        ("search --density nan", &good, "density"),
        (
            "search --durations 0.1,2",
            &good,
            "shorter than the shortest period",
        ),
        (
            "spectrum --durations 2 --min-period 1",
            &good,
            "shorter than the shortest period",
        ),
        ("spectrum --durations -0.1,0.2", &good, "must be positive"),
        (
            "spectrum --durations 0.1 --oversample 0",
            &good,
            "oversample",
        ),
        (
            "spectrum --durations 0.1 --oversample 100000000",
            &good,
            "phase steps",
        ),
        (
            "spectrum --durations 0.1 --frequency-factor 1e-9",
            &good,
            "periods, and the limit",
        ),
    ] {
        assert_refused(
            &format!("bls {line}"),
            &[file, &flag("out", &out), &flag("plot", &plot)],
            cause,
        );
        assert!(!out.exists() && !plot.exists());
    }
}

#[test]
fn uneven_times_and_nights_are_detrended() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut random = |count| Vec::from_iter((0..count).map(|_| 27.0 * rng.f64()));
    let visits = (0..2700).map(|k| f64::from(k / 5) * 0.05 + f64::from(k % 5) * 1e-3);
    let nights = random(9000).into_iter().filter(|time| time % 1.0 < 0.45);
    let folder = tempdir().unwrap();
    let (strong, weak) = ((8e-3, 4e-3), (2e-3, 1.5e-3));
    for (times, (variability, depth)) in [
        (Vec::from_iter(nights), strong),
        (Vec::from_iter(visits), strong),
        (random(9000), strong),
        (random(1400), strong),
        (random(600), strong),
        (random(9000), weak),
    ] {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut text = String::from("time,flux,flux_err\n");
        for time in &times {
            let noise = normal_from(|| rng.f64());
            let dip = f64::from((time + 2.45) % 3.7 < 0.1);
            let flux = 1.0 + 8e-4 * noise + variability * (time / 2.1).sin() - depth * dip;
            text += &format!("{time},{flux},0.0008\n");
        }
        let found = json("bls search", &[&file(&folder, "star.csv", &text)]);
        let star = &found["objects"][0];
        assert_near(number(&star["candidates"][0]["period"]), 3.7, 0.01);
    }
}

#[test]
fn a_resume_redoes_a_star_that_is_now_detrended() {
    let (folder, data) = (tempdir().unwrap(), test_data("partial"));
    let (stars, out) = (data.join("uneven.csv"), folder.path().join("out.csv"));
    std::fs::copy(
        data.join("uneven-format-1.partial"),
        out.with_added_extension("partial"),
    )
    .unwrap();
    let line = "--json bls search --max-period 4 --device cpu --resume --out";
    let output = scicube(line, &[&out, &stars]);
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(
        notes.contains("another detrending: all of it is redone"),
        "{notes}"
    );
    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    for star in 0..2 {
        let period = &found["objects"][star]["candidates"][0]["period"];
        assert_near(number(period), 1.3, 0.01);
    }
}
