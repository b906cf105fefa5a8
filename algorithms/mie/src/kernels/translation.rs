//! The translation of a sphere's coefficients along z, which keeps m and the helicity h.

use super::helicities::{Coefficients, Helicities, slot};
use super::scratch::{Variant, private};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The radial functions gₚ of a pair's distance, and the ρ that they are scaled by.
#[derive(CubeType)]
pub struct Separation<F: Real, N: Size> {
    pub radial: View1<Complex<F, N>>,
    pub rho: Vector<F, N>,
}

/// work[l₁, ±m] = Σ (A ± h·B)·work[l₂, ±m] over l₂, where A and B/i are sums of gₚ·ρ^(l₁+l₂−p) over
/// even and odd l₁ + l₂ + p. `factors` is [`axial_translation`](crate::tables::axial_translation).
#[cube]
pub fn translate_z<F: Real, N: Size>(
    work: &mut Coefficients<F, N>,
    moved: &mut Coefficients<F, N>,
    separation: &Separation<F, N>,
    factors: &View1<F>,
    order: usize,
    #[comptime] variant: Variant,
) {
    let mut terms = private::<Complex<F, N>>(comptime!(2 * variant.most_order() + 1), variant);
    to_exponentials::<F, N>(work, moved, order, variant);
    let mut first = 0usize;
    #[unroll(variant.unrolls())]
    for high in 1..=order {
        #[unroll(variant.unrolls())]
        for low in 1..=high {
            radial_terms::<F, N>(&mut terms, separation, high, low, variant);
            #[unroll(variant.unrolls())]
            for m in 0..=low {
                let own = factors.between(first, first + 2 * low + 1);
                first += 2 * low + 1;
                let (a, b) = coefficients_a_and_b::<F, N>(&terms, &own, low, m, variant);
                add_translated::<F, N>(moved, &*work, (high, low), m, a + b, a - b);
                if low < high {
                    let sign =
                        Vector::new(select((high + low) % 2 == 0, F::new(1.0), F::new(-1.0)));
                    add_translated::<F, N>(
                        moved,
                        &*work,
                        (low, high),
                        m,
                        (a + b).scale(sign),
                        (a - b).scale(sign),
                    );
                }
            }
        }
    }
    from_exponentials::<F, N>(work, &*moved, order, variant);
}

/// From the pairs of cos mφ and sin mφ to those of e^(±imφ). It also sets `moved` to 0.
#[cube]
fn to_exponentials<F: Real, N: Size>(
    work: &mut Coefficients<F, N>,
    moved: &mut Coefficients<F, N>,
    order: usize,
    #[comptime] variant: Variant,
) {
    #[unroll(variant.unrolls())]
    for l in 1..=order {
        #[unroll(variant.unrolls())]
        for m in 0..=l {
            let at = slot(l, m);
            if m > 0 {
                let cosine = work[at];
                let sine = work[at + 1].times_i();
                work[at] = cosine.difference(sine);
                work[at + 1] = cosine.sum(sine);
            }
            moved[at] = Helicities::<F, N>::zero();
            moved[at + 1] = Helicities::<F, N>::zero();
        }
    }
}

/// The reverse, from `moved` into `work`.
#[cube]
fn from_exponentials<F: Real, N: Size>(
    work: &mut Coefficients<F, N>,
    moved: &Coefficients<F, N>,
    order: usize,
    #[comptime] variant: Variant,
) {
    #[unroll(variant.unrolls())]
    for l in 1..=order {
        work[slot(l, 0usize)] = moved[slot(l, 0usize)];
        #[unroll(variant.unrolls())]
        for m in 1..=l {
            let at = slot(l, m);
            let (up, down) = (moved[at], moved[at + 1]);
            work[at] = up.sum(down);
            work[at + 1] = up.difference(down).times_i();
        }
    }
}

/// terms[q] = gₚ·ρ^(high+low−p), for p = high − low + q.
#[cube]
fn radial_terms<F: Real, N: Size>(
    terms: &mut View1<Complex<F, N>>,
    separation: &Separation<F, N>,
    high: usize,
    low: usize,
    #[comptime] variant: Variant,
) {
    let rho = separation.rho;
    let mut power = constant::<F, N>(1.0);
    #[unroll(variant.unrolls())]
    for half in 0..=low {
        let q = 2 * (low - half);
        terms[q] = separation.radial[high - low + q].scale(power);
        if q > 0 {
            terms[q - 1] = separation.radial[high - low + q - 1].scale(power * rho);
        }
        power *= rho * rho;
    }
}

/// A = Σ factors[q]·terms[q] over even q, and B = i times the same over odd q.
#[cube]
fn coefficients_a_and_b<F: Real, N: Size>(
    terms: &View1<Complex<F, N>>,
    factors: &View1<F>,
    low: usize,
    m: usize,
    #[comptime] variant: Variant,
) -> (Complex<F, N>, Complex<F, N>) {
    let mut a = terms[0].scale(Vector::new(factors[0]));
    let mut b = Complex::<F, N>::zero();
    #[unroll(variant.unrolls())]
    for half in 0..low {
        let q = 2 * half + 1;
        if m > 0 {
            b = b.add_scaled(terms[q].times_i(), Vector::new(factors[q]));
        }
        a = a.add_scaled(terms[q + 1], Vector::new(factors[q + 1]));
    }
    (a, b)
}

/// moved[l₁, ±m] += (A ± h·B)·work[l₂, ±m], for the `degrees` (l₁, l₂).
#[cube]
fn add_translated<F: Real, N: Size>(
    moved: &mut Coefficients<F, N>,
    work: &Coefficients<F, N>,
    degrees: (usize, usize),
    m: usize,
    sum: Complex<F, N>,
    difference: Complex<F, N>,
) {
    let (to, from) = (slot(degrees.0, m), slot(degrees.1, m));
    moved[to] = moved[to].add_times(work[from], sum, difference);
    if m > 0 {
        moved[to + 1] = moved[to + 1].add_times(work[from + 1], difference, sum);
    }
}
