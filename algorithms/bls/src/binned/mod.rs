//! The binned search: jobs are packed into batches, and each batch is one launch.

mod batch;
mod job;
mod layout;
mod schedule;
#[cfg(test)]
mod tests;

pub(crate) use job::Job;

use crate::kernels::records::BestBox;
use crate::{Fit, Grid, LightCurve, Objective, Params};
use batch::Part;
use job::Fold;
use schedule::Schedule;
use scicube_core::{Device, Precision, Real, Result, Watch};

/// The trials of one batch, and the elements of each of its data arrays unless one job has more.
const BATCH_TRIALS: usize = 1 << 19;
const BATCH_DATA: usize = 1 << 21;

/// The best box at each period of each job.
pub(crate) fn best_fits<F: Real>(
    device: &Device,
    jobs: &[Job<F>],
    objective: Objective,
    watch: &Watch,
) -> Result<Vec<Vec<Fit>>> {
    let mut fits = vec![Vec::new(); jobs.len()];
    let total: usize = jobs.iter().map(|job| job.grid.periods.len()).sum();
    let (mut done, mut running) = (0, None);
    for parts in batches(device, jobs) {
        let before = done;
        done += parts.iter().map(|part| part.periods.len()).sum::<usize>();
        let watch = watch.stage(before as f64 / total as f64, done as f64 / total as f64);
        // The last batch's fits are worked out while a GPU runs this one.
        let last = running.replace(batch::launch(device, parts, objective, &watch)?);
        last.map_or(Ok(()), |finish| finish(&mut fits))?;
    }
    running.map_or(Ok(()), |finish| finish(&mut fits))?;
    Ok(fits)
}

/// Groups the jobs by fold, splitting a long list of periods among batches in order.
fn batches<'a, F: Real>(device: &Device, jobs: &'a [Job<F>]) -> Vec<Vec<Part<'a, F>>> {
    let schedule = Schedule::of::<F>(device.limits());
    // A trial's result is its largest record.
    let most = device.limits().batch_len(size_of::<BestBox<f64>>());
    let most_trials = BATCH_TRIALS.min(most);
    let most_data = BATCH_DATA.min(most);
    let mut batches = Vec::new();
    for fold in [Fold::Points, Fold::RoundedRows, Fold::ExactRows] {
        let (mut parts, mut trials, mut data) = (Vec::new(), 0, 0);
        for (owner, job) in jobs.iter().enumerate().filter(|(_, job)| job.fold == fold) {
            let stretches = schedule.stretches(job, job.most_bins);
            for periods in job.grid.periods.chunks((most_trials / stretches).max(1)) {
                trials += periods.len() * stretches;
                data += job.data_len();
                if !parts.is_empty() && (trials > most_trials || data > most_data) {
                    batches.push(std::mem::take(&mut parts));
                    (trials, data) = (periods.len() * stretches, job.data_len());
                }
                parts.push(Part {
                    job,
                    periods,
                    owner,
                });
            }
        }
        batches.extend((!parts.is_empty()).then_some(parts));
    }
    batches
}

/// An upper bound on the device memory of a search, on a device with up to 256 cores.
pub(crate) fn peak_bytes(
    curves: &[LightCurve],
    grid: &Grid,
    params: &Params,
    precision: Precision,
) -> u64 {
    let bin = grid.shortest_duration() / params.oversample as f64;
    let bins = 2.0 * grid.period_range().1 / bin + 256.0;
    let trials = (curves.len() * grid.periods.len()) as f64 * (bins / 256.0).ceil();
    // A table is only made if it costs less than scattering the points.
    let data = |curve: &LightCurve| {
        (curve.len() as f64 + bins).max(
            ((curve.len() as f64 + bins) * grid.periods.len() as f64 / 8.0)
                .min(job::MOST_CELLS as f64),
        )
    };
    let largest = curves.iter().map(data).fold(0.0, f64::max);
    let data = curves
        .iter()
        .map(data)
        .sum::<f64>()
        .min(largest.max(BATCH_DATA as f64));
    let values = 10.0 * trials.min(BATCH_TRIALS as f64) + 4.0 * data + 6.0 * 256.0 * bins;
    values as u64 * precision.bytes() as u64
}
