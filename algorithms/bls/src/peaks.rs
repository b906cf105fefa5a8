//! The distinct peaks of a spectrum, and how far they stand out.

use crate::window::SlidingWindow;
use crate::{Fit, Spectrum};
use serde::Serialize;

/// A ratio of periods p/q is an alias if neither number exceeds this.
const LARGEST_HARMONIC: u32 = 5;
/// The periods in the running median of [`Spectrum::detection_efficiency`].
const MEDIAN_PERIODS: usize = 91;

/// A local maximum that no higher one explains.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Peak {
    /// Its place in the spectrum.
    pub index: usize,
    /// Its fit.
    #[serde(flatten)]
    pub fit: Fit,
    /// The lower peaks at simple ratios of its period that are higher than the next peak not
    /// listed, highest first.
    pub aliases: Vec<Alias>,
}

/// The same signal at a simple ratio of a period.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Alias {
    /// The alias's period is the signal's times `ratio[0] / ratio[1]`.
    pub ratio: [u32; 2],
    /// The alias's period.
    pub period: f64,
    /// The SNR of its depth.
    pub snr: f64,
}

impl Spectrum {
    /// Up to `count` distinct peaks, highest first. Two periods are the same peak if they drift
    /// apart by less than two durations over the span; a simple ratio of that is an alias.
    pub fn peaks(&self, count: usize) -> Vec<Peak> {
        let order = self.by_period();
        let power = |place: usize| {
            order
                .get(place)
                .map_or(f64::NEG_INFINITY, |&index| self.fits[index].power)
        };
        let is_maximum = |&place: &usize| {
            power(place) > power(place.wrapping_sub(1)) && power(place) >= power(place + 1)
        };
        let mut maxima: Vec<usize> = (0..order.len())
            .filter(is_maximum)
            .map(|place| order[place])
            .collect();
        maxima.sort_by(|&a, &b| {
            self.fits[b]
                .power
                .total_cmp(&self.fits[a].power)
                .then(a.cmp(&b))
        });

        let mut peaks: Vec<Peak> = Vec::new();
        for index in maxima {
            let (fit, full) = (self.fits[index], peaks.len() == count);
            match peaks
                .iter_mut()
                .find_map(|peak| Some((self.ratio(&peak.fit, &fit)?, peak)))
            {
                Some(([1, 1], _)) => {}
                Some((ratio, peak)) => {
                    if peak.aliases.iter().all(|alias| alias.ratio != ratio) {
                        peak.aliases.push(Alias {
                            ratio,
                            period: fit.period,
                            snr: fit.depth_snr,
                        });
                    }
                }
                None if full => break,
                None => peaks.push(Peak {
                    index,
                    fit,
                    aliases: Vec::new(),
                }),
            }
        }
        peaks
    }

    /// The simplest ratio, if any, that takes the period of `peak` to that of `other`.
    fn ratio(&self, peak: &Fit, other: &Fit) -> Option<[u32; 2]> {
        let slack = 2.0 * peak.duration.max(other.duration) / self.span;
        let mut ratios =
            (1..=LARGEST_HARMONIC).flat_map(|p| (1..=LARGEST_HARMONIC).map(move |q| [p, q]));
        ratios.find(|&[p, q]| {
            (other.period * f64::from(q) / (peak.period * f64::from(p)) - 1.0).abs() < slack
        })
    }

    /// The signal detection efficiency at each period: the power less its running median over
    /// 91 periods, in standard deviations of that difference from its mean.
    pub fn detection_efficiency(&self) -> Vec<f64> {
        let order = self.by_period();
        let powers: Vec<f64> = order
            .iter()
            .map(|&index| self.fits[index].power.max(0.0))
            .collect();
        let mut window = SlidingWindow::new(&powers);
        let mut excess = vec![0.0; powers.len()];
        for (place, &index) in order.iter().enumerate() {
            let start = place
                .saturating_sub(MEDIAN_PERIODS / 2)
                .min(powers.len().saturating_sub(MEDIAN_PERIODS));
            window.move_to(start..powers.len().min(start + MEDIAN_PERIODS));
            excess[index] = powers[place] - window.median();
        }
        let count = excess.len() as f64;
        let mean = excess.iter().sum::<f64>() / count;
        let deviation = (excess
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / count)
            .sqrt();
        excess
            .iter()
            .map(|value| (value - mean) / deviation)
            .collect()
    }

    fn by_period(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.fits.len()).collect();
        order.sort_by(|&a, &b| self.fits[a].period.total_cmp(&self.fits[b].period));
        order
    }
}

impl Peak {
    /// How many the commands and Python list, unless told.
    pub const USUAL_COUNT: u16 = 5;
}
