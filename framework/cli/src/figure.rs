//! Panels of plots, which [`Session::draw`](crate::Session::draw) writes as an image. The plots are [`kuva`]'s.

use crate::{Failure, Outcome};
use kuva::backend::raster::RasterBackend;
use kuva::backend::svg::SvgBackend;
use kuva::prelude::{Figure, Layout, Plot};
use kuva::render::layout::ComputedLayout;
use kuva::render::render::{Primitive, TextAnchor};
use std::path::Path;

const PANEL_SIZE: (f64, f64) = (640.0, 380.0);
const ENVELOPE_COLUMNS: usize = 1200;
/// A scatter plot shows at most this many points.
pub const MOST_POINTS: usize = 5000;

/// The main curve.
pub const INK: &str = "#1f4e79";
/// Data behind it.
pub const FAINT: &str = "#b4bcc4";
/// What was found.
pub const ACCENT: &str = "#d1495b";
/// For several curves in one panel.
pub const COLOURS: [&str; 6] = [INK, "#e08e0b", "#2a9d8f", "#9b5094", ACCENT, "#6c757d"];

/// A line that looks like all the points, given in any order: the lowest and the highest in each
/// narrow column. `across` puts an x between 0 and 1.
pub fn envelope(
    points: impl Iterator<Item = (f64, f64)>,
    across: impl Fn(f64) -> f64,
) -> Vec<(f64, f64)> {
    let mut columns: Vec<Option<[(f64, f64); 2]>> = vec![None; ENVELOPE_COLUMNS + 1];
    for point in points {
        let column = (across(point.0) * ENVELOPE_COLUMNS as f64) as usize;
        let [low, high] = columns[column.min(ENVELOPE_COLUMNS)].get_or_insert([point; 2]);
        if point.1 < low.1 {
            *low = point;
        } else if point.1 > high.1 {
            *high = point;
        }
    }
    let mut line = Vec::from_iter(columns.into_iter().flatten().flatten());
    line.sort_by(|a, b| a.0.total_cmp(&b.0));
    line
}

/// A user's text as a title or a legend. `kuva` would set what lies between dollar signs as a formula.
pub fn verbatim(text: &str) -> String {
    text.replace(char::is_control, " ").replace('$', "\\$")
}

/// What one pair of axes shows.
pub struct Panel {
    /// The curves and points.
    pub plots: Vec<Plot>,
    /// The axes.
    pub layout: Layout,
}

impl Panel {
    /// With labelled axes that fit the plots.
    pub fn new(plots: Vec<Plot>, [x_label, y_label]: [&str; 2]) -> Self {
        Self {
            layout: Layout::auto_from_plots(&plots)
                .with_x_label(x_label)
                .with_y_label(y_label),
            plots,
        }
    }

    /// With a title, which may be a user's text.
    pub fn with_title(self, title: &str) -> Self {
        Self {
            layout: self.layout.with_title(verbatim(title)),
            ..self
        }
    }
}

/// A heat map's legend, beside its colour bar. `kuva` leaves it out.
fn bar_label(panel: &mut Panel) -> Option<Primitive> {
    let content = panel.plots.iter().find_map(|plot| match plot {
        Plot::Heatmap(map) => map.legend_label.clone(),
        _ => None,
    })?;
    (panel.layout.width, panel.layout.height) = (Some(PANEL_SIZE.0), Some(PANEL_SIZE.1));
    let sizes = ComputedLayout::from_layout(&panel.layout);
    Some(Primitive::Text {
        x: sizes.width - sizes.colorbar_x_inset - 0.5 * f64::from(sizes.tick_size),
        y: sizes.margin_top + 0.5 * sizes.plot_height(),
        content,
        size: sizes.tick_size,
        anchor: TextAnchor::Middle,
        rotate: Some(-90.0),
        bold: false,
        color: None,
    })
}

/// The panels in rows of `columns`, as PNG or SVG according to the extension of `path`.
pub fn render(path: &Path, columns: usize, mut panels: Vec<Panel>) -> Outcome<Vec<u8>> {
    // A shard may be empty, and its job must still succeed.
    if panels.is_empty() {
        let layout = Layout::new((0.0, 1.0), (0.0, 1.0)).with_title("nothing to show");
        panels.push(Panel {
            plots: Vec::new(),
            layout,
        });
    }
    let columns = columns.max(1);
    let figure = Figure::new(panels.len().div_ceil(columns), columns)
        .with_cell_size(PANEL_SIZE.0, PANEL_SIZE.1);
    let bar_labels = Vec::from_iter(panels.iter_mut().map(bar_label));
    let (plots, layouts) = panels
        .into_iter()
        .map(|panel| (panel.plots, panel.layout))
        .unzip();
    let mut scene = figure.with_plots(plots).with_layouts(layouts).render();
    // Each panel is one group at the top level, with coordinates of its own.
    let (mut depth, mut labels) = (0, bar_labels.into_iter());
    for element in std::mem::take(&mut scene.elements) {
        depth += i32::from(matches!(element, Primitive::GroupStart { .. }));
        if matches!(element, Primitive::GroupEnd) {
            depth -= 1;
            scene
                .elements
                .extend((depth == 0).then(|| labels.next()).flatten().flatten());
        }
        scene.elements.push(element);
    }
    if path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("svg"))
    {
        return Ok(SvgBackend::default().render_scene(&scene).into_bytes());
    }
    let image = RasterBackend::new().with_scale(1.5).render_scene(&scene);
    image.map_err(|error| Failure::other(format!("cannot draw {}: {error}", path.display())))
}
