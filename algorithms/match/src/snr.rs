//! The matched filter on a stretch of strain.

use crate::engine::{EXACT, Search, WaveformSet};
use crate::limits::MOST_GRID;
use crate::series::{tapered, welch};
use crate::{Binary, Complex64, Maximum, Noise, Params, Plan, Waveforms};
use scicube_core::fft::{Direction, Fft};
use scicube_core::{Device, DeviceArray, Error, Real, Result, Watch, check_count, check_positive};
use serde::{Deserialize, Serialize};

/// The seconds of a segment of the noise estimate, and of each end that is not searched. Half of that is tapered.
const SEGMENT: f64 = 4.0;
const LEAST_SAMPLES: usize = 64;

/// A detector's strain, evenly sampled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Strain {
    pub(crate) samples: Vec<f64>,
    pub(crate) sample_rate: f64,
    pub(crate) start: f64,
}

#[derive(Deserialize)]
struct Unchecked {
    samples: Vec<f64>,
    sample_rate: f64,
    start: f64,
}

impl TryFrom<Unchecked> for Strain {
    type Error = Error;

    fn try_from(own: Unchecked) -> Result<Self> {
        Self::new(own.samples, own.sample_rate, own.start)
    }
}

impl Strain {
    /// `start` is the time of the first sample. Gaps are refused.
    pub fn new(samples: Vec<f64>, sample_rate: f64, start: f64) -> Result<Self> {
        check_positive("the sample rate", sample_rate)?;
        if !start.is_finite() {
            return Err(Error::input(format!(
                "the start must be finite, not {start}"
            )));
        }
        check_count("the number of samples", samples.len(), 1..=2 * MOST_GRID)?;
        if samples.len() < LEAST_SAMPLES || sample_rate * SEGMENT < LEAST_SAMPLES as f64 / 4.0 {
            return Err(Error::input(format!(
                "the strain needs at least {LEAST_SAMPLES} samples, and 4 a second"
            )));
        }
        match samples.iter().position(|value| !value.is_finite()) {
            Some(sample) => Err(Error::input(format!(
                "the strain has a gap at sample {sample}, at the time {}",
                start + sample as f64 / sample_rate
            ))),
            None => Ok(Self {
                samples,
                sample_rate,
                start,
            }),
        }
    }

    /// The samples of one segment: fewer than usual if the strain has under four.
    pub(crate) fn segment(&self) -> usize {
        ((SEGMENT * self.sample_rate) as usize).min(self.samples.len() / 4) & !1
    }

    /// Its noise, by Welch's method with the median of half-overlapping segments of 4 s.
    pub fn noise(&self) -> Noise {
        welch(&self.samples, self.sample_rate, self.segment())
    }
}

/// One template's loudest moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trigger {
    /// |ρ|
    pub snr: f64,
    /// When the template's time 0 arrives, which is near its merger.
    pub time: f64,
    /// arg ρ
    pub phase: f64,
}

/// Strain that is ready to be filtered: ρ(t) = (4Δf/σ)·Σ h̄ₖ·dₖ/Sₖ·e^(2πi·fₖ·t).
pub struct Filter<'a, F: Real> {
    strain: &'a Strain,
    plan: Plan<F>,
    spectrum: Waveforms,
    /// The samples, padded to a power of two.
    len: usize,
}

impl<'a, F: Real> Filter<'a, F> {
    /// Tapers and transforms the strain. `band` is in Hz, and is cut at Nyquist's frequency.
    pub fn new(device: &Device, strain: &'a Strain, noise: &Noise, band: [f64; 2]) -> Result<Self> {
        let Strain {
            samples,
            sample_rate,
            ..
        } = strain;
        // The cut would pass over NaN.
        check_positive("f_high", band[1].clamp(f64::MIN, f64::MAX))?;
        let len = samples.len().next_power_of_two();
        let plan = Plan::new(
            device,
            noise,
            &Params::new(
                band[0],
                band[1].min(0.5 * sample_rate),
                sample_rate / len as f64,
            ),
        )?;
        let spectrum = Waveforms::from_series(
            &[tapered(
                samples,
                0.5 * strain.segment() as f64 / samples.len() as f64,
            )],
            *sample_rate,
            len,
        )?;
        Ok(Self {
            strain,
            plan,
            spectrum,
            len,
        })
    }

    /// The samples at which the template lies wholly in untapered strain, away from the ends.
    fn usable(&self, template: &Binary) -> std::ops::Range<usize> {
        let edge = self.strain.segment();
        let duration = template.duration(self.plan.params.f_low) * self.strain.sample_rate;
        edge.max((duration as usize).saturating_add(edge / 2))..self.strain.samples.len() - edge
    }

    /// Each template's highest SNR; none for one that is too long for the strain, or outside the band.
    /// The grid of a [`Maximum`] is that of the samples.
    pub fn triggers(
        &self,
        bank: &[Binary],
        maximum: Maximum,
        watch: &Watch,
    ) -> Result<Vec<Option<Trigger>>> {
        let grid = &self.plan.engine.grid;
        let templates = WaveformSet::of_binaries(grid, bank, "bank")?;
        let data = WaveformSet::new(grid, &self.spectrum, "strain")?;
        let windows = Vec::from_iter(
            bank.iter()
                .map(|template| self.usable(template))
                .map(|own| own.start as f64 / self.len as f64..own.end as f64 / self.len as f64),
        );
        let search = Search {
            maximum,
            lags: self.len,
            windows: Some(&windows),
            ..self.plan.search(&templates, &data)
        };
        let fitting = Vec::from_iter((0..bank.len()).filter(|&template| {
            !windows[template].is_empty() && !grid.support(&bank[template]).is_empty()
        }));
        let mut triggers = vec![None; bank.len()];
        for tile in self.plan.tiles(&fitting, &[0]) {
            watch.report(tile[0][0] as f64 / bank.len() as f64)?;
            for (&[template, _], own) in tile
                .iter()
                .zip(search.exact_matches(&search.locate(&tile, EXACT)?)?)
            {
                let time = self.strain.start + own.found.delay.rem_euclid(grid.delta_f.recip());
                triggers[template] = Some(Trigger {
                    snr: own.found.value * own.sigma,
                    time,
                    phase: own.found.phase,
                });
            }
        }
        Ok(triggers)
    }

    /// The time and ρ of each sample that [`Filter::triggers`] searches.
    pub fn series(&self, template: &Binary) -> Result<Vec<(f64, Complex64)>> {
        let (engine, grid) = (&self.plan.engine, &self.plan.engine.grid);
        let (own, _) = engine.whitened(
            &WaveformSet::of_binaries(grid, std::slice::from_ref(template), "bank")?,
            0,
        )?;
        let (data, sigma) =
            engine.whitened(&WaveformSet::new(grid, &self.spectrum, "strain")?, 0)?;
        let mut product = vec![F::narrow(0.0); 2 * grid.first];
        product.extend(
            own.iter()
                .zip(data)
                .map(|(own, data)| own.conj() * data)
                .flat_map(|value| [value.re, value.im].map(F::narrow)),
        );
        product.resize(2 * self.len, F::narrow(0.0));
        let overlaps = Fft::new(&engine.device, self.len)?.transform(
            &DeviceArray::from_vec(&engine.device, product)?,
            Direction::Backward,
        )?;
        let time = |sample: usize| self.strain.start + sample as f64 / self.strain.sample_rate;
        overlaps.read(|all| {
            self.usable(template)
                .map(|sample| {
                    (
                        time(sample),
                        sigma
                            * Complex64::new(all[2 * sample].widen(), all[2 * sample + 1].widen()),
                    )
                })
                .collect()
        })
    }
}
