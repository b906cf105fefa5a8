//! The highest peaks of an overlap, between the lags of its transform too.
//!
//! The product fills at most half of the transform, so a short filter interpolates it.

use super::One;
use scicube_core::lanes::any;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The peaks kept for a pair, highest first.
pub const PEAKS: usize = 4;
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

record! {
    /// A pair of rows, and where to look for the peaks of their overlap.
    pub struct PairSearch {
        pub first: usize,
        pub second: usize,
        /// The lags of the grid that peaks must lie on; 0 for any delay.
        pub grid_lags: u32,
    }
}

record! {
    /// |z|² at 2·`half_lag` + `offset`; 0 if there is no peak. A whole lag might not be exact in f32.
    pub struct LagPeak<F: Real> {
        pub power: F,
        pub half_lag: F,
        pub offset: F,
    }
}

/// z at every lag, as 2^`bits` vectors in bit-reversed order. Lane r holds the lags r, r + N, r + 2N and so on.
#[derive(CubeType)]
pub struct Overlap<F: Real, N: Size> {
    pub values: View1<Complex<F, N>>,
    pub bits: u32,
    pub search: PairSearch,
}

#[cube]
impl<F: Real, N: Size> Overlap<F, N> {
    pub fn new(values: &View1<Complex<F, N>>, bits: u32, search: PairSearch) -> Self {
        Overlap::<F, N> {
            values: values.clone(),
            bits,
            search,
        }
    }

    /// From a vector's place to its number in order of time, or back.
    pub fn bit_reversed(&self, vector: usize) -> usize {
        ((vector as u32).reverse_bits() >> (32 - self.bits)) as usize
    }

    pub fn vectors(&self) -> usize {
        (1u32 << self.bits) as usize
    }

    fn lags(&self) -> usize {
        self.vectors() * N::value()
    }

    /// z at a lag, which wraps.
    fn at(&self, lag: usize) -> Complex<F, One> {
        let value = self.values[self.bit_reversed((lag / N::value()) & (self.vectors() - 1))];
        let lanes = N::value();
        if comptime!(lanes == 1) {
            Complex::<F, One>::new(Vector::cast_from(value.re), Vector::cast_from(value.im))
        } else {
            Complex::<F, One>::new(
                Vector::new(value.re.extract_dynamic(lag % N::value())),
                Vector::new(value.im.extract_dynamic(lag % N::value())),
            )
        }
    }

    /// |z|² at each lane of one vector.
    pub fn powers(&self, place: usize) -> Vector<F, N> {
        self.values[place].norm_sqr()
    }
}

#[cube]
fn power<F: Real>(value: Complex<F, One>) -> F {
    value.norm_sqr().extract(0usize)
}

/// z about a lag, as a polynomial in the offset: Σₜ (−i)ᵗ·z[lag + t − TAPS/2]·`filter[t]`(offset).
/// The quarter turn for each lag moves the band's middle to 0.
#[cube]
fn interpolant<F: Real, N: Size>(
    z: &Overlap<F, N>,
    lag: usize,
    filter: &Buffer<F>,
) -> View1<Complex<F, One>> {
    let mut polynomial = View1::<Complex<F, One>>::private(POWERS);
    for power in 0..POWERS {
        polynomial[power] = Complex::<F, One>::zero();
    }
    let mut turn = Complex::<F, One>::real(constant::<F, One>(1.0));
    for tap in 0..TAPS {
        let value = z.at(lag + z.lags() + tap - TAPS / 2) * turn;
        turn = turn.times_i().negated();
        for power in 0..POWERS {
            let factor = Vector::<F, One>::new(filter[tap * POWERS + power]);
            polynomial[power] = polynomial[power].add_scaled(value, factor);
        }
    }
    polynomial
}

/// |z|² at an offset, and Newton's step towards its peak.
#[cube]
fn evaluate<F: Real>(polynomial: &View1<Complex<F, One>>, offset: F) -> (F, F) {
    let at = Vector::<F, One>::new(offset);
    let mut value = Complex::<F, One>::zero();
    let mut slope = Complex::<F, One>::zero();
    let mut half_curve = Complex::<F, One>::zero();
    for done in 0..POWERS {
        half_curve = half_curve.scale(at) + slope;
        slope = slope.scale(at) + value;
        value = value.scale(at) + polynomial[POWERS - 1 - done];
    }
    let rise = (value.conj() * slope).re.extract(0usize);
    let bend = power::<F>(slope) + F::new(2.0) * (value.conj() * half_curve).re.extract(0usize);
    let newton = clamp(-rise / bend, F::new(-0.5), F::new(0.5));
    let uphill = select(rise > F::new(0.0), F::new(0.25), F::new(-0.25));
    (
        power::<F>(value),
        select(bend < F::new(0.0), newton, uphill),
    )
}

/// The highest |z|² about a lag, and its offset; among the points of the search's grid, if it has one.
#[cube]
fn refine<F: Real, N: Size>(z: &Overlap<F, N>, lag: usize, filter: &Buffer<F>) -> (F, F) {
    let (polynomial, grid) = (interpolant::<F, N>(z, lag, filter), z.search.grid_lags);
    let spacing = F::cast_from(z.lags()) / F::cast_from(max(grid, 1u32));
    let mut best = F::new(-1.0);
    let mut best_offset = F::new(0.0);
    let mut offset = F::new(0.0);
    // Four of Newton's steps; then, on a grid, the points on either side.
    for round in 0..select(grid == 0, 4u32, 6u32) {
        if round == 4 {
            let remainder = (lag as u32 * grid) & (z.lags() as u32 - 1);
            let past = F::cast_from(remainder) / F::cast_from(z.lags());
            offset = ((past + best_offset / spacing).floor() - past) * spacing;
            best = F::new(-1.0);
        }
        let (height, step) = evaluate::<F>(&polynomial, offset);
        if height > best && offset.abs() <= F::new(REACH) {
            best = height;
            best_offset = offset;
        }
        let newton = clamp(offset + step, F::new(-1.0), F::new(1.0));
        offset = select(round < 4, newton, offset + spacing);
    }
    (best, best_offset)
}

/// Puts the peaks of one vector into the list `found`, and returns how many it refined. `top` is the highest |z|².
#[cube]
pub fn collect<F: Real, N: Size>(
    z: &Overlap<F, N>,
    place: usize,
    top: F,
    filter: &Buffer<F>,
    found: &mut View1<LagPeak<F>>,
) -> u32 {
    let has_grid = z.search.grid_lags != 0;
    let least = top * select(has_grid, F::new(LEAST_SHARE), F::new(0.45));
    let mut count = 0u32;
    if any::<N>(z.powers(place).greater_than(&Vector::new(least))) {
        for lane in 0..N::value() {
            let lag = z.bit_reversed(place) * N::value() + lane;
            let own = power::<F>(z.at(lag));
            let mut is_peak = false;
            if own > least {
                is_peak =
                    own >= power::<F>(z.at(lag + 1)) && own > power::<F>(z.at(lag + z.lags() - 1));
            }
            // The band's edge ripples a flat top at the rate of the lags, so a peak may hide on a slope of the samples.
            if is_peak || own > top * F::new(NEAR_TOP) {
                let (height, offset) = refine::<F, N>(z, lag, filter);
                if is_peak || has_grid || offset.abs() <= F::new(0.55) {
                    insert::<F>(found, near_lag::<F>(height, lag, offset));
                } else if offset.abs() >= F::new(1.0) {
                    // A shoulder, which may be a peak where cells smooth it away.
                    insert::<F>(found, near_lag::<F>(own, lag, F::new(0.0)));
                }
                count += 1;
            }
        }
    }
    count
}

#[cube]
pub fn near_lag<F: Real>(power: F, lag: usize, offset: F) -> LagPeak<F> {
    LagPeak::<F> {
        power,
        half_lag: F::cast_from(lag / 2),
        offset: offset + F::cast_from(lag % 2),
    }
}

#[cube]
fn insert<F: Real>(found: &mut View1<LagPeak<F>>, peak: LagPeak<F>) {
    for done in 0..PEAKS {
        let rank = PEAKS - 1 - done;
        let other = found[rank];
        if peak.power > other.power {
            if done > 0 {
                found[rank + 1] = other;
            }
            found[rank] = peak;
        }
    }
}

/// An empty list for [`collect`].
#[cube]
pub fn no_peaks<F: Real>() -> View1<LagPeak<F>> {
    let mut found = View1::<LagPeak<F>>::private(PEAKS);
    for rank in 0..PEAKS {
        found[rank] = near_lag::<F>(F::new(0.0), 0usize, F::new(0.0));
    }
    found
}
