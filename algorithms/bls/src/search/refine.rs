//! From a peak of the first pass to its best period, duration and harmonic.

use super::trials::{LONGEST_DUTY, Trials};
use crate::spectrum::best_index;
use crate::vet::depth_and_transits;
use crate::{Alias, Ephemeris, Fit, Grid, LightCurve};

/// A grid round a box.
pub(super) struct Zoom {
    /// The periods on each side.
    periods: i32,
    /// How far the outermost period shifts the last transit, in durations and in first-pass steps.
    drift: (f64, f64),
    /// The durations on each side, and the ratio of one to the next.
    durations: (i32, f64),
    pub oversample: usize,
}

impl Zoom {
    /// Fair enough to rank peaks by.
    pub const COARSE: Self = Self {
        periods: 12,
        drift: (1.0, 1.5),
        durations: (2, 1.2),
        oversample: 10,
    };
    /// For the numbers that are reported.
    pub const FINE: Self = Self {
        periods: 30,
        drift: (0.4, 0.2),
        durations: (5, 1.05),
        oversample: 40,
    };

    pub fn grid(&self, around: &Ephemeris, span: f64, trials: &Trials) -> Grid {
        let drift = (self.drift.0 * around.duration)
            .max(self.drift.1 * trials.drift_per_step(around.period));
        let step = (drift / span).min(0.1) / f64::from(self.periods);
        let period = |k: i32| around.period * (1.0 + f64::from(k) * step);
        let periods = (-self.periods..=self.periods)
            .map(period)
            .filter(|period| trials.allowed.contains(period));
        let longest = trials
            .durations
            .end()
            .min(around.duration.max(LONGEST_DUTY * around.period));
        let duration = |k: i32| {
            (around.duration * self.durations.1.powi(k))
                .min(longest)
                .max(*trials.durations.start())
        };
        let mut durations: Vec<f64> = (-self.durations.0..=self.durations.0)
            .map(duration)
            .collect();
        durations.dedup();
        Grid::new(
            periods.filter(|&period| period > longest).collect(),
            durations,
        )
    }
}

/// The best fit. With few transits many periods hold the same points: it is the middle one.
pub(super) fn middle_of_best(fits: &[Fit]) -> Option<Fit> {
    let top = fits[best_index(fits)?].power;
    let equals: Vec<&Fit> = fits.iter().filter(|fit| fit.power == top).collect();
    Some(*equals[equals.len() / 2])
}

/// The box at another multiple of its period, in whichever place it is deepest.
struct Harmonic {
    ratio: [u32; 2],
    ephemeris: Ephemeris,
    snr: f64,
}

fn harmonics(curve: &LightCurve, base: &Ephemeris) -> Vec<Harmonic> {
    let harmonic = |ratio @ [p, q]: [u32; 2]| {
        let places = (0..p).map(|shift| {
            let ephemeris = base.every(f64::from(p) / f64::from(q), shift.into());
            let (depth, _) = depth_and_transits(curve, &ephemeris);
            Harmonic {
                ratio,
                ephemeris,
                snr: depth.snr(),
            }
        });
        places.max_by(|a, b| a.snr.total_cmp(&b.snr))
    };
    let ratios = [[1, 3], [1, 2], [2, 1], [3, 1]].into_iter();
    ratios
        .filter_map(harmonic)
        .filter(|harmonic| harmonic.ephemeris.period > base.duration)
        .collect()
}

/// The SNR at a third, half, twice and three times the period.
pub(super) fn aliases(curve: &LightCurve, base: &Ephemeris) -> Vec<Alias> {
    let alias = |Harmonic {
                     ratio,
                     ephemeris,
                     snr,
                     ..
                 }| Alias {
        ratio,
        period: ephemeris.period,
        snr,
    };
    harmonics(curve, base).into_iter().map(alias).collect()
}

/// Two SNRs closer than this share are those of the same points.
pub(super) const TIE: f64 = 1e-9;

/// Moves to a harmonic with a higher SNR, for as long as there is one.
/// Then takes the longest period that has the same points in transit.
pub(super) fn best_harmonic(curve: &LightCurve, mut best: Ephemeris, trials: &Trials) -> Ephemeris {
    let (depth, _) = depth_and_transits(curve, &best);
    let mut snr = depth.snr();
    let fair = |harmonic: &Harmonic| trials.allowed.contains(&harmonic.ephemeris.period);
    while let Some(better) = (harmonics(curve, &best).into_iter().filter(fair))
        .max_by(|a, b| a.snr.total_cmp(&b.snr))
        .filter(|harmonic| harmonic.snr > snr.abs() * (1.0 + TIE))
    {
        (best, snr) = (better.ephemeris, better.snr);
    }

    let (_, epochs) = depth_and_transits(curve, &best);
    let spacing = epochs
        .windows(2)
        .fold(0, |common, pair| common_divisor(common, pair[1] - pair[0]));
    let multiples = (2..=spacing)
        .rev()
        .filter(|multiple| spacing % multiple == 0);
    let mut longer = multiples.map(|multiple| best.every(multiple as f64, epochs[0] as f64));
    longer
        .find(|longer| trials.allowed.contains(&longer.period))
        .unwrap_or(best)
}

fn common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
