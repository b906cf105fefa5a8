//! Sums over pairs of locations, for many candidate sensors at once, with no pair stored.

use super::tail::{falling, log_ratio, scaled_tail, with_odds};
use scicube_core::lanes::{any, highest, indices, larger, total};
use scicube_core::math::{exp, ln};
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

/// Values for every location, as vectors and, in the same memory, as scalars.
#[derive(CubeLaunch, CubeType)]
pub struct Field<F: Real, N: Size> {
    pub vectors: Buffer<Vector<F, N>>,
    pub scalars: Buffer<F>,
}

#[cube]
impl<F: Real, N: Size> Field<F, N> {
    /// The value at `row` in the column that starts at the vector `start`.
    fn own(&self, start: usize, row: usize) -> Vector<F, N> {
        Vector::new(self.scalars[start * N::value() + row])
    }

    fn gap(&self, start: usize, row: usize, strip: usize) -> Vector<F, N> {
        self.own(start, row) - self.vectors[start + strip]
    }
}

/// The sizes of one launch, which takes the strips `from..to` of each slice of each row.
#[derive(CubeLaunch, CubeType)]
pub struct Sizes {
    pub rows: u32,
    pub pitch: u32,
    pub blocks: u32,
    pub candidates: u32,
    pub slices: u32,
    pub per_slice: u32,
    pub from: u32,
    pub to: u32,
    /// Whether only j > i is taken, with the weight pᵢ + pⱼ; if not, every j ≠ i, with the weight pᵢ.
    pub is_half: u32,
    /// Whether weights are multiplied by the distance.
    pub by_distance: u32,
}

/// A pair's term of `measure`, times e^(`shift`/8); `unscale` undoes that.
#[cube]
fn term<F: Real, N: Size>(
    square: Vector<F, N>,
    odds: Vector<F, N>,
    shift: Vector<F, N>,
    unscale: Vector<F, N>,
    #[comptime] measure: Measure,
    #[comptime] has_odds: bool,
) -> Vector<F, N> {
    let (depth, is_likely) = if has_odds {
        with_odds::<F, N>(square, odds)
    } else {
        (square, Vector::<bool, N>::new(false))
    };
    if comptime!(measure == Measure::Least) {
        select_many(is_likely, constant::<F, N>(0.0), depth)
    } else {
        let factor = scaled_tail::<F, N>(depth);
        let tail = factor * falling::<F, N>(depth - shift);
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
                depth * constant::<F, N>(0.125) - ln::<F, N>(factor),
                unlikely,
            )
        } else {
            select_many(is_likely, constant::<F, N>(1.0) - tail, unlikely)
        }
    }
}

/// The `measure` of each slice of each row under each candidate c, with D = Σ (zᵢ − zⱼ)² over the chosen columns and c's.
///
/// An item is one slice of one row, and one `group` of candidates. A *strip* is a row's pairs with one vector of
/// locations. It counts only if its least D under the chosen columns lies in a band.
/// `sites` has columns of p, ln p, x, y and z; `scales` has each candidate's shift and e^(−shift/8), then the band's ends.
#[cube(launch)]
pub fn sweep<F: Real, N: Size>(
    items: Items,
    sizes: &Sizes,
    sites: &Field<F, N>,
    chosen: &Field<F, N>,
    columns: &Field<F, N>,
    picks: &Buffer<u32>,
    scales: &Buffer<F>,
    out: &mut Buffer<F>,
    #[comptime] measure: Measure,
    #[comptime] has_odds: bool,
    #[comptime] group: usize,
) {
    let (rows, pitch, candidates) = (
        sizes.rows as usize,
        sizes.pitch as usize,
        sizes.candidates as usize,
    );
    let (zero, far) = (constant::<F, N>(0.0), constant::<F, N>(FAR));
    let (low, high) = (
        Vector::<F, N>::new(scales[2 * candidates]),
        Vector::<F, N>::new(scales[2 * candidates + 1]),
    );
    let mut sums = Array::<Vector<F, N>>::new(group);
    for item in items.start()..items.end() {
        let (slice, number, row) = items.position(item);
        let (first, start) = (number * group, slice * sizes.per_slice as usize);
        let count = if comptime!(group <= SMALL_GROUP) {
            group.runtime()
        } else {
            min(group.runtime(), candidates - first)
        };
        for member in 0..count {
            sums[member] = if comptime!(measure == Measure::Least) {
                far
            } else {
                zero
            };
        }
        let (own, is_half) = (Vector::<u32, N>::new(row as u32), sizes.is_half != 0);
        for strip in max(
            start + sizes.from as usize,
            select(is_half, row / N::value(), 0usize),
        )..min(start + sizes.to as usize, rows.div_ceil(N::value()))
        {
            let mut square = zero;
            let mut block = 0usize;
            let mut is_near = true;
            while is_near && block < sizes.blocks as usize {
                #[unroll]
                for column in 0..BLOCK {
                    let gap = chosen.gap((block * BLOCK + column) * pitch, row, strip);
                    square = fma(gap, gap, square);
                }
                is_near = any::<N>(square.less_than(&high));
                block += 1;
            }
            if is_near {
                let others = indices::<u32, N>() + Vector::new((strip * N::value()) as u32);
                let mut weight = select_many(others.not_equal(&own), sites.own(0usize, row), zero);
                if is_half {
                    weight = select_many(
                        others.greater_than(&own),
                        weight + sites.vectors[strip],
                        zero,
                    );
                }
                weight = select_many(others.less_than(&Vector::new(sizes.rows)), weight, zero);
                if sizes.by_distance != 0 {
                    let (x, y, z) = (
                        sites.gap(2 * pitch, row, strip),
                        sites.gap(3 * pitch, row, strip),
                        sites.gap(4 * pitch, row, strip),
                    );
                    weight *= fma(x, x, fma(y, y, z * z)).sqrt();
                }
                let counts = weight.greater_than(&zero);
                if comptime!(measure == Measure::Logs) {
                    weight = select_many(counts, constant::<F, N>(1.0), zero);
                }
                let counted = select_many(counts, square, far);
                if any::<N>(counted.less_than(&high)) && !any::<N>(counted.less_than(&low)) {
                    let odds = sites.gap(pitch, row, strip);
                    for member in 0..count {
                        let candidate = min(first + member, candidates - 1);
                        let gap = columns.gap(picks[candidate] as usize * pitch, row, strip);
                        let (shift, unscale) = (
                            Vector::new(scales[2 * candidate]),
                            Vector::new(scales[2 * candidate + 1]),
                        );
                        let value = term::<F, N>(
                            fma(gap, gap, square),
                            odds,
                            shift,
                            unscale,
                            measure,
                            has_odds,
                        );
                        sums[member] = if comptime!(measure == Measure::Least) {
                            min(sums[member], select_many(counts, value, far))
                        } else {
                            fma(weight, value, sums[member])
                        };
                    }
                }
            }
        }
        for member in 0..min(count, candidates - first) {
            let at = ((first + member) * sizes.slices as usize + slice) * rows + row;
            let mut value = if comptime!(measure == Measure::Least) {
                -highest::<F, N>(-sums[member])
            } else {
                total::<F, N>(sums[member])
            };
            if sizes.from > 0 {
                value = if comptime!(measure == Measure::Least) {
                    min(value, out[at])
                } else {
                    value + out[at]
                };
            }
            out[at] = value;
        }
    }
}

/// g from the squared distances of rows to all locations, in place; 1 − g with `is_complement`.
/// An item is one vector of one row, whose location is `first` more than its number.
#[cube(launch)]
pub fn confusions<F: Real, N: Size>(
    items: Items,
    sites: &Field<F, N>,
    values: &mut Buffer<Vector<F, N>>,
    first: u32,
    is_complement: u32,
    #[comptime] has_odds: bool,
) {
    for item in items.start()..items.end() {
        let (_, row, strip) = items.position(item);
        let odds = sites.gap(0usize, first as usize + row, strip);
        let (depth, is_likely) = if has_odds {
            with_odds::<F, N>(values[item], odds)
        } else {
            (values[item], Vector::<bool, N>::new(false))
        };
        let tail = scaled_tail::<F, N>(depth)
            * exp::<F, N>(larger::<F, N>(
                depth * constant::<F, N>(-0.125),
                constant::<F, N>(-1e4),
            ));
        let rest = constant::<F, N>(1.0) - tail;
        if is_complement != 0 {
            values[item] = select_many(is_likely, tail, rest);
        } else {
            values[item] = select_many(is_likely, rest, tail);
        }
    }
}
