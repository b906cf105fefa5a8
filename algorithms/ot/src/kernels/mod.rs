//! The device code. A *column* is one sensor's whitened level at every location, `pitch` vectors long.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]
#![allow(clippy::too_many_arguments, reason = "each array is an argument")]

pub mod likelihood;
pub mod nearest;
pub mod pairs;
pub mod tail;
