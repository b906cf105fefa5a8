//! Scientific kernels written once, generic over precision, that run on CPU, CUDA and wgpu.
//!
//! This crate gathers the framework ([`Device`], [`DeviceArray`], [`Algorithm`] and the rest),
//! the file readers ([`formats`]) and the plugins ([`bls`], [`lsp`], [`matching`], [`ot`], [`mie`]).
#![deny(missing_docs)]
#![forbid(unsafe_code)]

pub use scicube_bls as bls;
pub use scicube_core::*;
pub use scicube_formats as formats;
pub use scicube_lsp as lsp;
pub use scicube_match as matching;
pub use scicube_mie as mie;
pub use scicube_ot as ot;

/// The algorithms and the commands that come with scicube.
pub fn program() -> scicube_cli::Program {
    let about = "Fast scientific searches on CPU, CUDA and wgpu";
    scicube_cli::Program::default()
        .named("scicube", env!("CARGO_PKG_VERSION"), about)
        .and(bls::cli::program())
        .and(lsp::cli::program())
        .and(matching::cli::program())
        .and(ot::cli::program())
        .and(mie::cli::program())
        .and(primitives::registry())
}

/// The algorithms that come with scicube.
pub fn registry() -> Registry {
    program().registry().clone()
}
