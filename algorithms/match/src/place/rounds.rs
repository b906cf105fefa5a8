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

pub fn knob(name: &str, usual: f64) -> f64 {
    std::env::var(name).ok().and_then(|own| own.parse().ok()).unwrap_or(usual)
}

const MEASURES: [Measure; 3] = [Measure::ChirpTimes, Measure::Masses, Measure::Edges];
const MOST_ROUNDS: u32 = 60;
const LEAST_FRESH: usize = 192;
const MOST_FRESH: usize = 1 << 20;
/// The screen cannot tell a smaller share of uncovered proposals.
const LEAST_GOAL: f64 = 2e-4;
const NEIGHBOURS: usize = 8;

/// Proposals as the screen sees them.
#[derive(Default)]
pub(crate) struct Points {
    seed: u64,
    numbers: Vec<u64>,
    coarse: Vec<CoarseWaveform>,
}

impl<F: Real> Plan<F> {
    fn add_points(&self, points: &mut Points, region: &Region, numbers: impl Iterator<Item = u64> + Clone) -> Result<()> {
        let Engine { device, grid, .. } = &self.engine;
        let wanted = numbers.clone().map(|number| (measure(number), number));
        let proposals = self.draw(region, points.seed, wanted.collect())?;
        points.coarse.extend(self.screen().coarse_waveforms(device, grid, &proposals)?);
        points.numbers.extend(numbers);
        Ok(())
    }

    /// Each point's nearest template, and its mismatch with that over the bank's greatest.
    fn nearest(&self, points: &[CoarseWaveform], bank: &[CoarseWaveform], mismatch: f64, watch: &Watch) -> Result<Vec<(Option<usize>, f64)>> {
        let floor = (1.0 - 8.0 * mismatch).max(0.0) as f32;
        let lists = self.screen().rank(&self.engine.device, Signals::Coarse(points), bank, 1, floor, watch)?;
        let own = |list: &Vec<Ranked>| match list.first() {
            Some(&(template, score)) => (Some(template), (1.0 - f64::from(score)) / mismatch),
            None => (None, f64::INFINITY),
        };
        Ok(lists.iter().map(own).collect())
    }

    /// Does one round, and returns whether it was the last.
    pub(super) fn nudging_round(
        &self,
        points: &mut Points,
        placement: &mut Placement,
        region: &Region,
        (seed, threshold): (u64, f64),
        watch: &Watch,
    ) -> Result<bool> {
        let Stage::Nudging { rounds, marginal } = &placement.stage else {
            return Ok(true);
        };
        let (Engine { device, grid, .. }, screen, rounds) = (&self.engine, self.screen(), *rounds);
        if points.numbers != *marginal || points.seed != seed || marginal.is_empty() {
            *points = Points { seed, ..Points::default() };
            self.add_points(points, region, marginal.iter().copied())?;
        }
        WaveformSet::of_binaries(grid, &placement.templates, "seed_bank")?;
        let mut bank = screen.coarse_waveforms(device, grid, &placement.templates)?;
        let seeds = bank.len().saturating_sub(placement.kept.len());
        let mismatch = knob("MARGIN", 0.98) * (1.0 - placement.minimal_match);
        let goal = (knob("GOAL", 0.5) / threshold).max(LEAST_GOAL);

        // Enough are drawn to tell the share that is uncovered, which falls from round to round.
        let old = points.numbers.len();
        let mut nearest = self.nearest(&points.coarse, &bank, mismatch, watch)?;
        let mut open = Vec::new();
        let mut count = (knob("FRESH", 8.0) as usize * bank.len()).clamp(LEAST_FRESH, MOST_FRESH);
        loop {
            let first = points.numbers.len();
            self.add_points(points, region, (0..count as u64).map(|own| placement.proposals.wrapping_add(own)))?;
            placement.proposals = placement.proposals.saturating_add(count as u64);
            nearest.extend(self.nearest(&points.coarse[first..], &bank, mismatch, watch)?);
            open.extend((first..nearest.len()).filter(|&point| nearest[point].1 > 1.0));
            count = nearest.len() - old;
            if open.len() >= knob("SEEN", 12.0) as usize || count as f64 * goal >= knob("ENOUGH", 6.0) {
                break;
            }
        }
        let weight = |point: &usize| if measure(points.numbers[*point]) == Measure::Edges { knob("EDGE", 0.3) } else { 1.0 };
        let uncovered = open.iter().map(weight).sum::<f64>() / count as f64 * 3.0 / (2.0 + knob("EDGE", 0.3));
        let is_last = uncovered <= goal || rounds + 1 >= MOST_ROUNDS;
        if knob("TALK", 0.0) > 0.0 {
            eprintln!("round {rounds}: {} templates, {old} old, {count} fresh, u {uncovered:.4}", bank.len());
        }

        let growth = match uncovered {
            share if share > 0.5 => 1.5 * share,
            share => knob("GROW", 0.5) * (share.sqrt() - goal.sqrt()),
        };
        let wanted = match (is_last, placement.kept.len()) {
            (true, _) => 0,
            (_, 0) => 16,
            (_, own) => (growth * own as f64).ceil() as usize,
        };
        open.truncate(3 * wanted);
        for point in self.apart(points, &open, mismatch, watch)?.into_iter().take(wanted) {
            let number = points.numbers[point];
            placement.templates.push(region.draw(measure(number), seed, number)?);
            placement.kept.push(number);
            bank.push(points.coarse[point]);
        }

        let (power, most, step, low) = (knob("POWER", 3.0) as i32, knob("MOST", 1.5), knob("STEP", 0.5) as f32, knob("LOW", 0.5));
        for _ in 0..knob("NUDGES", 1.0) as usize {
            let marginal = Vec::from_iter((0..nearest.len()).filter(|&point| nearest[point].1 > low));
            let marginal = &marginal[marginal.len().saturating_sub(knob("KEEP", 40.0) as usize * bank.len())..];
            points.numbers = marginal.iter().map(|&point| points.numbers[point]).collect();
            points.coarse = marginal.iter().map(|&point| points.coarse[point]).collect();
            nearest = self.nearest(&points.coarse, &bank, mismatch, watch)?;
            let mut served = vec![Vec::new(); bank.len()];
            for (point, &(template, share)) in nearest.iter().enumerate() {
                if let Some(template) = template {
                    served[template].push((point, share));
                }
            }
            let prior = knob("PRIOR", 0.5) as f32;
            let each = placement.templates.par_iter_mut().zip(&mut bank).zip(served).skip(seeds);
            each.with_min_len(8).for_each(|((template, coarse), served)| {
                let (mut sum, mut total): (Offset, _) = ([0.0; 2 * CELLS], prior);
                for (point, share) in served {
                    let weight = share.min(most).powi(power) as f32;
                    let pull = weight * (most / share).min(1.0).sqrt() as f32;
                    let own = offset(screen, coarse, &points.coarse[point]);
                    sum.iter_mut().zip(own).for_each(|(sum, own)| *sum += pull * own);
                    total += weight;
                }
                let wanted = sum.map(|own| step * own / total);
                if let Some(moved) = nudged((screen, grid, region), (template, coarse), &wanted) {
                    (*template, *coarse) = moved;
                }
            });
        }
        placement.stage = Stage::Nudging {
            rounds: rounds + 1,
            marginal: points.numbers.clone(),
        };
        Ok(is_last)
    }

    /// Those of some points that are far from all such before them.
    fn apart(&self, points: &Points, open: &[usize], mismatch: f64, watch: &Watch) -> Result<Vec<usize>> {
        let coarse = Vec::from_iter(open.iter().map(|&point| points.coarse[point]));
        let floor = (1.0 - knob("APART", 2.0) * mismatch) as f32;
        let lists = self.screen().rank(&self.engine.device, Signals::Coarse(&coarse), &coarse, NEIGHBOURS, floor, watch)?;
        let mut is_kept = vec![false; open.len()];
        for (place, list) in lists.iter().enumerate() {
            is_kept[place] = !list.iter().any(|own| is_kept[own.0]);
        }
        Ok((open.iter().zip(is_kept)).filter(|own| own.1).map(|own| *own.0).collect())
    }
}

fn measure(number: u64) -> Measure {
    MEASURES[(number % MEASURES.len() as u64) as usize]
}
