//! The two panels of a transit search: the spectrum, and the folded light curve.

use crate::{Ephemeris, LightCurve, Spectrum, vet};
use scicube_cli::figure::{ACCENT, FAINT, INK, MOST_POINTS, Panel, envelope, verbatim};
use scicube_cli::kuva::prelude::{Layout, LinePlot, Plot, ReferenceLine, ScatterPlot};

/// The folded curve shows this many durations on each side of mid-transit.
const REACH: f64 = 2.5;
const BINS_PER_DURATION: f64 = 8.0;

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

/// The points near the transit, their means in bins, and the box.
pub fn folded(curve: &LightCurve, ephemeris: &Ephemeris, relative: bool) -> Panel {
    let levels = vet::statistics(curve, ephemeris)
        .map(|statistics| (statistics.flux_outside, statistics.depth.value));
    let (outside, depth) = levels.unwrap_or((0.0, 0.0));
    let (scale, label) = if relative {
        (1e3, "change in flux (ppt)")
    } else {
        (1.0, "change in brightness")
    };
    let half = 12.0 * ephemeris.duration;
    let reach = (2.0 * REACH * half).min(12.0 * ephemeris.period);

    // Hours from mid-transit, the change in flux, and the weight.
    let point = |row: usize| {
        let weight = curve
            .error
            .as_ref()
            .map_or(1.0, |error| error[row].powi(-2));
        (
            24.0 * ephemeris.offset(curve.time[row]),
            scale * (curve.flux[row] - outside),
            weight,
        )
    };
    let mut points: Vec<_> = (0..curve.time.len())
        .map(point)
        .filter(|point| point.0.abs() <= reach)
        .collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let bin = |hours: f64| (hours / (2.0 * half) * BINS_PER_DURATION).floor();
    let means = points.chunk_by(|a, b| bin(a.0) == bin(b.0)).map(|points| {
        let (x, y, w) = points.iter().fold((0.0, 0.0, 0.0), |(x, y, w), point| {
            (x + point.2 * point.0, y + point.2 * point.1, w + point.2)
        });
        (x / w, y / w)
    });
    let shown = points
        .iter()
        .step_by(points.len().div_ceil(MOST_POINTS).max(1))
        .map(|point| (point.0, point.1));
    let floor = -scale * depth;
    let model = [
        (-reach, 0.0),
        (-half, 0.0),
        (-half, floor),
        (half, floor),
        (half, 0.0),
        (reach, 0.0),
    ];

    let plots = vec![
        Plot::Scatter(
            ScatterPlot::new()
                .with_data(shown)
                .with_color(FAINT)
                .with_size(1.2),
        ),
        Plot::Line(
            LinePlot::new()
                .with_data(model)
                .with_color(ACCENT)
                .with_stroke_width(1.5),
        ),
        Plot::Scatter(
            ScatterPlot::new()
                .with_data(means)
                .with_color(INK)
                .with_size(2.8),
        ),
    ];
    let layout = Layout::auto_from_plots(&plots)
        .with_title(format!("folded at {:.4} d", ephemeris.period))
        .with_x_label("hours from mid-transit")
        .with_y_label(label)
        .with_x_axis_min(-reach)
        .with_x_axis_max(reach);
    Panel { plots, layout }
}
