//! Tables of masses and spins: banks and injections.

use super::columns::{Column, Reader};
use super::names;
use super::units::{ANGLES, DISTANCES, FREQUENCIES};
use crate::Parameter;
use scicube_formats::table::{Heading, Table};
use scicube_formats::{Result, refuse};

/// One row of a bank.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// In solar masses, as the detector sees them.
    pub masses: [f64; 2],
    /// Along the orbit's axis.
    pub spins: [f64; 2],
    /// Tidal deformabilities; 0 if absent.
    pub lambdas: [f64; 2],
    /// Where the waveform starts, in Hz; 0 if unset.
    pub f_lower: f64,
    /// Where it ends; 0 if unset.
    pub f_final: f64,
    /// In Mpc; 1 if unset.
    pub distance: f64,
    /// In radians; 0 is face on.
    pub inclination: f64,
    /// In radians; 0 for the plus polarisation.
    pub polarization: f64,
    /// In seconds. It is written to a bank, and never read.
    pub duration: f64,
    /// The model that the row names.
    pub approximant: Option<String>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            masses: [0.0; 2],
            spins: [0.0; 2],
            lambdas: [0.0; 2],
            f_lower: 0.0,
            f_final: 0.0,
            distance: 1.0,
            inclination: 0.0,
            polarization: 0.0,
            duration: 0.0,
            approximant: None,
        }
    }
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
    /// The columns that only a generator can use.
    pub(super) others: Vec<(String, Vec<Parameter>)>,
    pub(super) objections: Vec<Objection>,
}

/// Why the built-in models cannot give some rows.
#[derive(Clone, Debug)]
pub(super) struct Objection {
    /// The parameter that a generator must take.
    pub name: String,
    pub cause: String,
    /// In order.
    pub rows: Vec<usize>,
}

impl Binaries {
    /// Reads all that a table says of its binaries, but for the `skipped` columns that it has.
    ///
    /// # Errors
    /// If it has no masses, or its columns contradict each other.
    pub fn of_table(table: &Table, skipped: &[String]) -> Result<Self> {
        let mut reader = Reader {
            table,
            headings: table.headings().to_vec(),
            unread: table.data_columns(),
            notes: Vec::new(),
            others: Vec::new(),
            objections: Vec::new(),
        };
        for column in skipped.iter().filter_map(|name| table.find(name).ok()) {
            reader.unread.retain(|&own| own != column);
        }
        if table.is_positional() {
            if reader.headings.len() != 4 {
                refuse!(
                    "has {} columns and no header: name them, as in mass1,mass2,spin1z,spin2z, or frequency,re,im, or time,strain",
                    reader.headings.len()
                );
            }
            reader.headings = ["mass1", "mass2", "spin1z", "spin2z"]
                .map(Heading::new)
                .into();
            reader
                .notes
                .push("the columns are taken as mass1, mass2, spin1z and spin2z".to_owned());
        }
        let masses = reader.masses()?;
        let (spins, has_in_plane_spins) = reader.spins()?;
        let lambdas = reader.lambdas(&masses)?;
        let f_lower = reader.take(names::F_LOWER, 0, FREQUENCIES)?;
        let f_final = reader.take(names::F_FINAL, 0, FREQUENCIES)?;
        let distance = reader.take(names::DISTANCE, 0, DISTANCES)?;
        let theta_jn = reader.take(names::THETA_JN, 0, ANGLES)?;
        let inclination = reader
            .take(names::INCLINATION, 0, ANGLES)?
            .or(theta_jn.clone());
        if let Some(angles) = theta_jn {
            reader.keep("theta_jn", angles);
        }
        let polarization = reader.take(names::POLARIZATION, 0, ANGLES)?;
        let models = reader
            .find(names::MODEL, 0)?
            .map(|column| table.labels(column))
            .transpose()?;
        reader.keep_unread(spins.iter().all(Option::is_some), has_in_plane_spins)?;
        reader.others.retain(|own| own.1.len() == masses.len());
        let numbers = [
            &spins[0],
            &spins[1],
            &f_lower,
            &f_final,
            &distance,
            &inclination,
            &polarization,
        ];
        let lengths = numbers
            .into_iter()
            .flatten()
            .map(Vec::len)
            .chain(models.iter().map(|own| own.rows.len()));
        if lengths.into_iter().any(|len| len != masses.len()) {
            refuse!("its cells hold lists, where a binary has one number");
        }

        let mut models_of_rows = models.iter().flat_map(|models| models.iter());
        let row = |row: usize| {
            let at = |column: &Column| column.as_ref().map_or(0.0, |numbers| numbers[row]);
            let set = |column| Some(at(column)).filter(|&own| own != 0.0 && !own.is_nan());
            Parameters {
                masses: masses[row],
                spins: spins.each_ref().map(at),
                lambdas: lambdas[row],
                f_lower: set(&f_lower).unwrap_or(0.0),
                f_final: set(&f_final).unwrap_or(0.0),
                distance: set(&distance).unwrap_or(1.0),
                inclination: at(&inclination),
                polarization: set(&polarization).unwrap_or(0.0),
                duration: 0.0,
                approximant: models_of_rows
                    .next()
                    .filter(|name| !["", "None"].contains(name))
                    .map(String::from),
            }
        };
        let rows = (0..masses.len()).map(row).collect();
        // sbank writes `None` for TaylorF2.
        let of_sbank = models
            .as_ref()
            .and_then(|models| models.find("None"))
            .map(|_| "TaylorF2");
        let absent = (1..).zip(&spins).filter(|own| own.1.is_none());
        reader.notes.extend(
            absent.map(|(body, _)| format!("there is no column spin{body}z, so it is taken as 0")),
        );
        Ok(Self {
            rows,
            approximant: of_sbank.or(table.keyword("approximant")).map(String::from),
            notes: reader.notes,
            others: reader.others,
            objections: reader.objections,
        })
    }
}
