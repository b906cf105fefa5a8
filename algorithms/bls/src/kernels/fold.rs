//! The arithmetic that every schedule shares.

use super::records::{Length, Trial};
use scicube_core::prelude::*;
use scicube_core::{fixed, lanes};

/// Constant columns at each end of a table row; no fold reads more columns at once.
pub const ROW_PADDING: usize = 64;

/// φ = x mod P, for times split as x = `whole` + `rest`.
#[cube]
pub fn phase<F: Real, N: Size>(
    whole: Vector<i32, N>,
    rest: Vector<F, N>,
    period: &Length<F>,
) -> Vector<F, N> {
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

/// Where the time `cycle`·P + `bin`·b lies in the table, and how far into its cell.
/// Unless `exact`, the time is rounded to the nearest cell's start.
#[cube]
pub fn table_position<F: Real>(
    trial: &Trial<F>,
    cycle: i32,
    bin: usize,
    #[comptime] exact: bool,
) -> (usize, F) {
    let drift = F::cast_from(cycle) * trial.period.rest;
    let whole_drift = if exact { drift.floor() } else { drift.round() };
    // A lap later, so that no cell is negative: CubeCL's `>>` may lose the sign on a CPU.
    let lap = trial.bins as u32 + 1;
    let cell = (cycle * trial.period.whole + i32::cast_from(whole_drift)) as u32 + (lap << trial.row_bits);
    let row = cell & ((1u32 << trial.row_bits) - 1);
    let column = max((cell >> trial.row_bits) as usize + bin + ROW_PADDING, lap as usize) - lap as usize;
    let column = min(column, trial.extent - ROW_PADDING);
    (trial.data + row as usize * trial.extent + column, drift - whole_drift)
}

/// C(u) = Σ(s, w) over x < u, for N times one bin apart. The table holds C at each cell's start.
/// An `exact` table has at most one time in a cell; it counts if its `edge` is short of `into`.
#[cube]
pub fn cumulative<F: Real, N: Size>(
    table_s: &[Fixed<F>],
    table_w: &[Fixed<F>],
    edges: &[F],
    at: usize,
    into: F,
    row_length: usize,
    #[comptime] exact: bool,
) -> (Vector<Fixed<F>, N>, Vector<Fixed<F>, N>) {
    let mut s = lanes::load::<Fixed<F>, N>(table_s, at);
    let mut w = lanes::load::<Fixed<F>, N>(table_w, at);
    if exact {
        let passed = lanes::load::<F, N>(edges, at).less_than(&Vector::new(into));
        s = select_many(
            passed,
            lanes::load::<Fixed<F>, N>(table_s, at + row_length),
            s,
        );
        w = select_many(
            passed,
            lanes::load::<Fixed<F>, N>(table_w, at + row_length),
            w,
        );
    }
    (s, w)
}

/// Just below the score of a box of depth 0, and above that of any brightening.
pub const NO_SCORE: f64 = -1e-35;

/// A box's score, which grows with its objective, and whether it has data inside and outside:
/// −S|S| / (V(W − V)) for the SNR, and −S|S| / (V(W − V)²) for the `likelihood`.
#[cube]
pub fn score<F: Real, N: Size>(
    s: Vector<Fixed<F>, N>,
    v: Vector<Fixed<F>, N>,
    #[comptime] likelihood: bool,
) -> (Vector<F, N>, Vector<bool, N>) {
    let s = fixed::to_real::<F, N>(s);
    let inside = fixed::to_real::<F, N>(v);
    let outside = constant::<F, N>(comptime!((1u64 << fixed::bits::<F>()) as f64)) - inside;
    let spread = inside * outside;
    let divisor = if likelihood { spread * outside } else { spread };
    (
        -s * s.abs() / divisor,
        spread.greater_than(&constant::<F, N>(0.0)),
    )
}
