//! `scicube match pairs`

use super::inputs::Inputs;
use super::plot;
use crate::{Comparing, Match, TemplateMatch};
use scicube_cli::{Outcome, Session, Table};
use scicube_core::Case;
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
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let Arguments {
        first,
        second,
        comparing,
        inputs,
    } = arguments;
    let sources = [("first", first.as_path()), ("second", second)];
    let given = inputs.compare(comparing, sources, &session)?;
    let case = Case::<TemplateMatch>::new(given.params, given.noise, given.sets);
    let matches = session
        .solve(&case)
        .map_err(|error| inputs.blame(error, &sources))?;
    let matrix = |part: fn(&Match) -> f64| {
        Vec::from_iter(
            matches
                .iter()
                .map(|row| Vec::from_iter(row.iter().map(part))),
        )
    };
    let [values, delays, phases] = [
        matrix(|found| found.value),
        matrix(|found| found.delay),
        matrix(|found| found.phase),
    ];
    let (columns, count) = (case.input[1].len(), matches.len() * case.input[1].len());
    if session.wants_table() {
        let (first, second): (Vec<_>, Vec<_>) = (0..count)
            .map(|pair| ((pair / columns) as f64, (pair % columns) as f64))
            .unzip();
        let all = [
            ("first", first),
            ("second", second),
            ("match", values.concat()),
            ("delay", delays.concat()),
            ("phase", phases.concat()),
        ];
        session.set_numbers(&all)?;
    }
    if session.wants_plot() {
        session.draw(1, vec![plot::matrix(&values)])?;
    }
    let mut table = Table::new(&[
        "first",
        "second",
        "match",
        "mismatch",
        "delay (s)",
        "phase (rad)",
    ]);
    for (pair, found) in matches.iter().flatten().enumerate().take(MOST_PRINTED) {
        let numbers = [
            format!("{:.7}", found.value),
            format!("{:.3e}", 1.0 - found.value),
            format!("{:.7}", found.delay),
            format!("{:.5}", found.phase),
        ];
        table.push(
            [pair / columns, pair % columns]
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
    session.finish(
        json!({ "band": given.params, "match": values, "delay": delays, "phase": phases }),
        format!("{table}{more}"),
    )
}
