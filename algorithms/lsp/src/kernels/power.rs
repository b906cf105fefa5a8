//! From the sums at one frequency to its standard power.

use super::inputs::{ENDS_BAND, Fit, Group, OF_TREND, Terms};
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

/// One frequency's sums, by slot.
#[derive(CubeType)]
struct Sums<F: Real, N: Size> {
    stored: View1<Complex<F, N>>,
    /// What turns a stored value into the sum.
    scale: F,
}

#[cube]
impl<F: Real, N: Size> Sums<F, N> {
    fn at(&self, slot: usize) -> Complex<F, N> {
        self.times(slot, F::new(1.0))
    }

    fn times(&self, slot: usize, factor: F) -> Complex<F, N> {
        self.stored[slot].scale(Vector::new(self.scale * factor))
    }

    /// W(mf) from m = 0, for the run whose slots start at `slot`.
    fn of_weights(
        &self,
        slot: usize,
        share: F,
        #[comptime] harmonics: usize,
    ) -> View1<Complex<F, N>> {
        let mut w = View1::<Complex<F, N>>::private(comptime!(2 * harmonics + 1));
        w[0] = Complex::<F, N>::real(Vector::new(share));
        for m in 0..comptime!(2 * harmonics) {
            w[m + 1] = self.at(slot + m);
        }
        w
    }

    /// The sum of the model's column `g`, among the harmonics whose slots start at `slot`.
    fn of_column(&self, slot: usize, g: usize) -> Vector<F, N> {
        let sum = self.at(slot + g.div_ceil(2) - 1);
        select(g % 2 == 1, sum.im, sum.re)
    }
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

/// The power at one `offset` in a group's tiles, from 0 to 1, or [`MARK`]. `slots` has the group's
/// sums by (slot, place). The values are scaled so that Σ w·y² = 1.
#[cube]
pub fn power<F: Real, N: Size>(
    fit: &Fit<F>,
    group: &Group,
    slots: &View2<Complex<F, N>>,
    offset: usize,
) -> Vector<F, N> {
    let terms = comptime!(fit.terms);
    let sums = Sums::<F, N> {
        stored: slots.column(fit.places[offset]),
        scale: fit.scales[offset],
    };
    let shares = &fit.shares[group.shares..group.shares + group.runs];
    if comptime!(terms.is_one_sinusoid()) {
        one_sinusoid::<F, N>(&sums, shares, fit.least_eigenvalue, terms)
    } else if comptime!(terms.is_pooled) {
        let roles = &fit.roles[group.bounds..group.bounds + group.runs];
        pooled_terms::<F, N>(&sums, shares, roles, fit.least_eigenvalue, terms)
    } else {
        many_terms::<F, N>(&sums, shares, (fit.base_ridge, fit.band_ridge), terms)
    }
}

/// Over the bands, Σ 2(a|Y|² − Re(z̄Y²)) / (a² − |z|²), with each band's weights scaled to a sum of
/// 1. With a floating mean a = 1 − |W(f)|² and z = W(2f) − W(f)²; without, a = 1 and z = W(2f).
/// For one band, this is eq. 5 of Zechmeister and Kürster 2009, A&A 496, 577.
#[cube]
fn one_sinusoid<F: Real, N: Size>(
    sums: &Sums<F, N>,
    shares: &[F],
    least_eigenvalue: F,
    #[comptime] terms: Terms,
) -> Vector<F, N> {
    let zero = constant::<F, N>(0.0);
    let one = constant::<F, N>(1.0);
    let mut total = zero;
    let mut marks = zero;
    let is_one_run = comptime!(terms.is_one_run);
    for band in 0..select(is_one_run, 1usize, shares.len()) {
        let per_weight = select(is_one_run, F::new(1.0), F::new(1.0) / shares[band]);
        let y = sums.at(3 * band + 2);
        let mut z = sums.times(3 * band + 1, per_weight);
        let mut a = one;
        if comptime!(terms.first == 0) {
            let w = sums.times(3 * band, per_weight);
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
        let margin = a - larger::<F, N>(pivot_needed::<F, N>(power), Vector::new(least_eigenvalue))
            * constant(2.0);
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
fn product<F: Real, N: Size>(w: &[Vector<F, N>], g: usize, h: usize) -> Vector<F, N> {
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

/// Adds one band's sums to the normal `matrix`, which is stored by columns with the right side as its
/// last row. It overwrites the band's own columns, and adds to the shared ones.
///
/// Where a column is both a band's own and shared, the band's unknown is their sum, and the shared
/// one only ties the bands together through the ridge. That is the same fit, without pivots of size λ.
#[cube]
fn add_band<F: Real, N: Size>(
    matrix: &mut Array<Vector<F, N>>,
    sums: &Sums<F, N>,
    shares: &[F],
    band: usize,
    ridges: (F, F),
    #[comptime] terms: Terms,
) {
    let zero = constant::<F, N>(0.0);
    let own = comptime!(terms.own - terms.first);
    let size = comptime!(terms.columns() + 1);
    let harmonics = comptime!(terms.harmonics);
    let ridge = Vector::<F, N>::new(ridges.1);
    let per_band = constant::<F, N>(1.0) / Vector::cast_from(shares.len());
    let slot = band * comptime!(terms.slots());
    let base_ridge = Vector::<F, N>::new(ridges.0) * per_band;
    let w = sums.of_weights(slot, shares[band], harmonics);
    for column in 0..comptime!(size - 1) {
        let g = model_column(column, terms);
        let is_tie = column >= own && g < own;
        for row in column..comptime!(size - 1) {
            let h = model_column(row, terms);
            let mut entry = product::<F, N>(w.as_slice(), g, h);
            if comptime!(terms.shared > 0) {
                if is_tie || (row >= own && h < own) {
                    entry = select(
                        g == h,
                        select(is_tie, per_band, -(ridge * per_band).sqrt()),
                        zero,
                    );
                }
                if column >= own {
                    entry += matrix[column * size + row];
                    if row == column {
                        entry += select(is_tie, base_ridge * per_band / ridge, base_ridge);
                    }
                } else if row == column {
                    entry += ridge;
                }
            }
            matrix[column * size + row] = entry;
        }
        // The values are centred, so the constant's right side is 0.
        let right = select(
            g == 0 || is_tie,
            zero,
            sums.of_column(slot + comptime!(2 * harmonics), g),
        );
        let at = column * size + comptime!(size - 1);
        matrix[at] = right + select(column < own, zero, matrix[at]);
    }
}

/// The model's column for a column of the matrix, which has a band's own and then the shared ones.
#[cube]
fn model_column(column: usize, #[comptime] terms: Terms) -> usize {
    let own = comptime!(terms.own - terms.first);
    select(
        column < own,
        column + comptime!(terms.first),
        max(column, own) - own,
    )
}

/// r′G⁻¹r for the normal matrix G and the right side r, by eliminating each band's own columns and
/// then the shared ones. The model is that of VanderPlas and Ivezić 2015, ApJ 812, 18.
#[cube]
fn many_terms<F: Real, N: Size>(
    sums: &Sums<F, N>,
    shares: &[F],
    ridges: (F, F),
    #[comptime] terms: Terms,
) -> Vector<F, N> {
    let own = comptime!(terms.own - terms.first);
    let size = comptime!(terms.columns() + 1);
    let last = comptime!(size - 1);
    let mut matrix = Array::<Vector<F, N>>::new(comptime!(size * size));
    let mut least = constant::<F, N>(1.0);
    let mut gain = constant::<F, N>(0.0);
    for band in 0..shares.len() {
        add_band::<F, N>(&mut matrix, sums, shares, band, ridges, terms);
        least = min(
            least,
            eliminate::<F, N>(&mut matrix, 0usize, own, shares[band], size),
        );
        let squares = squared_unknowns::<F, N>(&mut matrix, 0usize, own, size);
        gain = fma(squares, Vector::new(shares[band]), gain);
    }
    if comptime!(terms.shared > 0) {
        least = min(
            least,
            eliminate::<F, N>(&mut matrix, own, last, F::new(1.0), size),
        );
        gain += squared_unknowns::<F, N>(&mut matrix, own, last, size);
    }
    trusted::<F, N>(-matrix[comptime!(size * size - 1)], least, gain)
}

/// The power, or [`MARK`], from the least pivot and Σx².
#[cube]
fn trusted<F: Real, N: Size>(
    power: Vector<F, N>,
    least: Vector<F, N>,
    gain: Vector<F, N>,
) -> Vector<F, N> {
    let floor = constant::<F, N>(comptime!(least_pivot(F::PRECISION)));
    let is_trusted = least
        .greater_than(&floor)
        .vec_and((gain * floor).less_than(&constant::<F, N>(0.2)));
    select_many(
        is_trusted,
        min(power, constant::<F, N>(1.0)),
        constant::<F, N>(MARK),
    )
}

/// r′G⁻¹r over the bands, for sinusoids that are fitted along with offsets and a trend. Those columns q
/// are orthonormal and the values have no part along them, so G = Σ w·x·x′ − Σ_q (Σ w·q·x)(Σ w·q·x)′ for
/// the sines and cosines x. This is the base model of Baluev 2008, MNRAS 385, 1279.
#[cube]
fn pooled_terms<F: Real, N: Size>(
    sums: &Sums<F, N>,
    shares: &[F],
    roles: &[u32],
    least_eigenvalue: F,
    #[comptime] terms: Terms,
) -> Vector<F, N> {
    let zero = constant::<F, N>(0.0);
    let waves = comptime!(2 * terms.harmonics);
    let size = comptime!(waves + 1);
    let mut matrix = Array::<Vector<F, N>>::new(comptime!(size * size));
    let mut least = constant::<F, N>(1.0);
    let mut gain = zero;
    let mut share = F::new(0.0);
    for at in 0..comptime!(size * size) {
        matrix[at] = zero;
    }
    for run in 0..shares.len() {
        let slot = run * comptime!(terms.slots());
        let is_trend = roles[run] & OF_TREND != 0;
        if !is_trend {
            let w = sums.of_weights(slot, shares[run], comptime!(terms.harmonics));
            for column in 0..waves {
                for row in column..waves {
                    matrix[column * size + row] +=
                        product::<F, N>(w.as_slice(), column + 1, row + 1);
                }
                matrix[column * size + waves] += sums.of_column(slot + waves, column + 1);
            }
            share += shares[run];
        }
        if comptime!(terms.first == 0) {
            let first = slot + select(is_trend, waves, 0usize);
            for column in 0..waves {
                let along =
                    sums.of_column(first, column + 1) * Vector::new(F::new(1.0) / shares[run]);
                for row in column..waves {
                    matrix[column * size + row] -= along * sums.of_column(first, row + 1);
                }
            }
        }
        if roles[run] & ENDS_BAND != 0 {
            least = min(
                least,
                eliminate::<F, N>(&mut matrix, 0usize, waves, share, size),
            );
            let squares = squared_unknowns::<F, N>(&mut matrix, 0usize, waves, size);
            gain = fma(squares, Vector::new(share), gain);
            share = F::new(0.0);
            for at in 0..comptime!(waves * size) {
                matrix[at] = zero;
            }
        }
    }
    // For one sinusoid, the least eigenvalue is over half the least pivot.
    let is_regular = least.greater_than(&Vector::new(least_eigenvalue + least_eigenvalue));
    trusted::<F, N>(
        -matrix[comptime!(size * size - 1)],
        select_many(is_regular, least, zero),
        gain,
    )
}

/// The powers of `sums`, which are by (group, slot, place). An item is one vector of frequencies.
#[cube(launch)]
pub fn powers<F: Real, N: Size>(
    items: Items,
    groups: &View1<Group>,
    fit: &Fit<F>,
    sums: &View3<Complex<F, N>>,
    out: &mut View2<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, number, offset) = items.position(item);
        let group = groups[number];
        out[(group.out, offset)] = power::<F, N>(fit, &group, &sums.row(number), offset);
    }
}
