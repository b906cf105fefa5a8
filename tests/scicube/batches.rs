//! Batches that are shared out, interrupted, or short of room.
#![cfg(unix)]

use crate::support::*;
use serde_json::Value;
use std::fmt::Write;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::{TempDir, tempdir};

const SEARCHES: [&str; 2] = [
    "bls search --device cpu --max-period 4",
    "lsp --device cpu --grid 0.05,0.002,400",
];

/// A table of stars with transits. The third has a bad row.
fn survey(folder: &TempDir, name: &str, stars: std::ops::Range<u64>) -> PathBuf {
    let mut text = "id,time,flux\n".to_owned();
    for star in stars {
        let curve = with_transits(quiet_star(star), 1.5 + 0.01 * star as f64, 2000.3, 0.01);
        for (time, flux) in curve.time.iter().zip(&curve.flux).take(600) {
            writeln!(text, "star {star},{time},{flux}").unwrap();
        }
        text += if star == 2 {
            "star 2,2020,cloudy\n"
        } else {
            ""
        };
    }
    file(folder, name, &text)
}

fn in_shell(script: &str, line: &str, paths: &[&Path]) -> Output {
    Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_scicube")])
        .args(line.split(' '))
        .args(paths)
        .output()
        .unwrap()
}

fn names(folder: &TempDir) -> Vec<String> {
    let mut names = Vec::from_iter(
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap()),
    );
    names.sort();
    names
}

/// The members of `key` and the rows of `--out`, from all shards in turn.
fn gathered(line: &str, paths: &[&Path], key: &str, shards: usize) -> (Vec<Value>, Vec<String>) {
    let (folder, mut members, mut rows) = (tempdir().unwrap(), Vec::new(), Vec::new());
    let out = folder.path().join("part.csv");
    for shard in 0..shards.max(1) {
        let flag = if shards == 0 {
            String::new()
        } else {
            format!("--shard {shard}/{shards}")
        };
        members.extend_from_slice(
            json(&format!("{line} {flag} --out {}", out.display()), paths)[key]
                .as_array()
                .unwrap(),
        );
        let table = fs::read_to_string(&out).unwrap();
        assert_eq!(
            table.lines().next(),
            rows.first().map(String::as_str).or(table.lines().next())
        );
        rows.extend(
            table
                .lines()
                .skip(usize::from(shard > 0))
                .map(str::to_owned),
        );
    }
    (members, rows)
}

#[test]
fn shards_in_order_are_the_whole() {
    let folder = tempdir().unwrap();
    let files = [
        survey(&folder, "a.csv", 0..4),
        folder.path().join("lost.csv"),
        survey(&folder, "b.csv", 4..5),
    ];
    let paths = files.each_ref().map(PathBuf::as_path);
    for line in SEARCHES {
        let whole = gathered(line, &paths, "objects", 0);
        let statuses = Vec::from_iter(whole.0.iter().map(|object| object["status"] == "ok"));
        assert_eq!(statuses, [true, true, false, true, false, true]);
        for shards in [2, 7] {
            assert_eq!(gathered(line, &paths, "objects", shards), whole);
        }
    }
    let bank = test_data("match/placement/proposals.csv");
    let signals = file(&folder, "signals.csv", "mass1,mass2\n20,18\n16,15\n24,17\n");
    let line = format!(
        "match verify --device cpu --f-low 30 --bank {} --signals {}",
        bank.display(),
        signals.display()
    );
    for shards in [2, 4] {
        assert_eq!(
            gathered(&line, &[], "fitting_factor", shards),
            gathered(&line, &[], "fitting_factor", 0)
        );
    }
    assert_refused("lsp --shard 2/2", &paths, "from 0 to N");
    assert_refused(
        "bls search --join --shard 0/2",
        &paths,
        "cannot be used with",
    );
}

#[test]
fn an_interrupted_batch_resumes_to_the_same_result() {
    for line in SEARCHES {
        let folder = tempdir().unwrap();
        let first = survey(&folder, "a.csv", 0..6);
        let second = survey(&folder, "b.csv", 6..9);
        let (out, partial, second_text) = (
            folder.path().join("out.csv"),
            folder.path().join("out.csv.partial"),
            fs::read(&second).unwrap(),
        );
        let line = format!("{line} --out {}", out.display());
        let (want, table) = (json(&line, &[&first, &second]), fs::read(&out).unwrap());

        // The command waits at a pipe in place of its second file, so the signal comes half-way.
        fs::remove_file(&second).unwrap();
        assert!(
            Command::new("mkfifo")
                .arg(&second)
                .status()
                .unwrap()
                .success()
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_scicube"));
        let child = command
            .args(line.split(' '))
            .args([&first, &second])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let pipe = fs::File::options().write(true).open(&second).unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -INT {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        let stopped = child.wait_with_output().unwrap();
        drop(pipe);
        assert_eq!(stopped.status.signal(), Some(2));
        assert!(
            String::from_utf8(stopped.stderr)
                .unwrap()
                .contains("--resume")
        );
        assert_eq!(fs::read(&out).unwrap(), table);

        fs::remove_file(&second).unwrap();
        fs::write(&second, second_text).unwrap();
        // As a power cut leaves it.
        fs::write(
            &partial,
            [
                fs::read(&partial).unwrap(),
                vec![200, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5],
            ]
            .concat(),
        )
        .unwrap();
        assert_refused(&line, &[&first, &second], "--resume");
        let line = format!("{line} --resume");
        assert_refused(&line, &[&second, &first], "other data");
        assert_refused(
            &format!("{line} --precision f32"),
            &[&first, &second],
            "another precision",
        );
        fs::remove_file(&out).unwrap();
        assert_eq!(json(&line, &[&first, &second]), want);
        assert_eq!(fs::read(&out).unwrap(), table);
        assert_eq!(names(&folder), ["a.csv", "b.csv", "out.csv"]);
    }
}

#[test]
fn partial_batches_of_format_one_open() {
    for (name, line, key, answer) in [
        (
            "bls",
            "bls search --max-period 4 DATA/stars.csv",
            "objects",
            "/candidates/0/period",
        ),
        (
            "lsp",
            "lsp --grid 0.05,0.01,90 DATA/stars.csv",
            "objects",
            "/peaks/0/power",
        ),
        (
            "verify",
            "match verify --exhaustive --f-low 30 --f-high 128 --bank DATA/../match/placement/proposals.csv --signals DATA/signals.csv",
            "fitting_factor",
            "",
        ),
    ] {
        let answers = |object: Value| {
            let members = object[key].as_array().unwrap().iter();
            Vec::from_iter(members.map(|member| member.pointer(answer).unwrap().as_f64().unwrap()))
        };
        let (folder, data) = (tempdir().unwrap(), test_data("partial"));
        let line = line.replace("DATA", data.to_str().unwrap()) + " --device cpu --resume --out";
        let out = folder.path().join("out.csv");
        let want = answers(json(&line, &[&out]));
        fs::copy(
            data.join(format!("{name}-format-1.partial")),
            folder.path().join("out.csv.partial"),
        )
        .unwrap();
        let output = scicube(&format!("--json {line}"), &[&out]);
        let notes = String::from_utf8(output.stderr).unwrap();
        // No star is searched as it was then.
        let said = if name != "verify" {
            "all of it is redone"
        } else {
            "going on"
        };
        assert!(output.status.success() && notes.contains(said), "{notes}");
        let got = answers(serde_json::from_slice(&output.stdout).unwrap());
        assert_eq!(got.len(), want.len());
        // The stored part was computed on another machine.
        assert!(
            got.iter()
                .zip(want)
                .all(|(got, want)| (got - want).abs() < 1e-3),
            "{name}"
        );
    }
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_earlier_file() {
    let folder = tempdir().unwrap();
    let stars = survey(&folder, "a.csv", 0..1);
    let out = file(&folder, "out.csv", "earlier");
    let output = in_shell(
        "ulimit -f 4; exec \"$0\" \"$@\"",
        &format!("{} --out", SEARCHES[1]),
        &[&out, &stars],
    );
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && message.contains("out.csv: cannot be written"),
        "{message}"
    );
    assert_eq!(fs::read_to_string(out).unwrap(), "earlier");
    assert_eq!(names(&folder), ["a.csv", "out.csv"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for line in [
        "sample bls",
        "list --json",
        "completions bash",
        "demo ot --device cpu",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(env!("CARGO_BIN_EXE_scicube"))
            .args(line.split(' '))
            .stdout(writer)
            .output()
            .unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && stderr.lines().all(|line| line.starts_with("note: ")),
            "{line}: {stderr}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn threads_are_limited_by_the_flag_or_the_scheduler() {
    let folder = tempdir().unwrap();
    let (stars, pipe) = (survey(&folder, "a.csv", 0..2), folder.path().join("pipe"));
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    // Counts the threads while the command waits for its last file.
    let script = "\"$0\" \"$@\" >/dev/null & for last; do :; done; exec 3>\"$last\"; ls /proc/$!/task | wc -l; exec 3>&-; wait";
    let threads = |setting: &str, flag: &str| {
        let line = format!(
            "{}{flag} --out {}",
            SEARCHES[1],
            folder.path().join("out.csv").display()
        );
        let output = in_shell(
            &format!("unset OMP_NUM_THREADS; {setting} {script}"),
            &line,
            &[&stars, &pipe],
        );
        String::from_utf8(output.stdout)
            .unwrap()
            .trim()
            .parse::<usize>()
            .unwrap()
    };
    let (all, one) = (threads("", ""), threads("", " --threads 1"));
    // Each core has a worker for kernels and one for the host's work.
    assert!(
        all - one >= 2 * (std::thread::available_parallelism().unwrap().get() - 1),
        "{all} and {one}"
    );
    assert_eq!(threads("SLURM_CPUS_PER_TASK=1", ""), one);
    assert_refused("list --threads 0", &[], "threads");
}

#[test]
fn ids_stay_text_in_every_output() {
    let (folder, id) = (tempdir().unwrap(), "=1+<b>&\"$x_1$\",\u{1}7");
    let text = fs::read_to_string(survey(&folder, "a.csv", 0..2)).unwrap();
    let stars = file(
        &folder,
        "a.csv",
        &text
            .replace("star 0", &format!("\"{}\"", id.replace('"', "\"\"")))
            .replace("star 1", "007"),
    );
    let [out, plot] = ["out.csv", "plot.svg"].map(|name| folder.path().join(name));
    for line in SEARCHES {
        let object = json(
            &format!("{line} --out {} --plot", out.display()),
            &[&plot, &stars],
        );
        assert_eq!(
            [&object["objects"][0]["id"], &object["objects"][1]["id"]],
            [id, "007"]
        );
        let table = fs::read_to_string(&out).unwrap();
        let image = fs::read_to_string(&plot).unwrap();
        assert!(table.contains("\n\"'=1+<b>&\"\"") && table.contains("\n007,"));
        assert!(
            image.contains("=1+&lt;b&gt;&amp;")
                && image.contains("$x_1$")
                && !image.contains('\u{1}')
        );
    }
}
