//! Values over the map, floor by floor, and curves against the budget.

use crate::RadioMap;
use crate::geometry::{Neighbours, Point, storeys};
use crate::numbers::{distance, median};
use scicube_cli::figure::{ACCENT, COLOURS, FAINT, INK, Panel};
use scicube_cli::kuva::plot::scatter::MarkerShape;
use scicube_cli::kuva::prelude::{
    ColorMap, Heatmap, Layout, LinePlot, Plot, ScatterPlot, TextAnnotation,
};
use std::sync::Arc;

/// Of a picture of scattered locations, along its longer side.
const CELLS: usize = 160;
/// A location colours the ground within this many spacings along each axis, which fills a grid.
const REACH: f64 = 0.65;
/// The same, at least, in cells: so that every location shows.
const LEAST_REACH: f64 = 1.5;
/// The width of the axes over their height.
const ASPECT: f64 = 1.5;
/// More numbers than this would hide the map.
const MOST_NUMBERED: usize = 60;

/// Values at the locations, and what is marked on them.
pub struct Layer<'a> {
    pub name: String,
    /// NaN where there is none.
    pub values: &'a [f64],
    /// The sensors to number.
    pub sensors: &'a [usize],
    pub winner: Option<usize>,
    /// In the map's coordinates.
    pub truth: Option<Point>,
}

fn marks(points: &[Point], shape: MarkerShape, colour: &str, size: f64) -> ScatterPlot {
    ScatterPlot::new()
        .with_data(points.iter().map(|point| (point[0], point[1])))
        .with_marker(shape)
        .with_color(colour)
        .with_size(size)
}

/// The ranges of x and y that hold the points at one scale.
fn frame(points: &[Point], margin: f64) -> [[f64; 2]; 2] {
    let [across, down] = [0, 1].map(|axis| {
        let values = points.iter().map(|point| point[axis]);
        [
            values.clone().fold(f64::MAX, f64::min),
            values.fold(f64::MIN, f64::max),
        ]
    });
    let width =
        (across[1] - across[0] + 2.0 * margin).max(ASPECT * (down[1] - down[0] + 2.0 * margin));
    [(across, 0.53 * width), (down, 0.53 * width / ASPECT)]
        .map(|([low, high], half)| [low.midpoint(high) - half, low.midpoint(high) + half])
}

/// The typical distance on the level from a location to its second nearest neighbour.
fn spacing(index: &Neighbours, places: &[(usize, Point)]) -> Option<f64> {
    let apart = |own: &(usize, Point)| {
        let distances = index
            .of(own.1)
            .take(16)
            .map(|other| distance(&other.1, &own.1));
        distances.filter(|&apart| apart > 0.0).take(2).last()
    };
    median(places.iter().filter_map(apart).collect())
}

/// Each cell has the value of the nearest place within reach, and is otherwise blank.
fn picture(
    layer: &Layer<'_>,
    places: &[(usize, Point)],
    [across, down]: [[f64; 2]; 2],
    top: f64,
) -> Heatmap {
    let index = Neighbours::new(places.iter().copied());
    let side = (across[1] - across[0]) / CELLS as f64;
    let reach = (REACH * spacing(&index, places).unwrap_or(0.0)).max(LEAST_REACH * side);
    let rows = (CELLS as f64 / ASPECT).round() as usize;
    let middle = |[low, high]: [f64; 2], cell: usize, cells: usize| {
        low + (high - low) * (cell as f64 + 0.5) / cells as f64
    };
    let mut cells = vec![vec![f64::NAN; CELLS]; rows];
    for (row, values) in cells.iter_mut().enumerate() {
        for (column, value) in values.iter_mut().enumerate() {
            let point = [middle(across, column, CELLS), middle(down, row, rows), 0.0];
            let is_near =
                |place: Point| (0..2).all(|axis| (place[axis] - point[axis]).abs() <= reach);
            let nearest = index.of(point).next().filter(|own| is_near(own.1));
            *value = nearest.map_or(f64::NAN, |own| layer.values[own.0]);
        }
    }
    // The colours span a picture's own values. Two cells below the axes give every floor the same span.
    cells.insert(0, vec![f64::NAN; CELLS]);
    cells[0][..2].copy_from_slice(&[0.0, top]);
    // Pale colours keep the sensors' numbers legible.
    let colour = |share: f64| match share.is_nan() {
        true => "none".to_owned(),
        false => ColorMap::YellowGreenBlue.map(0.15 + 0.6 * share),
    };
    Heatmap::new()
        .with_data(cells)
        .with_x_range(across[0], across[1])
        .with_y_range(down[0] - (down[1] - down[0]) / rows as f64, down[1])
        .with_color_map(ColorMap::Custom(Arc::new(colour)))
        .with_cell_size(1.0)
        .with_legend(&layer.name)
}

/// The sensors' numbers. Those that would be written over each other share a line.
fn numbers(sites: &[(usize, Point)], width: f64) -> Vec<TextAnnotation> {
    let mut lines = Vec::<(String, Point)>::new();
    for &(sensor, site) in sites {
        let is_near =
            |place: Point| (0..2).all(|axis| (place[axis] - site[axis]).abs() < 0.03 * width);
        match lines.iter_mut().find(|line| is_near(line.1)) {
            Some(line) => line.0 += &format!(", {sensor}"),
            None => lines.push((sensor.to_string(), site)),
        }
    }
    let annotation =
        |(text, [x, y, _]): (String, Point)| TextAnnotation::new(text, x, y + 0.005 * width);
    lines.into_iter().map(annotation).collect()
}

/// A panel for each floor. A map with no coordinates is drawn by number.
pub fn over_locations(map: &RadioMap, layer: &Layer<'_>) -> Vec<Panel> {
    let known = || {
        layer
            .values
            .iter()
            .copied()
            .enumerate()
            .filter(|own| own.1.is_finite())
    };
    let top = known()
        .map(|own| own.1)
        .reduce(f64::max)
        .filter(|&top| top > 0.0)
        .unwrap_or(1.0);
    let Some(positions) = map.positions() else {
        let dots =
            ScatterPlot::new().with_data(known().map(|(location, value)| (location as f64, value)));
        let Panel { plots, layout } = Panel::new(
            vec![Plot::Scatter(dots.with_color(INK))],
            ["location", &layer.name],
        );
        let layout = layout.with_y_axis_min(0.0).with_y_axis_max(1.05 * top);
        return vec![Panel { plots, layout }];
    };
    let projection = map.projection();
    let all_sites = projection.points(map.sensors.as_deref().unwrap_or_default());
    let site = |&sensor: &usize| Some((sensor, projection.point(map.site(sensor)?)));
    let sites = Vec::from_iter(layer.sensors.iter().take(MOST_NUMBERED).filter_map(site));
    let truth = layer.truth.map(|point| projection.point(point));
    let heights = storeys(&positions).unwrap_or(vec![0.0]);
    // Sensors hang above their floor, so a point belongs to the highest one that is not over it.
    let floor = |point: &Point| {
        heights
            .iter()
            .rposition(|&height| height <= point[2])
            .unwrap_or(0)
    };
    let level = |(location, [x, y, _]): (usize, Point)| (location, [x, y, 0.0]);
    let flat = Vec::from_iter(positions.iter().copied().enumerate().map(level));
    let margin = REACH * spacing(&Neighbours::new(flat.iter().copied()), &flat).unwrap_or(1.0);
    let ranges @ [across, down] = frame(
        &[&positions[..], &all_sites, truth.as_slice()].concat(),
        margin,
    );
    let panel = |(number, height): (usize, &f64)| {
        let is_here = |point: &Point| floor(point) == number;
        let here = |points: &[Point]| Vec::from_iter(points.iter().copied().filter(is_here));
        let places = Vec::from_iter(
            known()
                .filter(|own| is_here(&positions[own.0]))
                .map(|own| flat[own.0]),
        );
        let sites = Vec::from_iter(sites.iter().copied().filter(|own| is_here(&own.1)));
        let chosen = Vec::from_iter(sites.iter().map(|own| own.1));
        let winner = here(layer.winner.map(|own| positions[own]).as_slice());
        let truth = here(truth.as_slice());
        let dots = [
            marks(&here(&all_sites), MarkerShape::Circle, FAINT, 2.0),
            marks(&chosen, MarkerShape::Triangle, "white", 7.5),
            marks(&chosen, MarkerShape::Triangle, ACCENT, 5.0),
            marks(&winner, MarkerShape::Circle, "black", 6.0),
            marks(&winner, MarkerShape::Circle, "white", 4.0),
            marks(&truth, MarkerShape::Cross, "black", 7.0),
        ];
        let mut plots = vec![Plot::Heatmap(picture(layer, &places, ranges, top))];
        plots.extend(
            dots.into_iter()
                .filter(|own| !own.data.is_empty())
                .map(Plot::Scatter),
        );
        let axes = if map.in_degrees {
            ["east (m)", "north (m)"]
        } else {
            ["x", "y"]
        };
        let mut title = layer.name.clone();
        if heights.len() > 1 {
            title += &format!(" at z = {}", (height * 1e3).round() / 1e3);
        }
        let key = [
            (!winner.is_empty()).then_some("ring: likeliest"),
            (!truth.is_empty()).then_some("cross: true"),
            (!chosen.is_empty() && map.sensors.is_none()).then_some("sensors where loudest"),
        ];
        let x_label = match Vec::from_iter(key.into_iter().flatten()).join("; ") {
            key if key.is_empty() => axes[0].to_owned(),
            key => format!("{}  [{key}]", axes[0]),
        };
        let Panel { plots, layout } = Panel::new(plots, [&x_label, axes[1]]).with_title(&title);
        let layout = numbers(&sites, across[1] - across[0])
            .into_iter()
            .fold(layout, Layout::with_annotation);
        Panel {
            plots,
            layout: layout
                .with_show_grid(false)
                .with_x_axis_min(across[0])
                .with_x_axis_max(across[1])
                .with_y_axis_min(down[0])
                .with_y_axis_max(down[1]),
        }
    };
    heights.iter().enumerate().map(panel).collect()
}

/// The curves of the chosen sensors and of the two baselines, from no sensor on; none if there are none.
pub fn against_budget(name: &str, curves: [Option<Vec<f64>>; 3]) -> Option<Panel> {
    let top = curves
        .iter()
        .flatten()
        .flatten()
        .copied()
        .reduce(f64::max)?;
    let line = |((curve, name), colour): ((Option<Vec<f64>>, &str), &str)| {
        Some(Plot::Line(
            LinePlot::new()
                .with_data((0..).map(|count: u32| f64::from(count)).zip(curve?))
                .with_color(colour)
                .with_stroke_width(1.8)
                .with_legend(name),
        ))
    };
    let named = curves.into_iter().zip(["chosen", "random", "coverage"]);
    let Panel { plots, layout } = Panel::new(
        named.zip(COLOURS).filter_map(line).collect(),
        ["sensors", name],
    );
    Some(Panel {
        plots,
        layout: layout
            .with_x_axis_min(0.0)
            .with_y_axis_min(0.0)
            .with_y_axis_max(if top > 0.0 { 1.05 * top } else { 1.0 }),
    })
}
