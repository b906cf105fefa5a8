//! What a map's files call its sensors and locations, and where they had them.

use super::places::{Place, PlaceColumns, floor_number};
use crate::Truth;
use scicube_formats::table::label_key;
use scicube_formats::{Result, excerpt, refuse};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// What a map's files call things, and where they had them, so that readings may do likewise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SensorColumns {
    pub(super) names: Vec<String>,
    /// Each sensor's column, of `width`.
    pub(super) places: Vec<usize>,
    pub(super) width: usize,
    /// For readings with no header.
    pub(super) place_columns: PlaceColumns,
    /// Each location's name; none if they have only numbers.
    pub(super) labels: Vec<String>,
    /// The key and the height of each floor, if heights come from floors.
    pub(super) floors: Vec<(String, f64)>,
    pub(super) floor_height: f64,
    pub(super) in_degrees: bool,
    /// Whether places have an x alone.
    pub(super) is_line: bool,
}

impl SensorColumns {
    /// A column for each of `count` sensors, in order, with these names or none.
    pub fn new(count: usize, names: Vec<String>) -> Self {
        Self::default().with_sensors(count, names)
    }

    /// With these sensors, in order, unless they are the ones that it has.
    pub fn with_sensors(self, count: usize, names: Vec<String>) -> Self {
        if self.places.len() == count && self.names == names {
            return self;
        }
        Self {
            names,
            places: (0..count).collect(),
            width: count,
            place_columns: PlaceColumns::default(),
            ..self
        }
    }

    /// How readings can give their true places: by these names of the locations, or by coordinates
    /// that are in degrees if the map's are.
    pub fn with_places(self, labels: Vec<String>, in_degrees: bool) -> Self {
        Self {
            labels,
            in_degrees,
            ..self
        }
    }

    /// The sensors' names; empty if they have none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The sensors with these names, or numbers from 0. A number that can be one is not taken for a name.
    ///
    /// # Errors
    /// If a name is no sensor's, or several sensors'.
    pub fn find(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let keys = Vec::from_iter(self.names.iter().map(|name| label_key(name)));
        let find = |name: &String| {
            let number = name.trim().parse::<usize>().ok();
            let among = |names: &[String], name: &str| {
                Vec::from_iter((0..names.len()).filter(|&own| names[own] == name))
            };
            match (
                number,
                &among(&self.names, name)[..],
                &among(&keys, &label_key(name))[..],
            ) {
                (Some(number), ..) if number < self.places.len() => Ok(number),
                (_, &[sensor], _) | (_, _, &[sensor]) | (Some(sensor), _, []) => Ok(sensor),
                (_, _, []) if self.names.is_empty() => {
                    refuse!(
                        "the sensors have no names, so `{}` must be a number from 0",
                        excerpt(name)
                    )
                }
                (_, _, []) => refuse!(
                    "there is no sensor `{}`: they are named {}",
                    excerpt(name),
                    excerpt(&self.names.join(", "))
                ),
                _ => refuse!(
                    "several sensors are named `{}`: give its number",
                    excerpt(name)
                ),
            }
        };
        wanted.iter().map(find).collect()
    }

    /// Each sensor's device, which is its name up to the last `separator`.
    ///
    /// # Errors
    /// If no name has the separator.
    pub fn devices(&self, separator: &str) -> Result<Vec<usize>> {
        if separator.is_empty() || !self.names.iter().any(|name| name.contains(separator)) {
            refuse!(
                "no sensor's name has the separator `{}`",
                excerpt(separator)
            );
        }
        let names = self
            .names
            .iter()
            .map(|name| name.rsplit_once(separator).map_or(&name[..], |own| own.0));
        Ok(numbered(names))
    }

    /// The number of each location that has a name, by its key.
    fn locations(&self) -> HashMap<String, usize> {
        self.labels
            .iter()
            .map(|label| label_key(label))
            .zip(0..)
            .collect()
    }

    /// A place's x, y and z, with NaN for a height that is not known.
    pub(super) fn position(&self, place: &Place) -> [f64; 3] {
        if self.floors.is_empty() {
            return place.point;
        }
        let [x, y, _] = place.point;
        let key = label_key(&place.floor);
        let known = self.floors.iter().find(|own| own.0 == key).map(|own| own.1);
        let height = known.or_else(|| Some(floor_number(&key)? * self.floor_height));
        [x, y, height.unwrap_or(f64::NAN)]
    }

    /// Labels are left aside if none of them is a location's name, since they then name something else.
    pub(super) fn truths(&self, places: &[Place], in_degrees: bool) -> Vec<Option<Truth>> {
        let locations = self.locations();
        let location = |place: &Place| {
            locations
                .get(&label_key(&place.name()))
                .copied()
                .filter(|_| !place.label.is_empty())
        };
        let has_labels = places.iter().any(|place| location(place).is_some());
        let truth = |place: &Place| {
            let [x, y, z] = self.position(place);
            let y = if self.is_line { 0.0 } else { y };
            let is_known = in_degrees == self.in_degrees && !(in_degrees && place.lacks_fix());
            let position = (is_known && x.is_finite() && y.is_finite()).then_some([x, y, z]);
            (position.is_some() || (has_labels && !place.label.is_empty())).then(|| Truth {
                location: location(place),
                position,
            })
        };
        places.iter().map(truth).collect()
    }
}

/// Equal names get one number, in order of first appearance. Each empty one gets its own.
pub(super) fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut seen = HashMap::new();
    let number = |(row, name): (usize, &str)| {
        let next = seen.len();
        *seen
            .entry((label_key(name), name.is_empty().then_some(row)))
            .or_insert(next)
    };
    names.enumerate().map(number).collect()
}
