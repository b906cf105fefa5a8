//! Polarisation from amplitudes.

use super::quad::complex_at;
use scicube_core::prelude::*;

pub const STOKES_VALUES: usize = 9;

/// For a tile of directions with `waves` incoherent pairs (F_θ, F_φ) each, the means of
/// I = |F_θ|² + |F_φ|², Q = |F_θ|² − |F_φ|², U = −2·Re(F_θ·F̄_φ) and V = 2·Im(F_θ·F̄_φ). Then the
/// degrees of polarisation: total, linear, −Q/I, U/I and V/I, which are 0 where I is.
#[cube(launch)]
pub fn stokes<F: Real, N: Size>(
    items: Items,
    amplitudes: &Buffer<Vector<F, N>>,
    out: &mut Buffer<Vector<F, N>>,
    waves: u32,
) {
    let (zero, share) = (
        constant::<F, N>(0.0),
        Vector::<F, N>::new(F::from_int(1) / F::cast_from(waves)),
    );
    for item in items.start()..items.end() {
        let mut i = zero;
        let mut q = zero;
        let mut u = zero;
        let mut v = zero;
        for wave in item * waves as usize..(item + 1) * waves as usize {
            let (theta, phi) = (
                complex_at::<F, N>(amplitudes, 2 * wave),
                complex_at::<F, N>(amplitudes, 2 * wave + 1),
            );
            let mixed = (theta * phi.conj()).scale(share + share);
            i += share * (theta.norm_sqr() + phi.norm_sqr());
            q += share * (theta.norm_sqr() - phi.norm_sqr());
            u -= mixed.re;
            v += mixed.im;
        }
        let per_intensity = select_many(i.greater_than(&zero), constant::<F, N>(1.0) / i, zero);
        let (along, diagonal, circular) = (q * per_intensity, u * per_intensity, v * per_intensity);
        let linear_square = along * along + diagonal * diagonal;
        let at = item * STOKES_VALUES;
        out[at] = i;
        out[at + 1] = q;
        out[at + 2] = u;
        out[at + 3] = v;
        out[at + 4] = (linear_square + circular * circular).sqrt();
        out[at + 5] = linear_square.sqrt();
        out[at + 6] = -along;
        out[at + 7] = diagonal;
        out[at + 8] = circular;
    }
}
