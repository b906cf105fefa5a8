//! Waveforms as users have them, before they meet on one grid of frequencies.

use crate::{Binary, Complex64, Strain};
use scicube_core::{Error, Result};

/// Complex spectra from 0 Hz.
#[derive(Clone, Debug)]
pub struct Spectra {
    /// One waveform each.
    pub rows: Vec<Vec<Complex64>>,
    /// In Hz, if the file says.
    pub delta_f: Option<f64>,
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
}

impl Given {
    /// The binaries, where nothing else will do.
    pub fn binaries(self) -> Result<Vec<Binary>> {
        match self {
            Self::Binaries(binaries) => Ok(binaries),
            _ => Err(Error::input(
                "holds arrays, where a table of masses and spins is needed",
            )),
        }
    }

    /// Its one series, between any times given.
    pub fn strain(
        self,
        sample_rate: Option<f64>,
        [start, end]: [Option<f64>; 2],
    ) -> Result<Strain> {
        let series = match self {
            Self::Series(series) if series.rows.len() == 1 => series,
            _ => return Err(Error::input("does not hold one series of strain")),
        };
        let rate = series.rate(sample_rate)?;
        let samples = &series.rows[0];
        let sample =
            |time: f64| (((time - series.start) * rate).round() as usize).min(samples.len());
        let first = start.map_or(0, sample);
        let part = &samples[first..end.map_or(samples.len(), sample).max(first)];
        Strain::new(part.to_vec(), rate, series.start + first as f64 / rate).map_err(|error| {
            let last = series.start + samples.len() as f64 / rate;
            Error::input(format!(
                "{error}; it spans {} to {last}, and a part can be chosen",
                series.start
            ))
            .mended_by(&["start", "end"])
        })
    }
}
