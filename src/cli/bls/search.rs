//! `scicube bls search`

use super::report::{self, Searched, Source, Summary};
use super::{MethodName, Reading, columns_of, plot};
use crate::cli::batch::{self, Headers, Record, Resuming, Search, fingerprint};
use crate::cli::reading::{Fed, Files, Listed, Object, note_on_merged_bands};
use scicube_bls::search::{Detrend, Options, Report, Star, search};
use scicube_cli::figure::{self, Panel};
use scicube_cli::{Failure, Outcome, Session, values};
use scicube_core::{Watch, with_precision};
use scicube_formats::light_curve;
use serde::Serialize;
use serde_json::{Value, json};

const MOST_PLOTTED_CANDIDATES: usize = 10;

// Its serde form is the settings in `OUT.partial`.
#[derive(clap::Args, Serialize)]
#[serde(tag = "command", rename = "bls search")]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    #[serde(skip)]
    files: Files,
    /// Take all the files as one star, normalising each on its own
    #[arg(long, conflicts_with = "shard")]
    join: bool,
    /// The candidates to find in turn, masking each before the next
    #[arg(long, default_value_t = 1, value_name = "N")]
    planets: usize,
    /// In days [default: 0.5]
    #[arg(long, value_name = "P", value_parser = values::positive)]
    min_period: Option<f64>,
    /// In days [default: half the span]
    #[arg(long, value_name = "P", value_parser = values::positive)]
    max_period: Option<f64>,
    /// In days [default: a quarter of a central transit to twice it, at each period]
    #[arg(
        long,
        allow_hyphen_values = true,
        value_delimiter = ',',
        value_name = "D,D,...", value_parser = values::positive)]
    durations: Option<Vec<f64>>,
    /// The star's density in solar units [default: the file's, or 1]
    #[arg(long, value_name = "RHO", value_parser = values::positive)]
    density: Option<f64>,
    /// The periods tried while the last transit shifts by one central duration
    #[arg(long, default_value_t = 3.0, value_name = "X", value_parser = values::positive)]
    period_oversample: f64,
    /// Search the fluxes as they are
    #[arg(long, conflicts_with = "window")]
    no_detrend: bool,
    /// The detrending window in days [default: 0.75 or more; none for broken sampling]
    #[arg(long, value_name = "DAYS", value_parser = values::positive)]
    window: Option<f64>,
    /// The first pass over all periods
    #[arg(long, default_value = "fast")]
    method: MethodName,
    #[command(flatten)]
    #[serde(skip)]
    reading: Reading,
    #[command(flatten)]
    #[serde(skip)]
    resuming: Resuming,
}

impl Arguments {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.planets = self.planets;
        (options.min_period, options.max_period) = (self.min_period, self.max_period);
        options.durations = self.durations.clone();
        options.period_oversample = self.period_oversample;
        options.method = self.method.into();
        options.detrend = if self.no_detrend {
            Detrend::Off
        } else {
            self.window.map_or(Detrend::Auto, Detrend::Window)
        };
        options
    }

    /// The curves of one star, on the clock of the first.
    fn star(&self, Object { id, curves, .. }: Object) -> (Source, Outcome<Star>) {
        let mut curves = match curves {
            Ok(curves) => curves,
            Err(failure) => {
                return (
                    Source {
                        id,
                        ..Source::default()
                    },
                    Err(failure),
                );
            }
        };
        let (magnitudes, time_origin) = (curves[0].magnitudes, curves[0].time_origin);
        let mut source = Source {
            id,
            time_origin,
            dropped_rows: curves.iter().map(|curve| curve.dropped.total()).sum(),
        };
        if curves.iter().any(|curve| curve.magnitudes != magnitudes) {
            return (
                source,
                Err(Failure::input("--join cannot mix magnitudes with fluxes")),
            );
        }
        let from_header = curves.iter().find_map(|curve| curve.stellar_density);
        let mut star = Star::default();
        star.magnitudes = magnitudes;
        star.may_be_magnitudes = curves.iter().all(|curve| curve.may_be_magnitudes);
        if let Err(error) = light_curve::to_one_clock(&mut curves) {
            return (source, Err(error.into()));
        }
        source.time_origin = curves[0].time_origin;
        for curve in curves {
            match curve.zero_points() {
                Some(zero_points) => star
                    .parts
                    .extend(columns_of(curve).split(&zero_points).into_iter().flatten()),
                None => star.parts.push(columns_of(curve)),
            }
        }
        star.density = self.density.or(from_header.map(Star::plausible_density));
        (source, Ok(star))
    }

    fn read(&self, files: &Listed, feed: &mut dyn FnMut(Fed) -> Outcome) -> Outcome {
        let mut joined = None::<Object>;
        files.read(
            self.reading.options(false),
            note_on_merged_bands,
            &mut |fed| match (fed, &mut joined) {
                (
                    Fed::Object(object, _),
                    Some(Object {
                        curves: Ok(curves), ..
                    }),
                ) => object.curves.map(|more| curves.extend(more)),
                (Fed::Object(object, _), joined) if self.join => {
                    object.curves.as_ref().map_err(Failure::clone)?;
                    *joined = Some(object);
                    Ok(())
                }
                (fed, _) => feed(fed),
            },
        )?;
        joined.map_or(Ok(()), |object| feed(Fed::Object(object, 1.0)))
    }
}

struct Run<'a> {
    arguments: &'a Arguments,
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
        match Vec::from_iter(marks.filter(|marks| *marks != (None, false, false))) {
            marks if marks.is_empty() => object.fingerprint(),
            marks => fingerprint(&(object.fingerprint(), marks)),
        }
    }

    fn search(
        &mut self,
        objects: Vec<Object>,
        session: &mut Session,
        watch: &Watch,
    ) -> Outcome<Vec<Record<Summary>>> {
        let (mut stars, mut sources, mut reports) = (Vec::new(), Vec::new(), Vec::new());
        for (source, star) in objects
            .into_iter()
            .map(|object| self.arguments.star(object))
        {
            sources.push((source, star.map(|star| stars.push(star))));
        }
        // Spectra are large, so they are kept only for the stars that may be drawn.
        let (drawn, others) = stars.split_at(if self.is_drawing() {
            MOST_PLOTTED_CANDIDATES.min(stars.len())
        } else {
            0
        });
        let (mut options, precision, split) = (
            self.arguments.options(),
            session.precision(),
            drawn.len() as f64 / stars.len().max(1) as f64,
        );
        for (stars, keep_details, watch) in [
            (drawn, true, watch.stage(0.0, split)),
            (others, false, watch.stage(split, 1.0)),
        ] {
            options.keep_details = keep_details;
            let compute = |device: &_| with_precision!(precision, F for scicube_bls::Bls => search::<F>(device, stars, &options, &watch));
            reports.extend(session.timed(compute)?);
        }
        let mut reports = reports.into_iter();
        let record = |(source, read): (Source, Outcome)| {
            let mut outcome = read.and_then(|()| {
                let report = reports
                    .next()
                    .ok_or_else(|| Failure::other("a star was left unsearched"))?;
                report.map_err(|error| Failure::from(error).about(&source.id))
            });
            outcome
                .iter_mut()
                .for_each(|report| self.draw(&source.id, report));
            Searched { source, outcome }.record(self.arguments.no_detrend, session)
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
        if let Some((path, panels)) = session.plot_path().zip(self.panels) {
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
            session.set_plot(figure::render(path, 2, panels)?);
        }
        Ok(json!({}))
    }
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let mut run = Run {
        arguments,
        panels: session.plot_path().map(|_| Vec::new()),
    };
    // Bad options are refused before any file is read.
    run.search(Vec::new(), &mut session, &Watch::default())?;
    let files = arguments.files.list(&session)?;
    let partial = arguments
        .resuming
        .beside_table(|| json!(arguments), &session)?;
    batch::run(
        run,
        arguments.files.is_shard(),
        partial,
        |feed| arguments.read(&files, feed),
        session,
    )
}
