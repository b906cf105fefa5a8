//! The flags for the noise, the band and the model, which every `match` command takes.

use clap::ValueEnum;
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_formats::gravitational::read_noise;
use scicube_match::{Approximant, Maximum, Noise, Params};
use std::path::PathBuf;

pub const F_LOW: f64 = 20.0;
pub const F_HIGH: f64 = 1024.0;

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
    /// In Hz [default: 20; for arrays, their first bin above 0]
    #[arg(long, aliases = ["flow", "low-frequency-cutoff"], value_name = "F", value_parser = values::not_negative)]
    pub f_low: Option<f64>,
    /// In Hz [default: 1024; for arrays, their last bin]
    #[arg(long, aliases = ["fhigh-max", "high-frequency-cutoff"], value_name = "F", value_parser = values::positive)]
    pub f_high: Option<f64>,
    /// The step in frequency, in Hz [default: fine enough for the longest signal]
    #[arg(long, value_name = "DF", value_parser = values::positive)]
    pub delta_f: Option<f64>,
    /// TaylorF2 or IMRPhenomD, for rows that name none [default: the file's, or IMRPhenomD]
    #[arg(long, value_name = "MODEL")]
    pub approximant: Option<Approximant>,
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

    pub fn has_noise(&self) -> bool {
        self.psd_file.is_some() || self.asd_file.is_some()
    }

    /// The noise in the file given, which must cover the band's start.
    pub fn file_noise(
        &self,
        [f_low, f_high]: [f64; 2],
        session: &Session,
    ) -> Outcome<Option<Noise>> {
        let Some(path) = self.psd_file.as_ref().or(self.asd_file.as_ref()) else {
            return Ok(None);
        };
        let rows = read_noise(path, self.instrument.as_deref())?;
        let noise = if self.psd_file.is_some() {
            Noise::from_psd(&rows)
        } else {
            Noise::from_asd(&rows)
        };
        let noise = noise
            .and_then(|noise| noise.check_start(f_low).map(|()| noise))
            .map_err(|error| Failure::from(error).about(path.display()))?;
        if noise.range()[1] < f_high {
            session.note(format!(
                "{} ends at {} Hz, and the band has no weight above that",
                path.display(),
                noise.range()[1]
            ));
        }
        Ok(Some(noise))
    }

    /// Tells the user the band, and finds its noise. `are_whitened` says whether arrays need none.
    pub fn settle(
        &self,
        params: &mut Params,
        are_whitened: bool,
        session: &Session,
    ) -> Outcome<Noise> {
        params.maximum = self.maximum().unwrap_or_default();
        let Params {
            f_low,
            f_high,
            delta_f,
            ..
        } = *params;
        let (noise, name) = match self.file_noise([f_low.max(delta_f), f_high], session)? {
            Some(noise) => (noise, ""),
            None if are_whitened => (
                Noise::white(),
                "; with no noise file, the arrays are taken as whitened",
            ),
            None => (Noise::aligo_o4(), "; the noise is Advanced LIGO's in O4"),
        };
        session.note(format!(
            "the band is {f_low} to {f_high} Hz in steps of {delta_f} Hz{name}"
        ));
        Ok(noise)
    }
}
