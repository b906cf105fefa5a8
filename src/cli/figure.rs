//! Panels of plots as an image file.

use kuva::backend::{raster::RasterBackend, svg::SvgBackend};
use kuva::prelude::{Figure, Layout, Plot};
use scicube_cli::{Failure, Outcome};
use std::path::Path;

const PANEL_SIZE: (f64, f64) = (640.0, 380.0);

/// What one pair of axes shows.
pub struct Panel {
    pub plots: Vec<Plot>,
    pub layout: Layout,
}

/// The panels in rows of `columns`, as PNG or SVG according to the extension of `path`.
pub fn render(path: &Path, columns: usize, panels: Vec<Panel>) -> Outcome<Vec<u8>> {
    let figure = Figure::new(panels.len().div_ceil(columns), columns)
        .with_cell_size(PANEL_SIZE.0, PANEL_SIZE.1);
    let (plots, layouts) = panels
        .into_iter()
        .map(|panel| (panel.plots, panel.layout))
        .unzip();
    let scene = figure.with_plots(plots).with_layouts(layouts).render();
    if path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("svg"))
    {
        return Ok(SvgBackend::default().render_scene(&scene).into_bytes());
    }
    let image = RasterBackend::new().with_scale(1.5).render_scene(&scene);
    image.map_err(|error| Failure::other(format!("cannot draw {}: {error}", path.display())))
}
