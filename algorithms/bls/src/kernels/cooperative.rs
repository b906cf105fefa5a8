//! The binned search with one cube to a stretch of a period's phases, in shared memory.
//!
//! Either fold leaves the running sums F[first_box + i] for up to `span` values of i. A cube tries the
//! boxes that start in its first `span` − max m bins.

use super::fold::{
    NO_SCORE, add_cumulative, bin_and_carry, phase, score, table_position, whole_bins,
};
use super::records::{BestBox, Sums, Table, Times, Trial, Trials};
use scicube_core::accumulate::CubeHistogram;
use scicube_core::prelude::*;
use scicube_core::reduce::cube;

type One = Const<1>;

/// The bins of one trial's stretch.
#[derive(CubeType)]
struct Stretch<F: Real> {
    s: CubeHistogram<F>,
    w: CubeHistogram<F>,
    /// The first bin, and the number that the trial needs.
    first: usize,
    len: usize,
}

#[cube]
impl<F: Real> Stretch<F> {
    fn new(trial: &Trial<F>, #[comptime] span: usize) -> Self {
        Stretch::<F> {
            s: CubeHistogram::<F>::new(span),
            w: CubeHistogram::<F>::new(span),
            first: trial.first_box,
            len: min(trial.entries() + 1 - trial.first_box, span),
        }
    }

    /// Adds a point's (s, w) to one of the period's bins, if that lies in the stretch.
    fn add(&self, bin: usize, term: Sums<F>) {
        if bin >= self.first && bin < self.first + self.len {
            self.s.add(bin - self.first, term.s);
            self.w.add(bin - self.first, term.w);
        }
    }

    /// F[i + m] − F[i], for i counted from the stretch's start.
    fn in_box(&self, first: usize, width: usize) -> Sums<F> {
        let end = first + width;
        Sums::<F>::new(
            self.s.get(end) - self.s.get(first),
            self.w.get(end) - self.w.get(first),
        )
    }
}

/// The row fold, F[i] = Σₖ C(kP + i·b), and the best box of each stretch.
#[cube(launch)]
pub fn fold_rows<F: Real>(
    items: Items,
    trials: &Trials<F>,
    table: &Table<F>,
    results: &mut View1<BestBox<F>>,
    #[comptime] units: usize,
    #[comptime] span: usize,
) {
    let trial = trials.get(items.of_cube());
    let running = Stretch::<F>::new(&trial, span);
    for place in range_stepped(UNIT_POS as usize, running.len, units) {
        let bin = trial.first_box + place;
        let last = trial.bins - 1;
        // astropy's seam: F[n − 1 + k] = F[n − 1] + F[min(k, o)] − F[0].
        let repeats = trial.has_seam() && bin > last;
        let mut sum = Sums::<F>::zero();
        for term in 0..select(repeats, 3u32, 1u32) {
            let repeat = select(term == 1, min(bin - last, trial.job.seam), 0usize);
            let source = select(repeats, select(term == 0, last, repeat), bin);
            let mut sums = Array::<Vector<Fixed<F>, One>>::new(2usize);
            for lap in 0..trial.last_cycle + 2 {
                let position =
                    table_position::<F>(&trial, lap - 1, source, comptime!(table.is_exact));
                add_cumulative::<F, One>(&mut sums, table, position, 1usize);
            }
            let own = Sums::<F>::new(sums[0].extract(0usize), sums[1].extract(0usize));
            if term == 2 {
                sum = sum.minus(own);
            } else {
                sum = sum.plus(own);
            }
        }
        running.s.set(place, sum.s);
        running.w.set(place, sum.w);
    }
    sync_cube();
    best_box::<F>(&items, &trial, &running, results, units, span);
}

/// The scatter fold, H[trunc(φ/b)] += (s, w), and the best box of each stretch.
#[cube(launch)]
pub fn fold_points<F: Real>(
    items: Items,
    trials: &Trials<F>,
    times: &Times<F, One>,
    terms: &Buffer<Vector<Fixed<F>, Const<2>>>,
    results: &mut View1<BestBox<F>>,
    #[comptime] units: usize,
    #[comptime] span: usize,
) {
    let trial = trials.get(items.of_cube());
    let bins = Stretch::<F>::new(&trial, span);
    bins.s.clear(bins.len);
    bins.w.clear(bins.len);
    sync_cube();

    let lap = whole_bins::<F>(&trial.period);
    let job = trial.job;
    for point in range_stepped(job.data + UNIT_POS as usize, job.data + job.extent, units) {
        let (bin, carry) =
            bin_and_carry::<F, One>(phase::<F, One>(times, point, &trial.period), &trial);
        let bin = bin.extract(0usize) as usize;
        let both = terms[point];
        let term = Sums::<F>::new(both.extract(0usize), both.extract(1usize));
        if !trial.has_seam() {
            bins.add(bin, term);
            bins.add(bin + lap + usize::cast_from(carry.extract(0usize)), term);
        } else if bin + 1 < trial.bins {
            bins.add(bin, term);
            if bin < job.seam {
                bins.add(bin + trial.bins - 1, term);
            }
        }
    }
    sync_cube();
    bins.s.cumulate(bins.len, units);
    bins.w.cumulate(bins.len, units);
    sync_cube();
    best_box::<F>(&items, &trial, &bins, results, units, span);
}

/// Writes the box with the highest [`score`]: of equals, the first duration, then the earliest.
#[cube]
fn best_box<F: Real>(
    items: &Items,
    trial: &Trial<F>,
    running: &Stretch<F>,
    results: &mut View1<BestBox<F>>,
    #[comptime] units: usize,
    #[comptime] span: usize,
) {
    let mut best = F::new(NO_SCORE);
    let mut best_key = 0u32;
    for duration in 0..trial.widths.len() {
        let width = trial.widths[duration];
        let weight = trial.weights[duration];
        let left = max(trial.boxes(width), trial.first_box) - trial.first_box;
        for first in range_stepped(UNIT_POS as usize, min(left, span - trial.job.widest), units) {
            let inside = running.in_box(first, width);
            let dip = Vector::new(Fixed::<F>::from_int(0) - inside.s);
            let (gain, divisor) =
                score::<F, One>(dip, Vector::new(inside.w), comptime!(trial.likelihood));
            let score = (gain / divisor).extract(0usize) * weight;
            if divisor.extract(0usize) > F::new(0.0) && score > best {
                best = score;
                best_key = (duration * span + first) as u32;
            }
        }
    }
    let (top, key) = cube::arg_max::<F>(best, best_key, units);
    if UNIT_POS == 0 && items.cube_is_live() {
        let duration = key as usize / span;
        let first = key as usize % span;
        results[items.of_cube()] = BestBox::<F> {
            duration: Fixed::<F>::cast_from(select(top > F::new(NO_SCORE), duration as i32, -1i32)),
            first_bin: Fixed::<F>::cast_from(trial.first_box + first),
            inside: running.in_box(first, trial.widths[duration]),
        };
    }
}
