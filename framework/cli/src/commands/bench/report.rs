//! The rows of `bench` as JSON and as a table.

use super::measure::{Figures, Row, SIZE};
use crate::{Outcome, Session};
use scicube_core::{Device, Errors, Peak};
use scicube_formats::output::Column;
use serde_json::{Value, json};

type Figure = fn(&Row, &Figures) -> f64;
type Label = fn(&Row) -> Option<String>;

pub fn errors(row: &Row) -> Option<&Errors> {
    Some(&row.outcome.as_ref().ok()?.errors.as_ref()?.1)
}

fn answer(row: &Row) -> Option<&(String, f64)> {
    errors(row)?.answer.as_ref()
}

const FIGURES: [(&str, Figure); 16] = [
    ("seconds", |_, own| own.timing.seconds),
    ("compile_seconds", |_, own| own.timing.compile_seconds),
    ("items_per_second", |row, own| match row.items {
        0 => f64::NAN,
        items => items as f64 / own.timing.seconds,
    }),
    ("error", |_, own| own.error),
    ("error_max", |row, _| {
        errors(row).map_or(f64::NAN, |own| own.max)
    }),
    ("error_rms", |row, _| {
        errors(row).map_or(f64::NAN, |own| own.rms)
    }),
    ("answer_error", |row, _| {
        answer(row).map_or(f64::NAN, |own| own.1)
    }),
    ("kernel_seconds", |_, own| {
        own.timing.profile.kernel_seconds()
    }),
    ("transfer_seconds", |_, own| own.timing.transfer_seconds()),
    ("host_seconds", |_, own| own.timing.host_seconds()),
    ("spread", |_, own| own.timing.spread),
    ("runs", |_, own| own.timing.runs as f64),
    ("speedup", |_, own| own.speedups[0]),
    ("equal_tolerance_seconds", |_, own| {
        own.equal_tolerance_seconds
    }),
    ("equal_tolerance_speedup", |_, own| own.speedups[1]),
    ("peak_share", |_, own| own.peak_share.0),
];

/// The first release's table has so many figures before its `reason`.
const FIRST_FIGURES: usize = 4;

const NAMES: [(&str, Label); 3] = [
    ("algorithm", |row| Some(row.algorithm.into())),
    ("device", |row| Some(row.device.to_string())),
    ("precision", |row| Some(row.precision.to_string())),
];

const LABELS: [(&str, Label); 5] = [
    ("size", |row| Some(row.size.to_string())),
    ("sweep", |row| Some(row.point?.sweep.into())),
    ("against", |row| {
        Some(row.outcome.as_ref().ok()?.errors.as_ref()?.0.into())
    }),
    ("answer", |row| Some(answer(row)?.0.clone())),
    ("peak_of", |row| {
        Some(row.outcome.as_ref().ok()?.peak_share.1.into())
    }),
];

/// That of the sweep's quantity, which for the size is the items.
fn value(row: &Row) -> Option<f64> {
    let point = row.point?;
    Some(if point.sweep == SIZE {
        row.items as f64
    } else {
        point.value
    })
}

pub fn peak((device, peak): &(&Device, Peak)) -> Value {
    json!({ "device": device.to_string(), "bytes_per_second": peak.bytes_per_second, "operations_per_second": peak.operations_per_second })
}

pub fn object(row: &Row) -> Value {
    let labels = NAMES.iter().chain(&LABELS);
    let mut object =
        Value::from_iter(labels.filter_map(|(name, label)| Some((*name, label(row)?))));
    object["items"] = row.items.into();
    if let Some(value) = value(row) {
        object["value"] = value.into();
    }
    if let Ok(figures) = &row.outcome {
        for (name, figure) in FIGURES {
            object[name] = figure(row, figures).into();
        }
        object["runs"] = figures.timing.runs.into();
        object["mixed_with"] = json!(row.mixed_with());
        object["kernels"] = json!(figures.timing.profile.kernels);
    }
    if let Some(reason) = row.reason() {
        object[if row.is_refused { "refused" } else { "failed" }] = true.into();
        object["reason"] = reason.into();
    }
    object
}

pub fn mixed_with(row: &Row) -> String {
    Vec::from_iter(row.mixed_with().iter().map(ToString::to_string)).join(" ")
}

pub fn set_table(rows: &[Row], session: &mut Session) -> Outcome {
    let more: [(&str, Label); 2] = [
        ("reason", Row::reason),
        ("mixed_with", |row| Some(mixed_with(row))),
    ];
    let texts = |(name, label): &(&'static str, Label)| {
        (
            *name,
            Vec::from_iter(rows.iter().map(|row| label(row).unwrap_or_default())),
        )
    };
    let texts = Vec::from_iter(NAMES.iter().chain(&more).chain(&LABELS).map(texts));
    let each = |number: &dyn Fn(&Row) -> Option<f64>| {
        Vec::from_iter(rows.iter().map(|row| number(row).unwrap_or(f64::NAN)))
    };
    let mut numbers = Vec::from(FIGURES.map(|(name, figure)| {
        (
            name,
            each(&|row| Some(figure(row, row.outcome.as_ref().ok()?))),
        )
    }));
    numbers.extend([
        ("items", each(&|row| Some(row.items as f64))),
        ("value", each(&value)),
    ]);
    let mut texts = texts
        .iter()
        .map(|(name, cells)| (*name, Column::Text(cells)));
    let mut numbers = numbers
        .iter()
        .map(|(name, cells)| (*name, Column::Numbers(cells)));
    let mut columns = Vec::from_iter(texts.by_ref().take(NAMES.len()));
    columns.extend(numbers.by_ref().take(FIRST_FIGURES));
    columns.extend(texts.chain(numbers));
    session.set_table(&columns)
}
