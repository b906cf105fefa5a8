//! From the sums at one frequency to its standard power.

use super::inputs::{Group, Terms};
use scicube_core::lanes::larger;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// In place of a power whose fit is too ill-conditioned to trust; the host redoes those.
pub const MARK: f64 = 2.0;

/// An error in the sums enters a power P times Σx², for the fitted coefficients x. That is at most
/// P/L, for the normal matrix's least eigenvalue L. One sinusoid is trusted if L exceeds this times
/// 1 + 10P; more terms, if every pivot exceeds this and Σx² is under a fifth of its inverse.
const fn least_pivot(precision: Precision) -> f64 {
    if matches!(precision, Precision::F32) {
        4e-3
    } else {
        3e-4
    }
}

/// Where one frequency's sums are.
#[derive(CubeType)]
pub struct Bin<F: Real> {
    /// The place of the first slot's sum, and the distance to the next slot's, in complex numbers.
    pub at: usize,
    pub stride: usize,
    /// What turns a stored value into the sum.
    pub scale: F,
}

#[cube]
fn sum<F: Real, N: Size>(
    sums: &[Vector<F, N>],
    bin: &Bin<F>,
    slot: usize,
    scale: F,
) -> Complex<F, N> {
    let at = 2 * (bin.at + slot * bin.stride);
    Complex::<F, N>::new(sums[at], sums[at + 1]).scale(Vector::new(bin.scale * scale))
}

#[cube]
fn pivot_needed<F: Real, N: Size>(power: Vector<F, N>) -> Vector<F, N> {
    let least = comptime!(least_pivot(F::PRECISION));
    fma(
        power,
        constant::<F, N>(comptime!(10.0 * least)),
        constant::<F, N>(least),
    )
}

/// The power, from 0 to 1, or [`MARK`]. The values are scaled so that Σ w·y² = 1.
#[cube]
pub fn power<F: Real, N: Size>(
    sums: &[Vector<F, N>],
    bin: &Bin<F>,
    group: &Group,
    shares: &[F],
    #[comptime] terms: Terms,
) -> Vector<F, N> {
    if comptime!(terms.is_one_sinusoid()) {
        one_sinusoid::<F, N>(sums, bin, group, shares, comptime!(terms.first == 0))
    } else {
        many_terms::<F, N>(sums, bin, group, shares, terms)
    }
}

/// Over the bands, Σ 2(a|Y|² − Re(z̄Y²)) / (a² − |z|²), with each band's weights scaled to a sum of
/// 1. With a floating mean a = 1 − |W(f)|² and z = W(2f) − W(f)²; without, a = 1 and z = W(2f).
#[cube]
fn one_sinusoid<F: Real, N: Size>(
    sums: &[Vector<F, N>],
    bin: &Bin<F>,
    group: &Group,
    shares: &[F],
    #[comptime] fit_mean: bool,
) -> Vector<F, N> {
    let (zero, one, two) = (
        constant::<F, N>(0.0),
        constant::<F, N>(1.0),
        constant::<F, N>(2.0),
    );
    let mut total = zero;
    let mut marks = zero;
    for band in 0..group.bands {
        let per_weight = F::from_int(1) / shares[group.shares + band];
        let y = sum::<F, N>(sums, bin, 3 * band + 2, F::from_int(1));
        let mut z = sum::<F, N>(sums, bin, 3 * band + 1, per_weight);
        let mut a = one;
        if fit_mean {
            let w = sum::<F, N>(sums, bin, 3 * band, per_weight);
            a -= w.norm_sqr();
            z = z - w * w;
        }
        let square = y * y;
        let drop = a * y.norm_sqr() - fma(z.re, square.re, z.im * square.im);
        let determinant = larger::<F, N>(a * a - z.norm_sqr(), constant::<F, N>(1e-20));
        let power = larger::<F, N>(
            drop * Vector::new(per_weight + per_weight) / determinant,
            zero,
        );
        // The least eigenvalue is (a − |z|)/2.
        let margin = a - two * pivot_needed::<F, N>(power);
        marks = select_many(
            (margin * margin.abs()).greater_than(&z.norm_sqr()),
            marks,
            constant::<F, N>(MARK),
        );
        total += power;
    }
    larger::<F, N>(select_many(total.less_than(&one), total, one), marks)
}

/// Σ w·g·h for two columns, from `w`, which holds the real and imaginary parts of W(mf) from m = 0.
#[cube]
fn product<F: Real, N: Size>(w: &Array<Vector<F, N>>, g: usize, h: usize) -> Vector<F, N> {
    let (high, low) = (max(g, h), min(g, h));
    let (gap, total) = (
        high.div_ceil(2) - low.div_ceil(2),
        high.div_ceil(2) + low.div_ceil(2),
    );
    // Like columns take real parts, and a sine with a cosine takes imaginary ones.
    let part = (high + low) % 2;
    let half = F::new(0.5);
    let of_gap = select(high % 2 == 0 && low % 2 == 1, -half, half);
    let of_total = select(high % 2 == 1 && low % 2 == 1, -half, half);
    fma(
        w[2 * gap + part],
        Vector::new(of_gap),
        w[2 * total + part] * Vector::new(of_total),
    )
}

/// Eliminates the columns `from..to` of the lower triangle `matrix`, and gives the least pivot.
#[cube]
fn eliminate<F: Real, N: Size>(
    matrix: &mut Array<Vector<F, N>>,
    from: usize,
    to: usize,
    share: F,
    #[comptime] size: usize,
) -> Vector<F, N> {
    let mut least = Vector::<F, N>::new(share);
    let floor = least * constant::<F, N>(comptime!(0.5 * least_pivot(F::PRECISION)));
    for column in from..to {
        let pivot = larger::<F, N>(matrix[column * size + column], floor);
        matrix[column * size + column] = pivot;
        least = select_many(pivot.less_than(&least), pivot, least);
        let inverse = constant::<F, N>(-1.0) / pivot;
        for row in column + 1..size {
            let factor = matrix[column * size + row] * inverse;
            for other in row..size {
                matrix[row * size + other] = fma(
                    factor,
                    matrix[column * size + other],
                    matrix[row * size + other],
                );
            }
        }
    }
    least / Vector::new(share)
}

/// Σx² over the unknowns `from..to` after their elimination, with any later ones held at 0.
#[cube]
fn squared_unknowns<F: Real, N: Size>(
    matrix: &mut Array<Vector<F, N>>,
    from: usize,
    to: usize,
    #[comptime] size: usize,
) -> Vector<F, N> {
    let mut total = constant::<F, N>(0.0);
    for done in 0..to - from {
        let column = to - 1 - done;
        let mut rest = matrix[column * size + size - 1];
        for row in column + 1..to {
            rest = fma(
                -matrix[column * size + row],
                matrix[row * size + size - 1],
                rest,
            );
        }
        let unknown = rest / matrix[column * size + column];
        matrix[column * size + size - 1] = unknown;
        total = fma(unknown, unknown, total);
    }
    total
}

/// r′G⁻¹r for the normal matrix G and the right side r, by eliminating each band's own columns and
/// then the shared ones. `matrix` is stored by columns, with r as its last row.
///
/// Where a column is both a band's own and shared, the band's unknown is their sum, and the shared
/// one only tethers the bands through the ridge. That is the same fit, without pivots of size λ.
#[cube]
fn many_terms<F: Real, N: Size>(
    sums: &[Vector<F, N>],
    bin: &Bin<F>,
    group: &Group,
    shares: &[F],
    #[comptime] terms: Terms,
) -> Vector<F, N> {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    let own = comptime!(terms.own - terms.first);
    let size = comptime!(terms.columns() + 1);
    let harmonics = comptime!(terms.harmonics);
    let mut matrix = Array::<Vector<F, N>>::new(comptime!(size * size));
    let mut w = Array::<Vector<F, N>>::new(comptime!(4 * harmonics + 2));
    for entry in comptime!(own * size)..comptime!(size * size) {
        matrix[entry] = zero;
    }
    let ridge = constant::<F, N>(comptime!(terms.ridge()));
    let per_band = one / Vector::new(F::cast_from(group.bands));
    let mut least = one;
    let mut gain = zero;
    for band in 0..group.bands {
        let (share, slot) = (shares[group.shares + band], band * comptime!(terms.slots()));
        w[0] = Vector::new(share);
        w[1] = zero;
        for m in 0..comptime!(2 * harmonics) {
            let value = sum::<F, N>(sums, bin, slot + m, F::from_int(1));
            w[2 * m + 2] = value.re;
            w[2 * m + 3] = value.im;
        }
        for column in 0..comptime!(size - 1) {
            let g = select(
                column < own,
                column + comptime!(terms.first),
                max(column, own) - own,
            );
            let tethers = column >= own && g < own;
            for row in column..comptime!(size - 1) {
                let h = select(row < own, row + comptime!(terms.first), max(row, own) - own);
                let mut entry = product::<F, N>(&w, g, h);
                if comptime!(terms.shared > 0) {
                    if tethers || (row >= own && h < own) {
                        entry = select(
                            g == h,
                            select(tethers, per_band, -(ridge * per_band).sqrt()),
                            zero,
                        );
                    }
                    if column >= own {
                        entry += matrix[column * size + row];
                    } else if row == column {
                        entry += ridge;
                    }
                }
                matrix[column * size + row] = entry;
            }
            // The values are centred, so the constant's right side is 0.
            let y = sum::<F, N>(
                sums,
                bin,
                slot + comptime!(2 * harmonics - 1) + g.div_ceil(2),
                F::from_int(1),
            );
            let right = select(g == 0 || tethers, zero, select(g % 2 == 1, y.im, y.re));
            let at = column * size + comptime!(size - 1);
            matrix[at] = right + select(column < own, zero, matrix[at]);
        }
        least = min(
            least,
            eliminate::<F, N>(&mut matrix, 0usize, own, share, size),
        );
        gain = fma(
            squared_unknowns::<F, N>(&mut matrix, 0usize, own, size),
            Vector::new(share),
            gain,
        );
    }
    if comptime!(terms.shared > 0) {
        least = min(
            least,
            eliminate::<F, N>(&mut matrix, own, comptime!(size - 1), F::from_int(1), size),
        );
        gain += squared_unknowns::<F, N>(&mut matrix, own, comptime!(size - 1), size);
    }
    let power = min(-matrix[comptime!(size * size - 1)], one);
    let floor = constant::<F, N>(comptime!(least_pivot(F::PRECISION)));
    let is_trusted = least
        .greater_than(&floor)
        .vec_and((gain * floor).less_than(&constant::<F, N>(0.2)));
    select_many(is_trusted, power, constant::<F, N>(MARK))
}

/// The powers of sums that another kernel left in memory; an item is one vector of frequencies.
/// `places` and `scales` say where each frequency of a tile is in a slot, and its factor.
#[cube(launch)]
pub fn powers<F: Real, N: Size>(
    items: Items,
    groups: &Buffer<u32>,
    shares: &Buffer<F>,
    sums: &Buffer<Vector<F, N>>,
    places: &Buffer<u32>,
    scales: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
    tile: u32,
    stride: u32,
    slots: u32,
    #[comptime] terms: Terms,
) {
    for item in items.start()..items.end() {
        let (_, number, offset) = items.position(item);
        let group = Group::read(groups, number);
        let bin = Bin::<F> {
            at: number * (slots * stride) as usize + places[offset] as usize,
            stride: stride as usize,
            scale: scales[offset],
        };
        out[group.out * tile as usize + offset] = power::<F, N>(sums, &bin, &group, shares, terms);
    }
}
