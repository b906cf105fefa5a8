//! Tables of points, of directions, and of every material's index.

use super::material::WAVELENGTH;
use super::unit::{Unit, is_named};
use super::{column_named, full_columns, optics};
use num_complex::Complex64;
use scicube_formats::Result;
use scicube_formats::refuse;
use scicube_formats::table::{Table, with_file};
use std::path::Path;

const POINT: [&[&str]; 3] = [&["x"], &["y"], &["z"]];
const DIRECTION: [&[&str]; 2] = [
    &["theta", "thetadeg", "thetarad", "polar", "θ"],
    &["phi", "phideg", "phirad", "azimuth", "φ"],
];
const HOST: &[&str] = &["nmedium", "nhost", "medium", "host"];

/// The rows of these columns, by name or in order, each times the factor of its column.
fn rows<const N: usize>(
    table: &Table,
    roles: [&[&str]; N],
    factor: impl Fn(usize, &[&str]) -> Result<f64>,
) -> Result<Vec<[f64; N]>> {
    let (mut columns, mut factors) = ([0; N], [1.0; N]);
    for (role, names) in roles.into_iter().enumerate() {
        let in_order = (table.is_positional() && table.headings().len() == N).then_some(role);
        let Some(column) = in_order.or(column_named(table, names)?) else {
            refuse!(
                "needs the {N} columns {}",
                roles.map(|names| names[0]).join(", ")
            );
        };
        (columns[role], factors[role]) = (column, factor(column, names)?);
    }
    let (numbers, _) = full_columns(table, &columns)?;
    Ok((0..numbers[0].len())
        .map(|row| std::array::from_fn(|role| numbers[role][row] * factors[role]))
        .collect())
}

fn length_factor(table: &Table, column: usize, names: &[&str], unit: Unit) -> Result<f64> {
    Ok(Unit::stated(&table.headings()[column], names)?.map_or(1.0, |own| own.over(unit)))
}

/// Reads the columns x, y and z, converting to `unit` if the header states another.
///
/// # Errors
/// If the file is unreadable, or a column or an entry is missing.
pub fn read_points(path: &Path, unit: Unit) -> Result<Vec<[f64; 3]>> {
    let is_known = |key: &str| POINT.iter().any(|names| is_named(key, names));
    with_file(path, &is_known, |table| {
        rows(table, POINT, |column, names| {
            length_factor(table, column, names, unit)
        })
    })
}

/// Reads the columns theta and phi in degrees, converting if the header states `(rad)`.
///
/// # Errors
/// If the file is unreadable, or a column or an entry is missing.
pub fn read_directions(path: &Path) -> Result<Vec<[f64; 2]>> {
    let is_known = |key: &str| DIRECTION.iter().any(|names| names.contains(&key));
    with_file(path, &is_known, |table| {
        let in_radians = |column: usize| {
            let heading = &table.headings()[column];
            heading.unit.to_lowercase().starts_with("rad") || heading.key.ends_with("rad")
        };
        rows(table, DIRECTION, |column, _| {
            Ok(if in_radians(column) {
                1f64.to_degrees()
            } else {
                1.0
            })
        })
    })
}

/// One row of a table of indices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Indices {
    /// In vacuum.
    pub wavelength: f64,
    /// The host's index, if the table has that column.
    pub host: Option<f64>,
    /// n + ik of each material.
    pub materials: Vec<Complex64>,
}

/// Reads the columns `wavelength`, `n_medium`, `n0`, `k0`, `n1`, `k1` and so on.
///
/// # Errors
/// If the file is unreadable, or a column or an entry is missing.
pub fn read_indices(path: &Path, unit: Unit) -> Result<Vec<Indices>> {
    with_file(path, &|key| is_named(key, WAVELENGTH), |table| {
        let width = table.headings().len();
        let (wavelength, host, pairs) = if table.is_positional() {
            (
                Some(0).filter(|_| width % 2 == 0),
                Some(1),
                Vec::from_iter(2..width),
            )
        } else {
            (
                column_named(table, WAVELENGTH)?,
                column_named(table, HOST)?,
                named_pairs(table)?,
            )
        };
        let Some(wavelength) = wavelength.filter(|_| !pairs.is_empty()) else {
            refuse!(
                "needs the columns wavelength, n_medium, n0, k0, and n1, k1 and so on for more materials"
            );
        };
        let used = Vec::from_iter(
            [wavelength]
                .into_iter()
                .chain(pairs.iter().copied())
                .chain(host),
        );
        optics::check_unused(
            table,
            &used,
            true,
            "name the columns wavelength, n_medium, n0, k0 and so on, or leave it out",
        )?;
        let factor = length_factor(table, wavelength, WAVELENGTH, unit)?;
        let (numbers, _) = full_columns(table, &used)?;
        let row = |row: usize| Indices {
            wavelength: numbers[0][row] * factor,
            host: host.map(|_| numbers[pairs.len() + 1][row]),
            materials: numbers[1..=pairs.len()]
                .chunks(2)
                .map(|pair| Complex64::new(pair[0][row], pair[1][row]))
                .collect(),
        };
        Ok((0..numbers[0].len()).map(row).collect())
    })
}

/// The columns of n and k for each material in turn.
fn named_pairs(table: &Table) -> Result<Vec<usize>> {
    let mut pairs = Vec::new();
    loop {
        let number = pairs.len() / 2;
        let find = |part: &str| {
            column_named(
                table,
                &[&format!("{part}{number}"), part][..if number == 0 { 2 } else { 1 }],
            )
        };
        match (find("n")?, find("k")?.or(find("kappa")?)) {
            (Some(n), Some(k)) => pairs.extend([n, k]),
            (None, None) => return Ok(pairs),
            _ => refuse!("needs both n{number} and k{number}"),
        }
    }
}
