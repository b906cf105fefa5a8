//! The objectives and the simulated accuracy of each prefix of a set, as `select` and `score` show them.

use super::map::Given;
use super::plot;
use clap::ValueEnum;
use scicube_cli::{Outcome, Session, Table, figure, rounded};
use scicube_core::{Real, Watch};
use scicube_formats::output::Column;
use scicube_ot::{Accuracy, Baselines, Goal, Network, Objective, Rule, Score, Simulation};
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum ObjectiveName {
    UnionError,
    DistanceError,
    #[value(name = "o_t")]
    Ot,
}

impl From<ObjectiveName> for Objective {
    fn from(name: ObjectiveName) -> Self {
        match name {
            ObjectiveName::UnionError => Self::UnionError,
            ObjectiveName::DistanceError => Self::DistanceError,
            ObjectiveName::Ot => Self::Ot,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum RuleName {
    Ml,
    Map,
}

#[derive(clap::Args)]
pub struct Judging {
    /// Whether the objectives compare locations by likelihood, or by posterior
    #[arg(long, default_value = "ml")]
    rule: RuleName,
    /// The simulated transmissions [default: 50 a location, from 50,000 to a million]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_000_000))]
    trials: Option<u32>,
    /// Of the simulation
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
}

/// The values of one set. That of distance needs coordinates.
struct Scores {
    union: Score,
    distance: Option<Score>,
    o_t: Score,
}

pub struct Report {
    sensors: Vec<usize>,
    /// For each prefix from the empty one on, or for the whole set alone.
    scores: Vec<Scores>,
    trials: usize,
    simulation: Simulation,
    baselines: Option<Baselines>,
}

impl Judging {
    pub fn rule(&self) -> Rule {
        match self.rule {
            RuleName::Ml => Rule::Ml,
            RuleName::Map => Rule::Map,
        }
    }

    /// With the goal that the sensors were chosen for, every prefix is scored, beside the baselines.
    pub fn report<F: Real>(
        &self,
        given: &Given,
        network: &Network<'_, F>,
        sensors: &[usize],
        goal: Option<&Goal>,
        watch: &Watch,
    ) -> Outcome<Report> {
        let trials = self.trials.map_or(
            (50 * given.map.means.len()).clamp(50_000, 1_000_000),
            |trials| trials as usize,
        );
        let has_distances = given
            .map
            .locations
            .as_ref()
            .is_some_and(|places| places.iter().any(|place| *place != places[0]));
        let first = if goal.is_some() { 0 } else { sensors.len() };
        let share = 0.4 / (3 * (sensors.len() + 1 - first)) as f64;
        let scores = |count: usize| -> Outcome<Scores> {
            let score = |number: usize, objective| {
                let from = share * (3 * (count - first) + number) as f64;
                network.score(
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
        Ok(Report {
            scores: (first..=sensors.len())
                .map(scores)
                .collect::<Outcome<_>>()?,
            simulation: network.simulate(sensors, trials, self.seed, &watch.stage(0.4, 0.6))?,
            baselines: goal
                .map(|goal| {
                    network.baselines(goal, sensors, trials, self.seed, &watch.stage(0.6, 1.0))
                })
                .transpose()?,
            sensors: sensors.to_vec(),
            trials,
        })
    }
}

impl Report {
    /// The accuracy of a prefix, then that of each baseline.
    fn accuracies(&self, count: usize) -> [Option<Accuracy>; 3] {
        let baselines = self.baselines.as_ref();
        [
            Some(self.simulation.prefixes[count]),
            baselines.map(|own| own.random[count]),
            baselines.and_then(|own| Some(own.coverage.as_ref()?[count])),
        ]
    }

    /// The named values of the first `count` sensors; NaN where there is none.
    fn values(&self, count: usize) -> Vec<(String, f64)> {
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

    fn object(&self, count: usize) -> Map<String, Value> {
        self.values(count)
            .into_iter()
            .map(|(name, value)| (name, json!(value)))
            .collect()
    }

    /// Adds the whole set's values to a command's JSON.
    pub fn add_fields(&self, fields: &mut Value) {
        self.object(self.sensors.len())
            .into_iter()
            .for_each(|(name, value)| fields[name] = value);
        fields["trials"] = json!(self.trials);
        fields["accuracy_by_location"] = json!(self.simulation.by_location);
        if self.baselines.is_some() {
            let step = |(count, sensor)| {
                Value::Object(
                    [("sensor".to_owned(), json!(sensor))]
                        .into_iter()
                        .chain(self.object(count))
                        .collect(),
                )
            };
            fields["steps"] = (1..).zip(&self.sensors).map(step).collect();
        }
    }

    /// A row for each step.
    pub fn set_steps_table(&self, session: &mut Session) -> Outcome {
        let rows = Vec::from_iter((0..=self.sensors.len()).map(|count| self.values(count)));
        let sensors = Vec::from_iter(self.sensors.iter().map(|&sensor| sensor as f64));
        let columns = Vec::from_iter(
            (0..rows[0].len())
                .map(|column| Vec::from_iter(rows[1..].iter().map(|row| row[column].1))),
        );
        let named = rows[0]
            .iter()
            .zip(&columns)
            .map(|((name, _), values)| (name.as_str(), Column::Numbers(values)));
        session.set_table(&Vec::from_iter(
            [("sensor", Column::Numbers(&sensors))]
                .into_iter()
                .chain(named),
        ))
    }

    pub fn by_location(&self) -> &[f64] {
        &self.simulation.by_location
    }

    pub fn set_plot(&self, given: &Given, session: &mut Session) -> Outcome {
        if let Some(path) = session.plot_path() {
            let curve = |which: usize| {
                (0..=self.sensors.len())
                    .map(|count| self.accuracies(count)[which].map(|own| own.hit_rate.mean))
                    .collect()
            };
            let panels = vec![
                plot::over_locations(&given.map, self.by_location(), "accuracy", &self.sensors),
                plot::against_budget([0, 1, 2].map(curve)),
            ];
            let image = figure::render(path, panels.len(), panels)?;
            session.set_plot(image);
        }
        Ok(())
    }

    pub fn text(&self, given: &Given) -> String {
        let (has_steps, last) = (self.baselines.is_some(), self.sensors.len());
        let header = [
            "sensor",
            "union error",
            "distance error",
            "O_T",
            "accuracy",
            "error distance",
            "random",
            "coverage",
        ];
        let shown = if has_steps { 0..8 } else { 1..6 };
        let mut table = Table::new(&header[shown.clone()]);
        for (count, scores) in (last + 1 - self.scores.len()..)
            .zip(&self.scores)
            .skip(usize::from(has_steps))
        {
            let (accuracies, own) = (self.accuracies(count), self.simulation.prefixes[count]);
            let hits = |which: usize| {
                accuracies[which].map(|own| {
                    format!(
                        "{:.4} ± {:.4}",
                        own.hit_rate.mean, own.hit_rate.standard_error
                    )
                })
            };
            let cells = [
                count
                    .checked_sub(1)
                    .map(|place| given.sensor_name(self.sensors[place])),
                Some(error_text(&scores.union)),
                scores.distance.as_ref().map(error_text),
                Some(rounded(scores.o_t.value, 6)),
                hits(0),
                own.error_distance.map(|own| {
                    format!(
                        "{} ± {}",
                        rounded(own.mean, 3),
                        rounded(own.standard_error, 1)
                    )
                }),
                hits(1),
                hits(2),
            ];
            table.push(
                cells[shown.clone()]
                    .iter()
                    .map(|cell| cell.clone().unwrap_or("-".to_owned())),
            );
        }
        format!(
            "{table}\nAccuracy is the share of {} simulated transmissions that were placed right. Distances are in the map's unit.\n",
            self.trials
        )
    }
}

/// An error, even one that underflows.
pub fn error_text(score: &Score) -> String {
    if score.value.is_normal() {
        rounded(score.value, 6)
    } else {
        format!("exp({:.2})", score.ln_loss)
    }
}
