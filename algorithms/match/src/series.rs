//! From real time series to spectra. Strain spans too many decades for f32, so the host does this in f64.

use crate::limits::MOST_GRID;
use crate::{Complex64, Waveforms};
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use scicube_core::{Error, Result, check_count, check_positive};
use std::sync::Arc;

/// Transforms of real series of one length. Nothing is scaled.
pub(crate) struct RealFft {
    forward: Arc<dyn RealToComplex<f64>>,
    backward: Arc<dyn ComplexToReal<f64>>,
}

impl RealFft {
    pub fn new(len: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        Self {
            forward: planner.plan_fft_forward(len),
            backward: planner.plan_fft_inverse(len),
        }
    }

    pub fn len(&self) -> usize {
        self.forward.len()
    }

    /// The bins up to Nyquist's of the values, padded with zeros.
    pub fn forward(&self, mut values: Vec<f64>) -> Vec<Complex64> {
        values.resize(self.len(), 0.0);
        let mut bins = self.forward.make_output_vec();
        // It fails only for arrays of other lengths.
        let _ = self.forward.process(&mut values, &mut bins);
        bins
    }

    /// The series with these bins, padded with zeros.
    pub fn backward(&self, mut bins: Vec<Complex64>) -> Vec<f64> {
        bins.resize(self.len() / 2 + 1, Complex64::ZERO);
        let mut values = self.backward.make_output_vec();
        // It also reports an imaginary part in the first or the last bin, which it takes as 0.
        let _ = self.backward.process(&mut bins, &mut values);
        values
    }
}

impl Waveforms {
    /// The spectra Δt·Σ hⱼ·e^(−2πi·jk/`len`) of real series, each padded with zeros to `len` samples.
    pub fn from_series(series: &[Vec<f64>], sample_rate: f64, len: usize) -> Result<Self> {
        check_positive("the sample rate", sample_rate)?;
        check_count("the length of a series", len, 1..=2 * MOST_GRID)?;
        for (row, own) in series.iter().enumerate() {
            check_count(&format!("the length of series {row}"), own.len(), 1..=len)?;
            if let Some(sample) = own.iter().position(|value| !value.is_finite()) {
                return Err(Error::input(format!(
                    "series {row}, counting from 0: sample {sample} is not finite"
                )));
            }
        }
        let fft = RealFft::new(len);
        let rows = series
            .par_iter()
            .map(|own| fft.forward(own.iter().map(|value| value / sample_rate).collect()))
            .collect();
        Ok(Self::Spectra {
            delta_f: sample_rate / len as f64,
            rows,
        })
    }
}
