//! No command overwrites its input, another output, or another run's output.
#![cfg(unix)]

use crate::support::*;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Output, Stdio};
use tempfile::{TempDir, tempdir};

/// A folder with an input of each kind, and links.
fn inputs() -> TempDir {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::copy(test_data("bls/seam/lightcurve.csv"), at("star.csv")).unwrap();
    fs::copy(at("star.csv"), at("other.csv")).unwrap();
    for (name, text) in [
        ("list.txt", "other.csv\nstar.csv\n"),
        ("bank.csv", "mass1,mass2\n30,30\n"),
        ("psd.csv", "10,1e-46\n2000,1e-46\n"),
        ("means.csv", "0,1\n3,0\n"),
        ("cov.csv", "1,0\n0,1\n"),
        ("spheres.csv", "x,y,z,r\n0,0,0,20\n50,0,0,20\n"),
        ("angles.csv", "0,0\n"),
        (
            "job.inp",
            "sphere_data_input_file\nspheres.csv\nnumber_spheres\n2\nend_of_options\n",
        ),
    ] {
        file(&folder, name, text);
    }
    symlink("star.csv", at("soft.csv")).unwrap();
    symlink("star.csv", at("soft.svg")).unwrap();
    symlink("new.csv", at("dangling.csv")).unwrap();
    symlink(".", at("here")).unwrap();
    fs::hard_link(at("star.csv"), at("hard.csv")).unwrap();
    folder
}

fn in_folder(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args([
            "-c",
            &format!("exec \"$0\" {line}"),
            env!("CARGO_BIN_EXE_scicube"),
        ])
        .current_dir(folder);
    command
}

fn contents(folder: &TempDir) -> BTreeMap<OsString, Option<Vec<u8>>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name(), fs::read(entry.path()).ok()))
        .collect()
}

#[track_caller]
fn assert_exit_2(output: &Output, line: &str, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(2) && message.contains(cause),
        "{line}: {message}"
    );
}

#[test]
fn an_output_is_never_an_input_or_another_output() {
    let folder = inputs();
    let before = contents(&folder);
    let mie = "mie cluster spheres.csv --wavelength 500 --index 1.5,0";
    let overwriting = [
        "lsp star.csv --out star.csv",
        "lsp star.csv --out here/./star.csv",
        "lsp soft.csv --out star.csv",
        "lsp star.csv --out soft.csv",
        "lsp star.csv --out hard.csv",
        "lsp star.csv --plot soft.svg",
        "lsp - --out star.csv < star.csv",
        "lsp other.csv --frequencies star.csv --out star.csv",
        "bls search other.csv star.csv --out star.csv",
        "bls search --files-from list.txt --shard 0/2 --out star.csv",
        "bls spectrum star.csv --durations 0.1 --out star.csv",
        "culsp --in star.csv --out star.csv",
        "match pairs bank.csv bank.csv --out bank.csv",
        "match verify --bank bank.csv --signals bank.csv --psd-file psd.csv --out psd.csv",
        "match place --mass1 30,31 --seed-bank bank.csv --out bank.csv",
        "ot score --means means.csv --cov cov.csv --subset 0 --out cov.csv",
        "mie run job.inp --out spheres.csv",
        &format!("{mie} --pattern spheres.csv"),
        &format!("{mie} --directions angles.csv --stokes angles.csv"),
    ]
    .map(|line| (line.to_owned(), "would overwrite it"));
    let doubled = [
        format!("{mie} --out new.csv --pattern new.csv"),
        format!("{mie} --out here/new.csv --pattern dangling.csv"),
        format!("{mie} --out hard.csv --pattern star.csv"),
        format!("{mie} --plane y=0 --near-field e.npy --near-field-h e.npy"),
        "lsp star.csv --out other.csv >> other.csv".to_owned(),
    ]
    .map(|line| (line, "is the same file as"));
    for (line, cause) in overwriting.into_iter().chain(doubled) {
        assert_exit_2(&in_folder(&folder, &line).output().unwrap(), &line, cause);
        assert!(contents(&folder) == before, "{line} changed the folder");
    }
}

#[test]
fn a_live_run_keeps_others_off_its_output_and_a_dead_one_does_not() {
    let folder = inputs();
    let run = |line: &str| in_folder(&folder, line).output().unwrap();
    let line = "lsp --device cpu --grid 0.05,0.002,400 --resume star.csv other.csv last.csv --out";
    let last = folder.path().join("last.csv");
    assert!(
        Command::new("mkfifo")
            .arg(&last)
            .status()
            .unwrap()
            .success()
    );
    let mut first = in_folder(&folder, &format!("{line} new.csv"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // This returns once the first run has come to the pipe, where it then waits.
    let pipe = fs::File::create(&last).unwrap();
    for second in [
        format!("{line} new.csv"),
        format!("{line} dangling.csv"),
        "match place --mass1 30,31 --out here/new.csv".to_owned(),
    ] {
        assert_exit_2(&run(&second), &second, "in use by another run");
    }
    first.kill().unwrap();
    first.wait().unwrap();
    drop(pipe);

    fs::remove_file(&last).unwrap();
    fs::copy(folder.path().join("star.csv"), &last).unwrap();
    let resumed = run(&format!("{line} new.csv"));
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("going on from"));
    assert!(resumed.status.success() && run(&format!("{line} whole.csv")).status.success());
    let files = contents(&folder);
    assert_eq!(
        files[&OsString::from("new.csv")],
        files[&OsString::from("whole.csv")]
    );
    assert!(
        !files
            .keys()
            .any(|name| name.to_string_lossy().starts_with('.'))
    );
}
