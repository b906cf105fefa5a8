//! Tables of masses and spins: banks and injections.

use super::{hdf5, ligolw};
use crate::error::refuse;
use crate::table::{Content, Heading, Table};
use crate::{Error, Result};

/// The names of each number in a row. The first of each is the one in HDF5 and XML.
const NUMBERS: [&[&str]; 7] = [
    &["mass1", "m1"],
    &["mass2", "m2"],
    &["spin1z", "chi1", "s1z", "chi1z", "spin1"],
    &["spin2z", "chi2", "s2z", "chi2z", "spin2"],
    &["lambda1"],
    &["lambda2"],
    &["f_lower", "flow", "fmin"],
];
/// What no model here has, and so must be 0.
const UNSUPPORTED: [&[&str]; 7] = [
    &["spin1x", "s1x", "chi1x"],
    &["spin1y", "s1y", "chi1y"],
    &["spin2x", "s2x", "chi2x"],
    &["spin2y", "s2y", "chi2y"],
    &["eccentricity", "ecc"],
    &["tilt1"],
    &["tilt2"],
];
const MODEL: &[&str] = &["approximant", "waveform", "model"];

/// One row of a bank, as it stands in the file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Parameters {
    /// In solar masses.
    pub masses: [f64; 2],
    /// Along the orbit's axis.
    pub spins: [f64; 2],
    /// Tidal deformabilities; 0 if absent.
    pub lambdas: [f64; 2],
    /// 0 if unset.
    pub f_lower: f64,
    /// The model that the row names.
    pub approximant: Option<String>,
}

/// A bank, or a list of signals.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binaries {
    /// At least one.
    pub rows: Vec<Parameters>,
    /// The model that the file as a whole implies, for rows that name none.
    pub approximant: Option<String>,
    /// How the file was read.
    pub notes: Vec<String>,
}

/// `column` finds the numbers that have one of some names.
fn assemble(
    mut column: impl FnMut(&[&str]) -> Result<Option<Vec<f64>>>,
    models: Option<Vec<String>>,
) -> Result<Binaries> {
    let columns = NUMBERS
        .into_iter()
        .map(&mut column)
        .collect::<Result<Vec<_>>>()?;
    let (Some(first), Some(_)) = (&columns[0], &columns[1]) else {
        refuse!("needs the columns mass1 and mass2");
    };
    let lengths = columns
        .iter()
        .zip(NUMBERS)
        .filter_map(|(column, names)| Some((column.as_ref()?.len(), names[0])))
        .chain(models.as_ref().map(|models| (models.len(), MODEL[0])));
    if let Some((len, name)) = lengths
        .into_iter()
        .find(|&(len, _)| len != first.len() || len == 0)
    {
        refuse!(
            "{name} ends at row {len}, and mass1 has {} rows: the bank is empty or truncated",
            first.len()
        );
    }
    for names in UNSUPPORTED {
        if let Some(row) =
            column(names)?.and_then(|numbers| numbers.iter().position(|&number| number != 0.0))
        {
            refuse!(
                "row {row}, counting from 0: {} is not 0, and only circular orbits with aligned spins are modelled; give such waveforms as arrays",
                names[0]
            );
        }
    }
    // sbank writes `None` for TaylorF2.
    let names = || models.iter().flatten().map(|name| name.trim());
    let approximant = names()
        .any(|name| name == "None")
        .then(|| "TaylorF2".to_owned());
    let mut names = names();
    let row = |row: usize| {
        let [mass1, mass2, spin1, spin2, lambda1, lambda2, f_lower] =
            std::array::from_fn(|number| {
                columns[number].as_ref().map_or(0.0, |numbers| numbers[row])
            });
        let approximant = names
            .next()
            .filter(|name| !["", "None"].contains(name))
            .map(String::from);
        Parameters {
            masses: [mass1, mass2],
            spins: [spin1, spin2],
            lambdas: [lambda1, lambda2],
            f_lower,
            approximant,
        }
    };
    let notes = [2, 3]
        .into_iter()
        .filter(|&spin| columns[spin].is_none())
        .map(|spin| {
            format!(
                "there is no column {}, so it is taken as 0",
                NUMBERS[spin][0]
            )
        })
        .collect();
    Ok(Binaries {
        rows: (0..first.len()).map(row).collect(),
        approximant,
        notes,
    })
}

pub(super) fn of_hdf5(file: &hdf5::File) -> Result<Binaries> {
    assemble(
        |names| {
            file.has(names[0])
                .then(|| file.numbers(names[0]))
                .transpose()
        },
        file.has(MODEL[0])
            .then(|| file.texts(MODEL[0]))
            .transpose()?,
    )
}

pub(super) fn of_xml(text: &str) -> Result<Binaries> {
    let document = ligolw::parse(text)?;
    let (table, f_lower) = match (
        ligolw::Table::find(&document, "sngl_inspiral")?,
        ligolw::Table::find(&document, "sim_inspiral")?,
    ) {
        (Some(bank), None) => (bank, "alpha6"),
        (None, Some(signals)) => (signals, "f_lower"),
        _ => refuse!(
            "needs rows in one of the tables sngl_inspiral and sim_inspiral, and not in both"
        ),
    };
    let models = table
        .texts("waveform")
        .map(|names| names.map(String::from).collect());
    let mut binaries = assemble(
        |names| {
            table.numbers(if names[0] == "f_lower" {
                f_lower
            } else {
                names[0]
            })
        },
        models,
    )?;
    if let Some(flags) = ligolw::Table::find(&document, "process_params")?
        && let (Some(names), Some(values)) = (flags.texts("param"), flags.texts("value"))
    {
        binaries.approximant = names
            .zip(values)
            .find(|(name, _)| *name == "--approximant")
            .map(|(_, value)| value.to_owned());
    }
    Ok(binaries)
}

fn is_named(heading: &Heading, names: &[&str]) -> bool {
    names
        .iter()
        .any(|name| Heading::new(name).key == heading.key)
}

pub(super) fn is_known(key: &str) -> bool {
    NUMBERS[..4].iter().any(|names| names.contains(&key))
}

pub(super) fn of_table(table: &dyn Table) -> Result<Binaries> {
    let headings = table.headings();
    if table.is_positional() && headings.len() != 4 {
        refuse!(
            "has {} columns and no header: name them, as in mass1,mass2,spin1z,spin2z, or frequency,re,im, or time,strain",
            headings.len()
        );
    }
    let find = |names: &[&str]| match Vec::from_iter(
        (0..headings.len()).filter(|&column| is_named(&headings[column], names)),
    )[..]
    {
        _ if table.is_positional() => Ok(NUMBERS[..4].iter().position(|own| *own == names)),
        [] => Ok(None),
        [column] => Ok(Some(column)),
        _ => Err(Error::bad_input(format!(
            "two columns could be {}",
            names[0]
        ))),
    };
    let mut notes = Vec::from_iter(
        table
            .is_positional()
            .then(|| "the columns are taken as mass1, mass2, spin1z and spin2z".to_owned()),
    );
    let models = find(MODEL)?
        .map(|column| table.read(&[], &[column]))
        .transpose()?;
    let models = models.map(|cells| {
        cells.labels[0]
            .rows
            .iter()
            .map(|&row| cells.labels[0].distinct[row].clone())
            .collect()
    });
    let numbers = |names: &[&str]| {
        let Some(column) = find(names)? else {
            return Ok(None);
        };
        let mut cells = table.read(&[(column, Content::Numbers)], &[])?;
        notes.extend(cells.notes.into_iter().filter(|_| names == NUMBERS[0]));
        Ok(cells.numbers.pop())
    };
    let mut binaries = assemble(numbers, models)?;
    binaries.notes.extend(notes);
    Ok(binaries)
}
