//! `scicube bls search`

use super::report::{self, Object, Source};
use super::{MethodName, Reading, columns_of, plot};
use crate::cli::reading::{BATCH_ROWS, Files};
use scicube_bls::search::{Detrend, Options, Star, search};
use scicube_cli::figure::{self, Panel};
use scicube_cli::{Failure, Outcome, Session};
use scicube_core::{Watch, with_precision};
use scicube_formats::light_curve::LightCurve;
use serde_json::json;

const MOST_PLOTTED_CANDIDATES: usize = 10;
/// A header's density outside this range is more likely a catalogue's error than a planet host.
const PLAUSIBLE_DENSITIES: (f64, f64) = (0.02, 50.0);

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,
    /// Take all the files as one star, normalising each on its own
    #[arg(long)]
    join: bool,
    /// The candidates to find in turn, masking each before the next
    #[arg(long, default_value_t = 1, value_name = "N")]
    planets: usize,
    /// In days [default: 0.5]
    #[arg(long, value_name = "P")]
    min_period: Option<f64>,
    /// In days [default: half the span]
    #[arg(long, value_name = "P")]
    max_period: Option<f64>,
    /// In days [default: a quarter of a central transit to twice it, at each period]
    #[arg(
        long,
        allow_hyphen_values = true,
        value_delimiter = ',',
        value_name = "D,D,..."
    )]
    durations: Option<Vec<f64>>,
    /// The star's density in solar units [default: the file's, or 1]
    #[arg(long, value_name = "RHO")]
    density: Option<f64>,
    /// The periods tried while the last transit shifts by one central duration
    #[arg(long, default_value_t = 3.0, value_name = "X")]
    period_oversample: f64,
    /// Search the fluxes as they are
    #[arg(long, conflicts_with = "window")]
    no_detrend: bool,
    /// The detrending window in days [default: 0.75 or more; none for broken sampling]
    #[arg(long, value_name = "DAYS")]
    window: Option<f64>,
    /// The first pass over all periods
    #[arg(long, default_value = "fast")]
    method: MethodName,
    #[command(flatten)]
    reading: Reading,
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
    fn star(&self, mut curves: Vec<LightCurve>) -> (Source, Outcome<Star>) {
        let (id, magnitudes, time_origin) = (
            curves[0].id.clone(),
            curves[0].magnitudes,
            curves[0].time_origin,
        );
        let source = Source {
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
        for curve in &mut curves {
            let shift = curve
                .time_origin
                .zip(time_origin)
                .map_or(0.0, |(own, common)| own - common);
            curve.time.iter_mut().for_each(|time| *time += shift);
        }
        let from_header = curves.iter().find_map(|curve| curve.stellar_density);
        let mut star = Star::new(curves.into_iter().map(columns_of).collect());
        star.magnitudes = magnitudes;
        star.density =
            self.density.or(from_header
                .map(|density| density.clamp(PLAUSIBLE_DENSITIES.0, PLAUSIBLE_DENSITIES.1)));
        (source, Ok(star))
    }
}

/// The objects of a run, as their batches are searched.
struct Run {
    session: Session,
    options: Options,
    objects: Vec<Object>,
    panels: Vec<Panel>,
}

impl Run {
    fn search(&mut self, batch: Vec<(Source, Outcome<Star>)>, watch: &Watch) -> Outcome {
        let (mut stars, mut sources) = (Vec::new(), Vec::new());
        for (source, star) in batch {
            sources.push((source, star.map(|star| stars.push(star))));
        }
        let plotting = |run: &Self| {
            run.session.plot_path().is_some() && run.panels.len() < 2 * MOST_PLOTTED_CANDIDATES
        };
        self.options.keep_details = plotting(self);
        let precision = self.session.precision();
        let compute = |device: &_| with_precision!(precision, F for scicube_bls::Bls => search::<F>(device, &stars, &self.options, watch));
        let mut reports = self.session.timed(compute)?.into_iter();
        for (source, read) in sources {
            let mut outcome = read.and_then(|()| {
                let report = reports
                    .next()
                    .ok_or_else(|| Failure::other("a star was left unsearched"))?;
                report.map_err(|error| Failure::from(error).about(&source.id))
            });
            if let Ok(report) = &mut outcome {
                for candidate in &mut report.candidates {
                    let details = candidate.spectrum.take().zip(candidate.curve.take());
                    if let Some((spectrum, curve)) = details.filter(|_| plotting(self)) {
                        self.panels.push(plot::spectrum(
                            &source.id,
                            "SNR",
                            &spectrum,
                            candidate.period,
                        ));
                        self.panels.push(plot::folded(
                            &curve,
                            &candidate.ephemeris(),
                            report.relative_depths,
                        ));
                    }
                }
            }
            self.objects.push(Object { source, outcome });
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments, session: Session) -> Outcome {
    let paths = arguments.files.paths()?;
    let watch = session.watch();
    let mut run = Run {
        session,
        options: arguments.options(),
        objects: Vec::new(),
        panels: Vec::new(),
    };
    let (mut batch, mut joined, mut rows, mut searched) = (Vec::new(), Vec::new(), 0, 0);
    let mut said = std::collections::HashSet::new();
    for (index, path) in paths.iter().enumerate() {
        match arguments.reading.read_as_one_band(path) {
            Ok(file) => {
                file.notes
                    .into_iter()
                    .filter(|note| said.insert(note.clone()))
                    .for_each(|note| run.session.note(note));
                rows += file
                    .curves
                    .iter()
                    .map(|curve| curve.time.len())
                    .sum::<usize>();
                match arguments.join {
                    true => joined.extend(file.curves),
                    false => batch.extend(
                        file.curves
                            .into_iter()
                            .map(|curve| arguments.star(vec![curve])),
                    ),
                }
            }
            Err(failure) if arguments.join => return Err(failure),
            Err(failure) => batch.push((
                Source {
                    id: path.display().to_string(),
                    ..Source::default()
                },
                Err(failure),
            )),
        }
        let last = index + 1 == paths.len();
        if last && !joined.is_empty() {
            batch.push(arguments.star(std::mem::take(&mut joined)));
        }
        if !batch.is_empty() && (last || rows >= BATCH_ROWS) {
            let stage = watch.stage(
                searched as f64 / paths.len() as f64,
                (index + 1) as f64 / paths.len() as f64,
            );
            run.search(std::mem::take(&mut batch), &stage)?;
            (rows, searched) = (0, index + 1);
        }
    }

    let Run {
        mut session,
        objects,
        panels,
        ..
    } = run;
    if objects.iter().all(|object| object.outcome.is_err()) {
        let mut failures = objects
            .into_iter()
            .filter_map(|object| object.outcome.err());
        let last = failures
            .next_back()
            .unwrap_or(Failure::input("there are no light curves to search"));
        failures.for_each(|failure| session.note(failure.to_string()));
        return Err(last);
    }
    report::notes(&objects, arguments.no_detrend)
        .into_iter()
        .for_each(|note| session.note(note));
    report::set_table(&objects, &mut session)?;
    if let Some(path) = session.plot_path() {
        if panels.len()
            < 2 * objects
                .iter()
                .map(|object| object.candidates().len())
                .sum::<usize>()
        {
            session.note(format!(
                "the plot shows the first {MOST_PLOTTED_CANDIDATES} candidates"
            ));
        }
        session.set_plot(figure::render(path, 2, panels)?);
    }
    session.finish(
        json!({ "objects": objects.iter().map(Object::json).collect::<Vec<_>>() }),
        report::text(&objects),
    )
}
