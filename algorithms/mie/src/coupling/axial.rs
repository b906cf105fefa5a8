//! The coefficients that translate vector spherical waves along z, in O(L³) operations.
//!
//! The scalar ones α follow from the recurrences of Chew 1992 (J. Electromagn. Waves Appl. 6, 133),
//! and the vector ones from them as in Chew and Wang 1993 (ibid. 7, 651). A wave of helicity h and
//! degree n becomes Σ (A + h·B)·(the wave of degree l), where B is odd in m.

use crate::Complex64;
use crate::riccati::{Waves, riccati};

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
        let top = high + low + 1;
        // The limit of no distance, to rounding.
        let z = if phase.norm() < 1e-30 {
            Complex64::from(1e-30)
        } else {
            phase
        };
        // α of l ≥ n is kept as g·baseˡ·otherⁿ, which leaves g in range.
        let growth = 2.0 * top as f64 / (std::f64::consts::E * z.norm());
        let (base, other, damping) = match waves {
            Waves::Outgoing => (growth.max(1.0), growth.max(1.0), -z.im),
            Waves::Regular => (growth.recip().min(1.0), growth.max(1.0), z.im),
        };
        let (up, down, back) = (base / other, (base * other).recip(), other.powi(-2));
        let (ln_base, ln_other) = (base.ln(), other.ln());
        let mut factors = Vec::with_capacity(orders[0] * orders[1]);
        for (l, target) in (1usize..).zip(target) {
            factors.extend((1usize..).zip(source).map(|(n, source)| {
                let ln = l.max(n) as f64 * ln_base + l.min(n) as f64 * ln_other;
                let sign = if l < n && (l + n) % 2 == 1 { -1.0 } else { 1.0 };
                let norm = ((l * (l + 1)) as f64 * (n * (n + 1)) as f64).sqrt();
                sign * (ln + damping + source - target).exp() / norm
            }));
        }

        let mut sectoral = scaled_radial(waves, z, base, top);
        for (l, value) in sectoral.iter_mut().enumerate() {
            *value *= ((2 * l + 1) as f64).sqrt() * if l % 2 == 1 { -1.0 } else { 1.0 };
        }
        let root = |a: usize, b: usize, l: usize| {
            ((a * b) as f64 / ((2 * l + 1) * (2 * l + 3)) as f64).sqrt()
        };
        let (mut values, mut columns) =
            (Vec::new(), [(); 3].map(|()| vec![Complex64::ZERO; top + 1]));
        for m in 0..=low {
            let step =
                Vec::from_iter((0..=top).map(|l| root((l + 1).saturating_sub(m), l + 1 + m, l)));
            let before = |l: usize| if l > m { step[l - 1] } else { 0.0 };
            let (least, first) = (m.max(1), values.len());
            let width = orders[1] + 1 - least;
            values.resize(
                first + (orders[0] + 1 - least) * width,
                [Complex64::ZERO; 2],
            );
            columns[1].copy_from_slice(&sectoral);
            for n in m..=low {
                let [earlier, column, next] = &mut columns;
                if n > m {
                    column[n - 1] = -earlier[n] * up;
                }
                for l in (n..=high).filter(|_| n > 0) {
                    let weight = (l * (l + 1)) as f64;
                    let neighbours = column[l + 1] * (step[l] * l as f64 * base)
                        + column[l - 1] * (before(l) * (l + 1) as f64 / base);
                    let pair = [
                        column[l] * weight + z * neighbours,
                        column[l] * z * Complex64::new(0.0, m as f64),
                    ];
                    for (row, place) in [(l, n), (n, l)] {
                        if row <= orders[0] && place <= orders[1] {
                            let factor = factors[(row - 1) * orders[1] + place - 1];
                            values[first + (row - least) * width + place - least] =
                                pair.map(|part| part * factor);
                        }
                    }
                }
                let per_step = step[n].recip();
                for l in n + 1..top - n {
                    next[l] = (earlier[l] * (before(n) * back) - column[l + 1] * (step[l] * up)
                        + column[l - 1] * (before(l) * down))
                        * per_step;
                }
                columns.rotate_left(1);
            }
            let (per_first, mut below) = (root(2 * m + 1, 2 * m + 2, m).recip(), sectoral[m]);
            for l in m + 1..top - m {
                let raised = below * (root(l + m, l + m + 1, l - 1) * down)
                    + sectoral[l + 1] * (root(l + 1 - m, l - m, l) * up);
                below = std::mem::replace(&mut sectoral[l], raised * per_first);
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
    fn the_recurrences_keep_their_digits() {
        for (phase, order) in [
            (0.0, 5),
            (1e-3, 60),
            (7.0, 100),
            (60.0, 60),
            (150.0, 100),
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
                assert!(worst < 1e-9, "{worst:e} at kd = {phase}, m = {m}");
            }
        }
    }
}
