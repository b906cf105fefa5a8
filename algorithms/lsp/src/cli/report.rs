//! Periodograms as JSON, as text, as a table and as notes.

use super::Arguments;
use crate::{Formula, Frequencies, Params, Peak, Periodogram};
use scicube_cli::batch::{Cells, Headers, Record};
use scicube_cli::{Outcome, Session, Table, rounded};
use scicube_formats::light_curve::LightCurve;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The false-alarm probabilities whose levels are reported.
const LEVELS: [f64; 3] = [0.1, 0.01, 0.001];
const PEAK_COLUMNS: [&str; 7] = [
    "peak",
    "frequency",
    "period",
    "power",
    "refined_frequency",
    "false_alarm_probability",
    "bootstrap_probability",
];

/// What the file says of an object.
#[derive(Clone, Default)]
pub struct Source {
    pub id: String,
    pub magnitudes: bool,
    /// The name of each band's number.
    pub bands: Vec<String>,
    time_origin: Option<f64>,
    dropped_rows: usize,
    was_read: bool,
}

impl Source {
    pub fn of(curve: &LightCurve, bands: &[String]) -> Self {
        Self {
            id: curve.id.clone(),
            magnitudes: curve.magnitudes,
            bands: bands.to_vec(),
            time_origin: curve.time_origin,
            dropped_rows: curve.dropped.total(),
            was_read: true,
        }
    }

    pub fn unread(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    /// 0 if it was not searched.
    pub points: usize,
    dropped_rows: usize,
    sparse_rows: usize,
    frequencies: usize,
    range: [f64; 2],
}

pub struct Searched {
    pub source: Source,
    pub outcome: Outcome<Periodogram>,
}

impl Searched {
    pub fn record(self, arguments: &Arguments, session: &Session) -> Record<Summary> {
        let (formula, id) = (arguments.false_alarm, &self.source.id);
        let mut record = Record::<Summary> {
            id: id.clone(),
            ..Record::default()
        };
        record.summary.dropped_rows = self.dropped_rows();
        if session.wants_json() || session.wants_table() {
            record.json = self.json(formula).to_string();
        }
        if arguments.peaks_only {
            record.table = self.peak_table(formula);
        }
        match self.outcome {
            // A reader's message names the file already.
            Err(failure) if !self.source.was_read => record.failure = Some(failure.to_string()),
            Err(failure) => record.failure = Some(failure.about(id).to_string()),
            Ok(found) => {
                let line = |(rank, peak): (u32, _)| {
                    [
                        &[id.clone(), rank.to_string()],
                        &peak_cells(&found, peak, formula)[..],
                    ]
                    .concat()
                };
                record.lines = (1..).zip(&found.peaks).map(line).collect();
                record.details = details(&self.source, &found, formula);
                record.summary = Summary {
                    points: found.points,
                    sparse_rows: found.dropped_rows,
                    frequencies: found.grid.count(),
                    range: [found.grid.min_frequency(), found.grid.max_frequency()],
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

    /// A row for each peak, or one row if there is none.
    fn peak_table(&self, formula: Formula) -> Vec<Cells> {
        let rows = self
            .outcome
            .as_ref()
            .map_or(vec![[f64::NAN; PEAK_COLUMNS.len()]], |found| {
                let row = |(rank, peak): (u32, &Peak)| {
                    let by_formula = found.false_alarm.map_or(f64::NAN, |formulas| {
                        formulas.probability(formula, peak.power)
                    });
                    let by_draws = found
                        .bootstrap
                        .as_ref()
                        .map_or(f64::NAN, |draws| draws.probability(peak.power));
                    [
                        rank.into(),
                        peak.frequency,
                        peak.period,
                        peak.power,
                        peak.refined_frequency,
                        by_formula,
                        by_draws,
                    ]
                };
                (1..).zip(&found.peaks).map(row).collect()
            });
        let numbers = (0..PEAK_COLUMNS.len())
            .map(|column| Cells::Numbers(rows.iter().map(|row| row[column]).collect()));
        [Cells::Text(vec![self.status(); rows.len()])]
            .into_iter()
            .chain(numbers)
            .collect()
    }

    fn dropped_rows(&self) -> usize {
        self.source.dropped_rows + self.outcome.as_ref().map_or(0, |found| found.dropped_rows)
    }

    pub fn json(&self, formula: Formula) -> Value {
        let mut object = json!({ "id": self.source.id, "status": self.status(), "peaks": [], "dropped_rows": self.dropped_rows() });
        let Ok(found) = &self.outcome else {
            return object;
        };
        let peak = |peak: &Peak| {
            let mut fields = json!(peak);
            if let Some(formulas) = &found.false_alarm {
                fields["false_alarm_probability"] =
                    formulas.probability(formula, peak.power).into();
                fields["log10_false_alarm_probability"] =
                    formulas.log10_probability(formula, peak.power).into();
            }
            if let Some(draws) = &found.bootstrap {
                fields["bootstrap_probability"] = draws.probability(peak.power).into();
            }
            fields
        };
        let listed =
            |levels: Vec<(f64, f64)>| {
                Vec::from_iter(levels.iter().map(
                    |(probability, power)| json!({ "probability": probability, "power": power }),
                ))
            };
        object["peaks"] = found.peaks.iter().map(peak).collect();
        object["points"] = found.points.into();
        object["span"] = found.span.into();
        object["time_origin"] = self.source.time_origin.into();
        object["grid"] = json!(found.grid);
        object["fit"] = json!(found.fit);
        for (place, wave) in found.fit.waves.iter().enumerate() {
            object["fit"]["waves"][place]["band"] =
                json!(self.source.bands.get(wave.band as usize));
        }
        if found.false_alarm.is_some() {
            object["false_alarm"] =
                json!({ "formula": formula, "levels": listed(formula_levels(found, formula)) });
        }
        if let Some(draws) = &found.bootstrap {
            object["bootstrap"] =
                json!({ "maxima": draws.maxima, "levels": listed(bootstrap_levels(found)) });
        }
        object
    }
}

fn formula_levels(found: &Periodogram, formula: Formula) -> Vec<(f64, f64)> {
    found
        .false_alarm
        .iter()
        .flat_map(|formulas| LEVELS.map(|level| (level, formulas.level(formula, level))))
        .collect()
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
pub fn levels(found: &Periodogram, formula: Formula) -> Vec<(f64, f64)> {
    if found.bootstrap.is_some() {
        bootstrap_levels(found)
    } else {
        formula_levels(found, formula)
    }
}

fn peak_cells(found: &Periodogram, peak: &Peak, formula: Formula) -> [String; 6] {
    let by_formula =
        found.false_alarm.map(
            |formulas| match formulas.log10_probability(formula, peak.power) {
                log if log < -300.0 && log.is_finite() => format!("1e{log:.0}"),
                log => rounded(10f64.powf(log), 2),
            },
        );
    let by_draws = found
        .bootstrap
        .as_ref()
        .map(|draws| match draws.probability(peak.power) {
            0.0 => format!("< 1/{}", draws.maxima.len()),
            share => rounded(share, 2),
        });
    let remarks = [
        peak.alias_of
            .map(|rank| format!("daily alias of peak {}", rank + 1)),
        peak.whole_cycles_per_day
            .then(|| "whole cycles a day".to_owned()),
    ];
    [
        rounded(peak.period, 7),
        rounded(peak.frequency, 7),
        rounded(peak.power, 4),
        by_formula.unwrap_or("-".to_owned()),
        by_draws.unwrap_or("-".to_owned()),
        Vec::from_iter(remarks.into_iter().flatten()).join("; "),
    ]
}

pub fn headers(peaks_only: bool) -> Headers {
    Headers {
        to_shorten: ": add --peaks-only",
        printed: vec![
            "object",
            "peak",
            "period (d)",
            "frequency (1/d)",
            "power",
            "false alarm",
            "by bootstrap",
            "",
        ],
        table: match peaks_only {
            true => [&["id", "status"], &PEAK_COLUMNS[..]].concat(),
            false => vec!["id", "frequency", "power"],
        },
        drops_lone_id: !peaks_only,
    }
}

fn details(source: &Source, found: &Periodogram, formula: Formula) -> String {
    let aliases = found.peaks[0]
        .aliases
        .map(|frequency| rounded(1.0 / frequency, 7));
    let mut text = format!(
        "\ndaily aliases of peak 1: {} d and {} d\n",
        aliases[0], aliases[1]
    );
    let levels =
        Vec::from_iter(levels(found, formula).iter().map(|(probability, power)| {
            format!("{}% at {}", 100.0 * probability, rounded(*power, 4))
        }));
    if !levels.is_empty() {
        text += &format!("false-alarm levels: {}\n", levels.join(", "));
    }
    let mut table = Table::new(&["band", "offset", "amplitude", "phase (rad)"]);
    for wave in &found.fit.waves {
        let band = source
            .bands
            .get(wave.band as usize)
            .map_or("-", String::as_str);
        table.push([
            band.to_owned(),
            rounded(wave.offset, 6),
            rounded(wave.amplitude, 4),
            format!("{:.3}", wave.phase),
        ]);
    }
    text + &format!(
        "\nfirst harmonic at peak 1: offset + amplitude·sin(2πf·(t − {}) + phase)\n{table}",
        found.fit.time_origin
    )
}

pub fn notes(summaries: &[Summary], frequencies: &Frequencies, params: &Params) -> Vec<String> {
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
    if let Frequencies::Automatic(automatic) = frequencies {
        if automatic.max_frequency.is_none() && found().any(|found| found.range[1] < 24.0) {
            notes.push("uneven times can show far shorter periods than this default range: set --min-period".to_owned());
        }
        let harmonics = params
            .model
            .harmonics
            .max(params.model.band_harmonics.unwrap_or(0)) as f64;
        if harmonics > 1.0 && automatic.samples_per_peak < 3.0 * harmonics {
            notes.push(format!("{harmonics} harmonics make narrow peaks, which this grid may step over: try --samples-per-peak {}", 5.0 * harmonics));
        }
    }
    notes
}
