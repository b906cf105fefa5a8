//! A location's levels from those of its neighbours, by ordinary kriging.
//!
//! The nugget is the part of a location's mean that its neighbours do not share. It is smoothed
//! away, since it is mostly what changes between visits.

use super::fingerprints::Tally;
use super::folds::FOLDS;
use super::samples::FittedSurvey;
use crate::geometry::{Neighbours, Point, is_point};
use crate::numbers::{Cholesky, distance, dot, spread_evenly};
use rayon::prelude::*;
use scicube_core::{Result, Watch};
use serde::{Deserialize, Serialize};

/// On a square grid, a point and its four nearest rings.
const NEIGHBOURS: usize = 21;
/// The held-out locations of each fold that the settings are tried on.
const PROBES: usize = 48;
/// Whether the covariance is smooth, and its length.
const SHAPES: [(bool, f64); 6] = [
    (false, 1.0),
    (false, 4.0),
    (true, 0.25),
    (true, 0.5),
    (true, 1.0),
    (true, 2.0),
];
const NUGGETS: [f64; 6] = [0.001, 0.004, 0.016, 0.06, 0.25, 1.0];
/// A storey weakens a signal more than the same distance along it does.
const VERTICAL_SCALES: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
/// Neighbours that leave more than this share of the variance between locations tell too little.
const MOST_UNEXPLAINED: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Covariance {
    /// Matérn's of order 3/2, (1 + r)·e⁻ʳ; if not, e⁻ʳ.
    is_smooth: bool,
    /// In units of the distance to the farthest neighbour, so that it follows the survey's density.
    length: f64,
    nugget: f64,
    vertical_scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Kriging {
    /// In metres.
    positions: Vec<Point>,
    covariance: Covariance,
}

fn scaled([x, y, z]: Point, vertical_scale: f64) -> Point {
    [x, y, z * vertical_scale]
}

fn index(positions: &[Point], tally: &Tally, vertical_scale: f64) -> Neighbours {
    let known = (0..positions.len()).filter(|&location| tally.counts[location] > 0.0);
    Neighbours::new(known.map(|location| (location, scaled(positions[location], vertical_scale))))
}

/// The known locations nearest to a point, and their distances in units of the farthest one's.
struct Neighbourhood {
    members: Vec<usize>,
    from_point: Vec<f64>,
    /// The lower triangle, row by row.
    between: Vec<f64>,
}

impl Neighbourhood {
    fn new(index: &Neighbours, point: Point) -> Self {
        let (members, places): (Vec<_>, Vec<_>) = index.of(point).take(NEIGHBOURS).unzip();
        let farthest = places
            .iter()
            .map(|place| distance(place, &point))
            .fold(1e-300, f64::max);
        let apart = |a: &Point, b: &Point| distance(a, b) / farthest;
        let pairs = (0..places.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
        Self {
            members,
            from_point: places.iter().map(|place| apart(place, &point)).collect(),
            between: pairs.map(|(a, b)| apart(&places[a], &places[b])).collect(),
        }
    }

    /// For each nugget, the weights that add up to 1 and predict best.
    fn weights(&self, (is_smooth, length): (bool, f64), nuggets: &[f64]) -> Vec<Vec<f64>> {
        let correlation = |apart: &f64| {
            let r = apart / length;
            (1.0 + f64::from(is_smooth) * r) * (-r).exp()
        };
        let [with_point, between] = [&self.from_point, &self.between]
            .map(|distances| Vec::from_iter(distances.iter().map(correlation)));
        let solve = |nugget: &f64| {
            let factor = Cholesky::new(self.members.len(), |a, b| {
                between[a * (a + 1) / 2 + b] + f64::from(a == b) * nugget
            });
            let simple = factor.solve(with_point.clone());
            let of_mean = factor.solve(vec![1.0; simple.len()]);
            let lack = (1.0 - simple.iter().sum::<f64>()) / of_mean.iter().sum::<f64>();
            simple
                .iter()
                .zip(of_mean)
                .map(|(own, mean)| own + lack * mean)
                .collect()
        };
        nuggets.iter().map(solve).collect()
    }
}

impl Kriging {
    /// The covariance that best predicts held-out locations, and whether that is worth doing.
    pub fn fit(
        survey: &FittedSurvey,
        positions: Vec<Point>,
        watch: &Watch,
    ) -> Result<(Self, bool)> {
        let is_level = positions.iter().all(|point| point[2] == positions[0][2]);
        let scales = &VERTICAL_SCALES[..if is_level { 1 } else { VERTICAL_SCALES.len() }];
        let mut candidates = Vec::new();
        for &vertical_scale in scales {
            for (is_smooth, length) in SHAPES {
                candidates.extend(NUGGETS.map(|nugget| Covariance {
                    is_smooth,
                    length,
                    nugget,
                    vertical_scale,
                }));
            }
        }
        let (mut errors, mut variance) = (vec![0.0; candidates.len()], 0.0);
        for fold in 0..FOLDS {
            watch.check_cancelled()?;
            let known = Tally::new(survey, |sample| sample.fold != Some(fold));
            let tested = Tally::new(survey, |sample| sample.fold == Some(fold));
            let probes = (0..positions.len()).filter(|&location| tested.counts[location] > 0.0);
            let probes = spread_evenly(&Vec::from_iter(probes), PROBES);
            let indexes = Vec::from_iter(scales.iter().map(|&own| index(&positions, &known, own)));
            let at_probe = |&probe: &usize| {
                let each = scales.iter().zip(&indexes).map(|(&scale, index)| {
                    let near = Neighbourhood::new(index, scaled(positions[probe], scale));
                    squared_errors(&near, &known, &tested.mean_heights(probe))
                });
                each.collect::<Vec<_>>().concat()
            };
            for own in Vec::from_par_iter(probes.par_iter().map(at_probe)) {
                errors
                    .iter_mut()
                    .zip(own)
                    .for_each(|(sum, error)| *sum += error);
            }
            let overall = known.overall_heights();
            let from_overall =
                |&probe: &usize| distance(&tested.mean_heights(probe), &overall).powi(2);
            variance += probes.iter().map(from_overall).sum::<f64>();
        }
        let best = (0..errors.len())
            .min_by(|&a, &b| errors[a].total_cmp(&errors[b]))
            .unwrap_or(0);
        let kriging = Self {
            positions,
            covariance: candidates[best],
        };
        Ok((kriging, errors[best] < MOST_UNEXPLAINED * variance))
    }

    /// A function that gives any location's neighbours among those with samples, and their weights.
    pub fn weights(&self, tally: &Tally) -> impl Fn(usize) -> Vec<(usize, f64)> + Sync {
        let own = self.covariance;
        let index = index(&self.positions, tally, own.vertical_scale);
        move |location| {
            let near =
                Neighbourhood::new(&index, scaled(self.positions[location], own.vertical_scale));
            let weights = near
                .weights((own.is_smooth, own.length), &[own.nugget])
                .concat();
            near.members.into_iter().zip(weights).collect()
        }
    }

    pub fn is_sound(&self, locations: usize) -> bool {
        let own = self.covariance;
        self.positions.len() == locations
            && self.positions.iter().all(|point| is_point(point, false))
            && [own.length, own.nugget, own.vertical_scale]
                .iter()
                .all(|value| (1e-6..1e6).contains(value))
    }
}

/// The error of each shape and nugget, summed over the sensors. It is wᵀGw, where G holds the
/// products of the neighbours' differences from the truth.
fn squared_errors(near: &Neighbourhood, known: &Tally, truth: &[f64]) -> Vec<f64> {
    let difference = |&member: &usize| {
        let heights = known.mean_heights(member).into_iter();
        Vec::from_iter(heights.zip(truth).map(|(own, truth)| own - truth))
    };
    let differences = Vec::from_iter(near.members.iter().map(difference));
    let row = |a: &Vec<f64>| Vec::from_iter(differences.iter().map(|b| dot(a, b)));
    let products = Vec::from_iter(differences.iter().map(row));
    let error = |weights: Vec<f64>| {
        let rows = products.iter().zip(&weights);
        rows.map(|(row, weight)| weight * dot(row, &weights)).sum()
    };
    let all = SHAPES
        .into_iter()
        .flat_map(|shape| near.weights(shape, &NUGGETS));
    all.map(error).collect()
}
