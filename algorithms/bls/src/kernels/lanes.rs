//! The binned search with one unit to a period, vectors along phase, and scratch of its own.
//!
//! Either fold leaves the running sums F[i] = Σ(s, w) over the bins before i. A box is F[i + m] − F[i].

use super::fold::{
    NO_SCORE, Position, add_cumulative, bin_and_carry, phase, score, table_position, whole_bins,
};
use super::records::{BestBox, Sums, Table, Times, Trial, Trials};
use scicube_core::lanes;
use scicube_core::prelude::*;

/// The vectors of each sum that the row fold keeps in registers, and that the scan tests at once.
const TILE: usize = 4;
/// The bins that one period folds before the next has its turn; a whole number of tiles.
const SLAB: usize = 128;
/// The points whose bins the scatter fold works out before it adds them.
const BLOCK: usize = 256;

/// A unit's F: a row of the sums of s, and one of those of w.
#[derive(CubeType)]
struct RunningSums<F: Real> {
    rows: View2<Fixed<F>>,
}

#[cube]
impl<F: Real> RunningSums<F> {
    /// `scratch` is by (unit and period of its group, s or w, bin).
    fn of(scratch: &View3<Fixed<F>>, slot: usize) -> Self {
        RunningSums::<F> {
            rows: scratch.row(slot),
        }
    }

    fn get(&self, bin: usize) -> Sums<F> {
        Sums::<F>::new(self.rows[(0, bin)], self.rows[(1, bin)])
    }

    fn store<N: Size>(&mut self, bin: usize, s: Vector<Fixed<F>, N>, w: Vector<Fixed<F>, N>) {
        let capacity = self.rows.shape(1);
        lanes::store::<Fixed<F>, N>(self.rows.as_mut_slice(), bin, s);
        lanes::store::<Fixed<F>, N>(self.rows.as_mut_slice(), capacity + bin, w);
    }

    /// The numerators and divisors of the [`score`] of a tile of boxes from `first`.
    fn scores<N: Size>(
        &self,
        first: usize,
        width: usize,
        #[comptime] likelihood: bool,
    ) -> Sequence<(Vector<F, N>, Vector<F, N>)> {
        let (all, of_w) = (self.rows.as_slice(), self.rows.shape(1) + first);
        let s_before = lanes::load_many::<Fixed<F>, N>(all, first, TILE);
        let s_after = lanes::load_many::<Fixed<F>, N>(all, first + width, TILE);
        let w_before = lanes::load_many::<Fixed<F>, N>(all, of_w, TILE);
        let w_after = lanes::load_many::<Fixed<F>, N>(all, of_w + width, TILE);
        let mut scores = Sequence::<(Vector<F, N>, Vector<F, N>)>::new();
        #[unroll]
        for part in 0..TILE {
            let dip = s_before[part] - s_after[part];
            scores.push(score::<F, N>(
                dip,
                w_after[part] - w_before[part],
                likelihood,
            ));
        }
        scores
    }
}

/// Where each cycle starts in the table, by (unit and period of its group, cycle).
#[derive(CubeType, CubeLaunch)]
pub struct Starts<F: Real> {
    pub cells: View2<(u32, u32)>,
    pub into: View2<F>,
}

/// The row fold, F[i] = Σₖ C(kP + i·b), and the best box of each period.
///
/// Neighbouring periods read nearly the same cells. So a `group` of them take turns at a [`SLAB`] of
/// phase, whose cells stay in the cache.
#[cube(launch)]
pub fn fold_rows<F: Real, N: Size>(
    items: Items,
    trials: &Trials<F>,
    table: &Table<F>,
    group: usize,
    starts: &mut Starts<F>,
    scratch: &mut View3<Fixed<F>>,
    results: &mut View1<BestBox<F>>,
) {
    let own_slots = UNIT_POS as usize * group;
    let mut last = Guess {
        duration: 0usize,
        first: 0usize,
    };
    for first in range_stepped(items.start(), items.end(), group) {
        let count = min(group, items.end() - first);
        let mut longest = 0usize;
        for member in 0..count {
            let trial = trials.get(first + member);
            longest = max(longest, trial.entries());
            for cycle in 0..trial.last_cycle {
                let start = table_position::<F>(&trial, cycle, 0usize, comptime!(table.is_exact));
                starts.cells[(own_slots + member, cycle as usize)] =
                    (start.at as u32, start.next as u32);
                starts.into[(own_slots + member, cycle as usize)] = start.into;
            }
        }
        for from in range_stepped(0, longest, SLAB) {
            for member in 0..count {
                let trial = trials.get(first + member);
                let mut running = RunningSums::<F>::of(&*scratch, own_slots + member);
                let end = min(
                    from + SLAB,
                    select(trial.has_seam(), trial.bins, trial.entries()),
                );
                for bin in range_stepped(from, end, TILE * N::value()) {
                    fold_tile::<F, N>(
                        &trial,
                        table,
                        &*starts,
                        own_slots + member,
                        bin,
                        &mut running,
                    );
                }
            }
        }
        for member in 0..count {
            let trial = trials.get(first + member);
            let running = RunningSums::<F>::of(&*scratch, own_slots + member);
            if trial.has_seam() {
                repeat_first_bins::<F>(&trial, &mut running.rows.row(0));
                repeat_first_bins::<F>(&trial, &mut running.rows.row(1));
            }
            results[first + member] = best_box::<F, N>(&trial, &running, &mut last);
        }
    }
}

/// A tile of F, from `bin` on.
#[cube]
fn fold_tile<F: Real, N: Size>(
    trial: &Trial<F>,
    table: &Table<F>,
    starts: &Starts<F>,
    slot: usize,
    bin: usize,
    running: &mut RunningSums<F>,
) {
    let mut sums = Array::<Vector<Fixed<F>, N>>::new(comptime!(2 * TILE));
    // Past the end of the first period, cycle −1 has data, and one cycle more may run off the table.
    let is_past = bin + TILE * N::value() >= trial.bins;
    let whole_cycles = max(trial.last_cycle - i32::cast_from(is_past), 0);
    for cycle in 0..whole_cycles as usize {
        let (at, next) = starts.cells[(slot, cycle)];
        let position = Position::<F> {
            at: at as usize + bin,
            next: next as usize + bin,
            into: starts.into[(slot, cycle)],
        };
        add_cumulative::<F, N>(&mut sums, table, position, TILE);
    }
    for cycle in whole_cycles..trial.last_cycle + 1 + i32::cast_from(is_past) {
        let cycle = select(cycle > trial.last_cycle, -1i32, cycle);
        let position = table_position::<F>(trial, cycle, bin, comptime!(table.is_exact));
        add_cumulative::<F, N>(&mut sums, table, position, TILE);
    }
    #[unroll]
    for part in 0..TILE {
        let (s, w) = lanes::unzip::<Fixed<F>, N>(sums[2 * part], sums[2 * part + 1]);
        running.store::<N>(bin + part * N::value(), s, w);
    }
}

/// astropy's seam: F[n − 1 + k] = F[n − 1] + F[min(k, o)] − F[0], for k = 1 … o + 1.
#[cube]
fn repeat_first_bins<F: Real>(trial: &Trial<F>, running: &mut View1<Fixed<F>>) {
    let last = trial.bins - 1;
    let whole_period = running[last] - running[0];
    for k in 1..trial.job.seam + 2 {
        running[last + k] = whole_period + running[min(k, trial.job.seam)];
    }
}

/// The scatter fold, H[trunc(φ/b)] += (s, w), and the best box of each period. A unit's row of
/// `histograms` has twice the bins of its running sums. They must be 0, and are left so.
#[cube(launch)]
pub fn fold_points<F: Real, N: Size>(
    items: Items,
    trials: &Trials<F>,
    times: &Times<F, N>,
    terms: &Buffer<Vector<Fixed<F>, Const<2>>>,
    histograms: &mut View2<Sums<F>>,
    scratch: &mut View3<Fixed<F>>,
    results: &mut View1<BestBox<F>>,
) {
    let aside = scratch.shape(2);
    let mut places = Array::<u32>::new(BLOCK);
    let lanes = N::value();
    let mut phases = View1::<Vector<F, N>>::private(comptime!(BLOCK / lanes));
    let mut last = Guess {
        duration: 0usize,
        first: 0usize,
    };
    for item in items.start()..items.end() {
        let trial = trials.get(item);
        let mut histogram = histograms.row(UNIT_POS as usize);
        // A point of the first bins is due again a period later, in one of two bins. Setting aside
        // those due in the later one spares a second scatter.
        let repeated = select(trial.has_seam(), 0usize, trial.job.widest + 1);
        let end = trial.job.data + trial.job.extent;
        for first in range_stepped(trial.job.data, end, BLOCK) {
            let count = min(end - first, BLOCK);
            for vector in 0..count / N::value() {
                phases[vector] = phase::<F, N>(times, first / N::value() + vector, &trial.period);
            }
            // A loop of its own: one long chain of operations would leave the processor waiting.
            for vector in 0..count / N::value() {
                let (bin, carry) = bin_and_carry::<F, N>(phases[vector], &trial);
                let is_aside = carry.vec_and(bin.less_than(&Vector::new(repeated as u32)));
                let place =
                    bin + select_many(is_aside, Vector::new(aside as u32), Vector::new(0u32));
                lanes::store::<u32, N>(places.as_mut_slice(), vector * N::value(), place);
            }
            lanes::scatter_add::<Fixed<F>, Const<2>>(
                histogram.as_mut_slice(),
                places.as_slice(),
                terms,
                first,
                count,
            );
        }
        extend::<F>(&mut histogram, &trial, repeated, aside);
        let mut running = RunningSums::<F>::of(&*scratch, UNIT_POS as usize);
        cumulate_and_clear::<F, N>(histogram.as_mut_slice(), &mut running, trial.entries() + 2);
        results[item] = best_box::<F, N>(&trial, &running, &mut last);
    }
}

/// Adds the first `repeated` bins again a period later, those from `aside` on one bin later still. With
/// astropy's seam, it repeats that seam's bins.
#[cube]
fn extend<F: Real>(
    histogram: &mut View1<Sums<F>>,
    trial: &Trial<F>,
    repeated: usize,
    aside: usize,
) {
    let lap = whole_bins::<F>(&trial.period);
    // Backwards, so that no bin is read after a repeat was added to it. A bin gets its two repeats at once.
    let mut next_early = Sums::<F>::zero();
    for done in 0..repeated {
        let bin = repeated - 1 - done;
        let (early, late) = (histogram[bin], histogram[aside + bin]);
        histogram[aside + bin] = Sums::<F>::zero();
        histogram[bin] = early.plus(late);
        histogram[bin + lap + 1] = histogram[bin + lap + 1].plus(late).plus(next_early);
        next_early = early;
    }
    histogram[lap] = histogram[lap].plus(next_early);
    for k in 0..trial.job.seam {
        histogram[trial.bins - 1 + k] = histogram[k];
    }
}

/// Turns the first `count` pairs (s, w) of `histogram`, or a few more, into running sums, and clears them.
#[cube]
fn cumulate_and_clear<F: Real, N: Size>(
    histogram: &mut [Fixed<F>],
    running: &mut RunningSums<F>,
    count: usize,
) {
    let lanes = N::value();
    // The sums so far, in each pair of lanes.
    let mut before = Vector::<Fixed<F>, N>::from_int(0);
    for bin in range_stepped(0, count, lanes) {
        let pairs = lanes::load_many::<Fixed<F>, N>(&*histogram, 2 * bin, 2usize);
        let mut sums = Sequence::<Vector<Fixed<F>, N>>::new();
        #[unroll]
        for half in 0..2usize {
            lanes::store::<Fixed<F>, N>(histogram, 2 * bin + half * lanes, Vector::from_int(0));
            let within = lanes::running_sums::<Fixed<F>, N>(pairs[half], 2usize);
            sums.push(before + within - pairs[half]);
            let mut total = Vector::<Fixed<F>, N>::empty();
            #[unroll]
            for lane in 0..lanes {
                total.insert(lane, within.extract(comptime!(lanes - 2 + lane % 2)));
            }
            before += total;
        }
        let (s, w) = lanes::unzip::<Fixed<F>, N>(sums[0usize], sums[1usize]);
        running.store::<N>(bin, s, w);
    }
}

/// The best box of the period before, which is usually a good one at the next.
#[derive(CubeType)]
struct Guess {
    duration: usize,
    first: usize,
}

/// The box with the highest [`score`]: of equals, the first duration, then the earliest.
#[cube]
fn best_box<F: Real, N: Size>(
    trial: &Trial<F>,
    running: &RunningSums<F>,
    guess: &mut Guess,
) -> BestBox<F> {
    let zero = constant::<F, N>(0.0);
    let stride = trial.entries() + 1;
    let tile = TILE * N::value();
    let mut best = constant::<F, N>(NO_SCORE);
    // A box's key is duration·stride + first bin.
    let mut best_key = Vector::<i32, N>::from_int(-1);
    // Each box that beats all before it costs a mispredicted branch, and few beat the guess.
    let guessed = min(guess.duration, trial.widths.len() - 1);
    let start = min(guess.first, trial.boxes(trial.widths[guessed]) - 1);
    let inside = running
        .get(start + trial.widths[guessed])
        .minus(running.get(start));
    let (gain, divisor) = score::<F, N>(
        Vector::new(Fixed::<F>::from_int(0) - inside.s),
        Vector::new(inside.w),
        comptime!(trial.likelihood),
    );
    let is_dip = gain.extract(0usize) > F::new(0.0) && divisor.extract(0usize) > F::new(0.0);
    let mut top = select(
        is_dip,
        (gain / divisor).extract(0usize) * trial.weights[guessed],
        F::new(NO_SCORE),
    );
    for duration in 0..trial.widths.len() {
        let width = trial.widths[duration];
        let boxes = trial.boxes(width);
        let weight = trial.weights[duration];
        let just_under = F::new(comptime!(1.0 - 8.0 * F::PRECISION.epsilon())) / weight;
        // Just under the best score so far. Few tiles reach it, and the rest need no division.
        let mut bar = Vector::<F, N>::new(top * just_under);
        for number in 0..boxes.div_ceil(tile) {
            let first = min(number * tile, max(boxes, tile) - tile);
            let scores = running.scores::<N>(first, width, comptime!(trial.likelihood));
            let mut excess = zero;
            #[unroll]
            for part in 0..TILE {
                let (gain, divisor) = scores[part];
                excess = lanes::larger::<F, N>(fma(-bar, divisor, gain), excess);
            }
            if lanes::any::<N>(excess.greater_than(&zero)) {
                let end = Vector::new((duration * stride + boxes) as i32);
                #[unroll]
                for part in 0..TILE {
                    let (gain, divisor) = scores[part];
                    let key = lanes::indices::<i32, N>()
                        + Vector::cast_from(duration * stride + first + part * N::value());
                    let is_admissible = divisor.greater_than(&zero).vec_and(key.less_than(&end));
                    let score = select_many(
                        is_admissible,
                        gain / divisor * Vector::new(weight),
                        constant::<F, N>(NO_SCORE),
                    );
                    best_key = select_many(score.greater_than(&best), key, best_key);
                    best = lanes::larger::<F, N>(score, best);
                }
                top = max(top, lanes::highest::<F, N>(best));
                bar = Vector::new(top * just_under);
            }
        }
    }
    let is_top = best.equal(&Vector::new(lanes::highest::<F, N>(best)));
    let key = -lanes::highest::<i32, N>(select_many(is_top, -best_key, Vector::new(-i32::MAX)));
    let duration = (max(key, 0) as u32 / stride as u32) as usize;
    let first = (max(key, 0) as u32 % stride as u32) as usize;
    guess.duration = duration;
    guess.first = first;
    BestBox::<F> {
        duration: Fixed::<F>::cast_from(select(key < 0, key, duration as i32)),
        first_bin: Fixed::<F>::cast_from(first),
        inside: running
            .get(first + trial.widths[duration])
            .minus(running.get(first)),
    }
}
