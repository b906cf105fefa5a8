//! `scicube._native`: the generic functions, and typed calls for scicube's own jobs. The Python
//! modules beside it shape the arguments and hold the documentation.
#![forbid(unsafe_code)]

mod bls;
mod curves;
mod lsp;
mod matching;
mod mie;
mod ot;
mod waveforms;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BATCH_CURVES: usize = scicube_cli::batch::MOST_OBJECTS;
    #[pymodule_export]
    const BATCH_ROWS: usize = scicube_cli::batch::MOST_ROWS;

    #[pymodule_export]
    use super::{
        bls::{BlsPlan, bls_in_transit, bls_periods, bls_spectrum, bls_statistics},
        curves::read_light_curves,
        lsp::{LspPlan, lsp_false_alarm, lsp_fit, lsp_grid},
        matching::{
            MatchPlan, match_band, match_pairs, match_place, match_snr, match_spectra,
            match_verify, match_waveform,
        },
        mie::{mie_cluster, mie_sphere, read_index, read_mie_jobs, read_spheres},
        ot::{
            ot_find_sensors, ot_fit_survey, ot_locate, ot_score, ot_select, read_logs,
            read_radio_map, read_readings, read_survey,
        },
        waveforms::{read_waveforms, write_bank},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // It is None or empty where Python is embedded.
        let python = module.py().import("sys")?.getattr("executable")?;
        if python.is_truthy()? {
            scicube::matching::Lal::use_python(python.extract()?);
        }
        scicube_python::add_to(module, scicube::program)
    }
}
