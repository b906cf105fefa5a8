//! `scicube ot`, on small files.

use crate::support::*;
use serde_json::{Value, json};
use std::path::Path;
use tempfile::{TempDir, tempdir};

const SURVEY: &str = "room,a,b,c\nhall,-50,-70,-61\nhall,-52,-71,-60\nhall,-51,-69,-62\n=den,-60,-64,-61\n=den,-61,-66,-60\n=den,-59,-62,-63\nlab,-52,-60,-61\nlab,-50,-61,-62\nlab,-54,-62,-60\n";

/// The words of `line`, with each `@name` a file in `folder`.
fn within(folder: &Path, line: &str) -> String {
    format!(
        "ot {}",
        line.replace('@', &format!("{}/", folder.display()))
    )
}

fn run(folder: &TempDir, line: &str) -> Value {
    json(&within(folder.path(), line), &[])
}

#[test]
fn select_reports_every_step_beside_the_baselines() {
    let (folder, map) = (tempdir().unwrap(), test_data("ot/greedy_independent"));
    let printed = json(
        &within(
            folder.path(),
            "select --floor -80 --budget 3 --out @steps.csv --plot @map.svg",
        ),
        &[&map],
    );
    assert_eq!(printed["selected"], json!([2, 11, 4]));
    assert_eq!(
        (&printed["stop"], &printed["steps"][1]["sensor"]),
        (&json!("budget"), &json!(11))
    );
    let value = |key: &str| number(&printed[key]);
    assert!(
        value("accuracy") > value("random_accuracy") + 0.1
            && value("accuracy") > value("coverage_accuracy")
    );
    assert_eq!(
        csv_rows(&folder.path().join("steps.csv"))[2][..2],
        [4.0, value("union_error")]
    );
    assert!(
        std::fs::read_to_string(folder.path().join("map.svg"))
            .unwrap()
            .contains("coverage")
    );

    let scored = json(
        &within(
            folder.path(),
            "score --floor -80 --subset 2,11,4 --matrix union_error --out @terms.npy",
        ),
        &[&map],
    );
    assert_eq!(scored["accuracy"], printed["accuracy"]);
    assert_close(
        npy_rows(&folder.path().join("terms.npy"))
            .concat()
            .iter()
            .sum(),
        value("union_error"),
        1e-12,
    );
    let bare = json("ot select --floor -80 --budget 3 --no-report", &[&map]);
    assert_eq!(
        Vec::from_iter(bare.as_object().unwrap().keys()),
        ["device", "precision", "selected", "union_error"]
    );
}

#[test]
fn readings_are_located_and_the_next_sensor_named() {
    let map = test_data("ot/localise_online");
    let run = |command: &str| {
        json(
            &within(
                &map,
                &format!("{command} --means @means.csv --cov @cov.csv --locations @locations.csv"),
            ),
            &[],
        )
    };
    let expected: Value =
        serde_json::from_slice(&std::fs::read(map.join("expected.json")).unwrap()).unwrap();
    let found = run("locate --readings @readings.csv");
    assert_eq!(
        Value::from_iter(
            found["results"]
                .as_array()
                .unwrap()
                .iter()
                .map(|fix| fix["location"].clone())
        ),
        expected["map"]
    );
    assert_eq!(run("next")["results"][0]["sensor"], 6);
    assert_eq!(
        run("next --readings @readings.csv --subset 6,2")["results"][0]["sensor"],
        3
    );
    assert_eq!(
        run("next --readings @readings.csv")["results"][0]["sensor"],
        Value::Null
    );
}

#[test]
fn a_survey_reads_alike_however_it_is_saved() {
    let folder = tempdir().unwrap();
    let score = |text: &str, flags: &str| {
        file(&folder, "survey.csv", text);
        number(
            &run(
                &folder,
                &format!("score --trials 2 --noise pooled --survey @survey.csv {flags}"),
            )["union_error"],
        )
    };
    let (want, lines) = (score(SURVEY, ""), Vec::from_iter(SURVEY.lines()));
    let each = |change: &dyn Fn(usize, &str) -> String| {
        String::from_iter(
            lines
                .iter()
                .enumerate()
                .map(|(number, line)| change(number, line) + "\r\n"),
        )
    };
    for (text, flags) in [
        (lines[1..].join("\n").replace(',', "\t"), ""),
        (
            each(&|number, line| {
                format!(
                    "{},{line}",
                    if number == 0 {
                        String::new()
                    } else {
                        number.to_string()
                    }
                )
            }),
            "",
        ),
        (
            each(&|number, line| {
                format!(
                    "{line},{}",
                    if number == 0 {
                        "Timestamp,who"
                    } else {
                        "17,me"
                    }
                )
            }),
            "",
        ),
        (
            each(&|number, line| {
                format!(
                    "{line},{}",
                    if number == 0 {
                        "heading".to_owned()
                    } else {
                        number.to_string()
                    }
                )
            }),
            "--skip-columns heading",
        ),
        (
            SURVEY
                .replace("room", "x,y")
                .replace("hall", "0,0")
                .replace("=den", "0,1")
                .replace("lab", "1.5,0"),
            "",
        ),
        (SURVEY.replace("-71", ""), "--floor -71"),
        (SURVEY.replace("-71", "100"), "--floor -71 --missing 100"),
    ] {
        assert_close(score(&text, flags), want, 1e-12);
    }
}

#[test]
fn readings_find_their_sensors() {
    let folder = tempdir().unwrap();
    file(&folder, "survey.csv", SURVEY);
    let locate = |text: &str, flags: &str| {
        file(&folder, "readings.csv", text);
        run(
            &folder,
            &format!(
                "locate --survey @survey.csv --readings @readings.csv --out @found.csv {flags}"
            ),
        )["results"]
            .clone()
    };
    let want = locate("a,b,c\n-60,-64,\n", "");
    assert_eq!(want[0]["label"], "=den");
    assert!(
        std::fs::read_to_string(folder.path().join("found.csv"))
            .unwrap()
            .contains("'=den")
    );
    for (text, flags) in [
        ("B;A\n-64;-60\n;\n", ""),
        ("-60,-64,\n", ""),
        ("-64 -60\n", "--subset 1,0"),
        ("x,-60,-64,-1\n", "--subset 0,1"),
        ("-60\n-64\nnan\n", ""),
    ] {
        assert_eq!(locate(text, flags), want, "{text}");
    }
    assert_eq!(locate(",,\n-60,-64,\n", "")[1], want[0]);
}

#[test]
fn notes_tell_of_a_sentinel_a_typo_and_an_early_stop() {
    let folder = tempdir().unwrap();
    file(&folder, "survey.csv", &SURVEY.replace("-61\n", "-200\n"));
    file(&folder, "typo.csv", &SURVEY.replacen("lab", "lba", 1));
    file(&folder, "means.csv", "1,5\n2.5,5\n");
    file(&folder, "noise.csv", "std\n1\n2\n");
    for (line, note) in [
        ("select --budget 1 --survey @survey.csv", "--missing -200"),
        ("select --budget 1 --survey @typo.csv", "`lba`"),
        (
            "select --budget 2 --means @means.csv --cov @noise.csv",
            "no other improves",
        ),
    ] {
        let output = scicube(&within(folder.path(), line), &[]);
        assert!(
            output.status.success() && String::from_utf8_lossy(&output.stderr).contains(note),
            "{output:?}"
        );
    }
}

#[test]
fn bad_input_is_refused() {
    let folder = tempdir().unwrap();
    for (name, text) in [
        ("survey.csv", SURVEY),
        (
            "steady.csv",
            "room,a\nhall,-50\nhall,-50\nden,-60\nden,-60\n",
        ),
        ("means.csv", "1.0,5\n2.5,7\n4,9\n"),
        ("cov", "1.0 0\n0 1\n"),
        ("bad.csv", "1.0,2\n2,1\n"),
        ("three.csv", "1.0\n2\n3\n"),
        ("costs.csv", "cost\n1\n-2\n"),
        ("sensors", "0 0 1 1\n1 1 1 1\n"),
        (
            "hypothesis",
            "0 0 0 0 -50 1\n0 0 1 1 -60 1\n0 1 1 1 -55 1\n0 1 0 0 -52 1\n",
        ),
    ] {
        file(&folder, name, text);
    }
    for (line, cause) in [
        (
            "select --budget 1 --means @means.csv --cov @bad.csv",
            "semi-definite: sensor 1",
        ),
        (
            "select --budget 1 --means @means.csv --cov @three.csv",
            "2 columns, and the covariance is for 3",
        ),
        (
            "select --budget 1 --means @means.csv --cov @cov --sensors @costs.csv",
            "cost of sensor 1",
        ),
        (
            "select --budget 1 --means @means.csv --cov @cov --locations @three.csv",
            "header",
        ),
        ("select --budget 1 @", "row 2"),
        ("select --budget 1 @cov", "not a folder"),
        (
            "select --budget 1 --survey @means.csv",
            "--location-columns",
        ),
        (
            "select --budget 1 --survey @steady.csv --noise pooled",
            "--least-variance",
        ),
        (
            "select --budget 1 --survey @survey.csv --objective distance_error",
            "coordinates",
        ),
        (
            "select --budget 1 --means @means.csv --cov @cov --floor 80",
            "above every mean",
        ),
        ("select --budget 0 --survey @survey.csv", "budget"),
        ("score --subset 1,1 --survey @survey.csv", "twice"),
        ("score --subset 3 --survey @survey.csv", "no sensor 3"),
        (
            "locate --survey @survey.csv --readings @means.csv",
            "has 2 columns",
        ),
    ] {
        assert_refused(&within(folder.path(), line), &[], cause);
    }
}
