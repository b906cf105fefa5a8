//! `scicube match verify`

use super::inputs::{DERIVED, Inputs, mark_contact, note_failures};
use super::plot;
use crate::{Binary, Comparing, Fit, Placing, Verify};
use scicube_cli::batch::{Journal, Resuming, Sharding, fingerprint};
use scicube_cli::{Failure, Outcome, Session, Table};
use scicube_formats::output::Column;
use serde_json::json;
use std::path::PathBuf;
use std::time::Instant;

const WORST_PRINTED: usize = 5;
/// Under `--out`, signals are saved in parts of at least so many, which grow until one takes a second.
const LEAST_SIGNALS_SAVED: usize = 256;
/// For each core, where a signal may take seconds to generate.
const LEAST_GENERATED_SAVED: usize = 32;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The templates: HDF5, LIGO_LW XML, a table or arrays
    #[arg(long, aliases = ["bank-file", "template-file"], value_name = "FILE")]
    bank: PathBuf,
    /// The signals, likewise
    #[arg(long, alias = "signal-file", value_name = "FILE")]
    signals: PathBuf,
    /// The signals below this are counted
    #[arg(long, alias = "match-min", default_value_t = Placing::default().minimal_match, value_name = "M")]
    minimal_match: f64,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    resuming: Resuming,
    #[command(flatten)]
    sharding: Sharding,
    #[command(flatten)]
    inputs: Inputs,
}

fn parameter_columns(binaries: &[Binary]) -> Vec<(&'static str, Vec<f64>)> {
    let column = |place: usize| {
        binaries
            .iter()
            .map(|binary| [binary.masses, binary.spins].as_flattened()[place])
            .collect()
    };
    ["mass1", "mass2", "spin1z", "spin2z"]
        .into_iter()
        .zip((0..).map(column))
        .collect()
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    if !(0.0..=1.0).contains(&arguments.minimal_match) {
        return Err(Failure::input("--minimal-match must be from 0 to 1"));
    }
    let Arguments {
        comparing, inputs, ..
    } = arguments;
    let sources = [
        ("bank", arguments.bank.as_path()),
        ("signals", &arguments.signals),
    ];
    // The band is settled by all the signals, so every shard has the same.
    let given = inputs.compare(comparing, sources, &session)?;
    let blame = |error| inputs.blame(error, &sources);
    let ([templates_in_bank, signals], shard) = (given.sizes(), arguments.sharding.shard);
    let own = shard.unwrap_or_default().members(0, 1, signals);
    let settings = || {
        let of_set = |side: usize, end: usize| match &given.sources[side] {
            Some(sources) => fingerprint(sources),
            None => fingerprint(&given.sets[side].part(0..end)),
        };
        let mut settings = json!({
            "command": "match verify", "band": given.params, "noise": fingerprint(&given.noise),
            "bank": of_set(0, templates_in_bank), "set_of_signals": of_set(1, own.end), "shard": shard,
        });
        mark_contact(&mut settings, given.binaries(0));
        mark_contact(
            &mut settings,
            &given.binaries(1)[..own.end.min(given.binaries(1).len())],
        );
        if let Some(generator) = &given.generator {
            settings["generator"] = json!(generator);
        }
        settings
    };
    let mut partial = arguments.resuming.beside_table(settings, &session)?;
    partial
        .iter_mut()
        .for_each(|partial| partial.derived = DERIVED);
    let mut at_once = match (&partial, &given.sources[1]) {
        (None, _) => own.len(),
        (_, None) => LEAST_SIGNALS_SAVED,
        (_, Some(_)) => LEAST_GENERATED_SAVED * rayon::current_num_threads(),
    };
    let mut earlier = Vec::new();
    let mut journal = Journal::open(partial, &session, |more: Vec<Fit>| {
        earlier.extend(more);
        Ok(())
    })?;
    if !earlier.is_empty() {
        session.note(format!("going on after {} signals", earlier.len()));
    }
    let (precision, watch) = (session.precision(), session.watch());
    let mut is_repetition = false;
    // A plan keeps what it knows of the bank, so each repetition makes its own.
    let fits = session.timed(|selector| -> Outcome<_> {
        let setup = given.bank(&watch.standstill()).map_err(blame)?;
        let mut solver = selector
            .open::<Verify>(precision, &given.params, &setup)
            .map_err(blame)?;
        let mut fits = earlier.clone();
        while fits.len() < own.len() {
            let (start, begun) = (own.start + fits.len(), Instant::now());
            let part = start..own.end.min(start + at_once);
            let [from, to] =
                [part.start, part.end].map(|row| (row - own.start) as f64 / own.len() as f64);
            let more = given
                .fits(&mut solver, part, &watch.stage(from, to))
                .map_err(blame)?;
            fits.extend_from_slice(&more);
            // The last part goes straight to the table.
            if !is_repetition && fits.len() < own.len() {
                journal.append(&[more])?;
            }
            if begun.elapsed().as_secs_f64() < 0.5 {
                at_once = own.len().min(2 * at_once);
            }
        }
        is_repetition = true;
        Ok(fits)
    })?;
    given.check_fits(&fits).map_err(blame)?;
    let binaries = given.binaries(1).get(own.clone()).unwrap_or_default();
    let (factors, sigmas): (Vec<_>, Vec<_>) = fits
        .iter()
        .map(|fit| (fit.fitting_factor, fit.sigma))
        .unzip();
    let templates = Vec::from_iter(fits.iter().map(|fit| fit.template));
    let statuses = Vec::from_iter(fits.iter().map(|fit| fit.status().to_owned()));
    let numbered = (own.start..).zip(statuses.iter().map(String::as_str));
    note_failures(&arguments.signals, numbered, &session);
    let mut columns = vec![
        ("fitting_factor", factors.clone()),
        (
            "template",
            templates
                .iter()
                .map(|template| template.map_or(f64::NAN, |place| place as f64))
                .collect(),
        ),
        ("sigma", sigmas.clone()),
    ];
    columns.extend(
        parameter_columns(binaries)
            .into_iter()
            .filter(|_| !given.binaries(1).is_empty()),
    );
    let mut columns = Vec::from_iter(
        columns
            .iter()
            .map(|(name, own)| (*name, Column::Numbers(own))),
    );
    columns.extend(
        given
            .generator
            .is_some()
            .then_some(("status", Column::Text(&statuses))),
    );
    session.set_table(&columns)?;

    let mut order =
        Vec::from_iter((0..fits.len()).filter(|&signal| fits[signal].failure.is_none()));
    order.sort_by(|&a, &b| factors[a].total_cmp(&factors[b]));
    if session.wants_plot() && !order.is_empty() {
        let mut panels = vec![plot::distribution(
            &Vec::from_iter(order.iter().map(|&signal| factors[signal])),
            arguments.minimal_match,
        )];
        panels.extend(
            (!binaries.is_empty())
                .then(|| plot::fits_by_mass(binaries, &factors, arguments.minimal_match)),
        );
        session.draw(panels.len(), panels)?;
    }
    let below = factors
        .iter()
        .filter(|&&factor| factor < arguments.minimal_match)
        .count() as f64
        / order.len() as f64;
    let effective = Fit::effective(&fits, binaries);
    let mut table = Table::new(&[
        "worst signals",
        "fitting factor",
        "template",
        "masses",
        "spins",
    ]);
    for &signal in order.iter().take(WORST_PRINTED) {
        let parameters = binaries
            .get(signal)
            .into_iter()
            .flat_map(|binary| [binary.masses, binary.spins])
            .map(|[first, second]| format!("{first:.3}, {second:.3}"));
        table.push(
            [
                (own.start + signal).to_string(),
                format!("{:.6}", factors[signal]),
                templates[signal].map_or("-".to_owned(), |place| place.to_string()),
            ]
            .into_iter()
            .chain(parameters),
        );
    }
    let text = format!(
        "{} signals, {} templates: the median fitting factor is {:.4}, the effective one {effective:.4}, and {:.2}% are below {}\n\n{table}",
        order.len(),
        templates_in_bank,
        order
            .get(order.len() / 2)
            .map_or(f64::NAN, |&signal| factors[signal]),
        100.0 * below,
        arguments.minimal_match
    );
    let fields = json!({
        "band": given.params, "templates": templates_in_bank, "minimal_match": arguments.minimal_match, "fraction_below": below, "effective_fitting_factor": effective,
        "first_signal": own.start, "fitting_factor": factors, "template": templates, "sigma": sigmas, "status": statuses,
    });
    session.finish(fields, text)?;
    journal.remove()
}
