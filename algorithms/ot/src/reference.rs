//! The definitions, in plain loops: every set is factorised anew, and every pair is counted.

use crate::{Goal, Objective, RadioMap, Rule, Score, Selection, Stop};

/// The objective for one set, or none if its covariance is singular.
pub fn score(map: &RadioMap, sensors: &[usize], objective: Objective, rule: Rule) -> Option<Score> {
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
    let whiten = |means: &Vec<f64>| {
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
    let points = Vec::from_iter(map.means.iter().map(whiten));
    let prior = map.prior.clone().unwrap_or_else(|| vec![1.0; points.len()]);
    let apart = |a: &[f64], b: &[f64]| {
        a.iter()
            .zip(b)
            .fold(0.0, |sum, (a, b)| sum + (a - b).powi(2))
            .sqrt()
    };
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
                Objective::UnionError => g,
                Objective::DistanceError => {
                    g * map
                        .locations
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
        score: current,
        cost: sensors.len() as f64,
        sensors,
        stop,
    })
}
