//! The coefficients that translate vector spherical waves along z. A wave of helicity h and degree n
//! becomes Σ (A + h·B)·(the wave of degree l), where B is odd in m.
//!
//! Each is a sum over spherical Bessel functions, so a table takes O(L⁴) operations. The usual
//! recurrences in l and n take O(L³), but lose a digit for every ten orders between large spheres.

use crate::Complex64;
use crate::riccati::{Waves, riccati};
use crate::tables::axial_factors;

/// How a translation's source or target is scaled: ln(a coefficient/its stored value), from l = 1.
pub(crate) type Scale = [f64];

/// The scale of regular waves that are balanced by these ln σ.
pub(crate) fn inverse(scale: &Scale) -> Vec<f64> {
    scale.iter().map(|ln| -ln).collect()
}

/// [A, B] by m, then the target's l, then the source's n, both from max(m, 1).
#[derive(Clone)]
pub(crate) struct Axial {
    /// The target's and the source's.
    pub orders: [usize; 2],
    pub highest_m: usize,
    pub values: Vec<[Complex64; 2]>,
}

/// zₚ(kd)/baseᵖ up to `top`, without its e^(∓Im kd).
fn scaled_radial(waves: Waves, z: Complex64, base: f64, top: usize) -> Vec<Complex64> {
    let (mut scale, inverse) = (base, z.inv());
    let degree = |own: crate::riccati::Riccati| match waves {
        Waves::Outgoing => {
            scale /= own.ratio * base;
            own.xi * inverse * scale
        }
        Waves::Regular => {
            scale *= own.ratio / base;
            own.psi * inverse * scale
        }
    };
    riccati(z, top).into_iter().map(degree).collect()
}

impl Axial {
    /// For a target at `phase` = k·d up the axis from the source. `waves` is outgoing from outgoing
    /// waves to regular ones, and regular between waves of one kind.
    pub fn new(waves: Waves, phase: Complex64, target: &Scale, source: &Scale) -> Self {
        let orders = [target.len(), source.len()];
        let (high, low) = (orders[0].max(orders[1]), orders[0].min(orders[1]));
        let top = high + low;
        // The limit of no distance, to rounding.
        let z = if phase.norm() < 1e-30 {
            Complex64::from(1e-30)
        } else {
            phase
        };
        // The sum for l ≥ n is kept over the base to the power of its largest term, which leaves it in range.
        let growth = 2.0 * top as f64 / (std::f64::consts::E * z.norm());
        let (base, sign, damping) = match waves {
            Waves::Outgoing => (growth.max(1.0), 1.0, -z.im),
            Waves::Regular => (growth.recip().min(1.0), -1.0, z.im),
        };
        let (radial, ln_base) = (scaled_radial(waves, z, base, top), base.ln());
        let powers = Vec::from_iter((0..=2 * low).map(|q| (-sign * q as f64 * ln_base).exp()));
        let mut starts = vec![0];
        (0..=low).for_each(|m| {
            starts.push(starts[m] + (orders[0] + 1 - m.max(1)) * (orders[1] + 1 - m.max(1)))
        });
        let mut values = vec![[Complex64::ZERO; 2]; starts[low + 1]];
        let (mut factors, mut terms) = (Vec::new(), Vec::new());
        for (n, l) in (1..=low).flat_map(|n| (n..=high).map(move |l| (n, l))) {
            axial_factors(l, n, &mut factors);
            terms.clear();
            terms.extend((0..=2 * n).map(|q| {
                radial[l - n + q]
                    * powers[if waves == Waves::Outgoing {
                        2 * n - q
                    } else {
                        q
                    }]
            }));
            let ln = (l as f64 + sign * n as f64) * ln_base + damping;
            let scale = |row: usize, column: usize| {
                Some((ln + source.get(column - 1)? - target.get(row - 1)?).exp())
            };
            let mirrored = scale(n, l)
                .filter(|_| n < l)
                .map(|own| if (l + n) % 2 == 1 { -own } else { own });
            let places = [(l, n, scale(l, n)), (n, l, mirrored)];
            for (m, row) in factors.chunks_exact(terms.len()).enumerate() {
                let (mut a, mut b) = (terms[0] * row[0], Complex64::ZERO);
                for (terms, row) in terms[1..]
                    .as_chunks::<2>()
                    .0
                    .iter()
                    .zip(row[1..].as_chunks::<2>().0)
                {
                    b += terms[0] * row[0];
                    a += terms[1] * row[1];
                }
                let (b, least) = (
                    if m > 0 {
                        Complex64::new(-b.im, b.re)
                    } else {
                        Complex64::ZERO
                    },
                    m.max(1),
                );
                for (row, column, scale) in places {
                    if let Some(scale) = scale {
                        values[starts[m] + (row - least) * (orders[1] + 1 - least) + column
                            - least] = [a * scale, b * scale];
                    }
                }
            }
        }
        Self {
            orders,
            highest_m: low,
            values,
        }
    }

    /// The translation the other way, along the reversed axis, between waves whose scales are the inverses.
    pub fn transposed(&self) -> Self {
        let mut other = Self {
            orders: [self.orders[1], self.orders[0]],
            highest_m: self.highest_m,
            values: Vec::with_capacity(self.values.len()),
        };
        for m in 0..=self.highest_m {
            let [rows, columns] = self.orders.map(|order| order + 1 - m.max(1));
            let own = &self.values[other.values.len()..];
            for column in 0..columns {
                let sign = |row: usize| if (row + column) % 2 == 1 { -1.0 } else { 1.0 };
                other.values.extend(
                    (0..rows).map(|row| own[row * columns + column].map(|part| part * sign(row))),
                );
            }
        }
        other
    }

    /// (m, l, n) of each value.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let [target, source] = self.orders;
        (0..=self.highest_m).flat_map(move |m| {
            (m.max(1)..=target).flat_map(move |l| (m.max(1)..=source).map(move |n| (m, l, n)))
        })
    }

    /// The sums of the values' squares, for each m, each l and each n. The weights, from degree 1,
    /// multiply the squares; degrees past their end have 1.
    pub fn squares(&self, [of_target, of_source]: [&[f64]; 2]) -> [Vec<f64>; 3] {
        let mut sums =
            [self.highest_m, self.orders[0], self.orders[1]].map(|last| vec![0.0; last + 1]);
        let weight = |weights: &[f64], l: usize| weights.get(l - 1).copied().unwrap_or(1.0);
        let mut values = self.values.iter();
        self.places().for_each(|(m, l, n)| {
            let [a, b] = values.next().copied().unwrap_or_default();
            let square =
                (a.norm_sqr() + b.norm_sqr()) * weight(of_target, l) * weight(of_source, n);
            let square = if m > 0 { 2.0 * square } else { square };
            sums[0][m] += square;
            sums[1][l] += square;
            sums[2][n] += square;
        });
        sums
    }

    /// Without the highest m, l and n, whose weighted squares add up to `budget` at most.
    pub fn truncated(self, weights: [&[f64]; 2], budget: f64) -> Self {
        if budget == 0.0 {
            return self;
        }
        let [m, target, source] = self
            .squares(weights)
            .map(|sums| last_needed(&sums, budget / 3.0));
        self.cut([target.max(1), source.max(1)], m)
    }

    /// To these orders, which are no higher than its own, and this m at most.
    pub fn cut(self, orders: [usize; 2], highest_m: usize) -> Self {
        let highest_m = highest_m.min(orders[0]).min(orders[1]);
        if (orders, highest_m) == (self.orders, self.highest_m) {
            return self;
        }
        let (mut values, mut all) = (Vec::new(), self.values.iter());
        self.places().for_each(|(m, l, n)| {
            values.extend(
                all.next()
                    .filter(|_| m <= highest_m && l <= orders[0] && n <= orders[1]),
            );
        });
        Self {
            orders,
            highest_m,
            values,
        }
    }
}

/// The last place to keep, if those after it may add up to `budget`.
pub(crate) fn last_needed(terms: &[f64], budget: f64) -> usize {
    let mut tail = 0.0;
    let is_needed = |term: &f64| {
        tail += term;
        tail > budget || tail.is_nan()
    };
    terms.iter().rposition(is_needed).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A regular translation is unitary, so every column has a norm of 1.
    #[test]
    fn large_orders_and_distances_keep_their_digits() {
        for (phase, order) in [
            (0.0, 5),
            (1e-3, 60),
            (7.0, 70),
            (60.0, 60),
            (350.0, 195),
            (900.0, 6),
        ] {
            let target = vec![0.0; order + (1.1 * phase) as usize + 40];
            let axial = Axial::new(Waves::Regular, phase.into(), &target, &vec![0.0; order]);
            let mut norms = vec![vec![0.0; order + 1]; order + 1];
            for ((m, _, n), [a, b]) in axial.places().zip(&axial.values) {
                norms[m][n] += (a + b).norm_sqr();
            }
            for (m, norms) in norms.iter().enumerate() {
                let worst = norms[m.max(1)..]
                    .iter()
                    .map(|norm| (norm - 1.0).abs())
                    .fold(0.0, f64::max);
                assert!(worst < 1e-10, "{worst:e} at kd = {phase}, m = {m}");
            }
        }
    }
}
