//! What a file says of an object, and the series that is searched.

use super::Arguments;
use crate::Series;
use scicube_cli::{Failure, Outcome};
use scicube_formats::light_curve::LightCurve;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Source {
    pub id: String,
    pub magnitudes: bool,
    pub velocities: bool,
    /// The name of each band's number, and of each segment's.
    pub bands: Vec<String>,
    pub segments: Arc<[String]>,
    pub time_origin: Option<f64>,
    pub dropped_rows: usize,
    pub was_read: bool,
}

impl Source {
    pub fn of(curve: &LightCurve, bands: &[String]) -> Self {
        Self {
            id: curve.id.clone(),
            magnitudes: curve.magnitudes,
            velocities: curve.velocities,
            bands: bands.to_vec(),
            segments: curve
                .segment
                .as_ref()
                .map_or(Arc::default(), |_| curve.segment_names.clone()),
            time_origin: curve.time_origin,
            dropped_rows: curve.dropped.total(),
            was_read: true,
        }
    }

    pub fn unread(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    /// The names of a band and a segment, as far as the file has any.
    pub fn label(&self, band: u32, segment: u32) -> Option<String> {
        let names = [
            self.bands.get(band as usize),
            self.segments.get(segment as usize),
        ];
        let names = Vec::from_iter(names.into_iter().flatten().map(String::as_str));
        (!names.is_empty()).then(|| names.join(" "))
    }
}

/// Applies the flags that change what a file says.
pub fn with_flags(arguments: &Arguments, mut curve: LightCurve) -> LightCurve {
    curve.velocities |= arguments.velocities;
    curve.segment.take_if(|_| arguments.no_offsets);
    curve
}

pub fn series_of(arguments: &Arguments, curve: LightCurve, bands: &[String]) -> Outcome<Series> {
    let mut series = Series {
        band: curve.band,
        segment: curve.segment,
        velocities: curve.velocities,
        ..Series::new(curve.time, curve.value, curve.error)
    };
    if let Some(name) = &arguments.band {
        let wanted = bands
            .iter()
            .position(|band| band == name)
            .ok_or_else(|| match bands {
                [] => {
                    Failure::input("--band needs a band column: name it with --columns band=NAME")
                }
                _ => Failure::input(format!(
                    "there is no band `{name}`; the bands are {}",
                    bands.join(", ")
                )),
            })? as u32;
        let labels = series.band.take().unwrap_or_default();
        for column in [&mut series.time, &mut series.value]
            .into_iter()
            .chain(&mut series.error)
        {
            keep_band(column, &labels, wanted);
        }
        series
            .segment
            .iter_mut()
            .for_each(|column| keep_band(column, &labels, wanted));
        series.band = Some(vec![wanted; series.time.len()]);
    }
    Ok(if arguments.window {
        Series::window(series.time)
    } else {
        series
    })
}

fn keep_band<T>(column: &mut Vec<T>, bands: &[u32], wanted: u32) {
    let mut bands = bands.iter();
    column.retain(|_| bands.next() == Some(&wanted));
}
