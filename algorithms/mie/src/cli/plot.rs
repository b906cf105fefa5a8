//! Spectra, phase functions and field maps.

use super::fields::Plane;
use super::report::Report;
use crate::Response;
use crate::files::Problem;
use scicube_cli::figure::{ACCENT, COLOURS, INK, Panel};
use scicube_cli::kuva::prelude::{ColorMap, Heatmap, Layout, LinePlot, Plot};
use scicube_cli::{Outcome, rounded};
use std::f64::consts::TAU;

const MOST_CURVES: usize = 5;
const MOST_CELLS_ACROSS: usize = 400;
const CIRCLE_POINTS: u32 = 48;
/// A field that peaks above this is drawn on a logarithmic scale.
const MOST_LINEAR_FIELD: f64 = 10.0;

fn line(points: impl Iterator<Item = (f64, f64)>, name: &str, colour: &str) -> Plot {
    Plot::Line(
        LinePlot::new()
            .with_data(points)
            .with_color(colour)
            .with_stroke_width(1.5)
            .with_legend(name),
    )
}

fn panel(plots: Vec<Plot>, x_label: &str, y_label: &str, [low, high]: [f64; 2]) -> Panel {
    let Panel { plots, layout } = Panel::new(plots, [x_label, y_label]);
    Panel {
        plots,
        layout: layout.with_x_axis_min(low).with_x_axis_max(high),
    }
}

/// The phase function and the linear polarisation.
pub struct Angular<'a> {
    pub name: String,
    pub angle: &'a [f64],
    pub values: [&'a [f64]; 2],
}

pub fn angular(curves: &[Angular<'_>]) -> Vec<Panel> {
    let one = |which: usize, label: &str| {
        let lines = curves.iter().zip(COLOURS).map(|(curve, colour)| {
            line(
                curve
                    .angle
                    .iter()
                    .copied()
                    .zip(curve.values[which].iter().copied()),
                &curve.name,
                colour,
            )
        });
        let Panel { plots, layout } =
            panel(lines.collect(), "scattering angle (°)", label, [0.0, 180.0]);
        let is_logarithmic = which == 0
            && curves
                .iter()
                .flat_map(|curve| curve.values[0])
                .all(|&value| value > 0.0);
        let layout = layout.with_x_tick_step(30.0);
        Panel {
            plots,
            layout: if is_logarithmic {
                layout.with_log_y()
            } else {
                layout
            },
        }
    };
    vec![
        one(0, "phase function"),
        one(1, "linear polarisation, −Q/I"),
    ]
}

/// The spectra or the sweep, if there are several results, and the patterns of a few.
pub fn overview(report: &Report<'_>) -> Vec<Panel> {
    let (label, place) = report.abscissa();
    let mut good = Vec::from_iter(
        report
            .converged()
            .map(|(row, response)| (place(row), row, response)),
    );
    good.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut panels = Vec::new();
    if let [(low, _, first), .., (high, ..)] = good[..]
        && low < high
    {
        let spectrum = |name, colour, value: fn(&Response) -> Option<f64>| {
            line(
                good.iter()
                    .filter_map(|&(x, _, response)| Some((x, value(response)?))),
                name,
                colour,
            )
        };
        let range = [low, high];
        let efficiencies = vec![
            spectrum("extinction", INK, |r| Some(r.q_ext)),
            spectrum("scattering", COLOURS[2], |r| Some(r.q_sca)),
            spectrum("absorption", ACCENT, |r| Some(r.q_abs)),
        ];
        let mut shares = vec![spectrum("albedo", INK, |r| Some(r.albedo))];
        shares.extend(first.g.map(|_| spectrum("g", ACCENT, |r| r.g)));
        panels = vec![
            panel(efficiencies, &label, "efficiency, C/πa²", range),
            panel(shares, &label, "albedo and asymmetry", range),
        ];
    }
    let count = good.len().min(MOST_CURVES);
    let curve = |place: usize| {
        let (_, row, response) = good[place * (good.len() - 1) / (count - 1).max(1)];
        let pattern = response.pattern.as_ref()?;
        Some(Angular {
            name: report.name(row),
            angle: &pattern.angle,
            values: [&pattern.phase_function, &pattern.linear_polarization],
        })
    };
    let curves = Vec::from_iter((0..count).filter_map(curve));
    if !curves.is_empty() {
        panels.extend(angular(&curves));
    }
    panels
}

/// |E| at the wavelength of most extinction; for unpolarised light, the root of its mean square.
pub fn field_map(
    report: &Report<'_>,
    plane: &Plane,
    problem: &dyn Fn(usize) -> Outcome<Problem>,
) -> Outcome<Vec<Panel>> {
    let strongest = report
        .converged()
        .max_by(|a, b| a.1.c_ext.total_cmp(&b.1.c_ext));
    let Some((row, solves)) =
        strongest.and_then(|(row, _)| Some((row, &row.fields.as_ref()?.near)))
    else {
        return Ok(Vec::new());
    };
    let size = |point: usize| {
        (solves
            .iter()
            .flat_map(|fields| fields[point].e)
            .map(|part| part.norm_sqr())
            .sum::<f64>()
            / solves.len() as f64)
            .sqrt()
    };
    let [columns, rows] = plane.counts;
    let every = plane.counts[0]
        .max(plane.counts[1])
        .div_ceil(MOST_CELLS_ACROSS);
    let mut cells = Vec::from_iter((0..rows).step_by(every).map(|row| {
        Vec::from_iter(
            (0..columns)
                .step_by(every)
                .map(|column| size(row * columns + column)),
        )
    }));
    let peak = cells.iter().flatten().copied().fold(0.0, f64::max);
    if peak > MOST_LINEAR_FIELD {
        cells
            .iter_mut()
            .flatten()
            .for_each(|cell| *cell = cell.max(1e-3 * peak).log10());
    }
    let [across, up] = [(0, cells[0].len()), (1, cells.len())].map(|(side, count)| {
        [-0.5, count as f64 - 0.5]
            .map(|cell| plane.ranges[side][0] + cell * every as f64 * plane.step(side))
    });
    let map = Heatmap::new()
        .with_data(cells)
        .with_x_range(across[0], across[1])
        .with_y_range(up[0], up[1])
        .with_color_map(ColorMap::Inferno)
        .with_cell_size(1.0);
    let mut plots = vec![Plot::Heatmap(map.with_legend(
        if peak > MOST_LINEAR_FIELD {
            "log₁₀ |E|/|E₀|"
        } else {
            "|E|/|E₀|"
        },
    ))];
    let names = ["x", "y", "z"];
    let layout = Layout::auto_from_plots(&plots)
        .with_title(format!(
            "{} = {}, {}",
            names[plane.across],
            rounded(plane.place, 6),
            report.name(row)
        ))
        .with_x_label(report.label(names[plane.axes[0]], ""))
        .with_y_label(report.label(names[plane.axes[1]], ""))
        .with_x_axis_min(across[0])
        .with_x_axis_max(across[1])
        .with_y_axis_min(up[0])
        .with_y_axis_max(up[1])
        .with_show_grid(false)
        .with_equal_aspect();
    for sphere in &problem(row.run)?.spheres {
        let radius =
            (sphere.radius.powi(2) - (sphere.centre[plane.across] - plane.place).powi(2)).sqrt();
        let point = |step: u32| {
            let (sine, cosine) = (TAU * f64::from(step) / f64::from(CIRCLE_POINTS)).sin_cos();
            (
                sphere.centre[plane.axes[0]] + radius * cosine,
                sphere.centre[plane.axes[1]] + radius * sine,
            )
        };
        plots.extend((radius > 0.0).then(|| {
            Plot::Line(
                LinePlot::new()
                    .with_data((0..=CIRCLE_POINTS).map(point))
                    .with_color("#ffffff")
                    .with_stroke_width(0.8),
            )
        }));
    }
    Ok(vec![Panel { plots, layout }])
}
