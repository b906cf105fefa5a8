//! Tables and dispersion formulas of n or k.

use super::unit::tidy;
use scicube_formats::Result;
use scicube_formats::refuse;

/// A wavelength this near to a table's end, through a change of unit, is at it.
const ROUNDING: f64 = 1e-12;

/// n or k against the wavelength in µm.
#[derive(Clone, Debug)]
pub enum Curve {
    /// In order of wavelength.
    Table(Vec<[f64; 2]>),
    Formula {
        number: u8,
        range: [f64; 2],
        coefficients: Vec<f64>,
    },
}

impl Curve {
    pub fn table(wavelengths: &[f64], values: &[f64]) -> Result<Self> {
        let mut rows = Vec::from_iter(
            wavelengths
                .iter()
                .zip(values)
                .map(|(&wavelength, &value)| [wavelength, value]),
        );
        if rows.is_empty()
            || !wavelengths
                .iter()
                .all(|&wavelength| wavelength > 0.0 && wavelength.is_finite())
        {
            refuse!("a table needs rows, with positive wavelengths");
        }
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        Ok(Self::Table(rows))
    }

    pub fn at(&self, w: f64, name: &str) -> Result<f64> {
        let [low, high] = match self {
            Self::Table(rows) => [rows[0][0], rows[rows.len() - 1][0]],
            Self::Formula { range, .. } => *range,
        };
        if !(low * (1.0 - ROUNDING)..=high * (1.0 + ROUNDING)).contains(&w) {
            refuse!(
                "the wavelength {} µm is outside the range of its {name}, {} to {} µm",
                tidy(w),
                tidy(low),
                tidy(high)
            );
        }
        let value = match self {
            Self::Formula {
                number,
                coefficients,
                ..
            } => formula(*number, coefficients, w),
            Self::Table(rows) => {
                let above = rows.partition_point(|row| row[0] < w);
                let [w0, v0] = rows[above.saturating_sub(1)];
                let [w1, v1] = rows[above.min(rows.len() - 1)];
                if w0 < w1 {
                    v0 + (v1 - v0) * (w - w0) / (w1 - w0)
                } else {
                    v1
                }
            }
        };
        if !value.is_finite() {
            refuse!("its formula gives no real {name} at {} µm", tidy(w));
        }
        Ok(value)
    }
}

/// n by one of the database's nine dispersion formulas. Coefficients count from 1, and missing ones are 0.
fn formula(number: u8, coefficients: &[f64], w: f64) -> f64 {
    let c = |i: usize| coefficients.get(i - 1).copied().unwrap_or(0.0);
    // An absent term may have a pole anywhere.
    let term = |i: usize, factor: f64| if c(i) == 0.0 { 0.0 } else { c(i) * factor };
    let series = |from: usize, factor: &dyn Fn(f64) -> f64| {
        (from..=coefficients.len())
            .step_by(2)
            .map(|i| term(i, factor(c(i + 1))))
            .sum::<f64>()
    };
    let (square, power) = (w * w, |exponent: f64| w.powf(exponent));
    match number {
        1 => (1.0 + c(1) + series(2, &|pole| square / (square - pole * pole))).sqrt(),
        2 => (1.0 + c(1) + series(2, &|pole| square / (square - pole))).sqrt(),
        3 => (c(1) + series(2, &power)).sqrt(),
        4 => {
            let resonance =
                |i: usize| term(i, power(c(i + 1)) / (square - c(i + 2).powf(c(i + 3))));
            (c(1) + resonance(2) + resonance(6) + series(10, &power)).sqrt()
        }
        5 => c(1) + series(2, &power),
        6 => 1.0 + c(1) + series(2, &|pole| 1.0 / (pole - 1.0 / square)),
        7 => {
            let y = 1.0 / (square - 0.028);
            c(1) + term(2, y) + term(3, y * y) + square * (c(4) + square * (c(5) + square * c(6)))
        }
        8 => {
            let ratio = c(1) + term(2, square / (square - c(3))) + c(4) * square;
            ((1.0 + 2.0 * ratio) / (1.0 - ratio)).sqrt()
        }
        _ => (c(1)
            + term(2, 1.0 / (square - c(3)))
            + term(4, (w - c(5)) / ((w - c(5)).powi(2) + c(6))))
        .sqrt(),
    }
}
