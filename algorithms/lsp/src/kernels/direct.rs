//! The sums, term by term, at any frequencies.

use super::inputs::{Group, Points, signed_turns};
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;

/// Terms are added in blocks of this many, which keeps the rounding of a long f32 sum small.
const BLOCK: usize = 256;

/// The frequencies (whole + rest)/S, for a power of two S that is over twice a curve's span. So with
/// τ = t/S, the phase whole·τ is exact, and rest·τ is under a turn.
#[derive(CubeType, CubeLaunch)]
pub struct Frequencies<F: Real, N: Size> {
    pub wholes: Buffer<Vector<u32, N>>,
    pub rests: Buffer<Vector<F, N>>,
}

/// The phase f·t of one of those frequencies, for the `time` τ.
#[cube]
pub fn turns_at<F: Real, N: Size>(
    time: Phase<N>,
    whole: Vector<u32, N>,
    rest: Vector<F, N>,
) -> Vector<F, N> {
    fma(
        signed_turns::<F, N>(time),
        rest,
        signed_turns::<F, N>(time.times(whole)),
    )
}

/// sums[group, slot, offset] = W(mf) = Σ w·e^(2πi·mft), or Y(mf), the same of w·y. An item is one vector
/// of frequencies of one run, and the long loop is over the run's points.
#[cube(launch)]
pub fn sums<F: Real, N: Size>(
    items: Items,
    groups: &View1<Group>,
    points: &Points<F>,
    frequencies: &Frequencies<F, N>,
    sums: &mut View3<Complex<F, N>>,
    #[comptime] harmonics: usize,
) {
    let mut block = View1::<Complex<F, N>>::zeros(comptime!(3 * harmonics));
    for item in items.start()..items.end() {
        let (number, run, offset) = items.position(item);
        let group = groups[number];
        if run < group.runs {
            let whole = frequencies.wholes[group.first + offset];
            let rest = frequencies.rests[group.first + offset];
            let (run_start, run_end) = points.of_run(&group, run);
            let end = min(run_end, run_start + items.loop_end());
            for first in range_stepped(run_start + items.loop_start(), end, BLOCK) {
                for slot in 0..3 * harmonics {
                    block[slot] = Complex::<F, N>::zero();
                }
                for point in first..min(first + BLOCK, end) {
                    let time = Phase::<N>::splat(points.steps[group.points + point]);
                    let turns = turns_at::<F, N>(time, whole, rest);
                    let term = group.terms + point;
                    add_point::<F, N>(
                        &mut block,
                        turns,
                        points.weights[term],
                        points.values[term],
                        harmonics,
                    );
                }
                for slot in 0..3 * harmonics {
                    let mut sum = block[slot];
                    if first > run_start {
                        sum = sum + sums[(number, run * 3 * harmonics + slot, offset)];
                    }
                    sums[(number, run * 3 * harmonics + slot, offset)] = sum;
                }
            }
        }
    }
}

/// Adds one point's terms, for its phase f·t in `turns`.
#[cube]
fn add_point<F: Real, N: Size>(
    block: &mut View1<Complex<F, N>>,
    turns: Vector<F, N>,
    w: F,
    wy: F,
    #[comptime] harmonics: usize,
) {
    let phasor = Complex::<F, N>::unit_turns(turns);
    let mut wave = phasor;
    for m in 0..2 * harmonics {
        block[m] = block[m].add_scaled(wave, Vector::new(w));
        if m < harmonics {
            block[2 * harmonics + m] = block[2 * harmonics + m].add_scaled(wave, Vector::new(wy));
        }
        wave = wave * phasor;
    }
}
