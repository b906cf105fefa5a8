//! The slow trend of a light curve: Tukey's biweight in a sliding window of time.

use crate::kernels::biweight::{Location, refine_locations};
use crate::window::SlidingWindow;
use crate::{Bls, Ephemeris, LightCurve};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::statistics::median;
use scicube_core::{Algorithm, Result, check_positive, launch};
use std::ops::Range;

/// Ordinary windows settle in about ten rounds.
const MOST_ROUNDS: usize = 512;
const ROUNDS_PER_LAUNCH: usize = 32;
/// The windows that one host thread slides through in one go.
const WINDOWS_PER_TASK: usize = 4096;

/// A biweight filter, the same as wotan's.
#[derive(Clone, Debug, PartialEq)]
pub struct Biweight {
    /// The window's length in time; about three times the longest transit keeps transits whole.
    pub window: f64,
    /// No window reaches across a gap longer than this; two thirds of the window by default.
    pub gap: f64,
    /// Transits whose points are left out of every window.
    pub masks: Vec<Ephemeris>,
}

impl Biweight {
    /// A filter with this window.
    pub fn new(window: f64) -> Self {
        Self {
            window,
            gap: window * 2.0 / 3.0,
            masks: Vec::new(),
        }
    }

    /// The trend at each row; divide the fluxes and errors by it. It is NaN at an unusable row,
    /// and where the masks leave a window empty.
    pub fn trend<F: Real>(&self, device: &Device, curve: &LightCurve) -> Result<Vec<f64>> {
        self.masks.iter().try_for_each(Ephemeris::check)?;
        let is_masked = |row: usize| self.masks.iter().any(|mask| mask.contains(curve.time[row]));
        self.trend_without::<F>(device, curve, is_masked)
    }

    /// The same, with these rows left out in place of the masks.
    pub(crate) fn trend_without<F: Real>(
        &self,
        device: &Device,
        curve: &LightCurve,
        is_left_out: impl Fn(usize) -> bool,
    ) -> Result<Vec<f64>> {
        Bls::require::<F>(device)?;
        check_positive("the detrending window", self.window)?;
        check_positive("the gap that splits a trend", self.gap)?;
        let rows = curve.usable_rows()?;
        let sorted = curve.select(&rows);
        let kept = Vec::from_iter((0..rows.len()).filter(|&i| !is_left_out(rows[i])));
        let source = sorted.select(&kept);

        let (places, windows): (Vec<usize>, Vec<Range<usize>>) = self
            .windows(&sorted.time, &source.time)
            .enumerate()
            .filter(|(_, window)| !window.is_empty())
            .unzip();
        let mut trend = vec![f64::NAN; curve.len()];
        for (place, location) in
            places
                .into_iter()
                .zip(locations::<F>(device, &source.flux, &windows)?)
        {
            trend[rows[place]] = location;
        }
        Ok(trend)
    }

    /// For each time, the `sources` of its segment in [t − window/2, t + window/2).
    fn windows<'a>(
        &'a self,
        times: &'a [f64],
        sources: &'a [f64],
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        times
            .chunk_by(|a, b| b - a <= self.gap)
            .flat_map(move |segment| {
                let mut start = sources.partition_point(|&source| source < segment[0]);
                let limit = sources.partition_point(|&source| source <= segment[segment.len() - 1]);
                let mut end = start;
                segment.iter().map(move |time| {
                    start += sources[start..limit]
                        .iter()
                        .take_while(|&&source| source < time - 0.5 * self.window)
                        .count();
                    end += sources[end..limit]
                        .iter()
                        .take_while(|&&source| source < time + 0.5 * self.window)
                        .count();
                    start..end
                })
            })
    }
}

/// The host slides a sorted window for each median and MAD, and the device iterates from there.
fn locations<F: Real>(
    device: &Device,
    values: &[f64],
    windows: &[Range<usize>],
) -> Result<Vec<f64>> {
    let starts = windows.par_chunks(WINDOWS_PER_TASK).map(|windows| {
        device.check_cancelled()?;
        let mut sliding = SlidingWindow::new(values);
        Ok(Vec::from_iter(windows.iter().map(|window| {
            sliding.move_to(window.clone());
            let centre = sliding.median();
            (centre, sliding.median_distance(centre))
        })))
    });
    let starts = starts.collect::<Result<Vec<_>>>()?.concat();

    // Centred and scaled in f64, so that any unit of flux suits any precision.
    let level = median(&mut values.to_vec());
    let scale = starts
        .iter()
        .map(|start| start.1)
        .fold(f64::MIN_POSITIVE, f64::max);
    let narrow = |value: f64| F::narrow((value / scale).clamp(-1e18, 1e18));
    let lanes = device.limits().lanes::<F>();
    let padded: Vec<F> = values
        .iter()
        .map(|value| narrow(value - level))
        .chain((0..lanes).map(|_| narrow(0.0)))
        .collect();
    let padded = DeviceArray::from_slice(device, &padded)?;
    let bounds = windows
        .iter()
        .map(|window| (window.start as u32, window.end as u32));
    let bounds = Records::new(device, &Vec::from_iter(bounds))?;
    let start = |&(centre, mad): &(f64, f64)| Location {
        median: narrow(centre - level),
        mad: narrow(mad),
        shift: narrow(0.0),
    };
    let mut locations = Vec::from_iter(starts.iter().map(start));
    let on_device = Records::new(device, &locations)?;

    let widest = windows.iter().map(Range::len).max().unwrap_or(0);
    let steps = widest.div_ceil(lanes) + 2;
    let rounds = (device.limits().steps_per_unit / steps).min(ROUNDS_PER_LAUNCH);
    if rounds == 0 {
        return Err(device.limits().refusal(format!(
            "a detrending window of {widest} points is too long for {device}: shorten it, or use the cpu device"
        )));
    }
    for _ in 0..MOST_ROUNDS.div_ceil(rounds) {
        launch!(
            Launch::items(windows.len()).steps(rounds * steps),
            device,
            refine_locations::<F>[lanes](
                padded.arg(),
                bounds.view(),
                on_device.view(),
                rounds as u32,
            )
        )?;
        locations = on_device.to_vec()?;
        if locations.iter().all(|location| location.mad.widen() == 0.0) {
            break;
        }
    }
    let location =
        |(start, location): (&(f64, f64), Location<F>)| start.0 + scale * location.shift.widen();
    Ok(starts.iter().zip(locations).map(location).collect())
}
