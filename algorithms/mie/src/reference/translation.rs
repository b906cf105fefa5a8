//! The addition theorem, entry by entry from Wigner's 3j symbols.

use super::{I, Matrix};
use crate::Complex64;
use crate::cluster::dot;
use crate::light::Frame;
use crate::riccati::Waves;

fn binomial(n: i32, k: i32) -> i128 {
    if k < 0 || k > n {
        0
    } else {
        (1..=i128::from(k)).fold(1, |product, step| {
            product * (i128::from(n - k) + step) / step
        })
    }
}

/// The sum cancels, so it is taken in integers.
fn wigner([a, b, c]: [i32; 3], [x, y, z]: [i32; 3]) -> f64 {
    if c < (a - b).abs() || c > a + b || x.abs() > a || y.abs() > b || z.abs() > c {
        return 0.0;
    }
    let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
    let above: f64 = [a + x, a - x, b + y, b - y, c + z, c - z]
        .map(|n| factorial(n).sqrt())
        .iter()
        .product();
    let below: f64 = [a + b + c + 1, a + b - c, a - b + c, b + c - a]
        .map(|n| factorial(n).sqrt())
        .iter()
        .product();
    let term = |u: i32| {
        (-1i128).pow(u as u32)
            * binomial(a + b - c, u)
            * binomial(a - b + c, a - x - u)
            * binomial(b + c - a, b + y - u)
    };
    (-1f64).powi(a - b - z) * above / below * (0..=a + b - c).map(term).sum::<i128>() as f64
}

/// (t, l, m) in the standard order.
pub(super) fn waves(order: usize) -> Vec<(usize, i32, i32)> {
    (0..2)
        .flat_map(|t| (1..=order as i32).flat_map(move |l| (-l..=l).map(move |m| (t, l, m))))
        .collect()
}

/// For a target's wave and a source's, each p with its factor of P·h·e^(i·Δm·φ).
fn factors(
    (t1, l1, m1): (usize, i32, i32),
    (t2, l2, m2): (usize, i32, i32),
) -> Vec<(usize, Complex64)> {
    let dm = m2 - m1;
    let factor = |p: i32| {
        let kind = match t1 == t2 {
            true => {
                f64::from(l1 * (l1 + 1) + l2 * (l2 + 1) - p * (p + 1)) * wigner([l2, l1, p], [0; 3])
            }
            false => {
                f64::from(((l1 + l2 + 1).pow(2) - p * p) * (p * p - (l1 - l2).pow(2))).sqrt()
                    * wigner([l2, l1, p - 1], [0; 3])
            }
        };
        let size = (f64::from((2 * l1 + 1) * (2 * l2 + 1) * (2 * p + 1))
            / f64::from(2 * l1 * (l1 + 1) * l2 * (l2 + 1)))
        .sqrt();
        (
            p as usize,
            I.powi(dm.abs() - m1.abs() - m2.abs() + l1 - l2 + p + 2 * dm)
                * size
                * wigner([l2, l1, p], [m2, -m1, -dm])
                * kind,
        )
    };
    (dm.abs().max((l1 - l2).abs())..=l1 + l2)
        .map(factor)
        .collect()
}

/// jₚ(z) or hₚ(z) for p up to `top`: h upwards, and j from that by Miller's method.
pub(super) fn spherical(kind: Waves, z: Complex64, top: usize) -> Vec<Complex64> {
    if z.norm() < 1e-12 {
        return (0..=top).map(|p| f64::from(p == 0).into()).collect();
    }
    let first = -I * (I * z).exp() / z;
    let mut h = vec![first, first * (z.inv() - I)];
    (1..=top).for_each(|p| h.push((2 * p + 1) as f64 / z * h[p] - h[p - 1]));
    if kind == Waves::Outgoing {
        return h;
    }
    let (mut ratio, mut all) = (Complex64::ZERO, vec![Complex64::ZERO; top + 1]);
    for p in (0..top + 2 * z.norm() as usize + 40).rev() {
        ratio = z / ((2 * p + 3) as f64 - z * ratio);
        if p <= top {
            // From the Wronskian, jₚ₊₁·hₚ − jₚ·hₚ₊₁ = i/z².
            all[p] = I / (z * z * (ratio * h[p] - h[p + 1]));
        }
    }
    all
}

/// The factors between some waves about a target and some about a source.
pub(super) struct Translator {
    /// Δm, and the factors of each p.
    table: Vec<Vec<(i32, Factors)>>,
    top: usize,
}

type Factors = Vec<(usize, Complex64)>;

impl Translator {
    pub fn new(targets: &[(usize, i32, i32)], sources: &[(usize, i32, i32)]) -> Self {
        let highest = |waves: &[(usize, i32, i32)]| {
            waves.iter().map(|wave| wave.1 as usize).max().unwrap_or(0)
        };
        let row = |&target: &(usize, i32, i32)| {
            sources
                .iter()
                .map(|&source| (source.2 - target.2, factors(target, source)))
                .collect()
        };
        Self {
            table: targets.iter().map(row).collect(),
            top: highest(targets) + highest(sources),
        }
    }

    /// For a target at `offset` from the source.
    pub fn matrix(&self, kind: Waves, wavenumber: Complex64, offset: [f64; 3]) -> Matrix {
        let frame = Frame::along(offset);
        let radial = spherical(kind, wavenumber * dot(offset, offset).sqrt(), self.top);
        let legendre = Vec::from_iter((0..=self.top).map(|m| frame.legendre(self.top, m)));
        let entry = |(dm, factors): &(i32, Factors)| {
            let terms = factors.iter().map(|&(p, factor)| {
                factor * legendre[dm.unsigned_abs() as usize][p][0] * radial[p]
            });
            frame.azimuth.powi(*dm) * terms.sum::<Complex64>()
        };
        self.table
            .iter()
            .map(|row| row.iter().map(entry).collect())
            .collect()
    }
}
