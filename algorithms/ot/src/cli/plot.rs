//! Values over the map, and accuracy against the budget.

use crate::RadioMap;
use scicube_cli::figure::{ACCENT, COLOURS, FAINT, INK, Panel};
use scicube_cli::kuva::prelude::{ColorMap, Heatmap, LinePlot, Plot, ScatterPlot};

/// Of a picture of scattered locations.
const CELLS_ACROSS: usize = 120;

/// Each cell has the value of the nearest location that has one. A map with no coordinates is drawn by number.
pub fn over_locations(map: &RadioMap, values: &[f64], name: &str, chosen: &[usize]) -> Panel {
    let known = || {
        values
            .iter()
            .copied()
            .enumerate()
            .filter(|own| own.1.is_finite())
    };
    let Some(places) = &map.locations else {
        let dots = ScatterPlot::new()
            .with_data(known().map(|(location, value)| (location as f64, value)))
            .with_color(INK);
        return Panel::new(vec![Plot::Scatter(dots)], ["location", name]);
    };
    let everything = || places.iter().chain(map.sensors.iter().flatten());
    let ranges = [0, 1].map(|axis| {
        everything().fold([f64::MAX, f64::MIN], |[low, high], place| {
            [low.min(place[axis]), high.max(place[axis])]
        })
    });
    let margin = ranges
        .iter()
        .map(|[low, high]| high - low)
        .fold(1e-9, f64::max)
        * 0.5
        / (places.len() as f64).sqrt();
    let [across, down] = ranges.map(|[low, high]| [low - margin, high + margin]);
    let middle = |[low, high]: [f64; 2], cell: usize| {
        low + (high - low) * (cell as f64 + 0.5) / CELLS_ACROSS as f64
    };
    let nearest = |x: f64, y: f64| {
        let squares = known().map(|(location, value)| {
            (
                (places[location][0] - x).powi(2) + (places[location][1] - y).powi(2),
                value,
            )
        });
        squares
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0.0, |nearest| nearest.1)
    };
    let cells = (0..CELLS_ACROSS).map(|row| {
        (0..CELLS_ACROSS).map(move |column| nearest(middle(across, column), middle(down, row)))
    });
    let picture = Heatmap::new()
        .with_data(cells)
        .with_x_range(across[0], across[1])
        .with_y_range(down[0], down[1]);
    let mut plots = vec![Plot::Heatmap(
        picture
            .with_color_map(ColorMap::Viridis)
            .with_cell_size(1.0)
            .with_legend(name),
    )];
    if let Some(sites) = &map.sensors {
        let dots = |sensors: &mut dyn Iterator<Item = usize>, colour: &str, size: f64| {
            Plot::Scatter(
                ScatterPlot::new()
                    .with_data(sensors.map(|sensor| (sites[sensor][0], sites[sensor][1])))
                    .with_color(colour)
                    .with_size(size),
            )
        };
        plots.push(dots(&mut (0..sites.len()), FAINT, 2.0));
        plots.extend(
            [("white", 6.5), (ACCENT, 5.0)]
                .into_iter()
                .filter(|_| !chosen.is_empty())
                .map(|(colour, size)| dots(&mut chosen.iter().copied(), colour, size)),
        );
    }
    let Panel { plots, layout } = Panel::new(plots, ["x", "y"]);
    Panel {
        plots,
        layout: layout
            .with_title(format!("{name} at each location"))
            .with_x_axis_min(across[0])
            .with_x_axis_max(across[1])
            .with_y_axis_min(down[0])
            .with_y_axis_max(down[1]),
    }
}

/// The curves of the chosen sensors and of the two baselines, from no sensor on.
pub fn against_budget(curves: [Option<Vec<f64>>; 3]) -> Panel {
    let line = |((curve, name), colour): ((Option<Vec<f64>>, &str), &str)| {
        Some(Plot::Line(
            LinePlot::new()
                .with_data((0..).map(|count: u32| f64::from(count)).zip(curve?))
                .with_color(colour)
                .with_stroke_width(1.8)
                .with_legend(name),
        ))
    };
    let plots = curves
        .into_iter()
        .zip(["chosen", "random", "coverage"])
        .zip(COLOURS)
        .filter_map(line)
        .collect();
    let Panel { plots, layout } = Panel::new(plots, ["sensors", "simulated accuracy"]);
    Panel {
        plots,
        layout: layout
            .with_x_axis_min(0.0)
            .with_y_axis_min(0.0)
            .with_y_axis_max(1.0),
    }
}
