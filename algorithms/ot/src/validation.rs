//! How well readings with known places were localised.

use crate::Fix;
use crate::geometry::{Neighbours, is_point, storeys};
use crate::limits::refuse;
use crate::model::Model;
use crate::numbers::{distance, median};
use scicube_core::Result;
use serde::{Deserialize, Serialize};

/// A fix with a higher probability than this is confident.
const CONFIDENT: f64 = 0.9;

/// Where a transmission really came from. With neither part, it is a place that the map lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Truth {
    /// By default, the one nearest to the position.
    pub location: Option<usize>,
    /// In the map's coordinates. If z is NaN, errors are measured on the level.
    pub position: Option<[f64; 3]>,
}

/// What localisation gave for the rows whose true places are known.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// How many there are.
    pub rows: usize,
    /// The share whose likeliest location is the true one.
    pub accuracy: f64,
    /// The mean probability of the likeliest location, which should be near the accuracy.
    pub mean_probability: f64,
    /// How many were given a probability over 0.9.
    pub confident_rows: usize,
    /// The share of those that are right.
    pub confident_accuracy: Option<f64>,
    /// The mean distance of the likeliest location from the true place.
    pub error_distance: Option<f64>,
    /// The median of that distance.
    pub median_error_distance: Option<f64>,
    /// The mean distance of the posterior mean from the true place.
    pub error_distance_of_mean: Option<f64>,
    /// The share that are put on the right floor, if there are several.
    pub floor_accuracy: Option<f64>,
    /// For every row, the distance of its likeliest location from its true place, if both are known.
    #[serde(skip)]
    pub errors: Vec<Option<f64>>,
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// There is none if no true place is known.
pub(crate) fn validate(
    model: &Model<'_>,
    fixes: &[Fix],
    truths: &[Option<Truth>],
) -> Result<Option<Validation>> {
    if truths.iter().all(Option::is_none) {
        return Ok(None);
    }
    if truths.len() != fixes.len() {
        refuse!(
            "there are {} true places for {} rows of readings",
            truths.len(),
            fixes.len()
        );
    }
    let positions = model.positions.as_deref().unwrap_or_default();
    let index = Neighbours::new(positions.iter().copied().enumerate());
    let has_floors = storeys(positions).is_some_and(|heights| heights.len() > 1);
    let projection = model.map.projection();
    let [
        mut hits,
        mut probabilities,
        mut confident,
        mut of_mean,
        mut floors,
    ] = [const { Vec::new() }; 5];
    let mut errors = vec![None; fixes.len()];
    for (row, (fix, truth)) in fixes.iter().zip(truths).enumerate() {
        let Some(truth) = truth else { continue };
        let (found, probability) = fix.best[0];
        let is_level = truth.position.is_some_and(|point| point[2].is_nan());
        let given = truth.position.zip(positions.get(found));
        let given = given.map(|([x, y, z], found)| [x, y, if is_level { found[2] } else { z }]);
        if truth.location.is_some_and(|own| own >= model.locations())
            || given.is_some_and(|point| !is_point(&point, model.map.in_degrees))
        {
            refuse!(
                "the true place of row {row}, counting from 0, is not one that the map can have"
            );
        }
        let place = given.map(|point| projection.point(point));
        let place = place.or_else(|| positions.get(truth.location?).copied());
        let location = truth.location.or_else(|| Some(index.of(place?).next()?.0));
        let hit = f64::from(location == Some(found));
        hits.push(hit);
        probabilities.push(probability);
        confident.extend((probability > CONFIDENT).then_some(hit));
        if let (Some(place), Some(location), Some(centre)) = (place, location, fix.mean) {
            let axes = if is_level { 2 } else { 3 };
            errors[row] = Some(distance(&positions[found], &place));
            of_mean.push(distance(&projection.point(centre)[..axes], &place));
            floors.extend(
                (has_floors && !is_level)
                    .then(|| f64::from(positions[found][2] == positions[location][2])),
            );
        }
    }
    let known = Vec::from_iter(errors.iter().flatten().copied());
    Ok(Some(Validation {
        rows: hits.len(),
        accuracy: mean(&hits).unwrap_or(0.0),
        mean_probability: mean(&probabilities).unwrap_or(0.0),
        confident_rows: confident.len(),
        confident_accuracy: mean(&confident),
        error_distance: mean(&known),
        median_error_distance: median(known),
        error_distance_of_mean: mean(&of_mean),
        floor_accuracy: mean(&floors),
        errors,
    }))
}
