//! Between the rows of a bank's file and the binaries that are matched.

use super::binaries::Objection;
use super::{Parameters, Waveforms};
use crate::{Approximant, Binary, Generator, Given, Lal, Sources};
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A user's choice of models, and of the columns that say them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Models {
    /// TaylorF2, IMRPhenomD, IMRPhenomXAS or any of LALSimulation's, for rows that name none; by default the file's, else TaylorF2 with tides and IMRPhenomD without.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub approximant: Option<String>,
    /// The model of every template, or of the first of a pair, whatever its row names.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub template_approximant: Option<String>,
    /// The same for every signal, or the second of a pair.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub signal_approximant: Option<String>,
    /// Columns of binaries to ignore.
    #[cfg_attr(feature = "cli", arg(long, value_name = "C,C", value_delimiter = ','))]
    pub skip_columns: Vec<String>,
}

impl Models {
    /// The one chosen for templates, if any is. It must be built in.
    pub fn of_templates(&self) -> Result<Option<Approximant>> {
        let name = self
            .template_approximant
            .as_ref()
            .or(self.approximant.as_ref());
        let unfit = |name: &String| {
            Error::input(format!(
                "the model `{}` is not built in, and a bank is placed with TaylorF2, IMRPhenomD or IMRPhenomXAS; `verify` can then test it in any model",
                name.escape_debug()
            ))
        };
        name.map(|name| name.parse().map_err(|_| unfit(name)))
            .transpose()
    }

    /// A file's waveforms with each row's model settled and its values checked, and notes for the user.
    /// If a row needs LALSimulation, all the rows go to it. A user's `own` generator takes them whatever they name.
    pub fn apply(
        &self,
        file: Waveforms,
        are_signals: bool,
        own: Option<Arc<dyn Generator>>,
    ) -> Result<(Given, Vec<String>)> {
        let mut table = match file {
            Waveforms::Binaries(table) => table,
            Waveforms::Spectra(spectra) => return Ok((Given::Spectra(spectra), Vec::new())),
            Waveforms::Series(series) => return Ok((Given::Series(series), Vec::new())),
        };
        let forced = match are_signals {
            true => &self.signal_approximant,
            false => &self.template_approximant,
        };
        let chosen = forced.as_ref().or(self.approximant.as_ref());
        let (mut binaries, mut names, mut used) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut needs_generator = own.is_some();
        for (number, row) in table.rows.iter().enumerate() {
            let name = (forced.as_ref().or(row.approximant.as_ref()))
                .or(chosen)
                .or(table.approximant.as_ref());
            let usual = Approximant::usual(row.lambdas);
            let built_in = name.map_or(Some(usual), |name| name.parse().ok());
            let built_in = built_in.filter(|_| own.is_none());
            needs_generator |= built_in.is_none();
            let applies = |own: &&Objection| own.rows.binary_search(&number).is_ok();
            for objection in table.objections.iter().filter(applies) {
                // LALSimulation has more options for the built-in models, but no more kinds of orbit.
                let is_met = match built_in {
                    Some(_) => name.is_some() && Lal::inserter(&objection.name).is_some(),
                    None => own.is_some() || Lal::takes(&objection.name),
                };
                if !is_met {
                    return Err(Error::input(&*objection.cause).at_row(number));
                }
                needs_generator = true;
            }
            let binary = binary(row, built_in.unwrap_or(usual));
            // A generator's row that is unphysical gets a status instead.
            if built_in.is_some() {
                binary.check().map_err(|error| error.at_row(number))?;
            }
            if row.approximant.is_none() && chosen.is_none() && own.is_none() {
                used.insert(name.map_or_else(|| usual.to_string(), String::clone));
            }
            binaries.push(binary);
            names.push(name.filter(|_| built_in.is_none()));
        }
        if !used.is_empty() {
            table.notes.push(format!(
                "rows that name no model are {}; --approximant chooses another",
                Vec::from_iter(used).join(", or with tides ")
            ));
        }
        if !needs_generator {
            return Ok((Given::Binaries(binaries), table.notes));
        }
        let model = |(name, binary): (Option<&String>, &Binary)| {
            name.map_or_else(
                || binary.approximant.to_string(),
                |name| name.trim().to_owned(),
            )
        };
        let sources = Sources {
            models: names.into_iter().zip(&binaries).map(model).collect(),
            binaries,
            columns: table.others,
            generator: own.unwrap_or_else(|| Arc::new(Lal::default())),
        };
        Ok((Given::Sources(sources), table.notes))
    }
}

fn binary(row: &Parameters, approximant: Approximant) -> Binary {
    Binary {
        lambdas: row.lambdas,
        f_lower: row.f_lower,
        f_upper: row.f_final,
        distance: row.distance,
        inclination: row.inclination,
        polarization: row.polarization,
        ..Binary::new(approximant, row.masses, row.spins)
    }
}

/// The rows of a bank whose templates start no lower than `f_low`. A duration is 0 if none is known.
pub fn to_rows(binaries: &[Binary], f_low: f64) -> Vec<Parameters> {
    let row = |binary: &Binary| {
        let f_lower = binary.f_lower.max(f_low);
        Parameters {
            masses: binary.masses,
            spins: binary.spins,
            lambdas: binary.lambdas,
            f_lower,
            f_final: binary.f_upper,
            distance: binary.distance,
            inclination: binary.inclination,
            polarization: binary.polarization,
            duration: if f_lower > 0.0 {
                binary.length(f_low)
            } else {
                0.0
            },
            approximant: Some(binary.approximant.to_string()),
        }
    };
    binaries.iter().map(row).collect()
}
