//! A bank that grows in rounds. Each draws fresh proposals, adds a few that are not covered, and
//! moves every template towards the proposals that it serves worst. All of it is by the screen.

use super::nudge::{Offset, nudged, offset};
use super::{Measure, Placement, Region, Stage};
use crate::Plan;
use crate::engine::{Engine, WaveformSet};
use crate::kernels::screen::CELLS;
use crate::screen::{CoarseWaveform, Ranked, Signals};
use rayon::prelude::*;
use scicube_core::{Real, Result, Watch};

/// Proposals take these in turn. Each has the weight of its uncovered share.
const MEASURES: [(Measure, f64); 3] = [
    (Measure::ChirpTimes, 1.0),
    (Measure::Masses, 1.0),
    (Measure::Edges, 0.07),
];
/// Rounds work towards no higher convergence threshold than this.
pub(super) const MOST_NUDGED: f64 = 5000.0;
const MOST_ROUNDS: u32 = 60;
/// The share of the greatest mismatch that the screen's estimate must stay within.
const MARGIN: f64 = 0.98;

/// A round draws so many proposals for each template, within limits. It draws more until it has seen
/// `SEEN` that are uncovered, or would have seen `EXPECTED` at its goal.
const FRESH_PER_TEMPLATE: usize = 8;
const FRESH: [usize; 2] = [192, 1 << 20];
const SEEN: usize = 12;
const EXPECTED: f64 = 6.0;

const FIRST_TEMPLATES: f64 = 16.0;
/// The share of a bank that it lacks is about the root of the share that it misses. A round adds this much of that.
const GROWTH: f64 = 0.5;
/// The templates of one round are so many times the greatest mismatch apart.
const APART: f64 = 2.0;
const NEIGHBOURS: usize = 8;

/// Proposals with this share of the greatest mismatch pull on their templates, and so many of them are kept for each.
const MARGINAL: f64 = 0.5;
const MARGINAL_PER_TEMPLATE: usize = 40;
/// Those past this share of it from every template pull on none.
const REACH: f64 = 8.0;
/// A proposal pulls with this power of its share, up to the second share. So the farthest count most.
const POWER: i32 = 5;
const MOST_PULL: f64 = 1.5;
/// The weight that holds a template where it is, and the share of the mean pull that it follows: about Newton's step for that power.
const INERTIA: f32 = 2.0;
const STEP: f32 = 0.23;

/// Proposals as the screen sees them.
#[derive(Default)]
pub(crate) struct Points {
    seed: u64,
    numbers: Vec<u64>,
    coarse: Vec<CoarseWaveform>,
}

fn turn(number: u64) -> usize {
    (number % MEASURES.len() as u64) as usize
}

struct Round<'a, F: Real> {
    plan: &'a Plan<F>,
    region: &'a Region,
    watch: &'a Watch,
    placement: &'a mut Placement,
    points: &'a mut Points,
    bank: Vec<CoarseWaveform>,
    /// The greatest that is allowed.
    mismatch: f64,
    /// Each point's nearest template, and its mismatch with that as a share of the greatest.
    nearest: Vec<(Option<usize>, f64)>,
}

impl<F: Real> Plan<F> {
    /// Does one round, and returns whether it was the last.
    pub(super) fn nudging_round(
        &self,
        points: &mut Points,
        placement: &mut Placement,
        region: &Region,
        (seed, threshold): (u64, f64),
        watch: &Watch,
    ) -> Result<bool> {
        let Stage::Nudging { rounds, marginal } = placement.stage.clone() else {
            return Ok(true);
        };
        let Engine { device, grid, .. } = &self.engine;
        WaveformSet::of_binaries(grid, &placement.templates, "seed_bank")?;
        let mut round = Round {
            plan: self,
            region,
            watch,
            bank: self
                .screen()
                .coarse_waveforms(device, grid, &placement.templates)?,
            mismatch: MARGIN * (1.0 - placement.minimal_match),
            nearest: Vec::new(),
            placement,
            points,
        };
        if round.points.numbers != marginal || round.points.seed != seed {
            *round.points = Points {
                seed,
                ..Points::default()
            };
            round.add_points(&marginal)?;
        }
        let goal = threshold.min(MOST_NUDGED).recip();
        let (open, missed) = round.draw(goal)?;
        let is_last = missed <= goal || rounds + 1 >= MOST_ROUNDS;
        let first_added = round.bank.len();
        let wanted = match (missed, first_added as f64) {
            (share, size) if share > 0.5 => (1.5 * share * size).max(FIRST_TEMPLATES),
            (share, size) => GROWTH * (share.sqrt() - goal.sqrt()) * size,
        };
        if !is_last {
            round.add_templates(&open, wanted.ceil() as usize)?;
        }
        round.nudge(first_added)?;
        placement.stage = Stage::Nudging {
            rounds: rounds + 1,
            marginal: points.numbers.clone(),
        };
        Ok(is_last)
    }
}

impl<F: Real> Round<'_, F> {
    fn add_points(&mut self, numbers: &[u64]) -> Result<()> {
        let Engine { device, grid, .. } = &self.plan.engine;
        let wanted = numbers
            .iter()
            .map(|&number| (MEASURES[turn(number)].0, number));
        let proposals = self
            .plan
            .draw(self.region, self.points.seed, wanted.collect())?;
        let coarse = self
            .plan
            .screen()
            .coarse_waveforms(device, grid, &proposals)?;
        self.points.coarse.extend(coarse);
        self.points.numbers.extend(numbers);
        Ok(())
    }

    /// For each of some points, its best `keep` among some templates that are within `reach` times the greatest mismatch.
    fn rank(
        &self,
        points: &[CoarseWaveform],
        bank: &[CoarseWaveform],
        keep: usize,
        reach: f64,
    ) -> Result<Vec<Vec<Ranked>>> {
        let (device, floor) = (
            &self.plan.engine.device,
            (1.0 - reach * self.mismatch).max(0.0),
        );
        (self.plan.screen()).rank(
            device,
            Signals::Coarse(points),
            bank,
            keep,
            floor as f32,
            self.watch,
        )
    }

    /// Updates the nearest templates of the points from the `first` on, by those from a first one on.
    fn find_nearest(&mut self, first: usize, first_template: usize) -> Result<()> {
        self.nearest
            .resize(self.points.coarse.len(), (None, f64::INFINITY));
        let lists = self.rank(
            &self.points.coarse[first..],
            &self.bank[first_template..],
            1,
            REACH,
        )?;
        for (nearest, list) in self.nearest[first..].iter_mut().zip(lists) {
            if let Some(&(template, score)) = list.first()
                && let share = (1.0 - f64::from(score)) / self.mismatch
                && share < nearest.1
            {
                *nearest = (Some(first_template + template), share);
            }
        }
        Ok(())
    }

    /// Draws fresh points. Returns those that are uncovered, and their weighted share in the worst measure.
    fn draw(&mut self, goal: f64) -> Result<(Vec<usize>, f64)> {
        let (first, mut drawn) = (self.points.numbers.len(), 0);
        let mut count = (FRESH_PER_TEMPLATE * self.bank.len()).clamp(FRESH[0], FRESH[1]);
        loop {
            let start = self.placement.proposals;
            self.placement.proposals = start.saturating_add(count as u64);
            self.add_points(&Vec::from_iter(start..self.placement.proposals))?;
            self.find_nearest(self.nearest.len(), 0)?;
            let fresh = first..self.nearest.len();
            let open = Vec::from_iter(fresh.filter(|&point| self.nearest[point].1 > 1.0));
            drawn += count;
            count = drawn;
            if open.len() >= SEEN || count as f64 * goal >= EXPECTED {
                let mut missed = [0.0; MEASURES.len()];
                for measure in open.iter().map(|&point| turn(self.points.numbers[point])) {
                    missed[measure] += MEASURES[measure].1 * MEASURES.len() as f64 / count as f64;
                }
                return Ok((open, missed.into_iter().fold(0.0, f64::max)));
            }
        }
    }

    /// Makes templates of up to so many `open` points, each far from the others.
    fn add_templates(&mut self, open: &[usize], wanted: usize) -> Result<()> {
        let open = &open[..open.len().min(3 * wanted)];
        let coarse = Vec::from_iter(open.iter().map(|&point| self.points.coarse[point]));
        let mut is_kept = vec![false; open.len()];
        for (place, list) in self
            .rank(&coarse, &coarse, NEIGHBOURS, APART)?
            .iter()
            .enumerate()
        {
            is_kept[place] = !list.iter().any(|own| is_kept[own.0]);
        }
        for (&point, _) in open.iter().zip(is_kept).filter(|own| own.1).take(wanted) {
            let number = self.points.numbers[point];
            let template = self
                .region
                .draw(MEASURES[turn(number)].0, self.points.seed, number)?;
            self.placement.templates.push(template);
            self.placement.kept.push(number);
            self.bank.push(self.points.coarse[point]);
        }
        Ok(())
    }

    /// Keeps only the marginal points, and moves each template that is not a seed towards those that it is nearest.
    fn nudge(&mut self, first_added: usize) -> Result<()> {
        let marginal = Vec::from_iter(
            (0..self.nearest.len()).filter(|&point| self.nearest[point].1 > MARGINAL),
        );
        let latest = &marginal[marginal
            .len()
            .saturating_sub(MARGINAL_PER_TEMPLATE * self.bank.len())..];
        self.points.numbers = latest
            .iter()
            .map(|&point| self.points.numbers[point])
            .collect();
        self.points.coarse = latest
            .iter()
            .map(|&point| self.points.coarse[point])
            .collect();
        self.nearest = latest.iter().map(|&point| self.nearest[point]).collect();
        self.find_nearest(0, first_added)?;
        let mut served = vec![Vec::new(); self.bank.len()];
        for (point, &(template, share)) in self.points.coarse.iter().zip(&self.nearest) {
            if let Some(template) = template {
                served[template].push((point, share));
            }
        }
        let space = (self.plan.screen(), &self.plan.engine.grid, self.region);
        let seeds = self.bank.len().saturating_sub(self.placement.kept.len());
        let each = (self.placement.templates.par_iter_mut())
            .zip(&mut self.bank)
            .zip(served);
        each.skip(seeds)
            .with_min_len(8)
            .for_each(|((template, coarse), served)| {
                let (mut sum, mut total): (Offset, _) = ([0.0; 2 * CELLS], INERTIA);
                for (point, share) in served {
                    let weight = share.min(MOST_PULL).powi(POWER) as f32;
                    let pull = weight * (MOST_PULL / share).min(1.0).sqrt() as f32;
                    let own = offset(space.0, coarse, point);
                    (sum.iter_mut().zip(own)).for_each(|(sum, own)| *sum += pull * own);
                    total += weight;
                }
                if let Some(moved) = nudged(
                    space,
                    (template, coarse),
                    &sum.map(|own| STEP * own / total),
                ) {
                    (*template, *coarse) = moved;
                }
            });
        Ok(())
    }
}
