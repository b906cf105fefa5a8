//! Errors and times on logarithmic axes. Those are drawn as powers of ten: kuva's own end at 10⁻¹⁰.

use super::measure::{Row, SIZE};
use super::report::errors;
use crate::commands::short_name;
use crate::figure::{ACCENT, COLOURS, Panel};
use crate::{Failure, Outcome};
use kuva::prelude::{Layout, LinePlot, Plot, ScatterPlot, TextAnnotation, TickFormat};
use scicube_core::{Precision, SampleSize};
use std::sync::Arc;

/// Where an error of 0 is drawn, and one that is infinite.
const ERRORS: [f64; 2] = [1e-17, 1e3];
const ERROR_LABEL: &str = "largest error";
const TIME_LABEL: &str = "warm time (ms)";

/// log₁₀ of the largest error, unless it is that of f64 against itself.
fn error(row: &Row) -> Option<f64> {
    let against = row.outcome.as_ref().ok()?.errors.as_ref()?.0;
    let error = errors(row)?.max.clamp(ERRORS[0], ERRORS[1]).log10();
    (against != row.precision.to_string()).then_some(error)
}

fn time(row: &Row) -> Option<f64> {
    Some((1e3 * row.outcome.as_ref().ok()?.timing.seconds).log10())
}

fn marked_line(points: &[(f64, f64)], colour: &str, name: String) -> [Plot; 2] {
    let points = || points.iter().copied();
    let marks = ScatterPlot::new().with_data(points()).with_color(colour);
    [
        Plot::Line(LinePlot::new().with_data(points()).with_color(colour)),
        Plot::Scatter(marks.with_size(4.0).with_legend(name)),
    ]
}

/// The first tick, the last, and their step, for some powers of ten.
fn ticks(powers: impl Iterator<Item = f64> + Clone) -> [f64; 3] {
    let least = powers.clone().reduce(f64::min).unwrap_or(0.0);
    let most = powers.reduce(f64::max).unwrap_or(0.0);
    let step = ((most - least) / 7.0).ceil().max(1.0);
    let [first, last] = [(least - 0.05) / step, (most + 0.05) / step];
    [first.floor() * step, last.ceil() * step, step]
}

fn with_axes(layout: Layout, [x, y]: [[f64; 3]; 2]) -> Layout {
    let powers = || TickFormat::Custom(Arc::new(|power| format!("1e{:.0}", power + 0.0)));
    (layout.with_x_axis_min(x[0]).with_x_axis_max(x[1]))
        .with_x_tick_step(x[2])
        .with_x_tick_format(powers())
        .with_y_axis_min(y[0])
        .with_y_axis_max(y[1])
        .with_y_tick_step(y[2])
        .with_y_tick_format(powers())
}

type Shown<'a> = (&'a Row, (f64, f64));

fn series(row: &Row) -> String {
    format!("{} on {}", row.algorithm, short_name(&row.device))
}

/// A line through the precisions of each algorithm and device, in panels of as many as there are colours.
pub fn error_against_time(rows: &[Row]) -> Outcome<Vec<Panel>> {
    let shown =
        Vec::from_iter((rows.iter()).filter_map(|row| Some((row, (time(row)?, error(row)?)))));
    if shown.is_empty() {
        return Err(Failure::input(
            "no error was measured, so there is nothing to draw: leave out --plot to see why",
        ));
    }
    let lines = Vec::from_iter(shown.chunk_by(|a, b| series(a.0) == series(b.0)));
    Ok(lines.chunks(COLOURS.len()).map(labelled_lines).collect())
}

fn labelled_lines(lines: &[&[Shown]]) -> Panel {
    let plots = lines.iter().zip(COLOURS).flat_map(|(line, colour)| {
        marked_line(
            &Vec::from_iter(line.iter().map(|own| own.1)),
            colour,
            series(line[0].0),
        )
    });
    let Panel { plots, mut layout } = Panel::new(plots.collect(), [TIME_LABEL, ERROR_LABEL]);
    let shown = lines.concat();
    for (row, (time, error)) in &shown {
        layout = layout.with_annotation(TextAnnotation::new(
            row.precision.to_string(),
            *time,
            error + 0.5,
        ));
    }
    let x = ticks(shown.iter().map(|own| own.1.0));
    let y = ticks(shown.iter().flat_map(|own| [own.1.1, own.1.1 + 2.0]));
    Panel {
        plots,
        layout: with_axes(layout, [x, y]),
    }
}

/// For each sweep, its errors and its times.
pub fn sweeps(rows: &[Row]) -> Vec<Panel> {
    let sweep = |row: &Row| (row.algorithm, row.point.map_or(SIZE, |own| own.sweep));
    let panels = |rows: &[Row]| {
        let (algorithm, quantity) = sweep(&rows[0]);
        [(ERROR_LABEL, error as fn(&Row) -> _), (TIME_LABEL, time)]
            .map(|(label, y)| panel(rows, [quantity, label], y).with_title(algorithm))
    };
    rows.chunk_by(|a, b| sweep(a) == sweep(b))
        .flat_map(panels)
        .collect()
}

fn panel(rows: &[Row], [quantity, label]: [&str; 2], y: fn(&Row) -> Option<f64>) -> Panel {
    let by_items = quantity == SIZE && rows.iter().all(|row| row.items > 0);
    let x = |row: &Row| match row.point.map_or(0.0, |own| own.value) {
        _ if by_items => (row.items as f64).log10(),
        rank if quantity == SIZE => rank,
        value => value.log10(),
    };
    let point = |row: &Row| Some((x(row), y(row)?));
    let has_one_device = rows
        .iter()
        .all(|row| row.device.to_string() == rows[0].device.to_string());
    let name = |row: &Row| match has_one_device {
        true => row.precision.to_string(),
        false => format!("{} on {}", row.precision, short_name(&row.device)),
    };
    let mut series = Vec::from_iter(rows);
    series.sort_by_key(|row| (row.device.to_string(), std::cmp::Reverse(row.precision)));
    let mut plots = Vec::new();
    for (own, colour) in series
        .chunk_by(|a, b| name(a) == name(b))
        .zip(COLOURS.iter().cycle())
    {
        let points = Vec::from_iter(own.iter().filter_map(|row| point(row)));
        if !points.is_empty() {
            plots.extend(marked_line(&points, colour, name(own[0])));
        }
    }
    let failed = rows
        .iter()
        .filter(|row| row.reason().is_some())
        .filter_map(point);
    let failed = Vec::from_iter(failed);
    if !failed.is_empty() {
        let marks = ScatterPlot::new().with_data(failed).with_color(ACCENT);
        plots.push(Plot::Scatter(marks.with_size(7.0).with_legend("wrong")));
    }
    let across = ticks(rows.iter().map(x));
    let mut up = ticks(rows.iter().filter_map(y));
    let x_label = if by_items { "items" } else { quantity };
    let Panel { plots, mut layout } = Panel::new(plots, [x_label, label]);
    let without_figures = rows
        .iter()
        .filter(|row| label == ERROR_LABEL && row.outcome.is_err());
    let without_figures = Vec::from_iter(without_figures);
    let kinds = Precision::ALL
        .iter()
        .filter(|&&own| without_figures.iter().any(|row| row.precision == own));
    for precision in Vec::from_iter(kinds) {
        up[1] += up[2];
        for row in without_figures
            .iter()
            .filter(|row| row.precision == *precision)
        {
            let what = if row.is_refused { "no" } else { "failed in" };
            let mark =
                TextAnnotation::new(format!("{what} {precision}"), x(row), up[1] - 0.7 * up[2]);
            layout = layout.with_annotation(mark.with_color(ACCENT));
        }
    }
    layout = with_axes(layout, [across, up]);
    if quantity == SIZE && !by_items {
        let name = |rank: f64| {
            SampleSize::ALL
                .get(rank as usize)
                .filter(|_| rank >= 0.0)
                .map(ToString::to_string)
        };
        layout = layout.with_x_tick_format(TickFormat::Custom(Arc::new(move |rank| {
            name(rank).unwrap_or_default()
        })));
    }
    Panel { plots, layout }
}
