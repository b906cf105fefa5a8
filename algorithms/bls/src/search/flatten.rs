//! A trend that spares transits: it is fitted again until it leaves out every event that stands out from it.

use super::clean::{Joined, LEAST_POINTS};
use super::events::{self, Event, Kind, OUTLIER_SIGMAS, Quality};
use super::filter::{Filter, Spreads};
use super::trend::Trend;
use super::{Flattened, Options};
use crate::Ephemeris;
use crate::noise::Noise;
use scicube_core::statistics::robust_scatter;
use scicube_core::{Device, Error, Real, Result};
use std::borrow::Cow;

const MOST_PASSES: usize = 4;
/// Newly found points may add this much χ² for each point of the curve, and in all, without another pass.
const HARMLESS: f64 = 0.03;
const MOST_HARM: f64 = 100.0;
/// A trend leaves little of a dip that is longer than so many of its windows.
const LONGEST_IN_WINDOWS: f64 = 2.0;
/// A dip of over half a night is mostly that night's level. That limit is held within these days.
const LONGEST_IN_NIGHT: (f64, f64) = (0.08, 0.25);
/// A spline cuts a spot's corner where it crosses a mask. With this share of its window, it does so a quarter as much.
const BRIDGING: f64 = 0.8;
/// Events that would take more than this share of a curve are how the star varies.
const MOST_LEFT_OUT: f64 = 0.6;
/// A lone low point counts as so many standard deviations in a search.
const LONE_SIGMAS: f64 = 3.0;
/// Given errors are trusted if the scatter is within this factor of them.
const ERROR_TRUST: f64 = 2.0;

/// What stays the same in each flattening of a star.
#[derive(Clone, Copy)]
pub(super) struct Flattening<'a> {
    pub device: &'a Device,
    pub star: &'a Joined,
    pub options: &'a Options,
    /// The longest transit that is looked for.
    pub longest: f64,
    /// The shortest window that a spline may have.
    pub least_window: f64,
}

/// A star less its trend, row for row.
pub(super) struct Flat {
    pub trend: Trend,
    trend_values: Vec<f64>,
    /// 0 out of transit.
    pub flux: Vec<f64>,
    pub quality: Vec<Quality>,
    /// Of single points, in units of the weights' errors.
    pub scatter: f64,
    pub noise: Noise,
    /// The masked rows, the events and the outliers.
    pub is_left_out: Vec<bool>,
    /// The filter of all other rows, which hold nothing but noise.
    pub quiet: Filter,
    pub spreads: Spreads,
    /// The dips outside the masks.
    pub dips: Vec<Event>,
    /// The filter that found those, unless it also found rows to drop.
    pub open: Option<Filter>,
}

impl Flattening<'_> {
    /// The longest dip that can be told from this trend.
    fn longest(self, trend: Trend) -> f64 {
        let longest = self.star.sampling.night.map_or(self.longest, |night| {
            (0.5 * night).clamp(LONGEST_IN_NIGHT.0, LONGEST_IN_NIGHT.1)
        });
        trend
            .window()
            .map_or(longest, |window| longest.min(LONGEST_IN_WINDOWS * window))
    }

    /// `is_suspect` tells the rows to leave out at first, which include the masked ones.
    pub fn run<F: Real>(self, is_masked: &[bool], is_suspect: Vec<bool>) -> Result<Flat> {
        let star = self.star;
        let count = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count();
        let room = MOST_LEFT_OUT * (is_masked.len() - count(is_masked)) as f64;
        let within_reason = |flags: Vec<bool>| match (count(&flags) - count(is_masked)) as f64
            > room
            || flags.len() - count(&flags) < LEAST_POINTS
        {
            true => is_masked.to_vec(),
            false => flags,
        };
        let mut was_left_out = within_reason(is_suspect);
        let mut was_outlying = is_masked.to_vec();
        let mut pass = 0;
        loop {
            self.device.check_cancelled()?;
            let (trend, trend_values, noise) = Trend::choose::<F>(self, &was_left_out)?;
            let flux = relative_to(star, &trend_values);
            let mut unspared = None;
            // A trend does not stray over single points.
            let is_spared = |row: usize| was_left_out[row] && !was_outlying[row];
            if (1..flux.len()).any(|row| is_spared(row - 1) && is_spared(row)) {
                unspared = Some(relative_to(
                    star,
                    &trend.at_rows::<F>(self.device, star, &was_outlying)?,
                ));
            }
            let (mut quality, scatter) = events::outliers(
                star,
                [&flux, unspared.as_ref().unwrap_or(&flux)],
                &was_left_out,
            );
            let open = |flux: &[f64]| {
                filter_of(star, flux, &quality, scatter, noise, |row| !is_masked[row])
            };
            let is_quiet = |row: usize| !was_left_out[row] && quality[row] == Quality::Good;
            let (quiet, (spared, unspared)) = rayon::join(
                || filter_of(star, &flux, &quality, scatter, noise, is_quiet),
                || (open(&flux), unspared.as_deref().map(open)),
            );
            let (quiet, spared, unspared) = (quiet?, spared?, unspared.transpose()?);
            let spreads = quiet.spreads(star.sampling.cadence, self.longest(trend));
            let found = events::find(
                star,
                [&spared, unspared.as_ref().unwrap_or(&spared)],
                &spreads,
                noise,
                &was_left_out,
            );

            let outlying = is_masked
                .iter()
                .zip(&quality)
                .map(|(&masked, &own)| masked || own != Quality::Good);
            was_outlying = within_reason(outlying.collect());
            let mut is_left_out = was_outlying.clone();
            found
                .iter()
                .for_each(|event| is_left_out[event.rows(&star.curve.time)].fill(true));
            let is_left_out = within_reason(is_left_out);
            let new = (0..flux.len())
                .filter(|&row| is_left_out[row] && !was_left_out[row] && flux[row].is_finite());
            let harm: f64 = new
                .map(|row| star.weight[row] * (flux[row] / scatter).powi(2) - 1.0)
                .sum();
            let restored = (0..flux.len())
                .filter(|&row| was_left_out[row] && !is_left_out[row])
                .count();
            pass += 1;
            let bound = HARMLESS * flux.len() as f64;
            let is_settled = harm < bound.min(MOST_HARM) && (restored as f64) < bound;
            if is_settled || pass == MOST_PASSES {
                let by_itself = quality.clone();
                for event in found.iter().filter(|event| event.kind != Kind::Dip) {
                    let rows = event
                        .rows(&star.curve.time)
                        .filter(|&row| is_left_out[row] && !is_masked[row]);
                    rows.for_each(|row| quality[row] = Quality::Spoilt);
                }
                for dip in found.iter().filter(|event| event.kind == Kind::Dip) {
                    let rows = dip.rows(&star.curve.time);
                    quality[rows.clone()].copy_from_slice(&by_itself[rows]);
                }
                let is_whole = found.iter().all(|event| event.kind == Kind::Dip);
                let open = is_whole.then(|| unspared.unwrap_or(spared));
                let dips = found
                    .into_iter()
                    .filter(|event| event.kind == Kind::Dip)
                    .collect();
                return Ok(Flat {
                    trend,
                    trend_values,
                    flux,
                    quality,
                    scatter,
                    noise,
                    is_left_out,
                    quiet,
                    spreads,
                    dips,
                    open,
                });
            }
            was_left_out = is_left_out;
        }
    }
}

/// A star's flux less a trend, and as a share of it where the flux is whole.
fn relative_to(star: &Joined, trend: &[f64]) -> Vec<f64> {
    let flat = |(flux, trend): (&f64, &f64)| match (star.relative, 1.0 + trend) {
        (false, _) => flux - trend,
        (true, level) if level > 0.0 => (flux - trend) / level,
        _ => f64::NAN,
    };
    star.curve.flux.iter().zip(trend).map(flat).collect()
}

/// Of the usable rows among some, with the outliers drawn in.
fn filter_of(
    star: &Joined,
    flux: &[f64],
    quality: &[Quality],
    scatter: f64,
    noise: Noise,
    is_used: impl Fn(usize) -> bool,
) -> Result<Filter> {
    let point = |row: usize| {
        let deviation = || scatter / star.weight[row].sqrt();
        let flux = match quality[row] {
            Quality::Good => flux[row],
            Quality::Lone => -LONE_SIGMAS * deviation(),
            Quality::High => OUTLIER_SIGMAS * deviation(),
            Quality::Spoilt => f64::NAN,
        };
        flux.is_finite()
            .then_some((star.curve.time[row], flux, star.weight[row]))
    };
    let mut points = (0..flux.len())
        .filter(|&row| is_used(row))
        .filter_map(point)
        .peekable();
    match points.peek() {
        Some(_) => Ok(Filter::new(points, noise)),
        None => Err(Error::input("no point is left to search")),
    }
}

impl Flat {
    /// Prepares the masked rows for measuring. No trend supports a verdict on those points, and flares and ramps are not
    /// looked for there. So they keep the quality that they had `before`, and its trend if they have none.
    pub fn bridge<F: Real>(
        &mut self,
        flattening: Flattening<'_>,
        before: &Self,
        is_masked: &[bool],
    ) -> Result<()> {
        if let Trend::Spline(window) = self.trend {
            let Flattening { device, star, .. } = flattening;
            self.trend_values =
                Trend::Spline(BRIDGING * window).at_rows::<F>(device, star, &self.is_left_out)?;
            self.flux = relative_to(star, &self.trend_values);
        }
        for row in (0..is_masked.len()).filter(|&row| is_masked[row]) {
            self.quality[row] = before.quality[row];
            if self.flux[row].is_nan() {
                (self.flux[row], self.trend_values[row]) =
                    (before.flux[row], before.trend_values[row]);
            }
        }
        Ok(())
    }

    pub fn is_searched(&self, row: usize) -> bool {
        matches!(self.quality[row], Quality::Good | Quality::Lone)
    }

    /// The filter of the searched rows that are not masked. Its trend is fitted through all of them, dips too:
    /// where a trend has no points it strays, by more than the noise elsewhere shows.
    pub fn filter<F: Real>(
        &self,
        flattening: Flattening<'_>,
        is_masked: &[bool],
    ) -> Result<Filter> {
        self.filter_with::<F>(flattening, self.trend, is_masked)
    }

    /// The same, if `is_masked` is what this was flattened with.
    pub fn own_filter<F: Real>(
        &self,
        flattening: Flattening<'_>,
        is_masked: &[bool],
    ) -> Result<Cow<'_, Filter>> {
        match &self.open {
            Some(open) => Ok(Cow::Borrowed(open)),
            None => self.filter::<F>(flattening, is_masked).map(Cow::Owned),
        }
    }

    pub fn filter_with<F: Real>(
        &self,
        flattening: Flattening<'_>,
        trend: Trend,
        is_masked: &[bool],
    ) -> Result<Filter> {
        let Flattening { device, star, .. } = flattening;
        let is_left_out = Vec::from_iter(
            is_masked
                .iter()
                .zip(&self.quality)
                .map(|(&masked, &own)| masked || own != Quality::Good),
        );
        let flux = relative_to(star, &trend.at_rows::<F>(device, star, &is_left_out)?);
        let is_used = |row: usize| !is_masked[row] && self.is_searched(row);
        filter_of(
            star,
            &flux,
            &self.quality,
            self.scatter,
            self.noise,
            is_used,
        )
    }

    /// The weighted mean dimming in some boxes.
    pub fn depth(&self, star: &Joined, boxes: Ephemeris) -> f64 {
        let rows = boxes
            .rows(&star.curve.time, 0.5 * boxes.duration)
            .flat_map(|own| own.1);
        let add = |(dip, weight), row: usize| {
            (
                dip - star.weight[row] * self.flux[row],
                weight + star.weight[row],
            )
        };
        let (dip, weight) = rows
            .filter(|&row| self.is_searched(row))
            .fold((0.0, 0.0), add);
        dip / weight
    }

    /// The error of each flux: the given ones, scaled if they are far off, or else the scatter. And that scale.
    pub fn errors(&self, star: &Joined) -> (Vec<f64>, f64) {
        let level = |row: usize| {
            if star.relative {
                1.0 + self.trend_values[row]
            } else {
                1.0
            }
        };
        let given = |row: usize| {
            star.curve
                .error
                .as_ref()
                .map_or(1.0, |error| error[row] / level(row))
        };
        let rows = (0..self.flux.len())
            .filter(|&row| !self.is_left_out[row] && self.flux[row].is_finite());
        let scatter = robust_scatter(rows.map(|row| self.flux[row] / given(row)).collect());
        let white = (star.weight[0].sqrt() * star.curve.error_at(0)).recip();
        let has_noise = scatter > 1e-6 * white;
        let scale = match star.curve.error {
            Some(_) if !has_noise || (1.0 / ERROR_TRUST..=ERROR_TRUST).contains(&scatter) => 1.0,
            _ if has_noise => scatter,
            _ => white,
        };
        let errors = (0..self.flux.len()).map(|row| scale * given(row)).collect();
        (
            errors,
            if star.curve.error.is_some() {
                scale
            } else {
                1.0
            },
        )
    }

    pub fn to_table(&self, star: &Joined) -> Flattened {
        let trend =
            |(level, trend): (&f64, &f64)| level + trend * if star.relative { *level } else { 1.0 };
        Flattened {
            time: star.curve.time.clone(),
            flux: self
                .flux
                .iter()
                .map(|flux| flux + f64::from(star.relative))
                .collect(),
            flux_err: self.errors(star).0,
            trend: star
                .level
                .iter()
                .zip(&self.trend_values)
                .map(trend)
                .collect(),
        }
    }
}
