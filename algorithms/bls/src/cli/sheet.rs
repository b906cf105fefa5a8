//! The vetting sheet: six panels for each candidate.

use super::plot::{self, Fold, line, points};
use crate::search::{Candidate, Flattened, Report};
use scicube_cli::Outcome;
use scicube_cli::figure::{self, ACCENT, COLOURS, FAINT, INK, MOST_POINTS, Panel, envelope};
use scicube_cli::kuva::prelude::{MarkerShape, Plot, ReferenceLine, ScatterPlot};
use std::path::Path;

pub const COLUMNS: usize = 2;
pub const PANELS: usize = 6;
/// A longer gap is drawn as this many days.
const LONGEST_GAP: (f64, f64) = (30.0, 2.0);
/// More transits than this are too close to mark.
const MOST_MARKS: usize = 400;
const LONGEST_TITLE: usize = 48;
const QUARTER_BINS: (f64, f64) = (10.0, 100.0);

/// The sheet of a star that was searched with its details and its flattened curve, as the PNG or SVG that `path` names.
pub fn vetting_sheet(path: &Path, id: &str, report: &Report) -> Outcome<Vec<u8>> {
    let panels = report
        .candidates
        .iter()
        .flat_map(|candidate| panels(id, report, candidate));
    figure::render(path, COLUMNS, panels.collect())
}

pub fn panels(id: &str, report: &Report, candidate: &Candidate) -> Vec<Panel> {
    let (Some(flattened), Some(spectrum), Some(curve)) =
        (&report.flattened, &candidate.spectrum, &candidate.curve)
    else {
        return Vec::new();
    };
    let fold = Fold::new(curve, candidate.ephemeris(), report.relative_depths);
    let verdict = format!(
        "red SNR {:.1}, false alarm {}",
        candidate.red_snr,
        super::chance_text(candidate.false_alarm_probability)
    );
    let flags = Vec::from_iter(candidate.flags.iter().map(ToString::to_string)).join(" ");
    let mut spectrum = plot::spectrum(&verdict, "SNR in red noise", spectrum, candidate.period);
    if !flags.is_empty() {
        spectrum.layout = spectrum.layout.with_subtitle(flags);
    }
    let [with_trend, flat] = time_series(flattened, report, candidate, &fold);
    vec![
        with_trend.with_title(&match id.char_indices().nth(LONGEST_TITLE) {
            Some((end, _)) => format!("{}…", &id[..end]),
            None => id.into(),
        }),
        flat.with_title("flattened, with the transits marked"),
        spectrum,
        with_model(&fold, candidate),
        odd_and_even(&fold, candidate),
        whole_phase(&fold, candidate),
    ]
}

fn time_series(
    star: &Flattened,
    report: &Report,
    candidate: &Candidate,
    fold: &Fold,
) -> [Panel; 2] {
    let origin = star.time[0].floor();
    let mut skipped = 0.0;
    let days = Vec::from_iter(star.time.iter().enumerate().map(|(row, time)| {
        let gap = time - star.time[row.saturating_sub(1)];
        if gap > LONGEST_GAP.0 {
            skipped += gap - LONGEST_GAP.1;
        }
        time - origin - skipped
    }));
    let label = format!(
        "days from {origin}{}",
        if skipped > 0.0 {
            ", with long gaps shortened"
        } else {
            ""
        }
    );
    let rows = || (0..days.len()).filter(|&row| star.flux[row].is_finite());
    let level = f64::from(report.relative_depths);
    let raw = |row: usize| {
        if report.relative_depths {
            star.flux[row] * star.trend[row]
        } else {
            star.flux[row] + star.trend[row]
        }
    };
    let end = days[days.len() - 1];
    // Thinning alone could miss a short transit.
    let cloud = |value: &dyn Fn(usize) -> f64| {
        let all = rows().map(|row| (days[row], value(row)));
        let extremes = if days.len() > MOST_POINTS {
            envelope(all.clone(), |day| day / end)
        } else {
            Vec::new()
        };
        Vec::from_iter(
            all.step_by(days.len().div_ceil(MOST_POINTS))
                .chain(extremes),
        )
    };

    let ephemeris = candidate.ephemeris();
    let seen = |time: f64| {
        let row = star
            .time
            .partition_point(|&own| own < time)
            .min(days.len() - 1);
        days[row] + time - star.time[row]
    };
    let transits = ephemeris.rows(&star.time, 0.5 * ephemeris.duration);
    let transits = transits.map(|(epoch, rows)| {
        days[rows.start] + ephemeris.transit_time + epoch as f64 * ephemeris.period
            - star.time[rows.start]
    });
    let transits = Vec::from_iter(transits.take(MOST_MARKS + 1));
    let singles = Vec::from_iter(
        report
            .single_transits
            .iter()
            .map(|single| seen(single.time)),
    );
    let panel = |cloud: Vec<(f64, f64)>, more: Option<Plot>, y_label: &str| {
        let [low, high] =
            [f64::min, f64::max].map(|end| cloud.iter().map(|point| point.1).fold(f64::NAN, end));
        let marks = |days: &[f64], colour: &str| {
            let marks = ScatterPlot::new()
                .with_data(days.iter().map(|&day| (day, low - 0.06 * (high - low))));
            let marks = marks
                .with_color(colour)
                .with_marker(MarkerShape::Triangle)
                .with_size(4.0);
            (1..=MOST_MARKS)
                .contains(&days.len())
                .then_some(Plot::Scatter(marks))
        };
        let plots = [
            Some(points(cloud, FAINT, 1.2)),
            more,
            marks(&transits, ACCENT),
            marks(&singles, COLOURS[1]),
        ];
        let mut panel = Panel::new(plots.into_iter().flatten().collect(), [&label, y_label]);
        panel.layout = (panel.layout.with_x_axis_min(0.0).with_x_axis_max(end))
            .with_y_axis_min(low - 0.12 * (high - low))
            .with_y_axis_max(high + 0.04 * (high - low));
        panel
    };
    let trend = rows()
        .step_by(days.len().div_ceil(MOST_POINTS))
        .map(|row| (days[row], star.trend[row]));
    [
        panel(
            cloud(&raw),
            Some(points(trend, INK, 0.9)),
            "flux, and its trend",
        ),
        panel(
            cloud(&|row| fold.scale * (star.flux[row] - level)),
            None,
            fold.label,
        ),
    ]
}

/// In hours from the fit's mid-transit, or else the box.
fn model(fold: &Fold, candidate: &Candidate) -> Vec<(f64, f64)> {
    let own = candidate
        .model
        .iter()
        .flatten()
        .map(|(days, change)| (24.0 * days, fold.scale * change));
    if candidate.model.is_some() {
        own.collect()
    } else {
        fold.boxed(candidate.depth)
    }
}

fn with_model(fold: &Fold, candidate: &Candidate) -> Panel {
    let ratio = candidate
        .fit
        .and_then(|fit| fit.radius_ratio.zip(fit.radius_ratio_error));
    let ratio = ratio
        .map(|(value, error)| format!("; radius ratio {}", scicube_cli::with_error(value, error)));
    let title = format!(
        "folded at {:.4} d{}",
        candidate.period,
        ratio.unwrap_or_default()
    );
    fold.panel(model(fold, candidate)).with_title(&title)
}

fn odd_and_even(fold: &Fold, candidate: &Candidate) -> Panel {
    let model = model(fold, candidate);
    let reach = fold.reach(&model);
    let mut plots = vec![line(plot::extended(model, reach), ACCENT)];
    for (parity, name, colour) in [(0, "even", INK), (1, "odd", COLOURS[1])] {
        let own = fold
            .points
            .iter()
            .filter(|point| point.epoch.rem_euclid(2) == parity && point.hours.abs() <= reach);
        let means = plot::means(own, reach / 12.0);
        if !means.is_empty() {
            plots.push(Plot::Scatter(
                ScatterPlot::new()
                    .with_data(means)
                    .with_color(colour)
                    .with_size(3.0)
                    .with_legend(name),
            ));
        }
    }
    let [odd, even] = [
        candidate.statistics.depth_odd,
        candidate.statistics.depth_even,
    ]
    .map(|own| fold.scale * own.value);
    let title = format!(
        "odd and even transits: {} and {} deep",
        scicube_cli::rounded(odd, 3),
        scicube_cli::rounded(even, 3)
    );
    plot::between(
        Panel::new(plots, ["hours from mid-transit", fold.label]),
        [-reach, reach],
    )
    .with_title(&title)
}

fn whole_phase(fold: &Fold, candidate: &Candidate) -> Panel {
    let period = 24.0 * candidate.period;
    let shifted = |point: &plot::Point| plot::Point {
        hours: (point.hours / period + 0.25).rem_euclid(1.0) - 0.25,
        ..*point
    };
    let mut phases = Vec::from_iter(fold.points.iter().map(shifted));
    phases.sort_by(|a, b| a.hours.total_cmp(&b.hours));
    // A whole number of bins in each quarter.
    let bins = 4.0
        * (0.5 * candidate.period / candidate.duration)
            .clamp(QUARTER_BINS.0, QUARTER_BINS.1)
            .round();
    let panel = Panel::new(
        vec![points(plot::means(phases.iter(), bins.recip()), INK, 2.0)],
        ["phase", fold.label],
    );
    let mut panel = plot::between(panel, [-0.25, 0.75]);
    let Some(secondary) = candidate.secondary else {
        return panel.with_title("the whole orbit: no secondary eclipse");
    };
    let place = (secondary.phase + 0.25).rem_euclid(1.0) - 0.25;
    panel.layout = panel
        .layout
        .with_reference_line(ReferenceLine::vertical(place).with_color(ACCENT));
    panel.with_title(&format!(
        "the whole orbit: a secondary eclipse at phase {:.3}",
        secondary.phase
    ))
}
