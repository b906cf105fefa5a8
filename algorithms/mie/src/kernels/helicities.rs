//! The pairs of coefficients that every rotation treats alike.

use scicube_core::math::Complex;
use scicube_core::prelude::*;

record! {
    /// One coefficient of each helicity. A slot (l, m) has two pairs: that of cos mφ, then that of sin mφ.
    pub struct Helicities<F: Real, N: Size> {
        pub plus: Complex<F, N>,
        pub minus: Complex<F, N>,
    }
}

record! {
    /// The same as plain numbers.
    pub struct Quad<F: Real> { plus_re: F, plus_im: F, minus_re: F, minus_im: F }
}

/// One sphere's coefficients in each lane, by [`slot`].
pub type Coefficients<F, N> = View1<Helicities<F, N>>;

/// The place of the cosine's pair of (l, m) among a sphere's. The sine's is next.
#[cube]
pub fn slot(l: usize, m: usize) -> usize {
    l * (l + 1) + 2 * m - 2
}

#[cube]
impl<F: Real, N: Size> Helicities<F, N> {
    pub fn new(plus: Complex<F, N>, minus: Complex<F, N>) -> Self {
        Helicities::<F, N> { plus, minus }
    }

    pub fn zero() -> Self {
        Self::new(Complex::<F, N>::zero(), Complex::<F, N>::zero())
    }

    /// The same in every lane.
    pub fn of(quad: Quad<F>) -> Self {
        Self::new(
            Complex::<F, N>::new(Vector::new(quad.plus_re), Vector::new(quad.plus_im)),
            Complex::<F, N>::new(Vector::new(quad.minus_re), Vector::new(quad.minus_im)),
        )
    }

    /// One lane's pair in every lane.
    pub fn broadcast(self, lane: usize) -> Self {
        Self::new(self.plus.broadcast(lane), self.minus.broadcast(lane))
    }

    pub fn scale(self, factor: Vector<F, N>) -> Self {
        Self::new(self.plus.scale(factor), self.minus.scale(factor))
    }

    /// self + factor·term
    pub fn add_scaled(self, term: Self, factor: Vector<F, N>) -> Self {
        Self::new(
            self.plus.add_scaled(term.plus, factor),
            self.minus.add_scaled(term.minus, factor),
        )
    }

    /// self + term, times `for_plus` in one helicity and `for_minus` in the other.
    pub fn add_times(self, term: Self, for_plus: Complex<F, N>, for_minus: Complex<F, N>) -> Self {
        Self::new(
            self.plus.add_product(term.plus, for_plus),
            self.minus.add_product(term.minus, for_minus),
        )
    }

    pub fn sum(self, other: Self) -> Self {
        Self::new(self.plus + other.plus, self.minus + other.minus)
    }

    pub fn difference(self, other: Self) -> Self {
        Self::new(self.plus - other.plus, self.minus - other.minus)
    }

    pub fn times_i(self) -> Self {
        Self::new(self.plus.times_i(), self.minus.times_i())
    }

    /// The cosine's pair, which is `self`, and the sine's, about axes turned by the angle of `turn`.
    pub fn rotate_with(
        self,
        sine: Self,
        turn: Complex<F, N>,
    ) -> (Helicities<F, N>, Helicities<F, N>) {
        (
            self.scale(turn.re).add_scaled(sine, turn.im),
            sine.scale(turn.re).add_scaled(self, -turn.im),
        )
    }
}
