//! Vector access to a slice of scalars, at any offset, with one bounds check for all lanes.
//!
//! Each lane is addressed on its own, which is right on every back end; on a CPU, LLVM joins
//! them into one unaligned instruction. An offset past the end
//! is moved back inside the slice, which must hold at least one vector. In
//! [checked mode](crate::Device::checked), it is an error.

use crate::{Element, View1};
use cubecl::prelude::*;

#[cube]
#[allow(unused_variables, reason = "used only in the expansion")]
fn expect_room(start: usize, count: usize, len: usize) {
    intrinsic!(|scope| crate::checked::bound_range(scope, start, count, len))
}

#[cube]
fn inside(start: usize, count: usize, len: usize) -> usize {
    expect_room(start, count, len);
    min(start, max(len, count) - count)
}

/// The caller has checked that there are N values from `start`.
#[cube]
fn read<T: Scalar, N: Size>(values: &[T], start: usize) -> Vector<T, N> {
    let mut vector = Vector::<T, N>::empty();
    // Left to LLVM to unroll, which compiles faster than unrolling here.
    for lane in 0..N::value() {
        // SAFETY: see above.
        vector.insert_dynamic(lane, unsafe { *values.get_unchecked(start + lane) });
    }
    vector
}

/// `values[start..start + N]`
#[cube]
pub fn load<T: Scalar, N: Size>(values: &[T], start: usize) -> Vector<T, N> {
    read::<T, N>(values, inside(start, N::value(), values.len()))
}

/// `count` vectors in a row from `start`, with one bounds check. The slice must hold that many.
#[cube]
pub fn load_many<T: Scalar, N: Size>(
    values: &[T],
    start: usize,
    #[comptime] count: usize,
) -> Sequence<Vector<T, N>> {
    let start = inside(start, count * N::value(), values.len());
    let mut vectors = Sequence::<Vector<T, N>>::new();
    #[unroll]
    for vector in 0..count {
        vectors.push(read::<T, N>(values, start + vector * N::value()));
    }
    vectors
}

/// `values[start..start + N] = vector`
#[cube]
pub fn store<T: Scalar, N: Size>(values: &mut [T], start: usize, vector: Vector<T, N>) {
    let start = inside(start, N::value(), values.len());
    for lane in 0..N::value() {
        // SAFETY: `inside` leaves room for N values.
        unsafe { *values.get_unchecked_mut(start + lane) = vector.extract_dynamic(lane) };
    }
}

/// `bins[places[i]] += terms[start + i]` for each `i` below `count` in turn, so places may repeat.
/// No other unit may touch those bins. Working out a block of places first, with vectors, and
/// adding afterwards keeps a CPU from waiting on each place.
#[cube]
pub fn scatter_add<T: Numeric, W: Size>(
    bins: &mut [T],
    places: &[u32],
    terms: &[Vector<T, W>],
    start: usize,
    count: usize,
) {
    let count = min(count, min(places.len(), terms.len()));
    let start = inside(start, count, terms.len());
    let last = max(bins.len() / W::value(), 1) as u32 - 1;
    for i in 0..count {
        // SAFETY: `count`, `start` and the place are clamped.
        unsafe {
            let at = min(*places.get_unchecked(i), last) as usize * W::value();
            let sum = read::<T, W>(&*bins, at) + *terms.get_unchecked(start + i);
            #[unroll]
            for lane in 0..W::value() {
                *bins.get_unchecked_mut(at + lane) = sum.extract(lane);
            }
        }
    }
}

/// The even and the odd lanes of `first` followed by `second`.
#[cube]
pub fn unzip<T: Scalar, N: Size>(
    first: Vector<T, N>,
    second: Vector<T, N>,
) -> (Vector<T, N>, Vector<T, N>) {
    (
        every_other::<T, N>(first, second, 0usize),
        every_other::<T, N>(first, second, 1usize),
    )
}

#[cube]
fn every_other<T: Scalar, N: Size>(
    first: Vector<T, N>,
    second: Vector<T, N>,
    #[comptime] from: usize,
) -> Vector<T, N> {
    let lanes = N::value();
    let mut vector = Vector::<T, N>::empty();
    #[unroll]
    for lane in 0..lanes {
        let source = if comptime!(2 * lane + from < lanes) {
            first
        } else {
            second
        };
        vector.insert(lane, source.extract(comptime!((2 * lane + from) % lanes)));
    }
    vector
}

/// In each lane, the sum of its own series up to and including it. The lanes hold so many `series` in
/// turn, which is a power of two.
#[cube]
pub fn running_sums<T: Numeric, N: Size>(
    vector: Vector<T, N>,
    #[comptime] series: usize,
) -> Vector<T, N> {
    let lanes = N::value();
    let mut sums = vector;
    #[unroll]
    for level in comptime!(series.ilog2() as usize)..comptime!(lanes.ilog2() as usize) {
        // The upper half of each block of lanes takes the total of the lower half.
        let mut lower = Vector::<T, N>::from_int(0);
        #[unroll]
        for lane in 0..lanes {
            if comptime!((lane >> level) & 1 == 1) {
                lower.insert(
                    lane,
                    sums.extract(comptime!((lane >> level << level) - series + lane % series)),
                );
            }
        }
        sums += lower;
    }
    sums
}

/// The value of one lane, in every lane.
#[cube]
pub fn broadcast<T: Scalar, N: Size>(vector: Vector<T, N>, lane: usize) -> Vector<T, N> {
    Vector::new(vector.extract_dynamic(lane))
}

/// Whether any lane is true.
#[cube]
pub fn any<N: Size>(mask: Vector<bool, N>) -> bool {
    let mut found = mask.extract(0usize);
    #[unroll]
    for lane in 1..N::value() {
        found |= mask.extract(lane);
    }
    found
}

/// The greater of two vectors in each lane; `b` if either is NaN. It is one instruction on a CPU,
/// where `max` spends two more on NaN.
#[cube]
pub fn larger<T: Numeric, N: Size>(a: Vector<T, N>, b: Vector<T, N>) -> Vector<T, N> {
    select_many(a.greater_than(&b), a, b)
}

/// The greatest of `floor` and the vectors of a segment, in each lane. NaN is passed over on a CPU.
#[cube]
pub fn segment_max<T: Element, N: Size>(
    segment: &View1<Vector<T, N>>,
    floor: Vector<T, N>,
) -> Vector<T, N> {
    let mut top = floor;
    for i in 0..segment.len() {
        top = larger::<T, N>(segment[i], top);
    }
    top
}

/// Each lane exchanged with the one whose number differs in bit `level`.
#[cube]
pub fn swapped<T: Numeric, N: Size>(
    vector: Vector<T, N>,
    #[comptime] level: usize,
) -> Vector<T, N> {
    let mut other = Vector::<T, N>::empty();
    #[unroll]
    for lane in 0..N::value() {
        other.insert(lane, vector.extract(comptime!(lane ^ (1 << level))));
    }
    other
}

/// The greatest lane. None may be NaN.
#[cube]
pub fn highest<T: Numeric, N: Size>(vector: Vector<T, N>) -> T {
    let lanes = N::value();
    let mut top = vector;
    #[unroll]
    for level in 0..comptime!(lanes.ilog2() as usize) {
        top = larger::<T, N>(top, swapped::<T, N>(top, level));
    }
    top.extract(0usize)
}

/// The sum of the lanes.
#[cube]
pub fn total<T: Numeric, N: Size>(vector: Vector<T, N>) -> T {
    let lanes = N::value();
    let mut sums = vector;
    #[unroll]
    for level in 0..comptime!(lanes.ilog2() as usize) {
        sums += swapped::<T, N>(sums, level);
    }
    sums.extract(0usize)
}

/// 0, 1, …, N − 1
#[cube]
pub fn indices<T: Numeric, N: Size>() -> Vector<T, N> {
    let mut vector = Vector::<T, N>::empty();
    #[unroll]
    for lane in 0..N::value() {
        vector.insert(lane, T::cast_from(lane));
    }
    vector
}

/// Exchanges the rows and columns of N vectors.
#[cube]
pub(crate) fn transpose<T: Scalar, N: Size>(tile: &mut Array<Vector<T, N>>) {
    let lanes = N::value();
    let mut next = Array::<Vector<T, N>>::new(lanes);
    // Each round rotates the bits of an element's index by one. LLVM unrolls it all into shuffles.
    for _ in 0..comptime!(lanes.ilog2()) {
        for pair in 0..comptime!(lanes / 2) {
            let (even, odd) = unzip::<T, N>(tile[2 * pair], tile[2 * pair + 1]);
            next[pair] = even;
            next[pair + lanes / 2] = odd;
        }
        #[unroll]
        for row in 0..lanes {
            tile[row] = next[row];
        }
    }
}
