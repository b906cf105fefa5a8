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
