//! Write a scientific kernel once, generic over precision, and run it on CPU, CUDA and wgpu.
//!
//! ```
//! use scicube_core::prelude::*;
//!
//! /// out[i] = x[i]²
//! #[cube(launch)]
//! fn square<F: Real>(items: Items, x: &[F], out: &mut [F]) {
//!     for i in items.start()..items.end() {
//!         out[i] = x[i] * x[i];
//!     }
//! }
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let x = DeviceArray::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let out = DeviceArray::<f32>::uninit(&device, 3)?;
//! Launch::items(3).run(&device, |p| {
//!     square::launch::<f32>(p.client, p.cubes(), p.units(), p.items(), x.arg(), out.arg())
//! })?;
//! assert_eq!(out.to_vec()?, [1.0, 4.0, 9.0]);
//! # Ok(())
//! # }
//! ```

pub mod accumulate;
mod algorithm;
mod array;
mod check;
pub mod conformance;
mod device;
mod error;
pub mod fft;
pub mod fixed;
pub mod lanes;
pub mod launch;
pub mod math;
mod real;
pub mod reduce;
mod registry;
pub mod testing;
mod watch;

pub use algorithm::{Algorithm, Case, Cost, Finding, Size as SampleSize, Verdict};
pub use array::{DeviceArray, Element, Ragged};
pub use check::{check_count, check_positive};
pub use cubecl;
pub use device::{Device, DeviceChoice, DeviceKind, Limits};
pub use error::{Error, Result};
pub use ndarray;
pub use real::{Fixed, Precision, Real, constant};
pub use registry::{Entry, Registry};
pub use watch::Watch;

/// What a file of kernels and their launches needs: CubeCL's prelude and the everyday types.
pub mod prelude {
    pub use crate::launch::{Items, ItemsExpand, Launch};
    pub use crate::{Device, DeviceArray, Fixed, Precision, Real, Watch, constant};
    pub use cubecl;
    pub use cubecl::prelude::*;
}
