//! Phases as fractions of a turn in 64-bit fixed point.
//!
//! An f32 product of frequency and time has lost its phase after a million cycles. Integers wrap
//! at a whole turn and lose nothing, so a kernel can form `start + k·step` from two phases that
//! the host made in f64. They are pairs of 32-bit words, which every device has.

use super::operator::operator;
use super::trigonometry::sincos_in_quadrant;
use crate::{Error, Real, Result, constant};
use cubecl::prelude::*;
use num_traits::float::FloatCore;
use std::f64::consts::TAU;

const WORD: f64 = (1u64 << 32) as f64;

/// The words `[high, low]` of `frequency`·`time` turns, on the host. The product is not rounded,
/// so the phase is right to 2⁻⁶³ of a turn however many cycles there are.
#[inline]
pub fn words(frequency: f64, time: f64) -> Result<[u32; 2]> {
    if !(frequency * time).is_finite() {
        return Err(no_phase(frequency, time));
    }
    let ((a, a_exponent, a_sign), (b, b_exponent, b_sign)) = (
        FloatCore::integer_decode(frequency),
        FloatCore::integer_decode(time),
    );
    let product = u128::from(a) * u128::from(b);
    let shift = i32::from(a_exponent) + i32::from(b_exponent) + 64;
    let size = if shift >= 0 {
        product.unbounded_shl(shift as u32)
    } else {
        product.unbounded_shr(shift.unsigned_abs())
    } as u64;
    let phase = if a_sign == b_sign {
        size
    } else {
        size.wrapping_neg()
    };
    Ok([(phase >> 32) as u32, phase as u32])
}

#[cold]
fn no_phase(frequency: f64, time: f64) -> Error {
    Error::input(format!(
        "a frequency of {frequency:e} and a time of {time:e} have no finite phase"
    ))
}

crate::record! {
    /// `N` phases of high·2⁻³² + low·2⁻⁶⁴ turns, with exact `+` and `-` in kernels. A view of single
    /// ones holds their [`words`].
    pub struct Phase<N: Size> {
        /// The leading 32 bits of the fraction of a turn.
        pub high: Vector<u32, N>,
        /// The next 32 bits.
        pub low: Vector<u32, N>,
    }
}

#[cube]
impl<N: Size> Phase<N> {
    /// The phases with these [`words`].
    pub fn new(high: Vector<u32, N>, low: Vector<u32, N>) -> Self {
        Phase::<N> { high, low }
    }

    /// One phase in every lane.
    pub fn splat(phase: Phase<Const<1>>) -> Self {
        Self::new(Vector::cast_from(phase.high), Vector::cast_from(phase.low))
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self::new(
            self.high + other.high + Vector::<u32, N>::cast_from(low.less_than(&self.low)),
            low,
        )
    }

    fn minus(self, other: Self) -> Self {
        let borrow = Vector::<u32, N>::cast_from(self.low.less_than(&other.low));
        Self::new(self.high - other.high - borrow, self.low - other.low)
    }

    /// k·self, exactly.
    pub fn times(self, k: Vector<u32, N>) -> Self {
        Self::new(self.high * k + self.low.mul_hi(k), self.low * k)
    }

    /// The sine and the cosine, to about `F`'s epsilon in absolute terms.
    pub fn sincos<F: Real>(self) -> (Vector<F, N>, Vector<F, N>) {
        let quadrant_shift = Vector::<u32, N>::new(30u32);
        let quadrant = (self.high + Vector::new(0x2000_0000u32)) >> quadrant_shift;
        let rest = Vector::<i32, N>::reinterpret(self.high - (quadrant << quadrant_shift));
        let steps = fma(
            Vector::<F::Acc, N>::cast_from(self.low),
            constant::<F::Acc, N>(comptime!(1.0 / WORD)),
            Vector::<F::Acc, N>::cast_from(rest),
        );
        let (sine, cosine) = sincos_in_quadrant::<F::Acc, N>(
            Vector::<i32, N>::cast_from(quadrant),
            steps * constant::<F::Acc, N>(comptime!(TAU / WORD)),
        );
        (Vector::cast_from(sine), Vector::cast_from(cosine))
    }
}

operator!(Phase, PhaseExpand, <N: Size>:
    Add::add, AddExpand::__expand_add_method => plus, __expand_plus_method);
operator!(Phase, PhaseExpand, <N: Size>:
    Sub::sub, SubExpand::__expand_sub_method => minus, __expand_minus_method);
