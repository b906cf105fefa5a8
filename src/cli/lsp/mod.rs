//! `scicube lsp` and `scicube culsp`

mod arguments;
pub mod culsp;
mod plot;
mod report;

pub use arguments::Arguments;

use super::batch::{self, Headers, Record, Search};
use super::reading::Object;
use report::{Searched, Source, Summary};
use scicube_cli::{CommonFlags, Failure, Outcome, Session, figure};
use scicube_core::{Error, Real, Result, Watch, with_precision};
use scicube_formats::light_curve::LightCurve;
use scicube_lsp::{Frequencies, Maxima, Params, Periodogram, Plan, Series, periodogram};
use serde_json::{Value, json};

const MOST_PLOTTED: usize = 8;

pub fn run(arguments: &Arguments, common: CommonFlags) -> Outcome {
    let session = Session::start(common)?;
    with_precision!(session.precision(), F for scicube_lsp::Lsp => run_in::<F>(arguments, session))
}

struct Run<'a, F: Real> {
    arguments: &'a Arguments,
    frequencies: Frequencies,
    params: Params,
    plan: Plan<F>,
    /// The first objects; `None` without `--plot`.
    plotted: Option<Vec<(Source, Series, Option<Maxima>)>>,
}

/// A batch that is refused as a whole is halved, until the refusal is one series' own.
fn run_apart<F: Real>(
    plan: &mut Plan<F>,
    series: &[Series],
    watch: &Watch,
) -> Result<Vec<Result<Periodogram>>> {
    match plan.run(series, watch) {
        Err(error @ Error::Input(_)) if series.len() == 1 => Ok(vec![Err(error)]),
        Err(Error::Input(_)) if series.len() > 1 => {
            let (first, second) = series.split_at(series.len() / 2);
            let mut found = run_apart(plan, first, &watch.stage(0.0, 0.5))?;
            found.extend(run_apart(plan, second, &watch.stage(0.5, 1.0))?);
            Ok(found)
        }
        found => found,
    }
}

impl<F: Real> Search for Run<'_, F> {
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
        let found = session.timed(|_| run_apart(&mut self.plan, &series, watch))?;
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
                Ok(outcome?)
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
        if let Some((path, plotted)) = session.plot_path().zip(self.plotted) {
            // The spectra are computed again here, so that a large batch need keep none.
            (self.params.keep_power, self.params.bootstrap) = (true, None);
            let (mut panels, rows) = (Vec::new(), plotted.len());
            for (source, series, bootstrap) in plotted {
                let mut found =
                    periodogram::<F>(session.device(), &series, &self.frequencies, &self.params)?;
                found.bootstrap = bootstrap;
                panels.push(plot::spectrum(&source.id, &found, self.arguments.formula()));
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
            session.set_plot(figure::render(path, panels.len() / rows.max(1), panels)?);
        }
        Ok(json!({ "normalization": self.params.normalization }))
    }
}

fn run_in<F: Real>(arguments: &Arguments, session: Session) -> Outcome {
    let (frequencies, params) = (
        arguments.frequencies()?,
        arguments.params(session.wants_table() && !arguments.peaks_only)?,
    );
    let plan = Plan::<F>::new(session.device(), &frequencies, &params)?;
    let settings = || {
        json!({
            "command": "lsp", "kind_of_table": arguments.peaks_only, "grid": frequencies, "model": params.model, "normalization": params.normalization,
            "method": params.method, "number_of_peaks": params.peaks, "bootstrap": params.bootstrap, "formula": arguments.formula(),
            "band": arguments.band, "window": arguments.window,
        })
    };
    let files = arguments.files.list(&session)?;
    let partial = arguments.resuming.beside_table(settings, &session)?;
    let run = Run {
        arguments,
        frequencies,
        params,
        plan,
        plotted: session.plot_path().map(|_| Vec::new()),
    };
    let read = |feed: &mut dyn FnMut(_) -> Outcome| {
        files.read(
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
