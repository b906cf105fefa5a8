//! The screen for signals that come as arrays.
//!
//! An array's unwrapped phase leads to a template near it. Precession and higher modes spoil such a
//! phase, so the bank is then ranked by the signal's overlaps with that template, cell by cell. This
//! sees only the templates that are somewhat like it. A poor fit may have a better one elsewhere, at
//! another of the signal's harmonics, so a sample of the bank then gives more templates to rank it by.

use super::{Best, LONG_LIST, improve, is_rival};
use crate::engine::{Block, Pair, Search, Spectrum, WaveformSet};
use crate::screen::{CoarseWaveform, Ranked, Signals};
use crate::{Approximant, Binary, Plan};
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};
use std::collections::HashSet;
use std::sync::Arc;

/// The templates that are matched at first, to find one near the signal.
const FIRST_LIST: usize = 4;
/// This screen is taken to underestimate a good match by at most this.
const SCREEN_ERROR: f64 = 0.03;
/// A signal that fits worse than the first meets the sample, and one that fits worse than the second the whole bank.
const LEAST_FITS: [f64; 2] = [0.93, 0.8];
/// The sample has one template in so many, and its best so many are references.
const SAMPLE_STEP: usize = 16;
const SAMPLE_REFERENCES: usize = 8;

pub(super) struct ArrayScreen<'a, F: Real> {
    pub plan: &'a Plan<F>,
    pub search: &'a Search<'a, F>,
    pub bank: &'a [Binary],
    pub coarse: &'a [CoarseWaveform],
    pub spectra: &'a [Spectrum<'a>],
}

/// A template and a signal, and the signal's delay in periods.
type Reference = (Pair, f64);

/// What is known of a batch's signals.
struct Progress<'a> {
    fits: &'a mut [Best],
    tried: HashSet<Pair>,
    /// Those for which a list was too short to hold every rival.
    crowded: HashSet<usize>,
}

impl<F: Real> ArrayScreen<'_, F> {
    /// Matches a `batch` of signals with the templates that the screen ranks highest, and returns those left in doubt.
    pub fn fit(
        &self,
        mut batch: Vec<usize>,
        fits: &mut [Best],
        watch: &Watch,
    ) -> Result<Vec<usize>> {
        let (engine, screen) = (&self.plan.engine, self.plan.screen());
        let mut progress = Progress {
            fits,
            tried: HashSet::new(),
            crowded: HashSet::new(),
        };
        let at_once = engine.capacity(0);
        for (done, part) in (0..).step_by(at_once).zip(batch.chunks(at_once)) {
            watch.report(done as f64 / batch.len() as f64)?;
            let watch = &watch.standstill();
            let unwrapped =
                |&signal: &usize| screen.coarse_spectrum(&engine.grid, &self.spectra[signal]);
            let unwrapped: Vec<_> = part.par_iter().map(unwrapped).collect();
            let lists = screen.rank(
                &engine.device,
                Signals::Coarse(&unwrapped),
                self.coarse,
                FIRST_LIST,
                0.0,
                watch,
            )?;
            self.try_lists(
                Vec::from_iter(part.iter().copied().zip(lists)),
                &mut progress,
            )?;
            for keep in [FIRST_LIST, LONG_LIST] {
                let references = self.best_templates(part, progress.fits);
                self.try_references(&references, keep, &mut progress, watch)?;
            }
            let poor = part
                .iter()
                .copied()
                .filter(|&signal| progress.fits[signal].0.fitting_factor < LEAST_FITS[0]);
            let poor = Vec::from_iter(poor);
            let references = self.best_of_sample(&poor, watch)?;
            self.try_references(&references, FIRST_LIST, &mut progress, watch)?;
            let references = self.best_templates(&poor, progress.fits);
            self.try_references(&references, LONG_LIST, &mut progress, watch)?;
        }
        batch.retain(|signal| {
            progress.crowded.contains(signal)
                || progress.fits[*signal].0.fitting_factor < LEAST_FITS[1]
        });
        Ok(batch)
    }

    /// Each signal's best template so far, if it has one.
    fn best_templates(&self, signals: &[usize], fits: &[Best]) -> Vec<Reference> {
        let own = |&signal: &usize| {
            let (fit, delay) = &fits[signal];
            Some((
                [fit.template?, signal],
                delay * self.plan.engine.grid.delta_f,
            ))
        };
        signals.iter().filter_map(own).collect()
    }

    fn best_of_sample(&self, signals: &[usize], watch: &Watch) -> Result<Vec<Reference>> {
        let mut best = Vec::new();
        let sample = Vec::from_iter((0..self.bank.len()).step_by(SAMPLE_STEP));
        for tile in self.plan.tiles(&sample, signals) {
            watch.check_cancelled()?;
            best.extend(self.search.locate(&tile, 0)?);
            best.sort_by(|a, b| a.pair[1].cmp(&b.pair[1]).then(b.least.total_cmp(&a.least)));
            let each = best.chunk_by(|a, b| a.pair[1] == b.pair[1]);
            best = each
                .flat_map(|own| own.iter().copied().take(SAMPLE_REFERENCES))
                .collect();
        }
        Ok(best.iter().map(|own| (own.pair, own.delay())).collect())
    }

    /// Matches each signal with those in its list that may beat its fit.
    fn try_lists(
        &self,
        lists: Vec<(usize, Vec<Ranked>)>,
        progress: &mut Progress<'_>,
    ) -> Result<()> {
        let Progress {
            fits,
            tried,
            crowded,
        } = progress;
        let pairs = lists.iter().flat_map(|(signal, list)| {
            let rivals = list
                .iter()
                .filter(|own| is_rival(own, SCREEN_ERROR, &fits[*signal]));
            rivals.map(|own| [own.0, *signal])
        });
        let pairs = Vec::from_iter(pairs.filter(|&pair| tried.insert(pair)));
        improve(self.search, &pairs, 0, fits)?;
        for (signal, list) in lists {
            let last = list.get(LONG_LIST - 1);
            crowded.extend(
                last.filter(|own| is_rival(own, SCREEN_ERROR, &fits[signal]))
                    .map(|_| signal),
            );
        }
        Ok(())
    }

    /// Ranks the bank by each reference, and tries the best so many. They are in order of signal.
    fn try_references(
        &self,
        all: &[Reference],
        keep: usize,
        progress: &mut Progress<'_>,
        watch: &Watch,
    ) -> Result<()> {
        let (engine, screen) = (&self.plan.engine, self.plan.screen());
        // Other templates may reach where this one does not.
        let uncut = |&([template, _], _): &Reference| Binary {
            f_lower: 0.0,
            f_upper: match self.bank[template].approximant {
                Approximant::TaylorF2 => self.plan.params.f_high,
                _ => 0.0,
            },
            ..self.bank[template]
        };
        for references in all.chunks(engine.capacity(0)) {
            let templates = Vec::from_iter(references.iter().map(uncut));
            let owners = || references.iter().map(|own| own.0[1]);
            let mut signals = Vec::from_iter(owners());
            signals.dedup();
            let members = Vec::from_iter(0..templates.len());
            let slots = owners()
                .enumerate()
                .map(|(member, signal)| [member, signals.partition_point(|&own| own < signal)]);
            let block = Block {
                rows: [
                    Arc::new(engine.rows(&WaveformSet::Binaries(&templates), &members, 0)?),
                    self.search.rows(1, &signals, 0)?,
                ],
                slots: slots.collect(),
            };
            let (delays, edges) = (
                Vec::from_iter(references.iter().map(|own| own.1)),
                screen.edges(),
            );
            let partials = engine.partial_overlaps(&block, &delays, |_| &edges)?;
            let coarse = screen.coarse_waveforms(&engine.device, &engine.grid, &templates)?;
            let floor = if keep == LONG_LIST {
                LEAST_FITS[1] - SCREEN_ERROR
            } else {
                0.0
            };
            let signals = Signals::Heterodyned(&coarse, &partials);
            let lists = screen.rank(
                &engine.device,
                signals,
                self.coarse,
                keep,
                floor as f32,
                watch,
            )?;
            self.try_lists(owners().zip(lists).collect(), progress)?;
        }
        Ok(())
    }
}
