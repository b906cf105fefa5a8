//! The definitions, in plain loops: every set is factorised anew, and every pair is counted.

use crate::{Goal, Objective, RadioMap, Rule, Score, Selection, Stop};
use scicube_core::Precision;
use scicube_core::math::random::normal_from;
use std::f64::consts::{E, TAU};

/// How far the logarithm of a loss may be from the reference's.
pub fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::F64 {
        1e-11
    } else {
        2e-5
    }
}

/// The rows as these sensors see them, in units of their noise; none if its covariance is singular.
pub fn whitened<'a>(
    map: &RadioMap,
    sensors: &[usize],
    rows: impl Iterator<Item = &'a [f64]>,
) -> Option<Vec<Vec<f64>>> {
    let mut factor = vec![Vec::new(); sensors.len()];
    for row in 0..sensors.len() {
        for column in 0..=row {
            let rest = map.covariance[sensors[row]][sensors[column]]
                - (0..column)
                    .map(|k| factor[row][k] * factor[column][k])
                    .sum::<f64>();
            let entry = if column == row {
                Some(rest).filter(|&rest| rest > 0.0)?.sqrt()
            } else {
                rest / factor[column][column]
            };
            factor[row].push(entry);
        }
    }
    let whiten = |means: &[f64]| {
        let mut point = Vec::<f64>::new();
        for (row, &sensor) in factor.iter().zip(sensors) {
            let known: f64 = point
                .iter()
                .zip(row)
                .map(|(value, entry)| value * entry)
                .sum();
            point.push(
                (means[sensor].max(map.floor.unwrap_or(f64::MIN)) - known) / row[point.len()],
            );
        }
        point
    };
    Some(rows.map(whiten).collect())
}

fn apart(a: &[f64], b: &[f64]) -> f64 {
    a.iter()
        .zip(b)
        .fold(0.0, |sum, (a, b)| sum + (a - b).powi(2))
        .sqrt()
}

fn prior(map: &RadioMap) -> Vec<f64> {
    map.prior
        .clone()
        .unwrap_or_else(|| vec![1.0; map.means.len()])
}

/// Each location's probability, given a whitened reading.
pub fn posterior(map: &RadioMap, points: &[Vec<f64>], reading: &[f64]) -> Vec<f64> {
    let log = |(point, prior): (&Vec<f64>, f64)| prior.ln() - 0.5 * apart(point, reading).powi(2);
    let logs = Vec::from_iter(points.iter().zip(prior(map)).map(log));
    let highest = logs.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logs.iter().map(|log| (log - highest).exp()).sum();
    logs.iter()
        .map(|log| (log - highest).exp() / total)
        .collect()
}

/// The entropy in bits of unit Gaussians at these levels with these shares, less that of one.
pub fn information(levels: &[f64], shares: &[f64]) -> f64 {
    const STEP: f64 = 0.125;
    let [low, high] = [f64::min, f64::max].map(|end| levels.iter().copied().fold(levels[0], end));
    let entropy = |step: usize| {
        let at = low - 10.0 + STEP * step as f64;
        let terms = levels
            .iter()
            .zip(shares)
            .map(|(level, share)| share * (-0.5 * (at - level).powi(2)).exp());
        let density = (terms.sum::<f64>() / TAU.sqrt()).max(f64::MIN_POSITIVE);
        -STEP * density * density.log2()
    };
    (0..((high - low + 20.0) / STEP) as usize)
        .map(entropy)
        .sum::<f64>()
        - 0.5 * (TAU * E).log2()
}

/// The share of trials in which the likeliest location is the true one, with draws of its own.
pub fn hit_rate(map: &RadioMap, sensors: &[usize], trials: usize) -> Option<f64> {
    let points = whitened(map, sensors, map.means.iter())?;
    let prior = prior(map);
    let mut rng = fastrand::Rng::with_seed(0);
    let mut hits = 0.0;
    let each = trials.div_ceil(points.len());
    for truth in (0..points.len()).cycle().take(each * points.len()) {
        let mut normal = || normal_from(|| rng.f64());
        let reading = Vec::from_iter(points[truth].iter().map(|level| level + normal()));
        let shares = posterior(map, &points, &reading);
        let best = (0..shares.len()).min_by(|&a, &b| shares[b].total_cmp(&shares[a]))?;
        hits += prior[truth] * f64::from(best == truth);
    }
    Some(hits / (each as f64 * prior.iter().sum::<f64>()))
}

/// The objective for one set, or none if its covariance is singular.
pub fn score(map: &RadioMap, sensors: &[usize], objective: Objective, rule: Rule) -> Option<Score> {
    let points = whitened(map, sensors, map.means.iter())?;
    let (prior, positions, objective) = (prior(map), map.positions(), objective.on(map));
    let (total, mut loss, mut hit) = (prior.iter().sum::<f64>(), 0.0, 0.0);
    for i in 0..points.len() {
        let mut row = 0.0;
        for j in (0..points.len()).filter(|&j| j != i) {
            let d = apart(&points[i], &points[j]);
            let odds = if rule == Rule::Map && prior[i] != prior[j] {
                (prior[i] / prior[j]).ln() / d
            } else {
                0.0
            };
            let g = 0.5 * libm::erfc((0.5 * d + odds) / 2f64.sqrt());
            row += match objective {
                Objective::Auto | Objective::UnionError => g,
                Objective::DistanceError => {
                    g * positions
                        .as_ref()
                        .map(|places| apart(&places[i], &places[j]))?
                }
                Objective::Ot => (-g).ln_1p(),
            };
        }
        loss += prior[i] / total
            * if objective == Objective::Ot {
                -row.exp_m1()
            } else {
                row
            };
        hit += prior[i] / total * row.exp();
    }
    Some(Score::new(
        objective,
        (if objective == Objective::Ot {
            loss / hit
        } else {
            loss
        })
        .ln(),
    ))
}

/// Greedy selection by count, from the required sensors on.
pub fn greedy(map: &RadioMap, goal: &Goal, rule: Rule) -> Option<Selection> {
    let mut sensors = goal.required.clone();
    let (mut current, mut stop) = (score(map, &sensors, goal.objective, rule)?, Stop::Budget);
    while (sensors.len() as f64) < goal.budget && stop == Stop::Budget {
        let (mut winner, mut reason) = (None, Stop::NoSensors);
        for sensor in (0..map.covariance.len())
            .filter(|sensor| !sensors.contains(sensor) && !goal.excluded.contains(sensor))
        {
            let own = score(
                map,
                &[&sensors[..], &[sensor]].concat(),
                goal.objective,
                rule,
            )?;
            if own.ln_loss < current.ln_loss - 1e-12 {
                (current, winner) = (own, Some(sensor));
            }
            reason = Stop::NoGain;
        }
        match winner {
            Some(sensor) => sensors.push(sensor),
            None => stop = reason,
        }
    }
    Some(Selection {
        objective: goal.objective.on(map),
        score: current,
        cost: sensors.len() as f64,
        sensors,
        stop,
    })
}
