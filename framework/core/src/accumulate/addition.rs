//! Additions that keep what a plain one would lose.

use super::faults::WRAPPED;
use crate::math::float::{either, exceeds, is_finite, settled};
use crate::{Precision, Real};
use cubecl::prelude::*;

/// `fault` if `x` is infinite or NaN, and otherwise 0.
#[cube]
pub(super) fn unless_finite<F: Real>(x: F, #[comptime] fault: u32) -> u32 {
    select(is_finite::<F>(x), 0u32, fault)
}

#[cube]
fn as_written<F: Real>(x: F) -> F {
    settled::<F, Const<1>>(Vector::new(x)).extract(0usize)
}

/// (sum, error) + term, where `error` gathers what each rounding of `sum` drops (Dekker 1971).
/// That is exact unless the term is the larger, and then off by at most half an ulp of the term.
/// The error means nothing once the sum is not finite.
#[cube]
pub(super) fn add_compensated<F: Real>(sum: F, error: F, term: F) -> (F, F) {
    let hardware = cubecl::frontend::comptime::hardware_properties();
    let plain = sum + term;
    let mut high = as_written::<F>(plain);
    let dropped = term - as_written::<F>(high - sum);
    let mut low = as_written::<F>(error + as_written::<F>(dropped));
    if comptime!(F::PRECISION == Precision::F32) {
        // After 2²⁴ terms the error would itself stop growing, so the sum takes what it can hold.
        let larger = as_written::<F>(high + low);
        low -= as_written::<F>(larger - high);
        high = larger;
    }
    if comptime!(F::PRECISION == Precision::F32 || hardware.num_cpu_cores.is_none()) {
        // Beyond this `settled` would bind, and the step above would turn an infinity into NaN.
        let size = Vector::<F, Const<1>>::new(sum.abs() + term.abs());
        let is_huge =
            exceeds::<F, Const<1>>(size, either::<F, Const<1>>(1e38, 1e307)).extract(0usize);
        high = select(is_huge, plain, high);
        low = select(is_huge, error, low);
    }
    (high, low)
}

/// The fault to raise if old + term wraps, or 0. `W` is unsigned, and holds the bits.
///
/// A sum of signed terms may wrap and come back, depending on their order. So wraps\[bin\] += ±1,
/// and the bin's total is right if these cancel.
#[cube]
pub(super) fn count_wrap<W: Int>(
    wraps: &[Atomic<u32>],
    bin: usize,
    old: W,
    term: W,
    #[comptime] signed: bool,
) -> u32 {
    let sum = old + term;
    let mut raised = 0u32;
    if comptime!(signed) {
        let sign = W::from_int(comptime!(8 * size_of::<W>() as i64 - 1));
        if ((old ^ sum) & (term ^ sum)) >> sign != W::from_int(0) {
            wraps[bin].fetch_add(select(term >> sign == W::from_int(0), 1u32, u32::MAX));
            raised = WRAPPED;
        }
    } else {
        raised = select(sum < old, WRAPPED, 0u32);
    }
    raised
}
