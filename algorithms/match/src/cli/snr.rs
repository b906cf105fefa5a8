//! `scicube match snr`

use super::inputs::Inputs;
use super::plot;
use crate::{Snr, SnrParams, Triggers};
use scicube_cli::{Failure, Outcome, Session, Table, values};
use scicube_core::Case;
use serde_json::json;
use std::path::PathBuf;

const LOUDEST_PRINTED: usize = 5;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// GWOSC's HDF5, the columns time and strain, or a real .npy
    strain: PathBuf,
    /// The templates' masses and spins
    #[arg(long, alias = "bank-file", value_name = "FILE")]
    bank: PathBuf,
    /// In Hz, for a file that does not say
    #[arg(long, value_name = "HZ", value_parser = values::positive)]
    sample_rate: Option<f64>,
    /// Use the strain from this time on, such as a GPS second
    #[arg(long, alias = "gps-start-time", value_name = "T", value_parser = values::finite)]
    start: Option<f64>,
    /// Use it up to this time
    #[arg(long, alias = "gps-end-time", value_name = "T", value_parser = values::finite)]
    end: Option<f64>,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let inputs = &arguments.inputs;
    let strain = inputs.waveforms(&arguments.strain, true, &session)?;
    let strain = strain
        .strain(arguments.sample_rate, [arguments.start, arguments.end])
        .map_err(|error| Failure::from(error).about(arguments.strain.display()))?;
    let bank = inputs.templates(&arguments.bank, &session)?;
    let params = SnrParams {
        band: inputs.band,
        noise: inputs.noise()?,
        keep_series: session.wants_table() || session.wants_plot(),
    };
    let [f_low, f_high] = params.ends(&bank);
    match &params.noise {
        Some(noise) => {
            inputs.note_cover(noise, f_high, &session);
            session.note(format!("the band is {f_low} to {f_high} Hz"));
        }
        None => session.note(format!(
            "the band is {f_low} to {f_high} Hz; the noise is estimated from the strain"
        )),
    }
    if inputs.band.delta_f.is_some() {
        session.note("--delta-f is not used: the strain's length sets the step");
    }
    let case = Case::<Snr>::new(params, bank, strain);
    let sources = [
        ("bank", arguments.bank.as_path()),
        ("strain", &arguments.strain),
    ];
    let Triggers {
        triggers,
        loudest,
        series,
    } = session
        .solve(&case)
        .map_err(|error| inputs.blame(error, &sources))?;
    let (template, best) = loudest[0];
    let bank = &case.setup;
    if loudest.len() < bank.len() {
        session.note(format!(
            "{} templates are too long for the strain, or outside the band, and are left out",
            bank.len() - loudest.len()
        ));
    }
    if case.params.keep_series {
        let column = |place: usize| {
            Vec::from_iter(
                series
                    .iter()
                    .map(|(time, value)| [*time, value.norm(), value.re, value.im][place]),
            )
        };
        let columns = [0, 1, 2, 3].map(column);
        session.set_numbers(&Vec::from_iter(
            ["time", "snr", "re", "im"].iter().zip(&columns),
        ))?;
        if session.wants_plot() {
            session.draw(2, plot::snr(&columns[0], &columns[1], best.time))?;
        }
    }
    let mut table = Table::new(&[
        "template",
        "SNR",
        "time (s)",
        "phase (rad)",
        "masses",
        "spins",
    ]);
    for (place, trigger) in loudest.iter().take(LOUDEST_PRINTED) {
        let own = [bank[*place].masses, bank[*place].spins]
            .map(|[first, second]| format!("{first:.3}, {second:.3}"));
        table.push(
            [
                place.to_string(),
                format!("{:.2}", trigger.snr),
                format!("{:.4}", trigger.time),
                format!("{:.3}", trigger.phase),
            ]
            .into_iter()
            .chain(own),
        );
    }
    let best = json!({ "snr": best.snr, "time": best.time, "phase": best.phase, "template": template, "masses": bank[template].masses, "spins": bank[template].spins });
    session.finish(json!({ "best": best, "triggers": triggers }), table)
}
