//! Whitening for any set of sensors, at a cost in proportion to its size.
//!
//! Every row of readings has its own set of sensors that heard it. Each is conditioned on the few
//! earlier ones that it is most correlated with (Vecchia's approximation).

use crate::numbers::{Cholesky, dot};

/// The whitening is exact for one sensor more than this.
pub(super) const MOST_PARENTS: usize = 8;
/// In a larger set, a weaker correlation is left out. It changes a variance by under one part in 2000.
const LEAST_CORRELATION: f64 = 0.02;

/// One sensor's residual, less what its parents predict of it, in units of the noise that is left.
pub(super) struct Conditional {
    /// Places in the set, with the weights of their residuals.
    pub weights: Vec<(usize, f64)>,
    /// Of the noise that is left.
    pub ln_variance: f64,
}

/// Whitens one row after another. Rows that the same sensors heard share the work.
pub(super) struct Whitener<C> {
    covariance: C,
    sensors: Vec<usize>,
    conditionals: Vec<Conditional>,
}

impl<C: Fn(usize, usize) -> f64> Whitener<C> {
    pub fn new(covariance: C) -> Self {
        Self {
            covariance,
            sensors: Vec::new(),
            conditionals: Vec::new(),
        }
    }

    /// For a row's sensors that heard it, each given with its level.
    pub fn of(&mut self, heard: &[(usize, f64)]) -> &[Conditional] {
        let sensors = heard.iter().map(|own| own.0);
        if !sensors.clone().eq(self.sensors.iter().copied()) {
            self.sensors = sensors.collect();
            self.conditionals = conditionals(&self.sensors, &self.covariance);
        }
        &self.conditionals
    }
}

/// One for each sensor, in order.
fn conditionals(sensors: &[usize], covariance: impl Fn(usize, usize) -> f64) -> Vec<Conditional> {
    let entry = |a: usize, b: usize| covariance(sensors[a], sensors[b]);
    let scales = Vec::from_iter((0..sensors.len()).map(|own| entry(own, own).sqrt().recip()));
    let least = if sensors.len() > MOST_PARENTS + 1 {
        LEAST_CORRELATION
    } else {
        0.0
    };
    let conditional = |own: usize| {
        let strength =
            |other: usize| (other, entry(own, other).abs() * scales[own] * scales[other]);
        let mut parents = Vec::from_iter((0..own).map(strength).filter(|own| own.1 > least));
        if parents.len() > MOST_PARENTS {
            parents.select_nth_unstable_by(MOST_PARENTS, |a, b| {
                b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
            });
            parents.truncate(MOST_PARENTS);
        }
        let shared = Vec::from_iter(parents.iter().map(|parent| entry(own, parent.0)));
        let factor = Cholesky::new(parents.len(), |a, b| entry(parents[a].0, parents[b].0));
        let slopes = factor.solve(shared.clone());
        let variance = (entry(own, own) - dot(&slopes, &shared)).max(1e-12 * entry(own, own));
        let scale = variance.sqrt().recip();
        let predicted = parents
            .iter()
            .zip(slopes)
            .map(|(parent, slope)| (parent.0, -slope * scale));
        Conditional {
            weights: predicted.chain([(own, scale)]).collect(),
            ln_variance: variance.ln(),
        }
    };
    (0..sensors.len()).map(conditional).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In a Markov chain only the nearest parent counts, so the whitening is exact at any length.
    #[test]
    fn a_markov_chain_is_whitened_exactly() {
        let covariance = |a: usize, b: usize| 4.0 * 0.8f64.powi(a.abs_diff(b) as i32);
        for (own, part) in conditionals(&Vec::from_iter(0..20), covariance)
            .iter()
            .enumerate()
            .skip(1)
        {
            assert!((part.ln_variance - 1.44f64.ln()).abs() < 1e-12);
            for &(place, weight) in &part.weights {
                let want = [1.0, -0.8].get(own - place).unwrap_or(&0.0) / 1.2;
                assert!((weight - want).abs() < 1e-12);
            }
        }
    }
}
