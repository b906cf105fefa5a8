use crate::Precision;

/// The result of anything in scicube that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a computation gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is wrong or past a limit; the message names it.
    #[error("{0}")]
    Input(String),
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
        Self::Input(shortened.collect())
    }
}
