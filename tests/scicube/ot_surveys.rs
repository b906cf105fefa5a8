//! What a survey promises, against what later readings get.

use crate::support::*;
use scicube::ot::*;
use scicube::{Algorithm, Case, Device, Matrix, Real, Watch, device_tests, testing};
use serde_json::Value;

device_tests!(a_promise_holds_on_another_day);

fn run(line: &str) -> Value {
    json(&untidy("ot", &format!("ot {line}")), &[])
}

fn subset(selection: &Value) -> String {
    let sensors = selection["selected"].as_array().unwrap();
    Vec::from_iter(sensors.iter().map(Value::to_string)).join(",")
}

fn cpu() -> Device {
    testing::device(scicube::DeviceKind::Cpu, scicube::Precision::F64).unwrap()
}

#[track_caller]
fn assert_within_factor(promised: f64, real: f64, factor: f64) {
    assert!(
        promised < factor * real && real < factor * promised,
        "{promised} for {real}"
    );
}

fn fitted<F: Real>(device: &Device, survey: &Survey) -> SurveyedMap {
    survey
        .fit::<F>(device, &Fitting::default(), &Watch::default())
        .unwrap()
}

/// Localises another survey's samples, each raised by its `offset`.
fn located<F: Real>(
    device: &Device,
    map: &SurveyedMap,
    later: &Survey,
    subset: &[usize],
    offset: impl Fn(usize) -> f64,
) -> Located {
    let mut rows = later.readings.clone();
    for (row, levels) in rows.iter_mut().enumerate() {
        levels.iter_mut().for_each(|level| *level += offset(row));
    }
    let truth = |&location: &usize| {
        Some(Truth {
            location: None,
            position: Some(later.positions.as_ref()?[location]),
        })
    };
    let readings = Readings {
        rows,
        truths: later.locations.iter().map(truth).collect(),
        ..Readings::default()
    };
    let params = Locating {
        subset: subset.to_vec(),
        ..Locating::default()
    };
    Case::<Locate>::new(params, map.clone(), readings)
        .solve::<F>(device)
        .unwrap()
}

fn promise<F: Real>(
    device: &Device,
    map: &RadioMap,
    subset: &[usize],
    goal: Option<Goal>,
) -> Accuracy {
    let params = ScoreParams {
        subset: Some(subset.to_vec()),
        goal,
        ..ScoreParams::default()
    };
    let mut plan = Scoring::plan::<F>(device, &params, &()).unwrap();
    let report = Scoring::run::<F>(&mut plan, map, &Watch::default()).unwrap();
    assert!(report.is_held_out);
    report.simulation.prefixes[subset.len()]
}

fn a_promise_holds_on_another_day<F: Real>(device: &Device) {
    let mut truth = sample::building(12, 12, 3);
    truth.floor = Some(-80.0);
    let map = fitted::<F>(device, &sample::visit(&truth, 3, 1));
    let sensors = [0, 2, 3, 5, 7, 8, 11];
    let promised = promise::<F>(device, &map.map, &sensors, None);
    let found = located::<F>(device, &map, &sample::visit(&truth, 3, 2), &sensors, |_| {
        0.0
    });
    let (real, calibration) = (found.validation.unwrap(), found.calibration.unwrap());
    assert_within_factor(
        promised.error_distance.unwrap().mean,
        real.error_distance.unwrap(),
        1.3,
    );
    assert_near(promised.hit_rate.mean, real.accuracy, 0.1);
    assert_near(real.mean_probability, real.accuracy, 0.1);
    assert_eq!(
        (calibration.offset, calibration.is_like_survey),
        (0.0, false)
    );
}

#[test]
fn noise_alone_promises_nothing() {
    let chosen = run("select --survey @survey_noise.csv --budget 15");
    assert_near(number(&chosen["accuracy"]), 0.05, 0.04);
    let scored = run(&format!(
        "score --survey @survey_noise.csv --subset {}",
        subset(&chosen)
    ));
    assert_eq!(scored["accuracy"], chosen["accuracy"]);
    let own = run("locate --survey @survey_noise.csv --readings @survey_noise.csv");
    assert!(number(&own["validation"]["mean_probability"]) < 0.1);
    let pooled = run("select --survey @survey_noise.csv --budget 15 --noise pooled");
    assert_near(number(&pooled["accuracy"]), 0.821, 0.006);
}

#[test]
fn three_samples_a_place_promise_what_they_give() {
    let chosen = run("select --survey @survey_few.csv --budget 20");
    let later = run(&format!(
        "locate --survey @survey_few.csv --readings @test_few.csv --subset {}",
        subset(&chosen)
    ));
    let real = number(&later["validation"]["accuracy"]);
    assert!(real > 0.197);
    assert_near(number(&chosen["accuracy"]), real, 0.07);
}

#[test]
fn a_second_visit_and_a_walk_get_what_was_promised() {
    // The errors are those of the 5 nearest neighbours, by scikit-learn.
    for (survey, readings, neighbours) in [("visit1", "visit2", 5.57), ("walk", "same_power", 2.63)]
    {
        let promised = run(&format!("score --survey @{survey}.csv"));
        let later = run(&format!(
            "locate --survey @{survey}.csv --readings @{readings}.csv"
        ));
        let value = |key: &str| number(&later["validation"][key]);
        assert_within_factor(
            number(&promised["error_distance"]),
            value("error_distance"),
            1.25,
        );
        assert!(value("error_distance").max(value("error_distance_of_mean")) < neighbours);
        assert_near(value("mean_probability"), value("accuracy"), 0.06);
    }
    let pooled = run("locate --survey @visit1.csv --readings @visit2.csv --noise pooled");
    assert_near(number(&pooled["validation"]["accuracy"]), 0.223, 0.001);
    assert_near(number(&pooled["validation"]["error_distance"]), 6.24, 0.01);
}

#[test]
fn a_weaker_transmitter_is_placed_as_well() {
    let [same, weaker] = ["same_power", "weaker"].map(|name| {
        run(&format!(
            "locate --survey @survey.csv --readings @{name}.csv"
        ))
    });
    assert_eq!(same["calibration"]["offset"], 0.0);
    assert_near(number(&weaker["calibration"]["offset"]), -8.0, 0.2);
    for found in [same, weaker] {
        assert!(number(&found["validation"]["accuracy"]) > 0.78);
        assert!(number(&found["validation"]["confident_accuracy"]) > 0.9);
    }
}

#[test]
fn each_row_may_have_its_own_power() {
    let (device, truth) = (cpu(), sample::building(10, 12, 4));
    let (map, later) = (
        fitted::<f64>(&device, &sample::visit(&truth, 3, 1)),
        sample::visit(&truth, 2, 2),
    );
    let steady = located::<f64>(&device, &map, &later, &[], |_| 0.0);
    let varying = located::<f64>(&device, &map, &later, &[], |row| {
        (row * 7 % 31) as f64 - 15.0
    });
    assert!(varying.calibration.unwrap().offset_scatter > 5.0);
    let [steady, varying] =
        [steady, varying].map(|own| own.validation.unwrap().error_distance.unwrap());
    assert!(varying < 1.5 * steady, "{varying} against {steady}");
}

#[test]
fn a_wild_row_leaves_the_others_as_they_were() {
    let (device, truth) = (cpu(), sample::building(8, 8, 4));
    let (map, later) = (
        fitted::<f64>(&device, &sample::visit(&truth, 3, 1)),
        sample::visit(&truth, 1, 2),
    );
    let [clean, wild] = [0.0, -1e9].map(|first| {
        located::<f64>(&device, &map, &later, &[], |row| {
            if row == 0 { first } else { 0.0 }
        })
    });
    for (clean, wild) in clean.fixes.iter().zip(&wild.fixes).skip(1) {
        assert_eq!(clean.best[0].0, wild.best[0].0);
        assert_near(clean.best[0].1, wild.best[0].1, 0.03);
    }
}

#[test]
fn readings_of_the_same_visit_use_its_own_levels() {
    let (device, truth) = (cpu(), sample::building(8, 10, 5));
    let both = sample::visit(&truth, 10, 1);
    let half = |parity: usize| Survey {
        readings: both.readings.iter().skip(parity).step_by(2).collect(),
        locations: both.locations.iter().copied().step_by(2).collect(),
        ..both.clone()
    };
    let found = located::<f64>(
        &device,
        &fitted::<f64>(&device, &half(0)),
        &half(1),
        &[],
        |_| 0.0,
    );
    assert!(found.calibration.unwrap().is_like_survey);
    assert!(found.validation.unwrap().accuracy > 0.95);
}

#[test]
fn a_long_walk_is_gathered_into_cells() {
    let (device, truth) = (cpu(), sample::building(45, 40, 6));
    let map = fitted::<f64>(&device, &sample::visit(&truth, 1, 1));
    assert!((700..=1500).contains(&map.map.means.len()));
    let network = Network::<f32>::new(&device, &map.map, Rule::Ml).unwrap();
    let chosen = network.select(&Goal::new(10.0), &Watch::default()).unwrap();
    assert_eq!(
        (chosen.objective, chosen.sensors.len()),
        (Objective::DistanceError, 10)
    );
    let promised = promise::<f32>(&device, &map.map, &chosen.sensors, Some(Goal::new(10.0)));
    let real = located::<f32>(
        &device,
        &map,
        &sample::visit(&truth, 1, 2),
        &chosen.sensors,
        |_| 0.0,
    );
    assert_within_factor(
        promised.error_distance.unwrap().mean,
        real.validation.unwrap().error_distance.unwrap(),
        1.2,
    );
}

#[test]
fn answers_do_not_depend_on_the_unit_of_the_levels() {
    let mut truth = sample::building(7, 9, 7);
    truth.floor = Some(-75.0);
    let survey = sample::visit(&truth, 4, 1);
    let mut scaled = survey.clone();
    scaled
        .readings
        .iter_mut()
        .flatten()
        .for_each(|level| *level = 1e-3 * *level + 5.0);
    let [own, other] = [survey, scaled].map(|survey| {
        let map = fitted::<f64>(&cpu(), &survey).map;
        let network = Network::<f64>::new(&cpu(), &map, Rule::Ml).unwrap();
        network.select(&Goal::new(4.0), &Watch::default()).unwrap()
    });
    assert_eq!(own.sensors, other.sensors);
    assert_close(own.score.value, other.score.value, 1e-8);
}

#[test]
fn a_devices_channels_are_chosen_together() {
    let mut map = sample::town(6, 12, true, 2);
    let devices = Vec::from_iter((0..12).map(|sensor| sensor % 5));
    map.devices = Some(devices.clone());
    let (network, watch) = (
        Network::<f64>::new(&cpu(), &map, Rule::Ml).unwrap(),
        Watch::default(),
    );
    let channels =
        |chosen: &[usize]| Vec::from_iter((0..12).filter(|&own| chosen.contains(&devices[own])));
    let error = |pair: &[usize; 2]| {
        network
            .score(&channels(pair), Objective::UnionError, &watch)
            .unwrap()
            .value
    };
    let pairs = (0..5).flat_map(|a| (0..a).map(move |b| [a, b]));
    let best = pairs.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
    for method in [Method::Best, Method::Exhaustive] {
        let goal = Goal {
            method,
            ..Goal::new(2.0)
        };
        let mut chosen = network.select(&goal, &watch).unwrap();
        chosen.sensors.sort_unstable();
        assert_eq!((chosen.sensors, chosen.cost), (channels(&best), 2.0));
    }
    let goal = Goal {
        required: vec![6],
        excluded: vec![1],
        ..Goal::new(1.0)
    };
    assert_eq!(network.select(&goal, &watch).unwrap().sensors, [6, 11]);
}

#[test]
fn the_random_baseline_takes_only_sensors_that_hear() {
    let means = (0..4).map(|location| {
        Vec::from_iter((0..20).map(|sensor| f64::from(sensor == 7) * 50.0 * f64::from(location)))
    });
    let noise = (0..20).map(|a| Vec::from_iter((0..20).map(|b| f64::from(a == b))));
    let map = RadioMap::new(means.collect(), Matrix::from_iter(noise));
    let network = Network::<f64>::new(&cpu(), &map, Rule::Ml).unwrap();
    let baselines = network
        .baselines(&Goal::new(1.0), &[7], 1000, 0, &Watch::default())
        .unwrap();
    assert_eq!(baselines.random[1].hit_rate.mean, 1.0);
}

/// Each has the mean error of the 5 nearest neighbours on our own sensors, by scikit-learn, and how far off the promise may be.
#[test]
fn real_surveys_keep_their_promises() {
    for (name, budget, neighbours, factor) in
        [("library", 8, 3.15, 2.0), ("uji_building0", 20, 7.89, 3.0)]
    {
        let path =
            |part: &str| testing::data(&format!("data/ot/fingerprints/{name}_{part}.csv.gz"));
        let (Some(survey), Some(readings)) = (path("train"), path("test")) else {
            return;
        };
        let chosen = json(&format!("ot select --budget {budget} --survey"), &[&survey]);
        let later = json(
            &format!("ot locate --subset {} --survey", subset(&chosen)),
            &[&survey, "--readings".as_ref(), &readings],
        );
        let (own, real) = (
            &later["validation"],
            number(&later["validation"]["error_distance"]),
        );
        assert!(real < neighbours, "{name}: {real}");
        assert_within_factor(number(&chosen["error_distance"]), real, factor);
        assert_near(
            number(&own["mean_probability"]),
            number(&own["accuracy"]),
            0.06,
        );
        assert!(
            own["confident_accuracy"]
                .as_f64()
                .is_none_or(|share| share >= 0.7)
        );
    }
}
