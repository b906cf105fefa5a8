//! The flags for the noise, the band and the models, which every `match` command takes.

use crate::files::{Models, read_noise, read_waveforms_without};
use crate::{Band, Binary, Comparing, Comparison, Given, Noise, Params};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::Error;
use std::fmt::Display;
use std::path::{Path, PathBuf};

const FAILURES_NOTED: usize = 5;

#[derive(clap::Args)]
#[command(next_help_heading = "Noise and band")]
pub struct Inputs {
    /// Frequencies and a power spectral density, as two columns or LIGO_LW XML [default: Advanced LIGO's in O4; for arrays, none; for strain, its own]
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
    #[command(flatten)]
    pub band: Band,
    #[command(flatten)]
    pub models: Models,
}

/// An argument's name, and the file that holds it.
pub type Source<'a> = (&'static str, &'a Path);

impl Inputs {
    fn noise_file(&self) -> Option<&Path> {
        self.psd_file.as_deref().or(self.asd_file.as_deref())
    }

    /// An error, with the files in place of the arguments that they hold.
    pub fn blame(&self, error: Error, sources: &[Source<'_>]) -> Failure {
        let noise = ("noise", self.noise_file().unwrap_or("the noise".as_ref()));
        let files = Vec::from_iter(
            sources
                .iter()
                .chain([&noise])
                .map(|own| (own.0, own.1.display())),
        );
        let mut names: Vec<(_, &dyn Display)> =
            vec![("psd", &"--psd-file"), ("asd", &"--asd-file")];
        names.extend(
            files
                .iter()
                .map(|(name, file)| (*name, file as &dyn Display)),
        );
        Failure::naming(error, &names)
    }

    /// The noise in the file given.
    pub fn noise(&self) -> Outcome<Option<Noise>> {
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

    pub fn waveforms(&self, path: &Path, are_signals: bool, session: &Session) -> Outcome<Given> {
        let file = read_waveforms_without(path, &self.models.skip_columns)?;
        let applied = self.models.apply(file, are_signals, None);
        let (given, notes) = applied.map_err(|error| Failure::from(error).about(path.display()))?;
        for note in notes {
            session.note(format!("{}: {note}", path.display()));
        }
        Ok(given)
    }

    pub fn templates(&self, path: &Path, session: &Session) -> Outcome<Vec<Binary>> {
        let binaries = self.waveforms(path, false, session)?.binaries();
        binaries.map_err(|error| Failure::from(error).about(path.display()))
    }

    pub fn compare(
        &self,
        comparing: &Comparing,
        sources: [Source<'_>; 2],
        session: &Session,
    ) -> Outcome<Comparison> {
        let [(first, templates), (second, signals)] = sources;
        let sets = [
            (first, self.waveforms(templates, false, session)?),
            (second, self.waveforms(signals, true, session)?),
        ];
        let mut comparing = *comparing;
        // PyCBC's commands need this flag, so scripts that come from them have it.
        let has_series = sets.iter().any(|own| matches!(own.1, Given::Series(_)));
        if comparing.sample_rate.take_if(|_| !has_series).is_some() {
            session.note("--sample-rate is not used: there are no time series");
        }
        let settled = match first {
            "bank" => comparing.settle_for_fits(&self.band, self.noise()?, sets),
            _ => comparing.settle(&self.band, self.noise()?, sets),
        };
        let settled = settled.map_err(|error| self.blame(error, &sources))?;
        if let Some(generator) = &settled.generator {
            session.note(format!(
                "waveforms that are not built in come from {generator}"
            ));
        }
        let are_arrays = settled.binaries(0).is_empty();
        self.note_band(&settled.params, &settled.noise, are_arrays, session);
        Ok(settled)
    }

    /// Tells the user if the file's noise ends within the band.
    pub fn note_cover(&self, noise: &Noise, f_high: f64, session: &Session) {
        if let Some(path) = self.noise_file().filter(|_| noise.range()[1] < f_high) {
            session.note(format!(
                "{} ends at {} Hz, and the band has no weight above that",
                path.display(),
                noise.range()[1]
            ));
        }
    }

    pub fn note_band(&self, params: &Params, noise: &Noise, are_arrays: bool, session: &Session) {
        let Params {
            f_low,
            f_high,
            delta_f,
            ..
        } = *params;
        self.note_cover(noise, f_high, session);
        let name = match self.noise_file() {
            Some(_) => "",
            None if are_arrays => "; with no noise file, the arrays are taken as whitened",
            None => "; the noise is Advanced LIGO's in O4",
        };
        session.note(format!(
            "the band is {f_low} to {f_high} Hz in steps of {delta_f} Hz{name}"
        ));
    }
}

/// Tells the user of the first few rows of a file that have no result, and of their number.
pub fn note_failures<'a>(
    path: &Path,
    statuses: impl Iterator<Item = (usize, &'a str)>,
    session: &Session,
) {
    let failures = Vec::from_iter(statuses.filter(|own| own.1 != "ok"));
    for (row, cause) in failures.iter().take(FAILURES_NOTED) {
        session.note(format!(
            "{}: row {row}, counting from 0: {cause}",
            path.display()
        ));
    }
    if failures.len() > FAILURES_NOTED {
        session.note(format!(
            "{}: {} rows in all have no match; see their status",
            path.display(),
            failures.len()
        ));
    }
}

/// The settings of an interrupted run that are worked out from its files.
pub const DERIVED: &[&str] = &[
    "band",
    "bank",
    "set_of_signals",
    "noise",
    "seed_bank",
    "end_of_waveforms",
    "method",
];

/// Adds to a run's settings that some stars' waveforms end at contact, which those of scicube 0.1 did not.
pub fn mark_contact(settings: &mut serde_json::Value, binaries: &[Binary]) {
    let ends_early = |binary: &Binary| {
        let mut without_tides = *binary;
        without_tides.lambdas = [0.0; 2];
        binary.f_final() < without_tides.f_final()
    };
    if binaries.iter().any(ends_early) {
        settings["end_of_waveforms"] = "contact".into();
    }
}
