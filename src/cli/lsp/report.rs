//! Periodograms as JSON, as text, as a table and as notes.

use scicube_cli::{Failure, Outcome, Session, Table, rounded};
use scicube_formats::light_curve::LightCurve;
use scicube_formats::output::Column;
use scicube_lsp::{Formula, Frequencies, Params, Peak, Periodogram};
use serde_json::{Value, json};
use std::path::Path;

/// The false-alarm probabilities whose levels are reported.
const LEVELS: [f64; 3] = [0.1, 0.01, 0.001];
const MOST_BATCH_TABLE_ROWS: usize = 50_000_000;

/// What the file says of an object.
#[derive(Default)]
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

    pub fn unread(path: &Path) -> Self {
        Self {
            id: path.display().to_string(),
            ..Self::default()
        }
    }
}

pub struct Object {
    pub source: Source,
    pub outcome: Outcome<Periodogram>,
}

impl Object {
    /// Its failure, naming it; a reader's message names the file already.
    pub fn failure(&self) -> Option<Failure> {
        let failure = self.outcome.as_ref().err()?.clone();
        Some(if self.source.was_read {
            failure.about(&self.source.id)
        } else {
            failure
        })
    }

    fn dropped_rows(&self) -> usize {
        self.source.dropped_rows + self.outcome.as_ref().map_or(0, |found| found.dropped_rows)
    }

    pub fn json(&self, formula: Formula) -> Value {
        let status = self
            .outcome
            .as_ref()
            .map_or_else(ToString::to_string, |_| "ok".to_owned());
        let mut object = json!({ "id": self.source.id, "status": status, "peaks": [], "dropped_rows": self.dropped_rows() });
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

fn successes(objects: &[Object]) -> impl Iterator<Item = (&Source, &Periodogram)> {
    objects
        .iter()
        .filter_map(|object| Some((&object.source, object.outcome.as_ref().ok()?)))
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

pub fn text(objects: &[Object], formula: Formula) -> String {
    let header = [
        "object",
        "peak",
        "period (d)",
        "frequency (1/d)",
        "power",
        "false alarm",
        "by bootstrap",
        "",
    ];
    let shown = [
        true,
        true,
        true,
        true,
        true,
        successes(objects).any(|(_, found)| found.false_alarm.is_some()),
        successes(objects).any(|(_, found)| found.bootstrap.is_some()),
        true,
    ];
    let mut table = Table::new(&Vec::from_iter(
        header
            .into_iter()
            .zip(shown)
            .filter_map(|(name, shown)| shown.then_some(name)),
    ));
    for (source, found) in successes(objects) {
        for (rank, peak) in (1..).zip(&found.peaks) {
            let cells = [source.id.clone(), format!("{rank}")]
                .into_iter()
                .chain(peak_cells(found, peak, formula));
            table.push(
                cells
                    .zip(shown)
                    .filter_map(|(cell, shown)| shown.then_some(cell)),
            );
        }
    }
    let mut text = table.to_string();
    for failure in objects.iter().filter_map(Object::failure) {
        text += &(failure.to_string().replace(char::is_control, " ") + "\n");
    }
    if let [
        Object {
            source,
            outcome: Ok(found),
        },
    ] = objects
    {
        text += &details(source, found, formula);
    }
    text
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

pub fn notes(objects: &[Object], frequencies: &Frequencies, params: &Params) -> Vec<String> {
    let found = || successes(objects).map(|(_, found)| found);
    let (points, dropped) = (
        found().map(|found| found.points).sum::<usize>(),
        objects.iter().map(Object::dropped_rows).sum::<usize>(),
    );
    let mut notes = vec![format!(
        "{points} points, after dropping {dropped} flagged or unusable rows"
    )];
    let sparse: usize = found().map(|found| found.dropped_rows).sum();
    if sparse > 0 {
        notes.push(format!("{sparse} of those rows are in bands too sparse to fit on their own; --bands flexible keeps them"));
    }
    let highest = found()
        .map(|found| found.grid.max_frequency())
        .fold(0.0, f64::max);
    let lowest = found()
        .map(|found| found.grid.min_frequency())
        .fold(f64::INFINITY, f64::min);
    let count = found().map(|found| found.grid.count()).max().unwrap_or(0);
    let up_to = if found().all(|found| found.grid.count() == count) {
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
        if automatic.max_frequency.is_none()
            && found().any(|found| found.grid.max_frequency() < 24.0)
        {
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

pub fn check_table(objects: &[Object]) -> Outcome {
    let rows: usize = successes(objects).map(|(_, found)| found.power.len()).sum();
    if objects.len() > 1 && rows > MOST_BATCH_TABLE_ROWS {
        return Err(Failure::input(format!(
            "--out would have {rows} rows or more, and a batch's limit is {MOST_BATCH_TABLE_ROWS}: use --json for the peaks"
        )));
    }
    Ok(())
}

pub fn set_table(objects: &[Object], session: &mut Session) -> Outcome {
    if !session.wants_table() {
        return Ok(());
    }
    let (mut ids, mut frequencies, mut powers) = (Vec::new(), Vec::new(), Vec::new());
    for (source, found) in successes(objects) {
        frequencies.extend(found.grid.frequencies());
        powers.extend_from_slice(&found.power);
        ids.resize(
            if objects.len() > 1 { powers.len() } else { 0 },
            source.id.clone(),
        );
    }
    let columns = [
        ("id", Column::Text(&ids)),
        ("frequency", Column::Numbers(&frequencies)),
        ("power", Column::Numbers(&powers)),
    ];
    session.set_table(&columns[usize::from(objects.len() == 1)..])
}
