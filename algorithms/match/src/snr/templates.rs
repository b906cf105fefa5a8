//! Templates for the segments of a strain, grouped by the length of segment that they need.

use super::Strain;
use super::segments::Tiling;
use crate::grid::{bin_below, support};
use crate::limits::{MOST_GENERATED_BYTES, MOST_GRID};
use crate::{Binary, Complex64, Params, Waveforms};
use rayon::prelude::*;
use rustfft::FftPlanner;
use scicube_core::{Error, Result, check_count};
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// A template keeps so many times the strain's length, and so many seconds more. No data could hold the rest.
const KEPT: [f64; 2] = [1.2, 2.0];
/// An array's own time 0 stays if it is within so many seconds of its peak.
const NEAR_PEAK: f64 = 0.1;
/// An array's period is cut where it is quietest, within so many seconds after its peak and a quarter of the period.
const MOST_RINGDOWN: f64 = 1.0;
/// The share of an array's energy that may be left out at its start.
const SILENCE: f64 = 1e-9;

/// Templates whose segments are alike.
pub(super) struct Group {
    pub tiling: Tiling,
    /// Their rows in the bank.
    pub rows: Vec<usize>,
    /// In steps of the inverse of a segment's length.
    pub waveforms: Waveforms,
}

/// An array as one chirp in time: its analytic signal, at the strain's sample rate over `decimation`.
struct Chirp {
    samples: Vec<Complex64>,
    decimation: usize,
    /// Where its time 0 lies among the samples.
    origin: f64,
}

impl Chirp {
    /// From the `bins` of a spectrum whose period has so many of the strain's samples. None if they are all 0.
    fn new(
        strain: &Strain,
        bins: &[Complex64],
        period: usize,
        planner: &mut FftPlanner<f64>,
    ) -> Option<Self> {
        let spare = (period / bins.len().max(1)).clamp(1, Tiling::window(strain));
        let decimation = 1 << spare.ilog2().min(period.trailing_zeros());
        let (len, rate) = (period / decimation, strain.sample_rate / decimation as f64);
        let largest = bins.iter().fold(0.0, |most, bin| bin.l1_norm().max(most));
        let mut cycle = Vec::from_iter(bins.iter().map(|bin| bin / largest));
        cycle.resize(len, Complex64::ZERO);
        planner.plan_fft_inverse(len).process(&mut cycle);
        let power = |sample: &usize| cycle[sample % len].norm_sqr();
        let peak = (0..len)
            .max_by(|a, b| power(a).total_cmp(&power(b)))
            .filter(|_| largest > 0.0)?;
        let after = peak + 1..=peak + (len / 4).min((MOST_RINGDOWN * rate) as usize).max(1);
        let cut = after.min_by(|a, b| power(a).total_cmp(&power(b)))?;
        let to_zero = if peak < len - peak {
            -(peak as f64)
        } else {
            (len - peak) as f64
        };
        let origin = (len + peak - cut) as f64
            + if to_zero.abs() < NEAR_PEAK * rate {
                to_zero
            } else {
                0.0
            };

        cycle.rotate_left(cut % len);
        let mut left_out = SILENCE * cycle.iter().map(Complex64::norm_sqr).sum::<f64>();
        let silent = cycle.iter().position(|sample| {
            left_out -= sample.norm_sqr();
            left_out < 0.0
        })?;
        let first = silent.max((origin - longest(strain) * rate) as usize);
        Some(Self {
            samples: cycle[first..].to_vec(),
            decimation,
            origin: origin - first as f64,
        })
    }

    /// Before its time 0, and after it.
    fn seconds(&self, strain: &Strain) -> [f64; 2] {
        let parts = [self.origin, self.samples.len() as f64 - self.origin];
        parts.map(|own| own.max(0.0) * self.decimation as f64 / strain.sample_rate)
    }

    /// Its first `bins` in a segment of `len` samples.
    fn spectrum(&self, len: usize, bins: usize, planner: &mut FftPlanner<f64>) -> Vec<Complex64> {
        let (len, mut values) = (len / self.decimation, self.samples.clone());
        values.resize(len, Complex64::ZERO);
        planner.plan_fft_forward(len).process(&mut values);
        let turn =
            |bin: usize| Complex64::cis(TAU * (bin as f64 * self.origin / len as f64).fract());
        (0..bins.min(len))
            .map(|bin| values[bin] * turn(bin))
            .collect()
    }
}

/// In seconds.
fn longest(strain: &Strain) -> f64 {
    KEPT[0] * strain.samples.len() as f64 / strain.sample_rate + KEPT[1]
}

/// The rows for each length of segment, and the tiling that holds them all. Rows with no `seconds` are left out.
fn tilings(
    strain: &Strain,
    seconds: impl Iterator<Item = Option<[f64; 2]>>,
) -> Vec<(Tiling, Vec<usize>)> {
    let mut groups = BTreeMap::<usize, ([f64; 2], Vec<usize>)>::new();
    for (row, own) in seconds
        .enumerate()
        .filter_map(|(row, own)| Some((row, own?)))
    {
        let (most, rows) = groups.entry(Tiling::new(strain, own).len).or_default();
        *most = [0, 1].map(|side| most[side].max(own[side]));
        rows.push(row);
    }
    (groups.into_values())
        .map(|(most, rows)| (Tiling::new(strain, most), rows))
        .collect()
}

/// All the templates that have a frequency in the band.
pub(super) fn groups(strain: &Strain, bank: &Waveforms, band: [f64; 2]) -> Result<Vec<Group>> {
    match bank {
        Waveforms::Binaries(binaries) => of_binaries(strain, binaries, band),
        Waveforms::Spectra { delta_f, rows } => of_spectra(strain, rows, *delta_f, band),
    }
    .map_err(|error| error.in_argument("bank"))
}

fn of_binaries(
    strain: &Strain,
    binaries: &[Binary],
    [f_low, f_high]: [f64; 2],
) -> Result<Vec<Group>> {
    let shortened = |(row, binary): (usize, &Binary)| {
        binary.check().map_err(|error| error.at_row(row))?;
        let f_lower = match binary.duration(f_low) / longest(strain) {
            ratio if ratio > 1.0 => f_low.max(binary.f_lower) * ratio.powf(3.0 / 8.0),
            _ => binary.f_lower,
        };
        Ok(Binary { f_lower, ..*binary })
    };
    let binaries: Vec<_> = binaries
        .iter()
        .enumerate()
        .map(shortened)
        .collect::<Result<_>>()?;
    let coarsest = strain.sample_rate / Tiling::new(strain, [0.0; 2]).len as f64;
    let seconds = |binary: &Binary| {
        let is_heard = !support(binary, &Params::new(f_low, f_high, coarsest)).is_empty();
        is_heard.then(|| [binary.length(f_low), 0.0])
    };
    let group = |(tiling, rows): (Tiling, Vec<usize>)| Group {
        tiling,
        waveforms: Waveforms::Binaries(rows.iter().map(|&row| binaries[row]).collect()),
        rows,
    };
    Ok(tilings(strain, binaries.iter().map(seconds))
        .into_iter()
        .map(group)
        .collect())
}

fn of_spectra(
    strain: &Strain,
    spectra: &[Vec<Complex64>],
    delta_f: f64,
    band: [f64; 2],
) -> Result<Vec<Group>> {
    let period = strain.sample_rate / delta_f;
    if !(period >= 4.0 && (period - period.round()).abs() < 1e-6) {
        return Err(Error::input(format!(
            "its arrays last {} s, which must be a whole number of the strain's samples, and at least 4",
            delta_f.recip()
        )));
    }
    check_count(
        "the samples in a template",
        period.round() as usize,
        1..=2 * MOST_GRID,
    )?;
    let [first, end] = band.map(|frequency| bin_below(frequency, delta_f));
    let chirp = |planner: &mut FftPlanner<f64>, (row, bins): (usize, &Vec<Complex64>)| {
        if let Some(bin) = bins.iter().position(|value| !value.is_finite()) {
            return Err(Error::input(format!("bin {bin} is not finite")).at_row(row));
        }
        let bins = &bins[..bins.len().min(end + 1)];
        let is_heard = bins
            .iter()
            .take(end)
            .skip(first)
            .any(|&bin| bin != Complex64::ZERO);
        Ok(Chirp::new(strain, bins, period.round() as usize, planner).filter(|_| is_heard))
    };
    let chirps = spectra
        .par_iter()
        .enumerate()
        .map_init(FftPlanner::new, chirp);
    let chirps: Vec<Option<Chirp>> = chirps.collect::<Result<_>>()?;
    let tilings = tilings(
        strain,
        chirps.iter().map(|own| Some(own.as_ref()?.seconds(strain))),
    );
    let bins = |tiling: &Tiling| bin_below(band[1], strain.sample_rate / tiling.len as f64) + 1;
    let total: f64 = tilings
        .iter()
        .map(|(tiling, rows)| bins(tiling) as f64 * rows.len() as f64)
        .sum();
    if total * size_of::<Complex64>() as f64 > MOST_GENERATED_BYTES {
        return Err(Error::input(format!(
            "on the segments' frequencies its arrays would take over the limit of {} GiB: take fewer at a time",
            MOST_GENERATED_BYTES as u64 >> 30
        )));
    }
    let group = |(tiling, rows): (Tiling, Vec<usize>)| {
        let own = rows.par_iter().filter_map(|&row| chirps[row].as_ref());
        let spectra = own.map_init(FftPlanner::new, |planner, chirp| {
            chirp.spectrum(tiling.len, bins(&tiling), planner)
        });
        let waveforms = Waveforms::Spectra {
            delta_f: strain.sample_rate / tiling.len as f64,
            rows: spectra.collect(),
        };
        Group {
            tiling,
            rows,
            waveforms,
        }
    };
    Ok(tilings.into_iter().map(group).collect())
}
