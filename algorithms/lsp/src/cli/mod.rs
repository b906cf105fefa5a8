//! `scicube lsp` and `scicube culsp`

mod arguments;
mod culsp;
mod plot;
mod report;

use crate::{Frequencies, Lsp, Maxima, Params, Series};
use arguments::Arguments;
use report::{Searched, Source, Summary};
use scicube_cli::batch::{self, Headers, Record, Search};
use scicube_cli::light_curves::Object;
use scicube_cli::{Command, CommonFlags, Failure, Outcome, Program, Session};
use scicube_core::{Solver, Watch};
use scicube_formats::light_curve::LightCurve;
use serde_json::{Value, json};

const MOST_PLOTTED: usize = 8;

/// This crate's algorithm and commands.
pub fn program() -> Program {
    Program::from(crate::registry())
        .with_command::<Arguments>("lsp")
        .with_command::<culsp::Arguments>("culsp")
}

impl Command for Arguments {
    fn run(self, flags: CommonFlags) -> Outcome {
        run(&self, Session::start(flags)?)
    }
}

struct Run<'a> {
    arguments: &'a Arguments,
    frequencies: Frequencies,
    params: Params,
    solver: Solver<Lsp>,
    /// The first objects; `None` without `--plot`.
    plotted: Option<Vec<(Source, Series, Option<Maxima>)>>,
}

impl Search for Run<'_> {
    type Item = Object;
    type Summary = Summary;

    fn headers(&self) -> Headers {
        report::headers(self.arguments.peaks_only)
    }

    fn search(
        &mut self,
        objects: Vec<Object>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<Summary>>> {
        let (mut series, mut sources) = (Vec::new(), Vec::new());
        for Object { id, curves, bands } in objects {
            sources.push(match curves.map(|mut curves| curves.remove(0)) {
                Ok(curve) => (
                    Source::of(&curve, &bands),
                    series_of(self.arguments, curve, &bands).map(|one| series.push(one)),
                ),
                Err(failure) => (Source::unread(id), Err(failure)),
            });
        }
        let found = session.timed(|_| self.solver.run_each(&mut series, watch))?;
        let mut found = found.into_iter().zip(series);
        let record = |(source, read): (Source, Outcome)| {
            let outcome = read.and_then(|()| {
                let (outcome, series) = found
                    .next()
                    .ok_or_else(|| Failure::other("a series was left out"))?;
                if let (true, Ok(found), Some(plotted)) =
                    (self.is_drawing(), &outcome, &mut self.plotted)
                {
                    plotted.push((source.clone(), series, found.bootstrap.clone()));
                }
                outcome.map_err(Failure::input)
            });
            Searched { source, outcome }.record(self.arguments, session)
        };
        Ok(sources.into_iter().map(record).collect())
    }

    fn is_drawing(&self) -> bool {
        self.plotted
            .as_ref()
            .is_some_and(|plotted| plotted.len() < MOST_PLOTTED)
    }

    fn conclude(mut self, summaries: &[Summary], session: &mut Session) -> Outcome<Value> {
        report::notes(summaries, &self.frequencies, &self.params)
            .into_iter()
            .for_each(|note| session.note(note));
        if let Some(plotted) = self.plotted {
            // The spectra are computed again here, so that a large batch need keep none.
            (self.params.keep_power, self.params.bootstrap) = (true, None);
            let (mut panels, rows) = (Vec::new(), plotted.len());
            let mut solver = session.open::<Lsp>(&self.params, &self.frequencies)?;
            for (source, series, bootstrap) in plotted {
                let found = solver.run(&vec![series.clone()], &Watch::default())?;
                let mut found = found
                    .into_iter()
                    .flatten()
                    .next()
                    .ok_or(Failure::other("a series was left out"))?;
                found.bootstrap = bootstrap;
                panels.push(plot::spectrum(
                    &source.id,
                    &found,
                    self.arguments.false_alarm,
                ));
                panels.extend(
                    (!self.arguments.window).then(|| plot::folded(&source, &series, &found.fit)),
                );
            }
            if rows
                < summaries
                    .iter()
                    .filter(|summary| summary.points > 0)
                    .count()
            {
                session.note(format!("the plot shows the first {MOST_PLOTTED} objects"));
            }
            session.draw(panels.len() / rows.max(1), panels)?;
        }
        Ok(json!({ "normalization": self.params.normalization }))
    }
}

fn run(arguments: &Arguments, session: Session) -> Outcome {
    let frequencies = arguments.frequencies()?;
    let params = arguments.params(session.wants_table() && !arguments.peaks_only)?;
    let solver = session.open::<Lsp>(&params, &frequencies)?;
    let settings = || {
        json!({
            "command": "lsp", "kind_of_table": arguments.peaks_only, "grid": frequencies, "model": params.model, "normalization": params.normalization,
            "method": params.method, "number_of_peaks": params.peaks, "bootstrap": params.bootstrap, "formula": arguments.false_alarm,
            "band": arguments.band, "window": arguments.window,
        })
    };
    let files = arguments.files.list(&session)?;
    let partial = arguments.resuming.beside_table(settings, &session)?;
    let run = Run {
        arguments,
        frequencies,
        params,
        solver,
        plotted: session.wants_plot().then(Vec::new),
    };
    let read = |feed: &mut dyn FnMut(_) -> Outcome| {
        files.read_curves(
            arguments.reading.options(true),
            |bands| arguments.note_on_bands(bands),
            feed,
        )
    };
    batch::run(run, arguments.files.is_shard(), partial, read, session)
}

fn series_of(arguments: &Arguments, curve: LightCurve, bands: &[String]) -> Outcome<Series> {
    let mut series = Series::new(curve.time, curve.value, curve.error);
    series.band = curve.band;
    if let Some(name) = &arguments.band {
        let wanted = bands
            .iter()
            .position(|band| band == name)
            .ok_or_else(|| match bands {
                [] => {
                    Failure::input("--band needs a band column: name it with --columns band=NAME")
                }
                _ => Failure::input(format!(
                    "there is no band `{name}`; the bands are {}",
                    bands.join(", ")
                )),
            })? as u32;
        let labels = series.band.take().unwrap_or_default();
        for column in [&mut series.time, &mut series.value]
            .into_iter()
            .chain(&mut series.error)
        {
            let mut labels = labels.iter();
            column.retain(|_| labels.next() == Some(&wanted));
        }
        series.band = Some(vec![wanted; series.time.len()]);
    }
    Ok(if arguments.window {
        Series::window(series.time)
    } else {
        series
    })
}
