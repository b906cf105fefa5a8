//! One checked set of waveforms.

use crate::grid::Grid;
use crate::limits::{MOST_CYCLES, MOST_WAVEFORMS};
use crate::model::strength;
use crate::{Binary, Complex64, Waveforms};
use rayon::prelude::*;
use scicube_core::{Error, Real, Result, check_count};
use std::ops::Range;

/// No square that matters to such a sum has left the range of f64.
const USUAL_POWERS: Range<f64> = 1e-250..1e250;

/// Σ |value·weight·scale|², in several chains that a CPU adds side by side.
fn power(values: &[Complex64], weights: &[f64], scale: f64) -> f64 {
    let mut sums = [0.0; 8];
    let mut add = |values: &[Complex64], weights: &[f64]| {
        for ((sums, value), weight) in sums.chunks_exact_mut(2).zip(values).zip(weights) {
            sums[0] += (value.re * weight * scale).powi(2);
            sums[1] += (value.im * weight * scale).powi(2);
        }
    };
    let ((blocks, rest), weights) = (
        values.as_chunks::<4>(),
        weights[..values.len()].as_chunks::<4>(),
    );
    (blocks.iter().zip(weights.0)).for_each(|(values, weights)| add(values, weights));
    add(rest, weights.1);
    sums.iter().sum()
}

pub(crate) struct Spectrum<'a> {
    /// The bins in the band.
    values: &'a [Complex64],
    len: usize,
    support: Range<usize>,
    /// Of the whitened values.
    norm: f64,
}

impl<'a> Spectrum<'a> {
    pub fn new(grid: &Grid, row: &'a [Complex64]) -> Result<Self> {
        let values = &row[grid.first.min(row.len())..(grid.first + grid.len()).min(row.len())];
        let whitened =
            || (values.iter().zip(&grid.whitening)).map(|(value, weight)| value * weight);
        let power = power(values, &grid.whitening, 1.0);
        let norm = match USUAL_POWERS.contains(&power) {
            true => power.sqrt(),
            false => Self::unusual_norm(grid, values)?,
        };
        let is_heard = |value: Complex64| value != Complex64::ZERO;
        let first = whitened().position(is_heard).unwrap_or(0);
        Ok(Self {
            values,
            len: row.len(),
            support: first
                ..whitened()
                    .rposition(is_heard)
                    .map_or(first, |last| last + 1),
            norm,
        })
    }

    /// For values whose squares are not finite, or may have lost digits.
    fn unusual_norm(grid: &Grid, values: &[Complex64]) -> Result<f64> {
        if let Some(bin) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::input(format!(
                "bin {} is not finite",
                grid.first + bin
            )));
        }
        let sizes =
            (values.iter().zip(&grid.whitening)).map(|(value, weight)| (value * weight).l1_norm());
        match sizes.fold(0.0, f64::max) {
            largest if largest.is_normal() => {
                Ok(largest * power(values, &grid.whitening, largest.recip()).sqrt())
            }
            _ => Err(Error::input(
                "it has no power in the band, or too much to count",
            )),
        }
    }

    /// Fills a row for the device: vectors of `lanes` real parts and of imaginary parts, in turn.
    pub fn write<F: Real>(&self, grid: &Grid, lanes: usize, row: &mut [F]) {
        row[2 * (self.values.len() / lanes * lanes)..].fill(F::narrow(0.0));
        if lanes == 1 {
            let pairs = row.as_chunks_mut().0.iter_mut().zip(self.whitened(grid));
            return pairs.for_each(|(pair, own)| *pair = [own.re, own.im].map(F::narrow));
        }
        for (bin, value) in self.whitened(grid).enumerate() {
            let at = 2 * bin - (bin & (lanes - 1));
            (row[at], row[at + lanes]) = (F::narrow(value.re), F::narrow(value.im));
        }
    }

    /// Whitened, with a norm of 1.
    pub fn whitened(&self, grid: &Grid) -> impl Iterator<Item = Complex64> {
        let inverse = self.norm.recip();
        self.values
            .iter()
            .zip(&grid.whitening)
            .map(move |(value, weight)| value * (weight * inverse))
    }
}

pub(crate) enum WaveformSet<'a> {
    Binaries(&'a [Binary]),
    Spectra(Vec<Spectrum<'a>>),
}

fn about(name: &'static str, row: usize, error: &Error) -> Error {
    error.clone().in_argument(name).at_row(row)
}

impl<'a> WaveformSet<'a> {
    /// `name` is the argument that holds them.
    pub fn new(grid: &Grid, waveforms: &'a Waveforms, name: &'static str) -> Result<Self> {
        Self::visiting(grid, waveforms, name, |_, _| ())
    }

    /// The same, calling `visit` with each spectrum and its row while that is in a core's cache.
    pub fn visiting(
        grid: &Grid,
        waveforms: &'a Waveforms,
        name: &'static str,
        visit: impl Fn(usize, &Spectrum) + Sync,
    ) -> Result<Self> {
        check_count(
            "the number of waveforms",
            waveforms.len(),
            1..=MOST_WAVEFORMS,
        )?;
        match waveforms {
            Waveforms::Binaries(binaries) => Self::of_binaries(grid, binaries, name),
            Waveforms::Spectra { delta_f, .. }
                if !(-1e-9..=1e-9).contains(&(delta_f / grid.delta_f - 1.0)) =>
            {
                Err(Error::input(format!(
                    "the frequency steps are unequal: {delta_f} Hz in {name}, and {} Hz in the band",
                    grid.delta_f
                )))
            }
            Waveforms::Spectra { rows, .. } => {
                let spectra: Vec<_> = rows
                    .par_iter()
                    .enumerate()
                    .map(|(row, values)| {
                        let spectrum = Spectrum::new(grid, values).inspect(|own| visit(row, own));
                        spectrum.map_err(|error| about(name, row, &error))
                    })
                    .collect();
                spectra
                    .into_iter()
                    .collect::<Result<_>>()
                    .map(Self::Spectra)
            }
        }
    }

    pub fn of_binaries(grid: &Grid, binaries: &'a [Binary], name: &'static str) -> Result<Self> {
        for (row, binary) in binaries.iter().enumerate() {
            binary.check().map_err(|error| about(name, row, &error))?;
            if (Binary {
                f_lower: 0.0,
                ..*binary
            })
            .duration(grid.unit())
                * grid.unit()
                > MOST_CYCLES
            {
                return Err(about(
                    name,
                    row,
                    &Error::input(format!(
                        "it has over {MOST_CYCLES:e} cycles from {} Hz; start the band higher",
                        grid.unit()
                    )),
                ));
            }
        }
        Ok(Self::Binaries(binaries))
    }

    /// Refuses a member that is 0 throughout the band.
    pub fn check_heard(&self, grid: &Grid, name: &'static str) -> Result<()> {
        match (
            self,
            (0..self.len()).find(|&row| self.support(grid, row).is_empty()),
        ) {
            (Self::Binaries(binaries), Some(row)) => {
                let binary = &binaries[row];
                Err(about(
                    name,
                    row,
                    &Error::input(format!(
                        "{} of the masses {:?} ends at {:.1} Hz, and has no frequency in the band",
                        binary.approximant,
                        binary.masses,
                        binary.f_final()
                    )),
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Binaries(binaries) => binaries.len(),
            Self::Spectra(spectra) => spectra.len(),
        }
    }

    pub fn support(&self, grid: &Grid, member: usize) -> Range<usize> {
        match self {
            Self::Binaries(binaries) => grid.support(&binaries[member]),
            Self::Spectra(spectra) => spectra[member].support.clone(),
        }
    }

    /// The bins that a member was given with.
    pub fn bins(&self, member: usize) -> usize {
        match self {
            Self::Binaries(_) => usize::MAX,
            Self::Spectra(spectra) => spectra[member].len,
        }
    }

    /// A member's σ, from the norm of its row.
    pub fn sigma(&self, grid: &Grid, member: usize, norm: f64) -> f64 {
        match self {
            Self::Binaries(binaries) => strength(&binaries[member]) * grid.total.sqrt() * norm,
            Self::Spectra(spectra) => 2.0 * grid.delta_f.sqrt() * spectra[member].norm,
        }
    }
}
