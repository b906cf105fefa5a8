//! From files to waveforms on one grid of frequencies.

use super::band::Band;
use crate::binaries::{self, Models};
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_core::Real;
use scicube_formats::gravitational::{self as formats, Binaries, read_waveforms_without};
use scicube_match::{Binary, Noise, Params, Plan, Waveforms};
use std::path::Path;

fn checked(
    table: &Binaries,
    path: &Path,
    models: Models,
    session: &Session,
) -> Outcome<Vec<Binary>> {
    let note = |note: &str| session.note(format!("{}: {note}", path.display()));
    table.notes.iter().for_each(|own| note(own));
    let binaries = binaries::of_rows(table, models)
        .map_err(|error| Failure::from(error).about(path.display()))?;
    let unnamed = binaries
        .iter()
        .zip(&table.rows)
        .filter(|own| own.1.approximant.is_none());
    let used =
        std::collections::BTreeSet::from_iter(unnamed.map(|own| own.0.approximant.to_string()));
    if !used.is_empty() && models.forced.or(models.default).is_none() {
        note(&format!(
            "rows that name no model are {}; --approximant chooses another",
            Vec::from_iter(used).join(", or with tides ")
        ));
    }
    Ok(binaries)
}

/// A file of templates.
pub fn read_binaries(path: &Path, band: &Band, session: &Session) -> Outcome<Vec<Binary>> {
    match read_waveforms_without(path, &band.skip_columns)? {
        formats::Waveforms::Binaries(table) => checked(&table, path, band.models()[0], session),
        _ => Err(
            Failure::input("holds arrays, where a table of masses and spins is needed")
                .about(path.display()),
        ),
    }
}

/// The file's own rate, or the flag's.
pub fn sample_rate(own: Option<f64>, flag: Option<f64>, path: &Path) -> Outcome<f64> {
    match (own, flag) {
        (Some(own), Some(flag)) if own != flag => Err(Failure::input(format!(
            "its sample rate is {own} Hz, not {flag}"
        ))
        .about(path.display())),
        _ => own.or(flag).ok_or_else(|| {
            Failure::input("holds time series, which need --sample-rate").about(path.display())
        }),
    }
}

#[derive(clap::Args)]
pub struct Comparing {
    /// Of time series, in Hz
    #[arg(long, value_name = "HZ", value_parser = values::positive)]
    sample_rate: Option<f64>,
    /// Transform every pair at full resolution, with no screen
    #[arg(long)]
    exhaustive: bool,
    #[command(flatten)]
    band: Band,
}

/// Two sets of waveforms, and the plan that compares them.
pub struct Comparison<'a, F: Real> {
    paths: [&'a Path; 2],
    pub sets: [Waveforms; 2],
    pub params: Params,
    pub noise: Noise,
    pub plan: Plan<F>,
}

impl Comparing {
    /// The step that the flag or the arrays give, if any does. Series are padded to the longest, or
    /// to hold the `binaries` from `f_low`.
    fn given_step(
        &self,
        files: &[formats::Waveforms; 2],
        paths: [&Path; 2],
        binaries: &[Binary],
        f_low: f64,
    ) -> Outcome<Option<f64>> {
        let (mut step, mut longest) = (self.band.delta_f, None::<f64>);
        for (file, path) in files.iter().zip(paths) {
            match file {
                formats::Waveforms::Spectra(spectra) => match (spectra.delta_f, step) {
                    (Some(own), Some(other))
                        if (own / other - 1.0).abs() * spectra.rows[0].len() as f64 > 0.01 =>
                    {
                        return Err(Failure::input(format!("the frequency steps are unequal: its rows are {own} Hz apart, and the others' {other} Hz")).about(path.display()));
                    }
                    (own, _) => step = step.or(own),
                },
                formats::Waveforms::Series(series) => {
                    let seconds = series.rows.first().map_or(0, Vec::len).next_multiple_of(2)
                        as f64
                        / sample_rate(series.sample_rate, self.sample_rate, path)?;
                    longest = Some(seconds.max(longest.unwrap_or(0.0)));
                }
                _ => {}
            }
        }
        match files
            .iter()
            .position(|file| matches!(file, formats::Waveforms::Spectra(_)))
        {
            Some(place) if step.is_none() => {
                Err(Failure::input("holds spectra, which need --delta-f")
                    .about(paths[place].display()))
            }
            _ => Ok(step
                .or(longest.map(|seconds| Params::delta_f_for_series(seconds, binaries, f_low)))),
        }
    }

    fn spectra(&self, file: formats::Waveforms, path: &Path, delta_f: f64) -> Outcome<Waveforms> {
        let fault = match file {
            formats::Waveforms::Spectra(spectra) => {
                return Ok(Waveforms::Spectra {
                    delta_f,
                    rows: spectra.rows,
                });
            }
            formats::Waveforms::Series(series) => {
                let rate = sample_rate(series.sample_rate, self.sample_rate, path)?;
                let (len, own) = (rate / delta_f, series.rows.first().map_or(0, Vec::len));
                if (len - len.round()).abs() < 1e-6 && len.round() as usize >= own {
                    return Waveforms::from_series(&series.rows, rate, len.round() as usize)
                        .map_err(|error| Failure::from(error).about(path.display()));
                }
                format!(
                    "the frequency steps are unequal: no padding of rows of {own} samples at {rate} Hz gives a step of {delta_f} Hz"
                )
            }
            _ => "holds no waveforms".to_owned(),
        };
        Err(Failure::input(fault).about(path.display()))
    }

    pub fn read<'a, F: Real>(
        &self,
        paths: [&'a Path; 2],
        session: &Session,
    ) -> Outcome<Comparison<'a, F>> {
        let band = &self.band;
        let [first, second] = paths.map(|path| read_waveforms_without(path, &band.skip_columns));
        let files = [first?, second?];
        let [first, second] = [0, 1].map(|side| match &files[side] {
            formats::Waveforms::Binaries(table) => {
                checked(table, paths[side], band.models()[side], session)
            }
            _ => Ok(Vec::new()),
        });
        let tables = [first?, second?];
        let binaries = tables.concat();
        let given = band.file_noise()?;
        if tables.iter().filter(|own| own.is_empty()).count() == 1 && given.is_none() {
            return Err(Failure::input(
                "arrays can be compared with masses and spins only under a noise curve: give --asd-file or --psd-file",
            ));
        }
        let are_whitened = binaries.is_empty() && given.is_none();
        let noise = given.unwrap_or_else(if are_whitened {
            Noise::white
        } else {
            Noise::aligo_o4
        });
        let f_low = band.f_low.unwrap_or_else(|| {
            if are_whitened {
                0.0
            } else {
                Params::f_low_for(&binaries, &noise)
            }
        });
        let step = self.given_step(&files, paths, &binaries, f_low)?;
        let delta_f = step.unwrap_or_else(|| Params::delta_f_for(&binaries, f_low));
        let set = |file, table: Vec<Binary>, path| match table.is_empty() {
            true => self.spectra(file, path, delta_f),
            false => Ok(Waveforms::Binaries(table)),
        };
        let [first, second] = files;
        let [of_first, of_second] = tables;
        let sets = [
            set(first, of_first, paths[0])?,
            set(second, of_second, paths[1])?,
        ];
        let bins = sets.iter().filter_map(|set| match set {
            Waveforms::Spectra { rows, .. } => rows.iter().map(Vec::len).max(),
            _ => None,
        });
        let f_high = (band.f_high)
            .or(bins.max().map(|bins| (bins - 1) as f64 * delta_f))
            .unwrap_or_else(|| Params::f_high_for(&binaries, &noise, f_low, delta_f));
        let mut params = Params::new(f_low, f_high, delta_f);
        params.exhaustive = self.exhaustive;
        band.settle(&mut params, &noise, are_whitened, session)?;
        Ok(Comparison {
            plan: Plan::new(session.device(), &noise, &params)?,
            paths,
            sets,
            params,
            noise,
        })
    }
}

impl<F: Real> Comparison<'_, F> {
    /// Names the file of an error that starts with what one of its members is called.
    pub fn blame(&self, error: impl Into<Failure>, members: [&str; 2]) -> Failure {
        let error: Failure = error.into();
        match members
            .iter()
            .position(|member| error.to_string().starts_with(member))
        {
            Some(side) => error.about(self.paths[side].display()),
            None => error,
        }
    }
}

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
