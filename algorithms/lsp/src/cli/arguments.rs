//! The flags of `scicube lsp`.

use crate::{Bootstrap, Frequencies, Model, Params, Range};
use scicube_cli::batch::{Files, Resuming};
use scicube_cli::light_curves::Reading;
use scicube_cli::{Failure, Outcome};
use scicube_formats::read_numbers;
use std::path::PathBuf;
use std::str::FromStr;

/// Find periods in unevenly timed measurements, by the Lomb-Scargle periodogram
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub(super) files: Files,
    /// A list of frequencies in any order, as text or .npy
    #[arg(long, value_name = "FILE")]
    frequencies: Option<PathBuf>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    params: Params,
    /// The harmonics to fit [default: 1]
    #[arg(long, value_name = "H")]
    nterms: Option<usize>,
    /// independent, or flexible:BASE,BAND for BASE shared harmonics and BAND more in each band [default: independent]
    #[arg(long, value_name = "MODEL")]
    bands: Option<Bands>,
    /// Use only this band
    #[arg(long, value_name = "NAME")]
    pub(super) band: Option<String>,
    /// The spectral window of the times, in place of the values' periodogram
    #[arg(long, conflicts_with_all = ["nterms", "bands", "bootstrap", "trend", "prewhiten"])]
    pub(super) window: bool,
    /// Write a row for each peak or mode to --out, in place of every power
    #[arg(long)]
    pub(super) peaks_only: bool,
    /// The values are radial velocities, and get a fitted jitter; a column named as one implies it
    #[arg(long, visible_alias = "jitter")]
    pub(super) velocities: bool,
    /// Fit one offset to each band, whatever its instruments and sectors
    #[arg(long)]
    pub(super) no_offsets: bool,
    /// Write what the modes leave: time, value, error and the band's number
    #[arg(long, value_name = "FILE", requires = "prewhiten")]
    pub(super) residuals: Option<PathBuf>,
    /// Write the amplitude spectrum before and after the modes are taken out
    #[arg(long, value_name = "FILE", requires = "prewhiten")]
    pub(super) amplitudes: Option<PathBuf>,
    /// Also find the false-alarm probabilities from this many resamples
    #[arg(long, value_name = "B")]
    bootstrap: Option<usize>,
    /// The seed of the resamples
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    #[command(flatten)]
    pub(super) reading: Reading,
    #[command(flatten)]
    pub(super) resuming: Resuming,
}

impl Arguments {
    pub(super) fn frequencies(&self) -> Outcome<Frequencies> {
        let list = self.frequencies.as_deref().map(read_numbers).transpose()?;
        Ok(self.range.frequencies(list)?)
    }

    pub(super) fn params(&self, keep_power: bool) -> Outcome<Params> {
        let model = match (self.bands, self.nterms) {
            _ if self.window => Model::window(),
            (Some(Bands::Flexible(base, _)), Some(harmonics)) if base != harmonics => {
                return Err(Failure::input(
                    "--nterms differs from the BASE of --bands flexible:BASE,BAND: give only the second",
                ));
            }
            (Some(Bands::Flexible(harmonics, band)), _) => Model {
                harmonics,
                band_harmonics: Some(band),
                ..self.params.model
            },
            (_, Some(harmonics)) => Model {
                harmonics,
                ..self.params.model
            },
            _ => self.params.model,
        };
        let seed = self.seed;
        Ok(Params {
            model,
            keep_power,
            keep_amplitudes: self.amplitudes.is_some(),
            refine: !self.window,
            bootstrap: self
                .bootstrap
                .map(|draws| Bootstrap::Seeded { draws, seed }),
            ..self.params
        })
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
