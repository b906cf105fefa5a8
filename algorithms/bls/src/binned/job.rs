//! One curve's binned search: its checks, and the choice of fold.

use super::Schedule;
use crate::curve::Prepared;
use crate::kernels::fold::ROW_PADDING;
use crate::{Grid, Method, Params, limits};
use scicube_core::{Error, Limits, Real, Result};

/// How a curve is folded at each period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fold {
    /// Each point is added to its bin.
    Points,
    /// Slices of a table of running sums are added up, each cycle's start rounded to a cell.
    RoundedRows,
    /// The same without rounding, from a table with at most one time in a cell.
    ExactRows,
}

/// A rounded table has 2 to this power cells a bin, so an edge moves by an eighth of a bin at most.
const ROUNDED_ROW_BITS: u32 = 2;
/// The cells of the largest table.
pub(super) const MOST_CELLS: usize = 1 << 23;

pub(crate) struct Job<'a, F: Real> {
    pub curve: &'a Prepared<F>,
    pub grid: Grid,
    /// b
    pub(super) bin: f64,
    /// m for each duration.
    pub(super) widths: Vec<u32>,
    pub(super) widest: usize,
    /// The factor on each duration's power, when the best box of a period is chosen.
    pub weights: Vec<f64>,
    /// The phase steps in the shortest duration.
    pub oversample: usize,
    /// o with astropy's seam, 0 if the bins wrap round.
    pub(super) seam: usize,
    /// n at the longest period.
    pub(super) most_bins: usize,
    pub(super) shortest_period: f64,
    pub(super) fold: Fold,
    /// log₂ of the table's cells per bin.
    pub(super) row_bits: u32,
}

impl<'a, F: Real> Job<'a, F> {
    pub fn new(
        device: &Limits,
        curve: &'a Prepared<F>,
        grid: Grid,
        params: &Params,
    ) -> Result<Self> {
        grid.check()?;
        let (shortest_period, longest_period) = grid.period_range();
        let bin = grid.shortest_duration() / params.oversample as f64;
        limits::check_resolution(curve.span(), longest_period, bin)?;
        curve.check_cycles(shortest_period)?;
        let widths: Vec<u32> = grid
            .durations
            .iter()
            .map(|duration| (duration / bin).round() as u32)
            .collect();
        let mut job = Self {
            curve,
            bin,
            oversample: params.oversample,
            widest: widths.iter().copied().max().unwrap_or(0) as usize,
            weights: vec![1.0; widths.len()],
            widths,
            seam: if params.method == Method::Astropy {
                params.oversample
            } else {
                0
            },
            most_bins: (longest_period / bin).ceil() as usize,
            shortest_period,
            fold: Fold::Points,
            row_bits: 0,
            grid,
        };
        if job
            .widths
            .len()
            .saturating_mul(job.most_entries() + ROW_PADDING)
            > i32::MAX as usize
        {
            return Err(Error::input(
                "there are over 2·10⁹ boxes at one period: use fewer durations or a smaller oversample",
            ));
        }
        if params.method != Method::Direct {
            job.choose_fold(device, params.method)?;
            Schedule::of::<F>(device).check(device, &job)?;
        }
        Ok(job)
    }

    pub fn is_exact(&self) -> bool {
        self.fold != Fold::RoundedRows
    }

    /// The cycles that start within the curve, at the shortest period.
    pub(super) fn most_cycles(&self) -> usize {
        (self.curve.span() / self.shortest_period) as usize + 1
    }

    /// The running sums that the longest period needs.
    pub(super) fn most_entries(&self) -> usize {
        self.most_bins + self.widest.max(self.seam) + 2
    }

    /// A fold adds two sums from each cell, or places each point and adds it. A box takes two
    /// differences and its score.
    pub(super) fn operations(&self, periods: &[f64]) -> f64 {
        let fold = match self.fold {
            Fold::Points => 8 * self.curve.len(),
            Fold::RoundedRows | Fold::ExactRows => 2 * self.row_length(),
        };
        let boxes = periods.iter().sum::<f64>() / self.bin * self.widths.len() as f64;
        (fold * periods.len()) as f64 + 6.0 * boxes
    }

    /// The columns of a table row, its padding included.
    pub(super) fn row_length(&self) -> usize {
        (self.curve.span() / self.bin) as usize + 2 + 2 * ROW_PADDING
    }

    /// The elements of each array of its points or its table.
    pub(super) fn data_len(&self) -> usize {
        match self.fold {
            Fold::Points => self.curve.len().next_multiple_of(super::layout::STRETCHES),
            Fold::RoundedRows | Fold::ExactRows => self.row_length() << self.row_bits,
        }
    }

    /// Takes the fold with the lowest estimated cost, in processor cycles, that the method allows.
    fn choose_fold(&mut self, device: &Limits, method: Method) -> Result<()> {
        let (periods, span) = (&self.grid.periods, self.curve.span());
        let count = periods.len() as f64;
        let add = |(sum, cycles), period: &f64| (sum + period, cycles + span / period);
        let (sum, cycles) = periods.iter().fold((0.0, 0.0), add);
        let bins = sum / self.bin;
        let overhang = (ROW_PADDING / 2 + if self.seam > 0 { 0 } else { self.widest }) as f64;
        let table_reads =
            count * span / self.bin + cycles * overhang + 1.5 * (bins + count * overhang);
        let per_read = size_of::<F>() as f64 / 24.0;

        let per_point = 1.5 + 0.375 * size_of::<F>() as f64;
        let mut least = per_point * (count * self.curve.len() as f64 + bins);
        let mut best = (Fold::Points, 0);
        let rounded =
            (method == Method::Fast).then_some((Fold::RoundedRows, ROUNDED_ROW_BITS, 2.0));
        let exact = self
            .bits_that_separate_times()
            .map(|bits| (Fold::ExactRows, bits, 5.0));
        for (fold, row_bits, arrays) in exact.into_iter().chain(rounded) {
            (self.fold, self.row_bits) = (fold, row_bits);
            let cost = arrays * per_read * table_reads + 20.0 * self.data_len() as f64;
            let fits = self.data_len()
                <= MOST_CELLS.min(device.batch_bytes() / (2 * size_of::<F>()))
                && self.most_bins << row_bits <= i32::MAX as usize / 4
                && Schedule::of::<F>(device).check(device, self).is_ok();
            if fits && cost < least {
                (least, best) = (cost, (fold, row_bits));
            }
        }
        (self.fold, self.row_bits) = best;
        limits::check_work(least + bins * self.widths.len() as f64)
    }

    /// The fewest row bits with which different times are in different cells, if few enough do.
    pub(super) fn bits_that_separate_times(&self) -> Option<u32> {
        let closest = self.curve.closest;
        // The margin covers the rounding of times to cells.
        (0..=8).find(|&bits| self.bin * (1.0 + 1e-6) <= closest * f64::from(1 << bits))
    }
}
