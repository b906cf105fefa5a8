//! How a curve is sampled: its cadence, its stretches between gaps, and its bins.

use super::clean::Joined;
use scicube_core::statistics::median;
use std::ops::Range;

/// A gap is longer than this many days, and this many usual steps.
const LEAST_GAP: (f64, f64) = (0.2, 8.0);
/// Data are nightly if most lie in stretches shorter than this.
const LONGEST_NIGHT: f64 = 1.5;
/// A trend joins nights, since one night cannot tell it from a transit. Only this long a gap parts them.
const SEASONAL_GAP: f64 = 20.0;
/// The trend and the red noise are fitted to bins of this many days.
const BIN: f64 = 0.0175;

pub(super) struct Sampling {
    /// The median step.
    pub cadence: f64,
    /// The rows that share a trend.
    pub stretches: Vec<Range<usize>>,
    /// The usual length of a night, if the data are nightly.
    pub night: Option<f64>,
}

impl Sampling {
    /// Of times in ascending order, which span some time.
    pub fn of(time: &[f64]) -> Self {
        let steps = time.windows(2).map(|pair| pair[1] - pair[0]);
        let cadence = median(&mut Vec::from_iter(steps.filter(|&step| step > 0.0)));
        let split = |gap: f64| {
            let mut end = 0;
            let runs = time.chunk_by(|a, b| b - a <= gap.max(LEAST_GAP.1 * cadence));
            Vec::from_iter(runs.map(|run| {
                end += run.len();
                end - run.len()..end
            }))
        };
        let stretches = split(LEAST_GAP.0);
        let mut lengths = Vec::from_iter(stretches.iter().flat_map(|rows| {
            std::iter::repeat_n(time[rows.end - 1] - time[rows.start], rows.len())
        }));
        let night = Some(median(&mut lengths)).filter(|&usual| usual < LONGEST_NIGHT);
        Self {
            cadence,
            stretches: if night.is_some() {
                split(SEASONAL_GAP)
            } else {
                stretches
            },
            night,
        }
    }

    /// Starts a new stretch at each of these rows.
    pub fn split_at(&mut self, rows: &[usize]) {
        let ends = self.stretches.iter().flat_map(|own| [own.start, own.end]);
        let mut ends = Vec::from_iter(ends.chain(rows.iter().copied()));
        ends.sort_unstable();
        ends.dedup();
        self.stretches = ends.windows(2).map(|pair| pair[0]..pair[1]).collect();
    }
}

/// The weighted means of neighbouring rows.
#[derive(Default)]
pub(super) struct Bins {
    pub time: Vec<f64>,
    pub flux: Vec<f64>,
    pub weight: Vec<f64>,
    /// The bins of each of the sampling's stretches.
    pub stretches: Vec<Range<usize>>,
}

impl Bins {
    pub fn new(star: &Joined, is_left_out: &[bool]) -> Self {
        let (time, flux) = (&star.curve.time, &star.curve.flux);
        let mut bins = Self::default();
        for stretch in &star.sampling.stretches {
            let first_bin = bins.time.len();
            let mut rows = stretch.clone().filter(|&row| !is_left_out[row]).peekable();
            while let Some(&first) = rows.peek() {
                let [mut weight, mut since, mut sum] = [0.0; 3];
                while let Some(row) = rows.next_if(|&row| time[row] - time[first] < BIN) {
                    weight += star.weight[row];
                    since += star.weight[row] * (time[row] - time[first]);
                    sum += star.weight[row] * flux[row];
                }
                bins.time.push(time[first] + since / weight);
                bins.flux.push(sum / weight);
                bins.weight.push(weight);
            }
            bins.stretches.push(first_bin..bins.time.len());
        }
        bins
    }
}
