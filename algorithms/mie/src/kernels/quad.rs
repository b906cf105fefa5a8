//! The four real numbers that every rotation treats alike.

use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// One coefficient of each helicity. A slot (l, m) has two: that of cos mφ, then that of sin mφ.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Quad<F: Real, N: Size> {
    pub plus: Complex<F, N>,
    pub minus: Complex<F, N>,
}

/// The number of the cosine's quad in slot (l, m).
#[cube]
pub fn quad_of(l: usize, m: usize) -> usize {
    l * (l + 1) + 2 * m - 2
}

#[cube]
fn add_scaled<F: Real, N: Size>(
    sum: Complex<F, N>,
    term: Complex<F, N>,
    factor: Vector<F, N>,
) -> Complex<F, N> {
    Complex::<F, N>::new(fma(term.re, factor, sum.re), fma(term.im, factor, sum.im))
}

/// sum + a·b
#[cube]
pub fn add_product<F: Real, N: Size>(
    sum: Complex<F, N>,
    a: Complex<F, N>,
    b: Complex<F, N>,
) -> Complex<F, N> {
    Complex::<F, N>::new(
        fma(a.re, b.re, fma(-a.im, b.im, sum.re)),
        fma(a.re, b.im, fma(a.im, b.re, sum.im)),
    )
}

#[cube]
pub fn complex_zero<F: Real, N: Size>() -> Complex<F, N> {
    Complex::<F, N>::new(constant::<F, N>(0.0), constant::<F, N>(0.0))
}

#[cube]
pub fn complex_at<F: Real, N: Size>(values: &[Vector<F, N>], number: usize) -> Complex<F, N> {
    Complex::<F, N>::new(values[2 * number], values[2 * number + 1])
}

#[cube]
pub fn set_complex<F: Real, N: Size>(
    values: &mut [Vector<F, N>],
    number: usize,
    value: Complex<F, N>,
) {
    values[2 * number] = value.re;
    values[2 * number + 1] = value.im;
}

#[cube]
impl<F: Real, N: Size> Quad<F, N> {
    pub fn new(plus: Complex<F, N>, minus: Complex<F, N>) -> Self {
        Quad::<F, N> { plus, minus }
    }

    pub fn zero() -> Self {
        Self::new(complex_zero::<F, N>(), complex_zero::<F, N>())
    }

    pub fn at(values: &[Vector<F, N>], number: usize) -> Self {
        Self::new(
            complex_at::<F, N>(values, 2 * number),
            complex_at::<F, N>(values, 2 * number + 1),
        )
    }

    /// One sphere's quad in every lane; its values start at `first`, a tile apart.
    pub fn of_sphere(values: &[F], first: usize, number: usize) -> Self {
        let (lanes, at) = (N::value(), first + 4 * number * N::value());
        Self::new(
            Complex::<F, N>::new(Vector::new(values[at]), Vector::new(values[at + lanes])),
            Complex::<F, N>::new(
                Vector::new(values[at + 2 * lanes]),
                Vector::new(values[at + 3 * lanes]),
            ),
        )
    }

    pub fn put(self, values: &mut [Vector<F, N>], number: usize) {
        set_complex::<F, N>(values, 2 * number, self.plus);
        set_complex::<F, N>(values, 2 * number + 1, self.minus);
    }

    pub fn scale(self, factor: Vector<F, N>) -> Self {
        Self::new(self.plus.scale(factor), self.minus.scale(factor))
    }

    /// self + factor·term
    pub fn add_scaled(self, term: Self, factor: Vector<F, N>) -> Self {
        Self::new(
            add_scaled::<F, N>(self.plus, term.plus, factor),
            add_scaled::<F, N>(self.minus, term.minus, factor),
        )
    }

    /// self + term, times `for_plus` in one helicity and `for_minus` in the other.
    pub fn add_times(self, term: Self, for_plus: Complex<F, N>, for_minus: Complex<F, N>) -> Self {
        Self::new(
            add_product::<F, N>(self.plus, term.plus, for_plus),
            add_product::<F, N>(self.minus, term.minus, for_minus),
        )
    }

    pub fn sum(self, other: Self) -> Self {
        Self::new(self.plus + other.plus, self.minus + other.minus)
    }

    pub fn difference(self, other: Self) -> Self {
        Self::new(self.plus - other.plus, self.minus - other.minus)
    }

    pub fn times_i(self) -> Self {
        Self::new(
            Complex::<F, N>::new(-self.plus.im, self.plus.re),
            Complex::<F, N>::new(-self.minus.im, self.minus.re),
        )
    }
}

/// The cosine's and the sine's coefficients about axes turned by the angle of `turn`.
#[cube]
pub fn rotate<F: Real, N: Size>(
    cosine: Quad<F, N>,
    sine: Quad<F, N>,
    turn: Complex<F, N>,
) -> (Quad<F, N>, Quad<F, N>) {
    (
        cosine.scale(turn.re).add_scaled(sine, turn.im),
        sine.scale(turn.re).add_scaled(cosine, -turn.im),
    )
}
