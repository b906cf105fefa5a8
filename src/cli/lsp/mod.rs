//! `scicube lsp` and `scicube culsp`

mod arguments;
pub mod culsp;
mod plot;
mod report;

pub use arguments::Arguments;

use super::reading::BATCH_ROWS;
use report::{Object, Source};
use scicube_cli::{CommonFlags, Failure, Outcome, Session, figure};
use scicube_core::{Real, Watch, with_precision};
use scicube_formats::light_curve::{File, LightCurve};
use scicube_lsp::{Frequencies, Params, Plan, Series, periodogram};
use serde_json::json;
use std::collections::HashSet;

const MOST_PLOTTED: usize = 8;

pub fn run(arguments: &Arguments, common: CommonFlags) -> Outcome {
    let session = Session::start(common)?;
    with_precision!(session.precision(), F for scicube_lsp::Lsp => run_in::<F>(arguments, session))
}

/// The objects of a run, as their batches are computed.
struct Run<F: Real> {
    session: Session,
    frequencies: Frequencies,
    params: Params,
    plan: Plan<F>,
    objects: Vec<Object>,
    /// The first objects' places and series.
    plotted: Vec<(usize, Series)>,
}

impl<F: Real> Run<F> {
    fn compute(&mut self, batch: Vec<(Source, Outcome<Series>)>, watch: &Watch) -> Outcome {
        let (mut series, mut sources) = (Vec::new(), Vec::new());
        for (source, read) in batch {
            sources.push((source, read.map(|one| series.push(one))));
        }
        let found = self.session.timed(|_| self.plan.run(&series, watch))?;
        let mut found = found.into_iter().zip(series);
        for (source, read) in sources {
            let outcome = read.and_then(|()| {
                let (outcome, series) = found
                    .next()
                    .ok_or_else(|| Failure::other("a series was left out"))?;
                if outcome.is_ok()
                    && self.session.plot_path().is_some()
                    && self.plotted.len() < MOST_PLOTTED
                {
                    self.plotted.push((self.objects.len(), series));
                }
                Ok(outcome?)
            });
            self.objects.push(Object { source, outcome });
        }
        report::check_table(&self.objects)
    }

    /// The spectra are computed again here, so that a large batch need keep none.
    fn draw(&mut self, arguments: &Arguments) -> Outcome {
        let Some(path) = self.session.plot_path() else {
            return Ok(());
        };
        let mut params = self.params.clone();
        (params.keep_power, params.bootstrap) = (true, None);
        let mut panels = Vec::new();
        for (place, series) in &self.plotted {
            let Object { source, outcome } = &self.objects[*place];
            let mut found =
                periodogram::<F>(self.session.device(), series, &self.frequencies, &params)?;
            found.bootstrap = outcome
                .as_ref()
                .ok()
                .and_then(|first| first.bootstrap.clone());
            panels.push(plot::spectrum(&source.id, &found, arguments.formula()));
            panels.extend((!arguments.window).then(|| plot::folded(source, series, &found.fit)));
        }
        if self.plotted.len()
            < self
                .objects
                .iter()
                .filter(|object| object.outcome.is_ok())
                .count()
        {
            self.session
                .note(format!("the plot shows the first {MOST_PLOTTED} objects"));
        }
        let image = figure::render(path, panels.len() / self.plotted.len(), panels)?;
        self.session.set_plot(image);
        Ok(())
    }
}

fn run_in<F: Real>(arguments: &Arguments, session: Session) -> Outcome {
    let (frequencies, params) = (
        arguments.frequencies()?,
        arguments.params(session.wants_table())?,
    );
    let plan = Plan::<F>::new(session.device(), &frequencies, &params)?;
    let (paths, watch) = (arguments.files.paths()?, session.watch());
    let mut run = Run {
        session,
        frequencies,
        params,
        plan,
        objects: Vec::new(),
        plotted: Vec::new(),
    };
    let (mut batch, mut rows, mut done, mut said) = (Vec::new(), 0, 0, HashSet::new());
    for (index, path) in paths.iter().enumerate() {
        match arguments.reading.read(path) {
            Ok(File {
                curves,
                notes,
                bands,
                ..
            }) => {
                notes
                    .into_iter()
                    .chain(arguments.note_on_bands(&bands))
                    .filter(|note| said.insert(note.clone()))
                    .for_each(|note| run.session.note(note));
                rows += curves.iter().map(|curve| curve.time.len()).sum::<usize>();
                batch.extend(curves.into_iter().map(|curve| {
                    (
                        Source::of(&curve, &bands),
                        series_of(arguments, curve, &bands),
                    )
                }));
            }
            Err(failure) => batch.push((Source::unread(path), Err(failure))),
        }
        if index + 1 == paths.len() || rows >= BATCH_ROWS {
            let share = |files: usize| files as f64 / paths.len() as f64;
            run.compute(
                std::mem::take(&mut batch),
                &watch.stage(share(done), share(index + 1)),
            )?;
            (rows, done) = (0, index + 1);
        }
    }
    if run.objects.iter().all(|object| object.outcome.is_err()) {
        let mut failures = run.objects.iter().filter_map(Object::failure);
        let last = failures
            .next_back()
            .unwrap_or(Failure::input("there are no light curves"));
        failures.for_each(|failure| run.session.note(failure.to_string()));
        return Err(last);
    }
    report::notes(&run.objects, &run.frequencies, &run.params)
        .into_iter()
        .for_each(|note| run.session.note(note));
    run.draw(arguments)?;
    report::set_table(&run.objects, &mut run.session)?;
    let formula = arguments.formula();
    let objects = Vec::from_iter(run.objects.iter().map(|object| object.json(formula)));
    let fields = json!({ "normalization": run.params.normalization, "objects": objects });
    run.session
        .finish(fields, report::text(&run.objects, formula))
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
