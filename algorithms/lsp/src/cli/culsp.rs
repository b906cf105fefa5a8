//! `scicube culsp`

use super::plot;
use super::report::Searched;
use super::source::Source;
use crate::{Lsp, Params, Series, culsp};
use scicube_cli::light_curves::Reading;
use scicube_cli::{Command, CommonFlags, Failure, Outcome, Session, values};
use serde_json::json;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

/// The classical periodogram, with the flags and files of CULSP
#[derive(clap::Args)]
pub struct Arguments {
    /// Pairs of a time and a value. --out, of any name, gets pairs of a frequency and a power
    #[arg(long = "in", value_name = "FILE")]
    input: PathBuf,
    /// The step in frequency is 1/(X·T), for a span T
    #[arg(long, default_value_t = 1.0, value_name = "X", value_parser = values::positive)]
    over: f64,
    /// The highest frequency, in units of N/2T for N points
    #[arg(long, default_value_t = 1.0, value_name = "X", value_parser = values::positive)]
    high: f64,
    #[command(flatten)]
    reading: Reading,
}

impl Command for Arguments {
    fn run(self, flags: CommonFlags) -> Outcome {
        run(&self, flags)
    }
}

fn run(arguments: &Arguments, mut common: CommonFlags) -> Outcome {
    let out = common
        .take_out()
        .ok_or(Failure::input("culsp needs --out FILE"))?;
    let mut session = Session::start(common)?;
    let about = |failure: Failure| failure.about(arguments.input.display());
    let advice = "culsp takes one: use scicube lsp";
    let curve = arguments
        .reading
        .read_one(&arguments.input, true, advice, &session)?;
    if curve.error.is_some() {
        session.note("culsp ignores the errors; scicube lsp uses them");
    }
    session.note(format!(
        "{} points, after dropping {} flagged or unusable rows",
        curve.time.len(),
        curve.dropped.total()
    ));
    let source = Source::of(&curve, &[]);
    let series = Series::new(curve.time, curve.value, None);

    let grid = culsp::Grid::of(&series.time, &series.value, arguments.over, arguments.high)
        .map_err(|error| about(error.into()))?;
    let params = Params {
        refine: session.wants_plot(),
        ..culsp::params()
    };
    let mut solver = session.open::<Lsp>(&params, &grid.frequencies())?;
    let mut batch = vec![series.clone()];
    let mut seconds = 0.0;
    let watch = session.watch();
    let mut found = session.timed(|_| {
        let start = Instant::now();
        let found = solver.run_each(&mut batch, &watch);
        seconds = start.elapsed().as_secs_f64();
        found
    })?;
    let found = found.remove(0).map_err(Failure::input)?;

    let mut rows = String::new();
    for (frequency, &power) in found.grid.frequencies().zip(&found.power) {
        let _ = writeln!(
            rows,
            "{:>16} {:>16}",
            c_exponent(frequency),
            c_exponent(power)
        );
    }
    session.add_file(out, rows.into_bytes());
    if session.wants_plot() {
        let mut panels = vec![plot::spectrum(&source.id, &found, &params)];
        panels.extend(
            found
                .solution
                .as_ref()
                .map(|best| plot::folded(&source, &series, best)),
        );
        session.draw(2, panels)?;
    }
    let object = Searched {
        source,
        outcome: Ok(found),
    };
    let fields = json!({ "processing_seconds": seconds, "objects": [object.json(&params)] });
    session.finish(
        fields,
        format!("Processing time: {:.6} (ms)\n", 1e3 * seconds),
    )
}

/// C's `%.8E`, whose exponent has a sign and at least two digits.
fn c_exponent(number: f64) -> String {
    let text = format!("{number:.8E}");
    match text
        .split_once('E')
        .map(|(digits, exponent)| (digits, exponent.parse::<i32>()))
    {
        Some((digits, Ok(exponent))) => format!("{digits}E{exponent:+03}"),
        _ => text,
    }
}
