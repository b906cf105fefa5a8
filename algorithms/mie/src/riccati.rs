//! The Riccati–Bessel functions ψₗ = z·jₗ and ξₗ = z·hₗ of a complex z, from ratios, so that nothing
//! overflows at any order.
//!
//! They are *balanced* by σₗ = 1/(|hₗ|·√(|z|·√(|z|² + (2l + 1)²))). That is about √|jₗ/hₗ| once l is past
//! |z|, and 1 before: the root of the largest Mie coefficient that is not resonant.

use crate::Complex64;

/// One degree at one argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Riccati {
    /// σₗ/σₗ₋₁, or at l = 0, σ₀/e^(Im z).
    pub ratio: f64,
    /// ψₗ/σₗ, and ψₗ′/ψₗ.
    pub psi: Complex64,
    pub psi_slope: Complex64,
    /// ξₗ·σₗ, and ξₗ′/ξₗ.
    pub xi: Complex64,
    pub xi_slope: Complex64,
}

/// ψₗ′/ψₗ for l from 0 to `order`: upwards where that is stable, and else downwards.
fn log_derivatives(z: Complex64, order: usize) -> Vec<Complex64> {
    let (mut all, inverse) = (vec![Complex64::ZERO; order + 1], z.inv());
    if z.im == 0.0 && z.re > 2.0 * (order + 1) as f64 {
        all[0] = z.re.tan().recip().into();
        for l in 1..=order {
            all[l] = (l as f64 * inverse - all[l - 1]).inv() - l as f64 * inverse;
        }
        return all;
    }
    let start = order.max(z.norm() as usize) + 16 + (8.0 * z.norm().cbrt()) as usize;
    let mut derivative = Complex64::ZERO;
    for l in (1..=start).rev() {
        derivative = l as f64 * inverse - (derivative + l as f64 * inverse).inv();
        if l <= order + 1 {
            all[l - 1] = derivative;
        }
    }
    all
}

/// The degrees from 0 to `order`.
pub(crate) fn riccati(z: Complex64, order: usize) -> Vec<Riccati> {
    let (size, inverse) = (z.norm(), z.inv());
    // q is ξₗ₋₁/ξₗ, and `phase` that of ξₗ.
    let (mut q, mut phase) = (Complex64::I, -Complex64::I * Complex64::cis(z.re));
    let mut below = size.recip();
    let degree = |(l, psi_slope): (usize, Complex64)| {
        let mut rise = 1.0;
        if l > 0 {
            q = ((2 * l - 1) as f64 * inverse - q).inv();
            rise = q.norm_sqr().sqrt();
            phase *= q.conj() / rise;
        }
        let odd = (2 * l + 1) as f64;
        let weight = (size * (size * size + odd * odd).sqrt()).sqrt().recip();
        let (xi, xi_slope) = (phase * (size * weight), q - l as f64 * inverse);
        Riccati {
            ratio: rise * weight / std::mem::replace(&mut below, weight),
            // By the Wronskian, ψ·ξ′ − ψ′·ξ = i.
            psi: Complex64::I / (xi * (xi_slope - psi_slope)),
            psi_slope,
            xi,
            xi_slope,
        }
    };
    let derivatives = log_derivatives(z, order);
    derivatives.into_iter().enumerate().map(degree).collect()
}

/// ln σₗ for each of these degrees of z.
pub(crate) fn ln_sigmas(z: Complex64, degrees: &[Riccati]) -> Vec<f64> {
    let add = |sum: &mut f64, degree: &Riccati| {
        *sum += degree.ratio.ln();
        Some(*sum)
    };
    degrees.iter().scan(z.im, add).collect()
}

/// Which spherical Bessel function a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Waves {
    /// hₗ
    Outgoing,
    /// jₗ
    Regular,
}

/// Zₗ(z), Zₗ/z and (z·Zₗ)′/z
pub(crate) type Radial = [Complex64; 3];

/// The functions of one argument, which scale the waves on one side of a surface.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub argument: Complex64,
    /// From l = 0.
    pub degrees: Vec<Riccati>,
    /// From l = 1.
    pub ln_sigmas: Vec<f64>,
}

impl Side {
    pub fn new(argument: Complex64, order: usize) -> Self {
        let degrees = riccati(argument, order);
        Self {
            argument,
            ln_sigmas: ln_sigmas(argument, &degrees).split_off(1),
            degrees,
        }
    }

    /// σₗ/σₗ₋₁ from l = 1, as if σ₀ were e^(Im z).
    pub fn ratios(&self) -> impl Iterator<Item = f64> + '_ {
        let first = self.degrees[0].ratio * self.degrees[1].ratio;
        std::iter::once(first).chain(self.degrees[2..].iter().map(|degree| degree.ratio))
    }

    /// σₗ·hₗ or jₗ/σₗ for l from 1 to `order`, at this share of the surface's radius.
    pub fn radial(&self, waves: Waves, share: f64, order: usize) -> Vec<Radial> {
        // The centre's limit, to rounding.
        let z = self.argument * share.max(1e-15);
        let (inverse, damping) = (z.inv(), z.im - self.argument.im);
        let mut scale = match waves {
            Waves::Outgoing => (-damping).exp(),
            Waves::Regular => damping.exp(),
        };
        let degree = |(here, surface): (Riccati, &Riccati)| {
            let (value, slope) = match waves {
                Waves::Outgoing => {
                    scale *= surface.ratio / here.ratio;
                    (here.xi, here.xi_slope)
                }
                Waves::Regular => {
                    scale *= here.ratio / surface.ratio;
                    (here.psi, here.psi_slope)
                }
            };
            let value = value * inverse * scale;
            [value, value * inverse, value * slope]
        };
        let mut all = Vec::from_iter(riccati(z, order).into_iter().zip(&self.degrees).map(degree));
        all.remove(0);
        all
    }
}
