//! `scicube match snr`

use super::band::Band;
use super::inputs::{read_binaries, sample_rate};
use super::plot;
use scicube_cli::{Failure, Outcome, Session, Table, figure, values};
use scicube_core::Real;
use scicube_formats::gravitational::{Waveforms, read_waveforms};
use scicube_formats::output::Column;
use scicube_match::{Filter, Maximum, Noise, Params, Strain};
use serde_json::json;
use std::path::PathBuf;

const LOUDEST_PRINTED: usize = 5;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// GWOSC's HDF5, the columns time and strain, or a real .npy
    strain: PathBuf,
    /// The templates' masses and spins
    #[arg(long, alias = "bank-file", value_name = "FILE")]
    bank: PathBuf,
    /// In Hz, for a file that does not say
    #[arg(long, value_name = "HZ", value_parser = values::positive)]
    sample_rate: Option<f64>,
    /// Use the strain from this time on, such as a GPS second
    #[arg(long, alias = "gps-start-time", value_name = "T", value_parser = values::finite)]
    start: Option<f64>,
    /// Use it up to this time
    #[arg(long, alias = "gps-end-time", value_name = "T", value_parser = values::finite)]
    end: Option<f64>,
    #[command(flatten)]
    band: Band,
}

impl Arguments {
    fn strain(&self) -> Outcome<Strain> {
        let about = |fault: String| Failure::input(fault).about(self.strain.display());
        let series = match read_waveforms(&self.strain)? {
            Waveforms::Series(series) if series.rows.len() == 1 => series,
            _ => return Err(about("does not hold one series of strain".to_owned())),
        };
        let (rate, samples) = (
            sample_rate(series.sample_rate, self.sample_rate, &self.strain)?,
            &series.rows[0],
        );
        let sample =
            |time: f64| (((time - series.start) * rate).round() as usize).min(samples.len());
        let (first, end) = (
            self.start.map_or(0, sample),
            self.end.map_or(samples.len(), sample),
        );
        let range = format!(
            "it spans {} to {}, and --start and --end choose a part",
            series.start,
            series.start + samples.len() as f64 / rate
        );
        Strain::new(
            samples[first..end.max(first)].to_vec(),
            rate,
            series.start + first as f64 / rate,
        )
        .map_err(|error| about(format!("{error}; {range}")))
    }
}

pub fn run<F: Real>(arguments: &Arguments, mut session: Session) -> Outcome {
    let (band, watch) = (&arguments.band, session.watch());
    let strain = arguments.strain()?;
    let bank = read_binaries(&arguments.bank, band, &session)?;
    let given = band.file_noise()?;
    let known = given.clone().unwrap_or_else(Noise::white);
    let ends = [
        band.f_low
            .unwrap_or_else(|| Params::f_low_for(&bank, &known)),
        band.f_high.unwrap_or(Params::USUAL_BAND[1]),
    ];
    band.check_cover(&known, ends, &session)?;
    session.note(format!(
        "the band is {} to {} Hz{}",
        ends[0],
        ends[1],
        if given.is_none() {
            "; the noise is estimated from the strain"
        } else {
            ""
        }
    ));
    if band.delta_f.is_some() {
        session.note("--delta-f is not used: the strain's length sets the step");
    }
    let (triggers, filter) = session.timed(|device| {
        let filter = Filter::<F>::new(
            device,
            &strain,
            &given.clone().unwrap_or_else(|| strain.noise()),
            ends,
        )?;
        filter
            .triggers(&bank, band.maximum().unwrap_or(Maximum::Grid), &watch)
            .map(|triggers| (triggers, filter))
    })?;
    let mut loudest = Vec::from_iter(
        triggers
            .iter()
            .enumerate()
            .filter_map(|(template, trigger)| Some((template, (*trigger)?))),
    );
    loudest.sort_by(|a, b| b.1.snr.total_cmp(&a.1.snr));
    let Some(&(template, best)) = loudest.first() else {
        return Err(Failure::input(
            "every template is too long for the strain, or outside the band: raise --f-low, or give more strain",
        ));
    };
    if loudest.len() < bank.len() {
        session.note(format!(
            "{} templates are too long for the strain, or outside the band, and are left out",
            bank.len() - loudest.len()
        ));
    }
    if session.wants_table() || session.plot_path().is_some() {
        let series = filter.series(&bank[template])?;
        let column = |place: usize| {
            Vec::from_iter(
                series
                    .iter()
                    .map(|(time, value)| [*time, value.norm(), value.re, value.im][place]),
            )
        };
        let columns = [0, 1, 2, 3].map(column);
        session.set_table(&Vec::from_iter(
            ["time", "snr", "re", "im"]
                .into_iter()
                .zip(columns.iter().map(|numbers| Column::Numbers(numbers))),
        ))?;
        if let Some(path) = session.plot_path() {
            let image = figure::render(path, 2, plot::snr(&columns[0], &columns[1], best.time))?;
            session.set_plot(image);
        }
    }
    let mut table = Table::new(&[
        "template",
        "SNR",
        "time (s)",
        "phase (rad)",
        "masses",
        "spins",
    ]);
    for (place, trigger) in loudest.iter().take(LOUDEST_PRINTED) {
        let own = [bank[*place].masses, bank[*place].spins]
            .map(|[first, second]| format!("{first:.3}, {second:.3}"));
        table.push(
            [
                place.to_string(),
                format!("{:.2}", trigger.snr),
                format!("{:.4}", trigger.time),
                format!("{:.3}", trigger.phase),
            ]
            .into_iter()
            .chain(own),
        );
    }
    let best = json!({ "snr": best.snr, "time": best.time, "phase": best.phase, "template": template, "masses": bank[template].masses, "spins": bank[template].spins });
    session.finish(json!({ "best": best, "triggers": triggers }), table)
}
