//! The columns that say where a sample was taken.

use super::named;
use scicube_formats::Result;
use scicube_formats::table::{Content, Labels, Table, label_key};
use serde::{Deserialize, Serialize};

const LONGITUDES: &[&str] = &["longitude", "lon", "lng", "long", "gpslon", "gpslongitude"];
const LATITUDES: &[&str] = &["latitude", "lat", "gpslat", "gpslatitude"];
/// The other names of x, y and z.
const AXES: [&[&str]; 3] = [
    &["x", "easting"],
    &["y", "northing"],
    &["z", "height", "altitude", "alt"],
];
pub const LABELS: &[&str] = &[
    "location",
    "label",
    "room",
    "cell",
    "place",
    "position",
    "point",
    "class",
    "zone",
    "loc",
    "locationid",
];
const FLOORS: &[&str] = &["floor", "floorid", "storey"];
const BUILDINGS: &[&str] = &["buildingid", "building"];
/// What a spreadsheet's last row is called.
const SUMMARIES: &[&str] = &[
    "total",
    "totals",
    "grandtotal",
    "subtotal",
    "sum",
    "mean",
    "average",
    "avg",
];

pub fn is_axis(key: &str) -> bool {
    [LONGITUDES, LATITUDES]
        .iter()
        .chain(&AXES)
        .any(|names| names.contains(&key))
}

pub fn is_of_location(key: &str) -> bool {
    is_axis(key)
        || [LABELS, FLOORS, BUILDINGS]
            .iter()
            .any(|names| names.contains(&key))
}

/// Each row's number among the distinct keys, and each key's commonest spelling.
pub fn merged(names: &Labels) -> (Vec<usize>, Vec<String>) {
    let mut keys = Labels::default();
    names
        .distinct
        .iter()
        .for_each(|name| keys.push(&label_key(name)));
    let mut counts = vec![0; names.distinct.len()];
    names.rows.iter().for_each(|&name| counts[name] += 1);
    let mut commonest = vec![(0, ""); keys.distinct.len()];
    for ((name, &key), count) in names.distinct.iter().zip(&keys.rows).zip(counts) {
        if count > commonest[key].0 {
            commonest[key] = (count, name);
        }
    }
    let spellings = commonest.into_iter().map(|own| own.1.to_owned());
    (
        names.rows.iter().map(|&name| keys.rows[name]).collect(),
        spellings.collect(),
    )
}

/// The columns of x, y and z, as far as the table has them.
pub fn axes(table: &Table) -> Vec<usize> {
    let names = AXES.iter().zip([LONGITUDES, LATITUDES, &[]]);
    names
        .map_while(|(own, angles)| named(table, &[own, angles].concat()))
        .collect()
}

/// Whether these are longitudes and latitudes. Some surveys give those names to metres.
pub fn are_degrees(
    table: &Table,
    axes: &[usize],
    points: impl IntoIterator<Item = [f64; 3]>,
) -> bool {
    let is = |axis: usize, names| {
        axes.get(axis)
            .is_some_and(|&own| table.headings()[own].is(names))
    };
    let is_beyond = |point: [f64; 3]| point[0].abs() > 360.0 || point[1].abs() > 90.0;
    is(0, LONGITUDES) && is(1, LATITUDES) && !points.into_iter().any(is_beyond)
}

/// 2 for `2`, `2F` or `Floor 2`; 0 for `G`; −1 for `B1`.
pub fn floor_number(key: &str) -> Option<f64> {
    let digits = key.trim_matches(char::is_alphabetic);
    let word = key.replacen(digits, "", 1);
    match (
        digits.parse::<f64>().ok().filter(|own| own.is_finite()),
        &word[..],
    ) {
        (Some(number), "b" | "basement") => Some(-number),
        (Some(number), "" | "f" | "l" | "floor" | "level" | "st" | "nd" | "rd" | "th") => {
            Some(number)
        }
        (None, "g" | "gf" | "ground" | "groundfloor") => Some(0.0),
        (None, "b" | "basement") => Some(-1.0),
        _ => None,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlaceColumns {
    pub axes: Vec<usize>,
    pub label: Option<usize>,
    pub floor: Option<usize>,
    pub building: Option<usize>,
}

/// What one row says of its place. A column that the table lacks leaves its part empty, or NaN.
#[derive(Clone, Debug)]
pub struct Place {
    pub label: String,
    pub floor: String,
    pub building: String,
    pub point: [f64; 3],
    /// Whether it is called `Total` or the like, and no other row is.
    pub is_summary: bool,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            label: String::new(),
            floor: String::new(),
            building: String::new(),
            point: [f64::NAN; 3],
            is_summary: false,
        }
    }
}

impl Place {
    /// Whether it is what a satellite receiver writes when it has no fix: nothing, or zeros.
    pub fn lacks_fix(&self) -> bool {
        let [x, y, _] = self.point;
        x.is_nan() || y.is_nan() || [x, y] == [0.0; 2]
    }

    /// The label, with the floor and the building.
    pub fn name(&self) -> String {
        let parts = [&self.label, &self.floor, &self.building];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()).cloned()).join(" ")
    }
}

impl PlaceColumns {
    /// Those with the usual names, unless they are `skipped`.
    pub fn named(table: &Table, skipped: &[usize]) -> Self {
        let find = |names| named(table, names).filter(|column| !skipped.contains(column));
        Self {
            axes: axes(table)
                .into_iter()
                .filter(|column| !skipped.contains(column))
                .collect(),
            label: find(LABELS),
            floor: find(FLOORS),
            building: find(BUILDINGS),
        }
    }

    /// Coordinates that a user names, with a latitude after its longitude whichever came first.
    pub fn with_axes(self, table: &Table, mut axes: Vec<usize>) -> Self {
        if table.headings()[axes[0]].is(LATITUDES) && table.headings()[axes[1]].is(LONGITUDES) {
            axes.swap(0, 1);
        }
        Self {
            axes,
            label: None,
            ..self
        }
    }

    /// Whether there is a longitude with no latitude, which gives no distances.
    pub fn lacks_latitude(&self, table: &Table) -> bool {
        matches!(self.axes[..], [only] if table.headings()[only].is(LONGITUDES))
    }

    /// The columns that tell locations apart.
    pub fn keys(&self) -> Vec<usize> {
        let own = self.label.map_or(self.axes.clone(), |label| vec![label]);
        own.into_iter()
            .chain(self.floor)
            .chain(self.building)
            .collect()
    }

    pub fn all(&self) -> Vec<usize> {
        [&self.keys()[..], &self.axes].concat()
    }

    /// Each row's place, and what was assumed. There are no rows if there are no columns.
    pub fn read(&self, table: &Table) -> Result<(Vec<Place>, Vec<String>)> {
        let texts = [
            self.label,
            self.floor,
            self.building,
            self.axes.first().copied(),
        ];
        let numbers = Vec::from_iter(self.axes.iter().map(|&column| (column, Content::Anything)));
        if self.all().is_empty() {
            return Ok(Default::default());
        }
        let cells = table.read(&numbers, &Vec::from_iter(texts.into_iter().flatten()))?;
        let mut labels = cells.labels.iter();
        let [label, floor, building, first] =
            texts.map(|column| column.and_then(|_| labels.next()));
        let mut summaries = Vec::new();
        for labels in [label, first].into_iter().flatten() {
            let words = labels.distinct.iter().enumerate();
            for (number, _) in words.filter(|own| SUMMARIES.contains(&label_key(own.1).as_str())) {
                let rows = Vec::from_iter(
                    (0..labels.rows.len()).filter(|&row| labels.rows[row] == number),
                );
                summaries.extend(rows.iter().filter(|_| rows.len() == 1));
            }
        }
        let place = |row: usize| {
            let [label, floor, building] = [label, floor, building]
                .map(|own| own.map_or(String::new(), |own| own.distinct[own.rows[row]].clone()));
            Place {
                label,
                floor,
                building,
                point: [0, 1, 2].map(|axis| {
                    cells
                        .numbers
                        .get(axis)
                        .map_or(f64::NAN, |own| own[row] + 0.0)
                }),
                is_summary: summaries.contains(&row),
            }
        };
        let places = (0..cells.labels[0].rows.len()).map(place).collect();
        Ok((places, cells.notes))
    }
}
