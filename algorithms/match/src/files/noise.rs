//! Noise curves.

use super::ligolw;
use super::units::{FREQUENCIES, unit_size};
use scicube_formats::Source;
use scicube_formats::refuse;
use scicube_formats::table::{Content, Table, is_text, of_bytes};
use scicube_formats::{Result, hdf5, input};
use std::path::Path;

pub(super) const FREQUENCY: &[&str] = &[
    "frequency",
    "freq",
    "f",
    "frequencyhz",
    "freqhz",
    "fhz",
    "frequencies",
];

/// Reads rows of a frequency and a density: two columns, PyCBC's series in HDF5, or one
/// `instrument`'s series in LIGO_LW XML.
///
/// # Errors
/// If the file is unreadable, or holds several curves and none is chosen.
pub fn read_noise(path: &Path, instrument: Option<&str>) -> Result<Vec<[f64; 2]>> {
    let read = || {
        let bytes = input::bytes(path)?;
        if bytes.starts_with(hdf5::MAGIC) {
            return hdf5::with_file(&mut Source::of_bytes(bytes), of_hdf5);
        }
        if is_text(&bytes)
            && let text = input::text(&bytes)?
            && ligolw::is_xml(&text)
        {
            return ligolw::frequency_series(&ligolw::parse(&text)?, instrument);
        }
        noise_of_table(&of_bytes(bytes, &|key| FREQUENCY.contains(&key))?)
    };
    read().map_err(|error| error.in_file(path))
}

fn of_hdf5(file: &hdf5::File) -> Result<Vec<[f64; 2]>> {
    let Some(step) = file.attribute("data", "delta_f") else {
        return noise_of_table(&file.table()?);
    };
    let rows = (0u32..).zip(file.numbers("data")?);
    Ok(rows
        .map(|(bin, density)| [f64::from(bin) * step, density])
        .collect())
}

/// The rows of a table with two columns of numbers: the frequency and the density.
///
/// # Errors
/// If it has more or fewer, or the frequency's unit is unknown.
pub fn noise_of_table(table: &Table) -> Result<Vec<[f64; 2]>> {
    let headings = table.headings();
    let columns = table.without_words(&table.data_columns())?;
    let (frequency, density) = match columns[..] {
        [first, second] if headings[second].is(FREQUENCY) => (second, first),
        [first, second] => (first, second),
        _ => refuse!(
            "has {} columns of numbers, and a noise curve has two: the frequency and the density",
            columns.len()
        ),
    };
    let hertz = unit_size(&headings[frequency], FREQUENCIES)?;
    let numbers = table
        .columns(&[frequency, density], Content::Numbers)?
        .numbers;
    let rows = numbers[0].iter().zip(&numbers[1]);
    Ok(rows
        .map(|(&frequency, &density)| [frequency * hertz, density])
        .collect())
}
