//! Lists of spheres, as YASF, FracVAL, MSTM and CELES keep them.

use super::unit::{Unit, is_named};
use super::{column_named, full_columns, optics};
use num_complex::Complex64;
use scicube_formats::table::{Heading, Table, is_text, of_bytes};
use scicube_formats::{Error, Result, input, limits, text};
use scicube_formats::{excerpt, refuse};
use std::collections::HashMap;
use std::path::Path;
use std::str::FromStr;

/// The names of each role. The first five are lengths.
const ROLES: [&[&str]; 8] = [
    &["x", "posx", "xpos"],
    &["y", "posy", "ypos"],
    &["z", "posz", "zpos"],
    &["r", "radius", "radii", "rad", "a"],
    &["d", "diameter"],
    &["material", "mat", "materialid", "materialindex"],
    optics::N,
    optics::K,
];
const RADIUS: usize = 3;
const DIAMETER: usize = 4;
const INDEX: usize = 6;

/// The role of each column in turn, parsed from `r,x,y,z,n,k`.
///
/// The roles are `x`, `y`, `z`, `r` or the diameter `d`, `material`, `n` and `k`; `_` skips a column.
#[derive(Clone, Debug)]
pub struct SphereColumns {
    /// For each role.
    columns: [Option<usize>; ROLES.len()],
    /// Whether the columns of n and k hold the parts of the permittivity.
    is_permittivity: bool,
}

impl FromStr for SphereColumns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut columns = [None; ROLES.len()];
        for (column, name) in text
            .split(',')
            .enumerate()
            .filter(|(_, name)| name.trim() != "_")
        {
            let Some(role) = ROLES
                .iter()
                .position(|names| names.contains(&Heading::new(name).key.as_str()))
            else {
                refuse!(
                    "`{}` is not one of x, y, z, r, d, material, n, k and _",
                    excerpt(name)
                );
            };
            if columns[role].replace(column).is_some() {
                refuse!("`{name}` is given twice");
            }
        }
        Self::checked(columns)
    }
}

impl SphereColumns {
    fn checked(columns: [Option<usize>; ROLES.len()]) -> Result<Self> {
        match columns.map(|column| column.is_some()) {
            [x, y, z, ..] if !(x && y && z) => refuse!("the columns must include x, y and z"),
            [.., false, true] => refuse!("a column k needs a column n"),
            _ => Ok(Self {
                columns,
                is_permittivity: false,
            }),
        }
    }

    fn of(table: &Table, has_brackets: bool) -> Result<Self> {
        let width = table.headings().len();
        if !table.is_positional() {
            let mut columns = [None; ROLES.len()];
            for (column, names) in columns.iter_mut().zip(ROLES) {
                *column = column_named(table, names)?;
            }
            if columns[..RADIUS].contains(&None)
                || (width > 3 && columns[RADIUS].or(columns[DIAMETER]).is_none())
            {
                refuse!(
                    "the header does not name x, y, z and r; give the columns' order with --sphere-columns, as in x,y,z,r"
                );
            }
            let permittivity = optics::permittivity_columns(table)?;
            let used = Vec::from_iter(
                columns
                    .iter()
                    .flatten()
                    .copied()
                    .chain(permittivity.into_iter().flatten()),
            );
            let permittivity = permittivity.filter(|_| columns[INDEX + 1].is_none());
            if let Some(parts) = permittivity {
                columns[INDEX..].copy_from_slice(&parts.map(Some));
            }
            let cure = "give each column's role with --sphere-columns, as in x,y,z,r,n,k, with _ for one to ignore";
            optics::check_unused(table, &used, columns[INDEX].is_some(), cure)?;
            return Ok(Self {
                is_permittivity: permittivity.is_some(),
                ..Self::checked(columns)?
            });
        }
        match width {
            3 => "x,y,z",
            4 => "x,y,z,r",
            5 if !has_brackets => "x,y,z,r,material",
            6 if has_brackets => "x,y,z,r,n,k",
            6 => {
                let (columns, _) = full_columns(table, &[0, 1, 2, 3])?;
                let fits = |may_nest| [0, 3].map(|radius| could_be_radii(&columns, radius, may_nest));
                let apart = fits(false);
                match if apart == [false; 2] { fits(true) } else { apart } {
                    [true, false] => "r,x,y,z,n,k",
                    [false, true] => "x,y,z,r,n,k",
                    _ => refuse!("cannot tell whether the radius is the first of the six columns or the fourth; add --sphere-columns r,x,y,z,n,k (CELES) or x,y,z,r,n,k"),
                }
            }
            _ => refuse!("has {width} columns and no header; give their order with --sphere-columns, as in x,y,z,r"),
        }
        .parse()
    }
}

/// Whether this one of four columns is positive, and leaves the first spheres apart, or perhaps inside each other.
fn could_be_radii(columns: &[Vec<f64>], radius: usize, may_nest: bool) -> bool {
    let radii = &columns[radius];
    let rows = columns[radius].len().min(limits::LAYOUT_LINES);
    let are_apart = |a: usize, b: usize| {
        let squares = (0..4)
            .filter(|&column| column != radius)
            .map(|column| (columns[column][a] - columns[column][b]).powi(2));
        let apart = squares.sum::<f64>().sqrt();
        apart > 0.9 * (radii[a] + radii[b])
            || (may_nest && 0.9 * apart < (radii[a] - radii[b]).abs())
    };
    radii.iter().all(|&radius| radius > 0.0) && (0..rows).all(|a| (0..a).all(|b| are_apart(a, b)))
}

/// The spheres of one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spheres {
    /// x, y and z of each.
    pub centres: Vec<[f64; 3]>,
    /// Positive; 1 where the file has none.
    pub radii: Vec<f64>,
    /// The number of each one's material: its place in `indices`, if there are any.
    pub materials: Vec<usize>,
    /// The distinct values of n + ik in the file, if it has them.
    pub indices: Vec<Complex64>,
    /// Whether the file says what each one is made of.
    pub has_materials: bool,
    /// How the file was read.
    pub notes: Vec<String>,
}

/// Reads spheres. Lengths whose header states a unit are converted to `unit`.
///
/// # Errors
/// If the file is unreadable, its columns are ambiguous, or a radius or a material's number is impossible.
pub fn read_spheres(path: &Path, columns: Option<&SphereColumns>, unit: Unit) -> Result<Spheres> {
    let is_known = |key: &str| ROLES[..=RADIUS].iter().any(|names| is_named(key, names));
    let read = || {
        let bytes = input::bytes(path)?;
        let opened = is_text(&bytes).then(|| input::text(&bytes)).transpose()?;
        let opened = opened.and_then(|text| without_brackets(&text));
        let has_brackets = opened.is_some();
        let table = of_bytes(opened.map_or(bytes, String::into_bytes), &is_known)?;
        spheres(&table, columns, has_brackets, unit)
    };
    read().map_err(|error| error.in_file(path))
}

impl Spheres {
    /// The spheres in a table that is in memory.
    ///
    /// # Errors
    /// As [`read_spheres`].
    pub fn of_table(table: &Table, columns: Option<&SphereColumns>, unit: Unit) -> Result<Self> {
        spheres(table, columns, false, unit)
    }
}

fn spheres(
    table: &Table,
    columns: Option<&SphereColumns>,
    has_brackets: bool,
    unit: Unit,
) -> Result<Spheres> {
    match columns {
        None => read(table, &SphereColumns::of(table, has_brackets)?, unit),
        Some(columns) => read(table, columns, unit),
    }
}

/// MSTM's rows end in `(n,k)`, and part their numbers by commas or blanks alike.
fn without_brackets(text: &str) -> Option<String> {
    let has_index = |line: &str| {
        let is_row = line
            .trim_start()
            .starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
        // One number in brackets is how a spreadsheet may show a negative one.
        let inside = line.split(['(', ')']).nth(1).unwrap_or_default();
        is_row && inside.contains(',')
    };
    text.split(text::LINE_ENDS)
        .any(has_index)
        .then(|| text.replace(['(', ')', ','], " "))
}

fn read(table: &Table, choice: &SphereColumns, unit: Unit) -> Result<Spheres> {
    let headings = table.headings();
    let (roles, columns): (Vec<_>, Vec<_>) = choice
        .columns
        .iter()
        .enumerate()
        .filter_map(|(role, column)| Some((role, (*column)?)))
        .unzip();
    if let Some(column) = columns
        .iter()
        .max()
        .filter(|&&column| column >= headings.len())
    {
        refuse!(
            "has {} columns, but --sphere-columns names {}",
            headings.len(),
            column + 1
        );
    }
    let (numbers, mut notes) = full_columns(table, &columns)?;
    let (mut values, mut order) = (ROLES.map(|_| None), vec!["_"; headings.len()]);
    let (mut is_converted, mut is_unstated) = (false, false);
    for ((role, column), mut numbers) in roles.into_iter().zip(columns).zip(numbers) {
        if role <= DIAMETER {
            let own = Unit::stated(&headings[column], ROLES[role])?;
            let factor = own.map_or(1.0, |own| own.over(unit));
            numbers.iter_mut().for_each(|length| *length *= factor);
            is_converted |= factor != 1.0;
            is_unstated |= own.is_none();
        }
        (values[role], order[column]) = (Some(numbers), ROLES[role][0]);
    }
    if is_converted {
        if is_unstated {
            refuse!(
                "only some of the lengths state their unit, and it is not {unit}; state it for all, or give it as --unit"
            );
        }
        notes.push(format!("the lengths are converted to {unit}"));
    }
    let [Some(x), Some(y), Some(z), radii, diameters, materials, n, k] = values else {
        refuse!("the columns must include x, y and z");
    };
    let [n, k] = match (n, k) {
        (Some(real), Some(imaginary)) if choice.is_permittivity => {
            optics::index_of_permittivity(&real, &imaginary).map(Some)
        }
        (n, k) => [n, k],
    };
    let radii = radii
        .or(diameters.map(|diameters| diameters.iter().map(|diameter| 0.5 * diameter).collect()));
    notes.push(format!(
        "{} sphere{}, with the columns {}{}",
        x.len(),
        if x.len() == 1 { "" } else { "s" },
        order.join(","),
        if radii.is_none() {
            " and a radius of 1"
        } else {
            ""
        }
    ));
    let radii = radii.unwrap_or_else(|| vec![1.0; x.len()]);
    if let Some(row) = radii.iter().position(|&radius| radius <= 0.0) {
        refuse!(
            "the radius of sphere {row}, counting from 0, is {}; if the radius comes first, as in CELES and MSTM 3, start --sphere-columns with r,x,y,z",
            radii[row]
        );
    }
    let has_materials = n.is_some() || materials.is_some();
    let (materials, indices) = match (n, materials) {
        (Some(n), _) => distinct(
            (0..n.len()).map(|row| Complex64::new(n[row], k.as_ref().map_or(0.0, |k| k[row]))),
        ),
        (None, Some(numbers)) => (material_numbers(&numbers)?, Vec::new()),
        (None, None) => (vec![0; x.len()], Vec::new()),
    };
    Ok(Spheres {
        centres: (0..x.len()).map(|row| [x[row], y[row], z[row]]).collect(),
        radii,
        materials,
        indices,
        has_materials,
        notes,
    })
}

fn material_numbers(numbers: &[f64]) -> Result<Vec<usize>> {
    if let Some(row) = numbers
        .iter()
        .position(|&number| number < 0.0 || number.fract() != 0.0)
    {
        refuse!(
            "the material of sphere {row}, counting from 0, is {}, not a whole number from 0; name the columns with --sphere-columns",
            numbers[row]
        );
    }
    Ok(numbers.iter().map(|&number| number as usize).collect())
}

/// Each index's place among the distinct ones, and those.
pub(super) fn distinct(all: impl Iterator<Item = Complex64>) -> (Vec<usize>, Vec<Complex64>) {
    let (mut indices, mut known) = (Vec::new(), HashMap::new());
    let place = |index: Complex64| {
        *known
            .entry([index.re, index.im].map(f64::to_bits))
            .or_insert_with(|| {
                indices.push(index);
                indices.len() - 1
            })
    };
    (all.map(place).collect(), indices)
}
