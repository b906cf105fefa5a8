//! Real stars, an asteroid and a planet, from their files as published.

use crate::support::*;
use scicube::testing::data;
use serde_json::Value;

/// The first peak, in both precisions, has this period to a grid step and this power to three places.
fn assert_found(
    file: &str,
    [lowest, highest]: [f64; 2],
    flags: &str,
    period: f64,
    power: Option<f64>,
) -> Option<Value> {
    let path = data(&format!("data/lsp/{file}"))?;
    let check = |precision| {
        let line = format!(
            "lsp --precision {precision} --min-frequency {lowest} --max-frequency {highest} --samples-per-peak 10 {flags}"
        );
        let object = json(&line, &[&path])["objects"][0].take();
        let peak = &object["peaks"][0];
        assert_near(
            number(&peak["frequency"]),
            1.0 / period,
            number(&object["grid"]["step"]) + 5e-6 / period,
        );
        power
            .into_iter()
            .for_each(|power| assert_near(number(&peak["power"]), power, 5e-4));
        object
    };
    check("f32");
    Some(check("f64"))
}

#[test]
fn pulsating_stars() {
    assert_found(
        "LINEAR_11375941.csv",
        [0.1, 24.0],
        "",
        0.107_505_6,
        Some(0.737),
    );
    assert_found(
        "OGLE-LMC-CEP-0227.dat",
        [0.01, 5.0],
        "",
        3.79717,
        Some(0.497),
    );
    assert_found(
        "lc_1.3444.614.B.mjd",
        [0.01, 5.0],
        "",
        0.936_965,
        Some(0.453),
    );
    assert_found("s82_1013184.csv", [0.8, 5.0], "", 0.614_318, None);
    assert_found(
        "s82_1013184.csv",
        [0.8, 5.0],
        "--bands flexible:1,0",
        0.614_318,
        None,
    );
}

#[test]
fn an_eclipsing_binary_needs_harmonics() {
    for (harmonics, period) in [(1, 0.36494), (2, 0.36494), (6, 0.729_887)] {
        assert_found(
            "LINEAR_14752041.csv",
            [0.2, 5.0],
            &format!("--nterms {harmonics}"),
            period,
            None,
        );
    }
}

#[test]
fn the_asteroid_ida() {
    assert_found(
        "243_normalized_ztf_filter2.txt",
        [0.5, 24.0],
        "--columns id=0,time=1,value=2 --no-fit-mean",
        0.096_536,
        Some(0.944),
    );
}

#[test]
fn two_planets_of_hd_164922() {
    assert_found(
        "164922_fixed.txt",
        [0.0002, 0.5],
        "--no-offsets",
        1188.6,
        Some(0.685),
    );
    let Some(path) = data("data/lsp/164922_fixed.txt") else {
        return;
    };
    let star = json("lsp --prewhiten auto", &[&path])["objects"][0].take();
    // Keplerian fits give 1207 and 75.8 d.
    assert_near(number(&star["modes"][0]["period"]), 1200.0, 15.0);
    assert_near(number(&star["modes"][1]["period"]), 75.75, 0.1);
    assert_close(number(&star["baseline"]["reduced_chi_squared"]), 1.0, 0.05);
}

#[test]
fn with_no_flags_the_known_periods_are_found_and_significant() {
    for (file, flags, period) in [
        ("LINEAR_11375941.csv", "", 0.107_506),
        ("LINEAR_14752041.csv", "", 0.729_88 / 2.0),
        ("OGLE-LMC-CEP-0227.dat", "", 3.797_04),
        ("lc_1.3444.614.B.mjd", "", 0.936_94),
        ("s82_1013184.csv", "", 0.614_318),
        (
            "243_normalized_ztf_filter2.txt",
            "--columns id=0,time=1,value=2",
            0.096_536,
        ),
        ("164922_fixed.txt", "", 1207.0),
    ] {
        let Some(path) = data(&format!("data/lsp/{file}")) else {
            return;
        };
        let best = json(&format!("lsp {flags}"), &[&path])["objects"][0]["solution"].take();
        assert_near(
            number(&best["period"]),
            period,
            (3.0 * number(&best["period_error"])).max(5e-5 * period),
        );
        assert!(number(&best["false_alarm_probability"]) < 1e-4, "{file}");
    }
}

#[test]
fn a_hundred_rr_lyrae() {
    let Some(path) = data("data/lsp/s82_rrlyrae_100.csv") else {
        return;
    };
    let known =
        std::fs::read_to_string(path.with_file_name("s82_rrlyrae_100_periods.csv")).unwrap();
    let found = json(
        "lsp --band g --min-frequency 0.8 --max-frequency 5 --samples-per-peak 10",
        &[&path],
    );
    let objects = found["objects"].as_array().unwrap();
    let is_right = |line: &&str| {
        let cells = Vec::from_iter(line.split(','));
        let object = objects
            .iter()
            .find(|object| object["id"] == cells[0])
            .unwrap();
        is_close(
            number(&object["peaks"][0]["period"]),
            cells[2].parse().unwrap(),
            1e-3,
        )
    };
    let plain = json("lsp", &[&path])["objects"].take();
    let is_solved = |(line, object): &(&str, &Value)| {
        let period = line.split(',').nth(2).unwrap().parse().unwrap();
        is_close(number(&object["solution"]["period"]), period, 1e-3)
    };
    let pairs = known.lines().skip(1).zip(plain.as_array().unwrap());
    assert!(pairs.filter(is_solved).count() >= 95);
    assert_eq!(known.lines().skip(1).filter(is_right).count(), 72);
    assert_eq!(
        objects
            .iter()
            .map(|object| number(&object["dropped_rows"]))
            .sum::<f64>(),
        23.0
    );
}
