//! The constants of rotations, translations and Legendre functions, each by a stable recurrence.

use crate::basis::slots;
use std::f64::consts::SQRT_2;

/// √(l(l + 1) − m(m + 1)), the step from m to m + 1.
fn ladder(l: usize, m: usize) -> f64 {
    ((l * (l + 1) - m * (m + 1)) as f64).sqrt()
}

/// For each l from 0, the (l + 1)² entries of Wigner's dˡ(π/2) at m, m′ ≥ 0, with √2 for each that is not 0.
pub(crate) fn wigner_d_half_pi(order: usize) -> Vec<f64> {
    let mut table = Vec::new();
    for l in 0..=order {
        let first = table.len();
        table.resize(first + (l + 1) * (l + 1), 0.0);
        for column in 0..=l {
            let binomial: f64 = (1..=l - column)
                .map(|k| (l + column + k) as f64 / k as f64)
                .product();
            let mut above = 0.0;
            let mut entry =
                (-1f64).powi((l - column) as i32) * 0.5f64.powi(l as i32) * binomial.sqrt();
            for row in (0..=l).rev() {
                let vanishes = row.min(column) == 0 && (l + row + column) % 2 == 1;
                let weight = SQRT_2.powi(i32::from(row > 0) + i32::from(column > 0));
                table[first + row * (l + 1) + column] = if vanishes { 0.0 } else { weight * entry };
                (above, entry) = (
                    entry,
                    (2.0 * column as f64 * entry - ladder(l, row) * above)
                        / ladder(l, row.saturating_sub(1)),
                );
            }
        }
    }
    table
}

/// For l₁ = `high` ≥ l₂ = `low`, by m ≤ l₂ and then by p = l₁ − l₂ + q, the real factor of zₚ in the translation along z:
/// (−1)^(m+1)·√((2l₁+1)(2l₂+1))·i^(l₁−l₂+p)·(2p+1)·(l₁ l₂ p; m −m 0)·(l₁ l₂ p; 1 −1 0), less one i for odd q.
/// They replace what `factors` holds.
pub(crate) fn axial_factors(high: usize, low: usize, factors: &mut Vec<f64>) {
    let width = 2 * low + 1;
    // The Clebsch–Gordan coefficients ⟨l₁ m, l₂ −m | p 0⟩ grow as m falls, so that recurrence is stable.
    // Two more rows hold the zeros above m = l₂, and p(p + 1).
    factors.clear();
    factors.resize((low + 2) * width, 0.0);
    factors.extend((high - low..=high + low).map(|p| (p * (p + 1)) as f64));
    factors[low * width..][..width].fill(1.0);
    let (rows, squares) = factors.split_at_mut((low + 2) * width);
    let mut step = 0.0;
    for m in (1..=low).rev() {
        let above = std::mem::replace(&mut step, ladder(high, m - 1) * ladder(low, m - 1));
        let (diagonal, per_step) = (
            (high * (high + 1) + low * (low + 1)) as f64 - (2 * m * m) as f64,
            step.recip(),
        );
        let (next, known) = rows[(m - 1) * width..].split_at_mut(width);
        for ((next, square), (own, upper)) in next
            .iter_mut()
            .zip(&*squares)
            .zip(known.iter().zip(&known[width..]))
        {
            *next = ((square - diagonal) * own - above * upper) * per_step;
        }
    }
    let (rows, weights) = rows.split_at_mut((low + 1) * width);
    for row in rows.chunks_exact(width) {
        weights
            .iter_mut()
            .zip(row)
            .for_each(|(sum, own)| *sum += 2.0 * own * own);
    }
    let size = (((2 * high + 1) * width) as f64).sqrt();
    for (q, weight) in weights.iter_mut().enumerate() {
        let sign = if (high - low + q / 2) % 2 == 1 {
            size
        } else {
            -size
        };
        *weight = sign * rows[width + q] / (*weight - rows[q] * rows[q]);
    }
    for (row, sign) in rows.chunks_exact_mut(width).zip([1.0, -1.0].iter().cycle()) {
        row.iter_mut()
            .zip(&*weights)
            .for_each(|(own, weight)| *own *= sign * weight);
    }
    factors.truncate((low + 1) * width);
}

/// The [`axial_factors`] of all pairs of degrees. They are halved for m > 0, where the kernel takes plain sums and differences.
pub(crate) fn axial_translation(order: usize) -> Vec<f64> {
    let (mut table, mut factors) = (Vec::new(), Vec::new());
    for (high, low) in slots(order).filter(|&(_, low)| low > 0) {
        axial_factors(high, low, &mut factors);
        factors[2 * low + 1..]
            .iter_mut()
            .for_each(|factor| *factor *= 0.5);
        table.extend(&factors);
    }
    table
}

/// For each slot, a and b of Xₗ = a·(cos θ·Xₗ₋₁ − b·Xₗ₋₂), or at m = l of πₗ = a·Pₗ₋₁; and the factor of
/// πₗ₋₁ in τ, or at m = 0 √(l(l+1)/2). The functions of m > 0 carry the √2 of the packed basis.
pub(crate) fn legendre(order: usize) -> Vec<f64> {
    let factors = |(l, m): (usize, usize)| {
        let (l, m) = (l as f64, m as f64);
        if m == l {
            return [
                ((2.0 * l + 1.0) / (2.0 * l) * if l == 1.0 { 2.0 } else { 1.0 }).sqrt(),
                0.0,
                0.0,
            ];
        }
        let slope = if m == 0.0 {
            0.5 * l * (l + 1.0)
        } else {
            (2.0 * l + 1.0) * (l * l - m * m) / (2.0 * l - 1.0)
        };
        [
            (4.0 * l * l - 1.0) / (l * l - m * m),
            (((l - 1.0).powi(2) - m * m) / (4.0 * (l - 1.0).powi(2) - 1.0)).abs(),
            slope,
        ]
        .map(f64::sqrt)
    };
    slots(order).flat_map(factors).collect()
}

/// The nodes in cos θ and the weights, which add up to 2, of Gauss–Legendre quadrature.
pub(crate) fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let node = |k: usize| {
        let mut x = (std::f64::consts::PI * (k as f64 + 0.75) / (n + 0.5)).cos();
        let mut slope = 0.0;
        for _ in 0..6 {
            let (below, p) = (1..count).fold((1.0, x), |(below, p), l| {
                (
                    p,
                    ((2 * l + 1) as f64 * x * p - l as f64 * below) / (l + 1) as f64,
                )
            });
            slope = n * (x * p - below) / (x * x - 1.0);
            x -= p / slope;
        }
        (x, 2.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(node).collect()
}
