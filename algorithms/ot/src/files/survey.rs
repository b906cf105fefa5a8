//! Raw surveys: a row for each sample, a column for each sensor, and a label or coordinates.

use super::{
    AXES, LABELS, STOREYS, SensorColumns, is_of_location, named, note_on_degrees, point, rows,
    sensors,
};
use scicube_formats::Result;
use scicube_formats::table::{Content, Heading, Labels, Table, with_file};
use scicube_formats::{excerpt, refuse};
use std::path::Path;

/// Columns by name, or by number from 0. What is left empty is found from the file.
#[derive(Clone, Debug, Default)]
pub struct SurveyColumns {
    /// One column of labels, or two or three of coordinates.
    pub location: Vec<String>,
    /// Columns that are not sensors; `none` says that there are no doubtful ones.
    pub skipped: Vec<String>,
}

/// The samples of a survey.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// A row for each sample; an empty cell is NaN.
    pub readings: Vec<Vec<f64>>,
    /// Each sample's location, numbered in order of first appearance.
    pub locations: Vec<usize>,
    /// Each location's name.
    pub labels: Vec<String>,
    /// Each location's x, y and z, if the file has them.
    pub positions: Option<Vec<[f64; 3]>>,
    /// Where the sensors were in the file.
    pub columns: SensorColumns,
    /// What was assumed.
    pub notes: Vec<String>,
}

/// Reads a survey. With no header, the label is the first or the last column.
///
/// # Errors
/// If the file is unreadable, or it is not clear which column gives the location.
pub fn read_survey(path: &Path, columns: &SurveyColumns) -> Result<Survey> {
    let is_known = |key: &str| is_of_location(key) || sensors::describes_sample(&Heading::new(key));
    with_file(path, &is_known, |table| survey(table, columns))
}

impl Survey {
    /// The samples in a table that is in memory.
    ///
    /// # Errors
    /// If it is not clear which column gives the location.
    pub fn of_table(table: &Table, columns: &SurveyColumns) -> Result<Self> {
        survey(table, columns)
    }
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

/// A misspelt label, or a row of totals, becomes a location of its own.
fn note_on_lone_samples(places: &Labels) -> Option<String> {
    let mut counts = vec![0; places.distinct.len()];
    places.rows.iter().for_each(|&place| counts[place] += 1);
    let lone = Vec::from_iter(places.distinct.iter().zip(counts).filter(|own| own.1 == 1));
    let (first, _) = lone
        .first()
        .filter(|_| 2 * lone.len() < places.distinct.len())?;
    Some(format!(
        "{} location(s) have only one sample, such as `{}`: check their labels",
        lone.len(),
        excerpt(first)
    ))
}

fn survey(table: &Table, choice: &SurveyColumns) -> Result<Survey> {
    let headings = table.headings();
    let given = chosen(table, &choice.location)?;
    let skipped = chosen(table, &choice.skipped)?;
    let named_axes = Vec::from_iter(
        AXES.iter()
            .map_while(|names| named(table, names))
            .filter(|column| !skipped.contains(column)),
    );
    let (axes, label) = match (
        given.len(),
        named(table, LABELS).filter(|column| !skipped.contains(column)),
    ) {
        (0, None) if named_axes.is_empty() => (named_axes, Some(label_by_content(table)?)),
        (0, label) => (named_axes, label),
        (1, _) => (named_axes, Some(given[0])),
        (2 | 3, _) => (given, None),
        _ => refuse!("a location is one column of labels, or two or three of coordinates"),
    };
    let storeys = Vec::from_iter(
        STOREYS
            .iter()
            .filter_map(|name| named(table, &[name]))
            .filter(|column| !skipped.contains(column)),
    );
    let keys = Vec::from_iter(label.into_iter().chain(storeys));
    let mut candidates = table.data_columns();
    candidates.retain(|column| {
        ![&axes, &keys, &skipped]
            .iter()
            .any(|used| used.contains(column))
            && !is_of_location(&headings[*column].key)
    });
    let sensors = sensors::among(table, &candidates, !choice.skipped.is_empty())?;
    if sensors.is_empty() {
        refuse!("has no column of readings");
    }

    let readings = rows(table, &sensors)?;
    let coordinates = rows(table, &axes)?;
    let cells = table.read(&[], &keys)?;
    let (mut places, mut positions) = (Labels::default(), Vec::new());
    for row in 0..readings.len() {
        let own = coordinates.get(row).map_or(&[][..], Vec::as_slice);
        let names = Vec::from_iter(
            cells
                .labels
                .iter()
                .map(|labels| labels.distinct[labels.rows[row]].clone()),
        );
        if own.iter().any(|value| !value.is_finite()) || (label.is_some() && names[0].is_empty()) {
            refuse!("sample {row}, counting from 0, has no location");
        }
        places.push(
            &Vec::from_iter(
                own.iter()
                    .filter(|_| label.is_none())
                    .map(|value| (value + 0.0).to_string())
                    .chain(names),
            )
            .join(" "),
        );
        if places.distinct.len() > positions.len() {
            positions.push(point(own));
        } else if positions[places.rows[row]] != point(own) {
            refuse!(
                "sample {row}, counting from 0, has other coordinates than the first with its label; choose between them with --location-columns"
            );
        }
    }
    let list = |columns: &mut dyn Iterator<Item = usize>| {
        Vec::from_iter(columns.map(|column| table.label(column))).join(", ")
    };
    let others = list(&mut table.data_columns().into_iter().filter(|column| {
        ![&axes, &keys, &sensors]
            .iter()
            .any(|used| used.contains(column))
    }));
    let summary = format!(
        "{} samples of {} sensors at {} locations, which are told by the column(s) {}{}",
        readings.len(),
        sensors.len(),
        positions.len(),
        list(
            &mut axes
                .iter()
                .filter(|_| label.is_none())
                .chain(&keys)
                .copied()
        ),
        if others.is_empty() {
            others
        } else {
            format!("; not used: {others}")
        }
    );
    Ok(Survey {
        notes: cells
            .notes
            .into_iter()
            .chain([summary])
            .chain(note_on_lone_samples(&places))
            .chain(note_on_degrees(table, &positions))
            .collect(),
        columns: SensorColumns {
            names: sensors
                .iter()
                .filter(|_| !table.is_positional())
                .map(|&column| headings[column].name.clone())
                .collect(),
            width: headings.len(),
            places: sensors,
        },
        positions: (!axes.is_empty()).then_some(positions),
        readings,
        locations: places.rows,
        labels: places.distinct,
    })
}
