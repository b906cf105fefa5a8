//! The matched filter on real strain: ρ(t) = (4Δf/σ)·Σ h̄ₖ·dₖ/Sₖ·e^(2πi·fₖ·t), where σ is the norm of
//! the part of the template that the data hold at that time.

mod glitches;
mod inpaint;
mod mask;
mod profile;
mod scan;
mod segments;
mod strain;
mod templates;
mod welch;

pub use strain::Strain;

use crate::{Complex64, Maximum, SnrParams, Waveforms};
use glitches::{Glitch, gates_of};
use mask::{Mask, between};
use scan::Scan;
use scicube_core::{Device, Error, Real, Result, Watch};
use segments::Masked;
use serde::Serialize;
use std::ops::Range;
use templates::Group;
use welch::Noises;

/// The share of a taper that is not searched.
const UNSEARCHED: f64 = 0.4;
/// Of the triggers within so many seconds of each other, the best is the event.
const CLUSTER: f64 = 1.0;
/// The series is kept for so many seconds on either side of the best trigger.
const SERIES_REACH: f64 = 128.0;
/// A transient is a signal if a template's χ² is under this share of its ρ², as at a match of 0.97.
const MOST_UNEXPLAINED: f64 = 0.06;

/// A peak of one template's SNR.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trigger {
    /// |ρ|
    pub snr: f64,
    /// When the template's time 0 arrives, which is near its merger.
    pub time: f64,
    /// arg ρ
    pub phase: f64,
    /// Allen's χ² over its degrees of freedom: about 1 for noise, and for a signal like the template.
    pub reduced_chisq: f64,
    /// |ρ|/((1 + χ⁶)/2)^(1/6) for a reduced χ² above 1, and otherwise |ρ|: PyCBC's `newsnr`.
    pub reweighted_snr: f64,
}

impl Trigger {
    fn new(snr: Complex64, time: f64, reduced_chisq: f64) -> Self {
        Self {
            snr: snr.norm(),
            time,
            phase: snr.arg(),
            reduced_chisq,
            reweighted_snr: snr.norm()
                / (0.5 + 0.5 * reduced_chisq.max(1.0).powi(3)).powf(1.0 / 6.0),
        }
    }
}

/// A trigger and its template.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its row in the bank.
    pub template: usize,
    /// What it found.
    #[serde(flatten)]
    pub trigger: Trigger,
}

/// What [`Snr`](crate::Snr) finds. Triggers are ranked by their reweighted SNR.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Triggers {
    /// The best of all.
    pub best: Event,
    /// Each template's best; none for one that is outside the band.
    pub triggers: Vec<Option<Trigger>>,
    /// Those that pass the threshold and are the best within a second, best first.
    pub events: Vec<Event>,
    /// The first and last times of each span that was searched.
    pub searched: Vec<[f64; 2]>,
    /// The same for each span that was gated for a glitch.
    pub gates: Vec<[f64; 2]>,
    /// The time and ρ of each searched sample within 128 s of the best trigger, for its template.
    pub series: Vec<(f64, Complex64)>,
}

/// The parts of some spans that lie within others. Both are in order.
fn within(spans: &[Range<usize>], others: impl Iterator<Item = Range<isize>>) -> Vec<Range<usize>> {
    let parts = others.flat_map(|other| {
        let [start, end] = [other.start, other.end].map(|sample| sample.max(0) as usize);
        spans
            .iter()
            .map(move |span| span.start.max(start)..span.end.min(end))
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// Takes from the glitches those that a template explains, so that no signal is gated for being loud.
fn spare_signals<F: Real>(
    scan: Scan<'_>,
    groups: &[Group],
    templates: usize,
    glitches: &mut Vec<Glitch>,
    watch: &Watch,
) -> Result<()> {
    let (strain, gates) = (scan.data.strain, gates_of(scan.data.strain, glitches));
    let wanted = &within(
        scan.wanted,
        gates.holes().iter().map(|gate| gate.samples.clone()),
    );
    let found = Scan {
        wanted,
        threshold: 0.0,
        ..scan
    }
    .triggers::<F>(groups, templates, watch)?;
    for Event { template, trigger } in found.windows.into_values() {
        let chisq = trigger.reduced_chisq * 2.0 * (scan.chisq_bins - 1) as f64;
        let lead = groups
            .iter()
            .find(|group| group.rows.binary_search(&template).is_ok());
        let sample = ((trigger.time - strain.start) * strain.sample_rate) as isize;
        let first = sample - lead.map_or(0, |group| group.tiling.lead as isize);
        let holds_merger = |glitch: &&Glitch| glitch.gate.contains(&sample);
        let peak = glitches
            .iter()
            .filter(holds_merger)
            .map(|glitch| glitch.peak)
            .fold(0.0, f64::max);
        if chisq < MOST_UNEXPLAINED * trigger.snr.powi(2) && trigger.snr > peak {
            // Its inspiral may have passed the threshold too.
            glitches
                .retain(|own| own.peak > peak || own.gate.end < first || own.gate.start > sample);
        }
    }
    Ok(())
}

/// The best of each cluster, best first.
fn clustered(in_order: &[Event]) -> Vec<Event> {
    let is_best = |&(place, event): &(usize, &Event)| {
        let is_near = |other: &&Event| (other.trigger.time - event.trigger.time).abs() <= CLUSTER;
        let own = event.trigger.reweighted_snr;
        let mut before = in_order[..place].iter().rev().take_while(is_near);
        let mut after = in_order[place + 1..].iter().take_while(is_near);
        before.all(|other| other.trigger.reweighted_snr < own)
            && after.all(|other| other.trigger.reweighted_snr <= own)
    };
    let mut events = Vec::from_iter(
        in_order
            .iter()
            .enumerate()
            .filter(is_best)
            .map(|own| *own.1),
    );
    events.sort_by(|a, b| {
        b.trigger
            .reweighted_snr
            .total_cmp(&a.trigger.reweighted_snr)
    });
    events
}

pub(crate) fn search<F: Real>(
    device: &Device,
    params: &SnrParams,
    bank: &Waveforms,
    strain: &Strain,
    watch: &Watch,
) -> Result<Triggers> {
    let (band, options) = (params.ends(bank.binaries(), strain)?, &params.filtering);
    let groups = templates::groups(strain, bank, band)?;
    let (gaps, no_gates) = (&Mask::new(strain.gaps()), &Mask::default());
    let noises_without = |gates: &Mask, watch: &Watch| match &params.noise {
        Some(noise) => Ok(Noises::constant(noise.clone())),
        None => Noises::estimate(strain, gaps, gates, band[1], watch),
    };
    let data = Masked {
        strain,
        gaps,
        gates: no_gates,
        band,
    };
    let mut noises = noises_without(no_gates, &watch.stage(0.0, 0.05))?;
    let mut glitches = match options.gate {
        true => glitches::find(data, &noises, options.gate_threshold, watch)?,
        false => Vec::new(),
    };
    if !glitches.is_empty() {
        noises = noises_without(&gates_of(strain, &glitches), &watch.stage(0.05, 0.1))?;
    }
    let searched = &between(gaps.holes(), UNSEARCHED);
    let ungated = Scan {
        device,
        data,
        noises: &noises,
        wanted: searched,
        chisq_bins: options.chisq_bins,
        threshold: options.snr_threshold,
        is_on_grid: params
            .band
            .maximum
            .is_none_or(|maximum| maximum == Maximum::Grid),
    };
    spare_signals::<F>(
        ungated,
        &groups,
        bank.len(),
        &mut glitches,
        &watch.stage(0.1, 0.2),
    )?;
    let gates = &gates_of(strain, &glitches);
    let scan = Scan {
        data: Masked { gates, ..data },
        ..ungated
    };
    let found = scan.triggers::<F>(&groups, bank.len(), &watch.stage(0.2, 1.0))?;

    let all = found.best.iter().enumerate().rev();
    let all = all.filter_map(|(template, own)| {
        Some(Event {
            template,
            trigger: (*own)?,
        })
    });
    let Some(best) = all.max_by(|a, b| {
        a.trigger
            .reweighted_snr
            .total_cmp(&b.trigger.reweighted_snr)
    }) else {
        return Err(Error::input(match groups.is_empty() {
            true => "no template has a frequency in the band",
            false => "between its gaps, the strain never holds a tenth of any template's power",
        }));
    };
    let mut series = Vec::new();
    for group in groups.iter().filter(|_| params.keep_series) {
        if let Ok(member) = group.rows.binary_search(&best.template) {
            let sample = |seconds: f64| {
                ((best.trigger.time + seconds - strain.start) * strain.sample_rate) as isize
            };
            let wanted = &within(
                searched,
                std::iter::once(sample(-SERIES_REACH)..sample(SERIES_REACH)),
            );
            series = Scan { wanted, ..scan }.series::<F>(group, member)?;
        }
    }
    let times = |[start, end]: [f64; 2]| [strain.time(start), strain.time(end)];
    let mut in_order = Vec::from_iter(found.windows.into_values());
    in_order.sort_by(|a, b| a.trigger.time.total_cmp(&b.trigger.time));
    Ok(Triggers {
        best,
        triggers: found.best,
        events: clustered(&in_order),
        searched: searched
            .iter()
            .map(|own| times([own.start as f64, own.end as f64]))
            .collect(),
        gates: (gates.holes().iter())
            .map(|own| times([own.samples.start as f64, own.samples.end as f64]))
            .collect(),
        series,
    })
}
