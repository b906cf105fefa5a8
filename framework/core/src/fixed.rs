//! Fixed-point sums: integers add exactly, so their sum has the same bits in any order and an
//! empty sum is exactly 0. Running totals may wrap; their differences are still right.

use crate::math::float::settled;
use crate::{Fixed, Precision, Real};
use cubecl::prelude::*;

/// Scale terms so that the sum of their magnitudes is at most 2 to this power.
pub const fn bits<F: Real>() -> u32 {
    match F::PRECISION {
        Precision::F64 => 49,
        _ => 30,
    }
}

/// The low bits of `value`, on the host.
pub fn from_i64<F: Real>(value: i64) -> Fixed<F> {
    match F::PRECISION {
        Precision::F64 => bytemuck::cast(value),
        _ => bytemuck::cast(value as i32),
    }
}

/// The same integer in 64 bits, on the host.
pub fn to_i64<F: Real>(value: Fixed<F>) -> i64 {
    match F::PRECISION {
        Precision::F64 => bytemuck::cast(value),
        _ => bytemuck::cast::<_, i32>(value).into(),
    }
}

/// An integer of magnitude at most 2^([`bits`] + 1) as a float. For a half type, ask for its [`Real::Acc`].
#[cube]
pub fn to_real<F: Real, N: Size>(value: Vector<Fixed<F>, N>) -> Vector<F, N> {
    if comptime!(F::PRECISION == Precision::F64) {
        // The last bits of 1.5·2^52 count in ones. AVX2 has no vector conversion from i64.
        let bias = crate::constant::<F, N>(6755399441055744.0);
        let biased = Vector::<F, N>::reinterpret(value + Vector::<Fixed<F>, N>::reinterpret(bias));
        settled::<F, N>(biased - bias)
    } else {
        Vector::<F, N>::cast_from(value)
    }
}

/// The 32-bit words that hold one atomic sum.
pub const fn words<F: Real>() -> usize {
    size_of::<Fixed<F>>() / 4
}

/// Adds to sum number `index`, in global or shared memory. Only 32-bit integer atomics exist on
/// every device, so a 64-bit sum is two words and a carry: read it once all units have added.
#[cube]
pub fn atomic_add<F: Real>(sums: &[Atomic<u32>], index: usize, value: Fixed<F>) {
    let low = u32::cast_from(value);
    if comptime!(words::<F>() == 1) {
        sums[index].fetch_add(low);
    } else {
        let after = sums[2 * index].fetch_add(low) + low;
        let carry = u32::cast_from(after < low);
        sums[2 * index + 1].fetch_add(u32::cast_from(u64::cast_from(value) >> 32) + carry);
    }
}

/// Sum number `index` of those that [`atomic_add()`] made.
#[cube]
pub fn atomic_load<F: Real>(sums: &[Atomic<u32>], index: usize) -> Fixed<F> {
    if comptime!(words::<F>() == 1) {
        Fixed::<F>::cast_from(sums[index].load())
    } else {
        let high = u64::cast_from(sums[2 * index + 1].load());
        Fixed::<F>::cast_from((high << 32) | u64::cast_from(sums[2 * index].load()))
    }
}

/// Sets sum number `index` of those that [`atomic_add()`] makes. No other unit may be adding to it.
#[cube]
pub fn atomic_store<F: Real>(sums: &[Atomic<u32>], index: usize, value: Fixed<F>) {
    if comptime!(words::<F>() == 1) {
        sums[index].store(u32::cast_from(value));
    } else {
        sums[2 * index].store(u32::cast_from(value));
        sums[2 * index + 1].store(u32::cast_from(u64::cast_from(value) >> 32));
    }
}
