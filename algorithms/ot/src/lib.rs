//! Choose the sensors that best localise a transmitter, and localise it.
//!
//! A [`RadioMap`], given or fitted to a [`Survey`], becomes a [`Network`] on a device. That can
//! [`select`](Network::select) sensors, [`score`](Network::score) and [`simulate`](Network::simulate) a
//! set, [`locate`](Network::locate) from readings, and tell each further sensor's
//! [`information`](Network::information). O_T is the name of an objective, not of optimal transport.
//!
//! ```
//! use scicube_ot::{Goal, Network, Rule, sample};
//!
//! # fn main() -> scicube_core::Result<()> {
//! let (map, watch) = (sample::town(10, 30, true, 0), Default::default());
//! let network = Network::<f32>::new(&scicube_core::Device::auto()?, &map, Rule::Ml)?;
//! let chosen = network.select(&Goal::new(8.0), &watch)?;
//! let trials = network.simulate(&chosen.sensors, 10_000, 0, &watch)?;
//! assert!(trials.prefixes[8].hit_rate.mean > 0.9);
//! # Ok(())
//! # }
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod baselines;
mod exhaustive;
mod goal;
mod information;
mod kernels;
mod limits;
mod locate;
mod map;
mod matrix;
mod network;
mod not_heard;
mod order;
mod progress;
mod race;
mod reference;
pub mod sample;
mod select;
mod simulate;
mod survey;
mod sweep;
mod unheard;
mod whitening;

pub use baselines::Baselines;
pub use goal::{Goal, Method, Objective, Rule, Score, Selection, Stop};
pub use locate::Fix;
pub use map::RadioMap;
pub use network::Network;
pub use not_heard::NotHeard;
pub use simulate::{Accuracy, Estimate, Simulation};
pub use survey::Survey;

use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch,
};
use serde::{Deserialize, Serialize};

/// Sensor selection, as an [`Algorithm`]. Its reference is greedy selection by count.
pub struct SensorSelection;

/// The options of [`SensorSelection`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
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

    fn plan<F: Real>(device: &Device, params: &Params, (): &()) -> Result<Plan> {
        Self::require::<F>(device)?;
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
        let [locations, sensors] =
            [case.input.means.len(), case.input.covariance.len()].map(|count| count as u64);
        // The chosen and the candidates' columns, and their sums; near ties take them in f64 too.
        Cost::new(
            locations * locations / 2 * sensors * (case.params.goal.budget as u64).min(sensors),
            2 * 8 * (locations + 32) * (3 * sensors + 16)
                + 2 * (locations * locations * sensors / 4).min(sweep::MOST_SLICE_BYTES as u64),
        )
    }

    fn compare(
        case: &Case<Self>,
        got: &Selection,
        want: &Selection,
        precision: Precision,
    ) -> Verdict {
        let (Params { goal, rule }, tolerance) = (
            &case.params,
            if precision == Precision::F64 {
                1e-11
            } else {
                2e-5
            },
        );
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

    fn findings(size: SampleSize, seed: u64, selection: &Selection) -> Vec<Finding> {
        let case = Self::sample(size, seed);
        let checked = (size != SampleSize::Large)
            .then(|| Self::reference(&case).ok())
            .flatten();
        let beside = |truth: Selection| {
            let sensors = (1..)
                .zip(truth.sensors.iter().zip(&selection.sensors))
                .take(3);
            let sensors = sensors.map(|(step, (&truth, &found))| {
                Finding::new(
                    format!("sensor of step {step}, by brute force"),
                    truth as f64,
                    found as f64,
                )
            });
            sensors
                .chain([Finding::new(
                    "union error, by brute force",
                    truth.score.value,
                    selection.score.value,
                )])
                .collect()
        };
        checked.map(beside).unwrap_or_default()
    }
}
