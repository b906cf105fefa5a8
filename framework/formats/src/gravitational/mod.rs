//! The files of gravitational-wave searches: banks, injections, waveforms, noise curves and strain.

mod bank;
mod binaries;
mod hdf5;
mod ligolw;
mod noise;
mod waveforms;

pub use bank::bank_bytes;
pub use binaries::{Binaries, Parameters};
pub use noise::read_noise;
pub use waveforms::{Series, Spectra, Waveforms, read_waveforms};
