//! The incident directions that an orientation takes.

use crate::light::{Frame, Wave};
use crate::limits::MOST_INCIDENCES;
use crate::pattern::degree;
use crate::tables::gauss_legendre;
use crate::{Complex64, Orientation, Params, Polarization};
use scicube_core::{Result, check_count};
use std::f64::consts::{PI, TAU};

pub(crate) struct Incidences {
    /// With weights that add up to 1.
    pub directions: Vec<(Frame, f64)>,
    /// The Jones vectors solved at each.
    pub waves: Vec<[Complex64; 2]>,
    pub is_sampled: bool,
}

impl Incidences {
    /// The waves of one direction.
    pub fn of(&self, direction: usize, params: &Params) -> impl Iterator<Item = Wave> {
        let (frame, beam) = (self.directions[direction].0, params.beam);
        self.waves
            .iter()
            .map(move |&jones| Wave { frame, jones, beam })
    }

    /// `reach` is k times the farthest centre's distance from the centroid.
    pub fn new(params: &Params, reach: f64, order: usize) -> Result<Self> {
        if params.orientation == Orientation::Fixed {
            return Ok(Self {
                directions: vec![(params.direction.frame()?, 1.0)],
                waves: params.polarization.waves()?,
                is_sampled: false,
            });
        }
        let frame = |cosine: f64, phi: f64| Frame {
            polar: Complex64::new(cosine, (1.0 - cosine * cosine).sqrt()),
            azimuth: Complex64::cis(phi),
        };
        let waves = Polarization::Unpolarized.waves()?;
        // A lone sphere looks the same from everywhere.
        let rings = if reach == 0.0 {
            Ok(0)
        } else {
            degree(reach, order).map(|degree| degree + 1)
        };
        if let Orientation::Sampled(count) = params.orientation
            && !rings.as_ref().is_ok_and(|rings| 2 * rings * rings <= count)
        {
            // A Fibonacci lattice.
            let direction = |step: usize| {
                (
                    frame(
                        1.0 - (2 * step + 1) as f64 / count as f64,
                        PI * (3.0 - 5f64.sqrt()) * step as f64,
                    ),
                    1.0 / count as f64,
                )
            };
            return Ok(Self {
                directions: (0..count).map(direction).collect(),
                waves,
                is_sampled: true,
            });
        }
        let (rings, azimuths) = rings.map(|rings| (rings.max(1), (2 * rings).max(1)))?;
        check_count(
            "the number of incident directions of an exact mean",
            rings * azimuths,
            1..=MOST_INCIDENCES,
        )?;
        let ring = |(cosine, weight): (f64, f64)| {
            (0..azimuths).map(move |step| {
                (
                    frame(cosine, TAU * step as f64 / azimuths as f64),
                    0.5 * weight / azimuths as f64,
                )
            })
        };
        Ok(Self {
            directions: gauss_legendre(rings).into_iter().flat_map(ring).collect(),
            waves,
            is_sampled: false,
        })
    }
}
