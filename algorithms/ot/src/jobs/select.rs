//! `ot`

use crate::{Goal, Method, Network, Objective, RadioMap, Rule, Selection, reference, sample};
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Sweep,
    Variant, Verdict, Watch,
};
use serde::{Deserialize, Serialize};

/// The chosen and the candidates' columns, and their sums; near ties take them in f64 too.
pub(super) fn peak_bytes(map: &RadioMap) -> u64 {
    let [locations, sensors] = map.shape();
    2 * 8 * (locations + 32) * (3 * sensors + 16)
        + 2 * (locations * locations * sensors / 4).min(scicube_core::Limits::BATCH_BUDGET as u64)
}

/// Sensor selection, as an [`Algorithm`]. Its reference is greedy selection by count.
pub struct SensorSelection;

/// The options of [`SensorSelection`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Params {
    /// What to select.
    pub goal: Goal,
    /// How locations are compared.
    pub rule: Rule,
}

/// What [`SensorSelection`] keeps between maps.
pub struct Plan(Device, Params);

impl Algorithm for SensorSelection {
    const NAME: &'static str = "ot";
    const SUMMARY: &'static str =
        "O_T sensor selection: the sensors that best localise a transmitter";
    const LEAST_PRECISION: Option<(Precision, &str)> = Some((
        Precision::F32,
        "half precision cannot hold the small chances of error that tell sensors apart",
    ));

    type Params = Params;
    type Setup = ();
    type Input = RadioMap;
    type Output = Selection;
    type Plan<F: Real> = Plan;

    scicube_core::compile_here!();

    fn plan<F: Real>(device: &Device, params: &Params, (): &()) -> Result<Plan> {
        Ok(Plan(device.clone(), params.clone()))
    }

    fn run<F: Real>(
        Plan(device, params): &mut Plan,
        map: &RadioMap,
        watch: &Watch,
    ) -> Result<Selection> {
        Network::<F>::new(device, map, params.rule)?.select(&params.goal, watch)
    }

    fn reference(case: &Case<Self>) -> Result<Selection> {
        let Params { goal, rule } = &case.params;
        case.input.check(|| Ok(()))?;
        let is_plain = goal.method == Method::Greedy
            && !goal.use_costs
            && goal.target.is_none()
            && goal
                .required
                .iter()
                .all(|&sensor| sensor < case.input.covariance.len());
        let selection = is_plain
            .then(|| reference::greedy(&case.input, goal, *rule))
            .flatten();
        selection.ok_or_else(|| Error::input("the reference is greedy selection by count, with no target, on a covariance that is not singular"))
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (side, sensors, budget) = match size {
            SampleSize::Tiny => (2, 3, 2.0),
            SampleSize::Small => (7, 16, 6.0),
            SampleSize::Medium => (16, 40, 8.0),
            SampleSize::Large => (64, 100, 40.0),
        };
        let goal = Goal {
            objective: Objective::UnionError,
            method: Method::Greedy,
            ..Goal::new(budget)
        };
        Case {
            params: Params {
                goal,
                rule: Rule::Ml,
            },
            setup: (),
            input: sample::town(side, sensors, true, seed),
        }
    }

    fn cost(case: &Case<Self>, _: Precision) -> Cost {
        let [locations, sensors] = case.input.shape();
        Cost::new(
            locations * locations / 2 * sensors * (case.params.goal.budget as u64).min(sensors),
            peak_bytes(&case.input),
        )
    }

    fn compare(
        case: &Case<Self>,
        got: &Selection,
        want: &Selection,
        precision: Precision,
    ) -> Verdict {
        let Params { goal, rule } = &case.params;
        let tolerance = reference::tolerance(precision);
        let error = |other: f64| (got.score.ln_loss - other).abs() / other.abs().max(1.0);
        // Near ties may give another set, which must then be as good as it claims.
        let own = reference::score(&case.input, &got.sensors, goal.objective, *rule)
            .map_or(f64::NAN, |score| score.ln_loss);
        Verdict::within("the objective", error(want.score.ln_loss), tolerance).and(Verdict::within(
            "the chosen set's objective",
            error(own),
            tolerance,
        ))
    }

    fn quantities(selection: &Selection) -> Vec<Vec<f64>> {
        vec![vec![selection.score.ln_loss]]
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        // The chances of error fall as e^(−1/noise²).
        let scale = |case: &mut Case<Self>, noise: f64| {
            let entries = case.input.covariance.iter_mut().flatten();
            entries.for_each(|entry| *entry *= (noise / 1.5).powi(2));
        };
        let noises = [0.03, 0.3, 3.0, 30.0, 300.0];
        vec![Sweep::new("noise (dB)", SampleSize::Small, noises, scale)]
    }

    fn findings(size: SampleSize, seed: u64, selection: &Selection) -> Vec<Finding> {
        let truth = (size != SampleSize::Large).then(|| Self::reference(&Self::sample(size, seed)));
        let truth = truth.and_then(Result::ok);
        let sensor = |(step, &found): (usize, &usize)| {
            let truth = truth.as_ref().and_then(|truth| truth.sensors.get(step));
            Finding::new(
                format!("sensor of step {}, by brute force", step + 1),
                truth.map_or(f64::NAN, |&truth| truth as f64),
                found as f64,
            )
        };
        let error = Finding::new(
            "union error, by brute force",
            truth.as_ref().map_or(f64::NAN, |truth| truth.score.value),
            selection.score.value,
        );
        (selection
            .sensors
            .iter()
            .enumerate()
            .map(sensor)
            .chain([error]))
        .collect()
    }

    fn workloads() -> Vec<Variant<Self>> {
        let town = |side, sensors, is_correlated, budget| {
            let goal = Goal {
                method: Method::Greedy,
                ..Goal::new(budget)
            };
            let params = Params {
                goal,
                ..Params::default()
            };
            Case::new(params, (), sample::town(side, sensors, is_correlated, 0))
        };
        vec![
            Variant::new("correlated", move || town(40, 200, true, 20.0)),
            Variant::new("large", move || town(64, 100, false, 40.0)),
        ]
    }
}
