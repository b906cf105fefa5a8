//! The binned search with one unit to a period, vectors along phase, and scratch of its own.
//!
//! Either fold leaves the running sums F[i] = Σ(s, w) over the bins before i in `running`: those
//! of s from the unit's offset, and those of w `capacity` further on. A box is F[i + m] − F[i].

use super::fold::{NO_SCORE, bin_and_carry, cumulative, phase, score, table_position, whole_bins};
use super::records::{RESULT_FIELDS, Trial};
use scicube_core::lanes;
use scicube_core::prelude::*;

/// The vectors of each sum that the row fold keeps in registers.
const TILE: usize = 4;

/// The row fold, F[i] = Σₖ C(kP + i·b), and the best box of each period.
#[cube(launch)]
pub fn fold_rows<F: Real, N: Size>(
    items: Items,
    jobs: &[u32],
    trials: &[u32],
    rests: &[F],
    table_s: &[Fixed<F>],
    table_w: &[Fixed<F>],
    edges: &[F],
    running: &mut [Fixed<F>],
    capacity: u32,
    results: &mut [Fixed<F>],
    #[comptime] exact: bool,
    #[comptime] likelihood: bool,
) {
    let own_s = UNIT_POS as usize * 2 * capacity as usize;
    let own_w = own_s + capacity as usize;
    for item in items.start()..items.end() {
        let trial = Trial::<F>::read(jobs, trials, rests, item);
        let length = select(trial.seam > 0, trial.bins, trial.entries());
        let mut bin = 0usize;
        while bin < length {
            let mut sum_s = Array::<Vector<Fixed<F>, N>>::new(TILE);
            let mut sum_w = Array::<Vector<Fixed<F>, N>>::new(TILE);
            #[unroll]
            for part in 0..TILE {
                sum_s[part] = Vector::from_int(0);
                sum_w[part] = Vector::from_int(0);
            }
            // Cycle −1 has data only past the end of the first lap.
            let first_cycle = -i32::cast_from(bin + TILE * N::value() >= trial.bins);
            for cycle in first_cycle..trial.last_cycle + 1 {
                let (at, into) = table_position::<F>(&trial, cycle, bin, exact);
                for part in 0..TILE {
                    let (s, w) = cumulative::<F, N>(
                        table_s,
                        table_w,
                        edges,
                        at + part * N::value(),
                        into,
                        trial.extent,
                        exact,
                    );
                    sum_s[part] += s;
                    sum_w[part] += w;
                }
            }
            for part in 0..TILE {
                lanes::store::<Fixed<F>, N>(running, own_s + bin + part * N::value(), sum_s[part]);
                lanes::store::<Fixed<F>, N>(running, own_w + bin + part * N::value(), sum_w[part]);
            }
            bin += TILE * N::value();
        }
        if trial.seam > 0 {
            repeat_first_bins::<F>(&trial, running, own_s);
            repeat_first_bins::<F>(&trial, running, own_w);
        }
        best_box::<F, N>(
            &trial, jobs, &*running, own_s, own_w, results, item, likelihood,
        );
    }
}

/// astropy's seam: F[n − 1 + k] = F[n − 1] + F[min(k, o)] − F[0], for k = 1 … o + 1.
#[cube]
fn repeat_first_bins<F: Real>(trial: &Trial<F>, running: &mut [Fixed<F>], own: usize) {
    let last = own + trial.bins - 1;
    let lap = running[last] - running[own];
    for k in 1..trial.seam + 2 {
        running[last + k] = lap + running[own + min(k, trial.seam)];
    }
}

/// The scatter fold, H[trunc(φ/b)] += (s, w), and the best box of each period.
/// `histogram` has 2·`capacity` bins a unit, which must be zero and are left so.
#[cube(launch)]
pub fn fold_points<F: Real, N: Size>(
    items: Items,
    jobs: &[u32],
    trials: &[u32],
    rests: &[F],
    time_wholes: &[Vector<i32, N>],
    time_rests: &[Vector<F, N>],
    terms: &[Vector<Fixed<F>, Const<2>>],
    histogram: &mut [Vector<Fixed<F>, Const<2>>],
    running: &mut [Fixed<F>],
    capacity: u32,
    results: &mut [Fixed<F>],
    #[comptime] likelihood: bool,
) {
    let own_s = UNIT_POS as usize * 2 * capacity as usize;
    let own_w = own_s + capacity as usize;
    let empty = Vector::<Fixed<F>, Const<2>>::from_int(0);
    for item in items.start()..items.end() {
        let trial = Trial::<F>::read(jobs, trials, rests, item);
        // A point of the ring's first bins is due again a period later, in one of two bins.
        // Setting aside those due in the later one spares a second scatter.
        let repeated = select(trial.seam > 0, 0usize, trial.widest + 1);
        for block in trial.data / N::value()..(trial.data + trial.extent) / N::value() {
            let phase = phase::<F, N>(time_wholes[block], time_rests[block], &trial.period);
            let (bin, carry) = bin_and_carry::<F, N>(phase, &trial);
            let aside = carry.vec_and(bin.less_than(&Vector::new(repeated as u32)));
            let place =
                bin + select_many(aside, Vector::new(own_w as u32), Vector::new(own_s as u32));
            lanes::scatter_add::<Fixed<F>, Const<2>, N>(
                histogram,
                place,
                terms,
                block * N::value(),
            );
        }
        let lap = whole_bins::<F>(&trial.period);
        // Backwards, so that no bin is read after a repeat was added to it.
        for done in 0..repeated {
            let bin = repeated - 1 - done;
            let (early, late) = (histogram[own_s + bin], histogram[own_w + bin]);
            histogram[own_w + bin] = empty;
            histogram[own_s + bin] = early + late;
            histogram[own_s + bin + lap] += early;
            histogram[own_s + bin + lap + 1] += late;
        }
        for k in 0..trial.seam {
            histogram[own_s + trial.bins - 1 + k] = histogram[own_s + k];
        }
        let mut sum = Vector::<Fixed<F>, Const<2>>::from_int(0);
        for bin in 0..trial.entries() + 2 {
            running[own_s + bin] = sum.extract(0usize);
            running[own_w + bin] = sum.extract(1usize);
            sum += histogram[own_s + bin];
            histogram[own_s + bin] = empty;
        }
        best_box::<F, N>(
            &trial, jobs, &*running, own_s, own_w, results, item, likelihood,
        );
    }
}

/// Writes the box with the highest [`score`]: of equals, the first duration, then the earliest.
#[cube]
fn best_box<F: Real, N: Size>(
    trial: &Trial<F>,
    jobs: &[u32],
    running: &[Fixed<F>],
    own_s: usize,
    own_w: usize,
    results: &mut [Fixed<F>],
    item: usize,
    #[comptime] likelihood: bool,
) {
    let stride = trial.entries() + 1;
    let mut best = constant::<F, N>(NO_SCORE);
    let mut best_key = Vector::<i32, N>::from_int(-1);
    for duration in 0..trial.durations {
        let width = jobs[trial.widths + duration] as usize;
        let boxes = trial.boxes(width);
        let end = Vector::new((duration * stride + boxes) as i32);
        let mut key = lanes::indices::<i32, N>() + Vector::new((duration * stride) as i32);
        let mut first = 0usize;
        while first < boxes {
            let s = lanes::load::<Fixed<F>, N>(running, own_s + first + width)
                - lanes::load::<Fixed<F>, N>(running, own_s + first);
            let v = lanes::load::<Fixed<F>, N>(running, own_w + first + width)
                - lanes::load::<Fixed<F>, N>(running, own_w + first);
            let (score, admissible) = score::<F, N>(s, v, likelihood);
            let better = admissible
                .vec_and(key.less_than(&end))
                .vec_and(score.greater_than(&best));
            best = select_many(better, score, best);
            best_key = select_many(better, key, best_key);
            key += Vector::new(N::value() as i32);
            first += N::value();
        }
    }
    let mut top = best.extract(0usize);
    let mut top_key = best_key.extract(0usize);
    for lane in 1..N::value() {
        let (rival, rival_key) = (best.extract_dynamic(lane), best_key.extract_dynamic(lane));
        let wins = (rival > top) | ((rival == top) & (rival_key < top_key));
        top = select(wins, rival, top);
        top_key = select(wins, rival_key, top_key);
    }
    let result = item * RESULT_FIELDS;
    let (duration, first) = (
        max(top_key, 0) as u32 / stride as u32,
        (max(top_key, 0) as u32 % stride as u32) as usize,
    );
    let last = first + jobs[trial.widths + duration as usize] as usize;
    results[result] = Fixed::<F>::cast_from(select(top_key < 0, top_key, duration as i32));
    results[result + 1] = Fixed::<F>::cast_from(first);
    results[result + 2] = running[own_s + last] - running[own_s + first];
    results[result + 3] = running[own_w + last] - running[own_w + first];
}
