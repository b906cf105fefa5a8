//! One launch of the binned search: upload, fold, and turn the best boxes into fits.

use super::job::{Fold, Job};
use super::layout::{Points, Records, Tables, ceil};
use super::schedule::Schedule;
use crate::kernels::fold::ROW_PADDING;
use crate::kernels::records::RESULT_FIELDS;
use crate::kernels::{cooperative, lanes};
use crate::{Fit, Objective};
use scicube_core::prelude::{Device, DeviceArray, Fixed, Launch, Real, Watch};
use scicube_core::{Result, fixed, launch};

/// Some periods of one job.
pub(super) struct Part<'a, F: Real> {
    pub job: &'a Job<'a, F>,
    pub periods: &'a [f64],
    /// The job's place among all jobs.
    pub owner: usize,
}

/// What the kernels of either fold take.
struct Batch<'a, F: Real> {
    device: &'a Device,
    schedule: Schedule,
    launch: Launch,
    jobs: DeviceArray<u32>,
    trials: DeviceArray<u32>,
    rests: DeviceArray<F>,
    results: DeviceArray<Fixed<F>>,
    /// The running sums that a unit's scratch holds.
    capacity: usize,
    likelihood: bool,
}

/// Appends the fits of each part to its owner's. All parts have the same fold.
pub(super) fn run<F: Real>(
    device: &Device,
    parts: &[Part<F>],
    objective: Objective,
    watch: &Watch,
    fits: &mut [Vec<Fit>],
) -> Result<()> {
    let schedule = Schedule::of::<F>(device.limits());
    let mut records = Records::<F>::default();
    parts
        .iter()
        .for_each(|part| records.push(part.job, part.periods, schedule));
    let most =
        |of: &dyn Fn(&Job<F>) -> usize| parts.iter().map(|part| of(part.job)).max().unwrap_or(0);
    let launch = match schedule {
        Schedule::Lanes => Launch::items(records.rests.len()),
        Schedule::Cooperative { .. } => Launch::cubes(records.rests.len()),
    };
    let batch = Batch {
        device,
        schedule,
        launch: launch
            .steps(most(&|job| schedule.steps(device.limits(), job)))
            .watch(watch),
        jobs: DeviceArray::from_slice(device, &records.jobs)?,
        trials: DeviceArray::from_slice(device, &records.trials)?,
        rests: DeviceArray::from_slice(device, &records.rests)?,
        results: DeviceArray::uninit(device, records.rests.len() * RESULT_FIELDS)?,
        capacity: (most(&|job| job.most_entries()) + ROW_PADDING).next_multiple_of(ROW_PADDING),
        likelihood: objective == Objective::Likelihood,
    };
    match parts[0].job.fold {
        Fold::Points => batch.fold_points(parts)?,
        fold => batch.fold_rows(parts, fold == Fold::ExactRows)?,
    }
    batch.results.read(|results| {
        let mut results = results.chunks_exact(RESULT_FIELDS);
        for Part {
            job,
            periods,
            owner,
        } in parts
        {
            fits[*owner].extend(periods.iter().map(|&period| {
                let stretches = results
                    .by_ref()
                    .take(schedule.stretches(job, ceil(period / job.bin)));
                best_of(job, period, stretches, objective)
            }));
        }
    })
}

impl<F: Real> Batch<'_, F> {
    fn scratch_len(&self) -> usize {
        2 * self.capacity * self.device.limits().units
    }

    fn fold_points(&self, parts: &[Part<F>]) -> Result<()> {
        let Self {
            device,
            jobs,
            trials,
            rests,
            results,
            ..
        } = self;
        let mut points = Points::<F>::default();
        parts.iter().for_each(|part| points.push(part.job));
        let wholes = DeviceArray::from_slice(device, &points.wholes)?;
        let time_rests = DeviceArray::from_slice(device, &points.rests)?;
        let terms = DeviceArray::from_slice(device, &points.terms)?;
        match self.schedule {
            Schedule::Lanes => {
                let histogram = DeviceArray::<Fixed<F>>::zeros(device, 2 * self.scratch_len())?;
                let running = DeviceArray::<Fixed<F>>::uninit(device, self.scratch_len())?;
                launch!(
                    self.launch,
                    device,
                    lanes::fold_points::<F>[device.limits().lanes::<F>()](
                        jobs.arg(),
                        trials.arg(),
                        rests.arg(),
                        wholes.arg(),
                        time_rests.arg(),
                        terms.arg(),
                        histogram.arg(),
                        running.arg(),
                        self.capacity as u32,
                        results.arg(),
                        self.likelihood,
                    )
                )
            }
            Schedule::Cooperative { span } => launch!(
                self.launch,
                device,
                cooperative::fold_points::<F>(
                    jobs.arg(),
                    trials.arg(),
                    rests.arg(),
                    wholes.arg(),
                    time_rests.arg(),
                    terms.arg(),
                    results.arg(),
                    device.limits().units,
                    span,
                    self.likelihood,
                )
            ),
        }
    }

    fn fold_rows(&self, parts: &[Part<F>], exact: bool) -> Result<()> {
        let Self {
            device,
            jobs,
            trials,
            rests,
            results,
            ..
        } = self;
        let mut tables = Tables::<F>::default();
        parts.iter().for_each(|part| tables.push(part.job));
        let s = DeviceArray::from_slice(device, &tables.s)?;
        let w = DeviceArray::from_slice(device, &tables.w)?;
        let edges = DeviceArray::from_slice(device, &tables.edges)?;
        match self.schedule {
            Schedule::Lanes => {
                let running = DeviceArray::<Fixed<F>>::uninit(device, self.scratch_len())?;
                launch!(
                    self.launch,
                    device,
                    lanes::fold_rows::<F>[device.limits().lanes::<F>()](
                        jobs.arg(),
                        trials.arg(),
                        rests.arg(),
                        s.arg(),
                        w.arg(),
                        edges.arg(),
                        running.arg(),
                        self.capacity as u32,
                        results.arg(),
                        exact,
                        self.likelihood,
                    )
                )
            }
            Schedule::Cooperative { span } => launch!(
                self.launch,
                device,
                cooperative::fold_rows::<F>(
                    jobs.arg(),
                    trials.arg(),
                    rests.arg(),
                    s.arg(),
                    w.arg(),
                    edges.arg(),
                    results.arg(),
                    device.limits().units,
                    span,
                    exact,
                    self.likelihood,
                )
            ),
        }
    }
}

/// The best of a period's stretches: of equals, the first duration, then the earliest.
fn best_of<'a, F: Real>(
    job: &Job<F>,
    period: f64,
    stretches: impl Iterator<Item = &'a [Fixed<F>]>,
    objective: Objective,
) -> Fit {
    let mut best = (Fit::none(period), 0);
    for result in stretches {
        let [duration, first, s, v] = [0, 1, 2, 3].map(|field| fixed::to_i64::<F>(result[field]));
        let Some(&width) = job.widths.get(duration as usize) else {
            continue;
        };
        let length = f64::from(width) * job.bin;
        let centre = first as f64 * job.bin + 0.5 * length;
        let centre = if centre < period {
            centre
        } else {
            centre % period
        };
        if let Some(fit) = job.curve.fit(period, length, centre, [s, v], objective)
            && (fit.power > best.0.power || (fit.power == best.0.power && duration < best.1))
        {
            best = (fit, duration);
        }
    }
    best.0
}
