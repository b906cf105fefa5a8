//! Any file of waveforms: parameters, spectra or time series.

use super::noise::FREQUENCY;
use super::{Binaries, binaries, hdf5, ligolw};
use crate::error::refuse;
use crate::source::Source;
use crate::table::{Content, Table, with_table};
use crate::{Result, input, npy};
use num_complex::Complex64;
use std::path::Path;

const TIME: &[&str] = &["time", "t", "gps", "gpstime"];
const STRAIN: &[&str] = &["strain", "h", "hp", "hplus"];
const PARTS: [&[&str]; 2] = [&["re", "real"], &["im", "imag", "imaginary"]];
/// The share of a step by which rounding may move a listed frequency or time.
const STEP_ROUNDING: f64 = 0.01;
const MOST_EMPTY_BINS: f64 = 1e8;

/// Complex spectra from 0 Hz.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spectra {
    /// One waveform each.
    pub rows: Vec<Vec<Complex64>>,
    /// In Hz, if the file says.
    pub delta_f: Option<f64>,
}

/// Real time series.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Series {
    /// One waveform, or one stretch of strain, each.
    pub rows: Vec<Vec<f64>>,
    /// In Hz, if the file says.
    pub sample_rate: Option<f64>,
    /// The first sample's time, or 0.
    pub start: f64,
}

/// What a file of waveforms holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Waveforms {
    /// A table in text, HDF5, LIGO_LW XML or a structured array.
    Binaries(Binaries),
    /// A complex `.npy` array, or the columns frequency, re and im.
    Spectra(Spectra),
    /// A real `.npy` array, the columns time and strain, or GWOSC's strain or template in HDF5.
    Series(Series),
}

/// Reads a bank, signals or strain.
///
/// # Errors
/// If the file is unreadable or truncated, its steps are unequal, or its binaries precess.
pub fn read_waveforms(path: &Path) -> Result<Waveforms> {
    let read = || {
        let mut source = Source::open(path)?;
        if source.start()?.take(hdf5::MAGIC.len())? == hdf5::MAGIC {
            return match source.is_plain_file() {
                true => hdf5::with_file(path, of_hdf5),
                false => hdf5::with_copy(&source.whole()?, of_hdf5),
            };
        }
        let bytes = source.whole()?;
        if bytes.starts_with(npy::MAGIC) {
            match npy::rows(&bytes)? {
                Some(npy::Rows::Complex(rows)) => {
                    return Ok(Waveforms::Spectra(Spectra {
                        rows,
                        delta_f: None,
                    }));
                }
                Some(npy::Rows::Real(rows)) => {
                    return Ok(Waveforms::Series(Series {
                        rows,
                        sample_rate: None,
                        start: 0.0,
                    }));
                }
                None => {}
            }
        } else if let text = input::text(&bytes)?
            && ligolw::is_xml(&text)
        {
            return binaries::of_xml(&text).map(Waveforms::Binaries);
        }
        with_table(
            &bytes,
            |key| {
                binaries::is_known(key)
                    || [FREQUENCY, TIME, STRAIN]
                        .iter()
                        .any(|names| names.contains(&key))
            },
            of_table,
        )
    };
    read().map_err(|error| error.in_file(path))
}

fn of_hdf5(file: &hdf5::File) -> Result<Waveforms> {
    let (name, sample_rate) = match ["strain/Strain", "template"]
        .into_iter()
        .find(|name| file.has(name))
    {
        Some(name @ "template") => (name, file.attribute("meta", "fs")),
        Some(name) => (name, file.attribute(name, "Xspacing").map(f64::recip)),
        None => return binaries::of_hdf5(file).map(Waveforms::Binaries),
    };
    let len = file
        .shape(name)?
        .last()
        .map_or(1, |&len| len.max(1) as usize);
    let rows = file
        .numbers(name)?
        .chunks(len)
        .map(<[f64]>::to_vec)
        .collect();
    Ok(Waveforms::Series(Series {
        rows,
        sample_rate,
        start: file.attribute(name, "Xstart").unwrap_or(0.0),
    }))
}

/// The step of an axis that must rise evenly.
fn step(axis: &[f64], name: &str) -> Result<f64> {
    let [first, second, ..] = *axis else {
        refuse!("needs at least two rows");
    };
    let mean = (axis[axis.len() - 1] - first) / (axis.len() - 1) as f64;
    let is_even = |gap: f64, step: f64| step > 0.0 && (gap - step).abs() <= STEP_ROUNDING * step;
    let uneven = axis
        .windows(2)
        .position(|pair| !is_even(pair[1] - pair[0], second - first));
    match uneven.or_else(|| {
        (1..axis.len()).position(|row| !is_even(axis[row] - first - (row - 1) as f64 * mean, mean))
    }) {
        Some(row) => refuse!(
            "row {}, counting from 0: the {name} steps are unequal or not positive, at {}",
            row + 1,
            axis[row + 1]
        ),
        None => Ok(mean),
    }
}

fn of_table(table: &dyn Table) -> Result<Waveforms> {
    let headings = table.headings();
    let find = |names: &[&str]| {
        headings
            .iter()
            .position(|heading| names.contains(&heading.key.as_str()))
    };
    let read = |columns: &[usize]| {
        table
            .read(
                &Vec::from_iter(columns.iter().map(|&column| (column, Content::Numbers))),
                &[],
            )
            .map(|cells| cells.numbers)
    };
    match (find(FREQUENCY), PARTS.map(find), find(TIME), find(STRAIN)) {
        (Some(frequency), [Some(re), Some(im)], ..) => {
            let numbers = read(&[frequency, re, im])?;
            let delta_f = step(&numbers[0], "frequency")?;
            let first = numbers[0][0] / delta_f;
            if !(0.0..MOST_EMPTY_BINS).contains(&first)
                || (first - first.round()).abs() > STEP_ROUNDING
            {
                refuse!(
                    "row 0: the first frequency, {}, is not a whole number of steps of {delta_f} from 0",
                    numbers[0][0]
                );
            }
            let values = numbers[1]
                .iter()
                .zip(&numbers[2])
                .map(|(&re, &im)| Complex64::new(re, im));
            Ok(Waveforms::Spectra(Spectra {
                rows: vec![
                    std::iter::repeat_n(Complex64::ZERO, first.round() as usize)
                        .chain(values)
                        .collect(),
                ],
                delta_f: Some(delta_f),
            }))
        }
        (.., Some(time), Some(strain)) => {
            let mut numbers = read(&[time, strain])?;
            let rate = step(&numbers[0], "time")?.recip();
            // Rounded times would leave a whole rate slightly off.
            let sample_rate = Some(
                if (rate / rate.round() - 1.0).abs() * (numbers[0].len() as f64) < STEP_ROUNDING {
                    rate.round()
                } else {
                    rate
                },
            );
            Ok(Waveforms::Series(Series {
                start: numbers[0][0],
                rows: numbers.split_off(1),
                sample_rate,
            }))
        }
        _ if headings.len() == 1 => Ok(Waveforms::Series(Series {
            rows: read(&[0])?,
            sample_rate: None,
            start: 0.0,
        })),
        _ => binaries::of_table(table).map(Waveforms::Binaries),
    }
}
