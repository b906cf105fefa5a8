//! Directions, and incident waves as sums of spherical ones.

use crate::Complex64;
use crate::basis::modes;
use crate::cluster::dot;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A direction, with the unit vectors e_θ and e_φ that go with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Direction {
    /// From +z, in radians.
    pub theta: f64,
    /// From +x towards +y, in radians.
    pub phi: f64,
}

impl Direction {
    /// From angles in degrees.
    pub fn degrees(theta: f64, phi: f64) -> Self {
        Self {
            theta: theta.to_radians(),
            phi: phi.to_radians(),
        }
    }

    pub(crate) fn frame(self) -> Result<Frame> {
        if !(self.theta.is_finite() && self.phi.is_finite()) {
            return Err(Error::input("a direction's angles must be finite"));
        }
        Ok(Frame {
            polar: Complex64::cis(self.theta),
            azimuth: Complex64::cis(self.phi),
        })
    }
}

/// A direction as e^(iθ) and e^(iφ).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub polar: Complex64,
    pub azimuth: Complex64,
}

impl Frame {
    /// On the axis φ is 0, and for the zero vector θ is too.
    pub fn along([x, y, z]: [f64; 3]) -> Self {
        let unit = |re: f64, im: f64, size: f64| {
            if size > 0.0 {
                Complex64::new(re / size, im / size)
            } else {
                Complex64::ONE
            }
        };
        let planar = (x * x + y * y).sqrt();
        Self {
            polar: unit(z, planar, (planar * planar + z * z).sqrt()),
            azimuth: unit(x, y, planar),
        }
    }

    /// e_θ, e_φ and e_r.
    pub fn axes(self) -> [[f64; 3]; 3] {
        let Self { polar, azimuth } = self;
        [
            [polar.re * azimuth.re, polar.re * azimuth.im, -polar.im],
            [-azimuth.im, azimuth.re, 0.0],
            [polar.im * azimuth.re, polar.im * azimuth.im, polar.re],
        ]
    }

    pub fn values(self) -> [f64; 4] {
        [
            self.polar.re,
            self.polar.im,
            self.azimuth.re,
            self.azimuth.im,
        ]
    }

    /// (P, π, τ) for each l from 0 to `order` at one m. P has a unit integral of its square over
    /// cos θ and no Condon–Shortley sign; π is P/sin θ, or 0 at m = 0; τ is dP/dθ.
    pub fn legendre(self, order: usize, m: usize) -> Vec<[f64; 3]> {
        let (c, s) = (self.polar.re, self.polar.im);
        let mut all = vec![[0.0; 3]; order + 1];
        let rising: f64 = (1..=m)
            .map(|k| ((2 * k + 1) as f64 / (2 * k) as f64).sqrt() * if k > 1 { s } else { 1.0 })
            .product();
        let mut below = 0.0;
        let mut x = rising * 0.5f64.sqrt();
        let first = if m == 0 {
            self.legendre(order, 1)
        } else {
            Vec::new()
        };
        for (degree, entry) in all.iter_mut().enumerate().skip(m) {
            let (l, mm) = (degree as f64, (m * m) as f64);
            let gap = ((l * l - mm) / (4.0 * l * l - 1.0)).abs().sqrt();
            *entry = if m == 0 {
                [x, 0.0, -(l * (l + 1.0)).sqrt() * first[degree][0]]
            } else {
                [s * x, x, l * c * x - (2.0 * l + 1.0) * gap * below]
            };
            (below, x) = (
                x,
                ((4.0 * (l + 1.0).powi(2) - 1.0) / ((l + 1.0).powi(2) - mm)).sqrt()
                    * (c * x - gap * below),
            );
        }
        all
    }
}

/// The incident light's polarisation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Polarization {
    /// The mean of `Tm` and `Te`, which takes two solves.
    #[default]
    Unpolarized,
    /// E along e_θ: along x, for light along +z.
    Tm,
    /// E along e_φ: along y, for light along +z.
    Te,
    /// Positive helicity, E along e_θ + i·e_φ: the field turns anticlockwise as it comes towards you.
    Left,
    /// Negative helicity, E along e_θ − i·e_φ.
    Right,
    /// E along e_θ and along e_φ, which are scaled to |E| = 1.
    Jones([Complex64; 2]),
}

impl Polarization {
    /// The Jones vector of each solve.
    pub(crate) fn waves(self) -> Result<Vec<[Complex64; 2]>> {
        let tm = [Complex64::ONE, Complex64::ZERO];
        let te = [Complex64::ZERO, Complex64::ONE];
        match self {
            Self::Unpolarized => Ok(vec![tm, te]),
            Self::Tm => Ok(vec![tm]),
            Self::Te => Ok(vec![te]),
            Self::Left => Self::Jones([Complex64::ONE, Complex64::I]).waves(),
            Self::Right => Self::Jones([Complex64::ONE, -Complex64::I]).waves(),
            Self::Jones(jones) => match jones[0].norm().hypot(jones[1].norm()) {
                size if size.is_normal() => Ok(vec![jones.map(|part| part / size)]),
                _ => Err(Error::input("the Jones vector must be finite and not zero")),
            },
        }
    }
}

/// The plane wave E = (E_θ·e_θ + E_φ·e_φ)·e^(ik·e_r·r), or a beam along it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wave {
    pub frame: Frame,
    pub jones: [Complex64; 2],
    pub beam: Option<crate::Beam>,
}

impl Wave {
    /// The plane wave's.
    pub fn phase(&self, wavenumber: f64, point: [f64; 3]) -> Complex64 {
        Complex64::cis(wavenumber * dot(self.frame.axes()[2], point))
    }

    /// E, and e_r × E, where the phase is 0.
    pub fn fields(&self) -> [[Complex64; 3]; 2] {
        let ([theta, phi, _], [a, b]) = (self.frame.axes(), self.jones);
        [
            [0, 1, 2].map(|axis| a * theta[axis] + b * phi[axis]),
            [0, 1, 2].map(|axis| a * phi[axis] - b * theta[axis]),
        ]
    }

    /// The plane wave's standard coefficients about the origin.
    pub fn coefficients(&self, order: usize) -> Vec<Complex64> {
        let mut all = vec![Complex64::ZERO; modes(order)];
        let [theta, phi] = self.jones;
        let i = Complex64::I;
        for size in 0..=order {
            for (l, [_, pi, tau]) in self
                .frame
                .legendre(order, size)
                .into_iter()
                .enumerate()
                .skip(size.max(1))
            {
                for m in [size as i32, -(size as i32)] {
                    let factor = -4.0 * i.powu(l as u32) * self.frame.azimuth.powi(-m)
                        / ((2 * l * (l + 1)) as f64).sqrt();
                    let (n, pi) = (((l * (l + 1) - 1) as i32 + m) as usize, f64::from(m) * pi);
                    all[n] = factor * (i * pi * theta + tau * phi);
                    all[n + modes(order) / 2] = factor * (i * tau * theta + pi * phi);
                }
            }
        }
        all
    }
}
