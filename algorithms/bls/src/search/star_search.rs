//! The search of one star as it goes: what is masked, and what has been found.

use super::candidate::LEAST_SNR;
use super::clean::Joined;
use super::events::{self, Event};
use super::flatten::{Flat, Flattening};
use super::refine::Refiner;
use super::signal::{Concluded, Searched, mask};
use super::trend::{LEAST_WINDOW, Trend};
use super::trials::Trials;
use super::{Candidate, Flag, Options, Report, SingleTransit, Star, Values};
use crate::Ephemeris;
use scicube_core::{Device, Error, Real, Result};

/// The searches that may be repeated without a single transit.
const MOST_REPEATS: usize = 5;
/// A single transit is listed if it has this significance, and so many points.
const LEAST_SINGLE: (f64, usize) = (6.0, 3);
/// A giant's granulation can pass for a trend, which would take its long transits too. So if a window under
/// the first of these finds nothing of [`SURE_SNR`], one of at least the second is tried.
const STIFFENING: (f64, f64) = (0.4, 2.0);
const SURE_SNR: f64 = 12.0;
/// The share of an orbit at under three stellar radii that a transit takes.
const GIANT_DUTY: f64 = 0.12;
/// A candidate shares an earlier one's period if they drift apart by under this share of a duration.
const SAME_PERIOD: f64 = 0.5;
/// A known planet's transit is on another clock if it lies more days than this from the data.
const ANOTHER_CLOCK: f64 = 2e4;

pub(super) struct StarSearch {
    joined: Joined,
    trials: Trials,
    /// The rows of known planets, and of what has been found.
    is_masked: Vec<bool>,
    flat: Flat,
    report: Report,
    /// The first signal that was only one transit. It is listed if nothing significant lies beneath it.
    set_aside: Option<Candidate>,
    repeats: usize,
    least_window: f64,
    /// What was found with the likeliest trend, while a stiffer one is tried.
    before_stiffening: Option<Concluded>,
    is_exhausted: bool,
}

impl StarSearch {
    pub fn new<F: Real>(
        device: &Device,
        star: &Star,
        values: Values,
        options: &Options,
    ) -> Result<Self> {
        let joined = Joined::new(star, values)?;
        let density = options.density_of(star);
        let trials = Trials::new(&joined, density, options)?;
        let time = &joined.curve.time;
        let mut is_masked = vec![false; time.len()];
        for &[period, given, duration] in options.mask.iter().flatten() {
            // Catalogues give Julian dates, and missions count from their own origins.
            let clocks = [given, given - star.time_origin.unwrap_or(0.0)];
            let Some(transit_time) = clocks
                .into_iter()
                .find(|own| (own - time[0]).abs() < ANOTHER_CLOCK)
            else {
                return Err(Error::input(format!(
                    "the masked transit at {given} is not on the clock of times that start at {}",
                    time[0]
                )));
            };
            mask(
                &mut is_masked,
                time,
                Ephemeris::new(period, 1.5 * duration, transit_time),
            );
        }
        let flattening = Flattening {
            device,
            star: &joined,
            options,
            longest: trials.longest_duration(),
            least_window: LEAST_WINDOW,
        };
        let flat = flattening.run::<F>(&is_masked, events::deep_dips(&joined, &is_masked))?;
        let open = || (0..time.len()).filter(|&row| !is_masked[row]);
        let points = open().filter(|&row| flat.is_searched(row)).count();
        let [min_period, max_period] = trials.ends();
        let report = Report {
            points,
            dropped_rows: joined.dropped,
            clipped_rows: open().count() - points,
            errors_estimated: joined.curve.error.is_none(),
            relative_depths: joined.relative,
            taken_as_magnitudes: values == Values::Magnitudes && !star.magnitudes,
            density: trials.density,
            density_known: trials.is_density_known,
            min_period,
            max_period,
            periods: trials.periods().count(),
            ..Report::default()
        };
        let mut search = Self {
            joined,
            trials,
            is_masked,
            flat,
            report,
            least_window: LEAST_WINDOW,
            set_aside: None,
            before_stiffening: None,
            repeats: 0,
            is_exhausted: false,
        };
        search.record_trend(options);
        Ok(search)
    }

    pub fn as_searched<'a>(&'a self, device: &'a Device, options: &'a Options) -> Searched<'a> {
        Searched {
            flattening: Flattening {
                device,
                star: &self.joined,
                options,
                longest: self.trials.longest_duration(),
                least_window: self.least_window,
            },
            trials: &self.trials,
            flat: &self.flat,
            is_masked: &self.is_masked,
        }
    }

    /// Whether it has fewer candidates than this, and could have more.
    pub fn wants(&self, candidates: usize) -> bool {
        !self.is_exhausted && self.report.candidates.len() < candidates
    }

    /// Ends the search after a failed round, which is an error unless something was found before.
    pub fn give_up(&mut self, error: Error, options: &Options) -> Result<()> {
        if let Some(before) = self.before_stiffening.take() {
            self.list(before, options);
        }
        self.is_exhausted = true;
        self.report.candidates.extend(self.set_aside.take());
        if self.report.candidates.is_empty() {
            Err(error)
        } else {
            Ok(())
        }
    }

    fn record_trend(&mut self, options: &Options) {
        self.report.window = self.flat.trend.window();
        self.report.error_scale = self.flat.errors(&self.joined).1;
        self.report.flattened = options
            .keep_flattened
            .then(|| self.flat.to_table(&self.joined));
    }

    fn flatten<F: Real>(
        &mut self,
        device: &Device,
        options: &Options,
        is_masked: &[bool],
    ) -> Result<()> {
        let is_suspect = events::deep_dips(&self.joined, is_masked);
        self.flat = self
            .as_searched(device, options)
            .flattening
            .run::<F>(is_masked, is_suspect)?;
        Ok(())
    }

    /// Lists a signal and masks it; or prepares to repeat the round, without a single transit or with a stiffer trend.
    pub fn accept<F: Real>(
        &mut self,
        device: &Device,
        options: &Options,
        mut found: Concluded,
    ) -> Result<()> {
        let window = |flat: &Flat| match flat.trend {
            Trend::Spline(window) => window,
            _ => f64::INFINITY,
        };
        if let Some(before) = self.before_stiffening.take() {
            // Spots stand out from a stiff trend too, but they take much of each turn.
            let (own, other) = (&found.candidate, &before.candidate);
            let is_long_transit = own.flags.is_empty()
                && (window(&before.flat)..GIANT_DUTY * own.period).contains(&own.duration)
                && own.false_alarm_probability < other.false_alarm_probability;
            if !is_long_transit {
                (found, self.least_window) = (before, LEAST_WINDOW);
            }
        } else if let Some(event) = found.lone.filter(|_| self.repeats < MOST_REPEATS) {
            self.repeats += 1;
            self.set_aside = self
                .set_aside
                .take()
                .or(Some(found.candidate).filter(Candidate::is_significant));
            let mut is_masked = self.is_masked.clone();
            is_masked[event.rows(&self.joined.curve.time)].fill(true);
            self.flatten::<F>(device, options, &is_masked)?;
            let single = self.measure_singles::<F>(device, options, &[event])?;
            self.report.single_transits.extend(single);
            self.is_masked = is_masked;
            self.record_trend(options);
            return Ok(());
        } else if found.candidate.red_snr < SURE_SNR
            && window(&self.flat) < STIFFENING.0
            && self.trials.allows_giants()
        {
            (self.before_stiffening, self.least_window) = (Some(found), STIFFENING.1);
            return self.flatten::<F>(device, options, &self.is_masked.clone());
        }
        self.list(found, options);
        Ok(())
    }

    fn list(&mut self, found: Concluded, options: &Options) {
        let Concluded {
            mut candidate,
            flat,
            is_masked,
            ..
        } = found;
        (self.flat, self.is_masked) = (flat, is_masked);
        // Its mask may have grown since it was flattened.
        self.flat.open = None;
        let drift =
            |other: &Candidate| (other.period / candidate.period - 1.0).abs() * self.trials.span;
        let is_repeat = self
            .report
            .candidates
            .iter()
            .any(|other| drift(other) < SAME_PERIOD * other.duration);
        if is_repeat && !candidate.flags.contains(&Flag::SecondaryEclipse) {
            candidate.flags.push(Flag::SecondaryEclipse);
        }
        // A trend fitted round a peak of noise would make that peak look like a transit.
        if candidate.is_significant() {
            self.record_trend(options);
        }
        let instead = self.set_aside.take_if(|_| !candidate.is_significant());
        self.report.candidates.push(instead.unwrap_or(candidate));
    }

    /// Those of some dips that look like whole transits.
    fn measure_singles<F: Real>(
        &self,
        device: &Device,
        options: &Options,
        dips: &[Event],
    ) -> Result<Vec<SingleTransit>> {
        if dips.is_empty() {
            return Ok(Vec::new());
        }
        let filter = &self.flat.filter::<F>(
            self.as_searched(device, options).flattening,
            &self.is_masked,
        )?;
        let refiner = Refiner {
            filter,
            spreads: &self.flat.spreads,
            trials: &self.trials,
        };
        let single = |dip: &Event| {
            let (own, snr) = refiner.climb(Ephemeris::new(
                10.0 * self.trials.span,
                dip.duration,
                dip.time,
            ));
            let (time, duration) = (own.transit_time, own.duration);
            let count = |from: f64, to: f64| {
                filter.before(time + to * duration) - filter.before(time + from * duration)
            };
            let is_whole =
                count(-0.6, 0.6) >= LEAST_SINGLE.1 && count(-1.5, -0.6) > 0 && count(0.6, 1.5) > 0;
            let depth = self.flat.depth(&self.joined, own);
            (is_whole
                && snr > LEAST_SNR
                && self.flat.spreads.at(duration).as_gaussian(snr) > LEAST_SINGLE.0)
                .then_some(SingleTransit {
                    time,
                    duration,
                    depth,
                    snr,
                })
        };
        Ok(dips.iter().filter_map(single).collect())
    }

    pub fn into_report<F: Real>(self, device: &Device, options: &Options) -> Result<Report> {
        let singles = self.measure_singles::<F>(device, options, &self.flat.dips)?;
        let mut report = self.report;
        report.single_transits.extend(singles);
        report
            .single_transits
            .sort_by(|a, b| b.snr.total_cmp(&a.snr));
        report
            .candidates
            .sort_by(|a, b| b.red_snr.total_cmp(&a.red_snr));
        Ok(report)
    }
}
