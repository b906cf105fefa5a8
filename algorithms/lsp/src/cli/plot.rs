//! The panels of a period search: spectra, and the measurements with their model.

use super::report::levels;
use super::source::Source;
use crate::{Grid, Params, Periodogram, Prewhitened, Series, Solution, ZeroPoint};
use scicube_cli::figure::{ACCENT, COLOURS, FAINT, INK, MOST_POINTS, Panel, envelope, verbatim};
use scicube_cli::kuva::prelude::{Layout, LinePlot, Plot, ReferenceLine, ScatterPlot};
use scicube_cli::with_error;

const MODEL_POINTS: u32 = 200;
/// More error bars would hide the points, and more names the plot.
const MOST_BARS: usize = 1000;
const MOST_NAMES: usize = 8;
/// A peak within this share of the range from its start would be lost on a linear axis.
const CROWDED_SHARE: f64 = 0.05;

/// A peak of the window is strong above this power, and above this over the number of points.
const WINDOW_PEAK: f64 = 0.02;
const WINDOW_NOISE: f64 = 30.0;

/// The horizontal axis of a spectrum.
#[derive(Clone, Copy)]
struct Axis {
    /// The lowest and the highest frequency shown.
    ends: [f64; 2],
    /// Periods on a logarithmic scale, in place of frequencies.
    is_period: bool,
}

impl Axis {
    fn linear(grid: &Grid) -> Self {
        let margin = if grid.max_frequency() > grid.min_frequency() {
            0.0
        } else {
            1.0
        };
        Self {
            ends: [grid.min_frequency() - margin, grid.max_frequency() + margin],
            is_period: false,
        }
    }

    /// For a spectrum whose peak of interest is at `frequency`.
    fn showing(found: &Periodogram, frequency: f64) -> Self {
        let linear = Self::linear(&found.grid);
        let [lowest, highest] = linear.ends;
        let lowest = lowest.max(0.1 / found.span);
        match frequency < CROWDED_SHARE * highest && 10.0 * lowest < highest {
            true => Self {
                ends: [lowest, highest],
                is_period: true,
            },
            false => linear,
        }
    }

    fn place(self, frequency: f64) -> f64 {
        if self.is_period {
            1.0 / frequency.max(self.ends[0])
        } else {
            frequency
        }
    }

    fn line(self, grid: &Grid, heights: &[f64], colour: &str) -> (Plot, f64) {
        let scale = |x: f64| if self.is_period { x.ln() } else { x };
        let [left, right] = self.ends.map(|end| scale(self.place(end)));
        let points = grid.frequencies().zip(heights).filter(|point| {
            (self.ends[0]..=self.ends[1]).contains(&point.0) && point.1.is_finite()
        });
        let points = points.map(|(frequency, &height)| (self.place(frequency), height));
        let line = envelope(points, |x| (scale(x) - left) / (right - left));
        let top = line
            .iter()
            .map(|point| point.1)
            .fold(f64::MIN_POSITIVE, f64::max);
        (
            Plot::Line(
                LinePlot::new()
                    .with_data(line)
                    .with_color(colour)
                    .with_stroke_width(0.8),
            ),
            top,
        )
    }

    fn marks(self, points: impl IntoIterator<Item = (f64, f64)>) -> Plot {
        let points = points
            .into_iter()
            .map(|(frequency, height)| (self.place(frequency), height));
        Plot::Scatter(
            ScatterPlot::new()
                .with_data(points)
                .with_color(ACCENT)
                .with_size(3.5),
        )
    }

    fn panel(self, plots: Vec<Plot>, title: &str, label: &str, top: f64) -> Panel {
        let [a, b] = self.ends.map(|end| self.place(end));
        let layout = Layout::auto_from_plots(&plots)
            .with_title(verbatim(title))
            .with_y_label(label)
            .with_x_axis_min(a.min(b))
            .with_x_axis_max(a.max(b))
            .with_y_axis_min(0.0)
            .with_y_axis_max(1.06 * top);
        let layout = match self.is_period {
            true => layout.with_x_label("period (d)").with_log_x(),
            false => layout.with_x_label("frequency (1/d)"),
        };
        Panel { plots, layout }
    }
}

pub fn spectrum(title: &str, found: &Periodogram, params: &Params) -> Panel {
    let (frequency, power) = match &found.solution {
        Some(best) => (best.sinusoid.frequency, best.power),
        None => (found.peaks[0].frequency, found.peaks[0].power),
    };
    let axis = match found.solution {
        Some(_) => Axis::showing(found, frequency),
        None => Axis::linear(&found.grid),
    };
    let (line, top) = axis.line(&found.grid, &found.power, INK);
    let levels = levels(found, params);
    let heights = levels.iter().map(|level| level.1).chain([power]);
    let top = heights
        .filter(|height| height.is_finite())
        .fold(top, f64::max);
    let shares = Vec::from_iter(levels.iter().map(|level| format!("{}%", 100.0 * level.0)));
    let label = match shares.is_empty() {
        true => "power".to_owned(),
        false => format!("power; white noise at {}", shares.join(", ")),
    };
    let mut panel = axis.panel(
        vec![line, axis.marks([(frequency, power.min(top))])],
        title,
        &label,
        top,
    );
    for (_, level) in levels {
        panel.layout =
            (panel.layout).with_reference_line(ReferenceLine::horizontal(level).with_color(ACCENT));
    }
    panel
}

/// It ends a little past its last strong peak, and dense times have only the one at 0.
pub fn window(window: &Periodogram) -> Panel {
    let least = WINDOW_PEAK
        .max(WINDOW_NOISE / window.points as f64)
        .min(0.5);
    let last = window
        .power
        .iter()
        .rposition(|&power| power > least)
        .unwrap_or(0);
    let end = (1.5 * last as f64 * window.grid.step()).max(20.0 / window.span);
    let axis = Axis {
        ends: [0.0, end.min(window.grid.max_frequency())],
        is_period: false,
    };
    let (line, _) = axis.line(&window.grid, &window.power, INK);
    axis.panel(vec![line], "spectral window", "power", 1.0)
}

/// The amplitude spectrum with its modes, and that of the residuals.
pub fn amplitudes(found: &Periodogram, prewhitened: &Prewhitened) -> Panel {
    let modes = prewhitened
        .modes
        .iter()
        .map(|mode| (mode.sinusoid.frequency, mode.sinusoid.amplitude));
    let axis = Axis::showing(found, modes.clone().map(|mode| mode.0).fold(0.0, f64::max));
    let (before, top) = axis.line(&found.grid, &prewhitened.amplitude, FAINT);
    let (after, _) = axis.line(&found.grid, &prewhitened.residual_amplitude, INK);
    let top = modes.clone().map(|mode| mode.1).fold(top, f64::max);
    let title = format!("{} modes; before (grey) and after", prewhitened.modes.len());
    let mut plots = vec![before, after];
    plots.extend((modes.len() > 0).then(|| axis.marks(modes)));
    axis.panel(plots, &title, "amplitude", top)
}

/// The measurements of each zero point, less `level`, at `place`. Magnitudes are turned so that brighter is up.
fn measurements(
    source: &Source,
    series: &Series,
    best: &Solution,
    place: impl Fn(f64) -> f64,
    level: impl Fn(&ZeroPoint, f64) -> f64,
) -> Vec<Plot> {
    let every = series.time.len().div_ceil(MOST_POINTS).max(1);
    let zero_points = &best.baseline.zero_points;
    let of_zero_point = |(own, colour): (&ZeroPoint, &str)| {
        let is_own = |&row: &usize| {
            series.labels_at(row as u32) == (own.band, own.segment)
                && (series.time[row] + series.value[row]).is_finite()
        };
        let rows = (0..series.time.len()).filter(is_own).step_by(every);
        let point = |row: usize| {
            let time = series.time[row];
            (
                place(time),
                sign(source) * (series.value[row] - level(own, time)),
            )
        };
        let mut points = ScatterPlot::new()
            .with_data(rows.clone().map(point))
            .with_size(1.8);
        if let Some(errors) = series
            .error
            .as_ref()
            .filter(|errors| errors.len() <= MOST_BARS)
        {
            // A wild error would set the scale.
            let longest = 10.0 * best.baseline.residual_rms.max(best.sinusoid.amplitude);
            points = points.with_y_err(
                rows.map(|row| errors[row].hypot(own.jitter.unwrap_or(0.0)).min(longest)),
            );
        }
        Plot::Scatter(
            match source
                .label(own.band, own.segment)
                .filter(|_| zero_points.len() > 1)
            {
                Some(name) if zero_points.len() <= MOST_NAMES => {
                    points.with_color(colour).with_legend(verbatim(&name))
                }
                Some(_) => points.with_color(colour),
                None => points.with_color(if every > 1 { FAINT } else { INK }),
            },
        )
    };
    zero_points
        .iter()
        .zip(COLOURS.into_iter().cycle())
        .map(of_zero_point)
        .collect()
}

fn sign(source: &Source) -> f64 {
    if source.magnitudes { -1.0 } else { 1.0 }
}

fn value_label(source: &Source) -> &'static str {
    match source {
        Source {
            magnitudes: true, ..
        } => "brightening (mag)",
        Source {
            velocities: true, ..
        } => "change in velocity",
        _ => "change in value",
    }
}

/// A curve over x from 0 to 1.
fn model(point: impl Fn(f64) -> (f64, f64), colour: &str) -> Plot {
    let points = (0..=MODEL_POINTS).map(|step| point(f64::from(step) / f64::from(MODEL_POINTS)));
    Plot::Line(
        LinePlot::new()
            .with_data(points)
            .with_stroke_width(1.5)
            .with_color(colour),
    )
}

/// The measurements less their offsets and trend, with each band's model.
pub fn folded(source: &Source, series: &Series, best: &Solution) -> Panel {
    let Solution {
        sinusoid, baseline, ..
    } = best;
    let phase = |time: f64| (sinusoid.frequency * (time - baseline.time_origin)).rem_euclid(1.0);
    let mut plots = measurements(source, series, best, phase, |own, time| {
        baseline.at(own, time)
    });
    for wave in &sinusoid.bands {
        let place = baseline
            .zero_points
            .iter()
            .position(|own| own.band == wave.band);
        let colour = place
            .filter(|_| sinusoid.bands.len() > 1)
            .map_or(ACCENT, |place| COLOURS[place % COLOURS.len()]);
        plots.push(model(
            |phase| (phase, sign(source) * wave.at(phase)),
            colour,
        ));
    }
    let title = format!(
        "folded at {} d",
        with_error(sinusoid.period, sinusoid.period_error)
    );
    let mut panel = Panel::new(plots, ["phase", value_label(source)]).with_title(&title);
    panel.layout = panel.layout.with_x_axis_min(0.0).with_x_axis_max(1.0);
    panel
}

/// The measurements less their offsets, with any trend.
pub fn over_time(source: &Source, series: &Series, best: &Solution) -> Panel {
    let baseline = &best.baseline;
    let origin = baseline.time_origin.floor();
    let mut plots = measurements(
        source,
        series,
        best,
        |time| time - origin,
        |own, _| own.offset,
    );
    let first = &baseline.zero_points[0];
    if !first.trend.is_empty() {
        let time = |share: f64| {
            baseline.time_origin + 2.0 * share * (baseline.trend_origin - baseline.time_origin)
        };
        let height = |time: f64| sign(source) * (baseline.at(first, time) - first.offset);
        plots.push(model(
            |share| (time(share) - origin, height(time(share))),
            ACCENT,
        ));
    }
    let label = if origin == 0.0 {
        "time (d)".to_owned()
    } else {
        format!("time − {origin} (d)")
    };
    Panel::new(plots, [&label, value_label(source)]).with_title("less the offsets")
}
