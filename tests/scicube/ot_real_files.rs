//! Sensor selection on published maps and real surveys.

use crate::support::*;
use scicube::ot::files::read_matrix;
use scicube::testing;
use serde_json::{Value, json};

/// The published values that were made with a table of Q are off by about this.
const TABLE: f64 = 2e-4;

fn select(map: &str, flags: &str) -> Option<Value> {
    Some(json(
        &format!("ot select {flags}"),
        &[&testing::data(&format!("data/ot/{map}"))?],
    ))
}

fn published(file: &str) -> Vec<Vec<f64>> {
    read_matrix(&testing::data(&format!("data/ot/{file}")).unwrap())
        .unwrap()
        .rows
}

#[track_caller]
fn assert_curve(
    printed: &Value,
    key: &str,
    want: impl ExactSizeIterator<Item = f64>,
    tolerance: f64,
) {
    assert_eq!(printed["steps"].as_array().unwrap().len(), want.len());
    want.enumerate().for_each(|(step, want)| {
        assert_close(number(&printed["steps"][step][key]), want, tolerance)
    });
}

#[test]
fn outdoor_testbed() {
    let run = |flags: &str| {
        select(
            "outdoor_testbed",
            &format!("--floor -48 --method greedy {flags}"),
        )
    };
    let Some(six) = run("--budget 6") else { return };
    assert_eq!(six["selected"], json!([9, 13, 2, 12, 11, 6]));
    assert_close(number(&six["union_error"]), 0.34383912425996, 1e-12);
    assert_close(number(&six["o_t"]), 0.760651341489, 1e-12);
    assert_near(number(&six["accuracy"]), 0.796, 0.01);
    assert_near(number(&six["random_accuracy"]), 0.65, 0.04);
    let curves = published("outdoor_testbed/accuracy-budget-rawdata");
    assert_curve(
        &run("--budget 18").unwrap(),
        "o_t",
        curves.iter().map(|row| row[1]),
        TABLE,
    );
    assert_curve(
        &run("--budget 18 --objective o_t").unwrap(),
        "o_t",
        curves.iter().map(|row| row[2]),
        1e-10,
    );
}

#[test]
fn simulated_terrain() {
    for (map, budget) in [("splat_10x10", 10), ("splat_40x40", 20)] {
        let Some(printed) = select(
            map,
            &format!("--floor -80 --method greedy --trials 100 --budget {budget}"),
        ) else {
            return;
        };
        let curves = published(&format!("{map}/published_AGA.csv"));
        assert_curve(
            &printed,
            "union_error",
            curves.iter().map(|row| 1.0 - row[1]),
            TABLE,
        );
        assert_curve(&printed, "o_t", curves.iter().map(|row| row[2]), 1e-10);
    }
    let single = select(
        "splat_40x40",
        "--floor -80 --method greedy --budget 20 --no-report --precision f32",
    )
    .unwrap();
    assert_eq!(
        single["selected"],
        json!([
            28, 5, 48, 32, 1, 40, 3, 36, 0, 16, 22, 37, 43, 14, 25, 24, 15, 19, 49, 39
        ])
    );
    let run = |flags: &str| {
        select(
            "splat_10x10",
            &format!("--floor -80 --objective o_t {flags}"),
        )
        .unwrap()
    };
    assert_curve(
        &run("--method greedy --budget 10"),
        "o_t",
        published("splat_10x10/published_GA.csv")
            .iter()
            .map(|row| row[1]),
        1e-10,
    );
    for (method, budget) in [
        ("exhaustive", 3),
        ("exhaustive", 5),
        ("best", 3),
        ("best", 5),
    ] {
        assert_close(
            number(&run(&format!("--no-report --method {method} --budget {budget}"))["o_t"]),
            published("splat_10x10/published_optimal.csv")[budget - 1][1],
            1e-10,
        );
    }
}

#[test]
fn unequal_costs_and_a_sparse_grid() {
    let Some(costs) = select("costs_16x16", "--method greedy --use-costs --budget 2") else {
        return;
    };
    assert_eq!(costs["selected"], json!([17, 15, 36, 35, 11]));
    for (key, want) in [
        ("cost", 1.93911168271),
        ("union_error", 0.041431007743749),
        ("o_t", 0.96088831310291),
    ] {
        assert_close(number(&costs[key]), want, 1e-11);
    }
    let office = select("utah_office", "--method greedy --budget 4").unwrap();
    assert_eq!(office["selected"], json!([12, 41, 33, 7]));
    assert_close(number(&office["union_error"]), 3.27390540906538e-4, 1e-11);
    assert_close(
        number(&office["distance_error"]),
        2.01924592117749e-3,
        1e-11,
    );
}

#[test]
fn wifi_survey() {
    let Some(printed) = select(
        "wifi_localization.txt",
        "--method greedy --budget 3 --noise pooled --survey",
    ) else {
        return;
    };
    assert_eq!(printed["selected"], json!([3, 4, 5]));
    assert_close(number(&printed["union_error"]), 0.070194727364346, 1e-11);
    assert_close(number(&printed["o_t"]), 0.93133150284433, 1e-11);
    let path = testing::data("data/ot/wifi_localization.txt").unwrap();
    for (flags, want) in [("--subset 3,4,5", 1908), ("", 1944)] {
        let found = json(
            &format!("ot locate {flags} --noise pooled --survey"),
            &[&path, "--readings".as_ref(), &path],
        );
        let rooms = published("wifi_localization.txt")
            .into_iter()
            .map(|row| row[7].to_string());
        assert_eq!(
            rooms
                .enumerate()
                .filter(|(row, room)| found["results"][row]["label"] == *room)
                .count(),
            want
        );
        assert_eq!(found["validation"]["accuracy"], want as f64 / 2000.0);
    }
}

#[test]
fn beacon_survey() {
    let Some(printed) = select(
        "iBeacon_RSSI_Labeled.csv",
        "--method greedy --budget 5 --missing -200 --floor -100 --noise pooled --survey",
    ) else {
        return;
    };
    assert_eq!(printed["selected"], json!([3, 1, 5, 2, 4]));
    assert_close(number(&printed["union_error"]), 5.3554510357389, 1e-11);
    assert_close(number(&printed["o_t"]), 0.043259414276639, 1e-11);
    // −200 and its strays, such as −199, are found to be "not heard"; the weakest level is then −88.
    let [found, given, floored] = ["", "--missing -200", "--floor -88"].map(|flags| {
        select(
            "iBeacon_RSSI_Labeled.csv",
            &format!("--budget 2 --no-report --noise pooled {flags} --survey"),
        )
        .unwrap()
    });
    assert_eq!(found["union_error"], given["union_error"]);
    assert_eq!(found["union_error"], floored["union_error"]);
}
