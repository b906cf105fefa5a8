//! Fitting factors.

use crate::engine::{Located, Pair, Search, WaveformSet};
use crate::screen::CoarseWaveform;
use crate::{Binary, Fit, Plan, Waveforms};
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

/// Raises each signal's fit by the best of these pairs of a template and a signal.
fn improve<F: Real>(
    search: &Search<'_, F>,
    pairs: &[Pair],
    halvings: u32,
    fits: &mut [Fit],
) -> Result<()> {
    let mut located = search.locate(pairs, halvings)?;
    located.sort_by_key(|own| own.pair[1]);
    let mut rivals = Vec::<Located>::new();
    for own in located.chunk_by(|a, b| a.pair[1] == b.pair[1]) {
        let least = own
            .iter()
            .map(|own| own.least)
            .fold(fits[own[0].pair[1]].fitting_factor, f64::max);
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
        let fit = &mut fits[*signal];
        // Of equal templates, the earliest.
        if exact.found.value > fit.fitting_factor
            || (exact.found.value == fit.fitting_factor && Some(*template) < fit.template)
        {
            *fit = Fit {
                fitting_factor: exact.found.value,
                template: Some(*template),
                sigma: exact.sigma,
            };
        }
    }
    Ok(())
}

impl<F: Real> Plan<F> {
    /// Each signal's best match in the bank.
    ///
    /// Between binaries, a screen picks the templates that are matched exactly. A signal that fits
    /// worse than 0.85, any array, and everything under [`Params::exhaustive`](crate::Params::exhaustive),
    /// meets the whole bank.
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
        let screen = match (&templates, &signals, self.params.exhaustive) {
            (WaveformSet::Binaries(bank), WaveformSet::Binaries(signals), false) => {
                if coarse.is_none() {
                    *coarse = Some(self.screen().coarse_waveforms(
                        &self.engine.device,
                        grid,
                        bank,
                    )?);
                }
                coarse.as_ref().zip(Some(signals))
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
        let mut fits = vec![Fit::default(); signals.len()];
        for start in (0..signals.len()).step_by(at_once) {
            let batch = start..signals.len().min(start + at_once);
            let [from, to] =
                [batch.start, batch.end].map(|signal| signal as f64 / signals.len() as f64);
            let (mut unsure, mut watch) = (Vec::from_iter(batch.clone()), watch.stage(from, to));
            if let Some((bank, signals)) = &screen {
                self.fit_screened(
                    &search,
                    bank,
                    signals,
                    unsure.clone(),
                    &mut fits,
                    &watch.stage(0.0, 0.7),
                )?;
                unsure.retain(|&signal| fits[signal].fitting_factor < LEAST_SCREENED);
                watch = watch.stage(0.7, 1.0);
            }
            let mut done = 0;
            for tile in self.tiles(&Vec::from_iter(0..templates.len()), &unsure) {
                watch.report(done as f64 / (templates.len() * unsure.len()) as f64)?;
                improve(&search, &tile, self.halvings(0), &mut fits)?;
                done += tile.len();
            }
        }
        Ok(fits)
    }

    /// Matches the `open` signals with the templates that the screen ranks highest.
    fn fit_screened(
        &self,
        search: &Search<'_, F>,
        bank: &[CoarseWaveform],
        signals: &[Binary],
        mut open: Vec<usize>,
        fits: &mut [Fit],
        watch: &Watch,
    ) -> Result<()> {
        let (grid, screen) = (&self.engine.grid, self.screen());
        for (from, keep, watch) in [
            (0, SHORT_LIST, watch.stage(0.0, 0.5)),
            (SHORT_LIST, LONG_LIST, watch.stage(0.5, 1.0)),
        ] {
            if open.is_empty() {
                break;
            }
            let coarse = screen.coarse_waveforms(
                &self.engine.device,
                grid,
                &Vec::from_iter(open.iter().map(|&signal| signals[signal])),
            )?;
            let lists = screen.rank(&self.engine.device, &coarse, bank, keep, 0.0, &watch)?;
            let is_rival = |signal: usize, score: f32| {
                f64::from(score) + SCREEN_ERROR > fits[signal].fitting_factor
            };
            let pairs = open.iter().zip(&lists).flat_map(|(&signal, list)| {
                list.iter()
                    .skip(from)
                    .filter(move |own| from == 0 || is_rival(signal, own.1))
                    .map(move |own| [own.0, signal])
            });
            improve(search, &Vec::from_iter(pairs), 0, fits)?;
            let has_more = |(signal, list): &(usize, Vec<_>)| {
                list.get(keep - 1).is_some_and(|&(_, score)| {
                    f64::from(score) + SCREEN_ERROR > fits[*signal].fitting_factor
                })
            };
            open = open
                .into_iter()
                .zip(lists)
                .filter(has_more)
                .map(|(signal, _)| signal)
                .collect();
        }
        Ok(())
    }
}
