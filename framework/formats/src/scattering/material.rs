//! A refractive index against wavelength, from refractiveindex.info or a table.

use super::curve::Curve;
use super::unit::{Unit, is_named};
use super::{column_named, full_columns, record};
use crate::error::refuse;
use crate::table::{Heading, Table, with_table};
use crate::{Error, Result, input, npy, text};
use num_complex::Complex64;
use std::path::{Path, PathBuf};
use std::str::FromStr;

pub(super) const WAVELENGTH: &[&str] = &["wavelength", "w", "wl", "lambda", "λ"];
const WAVENUMBER: &[&str] = &["wavenumber"];

/// What the first column of a table of n and k holds, parsed from a [`Unit`] or `1/cm`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Axis {
    /// Wavelengths in vacuum.
    Wavelength(Unit),
    /// Wavenumbers in 1/cm.
    Wavenumber,
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if ["1/cm", "cm-1", "cm^-1", "cm⁻¹"].contains(&text.trim()) {
            Ok(Self::Wavenumber)
        } else {
            text.parse().map(Self::Wavelength)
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
    /// Reads a refractiveindex.info record, or a table of wavelength, n and k. `axis` overrides
    /// the unit in a table's header; with neither, it is µm.
    ///
    /// # Errors
    /// If the file is unreadable or damaged, or gives no n.
    pub fn read(path: &Path, axis: Option<Axis>) -> Result<Self> {
        let read = || {
            let (bytes, mut is_axis_assumed) = (input::bytes(path)?, false);
            let mut table = |bytes: &[u8]| {
                let is_known = |key: &str| is_named(key, WAVELENGTH) || is_named(key, WAVENUMBER);
                with_table(bytes, is_known, |table| {
                    table_curves(table, axis, &mut is_axis_assumed)
                })
            };
            let text = if bytes.starts_with(npy::MAGIC) {
                "".into()
            } else {
                input::text(&bytes)?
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
    table: &dyn Table,
    axis: Option<Axis>,
    is_axis_assumed: &mut bool,
) -> Result<[Option<Curve>; 2]> {
    let (headings, wavenumber) = (table.headings(), column_named(table, WAVENUMBER)?);
    let (first, n, k) = match headings.len() {
        width @ (2 | 3) if table.is_positional() => {
            (Some(0), Some(1), Some(2).filter(|_| width == 3))
        }
        _ => (
            column_named(table, WAVELENGTH)?.or(wavenumber),
            column_named(table, &["n"])?,
            column_named(table, &["k"])?,
        ),
    };
    // A third column of another name may be the k that would be missed.
    let Some(first) = first.filter(|_| k.is_some() || headings.len() == 2) else {
        refuse!(
            "is not a refractiveindex.info record with DATA, or a table with the columns wavelength, n and k"
        );
    };
    let stated = || match &headings[first] {
        heading if !heading.unit.is_empty() => heading.unit.parse().map(Some),
        _ if wavenumber == Some(first) => Ok(Some(Axis::Wavenumber)),
        heading => Ok(Unit::stated(heading, WAVELENGTH)?.map(Axis::Wavelength)),
    };
    let axis = axis.map_or_else(stated, |axis| Ok(Some(axis)))?;
    *is_axis_assumed = axis.is_none();
    let curve = |column: usize| {
        let (mut numbers, _) = full_columns(table, &[first, column])?;
        match axis.unwrap_or(Axis::Wavelength(Unit::MICROMETRE)) {
            Axis::Wavenumber => numbers[0].iter_mut().for_each(|w| *w = 1e4 / *w),
            Axis::Wavelength(unit) => {
                let factor = unit.over(Unit::MICROMETRE);
                numbers[0].iter_mut().for_each(|w| *w *= factor);
            }
        }
        Curve::table(&numbers[0], &numbers[1])
    };
    Ok([n.map(curve).transpose()?, k.map(curve).transpose()?])
}
