//! Wigner's dˡ(θ), which rotates spherical waves about y.

use crate::Complex64;
use crate::basis::mode;
use crate::light::Frame;
use crate::limits::MOST_BEAM_ORDER;
use std::sync::LazyLock;

/// √n and ln n!, for every sum of a degree and an m.
static TABLE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
    let entry = |ln_factorial: &mut f64, n: usize| {
        *ln_factorial += (n.max(1) as f64).ln();
        Some(((n as f64).sqrt(), *ln_factorial))
    };
    (0..=2 * MOST_BEAM_ORDER + 2).scan(0.0, entry).collect()
});

/// Calls `visit` with l and dˡₘₙ(θ) for l from max(|m|, |n|, 1) to `order`, where `polar` is e^(iθ).
/// The recurrence is that of Mishchenko, Travis and Lacis 2002, eqs. B.22 to B.24.
pub(crate) fn wigner_d(
    polar: Complex64,
    [m, n]: [isize; 2],
    order: usize,
    mut visit: impl FnMut(usize, f64),
) {
    let table = &**TABLE;
    let larger = (0.5 + 0.5 * polar.re.abs()).sqrt();
    let smaller = 0.5 * polar.im / larger;
    let (cosine, sine) = match polar.re >= 0.0 {
        true => (larger, smaller),
        false => (smaller, larger),
    };
    let (apart, together) = (m.abs_diff(n), (m + n).unsigned_abs());
    let first = (apart + together) / 2;
    let sign = if m > n && apart % 2 == 1 { -1.0 } else { 1.0 };
    let binomial = (0.5 * (table[2 * first].1 - table[apart].1 - table[together].1)).exp();
    let mut value = sign * binomial * sine.powi(apart as i32) * cosine.powi(together as i32);
    let (mut below, mut root) = (0.0, 0.0);
    let (product, m, n) = ((m * n) as f64, m.unsigned_abs(), n.unsigned_abs());
    for l in first..=order {
        if l == 0 {
            (below, value) = (value, polar.re);
            root = 1.0;
            continue;
        }
        visit(l, value);
        let next =
            table[l + 1 - m].0 * table[l + 1 + m].0 * table[l + 1 - n].0 * table[l + 1 + n].0;
        let l = l as f64;
        let above = (2.0 * l + 1.0) * (l * (l + 1.0) * polar.re - product) * value
            - (l + 1.0) * root * below;
        (below, value, root) = (value, above * (l * next).recip(), next);
    }
}

/// Calls `visit` with the row, the column and the value of each entry of Dˡₘₙ = e^(−imφ)·dˡₘₙ(θ).
fn rotation(frame: Frame, order: usize, mut visit: impl FnMut(usize, usize, Complex64)) {
    for m in signed(order) {
        let phase = frame.azimuth.powi(-m as i32);
        // At θ = 0 it is diagonal.
        for n in signed(order).filter(|&n| n == m || frame.polar != Complex64::ONE) {
            wigner_d(frame.polar, [m, n], order, |l, d| {
                visit(mode(l, m), mode(l, n), phase * d)
            });
        }
    }
}

/// Helicities about the axes of `frame`, as those about x, y and z.
pub(crate) fn from_frame(
    waves: &[[Complex64; 2]],
    frame: Frame,
    order: usize,
) -> Vec<[Complex64; 2]> {
    let mut turned = vec![[Complex64::ZERO; 2]; waves.len()];
    rotation(frame, order, |row, column, entry| {
        (0..2).for_each(|h| turned[row][h] += waves[column][h] * entry)
    });
    turned
}

/// The other way.
pub(crate) fn to_frame(
    waves: &[[Complex64; 2]],
    frame: Frame,
    order: usize,
) -> Vec<[Complex64; 2]> {
    let mut turned = vec![[Complex64::ZERO; 2]; waves.len()];
    rotation(frame, order, |row, column, entry| {
        (0..2).for_each(|h| turned[column][h] += waves[row][h] * entry.conj())
    });
    turned
}

/// Every m from −`highest` to `highest`.
pub(crate) fn signed(highest: usize) -> std::ops::RangeInclusive<isize> {
    -(highest as isize)..=highest as isize
}
