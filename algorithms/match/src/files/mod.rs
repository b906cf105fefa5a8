//! The files of gravitational-wave searches: banks, injections, waveforms, noise curves and strain.

mod bank;
mod binaries;
mod columns;
mod ligolw;
mod models;
mod names;
mod noise;
mod units;
mod waveforms;

pub use bank::{bank_bytes, check_bank};
pub use binaries::{Binaries, Parameters};
pub use models::{Models, to_rows};
pub use noise::{noise_of_table, read_noise};
pub use waveforms::{Waveforms, read_waveforms, read_waveforms_without};
