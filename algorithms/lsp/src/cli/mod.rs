//! `scicube lsp` and `scicube culsp`

mod arguments;
mod culsp;
mod plot;
mod report;
mod source;
mod table;
mod text;

use crate::{Frequencies, Lsp, Maxima, Model, Params, Periodogram, Series};
use arguments::Arguments;
use report::{Searched, Summary};
use scicube_cli::batch::{self, Headers, Item, Record, Search, SideTable, fingerprint};
use scicube_cli::figure::Panel;
use scicube_cli::light_curves::Object;
use scicube_cli::{Command, CommonFlags, Failure, Outcome, Program, Session};
use scicube_core::{Solver, Watch};
use serde_json::{Value, json};
use source::Source;

const MOST_PLOTTED: usize = 8;
/// The cycles over the span that the plot of the window reaches, at most.
const WINDOW_CYCLES: f64 = 40_000.0;

/// This crate's algorithms and commands.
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
    residuals: Option<SideTable>,
    amplitudes: Option<SideTable>,
}

impl Run<'_> {
    fn has_room_to_draw(&self) -> bool {
        (self.plotted.as_ref()).is_some_and(|plotted| plotted.len() < MOST_PLOTTED)
    }

    /// Takes what the plot and the side tables need.
    fn keep(&mut self, source: &Source, series: Series, found: &mut Periodogram) -> Outcome {
        if let Some((table, own)) = self.residuals.as_mut().zip(found.prewhitened.as_ref()) {
            let mut rows =
                Vec::from_iter(own.rows.iter().map(|&row| row as usize).zip(&own.residuals));
            rows.sort_unstable_by_key(|(row, _)| *row);
            let column = |cell: &dyn Fn(usize, f64) -> f64| {
                rows.iter()
                    .map(|&(row, &residual)| cell(row, residual))
                    .collect()
            };
            table.push(
                &source.id,
                [
                    column(&|row, _| series.time[row]),
                    column(&|_, residual| residual),
                    column(&|row, _| series.error.as_ref().map_or(f64::NAN, |error| error[row])),
                    column(&|row, _| series.labels_at(row as u32).0.into()),
                ],
            )?;
        }
        if let Some((table, own)) = self.amplitudes.as_mut().zip(found.prewhitened.as_mut()) {
            let [before, after] =
                [&mut own.amplitude, &mut own.residual_amplitude].map(std::mem::take);
            table.push(
                &source.id,
                [found.grid.frequencies().collect(), before, after],
            )?;
        }
        if let (true, Some(plotted)) = (self.has_room_to_draw(), &mut self.plotted) {
            plotted.push((source.clone(), series, found.bootstrap.clone()));
        }
        Ok(())
    }

    /// The spectra are computed again here, so that a large batch need keep none.
    fn panels(
        &self,
        source: &Source,
        series: Series,
        bootstrap: Option<Maxima>,
        session: &Session,
    ) -> Outcome<Vec<Panel>> {
        let solve = |params: &Params, frequencies: &Frequencies, series: Series| {
            let found = session
                .open::<Lsp>(params, frequencies)?
                .run(&vec![series], &Watch::default())?;
            (found.into_iter().flatten().next()).ok_or(Failure::other("a series was left out"))
        };
        let params = Params {
            keep_power: true,
            keep_amplitudes: true,
            bootstrap: None,
            ..self.params
        };
        let mut found = solve(&params, &self.frequencies, series.clone())?;
        found.bootstrap = bootstrap;
        let spectrum = plot::spectrum(&source.id, &found, &params);
        let Some(best) = &found.solution else {
            return Ok(vec![spectrum]);
        };
        let cycles = (found.grid.max_frequency() * found.span).clamp(10.0, WINDOW_CYCLES);
        let grid = Frequencies::Regular {
            first: 0.0,
            step: 0.2 / found.span,
            count: 5 * cycles as usize,
        };
        let of_window = Params {
            model: Model::window(),
            refine: false,
            ..Params::default()
        };
        let window = solve(&of_window, &grid, Series::window(series.time.clone()))?;
        let last = match &found.prewhitened {
            Some(prewhitened) => plot::amplitudes(&found, prewhitened),
            None => plot::over_time(source, &series, best),
        };
        Ok(vec![
            spectrum,
            plot::folded(source, &series, best),
            plot::window(&window),
            last,
        ])
    }
}

impl Search for Run<'_> {
    type Item = Object;
    type Summary = Summary;

    fn headers(&self) -> Headers {
        report::headers(&self.params, self.arguments.peaks_only)
    }

    fn fingerprint(&self, object: &Object) -> u32 {
        let curves = object.curves.iter().flatten();
        let more = curves.map(|curve| (&curve.segment, curve.velocities));
        fingerprint(&(object.fingerprint(), Vec::from_iter(more)))
    }

    fn search(
        &mut self,
        objects: Vec<Object>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<Summary>>> {
        let (mut series, mut sources) = (Vec::new(), Vec::new());
        for Object { id, curves, bands } in objects {
            sources.push(
                match curves.map(|mut curves| source::with_flags(self.arguments, curves.remove(0)))
                {
                    Ok(curve) => (
                        Source::of(&curve, &bands),
                        source::series_of(self.arguments, curve, &bands)
                            .map(|one| series.push(one)),
                    ),
                    Err(failure) => (Source::unread(id), Err(failure)),
                },
            );
        }
        let found = session.timed(|_| self.solver.run_each(&mut series, watch))?;
        let mut found = found.into_iter().zip(series);
        let record = |(source, read): (Source, Outcome)| {
            let outcome = match read.map(|()| found.next()) {
                Ok(Some((Ok(mut found), series))) => {
                    Ok(self.keep(&source, series, &mut found).map(|()| found)?)
                }
                Ok(Some((Err(reason), _))) => Err(Failure::input(reason)),
                Ok(None) => return Err(Failure::other("a series was left out")),
                Err(failure) => Err(failure),
            };
            Ok(Searched { source, outcome }.record(
                &self.params,
                self.arguments.peaks_only,
                session,
            ))
        };
        sources.into_iter().map(record).collect()
    }

    fn is_drawing(&self) -> bool {
        self.has_room_to_draw() || self.residuals.is_some() || self.amplitudes.is_some()
    }

    fn conclude(mut self, summaries: &[Summary], session: &mut Session) -> Outcome<Value> {
        report::notes(summaries, &self.params)
            .into_iter()
            .for_each(|note| session.note(note));
        if let Some(plotted) = self.plotted.take() {
            let (mut panels, rows) = (Vec::new(), plotted.len());
            for (source, series, bootstrap) in plotted {
                panels.extend(self.panels(&source, series, bootstrap, session)?);
            }
            if rows
                < summaries
                    .iter()
                    .filter(|summary| summary.points > 0)
                    .count()
            {
                session.note(format!("the plot shows the first {MOST_PLOTTED} objects"));
            }
            let columns = if rows > 1 {
                panels.len() / rows
            } else {
                panels.len().min(2)
            };
            session.draw(columns, panels)?;
        }
        for table in [self.residuals, self.amplitudes].into_iter().flatten() {
            table.finish(
                summaries.len() > 1 || self.arguments.files.is_shard(),
                session,
            )?;
        }
        Ok(json!({ "normalization": self.params.normalization }))
    }
}

fn run(arguments: &Arguments, session: Session) -> Outcome {
    let residuals = ["time", "value", "error", "band"];
    let residuals = SideTable::claim(
        "--residuals",
        arguments.residuals.as_deref(),
        &residuals,
        &session,
    )?;
    let amplitudes = ["frequency", "amplitude", "residual_amplitude"];
    let amplitudes = SideTable::claim(
        "--amplitudes",
        arguments.amplitudes.as_deref(),
        &amplitudes,
        &session,
    )?;
    let frequencies = arguments.frequencies()?;
    let params = arguments.params(session.wants_table() && !arguments.peaks_only)?;
    let solver = session.open::<Lsp>(&params, &frequencies)?;
    let settings = || {
        json!({
            "command": "lsp", "kind_of_table": arguments.peaks_only, "grid": frequencies, "model": params.model, "normalization": params.normalization,
            "method": params.method, "number_of_peaks": params.peaks, "bootstrap": params.bootstrap, "formula": params.false_alarm,
            "band": arguments.band, "window": arguments.window, "method_for_nearly_perfect_fits": "f64",
            "kind_of_solution": [json!(params.most_harmonics), json!(params.prewhiten), json!(params.snr), json!(arguments.velocities), json!(arguments.no_offsets)],
        })
    };
    let files = arguments.files.list(&session)?;
    let mut partial = arguments.resuming.beside_table(settings, &session)?;
    if let Some(partial) = &mut partial {
        partial.derived = &[
            "grid",
            "model",
            "formula",
            "kind_of_solution",
            "method_for_nearly_perfect_fits",
        ];
    }
    let run = Run {
        arguments,
        frequencies,
        params,
        solver,
        plotted: session.wants_plot().then(Vec::new),
        residuals,
        amplitudes,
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
