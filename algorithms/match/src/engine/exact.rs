//! Exact matches from located peaks.

use super::locate::Peak;
use super::refine::{Moments, on_grid, refine_peak};
use super::{Block, Located, Pair, Search, stride, sum_strided};
use crate::kernels::moments::{self as kernel, DelayedPair, MOMENTS, RUN};
use crate::{Complex64, Match, Maximum};
use scicube_core::math::phase;
use scicube_core::prelude::{DeviceArray, Launch, Precision, Real, Records};
use scicube_core::{Result, launch};
use std::f64::consts::{PI, TAU};

const MOST_ROUNDS: usize = 24;
/// Pairs are taken in groups with so many second rows, whose runs then stay in a core's cache.
const ROWS_IN_CACHE: usize = 12;

#[derive(Clone, Copy, Default)]
pub(crate) struct ExactMatch {
    pub found: Match,
    /// The second waveform's σ.
    pub sigma: f64,
}

/// A located peak while it is refined.
struct Probe {
    /// The pair's place in its block.
    member: usize,
    pair: Pair,
    peak: Peak,
    /// The height that ranks it among the pair's peaks, and the match that it gives.
    best: (f64, Match),
    /// No more rounds would take it above this.
    most: f64,
    /// The share of the usual range that its next step may take.
    trust: f64,
}

impl Probe {
    fn new(member: usize, pair: Pair, peak: Peak) -> Self {
        Self {
            member,
            pair,
            peak,
            best: (-1.0, Match::default()),
            most: f64::INFINITY,
            trust: 1.0,
        }
    }
}

impl<F: Real> Search<'_, F> {
    pub fn exact_matches(&self, located: &[Located]) -> Result<Vec<ExactMatch>> {
        let mut exact = vec![ExactMatch::default(); located.len()];
        // Where more peaks may be the highest than were kept, finer cells must choose.
        let is_crowded = |own: &Located| !own.is_exact && self.rivals(own).len() == own.peaks.len();
        let mut located = located.to_vec();
        let mut crowded =
            Vec::from_iter((0..located.len()).filter(|&place| is_crowded(&located[place])));
        while !crowded.is_empty() {
            for (&place, again) in crowded.iter().zip(self.locate_again(&located, &crowded)?) {
                located[place] = again;
            }
            crowded.retain(|&place| is_crowded(&located[place]));
        }
        let heard =
            Vec::from_iter((0..located.len()).filter(|&place| located[place].peaks[0].is_some()));
        let mut doubted = Vec::new();
        let mut rest = &heard[..];
        while !rest.is_empty() {
            let block = self.block(rest.iter().map(|&place| located[place].pair), 0)?;
            let places;
            (places, rest) = rest.split_at(block.slots.len());
            let mut probes = Vec::new();
            for (member, own) in places.iter().map(|&place| &located[place]).enumerate() {
                probes.extend(
                    self.rivals(own)
                        .into_iter()
                        .map(|peak| Probe::new(member, own.pair, peak)),
                );
            }
            self.refine(&block, &mut probes)?;
            for own in probes.chunk_by(|a, b| a.member == b.member) {
                let (member, place) = (own[0].member, places[own[0].member]);
                let (height, found) =
                    own.iter()
                        .map(|probe| probe.best)
                        .fold(
                            own[0].best,
                            |best, other| if other.0 > best.0 { other } else { best },
                        );
                exact[place] = ExactMatch {
                    found,
                    sigma: self.sides[1].sigma(
                        &self.engine.grid,
                        own[0].pair[1],
                        block.norms(member)[1],
                    ),
                };
                // Cells that misjudged the height may have hidden the peak.
                if !located[place].is_exact
                    && !(located[place].least..=located[place].most).contains(&height)
                {
                    doubted.push(place);
                }
            }
        }
        if !doubted.is_empty() {
            let again = self.locate_again(&located, &doubted)?;
            doubted
                .into_iter()
                .zip(self.exact_matches(&again)?)
                .for_each(|(place, again)| exact[place] = again);
        }
        Ok(exact)
    }

    /// Those at some `places`, on finer cells.
    fn locate_again(&self, located: &[Located], places: &[usize]) -> Result<Vec<Located>> {
        let halvings = places.iter().map(|&place| located[place].halvings).max();
        let pairs = Vec::from_iter(places.iter().map(|&place| located[place].pair));
        self.locate(&pairs, halvings.unwrap_or(0) + 2)
    }

    /// The delay of the peak that is nearest each of these, for the `pairs` that the block holds.
    pub fn climb(&self, block: &Block<F>, pairs: &[Pair], delays: &[f64]) -> Result<Vec<f64>> {
        let probe =
            |(member, (&pair, &delay))| Probe::new(member, pair, Peak { height: 0.0, delay });
        let mut probes = Vec::from_iter(pairs.iter().zip(delays).enumerate().map(probe));
        self.refine(block, &mut probes)?;
        let delay = |probe: &Probe| (probe.best.1.delay * self.engine.grid.delta_f).rem_euclid(1.0);
        Ok(probes.iter().map(delay).collect())
    }

    /// The peaks that may be the highest.
    fn rivals(&self, own: &Located) -> Vec<Peak> {
        if !self.has_few_lags(own.pair) {
            let peaks = own.peaks.into_iter().flatten();
            return peaks
                .filter(|peak| peak.height + own.error >= own.least)
                .collect();
        }
        let lags = self.grid_lags(own.pair) as f64;
        (0..lags as u32)
            .map(|lag| Peak {
                height: 0.0,
                delay: f64::from(lag) / lags,
            })
            .collect()
    }

    fn refine(&self, block: &Block<F>, probes: &mut [Probe]) -> Result<()> {
        let is_on_grid = self.maximum != Maximum::Continuous;
        let mut going = Vec::from_iter(probes);
        going.sort_by_key(|probe| block.slots[probe.member][1] / ROWS_IN_CACHE);
        let mut highest = vec![0.0; block.slots.len()];
        for _ in 0..MOST_ROUNDS {
            let mut wanted = Vec::new();
            for probe in &going {
                let (lags, delay) = (self.grid_lags(probe.pair) as f64, probe.peak.delay);
                match is_on_grid {
                    true => wanted.extend([-1.0, 0.0, 1.0].map(|side| {
                        (
                            probe.member,
                            probe.pair,
                            ((delay * lags).round() + side) / lags,
                        )
                    })),
                    false => wanted.push((probe.member, probe.pair, delay)),
                }
            }
            let moments = self.moments(block, &wanted)?;
            let mut moments = moments.chunks(if is_on_grid { 3 } else { 1 });
            going.retain_mut(|probe| {
                let goes_on = match moments.next() {
                    Some(&[left, centre, right]) => {
                        self.step_on_grid(probe, [left[0], centre[0], right[0]])
                    }
                    Some(&[moments]) => self.step(probe, moments),
                    _ => false,
                };
                highest[probe.member] = probe.best.0.max(highest[probe.member]);
                goes_on
            });
            going.retain(|probe| probe.most >= highest[probe.member]);
            if going.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// `overlap` has its phase from the band's first bin.
    fn found(&self, value: f64, delay: f64, overlap: Complex64, overlap_delay: f64) -> Match {
        let grid = &self.engine.grid;
        Match {
            value,
            delay: (delay - delay.round()) / grid.delta_f,
            phase: (overlap * Complex64::cis(TAU * (grid.first as f64 * overlap_delay).fract()))
                .arg(),
        }
    }

    /// Whether the probe needs another round.
    fn step(&self, probe: &mut Probe, moments: Moments) -> bool {
        let (grid, delay) = (&self.engine.grid, probe.peak.delay);
        // On a rippled top, whole steps would leap to and fro across the peak.
        if moments[0].norm() <= probe.best.0 {
            probe.trust *= 0.5;
        }
        let refined = refine_peak(
            moments,
            PI * self.shared(probe.pair).len() as f64 / grid.len() as f64,
            probe.trust,
        );
        let later = 0.5 * refined.step / grid.len() as f64;
        let is_done = refined.error
            < if F::PRECISION == Precision::F64 {
                1e-13
            } else {
                2e-7
            };
        let (overlap, at) = if is_done {
            (
                refined.value * Complex64::cis(TAU * grid.centre.round() * later),
                delay + later,
            )
        } else {
            (moments[0], delay)
        };
        if is_done || overlap.norm() > probe.best.0 {
            probe.best = (
                overlap.norm(),
                self.found(overlap.norm().min(1.0), at, overlap, at),
            );
        }
        probe.peak.delay += later;
        probe.most = match refined.is_peak {
            true => refined.value.norm() + 2.0 * refined.error,
            false => f64::INFINITY,
        };
        !is_done
    }

    fn step_on_grid(&self, probe: &mut Probe, overlaps: [Complex64; 3]) -> bool {
        let lags = self.grid_lags(probe.pair) as f64;
        let heights = overlaps.map(Complex64::norm);
        let lag = (probe.peak.delay * lags).round();
        let (value, offset) = on_grid(self.maximum, heights, (lag + 1.0).rem_euclid(lags) < 2.0);
        probe.best = (
            heights[1],
            self.found(value, (lag + offset) / lags, overlaps[1], lag / lags),
        );
        probe.peak.delay = (lag + (heights[2] - heights[0]).signum()) / lags;
        heights[0].max(heights[2]) > heights[1]
    }

    /// For each member of the block, its pair and a delay. x is π at one band's width from the centre.
    fn moments(&self, block: &Block<F>, wanted: &[(usize, Pair, f64)]) -> Result<Vec<Moments>> {
        let engine = self.engine;
        let device = &engine.device;
        let grid = &engine.grid;
        let lanes = engine.lanes();
        let stride = stride(&engine.device);
        let blocks = block.rows[0].pitch.div_ceil(stride * RUN);
        let run = RUN
            .min(block.rows[0].pitch.div_ceil(stride))
            .next_multiple_of(lanes);
        let mut all = vec![Moments::default(); wanted.len()];
        let at_once =
            (device.limits()).batch_len(2 * (MOMENTS * blocks * stride + run) * size_of::<F>());
        for (wanted, all) in wanted.chunks(at_once).zip(all.chunks_mut(at_once)) {
            let mut pairs = Vec::new();
            for &(member, pair, delay) in wanted {
                let [first, second] = block.slots[member];
                let [delay_high, delay_low] = phase::words(1.0, delay)?;
                let end = self.shared(pair).end.div_ceil(lanes);
                pairs.push(DelayedPair {
                    first,
                    second,
                    end,
                    delay_high,
                    delay_low,
                });
            }
            let pairs = Records::new(device, &pairs)?;
            let turns = DeviceArray::<F>::uninit(device, 2 * run * wanted.len())?;
            launch!(
                Launch::grid([wanted.len(), run / lanes]),
                device,
                kernel::turns::<F>[lanes](
                    pairs.view(),
                    (stride * lanes) as u32,
                    turns.view_as([wanted.len(), 2, run / lanes])
                )
            )?;
            let sums =
                DeviceArray::<F>::uninit(device, 2 * MOMENTS * blocks * wanted.len() * stride)?;
            launch!(
                Launch::grid([blocks, wanted.len(), stride]).steps(2 * RUN),
                device,
                kernel::moments::<F>[lanes](
                    pairs.view(),
                    block.arg(),
                    turns.view_as([wanted.len(), 2, run]),
                    F::narrow(grid.centre.round()),
                    F::narrow(PI / grid.len() as f64),
                    stride,
                    sums.view_as([blocks * wanted.len() * stride, MOMENTS]),
                )
            )?;
            for (item, own) in sum_strided(sums, 2 * MOMENTS)?
                .chunks_exact(2 * MOMENTS)
                .enumerate()
            {
                let totals = all[item % wanted.len()].iter_mut().zip(own.chunks_exact(2));
                totals.for_each(|(total, part)| *total += Complex64::new(part[0], part[1]));
            }
        }
        Ok(all
            .into_iter()
            .zip(wanted)
            .map(|(moments, &(member, ..))| {
                moments.map(|moment| moment / block.norms(member).iter().product::<f64>())
            })
            .collect())
    }
}
