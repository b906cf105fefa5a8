//! Stochastic placement: a proposal is kept if no template kept before it matches it well enough.

mod batch;
mod nudge;
mod region;
mod rounds;

pub use region::{Measure, Ranges, Region};
pub(crate) use rounds::Points;

use crate::engine::{Engine, WaveformSet};
use crate::limits::MOST_THRESHOLD;
use crate::{Binary, Maximum, Plan};
use batch::{Batch, LIST};
use rayon::prelude::*;
use rounds::MOST_NUDGED;
use scicube_core::{Error, Real, Result, Watch, check_positive};
use serde::{Deserialize, Serialize};

const BATCHES: [u64; 2] = [256, 8192];
/// The acceptances that the rule for stopping looks back over.
const RECENT: usize = 10;
/// The signals that test a bank, in each measure: so many times the convergence threshold, within limits.
const TESTED_PER_THRESHOLD: f64 = 5.0;
const TESTED: [f64; 2] = [500.0, 1e5];
/// Their numbers have this bit, which no proposal's has.
const TESTED_BIT: u64 = 1 << 63;
/// A nudged bank passes if it misses at most so many times the inverse of the threshold.
const MOST_MISSED: f64 = 2.0;

/// How far the placement of a region has come. The stages follow in this order, but a nudged bank
/// that passes its test is finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// A sparse bank grows in rounds, and its templates are moved to cover the most.
    Nudging {
        /// Those done.
        rounds: u32,
        /// The numbers of the proposals that lie near the edge of what the bank covers.
        marginal: Vec<u64>,
    },
    /// Proposals that are uniform in the chirp times are kept if the bank does not cover them.
    #[default]
    ChirpTimes,
    /// The same for those that are uniform in the masses.
    Masses,
    /// The bank is finished, and has been tested.
    Tested(Coverage),
}

/// The shares of fresh signals that a bank matches to its minimal match.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// Of those drawn by [`Measure::ChirpTimes`].
    pub by_chirp_times: f64,
    /// Of those drawn by [`Measure::Masses`].
    pub by_masses: f64,
    /// How many were drawn by each.
    pub signals: usize,
}

/// A bank, and all that is needed to go on growing it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// A proposal that matches a template this well is dropped.
    pub minimal_match: f64,
    /// The bank that it started from, then the proposals kept.
    pub templates: Vec<Binary>,
    /// The number of each proposal kept, from 0. Nudging moves a template away from its proposal.
    pub kept: Vec<u64>,
    /// How many were tried.
    pub proposals: u64,
    /// What a region's next proposals are for.
    #[serde(default)]
    pub stage: Stage,
    /// How many had been tried when that began.
    #[serde(default)]
    pub stage_start: u64,
}

impl Placement {
    /// Starts from these templates, which may be none.
    pub fn new(minimal_match: f64, templates: Vec<Binary>) -> Self {
        Self {
            minimal_match,
            templates,
            kept: Vec::new(),
            proposals: 0,
            stage: Stage::default(),
            stage_start: 0,
        }
    }

    /// The same, beginning with [`Stage::Nudging`], which gives a smaller bank.
    pub fn nudged(minimal_match: f64, templates: Vec<Binary>) -> Self {
        let (rounds, marginal) = (0, Vec::new());
        Self {
            stage: Stage::Nudging { rounds, marginal },
            ..Self::new(minimal_match, templates)
        }
    }

    fn begin(&mut self, stage: Stage) {
        (self.stage, self.stage_start) = (stage, self.proposals);
    }

    /// The measure of a region's next proposal, once any nudging is over; none if the placement has converged.
    pub(crate) fn next_measure(&mut self, threshold: f64) -> Option<Measure> {
        match (&self.stage, self.convergence() >= threshold) {
            (Stage::Masses, true) | (Stage::Tested(_), _) => return None,
            (Stage::Masses, false) => {}
            (_, true) => self.begin(Stage::Masses),
            (_, false) => return Some(Measure::ChirpTimes),
        }
        Some(Measure::Masses)
    }

    /// A rough share of the work that is done.
    pub(crate) fn progress(&self, threshold: f64) -> f64 {
        match self.stage {
            Stage::Nudging { rounds, .. } => 0.6 * f64::from(rounds) / f64::from(rounds + 10),
            Stage::ChirpTimes => 0.6 + 0.3 * self.convergence() / threshold,
            Stage::Masses => 0.9 + 0.1 * self.convergence() / threshold,
            Stage::Tested(_) => 1.0,
        }
    }

    /// What the finished bank covers of its region.
    pub fn coverage(&self) -> Option<Coverage> {
        match self.stage {
            Stage::Tested(coverage) => Some(coverage),
            _ => None,
        }
    }

    fn check(&self) -> Result<()> {
        if !(self.minimal_match > 0.0 && self.minimal_match < 1.0) {
            return Err(Error::input(format!(
                "the minimal match must be between 0 and 1, not {}",
                self.minimal_match
            )));
        }
        Ok(())
    }

    /// sbank's measure of convergence: a tenth of the proposals since the eleventh last that was kept, in this stage.
    pub fn convergence(&self) -> f64 {
        self.recent_proposals() as f64 / RECENT as f64
    }

    fn recent_proposals(&self) -> u64 {
        let earlier = self.kept.len().checked_sub(RECENT + 1);
        let since = earlier.map_or(0, |place| self.kept[place].saturating_add(1));
        self.proposals.saturating_sub(since.max(self.stage_start))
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

    /// Tries one batch of a region's proposals. A [`Stage`] ends when [`Placement::convergence`] reaches
    /// `threshold`. Returns whether the last has; call again until then.
    pub fn grow(
        &self,
        placement: &mut Placement,
        region: &Region,
        seed: u64,
        threshold: f64,
    ) -> Result<bool> {
        self.grow_with(
            &mut Points::default(),
            placement,
            region,
            (seed, threshold),
            &Watch::default(),
        )
    }

    /// The same, with the marginal `points` of the last round, which spares making them again.
    pub(crate) fn grow_with(
        &self,
        points: &mut Points,
        placement: &mut Placement,
        region: &Region,
        (seed, threshold): (u64, f64),
        watch: &Watch,
    ) -> Result<bool> {
        placement.check()?;
        region.check()?;
        check_positive("the convergence threshold", threshold)?;
        if threshold > MOST_THRESHOLD {
            return Err(Error::input(format!(
                "a convergence threshold of {threshold:e} is past the limit of {MOST_THRESHOLD:e}"
            )));
        }
        if matches!(placement.stage, Stage::Nudging { .. }) {
            if !self.is_screened(placement.minimal_match)
                || self.params.maximum != Maximum::Continuous
            {
                placement.begin(Stage::ChirpTimes);
            } else if self.nudging_round(points, placement, region, (seed, threshold), watch)? {
                let coverage = self.test(placement, region, seed, threshold)?;
                let missed = 1.0 - coverage.by_chirp_times.min(coverage.by_masses);
                let has_passed = missed * threshold <= MOST_MISSED && threshold <= MOST_NUDGED;
                placement.begin(if has_passed {
                    Stage::Tested(coverage)
                } else {
                    Stage::ChirpTimes
                });
            }
            return Ok(placement.coverage().is_some());
        }
        if let Some(measure) = placement.next_measure(threshold) {
            let remaining =
                (threshold * RECENT as f64).ceil() as u64 - placement.recent_proposals();
            let count = placement
                .proposals
                .min(remaining)
                .clamp(BATCHES[0], BATCHES[1]);
            let numbers =
                (0..count).map(|number| (measure, placement.proposals.wrapping_add(number)));
            self.try_batch(
                placement,
                &self.draw(region, seed, numbers.collect())?,
                threshold,
            )?;
        }
        if placement.next_measure(threshold).is_none() && placement.coverage().is_none() {
            placement.stage = Stage::Tested(self.test(placement, region, seed, threshold)?);
        }
        Ok(placement.coverage().is_some())
    }

    /// A region's proposals of these measures and numbers.
    fn draw(&self, region: &Region, seed: u64, wanted: Vec<(Measure, u64)>) -> Result<Vec<Binary>> {
        let draw = |&(measure, number): &(Measure, u64)| region.draw(measure, seed, number);
        // One alone first, so that an empty region fails once.
        wanted.first().map(draw).transpose()?;
        let proposals: Vec<_> = wanted
            .par_iter()
            .with_min_len(64)
            .map(draw)
            .collect::<Result<_>>()?;
        let grid = &self.engine.grid;
        WaveformSet::of_binaries(grid, &proposals, "proposals")?.check_heard(grid, "proposals")?;
        Ok(proposals)
    }

    /// Tests a bank with signals from its region that it has not met. There are more for a higher `threshold`.
    fn test(
        &self,
        placement: &Placement,
        region: &Region,
        seed: u64,
        threshold: f64,
    ) -> Result<Coverage> {
        let Engine { device, grid, .. } = &self.engine;
        let signals = (TESTED_PER_THRESHOLD * threshold).clamp(TESTED[0], TESTED[1]) as usize;
        let bank = WaveformSet::of_binaries(grid, &placement.templates, "seed_bank")?;
        let coarse = self
            .screen()
            .coarse_waveforms(device, grid, &placement.templates)?;
        let measure = |place: usize| [Measure::ChirpTimes, Measure::Masses][place % 2];
        let mut covered = [signals; 2];
        for first in (0..2 * signals).step_by(BATCHES[1] as usize) {
            let places = first..(2 * signals).min(first + BATCHES[1] as usize);
            let wanted = places.map(|place| {
                (
                    measure(place),
                    TESTED_BIT
                        | placement
                            .proposals
                            .wrapping_mul(1 << 20)
                            .wrapping_add(place as u64),
                )
            });
            let fresh = self.draw(region, seed, wanted.collect())?;
            let batch = Batch {
                plan: self,
                proposals: &WaveformSet::Binaries(&fresh),
                coarse: self.screen().coarse_waveforms(device, grid, &fresh)?,
                minimal_match: placement.minimal_match,
            };
            let [all, templates] = [fresh.len(), bank.len()].map(|len| Vec::from_iter(0..len));
            for place in batch.uncovered(all, &bank, &templates, &coarse)? {
                covered[place % 2] -= 1;
            }
        }
        let [by_chirp_times, by_masses] = covered.map(|count| count as f64 / signals as f64);
        Ok(Coverage {
            by_chirp_times,
            by_masses,
            signals,
        })
    }

    fn try_batch(
        &self,
        placement: &mut Placement,
        proposals: &[Binary],
        threshold: f64,
    ) -> Result<()> {
        placement.check()?;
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
