//! Stochastic placement: a proposal is kept if no template kept before it matches it well enough.

use crate::engine::{Engine, Located, Pair, WaveformSet};
use crate::limits::MOST_THRESHOLD;
use crate::screen::CoarseWaveform;
use crate::{Binary, Plan, Region};
use rayon::prelude::*;
use scicube_core::{Error, Real, Result, Watch, check_positive};
use serde::{Deserialize, Serialize};

/// The templates that are tried for a proposal, and the proposals that are settled among themselves at once.
const LIST: usize = 64;
/// A template that the screen puts this far below the minimal match is not tried.
const SCREEN_SLACK: f64 = 0.1;
/// Below this minimal match the screen is not trusted.
const LEAST_SCREENED: f64 = 0.85;
const BATCHES: [u64; 2] = [256, 8192];
/// The acceptances that the rule for stopping looks back over.
const RECENT: usize = 10;

/// A bank, and all that is needed to go on growing it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// A proposal that matches a template this well is dropped.
    pub minimal_match: f64,
    /// The bank that it started from, then the proposals kept.
    pub templates: Vec<Binary>,
    /// The number of each proposal kept, from 0.
    pub kept: Vec<u64>,
    /// How many were tried.
    pub proposals: u64,
}

impl Placement {
    /// Starts from these templates, which may be none.
    pub fn new(minimal_match: f64, templates: Vec<Binary>) -> Self {
        Self {
            minimal_match,
            templates,
            kept: Vec::new(),
            proposals: 0,
        }
    }

    /// sbank's measure of convergence: a tenth of the proposals since the eleventh last that was kept.
    pub fn convergence(&self) -> f64 {
        self.recent_proposals() as f64 / RECENT as f64
    }

    fn recent_proposals(&self) -> u64 {
        self.proposals.saturating_sub(
            self.kept
                .len()
                .checked_sub(RECENT + 1)
                .map_or(0, |place| self.kept[place].saturating_add(1)),
        )
    }
}

impl<F: Real> Plan<F> {
    /// Tries these proposals in order. How a list is divided among calls changes nothing.
    pub fn propose(&self, placement: &mut Placement, proposals: &[Binary]) -> Result<()> {
        WaveformSet::of_binaries(&self.engine.grid, proposals, "proposals")?
            .check_heard(&self.engine.grid, "proposals")?;
        proposals
            .chunks(BATCHES[1] as usize)
            .try_for_each(|batch| self.try_batch(placement, batch, f64::INFINITY))
    }

    /// Tries one batch of a region's proposals, and stops early if [`Placement::convergence`] reaches
    /// `threshold`. Returns whether it has; call again until then.
    pub fn grow(
        &self,
        placement: &mut Placement,
        region: &Region,
        seed: u64,
        threshold: f64,
    ) -> Result<bool> {
        region.check()?;
        check_positive("the convergence threshold", threshold)?;
        if threshold > MOST_THRESHOLD {
            return Err(Error::input(format!(
                "a convergence threshold of {threshold:e} is past the limit of {MOST_THRESHOLD:e}"
            )));
        }
        if placement.convergence() < threshold {
            let remaining = (threshold * RECENT as f64) as u64 - placement.recent_proposals();
            let count = placement
                .proposals
                .min(remaining.saturating_mul(2))
                .clamp(BATCHES[0], BATCHES[1]) as usize;
            let draw = |number: usize| {
                region.proposal(seed, placement.proposals.wrapping_add(number as u64))
            };
            // One alone first, so that an empty region fails once.
            draw(0)?;
            let proposals = (0..count)
                .into_par_iter()
                .with_min_len(64)
                .map(draw)
                .collect::<Result<Vec<_>>>()?;
            WaveformSet::of_binaries(&self.engine.grid, &proposals, "proposals")?
                .check_heard(&self.engine.grid, "proposals")?;
            self.try_batch(placement, &proposals, threshold)?;
        }
        Ok(placement.convergence() >= threshold)
    }

    fn try_batch(
        &self,
        placement: &mut Placement,
        proposals: &[Binary],
        threshold: f64,
    ) -> Result<()> {
        if !(placement.minimal_match > 0.0 && placement.minimal_match < 1.0) {
            return Err(Error::input(format!(
                "the minimal match must be between 0 and 1, not {}",
                placement.minimal_match
            )));
        }
        let Engine { device, grid, .. } = &self.engine;
        let screen = self.screen();
        let bank = WaveformSet::of_binaries(grid, &placement.templates, "seed_bank")?;
        let own = WaveformSet::Binaries(proposals);
        let batch = Batch {
            plan: self,
            proposals: &own,
            coarse: screen.coarse_waveforms(device, grid, proposals)?,
            minimal_match: placement.minimal_match,
        };
        let mut open = batch.uncovered(
            Vec::from_iter(0..proposals.len()),
            &bank,
            &Vec::from_iter(0..bank.len()),
            &screen.coarse_waveforms(device, grid, &placement.templates)?,
        )?;
        let mut is_kept = vec![false; proposals.len()];
        while !open.is_empty() {
            let rest = open.split_off(open.len().min(LIST));
            let kept = batch.settle(&open)?;
            kept.iter().for_each(|&proposal| is_kept[proposal] = true);
            open = batch.uncovered(rest, &own, &kept, &batch.coarse_of(&kept))?;
        }
        for (proposal, is_kept) in proposals.iter().zip(is_kept) {
            if placement.convergence() >= threshold {
                break;
            }
            placement.templates.extend(is_kept.then_some(*proposal));
            placement
                .kept
                .extend(is_kept.then_some(placement.proposals));
            placement.proposals = placement.proposals.saturating_add(1);
        }
        Ok(())
    }
}

struct Batch<'a, F: Real> {
    plan: &'a Plan<F>,
    proposals: &'a WaveformSet<'a>,
    coarse: Vec<CoarseWaveform>,
    minimal_match: f64,
}

impl<F: Real> Batch<'_, F> {
    fn coarse_of(&self, proposals: &[usize]) -> Vec<CoarseWaveform> {
        proposals
            .iter()
            .map(|&proposal| self.coarse[proposal])
            .collect()
    }

    fn is_screened(&self) -> bool {
        !self.plan.params.exhaustive && self.minimal_match >= LEAST_SCREENED
    }

    /// For each of the proposals, the templates that might cover it, likeliest first.
    fn candidates(
        &self,
        open: &[usize],
        templates: &[usize],
        coarse: &[CoarseWaveform],
    ) -> Result<Vec<Vec<usize>>> {
        let floor = (self.minimal_match - SCREEN_SLACK) as f32;
        let lists = self.plan.screen().rank(
            &self.plan.engine.device,
            &self.coarse_of(open),
            coarse,
            LIST,
            floor,
            &Watch::default(),
        )?;
        Ok(lists
            .iter()
            .map(|list| list.iter().map(|&(place, _)| templates[place]).collect())
            .collect())
    }

    /// The pairs of a template and a proposal that reach the minimal match.
    fn covering(&self, bank: &WaveformSet<'_>, pairs: &[Pair]) -> Result<Vec<Pair>> {
        let search = self.plan.search(bank, self.proposals);
        let possible = search
            .locate(pairs, self.plan.halvings(0))?
            .into_iter()
            .filter(|own| own.most >= self.minimal_match);
        let (sure, close): (Vec<Located>, Vec<_>) =
            possible.partition(|own| own.least >= self.minimal_match);
        let exact = close
            .iter()
            .zip(search.exact_matches(&close)?)
            .filter(|(_, exact)| exact.found.value >= self.minimal_match);
        Ok(sure
            .iter()
            .chain(exact.map(|(own, _)| own))
            .map(|own| own.pair)
            .collect())
    }

    /// Those of the proposals that none of these templates covers.
    fn uncovered(
        &self,
        mut open: Vec<usize>,
        bank: &WaveformSet<'_>,
        templates: &[usize],
        coarse: &[CoarseWaveform],
    ) -> Result<Vec<usize>> {
        let mut is_covered = vec![false; self.proposals.len()];
        if !self.is_screened() {
            for tile in self.plan.tiles(templates, &open) {
                let pairs = Vec::from_iter(
                    tile.into_iter()
                        .filter(|&[_, proposal]| !is_covered[proposal]),
                );
                self.covering(bank, &pairs)?
                    .into_iter()
                    .for_each(|[_, proposal]| is_covered[proposal] = true);
            }
        } else if !open.is_empty() {
            let lists = self.candidates(&open, templates, coarse)?;
            // Most proposals fall to their first candidate.
            for (skipped, count) in [(0, 1), (1, LIST)] {
                let still = open
                    .iter()
                    .zip(&lists)
                    .filter(|&(&proposal, _)| !is_covered[proposal]);
                let pairs = Vec::from_iter(still.flat_map(|(&proposal, list)| {
                    list.iter()
                        .skip(skipped)
                        .take(count)
                        .map(move |&template| [template, proposal])
                }));
                self.covering(bank, &pairs)?
                    .into_iter()
                    .for_each(|[_, proposal]| is_covered[proposal] = true);
            }
        }
        open.retain(|&proposal| !is_covered[proposal]);
        Ok(open)
    }

    /// Those of a few proposals that no earlier one that is kept covers.
    fn settle(&self, open: &[usize]) -> Result<Vec<usize>> {
        let lists = if self.is_screened() {
            self.candidates(open, open, &self.coarse_of(open))?
        } else {
            vec![open.to_vec(); open.len()]
        };
        let pairs = open.iter().zip(&lists).flat_map(|(&proposal, list)| {
            list.iter()
                .filter(move |&&other| other < proposal)
                .map(move |&other| [other, proposal])
        });
        let covering = self.covering(self.proposals, &Vec::from_iter(pairs))?;
        let mut kept = Vec::new();
        for &proposal in open {
            if !covering
                .iter()
                .any(|[other, covered]| *covered == proposal && kept.contains(other))
            {
                kept.push(proposal);
            }
        }
        Ok(kept)
    }
}
