//! The files that scicube reads and writes: one [`Table`] for text, FITS, Parquet, VOTable, HDF5 and
//! `.npy`, and each field's use of it.
//!
//! A format is recognised by its content, gzipped or not, and the path `-` is standard input.
//! Nothing is printed: choices made for the user come back as notes, and a file that could be
//! read in two ways is an [`Error`].
//!
//! ```no_run
//! use scicube_formats::light_curve::{self, Options};
//!
//! let mut options = Options::default();
//! options.columns = "value=SAP_FLUX".parse()?;
//! for curve in light_curve::read("star.fits".as_ref(), &options)?.curves {
//!     println!("{}: {} points", curve.id, curve.time.len());
//! }
//! # Ok::<(), scicube_formats::Error>(())
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]

mod columns;
mod error;
mod fits;
pub mod gravitational;
mod hdf5;
mod input;
pub mod light_curve;
mod limits;
mod lists;
mod npy;
pub mod output;
mod parquet;
pub mod radio;
pub mod scattering;
mod source;
mod table;
mod text;
mod votable;

pub use columns::Columns;
pub use error::{Error, Result};
pub use lists::{read_lines, read_numbers, read_text};
#[doc(hidden)]
pub use source::check_inputs_with;
pub use table::{ColumnData, Heading, Labels, Table, Values};
