//! Whitened waveforms from their coefficients.

use crate::model::{INSPIRAL_TERMS, LATER_TERMS};
use scicube_core::lanes::{any, total};
use scicube_core::math::{Complex, atan2, exp};
use scicube_core::prelude::*;

/// The vectors of one item.
pub const RUN: usize = 32;
/// A waveform's factors: the inspiral's, then those of the two later branches.
pub const FACTORS: usize = INSPIRAL_TERMS + 8;
/// Where the parts of a waveform's record start: its first and end bins, the number of its inspiral's
/// terms, its phase's joins and ring, and the fields of its envelope.
const SUPPORT: usize = 0;
const COUNT: usize = 2;
const JOINS: usize = 3;
const RING: usize = 5;
const ENVELOPE_JOINS: usize = 8;
const SPEED: usize = 10;
const EARLY: usize = 11;
const MIDDLE: usize = 21;
const LATE: usize = 26;
pub const RECORD: usize = 30;

/// The phase's terms and their factors, in turns. In f64 they are plain. In f32 both are integers
/// with 32 bits after the point, as two words, so that whole turns drop out of their products.
#[derive(CubeLaunch, CubeType)]
pub struct Series<F: Real, N: Size> {
    pub terms: Buffer<Vector<F, N>>,
    pub factors: Buffer<F>,
    pub term_words: Buffer<Vector<u32, N>>,
    pub factor_words: Buffer<u32>,
}

/// The sum of `count` factors from `first` times the terms that `order` lists, at one vector.
#[cube]
fn turns<F: Real, N: Size>(
    series: &Series<F, N>,
    order: &[u32],
    own: usize,
    first: usize,
    count: usize,
    at: usize,
    pitch: usize,
    #[comptime] is_fixed: bool,
) -> Vector<F, N> {
    let mut sum = constant::<F, N>(0.0);
    if is_fixed {
        let mut fraction = Vector::<u32, N>::new(0u32);
        for place in first..first + count {
            let (term, factor) = (2 * (order[place] as usize * pitch + at), 2 * (own + place));
            let (whole, part) = (
                Vector::<u32, N>::new(series.factor_words[factor]),
                Vector::<u32, N>::new(series.factor_words[factor + 1]),
            );
            let term_part = series.term_words[term + 1];
            fraction += whole * term_part + part * series.term_words[term] + part.mul_hi(term_part);
        }
        sum = Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(fraction))
            * constant::<F, N>(comptime!(0.5f64.powi(32)));
    } else {
        for place in first..first + count {
            sum = fma(
                Vector::new(series.factors[own + place]),
                series.terms[order[place] as usize * pitch + at],
                sum,
            );
        }
    }
    sum
}

/// The term of each of a waveform's factors.
pub fn order() -> Vec<u32> {
    (0..INSPIRAL_TERMS)
        .chain(LATER_TERMS.into_iter().flatten())
        .map(|term| term as u32)
        .collect()
}

#[cube]
fn field<F: Real, N: Size>(records: &[F], at: usize) -> Vector<F, N> {
    Vector::new(records[at])
}

#[cube]
fn polynomial<F: Real, N: Size>(
    records: &[F],
    first: usize,
    x: Vector<F, N>,
    #[comptime] count: usize,
) -> Vector<F, N> {
    let mut sum = field::<F, N>(records, first + count - 1);
    #[unroll]
    for done in 1..count {
        sum = fma(sum, x, field::<F, N>(records, first + count - 1 - done));
    }
    sum
}

/// B(x), as [`Envelope`](crate::model::Envelope) defines it.
#[cube]
fn envelope<F: Real, N: Size>(
    records: &[F],
    own: usize,
    x: Vector<F, N>,
    root: Vector<F, N>,
) -> Vector<F, N> {
    let (start, end) = (
        field::<F, N>(records, own + ENVELOPE_JOINS),
        field::<F, N>(records, own + ENVELOPE_JOINS + 1),
    );
    let mut value = polynomial::<F, N>(records, own + MIDDLE, (x - start) / (end - start), 5usize);
    if any::<N>(x.greater_equal(&end)) {
        let y =
            (x - field::<F, N>(records, own + LATE + 1)) * field::<F, N>(records, own + LATE + 2);
        let late = field::<F, N>(records, own + LATE)
            * exp::<F, N>(-y * field::<F, N>(records, own + LATE + 3))
            / fma(y, y, constant::<F, N>(1.0));
        value = select_many(x.less_than(&end), value, late);
    }
    if any::<N>(x.less_than(&start)) {
        value = select_many(
            x.less_than(&start),
            polynomial::<F, N>(
                records,
                own + EARLY,
                root * field::<F, N>(records, own + SPEED),
                10usize,
            ),
            value,
        );
    }
    value
}

/// weight·B·e^(−iΨ) in each cell of an axis, and the power in each item. An item is one waveform's
/// [`RUN`] vectors, `spread` apart. A cell that a waveform only partly covers gets that share of the power.
///
/// `cells` has x, ∛x, the weight, the first bin and the inverse width of all cells, `pitch` vectors each.
#[cube(launch)]
pub fn generate<F: Real, N: Size>(
    items: Items,
    series: &Series<F, N>,
    order: &Buffer<u32>,
    cells: &Buffer<Vector<F, N>>,
    records: &Buffer<F>,
    rows: &mut Buffer<Vector<F, N>>,
    powers: &mut Buffer<F>,
    pitch: u32,
    spread: u32,
    #[comptime] is_fixed: bool,
    #[comptime] has_mergers: bool,
) {
    let (pitch, spread, zero, one) = (
        pitch as usize,
        spread as usize,
        constant::<F, N>(0.0),
        constant::<F, N>(1.0),
    );
    for item in items.start()..items.end() {
        let (block, member, offset) = items.position(item);
        let (own, factors) = (member * RECORD, member * FACTORS);
        let mut power = zero;
        for at in range_stepped(
            block * spread * RUN + offset,
            min((block + 1) * spread * RUN, pitch),
            spread,
        ) {
            let (first_bin, per_width) = (cells[3 * pitch + at], cells[4 * pitch + at]);
            let cover = min(
                (field::<F, N>(records, own + SUPPORT + 1) - first_bin) * per_width,
                one,
            ) - max(
                (field::<F, N>(records, own + SUPPORT) - first_bin) * per_width,
                zero,
            );
            let mut value = Complex::<F, N>::new(zero, zero);
            if any::<N>(cover.greater_than(&zero)) {
                let (x, count) = (cells[at], usize::cast_from(records[own + COUNT]));
                let mut amplitude = cells[2 * pitch + at] * max(cover, zero).sqrt();
                let mut phase = zero;
                let (second, third) = (
                    field::<F, N>(records, own + JOINS),
                    field::<F, N>(records, own + JOINS + 1),
                );
                if any::<N>(x.less_than(&second)) {
                    phase =
                        turns::<F, N>(series, order, factors, 0usize, count, at, pitch, is_fixed);
                }
                if has_mergers {
                    if any::<N>(x.greater_equal(&second)) {
                        let mut later = zero;
                        if any::<N>(x.less_than(&third)) {
                            later = turns::<F, N>(
                                series,
                                order,
                                factors,
                                INSPIRAL_TERMS,
                                4usize,
                                at,
                                pitch,
                                is_fixed,
                            );
                        }
                        if any::<N>(x.greater_equal(&third)) {
                            let ring = atan2::<F, N>(
                                (x - field::<F, N>(records, own + RING + 1))
                                    * field::<F, N>(records, own + RING + 2),
                                one,
                            );
                            let last = turns::<F, N>(
                                series,
                                order,
                                factors,
                                comptime!(INSPIRAL_TERMS + 4),
                                4usize,
                                at,
                                pitch,
                                is_fixed,
                            );
                            later = select_many(
                                x.less_than(&third),
                                later,
                                fma(ring, field::<F, N>(records, own + RING), last),
                            );
                        }
                        phase = select_many(x.less_than(&second), phase, later);
                    }
                    amplitude *= envelope::<F, N>(records, own, x, cells[pitch + at]);
                }
                power = fma(amplitude, amplitude, power);
                value = Complex::<F, N>::unit_turns(-phase).scale(amplitude);
            }
            rows[2 * (member * pitch + at)] = value.re;
            rows[2 * (member * pitch + at) + 1] = value.im;
        }
        powers[item] = total::<F, N>(power);
    }
}
