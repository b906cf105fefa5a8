//! `scicube bls spectrum`

use super::{MethodName, Reading, columns_of, depth_text, plot};
use clap::ValueEnum;
use scicube_bls::grid::{Automatic, Keplerian};
use scicube_bls::{Fit, Grid, Objective, Params, Peak, spectra};
use scicube_cli::{Failure, Outcome, Session, Table, figure, values};
use scicube_core::with_precision;
use scicube_formats::output::Column;
use scicube_formats::read_numbers;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A light curve: FITS or a text table, gzipped or not
    file: PathBuf,
    /// The lengths of the boxes, in the file's unit of time
    #[arg(
        long,
        required = true,
        allow_hyphen_values = true,
        value_delimiter = ',',
        value_name = "D,D,...", value_parser = values::positive)]
    durations: Vec<f64>,
    /// The trial periods, from a .npy or text file, in place of a grid
    #[arg(long, value_name = "FILE", conflicts_with_all = ["grid", "min_period", "max_period", "frequency_factor", "density"])]
    periods: Option<PathBuf>,
    /// How to space the periods [default: keplerian, or astropy with --frequency-factor]
    #[arg(long)]
    grid: Option<GridName>,
    /// The grid's shortest period
    #[arg(long, value_name = "P", value_parser = values::positive)]
    min_period: Option<f64>,
    /// The grid's longest period [default: half the span]
    #[arg(long, value_name = "P", value_parser = values::positive)]
    max_period: Option<f64>,
    /// Widens the steps of astropy's grid [default: 1]
    #[arg(long, value_name = "X", value_parser = values::positive)]
    frequency_factor: Option<f64>,
    /// The star's density in solar units, for the Keplerian grid [default: the file's, or 1]
    #[arg(long, value_name = "RHO", value_parser = values::positive)]
    density: Option<f64>,
    /// What the best box maximises
    #[arg(long, default_value = "snr")]
    objective: ObjectiveName,
    /// The steps in phase within the shortest duration
    #[arg(long, default_value_t = 10, value_name = "N")]
    oversample: usize,
    /// How boxes are placed and summed
    #[arg(long, default_value = "exact")]
    method: MethodName,
    /// The distinct peaks to list
    #[arg(long, default_value_t = 5, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=1000))]
    peaks: u16,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, ValueEnum)]
enum GridName {
    /// Even in the cube root of frequency; times must be in days
    Keplerian,
    /// astropy's autoperiod: even in frequency
    Astropy,
}

#[derive(Clone, Copy, ValueEnum)]
enum ObjectiveName {
    Snr,
    Likelihood,
}

impl Arguments {
    fn params(&self) -> Params {
        let mut params = Params::new(self.method.into());
        params.oversample = self.oversample;
        params.objective = match self.objective {
            ObjectiveName::Snr => Objective::Snr,
            ObjectiveName::Likelihood => Objective::Likelihood,
        };
        params
    }

    fn periods(&self, span: f64, density: Option<f64>) -> Outcome<Vec<f64>> {
        if let Some(path) = &self.periods {
            return Ok(read_numbers(path)?);
        }
        match (self.grid, self.frequency_factor, self.density) {
            (None | Some(GridName::Keplerian), None, _) => {
                let mut grid = Keplerian::default();
                grid.density = self.density.or(density).unwrap_or(grid.density);
                let longest_duration = self.durations.iter().copied().fold(0.0, f64::max);
                let usual = 0.5f64.min(0.5 * self.max_period.unwrap_or(0.5 * span));
                grid.min_period = self.min_period.or(Some(usual.max(2.0 * longest_duration)));
                grid.max_period = self.max_period;
                Ok(grid.periods(span)?.into_iter().rev().collect())
            }
            (None | Some(GridName::Astropy), factor, None) => {
                let mut grid = Automatic::default();
                (grid.min_period, grid.max_period) = (self.min_period, self.max_period);
                grid.frequency_factor = factor.unwrap_or(grid.frequency_factor);
                Ok(grid.periods(span, &self.durations)?)
            }
            _ => Err(Failure::input(
                "--density is for --grid keplerian, and --frequency-factor for --grid astropy",
            )),
        }
    }
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let about_file = |error| Failure::from(error).about(arguments.file.display());
    let file = arguments.reading.read_as_one_band(&arguments.file, false)?;
    file.notes.iter().for_each(|note| session.note(note));
    let [mut read] = <[_; 1]>::try_from(file.curves).map_err(|curves| {
        let hint =
            "a spectrum takes one; use `bls search`, or --columns id=none if they are one star";
        Failure::input(format!(
            "{} holds {} light curves, and {hint}",
            arguments.file.display(),
            curves.len()
        ))
    })?;
    if read.magnitudes {
        read.value.iter_mut().for_each(|value| *value = -*value);
    }
    let (id, dropped, density) = (read.id.clone(), read.dropped, read.stellar_density);
    if dropped.total() > 0 {
        session.note(format!(
            "dropped {} flagged and {} unusable rows",
            dropped.flagged, dropped.unusable
        ));
    }
    let curve = columns_of(read);
    let periods = arguments.periods(curve.span().map_err(about_file)?, density)?;
    let range = periods
        .iter()
        .fold((f64::MAX, 0.0), |(least, most), &period| {
            (period.min(least), period.max(most))
        });
    session.note(format!(
        "{} points, {} periods from {:.4} to {:.4}",
        curve.time.len(),
        periods.len(),
        range.0,
        range.1
    ));

    let (grid, params) = (
        Grid::new(periods, arguments.durations.clone()),
        arguments.params(),
    );
    let (precision, watch) = (session.precision(), session.watch());
    let compute = |device: &_| with_precision!(precision, F for scicube_bls::Bls => spectra::<F>(device, &[(&curve, &grid)], &params, &watch));
    let spectrum = session.timed(compute)?.remove(0);
    let Some(index) = spectrum.best_index() else {
        return Err(about_file(scicube_core::Error::input(
            "no period has a dip with data both inside and outside",
        )));
    };
    let best = spectrum.fits[index];

    if session.wants_table() {
        let columns = COLUMNS
            .map(|(name, field)| (name, spectrum.fits.iter().map(field).collect::<Vec<_>>()));
        session.set_table(
            &columns
                .each_ref()
                .map(|(name, values)| (*name, Column::Numbers(values))),
        )?;
    }
    if let Some(path) = session.plot_path() {
        let power = if params.objective == Objective::Snr {
            "SNR"
        } else {
            "log likelihood"
        };
        let panels = vec![
            plot::spectrum(&id, power, &spectrum, best.period),
            plot::folded(&curve, &best.ephemeris(), false),
        ];
        session.set_plot(figure::render(path, 2, panels)?);
    }
    let peaks = spectrum.peaks(arguments.peaks.into());
    let mut best = json!(best);
    best["index"] = index.into();
    let fields = json!({
        "id": id,
        "points": curve.time.len(),
        "dropped_rows": dropped.total(),
        "periods": spectrum.fits.len(),
        "best": best,
        "peaks": peaks,
    });
    session.finish(fields, table(&peaks))
}

type Field = fn(&Fit) -> f64;

const COLUMNS: [(&str, Field); 8] = [
    ("period", |fit| fit.period),
    ("power", |fit| fit.power),
    ("depth", |fit| fit.depth),
    ("depth_err", |fit| fit.depth_err),
    ("duration", |fit| fit.duration),
    ("transit_time", |fit| fit.transit_time),
    ("depth_snr", |fit| fit.depth_snr),
    ("log_likelihood", |fit| fit.log_likelihood),
];

fn table(peaks: &[Peak]) -> Table {
    let mut table = Table::new(&[
        "period (d)",
        "power",
        "mid-transit",
        "duration (d)",
        "depth",
        "SNR",
        "aliases",
    ]);
    for Peak { fit, aliases, .. } in peaks {
        let aliases: Vec<String> = aliases
            .iter()
            .take(6)
            .map(|alias| format!("{}/{}", alias.ratio[0], alias.ratio[1]))
            .collect();
        table.push([
            format!("{:.6}", fit.period),
            format!("{:.4e}", fit.power),
            format!("{:.4}", fit.transit_time),
            format!("{:.4}", fit.duration),
            depth_text(fit.depth, false),
            format!("{:.2}", fit.depth_snr),
            aliases.join(" "),
        ]);
    }
    table
}
