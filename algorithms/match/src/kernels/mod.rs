//! The device code. A *row* is one whitened waveform, h̃(f)/√Sₙ(f), in vectors of bins.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]

pub mod moments;
pub mod peaks;
pub mod screen;
pub mod transform;
pub mod waveform;
pub mod windows;

use scicube_core::math::Complex;
use scicube_core::prelude::*;

type One = Const<1>;

/// The rows a and b of two sets of waveforms.
#[derive(CubeLaunch, CubeType)]
pub struct RowSets<F: Real, N: Size> {
    pub first: View2<Complex<F, N>>,
    pub second: View2<Complex<F, N>>,
}
