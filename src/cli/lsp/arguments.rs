//! The flags of `scicube lsp`.

use crate::cli::batch::Resuming;
use crate::cli::reading::{Files, Reading};
use clap::ValueEnum;
use scicube_cli::{Failure, Outcome, values};
use scicube_formats::read_numbers;
use scicube_lsp::{
    Automatic, Bootstrap, Formula, Frequencies, Method, Model, Normalization, Params,
};
use std::path::PathBuf;
use std::str::FromStr;

const RANGE_FLAGS: [&str; 6] = [
    "min_frequency",
    "max_frequency",
    "min_period",
    "max_period",
    "samples_per_peak",
    "nyquist_factor",
];

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    pub(super) files: Files,
    /// The first frequency, the step and the count
    #[arg(long, value_name = "F0,DF,N", allow_hyphen_values = true, value_delimiter = ',', action = clap::ArgAction::Set, value_parser = values::finite, conflicts_with_all = RANGE_FLAGS)]
    grid: Option<Vec<f64>>,
    /// A list of frequencies in any order, as text or .npy
    #[arg(long, value_name = "FILE", conflicts_with = "grid", conflicts_with_all = RANGE_FLAGS)]
    frequencies: Option<PathBuf>,
    /// In cycles per day [default: half a step]
    #[arg(long, alias = "minimum-frequency", value_name = "F", value_parser = values::not_negative)]
    min_frequency: Option<f64>,
    /// [default: the Nyquist factor times N/2T, for N points over a span T]
    #[arg(long, alias = "maximum-frequency", value_name = "F", value_parser = values::positive)]
    max_frequency: Option<f64>,
    /// In place of --max-frequency
    #[arg(long, value_name = "P", value_parser = values::positive, conflicts_with = "max_frequency")]
    min_period: Option<f64>,
    /// In place of --min-frequency
    #[arg(long, value_name = "P", value_parser = values::upper_end, conflicts_with = "min_frequency")]
    max_period: Option<f64>,
    /// The step in frequency is 1/(S·T)
    #[arg(long, default_value_t = 5.0, value_name = "S", value_parser = values::positive)]
    samples_per_peak: f64,
    /// See --max-frequency
    #[arg(long, default_value_t = 5.0, value_name = "X", value_parser = values::positive)]
    nyquist_factor: f64,
    /// The scale of the power
    #[arg(long, default_value = "standard")]
    normalization: NormalizationName,
    /// The harmonics to fit [default: 1]
    #[arg(long, value_name = "H")]
    nterms: Option<usize>,
    /// independent, or flexible:BASE,BAND for BASE shared harmonics and BAND more in each band [default: independent]
    #[arg(long, value_name = "MODEL")]
    bands: Option<Bands>,
    /// Use only this band
    #[arg(long, value_name = "NAME")]
    pub(super) band: Option<String>,
    /// Hold the mean fixed, as the classical periodogram does
    #[arg(long, alias = "fixed-mean")]
    no_fit_mean: bool,
    /// Do not take the mean away either
    #[arg(long, requires = "no_fit_mean")]
    no_center_data: bool,
    /// The spectral window of the times, in place of the values' periodogram
    #[arg(long, conflicts_with_all = ["nterms", "bands", "bootstrap"])]
    pub(super) window: bool,
    /// The highest peaks to report
    #[arg(long, default_value_t = 5, value_name = "K")]
    peaks: usize,
    /// Write a row for each peak to --out, in place of every power
    #[arg(long)]
    pub(super) peaks_only: bool,
    /// The formula for false-alarm probabilities
    #[arg(long, default_value = "baluev")]
    false_alarm: FormulaName,
    /// Also find the false-alarm probabilities from this many resamples
    #[arg(long, value_name = "B")]
    bootstrap: Option<usize>,
    /// The seed of the resamples
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// How the sums are made; the powers agree
    #[arg(long, default_value = "auto")]
    method: MethodName,
    #[command(flatten)]
    pub(super) reading: Reading,
    #[command(flatten)]
    pub(super) resuming: Resuming,
}

impl Arguments {
    pub(super) fn frequencies(&self) -> Outcome<Frequencies> {
        if let Some(path) = &self.frequencies {
            return Ok(Frequencies::List(read_numbers(path)?));
        }
        let mut automatic = Automatic::default();
        (automatic.samples_per_peak, automatic.nyquist_factor) =
            (self.samples_per_peak, self.nyquist_factor);
        automatic.min_frequency = self.min_frequency.or(self.max_period.map(f64::recip));
        automatic.max_frequency = self.max_frequency.or(self.min_period.map(f64::recip));
        match self.grid.as_deref() {
            None => Ok(Frequencies::Automatic(automatic)),
            Some(&[first, step, count]) if count >= 1.0 && count.fract() == 0.0 => {
                Ok(Frequencies::Regular {
                    first,
                    step,
                    count: count as usize,
                })
            }
            Some(_) => Err(Failure::input(
                "--grid: give the first frequency, the step and a whole count, as in 0.01,1e-4,50000",
            )),
        }
    }

    pub(super) fn params(&self, keep_power: bool) -> Outcome<Params> {
        let mut params = Params::default();
        params.model = match (self.bands, self.nterms) {
            (Some(Bands::Flexible(base, _)), Some(harmonics)) if base != harmonics => {
                return Err(Failure::input(
                    "--nterms differs from the BASE of --bands flexible:BASE,BAND: give only the second",
                ));
            }
            (Some(Bands::Flexible(base, band)), _) => Model::flexible(base, band),
            (_, harmonics) => Model::harmonics(harmonics.unwrap_or(1)),
        };
        (params.model.fit_mean, params.model.center_data) =
            (!self.no_fit_mean, !self.no_center_data);
        if self.window {
            params.model = Model::window();
        }
        params.normalization = match self.normalization {
            NormalizationName::Standard => Normalization::Standard,
            NormalizationName::Model => Normalization::Model,
            NormalizationName::Log => Normalization::Log,
            NormalizationName::Psd => Normalization::Psd,
            NormalizationName::Scargle => Normalization::Scargle,
        };
        params.method = match self.method {
            MethodName::Auto => Method::Auto,
            MethodName::Direct => Method::Direct,
            MethodName::Nufft => Method::Nufft,
        };
        (params.peaks, params.keep_power) = (self.peaks, keep_power);
        params.bootstrap = self.bootstrap.map(|draws| Bootstrap::Seeded {
            draws,
            seed: self.seed,
        });
        Ok(params)
    }

    pub(super) fn formula(&self) -> Formula {
        match self.false_alarm {
            FormulaName::Baluev => Formula::Baluev,
            FormulaName::Davies => Formula::Davies,
            FormulaName::Naive => Formula::Naive,
            FormulaName::Single => Formula::Single,
        }
    }

    pub(super) fn note_on_bands(&self, bands: &[String]) -> Option<String> {
        match self.bands {
            None if bands.len() > 1 && self.band.is_none() && !self.window => Some(format!(
                "each of the {} bands is fitted on its own: see --bands and --band",
                bands.len()
            )),
            Some(_) if bands.is_empty() => Some(
                "there is no band column for --bands: name one with --columns band=NAME".to_owned(),
            ),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Bands {
    Independent,
    Flexible(usize, usize),
}

impl FromStr for Bands {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let counts = || {
            let (base, band) = text.strip_prefix("flexible:")?.split_once(',')?;
            Some(Self::Flexible(
                base.trim().parse().ok()?,
                band.trim().parse().ok()?,
            ))
        };
        match text {
            "independent" => Ok(Self::Independent),
            "flexible" => Ok(Self::Flexible(1, 1)),
            _ => counts().ok_or("use independent or flexible:BASE,BAND, as in flexible:1,1"),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum NormalizationName {
    /// P, the share of the variance that the fit explains
    Standard,
    /// P / (1 − P)
    Model,
    /// −ln(1 − P)
    Log,
    /// Half the drop in χ²
    Psd,
    /// P·(N − 1)/2
    Scargle,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormulaName {
    Baluev,
    Davies,
    Naive,
    Single,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    Auto,
    Direct,
    Nufft,
}
