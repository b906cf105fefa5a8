//! `scicube bls spectrum`

use super::{depth_text, plot};
use crate::{Bls, Fit, Grid, Objective, Params, Peak, Periods, files};
use scicube_cli::light_curves::Reading;
use scicube_cli::{Failure, Outcome, Session, Table, values};
use scicube_core::Case;
use scicube_formats::read_numbers;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A light curve: FITS or a text table, gzipped or not
    file: PathBuf,
    /// The lengths of the boxes, in days, or in the file's unit of time if it states none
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
    #[command(flatten)]
    grid: Periods,
    #[command(flatten)]
    params: Params,
    /// The distinct peaks to list
    #[arg(long, default_value_t = Peak::USUAL_COUNT, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=1000))]
    peaks: u16,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: Arguments, mut session: Session) -> Outcome {
    let about_file = |error| Failure::from(error).about(arguments.file.display());
    let advice =
        "a spectrum takes one; use `bls search`, or --columns id=none if they are one star";
    let read = arguments
        .reading
        .read_one(&arguments.file, false, advice, &session)?;
    let (id, dropped, density) = (read.id.clone(), read.dropped, read.stellar_density);
    if dropped.total() > 0 {
        session.note(format!(
            "dropped {} flagged and {} unusable rows",
            dropped.flagged, dropped.unusable
        ));
    }
    let curve = files::with_dips(read);
    let span = curve.span().map_err(about_file)?;
    let periods = match &arguments.periods {
        Some(path) => read_numbers(path)?,
        None => arguments
            .grid
            .for_span(span, &arguments.durations, density)?,
    };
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

    let grid = Grid::new(periods, arguments.durations);
    let case = Case::<Bls>::new(arguments.params, grid, vec![curve]);
    let spectrum = session.solve(&case)?.remove(0);
    let curve = &case.input[0];
    let Some(index) = spectrum.best_index() else {
        return Err(about_file(scicube_core::Error::input(
            "no period has a dip with data both inside and outside",
        )));
    };
    let best = spectrum.fits[index];

    if session.wants_table() {
        let column = |field| Vec::from_iter(spectrum.fits.iter().map(field));
        session.set_numbers(&Fit::COLUMNS.map(|(name, field)| (name, column(field))))?;
    }
    if session.wants_plot() {
        let power = if case.params.objective == Objective::Snr {
            "SNR"
        } else {
            "log likelihood"
        };
        let panels = vec![
            plot::spectrum(&id, power, &spectrum, best.period),
            plot::folded(curve, &best.ephemeris()),
        ];
        session.draw(2, panels)?;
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
