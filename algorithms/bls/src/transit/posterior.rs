//! From the fits at each impact parameter to estimates and errors.

use super::alternation::Alternation;
use super::fit::{Fitted, Node, Problem};
use super::{Model, TransitFit};
use crate::Ephemeris;
use scicube_core::Real;
use std::f64::consts::{PI, SQRT_2};

/// The share of a Gaussian within one standard deviation.
const ONE_SIGMA: f64 = 0.682_689;
/// Where ingress is lost in the noise, the likelihood is jagged and its curvature promises too much. An edge is
/// then timed as a step's would be, to about so many durations over SNR². The factor is from simulated stars.
const JAGGED: f64 = 1.6;
/// The steps in which a distribution is tabulated, and the share of it that is left off at each end.
const TABLE: (usize, f64) = (64, 0.005);

/// The shortest range that holds 68% of a mixture of Gaussians (share, mean, deviation): its middle, and half its length.
fn estimate(parts: &[(f64, f64, f64)]) -> (f64, f64) {
    let below = |x: f64| -> f64 {
        let own = |&(share, mean, deviation): &(f64, f64, f64)| {
            0.5 * share * libm::erfc((mean - x) / (SQRT_2 * deviation))
        };
        parts.iter().map(own).sum()
    };
    let ends = [-1.0, 1.0].map(|side: f64| {
        side * parts
            .iter()
            .map(|part| side * part.1 + 3.0 * part.2)
            .fold(f64::MIN, f64::max)
    });
    let [first, last] = [TABLE.1, 1.0 - TABLE.1].map(|share| {
        let [mut low, mut high] = ends;
        for _ in 0..12 {
            let middle = 0.5 * (low + high);
            *(if below(middle) < share {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        0.5 * (low + high)
    });
    let at = |place: f64| first + (last - first) * place / TABLE.0 as f64;
    let shares = Vec::from_iter((0..=TABLE.0).map(|step| below(at(step as f64))));
    let range = |(step, share): (usize, &f64)| {
        let end = shares.partition_point(|&own| own < share + ONE_SIGMA);
        let past = (shares.get(end)? - share - ONE_SIGMA) / (shares[end] - shares[end - 1]);
        Some([at(step as f64), at(end as f64 - past)])
    };
    let ranges = shares.iter().enumerate().filter_map(range);
    let [low, high] = ranges
        .min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))
        .unwrap_or([first, last]);
    (0.5 * (low + high), 0.5 * (high - low))
}

pub(super) fn summarise<F: Real>(problem: &Problem<'_, F>) -> Option<Fitted> {
    let best = problem.best();
    if !best.chi_sq().is_finite() {
        return None;
    }
    let (data, inflation) = (problem.data, problem.inflation());
    let nodes = Vec::from_iter(
        problem
            .shares()
            .into_iter()
            .zip(&problem.nodes)
            .filter(|own| own.0 > 1e-5),
    );
    // Each node gives a mean and a variance.
    let over_nodes = |gaussian: &dyn Fn(&Node) -> (f64, f64)| {
        estimate(&Vec::from_iter(nodes.iter().map(|&(share, node)| {
            let (mean, variance) = gaussian(node);
            (share, mean, variance.sqrt())
        })))
    };
    // The slope in ln k is twice the transit itself.
    let snr_sq = 0.25 * best.products.iter().map(|own| own[1][1]).sum::<f64>();
    let jagged = (JAGGED / snr_sq).min(0.5);
    let duty = data.start.duration / data.start.period;
    let further = [
        jagged * duty,
        3f64.sqrt() * jagged * duty,
        0.0,
        2.0 * jagged,
    ];
    let covariance = |node: &Node, i: usize, j: usize| {
        -inflation * node.solved[i][j] + if i == j { further[i].powi(2) } else { 0.0 }
    };

    let Ephemeris {
        period,
        transit_time,
        ..
    } = data.start;
    let lever = problem.lever(0);
    let (shift, transit_time_error) = over_nodes(&|node| {
        let variance = covariance(node, 0, 0)
            + lever * (2.0 * covariance(node, 0, 1) + lever * covariance(node, 1, 1));
        (
            period * (node.at[0] + lever * node.at[1]),
            period * period * variance,
        )
    });
    let per_drift = period / problem.reach;
    let (change, period_error) = over_nodes(&|node| {
        (
            per_drift * node.at[1],
            per_drift.powi(2) * covariance(node, 1, 1),
        )
    });
    let (radius_ratio, radius_ratio_error) = over_nodes(&|node| {
        (
            node.at[2].exp(),
            (2.0 * node.at[2]).exp() * covariance(node, 2, 2),
        )
    });
    let (duration, duration_error) = over_nodes(&|node| {
        let angle = (-node.at[3]).exp().min(0.999).asin();
        (
            period / PI * angle,
            (period / PI * angle.tan()).powi(2) * covariance(node, 3, 3),
        )
    });
    let (impact, impact_error) = over_nodes(&|node| {
        (
            node.impact * (1.0 + node.at[2].exp()),
            (0.5 * problem.spacing).powi(2),
        )
    });

    let impact = impact.max(0.0);
    if !(radius_ratio > 0.0 && duration > 0.0 && change.abs() < 0.5 * period) {
        return None;
    }

    let ephemeris = Ephemeris::new(period + change, duration, transit_time + shift);
    let if_relative = |value: f64| data.relative.then_some(value);
    let u2 = problem.limb_darkening[1];
    Some(Fitted {
        fit: TransitFit {
            period: ephemeris.period,
            period_error: (data.transits.len() > 1).then_some(period_error),
            transit_time: ephemeris.transit_time,
            transit_time_error,
            radius_ratio: if_relative(radius_ratio),
            radius_ratio_error: if_relative(radius_ratio_error),
            duration,
            duration_error,
            impact: if_relative(impact),
            impact_error: if_relative(impact_error),
        },
        model: Model {
            ephemeris: Ephemeris {
                duration: duration.min(0.5 * ephemeris.period),
                ..ephemeris
            },
            radius_ratio,
            impact: impact.min(0.999 * (1.0 + radius_ratio)),
            limb_darkening: [best.at[4].max(-2.0 * u2).max(0.0).min(1.0 - u2), u2],
        },
        scale: data.scale,
        exposure: data.exposure,
        snr: snr_sq.sqrt(),
        alternation: Alternation::of(&data.transits, &best.products),
    })
}
