//! Fitting factors.

use crate::engine::{Located, Pair, Search, Side};
use crate::{Fit, Plan, Waveforms};
use scicube_core::{Real, Result, Watch};

/// The templates confirmed for each signal at first, and where those leave a doubt.
const SHORT_LIST: usize = 16;
const LONG_LIST: usize = 256;
/// The screen is taken to underestimate a good match by at most this.
const SCREEN_ERROR: f64 = 0.02;
/// The screen's ranking is not trusted for a signal that fits worse.
const LEAST_SCREENED: f64 = 0.85;
const SIGNALS_AT_ONCE: usize = 2048;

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
        confirmed,
    ) in rivals.iter().zip(search.confirm(&rivals)?)
    {
        let fit = &mut fits[*signal];
        // Of equal templates, the earliest.
        if confirmed.found.value > fit.fitting_factor
            || (confirmed.found.value == fit.fitting_factor && Some(*template) < fit.template)
        {
            *fit = Fit {
                fitting_factor: confirmed.found.value,
                template: Some(*template),
                sigma: confirmed.sigma,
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
        let grid = &self.engine.grid;
        let (templates, signals) = (
            Side::new(grid, bank, "template")?,
            Side::new(grid, signals, "signal")?,
        );
        let (search, mut fits) = (
            self.search(&templates, &signals),
            vec![Fit::default(); signals.len()],
        );
        let (mut unsure, mut screened) = (Vec::from_iter(0..signals.len()), 0.0);
        if let (Side::Binaries(bank), Side::Binaries(signals), false) =
            (&templates, &signals, self.params.exhaustive)
        {
            screened = 0.7;
            let (sketcher, share) = (self.sketcher(), |signal: usize| {
                screened * signal as f64 / signals.len() as f64
            });
            let bank = sketcher.sketches(grid, bank);
            for batch in unsure.chunks(SIGNALS_AT_ONCE) {
                let (mut open, watch) = (
                    batch.to_vec(),
                    watch.stage(share(batch[0]), share(batch[0] + batch.len())),
                );
                for (from, keep, watch) in [
                    (0, SHORT_LIST, watch.stage(0.0, 0.5)),
                    (SHORT_LIST, LONG_LIST, watch.stage(0.5, 1.0)),
                ] {
                    if open.is_empty() {
                        break;
                    }
                    let sketches = sketcher.sketches(
                        grid,
                        &Vec::from_iter(open.iter().map(|&signal| signals[signal])),
                    );
                    let lists =
                        sketcher.rank(&self.engine.device, &sketches, &bank, keep, 0.0, &watch)?;
                    let is_rival = |signal: usize, score: f32| {
                        f64::from(score) + SCREEN_ERROR > fits[signal].fitting_factor
                    };
                    let pairs = open.iter().zip(&lists).flat_map(|(&signal, list)| {
                        list.iter()
                            .skip(from)
                            .filter(move |own| from == 0 || is_rival(signal, own.1))
                            .map(move |own| [own.0, signal])
                    });
                    improve(&search, &Vec::from_iter(pairs), 0, &mut fits)?;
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
            }
            unsure.retain(|&signal| fits[signal].fitting_factor < LEAST_SCREENED);
        }
        let (watch, mut done) = (watch.stage(screened, 1.0), 0);
        for tile in self.tiles(&Vec::from_iter(0..templates.len()), &unsure) {
            watch.report(done as f64 / (templates.len() * unsure.len()) as f64)?;
            improve(&search, &tile, self.halvings(0), &mut fits)?;
            done += tile.len();
        }
        Ok(fits)
    }
}
