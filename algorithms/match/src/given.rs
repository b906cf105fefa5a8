//! Waveforms as users have them, before they meet on one grid of frequencies.

use crate::limits::MOST_STRAIN_SAMPLES;
use crate::{Binary, Complex64, Sources, Strain, Waveforms};
use scicube_core::{Error, Result, check_count};
use std::f64::consts::TAU;

/// Complex spectra from 0 Hz.
#[derive(Clone, Debug)]
pub struct Spectra {
    /// One waveform each.
    pub rows: Vec<Vec<Complex64>>,
    /// In Hz, if the file says.
    pub delta_f: Option<f64>,
}

impl Spectra {
    /// The refusal of spectra whose step neither the file nor the user gives.
    pub(crate) fn lack_of_step() -> Error {
        Error::input("holds spectra, which need their step").mended_by(&["delta_f"])
    }
}

/// Real time series.
#[derive(Clone, Debug)]
pub struct Series {
    /// One waveform, or one stretch of strain, each.
    pub rows: Vec<Vec<f64>>,
    /// In Hz, if the file says.
    pub sample_rate: Option<f64>,
    /// The first sample's time, or 0.
    pub start: f64,
}

/// A set of waveforms of any kind.
#[derive(Clone, Debug)]
pub enum Given {
    /// Masses and spins.
    Binaries(Vec<Binary>),
    /// The same with any other parameters, for a generator.
    Sources(Sources),
    /// Arrays in frequency.
    Spectra(Spectra),
    /// Arrays in time.
    Series(Series),
}

impl Series {
    /// Its own sample rate, or else the one `asked` for.
    pub(crate) fn rate(&self, asked: Option<f64>) -> Result<f64> {
        match (self.sample_rate, asked) {
            (Some(own), Some(asked)) if (own / asked - 1.0).abs() > 1e-9 => Err(Error::input(
                format!("its sample rate is {own} Hz, not {asked}"),
            )),
            (own, asked) => own
                .or(asked)
                .filter(|rate| *rate > 0.0 && rate.is_finite())
                .ok_or_else(|| {
                    Error::input("holds time series, which need a positive sample rate")
                        .mended_by(&["sample_rate"])
                }),
        }
    }

    /// As spectra whose period is a whole number of the strain's samples. They keep their own time 0.
    pub(crate) fn spectra_beside(&self, strain: &Strain) -> Result<Waveforms> {
        let rate = self.rate(self.sample_rate.or(Some(strain.sample_rate)))?;
        let ratio = ((rate / strain.sample_rate).round() as usize).clamp(1, 1 << 16);
        let len = self
            .rows
            .iter()
            .map(Vec::len)
            .max()
            .unwrap_or(0)
            .next_multiple_of(ratio);
        let mut spectra = Waveforms::from_series(&self.rows, rate, len)?;
        // A start far from 0 is a GPS time, and not one before the merger.
        if let Waveforms::Spectra { delta_f, rows } = &mut spectra
            && (self.start * *delta_f).abs() <= 1.0
        {
            for (bin, value) in rows.iter_mut().flat_map(|row| row.iter_mut().enumerate()) {
                *value *= Complex64::cis(-TAU * bin as f64 * *delta_f * self.start);
            }
        }
        Ok(spectra)
    }

    /// This one series with a later one of the same rate. The time between them is a gap.
    fn joined(self, second: Self) -> Result<Self> {
        let mut first = self;
        let rate = first.rate(second.sample_rate)?;
        let offset = (second.start - first.start) * rate;
        if offset.round() < first.rows[0].len() as f64 || (offset - offset.round()).abs() > 0.1 {
            return Err(Error::input(format!(
                "the series that start at {} and {} overlap, or their samples are not in step: give the files of one detector, each with its times",
                first.start, second.start
            )));
        }
        let len = (offset.round() as usize).saturating_add(second.rows[0].len());
        check_count(
            "the number of samples, with the gaps",
            len,
            1..=MOST_STRAIN_SAMPLES,
        )?;
        first.rows[0].resize(offset.round() as usize, f64::NAN);
        first.rows[0].extend(&second.rows[0]);
        Ok(first)
    }
}

impl Given {
    /// The masses and spins of a table; none for arrays.
    pub fn parameters(&self) -> &[Binary] {
        match self {
            Self::Binaries(binaries) => binaries,
            Self::Sources(sources) => sources.binaries(),
            _ => &[],
        }
    }

    /// The binaries, where nothing else will do.
    pub fn binaries(self) -> Result<Vec<Binary>> {
        match self {
            Self::Binaries(binaries) => Ok(binaries),
            Self::Sources(_) => Err(Error::input(
                "it needs a generator, and only TaylorF2, IMRPhenomD and IMRPhenomXAS will do here",
            )
            .mended_by(&["template_approximant"])),
            _ => Err(Error::input(
                "holds arrays, where a table of masses and spins is needed",
            )),
        }
    }

    /// The strain of some `parts`, each of which is one series, between any times given.
    pub fn strain(
        parts: Vec<Self>,
        sample_rate: Option<f64>,
        [start, end]: [Option<f64>; 2],
    ) -> Result<Strain> {
        let one = |part: Self| match part {
            Self::Series(series) if series.rows.len() == 1 => Ok(series),
            _ => Err(Error::input("does not hold one series of strain")),
        };
        let mut parts: Vec<_> = parts.into_iter().map(one).collect::<Result<_>>()?;
        parts.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut parts = parts.into_iter();
        let first = parts
            .next()
            .ok_or_else(|| Error::input("there is no strain"))?;
        let mut series = parts.try_fold(first, Series::joined)?;
        let rate = series.rate(sample_rate)?;
        let mut samples = series.rows.remove(0);
        let len = samples.len();
        let sample = |time: f64| (((time - series.start) * rate).round() as usize).min(len);
        let first = start.map_or(0, sample);
        samples.truncate(end.map_or(len, sample).max(first));
        samples.drain(..first);
        Strain::new(samples, rate, series.start + first as f64 / rate).map_err(|error| {
            let last = series.start + len as f64 / rate;
            Error::input(format!(
                "{error}; it spans {} to {last}, and a part can be chosen",
                series.start
            ))
            .mended_by(&["start", "end"])
        })
    }
}
