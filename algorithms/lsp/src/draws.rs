//! Which point each point of a bootstrap draw takes, on the host.

use crate::Bootstrap;
use crate::curve::{Curve, Part};
use scicube_core::math::random::HostDraw;
use scicube_core::{Error, Result};

pub(crate) fn key(seed: u64) -> [u32; 2] {
    [seed as u32, (seed >> 32) as u32]
}

/// The same sources as the device draws.
pub(crate) fn sources(bootstrap: &Bootstrap, curve: &Curve, draw: usize) -> Vec<u32> {
    match bootstrap {
        &Bootstrap::Seeded { seed, .. } => {
            let mut sources = Vec::with_capacity(curve.len());
            for part in &curve.parts {
                let offset = |point: usize| {
                    HostDraw::new(key(seed), [point as u32, draw as u32, 0, 0])
                        .below(part.points.len() as u32)
                };
                sources.extend(
                    part.points
                        .clone()
                        .map(|point| part.points.start as u32 + offset(point)),
                );
            }
            sources
        }
        Bootstrap::Given(draws) => {
            let mut point_of_row = vec![0; curve.len()];
            (0..)
                .zip(curve.rows.iter())
                .for_each(|(point, &row)| point_of_row[row as usize] = point);
            curve
                .rows
                .iter()
                .map(|&row| point_of_row[draws[draw][row as usize] as usize])
                .collect()
        }
    }
}

/// Checks that given draws suit the curve.
pub(crate) fn check(bootstrap: &Bootstrap, curve: &Curve) -> Result<()> {
    let Bootstrap::Given(draws) = bootstrap else {
        return Ok(());
    };
    if curve.dropped > 0 {
        return Err(Error::input(format!(
            "given draws cannot be used, because {} rows were dropped",
            curve.dropped
        )));
    }
    for (draw, rows) in draws.iter().enumerate() {
        if rows.len() != curve.len() || rows.iter().any(|&row| row as usize >= curve.len()) {
            return Err(Error::input(format!(
                "draw {draw} must have {0} row numbers, each below {0}",
                curve.len()
            )));
        }
        let sources = sources(bootstrap, curve, draw);
        let leaves = |part: &Part| {
            sources[part.points.clone()]
                .iter()
                .any(|&source| !part.points.contains(&(source as usize)))
        };
        if curve.parts.iter().any(leaves) {
            return Err(Error::input(format!(
                "draw {draw} takes a row from another band or segment"
            )));
        }
    }
    Ok(())
}
