//! One launch of the binned search: upload, fold, and turn the best boxes into fits.

use super::job::{Fold, Job};
use super::layout::{Points, Tables, TrialList};
use super::schedule::{Schedule, group_len};
use crate::kernels::fold::ROW_PADDING;
use crate::kernels::records::{
    BestBox, JobRecord, TableLaunch, TimesLaunch, TrialRecord, TrialsLaunch,
};
use crate::kernels::{cooperative, lanes};
use crate::{Fit, Objective};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records, Watch};
use scicube_core::{Result, fixed, launch};

/// Fewer fits than this are not worth another thread.
const PARALLEL_FITS: usize = 1 << 13;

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
    jobs: Records<JobRecord>,
    widths: DeviceArray<u32>,
    weights: DeviceArray<F>,
    trials: Records<TrialRecord>,
    rests: DeviceArray<F>,
    results: Records<BestBox<F>>,
    /// The running sums that a unit's scratch holds.
    capacity: usize,
    likelihood: bool,
}

/// Launches the search of some parts, which all have the same fold. Calling the result waits for it,
/// and appends the fits of each part to its owner's.
pub(super) fn launch<'a, F: Real>(
    device: &Device,
    parts: Vec<Part<'a, F>>,
    objective: Objective,
    watch: &Watch,
) -> Result<impl FnOnce(&mut [Vec<Fit>]) -> Result<()> + use<'a, F>> {
    let schedule = Schedule::of::<F>(device.limits());
    let mut records = TrialList::<F>::default();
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
            .operations::<F>(
                parts
                    .iter()
                    .map(|part| part.job.operations(part.periods))
                    .sum(),
            )
            .watch(watch),
        jobs: Records::new(device, &records.jobs)?,
        widths: DeviceArray::from_slice(device, &records.widths)?,
        weights: DeviceArray::from_slice(device, &records.weights)?,
        trials: Records::new(device, &records.trials)?,
        rests: DeviceArray::from_slice(device, &records.rests)?,
        results: Records::uninit(device, records.rests.len())?,
        capacity: (most(&|job| job.most_entries()) + ROW_PADDING).next_multiple_of(ROW_PADDING),
        likelihood: objective == Objective::Likelihood,
    };
    match parts[0].job.fold {
        Fold::Points => batch.fold_points(&parts)?,
        fold => batch.fold_rows(&parts, fold == Fold::ExactRows)?,
    }
    let (results, ends) = (batch.results.begin_read()?, records.ends);
    Ok(move |fits: &mut [Vec<Fit>]| {
        let (results, mut first) = (results()?, 0);
        for part in parts {
            let fit = |(number, &period): (usize, &f64)| {
                let start = (first + number)
                    .checked_sub(1)
                    .map_or(0, |before| ends[before]);
                let stretches = &results[start as usize..ends[first + number] as usize];
                best_of(part.job, period, stretches, objective)
            };
            let periods = part.periods.par_iter().enumerate();
            // Not before, so that they take the memory that the layout has given up.
            let own = &mut fits[part.owner];
            own.reserve_exact(part.job.grid.periods.len() - own.len());
            own.par_extend(periods.with_min_len(PARALLEL_FITS).map(fit));
            first += part.periods.len();
        }
        Ok(())
    })
}

impl<F: Real> Batch<'_, F> {
    fn trials(&self) -> TrialsLaunch<F> {
        TrialsLaunch::new(
            self.jobs.view(),
            self.widths.view(),
            self.weights.view(),
            self.trials.view(),
            self.rests.arg(),
            self.likelihood,
        )
    }

    fn fold_points(&self, parts: &[Part<F>]) -> Result<()> {
        let Self {
            device, results, ..
        } = self;
        let units = device.limits().units;
        let mut points = Points::<F>::default();
        parts.iter().for_each(|part| points.push(part.job));
        let wholes = DeviceArray::from_slice(device, &points.wholes)?;
        let rests = DeviceArray::from_slice(device, &points.rests)?;
        let terms = DeviceArray::from_slice(device, points.terms.as_flattened())?;
        match self.schedule {
            Schedule::Lanes => {
                let histograms = DeviceArray::zeros(device, [units, 4 * self.capacity])?;
                let scratch = DeviceArray::uninit(device, [units, 2, self.capacity])?;
                launch!(
                    self.launch,
                    device,
                    lanes::fold_points::<F>[device.limits().lanes::<F>()](
                        self.trials(),
                        TimesLaunch::new(wholes.arg(), rests.arg()),
                        terms.arg(),
                        histograms.view(),
                        scratch.view(),
                        results.view(),
                    )
                )
            }
            Schedule::Cooperative { span } => launch!(
                self.launch,
                device,
                cooperative::fold_points::<F>(
                    self.trials(),
                    TimesLaunch::new(wholes.arg(), rests.arg()),
                    terms.arg(),
                    results.view(),
                    units,
                    span
                )
            ),
        }
    }

    fn fold_rows(&self, parts: &[Part<F>], is_exact: bool) -> Result<()> {
        let Self {
            device, results, ..
        } = self;
        let limits = device.limits();
        let Tables { sums, edges } = Tables::new(
            device,
            &Vec::from_iter(parts.iter().map(|part| part.job)),
            is_exact,
        )?;
        let table = || TableLaunch::new(sums.arg(), edges.arg(), is_exact);
        match self.schedule {
            Schedule::Lanes => {
                let cycles = parts
                    .iter()
                    .map(|part| part.job.most_cycles())
                    .fold(0, usize::max);
                let group = group_len(limits, size_of::<F>() * (2 * self.capacity + 3 * cycles));
                let slots = limits.units * group;
                let cells = DeviceArray::<u32>::uninit(device, 2 * slots * cycles)?;
                let into = DeviceArray::<F>::uninit(device, slots * cycles)?;
                let scratch = DeviceArray::uninit(device, [slots, 2, self.capacity])?;
                launch!(
                    self.launch,
                    device,
                    lanes::fold_rows::<F>[limits.lanes::<F>()](
                        self.trials(),
                        table(),
                        group,
                        lanes::StartsLaunch::new(
                            cells.view_as([slots, cycles]),
                            into.view_as([slots, cycles])
                        ),
                        scratch.view(),
                        results.view()
                    )
                )
            }
            Schedule::Cooperative { span } => launch!(
                self.launch,
                device,
                cooperative::fold_rows::<F>(
                    self.trials(),
                    table(),
                    results.view(),
                    limits.units,
                    span
                )
            ),
        }
    }
}

/// The best of a period's stretches: of equals, the first duration, then the earliest.
fn best_of<F: Real>(
    job: &Job<F>,
    period: f64,
    stretches: &[BestBox<F>],
    objective: Objective,
) -> Fit {
    let mut best = (Fit::none(period), f64::NEG_INFINITY, 0);
    for &BestBox {
        duration,
        first_bin,
        inside,
    } in stretches
    {
        let [duration, first, s, v] =
            [duration, first_bin, inside.s, inside.w].map(fixed::to_i64::<F>);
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
            && let weighted = fit.power * job.weights[duration as usize]
            && (weighted > best.1 || (weighted == best.1 && duration < best.2))
        {
            best = (fit, weighted, duration);
        }
    }
    best.0
}
