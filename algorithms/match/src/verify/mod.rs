//! Fitting factors.

mod arrays;

use crate::engine::{Located, Pair, Search, WaveformSet};
use crate::screen::{CoarseWaveform, Ranked, Signals};
use crate::{Binary, Fit, Plan, Waveforms};
use arrays::ArrayScreen;
use scicube_core::{Real, Result, Watch};

/// The templates matched exactly with each signal at first, and where those leave a doubt.
const SHORT_LIST: usize = 16;
const LONG_LIST: usize = 256;
/// The screen is taken to underestimate a good match by at most this.
const SCREEN_ERROR: f64 = 0.02;
/// The screen's ranking is not trusted for a signal that fits worse.
const LEAST_SCREENED: f64 = 0.85;
/// Signals are finished in batches of about so many pairs, which take a second or so on a CPU.
const SCREENED_AT_ONCE: usize = 1 << 25;
const MATCHED_AT_ONCE: usize = 1 << 17;
const LEAST_SIGNALS_AT_ONCE: usize = 64;
const MOST_SIGNALS_AT_ONCE: usize = 2048;

/// A signal's fit so far, and its delay after that template in seconds.
type Best = (Fit, f64);

/// Raises each signal's fit by the best of these pairs of a template and a signal.
fn improve<F: Real>(
    search: &Search<'_, F>,
    pairs: &[Pair],
    halvings: u32,
    fits: &mut [Best],
) -> Result<()> {
    let mut located = search.locate(pairs, halvings)?;
    located.sort_by_key(|own| own.pair[1]);
    let mut rivals = Vec::<Located>::new();
    for own in located.chunk_by(|a, b| a.pair[1] == b.pair[1]) {
        let least = own
            .iter()
            .map(|own| own.least)
            .fold(fits[own[0].pair[1]].0.fitting_factor, f64::max);
        rivals.extend(own.iter().filter(|own| own.most > least));
    }
    for (
        Located {
            pair: [template, signal],
            ..
        },
        exact,
    ) in rivals.iter().zip(search.exact_matches(&rivals)?)
    {
        let (fit, delay) = &mut fits[*signal];
        // Of equal templates, the earliest.
        if exact.found.value > fit.fitting_factor
            || (exact.found.value == fit.fitting_factor && Some(*template) < fit.template)
        {
            *delay = exact.found.delay;
            *fit = Fit {
                fitting_factor: exact.found.value,
                template: Some(*template),
                sigma: exact.sigma,
                failure: None,
            };
        }
    }
    Ok(())
}

impl<F: Real> Plan<F> {
    /// Each signal's best match in the bank.
    ///
    /// In a bank of binaries, a screen picks the templates that are matched exactly. A binary that fits
    /// worse than 0.85, an array that fits worse than 0.8, and everything under
    /// [`Params::exhaustive`](crate::Params::exhaustive), meets the whole bank.
    pub fn fitting_factors(
        &self,
        signals: &Waveforms,
        bank: &Waveforms,
        watch: &Watch,
    ) -> Result<Vec<Fit>> {
        self.fitting_factors_with(&mut None, signals, bank, watch)
    }

    /// The same. The bank's `coarse` waveforms are made when they are first needed, and kept.
    pub(crate) fn fitting_factors_with(
        &self,
        coarse: &mut Option<Vec<CoarseWaveform>>,
        signals: &Waveforms,
        bank: &Waveforms,
        watch: &Watch,
    ) -> Result<Vec<Fit>> {
        let grid = &self.engine.grid;
        let templates = WaveformSet::new(grid, bank, "bank")?;
        let signals = WaveformSet::new(grid, signals, "signals")?;
        let screen = match (&templates, self.params.exhaustive) {
            (WaveformSet::Binaries(bank), false) => {
                if coarse.is_none() {
                    *coarse = Some(self.screen().coarse_waveforms(
                        &self.engine.device,
                        grid,
                        bank,
                    )?);
                }
                coarse.as_deref().map(|coarse| (*bank, coarse))
            }
            _ => None,
        };
        let pairs = if screen.is_some() {
            SCREENED_AT_ONCE
        } else {
            MATCHED_AT_ONCE
        };
        let at_once =
            (pairs / templates.len().max(1)).clamp(LEAST_SIGNALS_AT_ONCE, MOST_SIGNALS_AT_ONCE);
        let search = self.search(&templates, &signals);
        let mut fits = vec![Best::default(); signals.len()];
        for start in (0..signals.len()).step_by(at_once) {
            let batch = start..signals.len().min(start + at_once);
            let [from, to] =
                [batch.start, batch.end].map(|signal| signal as f64 / signals.len() as f64);
            let (mut unsure, mut watch) = (Vec::from_iter(batch.clone()), watch.stage(from, to));
            if let Some((bank, coarse)) = screen {
                let stage = watch.stage(0.0, 0.7);
                unsure = match &signals {
                    WaveformSet::Binaries(own) => {
                        self.fit_binaries(&search, coarse, own, unsure, &mut fits, &stage)?
                    }
                    WaveformSet::Spectra(spectra) => {
                        let arrays = ArrayScreen {
                            plan: self,
                            search: &search,
                            bank,
                            coarse,
                            spectra,
                        };
                        arrays.fit(unsure, &mut fits, &stage)?
                    }
                };
                watch = watch.stage(0.7, 1.0);
            }
            let mut done = 0;
            for tile in self.tiles(&Vec::from_iter(0..templates.len()), &unsure) {
                watch.report(done as f64 / (templates.len() * unsure.len()) as f64)?;
                improve(&search, &tile, self.halvings(0), &mut fits)?;
                done += tile.len();
            }
        }
        Ok(fits.into_iter().map(|best| best.0).collect())
    }

    /// Matches a `batch` of signals with the templates that the screen ranks highest, and returns those left in doubt.
    fn fit_binaries(
        &self,
        search: &Search<'_, F>,
        bank: &[CoarseWaveform],
        signals: &[Binary],
        mut batch: Vec<usize>,
        fits: &mut [Best],
        watch: &Watch,
    ) -> Result<Vec<usize>> {
        let (device, grid, screen) = (&self.engine.device, &self.engine.grid, self.screen());
        let mut open = batch.clone();
        for (from, keep, watch) in [
            (0, SHORT_LIST, watch.stage(0.0, 0.5)),
            (SHORT_LIST, LONG_LIST, watch.stage(0.5, 1.0)),
        ] {
            if open.is_empty() {
                break;
            }
            let binaries = Vec::from_iter(open.iter().map(|&signal| signals[signal]));
            let coarse = screen.coarse_waveforms(device, grid, &binaries)?;
            let lists = screen.rank(device, Signals::Coarse(&coarse), bank, keep, 0.0, &watch)?;
            let pairs = open.iter().zip(&lists).flat_map(|(&signal, list)| {
                let (fit, rest) = (&fits[signal], list.iter().skip(from));
                let rivals = rest.filter(move |own| from == 0 || is_rival(own, SCREEN_ERROR, fit));
                rivals.map(move |own| [own.0, signal])
            });
            improve(search, &Vec::from_iter(pairs), 0, fits)?;
            let mut last = lists.iter().map(|list| list.get(keep - 1));
            open.retain(|&signal| {
                (last.next().flatten())
                    .is_some_and(|own| is_rival(own, SCREEN_ERROR, &fits[signal]))
            });
        }
        batch.retain(|&signal| fits[signal].0.fitting_factor < LEAST_SCREENED);
        Ok(batch)
    }
}

/// Whether a template may match better than a signal's fit so far, if the screen is off by this `error`.
fn is_rival(&(_, score): &Ranked, error: f64, (fit, _): &Best) -> bool {
    f64::from(score) + error > fit.fitting_factor
}
