//! `match-snr`

use crate::grid::Grid;
use crate::{
    Band, Binary, Complex64, Given, Noise, Params, Spectra, Strain, TemplateMatch, Triggers,
    Waveforms, engine, limits, reference, sample, snr,
};
use rustfft::FftPlanner;
#[cfg(feature = "cli")]
use scicube_cli::values::{not_negative, positive};
use scicube_core::math::random::normal_from;
use scicube_core::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Watch,
    check_count, check_positive,
};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

const MOST_CHISQ_BINS: usize = 1024;
const SAMPLE_SNR: f64 = 20.0;
/// When a sample's signal merges, as a share of its length.
const SAMPLE_MERGER: f64 = 0.625;

/// The matched filter of a bank on a stretch of strain, as an [`Algorithm`].
pub struct Snr;

/// A user's options for glitches and events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Filtering {
    /// Whether to remove loud glitches.
    #[cfg_attr(feature = "cli", arg(long = "no-gate", action = clap::ArgAction::SetFalse))]
    #[cfg_attr(feature = "cli", arg(help = "Leave loud glitches in the strain"))]
    pub gate: bool,
    /// A glitch is where the whitened strain passes so many standard deviations, and no template explains it.
    #[cfg_attr(feature = "cli", arg(long, alias = "autogating-threshold", value_name = "SIGMA", value_parser = positive))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().gate_threshold))]
    pub gate_threshold: f64,
    /// The bins of equal power in the chi-squared test.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().chisq_bins))]
    pub chisq_bins: usize,
    /// The least reweighted SNR of an event.
    #[cfg_attr(feature = "cli", arg(long, alias = "newsnr-threshold", value_name = "SNR", value_parser = not_negative))]
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().snr_threshold))]
    pub snr_threshold: f64,
}

impl Default for Filtering {
    fn default() -> Self {
        Self {
            gate: true,
            gate_threshold: 50.0,
            chisq_bins: 16,
            snr_threshold: 6.5,
        }
    }
}

/// The options of [`Snr`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnrParams {
    /// Its step is that of templates which are spectra. Any maximum but the grid's is continuous.
    pub band: Band,
    /// Glitches and events.
    pub filtering: Filtering,
    /// By default the strain's own.
    pub noise: Option<Noise>,
    /// Whether to return [`Triggers::series`].
    pub keep_series: bool,
}

impl SnrParams {
    /// The ends of the band for this bank, in Hz. It is cut at Nyquist's frequency.
    pub fn ends(&self, bank: &[Binary], strain: &Strain) -> Result<[f64; 2]> {
        let white = Noise::white();
        let usual_start = || Params::f_low_for(bank, self.noise.as_ref().unwrap_or(&white));
        let f_low = self.band.f_low.unwrap_or_else(usual_start);
        let f_high = self.band.f_high.unwrap_or(Params::USUAL_BAND[1]);
        check_positive("f_low", f_low)?;
        check_positive("f_high", f_high.clamp(f64::MIN, f64::MAX))?;
        match f_high.min(0.5 * strain.sample_rate) {
            f_high if f_high > f_low => Ok([f_low, f_high]),
            f_high => Err(Error::input(format!(
                "there is no band from {f_low} to {f_high} Hz"
            ))),
        }
    }

    /// Settles the band for templates of any kind, and gives them as [`Snr`] takes them. Time series
    /// with no rate of their own have the strain's.
    pub fn settle(&mut self, given: Given, strain: &Strain, watch: &Watch) -> Result<Waveforms> {
        let [f_low, f_high] = self.ends(given.parameters(), strain)?;
        (self.band.f_low, self.band.f_high) = (Some(f_low), Some(f_high));
        let bank = || match given {
            Given::Binaries(binaries) => Ok(Waveforms::Binaries(binaries)),
            Given::Spectra(spectra) => match spectra.delta_f.or(self.band.delta_f) {
                Some(delta_f) => Ok(Waveforms::Spectra {
                    delta_f,
                    rows: spectra.rows,
                }),
                None => Err(Spectra::lack_of_step()),
            },
            Given::Series(series) => series.spectra_beside(strain),
            Given::Sources(sources) => {
                sources
                    .check()
                    .map_err(|error| error.mended_by(&["template_approximant"]))?;
                // Twice their length leaves room for the quiet at which an array is cut.
                let seconds = 2.0 / Params::delta_f_for(sources.binaries(), f_low);
                let delta_f =
                    strain.sample_rate / (seconds * strain.sample_rate).log2().ceil().exp2();
                let all = Vec::from_iter(0..sources.binaries().len());
                let made = sources.generate(&all, &Params::new(f_low, f_high, delta_f), watch)?;
                let own = |(row, made): (usize, crate::Generated)| {
                    made.map_err(|cause| Error::input(cause).at_row(row))
                };
                let rows = made
                    .into_iter()
                    .enumerate()
                    .map(own)
                    .collect::<Result<_>>()?;
                Ok(Waveforms::Spectra { delta_f, rows })
            }
        };
        bank().map_err(|error| error.in_argument("bank"))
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
    type Setup = Waveforms;
    type Input = Strain;
    type Output = Triggers;
    type Plan<F: Real> = (Device, SnrParams, Waveforms);

    scicube_core::compile_here!();

    fn plan<F: Real>(
        device: &Device,
        params: &SnrParams,
        bank: &Waveforms,
    ) -> Result<Self::Plan<F>> {
        let options = &params.filtering;
        check_count(
            "the number of templates",
            bank.len(),
            1..=limits::MOST_WAVEFORMS,
        )?;
        check_count("chisq_bins", options.chisq_bins, 2..=MOST_CHISQ_BINS)?;
        check_positive("gate_threshold", options.gate_threshold)?;
        if options.snr_threshold.is_nan() {
            return Err(Error::input("snr_threshold must be a number"));
        }
        Ok((device.clone(), params.clone(), bank.clone()))
    }

    fn run<F: Real>(
        (device, params, bank): &mut Self::Plan<F>,
        strain: &Strain,
        watch: &Watch,
    ) -> Result<Triggers> {
        snr::search::<F>(device, params, bank, strain, watch)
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
            noise: Noise::from_psd(&[1.0, rate as f64].map(|f| [f, 2.0 / rate as f64])).ok(),
            band: Band {
                f_low: Some(band.f_low),
                ..Band::default()
            },
            ..SnrParams::default()
        };
        Case::new(
            params,
            Waveforms::Binaries(bank),
            Strain {
                samples,
                sample_rate: rate as f64,
                start: 0.0,
            },
        )
    }

    /// Segments of at most four times the strain, or of 32 s.
    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let Strain {
            samples,
            sample_rate,
            ..
        } = &case.input;
        let len = (4 * samples.len())
            .max((32.0 * sample_rate) as usize)
            .next_power_of_two();
        let bytes = engine::peak_bytes(
            (len / 2).min(limits::MOST_BINS),
            [case.setup.len(), 1],
            precision.bytes(),
        );
        Cost::new((samples.len() * case.setup.len()) as u64, bytes)
    }

    fn quantities(found: &Triggers) -> Vec<Vec<f64>> {
        let triggers = || found.triggers.iter().flatten();
        vec![
            triggers().map(|own| own.snr).collect(),
            triggers().map(|own| own.reduced_chisq).collect(),
        ]
    }

    fn findings(size: SampleSize, _: u64, found: &Triggers) -> Vec<Finding> {
        let merger = SAMPLE_MERGER * sample_shape(size).0 as f64;
        let [snr, time, chisq] =
            found.triggers[0].map_or([0.0; 3], |own| [own.snr, own.time, own.reduced_chisq]);
        vec![
            Finding::new("SNR", SAMPLE_SNR, snr).within(4.0),
            Finding::new("time (s)", merger, time).within(0.01),
            Finding::new("reduced χ²", 1.0, chisq).within(1.0),
        ]
    }
}
