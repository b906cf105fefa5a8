//! What one spherical surface does to the waves that reach it from outside and from inside.
//!
//! Coefficients are balanced by the σₗ of their own side: an outgoing wave's is divided by it, and a
//! regular wave's multiplied. Pairs are (magnetic, electric).

use crate::Complex64;
use crate::riccati::Side;

/// One degree's answer to a regular wave from outside, with any concentric layers within.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Degree {
    /// σₗ outside.
    pub sigma: f64,
    /// The outgoing wave outside: T/σ², where T is −bₗ and −aₗ.
    pub response: [Complex64; 2],
    /// The regular wave inside.
    pub internal: [Complex64; 2],
    /// From that to the outgoing wave inside, which the layers send back.
    pub returned: [Complex64; 2],
    /// From that to the regular wave at the next layer's surface.
    pub to_core: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Surface {
    /// Outside and inside, relative to the host.
    pub indices: [Complex64; 2],
    pub outside: Side,
    pub inside: Side,
    /// From l = 1.
    pub degrees: Vec<Degree>,
}

/// The ratios α and β/α, where the tangential fields match if V = α·Vᵢ and V′ = β·Vᵢ′ for the
/// Riccati–Bessel sums V outside and Vᵢ inside (Bohren and Huffman 1983, eq. 4.51).
fn matching([outside, inside]: [Complex64; 2]) -> [(Complex64, Complex64); 2] {
    let relative = inside / outside;
    [(relative.inv(), relative), (Complex64::ONE, relative.inv())]
}

impl Surface {
    /// `size` is the host's wavenumber times the radius. `core` is the next concentric surface.
    pub fn new(size: f64, indices: [Complex64; 2], order: usize, core: Option<&Self>) -> Self {
        let [outside, inside] = indices.map(|index| Side::new(index * size, order));
        let matching = matching(indices);
        let degree = |l: usize| {
            let (outer, inner) = (outside.degrees[l], inside.degrees[l]);
            let to_core = core.map_or(0.0, |core| {
                (core.outside.ln_sigmas[l - 1] - inside.ln_sigmas[l - 1]).exp()
            });
            let returned = core.map_or([Complex64::ZERO; 2], |core| {
                (core.degrees[l - 1].response).map(|response| response * to_core * to_core)
            });
            let [magnetic, electric] = [0, 1].map(|kind| {
                let (alpha, ratio) = matching[kind];
                let echo = returned[kind] * inner.xi;
                let value = inner.psi + echo;
                let slope =
                    ratio * (inner.psi_slope + echo * (inner.xi_slope - inner.psi_slope) / value);
                let per_gap = (outer.xi * (slope - outer.xi_slope)).inv();
                (
                    outer.psi * (outer.psi_slope - slope) * per_gap,
                    -Complex64::I * per_gap / (alpha * value),
                )
            });
            Degree {
                sigma: outside.ln_sigmas[l - 1].exp(),
                response: [magnetic.0, electric.0],
                internal: [magnetic.1, electric.1],
                returned,
                to_core,
            }
        };
        Self {
            degrees: (1..=order).map(degree).collect(),
            indices,
            outside,
            inside,
        }
    }

    /// What an outgoing wave from inside becomes: the outgoing wave outside, and the regular one inside.
    pub fn answer_to_enclosed(&self, l: usize) -> [[Complex64; 2]; 2] {
        let (outer, inner) = (self.outside.degrees[l], self.inside.degrees[l]);
        let [magnetic, electric] = matching(self.indices).map(|(alpha, ratio)| {
            let per_gap = (inner.psi * (ratio * inner.psi_slope - outer.xi_slope)).inv();
            (
                -Complex64::I * alpha * ratio * per_gap / outer.xi,
                -inner.xi * (ratio * inner.xi_slope - outer.xi_slope) * per_gap,
            )
        });
        [[magnetic.0, electric.0], [magnetic.1, electric.1]]
    }

    pub fn is_lossless(&self) -> bool {
        self.indices[1].im == 0.0
    }

    /// The power that flows in through the surface, over π/k², from the regular and the outgoing waves inside.
    pub fn inflow(&self, l: usize, regular: [Complex64; 2], outgoing: [Complex64; 2]) -> f64 {
        let (inner, index) = (self.inside.degrees[l], self.indices[1]);
        let power = |(kind, index): (usize, Complex64)| {
            let (regular, outgoing) = (regular[kind] * inner.psi, outgoing[kind] * inner.xi);
            // Squares are kept apart, so that a weak absorption does not drown in their rounding.
            let product = inner.psi_slope * (regular.norm_sqr() + regular * outgoing.conj())
                + inner.xi_slope * (outgoing.norm_sqr() + outgoing * regular.conj());
            -(index * product).im
        };
        (power((0, index)) + power((1, index.conj()))) / index.norm_sqr()
    }
}
