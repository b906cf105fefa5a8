//! The rows of `bench` as text, JSON and a table.

use super::{Figures, Row};
use crate::commands::short_name;
use crate::{Outcome, Session, Table, rounded};
use scicube_formats::output::Column;
use serde_json::{Value, json};

type Figure = fn(&Figures) -> f64;

const FIGURES: [(&str, Figure); 4] = [
    ("seconds", |figures| figures.timing.seconds),
    ("compile_seconds", |figures| figures.timing.compile_seconds),
    ("items_per_second", |figures| figures.items_per_second),
    ("error", |figures| figures.verdict.error),
];

pub fn object(row: &Row) -> Value {
    let mut object = json!({ "algorithm": row.algorithm, "device": row.device.to_string(), "precision": row.precision });
    if let Ok(figures) = &row.outcome {
        for (name, figure) in FIGURES {
            object[name] = figure(figures).into();
        }
    }
    if let Some(reason) = row.reason() {
        object[if row.is_refused { "refused" } else { "failed" }] = true.into();
        object["reason"] = reason.into();
    }
    object
}

pub fn set_table(rows: &[Row], session: &mut Session) -> Outcome {
    let texts = |text: fn(&Row) -> String| Vec::from_iter(rows.iter().map(text));
    let labels = [
        ("algorithm", texts(|row| row.algorithm.into())),
        ("device", texts(|row| row.device.to_string())),
        ("precision", texts(|row| row.precision.to_string())),
    ];
    let numbers = FIGURES.map(|(name, figure)| {
        (
            name,
            Vec::from_iter(
                rows.iter()
                    .map(|row| row.outcome.as_ref().map_or(f64::NAN, figure)),
            ),
        )
    });
    let reasons = texts(|row| row.reason().unwrap_or_default());
    let columns = (labels
        .iter()
        .map(|(name, cells)| (*name, Column::Text(cells))))
    .chain(
        numbers
            .iter()
            .map(|(name, cells)| (*name, Column::Numbers(cells))),
    )
    .chain([("reason", Column::Text(&reasons))]);
    session.set_table(&Vec::from_iter(columns))
}

/// The figures, then each reason once.
pub fn text(rows: &[Row]) -> String {
    let mut table = Table::new(&[
        "algorithm",
        "device",
        "precision",
        "warm (ms)",
        "compile (ms)",
        "items/s",
        "error",
    ]);
    let mut reasons: Vec<String> = Vec::new();
    for row in rows {
        let device = short_name(&row.device);
        if let Some(reason) = row.reason() {
            let line = match row.is_refused {
                true => format!("{}: {reason}\n", row.algorithm),
                false => format!(
                    "{} FAILED on {device} in {}: {reason}\n",
                    row.algorithm, row.precision
                ),
            };
            if !reasons.contains(&line) {
                reasons.push(line);
            }
        }
        if let Ok(Figures {
            timing,
            items_per_second,
            verdict,
        }) = &row.outcome
        {
            table.push([
                row.algorithm.into(),
                device,
                row.precision.to_string(),
                rounded(1e3 * timing.seconds, 3),
                format!("{:.0}", 1e3 * timing.compile_seconds),
                match items_per_second.is_nan() {
                    true => String::new(),
                    false => format!("{items_per_second:.1e}"),
                },
                format!("{:.1e}", verdict.error),
            ]);
        }
    }
    format!(
        "{table}{}{}",
        if reasons.is_empty() { "" } else { "\n" },
        reasons.concat()
    )
}
