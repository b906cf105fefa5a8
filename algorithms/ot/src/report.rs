//! The objectives and the accuracy of a set, or of each of its prefixes.

use crate::purse::Purse;
use crate::survey::HeldOut;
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
    /// The simulated transmissions; by default 50 a location, from 50,000 to a million. For a survey, the most held-out samples; by default 10,000.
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
    /// The transmissions simulated, or the samples held out.
    pub trials: usize,
    /// Whether they are a survey's samples.
    pub is_held_out: bool,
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
        self.model.check_sensors(sensors)?;
        let has_distances = self.model.map.has_distances();
        let first = if goal.is_some() { 0 } else { sensors.len() };
        let scoring = if self.model.map.survey.is_some() {
            0.1
        } else {
            0.4
        };
        let share = scoring / (3 * (sensors.len() + 1 - first)) as f64;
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
        let scores = (first..=sensors.len()).map(scores).collect::<Result<_>>()?;
        let (trials, simulation, baselines) =
            self.try_out(sensors, judging, goal, &watch.stage(scoring, 1.0))?;
        Ok(Report {
            sensors: sensors.to_vec(),
            scores,
            trials,
            is_held_out: self.model.map.survey.is_some(),
            simulation,
            baselines,
            matrix: None,
        })
    }

    /// The number of trials, their outcome and, with a goal, that of the baselines.
    fn try_out(
        &self,
        sensors: &[usize],
        judging: &Judging,
        goal: Option<&Goal>,
        watch: &Watch,
    ) -> Result<(usize, Simulation, Option<Baselines>)> {
        let seed = judging.seed;
        let Some(survey) = &self.model.map.survey else {
            let trials = judging.trials_on(&self.model.map);
            let simulation = self.simulate(sensors, trials, seed, &watch.stage(0.0, 0.3))?;
            let baselines =
                |goal| self.baselines(goal, sensors, trials, seed, &watch.stage(0.3, 1.0));
            return Ok((trials, simulation, goal.map(baselines).transpose()?));
        };
        let implied = match goal {
            None => self.goal_behind(sensors, &watch.standstill())?,
            Some(_) => None,
        };
        let most = judging.trials.map(|trials| trials as usize);
        let held_out = HeldOut::new(
            self,
            survey,
            sensors,
            goal.or(implied.as_ref()),
            most,
            &watch.stage(0.0, 0.7),
        )?;
        let simulation = held_out.of_selected(sensors, &watch.stage(0.7, 0.8))?;
        let judge =
            |sensors: &[usize], samples, watch: &Watch| held_out.of_set(sensors, samples, watch);
        let baselines = |goal| {
            self.baselines_by(
                &judge,
                goal,
                sensors,
                held_out.len(),
                seed,
                &watch.stage(0.8, 1.0),
            )
        };
        Ok((held_out.len(), simulation, goal.map(baselines).transpose()?))
    }

    /// The default goal, if it leads to these very sensors: they then carry its optimism.
    fn goal_behind(&self, sensors: &[usize], watch: &Watch) -> Result<Option<Goal>> {
        let count = Purse::new(&self.model, &Goal::new(1.0))?.cost(sensors);
        if count == 0.0 || sensors.len() == self.model.sensors() {
            return Ok(None);
        }
        let goal = Goal::new(count);
        let chosen = self.select(&goal, watch)?.sensors;
        let is_same =
            chosen.len() == sensors.len() && chosen.iter().all(|own| sensors.contains(own));
        Ok(is_same.then_some(goal))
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
