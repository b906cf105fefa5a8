//! Scientific kernels written once, generic over precision, that run on CPU, CUDA and wgpu.
//!
//! This crate gathers the framework ([`Device`], [`DeviceArray`], [`Algorithm`] and the rest),
//! the file readers ([`formats`]) and the algorithms ([`bls`], [`lsp`], [`matching`], [`ot`],
//! [`mie`]), and holds the command line.
#![deny(missing_docs)]
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod binaries;
pub mod cli;

pub use scicube_bls as bls;
pub use scicube_core::*;
pub use scicube_formats as formats;
pub use scicube_lsp as lsp;
pub use scicube_match as matching;
pub use scicube_mie as mie;
pub use scicube_ot as ot;

/// The algorithms that come with scicube.
pub fn registry() -> Registry {
    Registry::new()
        .with::<bls::Bls>()
        .with::<lsp::Lsp>()
        .with::<matching::TemplateMatch>()
        .with::<ot::SensorSelection>()
        .with::<mie::Mie>()
}
