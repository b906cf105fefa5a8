//! Which of a survey's columns are sensors.

use super::scans::Scans;
use super::transposed;
use scicube_formats::Result;
use scicube_formats::refuse;
use scicube_formats::table::{Content, Heading, Table, words};

/// The last words of the columns that number or describe a sample.
const NO_SENSORS: &[&str] = &[
    "date",
    "time",
    "datetime",
    "timestamp",
    "epoch",
    "id",
    "index",
    "idx",
    "sample",
    "scan",
    "seq",
    "sequence",
    "count",
    "counter",
    "trial",
    "run",
    "session",
    "number",
    "num",
    "no",
    "nr",
    "spaceid",
    "relativeposition",
    "userid",
    "phoneid",
    "scanid",
    "user",
    "device",
    "phone",
    "orientation",
    "heading",
    "direction",
    "battery",
    "temperature",
    "speed",
];

/// `scan_id` describes a sample, and `node_id_3` is a sensor.
pub fn describes_sample(heading: &Heading) -> bool {
    let name = heading.bare_name().trim();
    let last = words(name)
        .pop()
        .filter(|_| name.ends_with(char::is_alphabetic));
    heading.is(NO_SENSORS) || last.is_some_and(|word| NO_SENSORS.contains(&word.as_str()))
}

/// Whole numbers that nearly always rise by 1, or start again.
fn is_counter(numbers: &[f64]) -> bool {
    let steps = numbers
        .windows(2)
        .filter(|pair| pair[1] == pair[0] + 1.0)
        .count();
    let restarts = numbers
        .windows(2)
        .filter(|pair| pair[1] == numbers[0])
        .count();
    numbers
        .iter()
        .all(|&number| number >= 0.0 && number.fract() == 0.0)
        && steps >= restarts.max(4)
        && steps + restarts + 1 == numbers.len()
}

/// The levels in those of the `candidates` that hold any. Unless the user `has_chosen`, a column that is never
/// negative is refused among levels in dB that are.
pub fn among(table: &Table, candidates: &[usize], has_chosen: bool) -> Result<Scans> {
    let mut columns = candidates.to_vec();
    columns.retain(|&column| !describes_sample(&table.headings()[column]));
    // Columns of words are rare, and looking for them takes a second pass over the file.
    let numbers = match table.columns(&columns, Content::Numbers) {
        Ok(cells) => cells.numbers,
        Err(_) => {
            columns = table.without_words(&columns)?;
            table.columns(&columns, Content::Numbers)?.numbers
        }
    };
    let mut sensors = Vec::from_iter(columns.into_iter().zip(numbers));
    sensors.retain(|(_, numbers)| !is_counter(numbers));
    let is_negative = |numbers: &[f64]| numbers.iter().any(|&number| number < 0.0);
    let varies = |numbers: &[f64]| {
        let mut finite = numbers.iter().filter(|number| number.is_finite());
        finite
            .next()
            .is_some_and(|first| finite.any(|number| number != first))
    };
    let is_in_decibels = |numbers: &[f64]| {
        is_negative(numbers) && numbers.iter().all(|&own| !(-10.0..0.0).contains(&own))
    };
    let varying = Vec::from_iter(sensors.iter().filter(|own| varies(&own.1)));
    let (levels, others): (Vec<_>, Vec<_>) =
        varying.into_iter().partition(|own| is_negative(&own.1));
    if let Some((column, _)) = others.first()
        && !has_chosen
        && levels.iter().filter(|own| is_in_decibels(&own.1)).count() > 2 * others.len()
    {
        refuse!(
            "column {name} is never negative, unlike the levels beside it; say --skip-columns {name} if it is no sensor, or --skip-columns none",
            name = table.label(*column)
        );
    }
    if sensors.is_empty() {
        refuse!("has no column of readings");
    }
    let (columns, numbers): (Vec<usize>, Vec<_>) = sensors.into_iter().unzip();
    let named = columns.iter().filter(|_| !table.is_positional());
    Ok(Scans {
        names: named
            .map(|&own| table.headings()[own].name.clone())
            .collect(),
        rows: transposed(&numbers),
        sources: (0..numbers[0].len()).collect(),
        columns,
    })
}
