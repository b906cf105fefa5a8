//! A refractive index against wavelength, from refractiveindex.info or a table.

use super::curve::Curve;
use super::unit::{Unit, is_named};
use super::{column_named, full_columns, optics, record};
use num_complex::Complex64;
use scicube_formats::refuse;
use scicube_formats::table::{Heading, Table, is_text, of_bytes};
use scicube_formats::{Error, Result, input, text};
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(super) const WAVELENGTH: &[&str] = &["wavelength", "w", "wl", "lambda", "λ"];
const WAVENUMBER: &[&str] = &["wavenumber"];
const ENERGY: &[&str] = &[
    "energy",
    "photonenergy",
    "e",
    "ev",
    "energyev",
    "eev",
    "photonenergyev",
];
const FREQUENCY: &[&str] = &[
    "frequency",
    "freq",
    "f",
    "thz",
    "frequencythz",
    "freqthz",
    "fthz",
];
/// hc in eV·µm, and c in µm·THz.
const PLANCK_LIGHT: f64 = 1.239_841_984_332_003;
const LIGHT_SPEED: f64 = 299.792_458;

/// What the first column of a table of n and k holds, parsed from a [`Unit`], `1/cm`, `eV` or `THz`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Axis {
    /// Wavelengths in vacuum.
    Wavelength(Unit),
    /// Wavenumbers in 1/cm.
    Wavenumber,
    /// A photon's energy in eV.
    Energy,
    /// Frequencies in THz.
    Frequency,
}

impl Axis {
    /// The wavelength in µm.
    fn wavelength(self, value: f64) -> f64 {
        match self {
            Self::Wavelength(unit) => value * unit.over(Unit::MICROMETRE),
            Self::Wavenumber => 1e4 / value,
            Self::Energy => PLANCK_LIGHT / value,
            Self::Frequency => LIGHT_SPEED / value,
        }
    }
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "1/cm" | "1 / cm" | "cm-1" | "cm^-1" | "cm⁻¹" => Ok(Self::Wavenumber),
            "ev" => Ok(Self::Energy),
            "thz" => Ok(Self::Frequency),
            _ => text
                .parse()
                .map(Self::Wavelength)
                .map_err(|error| Error::bad_input(format!("{error}, or 1/cm, eV or THz"))),
        }
    }
}

/// A material's refractive index.
#[derive(Clone, Debug)]
pub struct Material {
    path: PathBuf,
    n: Curve,
    k: Option<Curve>,
    /// Whether nothing said what a table's first column holds.
    is_axis_assumed: bool,
}

impl Material {
    /// Reads a refractiveindex.info record, or a table of wavelength, n and k or the permittivity. `axis` overrides
    /// the unit in a table's header; with neither, it is µm.
    ///
    /// # Errors
    /// If the file is unreadable or damaged, or gives no n.
    pub fn read(path: &Path, axis: Option<Axis>) -> Result<Self> {
        let read = || {
            let (bytes, mut is_axis_assumed) = (input::bytes(path)?, false);
            let mut table = |bytes: &[u8]| {
                let is_known = |key: &str| {
                    is_named(key, WAVELENGTH) || is_named(key, WAVENUMBER) || key == "energy"
                };
                table_curves(
                    &of_bytes(bytes.to_vec(), &is_known)?,
                    axis,
                    &mut is_axis_assumed,
                )
            };
            let text = if is_text(&bytes) {
                input::text(&bytes)?
            } else {
                "".into()
            };
            let parts = if text
                .split(text::LINE_ENDS)
                .any(|line| line.starts_with("DATA"))
            {
                record::curves(&text)?
            } else if let Some(start) = second_table(&text) {
                vec![
                    table(text[..start].as_bytes())?,
                    table(text[start..].as_bytes())?,
                ]
            } else {
                vec![table(&bytes)?]
            };
            let (n, k): (Vec<_>, Vec<_>) = parts.into_iter().map(|[n, k]| (n, k)).unzip();
            let (mut n, mut k) = (n.into_iter().flatten(), k.into_iter().flatten());
            match (n.next(), n.next(), k.next(), k.next()) {
                (Some(n), None, k, None) => Ok(Self {
                    path: path.to_owned(),
                    n,
                    k,
                    is_axis_assumed,
                }),
                (None, ..) => {
                    refuse!("gives no n; it needs a formula, or the columns wavelength, n and k")
                }
                _ => refuse!("gives n or k twice"),
            }
        };
        read().map_err(|error| error.in_file(path))
    }

    /// n + ik at a wavelength in vacuum, linear between the rows of a table.
    ///
    /// # Errors
    /// If the wavelength is outside the range of n or of k.
    pub fn index(&self, wavelength: f64, unit: Unit) -> Result<Complex64> {
        let w = wavelength * unit.over(Unit::MICROMETRE);
        let index = || {
            Ok(Complex64::new(
                self.n.at(w, "n")?,
                self.k.as_ref().map_or(Ok(0.0), |k| k.at(w, "k"))?,
            ))
        };
        let hint = if self.is_axis_assumed {
            "; if its first column is not in µm, add --material-unit"
        } else {
            ""
        };
        index()
            .map_err(|error: Error| Error::bad_input(format!("{error}{hint}")).in_file(&self.path))
    }
}

/// Where `wl,k` starts, below the `wl,n` of the database's CSV files.
fn second_table(text: &str) -> Option<usize> {
    let is_header = |line: &str| Heading::new(line).key == "wlk";
    let above: usize = text
        .split_inclusive(text::LINE_ENDS)
        .take_while(|line| !is_header(line))
        .map(str::len)
        .sum();
    Some(above).filter(|&above| above > 0 && above < text.len())
}

fn table_curves(
    table: &Table,
    axis: Option<Axis>,
    is_axis_assumed: &mut bool,
) -> Result<[Option<Curve>; 2]> {
    let headings = table.headings();
    let width = headings.len();
    let of_axes = [
        (column_named(table, WAVELENGTH)?, None),
        (column_named(table, WAVENUMBER)?, Some(Axis::Wavenumber)),
        (column_named(table, ENERGY)?, Some(Axis::Energy)),
        (column_named(table, FREQUENCY)?, Some(Axis::Frequency)),
    ];
    let (first, n, k) = match width {
        2 | 3 if table.is_positional() => {
            (Some((0, None)), Some(1), Some(2).filter(|_| width == 3))
        }
        _ => (
            of_axes
                .iter()
                .find_map(|&(column, axis)| Some((column?, axis))),
            column_named(table, optics::N)?,
            column_named(table, optics::K)?,
        ),
    };
    let permittivity = optics::permittivity_columns(table)?;
    let Some((first, implied)) = first.filter(|_| n.or(k).is_some() || permittivity.is_some())
    else {
        refuse!(
            "is not a refractiveindex.info record with DATA, or a table with the columns wavelength, n and k"
        );
    };
    // A column of another name may be the k that would be missed.
    if k.is_none() && permittivity.is_none() {
        let used = Vec::from_iter(
            of_axes
                .iter()
                .filter_map(|own| own.0)
                .chain([first])
                .chain(n),
        );
        optics::check_unused(
            table,
            &used,
            true,
            "name the columns wavelength, n and k, or leave it out",
        )?;
    }
    let stated = || match &headings[first] {
        heading if !heading.unit.is_empty() => heading.unit.parse().map(Some),
        heading if implied == Some(Axis::Frequency) && !heading.key.ends_with("thz") => {
            refuse!(
                "column {} has no unit; if it is in THz, add --material-unit THz",
                table.label(first)
            )
        }
        _ if implied.is_some() => Ok(implied),
        heading => Ok(Unit::stated(heading, WAVELENGTH)?.map(Axis::Wavelength)),
    };
    let axis = axis.map_or_else(stated, |axis| Ok(Some(axis)))?;
    *is_axis_assumed = axis.is_none();
    let axis = axis.unwrap_or(Axis::Wavelength(Unit::MICROMETRE));
    let read = |column: usize| Ok::<_, Error>(full_columns(table, &[column])?.0.remove(0));
    let wavelengths = Vec::from_iter(read(first)?.into_iter().map(|value| axis.wavelength(value)));
    let [n, k] = match permittivity.filter(|_| n.is_none() || k.is_none()) {
        Some([real, imaginary]) => {
            optics::index_of_permittivity(&read(real)?, &read(imaginary)?).map(Some)
        }
        None => [n.map(read).transpose()?, k.map(read).transpose()?],
    };
    let curve = |values: Option<Vec<f64>>| {
        values
            .map(|values| Curve::table(&wavelengths, &values))
            .transpose()
    };
    Ok([curve(n)?, curve(k)?])
}
