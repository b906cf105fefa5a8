//! A detector's noise.

use crate::embedded;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Strain's ASD is near 10⁻²³ and its PSD near 10⁻⁴⁶; a file's least value tells which it holds.
const ASD_SIZES: std::ops::Range<f64> = 1e-30..1e-15;

/// A one-sided power spectral density. Where it is 0 or infinite, and above its end, data have no weight.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// Rising frequencies with their densities; none for white noise.
    rows: Vec<[f64; 2]>,
    /// Estimates are interpolated linearly, and curves in their logarithms.
    is_estimate: bool,
}

fn has_weight(density: f64) -> bool {
    density > 0.0 && density.is_finite()
}

impl Noise {
    /// A density of 1 at every frequency, for arrays that are already whitened.
    pub fn white() -> Self {
        Self::default()
    }

    /// Advanced LIGO's high O4 sensitivity (LIGO-T2000012), from 10.2 to 4995 Hz.
    pub fn aligo_o4() -> Self {
        Self {
            rows: embedded::aligo_o4_asd()
                .iter()
                .map(|row| [row[0], row[1] * row[1]])
                .collect(),
            is_estimate: false,
        }
    }

    /// From rows of a frequency and a power spectral density. Values of the size of a strain's ASD are refused.
    pub fn from_psd(rows: &[[f64; 2]]) -> Result<Self> {
        Self::checked(rows, false)
    }

    /// From rows of a frequency and an amplitude spectral density. Values of the size of a strain's PSD are refused.
    pub fn from_asd(rows: &[[f64; 2]]) -> Result<Self> {
        Self::checked(rows, true)
    }

    fn checked(rows: &[[f64; 2]], is_asd: bool) -> Result<Self> {
        for (row, &[frequency, value]) in rows.iter().enumerate() {
            if !(frequency >= 0.0 && frequency.is_finite())
                || (row > 0 && frequency <= rows[row - 1][0])
            {
                return Err(Error::input(format!(
                    "row {row}, counting from 0: the frequencies must rise from 0 or above, and {frequency} does not"
                )));
            }
            if value.is_nan() || value < 0.0 {
                return Err(Error::input(format!(
                    "row {row}, counting from 0: a density cannot be {value}"
                )));
            }
        }
        let is_usable = |row: &[f64; 2]| row[0] > 0.0 && has_weight(row[1]);
        let usable = match (
            rows.iter().position(is_usable),
            rows.iter().rposition(is_usable),
        ) {
            (Some(first), Some(last)) if first < last => first..last + 1,
            _ => {
                return Err(Error::input(
                    "the noise needs two rows with a positive frequency and density",
                ));
            }
        };
        let least = usable
            .clone()
            .filter(|&row| is_usable(&rows[row]))
            .min_by(|&a, &b| rows[a][1].total_cmp(&rows[b][1]))
            .unwrap_or(0);
        let value = rows[least][1];
        if if is_asd {
            value < ASD_SIZES.start
        } else {
            ASD_SIZES.contains(&value)
        } {
            let (holds, given) = if is_asd {
                ("a PSD", "an ASD")
            } else {
                ("an ASD", "a PSD")
            };
            return Err(Error::input(format!(
                "row {least}, counting from 0: {value:.1e} is the size of {holds}, but the noise was given as {given}"
            )));
        }
        Ok(Self {
            rows: rows[usable]
                .iter()
                .map(|&[frequency, value]| [frequency, if is_asd { value * value } else { value }])
                .collect(),
            is_estimate: false,
        })
    }

    pub(crate) fn estimate(step: f64, densities: Vec<f64>) -> Self {
        Self {
            rows: (0u32..)
                .zip(densities)
                .map(|(bin, density)| [f64::from(bin) * step, density])
                .collect(),
            is_estimate: true,
        }
    }

    /// Its first and last frequencies.
    pub fn range(&self) -> [f64; 2] {
        [
            self.rows.first().map_or(0.0, |row| row[0]),
            self.rows.last().map_or(f64::INFINITY, |row| row[0]),
        ]
    }

    /// The density at a frequency: infinite where data have no weight, and the first row's below its range.
    pub fn psd(&self, frequency: f64) -> f64 {
        if self.rows.is_empty() {
            return 1.0;
        }
        // An estimate's rows are evenly spaced from 0, which spares a search.
        let is_next = |&row: &usize| {
            self.rows
                .get(row - 1..=row)
                .is_some_and(|own| own[0][0] < frequency && frequency <= own[1][0])
        };
        let guess = (self.rows.get(1).filter(|_| self.is_estimate))
            .map(|second| ((frequency / second[0]) as usize).min(self.rows.len()) + 1);
        let above = guess
            .filter(is_next)
            .unwrap_or_else(|| self.rows.partition_point(|row| row[0] < frequency));
        let ([f0, s0], Some(&[f1, s1])) =
            (self.rows[above.saturating_sub(1)], self.rows.get(above))
        else {
            return f64::INFINITY;
        };
        let density = if above == 0 || frequency == f1 {
            s1
        } else if self.is_estimate {
            s0 + (s1 - s0) * (frequency - f0) / (f1 - f0)
        } else {
            s0 * (s1 / s0).powf((frequency / f0).ln() / (f1 / f0).ln())
        };
        if has_weight(density) {
            density
        } else {
            f64::INFINITY
        }
    }

    /// Refuses a band that starts outside its range.
    pub fn check_start(&self, f_low: f64) -> Result<()> {
        match self.range() {
            [first, last] if (first..last).contains(&f_low) => Ok(()),
            [first, last] => Err(Error::input(format!(
                "the band starts at {f_low} Hz, outside the noise's range: its first usable row has {first} Hz and its last {last} Hz"
            ))),
        }
    }
}
