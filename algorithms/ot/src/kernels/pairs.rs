//! Sums over pairs of locations, for many candidate sensors at once, with no pair stored.

use super::tail::{exp_neg_eighth, log_ratio, scaled_tail, with_odds};
use super::{Columns, gap, level};
use scicube_core::lanes::{any, highest, indices, larger, total};
use scicube_core::prelude::*;

/// The chosen columns come in blocks of this many, after each of which a distant strip is left.
pub const BLOCK: usize = 4;
/// Above any squared distance.
pub const FAR: f64 = 1e37;
/// A group of at most this many candidates is always full, so that it can stay in registers.
pub const SMALL_GROUP: usize = 4;

/// What is found for each row i, with w the weight of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    /// Σⱼ w·g
    Sum,
    /// −Σⱼ ln(1 − g)
    Logs,
    /// The least D that has a weight.
    Least,
}

/// What a sweep is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub measure: Measure,
    /// Whether priors move a pair's threshold.
    pub has_odds: bool,
    /// The candidates of one item.
    pub group: usize,
}

/// The columns of [`Locations::sites`]. The three coordinates come last.
pub const PRIOR: usize = 0;
pub const LN_PRIOR: usize = 1;
pub const COORDINATES: usize = 2;

/// The locations, as the chosen sensors hear them.
#[derive(CubeLaunch, CubeType)]
pub struct Locations<F: Real, N: Size> {
    pub count: usize,
    pub sites: Columns<F, N>,
    /// Whole blocks of columns.
    pub chosen: Columns<F, N>,
    /// Whether only j > i is taken, with the weight pᵢ + pⱼ; if not, every j ≠ i, with the weight pᵢ.
    pub is_half: u32,
    /// Whether weights are multiplied by the distance.
    pub by_distance: u32,
}

#[cube]
impl<F: Real, N: Size> Locations<F, N> {
    /// D under the chosen columns, and whether any lane's is below `high`. If none is, D is only a lower bound.
    fn mahalanobis_sq(&self, row: usize, strip: usize, high: Vector<F, N>) -> (Vector<F, N>, bool) {
        let mut square = constant::<F, N>(0.0);
        let mut first = 0usize;
        let mut is_near = true;
        while is_near && first < self.chosen.len() {
            #[unroll]
            for column in 0..BLOCK {
                let gap = gap::<F, N>(&self.chosen, first + column, row, strip);
                square = fma(gap, gap, square);
            }
            is_near = any::<N>(square.less_than(&high));
            first += BLOCK;
        }
        (square, is_near)
    }

    /// The weights of a strip's pairs: 0 for those that are not taken.
    fn weights(&self, row: usize, strip: usize) -> Vector<F, N> {
        let zero = constant::<F, N>(0.0);
        let own = Vector::<u32, N>::cast_from(row);
        let others = indices::<u32, N>() + Vector::cast_from(strip * N::value());
        let prior = level::<F, N>(&self.sites, PRIOR, row);
        let mut weight = select_many(others.not_equal(&own), prior, zero);
        if self.is_half != 0 {
            weight = select_many(
                others.greater_than(&own),
                prior + self.sites[(PRIOR, strip)],
                zero,
            );
        }
        weight = select_many(
            others.less_than(&Vector::cast_from(self.count)),
            weight,
            zero,
        );
        if self.by_distance != 0 {
            let x = gap::<F, N>(&self.sites, COORDINATES, row, strip);
            let y = gap::<F, N>(&self.sites, comptime!(COORDINATES + 1), row, strip);
            let z = gap::<F, N>(&self.sites, comptime!(COORDINATES + 2), row, strip);
            weight *= fma(x, x, fma(y, y, z * z)).sqrt();
        }
        weight
    }
}

/// The sensors that might be added.
#[derive(CubeLaunch, CubeType)]
pub struct Candidates<F: Real, N: Size> {
    pub columns: Columns<F, N>,
    /// The column of each candidate of this sweep.
    pub picks: View1<usize>,
    /// Each one's shift, and e^(−shift/8).
    pub scales: View1<(F, F)>,
}

/// A pair's term of the measure, times e^(shift/8), for a `scale` of (shift, e^(−shift/8)).
#[cube]
fn term<F: Real, N: Size>(
    square: Vector<F, N>,
    odds: Vector<F, N>,
    scale: (F, F),
    #[comptime] variant: Variant,
) -> Vector<F, N> {
    let measure = comptime!(variant.measure);
    let has_odds = comptime!(variant.has_odds);
    let (shift, unscale) = (Vector::new(scale.0), Vector::new(scale.1));
    let (distance_sq, is_likely) = if has_odds {
        with_odds::<F, N>(square, odds)
    } else {
        (square, Vector::<bool, N>::new(false))
    };
    if comptime!(measure == Measure::Least) {
        select_many(is_likely, constant::<F, N>(0.0), distance_sq)
    } else {
        let factor = scaled_tail::<F, N>(distance_sq);
        let tail = factor * exp_neg_eighth::<F, N>(distance_sq - shift);
        let unlikely = if comptime!(measure == Measure::Logs) {
            tail * log_ratio::<F, N>(tail * unscale)
        } else {
            tail
        };
        if comptime!(!has_odds) {
            unlikely
        } else if comptime!(measure == Measure::Logs) {
            select_many(
                is_likely,
                distance_sq * constant::<F, N>(0.125) - ln::<F, N>(factor),
                unlikely,
            )
        } else {
            select_many(is_likely, constant::<F, N>(1.0) - tail, unlikely)
        }
    }
}

/// out[c, slice, i] = the measure over one slice of the j, with D = Σ (zᵢ − zⱼ)² over the chosen columns and
/// that of the candidate c. An item is one slice of one row i, and a group of candidates.
///
/// The long loop is over the slice's *strips*, each a row's pairs with one vector of j. A strip counts
/// only if its least D under the chosen columns is from `low` to below `high`.
#[cube(launch)]
pub fn sweep<F: Real, N: Size>(
    items: Items,
    locations: &Locations<F, N>,
    candidates: &Candidates<F, N>,
    low: F,
    high: F,
    out: &mut View3<F>,
    #[comptime] variant: Variant,
) {
    let group = comptime!(variant.group);
    let is_least = comptime!(variant.measure == Measure::Least);
    let (low, high) = (Vector::<F, N>::new(low), Vector::<F, N>::new(high));
    let strips = locations.count.div_ceil(N::value());
    let mut sums = View1::<Vector<F, N>>::zeros(group);
    for item in items.start()..items.end() {
        let (slice, number, row) = items.position(item);
        let first = number * group;
        let left = candidates.picks.len() - first;
        let count = if comptime!(group <= SMALL_GROUP) {
            group.runtime()
        } else {
            min(group.runtime(), left)
        };
        for member in 0..count {
            sums[member] = constant::<F, N>(comptime!(if is_least { FAR } else { 0.0 }));
        }
        let start = slice * strips.div_ceil(out.shape(1));
        let own_strip = select(locations.is_half != 0, row / N::value(), 0usize);
        for strip in
            max(start + items.loop_start(), own_strip)..min(start + items.loop_end(), strips)
        {
            let (square, is_near) = locations.mahalanobis_sq(row, strip, high);
            if is_near {
                let weight = locations.weights(row, strip);
                let has_weight = weight.greater_than(&constant::<F, N>(0.0));
                let counted = select_many(has_weight, square, constant::<F, N>(FAR));
                if any::<N>(counted.less_than(&high)) && !any::<N>(counted.less_than(&low)) {
                    let odds = gap::<F, N>(&locations.sites, LN_PRIOR, row, strip);
                    for member in 0..count {
                        let candidate = first + min(member, left - 1);
                        let gap = gap::<F, N>(
                            &candidates.columns,
                            candidates.picks[candidate],
                            row,
                            strip,
                        );
                        let value = term::<F, N>(
                            fma(gap, gap, square),
                            odds,
                            candidates.scales[candidate],
                            variant,
                        );
                        sums[member] = join::<F, N>(sums[member], value, weight, variant);
                    }
                }
            }
        }
        for member in 0..min(count, left) {
            let mut value = if is_least {
                -highest::<F, N>(-sums[member])
            } else {
                total::<F, N>(sums[member])
            };
            if !items.is_first_pass() {
                let earlier = out[(first + member, slice, row)];
                value = if is_least {
                    min(value, earlier)
                } else {
                    value + earlier
                };
            }
            out[(first + member, slice, row)] = value;
        }
    }
}

/// The measure with one more term in each lane that has a weight.
#[cube]
fn join<F: Real, N: Size>(
    so_far: Vector<F, N>,
    term: Vector<F, N>,
    weight: Vector<F, N>,
    #[comptime] variant: Variant,
) -> Vector<F, N> {
    let zero = constant::<F, N>(0.0);
    let has_weight = weight.greater_than(&zero);
    match comptime!(variant.measure) {
        Measure::Sum => fma(weight, term, so_far),
        Measure::Logs => fma(
            select_many(has_weight, constant::<F, N>(1.0), zero),
            term,
            so_far,
        ),
        Measure::Least => min(so_far, select_many(has_weight, term, constant::<F, N>(FAR))),
    }
}

/// g from the squared distances of rows to all locations, in place; 1 − g with `is_complement`.
/// An item is one vector of one row, whose location is `first` more than its number.
#[cube(launch)]
pub fn confusions<F: Real, N: Size>(
    items: Items,
    ln_priors: &Columns<F, N>,
    values: &mut Buffer<Vector<F, N>>,
    first: usize,
    is_complement: u32,
    #[comptime] has_odds: bool,
) {
    for item in items.start()..items.end() {
        let (_, row, strip) = items.position(item);
        let odds = gap::<F, N>(ln_priors, 0usize, first + row, strip);
        let (distance_sq, is_likely) = if has_odds {
            with_odds::<F, N>(values[item], odds)
        } else {
            (values[item], Vector::<bool, N>::new(false))
        };
        let exponent = larger::<F, N>(distance_sq * constant(-0.125), constant::<F, N>(-1e4));
        let tail = scaled_tail::<F, N>(distance_sq) * exp(exponent);
        let rest = constant::<F, N>(1.0) - tail;
        if is_complement != 0 {
            values[item] = select_many(is_likely, tail, rest);
        } else {
            values[item] = select_many(is_likely, rest, tail);
        }
    }
}
