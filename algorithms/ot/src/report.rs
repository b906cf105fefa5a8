//! The objectives and the simulated accuracy of a set, or of each of its prefixes.

use crate::{Accuracy, Baselines, Goal, Network, Objective, RadioMap, Rule, Score, Simulation};
use scicube_core::{Real, Result, Watch};
use serde::{Deserialize, Serialize};

/// A user's options for judging a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Judging {
    /// Whether the objectives compare locations by likelihood, or by posterior.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub rule: Rule,
    /// The simulated transmissions; by default 50 a location, from 50,000 to a million.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_000_000)))]
    pub trials: Option<u32>,
    /// The seed of the simulation.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", default_value_t))]
    pub seed: u64,
}

impl Judging {
    pub(crate) fn trials_on(&self, map: &RadioMap) -> usize {
        let usual = (50 * map.means.len()).clamp(50_000, 1_000_000);
        self.trials.map_or(usual, |trials| trials as usize)
    }
}

/// The objectives of one set.
#[derive(Clone, Debug, Serialize)]
pub struct Scores {
    /// [`Objective::UnionError`]
    pub union: Score,
    /// [`Objective::DistanceError`], if the locations have coordinates.
    pub distance: Option<Score>,
    /// [`Objective::Ot`]
    pub o_t: Score,
}

/// How good a set of sensors is.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The set.
    pub sensors: Vec<usize>,
    /// With a goal, for each prefix from the empty one on; else for the whole set alone.
    pub scores: Vec<Scores>,
    /// The transmissions simulated.
    pub trials: usize,
    /// What became of them.
    pub simulation: Simulation,
    /// With a goal.
    pub baselines: Option<Baselines>,
    /// An objective's term for every pair of locations, if it was asked for.
    pub matrix: Option<Vec<Vec<f64>>>,
}

impl<F: Real> Network<'_, F> {
    /// With the goal that the sensors were chosen for, every prefix is scored, beside the baselines.
    pub(crate) fn report(
        &self,
        sensors: &[usize],
        judging: &Judging,
        goal: Option<&Goal>,
        watch: &Watch,
    ) -> Result<Report> {
        let trials = judging.trials_on(&self.model.map);
        let places = self.model.map.locations.as_deref().unwrap_or_default();
        let has_distances = places.iter().any(|place| *place != places[0]);
        let first = if goal.is_some() { 0 } else { sensors.len() };
        let share = 0.4 / (3 * (sensors.len() + 1 - first)) as f64;
        let scores = |count: usize| {
            let score = |number: usize, objective| {
                let from = share * (3 * (count - first) + number) as f64;
                self.score(
                    &sensors[..count],
                    objective,
                    &watch.stage(from, from + share),
                )
            };
            Ok(Scores {
                union: score(0, Objective::UnionError)?,
                distance: has_distances
                    .then(|| score(1, Objective::DistanceError))
                    .transpose()?,
                o_t: score(2, Objective::Ot)?,
            })
        };
        let baselines =
            |goal| self.baselines(goal, sensors, trials, judging.seed, &watch.stage(0.6, 1.0));
        Ok(Report {
            scores: (first..=sensors.len()).map(scores).collect::<Result<_>>()?,
            simulation: self.simulate(sensors, trials, judging.seed, &watch.stage(0.4, 0.6))?,
            baselines: goal.map(baselines).transpose()?,
            sensors: sensors.to_vec(),
            trials,
            matrix: None,
        })
    }
}

impl Report {
    /// The accuracy of a prefix, then that of each baseline.
    pub fn accuracies(&self, count: usize) -> [Option<Accuracy>; 3] {
        let baselines = self.baselines.as_ref();
        [
            Some(self.simulation.prefixes[count]),
            baselines.map(|own| own.random[count]),
            baselines.and_then(|own| Some(own.coverage.as_ref()?[count])),
        ]
    }

    /// The named values of the first `count` sensors; NaN where there is none.
    pub fn values(&self, count: usize) -> Vec<(String, f64)> {
        let Scores {
            union,
            distance,
            o_t,
        } = &self.scores[count + self.scores.len() - 1 - self.sensors.len()];
        let miss = (1.0 + (-o_t.ln_loss).exp()).recip();
        let objectives = [
            ("union_error", union.value),
            ("ln_union_error", union.ln_loss),
            ("o_t_approx", 1.0 - union.value),
            (
                "distance_error",
                distance.map_or(f64::NAN, |score| score.value),
            ),
            ("o_t", o_t.value),
            ("miss", miss),
        ];
        let mut values = Vec::from_iter(objectives.map(|(name, value)| (name.to_owned(), value)));
        for (prefix, accuracy) in ["", "random_", "coverage_"]
            .into_iter()
            .zip(self.accuracies(count))
            .take(if self.baselines.is_some() { 3 } else { 1 })
        {
            for (name, estimate) in [
                ("accuracy", accuracy.map(|own| own.hit_rate)),
                (
                    "error_distance",
                    accuracy.and_then(|own| own.error_distance),
                ),
            ] {
                values.push((
                    format!("{prefix}{name}"),
                    estimate.map_or(f64::NAN, |own| own.mean),
                ));
                values.push((
                    format!("{prefix}{name}_standard_error"),
                    estimate.map_or(f64::NAN, |own| own.standard_error),
                ));
            }
        }
        values
    }
}
