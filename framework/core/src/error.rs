use crate::Precision;
use std::fmt;

/// The result of anything in scicube that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a computation gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is wrong or past a limit.
    #[error("{0}")]
    Input(InputError),
    /// The device or the problem rules out this precision.
    #[error("{precision} is not possible here: {reason}")]
    Precision {
        /// The precision that was asked for.
        precision: Precision,
        /// Why it cannot give a right answer.
        reason: String,
    },
    /// The device asked for is not in this machine or this build.
    #[error("{0}")]
    NoDevice(String),
    /// The device failed, or cannot hold or run the work.
    #[error("{0}")]
    Device(String),
    /// The algorithm has no [`reference`](crate::Algorithm::reference).
    #[error("there is no reference")]
    NoReference,
    /// The [`Watch`](crate::Watch) asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error::Input`]. A number that `{}` has spelt out in hundreds of digits gets an exponent.
    pub fn input(message: impl Into<String>) -> Self {
        let message = message.into();
        let is_numeral = |letter: char| letter.is_ascii_digit() || letter == '.';
        let parts = message.split_inclusive(|letter| !is_numeral(letter));
        let shortened = parts.map(|part| {
            let numeral = part.trim_end_matches(|letter: char| !letter.is_ascii_digit());
            match numeral.parse::<f64>() {
                // No f64 needs so many digits, but for the zeros that stand for its exponent.
                Ok(number) if numeral.len() > 30 => format!("{number:e}{}", &part[numeral.len()..]),
                _ => part.to_owned(),
            }
        });
        Self::Input(InputError {
            cause: shortened.collect(),
            ..InputError::default()
        })
    }

    /// Names the argument at fault, if the error is one of input.
    pub fn in_argument(mut self, name: &'static str) -> Self {
        if let Self::Input(error) = &mut self {
            error.argument = Some(name);
        }
        self
    }

    /// Names the row at fault, counting from 0.
    pub fn at_row(mut self, row: usize) -> Self {
        if let Self::Input(error) = &mut self {
            error.row = Some(row);
        }
        self
    }

    /// Names options, any one of which would mend the input.
    pub fn mended_by(mut self, options: &'static [&'static str]) -> Self {
        if let Self::Input(error) = &mut self {
            error.remedies = options;
        }
        self
    }
}

/// What is wrong with the input, and where. Each front end spells the names in its own way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InputError {
    /// What is wrong.
    pub cause: String,
    /// The argument at fault, where the cause does not name it.
    pub argument: Option<&'static str>,
    /// The row of that argument, counting from 0.
    pub row: Option<usize>,
    /// Options, any one of which would mend it.
    pub remedies: &'static [&'static str],
}

impl InputError {
    /// The message, with the argument and the remedies as `spell` writes them.
    pub fn describe(&self, spell: impl Fn(&str) -> String) -> String {
        let argument = self.argument.map(|name| format!("{}: ", spell(name)));
        let row = self.row.map(|row| format!("row {row}, counting from 0: "));
        let remedies = Vec::from_iter(self.remedies.iter().map(|name| spell(name)));
        let advice = (!remedies.is_empty()).then(|| format!("; give {}", remedies.join(" or ")));
        [argument, row, Some(self.cause.clone()), advice]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(str::to_owned))
    }
}
