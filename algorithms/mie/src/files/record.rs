//! The YAML records of refractiveindex.info.

use super::curve::Curve;
use scicube_formats::{Error, Result, input, text};
use scicube_formats::{excerpt, refuse};
use serde::Deserialize;

#[derive(Deserialize)]
struct Record {
    #[serde(rename = "DATA")]
    data: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, alias = "range")]
    wavelength_range: String,
    #[serde(default)]
    coefficients: String,
    #[serde(default)]
    data: String,
}

fn numbers(line: &str) -> Result<Vec<f64>> {
    let number = |word| {
        text::plain_number(word)
            .filter(|number| number.is_finite())
            .ok_or_else(|| Error::bad_input(format!("`{}` in DATA is not a number", excerpt(word))))
    };
    line.split_whitespace().map(number).collect()
}

impl Entry {
    /// n and k.
    fn curves(&self) -> Result<[Option<Curve>; 2]> {
        let columns = match self.kind.split_once(' ') {
            Some(("tabulated", "nk")) => [Some(1), Some(2)],
            Some(("tabulated", "n")) => [Some(1), None],
            Some(("tabulated", "k")) => [None, Some(1)],
            Some(("formula", number)) if let Ok(number @ 1..=9) = number.parse() => {
                let (Ok(range), coefficients) = (
                    numbers(&self.wavelength_range)?.try_into(),
                    numbers(&self.coefficients)?,
                ) else {
                    refuse!("a formula needs a wavelength_range of two numbers");
                };
                if coefficients.is_empty() {
                    refuse!("a formula needs coefficients");
                }
                return Ok([
                    Some(Curve::Formula {
                        number,
                        range,
                        coefficients,
                    }),
                    None,
                ]);
            }
            _ => refuse!(
                "the type `{}` is not tabulated n, k or nk, or formula 1 to 9",
                excerpt(&self.kind)
            ),
        };
        let width = 1 + columns.iter().flatten().count();
        let row = |line: &str| match numbers(line)? {
            row if row.len() == width => Ok(row),
            _ => refuse!(
                "the row `{}` of DATA should have {width} numbers",
                excerpt(line.trim())
            ),
        };
        let rows = self
            .data
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(row)
            .collect::<Result<Vec<_>>>()?;
        let column = |column: usize| Vec::from_iter(rows.iter().map(|row| row[column]));
        let [n, k] = columns.map(|own| {
            own.map(|own| Curve::table(&column(0), &column(own)))
                .transpose()
        });
        Ok([n?, k?])
    }
}

/// The n and the k of each entry.
pub fn curves(text: &str) -> Result<Vec<[Option<Curve>; 2]>> {
    input::yaml::<Record>(text)?
        .data
        .iter()
        .map(Entry::curves)
        .collect()
}
