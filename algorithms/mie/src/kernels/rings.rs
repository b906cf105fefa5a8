//! The far field on rings of directions about z. On one ring, a sphere's is a Fourier series in φ, so
//! a direction takes O(L) operations for each sphere. A wave of helicity h has F_φ = i·h·F_θ.

use super::helicities::{Helicities, Quad, slot};
use super::space::exp_i;
use super::waves::Legendre;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

record! {
    /// A sphere's, times the wavenumber.
    pub struct Centre<F: Real> { x: F, y: F, z: F }
}

#[cube]
fn times_ih<F: Real, N: Size>(pair: Helicities<F, N>) -> Helicities<F, N> {
    Helicities::<F, N>::new(pair.plus.times_i(), pair.minus.times_i().negated())
}

/// The factors of the cosine and the sine in F_θ: Σ i^(L − l)·(i·h·τ·c + mπ·s)/√(2l(l + 1)), and the
/// same of s and −c (eqs. 4.17 to 4.20 and 4.42). An item is one ring, sphere and m, in one lane.
#[cube(launch)]
pub fn harmonics<F: Real, N: Size>(
    items: Items,
    order: usize,
    rings: &View1<(F, F)>,
    coefficients: &View2<Helicities<F, N>>,
    legendre: &View1<Legendre<F>>,
    out: &mut View3<Helicities<F, N>>,
) {
    for item in items.start()..items.end() {
        let (ring, sphere, m) = items.position(item);
        let (cosine, sine) = rings[ring];
        let own = coefficients.row(sphere);
        // At m = 0, τ is from the π of m = 1.
        let least = max(m, 1usize);
        let mut pi = legendre[1usize].a * F::new(0.5).sqrt();
        for l in 2..least + 1 {
            pi *= legendre[slot(l, l) / 2].a * sine;
        }
        let mut earlier = F::new(0.0);
        let mut before = F::new(0.0);
        let mut of_cosine = Helicities::<F, N>::zero();
        let mut of_sine = Helicities::<F, N>::zero();
        for l in least..order + 1 {
            let Legendre { a, b, slope } = legendre[slot(l, least) / 2];
            let root = legendre[slot(l, 0usize) / 2].slope;
            pi = select(l > least, a * (cosine * earlier - b * before), pi);
            let tau = select(
                m > 0,
                F::cast_from(l) * cosine * pi - slope * earlier,
                -root * sine * pi,
            );
            before = earlier;
            earlier = pi;
            let norm = F::new(0.5) / root;
            let with_tau = Vector::new(norm * tau);
            let with_pi = Vector::new(norm * F::cast_from(m) * pi);
            let (c, s) = (own[slot(l, m)], own[slot(l, m) + 1]);
            of_cosine = of_cosine
                .times_i()
                .add_scaled(times_ih::<F, N>(c), with_tau)
                .add_scaled(s, with_pi);
            of_sine = of_sine
                .times_i()
                .add_scaled(times_ih::<F, N>(s), with_tau)
                .add_scaled(c, -with_pi);
        }
        out[(ring, sphere, 2 * m)] = of_cosine;
        out[(ring, sphere, 2 * m + 1)] = of_sine;
    }
}

/// Σ e^(−ik·e_r·r)·(the series of [`harmonics`]) over the spheres. `powers` has (−e^(iφ))ᵐ, by (tile, m).
/// An item is one ring and one tile of azimuths, and the long loop is over the spheres.
#[cube(launch)]
pub fn sum_on_rings<F: Real, N: Size>(
    items: Items,
    rings: &View1<(F, F)>,
    powers: &View2<Complex<F, N>>,
    centres: &View1<Centre<F>>,
    series: &View3<Quad<F>>,
    out: &mut View1<Helicities<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, ring, tile) = items.position(item);
        let (cosine, sine) = rings[ring];
        let turns = powers.row(tile);
        let opposite = turns[1usize].scale(Vector::new(sine));
        let mut sum = Helicities::<F, N>::zero();
        for sphere in items.loop_start()..items.loop_end() {
            let Centre { x, y, z } = centres[sphere];
            let delay = exp_i::<F, N>(
                opposite.re * Vector::new(x) + opposite.im * Vector::new(y)
                    - Vector::new(cosine * z),
            );
            let own = series.row(ring).row(sphere);
            let mut field = Helicities::<F, N>::of(own[0usize]);
            for m in 1..turns.len() {
                field = field
                    .add_scaled(Helicities::<F, N>::of(own[2 * m]), turns[m].re)
                    .add_scaled(Helicities::<F, N>::of(own[2 * m + 1]), turns[m].im);
            }
            sum = sum.add_times(field, delay, delay);
        }
        if !items.is_first_pass() {
            sum = sum.sum(out[item]);
        }
        out[item] = sum;
    }
}
