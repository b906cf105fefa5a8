//! The chance that noise alone makes a peak as high.

use crate::series::Curve;
use crate::{Grid, Normalization, Params};
use serde::{Deserialize, Serialize};
use std::f64::consts::{LN_10, PI};

/// A formula for the false-alarm probability of the highest peak. All assume white Gaussian noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Formula {
    /// At one frequency that was chosen beforehand.
    Single,
    /// As if there were F·T independent frequencies, for the highest frequency F and the span T.
    Naive,
    /// Davies's upper bound, which can exceed 1.
    Davies,
    /// Baluev's (2008) approximation, which errs on the high side where there are aliases.
    #[default]
    Baluev,
}

/// The false-alarm formulas of one periodogram. Powers are in its normalisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FalseAlarm {
    normalization: Normalization,
    points: f64,
    /// F·T
    independent: f64,
    /// V = F·√(4π·var t)
    bandwidth: f64,
}

impl FalseAlarm {
    /// The formulas hold for one sinusoid in one band of centred data.
    pub(crate) fn new(curve: &Curve, grid: &Grid, params: &Params) -> Option<Self> {
        let moment = |term: &dyn Fn(f64) -> f64| {
            curve
                .weight
                .iter()
                .zip(&curve.time)
                .map(|(w, t)| w * term(t / curve.span))
                .sum::<f64>()
        };
        let holds = params.model.terms().is_one_sinusoid()
            && curve.bands.len() == 1
            && params.model.is_centred();
        holds.then(|| {
            let (mean, independent) = (moment(&|t| t), grid.max_frequency() * curve.span);
            let bandwidth = independent * (4.0 * PI * moment(&|t| (t - mean).powi(2))).sqrt();
            Self {
                normalization: params.normalization,
                points: curve.len() as f64,
                independent,
                bandwidth,
            }
        })
    }

    /// The probability of a highest peak of this power or more. It underflows for strong peaks.
    pub fn probability(&self, formula: Formula, power: f64) -> f64 {
        self.ln_probability(formula, self.strength(power)).exp()
    }

    /// The common logarithm of [`FalseAlarm::probability`], which does not underflow.
    pub fn log10_probability(&self, formula: Formula, power: f64) -> f64 {
        self.ln_probability(formula, self.strength(power)) / LN_10
    }

    /// The probability density of the power of noise at one frequency.
    pub fn density(&self, power: f64) -> f64 {
        let rate = 0.5 * (self.points - 3.0);
        let slope = match self.normalization {
            Normalization::Standard => rate / (1.0 - power),
            Normalization::Model => rate / (1.0 + power),
            Normalization::Scargle => rate / (0.5 * (self.points - 1.0) - power),
            Normalization::Log => rate,
            Normalization::Psd => 1.0,
        };
        match self.probability(Formula::Single, power) {
            beyond if beyond == 0.0 || power < 0.0 => 0.0,
            beyond => slope * beyond,
        }
    }

    /// The power that has this probability, which must lie between 0 and 1; NaN otherwise.
    pub fn level(&self, formula: Formula, probability: f64) -> f64 {
        if !(probability > 0.0 && probability < 1.0) {
            return f64::NAN;
        }
        let is_below = |strength: f64| self.ln_probability(formula, strength) > probability.ln();
        // Downwards from far above, to stay on the falling branch.
        let mut high = 4096.0;
        while high > 1e-300 && !is_below(0.5 * high) {
            high *= 0.5;
        }
        let mut low = 0.5 * high;
        for _ in 0..60 {
            let middle = 0.5 * (low + high);
            *(if is_below(middle) {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        match self.normalization {
            Normalization::Standard => -(-high).exp_m1(),
            Normalization::Model => high.exp_m1(),
            Normalization::Scargle => -(-high).exp_m1() * 0.5 * (self.points - 1.0),
            Normalization::Log | Normalization::Psd => high,
        }
    }

    /// −ln(1 − P), or the power itself under `psd`.
    fn strength(&self, power: f64) -> f64 {
        let power = power.max(0.0);
        match self.normalization {
            Normalization::Standard => -(-power.min(1.0)).ln_1p(),
            Normalization::Model => power.ln_1p(),
            Normalization::Scargle => -(-(2.0 * power / (self.points - 1.0)).min(1.0)).ln_1p(),
            Normalization::Log | Normalization::Psd => power,
        }
    }

    fn ln_probability(&self, formula: Formula, u: f64) -> f64 {
        if u == f64::INFINITY {
            return f64::NEG_INFINITY;
        }
        let (n, m) = (self.points - 1.0, self.points - 3.0);
        let ln_gamma =
            |v: f64| 0.5 * (2.0 / v).ln() + libm::lgamma(0.5 * v) - libm::lgamma(0.5 * (v - 1.0));
        let ln_gap = (-(-u).exp_m1()).ln();
        // q at a single frequency, and τ, the expected number of upward crossings.
        let (ln_q, ln_crossings) = match self.normalization {
            Normalization::Psd => (-u, 0.5 * u.ln() - u),
            Normalization::Model | Normalization::Log => (
                -0.5 * m * u,
                ln_gamma(m) + 0.5 * ((0.5 * m).ln() + ln_gap - (m - 1.0) * u),
            ),
            Normalization::Standard | Normalization::Scargle => (
                -0.5 * m * u,
                ln_gamma(n) + 0.5 * ((0.5 * n).ln() + ln_gap - (m - 1.0) * u),
            ),
        };
        let ln_tau = self.bandwidth.ln() + ln_crossings;
        let (q, tau) = (ln_q.exp(), ln_tau.exp());
        let ln_sum = ln_q.max(ln_tau) + (-(ln_q - ln_tau).abs()).exp().ln_1p();
        // Below this, the first order is exact and the full formulas underflow.
        let tiny = -200.0;
        match formula {
            Formula::Single => ln_q,
            Formula::Naive if ln_q < tiny => self.independent.ln() + ln_q,
            Formula::Naive => (-(self.independent * (-q).ln_1p()).exp_m1()).ln(),
            Formula::Baluev if ln_sum >= tiny => (q * (-tau).exp() - (-tau).exp_m1()).ln(),
            Formula::Baluev | Formula::Davies => ln_sum,
        }
    }
}

/// The highest power of each bootstrap draw, in the periodogram's normalisation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Maxima {
    /// In the order of the draws. A draw whose values are all equal has 0.
    pub maxima: Vec<f64>,
}

impl Maxima {
    /// The share of draws that reach `power`. 0 means only that it is under one in their number.
    pub fn probability(&self, power: f64) -> f64 {
        self.maxima
            .iter()
            .filter(|&&maximum| maximum >= power)
            .count() as f64
            / self.maxima.len() as f64
    }

    /// The power that this share of the draws reach.
    pub fn level(&self, probability: f64) -> f64 {
        let Some(last) = self.maxima.len().checked_sub(1) else {
            return f64::NAN;
        };
        let rank = (((1.0 - probability) * self.maxima.len() as f64) as usize).min(last);
        *self
            .maxima
            .clone()
            .select_nth_unstable_by(rank, f64::total_cmp)
            .1
    }
}
