//! Noise curves.

use super::ligolw;
use crate::error::refuse;
use crate::table::{Content, Table, with_table, without_words};
use crate::{Result, input, npy};
use std::path::Path;

pub(super) const FREQUENCY: &[&str] = &["frequency", "freq", "f", "frequencyhz", "freqhz", "fhz"];

/// Reads rows of a frequency and a density: two columns, or one `instrument`'s series in LIGO_LW XML.
///
/// # Errors
/// If the file is unreadable, or holds several curves and none is chosen.
pub fn read_noise(path: &Path, instrument: Option<&str>) -> Result<Vec<[f64; 2]>> {
    let read = || {
        let bytes = input::bytes(path)?;
        if !bytes.starts_with(npy::MAGIC)
            && let text = input::text(&bytes)?
            && ligolw::is_xml(&text)
        {
            return ligolw::frequency_series(&ligolw::parse(&text)?, instrument);
        }
        with_table(&bytes, |key| FREQUENCY.contains(&key), rows)
    };
    read().map_err(|error| error.in_file(path))
}

fn rows(table: &dyn Table) -> Result<Vec<[f64; 2]>> {
    let headings = table.headings();
    // pandas and R put row numbers first, in a column with no name.
    let named = (0..headings.len())
        .filter(|&column| table.is_positional() || !headings[column].name.is_empty());
    let columns = without_words(table, &Vec::from_iter(named))?;
    let [mut frequency, mut density] = match columns[..] {
        [first, second] => [first, second],
        _ => refuse!(
            "has {} columns of numbers, and a noise curve has two: the frequency and the density",
            columns.len()
        ),
    };
    if FREQUENCY.contains(&headings[density].key.as_str()) {
        (frequency, density) = (density, frequency);
    }
    let numbers = table
        .read(
            &[frequency, density].map(|column| (column, Content::Numbers)),
            &[],
        )?
        .numbers;
    Ok(numbers[0]
        .iter()
        .zip(&numbers[1])
        .map(|(&frequency, &density)| [frequency, density])
        .collect())
}
