//! Tables with a row for each location, or for each sensor.

use super::layout::numbered;
use super::places::{LABELS, are_degrees, axes, is_axis};
use super::{named, point, rows};
use scicube_formats::table::{Table, label_key, with_file};
use scicube_formats::{Result, excerpt, refuse};
use std::collections::HashMap;
use std::path::Path;

const PRIORS: &[&str] = &["prior", "probability", "weight"];
const COSTS: &[&str] = &["cost", "price"];
const SENSOR_NAMES: &[&str] = &["name", "sensor", "bssid", "mac", "id"];
const DEVICES: &[&str] = &["device", "group"];

/// Locations and their priors, or sensors and their costs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sites {
    /// x, y and z; a coordinate that the file lacks is 0.
    pub positions: Option<Vec<[f64; 3]>>,
    /// Whether x and y are longitude and latitude.
    pub in_degrees: bool,
    /// The priors or the costs.
    pub weights: Option<Vec<f64>>,
    /// Each sensor's device.
    pub devices: Option<Vec<usize>>,
    /// Empty if the file has none.
    pub names: Vec<String>,
    /// What was assumed.
    pub notes: Vec<String>,
}

impl Sites {
    /// With a row for each of these names, in their order; or as it is, if it has none of them.
    ///
    /// # Errors
    /// If it has some of the names, but not each of them once.
    pub fn in_order_of(mut self, names: &[String]) -> Result<Self> {
        let mut rows = HashMap::<_, Vec<_>>::new();
        for (row, name) in self.names.iter().enumerate() {
            rows.entry(label_key(name)).or_default().push(row);
        }
        let found = Vec::from_iter(names.iter().map(|name| rows.get(&label_key(name))));
        if found.iter().all(Option::is_none) {
            if !names.is_empty() && !self.names.is_empty() {
                self.notes
                    .push("its names are not the map's, so its rows are taken in order".to_owned());
            }
            return Ok(self);
        }
        let row = |(name, rows): (&String, Option<&Vec<usize>>)| match rows.map(Vec::as_slice) {
            Some(&[row]) => Ok(row),
            _ => refuse!("needs one row for `{}`", excerpt(name)),
        };
        let order: Vec<_> = names.iter().zip(found).map(row).collect::<Result<_>>()?;
        fn reordered<T: Copy>(list: Option<Vec<T>>, order: &[usize]) -> Option<Vec<T>> {
            list.map(|list| order.iter().map(|&row| list[row]).collect())
        }
        self.positions = reordered(self.positions, &order);
        self.weights = reordered(self.weights, &order);
        self.devices = reordered(self.devices, &order);
        self.names = names.to_vec();
        Ok(self)
    }
}

/// Reads columns of a name, `x`, `y`, `z`, `prior` or `cost`, and `device`, any of which may be absent.
/// With no header, two columns are x and y; for `sensors`, three are x, y and the cost.
///
/// # Errors
/// If the file is unreadable, or its columns could be read in two ways.
pub fn read_sites(path: &Path, are_sensors: bool) -> Result<Sites> {
    let is_known = |key: &str| {
        is_axis(key)
            || [PRIORS, COSTS, DEVICES, SENSOR_NAMES]
                .iter()
                .any(|own| own.contains(&key))
    };
    with_file(path, &is_known, |table| sites(table, are_sensors))
}

fn sites(table: &Table, are_sensors: bool) -> Result<Sites> {
    let (weights, names) = match are_sensors {
        true => (COSTS, SENSOR_NAMES.to_vec()),
        false => (PRIORS, [LABELS, &["name"]].concat()),
    };
    let (axes, weight) = match table.headings().len() {
        _ if !table.is_positional() => (axes(table), named(table, weights)),
        2 => (vec![0, 1], None),
        3 if are_sensors => (vec![0, 1], Some(2)),
        4 if !are_sensors => (vec![0, 1, 2], Some(3)),
        _ => (Vec::new(), None),
    };
    let (name, device) = (
        named(table, &names),
        named(table, DEVICES).filter(|_| are_sensors),
    );
    if axes.is_empty() && weight.is_none() && device.is_none() {
        refuse!(
            "needs a header that names its columns: x, y, z and {}, or some of those",
            weights[0]
        );
    }
    let numeric = Vec::from_iter(axes.iter().copied().chain(weight));
    let rows = rows(table, &numeric)?;
    let positions = Vec::from_iter(rows.iter().map(|row| point(&row[..axes.len()])));
    let is_unused =
        |column: &usize| !numeric.contains(column) && ![name, device].contains(&Some(*column));
    let unused = Vec::from_iter(
        table
            .data_columns()
            .into_iter()
            .filter(is_unused)
            .map(|own| table.label(own)),
    );
    let [names, devices] =
        [name, device].map(|column| column.map(|own| table.labels(own)).transpose());
    Ok(Sites {
        notes: Vec::from_iter(
            (!unused.is_empty())
                .then(|| format!("these columns are not used: {}", unused.join(", "))),
        ),
        in_degrees: are_degrees(table, &axes, positions.iter().copied()),
        positions: (!axes.is_empty()).then_some(positions),
        weights: weight.map(|_| rows.iter().map(|row| row[axes.len()]).collect()),
        devices: devices?.map(|own| numbered(own.iter())),
        names: names?
            .iter()
            .flat_map(|own| own.iter())
            .map(str::to_owned)
            .collect(),
    })
}
