//! `scicube bls search`

use super::report::{self, Searched, Source, Summary};
use super::sheet;
use crate::search::{Flattened, Options, Report, Star};
use crate::{BlsSearch, files};
use scicube_cli::batch::{
    self, Fed, Files, Headers, Item, Listed, Record, Resuming, Search, SideTable, fingerprint,
};
use scicube_cli::figure::Panel;
use scicube_cli::light_curves::{Object, Reading, note_on_merged_bands};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Solver, Watch};
use serde_json::{Value, json};
use std::path::PathBuf;

const MOST_PLOTTED_CANDIDATES: usize = 10;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Take all the files as one star, normalising each on its own
    #[arg(long, conflicts_with = "shard")]
    join: bool,
    /// Write each star's time, flux, flux_err and trend after detrending, as .csv, .npy or .parquet
    #[arg(long, value_name = "FILE")]
    flattened: Option<PathBuf>,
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
        time_origin: star.as_ref().ok().and_then(|own| own.time_origin),
        dropped_rows,
    };
    (source, star)
}

impl Arguments {
    /// As format 1 of `OUT.partial` spells them.
    fn settings(&self) -> Value {
        let mut settings = json!(self.options);
        settings["command"] = "bls search".into();
        settings["join"] = self.join.into();
        settings["method"] = format!("{:?}", self.options.method).into();
        settings["no_detrend"] = (settings["detrend"].take() == false).into();
        settings["detrending"] = "spline in red noise".into();
        settings["first_pass"] = "f32".into();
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
    flattened: Option<SideTable>,
}

impl Run<'_> {
    fn has_room_to_draw(&self) -> bool {
        let has_room = |panels: &Vec<_>| panels.len() < sheet::PANELS * MOST_PLOTTED_CANDIDATES;
        self.panels.as_ref().is_some_and(has_room)
    }

    /// Takes what the plot and `--flattened` need.
    fn keep(&mut self, id: &str, report: &mut Report) -> Outcome {
        for candidate in &report.candidates {
            if self.has_room_to_draw()
                && let Some(panels) = &mut self.panels
            {
                panels.extend(sheet::panels(id, report, candidate));
            }
        }
        match self.flattened.as_mut().zip(report.flattened.take()) {
            Some((table, rows)) => table.push(id, rows.into_columns().map(|column| column.1)),
            None => Ok(()),
        }
    }
}

impl Search for Run<'_> {
    type Item = Object;
    type Summary = Summary;

    fn headers(&self) -> Headers {
        report::headers()
    }

    fn fingerprint(&self, object: &Object) -> u32 {
        let curves = object.curves.iter().flatten();
        let more = curves.map(|curve| (curve.zero_points(), curve.may_be_magnitudes));
        fingerprint(&(object.fingerprint(), Vec::from_iter(more)))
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
            .min(usize::from(self.has_room_to_draw()) * MOST_PLOTTED_CANDIDATES);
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
            if let Ok(report) = &mut outcome {
                self.keep(&source.id, report)?;
            }
            Ok(Searched { source, outcome }.record(&self.arguments.options, session))
        };
        sources.into_iter().map(record).collect()
    }

    fn is_drawing(&self) -> bool {
        self.has_room_to_draw() || self.arguments.flattened.is_some()
    }

    fn conclude(self, summaries: &[Summary], session: &mut Session) -> Outcome<Value> {
        report::notes(summaries)
            .into_iter()
            .for_each(|note| session.note(note));
        if let Some(panels) = self.panels {
            let drawn = panels.len() / sheet::PANELS;
            if drawn < summaries.iter().map(|summary| summary.candidates).sum() {
                session.note(format!("the plot shows the first {drawn} candidates"));
            }
            session.draw(sheet::COLUMNS, panels)?;
        }
        if let Some(table) = self.flattened {
            table.finish(
                summaries.len() > 1 || self.arguments.files.is_shard(),
                session,
            )?;
        }
        Ok(json!({}))
    }
}

pub fn run(arguments: &Arguments, session: Session) -> Outcome {
    let names = Flattened::default().into_columns().map(|column| column.0);
    let flattened = SideTable::claim(
        "--flattened",
        arguments.flattened.as_deref(),
        &names,
        &session,
    )?;
    let open = |keep_details| {
        let options = Options {
            keep_details,
            keep_flattened: keep_details || arguments.flattened.is_some(),
            ..arguments.options.clone()
        };
        session.open::<BlsSearch>(&options, &())
    };
    let run = Run {
        arguments,
        solvers: [open(true)?, open(false)?],
        panels: session.wants_plot().then(Vec::new),
        flattened,
    };
    let files = arguments.files.list(&session)?;
    let mut partial = arguments
        .resuming
        .beside_table(|| arguments.settings(), &session)?;
    if let Some(partial) = &mut partial {
        partial.derived = &["detrending", "first_pass"];
        partial.optional = &["limb_darkening"];
    }
    batch::run(
        run,
        arguments.files.is_shard(),
        partial,
        |feed| arguments.read(&files, feed),
        session,
    )
}
