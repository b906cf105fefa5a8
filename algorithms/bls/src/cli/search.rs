//! `scicube bls search`

use super::plot;
use super::report::{self, Searched, Source, Summary};
use crate::search::{Options, Report, Star};
use crate::{BlsSearch, files};
use scicube_cli::batch::{
    self, Fed, Files, Headers, Item, Listed, Record, Resuming, Search, fingerprint,
};
use scicube_cli::figure::Panel;
use scicube_cli::light_curves::{Object, Reading, note_on_merged_bands};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Solver, Watch};
use serde_json::{Value, json};

const MOST_PLOTTED_CANDIDATES: usize = 10;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Take all the files as one star, normalising each on its own
    #[arg(long, conflicts_with = "shard")]
    join: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    resuming: Resuming,
}

fn star(Object { id, curves, .. }: Object) -> (Source, Outcome<Star>) {
    let dropped = curves.iter().flatten().map(|curve| curve.dropped.total());
    let dropped_rows = dropped.sum();
    let star = curves.and_then(|curves| Ok(files::star(curves)?));
    let source = Source {
        id,
        time_origin: star.as_ref().ok().and_then(|own| own.1),
        dropped_rows,
    };
    (source, star.map(|own| own.0))
}

impl Arguments {
    /// As format 1 of `OUT.partial` spells them.
    fn settings(&self) -> Value {
        let mut settings = json!(self.options);
        settings["command"] = "bls search".into();
        settings["join"] = self.join.into();
        settings["method"] = format!("{:?}", self.options.method).into();
        settings["no_detrend"] = (settings["detrend"].take() == false).into();
        settings
    }

    fn read(&self, files: &Listed, feed: &mut dyn FnMut(Fed<Object>) -> Outcome) -> Outcome {
        let mut joined = None::<Object>;
        files.read_curves(
            self.reading.options(false),
            note_on_merged_bands,
            &mut |fed| match (fed, &mut joined) {
                (
                    Fed::Item(object, _),
                    Some(Object {
                        curves: Ok(curves), ..
                    }),
                ) => object.curves.map(|more| curves.extend(more)),
                (Fed::Item(object, _), joined) if self.join => {
                    object.curves.as_ref().map_err(Failure::clone)?;
                    *joined = Some(object);
                    Ok(())
                }
                (fed, _) => feed(fed),
            },
        )?;
        joined.map_or(Ok(()), |object| feed(Fed::Item(object, 1.0)))
    }
}

struct Run<'a> {
    arguments: &'a Arguments,
    /// With the details that are drawn, and without.
    solvers: [Solver<BlsSearch>; 2],
    /// `None` without `--plot`.
    panels: Option<Vec<Panel>>,
}

impl Run<'_> {
    fn draw(&mut self, id: &str, report: &mut Report) {
        for candidate in &mut report.candidates {
            let details = candidate
                .spectrum
                .take()
                .zip(candidate.curve.take())
                .filter(|_| self.is_drawing());
            if let Some(((spectrum, curve), panels)) = details.zip(self.panels.as_mut()) {
                panels.push(plot::spectrum(id, "SNR", &spectrum, candidate.period));
                panels.push(plot::folded(
                    &curve,
                    &candidate.ephemeris(),
                    report.relative_depths,
                ));
            }
        }
    }
}

impl Search for Run<'_> {
    type Item = Object;
    type Summary = Summary;

    fn headers(&self) -> Headers {
        report::headers()
    }

    /// That of scicube 0.1, unless the star may be searched otherwise than it was then.
    fn fingerprint(&self, object: &Object) -> u32 {
        let marks = object.curves.iter().flatten().map(|curve| {
            let reaches_zero = !curve.magnitudes && curve.value.iter().any(|&value| value <= 0.0);
            (curve.zero_points(), reaches_zero, curve.may_be_magnitudes)
        });
        let own = match Vec::from_iter(marks.filter(|marks| *marks != (None, false, false))) {
            marks if marks.is_empty() => object.fingerprint(),
            marks => fingerprint(&(object.fingerprint(), marks)),
        };
        let curves = object.curves.iter().flatten();
        let mut time = Vec::from_iter(curves.flat_map(|curve| &curve.time).copied());
        time.sort_by(f64::total_cmp);
        match crate::search::Cadence::of(&time).is_uneven {
            true => fingerprint(&(own, "uneven")),
            false => own,
        }
    }

    fn search(
        &mut self,
        objects: Vec<Object>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<Summary>>> {
        let mut stars = Vec::new();
        let mut sources = Vec::new();
        for (source, star) in objects.into_iter().map(star) {
            sources.push((source, star.map(|star| stars.push(star))));
        }
        // Spectra are large, so they are kept only for the stars that may be drawn.
        let drawn = stars
            .len()
            .min(usize::from(self.is_drawing()) * MOST_PLOTTED_CANDIDATES);
        let split = drawn as f64 / stars.len().max(1) as f64;
        let mut others = stars.split_off(drawn);
        let [detailed, plain] = &mut self.solvers;
        let mut reports =
            session.timed(|_| detailed.run_each(&mut stars, &watch.stage(0.0, split)))?;
        reports.extend(session.timed(|_| plain.run_each(&mut others, &watch.stage(split, 1.0)))?);
        let mut reports = reports.into_iter();
        let record = |(source, read): (Source, Outcome)| {
            let mut outcome = read.and_then(|()| {
                let report = reports
                    .next()
                    .ok_or_else(|| Failure::other("a star was left unsearched"))?;
                report.map_err(|reason| Failure::input(reason).about(&source.id))
            });
            outcome
                .iter_mut()
                .for_each(|report| self.draw(&source.id, report));
            Searched { source, outcome }.record(!self.arguments.options.detrend, session)
        };
        Ok(sources.into_iter().map(record).collect())
    }

    fn is_drawing(&self) -> bool {
        self.panels
            .as_ref()
            .is_some_and(|panels| panels.len() < 2 * MOST_PLOTTED_CANDIDATES)
    }

    fn conclude(self, summaries: &[Summary], session: &mut Session) -> Outcome<Value> {
        report::notes(summaries)
            .into_iter()
            .for_each(|note| session.note(note));
        if let Some(panels) = self.panels {
            if panels.len()
                < 2 * summaries
                    .iter()
                    .map(|summary| summary.candidates)
                    .sum::<usize>()
            {
                session.note(format!(
                    "the plot shows the first {} candidates",
                    panels.len() / 2
                ));
            }
            session.draw(2, panels)?;
        }
        Ok(json!({}))
    }
}

pub fn run(arguments: &Arguments, session: Session) -> Outcome {
    let open = |keep_details| {
        let options = Options {
            keep_details,
            ..arguments.options.clone()
        };
        session.open::<BlsSearch>(&options, &())
    };
    let run = Run {
        arguments,
        solvers: [open(true)?, open(false)?],
        panels: session.wants_plot().then(Vec::new),
    };
    let files = arguments.files.list(&session)?;
    let partial = arguments
        .resuming
        .beside_table(|| arguments.settings(), &session)?;
    batch::run(
        run,
        arguments.files.is_shard(),
        partial,
        |feed| arguments.read(&files, feed),
        session,
    )
}
