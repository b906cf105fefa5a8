//! Vector access to a slice of scalars, at any offset, with one bounds check for all lanes.
//!
//! Each lane is addressed on its own, which is right on every back end; on a CPU, LLVM joins
//! them into one unaligned instruction. As in a checked CubeCL kernel, an offset past the end
//! is moved back inside the slice, which must hold at least one vector.

use cubecl::prelude::*;

#[cube]
fn inside<N: Size>(start: usize, len: usize) -> usize {
    min(start, max(len, N::value()) - N::value())
}

/// `values[start..start + N]`
#[cube]
pub fn load<T: Scalar, N: Size>(values: &[T], start: usize) -> Vector<T, N> {
    let start = inside::<N>(start, values.len());
    let mut vector = Vector::<T, N>::empty();
    // Left to LLVM to unroll, which compiles faster than unrolling here.
    for lane in 0..N::value() {
        // SAFETY: `inside` leaves room for N values.
        vector.insert_dynamic(lane, unsafe { *values.get_unchecked(start + lane) });
    }
    vector
}

/// `values[start..start + N] = vector`
#[cube]
pub fn store<T: Scalar, N: Size>(values: &mut [T], start: usize, vector: Vector<T, N>) {
    let start = inside::<N>(start, values.len());
    for lane in 0..N::value() {
        // SAFETY: `inside` leaves room for N values.
        unsafe { *values.get_unchecked_mut(start + lane) = vector.extract_dynamic(lane) };
    }
}

/// `bins[index[l]] += terms[start + l]` for each lane `l` in turn, so indices may repeat.
/// No other unit may touch those bins.
#[cube]
pub fn scatter_add<T: Numeric, W: Size, N: Size>(
    bins: &mut [Vector<T, W>],
    index: Vector<u32, N>,
    terms: &[Vector<T, W>],
    start: usize,
) {
    let start = inside::<N>(start, terms.len());
    let index = min(index, Vector::new(max(bins.len(), 1) as u32 - 1));
    for lane in 0..N::value() {
        let bin = index.extract_dynamic(lane) as usize;
        // SAFETY: both positions were clamped above.
        unsafe {
            *bins.get_unchecked_mut(bin) =
                *bins.get_unchecked(bin) + *terms.get_unchecked(start + lane)
        };
    }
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
