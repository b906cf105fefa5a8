//! Parsers of flags that take a number, for clap's `value_parser`, whose error names the flag.

use std::ops::RangeInclusive;

/// Past these a quantity is a slip in any unit, and would fail later for some other reason.
const SIZES: RangeInclusive<f64> = 1e-20..=1e20;

/// Any number but NaN and the infinities.
pub fn finite(text: &str) -> Result<f64, String> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("`{text}` is not a finite number"))
}

/// A number from 10⁻²⁰ to 10²⁰.
pub fn positive(text: &str) -> Result<f64, String> {
    match finite(text)? {
        number if SIZES.contains(&number) => Ok(number),
        _ => Err(format!(
            "it must be positive, from {:e} to {:e}",
            SIZES.start(),
            SIZES.end()
        )),
    }
}

/// 0, or a [`positive`] number.
pub fn not_negative(text: &str) -> Result<f64, String> {
    match finite(text)? {
        0.0 => Ok(0.0),
        _ => positive(text).map_err(|fault| fault.replace("be positive", "be 0 or positive")),
    }
}

/// The upper end of a range: `inf` for none, or else a [`positive`] number.
pub fn upper_end(text: &str) -> Result<f64, String> {
    match text.trim().parse() {
        Ok(f64::INFINITY) => Ok(f64::INFINITY),
        _ => positive(text),
    }
}

/// Two finite numbers with a comma between them, such as the ends of a range.
pub fn pair(text: &str) -> Result<[f64; 2], String> {
    let (first, second) = text.split_once(',').ok_or("give two numbers, as in 1,2")?;
    Ok([finite(first)?, finite(second)?])
}
