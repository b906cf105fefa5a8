//! `match-snr`

use crate::grid::Grid;
use crate::series::tapered;
use crate::{
    Band, Binary, Complex64, Filter, Maximum, Noise, Params, Strain, TemplateMatch, Trigger,
    Waveforms, engine, reference, sample,
};
use rustfft::FftPlanner;
use scicube_core::math::random::normal_from;
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch,
};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

const SAMPLE_SNR: f64 = 20.0;
/// When a sample's signal merges, as a share of its length.
const SAMPLE_MERGER: f64 = 0.625;

/// The matched filter of a bank on a stretch of strain, as an [`Algorithm`].
pub struct Snr;

/// The options of [`Snr`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnrParams {
    /// Its step is not used: the strain's length sets that.
    pub band: Band,
    /// By default the strain's own.
    pub noise: Option<Noise>,
    /// Whether to return [`Triggers::series`].
    pub keep_series: bool,
}

impl SnrParams {
    /// The ends of the band for this bank, in Hz.
    pub fn ends(&self, bank: &[Binary]) -> [f64; 2] {
        let white = Noise::white();
        let usual_start = || Params::f_low_for(bank, self.noise.as_ref().unwrap_or(&white));
        [
            self.band.f_low.unwrap_or_else(usual_start),
            self.band.f_high.unwrap_or(Params::USUAL_BAND[1]),
        ]
    }
}

/// What [`Snr`] finds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Triggers {
    /// Each template's loudest; none for one that is too long for the strain, or outside the band.
    pub triggers: Vec<Option<Trigger>>,
    /// The templates that have one, with it, loudest first.
    pub loudest: Vec<(usize, Trigger)>,
    /// The time and ρ of each sample that was searched with the loudest template.
    pub series: Vec<(f64, Complex64)>,
}

impl Triggers {
    fn of(triggers: Vec<Option<Trigger>>) -> Result<Self> {
        let numbered = triggers.iter().enumerate();
        let mut loudest = Vec::from_iter(numbered.filter_map(|(row, own)| Some((row, (*own)?))));
        loudest.sort_by(|a, b| b.1.snr.total_cmp(&a.1.snr));
        if loudest.is_empty() {
            let cause = "every template is too long for the strain, or outside the band";
            return Err(Error::input(format!(
                "{cause}; use more strain, or start the band higher"
            )));
        }
        Ok(Self {
            triggers,
            loudest,
            series: Vec::new(),
        })
    }
}

/// The seconds, the samples in each, and the templates.
fn sample_shape(size: SampleSize) -> (usize, usize, usize) {
    [(4, 256, 1), (16, 512, 3), (32, 1024, 12), (256, 4096, 200)][size as usize]
}

/// Σ spectrumₖ·e^(2πi·jk/`len`) at each sample j.
fn in_time(mut spectrum: Vec<Complex64>, len: usize) -> Vec<Complex64> {
    spectrum.resize(len, Complex64::ZERO);
    FftPlanner::new()
        .plan_fft_inverse(len)
        .process(&mut spectrum);
    spectrum
}

impl Algorithm for Snr {
    const NAME: &'static str = "match-snr";
    const SUMMARY: &'static str = "The signal-to-noise ratio of templates in a stretch of strain";
    const LEAST_PRECISION: Option<(Precision, &str)> = TemplateMatch::LEAST_PRECISION;

    type Params = SnrParams;
    type Setup = Vec<Binary>;
    type Input = Strain;
    type Output = Triggers;
    type Plan<F: Real> = (Device, SnrParams, Vec<Binary>);

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &SnrParams,
        bank: &Vec<Binary>,
    ) -> Result<Self::Plan<F>> {
        Ok((device.clone(), params.clone(), bank.clone()))
    }

    fn run<F: Real>(
        (device, params, bank): &mut Self::Plan<F>,
        strain: &Strain,
        watch: &Watch,
    ) -> Result<Triggers> {
        let noise = params.noise.clone().unwrap_or_else(|| strain.noise());
        let filter = Filter::<F>::new(device, strain, &noise, params.ends(bank))?;
        let maximum = params.band.maximum.unwrap_or(Maximum::Grid);
        let mut found = Triggers::of(filter.triggers(bank, maximum, watch)?)?;
        if params.keep_series {
            found.series = filter.series(&bank[found.loudest[0].0])?;
        }
        Ok(found)
    }

    /// It has only the grid's maximum, and no series.
    fn reference(
        Case {
            params,
            setup: bank,
            input: strain,
        }: &Case<Self>,
    ) -> Result<Triggers> {
        let Strain {
            samples,
            sample_rate,
            start,
        } = strain;
        let (len, edge) = (samples.len().next_power_of_two(), strain.segment());
        let [f_low, f_high] = params.ends(bank);
        let band = Params::new(
            f_low,
            f_high.min(0.5 * sample_rate),
            sample_rate / len as f64,
        );
        let grid = Grid::new(
            &params.noise.clone().unwrap_or_else(|| strain.noise()),
            &band,
        )?;
        let data = tapered(samples, 0.5 * edge as f64 / samples.len() as f64);
        // The conjugate of the spectrum, since the samples are real.
        let data = in_time(
            data.iter()
                .map(|value| (value / sample_rate).into())
                .collect(),
            len,
        );
        let templates = reference::whitened(&grid, &Waveforms::Binaries(bank.clone()));
        let trigger = |(binary, template): (&Binary, &Vec<Complex64>)| {
            let weight = |bin: usize| {
                bin.checked_sub(grid.first)
                    .map_or(0.0, |bin| grid.whitening[bin])
            };
            let term = |bin| {
                2.0 * band.delta_f.sqrt()
                    * weight(bin)
                    * Complex64::conj(&(template[bin] * data[bin]))
            };
            let snr = in_time((0..template.len()).map(term).collect(), len);
            let first = edge.max((binary.duration(f_low) * sample_rate) as usize + edge / 2);
            let best = (first..samples.len() - edge)
                .max_by(|&a, &b| snr[a].norm().total_cmp(&snr[b].norm()))?;
            Some(Trigger {
                snr: snr[best].norm(),
                time: start + best as f64 / sample_rate,
                phase: snr[best].arg(),
            })
        };
        Triggers::of(bank.iter().zip(&templates).map(trigger).collect())
    }

    /// The first template, in white noise of unit variance.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (seconds, rate, templates) = sample_shape(size);
        let (len, bank) = (seconds * rate, sample::black_holes(templates, 0));
        let band = Params::new(40.0, 0.5 * rate as f64, 1.0 / seconds as f64);
        let spectrum = Grid::new(&Noise::white(), &band)
            .map(|grid| {
                reference::whitened(&grid, &Waveforms::Binaries(bank[..1].to_vec())).remove(0)
            })
            .unwrap_or_default();
        let delayed = (0u32..)
            .zip(spectrum)
            .map(|(bin, value)| value * Complex64::cis(-TAU * SAMPLE_MERGER * f64::from(bin)));
        let mut rng = fastrand::Rng::with_seed(seed);
        let observe = |signal: Complex64| {
            let noise = normal_from(|| rng.f64());
            noise + SAMPLE_SNR * (2.0 / len as f64).sqrt() * signal.re
        };
        let samples = in_time(delayed.collect(), len)
            .into_iter()
            .map(observe)
            .collect();
        let params = SnrParams {
            band: Band {
                f_low: Some(band.f_low),
                ..Band::default()
            },
            ..SnrParams::default()
        };
        Case::new(
            params,
            bank,
            Strain {
                samples,
                sample_rate: rate as f64,
                start: 0.0,
            },
        )
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let len = case.input.samples.len().next_power_of_two();
        let bytes = engine::peak_bytes(len / 2, [case.setup.len(), 1], precision.bytes());
        Cost::new((len * case.setup.len()) as u64, bytes)
    }

    fn compare(_: &Case<Self>, got: &Triggers, want: &Triggers, precision: Precision) -> Verdict {
        let snrs =
            |own: &Triggers| Vec::from_iter(own.triggers.iter().flatten().map(|own| own.snr));
        let lag = (got.loudest[0].1.time - want.loudest[0].1.time).abs();
        Verdict::close(
            "an SNR",
            &snrs(got),
            &snrs(want),
            10.0 * reference::tolerance(precision),
        )
        .and(Verdict::within("the loudest's time", lag, 1e-6))
    }

    fn findings(size: SampleSize, _: u64, found: &Triggers) -> Vec<Finding> {
        let merger = SAMPLE_MERGER * sample_shape(size).0 as f64;
        let beside = |own: &Trigger| {
            [
                Finding::new("SNR", SAMPLE_SNR, own.snr),
                Finding::new("time (s)", merger, own.time),
            ]
        };
        found.triggers[0].iter().flat_map(beside).collect()
    }
}
