//! Whitened waveforms from their coefficients. x is the frequency over the grid's unit.

use crate::model::{INSPIRAL_TERMS, LATER_COUNT, LATER_TERMS, PHENOMD_LATER_COUNT};
use scicube_core::lanes::{any, total};
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use std::ops::Range;

/// The vectors of one item.
pub const RUN: usize = 32;
/// A waveform's factors of the phase: the inspiral's, then those of the two later branches.
pub const FACTORS: usize = INSPIRAL_TERMS + 2 * LATER_COUNT;
/// The coefficients of the amplitude's two polynomials: the inspiral's, then the intermediate one's.
const INSPIRAL_POWERS: usize = 10;
const INTERMEDIATE_POWERS: usize = 5;
pub const POWERS: usize = INSPIRAL_POWERS + INTERMEDIATE_POWERS;

record! {
    /// `N` cells of the frequency axis.
    pub struct Cell<F: Real, N: Size> {
        x: Vector<F, N>,
        cube_root: Vector<F, N>,
        /// The root of the cell's share of ∫f^(−7/3)/Sₙ·df.
        weight: Vector<F, N>,
        first_bin: Vector<F, N>,
        inverse_width: Vector<F, N>,
    }
}

record! {
    /// A factor `height` on a function of y = (x − `centre`)·`sharpness`.
    pub struct Ringdown<F: Real> {
        height: F,
        centre: F,
        sharpness: F,
    }
}

record! {
    /// The x at which the intermediate branch starts, and that at which the merger and ringdown do.
    pub struct Joins<F: Real> {
        intermediate: F,
        merger: F,
    }
}

record! {
    pub struct Waveform<F: Real> {
        first_bin: F,
        end_bin: F,
        inspiral_terms: F,
        phase_joins: Joins<F>,
        phase_ringdown: Ringdown<F>,
        intermediate_ringdown: Ringdown<F>,
        amplitude_joins: Joins<F>,
        /// The orbital speed at x = 1.
        speed: F,
        amplitude_ringdown: Ringdown<F>,
        decay: F,
        /// 1 if the intermediate amplitude is the reciprocal of its polynomial, and 0 if not.
        is_reciprocal: F,
    }
}

/// The phase's terms, by cell, and their factors, by waveform, in turns. In f64 they are plain. In f32
/// both are a word before the point and a word after it, so that whole turns drop out of their products.
#[derive(CubeLaunch, CubeType)]
pub struct Series<F: Real, N: Size> {
    pub terms: View2<Vector<F, N>>,
    pub factors: View2<F>,
    pub term_words: View2<(Vector<u32, N>, Vector<u32, N>)>,
    pub factor_words: View2<(u32, u32)>,
}

/// The waveforms of one launch.
#[derive(CubeLaunch, CubeType)]
pub struct Models<F: Real, N: Size> {
    pub waveforms: View1<Waveform<F>>,
    pub series: Series<F, N>,
    pub polynomials: View2<F>,
    #[cube(comptime)]
    pub has_mergers: bool,
    #[cube(comptime)]
    pub has_phenomx: bool,
}

/// Σ factor·term, in whichever form `F` takes.
#[derive(CubeType, CubeTypeMut)]
struct SeriesSum<F: Real, N: Size> {
    plain: Vector<F, N>,
    fraction: Vector<u32, N>,
}

#[cube]
impl<F: Real, N: Size> SeriesSum<F, N> {
    fn zero() -> Self {
        SeriesSum::<F, N> {
            plain: constant::<F, N>(0.0),
            fraction: Vector::new(0u32),
        }
    }

    fn include(&mut self, series: &Series<F, N>, factor: (usize, usize), term: (usize, usize)) {
        if comptime!(F::PRECISION == Precision::F32) {
            let (whole, part) = series.factor_words[factor];
            let (whole, part) = (Vector::<u32, N>::new(whole), Vector::<u32, N>::new(part));
            let (term_whole, term_part) = series.term_words[term];
            self.fraction += whole * term_part + part * term_whole + part.mul_hi(term_part);
        } else {
            let factor = Vector::new(series.factors[factor]);
            self.plain = fma(factor, series.terms[term], self.plain);
        }
    }

    fn turns(&self) -> Vector<F, N> {
        if comptime!(F::PRECISION == Precision::F32) {
            Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(self.fraction))
                * constant::<F, N>(comptime!(0.5f64.powi(32)))
        } else {
            self.plain
        }
    }
}

/// The series of the intermediate branch (0) or of the merger (1).
#[cube]
fn later_series<F: Real, N: Size>(
    models: &Models<F, N>,
    member: usize,
    at: usize,
    #[comptime] branch: usize,
) -> Vector<F, N> {
    let count = comptime!(if models.has_phenomx {
        LATER_COUNT
    } else {
        PHENOMD_LATER_COUNT
    });
    let mut sum = SeriesSum::<F, N>::zero();
    #[unroll]
    for place in 0..count {
        let factor = comptime!(INSPIRAL_TERMS + LATER_COUNT * branch + place).runtime();
        let term = comptime!(LATER_TERMS[branch][place]).runtime();
        sum.include(&models.series, (member, factor), (term, at));
    }
    sum.turns()
}

/// Ψ(x) in turns: a series in each branch, and an arctangent in the last (Khan et al. 2016, eqs. 28, 16 and 14).
/// IMRPhenomXAS has one in the intermediate branch too (Pratten et al. 2020, section VII).
#[cube]
#[allow(
    clippy::collapsible_if,
    reason = "the outer test is made at compile time"
)]
fn phase<F: Real, N: Size>(
    models: &Models<F, N>,
    member: usize,
    at: usize,
    x: Vector<F, N>,
) -> Vector<F, N> {
    let (waveform, series) = (models.waveforms[member], &models.series);
    let is_inspiral = x.less_than(&Vector::new(waveform.phase_joins.intermediate));
    let mut inspiral = SeriesSum::<F, N>::zero();
    if any::<N>(is_inspiral) {
        for term in 0..usize::cast_from(waveform.inspiral_terms) {
            inspiral.include(series, (member, term), (term, at));
        }
    }
    let mut turns = inspiral.turns();
    if comptime!(models.has_mergers) {
        if any::<N>(x.greater_equal(&Vector::new(waveform.phase_joins.intermediate))) {
            let merger = Vector::<F, N>::new(waveform.phase_joins.merger);
            let mut later = constant::<F, N>(0.0);
            if any::<N>(x.less_than(&merger)) {
                later = later_series::<F, N>(models, member, at, 0usize);
                if comptime!(models.has_phenomx) {
                    later += arctangent::<F, N>(waveform.intermediate_ringdown, x);
                }
            }
            if any::<N>(x.greater_equal(&merger)) {
                let last = later_series::<F, N>(models, member, at, 1usize)
                    + arctangent::<F, N>(waveform.phase_ringdown, x);
                later = select_many(x.less_than(&merger), later, last);
            }
            turns = select_many(is_inspiral, turns, later);
        }
    }
    turns
}

/// y
#[cube]
fn detuning<F: Real, N: Size>(ringdown: Ringdown<F>, x: Vector<F, N>) -> Vector<F, N> {
    (x - Vector::new(ringdown.centre)) * Vector::new(ringdown.sharpness)
}

/// `height`·atan y
#[cube]
fn arctangent<F: Real, N: Size>(ringdown: Ringdown<F>, x: Vector<F, N>) -> Vector<F, N> {
    atan2::<F, N>(detuning::<F, N>(ringdown, x), constant::<F, N>(1.0))
        * Vector::new(ringdown.height)
}

#[cube]
fn polynomial<F: Real, N: Size>(
    coefficients: &View1<F>,
    x: Vector<F, N>,
    #[comptime] powers: Range<usize>,
) -> Vector<F, N> {
    let mut sum = Vector::<F, N>::new(coefficients[comptime!(powers.end - 1)]);
    #[unroll]
    for done in 1..comptime!(powers.len()) {
        let coefficient = coefficients[comptime!(powers.end - 1 - done)];
        sum = fma(sum, x, Vector::new(coefficient));
    }
    sum
}

/// B(x), as [`Envelope`](crate::model::Envelope) defines it (Khan et al. 2016, eqs. 30, 21 and 19;
/// Pratten et al. 2020, section VI).
#[cube]
#[allow(
    clippy::collapsible_if,
    reason = "the outer test is made at compile time"
)]
fn envelope<F: Real, N: Size>(
    models: &Models<F, N>,
    member: usize,
    cell: Cell<F, N>,
) -> Vector<F, N> {
    let (waveform, coefficients) = (models.waveforms[member], models.polynomials.row(member));
    let start = Vector::<F, N>::new(waveform.amplitude_joins.intermediate);
    let end = Vector::<F, N>::new(waveform.amplitude_joins.merger);
    let share = (cell.x - start) / (end - start);
    let mut value = polynomial::<F, N>(&coefficients, share, comptime!(INSPIRAL_POWERS..POWERS));
    if comptime!(models.has_phenomx) {
        if waveform.is_reciprocal > F::new(0.5) {
            value = cell.x * cell.cube_root.sqrt() / value;
        }
    }
    if any::<N>(cell.x.greater_equal(&end)) {
        let y = detuning::<F, N>(waveform.amplitude_ringdown, cell.x);
        let late = Vector::new(waveform.amplitude_ringdown.height)
            * exp::<F, N>(-y * Vector::new(waveform.decay))
            / fma(y, y, constant::<F, N>(1.0));
        value = select_many(cell.x.less_than(&end), value, late);
    }
    if any::<N>(cell.x.less_than(&start)) {
        let speed = cell.cube_root * Vector::new(waveform.speed);
        let early = polynomial::<F, N>(&coefficients, speed, comptime!(0..INSPIRAL_POWERS));
        value = select_many(cell.x.less_than(&start), early, value);
    }
    value
}

/// weight·B·e^(−iΨ) in each cell, and the power in each item. An item is one waveform's [`RUN`]
/// vectors, `stride` apart. A cell that a waveform only partly covers gets that share of the power.
#[cube(launch)]
pub fn generate<F: Real, N: Size>(
    items: Items,
    models: &Models<F, N>,
    cells: &View1<Cell<F, N>>,
    stride: usize,
    rows: &mut View2<Complex<F, N>>,
    powers: &mut Buffer<F>,
) {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    for item in items.start()..items.end() {
        let (block, member, offset) = items.position(item);
        let (waveform, start) = (models.waveforms[member], block * stride * RUN);
        let mut power = zero;
        for at in range_stepped(
            start + offset,
            min(start + stride * RUN, cells.len()),
            stride,
        ) {
            let cell = cells[at];
            let from = (Vector::new(waveform.first_bin) - cell.first_bin) * cell.inverse_width;
            let to = (Vector::new(waveform.end_bin) - cell.first_bin) * cell.inverse_width;
            let cover = min(to, one) - max(from, zero);
            let mut value = Complex::<F, N>::zero();
            if any::<N>(cover.greater_than(&zero)) {
                let mut amplitude = cell.weight * max(cover, zero).sqrt();
                let turns = phase::<F, N>(models, member, at, cell.x);
                if comptime!(models.has_mergers) {
                    amplitude *= envelope::<F, N>(models, member, cell);
                }
                power = fma(amplitude, amplitude, power);
                value = Complex::<F, N>::unit_turns(-turns).scale(amplitude);
            }
            rows[(member, at)] = value;
        }
        powers[item] = total::<F, N>(power);
    }
}
