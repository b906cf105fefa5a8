//! `scicube match pairs`

use super::inputs::{Inputs, note_failures};
use super::plot;
use crate::{Comparing, Match, TemplateMatch};
use scicube_cli::{Outcome, Session, Table};
use scicube_formats::output::Column;
use serde_json::json;
use std::path::PathBuf;

const MOST_PRINTED: usize = 25;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// Masses and spins, or a .npy of complex spectra or real time series, one a row
    first: PathBuf,
    /// Likewise
    second: PathBuf,
    /// Match row i only with row i, as pycbc_faithsim does
    #[arg(long)]
    rowwise: bool,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let Arguments {
        first,
        second,
        rowwise,
        comparing,
        inputs,
    } = arguments;
    let sources = [("first", first.as_path()), ("second", second)];
    let mut given = inputs.compare(comparing, sources, &session)?;
    given.params.rowwise = *rowwise;
    let blame = |error| inputs.blame(error, &sources);
    let mut solver = session
        .open::<TemplateMatch>(&given.params, &given.noise)
        .map_err(blame)?;
    let watch = session.watch();
    let matches = session
        .timed(|_| given.pairs(&mut solver, &watch))
        .map_err(blame)?;
    let statuses = [0, 1].map(|side| matches.statuses(side, given.sizes()[side]));
    for ((_, path), own) in sources.iter().zip(&statuses) {
        note_failures(path, own.iter().copied().enumerate(), &session);
    }
    let matrix = |part: fn(&Match) -> f64| {
        Vec::from_iter(
            matches
                .found
                .iter()
                .map(|row| Vec::from_iter(row.iter().map(part))),
        )
    };
    let [values, delays, phases] = [
        matrix(|found| found.value),
        matrix(|found| found.delay),
        matrix(|found| found.phase),
    ];
    let (columns, count) = (values[0].len(), values.len() * values[0].len());
    let rows_of = |pair: usize| {
        if *rowwise {
            [pair; 2]
        } else {
            [pair / columns, pair % columns]
        }
    };
    let status = |pair: usize| {
        let both = [0, 1].map(|side| statuses[side][rows_of(pair)[side]]);
        both[usize::from(both[0] == "ok")]
    };
    if session.wants_table() {
        let [first, second] =
            [0, 1].map(|side| Vec::from_iter((0..count).map(|pair| rows_of(pair)[side] as f64)));
        let numbers = [
            first,
            second,
            values.concat(),
            delays.concat(),
            phases.concat(),
        ];
        let names = ["first", "second", "match", "delay", "phase"];
        let mut all = Vec::from_iter(
            names
                .into_iter()
                .zip(numbers.iter().map(|own| Column::Numbers(own))),
        );
        let has_status = *rowwise || given.generator.is_some();
        let texts = Vec::from_iter(
            (0..if has_status { count } else { 0 }).map(|pair| status(pair).to_owned()),
        );
        all.extend(has_status.then_some(("status", Column::Text(&texts))));
        session.set_table(&all)?;
    }
    if session.wants_plot() {
        let panel = match rowwise {
            true => plot::mismatches(given.binaries(0), &values.concat()),
            false => plot::matrix(&values),
        };
        session.draw(1, vec![panel])?;
    }
    let mut table = Table::new(&[
        "first",
        "second",
        "match",
        "mismatch",
        "delay (s)",
        "phase (rad)",
    ]);
    for (pair, found) in matches
        .found
        .iter()
        .flatten()
        .enumerate()
        .take(MOST_PRINTED)
    {
        let numbers = [
            format!("{:.7}", found.value),
            format!("{:.3e}", 1.0 - found.value),
            format!("{:.7}", found.delay),
            format!("{:.5}", found.phase),
        ];
        table.push(
            rows_of(pair)
                .map(|place| place.to_string())
                .into_iter()
                .chain(numbers),
        );
    }
    let more = if count > MOST_PRINTED {
        format!(
            "and {} more, which --out or --json gives\n",
            count - MOST_PRINTED
        )
    } else {
        String::new()
    };
    let fields = match rowwise {
        true => json!({
            "band": given.params, "match": values.concat(), "delay": delays.concat(), "phase": phases.concat(),
            "status": Vec::from_iter((0..count).map(status)),
        }),
        false => json!({
            "band": given.params, "match": values, "delay": delays, "phase": phases,
            "first_status": statuses[0], "second_status": statuses[1],
        }),
    };
    session.finish(fields, format!("{table}{more}"))
}
