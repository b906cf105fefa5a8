//! Lower bounds on each candidate's loss, from the locations that no chosen sensor hears.
//!
//! With a floor they are many, and cost the first steps most of their time. Between them only the
//! candidate's own levels count, so the bounds need no look at a pair.

use crate::Objective;
use crate::model::Model;
use crate::numbers::distance;
use crate::whitening::Whitened;
use rayon::prelude::*;
use std::f64::consts::{SQRT_2, TAU};
use std::sync::LazyLock;

/// In units of the noise.
const BIN: f64 = 0.25;
const MOST_BINS: usize = 2048;

/// Q(δ/2) and its slope, where δ is a whole number of bins.
static TANGENTS: LazyLock<[[f64; 2]; 28]> = LazyLock::new(|| {
    std::array::from_fn(|bins| {
        let half = 0.5 * BIN * bins as f64;
        [
            0.5 * libm::erfc(half / SQRT_2),
            -0.5 * (-0.5 * half * half).exp() / TAU.sqrt(),
        ]
    })
});

/// The logarithms of the bounds; −∞ where there is none.
pub(crate) fn ln_bounds(
    model: &Model<'_>,
    objective: Objective,
    set: &Whitened<'_>,
    candidates: &[usize],
) -> Vec<f64> {
    let height =
        |sensor: usize, location: usize| model.levels[sensor][location] - model.spreads[sensor][0];
    let unheard = Vec::from_iter((0..model.locations()).filter(|&location| {
        set.sensors
            .iter()
            .all(|&sensor| height(sensor, location) == 0.0)
    }));
    let bound = |&candidate: &usize| match (objective, &model.positions) {
        _ if unheard.len() < 2 || model.has_odds => 0.0,
        (Objective::UnionError, _) => {
            let scale = set.inverse_noise(candidate);
            union_bound(
                unheard
                    .iter()
                    .map(|&location| (scale * height(candidate, location), model.prior[location])),
            )
        }
        (Objective::DistanceError, Some(positions)) => {
            let still = unheard
                .iter()
                .filter(|&&location| height(candidate, location) == 0.0);
            distance_bound(&Vec::from_iter(
                still.map(|&location| (positions[location], model.prior[location])),
            ))
        }
        _ => 0.0,
    };
    candidates
        .par_iter()
        .with_min_len((1usize << 15).div_ceil(unheard.len().max(1)))
        .map(|candidate| bound(candidate).max(0.0).ln())
        .collect()
}

/// For levels from 0, each with its prior. Q is convex, so it lies above its tangent at the distance
/// between two bins, and a tangent's sum over pairs follows from each bin's sums.
fn union_bound(levels: impl Iterator<Item = (f64, f64)>) -> f64 {
    // The count, the prior, and the offsets within the bin by count and by prior.
    let mut bins = Vec::<[f64; 4]>::new();
    for (level, prior) in levels.filter(|own| own.0 < BIN * MOST_BINS as f64) {
        let bin = (level / BIN) as usize;
        bins.resize(bins.len().max(bin + 1), [0.0; 4]);
        let offset = level - BIN * bin as f64;
        bins[bin]
            .iter_mut()
            .zip([1.0, prior, offset, prior * offset])
            .for_each(|(sum, term)| *sum += term);
    }
    let mut bound = 0.0;
    for (bin, &[count, prior, offsets, weighted]) in
        bins.iter().enumerate().filter(|own| own.1[0] > 0.0)
    {
        // Within a bin, a distance is at most the sum of two offsets.
        bound += 0.5 * prior * (count - 1.0)
            + TANGENTS[0][1] * (weighted * (count - 2.0) + prior * offsets);
        for (other, [value, slope]) in bins[bin..].iter().zip(*TANGENTS).skip(1) {
            let further =
                prior * other[2] - weighted * other[0] + other[3] * count - other[1] * offsets;
            bound += value * (prior * other[0] + other[1] * count) + slope * further;
        }
    }
    bound
}

/// For locations with g = ½ between them: a point's mean distance from others is at least its distance from their centre.
fn distance_bound(alike: &[([f64; 3], f64)]) -> f64 {
    let offset = |position: [f64; 3]| [0, 1, 2].map(|axis| position[axis] - alike[0].0[axis]);
    let centre = [0, 1, 2]
        .map(|axis| alike.iter().map(|own| offset(own.0)[axis]).sum::<f64>() / alike.len() as f64);
    0.5 * alike.len() as f64
        * alike
            .iter()
            .map(|&(position, prior)| prior * distance(&offset(position), &centre))
            .sum::<f64>()
}
