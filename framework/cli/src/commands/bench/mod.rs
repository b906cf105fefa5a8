//! `bench`

mod plot;
mod report;

use super::short_name;
use crate::{Failure, Outcome, Session};
use scicube_core::{Device, Entry, Error, Precision, SampleSize, Timing, Verdict, Workload};
use serde_json::json;

/// One algorithm on one device in one precision.
struct Row {
    algorithm: &'static str,
    device: Device,
    precision: Precision,
    /// Whether the build, the device or the algorithm's least precision rules it out.
    is_refused: bool,
    outcome: Result<Figures, Error>,
}

struct Figures {
    timing: Timing,
    /// NaN if the algorithm states no cost.
    items_per_second: f64,
    verdict: Verdict,
}

impl Row {
    /// Why it has no figures, or why they are not to be trusted.
    fn reason(&self) -> Option<String> {
        match &self.outcome {
            Ok(figures) => figures.verdict.fault.clone(),
            Err(error) => Some(error.to_string()),
        }
    }
}

/// `checked` stands in for a workload whose reference would take too long.
fn measure(
    timed: &Workload,
    checked: Option<&Workload>,
    device: &Device,
    precision: Precision,
    runs: Option<usize>,
) -> Result<Figures, Error> {
    let (timing, mut plan) = timed.time(device, precision, runs)?;
    if let Some(checked) = checked {
        plan = checked.plan(device, precision)?;
        plan.run(&Default::default())?;
    }
    Ok(Figures {
        items_per_second: match timed.cost(precision).items {
            0 => f64::NAN,
            items => items as f64 / timing.seconds,
        },
        verdict: plan.verdict()?,
        timing,
    })
}

pub fn run(
    entries: &[Entry],
    size: SampleSize,
    runs: Option<usize>,
    mut session: Session,
) -> Outcome {
    let mut devices = session.devices()?;
    if devices.iter().any(|device| !device.is_software()) {
        for device in devices.extract_if(.., |device| device.is_software()) {
            session.note(format!(
                "{device} is a software driver; --device {} times it",
                short_name(&device)
            ));
        }
    }
    let error_size = size.min(SampleSize::Medium);
    let mut rows = Vec::new();
    for entry in entries {
        entry.require_sample()?;
        session.note(format!("timing {}", entry.name));
        let timed = entry.sample(size, 0);
        let checked = (error_size != size).then(|| entry.sample(error_size, 0));
        for device in &devices {
            rows.extend(session.precisions().into_iter().map(|precision| {
                let allowed = entry.require(device, precision);
                Row {
                    algorithm: entry.name,
                    device: device.clone(),
                    precision,
                    is_refused: allowed.is_err(),
                    outcome: allowed
                        .and_then(|()| measure(&timed, checked.as_ref(), device, precision, runs)),
                }
            }));
        }
    }
    if session.wants_plot() {
        session.draw(1, vec![plot::error_against_time(&rows)?])?;
    }
    report::set_table(&rows, &mut session)?;
    let fields = json!({ "size": size, "error_size": error_size, "rows": Vec::from_iter(rows.iter().map(report::object)) });
    session.finish(fields, report::text(&rows))?;
    match rows
        .iter()
        .filter(|row| !row.is_refused && row.reason().is_some())
        .count()
    {
        0 => Ok(()),
        failed => Err(Failure::other(format!(
            "{failed} of {} benchmarks failed",
            rows.len()
        ))),
    }
}
