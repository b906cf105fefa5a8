//! The rotation of a sphere's coefficients about y, as dˡ(θ) = dˡ(π/2)·(a rotation about z)·dˡ(π/2)ᵀ.

use super::helicities::{Coefficients, Helicities, slot};
use super::scratch::{Variant, private};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// Rotates `work` by θ, or by −θ if `sign` is −1. `polar` holds e^(imθ), and `wigner_d` is
/// [`wigner_d_half_pi`](crate::tables::wigner_d_half_pi).
#[cube]
pub fn rotate_y<F: Real, N: Size>(
    work: &mut Coefficients<F, N>,
    polar: &View1<Complex<F, N>>,
    sign: Vector<F, N>,
    wigner_d: &View1<F>,
    order: usize,
    #[comptime] variant: Variant,
) {
    let mut turned = private::<Helicities<F, N>>(comptime!(2 * variant.most_order() + 2), variant);
    #[unroll(variant.unrolls())]
    for l in 1..=order {
        let first = l * (l + 1) * (2 * l + 1) / 6;
        let matrix = wigner_d
            .between(first, first + (l + 1) * (l + 1))
            .as_rows(l + 1, l + 1);
        let mut degree = work.between(slot(l, 0usize), slot(l + 1, 0usize));
        #[unroll(variant.unrolls())]
        for m in 0..=l {
            let (mut cosine, mut sine) = quarter_turn::<F, N>(&degree, &matrix.column(m), l, m);
            if m > 0 {
                let turn = Complex::<F, N>::new(polar[m].re, polar[m].im * sign);
                let rotated = cosine.rotate_with(sine, turn);
                cosine = rotated.0;
                sine = rotated.1;
            }
            turned[2 * m] = cosine;
            turned[2 * m + 1] = sine;
        }
        #[unroll(variant.unrolls())]
        for m in 0..=l {
            let (cosine, sine) = quarter_turn::<F, N>(&turned, &matrix.row(m), l, m);
            degree[2 * m] = cosine;
            degree[2 * m + 1] = sine;
        }
    }
}

/// The cosine's and the sine's Σₙ entries[n]·degree[n], for row or column m of dˡ(π/2). An entry joins
/// cosines where l + m + n is even, and sines where it is odd.
#[cube]
fn quarter_turn<F: Real, N: Size>(
    degree: &Coefficients<F, N>,
    entries: &View1<F>,
    l: usize,
    m: usize,
) -> (Helicities<F, N>, Helicities<F, N>) {
    let parity = (l + m) % 2;
    let mut cosine = Helicities::<F, N>::zero();
    let mut sine = Helicities::<F, N>::zero();
    for half in 0..(l + 2 - parity) / 2 {
        let n = 2 * half + parity;
        cosine = cosine.add_scaled(degree[2 * n], Vector::new(entries[n]));
        if m > 0 && n < l {
            sine = sine.add_scaled(degree[2 * n + 3], Vector::new(entries[n + 1]));
        }
    }
    (cosine, sine)
}
