//! The binned search with one cube to a stretch of a period's phases, in shared memory.
//!
//! Either fold leaves the running sums F[first_box + i] of s at 2i, and of w at 2i + 1, for up
//! to `span` values of i. A cube tries the boxes that start in its first `span` − max m bins.

use super::fold::{
    NO_SCORE, add_cumulative, bin_and_carry, phase, score, table_position, whole_bins,
};
use super::records::{RESULT_FIELDS, Trial};
use scicube_core::fixed::{self, atomic_add, atomic_load, atomic_store};
use scicube_core::prelude::*;
use scicube_core::reduce::cube;

/// The running sums that this cube needs.
#[cube]
fn held<F: Real>(trial: &Trial<F>, #[comptime] span: usize) -> usize {
    min(trial.entries() + 1 - trial.first_box, span)
}

/// The row fold, F[i] = Σₖ C(kP + i·b), and the best box of each stretch.
#[cube(launch)]
pub fn fold_rows<F: Real>(
    items: Items,
    jobs: &Buffer<u32>,
    trials: &Buffer<u32>,
    rests: &Buffer<F>,
    table_s: &Buffer<Fixed<F>>,
    table_w: &Buffer<Fixed<F>>,
    edges: &Buffer<F>,
    results: &mut Buffer<Fixed<F>>,
    #[comptime] units: usize,
    #[comptime] span: usize,
    #[comptime] exact: bool,
    #[comptime] likelihood: bool,
) {
    let running = Shared::<[Atomic<u32>]>::new_slice(comptime!(2 * span * fixed::words::<F>()));
    let trial = Trial::<F>::read(jobs, trials, rests, items.of_cube());
    for place in range_stepped(UNIT_POS, held::<F>(&trial, span) as u32, CUBE_DIM) {
        let bin = trial.first_box + place as usize;
        let last = trial.bins - 1;
        // astropy's seam: F[n − 1 + k] = F[n − 1] + F[min(k, o)] − F[0].
        let repeats = trial.seam > 0 && bin > last;
        let mut sum_s = Fixed::<F>::from_int(0);
        let mut sum_w = Fixed::<F>::from_int(0);
        for term in 0..select(repeats, 3u32, 1u32) {
            let repeat = select(term == 1, min(bin - last, trial.seam), 0usize);
            let source = select(repeats, select(term == 0, last, repeat), bin);
            let sign = Fixed::<F>::cast_from(select(term == 2, -1i32, 1i32));
            let mut s = Array::<Vector<Fixed<F>, Const<1>>>::new(1usize);
            let mut w = Array::<Vector<Fixed<F>, Const<1>>>::new(1usize);
            s[0] = Vector::from_int(0);
            w[0] = Vector::from_int(0);
            for lap in 0..trial.last_cycle + 2 {
                let (at, next, into) = table_position::<F>(&trial, lap - 1, source, exact);
                add_cumulative::<F, Const<1>>(
                    &mut s, &mut w, table_s, table_w, edges, at, next, into, 1usize, exact,
                );
            }
            sum_s += sign * s[0].extract(0usize);
            sum_w += sign * w[0].extract(0usize);
        }
        atomic_store::<F>(&running, 2 * place as usize, sum_s);
        atomic_store::<F>(&running, 2 * place as usize + 1, sum_w);
    }
    sync_cube();
    best_box::<F>(
        &items, &trial, jobs, &running, results, units, span, likelihood,
    );
}

/// The scatter fold, H[trunc(φ/b)] += (s, w), and the best box of each stretch.
#[cube(launch)]
pub fn fold_points<F: Real>(
    items: Items,
    jobs: &Buffer<u32>,
    trials: &Buffer<u32>,
    rests: &Buffer<F>,
    time_wholes: &Buffer<Vector<i32, Const<1>>>,
    time_rests: &Buffer<Vector<F, Const<1>>>,
    terms: &Buffer<Vector<Fixed<F>, Const<2>>>,
    results: &mut Buffer<Fixed<F>>,
    #[comptime] units: usize,
    #[comptime] span: usize,
    #[comptime] likelihood: bool,
) {
    let running = Shared::<[Atomic<u32>]>::new_slice(comptime!(2 * span * fixed::words::<F>()));
    let trial = Trial::<F>::read(jobs, trials, rests, items.of_cube());
    let held = held::<F>(&trial, span);
    for sum in range_stepped(UNIT_POS, 2 * held as u32, CUBE_DIM) {
        atomic_store::<F>(&running, sum as usize, Fixed::<F>::from_int(0));
    }
    sync_cube();

    let lap = whole_bins::<F>(&trial.period);
    for point in range_stepped(UNIT_POS, trial.extent as u32, CUBE_DIM) {
        let point = trial.data + point as usize;
        let phase = phase::<F, Const<1>>(time_wholes[point], time_rests[point], &trial.period);
        let (bin, carry) = bin_and_carry::<F, Const<1>>(phase, &trial);
        let bin = bin.extract(0usize) as usize;
        if trial.seam == 0 {
            add_point::<F>(&running, &trial, held, bin, terms[point]);
            add_point::<F>(
                &running,
                &trial,
                held,
                bin + lap + usize::cast_from(carry.extract(0usize)),
                terms[point],
            );
        } else if bin + 1 < trial.bins {
            add_point::<F>(&running, &trial, held, bin, terms[point]);
            if bin < trial.seam {
                add_point::<F>(&running, &trial, held, bin + trial.bins - 1, terms[point]);
            }
        }
    }
    sync_cube();

    let share = held.div_ceil(units);
    let start = min(UNIT_POS as usize * share, held);
    let end = min(start + share, held);
    for part in 0..2usize {
        let mut total = Fixed::<F>::from_int(0);
        for place in start..end {
            total += atomic_load::<F>(&running, 2 * place + part);
        }
        let mut sum = cube::exclusive_sum::<Fixed<F>>(total, units);
        for place in start..end {
            let term = atomic_load::<F>(&running, 2 * place + part);
            atomic_store::<F>(&running, 2 * place + part, sum);
            sum += term;
        }
    }
    sync_cube();
    best_box::<F>(
        &items, &trial, jobs, &running, results, units, span, likelihood,
    );
}

#[cube]
fn add_point<F: Real>(
    histogram: &[Atomic<u32>],
    trial: &Trial<F>,
    held: usize,
    bin: usize,
    term: Vector<Fixed<F>, Const<2>>,
) {
    if bin >= trial.first_box && bin < trial.first_box + held {
        atomic_add::<F>(histogram, 2 * (bin - trial.first_box), term.extract(0usize));
        atomic_add::<F>(
            histogram,
            2 * (bin - trial.first_box) + 1,
            term.extract(1usize),
        );
    }
}

#[cube]
fn box_sums<F: Real>(running: &[Atomic<u32>], first: usize, width: usize) -> (Fixed<F>, Fixed<F>) {
    let last = first + width;
    (
        atomic_load::<F>(running, 2 * last) - atomic_load::<F>(running, 2 * first),
        atomic_load::<F>(running, 2 * last + 1) - atomic_load::<F>(running, 2 * first + 1),
    )
}

/// Writes the box with the highest [`score`]: of equals, the first duration, then the earliest.
#[cube]
fn best_box<F: Real>(
    items: &Items,
    trial: &Trial<F>,
    jobs: &[u32],
    running: &[Atomic<u32>],
    results: &mut [Fixed<F>],
    #[comptime] units: usize,
    #[comptime] span: usize,
    #[comptime] likelihood: bool,
) {
    let none = constant::<F, Const<1>>(NO_SCORE).extract(0usize);
    let mut best = constant::<F, Const<1>>(NO_SCORE).extract(0usize);
    let mut best_key = 0u32;
    for duration in 0..trial.durations {
        let width = jobs[trial.widths + duration] as usize;
        let left = max(trial.boxes(width), trial.first_box) - trial.first_box;
        for first in range_stepped(UNIT_POS, min(left, span - trial.widest) as u32, CUBE_DIM) {
            let (s, v) = box_sums::<F>(running, first as usize, width);
            let (gain, divisor) = score::<F, Const<1>>(
                Vector::new(Fixed::<F>::from_int(0) - s),
                Vector::new(v),
                likelihood,
            );
            let score = (gain / divisor).extract(0usize);
            if divisor.extract(0usize) > F::from_int(0) && score > best {
                best = score;
                best_key = (duration * span) as u32 + first;
            }
        }
    }
    let (top, key) = cube::arg_max::<F>(best, best_key, units);
    if UNIT_POS == 0 && items.cube_is_live() {
        let result = items.of_cube() * RESULT_FIELDS;
        let (duration, first) = (key as usize / span, key as usize % span);
        let (s, v) = box_sums::<F>(running, first, jobs[trial.widths + duration] as usize);
        results[result] = Fixed::<F>::cast_from(select(top > none, duration as i32, -1i32));
        results[result + 1] = Fixed::<F>::cast_from(trial.first_box + first);
        results[result + 2] = s;
        results[result + 3] = v;
    }
}
