//! The flags for the noise, the band and the model, which every `match` command takes.

use crate::binaries::Models;
use clap::ValueEnum;
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_formats::gravitational::read_noise;
use scicube_match::{Approximant, Maximum, Noise, Params};
use std::path::PathBuf;

#[derive(Clone, Copy, ValueEnum)]
enum MaximumName {
    Continuous,
    Grid,
    Parabola,
    Sbank,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Noise and band")]
pub struct Band {
    /// Frequencies and a power spectral density, as two columns or LIGO_LW XML [default: Advanced LIGO's in O4; for arrays, none]
    #[arg(
        long,
        alias = "reference-psd",
        value_name = "FILE",
        conflicts_with = "asd_file"
    )]
    psd_file: Option<PathBuf>,
    /// The same, with its square root
    #[arg(long, value_name = "FILE")]
    asd_file: Option<PathBuf>,
    /// Which of an XML file's curves
    #[arg(long, value_name = "NAME")]
    instrument: Option<String>,
    /// In Hz [default: 20, or where the rows start below that; for arrays, their first bin above 0]
    #[arg(long, aliases = ["flow", "low-frequency-cutoff"], value_name = "F", value_parser = values::not_negative)]
    pub f_low: Option<f64>,
    /// In Hz [default: 1024, or more where tides or f_final need it; for arrays, their last bin]
    #[arg(long, aliases = ["fhigh-max", "high-frequency-cutoff"], value_name = "F", value_parser = values::positive)]
    pub f_high: Option<f64>,
    /// The step in frequency, in Hz [default: fine enough for the longest signal]
    #[arg(long, value_name = "DF", value_parser = values::positive)]
    pub delta_f: Option<f64>,
    /// TaylorF2 or IMRPhenomD, for rows that name none [default: the file's; else TaylorF2 with tides, IMRPhenomD without]
    #[arg(long, value_name = "MODEL")]
    pub approximant: Option<Approximant>,
    /// The model of every template, or of the first of a pair, whatever its row names
    #[arg(long, value_name = "MODEL")]
    template_approximant: Option<Approximant>,
    /// The same for every signal, or the second of a pair
    #[arg(long, value_name = "MODEL")]
    signal_approximant: Option<Approximant>,
    /// Columns of binaries to ignore
    #[arg(long, value_name = "C,C", value_delimiter = ',')]
    pub skip_columns: Vec<String>,
    /// How the best delay is chosen [default: continuous; for snr, grid]
    #[arg(long)]
    maximum: Option<MaximumName>,
}

impl Band {
    pub fn maximum(&self) -> Option<Maximum> {
        self.maximum.map(|name| match name {
            MaximumName::Continuous => Maximum::Continuous,
            MaximumName::Grid => Maximum::Grid,
            MaximumName::Parabola => Maximum::Parabola,
            MaximumName::Sbank => Maximum::Sbank,
        })
    }

    /// For the templates, and for the signals.
    pub fn models(&self) -> [Models; 2] {
        [self.template_approximant, self.signal_approximant].map(|forced| Models {
            default: self.approximant,
            forced,
        })
    }

    fn noise_file(&self) -> Option<&PathBuf> {
        self.psd_file.as_ref().or(self.asd_file.as_ref())
    }

    /// The noise in the file given.
    pub fn file_noise(&self) -> Outcome<Option<Noise>> {
        let Some(path) = self.noise_file() else {
            return Ok(None);
        };
        let rows = read_noise(path, self.instrument.as_deref())?;
        let noise = match self.psd_file {
            Some(_) => Noise::from_psd(&rows),
            None => Noise::from_asd(&rows),
        };
        noise
            .map(Some)
            .map_err(|error| Failure::from(error).about(path.display()))
    }

    /// The file's noise must cover the band's start.
    pub fn check_cover(
        &self,
        noise: &Noise,
        [f_low, f_high]: [f64; 2],
        session: &Session,
    ) -> Outcome {
        let Some(path) = self.noise_file() else {
            return Ok(());
        };
        noise
            .check_start(f_low)
            .map_err(|error| Failure::from(error).about(path.display()))?;
        if noise.range()[1] < f_high {
            session.note(format!(
                "{} ends at {} Hz, and the band has no weight above that",
                path.display(),
                noise.range()[1]
            ));
        }
        Ok(())
    }

    /// Tells the user the band. `are_whitened` says whether arrays need no noise.
    pub fn settle(
        &self,
        params: &mut Params,
        noise: &Noise,
        are_whitened: bool,
        session: &Session,
    ) -> Outcome {
        params.maximum = self.maximum().unwrap_or_default();
        let Params {
            f_low,
            f_high,
            delta_f,
            ..
        } = *params;
        self.check_cover(noise, [f_low.max(delta_f), f_high], session)?;
        let name = match self.noise_file() {
            Some(_) => "",
            None if are_whitened => "; with no noise file, the arrays are taken as whitened",
            None => "; the noise is Advanced LIGO's in O4",
        };
        session.note(format!(
            "the band is {f_low} to {f_high} Hz in steps of {delta_f} Hz{name}"
        ));
        Ok(())
    }
}
