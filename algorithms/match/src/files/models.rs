//! Between the rows of a bank's file and the binaries that are matched.

use super::{Binaries, Parameters, Waveforms};
use crate::{Approximant, Binary, Given};
use scicube_core::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A user's choice of models, and of the columns that say them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Models {
    /// TaylorF2 or IMRPhenomD, for rows that name none; by default the file's, else TaylorF2 with tides and IMRPhenomD without.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub approximant: Option<Approximant>,
    /// The model of every template, or of the first of a pair, whatever its row names.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub template_approximant: Option<Approximant>,
    /// The same for every signal, or the second of a pair.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub signal_approximant: Option<Approximant>,
    /// Columns of binaries to ignore.
    #[cfg_attr(feature = "cli", arg(long, value_name = "C,C", value_delimiter = ','))]
    pub skip_columns: Vec<String>,
}

impl Models {
    /// The one chosen for templates, if any is.
    pub fn of_templates(&self) -> Option<Approximant> {
        self.template_approximant.or(self.approximant)
    }

    /// A file's waveforms with each row's model settled and its values checked, and notes for the user.
    pub fn apply(&self, file: Waveforms, are_signals: bool) -> Result<(Given, Vec<String>)> {
        let mut table = match file {
            Waveforms::Binaries(table) => table,
            Waveforms::Spectra(spectra) => return Ok((Given::Spectra(spectra), Vec::new())),
            Waveforms::Series(series) => return Ok((Given::Series(series), Vec::new())),
        };
        let (forced, remedy): (_, &[_]) = match are_signals {
            true => (self.signal_approximant, &["signal_approximant"]),
            false => (self.template_approximant, &["template_approximant"]),
        };
        let binary = |(number, row)| {
            let model = forced.map_or_else(|| self.model(&table, row), Ok);
            let model = model.map_err(|error| error.mended_by(remedy));
            model
                .and_then(|model| binary(row, model))
                .map_err(|error| error.at_row(number))
        };
        let binaries: Vec<_> = table
            .rows
            .iter()
            .enumerate()
            .map(binary)
            .collect::<Result<_>>()?;
        let unnamed = binaries
            .iter()
            .zip(&table.rows)
            .filter(|own| own.1.approximant.is_none());
        let used = BTreeSet::from_iter(unnamed.map(|own| own.0.approximant.to_string()));
        if !used.is_empty() && forced.or(self.approximant).is_none() {
            table.notes.push(format!(
                "rows that name no model are {}; --approximant chooses another",
                Vec::from_iter(used).join(", or with tides ")
            ));
        }
        Ok((Given::Binaries(binaries), table.notes))
    }

    fn model(&self, table: &Binaries, row: &Parameters) -> Result<Approximant> {
        match (&row.approximant, self.approximant, &table.approximant) {
            (None, Some(model), _) => Ok(model),
            (Some(name), ..) | (None, None, Some(name)) => name.parse(),
            (None, None, None) => Ok(Approximant::usual(row.lambdas)),
        }
    }
}

fn binary(row: &Parameters, approximant: Approximant) -> Result<Binary> {
    let binary = Binary {
        lambdas: row.lambdas,
        f_lower: row.f_lower,
        f_upper: row.f_final,
        distance: row.distance,
        inclination: row.inclination,
        ..Binary::new(approximant, row.masses, row.spins)
    };
    binary.check().map(|()| binary)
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
