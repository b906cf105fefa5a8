//! One table of a survey: its levels, and where each sample was taken.

use super::places::{Place, PlaceColumns, are_degrees, is_of_location};
use super::scans::{self, Scans};
use super::{SurveyColumns, sensors};
use scicube_formats::table::{Content, Table};
use scicube_formats::{Result, refuse};

pub struct Log {
    pub scans: Scans,
    /// One for each scan.
    pub places: Vec<Place>,
    pub columns: PlaceColumns,
    /// Of the table, if it has a column for each sensor.
    pub width: Option<usize>,
    pub in_degrees: bool,
    /// The columns that tell locations apart, and those that are not used, for a note.
    pub keys: Vec<String>,
    pub unused: Vec<String>,
    pub notes: Vec<String>,
}

fn chosen(table: &Table, choices: &[String]) -> Result<Vec<usize>> {
    let names = choices
        .iter()
        .filter(|name| !name.eq_ignore_ascii_case("none"));
    names.map(|name| table.find(name)).collect()
}

/// Levels are negative or have fractions, and labels do not.
fn label_by_content(table: &Table) -> Result<usize> {
    let ends = [0, table.headings().len() - 1];
    let cells = table.read(&ends.map(|column| (column, Content::Anything)), &ends)?;
    let is_label = |end: usize| {
        let (numbers, labels) = (&cells.numbers[end], &cells.labels[end]);
        (2..=numbers.len() / 2).contains(&labels.distinct.len())
            && (numbers.iter().all(|number| number.is_nan())
                || numbers
                    .iter()
                    .all(|&number| number >= 0.0 && number.fract() == 0.0))
    };
    match [0, 1].map(is_label) {
        [true, false] => Ok(ends[0]),
        [false, true] => Ok(ends[1]),
        _ => refuse!(
            "it is not clear which column gives the location: name it `location`, or name `x` and `y`, or use --location-columns"
        ),
    }
}

impl Log {
    /// A table among several has a `name`, which is its location if no column gives one.
    pub fn new(table: &Table, choice: &SurveyColumns, name: Option<&str>) -> Result<Self> {
        let (given, skipped) = (
            chosen(table, &choice.location)?,
            chosen(table, &choice.skipped)?,
        );
        let mut columns = PlaceColumns::named(table, &skipped);
        match given[..] {
            [] if columns.label.is_none() && columns.axes.is_empty() && name.is_none() => {
                columns.label = Some(label_by_content(table)?);
            }
            [] => {}
            [label] => columns.label = Some(label),
            [_, _] | [_, _, _] => columns = columns.with_axes(table, given),
            _ => refuse!("a location is one column of labels, or two or three of coordinates"),
        }
        if columns.lacks_latitude(table) {
            refuse!("has a longitude but no latitude");
        }
        let (places, mut notes) = columns.read(table)?;
        let log = scans::of_log(table, &places)?;
        let width = log.is_none().then(|| table.headings().len());
        let mut candidates = table.data_columns();
        candidates.retain(|column| !columns.all().contains(column));
        let mut scans = match log {
            Some(scans) => scans,
            None => {
                let is_open = |column: &usize| {
                    !skipped.contains(column) && !is_of_location(&table.headings()[*column].key)
                };
                let open = Vec::from_iter(candidates.iter().copied().filter(is_open));
                sensors::among(table, &open, !choice.skipped.is_empty())?
            }
        };
        let own_name = name.filter(|_| columns.label.is_none() && columns.axes.is_empty());
        let place = |&row: &usize| {
            let mut place = places.get(row).cloned().unwrap_or_default();
            if let Some(name) = own_name {
                place.label = name.to_owned();
            }
            place
        };
        let mut places = Vec::from_iter(scans.sources.iter().map(place));
        let in_degrees = are_degrees(table, &columns.axes, places.iter().map(|own| own.point));
        let lacks_fix = |place: &Place| in_degrees && columns.label.is_none() && place.lacks_fix();
        let summaries = places.iter().filter(|own| own.is_summary).count();
        let is_sample = |place: &Place| !place.is_summary && !lacks_fix(place);
        let is_kept = Vec::from_iter(places.iter().map(is_sample));
        let unfixed = is_kept.iter().filter(|&&own| !own).count() - summaries;
        notes.extend((summaries > 0).then(|| format!("{summaries} row(s) of totals are left out")));
        notes.extend(
            (unfixed > 0).then(|| format!("{unfixed} sample(s) with no position are left out")),
        );
        for (row, place) in places.iter().enumerate().filter(|own| is_kept[own.0]) {
            let needed = if in_degrees { 2 } else { columns.axes.len() };
            if place.point[..needed].iter().any(|value| !value.is_finite())
                || (columns.label.is_some() && place.label.trim().is_empty())
            {
                refuse!("sample {row}, counting from 0, has no location");
            }
        }
        places.retain(is_sample);
        scans.retain(&is_kept);
        candidates.retain(|column| !scans.columns.contains(column));
        let [keys, unused] = [columns.keys(), candidates]
            .map(|own| own.into_iter().map(|own| table.label(own)).collect());
        Ok(Self {
            scans,
            places,
            columns,
            width,
            in_degrees,
            keys,
            unused,
            notes,
        })
    }
}
