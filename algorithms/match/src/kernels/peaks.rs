//! The highest peaks of an overlap, between the lags of its transform too.
//!
//! The product fills at most half of the transform, so a short filter interpolates it. Lane r of a
//! scrambled transform holds the lags r, r + N, r + 2N and so on.

use super::complex_at;
use scicube_core::lanes::any;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

type One = Const<1>;

/// The peaks kept for a pair, highest first, each as its height, its lag and the offset from that.
pub const PEAKS: usize = 4;
pub const PEAK_VALUES: usize = 3 * PEAKS;
/// The rows of both waveforms; the lags of the grid that peaks must lie on, or 0; and the first and end lags to search.
pub const JOB: usize = 5;
/// The filter is a polynomial in the offset for each tap, good to [`REACH`] lags either way.
pub const TAPS: usize = 21;
pub const POWERS: usize = 12;
pub const REACH: f64 = 1.5;
/// Every lag with this share of the highest |z|² is looked at, peak or not.
pub const NEAR_TOP: f64 = 0.94;
/// Half a lag from its peak, |z|² is at least half of it. A grid may lose as much again.
pub const LEAST_SHARE: f64 = 0.24;
/// The loop steps of one peak.
pub const PEAK_STEPS: usize = TAPS * (POWERS + 1) + 8 * POWERS + 2 * PEAKS;

/// Where a transform is, and how long.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Lags {
    pub start: usize,
    /// Of its length in vectors.
    pub bits: u32,
}

#[cube]
impl Lags {
    /// From a vector's place to its number in order of time, or back.
    pub fn unscrambled(self, vector: usize) -> usize {
        ((vector as u32).reverse_bits() >> (32 - self.bits)) as usize
    }

    pub fn vectors(self) -> usize {
        (1u32 << self.bits) as usize
    }
}

/// The overlap at a lag, which wraps.
#[cube]
fn sample<F: Real, N: Size>(data: &[Vector<F, N>], lags: Lags, lag: usize) -> Complex<F, One> {
    let value = complex_at::<F, N>(
        data,
        lags.start + lags.unscrambled((lag / N::value()) & (lags.vectors() - 1)),
    );
    let lanes = N::value();
    if comptime!(lanes == 1) {
        Complex::<F, One>::new(
            Vector::new(value.re.extract(0usize)),
            Vector::new(value.im.extract(0usize)),
        )
    } else {
        Complex::<F, One>::new(
            Vector::new(value.re.extract_dynamic(lag % N::value())),
            Vector::new(value.im.extract_dynamic(lag % N::value())),
        )
    }
}

#[cube]
fn power<F: Real>(value: Complex<F, One>) -> F {
    value.norm_sqr().extract(0usize)
}

/// |z|² at each lane of one vector; 0 if it lies outside the job's lags.
#[cube]
pub fn powers_at<F: Real, N: Size>(
    data: &[Vector<F, N>],
    lags: Lags,
    place: usize,
    jobs: &[u32],
    job: usize,
) -> Vector<F, N> {
    let lag = (lags.unscrambled(place) * N::value()) as u32;
    let is_wanted = lag + N::value() as u32 > jobs[job * JOB + 3] && lag < jobs[job * JOB + 4];
    complex_at::<F, N>(data, lags.start + place).norm_sqr()
        * Vector::new(select(is_wanted, F::from_int(1), F::from_int(0)))
}

/// |z|² at an offset, and Newton's step towards its peak.
#[cube]
fn evaluate<F: Real>(polynomial: &[Vector<F, One>], offset: F) -> (F, F) {
    let (zero, at) = (constant::<F, One>(0.0), Vector::<F, One>::new(offset));
    let mut value = Complex::<F, One>::new(zero, zero);
    let mut slope = Complex::<F, One>::new(zero, zero);
    let mut half_curve = Complex::<F, One>::new(zero, zero);
    for done in 0..POWERS {
        half_curve = half_curve.scale(at) + slope;
        slope = slope.scale(at) + value;
        value = value.scale(at) + complex_at::<F, One>(polynomial, POWERS - 1 - done);
    }
    let rise = (value.conj() * slope).re.extract(0usize);
    let bend = power::<F>(slope) + F::from_int(2) * (value.conj() * half_curve).re.extract(0usize);
    let uphill = select(rise > F::from_int(0), F::new(0.25), F::new(-0.25));
    (
        power::<F>(value),
        select(
            bend < F::from_int(0),
            clamp(-rise / bend, F::new(-0.5), F::new(0.5)),
            uphill,
        ),
    )
}

/// The highest |z|² about a lag, and its offset; among the points of a grid of `grid` lags, unless that is 0.
#[cube]
fn summit<F: Real, N: Size>(
    data: &[Vector<F, N>],
    lags: Lags,
    lag: usize,
    filter: &[F],
    grid: u32,
) -> (F, F) {
    let (zero, len) = (constant::<F, One>(0.0), lags.vectors() * N::value());
    let mut polynomial = Array::<Vector<F, One>>::new(2 * POWERS);
    for value in 0..2 * POWERS {
        polynomial[value] = zero;
    }
    // A quarter turn a lag moves the band's middle to 0.
    let mut turn = Complex::<F, One>::new(constant::<F, One>(1.0), zero);
    for tap in 0..TAPS {
        let value = sample::<F, N>(data, lags, lag + len + tap - TAPS / 2) * turn;
        turn = Complex::<F, One>::new(turn.im, -turn.re);
        for power in 0..POWERS {
            let factor = Vector::<F, One>::new(filter[tap * POWERS + power]);
            polynomial[2 * power] = fma(value.re, factor, polynomial[2 * power]);
            polynomial[2 * power + 1] = fma(value.im, factor, polynomial[2 * power + 1]);
        }
    }
    let mut best = F::from_int(-1);
    let mut best_offset = F::from_int(0);
    let mut offset = F::from_int(0);
    let spacing = F::cast_from(len) / F::cast_from(max(grid, 1u32));
    // Four of Newton's steps; then, on a grid, the points on either side.
    for round in 0..select(grid == 0, 4u32, 6u32) {
        if round == 4 {
            let past = F::cast_from((lag as u32 * grid) & (len as u32 - 1)) / F::cast_from(len);
            offset = ((past + best_offset / spacing).floor() - past) * spacing;
            best = F::from_int(-1);
        }
        let (height, step) = evaluate::<F>(polynomial.as_slice(), offset);
        if height > best && offset.abs() <= F::new(REACH) {
            best = height;
            best_offset = offset;
        }
        offset = select(
            round < 4,
            clamp(offset + step, F::from_int(-1), F::from_int(1)),
            offset + spacing,
        );
    }
    (best, best_offset)
}

/// Puts the peaks of one vector into the list `found`, and returns how many it looked at. `top` is the highest |z|².
#[cube]
pub fn collect<F: Real, N: Size>(
    data: &[Vector<F, N>],
    lags: Lags,
    place: usize,
    top: F,
    jobs: &[u32],
    job: usize,
    filter: &[F],
    found: &mut [F],
) -> u32 {
    let (powers, grid) = (
        powers_at::<F, N>(data, lags, place, jobs, job),
        jobs[job * JOB + 2],
    );
    let least = top * select(grid == 0, F::new(0.45), F::new(LEAST_SHARE));
    let mut count = 0u32;
    if any::<N>(powers.greater_than(&Vector::new(least))) {
        for lane in 0..N::value() {
            let lag = lags.unscrambled(place) * N::value() + lane;
            let own = power::<F>(sample::<F, N>(data, lags, lag));
            let (before, after) = (lag + lags.vectors() * N::value() - 1, lag + 1);
            let mut is_peak = false;
            if own > least {
                is_peak = own >= power::<F>(sample::<F, N>(data, lags, after))
                    && own > power::<F>(sample::<F, N>(data, lags, before));
            }
            // The band's edge ripples a flat top at the rate of the lags, so a peak may hide on a slope of the samples.
            if is_peak || own > top * F::new(NEAR_TOP) {
                let (height, offset) = summit::<F, N>(data, lags, lag, filter, grid);
                if is_peak || grid != 0 || offset.abs() <= F::new(0.55) {
                    insert::<F>(found, height, F::cast_from(lag), offset);
                } else if offset.abs() >= F::from_int(1) {
                    // A shoulder, which may be a peak where cells smooth it away.
                    insert::<F>(found, own, F::cast_from(lag), F::from_int(0));
                }
                count += 1;
            }
        }
    }
    count
}

#[cube]
fn insert<F: Real>(found: &mut [F], height: F, lag: F, offset: F) {
    for done in 0..PEAKS {
        let at = 3 * (PEAKS - 1 - done);
        if height > found[at] {
            if done > 0 {
                found[at + 3] = found[at];
                found[at + 4] = found[at + 1];
                found[at + 5] = found[at + 2];
            }
            found[at] = height;
            found[at + 1] = lag;
            found[at + 2] = offset;
        }
    }
}

#[cube]
pub fn clear<F: Real>(found: &mut [F]) {
    for value in 0..PEAK_VALUES {
        found[value] = F::from_int(0);
    }
}
