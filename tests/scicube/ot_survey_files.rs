//! Surveys as they are collected, and their plots.

use crate::support::*;
use scicube::ot::sample;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

fn run(line: &str) -> Value {
    json(&untidy("ot", &format!("ot {line}")), &[])
}

/// With each `@name` a file in `folder`.
fn within(folder: &TempDir, line: &str) -> String {
    format!(
        "ot {}",
        line.replace('@', &format!("{}/", folder.path().display()))
    )
}

/// Nine rooms' samples: each one's room, and the name and level of each sensor that heard it.
fn scans() -> Vec<(usize, Vec<(String, f64)>)> {
    let mut truth = sample::building(3, 4, 1);
    truth.floor = Some(-64.0);
    let survey = sample::visit(&truth, 5, 0);
    let heard = |row: &[f64]| {
        let named = row
            .iter()
            .enumerate()
            .map(|(own, level)| (format!("ap{}_{}", own / 2, own % 2), level.round()));
        Vec::from_iter(named.filter(|own| own.1.is_finite()))
    };
    let all = survey
        .locations
        .into_iter()
        .zip(survey.readings.iter().map(heard));
    all.filter(|own| !own.1.is_empty()).collect()
}

const SENSORS: [&str; 4] = ["ap0_0", "ap0_1", "ap1_0", "ap1_1"];

fn cells(heard: &[(String, f64)]) -> String {
    let cell = |name: &str| {
        heard
            .iter()
            .find(|own| own.0 == name)
            .map_or(String::new(), |own| own.1.to_string())
    };
    SENSORS.map(cell).join(",")
}

#[test]
fn logs_give_what_one_table_gives() {
    let folder = tempdir().unwrap();
    let (mut table, mut log) = (
        format!("x,y,{}\n", SENSORS.join(",")),
        "time,room,BSSID,RSSI_dBm\n".to_owned(),
    );
    let mut rooms = vec!["scan,mac,rssi\n".to_owned(); 9];
    for (number, (room, heard)) in scans().iter().enumerate() {
        table += &format!("{},{},{}\n", room % 3 * 3, room / 3 * 3, cells(heard));
        for (sensor, level) in heard {
            log += &format!("{number},Room {room},{sensor},{level}\n");
            rooms[*room] += &format!("{number},{sensor},{level}\n");
        }
    }
    std::fs::create_dir(folder.path().join("logs")).unwrap();
    for (room, text) in rooms.iter().enumerate() {
        file(&folder, &format!("logs/room{room}.csv"), text);
    }
    let places = (0..9)
        .rev()
        .map(|room| format!("ROOM {room},{},{}\n", room % 3 * 3, room / 3 * 3));
    file(
        &folder,
        "places.csv",
        &format!("name,x,y\n{}", String::from_iter(places)),
    );
    file(
        &folder,
        "table.csv",
        &format!("{table}Total,,-900,-800,-900,-700\n"),
    );
    file(&folder, "log.csv", &log);
    let run = |line: &str| json(&within(&folder, line), &[]);
    let want = run("select --budget 3 --survey @table.csv");
    let located = run("locate --survey @table.csv --readings @table.csv")["validation"].take();
    assert_eq!(located["rows"], scans().len());
    for survey in ["@logs", "@log.csv"] {
        let map = format!("--survey {survey} --locations @places.csv");
        let got = run(&format!("select --budget 3 {map}"));
        assert_eq!(got["selected_names"], want["selected_names"]);
        assert_close(
            number(&got["error_distance"]),
            number(&want["error_distance"]),
            1e-9,
        );
        let got = run(&format!("locate --readings @log.csv {map}"))["validation"].take();
        for key in ["accuracy", "mean_probability", "error_distance"] {
            assert_close(number(&got[key]), number(&located[key]), 1e-4);
        }
    }

    file(
        &folder,
        "sensors.csv",
        "name,device\nap1_1,b\nap0_0,a\nap1_0,b\nap0_1,a\n",
    );
    for devices in ["--channel-separator _", "--sensors @sensors.csv"] {
        let got = run(&format!(
            "select --budget 1 --survey @table.csv --require AP1_1 {devices}"
        ));
        assert_eq!(got["selected_names"], json!(["ap1_0", "ap1_1"]));
    }
    file(&folder, "few.csv", "name,x,y\nroom0,0,0\n");
    file(&folder, "east.csv", "lon,a\n10.1,-50\n10.2,-60\n");
    for (line, cause) in [
        ("score --survey @table.csv --subset ap7", "no sensor `ap7`"),
        (
            "score --survey @table.csv --channel-separator :",
            "separator",
        ),
        (
            "score --survey @logs --locations @few.csv",
            "one row for `room1`",
        ),
        (
            "score --survey @table.csv @log.csv",
            "as the first file does",
        ),
        ("score --survey @east.csv", "no latitude"),
    ] {
        assert_refused(&within(&folder, line), &[], cause);
    }
}

#[test]
fn degrees_give_errors_in_metres() {
    let error = |line: &str| number(&run(line)["error_distance"]);
    assert_near(
        error("score --survey @degrees.csv --noise pooled"),
        0.749,
        0.005,
    );
    assert_close(
        error("score --survey @degrees.csv"),
        error("score --survey @survey.csv"),
        0.05,
    );
    let found = run("locate --survey @degrees.csv --readings @degrees.csv");
    assert_eq!(found["results"][0]["position"], json!([10.0, 60.0, 0.0]));
    assert_near(number(&found["results"][0]["mean"][1]), 60.0, 4e-5);
    assert!((0.3..1.2).contains(&number(&found["validation"]["error_distance"])));
    // Metres are no true places on a map in degrees.
    assert!(run("locate --survey @degrees.csv --readings @survey.csv")["validation"].is_null());
}

#[test]
fn floors_have_heights_and_a_missing_fix_is_no_place() {
    let folder = tempdir().unwrap();
    let rows = "40.0,3.0,G,-50\n40.0,3.0,G,-52\n40.0,3.0,2F,-70\n40.0,3.0,2F,-71\n40.0,3.0,B1,-90\n40.0,3.0,B1,-88\n0,0,G,-60\n";
    file(&folder, "survey.csv", &format!("Lat,Lng,floor,a\n{rows}"));
    let found = json(
        &within(
            &folder,
            "locate --survey @survey.csv --readings @survey.csv --floor-height 4",
        ),
        &[],
    );
    let heights = [0, 2, 4].map(|row| number(&found["results"][row]["position"][2]));
    assert_eq!(heights, [0.0, 8.0, -4.0]);
    let own = &found["validation"];
    assert_eq!(
        [&own["rows"], &own["floor_accuracy"], &own["error_distance"]].map(number),
        [6.0, 1.0, 0.0]
    );
}

#[test]
fn labels_that_differ_only_in_form_are_one() {
    let error =
        number(&run("select --survey @label-case.csv --budget 2 --noise pooled")["union_error"]);
    assert_near(error, 0.103, 0.001);
    let folder = tempdir().unwrap();
    let text = "room,a\nCafe\u{301} 1,-50\nCafé 1,-52\nCAFÉ\u{a0}１,-51\ncafé1,-50\nCafé 1,-49\n1 11,-70\n1 11,-72\n11 1,-60\n11 1,-61\nTotal,-517\n";
    file(&folder, "survey.csv", text);
    let found = json(
        &within(
            &folder,
            "locate --survey @survey.csv --readings @survey.csv",
        ),
        &[],
    );
    assert_eq!(found["results"][0]["label"], "Café 1");
    assert_eq!(found["results"][0]["top"].as_array().unwrap().len(), 3);
    assert_eq!(
        [
            &found["validation"]["rows"],
            &found["validation"]["accuracy"]
        ]
        .map(number),
        [9.0, 1.0]
    );
}

#[test]
fn a_noiseless_sensor_and_a_lone_location_are_no_faults() {
    let folder = tempdir().unwrap();
    file(
        &folder,
        "steady.csv",
        "location,a,b\nr1,-50,-60\nr1,-50,-62\nr2,-70,-55\nr2,-70,-58\n",
    );
    file(&folder, "one.csv", "a,b\n-50,-60\n");
    file(&folder, "cov.csv", "1,0\n0,1\n");
    let run = |line: &str| json(&within(&folder, line), &[]);
    assert_eq!(
        run("select --survey @steady.csv --budget 1")["selected_names"],
        json!(["a"])
    );
    let pooled = within(
        &folder,
        "select --survey @steady.csv --budget 1 --noise pooled",
    );
    assert_refused(
        &pooled,
        &[],
        "sensor 0 tells locations apart, yet has no noise;",
    );
    assert_eq!(run("score --means @one.csv --cov @cov.csv")["o_t"], 1.0);
    assert_eq!(
        run("select --means @one.csv --cov @cov.csv --budget 1")["selected"],
        json!([])
    );
}

#[test]
fn plots_show_each_floor_and_the_winner() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("plot.svg");
    let plot = |line: &str| {
        let found = run(&format!(
            "{line} --survey @floors.csv --plot {}",
            path.display()
        ));
        (found, std::fs::read_to_string(&path).unwrap())
    };
    let (found, picture) = plot("locate --readings @floors_reading.csv");
    assert_eq!(found["results"][0]["position"], json!([20.0, 15.0, 4.0]));
    for text in [
        "probability at z = 0",
        "probability at z = 4",
        "ring: likeliest",
        ">0.8<",
    ] {
        assert!(picture.contains(text), "{text}");
    }
    assert!(picture.matches("fill=\"none\"").count() > 1000);
    let (found, picture) = plot("select --budget 2");
    assert!(picture.contains(&format!(">{}<", found["selected"][0])));
    assert!(picture.contains(">held-out error distance<") && picture.contains("coverage"));
}
