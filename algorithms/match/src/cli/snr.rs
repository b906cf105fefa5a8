//! `scicube match snr`

use super::inputs::Inputs;
use super::plot;
use crate::{Binary, Event, Filtering, Given, Snr, SnrParams, Triggers};
use scicube_cli::{Failure, Outcome, Session, Table, values};
use scicube_core::Case;
use serde_json::json;
use std::path::PathBuf;

const EVENTS_PRINTED: usize = 10;
const SPANS_PRINTED: usize = 5;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// GWOSC's HDF5, the columns time and strain, or a real .npy; several files of one detector are joined by their times
    #[arg(required = true)]
    strain: Vec<PathBuf>,
    /// The templates: masses and spins, or arrays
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
    /// Remove loud glitches, which is the default
    #[arg(long = "gate", conflicts_with = "gate")]
    gates: bool,
    #[command(flatten)]
    filtering: Filtering,
    #[command(flatten)]
    inputs: Inputs,
}

/// How long some spans last in all, and the first few.
fn describe(spans: &[[f64; 2]]) -> String {
    let seconds: f64 = spans.iter().map(|[start, end]| end - start).sum();
    let listed = spans
        .iter()
        .take(SPANS_PRINTED)
        .map(|[start, end]| format!("{start:.2} to {end:.2}"));
    let more =
        (spans.len() > SPANS_PRINTED).then(|| format!("and {} more", spans.len() - SPANS_PRINTED));
    format!(
        "{seconds:.2} s: {}",
        Vec::from_iter(listed.chain(more)).join(", ")
    )
}

fn table(events: &[Event], binaries: &[Binary]) -> Table {
    let names = [
        "template",
        "SNR",
        "reduced χ²",
        "reweighted",
        "time (s)",
        "phase (rad)",
        "masses",
        "spins",
    ];
    let mut table = Table::new(&names[..if binaries.is_empty() { 6 } else { 8 }]);
    for Event { template, trigger } in events.iter().take(EVENTS_PRINTED) {
        let parameters = binaries
            .get(*template)
            .into_iter()
            .flat_map(|own| [own.masses, own.spins]);
        let numbers = [
            template.to_string(),
            format!("{:.2}", trigger.snr),
            format!("{:.2}", trigger.reduced_chisq),
            format!("{:.2}", trigger.reweighted_snr),
            format!("{:.4}", trigger.time),
            format!("{:.3}", trigger.phase),
        ];
        table.push(
            numbers
                .into_iter()
                .chain(parameters.map(|[first, second]| format!("{first:.3}, {second:.3}"))),
        );
    }
    table
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let inputs = &arguments.inputs;
    let parts = arguments
        .strain
        .iter()
        .map(|path| inputs.waveforms(path, true, &session));
    let times = [arguments.start, arguments.end];
    let strain = Given::strain(parts.collect::<Outcome<_>>()?, arguments.sample_rate, times)
        .map_err(|error| Failure::from(error).about(arguments.strain[0].display()))?;
    let sources = [
        ("bank", arguments.bank.as_path()),
        ("strain", &arguments.strain[0]),
    ];
    let blame = |error| inputs.blame(error, &sources);
    let given = inputs.waveforms(&arguments.bank, false, &session)?;
    let binaries = given.parameters().to_vec();
    let mut params = SnrParams {
        band: inputs.band,
        filtering: arguments.filtering,
        noise: inputs.noise()?,
        keep_series: session.wants_table() || session.wants_plot(),
    };
    if inputs.band.delta_f.is_some() && !matches!(given, Given::Spectra(_)) {
        session.note("--delta-f is not used: the segments' length sets the step");
    }
    let bank = params
        .settle(given, &strain, &session.watch())
        .map_err(blame)?;
    let [f_low, f_high] = params.ends(&binaries, &strain)?;
    match &params.noise {
        Some(noise) => {
            inputs.note_cover(noise, f_high, &session);
            session.note(format!("the band is {f_low} to {f_high} Hz"));
        }
        None => session.note(format!(
            "the band is {f_low} to {f_high} Hz; the noise is estimated from the strain"
        )),
    }
    let found = session
        .solve(&Case::<Snr>::new(params, bank, strain))
        .map_err(blame)?;
    let Triggers {
        best,
        triggers,
        events,
        searched,
        gates,
        series,
    } = &found;
    if let count @ 1.. = triggers.iter().filter(|own| own.is_none()).count() {
        session.note(format!("{count} templates are outside the band, or the gaps leave too little of them, and are left out"));
    }
    if !series.is_empty() {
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
            let mut panels = plot::snr(&columns[0], &columns[1], best.trigger.time);
            panels.extend((events.len() > 1).then(|| plot::events(events, searched)));
            session.draw(2, panels)?;
        }
    }
    let mut text = format!("searched {}\n", describe(searched));
    if !gates.is_empty() {
        text += &format!("gated for glitches {}\n", describe(gates));
    }
    text += &match events.len() {
        0 => format!(
            "no reweighted SNR reaches {}; the highest is\n\n{}",
            arguments.filtering.snr_threshold,
            table(&[*best], &binaries)
        ),
        1..=EVENTS_PRINTED => format!("\n{}", table(events, &binaries)),
        count => format!(
            "\n{}and {} more, which --json gives\n",
            table(events, &binaries),
            count - EVENTS_PRINTED
        ),
    };
    let with_parameters = |event: &Event| {
        let mut object = json!(event);
        if let Some(own) = binaries.get(event.template) {
            (object["masses"], object["spins"]) = (json!(own.masses), json!(own.spins));
        }
        object
    };
    let fields = json!({
        "best": with_parameters(best), "events": Vec::from_iter(events.iter().map(with_parameters)),
        "triggers": triggers, "searched": searched, "gates": gates,
    });
    session.finish(fields, text)
}
