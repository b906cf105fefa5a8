//! The deviance, −2 ln of the likelihood, of readings under a survey's fingerprints.
//!
//! A sensor that does not hear adds −2 ln(1 − q), where q is its chance of hearing the location.
//! One that does adds −2 ln q + ρ(z), with z its whitened residual and ρ Huber's loss:
//! z² up to [`HUBER`], and straight beyond.

use super::nearest::least_lane;
use super::pairs::FAR;
use super::tail::exp_neg_eighth;
use super::{Columns, level};
use scicube_core::lanes::{any, highest, total};
use scicube_core::prelude::*;

/// In units of the noise. So one wild reading cannot outweigh all the others.
pub const HUBER: f64 = 3.0;
/// The column that every deviance starts from, and the column of ones.
pub const BASE: usize = 0;
pub const ONES: usize = 1;

/// Rows of readings, each as a list of terms, one for each sensor.
#[derive(CubeType, CubeLaunch)]
pub struct Trials<F: Real> {
    /// Each row's first term, and the end of the last row's.
    pub starts: View1<usize>,
    /// The column that a term adds, and the range of the parts of its z.
    pub terms: View1<(usize, usize, usize)>,
    /// Each part's column and weight.
    pub part_columns: View1<usize>,
    pub part_weights: View1<F>,
}

#[cube]
fn term<F: Real, N: Size>(
    columns: &Columns<F, N>,
    trials: &Trials<F>,
    number: usize,
    strip: usize,
) -> Vector<F, N> {
    let (column, first, end) = trials.terms[number];
    let mut z = constant::<F, N>(0.0);
    for part in first..end {
        let weight = Vector::new(trials.part_weights[part]);
        z = fma(weight, columns[(trials.part_columns[part], strip)], z);
    }
    let size = z.abs();
    let inner = min(size, constant::<F, N>(HUBER));
    fma(inner, size + size - inner, columns[(column, strip)])
}

/// out[trial, j] = the deviance at the location j. An item is one vector of j.
#[cube(launch)]
pub fn deviances<F: Real, N: Size>(
    items: Items,
    columns: &Columns<F, N>,
    trials: &Trials<F>,
    out: &mut View2<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, trial, strip) = items.position(item);
        let mut sum = columns[(BASE, strip)];
        for number in trials.starts[trial]..trials.starts[trial + 1] {
            sum += term::<F, N>(columns, trials, number, strip);
        }
        out[(trial, strip)] = sum;
    }
}

/// For each term, the location with the least deviance up to and including it; of equal ones, the
/// first. An item is a trial, and the long loop is over the vectors of locations.
///
/// No term is negative, so a vector is left once it is past the best deviance of the whole trial.
#[cube(launch)]
pub fn likeliest<F: Real, N: Size>(
    items: Items,
    columns: &Columns<F, N>,
    trials: &Trials<F>,
    least: &mut Buffer<F>,
    locations: &mut Buffer<u32>,
) {
    for trial in items.start()..items.end() {
        let (first, end) = (trials.starts[trial], trials.starts[trial + 1]);
        if items.is_first_pass() {
            for number in first..end {
                least[number] = F::new(FAR);
                locations[number] = 0u32;
            }
        }
        if first < end {
            for strip in items.loop_start()..items.loop_end() {
                let bound = Vector::<F, N>::new(least[end - 1]);
                let mut sum = columns[(BASE, strip)];
                let mut number = first;
                while number < end && any::<N>(sum.less_than(&bound)) {
                    sum += term::<F, N>(columns, trials, number, strip);
                    if any::<N>(sum.less_than(&Vector::new(least[number]))) {
                        let (value, lane) = least_lane::<F, N>(sum, least[number]);
                        least[number] = value;
                        locations[number] = (strip * N::value() + lane) as u32;
                    }
                    number += 1;
                }
            }
        }
    }
}

/// With xⱼ = β·devianceⱼ + penaltyⱼ, for each trial and each power β: the least x, the sum
/// Σⱼ e^(−(xⱼ − least)/2), and x at the trial's true location. The long loop is over the vectors of j.
#[cube(launch)]
pub fn evidence<F: Real, N: Size>(
    items: Items,
    deviances: &Columns<F, N>,
    penalties: &Columns<F, N>,
    powers: &Buffer<F>,
    truths: &View1<usize>,
    out: &mut View1<(F, F, F)>,
) {
    for item in items.start()..items.end() {
        let (_, trial, number) = items.position(item);
        let power = Vector::<F, N>::new(powers[number]);
        let mut earlier = F::new(FAR);
        let mut earlier_sum = F::new(0.0);
        if !items.is_first_pass() {
            let (least, sum, _) = out[item];
            earlier = least;
            earlier_sum = sum;
        }
        let mut lanes = Vector::<F, N>::new(earlier);
        for strip in items.loop_start()..items.loop_end() {
            lanes = min(
                lanes,
                fma(power, deviances[(trial, strip)], penalties[(0, strip)]),
            );
        }
        let least = -highest::<F, N>(-lanes);
        let four = constant::<F, N>(4.0);
        let mut sums = constant::<F, N>(0.0);
        for strip in items.loop_start()..items.loop_end() {
            let own = fma(power, deviances[(trial, strip)], penalties[(0, strip)]);
            sums += exp_neg_eighth::<F, N>(four * (own - Vector::new(least)));
        }
        let rescaled = exp_neg_eighth::<F, N>(four * Vector::new(earlier - least)).extract(0usize);
        let truth = truths[trial];
        let own = fma(
            power,
            level::<F, N>(deviances, trial, truth),
            level::<F, N>(penalties, 0usize, truth),
        );
        out[item] = (
            least,
            fma(earlier_sum, rescaled, total::<F, N>(sums)),
            own.extract(0usize),
        );
    }
}
