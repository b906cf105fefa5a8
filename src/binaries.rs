//! Between the rows of a bank's file and the binaries that are matched.

use scicube_core::{Error, Result};
use scicube_formats::gravitational::{Binaries, Parameters};
use scicube_match::{Approximant, Binary};

/// The user's choice of models.
#[derive(Clone, Copy, Default)]
pub struct Models {
    /// For rows that name none.
    pub default: Option<Approximant>,
    /// For all rows.
    pub forced: Option<Approximant>,
}

/// The checked binaries of a table.
pub fn of_rows(table: &Binaries, models: Models) -> Result<Vec<Binary>> {
    let binary = |row: &Parameters| {
        let model = match (
            models.forced,
            &row.approximant,
            models.default,
            &table.approximant,
        ) {
            (Some(model), ..) | (None, None, Some(model), _) => model,
            (None, Some(name), ..) | (None, None, None, Some(name)) => name.parse()?,
            (None, None, None, None) => Approximant::usual(row.lambdas),
        };
        let mut binary = Binary::new(model, row.masses, row.spins);
        binary.lambdas = row.lambdas;
        binary.f_lower = row.f_lower;
        binary.f_upper = row.f_final;
        binary.distance = row.distance;
        binary.inclination = row.inclination;
        binary.check().map(|()| binary)
    };
    let numbered = |(number, row)| {
        binary(row).map_err(|error| Error::input(format!("row {number}, counting from 0: {error}")))
    };
    table.rows.iter().enumerate().map(numbered).collect()
}

/// The rows of a bank whose templates start no lower than `f_low`. A duration is 0 if none is known.
pub fn to_rows(binaries: &[Binary], f_low: f64) -> Vec<Parameters> {
    let row = |binary: &Binary| {
        let mut row = Parameters::default();
        row.masses = binary.masses;
        row.spins = binary.spins;
        row.lambdas = binary.lambdas;
        row.f_lower = binary.f_lower.max(f_low);
        row.f_final = binary.f_upper;
        row.distance = binary.distance;
        row.inclination = binary.inclination;
        row.duration = if row.f_lower > 0.0 {
            binary.length(f_low)
        } else {
            0.0
        };
        row.approximant = Some(binary.approximant.to_string());
        row
    };
    binaries.iter().map(row).collect()
}
