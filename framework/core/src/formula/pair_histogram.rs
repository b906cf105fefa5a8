//! A weighted histogram of all pairs.

use super::call::{Evaluate, Formula};
use super::{FORMULA_STEPS, Pairs, TILE};
use crate::accumulate::{Accumulator, Bins, Scatter, UnitHistogram, bin_at};
use crate::{Device, DeviceArray, Element, Real, Result, View1};
use cubecl::prelude::*;
use std::marker::PhantomData;

/// The partners of one i that make an item on a CPU, and on a GPU.
const RUNS: [usize; 2] = [4 * TILE, 32];
/// Up to this many bins, a thread has a [`UnitHistogram`] for each run.
const MOST_OWN_BINS: usize = 128;

/// The formula gives a pair's (place, weight), and bins\[⌊place⌋\] += weight. A place that is
/// negative, NaN or past the last bin is not counted. Within one set, each pair is taken once, with j < i.
///
/// Every run gives the same bits. The weight may be an integer, whose sums are exact.
pub fn pair_histogram<F: Real, T: Element, M: Formula<2, Value = (F, T)>>(
    device: &Device,
    pairs: Pairs,
    bins: usize,
    formula: M,
) -> Result<DeviceArray<T::Sum>> {
    let (rows, partners) = pairs.sizes();
    let cooperative = device.limits().cooperative;
    let has_own_bins = !cooperative && T::elem_type_native().is_float() && bins <= MOST_OWN_BINS;
    let run = RUNS[usize::from(cooperative)];
    let runs = partners.div_ceil(run);
    let mut totals = Accumulator::<T>::new(device, bins)?;
    let at_once = (i32::MAX as usize / runs.max(1)).max(1);
    for first in (0..rows).step_by(at_once) {
        let rows = at_once.min(rows - first);
        let scheme = Scheme {
            is_within: pairs.is_within(),
            cooperative,
            has_own_bins,
        };
        totals.add::<PairTerms<F, T, M::Kernel>>(rows * runs, run * FORMULA_STEPS, || {
            PairTermsLaunch::new(
                formula.arg(None),
                first,
                rows,
                partners,
                bins,
                scheme,
                PhantomData,
            )
        })?;
    }
    totals.totals()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Scheme {
    is_within: bool,
    cooperative: bool,
    has_own_bins: bool,
}

/// An item is one of the `rows` values of i from `first_row`, with a run of its partners j.
#[derive(CubeType, CubeLaunch)]
struct PairTerms<F: Real, T: Element, M: Evaluate<Value = (F, T)>> {
    formula: M,
    first_row: usize,
    rows: usize,
    partners: usize,
    bins: usize,
    #[cube(comptime)]
    scheme: Scheme,
    #[cube(comptime)]
    terms: PhantomData<(F, T)>,
}

#[cube]
impl<F: Real, T: Element, M: Evaluate<Value = (F, T)>> Scatter<T> for PairTerms<F, T, M> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>) {
        let scheme = comptime!(this.scheme);
        let run = comptime!(RUNS[usize::from(scheme.cooperative)]);
        let runs = this.partners.div_ceil(run);
        // A GPU's neighbouring units take neighbouring i. A thread takes a stretch of items, so its
        // short rows alternate with long ones.
        let (row, number) = if comptime!(scheme.cooperative) {
            (item % this.rows, item / this.rows)
        } else {
            let turn = item / runs;
            (
                select(turn & 1 == 0, turn / 2, this.rows - 1 - turn / 2),
                item % runs,
            )
        };
        let i = this.first_row + row;
        let start = number * run;
        let end = min(
            start + run,
            if comptime!(scheme.is_within) {
                i
            } else {
                this.partners
            },
        );
        if comptime!(scheme.cooperative) {
            for j in start..end {
                let (place, weight) = M::at(&this.formula, 0usize, i, j);
                let bin = bin_at::<F>(place, this.bins);
                if bin < this.bins as u32 {
                    bins.add(bin as usize, weight);
                }
            }
        } else if start < end {
            // Adding to a bin cannot be done for a vector at once, so it has a loop of its own.
            let mut places = View1::<u32>::private(run);
            let mut weights = View1::<T>::private(run);
            for k in 0..end - start {
                let (place, weight) = M::at(&this.formula, 0usize, i, start + k);
                places[k] = bin_at::<F>(place, this.bins);
                weights[k] = weight;
            }
            if comptime!(scheme.has_own_bins) {
                let mut own = UnitHistogram::<T>::new(this.bins + 1, comptime!(MOST_OWN_BINS + 1));
                own.add_all(&places.between(0usize, end - start), &weights);
                for bin in 0..this.bins {
                    bins.add_sum(bin, own.total(bin));
                }
            } else {
                for k in 0..end - start {
                    if places[k] < this.bins as u32 {
                        bins.add(places[k] as usize, weights[k]);
                    }
                }
            }
        }
    }
}
