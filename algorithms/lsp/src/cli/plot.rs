//! The two panels of a period search: the periodogram, and the folded measurements.

use super::report::{Source, levels};
use crate::{Fit, Formula, Periodogram, Series};
use scicube_cli::figure::{ACCENT, COLOURS, FAINT, INK, MOST_POINTS, Panel, envelope, verbatim};
use scicube_cli::kuva::prelude::{Layout, LinePlot, Plot, ReferenceLine, ScatterPlot};
use scicube_cli::rounded;

const MODEL_POINTS: u32 = 200;

pub fn spectrum(title: &str, found: &Periodogram, formula: Formula) -> Panel {
    let (lowest, highest) = (found.grid.min_frequency(), found.grid.max_frequency());
    let points = found
        .grid
        .frequencies()
        .zip(found.power.iter().copied())
        .filter(|point| point.1.is_finite());
    let line = envelope(points, |frequency| {
        (frequency - lowest) / (highest - lowest)
    });
    let levels = levels(found, formula);
    let top = line
        .iter()
        .chain(&levels)
        .map(|point| point.1)
        .filter(|power| power.is_finite())
        .fold(f64::MIN_POSITIVE, f64::max);
    let peak = [(found.peaks[0].frequency, found.peaks[0].power.min(top))];
    let plots = vec![
        Plot::Line(
            LinePlot::new()
                .with_data(line)
                .with_color(INK)
                .with_stroke_width(0.8),
        ),
        Plot::Scatter(
            ScatterPlot::new()
                .with_data(peak)
                .with_color(ACCENT)
                .with_size(3.5),
        ),
    ];
    let shares = Vec::from_iter(levels.iter().map(|level| format!("{}%", 100.0 * level.0)));
    let label = if levels.is_empty() {
        "power".to_owned()
    } else {
        format!("power; false alarm {}", shares.join(", "))
    };
    let margin = if highest > lowest { 0.0 } else { 1.0 };
    let layout = Layout::auto_from_plots(&plots)
        .with_title(verbatim(title))
        .with_x_label("frequency (1/d)")
        .with_y_label(label)
        .with_x_axis_min(lowest - margin)
        .with_x_axis_max(highest + margin)
        .with_y_axis_min(0.0)
        .with_y_axis_max(1.06 * top);
    let layout = levels.iter().fold(layout, |layout, level| {
        layout.with_reference_line(ReferenceLine::horizontal(level.1).with_color(ACCENT))
    });
    Panel { plots, layout }
}

/// Each band about its offset, with its model. Magnitudes are turned so that brighter is up.
pub fn folded(source: &Source, series: &Series, fit: &Fit) -> Panel {
    let (sign, label) = if source.magnitudes {
        (-1.0, "brightening (mag)")
    } else {
        (1.0, "change in value")
    };
    let every = series.time.len().div_ceil(MOST_POINTS).max(1);
    let mut plots = Vec::new();
    for (wave, colour) in fit.waves.iter().zip(COLOURS.into_iter().cycle()) {
        let rows = (0..series.time.len()).filter(|&row| {
            series
                .band
                .as_ref()
                .is_none_or(|band| band[row] == wave.band)
        });
        let point = |row: usize| {
            (
                (fit.frequency * (series.time[row] - fit.time_origin)).fract(),
                sign * (series.value[row] - wave.offset),
            )
        };
        let points = ScatterPlot::new()
            .with_data(rows.step_by(every).map(point))
            .with_size(1.8);
        let phases = (0..=MODEL_POINTS).map(|step| f64::from(step) / f64::from(MODEL_POINTS));
        let model = LinePlot::new()
            .with_data(phases.map(|phase| (phase, sign * (wave.at(phase) - wave.offset))))
            .with_stroke_width(1.5);
        plots.extend(
            match source
                .bands
                .get(wave.band as usize)
                .filter(|_| fit.waves.len() > 1)
            {
                Some(name) => [
                    Plot::Scatter(points.with_color(colour).with_legend(verbatim(name))),
                    Plot::Line(model.with_color(colour)),
                ],
                None => [
                    Plot::Scatter(points.with_color(if every > 1 { FAINT } else { INK })),
                    Plot::Line(model.with_color(ACCENT)),
                ],
            },
        );
    }
    let layout = Layout::auto_from_plots(&plots)
        .with_title(format!("folded at {} d", rounded(1.0 / fit.frequency, 7)))
        .with_x_label("phase")
        .with_y_label(label)
        .with_x_axis_min(0.0)
        .with_x_axis_max(1.0);
    Panel { plots, layout }
}
