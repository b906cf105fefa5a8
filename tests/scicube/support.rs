//! Running the binary, and comparing numbers.

use scicube::bls::LightCurve;
use scicube::mie::Complex64;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Runs `scicube` with the words of `line`, then the paths.
pub fn scicube(line: &str, paths: &[&Path]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_scicube"))
        // So that no test depends on whether this machine's Python has LALSimulation.
        .env("SCICUBE_PYTHON", "no-python")
        .args(line.split_whitespace())
        .args(paths)
        .output()
        .unwrap()
}

/// The JSON object of a command that must succeed.
pub fn json(line: &str, paths: &[&Path]) -> Value {
    let output = scicube(&format!("--json {line}"), paths);
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Asserts that a command exits 2, prints no result and names `cause`.
#[track_caller]
pub fn assert_refused(line: &str, paths: &[&Path], cause: &str) {
    let output = scicube(line, paths);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{line}: {message}");
    let error = message.split_once("error: ").map_or("", |(_, error)| error);
    assert!(
        error.contains(cause) && output.stdout.is_empty(),
        "{line}: {message}"
    );
}

pub fn number(value: &Value) -> f64 {
    if value == "inf" {
        f64::INFINITY
    } else {
        value
            .as_f64()
            .unwrap_or_else(|| panic!("{value} is no number"))
    }
}

pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().unwrap().iter().map(number).collect()
}

pub fn is_close(got: f64, want: f64, relative: f64) -> bool {
    got == want || (got - want).abs() <= relative * want.abs()
}

#[track_caller]
pub fn assert_close(got: f64, want: f64, relative: f64) {
    assert!(
        is_close(got, want, relative),
        "{got} is not within {relative:e} of {want}"
    );
}

#[track_caller]
pub fn assert_near(got: f64, want: f64, absolute: f64) {
    assert!(
        (got - want).abs() <= absolute,
        "{got} is not within {absolute:e} of {want}"
    );
}

/// The rows of a CSV file of numbers, after its header.
pub fn csv_rows(path: &Path) -> Vec<Vec<f64>> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect()
}

/// The rows of a two-dimensional `.npy` file.
pub fn npy_rows(path: &Path) -> Vec<Vec<f64>> {
    let bytes = std::fs::read(path).unwrap();
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    let rows = file.shape()[0] as usize;
    let columns = file.shape()[1] as usize;
    let order = file.order();
    let values = file.into_vec::<f64>().unwrap();
    let at = |row, column| {
        values[if order == npyz::Order::C {
            row * columns + column
        } else {
            column * rows + row
        }]
    };
    (0..rows)
        .map(|row| (0..columns).map(|column| at(row, column)).collect())
        .collect()
}

pub fn test_data(relative: &str) -> PathBuf {
    // Read when the test runs, so that the GPU bundle can bring its own copy.
    let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&root).join("tests/data").join(relative)
}

/// A quiet star of flux 1000 ± 1, seen every 20 minutes for 24 days.
pub fn quiet_star(seed: u64) -> LightCurve {
    let mut rng = fastrand::Rng::with_seed(seed);
    let time: Vec<f64> = (0..1728).map(|k| 2000.0 + f64::from(k) / 72.0).collect();
    let flux = time
        .iter()
        .map(|_| 994.0 + (0..12).map(|_| rng.f64()).sum::<f64>())
        .collect();
    LightCurve::new(time, flux, Some(vec![1.0; 1728]))
}

/// Dims `curve` by the share `depth` for 0.12 d every `period`, from `first`.
pub fn with_transits(mut curve: LightCurve, period: f64, first: f64, depth: f64) -> LightCurve {
    let transits = scicube::bls::Ephemeris::new(period, 0.12, first);
    for (time, flux) in curve.time.iter().zip(&mut curve.flux) {
        *flux *= if transits.contains(*time) {
            1.0 - depth
        } else {
            1.0
        };
    }
    curve
}

/// The shape and the entries of a complex `.npy` file, last axis fastest.
pub fn complex_array(path: &Path) -> (Vec<usize>, Vec<Complex64>) {
    let bytes = std::fs::read(path).unwrap();
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    let sizes = |sizes: &[u64]| Vec::from_iter(sizes.iter().map(|&size| size as usize));
    let (shape, strides) = (sizes(file.shape()), sizes(file.strides()));
    let stored = file.into_vec::<Complex64>().unwrap();
    let place = |number: usize| {
        shape
            .iter()
            .zip(&strides)
            .rfold((number, 0), |(rest, place), (len, stride)| {
                (rest / len, place + rest % len * stride)
            })
            .1
    };
    let values = (0..stored.len())
        .map(|number| stored[place(number)])
        .collect();
    (shape, values)
}

/// Every entry is within `tolerance` of the largest that is wanted.
#[track_caller]
pub fn assert_same_array(what: &str, got: &[Complex64], want: &[Complex64], tolerance: f64) {
    assert_eq!(got.len(), want.len(), "{what}");
    let largest = want.iter().map(|value| value.norm()).fold(0.0, f64::max);
    let worst = got
        .iter()
        .zip(want)
        .map(|(got, want)| (got - want).norm())
        .max_by(f64::total_cmp)
        .unwrap();
    assert!(
        worst <= tolerance * largest,
        "{what} is off by {:.1e}",
        worst / largest
    );
}

/// Writes a file into a folder, and returns its path.
pub fn file(folder: &tempfile::TempDir, name: &str, text: &str) -> PathBuf {
    std::fs::write(folder.path().join(name), text).unwrap();
    folder.path().join(name)
}

/// Puts the path of each word's file, gzipped or not, in place of `@NAME`.
pub fn untidy(folder: &str, line: &str) -> String {
    let path = |name| {
        let path = test_data(&format!("untidy/{folder}/{name}"));
        if path.exists() {
            path
        } else {
            path.with_added_extension("gz")
        }
    };
    let words = line.split(' ').map(|word| {
        word.strip_prefix('@')
            .map_or(word.into(), |name| path(name).display().to_string())
    });
    Vec::from_iter(words).join(" ")
}
