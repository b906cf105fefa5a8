//! Sensor selection: what the references do not reach, and bad input.

use crate::support::*;
use scicube::Matrix;
use scicube::ot::*;
use scicube::{
    Algorithm, Case, Device, DeviceKind, Error, Real, SampleSize, Watch, device_tests, testing,
};

device_tests!(
    branch_and_bound_is_exact,
    ties_go_to_the_first_sensor,
    divided_work_gives_the_same_answer
);

fn goal(budget: f64, method: Method) -> Goal {
    let mut goal = Goal::new(budget);
    goal.method = method;
    goal
}

fn on_cpu(map: &RadioMap) -> Result<Network<'_, f64>, Error> {
    Network::new(
        &testing::device(DeviceKind::Cpu, scicube::Precision::F64).unwrap(),
        map,
        Rule::Ml,
    )
}

fn select(map: &RadioMap, goal: &Goal) -> Result<Selection, Error> {
    on_cpu(map)?.select(goal, &Watch::default())
}

fn independent(means: &[&[f64]]) -> RadioMap {
    let count = means[0].len();
    RadioMap::new(
        means.iter().map(|row| row.to_vec()).collect(),
        (0..count)
            .map(|a| Vec::from_iter((0..count).map(|b| f64::from(a == b))))
            .collect(),
    )
}

fn branch_and_bound_is_exact<F: Real>(device: &Device) {
    let objectives = [
        Objective::UnionError,
        Objective::DistanceError,
        Objective::Ot,
    ];
    for (seed, (objective, rule)) in (0..).zip(
        objectives
            .into_iter()
            .flat_map(|objective| [(objective, Rule::Ml), (objective, Rule::Map)]),
    ) {
        let mut case: Case<SensorSelection> = SensorSelection::sample(SampleSize::Small, seed);
        (
            case.params.goal.objective,
            case.params.goal.budget,
            case.params.rule,
        ) = (objective, 9.0, rule);
        case.input = sample::town(11, 25, seed % 3 == 0, seed);
        case.input.prior = Some((0..121).map(|location| f64::from(location % 7)).collect());
        if objective == Objective::UnionError {
            case.input.locations = None;
        }
        let got = case.solve::<F>(device).unwrap();
        let want = SensorSelection::reference(&case).unwrap();
        assert_eq!(got.sensors, want.sensors, "{objective}, {rule:?}");
        assert_eq!(
            SensorSelection::compare(&case, &got, &want, F::PRECISION).fault,
            None
        );
    }
}

fn ties_go_to_the_first_sensor<F: Real>(device: &Device) {
    let first = |map: RadioMap| {
        Network::<F>::new(device, &map, Rule::Ml)
            .unwrap()
            .select(&goal(1.0, Method::Greedy), &Watch::default())
            .unwrap()
            .sensors
    };
    assert_eq!(
        first(independent(&[
            &[0.0, 0.0, 3.3],
            &[0.5, 1.1, 1.1],
            &[1.0, 3.3, 0.0]
        ])),
        [1]
    );
    if device.require(scicube::Precision::F64).is_ok() {
        // f32 cannot tell these two apart.
        assert_eq!(first(independent(&[&[0.0, 0.0], &[1.0, 1.0 + 1e-9]])), [1]);
    }
}

fn divided_work_gives_the_same_answer<F: Real>(device: &Device) {
    let (map, watch) = (sample::town(20, 12, true, 1), Watch::default());
    let [whole, divided] = [
        device.clone(),
        device.with_limits(|limits| (limits.steps_per_unit, limits.buffer_bytes) = (100, 1 << 16)),
    ]
    .map(|device| {
        let network = Network::<F>::new(&device, &map, Rule::Ml).unwrap();
        let selection = network.select(&goal(4.0, Method::Greedy), &watch).unwrap();
        (
            network
                .simulate(&selection.sensors, 3000, 7, &watch)
                .unwrap()
                .prefixes,
            selection,
        )
    });
    assert_eq!((whole.0, whole.1.sensors), (divided.0, divided.1.sensors));
    assert_close(
        divided.1.score.value,
        whole.1.score.value,
        100.0 * F::PRECISION.epsilon(),
    );
}

#[test]
fn exhaustive_search_finds_the_best_set_and_swaps_come_between() {
    let mut gains = 0;
    for seed in 0..6 {
        let mut map = sample::town(7, 9, seed % 2 == 0, seed);
        map.costs = Some(
            (0..9)
                .map(|sensor| 0.5 + 0.125 * f64::from(sensor * 5 % 9))
                .collect(),
        );
        let (network, use_costs) = (on_cpu(&map).unwrap(), seed >= 3);
        let cost = |set: &[usize]| {
            set.iter()
                .map(|&sensor| {
                    if use_costs {
                        map.costs.as_ref().unwrap()[sensor]
                    } else {
                        1.0
                    }
                })
                .sum::<f64>()
        };
        let sets = (0..512)
            .map(|bits| Vec::from_iter((0..9).filter(|sensor| bits >> sensor & 1 == 1)))
            .filter(|set| cost(set) <= 4.0 && !set.contains(&8));
        let least = sets
            .map(|set| {
                network
                    .score(&set, Objective::UnionError, &Watch::default())
                    .unwrap()
                    .value
            })
            .fold(f64::MAX, f64::min);
        let [greedy, best, exhaustive] =
            [Method::Greedy, Method::Best, Method::Exhaustive].map(|method| {
                let mut goal = goal(4.0, method);
                (goal.use_costs, goal.excluded) = (use_costs, vec![8]);
                let found = network.select(&goal, &Watch::default()).unwrap();
                assert!(found.cost == cost(&found.sensors) && found.cost <= 4.0);
                assert_close(
                    found.score.value,
                    network
                        .score(&found.sensors, Objective::UnionError, &Watch::default())
                        .unwrap()
                        .value,
                    1e-12,
                );
                found.score.value
            });
        assert_close(exhaustive, least, 1e-12);
        assert!(best <= greedy * (1.0 + 1e-12) && best >= least * (1.0 - 1e-12));
        gains += usize::from(best < 0.999 * greedy);
    }
    assert!(gains > 0);
}

#[test]
fn selection_says_why_it_stops() {
    let mut map = independent(&[&[0.0, 5.0, 0.0, 7.0], &[1.0, 5.0, 3.0, 7.0]]);
    map.covariance[3][3] = 0.0;
    for method in [Method::Greedy, Method::Best, Method::Exhaustive] {
        let stop = |budget, excluded: &[usize]| {
            let mut goal = goal(budget, method);
            goal.excluded = excluded.to_vec();
            select(&map, &goal)
                .map(|found| (found.sensors, found.stop))
                .unwrap()
        };
        assert_eq!(stop(1.0, &[]), (vec![2], Stop::Budget));
        assert_eq!(stop(4.0, &[]), (vec![2, 0], Stop::NoGain));
        assert_eq!(stop(4.0, &[1, 2, 3]), (vec![0], Stop::NoSensors));
    }
    let mut goal = Goal::new(4.0);
    goal.target = Some(0.1);
    assert_eq!(
        select(&map, &goal)
            .map(|found| (found.sensors, found.stop))
            .unwrap(),
        (vec![2], Stop::Target)
    );
}

#[test]
fn the_unit_of_the_readings_changes_nothing() {
    let map = sample::town(8, 15, true, 2);
    let want = select(&map, &Goal::new(5.0)).unwrap();
    for unit in [1e-20, 1e20] {
        let scaled = |rows: &Matrix, factor: f64| {
            rows.iter()
                .map(|row| Vec::from_iter(row.iter().map(|value| value * factor)))
                .collect()
        };
        let mut other = RadioMap::new(
            scaled(&map.means, unit),
            scaled(&map.covariance, unit * unit),
        );
        other.floor = Some(-80.0 * unit);
        let got = select(&other, &Goal::new(5.0)).unwrap();
        assert_eq!(got.sensors, want.sensors);
        assert_close(got.score.value, want.score.value, 1e-11);
    }
}

#[test]
fn a_simulation_follows_the_prior() {
    let mut map = independent(&[&[0.0], &[2.0]]);
    map.prior = Some(vec![1.0, std::f64::consts::E.powi(2)]);
    map.locations = Some(vec![[0.0; 3], [3.0, 4.0, 0.0]]);
    let simulation = on_cpu(&map)
        .unwrap()
        .simulate(&[0], 200_000, 1, &Watch::default())
        .unwrap();
    // The threshold lies on the first mean, and two deviations below the second.
    assert_near(simulation.by_location[0], 0.5, 0.013);
    assert_near(simulation.by_location[1], 0.97725, 0.0015);
    assert_near(simulation.prefixes[0].hit_rate.mean, 0.880797, 0.003);
    assert_close(
        simulation.prefixes[1].error_distance.unwrap().mean,
        5.0 * (1.0 - simulation.prefixes[1].hit_rate.mean),
        1e-9,
    );
}

#[test]
fn levels_far_apart_give_all_the_information_there_is() {
    let map = independent(&[&[0.0, 0.0], &[1e9, 0.0], &[2e9, 0.0], &[3e9, 0.0]]);
    let bits = on_cpu(&map).unwrap().information(&[f64::NAN; 2]).unwrap();
    assert_near(bits[0].unwrap(), 2.0, 1e-9);
    assert_near(bits[1].unwrap(), 0.0, 1e-9);
}

#[test]
fn a_survey_pools_its_covariance() {
    let survey = Survey {
        readings: Matrix::from_iter([[1.0, 4.0], [3.0, 8.0], [9.0, f64::NAN], [9.0, -5.0]]),
        locations: vec![0, 0, 1, 1],
        ..Survey::default()
    };
    let fitting = Fitting {
        floor: Some(0.0),
        noise: scicube::ot::Noise::Pooled,
        shrinkage: Some(0.25),
        least_variance: 1.5,
        ..Fitting::default()
    };
    let map = survey
        .fit::<f64>(&Device::auto().unwrap(), &fitting, &Watch::default())
        .unwrap()
        .map;
    assert_eq!(map.means, Matrix::from_iter([[2.0, 6.0], [9.0, 0.0]]));
    assert_eq!(map.covariance, Matrix::from_iter([[1.5, 1.5], [1.5, 4.0]]));
}

#[test]
fn bad_maps_and_goals_are_refused() {
    type Change = fn(&mut RadioMap, &mut Goal);
    let cases: [(Change, &str); 16] = [
        (
            |map, _| {
                map.covariance =
                    Matrix::from_iter([[1.0, 0.9, 0.9], [0.9, 1.0, -0.9], [0.9, -0.9, 1.0]])
            },
            "semi-definite: sensor 2",
        ),
        (|map, _| map.covariance[1][1] = -1.0, "variance of sensor 1"),
        (|map, _| map.covariance[0][2] = 0.5, "symmetric"),
        (|map, _| map.covariance[1][1] = 0.0, "singular: sensor 1"),
        (
            |map, _| map.covariance = Matrix::from_iter([[1.0; 3]; 3]),
            "singular",
        ),
        (
            |map, _| map.covariance = Matrix::from_iter([[1.0, 0.0], [0.0, 1.0]]),
            "transpose",
        ),
        (
            |map, _| map.means[1][2] = f64::NAN,
            "sensor 2 at location 1",
        ),
        (|map, _| map.means[1][2] = 1e30, "levels of sensor 2"),
        (
            |map, _| map.prior = Some(vec![1.0; 3]),
            "2 locations, but 3",
        ),
        (|map, _| map.prior = Some(vec![0.0; 2]), "prior is 0"),
        (
            |map, _| map.costs = Some(vec![1.0, 0.0, 1.0]),
            "cost of sensor 1",
        ),
        (|_, goal| goal.use_costs = true, "the map has none"),
        (
            |_, goal| goal.objective = Objective::DistanceError,
            "coordinates",
        ),
        (
            |_, goal| goal.required = vec![0, 1, 2],
            "more than the budget",
        ),
        (
            |_, goal| (goal.required, goal.excluded) = (vec![1], vec![1]),
            "both",
        ),
        (|_, goal| goal.budget = 1.5, "whole number"),
    ];
    for (change, cause) in cases {
        let mut map = independent(&[&[0.0, 0.0, 0.0], &[1.0, 2.0, 3.0]]);
        let mut goal = Goal::new(2.0);
        change(&mut map, &mut goal);
        assert!(
            matches!(select(&map, &goal), Err(Error::Input(message)) if message.to_string().contains(cause)),
            "{cause}: {:?}",
            select(&map, &goal)
        );
    }
    assert!(
        select(
            &sample::town(4, 100, false, 0),
            &goal(20.0, Method::Exhaustive)
        )
        .unwrap_err()
        .to_string()
        .contains("exhaustive")
    );
}
