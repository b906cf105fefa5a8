//! From light curves as they were read to what is searched.

use crate::LightCurve;
use crate::search::Star;
use scicube_formats::light_curve::{self, to_one_clock};
use scicube_formats::{Result, refuse};

fn columns(curve: light_curve::LightCurve) -> LightCurve {
    LightCurve::new(curve.time, curve.value, curve.error)
}

/// The curve with magnitudes negated, so that a transit is a dip.
pub fn with_dips(mut curve: light_curve::LightCurve) -> LightCurve {
    if curve.magnitudes {
        curve.value.iter_mut().for_each(|value| *value = -*value);
    }
    columns(curve)
}

/// One star's curves on one clock, with a part for each band and segment.
pub fn star(mut curves: Vec<light_curve::LightCurve>) -> Result<Star> {
    let magnitudes = curves.iter().any(|curve| curve.magnitudes);
    if curves.iter().any(|curve| curve.magnitudes != magnitudes) {
        refuse!("one star's curves cannot mix magnitudes with fluxes");
    }
    to_one_clock(&mut curves)?;
    let mut star = Star {
        parts: Vec::new(),
        magnitudes,
        may_be_magnitudes: curves.iter().all(|curve| curve.may_be_magnitudes),
        density: curves.iter().find_map(|curve| curve.stellar_density),
        time_origin: curves.first().and_then(|curve| curve.time_origin),
    };
    for curve in curves {
        let zero_points = curve.zero_points();
        let whole = columns(curve);
        // A curve that cannot be split is left for the search to refuse.
        let parts = zero_points.and_then(|zero_points| whole.split(&zero_points).ok());
        star.parts.extend(parts.unwrap_or_else(|| vec![whole]));
    }
    Ok(star)
}
