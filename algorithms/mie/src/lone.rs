//! One sphere: its Mie coefficients, and everything that follows from them in O(L).
//!
//! Everything is built from ratios of Riccati–Bessel functions, so nothing overflows at any order.

use crate::Complex64;
use crate::limits::{check_index, check_size_parameter};
use scicube_core::Result;
use serde::Serialize;

/// ψₗ′(z)/ψₗ(z) for l from 0 to `order`, downwards.
fn log_derivatives(z: Complex64, order: usize) -> Vec<Complex64> {
    let start = order.max(z.norm() as usize) + 16 + (8.0 * z.norm().cbrt()) as usize;
    let (mut all, mut derivative, inverse) =
        (vec![Complex64::ZERO; order + 1], Complex64::ZERO, z.inv());
    for l in (1..=start).rev() {
        derivative = l as f64 * inverse - (derivative + l as f64 * inverse).inv();
        if l <= order + 1 {
            all[l - 1] = derivative;
        }
    }
    all
}

/// j₁(z)·e^(−Im z), given ψ₁′/ψ₁: from j₀ unless that is near a zero.
fn first_bessel(z: Complex64, derivative: Complex64) -> Complex64 {
    let even = 0.5 * (1.0 + (-2.0 * z.im).exp());
    let odd = -0.5 * (-2.0 * z.im).exp_m1();
    let (sine, cosine) = z.re.sin_cos();
    let zeroth = Complex64::new(sine * even, cosine * odd) / z;
    let direct = (zeroth - Complex64::new(cosine * even, -sine * odd)) / z;
    if z.norm() > 1.0 && direct.norm() > zeroth.norm() {
        direct
    } else {
        zeroth / (derivative + z.inv())
    }
}

/// One order of one sphere; pairs are (magnetic, electric). σ is 1/|hₗ(x)|.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    /// σₗ/σₗ₋₁, with σ₀ taken as 1.
    pub ratio: f64,
    pub sigma: f64,
    /// T/σ², where T is −bₗ and −aₗ.
    pub response: [Complex64; 2],
    /// −(Re T + |T|²)/σ², which is exactly 0 for a real index.
    pub absorption: [f64; 2],
    /// From σ times the exciting coefficient to that of jₗ(mkr)/jₗ(mx) inside.
    pub internal: [Complex64; 2],
    /// ψₗ′(mx)/ψₗ(mx)
    derivative: Complex64,
}

/// A sphere's response to light, to some order.
#[derive(Clone, Debug)]
pub struct LoneSphere {
    size_parameter: f64,
    pub(crate) index: Complex64,
    pub(crate) orders: Vec<Order>,
}

/// Cross-sections over πa², and the mean cosine of the scattering angle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Efficiencies {
    /// `q_sca` + `q_abs`
    pub q_ext: f64,
    /// Scattering.
    pub q_sca: f64,
    /// Absorption.
    pub q_abs: f64,
    /// Radar backscattering, 4|S(180°)|²/x².
    pub q_back: f64,
    /// The asymmetry parameter; 0 if nothing is scattered.
    pub g: f64,
}

/// Wiscombe's rule for the order that far fields need.
pub(crate) fn usual_order(x: f64) -> usize {
    (x + 4.05 * x.cbrt() + 2.0) as usize
}

/// Enough for the field at the surface too (Allardice and Le Ru's rule, and one more).
pub(crate) fn full_order(x: f64) -> usize {
    (x + 11.0 * x.cbrt() + 2.0) as usize
}

impl LoneSphere {
    /// `size_parameter` is 2π·radius over the wavelength in the host. `index` is n + ik, relative to the host.
    pub fn new(size_parameter: f64, index: Complex64) -> Result<Self> {
        check_index("the index", index)?;
        check_size_parameter(size_parameter, index.norm())?;
        Ok(Self::to_order(
            size_parameter,
            index,
            full_order(size_parameter),
        ))
    }

    pub(crate) fn to_order(x: f64, index: Complex64, order: usize) -> Self {
        let outer = log_derivatives(x.into(), order);
        let inner = log_derivatives(index * x, order);
        // q is ξₗ₋₁/ξₗ, and `phase` that of ξₗ.
        let (mut q, mut phase, mut sigma) = (Complex64::I, -Complex64::I * Complex64::cis(x), 1.0);
        let one_order = |l: usize| {
            q = ((2 * l - 1) as f64 / x - q).inv();
            phase *= q.conj() / q.norm();
            let ratio = q.norm() * if l == 1 { x } else { 1.0 };
            sigma *= ratio;
            let (surface, outside) = ([index * inner[l], inner[l] / index], outer[l].re);
            let gap = l as f64 / x - q;
            Order {
                ratio,
                sigma,
                response: surface.map(|g| {
                    Complex64::I * (g - outside)
                        / ((g + gap) * (outside + gap) * phase * phase * (x * x))
                }),
                absorption: surface.map(|g| {
                    if index.im == 0.0 {
                        0.0
                    } else {
                        -g.im / ((g + gap).norm_sqr() * x * x)
                    }
                }),
                internal: [(surface[0], Complex64::ONE), (surface[1], index)]
                    .map(|(g, m)| -Complex64::I / (m * phase * (g + gap) * (x * x))),
                derivative: inner[l],
            }
        };
        Self {
            size_parameter: x,
            index,
            orders: (1..=order).map(one_order).collect(),
        }
    }

    /// The number of orders summed.
    pub fn order(&self) -> usize {
        self.orders.len()
    }

    /// Bohren and Huffman's (aₗ, bₗ), from l = 1.
    pub fn coefficients(&self) -> impl Iterator<Item = [Complex64; 2]> + '_ {
        self.orders
            .iter()
            .map(|order| [1, 0].map(|kind| -order.response[kind] * order.sigma * order.sigma))
    }

    /// The efficiencies. Extinction is the sum of the other two, which stays right for tiny spheres.
    pub fn efficiencies(&self) -> Efficiencies {
        let (mut scattered, mut absorbed, mut forward) = (0.0, 0.0, 0.0);
        let mut below = [Complex64::ZERO; 2];
        for ((l, [a, b]), order) in (1u32..)
            .map(f64::from)
            .zip(self.coefficients())
            .zip(&self.orders)
        {
            scattered += (2.0 * l + 1.0) * (a.norm_sqr() + b.norm_sqr());
            absorbed += (2.0 * l + 1.0)
                * (order.absorption[0] + order.absorption[1])
                * order.sigma
                * order.sigma;
            forward += (l * l - 1.0) / l * (below[0] * a.conj() + below[1] * b.conj()).re
                + (2.0 * l + 1.0) / (l * (l + 1.0)) * (a * b.conj()).re;
            below = [a, b];
        }
        let factor = 2.0 / self.size_parameter.powi(2);
        Efficiencies {
            q_ext: factor * (scattered + absorbed),
            q_sca: factor * scattered,
            q_abs: factor * absorbed,
            q_back: 2.0 * factor * self.amplitudes(-1.0)[0].norm_sqr(),
            g: if scattered > 0.0 {
                2.0 * forward / scattered
            } else {
                0.0
            },
        }
    }

    /// Bohren and Huffman's (S₁, S₂) at the scattering angle with this cosine.
    pub fn amplitudes(&self, cosine: f64) -> [Complex64; 2] {
        let (mut below, mut pi, mut sums) = (0.0, 1.0, [Complex64::ZERO; 2]);
        for (l, [a, b]) in (1u32..).map(f64::from).zip(self.coefficients()) {
            let tau = l * cosine * pi - (l + 1.0) * below;
            let weight = (2.0 * l + 1.0) / (l * (l + 1.0));
            sums = [
                sums[0] + weight * (a * pi + b * tau),
                sums[1] + weight * (a * tau + b * pi),
            ];
            (below, pi) = (pi, ((2.0 * l + 1.0) * cosine * pi - (l + 1.0) * below) / l);
        }
        sums
    }

    /// For each order, Z = jₗ(z)/jₗ(mx), Z/z and (zZ)′/z, at this share of the radius.
    pub(crate) fn inner_radial(&self, share: f64) -> impl Iterator<Item = Complex64> + '_ {
        let surface = self.index * self.size_parameter;
        // The centre's limit, to rounding.
        let z = surface * share.max(1e-15);
        let derivatives = log_derivatives(z, self.order());
        let mut value = first_bessel(z, derivatives[1])
            / first_bessel(surface, self.orders[0].derivative)
            * (z.im - surface.im).exp();
        (1..).zip(&self.orders).flat_map(move |(l, order)| {
            if l > 1 {
                value *= (order.derivative + l as f64 / surface) / (derivatives[l] + l as f64 / z);
            }
            [value, value / z, value * derivatives[l]]
        })
    }
}
