//! The mean over orientations of the products of scattering amplitudes, from a T-matrix.
//!
//! For light of helicity h′ from (β, α), the scattered waves about the light's own axes are
//! z[l, κ, h] = Σ dˡₘκ(β)·e^(i(m − m′)α)·T[l m h, l′ m′ h′]·dˡ′ₘ′ₕ′(β). In the mean over α, terms of
//! different μ = m − m′ do not interfere; nor, in that over the scattering plane, do those of different
//! ν = κ − h′. The mean over β is a quadrature, whose nodes lie in the lanes.
//!
//! A *channel* is 2·(the place of h) + (the place of h′), where + comes first. m, μ and ν are counted
//! from their least values: −l, −2L and −L − 1.

use scicube_core::lanes::total;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The place of dˡₘₙ in its table, which is by (l from 0, m, n).
#[cube]
pub fn wigner_place(l: usize, m: usize, n: usize) -> usize {
    (4 * l * l * l - l) / 3 + m * (2 * l + 1) + n
}

/// y[tile, channel, mode, μ] = Σ T[l m h, l′ m′ h′]·dˡ′ₘ′ₕ′ over l′. An item is one tile and channel, mode and μ.
#[cube(launch)]
pub fn scatter<F: Real, N: Size>(
    items: Items,
    order: usize,
    degrees: &View1<usize>,
    matrix: &View3<(F, F)>,
    wigner: &View2<Vector<F, N>>,
    y: &mut View3<Complex<F, N>>,
) {
    for item in items.start()..items.end() {
        let (both, mode, mu) = items.position(item);
        let (tile, channel) = (both / 4, both % 4);
        let l = degrees[mode];
        // m′ + 3L, which cannot be negative.
        let shifted = mode + 1 + 5 * order - l * (l + 1) - mu;
        let least = max(max(shifted, 3 * order) - min(shifted, 3 * order), 1usize);
        let mut sum = Complex::<F, N>::zero();
        for other in least..order + 1 {
            let m = shifted + other - 3 * order;
            let (re, im) = matrix[(channel, mode, other * other - 1 + m)];
            let d = wigner[(tile, wigner_place(other, m, other + 1 - 2 * (channel % 2)))];
            sum = sum.add_scaled(Complex::<F, N>::new(Vector::new(re), Vector::new(im)), d);
        }
        y[(both, mode, mu)] = sum;
    }
}

/// z[tile, channel, (l, κ), μ] = Σ dˡₘκ·y[(l, m), μ] over m.
#[cube(launch)]
pub fn rotate<F: Real, N: Size>(
    items: Items,
    degrees: &View1<usize>,
    wigner: &View2<Vector<F, N>>,
    y: &View3<Complex<F, N>>,
    z: &mut View3<Complex<F, N>>,
) {
    for item in items.start()..items.end() {
        let (both, mode, mu) = items.position(item);
        let l = degrees[mode];
        let first = l * l - 1;
        let mut sum = Complex::<F, N>::zero();
        for m in 0..2 * l + 1 {
            sum = sum.add_scaled(
                y[(both, first + m, mu)],
                wigner[(both / 4, wigner_place(l, m, mode - first))],
            );
        }
        z[(both, mode, mu)] = sum;
    }
}

/// gram[ν, a, b] += Σ weight·z[a]·conj z[b] over the nodes and μ, where a and b are each a channel and
/// a degree, with κ = ν + h′. The long loop is over the tiles.
#[cube(launch)]
pub fn correlate<F: Real, N: Size>(
    items: Items,
    order: usize,
    weights: &View1<Vector<F, N>>,
    z: &View3<Complex<F, N>>,
    gram: &mut View3<(F, F)>,
) {
    for item in items.start()..items.end() {
        let (nu, a, b) = items.position(item);
        let (l_a, l_b) = (a % order + 1, b % order + 1);
        // κ + l + L + 2
        let (m_a, m_b) = (
            nu + l_a + 2 - 2 * (a / order % 2),
            nu + l_b + 2 - 2 * (b / order % 2),
        );
        let least = order + 2;
        if m_a >= least && m_a <= least + 2 * l_a && m_b >= least && m_b <= least + 2 * l_b {
            let mut sum = Complex::<F, N>::zero();
            for tile in items.loop_start()..items.loop_end() {
                let left = z.row(4 * tile + a / order).row(l_a * l_a - 1 + m_a - least);
                let right = z.row(4 * tile + b / order).row(l_b * l_b - 1 + m_b - least);
                let mut own = Complex::<F, N>::zero();
                for mu in 0..left.len() {
                    own = own.add_product(left[mu], right[mu].conj());
                }
                sum = sum.add_scaled(own, weights[tile]);
            }
            let (re, im) = gram[(nu, a, b)];
            gram[(nu, a, b)] = (re + total::<F, N>(sum.re), im + total::<F, N>(sum.im));
        }
    }
}
