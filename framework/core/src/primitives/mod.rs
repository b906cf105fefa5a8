//! The core's sum and weighted histogram as algorithms. They take the half types too.

mod histogram;
mod sum;

pub use histogram::{Binning, Histogram, Weighted};
pub use sum::Sum;

use crate::array::PARALLEL_LEN;
use crate::{Device, DeviceArray, Real, Registry, Result, SampleSize, check_finite};
use rayon::prelude::*;

/// [`Sum`] and [`Histogram`].
pub fn registry() -> Registry {
    Registry::new().with::<Sum>().with::<Histogram>()
}

fn sample_len(size: SampleSize) -> usize {
    match size {
        SampleSize::Tiny => 10,
        SampleSize::Small => 50_000,
        SampleSize::Medium => 2_000_000,
        SampleSize::Large => 50_000_000,
    }
}

/// The power of two that brings `largest` to about 2¹², so that no type overflows, and f16 has
/// 26 octaves of full digits below it.
fn unit_for(largest: f64) -> f64 {
    libm::ldexp(1.0, (libm::frexp(largest).1 - 12).max(f64::MIN_EXP))
}

/// The values over their unit, and that unit.
fn scaled<F: Real>(device: &Device, name: &str, values: &[f64]) -> Result<(DeviceArray<F>, f64)> {
    // Magnitudes are in the order of their bits, with NaN highest.
    let largest_of = |part: &[f64]| part.iter().fold(0, |all, own| own.abs().to_bits().max(all));
    let largest = values.par_chunks(PARALLEL_LEN).map(largest_of).max();
    let largest = f64::from_bits(largest.unwrap_or(0));
    if !largest.is_finite() {
        check_finite(name, values)?;
    }
    let unit = unit_for(largest);
    let factor = unit.recip();
    Ok((mapped(device, values, |value| value * factor)?, unit))
}

fn mapped<F: Real>(
    device: &Device,
    values: &[f64],
    map: impl Fn(f64) -> f64 + Sync,
) -> Result<DeviceArray<F>> {
    DeviceArray::filled_by(device, values.len(), |stored| {
        let parts = (stored.par_chunks_mut(PARALLEL_LEN)).zip(values.par_chunks(PARALLEL_LEN));
        parts.for_each(|(stored, values)| {
            (stored.iter_mut().zip(values)).for_each(|(to, &from)| *to = F::narrow(map(from)));
        });
    })
}

/// A sum with Neumaier's compensation (1974, ZAMM 54, 39), for the references.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    fn plus(self, term: f64) -> Self {
        let sum = self.sum + term;
        let lost = match self.sum.abs() >= term.abs() {
            true => (self.sum - sum) + term,
            false => (term - sum) + self.sum,
        };
        Self {
            sum,
            lost: self.lost + lost,
        }
    }

    fn total(self) -> f64 {
        self.sum + self.lost
    }
}
