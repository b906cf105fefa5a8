//! The results of `scicube bls search` as notes, text, JSON and a table.

use super::depth_text;
use scicube_bls::search::{Candidate, Flag, Report};
use scicube_bls::vet::Depth;
use scicube_cli::{Outcome, Session, Table};
use scicube_formats::output::Column;
use serde_json::{Value, json};

/// What the files said about an object.
#[derive(Default)]
pub struct Source {
    pub id: String,
    pub time_origin: Option<f64>,
    pub dropped_rows: usize,
}

pub struct Object {
    pub source: Source,
    pub outcome: Outcome<Report>,
}

impl Object {
    pub fn candidates(&self) -> &[Candidate] {
        self.outcome
            .as_ref()
            .map_or(&[], |report| &report.candidates)
    }

    fn status(&self) -> String {
        self.outcome
            .as_ref()
            .map_or_else(ToString::to_string, |_| "ok".into())
    }

    fn dropped_rows(&self) -> usize {
        self.source.dropped_rows
            + self
                .outcome
                .as_ref()
                .map_or(0, |report| report.dropped_rows)
    }

    pub fn json(&self) -> Value {
        let mut object = json!({ "id": self.source.id, "status": self.status(), "candidates": [] });
        if let (Value::Object(object), Value::Object(report)) =
            (&mut object, json!(self.outcome.as_ref().ok()))
        {
            object.extend(report);
        }
        object["dropped_rows"] = self.dropped_rows().into();
        object["time_origin"] = self.source.time_origin.into();
        object
    }
}

/// How a single object was searched, or how a batch went.
pub fn notes(objects: &[Object], no_detrend: bool) -> Vec<String> {
    let [
        object @ Object {
            outcome: Ok(report),
            ..
        },
    ] = objects
    else {
        let failed = objects
            .iter()
            .filter(|object| object.outcome.is_err())
            .count();
        let dropped: usize = objects.iter().map(Object::dropped_rows).sum();
        return vec![format!(
            "{} objects, of which {failed} could not be searched; dropped {dropped} flagged or unusable rows",
            objects.len()
        )];
    };
    let mut notes = vec![
        format!(
            "{} points, after dropping {} flagged or unusable rows and clipping {} high outliers",
            report.points,
            object.dropped_rows(),
            report.clipped_rows
        ),
        format!(
            "{} periods from {:.4} to {:.4} d, for a star of {:.2} solar densities",
            report.periods, report.min_period, report.max_period, report.density
        ),
    ];
    match report.window {
        Some(window) => notes.push(format!("detrended with a biweight window of {window:.2} d")),
        None if no_detrend => {}
        None => notes.push("not detrended: the sampling is too broken for a trend to spare transits (--window forces one)".into()),
    }
    if report.errors_estimated {
        notes.push("no errors were given, so they are estimated from the scatter".into());
    }
    if report.error_scale != 1.0 {
        notes.push(format!(
            "the errors given do not match the scatter, so they are multiplied by {:.3}",
            report.error_scale
        ));
    }
    if !report.relative_depths {
        notes.push("the values scatter about zero, so depths are in the file's own unit".into());
    }
    notes
}

fn flags(candidate: &Candidate) -> String {
    candidate
        .flags
        .iter()
        .map(Flag::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

/// One line for each candidate; then, for a single object, each one's vetting.
pub fn text(objects: &[Object]) -> String {
    let header = [
        "object",
        "period (d)",
        "mid-transit",
        "duration (h)",
        "depth",
        "SNR",
        "SDE",
        "transits",
        "flags",
    ];
    let (mut table, mut below) = (Table::new(&header), String::new());
    for Object { source, outcome } in objects {
        let report = match outcome {
            Ok(report) => report,
            Err(failure) => {
                below += &format!(
                    "not searched: {}\n",
                    failure.to_string().replace(char::is_control, " ")
                );
                continue;
            }
        };
        for candidate in &report.candidates {
            table.push([
                source.id.clone(),
                period_text(candidate),
                format!("{:.4}", candidate.transit_time),
                format!("{:.2}", 24.0 * candidate.duration),
                depth_text(candidate.depth, report.relative_depths),
                format!("{:.1}", candidate.snr),
                format!("{:.1}", candidate.sde),
                candidate.transits.to_string(),
                flags(candidate),
            ]);
            if objects.len() == 1 {
                below += &format!(
                    "\nVetting of {} d\n{}",
                    period_text(candidate),
                    vetting(candidate, report.relative_depths)
                );
            }
        }
    }
    format!("{table}{below}")
}

/// With as many decimals as keep the last transit within a fiftieth of its duration.
fn period_text(candidate: &Candidate) -> String {
    let step = candidate.duration / (50.0 * candidate.statistics.transits.len() as f64);
    format!(
        "{:.*}",
        (-step.log10()).ceil().clamp(4.0, 9.0) as usize,
        candidate.period
    )
}

fn vetting(candidate: &Candidate, relative: bool) -> Table {
    let statistics = &candidate.statistics;
    let depth = |depth: Depth| match depth.error.is_finite() {
        true => format!(
            "{} ± {}",
            depth_text(depth.value, relative),
            depth_text(depth.error, relative)
        ),
        false => "no data".into(),
    };
    let alias = |alias: &scicube_bls::Alias| format!("{:.1} at {:.4} d", alias.snr, alias.period);
    let gain = statistics.harmonic_delta_log_likelihood;
    let mut table = Table::new(&["  depth", &depth(statistics.depth)]);
    for (name, value) in [
        ("odd transits", depth(statistics.depth_odd)),
        ("even transits", depth(statistics.depth_even)),
        (
            "odd less even",
            format!("{:.1} σ", candidate.odd_even_sigma),
        ),
        ("secondary eclipse", depth(statistics.depth_phased)),
        (
            "box against sine",
            format!(
                "the {} wins by {:.1} in log likelihood",
                if gain > 0.0 { "sine" } else { "box" },
                gain.abs()
            ),
        ),
        (
            "SNR of aliases",
            candidate
                .aliases
                .iter()
                .map(alias)
                .collect::<Vec<_>>()
                .join(", "),
        ),
    ] {
        table.push([format!("  {name}"), value]);
    }
    table
}

type Field = fn(&Candidate) -> f64;

const NUMBERS: [(&str, Field); 14] = [
    ("period", |candidate| candidate.period),
    ("transit_time", |candidate| candidate.transit_time),
    ("duration", |candidate| candidate.duration),
    ("depth", |candidate| candidate.depth),
    ("depth_err", |candidate| candidate.depth_err),
    ("snr", |candidate| candidate.snr),
    ("sde", |candidate| candidate.sde),
    ("transits", |candidate| candidate.transits as f64),
    ("depth_odd", |candidate| {
        candidate.statistics.depth_odd.value
    }),
    ("depth_even", |candidate| {
        candidate.statistics.depth_even.value
    }),
    ("odd_even_sigma", |candidate| candidate.odd_even_sigma),
    ("depth_phased", |candidate| {
        candidate.statistics.depth_phased.value
    }),
    ("depth_phased_err", |candidate| {
        candidate.statistics.depth_phased.error
    }),
    ("harmonic_delta_log_likelihood", |candidate| {
        candidate.statistics.harmonic_delta_log_likelihood
    }),
];

/// The `--out` table: a row for each candidate, and one for each object that has none.
pub fn set_table(objects: &[Object], session: &mut Session) -> Outcome {
    let rows: Vec<(&Object, Option<&Candidate>)> = (objects.iter())
        .flat_map(|object| {
            (0..object.candidates().len().max(1))
                .map(move |rank| (object, object.candidates().get(rank)))
        })
        .collect();
    let ids: Vec<String> = rows.iter().map(|row| row.0.source.id.clone()).collect();
    let statuses: Vec<String> = rows.iter().map(|row| row.0.status()).collect();
    let flags: Vec<String> = rows
        .iter()
        .map(|row| row.1.map(flags).unwrap_or_default())
        .collect();
    let numbers = NUMBERS.map(|(name, field)| {
        (
            name,
            rows.iter()
                .map(|row| row.1.map_or(f64::NAN, field))
                .collect::<Vec<_>>(),
        )
    });
    let mut columns = vec![
        ("id", Column::Text(&ids)),
        ("status", Column::Text(&statuses)),
    ];
    columns.extend(
        numbers
            .iter()
            .map(|(name, values)| (*name, Column::Numbers(values))),
    );
    columns.push(("flags", Column::Text(&flags)));
    session.set_table(&columns)
}
