//! Complex numbers, with the real and imaginary parts in vectors of their own.

use super::float::settled;
use super::operator::operator;
use super::trigonometry::{sincos, sincos_turns};
use crate::lanes::broadcast;
use crate::{Real, constant};
use cubecl::prelude::*;

crate::record! {
    /// `N` complex numbers, with `+`, `-`, `*` and `/` in kernels. A divisor must not be 0; its square
    /// may overflow or underflow.
    /// A [`View`](crate::View) of them holds the real parts, then the imaginary parts, of each in turn.
    pub struct Complex<F: Real, N: Size> {
        /// The real parts.
        pub re: Vector<F, N>,
        /// The imaginary parts.
        pub im: Vector<F, N>,
    }
}

#[cube]
impl<F: Real, N: Size> Complex<F, N> {
    /// re + i·im
    pub fn new(re: Vector<F, N>, im: Vector<F, N>) -> Self {
        Complex::<F, N> { re, im }
    }

    /// 0
    pub fn zero() -> Self {
        Self::real(constant::<F, N>(0.0))
    }

    /// re + 0i
    pub fn real(re: Vector<F, N>) -> Self {
        Self::new(re, constant::<F, N>(0.0))
    }

    /// The number in one lane, in every lane.
    pub fn broadcast(self, lane: usize) -> Self {
        Self::new(
            broadcast::<F, N>(self.re, lane),
            broadcast::<F, N>(self.im, lane),
        )
    }

    /// e^(i·angle), over the range of [`sincos`](fn@super::sincos).
    pub fn unit(angle: Vector<F, N>) -> Self {
        let (im, re) = sincos::<F, N>(angle);
        Complex::<F, N> { re, im }
    }

    /// e^(2πi·turns)
    pub fn unit_turns(turns: Vector<F, N>) -> Self {
        let (im, re) = sincos_turns::<F, N>(turns);
        Complex::<F, N> { re, im }
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }

    fn minus(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }

    fn product(self, other: Self) -> Self {
        Self::new(
            fma(self.re, other.re, -(self.im * other.im)),
            fma(self.re, other.im, self.im * other.re),
        )
    }

    fn quotient(self, other: Self) -> Self {
        let shrink = constant::<F, N>(1.0) / max(other.re.abs(), other.im.abs());
        let near_one = Self::new(
            settled::<F, N>(other.re * shrink),
            settled::<F, N>(other.im * shrink),
        );
        (self * near_one.conj()).scale(shrink / near_one.norm_sqr())
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// self · factor
    pub fn scale(self, factor: Vector<F, N>) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }

    /// −self
    pub fn negated(self) -> Self {
        Self::new(-self.re, -self.im)
    }

    /// i · self
    pub fn times_i(self) -> Self {
        Self::new(-self.im, self.re)
    }

    /// self + factor · term, with fused multiplications.
    pub fn add_scaled(self, term: Self, factor: Vector<F, N>) -> Self {
        Self::new(fma(term.re, factor, self.re), fma(term.im, factor, self.im))
    }

    /// self + a · b, with fused multiplications.
    pub fn add_product(self, a: Self, b: Self) -> Self {
        Self::new(
            fma(a.re, b.re, fma(-a.im, b.im, self.re)),
            fma(a.re, b.im, fma(a.im, b.re, self.im)),
        )
    }

    /// |self|²
    pub fn norm_sqr(self) -> Vector<F, N> {
        fma(self.re, self.re, self.im * self.im)
    }
}

operator!(Complex, ComplexExpand, <F: Real, N: Size>:
    Add::add, AddExpand::__expand_add_method => plus, __expand_plus_method);
operator!(Complex, ComplexExpand, <F: Real, N: Size>:
    Sub::sub, SubExpand::__expand_sub_method => minus, __expand_minus_method);
operator!(Complex, ComplexExpand, <F: Real, N: Size>:
    Mul::mul, MulExpand::__expand_mul_method => product, __expand_product_method);
operator!(Complex, ComplexExpand, <F: Real, N: Size>:
    Div::div, DivExpand::__expand_div_method => quotient, __expand_quotient_method);
