//! The coefficients' bases, and their layout on a device.
//!
//! The *standard* basis is the public one. In the *packed* one, v± = (f_M ± f_N)/√2 are helicities,
//! which translation does not mix, and each slot (l, m ≥ 0) holds (−1)ᵐ(vₘ + v₋ₘ)/√2 and
//! i·(−1)ᵐ(vₘ − v₋ₘ)/√2, in which rotations are real. At m = 0 it holds v₀ and 0. The change is unitary.

use crate::Complex64;
use scicube_core::Real;
use std::f64::consts::FRAC_1_SQRT_2;

/// The standard coefficients of one sphere.
pub(crate) const fn modes(order: usize) -> usize {
    2 * order * (order + 2)
}

/// Its packed ones: for each slot the cosine's two helicities, then the sine's.
pub(crate) const fn packed_len(order: usize) -> usize {
    2 * order * (order + 3)
}

pub(crate) const fn pairs_per_sphere(order: usize) -> usize {
    packed_len(order) / 2
}

pub(crate) const fn values_per_sphere(order: usize) -> usize {
    2 * packed_len(order)
}

/// The place of (l, m) among the standard coefficients of one type.
pub(crate) const fn mode(l: usize, m: isize) -> usize {
    (l * (l + 1) - 1).wrapping_add_signed(m)
}

/// (l, m) of each of those.
pub(crate) fn degrees(order: usize) -> impl Iterator<Item = (usize, isize)> + Clone {
    (1..=order).flat_map(|l| crate::wigner::signed(l).map(move |m| (l, m)))
}

/// What takes a standard coefficient to one with the Condon–Shortley phase, or back.
pub(crate) fn condon_shortley(m: isize) -> f64 {
    if m > 0 && m % 2 == 1 { -1.0 } else { 1.0 }
}

/// One sphere's packed coefficients as the two helicities of each [`mode`], with the Condon–Shortley
/// phase. Wigner's matrices rotate these.
pub(crate) fn to_helicities(packed: &[Complex64], order: usize) -> Vec<[Complex64; 2]> {
    let standard = unpack(packed, order);
    let (magnetic, electric) = standard.split_at(modes(order) / 2);
    let pair =
        |(n, (_, m))| mix([magnetic[n], electric[n]]).map(|value| value * condon_shortley(m));
    degrees(order).enumerate().map(pair).collect()
}

pub(crate) fn from_helicities(waves: &[[Complex64; 2]], order: usize) -> Vec<Complex64> {
    let of_type = |kind: usize| {
        degrees(order)
            .zip(waves)
            .map(move |((_, m), &pair)| mix(pair)[kind] * condon_shortley(m))
    };
    pack(&Vec::from_iter(of_type(0).chain(of_type(1))), order)
}

/// (l, m) of each slot.
pub(crate) fn slots(order: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (1..=order).flat_map(|l| (0..=l).map(move |m| (l, m)))
}

/// l for each pair of helicities.
pub(crate) fn orders(order: usize) -> impl Iterator<Item = usize> + Clone {
    slots(order).flat_map(|(l, _)| [l, l])
}

/// Between (M, N) and (+, −), either way.
pub(crate) fn mix([a, b]: [Complex64; 2]) -> [Complex64; 2] {
    [(a + b) * FRAC_1_SQRT_2, (a - b) * FRAC_1_SQRT_2]
}

fn slot_factor(m: usize) -> f64 {
    if m == 0 {
        0.5
    } else if m.is_multiple_of(2) {
        FRAC_1_SQRT_2
    } else {
        -FRAC_1_SQRT_2
    }
}

pub(crate) fn pack(standard: &[Complex64], order: usize) -> Vec<Complex64> {
    let mut packed = Vec::new();
    for sphere in standard.chunks_exact(modes(order)) {
        let helicities = |n: usize| mix([sphere[n], sphere[n + modes(order) / 2]]);
        for (l, m) in slots(order) {
            let up = helicities(l * (l + 1) + m - 1);
            let down = helicities(l * (l + 1) - m - 1);
            packed.extend([0, 1].map(|h| (up[h] + down[h]) * slot_factor(m)));
            packed.extend([0, 1].map(|h| (up[h] - down[h]) * Complex64::new(0.0, slot_factor(m))));
        }
    }
    packed
}

pub(crate) fn unpack(packed: &[Complex64], order: usize) -> Vec<Complex64> {
    let mut standard = vec![Complex64::ZERO; packed.len() / packed_len(order) * modes(order)];
    for (packed, sphere) in packed
        .chunks_exact(packed_len(order))
        .zip(standard.chunks_exact_mut(modes(order)))
    {
        for ((l, m), slot) in slots(order).zip(packed.chunks_exact(4)) {
            let factor = if m == 0 { 1.0 } else { slot_factor(m) };
            for (n, i) in [
                (l * (l + 1) + m - 1, -Complex64::I),
                (l * (l + 1) - m - 1, Complex64::I),
            ] {
                [sphere[n], sphere[n + modes(order) / 2]] =
                    mix([0, 1].map(|h| (slot[h] + i * slot[2 + h]) * factor));
            }
        }
    }
    standard
}

pub(crate) fn norm(values: &[Complex64]) -> f64 {
    let largest = values
        .iter()
        .map(|value| value.l1_norm())
        .fold(f64::MIN_POSITIVE, f64::max);
    largest
        * values
            .iter()
            .map(|value| (value / largest).norm_sqr())
            .sum::<f64>()
            .sqrt()
}

/// Re Σ ā·b
pub(crate) fn real_dot(a: &[Complex64], b: &[Complex64]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| a.re * b.re + a.im * b.im)
        .sum()
}

/// Appends records of `width` values each, in tiles of `lanes` records. Spare lanes are 0.
pub(crate) fn push_tiles<F: Real>(
    out: &mut Vec<F>,
    values: impl IntoIterator<Item = f64>,
    width: usize,
    lanes: usize,
) {
    let (mut first, mut lane, mut value) = (0, 0, 0);
    values.into_iter().for_each(|number| {
        if (lane, value) == (0, 0) {
            first = out.len();
            out.resize(first + width * lanes, F::narrow(0.0));
        }
        out[first + value * lanes + lane] = F::narrow(number);
        (lane, value) = if value + 1 < width {
            (lane, value + 1)
        } else {
            ((lane + 1) % lanes, 0)
        };
    });
}

pub(crate) fn tiles<F: Real>(
    values: impl IntoIterator<Item = f64>,
    width: usize,
    lanes: usize,
) -> Vec<F> {
    let mut out = Vec::new();
    push_tiles(&mut out, values, width, lanes);
    out
}

/// The real and imaginary parts of `values`, each over `scale`.
pub(crate) fn parts(values: &[Complex64], scale: f64) -> impl Iterator<Item = f64> + '_ {
    let factor = if scale > 0.0 { 1.0 / scale } else { 0.0 };
    values
        .iter()
        .flat_map(move |value| [value.re * factor, value.im * factor])
}

/// The `count` complex numbers of one record in tiles.
pub(crate) fn record<F: Real>(
    tiles: &[F],
    number: usize,
    count: usize,
    lanes: usize,
) -> impl Iterator<Item = Complex64> + '_ {
    let first = number / lanes * 2 * count * lanes + number % lanes;
    (0..count).map(move |k| {
        Complex64::new(
            tiles[first + 2 * k * lanes].widen(),
            tiles[first + (2 * k + 1) * lanes].widen(),
        )
    })
}
