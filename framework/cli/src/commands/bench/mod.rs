//! `bench`

mod measure;
mod plot;
mod report;
mod text;

use super::short_name;
use crate::{Failure, Outcome, Session};
use measure::{Point, Row, SIZE, Trial};
use scicube_core::{Entry, Peak, SampleSize, Workload};
use serde_json::json;

/// What to time.
#[derive(Clone, Debug, clap::Args)]
pub struct Benchmarks {
    /// tiny, small, medium or large; the errors of large are against f64, not the reference [default: medium; with --sweep, the largest to try, large]
    #[arg(long)]
    size: Option<SampleSize>,
    /// Time each size, and each direction in which an algorithm loses digits
    #[arg(long, value_enum, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    sweep: Option<Sweeps>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Sweeps {
    /// Both
    All,
    /// The sizes
    Size,
    /// The directions in which digits are lost
    Hard,
}

impl Benchmarks {
    fn size(&self) -> SampleSize {
        let usual = self.sweep.map_or(SampleSize::Medium, |_| SampleSize::Large);
        self.size.unwrap_or(usual)
    }

    /// Makes each workload in turn.
    fn for_each(&self, entry: &Entry, mut time: impl FnMut(&Workload, SampleSize, Option<Point>)) {
        let Some(sweeps) = self.sweep else {
            return time(&entry.sample(self.size(), 0), self.size(), None);
        };
        for size in SampleSize::ALL {
            if sweeps != Sweeps::Hard && size <= self.size() {
                let (sweep, value) = (SIZE, f64::from(size as u8));
                time(&entry.sample(size, 0), size, Some(Point { sweep, value }));
            }
        }
        for own in entry.sweeps().iter().filter(|_| sweeps != Sweeps::Size) {
            for &value in &own.values {
                let sweep = own.quantity;
                time(&own.workload(value), own.size, Some(Point { sweep, value }));
            }
        }
    }

    pub(super) fn run(
        &self,
        entries: &[Entry],
        runs: Option<usize>,
        mut session: Session,
    ) -> Outcome {
        let mut devices = session.devices()?;
        if devices.iter().any(|device| !device.is_software()) {
            for device in devices.extract_if(.., |device| device.is_software()) {
                session.note(format!(
                    "{device} is a software driver; --device {} times it",
                    short_name(&device)
                ));
            }
        }
        entries.iter().try_for_each(Entry::require_sample)?;
        // This also starts each device's compiler, so that no row pays for that.
        let peaks = devices
            .iter()
            .map(Peak::measure)
            .collect::<Result<Vec<_>, _>>()?;
        let mut rows = Vec::<Row>::new();
        for entry in entries {
            session.note(format!("timing {}", entry.name));
            let mut precisions = session.precisions();
            if self.sweep.is_some() && precisions.len() > 1 {
                precisions = entry.precisions();
            }
            self.for_each(entry, |workload, size, point| {
                for (device, peak) in devices.iter().zip(&peaks) {
                    let trial = Trial {
                        entry,
                        workload,
                        size,
                        point,
                        device,
                        peak,
                        runs,
                    };
                    rows.extend(trial.rows(&precisions));
                }
            });
        }
        if rows.is_empty() {
            return Err(Failure::input(
                "there is no sweep of that kind for it: use --sweep=size",
            ));
        }
        if session.wants_plot() {
            match self.sweep {
                Some(_) => {
                    let panels = plot::sweeps(&rows);
                    session.draw(if panels.len() > 20 { 4 } else { 2 }, panels)?
                }
                None => session.draw(1, plot::error_against_time(&rows)?)?,
            }
        }
        report::set_table(&rows, &mut session)?;
        let peaks = Vec::from_iter(devices.iter().zip(peaks));
        let fields = json!({
            "size": self.size(),
            "peaks": Vec::from_iter(peaks.iter().map(report::peak)),
            "rows": Vec::from_iter(rows.iter().map(report::object)),
        });
        session.finish(fields, text::text(&rows, &peaks))?;
        // A hard direction is there to show where a precision fails.
        let must_pass = |row: &&Row| row.point.is_none_or(|point| point.sweep == SIZE);
        let failed =
            (rows.iter().filter(must_pass)).filter(|row| !row.is_refused && row.reason().is_some());
        match failed.count() {
            0 => Ok(()),
            failed => Err(Failure::other(format!(
                "{failed} of {} benchmarks failed",
                rows.len()
            ))),
        }
    }
}
