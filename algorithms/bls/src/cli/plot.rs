//! A spectrum, and a folded light curve.

use crate::{Ephemeris, LightCurve, Spectrum, vet};
use scicube_cli::figure::{ACCENT, FAINT, INK, MOST_POINTS, Panel, envelope, verbatim};
use scicube_cli::kuva::prelude::{Layout, LinePlot, Plot, ReferenceLine, ScatterPlot};

/// The folded curve shows this many durations on each side of mid-transit.
const REACH: f64 = 1.5;
/// Its means are in so many bins on each side.
const BINS: f64 = 16.0;

pub fn spectrum(title: &str, power: &str, spectrum: &Spectrum, marked_period: f64) -> Panel {
    let periods = || spectrum.fits.iter().map(|fit| fit.period);
    let shortest = periods().fold(marked_period, f64::min) * 0.98;
    let longest = periods().fold(marked_period, f64::max) * 1.02;
    let points = spectrum
        .fits
        .iter()
        .map(|fit| (fit.period, fit.power.max(0.0)));
    let envelope = envelope(points, |period| {
        (period / shortest).ln() / (longest / shortest).ln()
    });
    let plots = vec![Plot::Line(
        LinePlot::new()
            .with_data(envelope)
            .with_color(INK)
            .with_stroke_width(0.8),
    )];
    let layout = Layout::auto_from_plots(&plots)
        .with_title(verbatim(title))
        .with_x_label("period (d)")
        .with_y_label(power)
        .with_x_axis_min(shortest)
        .with_x_axis_max(longest)
        .with_y_axis_min(0.0)
        .with_reference_line(ReferenceLine::vertical(marked_period).with_color(ACCENT));
    Panel {
        plots,
        layout: if longest > 5.0 * shortest {
            layout.with_log_x()
        } else {
            layout
        },
    }
}

pub fn points(points: impl IntoIterator<Item = (f64, f64)>, colour: &str, size: f64) -> Plot {
    Plot::Scatter(
        ScatterPlot::new()
            .with_data(points)
            .with_color(colour)
            .with_size(size),
    )
}

pub fn line(points: Vec<(f64, f64)>, colour: &str) -> Plot {
    Plot::Line(
        LinePlot::new()
            .with_data(points)
            .with_color(colour)
            .with_stroke_width(1.5),
    )
}

/// With these ends on its x axis, and its y axis close round what it shows.
pub fn between(mut panel: Panel, [start, end]: [f64; 2]) -> Panel {
    if let Some((low, high)) = panel.layout.data_y_range.filter(|(low, high)| high > low) {
        let margin = 0.06 * (high - low);
        panel.layout = panel
            .layout
            .with_y_axis_min(low - margin)
            .with_y_axis_max(high + margin);
    }
    panel.layout = panel.layout.with_x_axis_min(start).with_x_axis_max(end);
    panel
}

/// A model that is 0 out to `reach` on each side.
pub fn extended(mut model: Vec<(f64, f64)>, reach: f64) -> Vec<(f64, f64)> {
    model.retain(|point| point.0.abs() < reach);
    [&[(-reach, 0.0)], &model[..], &[(reach, 0.0)]].concat()
}

#[derive(Clone, Copy)]
pub struct Point {
    /// From mid-transit.
    pub hours: f64,
    pub change: f64,
    pub weight: f64,
    pub epoch: i64,
}

/// The weighted means in bins of this width, of points in order.
pub fn means<'a>(points: impl Iterator<Item = &'a Point>, width: f64) -> Vec<(f64, f64)> {
    let points = Vec::from_iter(points);
    let bins = points.chunk_by(|a, b| (a.hours / width).floor() == (b.hours / width).floor());
    let mean = |points: &[&Point]| {
        let (x, y, w) = points.iter().fold((0.0, 0.0, 0.0), |(x, y, w), point| {
            (
                x + point.weight * point.hours,
                y + point.weight * point.change,
                w + point.weight,
            )
        });
        (x / w, y / w)
    };
    bins.map(mean).collect()
}

/// A curve's changes from its level out of transit, in order of phase.
pub struct Fold {
    pub points: Vec<Point>,
    /// From the curve's unit to that of the `label`.
    pub scale: f64,
    pub label: &'static str,
    ephemeris: Ephemeris,
    depth: f64,
}

impl Fold {
    pub fn new(curve: &LightCurve, ephemeris: Ephemeris, relative: bool) -> Self {
        let levels = vet::statistics(curve, &ephemeris)
            .map(|statistics| (statistics.flux_outside, statistics.depth.value));
        let (outside, depth) = levels.unwrap_or((0.0, 0.0));
        let (scale, label) = if relative {
            (1e3, "change in flux (ppt)")
        } else {
            (1.0, "change in brightness")
        };
        let point = |row: usize| Point {
            hours: 24.0 * ephemeris.offset(curve.time[row]),
            change: scale * (curve.flux[row] - outside),
            weight: curve.error_at(row).powi(-2),
            epoch: ephemeris.epoch(curve.time[row]),
        };
        let mut points = Vec::from_iter((0..curve.len()).map(point));
        points.sort_by(|a, b| a.hours.total_cmp(&b.hours));
        Self {
            points,
            scale,
            label,
            ephemeris,
            depth,
        }
    }

    /// The corners of its box, at this depth.
    pub fn boxed(&self, depth: f64) -> Vec<(f64, f64)> {
        let (half, floor) = (12.0 * self.ephemeris.duration, -self.scale * depth);
        vec![(-half, 0.0), (-half, floor), (half, floor), (half, 0.0)]
    }

    /// The hours that are shown on each side of a model.
    pub fn reach(&self, model: &[(f64, f64)]) -> f64 {
        (-2.0 * REACH * model[0].0).min(12.0 * self.ephemeris.period)
    }

    /// The points near the transit, their means in bins, and a model. Points that would dwarf the transit are left off.
    pub fn panel(&self, model: Vec<(f64, f64)>) -> Panel {
        let reach = self.reach(&model);
        let near = || {
            self.points
                .iter()
                .filter(|point| point.hours.abs() <= reach)
        };
        let means = means(near(), reach / BINS);
        let [low, high] = [f64::min, f64::max].map(|end| {
            means
                .iter()
                .chain(&model)
                .map(|point| point.1)
                .fold(0.0, end)
        });
        let room = low - 0.6 * (high - low)..high + 0.6 * (high - low);
        let shown = near().step_by(near().count().div_ceil(MOST_POINTS).max(1));
        let shown = shown
            .map(|point| (point.hours, point.change))
            .filter(|point| room.contains(&point.1));
        let plots = vec![
            points(shown, FAINT, 1.2),
            line(extended(model, reach), ACCENT),
            points(means, INK, 2.8),
        ];
        between(
            Panel::new(plots, ["hours from mid-transit", self.label]),
            [-reach, reach],
        )
    }
}

/// The fold of a box, with that box.
pub fn folded(curve: &LightCurve, ephemeris: &Ephemeris) -> Panel {
    let fold = Fold::new(curve, *ephemeris, false);
    fold.panel(fold.boxed(fold.depth))
        .with_title(&format!("folded at {:.4} d", ephemeris.period))
}
