//! Sensor selection against brute force in SciPy and mpmath.

use crate::support::*;
use scicube::Matrix;
use scicube::ot::files::{self as radio, SensorColumns};
use scicube::ot::*;
use scicube::{Device, Precision, Real, Watch, device_tests};
use serde_json::Value;

device_tests!(
    tail_function,
    pair_matrices,
    greedy,
    costs,
    deep_tails,
    localise_online,
    true_accuracy
);

fn rows(case: &str, name: &str) -> Vec<Vec<f64>> {
    radio::read_matrix(&test_data(&format!("ot/{case}/{name}.csv")))
        .unwrap()
        .rows
}

fn load(case: &str) -> (RadioMap, Value) {
    let path = test_data(&format!("ot/{case}"));
    let expected: Value =
        serde_json::from_slice(&std::fs::read(path.join("expected.json")).unwrap()).unwrap();
    let mut map;
    if path.join("hypothesis").exists() {
        map = radio::read_folder(&path).unwrap();
        map.floor = expected["floor"].as_f64();
    } else {
        let sites = radio::read_sites(&path.join("locations.csv"), false).unwrap();
        map = RadioMap::new(
            Matrix::from_iter(rows(case, "means")),
            Matrix::from_iter(rows(case, "cov")),
        );
        (map.locations, map.prior) = (sites.positions, sites.weights);
        map.costs = radio::read_sites(&path.join("sensors.csv"), true)
            .ok()
            .and_then(|sites| sites.weights);
    }
    (map, expected)
}

fn tolerance<F: Real>() -> f64 {
    if F::PRECISION == Precision::F64 {
        1e-11
    } else {
        2e-5
    }
}

fn parsed<T: serde::de::DeserializeOwned + Default>(value: &Value) -> T {
    if value.is_null() {
        T::default()
    } else {
        serde_json::from_value(value.clone()).unwrap()
    }
}

fn goal(run: &Value) -> Goal {
    let mut goal = Goal::new(number(&run["budget"]));
    (goal.method, goal.objective) = (Method::Greedy, parsed(&run["objective"]));
    (goal.required, goal.excluded) = (parsed(&run["required"]), parsed(&run["excluded"]));
    goal
}

#[track_caller]
fn assert_scores<F: Real>(network: &Network<'_, F>, sensors: &[usize], want: &Value) {
    for objective in [
        Objective::UnionError,
        Objective::DistanceError,
        Objective::Ot,
    ] {
        let score = network
            .score(sensors, objective, &Watch::default())
            .unwrap();
        assert_close(
            score.value,
            number(&want[objective.to_string()]),
            tolerance::<F>(),
        );
        if objective == Objective::Ot {
            assert_close(
                1.0 / (1.0 + (-score.ln_loss).exp()),
                number(&want["miss"]),
                tolerance::<F>(),
            );
        }
    }
}

fn tail_function<F: Real>(device: &Device) {
    for row in rows("tail_function", "table") {
        // Between two locations, the union error is g itself.
        let map = RadioMap::new(
            Matrix::from_iter([[0.0], [row[0].sqrt()]]),
            Matrix::from_iter([[1.0]]),
        );
        let score = Network::<F>::new(device, &map, Rule::Ml)
            .unwrap()
            .score(&[0], Objective::UnionError, &Watch::default())
            .unwrap();
        assert_near(
            score.ln_loss,
            row[2],
            8.0 * F::PRECISION.epsilon() * row[2].abs().max(1.0),
        );
    }
}

fn pair_matrices<F: Real>(device: &Device) {
    let (map, expected) = load("pair_matrices");
    let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
    let subset = parsed::<Vec<usize>>(&expected["subset"]);
    assert_scores(&network, &subset, &expected);
    for (name, objective) in [
        ("matrix_approx", Objective::UnionError),
        ("matrix_dist", Objective::DistanceError),
        ("matrix_ot", Objective::Ot),
    ] {
        let got = network.matrix(&subset, objective).unwrap().concat();
        let want = rows("pair_matrices", name).concat();
        assert_eq!(got.len(), want.len());
        got.into_iter()
            .zip(want)
            .for_each(|(got, want)| assert_close(got, want, tolerance::<F>()));
        if let Some(want) = expected["empty_subset"][objective.to_string()].as_f64() {
            assert_close(
                network
                    .score(&[], objective, &Watch::default())
                    .unwrap()
                    .value,
                want,
                tolerance::<F>(),
            );
        }
    }
}

fn greedy<F: Real>(device: &Device) {
    for case in ["greedy_independent", "greedy_correlated"] {
        let ((map, expected), watch) = (load(case), Watch::default());
        for run in expected["runs"].as_array().unwrap() {
            let network = Network::<F>::new(device, &map, parsed(&run["rule"])).unwrap();
            let goal = goal(run);
            let selection = network.select(&goal, &watch).unwrap();
            let steps = run["steps"].as_array().unwrap();
            assert_eq!(
                selection.sensors,
                parsed::<Vec<usize>>(&run["selected"]),
                "{case}, {}",
                goal.objective
            );
            assert_close(
                selection.score.value,
                number(&steps[steps.len() - 1][goal.objective.to_string()]),
                tolerance::<F>(),
            );
            steps.iter().enumerate().for_each(|(step, want)| {
                assert_scores(&network, &selection.sensors[..=step], want)
            });
        }
        let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
        let first = parsed::<Vec<usize>>(&expected["runs"][0]["selected"]);
        for (step, row) in rows(case, "scores").iter().enumerate() {
            for (sensor, &want) in row.iter().enumerate().filter(|(_, want)| !want.is_nan()) {
                assert_close(
                    network
                        .score(
                            &[&first[..step], &[sensor]].concat(),
                            Objective::UnionError,
                            &Watch::default(),
                        )
                        .unwrap()
                        .value,
                    want,
                    tolerance::<F>(),
                );
            }
        }
        if let Some(size) = expected["optimum"]["size"].as_f64() {
            let mut goal = Goal::new(size);
            goal.method = Method::Exhaustive;
            let mut found = network.select(&goal, &watch).unwrap();
            found.sensors.sort_unstable();
            assert_eq!(
                found.sensors,
                parsed::<Vec<usize>>(&expected["optimum"]["subset"])
            );
            assert_close(
                found.score.value,
                number(&expected["optimum"]["union_error"]),
                tolerance::<F>(),
            );
        }
    }
}

fn costs<F: Real>(device: &Device) {
    let (map, expected) = load("costs");
    let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
    for run in expected["runs"].as_array().unwrap() {
        let mut goal = goal(run);
        goal.use_costs = true;
        let selection = network.select(&goal, &Watch::default()).unwrap();
        let winner = &run[run["winner"].as_str().unwrap()];
        assert_eq!(selection.sensors, parsed::<Vec<usize>>(&run["selected"]));
        assert_close(selection.cost, number(&winner["cost"]), 1e-12);
        assert_scores(
            &network,
            &selection.sensors,
            winner["steps"].as_array().unwrap().last().unwrap(),
        );
    }
}

fn deep_tails<F: Real>(device: &Device) {
    let (map, expected) = load("deep_tails");
    let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
    let mut goal = goal(&expected);
    // So deep in the tails, 1 − O_T is the union error.
    for objective in [Objective::UnionError, Objective::Ot] {
        goal.objective = objective;
        let sensors = network.select(&goal, &Watch::default()).unwrap().sensors;
        assert_eq!(sensors, parsed::<Vec<usize>>(&expected["selected"]));
        for (step, want) in expected["steps"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .skip(usize::from(objective == Objective::Ot))
        {
            assert_close(
                network
                    .score(&sensors[..=step], objective, &Watch::default())
                    .unwrap()
                    .ln_loss,
                number(&want["ln_union_error"]),
                tolerance::<F>(),
            );
        }
    }
}

fn localise_online<F: Real>(device: &Device) {
    let (map, expected) = load("localise_online");
    let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
    let count = map.covariance.len();
    let readings = radio::read_readings(
        &test_data("ot/localise_online/readings.csv"),
        &SensorColumns::new(count, Vec::new()),
        &[],
    )
    .unwrap()
    .rows;
    let (of_logs, of_bits) = if F::PRECISION == Precision::F64 {
        (1e-9, 1e-7)
    } else {
        (1e-3, 1e-4)
    };
    let fixes = network.locate(&readings, 2, &Watch::default()).unwrap();
    assert_eq!(
        Vec::from_iter(fixes.iter().map(|fix| fix.best[0].0)),
        parsed::<Vec<usize>>(&expected["map"])
    );
    for (row, want) in rows("localise_online", "ln_posterior")
        .into_iter()
        .enumerate()
    {
        network
            .ln_posterior(&readings[row])
            .unwrap()
            .into_iter()
            .zip(want)
            .for_each(|(got, want)| assert_near(got, want, of_logs * want.abs().max(1.0)));
        fixes[row]
            .mean
            .unwrap()
            .into_iter()
            .zip(numbers(&expected["posterior_mean_xy"][row]))
            .for_each(|(got, want)| assert_near(got, want, of_logs));
    }
    let mut known = vec![f64::NAN; count];
    for step in expected["online"].as_array().unwrap() {
        for (got, want) in network
            .information(&known)
            .unwrap()
            .into_iter()
            .zip(step["information_bits"].as_array().unwrap())
        {
            assert_near(got.unwrap_or(-1.0), want.as_f64().unwrap_or(-1.0), of_bits);
        }
        let sensor: usize = parsed(&step["sensor"]);
        known[sensor] = readings[0][sensor];
        let (location, probability) = network
            .locate(&Matrix::from_iter([&known]), 1, &Watch::default())
            .unwrap()[0]
            .best[0];
        assert_eq!(location, parsed::<usize>(&step["map"]));
        assert_close(probability, number(&step["map_probability"]), of_logs);
    }
}

fn true_accuracy<F: Real>(device: &Device) {
    let (map, expected) = load("true_accuracy");
    let network = Network::<F>::new(device, &map, Rule::Ml).unwrap();
    let simulation = network
        .simulate(&[0, 1, 2], 100_000, 0, &Watch::default())
        .unwrap();
    for want in expected["subsets"].as_array().unwrap() {
        let subset: Vec<usize> = parsed(&want["subset"]);
        assert_scores(&network, &subset, want);
        let got = simulation.prefixes[subset.len()].hit_rate;
        let want = number(&want["accuracy"]);
        assert_near(got.mean, want, 4.0 * got.standard_error);
        assert_close(got.standard_error, (want * (1.0 - want) / 1e5).sqrt(), 0.05);
    }
}
