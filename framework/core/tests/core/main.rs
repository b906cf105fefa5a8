//! The core's tests, in one binary because each one links all of CubeCL.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]

mod accumulate;
mod array;
mod built_ins;
mod cases;
mod checked;
mod complex;
mod conformance;
mod cube;
mod device;
mod elementary;
mod failures;
mod fft;
mod fixed;
mod formulas;
mod halves;
mod lanes;
mod launch;
mod phase;
mod platform;
mod primitives;
mod properties;
mod random;
mod reduce;
mod selector;
mod support;
mod threads;
mod views;
mod workers;
