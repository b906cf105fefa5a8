//! Which of the highest peaks fits best, once its frequency is refined and its shape is free.

use crate::curve::Curve;
use crate::least_squares::Regression;
use crate::limits::MOST_HARMONICS;
use crate::peaks::Summits;
use crate::periodogram::Job;
use crate::{Rival, refine};
use scicube_core::{Result, Watch};

/// Another peak is a rival if its χ² is higher by less than this.
const RIVAL_CHI_SQUARED: f64 = 10.0;
/// Fits whose χ² differ by less than this are exact aliases, of which the lowest frequency is taken.
const TIED_CHI_SQUARED: f64 = 0.01;
/// A reduced χ² above this leaves room for a better shape at another peak.
const POOR_FIT: f64 = 1.5;
/// With fewer cycles, enough harmonics would fit any shape at any of the peaks.
const LEAST_CYCLES: f64 = 8.0;

/// The refined fits at these peaks, each with its place among them, and the best first. `highest` is a fit
/// near the first peak, if there is one already.
pub(crate) fn ranked_fits(
    job: &Job,
    starts: &[(usize, f64)],
    highest: Option<&Regression>,
    watch: &Watch,
) -> Result<Vec<(usize, Regression)>> {
    let refine = |&(place, frequency): &(usize, f64)| {
        let nearby = match highest.filter(|_| place == 0) {
            Some(highest) => highest,
            None => &Regression::new(&job.curve, &[frequency]),
        };
        Ok((
            place,
            refine::from_nearby(&job.curve, &job.grid, nearby, vec![frequency], watch)?,
        ))
    };
    let mut fits = starts.iter().map(refine).collect::<Result<Vec<_>>>()?;
    fits.sort_by(|a, b| a.1.unexplained.total_cmp(&b.1.unexplained));
    let least = fits.first().map_or(0.0, |best| best.1.unexplained);
    let most = least * (1.0 + TIED_CHI_SQUARED / job.curve.len() as f64) + refine::EXACT;
    let tied = fits.partition_point(|fit| fit.1.unexplained <= most);
    fits[..tied].sort_by(|a, b| a.1.frequencies[0].total_cmp(&b.1.frequencies[0]));
    // Harmonics also fit a wave at a multiple of its period, which must then be clearly better.
    let harmonics = job.curve.terms().harmonics as f64;
    let is_overtone = |fit: &Regression| {
        let (frequency, best) = (fit.frequencies[0], fits[0].1.frequencies[0]);
        let multiple = (frequency / best).round();
        (2.0..=harmonics).contains(&multiple)
            && (frequency - multiple * best).abs() * job.curve.span < 0.5
            && (fit.unexplained / least - 1.0) * fit.freedom(&job.curve) < RIVAL_CHI_SQUARED
    };
    let overtones = (0..fits.len()).filter(|&place| is_overtone(&fits[place].1));
    if let Some(shortest) =
        overtones.max_by(|&a, &b| fits[a].1.frequencies[0].total_cmp(&fits[b].1.frequencies[0]))
    {
        fits[..=shortest].rotate_right(1);
    }
    Ok(fits)
}

/// One peak's fits.
pub(crate) struct Choice {
    /// Among the peaks.
    pub place: usize,
    /// Of the periodogram's own model.
    pub plain: Regression,
    /// With further harmonics, if they are significant.
    pub shaped: Option<(Curve, Regression)>,
}

impl Choice {
    fn fullest<'a>(&'a self, curve: &'a Curve) -> (&'a Curve, &'a Regression) {
        self.shaped
            .as_ref()
            .map_or((curve, &self.plain), |(curve, fit)| (curve, fit))
    }

    /// The Bayesian information criterion, for noise of an unknown size.
    fn criterion(&self, curve: &Curve) -> f64 {
        let ((own, fit), points) = (self.fullest(curve), curve.len() as f64);
        self.plain.freedom(curve).max(0.0) * fit.unexplained.max(refine::EXACT).ln()
            + own.wave_unknowns() as f64 * points.ln()
    }

    /// The best, and another that fits nearly as well. `highest` is the fit at the highest peak.
    pub fn best(
        job: &Job,
        summits: &Summits,
        highest: &Regression,
        most_harmonics: usize,
        watch: &Watch,
    ) -> Result<Option<(Self, Option<Rival>)>> {
        let Job { curve, grid } = job;
        let fits = ranked_fits(job, &summits.candidates(), Some(highest), watch)?;
        let mut all = Vec::from_iter(fits.into_iter().map(|(place, plain)| Self {
            place,
            plain,
            shaped: None,
        }));
        let Some(first) = all.first_mut() else {
            return Ok(None);
        };
        first.shaped = refine::with_harmonics(curve, grid, &first.plain, most_harmonics, watch)?;
        let plain = &first.plain;
        let fits_well = curve.has_errors
            && curve.chi_squared * plain.unexplained < POOR_FIT * plain.freedom(curve);
        let has_cycles = plain.frequencies[0] * curve.span >= LEAST_CYCLES;
        if has_cycles && most_harmonics > curve.terms().harmonics && !fits_well {
            let mut others = summits.to_shape();
            others.retain(|&(place, _)| place != first.place);
            for (place, plain) in ranked_fits(job, &others, Some(highest), watch)? {
                let shaped = match all[0].doubled(job, &plain, watch)? {
                    None => refine::with_harmonics(curve, grid, &plain, most_harmonics, watch)?,
                    doubled => doubled,
                };
                all.extend(shaped.is_some().then_some(Self {
                    place,
                    plain,
                    shaped,
                }));
            }
            let is_better = |own: &Self| {
                own.shaped.is_some()
                    && own.criterion(curve) < all[0].criterion(curve) - TIED_CHI_SQUARED
            };
            let better = (0..all.len()).filter(|&number| is_better(&all[number]));
            let best =
                better.min_by(|&a, &b| all[a].criterion(curve).total_cmp(&all[b].criterion(curve)));
            all.swap(0, best.unwrap_or(0));
        }
        let best = all.remove(0);
        let rivals = all.iter().map(|other| Rival {
            frequency: other.fullest(curve).1.frequencies[0],
            period: 1.0 / other.fullest(curve).1.frequencies[0],
            delta_chi_squared: (other.criterion(curve) - best.criterion(curve)).max(0.0),
        });
        let is_rival = |rival: &Rival| {
            rival.delta_chi_squared < RIVAL_CHI_SQUARED
                && (rival.frequency - best.plain.frequencies[0]).abs() * curve.span > 0.1
        };
        let rival = rivals
            .filter(is_rival)
            .min_by(|a, b| a.delta_chi_squared.total_cmp(&b.delta_chi_squared));
        Ok(Some((best, rival)))
    }

    /// If `other` has twice this period, its fit with twice the harmonics. That is this fit and the
    /// difference between odd and even cycles, as of a binary's two eclipses.
    fn doubled(
        &self,
        Job { curve, grid }: &Job,
        other: &Regression,
        watch: &Watch,
    ) -> Result<Option<(Curve, Regression)>> {
        let (own, fit) = self.fullest(curve);
        let is_double = (2.0 * other.frequencies[0] - fit.frequencies[0]).abs() * curve.span < 0.5;
        let harmonics = (2 * own.terms().harmonics).min(MOST_HARMONICS);
        let Some(more) = refine::with_room_for(curve, harmonics)
            .filter(|_| is_double && curve.terms().harmonics > 1)
        else {
            return Ok(None);
        };
        let start = Regression::new(
            &more,
            &[(0.5 * fit.frequencies[0]).max(grid.min_frequency())],
        );
        let refined = refine::frequencies(&more, grid, &start, watch)?;
        Ok(Some((more, refined)))
    }
}
