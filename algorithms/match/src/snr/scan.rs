//! The filter of each template on each segment. A coarse transform gives a candidate in each window,
//! and those that could be a template's best or an event get an exact SNR and a χ².

use super::profile::Profile;
use super::segments::{Masked, Tiling};
use super::templates::Group;
use super::welch::Noises;
use super::{Event, Trigger};
use crate::engine::{Block, Peak, Rows, Search, WaveformSet};
use crate::series::RealFft;
use crate::{Complex64, Params, Plan, Waveforms};
use rayon::prelude::*;
use scicube_core::fft::{Direction, Fft};
use scicube_core::{Device, DeviceArray, Real, Result, Watch};
use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

/// A time is searched with a template if the data hold this share of its power.
const LEAST_HELD: f64 = 0.1;
const LEAST_LAGS_IN_WINDOW: usize = 32;
const LEAST_LAGS: usize = 256;
/// The windows whose peaks are read back at once.
const MOST_WINDOWS: usize = 1 << 20;

/// What stays the same for all templates.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub device: &'a Device,
    pub data: Masked<'a>,
    pub noises: &'a Noises,
    /// The samples at which a template's time 0 is tried, in order.
    pub wanted: &'a [Range<usize>],
    pub chisq_bins: usize,
    /// The least reweighted SNR of an event.
    pub threshold: f64,
    /// Whether times are those of samples.
    pub is_on_grid: bool,
}

/// The triggers so far.
pub(super) struct Found {
    /// Each template's best.
    pub best: Vec<Option<Trigger>>,
    /// The best in each window that has one above the threshold.
    pub windows: BTreeMap<usize, Event>,
}

struct Candidate {
    /// Its SNR is no higher.
    most: f64,
    /// The segment's place in its run.
    segment: usize,
    delay: f64,
    window: usize,
}

/// Some segments in one noise.
struct Run<'a, F: Real> {
    scan: &'a Scan<'a>,
    group: &'a Group,
    segments: &'a [usize],
    search: Search<'a, F>,
    data: Arc<Rows<F>>,
    /// The norm of each segment's whitened data.
    sigmas: Vec<f64>,
}

/// Some of a group's templates, on the device.
struct Batch<F: Real> {
    members: Range<usize>,
    rows: Arc<Rows<F>>,
    profiles: Vec<Profile>,
}

impl Scan<'_> {
    fn is_wanted(&self, sample: isize) -> bool {
        let next = self
            .wanted
            .partition_point(|own| own.end as isize <= sample);
        self.wanted
            .get(next)
            .is_some_and(|own| own.start as isize <= sample)
    }

    /// Whether a trigger of this SNR, in this window, could change what is `found`.
    fn matters(&self, found: &Found, row: usize, window: usize, snr: f64) -> bool {
        let mut near = found.windows.range(window.saturating_sub(1)..window + 2);
        found.best[row].is_none_or(|best| snr > best.reweighted_snr)
            || (snr >= self.threshold && near.all(|(_, event)| snr > event.trigger.reweighted_snr))
    }

    /// Calls `work` with each run of the group's segments that share their noise and fit on the device.
    fn each_run<F: Real>(
        &self,
        group: &Group,
        watch: &Watch,
        mut work: impl FnMut(&Run<'_, F>, &Watch) -> Result<()>,
    ) -> Result<()> {
        let (tiling, Masked { strain, band, .. }) = (group.tiling, self.data);
        let (segments, delta_f) = (
            tiling.segments(self.wanted),
            strain.sample_rate / tiling.len as f64,
        );
        let block = |&segment: &usize| {
            self.noises
                .block((segment * tiling.stride + tiling.stride / 2) as isize)
        };
        let Some(first) = segments.first() else {
            return Ok(());
        };
        let params = Params::new(band[0], band[1], delta_f);
        let mut plan = Plan::<F>::new(self.device, &self.noises.blocks[block(first)], &params)?;
        let (fft, mut done) = (&RealFft::new(tiling.len), 0);
        for alike in segments.chunk_by(|a, b| block(a) == block(b)) {
            let noise = &self.noises.blocks[block(&alike[0])];
            if done > 0 {
                plan.set_noise(noise)?;
            }
            let engine = &plan.engine;
            let templates = WaveformSet::new(&engine.grid, &group.waveforms, "bank")?;
            // The host holds the spectra in f64 too.
            for own in alike.chunks(engine.capacity(0).div_ceil(2)) {
                let [from, to] =
                    [done, done + own.len()].map(|count| count as f64 / segments.len() as f64);
                let spectrum =
                    |&segment: &usize| self.data.spectrum(fft, tiling.start(segment), noise);
                let rows = own.par_iter().map(spectrum).collect();
                let spectra = Waveforms::Spectra { delta_f, rows };
                let data = WaveformSet::new(&engine.grid, &spectra, "strain")?;
                let members = Vec::from_iter(0..own.len());
                let run = Run {
                    scan: self,
                    group,
                    segments: own,
                    search: plan.search(&templates, &data),
                    data: Arc::new(engine.rows(&data, &members, 0)?),
                    sigmas: members
                        .iter()
                        .map(|&member| data.sigma(&engine.grid, member, 1.0))
                        .collect(),
                };
                work(&run, &watch.stage(from, to))?;
                done += own.len();
            }
        }
        Ok(())
    }

    /// The triggers of a bank of so many `templates`.
    pub fn triggers<F: Real>(
        &self,
        groups: &[Group],
        templates: usize,
        watch: &Watch,
    ) -> Result<Found> {
        let mut found = Found {
            best: vec![None; templates],
            windows: BTreeMap::new(),
        };
        let mut done = 0;
        for group in groups {
            let count = group.rows.len();
            let [from, to] = [done, done + count].map(|own| own as f64 / templates as f64);
            self.each_run::<F>(group, &watch.stage(from, to), |run, watch| {
                let windows = run.segments.len() * group.tiling.len / group.tiling.window;
                let at_once = (run.search.engine.capacity(0)).min(MOST_WINDOWS.div_ceil(windows));
                for first in (0..count).step_by(at_once) {
                    watch.report(first as f64 / count as f64)?;
                    let batch = run.batch(first..count.min(first + at_once))?;
                    run.settle(&batch, run.candidates(&batch, &found)?, &mut found)?;
                }
                Ok(())
            })?;
            done += count;
        }
        Ok(found)
    }

    /// The time and ρ of each wanted sample, for one member of a group.
    pub fn series<F: Real>(&self, group: &Group, member: usize) -> Result<Vec<(f64, Complex64)>> {
        let (mut series, tiling) = (Vec::new(), group.tiling);
        self.each_run::<F>(group, &Watch::default(), |run, _| {
            let (batch, grid) = (run.batch(member..member + 1)?, &run.search.engine.grid);
            let template = batch
                .rows
                .read(|_, bins| Vec::from_iter((0..grid.len()).map(|bin| bins.at(bin).conj())))?;
            let products = run.data.read(|_, bins| {
                let mut values = vec![F::narrow(0.0); 2 * tiling.len];
                for (bin, own) in template[0].iter().enumerate() {
                    let (value, at) = (own * bins.at(bin), 2 * (grid.first + bin));
                    [values[at], values[at + 1]] = [value.re, value.im].map(F::narrow);
                }
                values
            })?;
            let products = DeviceArray::from_vec(self.device, products.concat())?;
            let overlaps =
                Fft::new(self.device, tiling.len)?.transform(&products, Direction::Backward)?;
            overlaps.read(|all| {
                for ((own, &segment), sigma) in all
                    .chunks(2 * tiling.len)
                    .zip(run.segments)
                    .zip(&run.sigmas)
                {
                    let searched = tiling.searched(segment).map(|sample| sample as isize);
                    series.extend(searched.filter(|&sample| self.is_wanted(sample)).map(
                        |sample| {
                            let at = 2 * (sample - tiling.start(segment)) as usize;
                            let scale = match batch.profiles[0].held(&self.data, sample) {
                                held if held < LEAST_HELD => 0.0,
                                held => sigma / held.sqrt(),
                            };
                            let value = Complex64::new(own[at].widen(), own[at + 1].widen());
                            (self.data.strain.time(sample as f64), scale * value)
                        },
                    ));
                }
            })
        })?;
        Ok(series)
    }
}

impl<F: Real> Run<'_, F> {
    fn batch(&self, members: Range<usize>) -> Result<Batch<F>> {
        let (engine, templates) = (self.search.engine, self.search.sides[0]);
        let Tiling { len, window, .. } = self.group.tiling;
        let least_bits = (len / window * LEAST_LAGS_IN_WINDOW)
            .max(LEAST_LAGS)
            .ilog2();
        let rows = engine.rows(templates, &Vec::from_iter(members.clone()), 0)?;
        let profiles = rows.read(|slot, bins| {
            let support = templates.support(&engine.grid, members.start + slot);
            Profile::new(&bins, support, self.scan.chisq_bins, len, least_bits)
        })?;
        Ok(Batch {
            members,
            rows: Arc::new(rows),
            profiles,
        })
    }

    fn block(&self, batch: &Batch<F>, slots: Vec<[usize; 2]>) -> Block<F> {
        let rows = [batch.rows.clone(), self.data.clone()];
        Block { rows, slots }
    }

    /// For each template, the windows that may matter, the likeliest last.
    fn candidates(&self, batch: &Batch<F>, found: &Found) -> Result<Vec<Vec<Candidate>>> {
        let (tiling, scan) = (self.group.tiling, self.scan);
        let (windows, count) = (tiling.len / tiling.window, self.segments.len());
        let searched = tiling.lead / tiling.window..(tiling.lead + tiling.stride) / tiling.window;
        let mut all = Vec::from_iter(batch.profiles.iter().map(|_| Vec::new()));
        let mut order = Vec::from_iter(0..batch.profiles.len());
        order.sort_by_key(|&slot| batch.profiles[slot].bits);
        for alike in order.chunk_by(|&a, &b| batch.profiles[a].bits == batch.profiles[b].bits) {
            let slots = alike
                .iter()
                .flat_map(|&slot| (0..count).map(move |segment| [slot, segment]));
            let bits = batch.profiles[alike[0]].bits;
            let peaks = (self.search.engine).window_peaks(
                &self.block(batch, slots.collect()),
                bits,
                windows,
            )?;
            let of_template = |(&slot, peaks): (&usize, &[Peak])| {
                let (profile, row) = (
                    &batch.profiles[slot],
                    self.group.rows[batch.members.start + slot],
                );
                let mut own = Vec::new();
                for (segment, peaks) in peaks.chunks(windows).enumerate() {
                    for peak in &peaks[searched.clone()] {
                        let sample = tiling.start(self.segments[segment])
                            + (peak.delay * tiling.len as f64) as isize;
                        let held = profile.held(&scan.data, sample);
                        let most = (profile.bound[0] * self.sigmas[segment] * peak.height
                            + profile.bound[1])
                            / held.sqrt();
                        let (window, delay) = (sample as usize / tiling.window, peak.delay);
                        if held >= LEAST_HELD
                            && scan.matters(found, row, window, most)
                            && scan.is_wanted(sample)
                        {
                            own.push(Candidate {
                                most,
                                segment,
                                delay,
                                window,
                            });
                        }
                    }
                }
                own.sort_by(|a, b| a.most.total_cmp(&b.most));
                own
            };
            let lists: Vec<_> = alike
                .par_iter()
                .zip(peaks.par_chunks(count * windows))
                .map(of_template)
                .collect();
            alike
                .iter()
                .zip(lists)
                .for_each(|(&slot, list)| all[slot] = list);
        }
        Ok(all)
    }

    /// Makes triggers of each template's likeliest candidates, ever more at a time, until the rest cannot matter.
    fn settle(
        &self,
        batch: &Batch<F>,
        mut candidates: Vec<Vec<Candidate>>,
        found: &mut Found,
    ) -> Result<()> {
        let row = |slot: usize| self.group.rows[batch.members.start + slot];
        for round in 0.. {
            let mut chosen = Vec::new();
            for (slot, own) in candidates.iter_mut().enumerate() {
                own.retain(|own| self.scan.matters(found, row(slot), own.window, own.most));
                let likeliest = own.drain(own.len().saturating_sub(1 << round.min(8))..);
                chosen.extend(likeliest.map(|candidate| (slot, candidate)));
            }
            if chosen.is_empty() {
                break;
            }
            for ((slot, candidate), trigger) in chosen.iter().zip(self.exact(batch, &chosen)?) {
                let (template, Some(trigger)) = (row(*slot), trigger) else {
                    continue;
                };
                let beats = |other: &Trigger| trigger.reweighted_snr > other.reweighted_snr;
                if found.best[template].as_ref().is_none_or(beats) {
                    found.best[template] = Some(trigger);
                }
                let rival = found.windows.get(&candidate.window);
                if trigger.reweighted_snr >= self.scan.threshold
                    && rival.is_none_or(|own| beats(&own.trigger))
                {
                    found
                        .windows
                        .insert(candidate.window, Event { template, trigger });
                }
            }
        }
        Ok(())
    }

    /// The trigger at the peak that each candidate lies on; none if that is where the data hold too little.
    fn exact(
        &self,
        batch: &Batch<F>,
        chosen: &[(usize, Candidate)],
    ) -> Result<Vec<Option<Trigger>>> {
        let (tiling, data, engine) = (self.group.tiling, &self.scan.data, self.search.engine);
        let block = self.block(
            batch,
            chosen
                .iter()
                .map(|(slot, own)| [*slot, own.segment])
                .collect(),
        );
        let pairs = Vec::from_iter(
            block
                .slots
                .iter()
                .map(|&[slot, segment]| [batch.members.start + slot, segment]),
        );
        let starts = Vec::from_iter(chosen.iter().map(|own| own.1.delay));
        let mut delays = self.search.climb(&block, &pairs, &starts)?;
        if self.scan.is_on_grid {
            (delays.iter_mut()).for_each(|delay| {
                *delay = (*delay * tiling.len as f64).round() / tiling.len as f64
            });
        }
        let profile = |place: usize| &batch.profiles[chosen[place].0];
        let partials = engine.partial_overlaps(&block, &delays, |place| &profile(place).edges)?;
        let trigger = |place: usize| {
            let (segment, delay) = (chosen[place].1.segment, delays[place]);
            let sample = tiling.start(self.segments[segment]) as f64 + delay * tiling.len as f64;
            let (sigma, held) = (
                self.sigmas[segment],
                profile(place).held(data, sample as isize),
            );
            let overlap: Complex64 = partials[place].iter().map(|own| own.overlap).sum();
            let snr =
                overlap * Complex64::cis(TAU * (engine.grid.first as f64 * delay).fract()) * sigma
                    / held.sqrt();
            let chisq =
                profile(place).reduced_chisq(data, sample as isize, &partials[place], sigma);
            (held >= LEAST_HELD).then(|| Trigger::new(snr, data.strain.time(sample), chisq))
        };
        Ok((0..chosen.len()).map(trigger).collect())
    }
}
