//! Write a scientific kernel once, generic over precision, and run it on CPU, CUDA and wgpu.
//!
//! ```
//! use scicube_core::prelude::*;
//!
//! /// out[i] = x[i]²
//! #[cube(launch)]
//! fn square<F: Real>(items: Items, x: &Buffer<F>, out: &mut Buffer<F>) {
//!     for i in items.start()..items.end() {
//!         out[i] = x[i] * x[i];
//!     }
//! }
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let x = DeviceArray::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let out = DeviceArray::uninit(&device, 3)?;
//! launch!(Launch::items(3), &device, square::<f32>(x.arg(), out.arg()))?;
//! assert_eq!(out.to_vec()?, [1.0, 4.0, 9.0]);
//! # Ok(())
//! # }
//! ```

pub mod accumulate;
mod algorithm;
mod array;
mod batch;
mod benchmark;
mod buffer;
mod cache;
mod case_json;
mod check;
mod checked;
pub mod conformance;
mod device;
mod element;
mod error;
pub mod fft;
pub mod fixed;
pub mod formula;
mod job;
mod json_nan;
pub mod lanes;
pub mod launch;
pub mod math;
mod matrix;
mod precision;
pub mod primitives;
mod private;
mod reading;
mod real;
mod records;
pub mod reduce;
mod registry;
mod rewrite;
mod solver;
pub mod statistics;
mod stored;
pub mod testing;
mod verdict;
mod view;
mod watch;
mod workload;

pub use algorithm::{Algorithm, Case, Cost, Finding, SampleSize, Sweep, Variant};
pub use array::{DeviceArray, Ragged};
pub use batch::{Batch, Members, Workers};
pub use benchmark::{Errors, Peak, Timing};
pub use buffer::{Arg, Buffer, BufferExpand};
pub use cache::KernelCache;
pub use check::{check_count, check_finite, check_positive};
pub use cubecl;
pub use device::{
    Device, DeviceChoice, DeviceKind, DeviceSelector, DeviceSet, KernelTime, Limits, Profile,
    limit_threads,
};
pub use element::Element;
pub use error::{Error, InputError, Result};
pub use half::{bf16, f16};
pub use job::Job;
pub use matrix::Matrix;
pub use ndarray;
pub use precision::Precision;
pub use private::uninit_array;
pub use reading::Reading;
pub use real::{Fixed, Real, constant};
pub use records::Records;
pub use registry::{Entry, Registry};
pub use solver::{Solver, unless_all_failed};
pub use stored::{HostParts, Plain, Stored};
pub use verdict::Verdict;
pub use view::{View, View1, View2, View3, View4, ViewArg, ViewExpand};
pub use watch::Watch;
pub use workload::{NamedCase, NamedSweep, Prepared, Workload};

/// What a file of kernels and their launches needs: CubeCL's prelude and the everyday types.
pub mod prelude {
    pub use crate::launch::{Items, ItemsExpand, Launch};
    pub use crate::math::{atan2, cbrt, erfc, exp, ln, pow, sincos, sincos_turns};
    pub use crate::{Buffer, Device, DeviceArray, Fixed, Precision, Real, Watch, constant, launch};
    pub use crate::{Records, Registry, View1, View2, View3, View4, formula, record};
    pub use cubecl;
    pub use cubecl::prelude::*;
}
