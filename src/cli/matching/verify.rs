//! `scicube match verify`

use super::inputs::{Comparing, mark_contact};
use super::plot;
use crate::cli::batch::{Journal, Resuming, Sharding, fingerprint};
use scicube_cli::{Failure, Outcome, Session, Table, figure};
use scicube_core::Real;
use scicube_formats::output::Column;
use scicube_match::{Binary, Fit, Waveforms};
use serde_json::json;
use std::path::PathBuf;

const WORST_PRINTED: usize = 5;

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
    #[arg(long, alias = "match-min", default_value_t = 0.97, value_name = "M")]
    minimal_match: f64,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    resuming: Resuming,
    #[command(flatten)]
    sharding: Sharding,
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

pub fn run<F: Real>(arguments: &Arguments, mut session: Session) -> Outcome {
    if !(0.0..=1.0).contains(&arguments.minimal_match) {
        return Err(Failure::input("--minimal-match must be from 0 to 1"));
    }
    let (mut given, watch) = (
        arguments
            .comparing
            .read::<F>([&arguments.bank, &arguments.signals], &session)?,
        session.watch(),
    );
    // The band is settled by all the signals, so every shard has the same.
    let own = arguments
        .sharding
        .shard
        .unwrap_or_default()
        .members(0, 1, given.sets[1].len());
    match &mut given.sets[1] {
        Waveforms::Binaries(binaries) => binaries.truncate(own.end),
        Waveforms::Spectra { rows, .. } => rows.truncate(own.end),
        _ => {}
    }
    let [bank, signals] = &given.sets;
    let settings = || {
        let mut settings = json!({ "command": "match verify", "band": given.params, "noise": fingerprint(&given.noise), "bank": fingerprint(bank), "set_of_signals": fingerprint(signals), "shard": arguments.sharding.shard });
        for set in &given.sets {
            if let Waveforms::Binaries(binaries) = set {
                mark_contact(&mut settings, binaries);
            }
        }
        settings
    };
    let mut earlier = Vec::new();
    let mut journal = Journal::open(
        arguments.resuming.beside_table(settings, &session)?,
        &session,
        |more: Vec<Fit>| {
            earlier.extend(more);
            Ok(())
        },
    )?;
    if !earlier.is_empty() {
        session.note(format!("going on after {} signals", earlier.len()));
    }
    let mut kept = earlier.len();
    let fits = session.timed(|_| {
        let mut fits = earlier.clone();
        let take = |more: &[Fit]| {
            fits.extend_from_slice(more);
            // A repetition's are kept already, and the last go straight to the table.
            if kept < fits.len() && fits.len() < own.len() {
                kept = fits.len();
                journal.append(&[more.to_vec()])?;
            }
            Ok::<_, Failure>(())
        };
        given
            .plan
            .fitting_factors_from(own.start + earlier.len(), signals, bank, &watch, take)
            .map(|()| fits)
    });
    let fits = fits.map_err(|failure| given.blame(failure, ["template", "signal"]))?;
    let binaries = if let Waveforms::Binaries(binaries) = signals {
        &binaries[own.clone()]
    } else {
        &[]
    };
    let (factors, sigmas): (Vec<_>, Vec<_>) = fits
        .iter()
        .map(|fit| (fit.fitting_factor, fit.sigma))
        .unzip();
    let templates = Vec::from_iter(fits.iter().map(|fit| fit.template));
    if let Some(first) = templates.iter().position(Option::is_none) {
        session.note(format!(
            "{} signals, from row {}, share no frequency in the band with any template",
            templates
                .iter()
                .filter(|template| template.is_none())
                .count(),
            own.start + first
        ));
    }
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
            .filter(|_| matches!(signals, Waveforms::Binaries(_))),
    );
    session.set_table(&Vec::from_iter(
        columns
            .iter()
            .map(|(name, numbers)| (*name, Column::Numbers(numbers))),
    ))?;

    let mut order = Vec::from_iter(0..fits.len());
    order.sort_by(|&a, &b| factors[a].total_cmp(&factors[b]));
    if let Some(path) = session.plot_path() {
        let mut panels = vec![plot::distribution(
            &Vec::from_iter(order.iter().map(|&signal| factors[signal])),
            arguments.minimal_match,
        )];
        panels.extend(
            (!binaries.is_empty())
                .then(|| plot::fits_by_mass(binaries, &factors, arguments.minimal_match)),
        );
        let image = figure::render(path, panels.len(), panels)?;
        session.set_plot(image);
    }
    let (below, effective) = (
        factors
            .iter()
            .filter(|&&factor| factor < arguments.minimal_match)
            .count() as f64
            / fits.len() as f64,
        Fit::effective(&fits, binaries),
    );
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
        fits.len(),
        bank.len(),
        order
            .get(order.len() / 2)
            .map_or(f64::NAN, |&signal| factors[signal]),
        100.0 * below,
        arguments.minimal_match
    );
    let fields = json!({
        "band": given.params, "templates": bank.len(), "minimal_match": arguments.minimal_match, "fraction_below": below, "effective_fitting_factor": effective,
        "first_signal": own.start, "fitting_factor": factors, "template": templates, "sigma": sigmas,
    });
    session.finish(fields, text)?;
    journal.remove()
}
