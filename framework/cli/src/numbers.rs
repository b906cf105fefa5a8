//! Numbers as a person reads them.

/// To about this many significant digits.
pub fn rounded(number: f64, digits: i32) -> String {
    match number.abs().log10().floor() {
        order if (-4.0..9.0).contains(&order) => {
            format!("{number:.*}", (digits - 1 - order as i32).max(0) as usize)
        }
        order if order.is_finite() => format!("{number:.*e}", digits as usize - 1),
        _ => number.to_string(),
    }
}

/// A value to the second digit of its error.
pub fn with_error(value: f64, error: f64) -> String {
    if !error.is_finite() {
        return format!("{} ± ∞", rounded(value, 4));
    }
    // No digit is shown that a float does not hold.
    let least = error.max(1e-14 * value.abs());
    match 1.0 - least.log10().floor() {
        decimals if decimals > 16.0 => format!("{} ± {}", rounded(value, 6), rounded(error, 2)),
        decimals => format!("{value:.0$} ± {error:.0$}", decimals as usize),
    }
}
