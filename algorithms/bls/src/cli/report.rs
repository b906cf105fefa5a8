//! The results of `scicube bls search` as notes, text, JSON and a table.

use super::{chance_text, depth_text};
use crate::search::{Candidate, Flag, Options, Report};
use crate::transit::TransitFit;
use crate::vet::Depth;
use scicube_cli::batch::{Cells, Headers, Record};
use scicube_cli::with_error;
use scicube_cli::{Outcome, Session, Table};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What the files said about an object.
#[derive(Default)]
pub struct Source {
    pub id: String,
    pub time_origin: Option<f64>,
    pub dropped_rows: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub candidates: usize,
    single_transits: usize,
    dropped_rows: usize,
    /// How it was searched; `None` if it was not.
    notes: Option<Vec<String>>,
}

pub struct Searched {
    pub source: Source,
    pub outcome: Outcome<Report>,
}

impl Searched {
    fn candidates(&self) -> &[Candidate] {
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

    fn json(&self) -> Value {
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

    pub fn record(self, options: &Options, session: &Session) -> Record<Summary> {
        let (report, dropped_rows) = (self.outcome.as_ref().ok(), self.dropped_rows());
        let relative = report.is_some_and(|report| report.relative_depths);
        let vetted = |candidate| {
            format!(
                "\nVetting of {} d\n{}{}",
                period_text(candidate),
                vetting(candidate, relative),
                candidate.fit.as_ref().map(fit_text).unwrap_or_default()
            )
        };
        Record {
            failure: self.outcome.as_ref().err().map(ToString::to_string),
            json: if session.wants_json() || session.wants_table() {
                self.json().to_string()
            } else {
                String::new()
            },
            lines: self
                .candidates()
                .iter()
                .map(|candidate| line(&self.source.id, candidate, relative))
                .collect(),
            details: self
                .candidates()
                .iter()
                .map(vetted)
                .chain(report.and_then(singles_text))
                .collect(),
            table: self.table(),
            summary: Summary {
                candidates: self.candidates().len(),
                notes: report.map(|report| notes_on(report, dropped_rows, options)),
                single_transits: report.map_or(0, |report| report.single_transits.len()),
                dropped_rows,
            },
            id: self.source.id,
            fingerprint: 0,
        }
    }

    /// A row for each candidate, or one row if there is none.
    fn table(&self) -> Vec<Cells> {
        let rows = || (0..self.candidates().len().max(1)).map(|rank| self.candidates().get(rank));
        let mut table = vec![Cells::Text(rows().map(|_| self.status()).collect())];
        let numbers = |(_, field): (_, Field)| {
            Cells::Numbers(rows().map(|row| row.map_or(f64::NAN, field)).collect())
        };
        table.extend(NUMBERS.map(numbers));
        table.push(Cells::Text(
            rows()
                .map(|row| row.map(flags).unwrap_or_default())
                .collect(),
        ));
        table.extend(LATER_NUMBERS.map(numbers));
        let singles = self
            .outcome
            .as_ref()
            .map_or(f64::NAN, |report| report.single_transits.len() as f64);
        table.push(Cells::Numbers(rows().map(|_| singles).collect()));
        table
    }
}

/// How a single object was searched, or how a batch went.
pub fn notes(summaries: &[Summary]) -> Vec<String> {
    if let [
        Summary {
            notes: Some(notes), ..
        },
    ] = summaries
    {
        return notes.clone();
    }
    let failed = summaries
        .iter()
        .filter(|summary| summary.notes.is_none())
        .count();
    let dropped: usize = summaries.iter().map(|summary| summary.dropped_rows).sum();
    let mut notes = vec![format!(
        "{} objects, of which {failed} could not be searched; dropped {dropped} flagged or unusable rows",
        summaries.len()
    )];
    let with_singles = summaries
        .iter()
        .filter(|summary| summary.single_transits > 0)
        .count();
    if with_singles > 0 {
        notes.push(format!(
            "{with_singles} objects have single transits, which --json lists"
        ));
    }
    notes
}

fn notes_on(report: &Report, dropped_rows: usize, options: &Options) -> Vec<String> {
    let star = match report.density_known {
        true => format!("{:.2} solar densities", report.density),
        false => "any density".into(),
    };
    let mut notes = vec![
        format!(
            "{} points, after dropping {} flagged or unusable rows and {} in outliers, flares and ramps",
            report.points, dropped_rows, report.clipped_rows
        ),
        format!(
            "{} periods from {:.4} to {:.4} d, for a star of {star}",
            report.periods, report.min_period, report.max_period
        ),
    ];
    if let Some(window) = report.window {
        let method = if options.window.is_some() {
            "biweight"
        } else {
            "spline"
        };
        notes.push(format!(
            "detrended by a {method} with a window of {window:.2} d"
        ));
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
    if report.taken_as_magnitudes {
        notes.push("the values are taken as magnitudes, since they rise in transit; if they are not, head their column `flux`".into());
    }
    if !report.relative_depths {
        notes.push("the values reach below zero, so depths are in the file's own unit".into());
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

pub fn headers() -> Headers {
    Headers {
        to_shorten: "",
        printed: vec![
            "object",
            "period (d)",
            "mid-transit",
            "duration (h)",
            "depth",
            "SNR",
            "red SNR",
            "false alarm",
            "SDE",
            "transits",
            "flags",
        ],
        table: [
            &["id", "status"],
            &NUMBERS.map(|(name, _)| name)[..],
            &["flags"],
            &LATER_NUMBERS.map(|(name, _)| name)[..],
            &["single_transits"],
        ]
        .concat(),
        drops_lone_id: false,
    }
}

fn line(id: &str, candidate: &Candidate, relative: bool) -> Vec<String> {
    vec![
        id.to_owned(),
        period_text(candidate),
        format!("{:.4}", candidate.transit_time),
        format!("{:.2}", 24.0 * candidate.duration),
        depth_text(candidate.depth, relative),
        format!("{:.1}", candidate.snr),
        format!("{:.1}", candidate.red_snr),
        chance_text(candidate.false_alarm_probability),
        // One trial period has no spread to measure a peak by.
        match candidate.sde.is_nan() {
            true => "-".into(),
            false => format!("{:.1}", candidate.sde),
        },
        candidate.transits.to_string(),
        flags(candidate),
    ]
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
    let alias = |alias: &crate::Alias| format!("{:.1} at {:.4} d", alias.snr, alias.period);
    let gain = statistics.harmonic_delta_log_likelihood;
    let mut table = Table::new(&["  depth", &depth(statistics.depth)]);
    for (name, value) in [
        ("odd transits", depth(statistics.depth_odd)),
        ("even transits", depth(statistics.depth_even)),
        (
            "odd less even",
            format!("{:.1} σ", candidate.odd_even_sigma),
        ),
        ("half a period later", depth(statistics.depth_phased)),
        (
            "secondary eclipse",
            candidate.secondary.map_or("none".into(), |own| {
                format!(
                    "{} at phase {:.3}, SNR {:.1}",
                    depth_text(own.depth, relative),
                    own.phase,
                    own.snr
                )
            }),
        ),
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

fn fit_text(fit: &TransitFit) -> String {
    let hours = (24.0 * fit.duration, 24.0 * fit.duration_error);
    let mut table = Table::new(&[
        "  mid-transit",
        &with_error(fit.transit_time, fit.transit_time_error),
    ]);
    for (name, estimate) in [
        ("period (d)", Some(fit.period).zip(fit.period_error)),
        ("radius ratio", fit.radius_ratio.zip(fit.radius_ratio_error)),
        ("first to last contact (h)", Some(hours)),
        ("impact parameter", fit.impact.zip(fit.impact_error)),
    ] {
        if let Some((value, error)) = estimate {
            table.push([format!("  {name}"), with_error(value, error)]);
        }
    }
    format!("\nLimb-darkened fit\n{table}")
}

fn singles_text(report: &Report) -> Option<String> {
    let mut table = Table::new(&["  mid-transit", "duration (h)", "depth", "red SNR"]);
    for single in &report.single_transits {
        table.push([
            format!("  {:.4}", single.time),
            format!("{:.2}", 24.0 * single.duration),
            depth_text(single.depth, report.relative_depths),
            format!("{:.1}", single.snr),
        ]);
    }
    (!report.single_transits.is_empty()).then(|| format!("\nSingle transits\n{table}"))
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

fn fitted<T: Into<Option<f64>>>(candidate: &Candidate, field: fn(TransitFit) -> T) -> f64 {
    candidate
        .fit
        .and_then(|fit| field(fit).into())
        .unwrap_or(f64::NAN)
}

/// The columns after the flags.
const LATER_NUMBERS: [(&str, Field); 14] = [
    ("red_snr", |candidate| candidate.red_snr),
    ("false_alarm_probability", |candidate| {
        candidate.false_alarm_probability
    }),
    ("secondary_phase", |candidate| {
        candidate.secondary.map_or(f64::NAN, |own| own.phase)
    }),
    ("secondary_depth", |candidate| {
        candidate.secondary.map_or(f64::NAN, |own| own.depth)
    }),
    ("fit_period", |candidate| {
        fitted(candidate, |fit| fit.period)
    }),
    ("fit_period_error", |candidate| {
        fitted(candidate, |fit| fit.period_error)
    }),
    ("fit_transit_time", |candidate| {
        fitted(candidate, |fit| fit.transit_time)
    }),
    ("fit_transit_time_error", |candidate| {
        fitted(candidate, |fit| fit.transit_time_error)
    }),
    ("fit_radius_ratio", |candidate| {
        fitted(candidate, |fit| fit.radius_ratio)
    }),
    ("fit_radius_ratio_error", |candidate| {
        fitted(candidate, |fit| fit.radius_ratio_error)
    }),
    ("fit_duration", |candidate| {
        fitted(candidate, |fit| fit.duration)
    }),
    ("fit_duration_error", |candidate| {
        fitted(candidate, |fit| fit.duration_error)
    }),
    ("fit_impact", |candidate| {
        fitted(candidate, |fit| fit.impact)
    }),
    ("fit_impact_error", |candidate| {
        fitted(candidate, |fit| fit.impact_error)
    }),
];
