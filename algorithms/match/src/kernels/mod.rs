//! The device code. A *row* is a whitened waveform: a vector of real parts, one of imaginary parts, and so on.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]
#![allow(clippy::too_many_arguments, reason = "each array is an argument")]

pub mod moments;
pub mod peaks;
pub mod screen;
pub mod transform;
pub mod waveform;

use scicube_core::math::Complex;
use scicube_core::prelude::*;

#[cube]
fn complex_at<F: Real, N: Size>(values: &[Vector<F, N>], number: usize) -> Complex<F, N> {
    Complex::<F, N>::new(values[2 * number], values[2 * number + 1])
}
