//! Periodograms as records of a batch, as JSON and as notes.

use super::source::Source;
use super::{table, text};
use crate::{Params, Periodogram, drift};
use scicube_cli::batch::{Cells, Headers, Record};
use scicube_cli::{Outcome, Session, rounded};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The false-alarm probabilities whose levels are reported.
const LEVELS: [f64; 3] = [0.1, 0.01, 0.001];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    /// 0 if it was not searched.
    pub points: usize,
    dropped_rows: usize,
    sparse_rows: usize,
    frequencies: usize,
    range: [f64; 2],
    has_segments: bool,
    trend: usize,
    is_drifting: bool,
    reached_limit: bool,
}

pub struct Searched {
    pub source: Source,
    pub outcome: Outcome<Periodogram>,
}

impl Searched {
    pub fn record(self, params: &Params, peaks_only: bool, session: &Session) -> Record<Summary> {
        let id = &self.source.id;
        let mut record = Record::<Summary> {
            id: id.clone(),
            ..Record::default()
        };
        record.summary.dropped_rows = self.dropped_rows();
        if session.wants_json() || session.wants_table() {
            record.json = self.json(params).to_string();
        }
        if peaks_only {
            record.table = table::cells(
                self.status(),
                self.outcome.as_ref().ok(),
                params.prewhiten.is_some(),
            );
        }
        match self.outcome {
            // A reader's message names the file already.
            Err(failure) if !self.source.was_read => record.failure = Some(failure.to_string()),
            Err(failure) => record.failure = Some(failure.about(id).to_string()),
            Ok(found) => {
                record.lines = text::lines(id, &found);
                record.details = text::details(&self.source, &found, params);
                let waves = &found.fit.waves;
                record.summary = Summary {
                    points: found.points,
                    sparse_rows: found.dropped_rows,
                    frequencies: found.grid.count(),
                    range: [found.grid.min_frequency(), found.grid.max_frequency()],
                    has_segments: waves.windows(2).any(|pair| pair[0].band == pair[1].band),
                    trend: found.trend,
                    is_drifting: drift::is_longer_than_the_data(&found),
                    reached_limit: found
                        .prewhitened
                        .as_ref()
                        .is_some_and(|own| own.reached_limit),
                    ..record.summary
                };
                if !found.power.is_empty() {
                    record.table = vec![
                        Cells::Numbers(found.grid.frequencies().collect()),
                        Cells::Numbers(found.power),
                    ];
                }
            }
        }
        record
    }

    fn status(&self) -> String {
        self.outcome
            .as_ref()
            .map_or_else(ToString::to_string, |_| "ok".to_owned())
    }

    fn dropped_rows(&self) -> usize {
        self.source.dropped_rows + self.outcome.as_ref().map_or(0, |found| found.dropped_rows)
    }

    pub fn json(&self, params: &Params) -> Value {
        let mut object = json!({ "id": self.source.id, "status": self.status(), "peaks": [], "dropped_rows": self.dropped_rows() });
        let Ok(found) = &self.outcome else {
            return object;
        };
        let listed =
            |levels: Vec<(f64, f64)>| {
                Vec::from_iter(levels.iter().map(
                    |(probability, power)| json!({ "probability": probability, "power": power }),
                ))
            };
        object["peaks"] = json!(found.peaks);
        object["solution"] = json!(found.solution);
        object["trend"] = found.trend.into();
        object["points"] = found.points.into();
        object["span"] = found.span.into();
        object["time_origin"] = self.source.time_origin.into();
        object["grid"] = json!(found.grid);
        object["fit"] = json!(found.fit);
        if let Some(own) = &found.prewhitened {
            object["modes"] = json!(own.modes);
            object["residual_rms"] = own.residual_rms.into();
            object["baseline"] = json!(own.baseline);
            object["reached_limit"] = own.reached_limit.into();
        }
        self.name_labels(&mut object);
        if found.false_alarm.is_some() {
            object["false_alarm"] = json!({
                "noise": if params.false_alarm.is_some() { "white" } else { "local" },
                "formula": params.false_alarm.unwrap_or_default(),
                "levels": listed(formula_levels(found, params)),
            });
        }
        if let Some(draws) = &found.bootstrap {
            for (place, peak) in found.peaks.iter().enumerate() {
                object["peaks"][place]["bootstrap_probability"] =
                    draws.probability(peak.power).into();
            }
            object["bootstrap"] =
                json!({ "maxima": draws.maxima, "levels": listed(bootstrap_levels(found)) });
        }
        object
    }

    /// Puts the file's names in place of the numbers of bands and segments.
    fn name_labels(&self, value: &mut Value) {
        if let Some(items) = value.as_array_mut() {
            items.iter_mut().for_each(|item| self.name_labels(item));
        }
        for (key, own) in value.as_object_mut().into_iter().flatten() {
            match (&key[..], own.as_u64()) {
                ("band", Some(number)) => *own = json!(self.source.bands.get(number as usize)),
                ("segment", Some(number)) => {
                    *own = json!(self.source.segments.get(number as usize))
                }
                _ => self.name_labels(own),
            }
        }
    }
}

fn formula_levels(found: &Periodogram, params: &Params) -> Vec<(f64, f64)> {
    let formula = params.false_alarm.unwrap_or_default();
    let of_formulas = found
        .false_alarm
        .map(|formulas| LEVELS.map(|level| (level, formulas.level(formula, level))));
    of_formulas.into_iter().flatten().collect()
}

/// Only those that the number of draws can resolve.
fn bootstrap_levels(found: &Periodogram) -> Vec<(f64, f64)> {
    let Some(draws) = &found.bootstrap else {
        return Vec::new();
    };
    LEVELS
        .into_iter()
        .filter(|level| level * draws.maxima.len() as f64 >= 1.0)
        .map(|level| (level, draws.level(level)))
        .collect()
}

/// (probability, power) by the bootstrap if there was one, else by the formula.
pub fn levels(found: &Periodogram, params: &Params) -> Vec<(f64, f64)> {
    if found.bootstrap.is_some() {
        bootstrap_levels(found)
    } else {
        formula_levels(found, params)
    }
}

pub fn headers(params: &Params, peaks_only: bool) -> Headers {
    let has_modes = params.prewhiten.is_some();
    Headers {
        to_shorten: ": add --peaks-only",
        printed: text::headers(has_modes),
        table: match peaks_only {
            true => table::names(has_modes),
            false => vec!["id", "frequency", "power"],
        },
        drops_lone_id: !peaks_only,
    }
}

pub fn notes(summaries: &[Summary], params: &Params) -> Vec<String> {
    let found = || summaries.iter().filter(|summary| summary.points > 0);
    let points: usize = found().map(|found| found.points).sum();
    let dropped: usize = summaries.iter().map(|summary| summary.dropped_rows).sum();
    let mut notes = vec![format!(
        "{points} points, after dropping {dropped} flagged or unusable rows"
    )];
    let failed = summaries.len() - found().count();
    if failed > 0 {
        notes.push(format!(
            "{} objects, of which {failed} could not be searched",
            summaries.len()
        ));
    }
    if failed == summaries.len() {
        return notes;
    }
    let sparse: usize = found().map(|found| found.sparse_rows).sum();
    if sparse > 0 {
        notes.push(format!("{sparse} of those rows are in bands too sparse to fit on their own; --bands flexible keeps them"));
    }
    let highest = found().map(|found| found.range[1]).fold(0.0, f64::max);
    let lowest = found()
        .map(|found| found.range[0])
        .fold(f64::INFINITY, f64::min);
    let count = found().map(|found| found.frequencies).max().unwrap_or(0);
    let up_to = if found().all(|found| found.frequencies == count) {
        ""
    } else {
        "up to "
    };
    notes.push(format!(
        "searched periods from {} to {} d, at {up_to}{count} frequencies",
        rounded(1.0 / highest, 5),
        rounded(1.0 / lowest, 5)
    ));
    type Applies<'a> = &'a dyn Fn(&Summary) -> bool;
    let kinds: [(Applies, &str); 4] = [
        (
            &|own| own.has_segments,
            "each instrument or sector has an offset of its own; --no-offsets fits one",
        ),
        (
            &|own| own.trend > params.model.degree(),
            "the velocities drift, so a trend is fitted; --trend 0 fits none",
        ),
        (
            &|own| own.is_drifting,
            "the best period is longer than the data, and may be a drift: try --trend",
        ),
        (
            &|own| own.reached_limit,
            "more modes may be left than the points or the limits allow",
        ),
    ];
    for (applies, note) in kinds {
        match found().filter(|own| applies(own)).count() {
            0 => {}
            _ if summaries.len() == 1 => notes.push(note.to_owned()),
            count => notes.push(format!("in {count} of the objects, {note}")),
        }
    }
    notes
}
