//! Polarisation from amplitudes.

use scicube_core::math::Complex;
use scicube_core::prelude::*;

pub const STOKES_VALUES: usize = 9;

/// (F_θ, F_φ)
type Amplitudes<F, N> = (Complex<F, N>, Complex<F, N>);

record! {
    /// The fields of [`Stokes`](crate::Stokes), for a tile of directions.
    pub struct StokesTile<F: Real, N: Size> {
        i: Vector<F, N>,
        q: Vector<F, N>,
        u: Vector<F, N>,
        v: Vector<F, N>,
        degree: Vector<F, N>,
        linear: Vector<F, N>,
        signed_linear: Vector<F, N>,
        diagonal: Vector<F, N>,
        circular: Vector<F, N>,
    }
}

/// The means of I = |F_θ|² + |F_φ|², Q = |F_θ|² − |F_φ|², U = −2·Re(F_θ·F̄_φ) and V = 2·Im(F_θ·F̄_φ)
/// (eq. 2.84), and the degrees of polarisation. `amplitudes` is by (tile, incoherent wave).
#[cube(launch)]
pub fn stokes<F: Real, N: Size>(
    items: Items,
    amplitudes: &View2<Amplitudes<F, N>>,
    out: &mut View1<StokesTile<F, N>>,
) {
    let zero = constant::<F, N>(0.0);
    let share = Vector::<F, N>::new(F::new(1.0) / F::cast_from(amplitudes.shape(1)));
    for item in items.start()..items.end() {
        let mut i = zero;
        let mut q = zero;
        let mut u = zero;
        let mut v = zero;
        for wave in 0..amplitudes.shape(1) {
            let (theta, phi) = amplitudes[(item, wave)];
            let mixed = (theta * phi.conj()).scale(share + share);
            i += share * (theta.norm_sqr() + phi.norm_sqr());
            q += share * (theta.norm_sqr() - phi.norm_sqr());
            u -= mixed.re;
            v += mixed.im;
        }
        let per_intensity = select_many(i.greater_than(&zero), constant::<F, N>(1.0) / i, zero);
        let signed_linear = -q * per_intensity;
        let diagonal = u * per_intensity;
        let circular = v * per_intensity;
        let linear_square = signed_linear * signed_linear + diagonal * diagonal;
        let degree = (linear_square + circular * circular).sqrt();
        let linear = linear_square.sqrt();
        out[item] = StokesTile::<F, N> {
            i,
            q,
            u,
            v,
            degree,
            linear,
            signed_linear,
            diagonal,
            circular,
        };
    }
}
