//! The files that scicube reads and writes: one [`Table`] for text, FITS, Parquet, VOTable, HDF5 and
//! `.npy`; light curves, which serve two plugins; and the pieces of a field's own reader.
//!
//! A format is recognised by its content, gzipped or not, and the path `-` is standard input.
//! Nothing is printed: choices made for the user come back as notes, and a file that could be
//! read in two ways is an [`Error`].
//!
//! ```no_run
//! use scicube_formats::light_curve::{self, Options};
//!
//! let options = Options {
//!     columns: "value=SAP_FLUX".parse()?,
//!     ..Default::default()
//! };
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
pub mod hdf5;
pub mod input;
pub mod light_curve;
pub mod limits;
mod lists;
pub mod npy;
pub mod output;
mod parquet;
mod source;
pub mod table;
pub mod text;
mod votable;

pub use columns::Columns;
pub use error::{Error, Result, excerpt};
pub use lists::{read_lines, read_numbers, read_text};
pub use source::Source;
#[doc(hidden)]
pub use source::check_inputs_with;
pub use table::{ColumnData, Heading, Labels, Table, Values};
