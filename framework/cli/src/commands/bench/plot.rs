//! Error against time, with a line through the precisions of each algorithm and device.

use super::Row;
use crate::commands::short_name;
use crate::figure::{COLOURS, Panel};
use crate::{Failure, Outcome};
use kuva::prelude::{LinePlot, Plot, ScatterPlot, TextAnnotation, TickFormat};
use std::sync::Arc;

/// Where a logarithmic axis shows an error of 0.
const LEAST_ERROR: f64 = 1e-17;

/// The time in ms and log₁₀ of the error: kuva's own logarithmic axis ends at 10⁻¹⁰.
fn point(row: &Row) -> Option<(f64, f64)> {
    let figures = row.outcome.as_ref().ok()?;
    let error = figures.verdict.error;
    error
        .is_finite()
        .then(|| (1e3 * figures.timing.seconds, error.max(LEAST_ERROR).log10()))
}

pub fn error_against_time(rows: &[Row]) -> Outcome<Panel> {
    let series = |row: &Row| format!("{} on {}", row.algorithm, short_name(&row.device));
    let shown = Vec::from_iter(rows.iter().filter_map(|row| Some((row, point(row)?))));
    let mut plots = Vec::new();
    for (line, colour) in shown
        .chunk_by(|a, b| series(a.0) == series(b.0))
        .zip(COLOURS.iter().cycle())
    {
        let points = || line.iter().map(|(_, point)| *point);
        plots.push(Plot::Line(
            LinePlot::new().with_data(points()).with_color(*colour),
        ));
        plots.push(Plot::Scatter(
            ScatterPlot::new()
                .with_data(points())
                .with_color(*colour)
                .with_size(4.0)
                .with_legend(series(line[0].0)),
        ));
    }
    if plots.is_empty() {
        return Err(Failure::input(
            "nothing ran, so there is nothing to draw: leave out --plot to see why",
        ));
    }
    let Panel { plots, layout } =
        Panel::new(plots, ["warm time (ms)", "error against the f64 reference"]);
    let label = |(row, (time, error)): &(&Row, (f64, f64))| {
        TextAnnotation::new(row.precision.to_string(), *time, error + 0.5)
    };
    let errors = || shown.iter().map(|(_, (_, error))| *error);
    let layout = layout
        .with_y_axis_min(2.0 * (0.5 * errors().fold(0.0, f64::min) - 0.25).floor())
        .with_y_axis_max(2.0 * (0.5 * errors().fold(f64::MIN, f64::max) + 0.5).ceil())
        .with_y_tick_step(2.0)
        .with_y_tick_format(TickFormat::Custom(Arc::new(|power| {
            format!("1e{power:.0}")
        })));
    let layout = shown
        .iter()
        .map(label)
        .fold(layout.with_log_x(), |layout, label| {
            layout.with_annotation(label)
        });
    Ok(Panel { plots, layout })
}
