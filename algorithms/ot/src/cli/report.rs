//! The objectives and the accuracy of each prefix of a set, as `select` and `score` show them.

use super::map::Given;
use super::plot::{self, Layer};
use crate::{Accuracy, Report, Score};
use scicube_cli::{Outcome, Session, Table, rounded};
use serde_json::{Map, Value, json};

impl Report {
    fn object(&self, count: usize) -> Map<String, Value> {
        self.values(count)
            .into_iter()
            .map(|(name, value)| (name, json!(value)))
            .collect()
    }

    /// Adds the whole set's values to a command's JSON.
    pub(super) fn add_fields(&self, fields: &mut Value) {
        self.object(self.sensors.len())
            .into_iter()
            .for_each(|(name, value)| fields[name] = value);
        fields["trials"] = json!(self.trials);
        fields["is_held_out"] = json!(self.is_held_out);
        fields["accuracy_by_location"] = json!(self.simulation.by_location);
        fields["error_distance_by_location"] = json!(self.simulation.error_by_location);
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
    pub(super) fn set_steps_table(&self, session: &mut Session) -> Outcome {
        let rows = Vec::from_iter((0..=self.sensors.len()).map(|count| self.values(count)));
        let sensors = Vec::from_iter(self.sensors.iter().map(|&sensor| sensor as f64));
        let columns = Vec::from_iter(
            (0..rows[0].len())
                .map(|column| Vec::from_iter(rows[1..].iter().map(|row| row[column].1))),
        );
        let named = rows[0].iter().map(|own| &own.0[..]).zip(columns);
        session.set_numbers(&Vec::from_iter(
            [("sensor", sensors)].into_iter().chain(named),
        ))
    }

    pub(super) fn set_plot(&self, given: &Given, session: &mut Session) -> Outcome {
        if !session.wants_plot() {
            return Ok(());
        }
        let kind = if self.is_held_out {
            "held-out"
        } else {
            "simulated"
        };
        let accuracy = format!("{kind} accuracy");
        let error = format!("{kind} error distance{}", given.unit().replace('m', "(m)"));
        let curves = |value: fn(Accuracy) -> Option<f64>| {
            [0, 1, 2].map(|which| {
                let counts = 0..=self.sensors.len();
                counts
                    .map(|count| value(self.accuracies(count)[which]?))
                    .collect()
            })
        };
        let budgets = [
            plot::against_budget(&error, curves(|own| Some(own.error_distance?.mean))),
            plot::against_budget(&accuracy, curves(|own| Some(own.hit_rate.mean))),
        ];
        let (name, values) = match &self.simulation.error_by_location {
            Some(errors) if self.is_held_out => (error, errors),
            _ => (accuracy, &self.simulation.by_location),
        };
        let layer = Layer {
            name,
            values,
            sensors: &self.sensors,
            winner: None,
            truth: None,
        };
        let mut panels = plot::over_locations(&given.surveyed.map, &layer);
        panels.extend(budgets.into_iter().flatten());
        session.draw(if panels.len() == 3 { 3 } else { 2 }, panels)
    }

    pub(super) fn text(&self, given: &Given) -> String {
        let (has_steps, last) = (self.baselines.is_some(), self.sensors.len());
        let by_distance = self.is_held_out && self.simulation.error_by_location.is_some();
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
            let hits = |own: Accuracy| {
                format!(
                    "{:.4} ± {:.4}",
                    own.hit_rate.mean, own.hit_rate.standard_error
                )
            };
            let error = |own: Accuracy| {
                let own = own.error_distance?;
                Some(format!(
                    "{} ± {}",
                    rounded(own.mean, 3),
                    rounded(own.standard_error, 1)
                ))
            };
            let baseline = |which: usize| {
                accuracies[which].and_then(|own| {
                    if by_distance {
                        error(own)
                    } else {
                        Some(hits(own))
                    }
                })
            };
            let cells = [
                count
                    .checked_sub(1)
                    .map(|place| given.sensor_name(self.sensors[place])),
                Some(error_text(&scores.union)),
                scores.distance.as_ref().map(error_text),
                Some(rounded(scores.o_t.value, 6)),
                Some(hits(own)),
                error(own),
                baseline(1),
                baseline(2),
            ];
            table.push(
                cells[shown.clone()]
                    .iter()
                    .map(|cell| cell.clone().unwrap_or("-".to_owned())),
            );
        }
        let trials = match self.is_held_out {
            true => "held-out samples",
            false => "simulated transmissions",
        };
        let unit = if given.surveyed.map.in_degrees {
            "metres"
        } else {
            "the map's unit"
        };
        let baselines = match (has_steps, by_distance) {
            (false, _) => "",
            (true, false) => " The baselines are accuracies.",
            (true, true) => " The baselines are error distances.",
        };
        format!(
            "{table}\nAccuracy is the share of {} {trials} that were placed right. Distances are in {unit}.{baselines}\n",
            self.trials
        )
    }
}

/// An error, even one that underflows.
pub fn error_text(score: &Score) -> String {
    if score.value.is_normal() || score.ln_loss == f64::NEG_INFINITY {
        rounded(score.value, 6)
    } else {
        format!("exp({:.2})", score.ln_loss)
    }
}
