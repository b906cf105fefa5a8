//! Two sets of waveforms in one band. Those of a generator are made once, in batches, and fed to a plan as spectra.

mod settle;

pub use settle::Comparing;

use crate::generator::UNHEARD;
use crate::grid::support;
use crate::limits::MOST_PAIRS;
use crate::plan::check_rows;
use crate::{
    BankInNoise, Binary, Complex64, Fit, Match, Noise, Params, Sources, TemplateMatch, Verify,
    Waveforms,
};
use scicube_core::{Error, Limits, Result, Solver, Watch, check_count};
use serde::Serialize;
use std::ops::Range;

/// The share of a batch's time that progress allows for generating it.
const GENERATING: f64 = 0.8;

/// Two sets on one grid of frequencies. [`Comparing::settle`] makes it.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The band.
    pub params: Params,
    /// The one given; or else white for arrays, and Advanced LIGO's in O4 for binaries.
    pub noise: Noise,
    /// The name and the version of the generator, if a set has one.
    pub generator: Option<String>,
    names: [&'static str; 2],
    /// For a set of `sources`, only their binaries.
    pub(crate) sets: [Waveforms; 2],
    pub(crate) sources: [Option<Sources>; 2],
}

/// A waveform that could not be made.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Failed {
    /// 0 for the first set, and 1 for the second.
    pub side: usize,
    /// Its row there.
    pub row: usize,
    /// Why.
    pub cause: String,
}

/// The matches of two sets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches {
    /// As `[first][second]`, or one in each row under [`Params::rowwise`]. NaN where a waveform has `failed`.
    pub found: Vec<Vec<Match>>,
    /// Those that have no match.
    pub failed: Vec<Failed>,
}

impl Matches {
    /// For each row of one side, `ok` or why it has no match.
    pub fn statuses(&self, side: usize, rows: usize) -> Vec<&str> {
        let mut statuses = vec!["ok"; rows];
        for failed in self.failed.iter().filter(|own| own.side == side) {
            statuses[failed.row] = &failed.cause;
        }
        statuses
    }
}

impl Comparison {
    /// How many waveforms each set has.
    pub fn sizes(&self) -> [usize; 2] {
        self.sets.each_ref().map(Waveforms::len)
    }

    /// The masses and spins of the first set (0) or the second (1); none if it is of arrays.
    pub fn binaries(&self, side: usize) -> &[Binary] {
        self.sets[side].binaries()
    }

    /// Those of some rows that can be made, and their rows. The others are added to `failed`.
    fn take(
        &self,
        side: usize,
        rows: Vec<usize>,
        failed: &mut Vec<Failed>,
        watch: &Watch,
    ) -> Result<(Waveforms, Vec<usize>)> {
        let Some(sources) = &self.sources[side] else {
            return Ok((self.sets[side].part(rows.iter().copied()), rows));
        };
        let spectra = sources.generate(&rows, &self.params, watch);
        let spectra = spectra.map_err(|error| error.in_argument(self.names[side]))?;
        let (mut made, mut kept) = (Vec::new(), Vec::new());
        for (row, spectrum) in rows.into_iter().zip(spectra) {
            match spectrum {
                Ok(spectrum) => {
                    made.push(spectrum);
                    kept.push(row);
                }
                Err(cause) => failed.push(Failed { side, row, cause }),
            }
        }
        let delta_f = self.params.delta_f;
        Ok((
            Waveforms::Spectra {
                delta_f,
                rows: made,
            },
            kept,
        ))
    }

    /// Some rows in batches whose generated spectra fit the budget of memory, each with its stage of progress.
    fn batches(&self, rows: Range<usize>, watch: &Watch) -> Vec<(Vec<usize>, Watch)> {
        let bytes = self.params.f_high / self.params.delta_f * size_of::<Complex64>() as f64;
        let at_once = match self.sources {
            [None, None] => rows.len().max(1),
            _ => (Limits::BATCH_BUDGET / bytes.max(1.0) as usize).max(rayon::current_num_threads()),
        };
        let share = |row: usize| (row - rows.start) as f64 / rows.len() as f64;
        let batch = |start: usize| {
            let end = rows.end.min(start + at_once);
            (
                (start..end).collect(),
                watch.stage(share(start), share(end)),
            )
        };
        rows.clone().step_by(at_once).map(batch).collect()
    }

    /// An error about a place in a batch, as one about its row.
    fn at_own_row(&self, mut error: Error, rows: [&[usize]; 2]) -> Error {
        if let Error::Input(fault) = &mut error
            && let Some(side) = (self.names.iter()).position(|&name| fault.argument == Some(name))
        {
            fault.row = fault
                .row
                .map(|place| *rows[side].get(place).unwrap_or(&place));
        }
        error
    }

    /// The error for a run in which this was the first of nothing but failures.
    fn refusal(&self, failed: &Failed) -> Error {
        let error = Error::input(&*failed.cause);
        error
            .in_argument(self.names[failed.side])
            .at_row(failed.row)
    }

    /// The matches, by a plan for this band and noise. It fails if no waveform of a set can be made.
    pub fn pairs(&self, solver: &mut Solver<TemplateMatch>, watch: &Watch) -> Result<Matches> {
        let mut failed = Vec::new();
        let found = match (&self.sources, self.params.rowwise) {
            ([None, None], _) => solver.run(&self.sets, watch)?,
            (_, true) => self.row_by_row(solver, &mut failed, watch)?,
            (_, false) => self.matrix(solver, &mut failed, watch)?,
        };
        for side in (0..2).filter(|&side| self.params.rowwise && self.sources[side].is_none()) {
            for (row, binary) in self.binaries(side).iter().enumerate() {
                if support(binary, &self.params).is_empty() {
                    let cause = UNHEARD.to_owned();
                    failed.push(Failed { side, row, cause });
                }
            }
        }
        match failed.first() {
            Some(first) if found.iter().flatten().all(|own| own.value.is_nan()) => {
                Err(self.refusal(first))
            }
            _ => Ok(Matches { found, failed }),
        }
    }

    fn matrix(
        &self,
        solver: &mut Solver<TemplateMatch>,
        failed: &mut Vec<Failed>,
        watch: &Watch,
    ) -> Result<Vec<Vec<Match>>> {
        let [height, width] = self.sizes();
        check_count(
            "the number of pairs",
            height.saturating_mul(width),
            1..=MOST_PAIRS,
        )?;
        let mut found = vec![vec![Match::UNKNOWN; width]; height];
        let share = self.sources[0]
            .as_ref()
            .map_or(0.0, |_| height as f64 / (height + width) as f64);
        let (first, rows) =
            self.take(0, (0..height).collect(), failed, &watch.stage(0.0, share))?;
        let mut input = [first, Waveforms::Binaries(Vec::new())];
        let wanted = 0..if rows.is_empty() { 0 } else { width };
        for (batch, watch) in self.batches(wanted, &watch.stage(share, 1.0)) {
            let columns;
            (input[1], columns) = self.take(1, batch, failed, &watch.stage(0.0, GENERATING))?;
            if !columns.is_empty() {
                let matches = solver.run(&input, &watch.stage(GENERATING, 1.0));
                let matches = matches.map_err(|error| self.at_own_row(error, [&rows, &columns]))?;
                for (&row, own) in rows.iter().zip(matches) {
                    (columns.iter().zip(own)).for_each(|(&column, own)| found[row][column] = own);
                }
            }
        }
        Ok(found)
    }

    fn row_by_row(
        &self,
        solver: &mut Solver<TemplateMatch>,
        failed: &mut Vec<Failed>,
        watch: &Watch,
    ) -> Result<Vec<Vec<Match>>> {
        let [count, other] = self.sizes();
        check_rows(count, other)?;
        let mut found = vec![vec![Match::UNKNOWN]; count];
        for (batch, watch) in self.batches(0..count, watch) {
            let (first, made) = self.take(0, batch, failed, &watch.stage(0.0, 0.5 * GENERATING))?;
            let (second, rows) = self.take(
                1,
                made.clone(),
                failed,
                &watch.stage(0.5 * GENERATING, GENERATING),
            )?;
            if !rows.is_empty() {
                let first = first.part(rows.iter().flat_map(|row| made.binary_search(row)));
                let matches = solver.run(&[first, second], &watch.stage(GENERATING, 1.0));
                let matches = matches.map_err(|error| self.at_own_row(error, [&rows, &rows]))?;
                (rows.iter().zip(matches)).for_each(|(&row, own)| found[row] = own);
            }
        }
        Ok(found)
    }

    /// The first set as a bank. A template that cannot be made is an error, since fits would be too low without it.
    pub fn bank(&self, watch: &Watch) -> Result<BankInNoise> {
        let mut failed = Vec::new();
        let (bank, _) = self.take(0, (0..self.sets[0].len()).collect(), &mut failed, watch)?;
        let noise = self.noise.clone();
        (failed.first()).map_or(Ok(BankInNoise { bank, noise }), |first| {
            Err(self.refusal(first))
        })
    }

    /// The fits of some rows of the second set, by a plan for [`Comparison::bank`].
    pub fn fits(
        &self,
        solver: &mut Solver<Verify>,
        rows: Range<usize>,
        watch: &Watch,
    ) -> Result<Vec<Fit>> {
        let (mut fits, mut failed) = (vec![Fit::default(); rows.len()], Vec::new());
        let share = self.sources[1].as_ref().map_or(0.0, |_| GENERATING);
        for (batch, watch) in self.batches(rows.clone(), watch) {
            let (signals, made) = self.take(1, batch, &mut failed, &watch.stage(0.0, share))?;
            if !made.is_empty() {
                let found = solver.run(&signals, &watch.stage(share, 1.0));
                let found = found.map_err(|error| self.at_own_row(error, [&[], &made]))?;
                (made.iter().zip(found)).for_each(|(row, fit)| fits[row - rows.start] = fit);
            }
        }
        for Failed { row, cause, .. } in failed {
            fits[row - rows.start] = Fit {
                fitting_factor: f64::NAN,
                template: None,
                sigma: f64::NAN,
                failure: Some(cause),
            };
        }
        Ok(fits)
    }

    /// Fails if these are the fits of all the signals, and none could be made.
    pub fn check_fits(&self, fits: &[Fit]) -> Result<()> {
        let causes: Option<Vec<_>> = fits.iter().map(|fit| fit.failure.as_ref()).collect();
        match causes.as_deref() {
            Some([first, ..]) if fits.len() == self.sets[1].len() => {
                Err(Error::input(*first).in_argument(self.names[1]).at_row(0))
            }
            _ => Ok(()),
        }
    }
}
