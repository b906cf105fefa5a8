//! From files to waveforms on one grid of frequencies.

use super::band::{Band, F_HIGH, F_LOW};
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_core::{Error, Real};
use scicube_formats::gravitational::{self as formats, Binaries, read_waveforms};
use scicube_match::{Approximant, Binary, Noise, Params, Plan, Waveforms};
use std::path::Path;

fn checked(table: &Binaries, path: &Path, band: &Band, session: &Session) -> Outcome<Vec<Binary>> {
    let about = |error: Error| Failure::from(error).about(path.display());
    table
        .notes
        .iter()
        .for_each(|note| session.note(format!("{}: {note}", path.display())));
    let usual = match (band.approximant, &table.approximant) {
        (Some(model), _) => model,
        _ if table.rows.iter().all(|row| row.approximant.is_some()) => Approximant::ImrPhenomD,
        (None, own) => {
            let has_tides = table.rows.iter().any(|row| row.lambdas != [0.0; 2]);
            let model = own
                .as_ref()
                .map_or(
                    Ok(if has_tides {
                        Approximant::TaylorF2
                    } else {
                        Approximant::ImrPhenomD
                    }),
                    |name| name.parse(),
                )
                .map_err(about)?;
            session.note(format!(
                "{}: rows that name no model are {model}; --approximant chooses another",
                path.display()
            ));
            model
        }
    };
    let binary = |row: &formats::Parameters| {
        let mut binary = Binary::new(
            row.approximant
                .as_ref()
                .map_or(Ok(usual), |name| name.parse())?,
            row.masses,
            row.spins,
        );
        (binary.lambdas, binary.f_lower) = (row.lambdas, row.f_lower);
        binary.check().map(|()| binary)
    };
    table
        .rows
        .iter()
        .enumerate()
        .map(|(number, row)| {
            binary(row).map_err(|error| {
                about(Error::input(format!(
                    "row {number}, counting from 0: {error}"
                )))
            })
        })
        .collect()
}

pub fn read_binaries(path: &Path, band: &Band, session: &Session) -> Outcome<Vec<Binary>> {
    match read_waveforms(path)? {
        formats::Waveforms::Binaries(table) => checked(&table, path, band, session),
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
    /// The step that the flag or the arrays give, if any does. Series are padded to the longest.
    fn given_step(
        &self,
        files: &[formats::Waveforms; 2],
        paths: [&Path; 2],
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
            _ => Ok(step.or(longest.map(f64::recip))),
        }
    }

    fn set(
        &self,
        file: formats::Waveforms,
        path: &Path,
        delta_f: f64,
        session: &Session,
    ) -> Outcome<Waveforms> {
        let fault = match file {
            formats::Waveforms::Binaries(table) => {
                return checked(&table, path, &self.band, session).map(Waveforms::Binaries);
            }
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
        let files = [read_waveforms(paths[0])?, read_waveforms(paths[1])?];
        let (step, band, [first, second]) = (self.given_step(&files, paths)?, &self.band, files);
        let sets = [
            self.set(first, paths[0], step.unwrap_or(0.0), session)?,
            self.set(second, paths[1], step.unwrap_or(0.0), session)?,
        ];
        let (mut binaries, mut bins) = (Vec::new(), None);
        for set in &sets {
            match set {
                Waveforms::Binaries(own) => binaries.extend(own),
                Waveforms::Spectra { rows, .. } => bins = bins.max(rows.iter().map(Vec::len).max()),
                _ => {}
            }
        }
        if bins.is_some() && !binaries.is_empty() && !band.has_noise() {
            return Err(Failure::input(
                "arrays can be compared with masses and spins only under a noise curve: give --asd-file or --psd-file",
            ));
        }
        let are_whitened = binaries.is_empty() && !band.has_noise();
        let f_low = band.f_low.unwrap_or(if are_whitened { 0.0 } else { F_LOW });
        let delta_f = step.unwrap_or_else(|| Params::delta_f_for(binaries, f_low));
        let mut params = Params::new(
            f_low,
            band.f_high
                .or(bins.map(|bins| (bins - 1) as f64 * delta_f))
                .unwrap_or(F_HIGH),
            delta_f,
        );
        params.exhaustive = self.exhaustive;
        let noise = band.settle(&mut params, are_whitened, session)?;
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
