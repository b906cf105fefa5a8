//! The names under which tables give a refractive index or a permittivity.

use super::column_named;
use num_complex::Complex64;
use scicube_formats::Result;
use scicube_formats::refuse;
use scicube_formats::table::{Content, Table};

pub const N: &[&str] = &[
    "n",
    "nre",
    "nreal",
    "ren",
    "realn",
    "mre",
    "mreal",
    "refractiveindex",
];
pub const K: &[&str] = &[
    "k",
    "nim",
    "nimag",
    "imn",
    "imagn",
    "ni",
    "mim",
    "mimag",
    "kappa",
    "κ",
    "extinctioncoefficient",
];
const PERMITTIVITY: [&[&str]; 2] = [
    &[
        "eps1",
        "e1",
        "ε1",
        "epsilon1",
        "epsre",
        "epsreal",
        "reeps",
        "epsilonre",
        "epsilonreal",
        "epsr",
    ],
    &[
        "eps2",
        "e2",
        "ε2",
        "epsilon2",
        "epsim",
        "epsimag",
        "imeps",
        "epsilonim",
        "epsilonimag",
        "epsi",
    ],
];

/// What numbers or describes a row, and cannot change what it scatters.
const HARMLESS: &[&str] = &[
    "id",
    "number",
    "no",
    "i",
    "sphere",
    "particle",
    "name",
    "label",
    "mass",
    "volume",
    "cluster",
    "aggregate",
    "energy",
    "frequency",
    "wavenumber",
    "temperature",
    "reference",
    "comment",
    "note",
];
/// A column with one of these words could change that, so it is used or refused.
const FAMILY: &[&str] = &[
    "index",
    "m",
    "eps",
    "epsilon",
    "permittivity",
    "permeability",
    "mu",
    "absorption",
    "alpha",
    "loss",
    "conductivity",
    "k",
    "kappa",
    "shell",
    "coating",
    "core",
    "thickness",
    "chirality",
    "type",
    "species",
];

/// The columns of the real and the imaginary permittivity, if there are both.
pub fn permittivity_columns(table: &Table) -> Result<Option<[usize; 2]>> {
    // `eps'` and `eps''` differ only in marks.
    let primed = |primes: usize| {
        table.headings().iter().position(|own| {
            let marks =
                own.name.matches(['\'', '′']).count() + 2 * own.name.matches(['"', '″']).count();
            own.is(&["eps", "epsilon", "ε", "e"]) && marks == primes
        })
    };
    let real = column_named(table, PERMITTIVITY[0])?.or(primed(1));
    let imaginary = column_named(table, PERMITTIVITY[1])?.or(primed(2));
    Ok(real.zip(imaginary).map(<[usize; 2]>::from))
}

/// n and k, from n + ik = √(ε₁ + iε₂).
pub fn index_of_permittivity(real: &[f64], imaginary: &[f64]) -> [Vec<f64>; 2] {
    let roots = real
        .iter()
        .zip(imaginary)
        .map(|(&re, &im)| Complex64::new(re, im + 0.0).sqrt());
    let (n, k) = roots.map(|root| (root.re, root.im)).unzip();
    [n, k]
}

/// Refuses a column that is not `used` and may say something of the material: one of the family, or
/// if the table `has_index`, any unknown one of numbers. `cure` ends the message.
pub fn check_unused(table: &Table, used: &[usize], has_index: bool, cure: &str) -> Result<()> {
    for column in table
        .data_columns()
        .into_iter()
        .filter(|column| !used.contains(column))
    {
        let heading = &table.headings()[column];
        let numbers = table.column(column, Content::Anything)?;
        let counts_rows = numbers.first().is_some_and(|&first| {
            [0.0, 1.0].contains(&first)
                && (0u32..)
                    .zip(&numbers)
                    .all(|(row, &own)| own == first + f64::from(row))
        });
        let is_kind = heading.is(&["type", "species"]);
        let is_harmless = heading.is(HARMLESS)
            || numbers.iter().all(|&number| number == 0.0)
            || (counts_rows && heading.is(&["index", "idx"]))
            || (is_kind && (has_index || table.labels(column)?.distinct.len() == 1));
        let is_numeric = numbers.iter().any(|number| !number.is_nan());
        if !is_harmless && (heading.has_word(FAMILY) || (has_index && is_numeric)) {
            refuse!(
                "column {} is not known, and may describe the material; {cure}",
                table.label(column)
            );
        }
    }
    Ok(())
}
