//! The chance that noise alone makes a peak as high.

use crate::curve::Curve;
use crate::noise::LocalNoise;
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

/// With no more stretches than this, red noise can hide from the test for it.
const TOO_FEW_STRETCHES: usize = 8;

/// The chance that noise makes a highest peak as high as one that was found. It is unknown for values
/// that are not centred, and where the fit leaves no degree of freedom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Chance {
    /// By [`Params::false_alarm`]. It underflows for strong peaks.
    pub false_alarm_probability: Option<f64>,
    /// Its common logarithm, which does not.
    pub log10_false_alarm_probability: Option<f64>,
    /// The residuals' power about this frequency over that of white noise, if it was measured.
    pub noise_ratio: Option<f64>,
}

impl Chance {
    /// By a white-noise formula, for a power in the periodogram's normalisation.
    pub(crate) fn of_power(formulas: Option<FalseAlarm>, params: &Params, power: f64) -> Self {
        let formula = params.false_alarm.unwrap_or_default();
        Self::of_logarithm(
            formulas.map(|formulas| formulas.log10_probability(formula, power)),
            None,
        )
    }

    /// For a sinusoid that explains `gain` times the variance that it leaves. The noise's size is not
    /// taken from the errors.
    pub(crate) fn of_fit(
        formulas: Option<FalseAlarm>,
        params: &Params,
        gain: f64,
        noise: LocalNoise,
    ) -> Self {
        let log = formulas.map(|mut formulas| {
            formulas.normalization = Normalization::Standard;
            match params.false_alarm {
                Some(formula) => formulas.ln_probability(formula, gain.ln_1p()) / LN_10,
                None => formulas.ln_local_probability(gain, noise) / LN_10,
            }
        });
        Self::of_logarithm(log, Some(noise.ratio))
    }

    fn of_logarithm(log: Option<f64>, noise_ratio: Option<f64>) -> Self {
        Self {
            false_alarm_probability: log.map(|log| 10f64.powf(log)),
            log10_false_alarm_probability: log,
            noise_ratio,
        }
    }

    /// Whether it is under 1%.
    pub fn is_significant(&self) -> bool {
        self.log10_false_alarm_probability
            .is_some_and(|log| log < -2.0)
    }
}

/// The white-noise formulas of one periodogram. Powers are in its normalisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FalseAlarm {
    normalization: Normalization,
    points: f64,
    /// d, the sines and cosines that are fitted.
    unknowns: usize,
    /// m, the points less those, the offsets and the trend.
    freedom: f64,
    /// F·T
    independent: f64,
    /// V = F·√(4π·var t), times the root mean square of the harmonics' numbers
    bandwidth: f64,
}

impl FalseAlarm {
    /// For centred data that leave a degree of freedom.
    pub(crate) fn new(curve: &Curve, grid: &Grid, params: &Params) -> Option<Self> {
        let unknowns = curve.wave_unknowns();
        let freedom = curve.len() as f64 - (curve.baseline_unknowns() + unknowns) as f64;
        (curve.model.is_centred() && freedom > 0.0).then(|| {
            let independent = grid.max_frequency() * curve.span;
            let harmonics = curve.terms().harmonics as f64;
            let mean_square = (harmonics + 1.0) * (2.0 * harmonics + 1.0) / 6.0;
            let bandwidth = independent * (4.0 * PI * mean_square * curve.time_variance()).sqrt();
            Self {
                normalization: params.normalization,
                points: curve.len() as f64,
                unknowns,
                freedom,
                independent,
                bandwidth,
            }
        })
    }

    /// The same with more unknowns fitted beside the sinusoid.
    pub(crate) fn beside(mut self, unknowns: usize) -> Option<Self> {
        self.freedom -= unknowns as f64;
        (self.freedom > 0.0).then_some(self)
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
        let slope = match self.normalization {
            Normalization::Standard => 1.0 / (1.0 - power),
            Normalization::Model => 1.0 / (1.0 + power),
            Normalization::Scargle => 1.0 / (0.5 * (self.points - 1.0) - power),
            Normalization::Log | Normalization::Psd => 1.0,
        };
        let rate = match self.normalization {
            Normalization::Psd => 1.0,
            _ => 0.5 * (self.freedom + self.unknowns as f64) - 1.0,
        };
        match self
            .ln_tail_terms(self.strength(power))
            .last()
            .map_or(0.0, f64::exp)
        {
            last if last == 0.0 || power < 0.0 => 0.0,
            last => slope * rate * last,
        }
    }

    /// The power that has this probability, which must be from 0 to 1; NaN otherwise.
    pub fn level(&self, formula: Formula, probability: f64) -> f64 {
        if !(0.0..1.0).contains(&probability) {
            return if probability == 1.0 { 0.0 } else { f64::NAN };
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
        if probability == 0.0 {
            high = f64::INFINITY;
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

    /// Where the noise about a peak is not white, the F statistic has that noise and its degrees of freedom in its denominator.
    fn ln_local_probability(mut self, gain: f64, noise: LocalNoise) -> f64 {
        if noise.is_drift {
            return 0.0;
        }
        let white = self.ln_probability(Formula::Baluev, gain.ln_1p());
        if !noise.is_coloured()
            && noise
                .few_stretches
                .is_none_or(|count| count > TOO_FEW_STRETCHES)
        {
            return white;
        }
        // Where the wave is an alias of slow noise, each stretch adds one number, its mean, and not two.
        let is_alias = noise.is_coloured()
            && noise
                .few_stretches
                .is_some_and(|count| noise.cycles > count as f64);
        let freedom = if is_alias {
            (0.5 * noise.freedom).max(1.0)
        } else {
            noise.freedom
        };
        let strength = (gain * self.freedom / (noise.ratio * freedom)).ln_1p();
        self.freedom = freedom;
        if noise.few_stretches.is_some() {
            // Few frequencies are this slow. Each octave gets an equal share of the false alarms.
            self.bandwidth = self
                .bandwidth
                .min(2.0 * noise.cycles.max(1.0) * self.bandwidth.max(3.0).ln());
        }
        let local = self.ln_probability(Formula::Baluev, strength);
        if noise.ratio < 1.0 && noise.few_stretches.is_none() {
            local
        } else {
            local.max(white)
        }
    }

    /// The logarithms of the d/2 terms whose sum is q, the tail of the beta distribution of a power at
    /// one frequency; or of χ² under `psd`.
    fn ln_tail_terms(&self, u: f64) -> impl Iterator<Item = f64> {
        let (is_psd, half) = (self.normalization == Normalization::Psd, 0.5 * self.freedom);
        let first = if is_psd { -u } else { -half * u };
        let later = (1..self.unknowns / 2).scan(first, move |term, j| {
            let j = j as f64;
            *term += (if is_psd {
                u
            } else {
                -(-u).exp_m1() * (half + j - 1.0)
            } / j)
                .ln();
            Some(*term)
        });
        [first].into_iter().chain(later)
    }

    /// Rice's formula for τ, the expected number of upward crossings of the level. For d = 2 it is that
    /// of Baluev 2008.
    fn ln_probability(&self, formula: Formula, u: f64) -> f64 {
        if u == f64::INFINITY {
            return f64::NEG_INFINITY;
        }
        let (m, d) = (self.freedom, self.unknowns as f64);
        let ln_beta_crossings = |n: f64| {
            libm::lgamma(0.5 * (n + d - 2.0)) - libm::lgamma(0.5 * (n - 1.0))
                + 0.5 * ((d - 1.0) * (-(-u).exp_m1()).ln() - (m - 1.0) * u)
        };
        let ln_crossings = -libm::lgamma(0.5 * d)
            + match self.normalization {
                Normalization::Psd => 0.5 * (d - 1.0) * u.ln() - u,
                Normalization::Model | Normalization::Log => ln_beta_crossings(m),
                Normalization::Standard | Normalization::Scargle => ln_beta_crossings(m + 2.0),
            };
        let ln_q = self
            .ln_tail_terms(u)
            .fold(f64::NEG_INFINITY, ln_sum)
            .min(0.0);
        let ln_tau = self.bandwidth.ln() + ln_crossings;
        let (q, tau) = (ln_q.exp(), ln_tau.exp());
        let ln_sum = ln_sum(ln_q, ln_tau);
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

/// The chance that an even number of `unknowns`, chosen beforehand, explain `gain` times the white
/// noise that they leave.
pub(crate) fn single_chance(unknowns: usize, freedom: f64, gain: f64) -> f64 {
    let formulas = FalseAlarm {
        normalization: Normalization::Model,
        points: freedom + unknowns as f64,
        unknowns,
        freedom,
        independent: 1.0,
        bandwidth: 1.0,
    };
    formulas.probability(Formula::Single, gain)
}

/// ln(eᵃ + eᵇ)
fn ln_sum(a: f64, b: f64) -> f64 {
    match a.max(b) {
        f64::NEG_INFINITY => f64::NEG_INFINITY,
        larger => larger + (-(a - b).abs()).exp().ln_1p(),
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
