//! Which of a batch of proposals some templates cover.

use crate::Plan;
use crate::engine::{Located, Pair, WaveformSet};
use crate::screen::{CoarseWaveform, Signals};
use scicube_core::{Real, Result, Watch};

/// The templates that are tried for a proposal, and the proposals that are settled among themselves at once.
pub(super) const LIST: usize = 64;
/// A template that the screen puts this far below the minimal match is not tried.
const SCREEN_SLACK: f64 = 0.1;
/// Below this minimal match the screen is not trusted.
const LEAST_SCREENED: f64 = 0.85;

impl<F: Real> Plan<F> {
    pub(super) fn is_screened(&self, minimal_match: f64) -> bool {
        !self.params.exhaustive && minimal_match >= LEAST_SCREENED
    }
}

pub(super) struct Batch<'a, F: Real> {
    pub plan: &'a Plan<F>,
    pub proposals: &'a WaveformSet<'a>,
    pub coarse: Vec<CoarseWaveform>,
    pub minimal_match: f64,
}

impl<F: Real> Batch<'_, F> {
    pub fn coarse_of(&self, proposals: &[usize]) -> Vec<CoarseWaveform> {
        proposals
            .iter()
            .map(|&proposal| self.coarse[proposal])
            .collect()
    }

    fn is_screened(&self) -> bool {
        self.plan.is_screened(self.minimal_match)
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
            Signals::Coarse(&self.coarse_of(open)),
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
    pub fn uncovered(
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
    pub fn settle(&self, open: &[usize]) -> Result<Vec<usize>> {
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
