//! Matches, fitting factors, banks and SNR series.

use crate::{Binary, Event};
use scicube_cli::figure::{ACCENT, FAINT, INK, MOST_POINTS, Panel, envelope};
use scicube_cli::kuva::prelude::{
    ColorMap, Heatmap, LinePlot, Plot, ReferenceLine, ScatterPlot, TickFormat,
};
use std::sync::Arc;

const MOST_CELLS_ACROSS: usize = 300;
/// The seconds on either side of a peak.
const CLOSE_UP: f64 = 0.1;
const LEAST_MISMATCH: f64 = 1e-12;
const MASS_LABELS: [&str; 2] = ["heavier mass (solar masses)", "lighter mass (solar masses)"];

fn dots(points: Vec<(f64, f64)>, colour: &str) -> ScatterPlot {
    let every = points.len().div_ceil(MOST_POINTS).max(1);
    let size = if points.len() > 1000 { 1.3 } else { 2.5 };
    ScatterPlot::new()
        .with_data(points.into_iter().step_by(every))
        .with_color(colour)
        .with_size(size)
}

fn masses(binary: &Binary) -> (f64, f64) {
    let [first, second] = binary.masses;
    (first.max(second), first.min(second))
}

pub fn matrix(values: &[Vec<f64>]) -> Panel {
    // A waveform that could not be made has the colour of no match.
    let [down, across] = [values.len(), values[0].len()].map(|len| len.div_ceil(MOST_CELLS_ACROSS));
    let map = Heatmap::new().with_data(
        values
            .iter()
            .step_by(down)
            .map(|row| row.iter().step_by(across).map(|value| value.max(0.0))),
    );
    let map = map
        .with_x_range(-0.5, values[0].len() as f64 - 0.5)
        .with_y_range(-0.5, values.len() as f64 - 0.5);
    let Panel { plots, layout } = Panel::new(
        vec![Plot::Heatmap(
            map.with_color_map(ColorMap::Viridis)
                .with_cell_size(1.0)
                .with_legend("match"),
        )],
        ["row of the second", "row of the first"],
    );
    let is_whole = |place: f64| (place - place.round()).abs() < 1e-9 && place > -0.25;
    let rows = || {
        TickFormat::Custom(Arc::new(move |place| {
            if is_whole(place) {
                format!("{:.0}", place.abs())
            } else {
                String::new()
            }
        }))
    };
    let layout = (layout.with_x_axis_min(-0.5).with_y_axis_min(-0.5))
        .with_x_axis_max(values[0].len() as f64 - 0.5)
        .with_y_axis_max(values.len() as f64 - 0.5)
        .with_x_tick_format(rows())
        .with_y_tick_format(rows());
    Panel { plots, layout }
}

/// Of rows that were matched one to one: against the first's total mass, or for arrays the row.
pub fn mismatches(binaries: &[Binary], matches: &[f64]) -> Panel {
    let place = |row: usize| {
        binaries
            .get(row)
            .map_or(row as f64, |own| own.masses[0] + own.masses[1])
    };
    let known = matches.iter().enumerate().filter(|own| !own.1.is_nan());
    let points = known.map(|(row, value)| (place(row), (1.0 - value).max(LEAST_MISMATCH)));
    let label = if binaries.is_empty() {
        "row"
    } else {
        "total mass (solar masses)"
    };
    let Panel { plots, layout } = Panel::new(
        vec![Plot::Scatter(dots(points.collect(), INK))],
        [label, "mismatch"],
    );
    Panel {
        plots,
        layout: layout
            .with_log_y()
            .with_y_tick_format(TickFormat::Custom(Arc::new(|own| format!("{own:.0e}")))),
    }
}

/// Over all the `searched` time.
pub fn events(events: &[Event], searched: &[[f64; 2]]) -> Panel {
    let (start, end) = (searched[0][0].floor(), searched[searched.len() - 1][1]);
    let points = events
        .iter()
        .map(|own| (own.trigger.time - start, own.trigger.reweighted_snr));
    let labels = [
        &format!("seconds from {start}"),
        "reweighted SNR of each event",
    ];
    let Panel { plots, layout } = Panel::new(
        vec![Plot::Scatter(dots(points.collect(), ACCENT).with_size(4.0))],
        labels,
    );
    let layout = layout
        .with_x_axis_min(0.0)
        .with_x_axis_max(end - start)
        .with_y_axis_min(0.0);
    Panel { plots, layout }
}

/// `sorted` has the lowest first.
pub fn distribution(sorted: &[f64], minimal_match: f64) -> Panel {
    let points = (1u32..)
        .zip(sorted)
        .map(|(count, &factor)| (factor, f64::from(count) / sorted.len() as f64));
    let low = sorted[0].min(minimal_match) - 0.005;
    let line = LinePlot::new()
        .with_data(envelope(points, |factor| (factor - low) / (1.0 - low)))
        .with_color(INK)
        .with_stroke_width(1.5);
    let Panel { plots, layout } = Panel::new(
        vec![Plot::Line(line)],
        ["fitting factor", "share of signals at or below it"],
    );
    Panel {
        plots,
        layout: layout
            .with_log_y()
            .with_x_axis_min(low)
            .with_x_axis_max(1.0)
            .with_y_axis_max(1.0)
            .with_reference_line(ReferenceLine::vertical(minimal_match).with_color(ACCENT)),
    }
}

pub fn fits_by_mass(signals: &[Binary], factors: &[f64], minimal_match: f64) -> Panel {
    let halfway = 0.5 * (1.0 + minimal_match);
    let classes = [
        (halfway..f64::MAX, FAINT, format!("above {halfway:.3}")),
        (
            minimal_match..halfway,
            INK,
            format!("above {minimal_match}"),
        ),
        (0.0..minimal_match, ACCENT, format!("below {minimal_match}")),
    ];
    let class = |(range, colour, name): (std::ops::Range<f64>, &str, String)| {
        let points = Vec::from_iter(
            signals
                .iter()
                .zip(factors)
                .filter(|(_, factor)| range.contains(factor))
                .map(|(signal, _)| masses(signal)),
        );
        (!points.is_empty()).then(|| Plot::Scatter(dots(points, colour).with_legend(name)))
    };
    Panel::new(classes.into_iter().filter_map(class).collect(), MASS_LABELS)
}

pub fn bank(templates: &[Binary]) -> Vec<Panel> {
    let one = |points, labels| Panel::new(vec![Plot::Scatter(dots(points, INK))], labels);
    vec![
        one(templates.iter().map(masses).collect(), MASS_LABELS),
        one(
            templates
                .iter()
                .map(|template| (template.chirp_mass(), template.effective_spin()))
                .collect(),
            ["chirp mass (solar masses)", "effective spin"],
        ),
    ]
}

/// All of the series, and the peak close up.
pub fn snr(times: &[f64], values: &[f64], peak: f64) -> Vec<Panel> {
    let view = |[low, high]: [f64; 2]| {
        let points = times
            .iter()
            .zip(values)
            .map(|(time, &value)| (time - peak, value))
            .filter(|point| (low..=high).contains(&point.0));
        let line = LinePlot::new()
            .with_data(envelope(points, |time| (time - low) / (high - low)))
            .with_color(INK)
            .with_stroke_width(0.9);
        let Panel { plots, layout } = Panel::new(
            vec![Plot::Line(line)],
            [
                &format!("seconds from {peak:.4}"),
                "SNR of the best template",
            ],
        );
        Panel {
            plots,
            layout: layout
                .with_x_axis_min(low)
                .with_x_axis_max(high)
                .with_y_axis_min(0.0),
        }
    };
    vec![
        view([times[0] - peak, times[times.len() - 1] - peak]),
        view([-CLOSE_UP, CLOSE_UP]),
    ]
}
