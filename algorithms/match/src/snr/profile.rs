//! Where a whitened template has its power, in frequency and in time; and the χ² test that follows from that.

use super::segments::Masked;
use crate::Complex64;
use crate::engine::{Bins, Partial};
use scicube_core::Real;
use std::f64::consts::{PI, TAU};
use std::ops::Range;

/// The moments at which the data are looked up for each bin of the χ² test.
const MOMENTS_IN_BIN: usize = 4;
/// The share of a template's power that the search for candidates may leave out at the top of the band.
const LEFT_OUT: f64 = 3e-3;
/// The noise in what is left out is taken to stay within so many standard deviations.
const NOISE_BOUND: f64 = 3.0;
/// A bin that the data hold less of is left out of the test.
const LEAST_HELD: f64 = 0.2;

pub(super) struct Profile {
    /// Of the bins of equal power.
    pub edges: Vec<usize>,
    /// The samples after its time 0 at which equal shares of its power arrive, in order of frequency.
    arrivals: Vec<isize>,
    reach: Range<isize>,
    /// log₂ of the lags among which candidates are found.
    pub bits: u32,
    /// An SNR is at most its candidate's times the first, plus the second.
    pub bound: [f64; 2],
}

impl Profile {
    /// From the `support` of a row, for a segment of `len` samples and at least 2^`least_bits` lags.
    pub fn new<F: Real>(
        row: &Bins<'_, F>,
        support: Range<usize>,
        bins: usize,
        len: usize,
        least_bits: u32,
    ) -> Self {
        let parts = bins * MOMENTS_IN_BIN;
        let (mut edges, mut arrivals) = (vec![support.start], Vec::with_capacity(parts));
        let (mut sum, mut turn, mut last) = (0.0, Complex64::ZERO, Complex64::ZERO);
        let (mut moments, mut cut) = ([0.0; 2], support.end);
        // The step in phase from bin to bin is the time of arrival, as a share of the period.
        let arrival =
            |turn: Complex64| (((0.9 - turn.arg() / TAU).fract() - 0.9) * len as f64) as isize;
        for bin in support.clone() {
            let value = row.at(bin);
            let power = value.norm_sqr();
            (sum, turn, last) = (sum + power, turn + value * last.conj(), value);
            moments = [
                moments[0] + power * bin as f64,
                moments[1] + power * (bin * bin) as f64,
            ];
            let passed = ((sum * parts as f64) as usize).min(parts - 1);
            if passed > arrivals.len() {
                arrivals.resize(passed, arrival(std::mem::take(&mut turn)));
                edges.resize(passed / MOMENTS_IN_BIN + 1, bin);
            }
            if sum < 1.0 - LEFT_OUT {
                cut = bin + 1;
            }
        }
        arrivals.resize(parts, arrival(turn));
        edges.resize(bins + 1, support.end);
        let bits = (2 * cut).next_power_of_two().ilog2().max(least_bits);
        let above = (1 << (bits - 1)..support.end).map(|bin| row.at(bin).norm_sqr());
        let left_out = above.sum::<f64>().min(2.0 * LEFT_OUT);
        // Half a lag from its peak, an overlap falls by half the square of this.
        let angle =
            PI * (moments[1] - moments[0] * moments[0]).max(0.0).sqrt() / f64::from(1u32 << bits);
        let [first, last] =
            [arrivals.iter().min(), arrivals.iter().max()].map(|own| *own.unwrap_or(&0));
        Self {
            edges,
            arrivals,
            reach: first..last + 1,
            bits,
            bound: [
                (1.0 + angle * angle) / (1.0 - left_out),
                NOISE_BOUND * left_out.sqrt(),
            ],
        }
    }

    /// The share of the power among some `arrivals` that the data hold, if time 0 is at this sample.
    fn share(&self, data: &Masked<'_>, sample: isize, arrivals: &[isize]) -> f64 {
        if data.is_clear(sample + self.reach.start..sample + self.reach.end) {
            return 1.0;
        }
        let squares = arrivals
            .iter()
            .map(|arrival| data.weight(sample + arrival).powi(2));
        squares.sum::<f64>() / arrivals.len() as f64
    }

    /// The share of all its power that the data hold, which is the variance of its filter there.
    pub fn held(&self, data: &Masked<'_>, sample: isize) -> f64 {
        self.share(data, sample, &self.arrivals)
    }

    /// χ² over its degrees of freedom, from each bin's overlap with data of norm `sigma`: Σ |zⱼ|²/vⱼ − |Σ zⱼ|²/Σ vⱼ,
    /// for the variances vⱼ (Allen 2005, for bins of unequal power). It is 1 if the data hold under two bins.
    pub fn reduced_chisq(
        &self,
        data: &Masked<'_>,
        sample: isize,
        partials: &[Partial],
        sigma: f64,
    ) -> f64 {
        let (mut squares, mut total, mut variance, mut count) = (0.0, Complex64::ZERO, 0.0, 0.0);
        for (partial, arrivals) in partials.iter().zip(self.arrivals.chunks(MOMENTS_IN_BIN)) {
            let share = self.share(data, sample, arrivals);
            if share >= LEAST_HELD && partial.power > 0.0 {
                squares += partial.overlap.norm_sqr() / (share * partial.power);
                total += partial.overlap;
                variance += share * partial.power;
                count += 1.0;
            }
        }
        match count >= 2.0 {
            true => {
                sigma * sigma * (squares - total.norm_sqr() / variance).max(0.0)
                    / (2.0 * count - 2.0)
            }
            false => 1.0,
        }
    }
}
