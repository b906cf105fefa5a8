//! Jobs as the flat arrays that the kernels read.

use super::Schedule;
use super::job::{Fold, Job};
use crate::curve::split_time;
use crate::kernels::fold::ROW_PADDING;
use crate::kernels::records::{JobRecord, TrialRecord, split_length};
use rayon::prelude::*;
use scicube_core::{Device, DeviceArray, Fixed, Real, Result, fixed};

/// Where neighbours in time fall in the same bin and would wait for each other, points are dealt
/// from this many distant stretches of the curve in turn. No vector has more lanes.
pub(super) const STRETCHES: usize = 16;

/// Fewer cells than this are not worth another thread.
const PARALLEL_CELLS: usize = 1 << 16;

/// The points of jobs that fold them one by one.
#[derive(Default)]
pub(super) struct Points<F: Real> {
    pub wholes: Vec<i32>,
    pub rests: Vec<F>,
    /// (s, w) of each point.
    pub terms: Vec<[Fixed<F>; 2]>,
}

impl<F: Real> Points<F> {
    pub fn push(&mut self, job: &Job<F>) {
        // Otherwise time order is better, since it walks through the histogram in order.
        let crowded = job
            .curve
            .elapsed
            .windows(2)
            .filter(|pair| pair[1] - pair[0] < job.bin)
            .count();
        let stretches = if 2 * crowded > job.curve.len() {
            STRETCHES
        } else {
            1
        };
        let stretch = job.data_len() / stretches;
        let (first, end) = (self.wholes.len(), self.wholes.len() + job.data_len());
        // The padding stays at time 0, with no weight.
        self.wholes.resize(end, 0);
        self.rests.resize(end, F::narrow(0.0));
        self.terms.resize(end, [0, 0].map(fixed::from_i64::<F>));
        for (lane, times) in job.curve.elapsed.chunks(stretch).enumerate() {
            for (step, elapsed) in times.iter().enumerate() {
                let place = first + step * stretches + lane;
                (self.wholes[place], self.rests[place]) =
                    split_time::<F>(elapsed / job.bin, job.most_bins as f64);
                self.terms[place] =
                    (job.curve.term(lane * stretch + step)).map(fixed::from_i64::<F>);
            }
        }
    }
}

/// The tables of jobs that fold by rows. With R cells a bin, row r holds the cells r, r + R, …,
/// so that the cells one bin apart are side by side.
pub(super) struct Tables<F: Real> {
    /// (Σs, Σw) over the points before each cell.
    pub sums: DeviceArray<Fixed<F>>,
    /// How far into each cell its time lies; only for exact tables.
    pub edges: DeviceArray<F>,
}

impl<F: Real> Tables<F> {
    pub fn new(device: &Device, jobs: &[&Job<F>], is_exact: bool) -> Result<Self> {
        let cells: usize = jobs.iter().map(|job| job.data_len()).sum();
        let mut edges = vec![F::narrow(0.0); usize::from(is_exact) * cells];
        let sums = DeviceArray::filled_by(device, 2 * cells, |mut sums| {
            let mut edges = &mut edges[..];
            let shares = Vec::from_iter(jobs.iter().map(|job| {
                let own = sums
                    .split_off_mut(..2 * job.data_len())
                    .expect("room for each table");
                (job, own, edges.split_off_mut(..job.data_len()))
            }));
            shares
                .into_par_iter()
                .for_each(|(job, sums, edges)| Self::fill(job, sums, edges));
        })?;
        Ok(Self {
            sums,
            edges: DeviceArray::from_vec(device, edges)?,
        })
    }

    fn fill(job: &Job<F>, sums: &mut [Fixed<F>], mut edges: Option<&mut [F]>) {
        let (row_length, rows) = (job.row_length(), 1usize << job.row_bits);
        // The points before each cell, in time order of the cells.
        let mut before = vec![0u32; row_length * rows + 1];
        for elapsed in &job.curve.elapsed {
            let position = elapsed / job.bin * rows as f64;
            let whole = position as u32;
            let cell = whole as usize + ROW_PADDING * rows;
            before[cell + 1] += 1;
            if let Some(edges) = &mut edges {
                edges[(cell & (rows - 1)) * row_length + (cell >> job.row_bits)] =
                    F::narrow(position - f64::from(whole));
            }
        }
        let mut total = 0;
        for count in &mut before {
            total += *count;
            *count = total;
        }
        let rows_of_sums = sums.par_chunks_mut(2 * row_length).enumerate();
        rows_of_sums
            .with_min_len(PARALLEL_CELLS.div_ceil(row_length))
            .for_each(|(row, sums)| {
                for (pair, &points) in sums
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(before[row..].iter().step_by(rows))
                {
                    *pair = job.curve.running[points as usize].map(fixed::from_i64::<F>);
                }
            });
    }
}

/// The records of jobs and of their trials.
#[derive(Default)]
pub(super) struct TrialList<F: Real> {
    pub jobs: Vec<JobRecord>,
    pub widths: Vec<u32>,
    pub weights: Vec<F>,
    pub trials: Vec<TrialRecord>,
    pub rests: Vec<F>,
    /// Where each period's trials end.
    pub ends: Vec<u32>,
    data: usize,
}

impl<F: Real> TrialList<F> {
    pub fn push(&mut self, job: &Job<F>, periods: &[f64], schedule: Schedule) {
        let extent = if job.fold == Fold::Points {
            job.data_len()
        } else {
            job.row_length()
        };
        let number = self.jobs.len() as u32;
        self.jobs.push(JobRecord {
            data: self.data,
            extent,
            row_bits: job.row_bits,
            seam: job.seam,
            widest: job.widest,
            first_width: self.widths.len(),
            end_width: self.widths.len() + job.widths.len(),
        });
        self.widths.extend(&job.widths);
        self.weights
            .extend(job.weights.iter().map(|weight| F::narrow(weight * weight)));
        self.data += job.data_len();
        let (first, mut end) = (self.ends.len(), self.trials.len());
        self.ends.extend(periods.iter().map(|period| {
            end += schedule.stretches(job, ceil(period / job.bin));
            end as u32
        }));
        self.trials.reserve(end - self.trials.len());
        self.rests.reserve(end - self.rests.len());
        for (period, &end) in periods.iter().zip(&self.ends[first..]) {
            let length = period / job.bin;
            let bins = ceil(length);
            let (whole, rest) = split_length::<F>(length * f64::from(1 << job.row_bits));
            let last_cycle = (job.curve.span() / period) as u32;
            for stretch in 0..end as usize - self.trials.len() {
                self.trials.push(TrialRecord {
                    job: number,
                    bins: bins as u32,
                    whole,
                    last_cycle,
                    first_box: (stretch * schedule.boxes_per_stretch(job)) as u32,
                });
                self.rests.push(rest);
            }
        }
    }
}

/// `f64::ceil` is a library call on the baseline x86 target, and this runs for every period.
pub(super) fn ceil(length: f64) -> usize {
    let whole = length as u32;
    whole as usize + usize::from(f64::from(whole) < length)
}
