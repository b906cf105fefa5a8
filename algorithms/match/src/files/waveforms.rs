//! Any file of waveforms: parameters, spectra or time series.

use super::noise::FREQUENCY;
use super::units::{FREQUENCIES, unit_size};
use super::{Binaries, ligolw, names};
use crate::{Series, Spectra};
use byteorder::{ByteOrder, LittleEndian};
use num_complex::Complex64;
use scicube_formats::Source;
use scicube_formats::refuse;
use scicube_formats::table::{Content, Table, is_text, of_bytes};
use scicube_formats::{Result, hdf5, input, npy};
use std::path::Path;

const TIME: &[&str] = &["time", "t", "gps", "gpstime"];
const STRAIN: &[&str] = &["strain", "h", "hp", "hplus"];
const SECONDS: &[(f64, &[&str])] = &[(1.0, &["s", "sec", "seconds", "gps"]), (1e-3, &["ms"])];
const PARTS: [&[&str]; 2] = [&["re", "real"], &["im", "imag", "imaginary"]];
/// The share of a step by which rounding may move a listed frequency or time.
const STEP_ROUNDING: f64 = 0.01;
const MOST_EMPTY_BINS: f64 = 1e8;

/// What a file of waveforms holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Waveforms {
    /// A table of masses and spins.
    Binaries(Binaries),
    /// A complex `.npy` array, the columns frequency, re and im, or PyCBC's `FrequencySeries`.
    Spectra(Spectra),
    /// A real `.npy` array, the columns time and strain, PyCBC's `TimeSeries`, or GWOSC's strain or template.
    Series(Series),
}

/// Reads a bank, signals or strain.
///
/// # Errors
/// If the file is unreadable or truncated, or its steps are unequal.
pub fn read_waveforms(path: &Path) -> Result<Waveforms> {
    read_waveforms_without(path, &[])
}

/// The same, but for the `skipped` columns of a table of binaries.
///
/// # Errors
/// As [`read_waveforms`].
pub fn read_waveforms_without(path: &Path, skipped: &[String]) -> Result<Waveforms> {
    let is_known = |key: &str| {
        names::is_known(key)
            || [FREQUENCY, TIME, STRAIN]
                .iter()
                .any(|names| names.contains(&key))
    };
    let read = || {
        let mut source = Source::open(path)?;
        if source.start()?.next_bytes(hdf5::MAGIC.len())? == hdf5::MAGIC {
            return hdf5::with_file(&mut source, |file| of_hdf5(file, skipped));
        }
        let bytes = source.whole()?;
        if bytes.starts_with(npy::MAGIC)
            && let Some(rows) = npy::rows(&bytes)?
        {
            return of_array(rows);
        }
        if is_text(&bytes)
            && let text = input::text(&bytes)?
            && ligolw::is_xml(&text)
        {
            return Waveforms::of_table(&ligolw::binaries(&ligolw::parse(&text)?)?, skipped);
        }
        Waveforms::of_table(&of_bytes(bytes, &is_known)?, skipped)
    };
    read().map_err(|error| error.in_file(path))
}

/// PyCBC saves a series as rows of a time or a frequency, and a value.
fn of_array(rows: npy::Rows) -> Result<Waveforms> {
    fn columns<T: Copy>(rows: &[Vec<T>]) -> Option<(Vec<T>, Vec<T>)> {
        (rows.len() > 2 && rows[0].len() == 2)
            .then(|| rows.iter().map(|row| (row[0], row[1])).unzip())
    }
    match rows {
        npy::Rows::Real(rows) if let Some((times, values)) = columns(&rows) => {
            series(&times, values)
        }
        npy::Rows::Complex(rows) if let Some((axis, values)) = columns(&rows) => {
            spectrum(&Vec::from_iter(axis.iter().map(|own| own.re)), values)
        }
        npy::Rows::Real(rows) => Ok(Waveforms::Series(Series {
            rows,
            sample_rate: None,
            start: 0.0,
        })),
        npy::Rows::Complex(rows) => Ok(Waveforms::Spectra(Spectra {
            rows,
            delta_f: None,
        })),
    }
}

/// A dataset of real numbers, or of pairs of them as h5py stores complex ones.
fn complex_numbers(file: &hdf5::File, name: &str) -> Result<Vec<Complex64>> {
    let not_real = match file.numbers(name) {
        Ok(real) => return Ok(real.into_iter().map(Complex64::from).collect()),
        Err(error) => error,
    };
    let bytes = file.bytes(name)?;
    let len = file.shape(name)?.iter().product::<u64>() as usize;
    let (size, part): (_, fn(&[u8]) -> f64) = match bytes.len().checked_div(len) {
        Some(16) => (16, LittleEndian::read_f64),
        Some(8) => (8, |bytes| LittleEndian::read_f32(bytes).into()),
        _ => return Err(not_real),
    };
    let number = |pair: &[u8]| Complex64::new(part(pair), part(&pair[size / 2..]));
    Ok(bytes.chunks(size).map(number).collect())
}

fn of_hdf5(file: &hdf5::File, skipped: &[String]) -> Result<Waveforms> {
    if let Some(delta_f) = file.attribute("data", "delta_f") {
        return Ok(Waveforms::Spectra(Spectra {
            rows: vec![complex_numbers(file, "data")?],
            delta_f: Some(delta_f),
        }));
    }
    let (name, sample_rate, start) = match ["strain/Strain", "template", "data"]
        .into_iter()
        .find(|name| file.has(name))
    {
        Some(name @ "template") => (name, file.attribute("meta", "fs"), "Xstart"),
        Some(name @ "data") => (
            name,
            file.attribute(name, "delta_t").map(f64::recip),
            "start_time",
        ),
        Some(name) => (
            name,
            file.attribute(name, "Xspacing").map(f64::recip),
            "Xstart",
        ),
        None => return Waveforms::of_table(&file.table()?, skipped),
    };
    let len = file
        .shape(name)?
        .last()
        .map_or(1, |&len| len.max(1) as usize);
    let rows = match file.numbers(name)? {
        numbers if numbers.len() == len => vec![numbers],
        numbers => numbers.chunks(len).map(<[f64]>::to_vec).collect(),
    };
    Ok(Waveforms::Series(Series {
        rows,
        sample_rate,
        start: file.attribute(name, start).unwrap_or(0.0),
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

fn spectrum(frequencies: &[f64], values: Vec<Complex64>) -> Result<Waveforms> {
    let delta_f = step(frequencies, "frequency")?;
    let first = frequencies[0] / delta_f;
    if !(0.0..MOST_EMPTY_BINS).contains(&first) || (first - first.round()).abs() > STEP_ROUNDING {
        refuse!(
            "row 0: the first frequency, {}, is not a whole number of steps of {delta_f} from 0",
            frequencies[0]
        );
    }
    let below = std::iter::repeat_n(Complex64::ZERO, first.round() as usize);
    Ok(Waveforms::Spectra(Spectra {
        rows: vec![below.chain(values).collect()],
        delta_f: Some(delta_f),
    }))
}

fn series(times: &[f64], values: Vec<f64>) -> Result<Waveforms> {
    let rate = step(times, "time")?.recip();
    // Rounded times would leave a whole rate slightly off.
    let is_whole = (rate / rate.round() - 1.0).abs() * (times.len() as f64) < STEP_ROUNDING;
    Ok(Waveforms::Series(Series {
        rows: vec![values],
        sample_rate: Some(if is_whole { rate.round() } else { rate }),
        start: times[0],
    }))
}

impl Waveforms {
    /// One spectrum, one time series, or binaries, whichever the columns are.
    ///
    /// # Errors
    /// If the steps are unequal, or as [`Binaries::of_table`].
    pub fn of_table(table: &Table, skipped: &[String]) -> Result<Self> {
        let headings = table.headings();
        let find = |names: &[&str]| headings.iter().position(|heading| heading.is(names));
        let read = |columns: &[usize], units| {
            let size = unit_size(&headings[columns[0]], units)?;
            let mut numbers = table.columns(columns, Content::Numbers)?.numbers;
            numbers[0].iter_mut().for_each(|number| *number *= size);
            Ok::<_, scicube_formats::Error>(numbers)
        };
        // PyCBC's text has no header, and is told by a first column that rises evenly.
        let is_even = || {
            table
                .column(0, Content::Numbers)
                .is_ok_and(|axis| axis.len() > 16 && step(&axis, "").is_ok())
        };
        let columns = match (find(FREQUENCY), PARTS.map(find), find(TIME), find(STRAIN)) {
            (Some(frequency), [Some(re), Some(im)], ..) => vec![frequency, re, im],
            (.., Some(time), Some(strain)) => vec![time, strain],
            _ if headings.len() == 1 => vec![0],
            _ if table.is_positional() && headings.len() < 4 && is_even() => {
                (0..headings.len()).collect()
            }
            _ => return Binaries::of_table(table, skipped).map(Self::Binaries),
        };
        match columns.len() {
            1 => Ok(Self::Series(Series {
                rows: vec![table.column(0, Content::Numbers)?],
                sample_rate: None,
                start: 0.0,
            })),
            2 => read(&columns, SECONDS).and_then(|mut numbers| {
                let values = numbers.remove(1);
                series(&numbers[0], values)
            }),
            _ => read(&columns, FREQUENCIES).and_then(|numbers| {
                let values = numbers[1]
                    .iter()
                    .zip(&numbers[2])
                    .map(|(&re, &im)| Complex64::new(re, im));
                spectrum(&numbers[0], values.collect())
            }),
        }
    }
}
