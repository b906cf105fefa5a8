//! The keywords of one run, and their values.

use num_complex::Complex64;
use scicube_formats::{Error, Result, excerpt, text};
use std::collections::BTreeMap;

/// The keywords not yet used, with their lines and values.
#[derive(Clone, Default)]
pub struct Keywords(pub BTreeMap<String, (usize, String)>);

pub fn numbers(value: &str) -> Option<Vec<f64>> {
    let words = value
        .split(['(', ')', ',', ' ', '\t'])
        .filter(|word| !word.is_empty());
    words
        .map(|word| text::plain_number(word).filter(|number| number.is_finite()))
        .collect()
}

pub fn logical(value: &str) -> Option<bool> {
    match value.trim_matches('.').to_lowercase().as_str() {
        "t" | "true" => Some(true),
        "f" | "false" => Some(false),
        _ => None,
    }
}

impl Keywords {
    /// As in MSTM, the later of the two ways to give the light's direction counts.
    pub fn set(&mut self, keyword: &str, line: usize, value: String) {
        let ways = ["incident_beta_deg", "incident_sin_beta"];
        if ways.contains(&keyword) {
            self.0.retain(|own, _| !ways.contains(&own.as_str()));
        }
        self.0.insert(keyword.to_owned(), (line, value));
    }

    pub fn take<T>(
        &mut self,
        keyword: &str,
        kind: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let parsed = |(line, value): (usize, String)| {
            parse(&value).ok_or_else(|| {
                Error::bad_input(format!(
                    "line {line}: `{keyword}` needs {kind}, not `{}`",
                    excerpt(&value)
                ))
            })
        };
        self.0.remove(keyword).map(parsed).transpose()
    }

    pub fn number(&mut self, keyword: &str) -> Result<Option<f64>> {
        self.take(keyword, "a number", |value| {
            numbers(value).filter(|numbers| numbers.len() == 1)?.pop()
        })
    }

    pub fn positive(&mut self, keyword: &str) -> Result<Option<f64>> {
        self.take(keyword, "a positive number", |value| {
            text::plain_number(value).filter(|number| *number > 0.0 && number.is_finite())
        })
    }

    pub fn count(&mut self, keyword: &str) -> Result<Option<usize>> {
        self.take(keyword, "a whole number from 1", |value| {
            value.parse().ok().filter(|&count| count > 0)
        })
    }

    pub fn is_on(&mut self, keyword: &str) -> Result<bool> {
        Ok(self.take(keyword, "t or f", logical)?.unwrap_or(false))
    }

    pub fn index(&mut self, keyword: &str) -> Result<Option<Complex64>> {
        self.take(keyword, "one index, as (n,k)", |value| {
            match numbers(value)?[..] {
                [n] => Some(n.into()),
                [n, k] => Some(Complex64::new(n, k)),
                _ => None,
            }
        })
    }
}
