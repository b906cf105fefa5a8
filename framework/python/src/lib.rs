//! A Python module for any [`Program`](scicube_cli::Program): [`add_to`] gives it `run`, `sample`
//! and the rest. The other items are for typed functions of a plugin's own.
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod errors;
mod interrupt;
mod module;
mod tables;
mod target;
mod values;

pub use errors::{exception, file_exception};
pub use interrupt::interruptible;
pub use module::add_to;
pub use tables::Source;
pub use target::{Shared, Target, compute};
pub use values::{Object, Options, array, matrix, object, with_status};
