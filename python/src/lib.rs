//! `scicube._native`. The Python modules beside it shape the arguments and hold the documentation.
#![forbid(unsafe_code)]

mod bls;
mod files;
mod interrupt;
mod lsp;
mod matching;
mod mie;
mod ot;
mod tables;
mod target;
mod values;

use pyo3::prelude::*;
use std::ffi::OsString;
use std::process::ExitCode;

/// Runs the `scicube` command, and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| scicube::cli::main_with(arguments));
    (0..=u8::MAX)
        .find(|&code| ExitCode::from(code) == status)
        .unwrap_or(1)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use super::{
        bls::{bls_in_transit, bls_periods, bls_search, bls_spectrum, bls_statistics},
        command,
        files::{
            read_index, read_light_curves, read_noise, read_radio_map, read_readings, read_spheres,
            read_survey, read_waveforms, write_bank,
        },
        lsp::{LspPlan, lsp_false_alarm, lsp_fit, lsp_grid},
        matching::{MatchPlan, match_band, match_snr, match_spectra, match_waveform},
        mie::{mie_cluster, mie_sphere},
        ot::{ot_fit_survey, ot_information, ot_locate, ot_score, ot_select},
        target::{devices, limit_threads},
    };
}
