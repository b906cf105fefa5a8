//! A refusal names its true cause, in words that fit on a line.

use crate::support::*;
use scicube::{SampleSize, bls, matching};
use serde_json::{Value, json};
use tempfile::tempdir;

#[test]
fn an_absurd_number_is_refused_by_its_flag() {
    let folder = tempdir().unwrap();
    let star = test_data("bls/seam/lightcurve.csv");
    let bank = file(&folder, "bank.csv", "mass1,mass2\n30,30\n");
    for (command, flags) in [
        (
            "bls search",
            "min-period max-period durations density period-oversample window",
        ),
        (
            "bls spectrum --durations 0.1",
            "min-period max-period frequency-factor density",
        ),
        (
            "lsp",
            "min-frequency max-frequency min-period max-period samples-per-peak nyquist-factor",
        ),
        ("match snr --bank none", "f-low f-high delta-f sample-rate"),
    ] {
        for flag in flags.split(' ') {
            for value in ["nan", "-inf", "-1", "1e300", "1e-300"] {
                assert_refused(
                    &format!("{command} --{flag}={value}"),
                    &[&star],
                    &format!("--{flag}"),
                );
            }
        }
    }
    assert_refused("match pairs --f-low=0", &[&bank, &bank], "--f-low");
    assert_refused("match pairs --f-low=0.001", &[&bank, &bank], "--f-low");
    assert_refused("match pairs --f-high=inf", &[&bank, &bank], "--f-high");
    assert_refused("match snr --start=nan --bank", &[&bank, &star], "--start");
    assert_refused(
        "bls search --density=1e-15",
        &[&star],
        "density must be from",
    );
    assert_refused("bls search --window=1e-19", &[&star], "window");
}

#[test]
fn the_library_refuses_them_too_and_abridges_them() {
    let grid = |change: fn(&mut bls::grid::Keplerian)| {
        let mut grid = bls::grid::Keplerian::default();
        change(&mut grid);
        grid.periods(27.0).unwrap_err().to_string()
    };
    assert!(grid(|grid| grid.density = 1e-300).ends_with("suns, not 1e-300"));
    assert!(
        grid(|grid| grid.min_period = Some(1e300))
            .starts_with("the shortest period, 1e300, is above the longest, 13.5")
    );
    assert!(matching::Strain::new(vec![0.0; 4096], 1024.0, f64::NAN).is_err());
}

#[test]
fn a_line_past_the_limit_is_named_wherever_it_is() {
    let folder = tempdir().unwrap();
    let long = "1".repeat(17 << 20);
    for text in [
        format!("{long}\n1,2\n"),
        format!("time,flux\n1,2\n{long},2\n3,4\n"),
    ] {
        let path = file(&folder, "long.csv", &text);
        for line in ["lsp", "lsp --files-from", "ot score --subset 0 --survey"] {
            assert_refused(line, &[&path], "line longer than the limit of 16 MiB");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_oversized_plane_is_refused_before_its_points_are_made() {
    let folder = tempdir().unwrap();
    let spheres = file(&folder, "spheres.csv", "x,y,z,r\n0,0,0,20\n");
    // The points would take 384 MB.
    let line = "ulimit -d 300000; exec \"$0\" mie cluster \"$1\" --threads 1 --device cpu --wavelength 500 --index 1.5,0 --plane y=0 --resolution 4000 --near-field e.npy";
    let output = std::process::Command::new("sh")
        .args(["-c", line, env!("CARGO_BIN_EXE_scicube")])
        .arg(spheres)
        .current_dir(&folder)
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && message.contains("--resolution"),
        "{message}"
    );
}

/// A pointer to each object in `value`, looking only into the first member of a list.
fn objects(value: &Value, pointer: &str) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            let inner = fields
                .iter()
                .flat_map(|(key, field)| objects(field, &format!("{pointer}/{key}")));
            inner.chain([pointer.to_owned()]).collect()
        }
        Value::Array(list) if !list.is_empty() => objects(&list[0], &format!("{pointer}/0")),
        _ => Vec::new(),
    }
}

#[test]
fn a_misspelt_key_anywhere_in_a_case_is_named() {
    for entry in scicube::registry().entries() {
        let case = entry.sample(SampleSize::Tiny, 0).to_json().unwrap();
        for pointer in objects(&case, "") {
            for key in case.pointer(&pointer).unwrap().as_object().unwrap().keys() {
                let mut misspelt = case.clone();
                let fields = misspelt
                    .pointer_mut(&pointer)
                    .unwrap()
                    .as_object_mut()
                    .unwrap();
                let value = fields.remove(key).unwrap();
                fields.insert(format!("{key}_x"), value);
                let refusal = entry
                    .parse(&misspelt.to_string())
                    .err()
                    .unwrap()
                    .to_string();
                assert!(
                    refusal.contains(&format!("`{key}_x`")),
                    "{pointer}: {refusal}"
                );
            }
        }
    }
}

#[test]
fn run_refuses_a_faulty_case() {
    let folder = tempdir().unwrap();
    for (name, key, value, cause) in [
        (
            "lsp",
            "errors",
            json!([1]),
            "unknown key `errors` in input/0",
        ),
        ("lsp", "value", json!([1, 2]), "`value`"),
        ("lsp", "error", json!(vec![0; 20]), "row 0"),
        ("bls", "flux", json!([1, 2]), "`flux`"),
    ] {
        let mut case = json(&format!("sample {name}"), &[]);
        case["input"][0][key] = value;
        let path = file(&folder, "case.json", &case.to_string());
        assert_refused(&format!("run {name}"), &[&path], cause);
    }
}

/// Whether all that was stored is there, beside any newer keys.
fn holds(opened: &Value, stored: &Value) -> bool {
    match (opened, stored) {
        (Value::Object(opened), Value::Object(stored)) => {
            (stored.iter()).all(|(key, own)| opened.get(key).is_some_and(|other| holds(other, own)))
        }
        (Value::Array(opened), Value::Array(stored)) => {
            opened.len() == stored.len() && opened.iter().zip(stored).all(|(a, b)| holds(a, b))
        }
        _ => opened == stored,
    }
}

#[test]
fn the_cases_of_release_0_1_open() {
    let registry = scicube::registry();
    for name in ["bls", "lsp", "match", "ot", "mie"] {
        let entry = registry.get(name).unwrap();
        let path = test_data(&format!("cases/{}.json", entry.name));
        let text = std::fs::read_to_string(path).unwrap();
        let stored: Value = serde_json::from_str(&text).unwrap();
        let opened = entry.parse(&text).unwrap().to_json().unwrap();
        for part in ["params", "setup", "input"] {
            assert!(
                holds(&opened[part], &stored[part]),
                "{}: {part}",
                entry.name
            );
        }
    }
}
