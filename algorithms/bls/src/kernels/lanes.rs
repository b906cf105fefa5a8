//! The binned search with one unit to a period, vectors along phase, and scratch of its own.
//!
//! Either fold leaves the running sums F[i] = Σ(s, w) over the bins before i in `running`: those
//! of s from the unit's offset, and those of w `capacity` further on. A box is F[i + m] − F[i].

use super::fold::{
    NO_SCORE, add_cumulative, bin_and_carry, phase, score, table_position, whole_bins,
};
use super::records::{RESULT_FIELDS, Trial};
use scicube_core::lanes;
use scicube_core::prelude::*;

/// The vectors of each sum that the row fold keeps in registers, and that the scan tests at once.
const TILE: usize = 4;
/// The points whose bins the scatter fold works out before it adds them.
const BLOCK: usize = 256;

/// The row fold, F[i] = Σₖ C(kP + i·b), and the best box of each period.
#[cube(launch)]
pub fn fold_rows<F: Real, N: Size>(
    items: Items,
    jobs: &Buffer<u32>,
    trials: &Buffer<u32>,
    rests: &Buffer<F>,
    table_s: &Buffer<Fixed<F>>,
    table_w: &Buffer<Fixed<F>>,
    edges: &Buffer<F>,
    running: &mut Buffer<Fixed<F>>,
    capacity: u32,
    results: &mut Buffer<Fixed<F>>,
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
                let (at, next, into) = table_position::<F>(&trial, cycle, bin, exact);
                add_cumulative::<F, N>(
                    &mut sum_s, &mut sum_w, table_s, table_w, edges, at, next, into, TILE, exact,
                );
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
/// `histogram` has 2·`capacity` pairs a unit, which must be zero and are left so.
#[cube(launch)]
pub fn fold_points<F: Real, N: Size>(
    items: Items,
    jobs: &Buffer<u32>,
    trials: &Buffer<u32>,
    rests: &Buffer<F>,
    time_wholes: &Buffer<Vector<i32, N>>,
    time_rests: &Buffer<Vector<F, N>>,
    terms: &Buffer<Vector<Fixed<F>, Const<2>>>,
    histogram: &mut Buffer<Fixed<F>>,
    running: &mut Buffer<Fixed<F>>,
    capacity: u32,
    results: &mut Buffer<Fixed<F>>,
    #[comptime] likelihood: bool,
) {
    let own_s = UNIT_POS as usize * 2 * capacity as usize;
    let own_w = own_s + capacity as usize;
    let mut places = Array::<u32>::new(BLOCK);
    for item in items.start()..items.end() {
        let trial = Trial::<F>::read(jobs, trials, rests, item);
        // A point of the ring's first bins is due again a period later, in one of two bins.
        // Setting aside those due in the later one spares a second scatter.
        let repeated = select(trial.seam > 0, 0usize, trial.widest + 1);
        let mut first = trial.data;
        while first < trial.data + trial.extent {
            let count = min(trial.data + trial.extent - first, BLOCK);
            for vector in 0..count / N::value() {
                let point = first / N::value() + vector;
                let phase = phase::<F, N>(time_wholes[point], time_rests[point], &trial.period);
                let (bin, carry) = bin_and_carry::<F, N>(phase, &trial);
                let aside = carry.vec_and(bin.less_than(&Vector::new(repeated as u32)));
                let place =
                    bin + select_many(aside, Vector::new(own_w as u32), Vector::new(own_s as u32));
                lanes::store::<u32, N>(places.as_mut_slice(), vector * N::value(), place);
            }
            lanes::scatter_add::<Fixed<F>, Const<2>>(
                histogram,
                places.as_slice(),
                terms,
                first,
                count,
            );
            first += BLOCK;
        }
        let lap = whole_bins::<F>(&trial.period);
        // Backwards, so that no bin is read after a repeat was added to it.
        for done in 0..repeated {
            let bin = own_s + repeated - 1 - done;
            let (early, late) = (
                pair::<F>(&*histogram, bin),
                pair::<F>(&*histogram, bin + capacity as usize),
            );
            set_pair::<F>(histogram, bin + capacity as usize, Vector::from_int(0));
            set_pair::<F>(histogram, bin, early + late);
            let sum = pair::<F>(&*histogram, bin + lap) + early;
            set_pair::<F>(histogram, bin + lap, sum);
            let sum = pair::<F>(&*histogram, bin + lap + 1) + late;
            set_pair::<F>(histogram, bin + lap + 1, sum);
        }
        for k in 0..trial.seam {
            let repeat = pair::<F>(&*histogram, own_s + k);
            set_pair::<F>(histogram, own_s + trial.bins - 1 + k, repeat);
        }
        drain::<F, N>(histogram, running, own_s, own_w, trial.entries() + 2);
        best_box::<F, N>(
            &trial, jobs, &*running, own_s, own_w, results, item, likelihood,
        );
    }
}

#[cube]
fn pair<F: Real>(histogram: &[Fixed<F>], bin: usize) -> Vector<Fixed<F>, Const<2>> {
    lanes::load::<Fixed<F>, Const<2>>(histogram, 2 * bin)
}

#[cube]
fn set_pair<F: Real>(histogram: &mut [Fixed<F>], bin: usize, pair: Vector<Fixed<F>, Const<2>>) {
    lanes::store::<Fixed<F>, Const<2>>(histogram, 2 * bin, pair);
}

/// Turns the first `count` bins, or a few more, into running sums, and clears them.
#[cube]
fn drain<F: Real, N: Size>(
    histogram: &mut [Fixed<F>],
    running: &mut [Fixed<F>],
    own_s: usize,
    own_w: usize,
    count: usize,
) {
    let lanes = N::value();
    let mut before_s = Vector::<Fixed<F>, N>::from_int(0);
    let mut before_w = Vector::<Fixed<F>, N>::from_int(0);
    let mut bin = 0usize;
    while bin < count {
        let at = 2 * (own_s + bin);
        let pairs = lanes::load_many::<Fixed<F>, N>(&*histogram, at, 2usize);
        lanes::store::<Fixed<F>, N>(histogram, at, Vector::from_int(0));
        lanes::store::<Fixed<F>, N>(histogram, at + lanes, Vector::from_int(0));
        let (s, w) = lanes::unzip::<Fixed<F>, N>(pairs[0usize], pairs[1usize]);
        let (sums_s, sums_w) = (
            lanes::running_sums::<Fixed<F>, N>(s),
            lanes::running_sums::<Fixed<F>, N>(w),
        );
        lanes::store::<Fixed<F>, N>(running, own_s + bin, before_s + sums_s - s);
        lanes::store::<Fixed<F>, N>(running, own_w + bin, before_w + sums_w - w);
        before_s += Vector::new(sums_s.extract(comptime!(lanes - 1)));
        before_w += Vector::new(sums_w.extract(comptime!(lanes - 1)));
        bin += lanes;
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
    let tile = TILE * N::value();
    let mut best = constant::<F, N>(NO_SCORE);
    let mut best_key = Vector::<i32, N>::from_int(-1);
    // Just under the best score so far. Few tiles reach it, and the rest need no division.
    let mut bar = constant::<F, N>(NO_SCORE);
    for duration in 0..trial.durations {
        let width = jobs[trial.widths + duration] as usize;
        let boxes = trial.boxes(width);
        let last_tile = max(boxes, tile) - tile;
        for number in 0..boxes.div_ceil(tile) {
            let first = min(number * tile, last_tile);
            let s_before = lanes::load_many::<Fixed<F>, N>(running, own_s + first, TILE);
            let s_after = lanes::load_many::<Fixed<F>, N>(running, own_s + first + width, TILE);
            let w_before = lanes::load_many::<Fixed<F>, N>(running, own_w + first, TILE);
            let w_after = lanes::load_many::<Fixed<F>, N>(running, own_w + first + width, TILE);
            let mut excess = constant::<F, N>(0.0);
            #[unroll]
            for part in 0..TILE {
                let (gain, divisor) = score::<F, N>(
                    s_before[part] - s_after[part],
                    w_after[part] - w_before[part],
                    likelihood,
                );
                excess = lanes::larger::<F, N>(fma(-bar, divisor, gain), excess);
            }
            if lanes::any::<N>(excess.greater_than(&constant::<F, N>(0.0))) {
                let end = Vector::new((duration * stride + boxes) as i32);
                #[unroll]
                for part in 0..TILE {
                    let (gain, divisor) = score::<F, N>(
                        s_before[part] - s_after[part],
                        w_after[part] - w_before[part],
                        likelihood,
                    );
                    let key = lanes::indices::<i32, N>()
                        + Vector::new((duration * stride + first + part * N::value()) as i32);
                    let admissible = divisor
                        .greater_than(&constant::<F, N>(0.0))
                        .vec_and(key.less_than(&end));
                    let score = select_many(admissible, gain / divisor, constant::<F, N>(NO_SCORE));
                    best_key = select_many(score.greater_than(&best), key, best_key);
                    best = lanes::larger::<F, N>(score, best);
                }
                bar = Vector::new(lanes::highest::<F, N>(best))
                    * constant::<F, N>(comptime!(1.0 - 4.0 * F::PRECISION.epsilon()));
            }
        }
    }
    let on_top = best.equal(&Vector::new(lanes::highest::<F, N>(best)));
    let top_key = -lanes::highest::<i32, N>(select_many(on_top, -best_key, Vector::new(-i32::MAX)));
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
