//! `scicube lsp` and `scicube culsp` as a script sees them.

use crate::support::*;
use std::fs;

#[test]
fn one_curve_gives_peaks_a_table_and_a_plot() {
    let folder = tempfile::tempdir().unwrap();
    let input = test_data("lsp/bootstrap/input.csv");
    let table = folder.path().join("power.csv");
    let plot = folder.path().join("plot.svg");
    let line = format!(
        "lsp --max-frequency 1.5 --peaks 2 --bootstrap 100 --seed 5 --out {} --plot {}",
        table.display(),
        plot.display()
    );
    let object = json(&line, &[&input])["objects"][0].take();
    let peak = &object["peaks"][0];
    assert_eq!(
        (
            object["status"].as_str(),
            object["peaks"].as_array().unwrap().len()
        ),
        (Some("ok"), 2)
    );
    assert_near(number(&peak["power"]), 0.253_905_724_77, 1e-8);
    assert!((0.001..0.2).contains(&number(&peak["false_alarm_probability"])));
    assert!(
        fs::read_to_string(&table)
            .unwrap()
            .starts_with("frequency,power\n")
    );
    assert_eq!(
        csv_rows(&table)[number(&peak["index"]) as usize],
        [number(&peak["frequency"]), number(&peak["power"])]
    );
    assert!(fs::read_to_string(&plot).unwrap().contains("folded at"));

    let maxima = |flags: &str| {
        numbers(
            &json(
                &format!("lsp --min-period 0.6666667 --bootstrap 100 {flags}"),
                &[&input],
            )["objects"][0]["bootstrap"]["maxima"],
        )
    };
    let first = numbers(&object["bootstrap"]["maxima"]);
    maxima("--seed 5 --precision f32")
        .iter()
        .zip(&first)
        .for_each(|(&got, &want)| assert_near(got, want, 2e-5));
    assert_ne!(maxima("--seed 6"), first);

    let output = scicube("lsp --max-frequency 1.5 --bootstrap 3", &[&input]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("by bootstrap"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("searched periods from 0.666"));
}

#[test]
fn a_batch_goes_on_past_bad_objects() {
    let folder = tempfile::tempdir().unwrap();
    let input = test_data("lsp/ragged_batch/input.csv");
    let table = folder.path().join("power.csv");
    let found = json(
        &format!("lsp --grid 0.05,0.01,1e2 --out {}", table.display()),
        &[&input, &folder.path().join("absent.csv")],
    );
    let statuses = Vec::from_iter(
        found["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| object["status"].as_str().unwrap()),
    );
    let count = |words: &str| {
        statuses
            .iter()
            .filter(|status| status.starts_with(words))
            .count()
    };
    assert_eq!(
        (
            statuses.len(),
            count("ok"),
            count("too few points"),
            count("constant")
        ),
        (32, 29, 1, 1)
    );
    let text = fs::read_to_string(table).unwrap();
    assert!(
        text.starts_with("id,frequency,power\n686103400067723,0.05,")
            && text.lines().count() == 2901
    );
}

#[test]
fn one_band_equals_a_file_of_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let text = fs::read_to_string(test_data("lsp/bootstrap/input.csv")).unwrap();
    let rows = |band: &str, step| {
        String::from_iter(
            text.lines()
                .skip(1)
                .step_by(step)
                .map(|line| format!("{line},{band}\n")),
        )
    };
    let both = folder.path().join("both.csv");
    let one = folder.path().join("one.csv");
    fs::write(
        &both,
        format!(
            "t,mag,err,filter\n{}{}59010.5,99.99,1,r\n",
            rows("r", 2),
            rows("g", 1)
        ),
    )
    .unwrap();
    fs::write(&one, format!("t,mag,err,filter\n{}", rows("r", 2))).unwrap();
    let (chosen, alone) = (json("lsp --band r", &[&both]), json("lsp", &[&one]));
    assert_eq!(chosen["objects"][0]["peaks"], alone["objects"][0]["peaks"]);
    assert_eq!(chosen["objects"][0]["fit"]["waves"][0]["band"], "r");
    assert_eq!(chosen["objects"][0]["dropped_rows"], 1);
    assert_refused("lsp --band z", &[&both], "the bands are g, r");
}

#[test]
fn bad_requests_are_refused_and_write_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let input = test_data("lsp/bootstrap/input.csv");
    let out = folder.path().join("out.csv");
    for (flags, cause) in [
        ("--grid 0,1e-9,1e15", "1.000e15 frequencies"),
        ("--min-period 1e-12", "frequencies, and the limit"),
        ("--grid 0,0.1", "whole count"),
        ("--grid -1,0.1,5", "not negative"),
        ("--min-period 5 --max-period 2", "above the highest"),
        ("--max-period 0.001", "give both ends"),
        ("--min-period 0", "positive"),
        ("--grid 0,0.1,5 --min-period 1", "--grid: give this or"),
        ("--samples-per-peak nan", "--samples-per-peak"),
        ("--nterms 1000", "harmonics"),
        ("--bands rigid", "flexible:BASE,BAND"),
        ("--band g", "band column"),
        ("--bootstrap 0", "draws"),
    ] {
        assert_refused(
            &format!("lsp {flags} --out {}", out.display()),
            &[&input],
            cause,
        );
    }
    let flat = folder.path().join("flat.csv");
    fs::write(&flat, "t,y\n1,2\n2,2\n4,2\n7,2\n").unwrap();
    assert_refused(
        &format!("lsp --out {}", out.display()),
        &[&flat],
        "flat.csv: constant",
    );
    assert_refused(
        &format!("culsp --out {} --in", out.display()),
        &[&flat],
        "flat.csv: constant",
    );
    assert_refused(
        &format!("culsp --over 0 --out {} --in", out.display()),
        &[&input],
        "'--over <X>': it must be positive",
    );
    assert_refused("culsp --in", &[&input], "--out");
    assert!(!out.exists());
}

#[test]
fn culsp_writes_its_layout() {
    let (folder, case) = (tempfile::tempdir().unwrap(), test_data("lsp/culsp_classic"));
    let input = folder.path().join("in.txt");
    let out = folder.path().join("periodogram");
    let pairs = fs::read_to_string(case.join("input.txt")).unwrap();
    let want = fs::read_to_string(case.join("output.txt")).unwrap();
    let with_errors = String::from_iter(pairs.lines().map(|line| format!("{line} 0.5\n")));
    for text in [pairs, format!("time flux err\n{with_errors}")] {
        fs::write(&input, text).unwrap();
        let output = scicube(
            &format!(
                "culsp --in={} --out={} --over=4 --high 2 --device 0",
                input.display(),
                out.display()
            ),
            &[],
        );
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            printed.starts_with("Processing time: ") && printed.ends_with(" (ms)\n"),
            "{output:?}"
        );
        let got = fs::read_to_string(&out).unwrap();
        assert!(got.len() == want.len() && got.starts_with("  1.67356469E-03   3.69487964E-01\n"));
        for (got, want) in got.split_whitespace().zip(want.split_whitespace()) {
            assert_near(got.parse().unwrap(), want.parse().unwrap(), 349.5e-8);
        }
    }
}

#[test]
fn demo_finds_the_period() {
    let period = &json("demo lsp --precision f32", &[])["demos"][0]["findings"][0];
    assert_close(number(&period["found"]), number(&period["truth"]), 1e-4);
}
