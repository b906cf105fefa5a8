//! The best box at each trial period.

use crate::binned::{self, Job};
use crate::curve::Prepared;
use crate::{Bls, Fit, Grid, LightCurve, Method, Params, direct};
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Real, Result, Watch};
use serde::{Deserialize, Serialize};

/// The best box at each period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spectrum {
    /// One fit for each period, in the order given.
    pub fits: Vec<Fit>,
    /// The time from the first usable row to the last.
    pub span: f64,
    /// The rows left out for a time, flux or error that is not finite, or an error of 0 or less.
    pub dropped_rows: usize,
}

impl Spectrum {
    /// The index of the highest power, the first of equals; `None` if no period has a dip.
    pub fn best_index(&self) -> Option<usize> {
        best_index(&self.fits)
    }

    /// The fit with the highest power.
    pub fn best(&self) -> Option<&Fit> {
        self.best_index().map(|index| &self.fits[index])
    }
}

pub(crate) fn best_index(fits: &[Fit]) -> Option<usize> {
    let mut best = (None, f64::NEG_INFINITY);
    for (index, fit) in fits.iter().enumerate() {
        if fit.power > best.1 {
            best = (Some(index), fit.power);
        }
    }
    best.0
}

/// The spectrum of one light curve, computed in `F`.
pub fn spectrum<F: Real>(
    device: &Device,
    curve: &LightCurve,
    grid: &Grid,
    params: &Params,
) -> Result<Spectrum> {
    Ok(spectra::<F>(device, &[(curve, grid)], params, &Watch::default())?.remove(0))
}

/// The spectra of many light curves, each on its own grid. The binned methods put as many
/// curves into one launch as fit in memory.
pub fn spectra<F: Real>(
    device: &Device,
    problems: &[(&LightCurve, &Grid)],
    params: &Params,
    watch: &Watch,
) -> Result<Vec<Spectrum>> {
    Bls::require::<F>(device)?;
    params.check()?;
    let device = &device.cancelled_by(watch);
    let curves: Vec<_> = problems
        .par_iter()
        .map(|(curve, _)| {
            device
                .check_cancelled()
                .and_then(|()| Prepared::<F>::new(curve))
        })
        .collect();
    let curves = curves.into_iter().collect::<Result<Vec<_>>>()?;
    let job = |(curve, (_, grid)): (_, &(_, &Grid))| {
        Job::new(device.limits(), curve, (*grid).clone(), params)
    };
    let jobs = curves
        .iter()
        .zip(problems)
        .map(job)
        .collect::<Result<Vec<_>>>()?;
    let mut fits = run_jobs(device, &jobs, params, watch)?;
    make_peaks_exact(device, &jobs, params, &mut fits, &watch.standstill())?;
    let spectrum = |(fits, curve): (_, &Prepared<F>)| Spectrum {
        fits,
        span: curve.span(),
        dropped_rows: curve.dropped,
    };
    Ok(fits.into_iter().zip(&curves).map(spectrum).collect())
}

/// The best box at each period of each job, by the method that the jobs were made for.
pub(crate) fn run_jobs<F: Real>(
    device: &Device,
    jobs: &[Job<F>],
    params: &Params,
    watch: &Watch,
) -> Result<Vec<Vec<Fit>>> {
    if params.method == Method::Direct {
        let share = |index: usize| index as f64 / jobs.len() as f64;
        let search = |(index, job): (usize, &Job<F>)| {
            direct::best_fits(
                device,
                job.curve,
                &job.grid,
                &Params {
                    oversample: job.oversample,
                    ..*params
                },
                &watch.stage(share(index), share(index + 1)),
            )
        };
        return jobs.iter().enumerate().map(search).collect();
    }
    binned::best_fits(device, jobs, params.objective, watch)
}

/// Rounding moves a peak by a per cent or two, so anything this close to the top may be the top.
const RIVAL_SHARE: f64 = 0.95;
const MOST_RIVALS: usize = 256;

/// Replaces the highest fits of rounded folds by exact ones, until the best of each is exact.
fn make_peaks_exact<F: Real>(
    device: &Device,
    jobs: &[Job<F>],
    params: &Params,
    fits: &mut [Vec<Fit>],
    watch: &Watch,
) -> Result<()> {
    let exact_params = Params {
        method: Method::Exact,
        ..params.clone()
    };
    let mut exact: Vec<Vec<bool>> = jobs
        .iter()
        .map(|job| vec![job.is_exact(); job.grid.periods.len()])
        .collect();
    loop {
        let mut rivals = Vec::new();
        let mut again = Vec::new();
        for (owner, job) in jobs.iter().enumerate().filter(|(_, job)| !job.is_exact()) {
            let (fits, exact) = (&fits[owner], &exact[owner]);
            let Some(best) = best_index(fits).filter(|&best| !exact[best]) else {
                continue;
            };
            let floor = RIVAL_SHARE * fits[best].power;
            let mut indices: Vec<usize> = (0..fits.len())
                .filter(|&i| fits[i].power >= floor && !exact[i])
                .collect();
            indices.sort_by(|&a, &b| fits[b].power.total_cmp(&fits[a].power));
            indices.truncate(MOST_RIVALS);
            let grid = Grid::new(
                indices.iter().map(|&i| fits[i].period).collect(),
                job.grid.durations.clone(),
            );
            again.push(Job::new(device.limits(), job.curve, grid, &exact_params)?);
            rivals.push((owner, indices));
        }
        if again.is_empty() {
            return Ok(());
        }
        let refits = binned::best_fits(device, &again, params.objective, watch)?;
        for ((owner, indices), refits) in rivals.into_iter().zip(refits) {
            for (index, fit) in indices.into_iter().zip(refits) {
                fits[owner][index] = fit;
                exact[owner][index] = true;
            }
        }
    }
}
