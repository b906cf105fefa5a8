//! The search of one star as it goes: what is masked, and what has been found.

use super::clean::Joined;
use super::events::{self, Event, Kind};
use super::flatten::{Flat, Flattening};
use super::refine::Refiner;
use super::signal::{Concluded, Searched, mask};
use super::trials::Trials;
use super::{Candidate, Flag, Options, Report, SingleTransit, Star, Values};
use crate::Ephemeris;
use scicube_core::{Device, Error, Real, Result};

/// The searches that may be repeated without a single transit.
const MOST_REPEATS: usize = 5;
/// A single transit is listed if it has this significance, and so many points.
const LEAST_SINGLE: (f64, usize) = (6.0, 3);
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
            density_known: density.is_some(),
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
            set_aside: None,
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
    pub fn give_up(&mut self, error: Error) -> Result<()> {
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

    /// Lists a signal and masks it. If it is only the transit `lone`, that is masked and the round is repeated.
    pub fn accept<F: Real>(
        &mut self,
        device: &Device,
        options: &Options,
        found: Concluded,
        lone: Option<Event>,
    ) -> Result<()> {
        let Concluded {
            candidate,
            flat,
            is_masked,
        } = found;
        if let Some(event) = lone.filter(|_| self.repeats < MOST_REPEATS) {
            self.repeats += 1;
            self.set_aside.get_or_insert(candidate);
            let mut is_masked = self.is_masked.clone();
            is_masked[event.rows(&self.joined.curve.time)].fill(true);
            let is_suspect = events::deep_dips(&self.joined, &is_masked);
            self.flat = self
                .as_searched(device, options)
                .flattening
                .run::<F>(&is_masked, is_suspect)?;
            let single = self.measure_singles::<F>(device, options, &[event])?;
            self.report.single_transits.extend(single);
            self.is_masked = is_masked;

            self.record_trend(options);
            return Ok(());
        }
        let is_significant = !candidate.flags.contains(&Flag::NotSignificant);
        (self.flat, self.is_masked) = (flat, is_masked);
        // A trend fitted round a peak of noise would make that peak look like a transit.
        if is_significant {
            self.record_trend(options);
        }
        let instead = self.set_aside.take_if(|_| !is_significant);
        self.report.candidates.push(instead.unwrap_or(candidate));
        Ok(())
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
            (is_whole && self.flat.spreads.at(duration).as_gaussian(snr) > LEAST_SINGLE.0)
                .then_some(SingleTransit {
                    time,
                    duration,
                    depth,
                    snr,
                })
        };
        Ok(dips
            .iter()
            .filter(|dip| dip.kind == Kind::Dip)
            .filter_map(single)
            .collect())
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
