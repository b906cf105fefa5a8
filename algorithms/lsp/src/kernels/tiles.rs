//! The sums on a regular grid, by one non-uniform FFT for each tile and slot.
//!
//! With f = f꜀ + d·Δf about a tile's centre, a point's term e^(2πi·mf꜀t) is spread over the few cells
//! round M·frac(mΔf·t) of a fine grid of M cells. Bin d of that grid's transform is then the sum at mf,
//! times the stencil's own transform. This is the transform of type 1 in Barnett, Magland and
//! af Klinteberg 2019, SIAM J. Sci. Comput. 41, C479.

use super::inputs::{FineGrid, Fit, Group, One, Points, Spectra, signed_turns};
use super::power::power;
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;
use scicube_core::{fft, lanes};

/// The window that spreads a point over the fine grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    /// The cells that it covers.
    pub taps: usize,
    /// The coefficients of each tap's polynomial.
    pub coefficients: usize,
}

impl Window {
    /// The one whose error is near this precision's rounding.
    pub const fn of(precision: Precision) -> Self {
        match precision {
            Precision::F64 => Self {
                taps: 14,
                coefficients: 13,
            },
            _ => Self {
                taps: 8,
                coefficients: 8,
            },
        }
    }
}

/// The taps in a row of the stencil's table, and the spare cells after a fine grid.
pub const MOST_TAPS: usize = 16;

/// Each step of the spreading takes this many points in turn, so that a CPU overlaps their latencies.
const BLOCK: usize = 16;

/// The first of a point's cells, and its place between two cells, from −½ to ½.
#[cube]
pub fn locate<F: Real>(step: Phase<One>, multiple: usize, grid: &FineGrid<F>) -> (usize, F) {
    let bits = grid.bits;
    let phase = step.times(Vector::new(multiple as u32));
    let (high, low) = (phase.high.extract(0usize), phase.low.extract(0usize));
    let cells = 1u32 << bits;
    let first =
        ((high >> (32 - bits)) + cells - comptime!(grid.window.taps as u32 / 2 - 1)) & (cells - 1);
    let within = Phase::<One>::new(
        Vector::new(((high << bits) | (low >> (32 - bits))) ^ 0x8000_0000u32),
        Vector::new(low << bits),
    );
    (
        first as usize,
        signed_turns::<F, One>(within).extract(0usize),
    )
}

/// Everything from points to powers and their segments' maxima. An item is a group, and `scratch`
/// has fine grids by (unit, slot, cell). If `same_weights`, a unit keeps the sums of weights from one
/// group to the next with the same tiles.
#[cube(launch)]
pub fn fused<F: Real, N: Size>(
    items: Items,
    groups: &View1<Group>,
    points: &Points<F>,
    transform: &Transform<F>,
    fit: &Fit<F>,
    scratch: &mut View3<Complex<F, N>>,
    out: &mut Spectra<F, N>,
    same_weights: u32,
) {
    let terms = comptime!(fit.terms);
    let harmonics = comptime!(terms.harmonics);
    // A single sinusoid without a floating mean has no use for W(f).
    let first_needed = comptime!(if harmonics > 1 { 0 } else { terms.first });
    let segment = out.powers.shape(1) / out.maxima.shape(1);
    for item in items.start()..items.end() {
        let group = groups[item];
        let keeps_weights =
            same_weights != 0 && item > items.start() && groups[item - 1].first == group.first;
        let first_slot = select(keeps_weights, 2 * harmonics, first_needed);
        let slots = scratch.row(UNIT_POS as usize);
        for run in 0..group.runs {
            let mut grids = slots.between(run * 3 * harmonics, (run + 1) * 3 * harmonics);
            clear::<F, N>(&mut grids, first_slot);
            spread::<F, N>(
                &mut grids,
                first_slot,
                points,
                &transform.grid,
                &group,
                run,
                harmonics,
            );
            for slot in first_slot..3 * harmonics {
                transform.apply::<N>(&mut grids.row(slot));
            }
        }
        let mut powers = out.powers.row(group.out);
        for offset in 0..powers.len() {
            powers[offset] = power::<F, N>(fit, &group, &slots, offset);
        }
        for number in 0..out.maxima.shape(1) {
            let own = powers.between(number * segment, (number + 1) * segment);
            let highest = lanes::segment_max::<F, N>(&own, constant::<F, N>(0.0));
            out.maxima[(group.out, number)] = Vector::cast_from(highest);
        }
    }
}

/// A fine grid and the twiddles of its FFT.
#[derive(CubeType, CubeLaunch)]
pub struct Transform<F: Real> {
    pub grid: FineGrid<F>,
    pub twiddles: Buffer<F>,
}

#[cube]
impl<F: Real> Transform<F> {
    /// Wraps the spare cells round to the start, and transforms.
    fn apply<N: Size>(&self, cells: &mut View1<Complex<F, N>>) {
        let len = (1u32 << self.grid.bits) as usize;
        for cell in 0..comptime!(self.grid.window.taps) {
            cells[cell] = cells[cell] + cells[len + cell];
        }
        fft::in_unit::<F, N>(cells.as_mut_slice(), 0usize, self.grid.bits, &self.twiddles);
    }
}

#[cube]
fn clear<F: Real, N: Size>(grids: &mut View2<Complex<F, N>>, first_slot: usize) {
    for slot in first_slot..grids.len() {
        for cell in 0..grids.shape(1) {
            grids[(slot, cell)] = Complex::<F, N>::zero();
        }
    }
}

/// Adds w·e^(2πi·mf꜀t) and w·y·e^(2πi·mf꜀t) of a run's points to the cells round M·frac(mΔf·t), in the
/// slots from `first_slot` on. Each lane has the centre f꜀ of its own tile.
#[cube]
fn spread<F: Real, N: Size>(
    grids: &mut View2<Complex<F, N>>,
    first_slot: usize,
    points: &Points<F>,
    grid: &FineGrid<F>,
    group: &Group,
    run: usize,
    #[comptime] harmonics: usize,
) {
    let taps = comptime!(grid.window.taps);
    let mut phasors = View1::<Complex<F, N>>::private(BLOCK);
    let mut waves = View1::<Complex<F, N>>::private(BLOCK);
    let mut first_cells = View1::<u32>::private(BLOCK);
    let mut factors = View1::<F>::private(comptime!(BLOCK * MOST_TAPS));
    let centres = lanes::indices::<u32, N>() * Vector::cast_from(grid.tile)
        + Vector::cast_from(group.first + grid.tile / 2);
    let (start, end) = points.of_run(group, run);
    for first in range_stepped(start, end, BLOCK) {
        let count = min(end - first, BLOCK);
        let point = group.points + first;
        let term = group.terms + first;
        for i in 0..count {
            let step = Phase::<N>::splat(points.steps[point + i]);
            let (sine, cosine) =
                (Phase::<N>::splat(points.starts[point + i]) + step.times(centres)).sincos::<F>();
            phasors[i] = Complex::<F, N>::new(cosine, sine);
            waves[i] = Complex::<F, N>::new(cosine, sine);
        }
        for m in 0..select(first_slot < 2 * harmonics, 2 * harmonics, harmonics) {
            for i in 0..count {
                let (cell, place) = locate::<F>(points.steps[point + i], m + 1, grid);
                first_cells[i] = cell as u32;
                evaluate_stencil::<F, N>(grid, place, factors.as_mut_slice(), i * MOST_TAPS);
            }
            for i in 0..count {
                let wave = waves[i];
                let cell = m * grids.shape(1) + first_cells[i] as usize;
                if m >= first_slot {
                    let weighted = wave.scale(Vector::new(points.weights[term + i]));
                    fft::spread::<F, N>(
                        grids.as_mut_slice(),
                        cell,
                        factors.as_slice(),
                        i * MOST_TAPS,
                        weighted,
                        taps,
                    );
                }
                if m < harmonics {
                    let weighted = wave.scale(Vector::new(points.values[term + i]));
                    let cell = cell + 2 * harmonics * grids.shape(1);
                    fft::spread::<F, N>(
                        grids.as_mut_slice(),
                        cell,
                        factors.as_slice(),
                        i * MOST_TAPS,
                        weighted,
                        taps,
                    );
                }
                waves[i] = wave * phasors[i];
            }
        }
    }
}

/// Every tap's factor for a point at `place`, by Horner's rule with vectors across the taps.
#[cube]
fn evaluate_stencil<F: Real, N: Size>(grid: &FineGrid<F>, place: F, factors: &mut [F], at: usize) {
    let lanes = N::value();
    let per_row = comptime!(MOST_TAPS / lanes);
    let rows = comptime!(grid.window.coefficients);
    let table = lanes::load_many::<F, N>(&grid.stencil, 0usize, comptime!(rows * per_row));
    #[unroll]
    for part in 0..comptime!(grid.window.taps.div_ceil(lanes)) {
        let mut factor = table[part];
        #[unroll]
        for row in 1..rows {
            factor = fma(
                factor,
                Vector::new(place),
                table[comptime!(row * per_row + part)],
            );
        }
        lanes::store::<F, N>(factors, at + part * lanes, factor);
    }
}
