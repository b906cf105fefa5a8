//! The arithmetic that every schedule shares.

use super::records::{Length, Table, Times, Trial};
use scicube_core::prelude::*;
use scicube_core::{fixed, lanes};

/// Constant columns at each end of a table row; no fold reads more columns at once.
pub const ROW_PADDING: usize = 64;

/// φ = x mod P, for one vector of times.
#[cube]
pub fn phase<F: Real, N: Size>(
    times: &Times<F, N>,
    vector: usize,
    period: &Length<F>,
) -> Vector<F, N> {
    let (whole, rest) = (times.wholes[vector], times.rests[vector]);
    let length = Vector::<F, N>::new(F::cast_from(period.whole) + period.rest);
    let inverse = constant::<F, N>(1.0) / length;
    let cycle = Vector::<i32, N>::cast_from((Vector::<F, N>::cast_from(whole) + rest) * inverse);
    let phase = Vector::<F, N>::cast_from(whole - cycle * Vector::new(period.whole))
        + fma(
            Vector::<F, N>::cast_from(cycle),
            Vector::new(-period.rest),
            rest,
        );
    // The cycle was only estimated, and may be one off.
    let phase = select_many(
        phase.less_than(&constant::<F, N>(0.0)),
        phase + length,
        phase,
    );
    select_many(phase.greater_equal(&length), phase - length, phase)
}

/// The bin of a phase, and whether the bin of φ + P is one more than that plus floor(P).
#[cube]
pub fn bin_and_carry<F: Real, N: Size>(
    phase: Vector<F, N>,
    trial: &Trial<F>,
) -> (Vector<u32, N>, Vector<bool, N>) {
    let rest = trial.period.rest;
    let threshold = select(rest < F::from_int(0), -rest, F::from_int(1) - rest);
    let bin = min(
        Vector::<i32, N>::cast_from(phase),
        Vector::new(trial.bins as i32 - 1),
    );
    let carry = (phase - Vector::<F, N>::cast_from(bin)).greater_equal(&Vector::new(threshold));
    (Vector::<u32, N>::cast_from(bin), carry)
}

/// floor(P)
#[cube]
pub fn whole_bins<F: Real>(period: &Length<F>) -> usize {
    (period.whole - i32::cast_from(period.rest < F::from_int(0))) as usize
}

/// A time's place in the table.
#[derive(CubeType)]
pub struct Position<F: Real> {
    /// Its cell, and the next one.
    pub at: usize,
    pub next: usize,
    /// How far into its cell it is.
    pub into: F,
}

/// That of the time `cycle`·P + `bin`·b. Unless `exact`, the time is rounded to the nearest cell's start.
#[cube]
pub fn table_position<F: Real>(
    trial: &Trial<F>,
    cycle: i32,
    bin: usize,
    #[comptime] exact: bool,
) -> Position<F> {
    let drift = F::cast_from(cycle) * trial.period.rest;
    let whole_drift = if exact { drift.floor() } else { drift.round() };
    // A period later, so that no cell is negative: CubeCL's `>>` may lose the sign on a CPU.
    let lap = trial.bins as u32 + 1;
    let cell = (cycle * trial.period.whole + i32::cast_from(whole_drift)) as u32
        + (lap << trial.job.row_bits);
    let row = cell & ((1u32 << trial.job.row_bits) - 1);
    let column = max(
        (cell >> trial.job.row_bits) as usize + bin + ROW_PADDING,
        lap as usize,
    ) - lap as usize;
    let first_row = trial.job.data + min(column, trial.job.extent - ROW_PADDING - 1);
    let at = first_row + row as usize * trial.job.extent;
    let next = select(
        row + 1 == 1u32 << trial.job.row_bits,
        first_row + 1,
        at + trial.job.extent,
    );
    Position::<F> {
        at,
        next,
        into: drift - whole_drift,
    }
}

/// Adds `count` vectors of cells of C, a bin apart from `position` on, to twice as many of `sums`, where s
/// and w alternate. In an exact table, a cell's own time counts if it lies before the position.
#[cube]
pub fn add_cumulative<F: Real, N: Size>(
    sums: &mut Array<Vector<Fixed<F>, N>>,
    table: &Table<F>,
    position: Position<F>,
    #[comptime] count: usize,
) {
    let lanes = N::value();
    let own = lanes::load_many::<Fixed<F>, N>(&table.sums, 2 * position.at, comptime!(2 * count));
    if comptime!(table.is_exact) {
        let edges = lanes::load_many::<F, N>(&table.edges, position.at, count);
        let next =
            lanes::load_many::<Fixed<F>, N>(&table.sums, 2 * position.next, comptime!(2 * count));
        #[unroll]
        for part in 0..comptime!(2 * count) {
            let mut edge = Vector::<F, N>::empty();
            #[unroll]
            for lane in 0..lanes {
                edge.insert(
                    lane,
                    edges[comptime!(part / 2)].extract(comptime!((part % 2 * lanes + lane) / 2)),
                );
            }
            sums[part] += select_many(
                edge.less_than(&Vector::new(position.into)),
                next[part],
                own[part],
            );
        }
    } else {
        #[unroll]
        for part in 0..comptime!(2 * count) {
            sums[part] += own[part];
        }
    }
}

/// Just below the score of a box of depth 0, and above that of any brightening.
pub const NO_SCORE: f64 = -1e-35;

/// A box's score, which grows with its objective, as a fraction: −S|S| / (V(W − V)) for the SNR, and
/// −S|S| / (V(W − V)²) for the `likelihood`. Only a box with data inside and outside has a positive
/// divisor. `dip` is −S. The first is the square of SR in eq. 5 of Kovács et al., with the dip's sign.
#[cube]
pub fn score<F: Real, N: Size>(
    dip: Vector<Fixed<F>, N>,
    v: Vector<Fixed<F>, N>,
    #[comptime] likelihood: bool,
) -> (Vector<F, N>, Vector<F, N>) {
    let dip = fixed::to_real::<F, N>(dip);
    let inside = fixed::to_real::<F, N>(v);
    let outside = constant::<F, N>(comptime!((1u64 << fixed::bits::<F>()) as f64)) - inside;
    let spread = inside * outside;
    (
        dip * dip.abs(),
        if likelihood {
            spread * outside.abs()
        } else {
            spread
        },
    )
}
