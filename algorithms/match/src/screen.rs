//! Waveforms in a few cells each, and the templates that the screen ranks highest for each signal.

use crate::engine::{Partial, Spectrum};
use crate::grid::Grid;
use crate::kernels::screen::{CELLS, DELAYS, HeterodynedLaunch, RankingLaunch, screen};
use crate::model::{Model, Node};
use crate::{Binary, Complex64};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Watch};
use scicube_core::{Limits, Result, launch};
use std::f64::consts::TAU;
use std::ops::Range;

/// The templates of one pass, which stay in a core's cache.
const TEMPLATES_IN_PASS: usize = 1024;
/// The host merges each slice's list, so more would cost it more than they gain a GPU.
const MOST_LISTS: usize = 1 << 16;

/// Between the delays that a heterodyned signal is tried at, over the band's spread in angular frequency.
const DELAY_STEP: f64 = 0.3;
/// How quickly the expected step in an array's phase follows the last one. Precession makes steps jump and return.
const STEP_GAIN: f64 = 0.3;

/// The amplitude and the unwrapped phase in each cell.
pub(crate) type CoarseWaveform = [f32; 2 * CELLS];

/// What templates are ranked for.
#[derive(Clone, Copy)]
pub(crate) enum Signals<'a> {
    Coarse(&'a [CoarseWaveform]),
    /// Arrays, each as a template near it and its overlaps with that template in the cells.
    Heterodyned(&'a [CoarseWaveform], &'a [Vec<Partial>]),
}

/// A template and its estimated match.
pub(crate) type Ranked = (usize, f32);

pub(crate) struct Screen {
    cells: Vec<(Range<usize>, Node)>,
    /// The sum of the grid's shares before each bin.
    before: Vec<f64>,
    /// Each cell's frequency, less the mean, in standard deviations.
    positions: Vec<f64>,
}

impl Screen {
    /// Cells have equal parts of ∫w^(1/3)·f^(−2/3)·df, which evens out their errors.
    pub fn new(grid: &Grid) -> Self {
        let running = |terms: &mut dyn Iterator<Item = f64>| {
            Vec::from_iter([0.0].into_iter().chain(terms).scan(0.0, |sum, term| {
                *sum += term;
                Some(*sum)
            }))
        };
        let before = running(&mut grid.shares.iter().copied());
        let measure = running(
            &mut grid
                .shares
                .iter()
                .enumerate()
                .map(|(bin, share)| (share / grid.x(bin as f64).powi(2)).cbrt()),
        );
        let edge = |cell: usize| {
            if cell == CELLS {
                grid.len()
            } else {
                measure
                    .partition_point(|&sum| sum < measure[grid.len()] * cell as f64 / CELLS as f64)
            }
        };
        let centroid = |bins: Range<usize>| {
            bins.clone()
                .map(|bin| bin as f64 * grid.shares[bin])
                .sum::<f64>()
                / grid.shares[bins].iter().sum::<f64>().max(f64::MIN_POSITIVE)
        };
        let cells = Vec::from_iter((0..CELLS).map(|cell| {
            (
                edge(cell)..edge(cell + 1),
                Node::new(grid.x(centroid(edge(cell)..edge(cell + 1)))),
            )
        }));
        let offset = |node: &Node| node.x - grid.x(grid.centre);
        let variance: f64 = cells
            .iter()
            .map(|(bins, node)| (before[bins.end] - before[bins.start]) * offset(node).powi(2))
            .sum();
        Self {
            positions: cells
                .iter()
                .map(|(_, node)| offset(node) / variance.sqrt().max(1e-9))
                .collect(),
            cells,
            before,
        }
    }

    /// The bins at which the cells start, and the band's end.
    pub fn edges(&self) -> Vec<usize> {
        let ends = self.cells.iter().map(|cell| cell.0.end);
        [0].into_iter().chain(ends).collect()
    }

    /// Each cell's frequency, less the mean, in standard deviations.
    pub fn positions(&self) -> &[f64] {
        &self.positions
    }

    /// From each cell's amplitude and phase. Phases lose their straight line, which the screen fits
    /// anew, so that f32 keeps more of the rest.
    fn levelled(&self, values: [[f64; 2]; CELLS]) -> CoarseWaveform {
        let (mut square, mut mean, mut slope) = (0.0, 0.0, 0.0);
        for (([amplitude, phase], (bins, _)), position) in
            values.iter().zip(&self.cells).zip(&self.positions)
        {
            let share = self.before[bins.end] - self.before[bins.start];
            square += amplitude * amplitude;
            mean += share * phase;
            slope += share * position * phase;
        }
        let scale = if square > 0.0 {
            square.sqrt().recip()
        } else {
            0.0
        };
        let mut coarse = [0.0; 2 * CELLS];
        for ((own, [amplitude, phase]), position) in
            coarse.chunks_exact_mut(2).zip(values).zip(&self.positions)
        {
            own[0] = (amplitude * scale) as f32;
            own[1] = (phase - mean - slope * position) as f32;
        }
        coarse
    }

    pub fn coarse_waveform(&self, grid: &Grid, binary: &Binary) -> CoarseWaveform {
        let model = Model::new(binary, grid.unit(), grid.f_low);
        let support = grid.support(binary);
        self.levelled(std::array::from_fn(|cell| {
            let (bins, node) = &self.cells[cell];
            let [start, end] = [bins.start, bins.end]
                .map(|bin| self.before[bin.clamp(support.start, support.end)]);
            [
                (end - start).sqrt() * model.amplitude(node),
                model.phase(node),
            ]
        }))
    }

    /// The phase is unwrapped from bin to bin, each step on the branch that is nearest the steps before it.
    pub fn coarse_spectrum(&self, grid: &Grid, spectrum: &Spectrum<'_>) -> CoarseWaveform {
        let mut bins = spectrum.whitened(grid);
        let (mut phase, mut expected, mut last) = (0.0, None, Complex64::ZERO);
        self.levelled(std::array::from_fn(|cell| {
            let (range, node) = &self.cells[cell];
            let (centroid, mut power, mut at_centroid) =
                ((node.x - 1.0) * grid.first as f64, 0.0, phase);
            for bin in range.clone() {
                let value = bins.next().unwrap_or_default();
                let mut step = expected.unwrap_or(0.0);
                if value != Complex64::ZERO && last != Complex64::ZERO {
                    let turn = last * value.conj();
                    let surprise = f64::from((turn.im as f32).atan2(turn.re as f32)) - step;
                    let surprise = surprise - TAU * (surprise / TAU).round();
                    expected = Some(step + expected.map_or(1.0, |_| STEP_GAIN) * surprise);
                    step += surprise;
                }
                (phase, last) = (phase + step, value);
                power += value.norm_sqr();
                if (bin as f64) < centroid + 1.0 {
                    at_centroid = phase - step * (bin as f64 - centroid);
                }
            }
            [power.sqrt(), at_centroid]
        }))
    }

    pub fn coarse_waveforms(
        &self,
        device: &Device,
        grid: &Grid,
        binaries: &[Binary],
    ) -> Result<Vec<CoarseWaveform>> {
        let mut coarse = Vec::with_capacity(binaries.len());
        for run in binaries.chunks(1 << 15) {
            device.check_cancelled()?;
            let run = run.par_iter().with_min_len(64);
            coarse.par_extend(run.map(|binary| self.coarse_waveform(grid, binary)));
        }
        Ok(coarse)
    }

    /// For each signal, best first, up to `keep` templates that score above `floor`, which is not negative.
    pub fn rank(
        &self,
        device: &Device,
        signals: Signals<'_>,
        templates: &[CoarseWaveform],
        keep: usize,
        floor: f32,
        watch: &Watch,
    ) -> Result<Vec<Vec<Ranked>>> {
        let (limits, lanes) = (device.limits(), device.limits().lanes::<f32>());
        let positions = DeviceArray::from_vec(
            device,
            self.positions
                .iter()
                .map(|&position| position as f32)
                .collect(),
        )?;
        let (signals, partials) = match signals {
            Signals::Coarse(signals) => (signals, &[][..]),
            Signals::Heterodyned(references, partials) => (references, partials),
        };
        if signals.is_empty() {
            return Ok(Vec::new());
        }
        let overlaps = partials
            .iter()
            .flatten()
            .map(|own| own.overlap / own.power.sqrt().max(1e-15));
        let overlaps =
            DeviceArray::<f32>::from_f64(device, overlaps.flat_map(|own| [own.re, own.im]))?;
        let delays = if partials.is_empty() { 0 } else { DELAYS };
        let turns = self.positions.iter().flat_map(|position| {
            (1..=delays).map(move |delay| Complex64::cis(position * DELAY_STEP * delay as f64))
        });
        let turns = DeviceArray::<f32>::from_f64(device, turns.flat_map(|own| [own.re, own.im]))?;
        let own = DeviceArray::from_slice(device, signals.as_flattened())?;
        let mut ranked = vec![Vec::new(); signals.len()];
        let in_buffer = limits.batch_len(size_of::<CoarseWaveform>());
        for (first, part) in (0..).step_by(in_buffer).zip(templates.chunks(in_buffer)) {
            let tiles = part.len().div_ceil(lanes);
            let mut values = vec![0f32; tiles * 2 * CELLS * lanes];
            for (place, waveform) in part.iter().enumerate() {
                values[place / lanes * 2 * CELLS * lanes + place % lanes..]
                    .iter_mut()
                    .step_by(lanes)
                    .zip(waveform)
                    .for_each(|(out, &value)| *out = value);
            }
            let slices = (limits.busy_units.min(MOST_LISTS).div_ceil(signals.len()))
                .min(part.len().div_ceil(8 * keep));
            let values = DeviceArray::from_vec(device, values)?;
            let per_slice = tiles.div_ceil(slices);
            let steps = 2 * CELLS + lanes * (keep + 1);
            let scores = DeviceArray::from_vec(device, vec![floor; slices * signals.len() * keep])?;
            let places = DeviceArray::<u32>::zeros(device, scores.len())?;
            let at_once = if limits.cooperative {
                per_slice
            } else {
                TEMPLATES_IN_PASS / lanes
            };
            let done = |count: usize| count as f64 / templates.len() as f64;
            let work = Launch::grid([slices, signals.len()])
                .steps(2 * CELLS)
                .long_loop(per_slice, steps)
                .longest_pass(at_once)
                // A cell takes 11 for the line and 11 for the estimate.
                .operations::<f32>((22 * CELLS * part.len()) as f64 * signals.len() as f64)
                .watch(&watch.stage(done(first), done(first + part.len())));
            let lists = [slices * signals.len(), keep];
            launch!(
                work,
                device,
                screen[lanes](
                    own.view_as([signals.len(), CELLS]),
                    values.view_as([tiles, CELLS]),
                    positions.arg(),
                    HeterodynedLaunch::new(
                        overlaps.view_as([partials.len(), CELLS]),
                        turns.view_as([CELLS, delays]),
                        delays > 0,
                    ),
                    per_slice,
                    RankingLaunch::new(scores.view_as(lists), places.view_as(lists)),
                )
            )?;
            for (at, (score, place)) in scores
                .to_vec()?
                .into_iter()
                .zip(places.to_vec()?)
                .enumerate()
                .filter(|(_, (score, _))| *score > floor)
            {
                ranked[at / keep % signals.len()].push((first + place as usize, score));
            }
        }
        for list in &mut ranked {
            list.sort_by(|a: &Ranked, b| b.1.total_cmp(&a.1));
            list.truncate(keep);
        }
        Ok(ranked)
    }
}

/// An upper bound on the device memory of ranking so many templates for so many signals.
pub(crate) fn peak_bytes(templates: usize, signals: usize) -> u64 {
    let lists = templates.saturating_mul(signals).min(MOST_LISTS + signals);
    let coarse = templates.min(Limits::BATCH_BUDGET / size_of::<CoarseWaveform>()) + signals + 64;
    // A list holds up to 256 scores and places.
    (2 * coarse * size_of::<CoarseWaveform>() + lists * 256 * 8) as u64
}
