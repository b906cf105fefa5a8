//! The objectives and the simulated accuracy of each prefix of a set, as `select` and `score` show them.

use super::map::Given;
use super::plot;
use crate::{Report, Score};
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
        if session.wants_plot() {
            let curve = |which: usize| {
                (0..=self.sensors.len())
                    .map(|count| self.accuracies(count)[which].map(|own| own.hit_rate.mean))
                    .collect()
            };
            let panels = vec![
                plot::over_locations(
                    &given.surveyed.map,
                    &self.simulation.by_location,
                    "accuracy",
                    &self.sensors,
                ),
                plot::against_budget([0, 1, 2].map(curve)),
            ];
            session.draw(panels.len(), panels)?;
        }
        Ok(())
    }

    pub(super) fn text(&self, given: &Given) -> String {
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
