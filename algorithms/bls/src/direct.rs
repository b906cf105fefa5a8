//! The unbinned search, in which every point is tested against every box.

use crate::curve::{Prepared, split_time};
use crate::kernels::direct::{BoxesLaunch, GROUP, add_points_in_boxes};
use crate::kernels::records::{TimesLaunch, split_length};
use crate::{Bls, Ephemeris, Fit, Grid, LightCurve, Objective, Params, limits};
use scicube_core::prelude::{Device, DeviceArray, Fixed, Launch, Real, Watch};
use scicube_core::{Algorithm, Result, fixed, launch};

/// The groups of boxes sent to the device at a time.
const BATCH_GROUPS: usize = 1 << 15;

/// Fits each box as given. `power` is the signed SNR: negative for a brightening, and NaN for a
/// box without data both inside and outside.
pub fn fit_boxes<F: Real>(
    device: &Device,
    curve: &LightCurve,
    boxes: &[Ephemeris],
) -> Result<Vec<Fit>> {
    Bls::require::<F>(device)?;
    let curve = Prepared::<F>::new(curve)?;
    boxes.iter().try_for_each(Ephemeris::check)?;
    if boxes.is_empty() {
        return Ok(Vec::new());
    }
    let grid = Grid::new(
        boxes.iter().map(|b| b.period).collect(),
        boxes.iter().map(|b| b.duration).collect(),
    );
    let shifted = boxes
        .iter()
        .map(|b| Ephemeris::new(b.period, b.duration, b.transit_time - curve.origin));
    let mut fits = Vec::with_capacity(boxes.len());
    let tester = Tester::new(device, &curve, &grid, 1, boxes.len() as f64)?;
    tester.test(
        shifted.enumerate(),
        &Watch::default(),
        |index, trial, sums| {
            fits.push(Fit {
                transit_time: boxes[index].transit_time,
                ..signed_fit(&curve, trial, sums)
            })
        },
    )?;
    Ok(fits)
}

/// Fits every trial of the direct search, as [`fit_boxes`] does, in the order period, duration,
/// mid-time. Mid-times run from the first time to a period later, in steps of duration/`oversample`.
pub fn fit_all_trials<F: Real>(
    device: &Device,
    curve: &LightCurve,
    grid: &Grid,
    oversample: usize,
) -> Result<Vec<Fit>> {
    Bls::require::<F>(device)?;
    Params {
        oversample,
        ..Params::default()
    }
    .check()?;
    grid.check()?;
    let count = count_trials(grid, oversample);
    limits::check_listed_trials(count)?;
    let curve = Prepared::<F>::new(curve)?;
    let mut fits = Vec::with_capacity(count as usize);
    let tester = Tester::new(device, &curve, grid, oversample, count)?;
    tester.test(
        trials(grid, oversample),
        &Watch::default(),
        |_, trial, sums| fits.push(signed_fit(&curve, trial, sums)),
    )?;
    Ok(fits)
}

/// The best dip at each period.
pub(crate) fn best_fits<F: Real>(
    device: &Device,
    curve: &Prepared<F>,
    grid: &Grid,
    params: &Params,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    let mut best: Vec<Fit> = grid
        .periods
        .iter()
        .map(|&period| Fit::none(period))
        .collect();
    let tester = Tester::new(
        device,
        curve,
        grid,
        params.oversample,
        count_trials(grid, params.oversample),
    )?;
    tester.test(
        trials(grid, params.oversample),
        watch,
        |index, trial, sums| {
            let centre = trial.transit_time % trial.period;
            if let Some(fit) =
                curve.fit(trial.period, trial.duration, centre, sums, params.objective)
                && fit.depth > 0.0
                && fit.power > best[index].power
            {
                best[index] = fit;
            }
        },
    )?;
    Ok(best)
}

fn signed_fit<F: Real>(curve: &Prepared<F>, trial: &Ephemeris, sums: [i64; 2]) -> Fit {
    let &Ephemeris {
        period,
        duration,
        transit_time,
    } = trial;
    curve
        .fit(period, duration, transit_time, sums, Objective::Snr)
        .unwrap_or(Fit {
            period,
            duration,
            transit_time: curve.origin + transit_time,
            power: f64::NAN,
            depth: f64::NAN,
            depth_err: f64::INFINITY,
            depth_snr: f64::NAN,
            log_likelihood: f64::NAN,
        })
}

/// Every trial with the index of its period; mid-times count from the first time.
fn trials(grid: &Grid, oversample: usize) -> impl Iterator<Item = (usize, Ephemeris)> {
    grid.periods
        .iter()
        .enumerate()
        .flat_map(move |(index, &period)| {
            grid.durations.iter().flat_map(move |&duration| {
                let step = duration / oversample as f64;
                let count = ((period + step) / step).ceil() as usize;
                (0..count).map(move |k| (index, Ephemeris::new(period, duration, k as f64 * step)))
            })
        })
}

/// A little over the number of [`trials`].
fn count_trials(grid: &Grid, oversample: usize) -> f64 {
    let steps_per_time: f64 = grid
        .durations
        .iter()
        .map(|duration| oversample as f64 / duration)
        .sum();
    grid.periods
        .iter()
        .map(|period| period * steps_per_time + 2.0 * grid.durations.len() as f64)
        .sum()
}

/// A curve on the device, ready to be tested against boxes.
struct Tester<'a, F: Real> {
    device: &'a Device,
    /// The unit of time on the device.
    unit: f64,
    /// The first time lies exactly on the edge of whole families of trials, so its points stay
    /// on the host, where the definition decides in f64.
    first_terms: [i64; 2],
    blocks: usize,
    wholes: DeviceArray<i32>,
    rests: DeviceArray<F>,
    terms: DeviceArray<Fixed<F>>,
    expected_boxes: f64,
}

impl<'a, F: Real> Tester<'a, F> {
    fn new(
        device: &'a Device,
        curve: &Prepared<F>,
        grid: &Grid,
        oversample: usize,
        expected_boxes: f64,
    ) -> Result<Self> {
        let (shortest_period, longest_period) = grid.period_range();
        let unit = grid.shortest_duration() / oversample as f64;
        limits::check_resolution(curve.span(), longest_period, unit)?;
        limits::check_work(expected_boxes * curve.len() as f64)?;
        curve.check_cycles(shortest_period)?;

        let first = curve.elapsed.partition_point(|&elapsed| elapsed == 0.0);
        let lanes = device.limits().lanes::<F>();
        let padded = first..first + (curve.len() - first).next_multiple_of(lanes);
        let time =
            |point: usize| split_time::<F>(curve.elapsed.get(point).map_or(0.0, |x| x / unit), 0.0);
        let (wholes, rests): (Vec<i32>, Vec<F>) = padded.clone().map(time).unzip();
        let term = |point: usize, part: usize| {
            fixed::from_i64::<F>(if point < curve.len() {
                curve.term(point)[part]
            } else {
                0
            })
        };
        let terms: Vec<_> = (0..2)
            .flat_map(|part| padded.clone().map(move |point| term(point, part)))
            .collect();
        Ok(Self {
            device,
            unit,
            first_terms: curve.running[first],
            blocks: padded.len() / lanes,
            wholes: DeviceArray::from_slice(device, &wholes)?,
            rests: DeviceArray::from_slice(device, &rests)?,
            terms: DeviceArray::from_slice(device, &terms)?,
            expected_boxes,
        })
    }

    /// Hands each box to `each` in turn, with its label and its sums (S, V).
    fn test(
        &self,
        boxes: impl Iterator<Item = (usize, Ephemeris)>,
        watch: &Watch,
        mut each: impl FnMut(usize, &Ephemeris, [i64; 2]),
    ) -> Result<()> {
        let mut boxes = boxes.fuse();
        let mut done = 0;
        loop {
            watch.report(done as f64 / self.expected_boxes)?;
            let batch: Vec<_> = boxes.by_ref().take(BATCH_GROUPS * GROUP).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let groups: Vec<_> = batch
                .chunk_by(|a, b| a.1.period == b.1.period)
                .flat_map(|run| run.chunks(GROUP))
                .collect();
            let stage = watch.stage(
                done as f64 / self.expected_boxes,
                (done + batch.len()) as f64 / self.expected_boxes,
            );
            self.sum(&groups, &stage)?.read(|sums| {
                for (group, sums) in groups.iter().zip(sums.chunks(2 * GROUP)) {
                    for ((label, trial), sums) in group.iter().zip(sums.chunks(2)) {
                        let holds_first = i64::from(trial.contains(0.0));
                        each(
                            *label,
                            trial,
                            [0, 1].map(|part| {
                                fixed::to_i64::<F>(sums[part])
                                    + holds_first * self.first_terms[part]
                            }),
                        );
                    }
                }
            })?;
            done += batch.len();
        }
    }

    fn sum(
        &self,
        groups: &[&[(usize, Ephemeris)]],
        watch: &Watch,
    ) -> Result<DeviceArray<Fixed<F>>> {
        let device = self.device;
        let (wholes, rests): (Vec<u32>, Vec<F>) = groups
            .iter()
            .map(|group| split_length::<F>(group[0].1.period / self.unit))
            .unzip();
        let mut shapes = vec![F::narrow(0.0); 2 * GROUP * groups.len()];
        for (group, shapes) in groups.iter().zip(shapes.chunks_mut(2 * GROUP)) {
            for ((_, trial), shape) in group.iter().zip(shapes.chunks_mut(2)) {
                shape[0] = F::narrow(trial.transit_time.rem_euclid(trial.period) / self.unit);
                shape[1] = F::narrow(0.5 * trial.duration / self.unit);
            }
        }
        let wholes = DeviceArray::from_slice(device, &wholes)?;
        let rests = DeviceArray::from_slice(device, &rests)?;
        let shapes = DeviceArray::from_slice(device, &shapes)?;
        let sums = DeviceArray::<Fixed<F>>::zeros(device, shapes.len())?;
        let shape = [groups.len(), GROUP];
        // Each vector takes a step for each box's test, which paces the launches.
        let work = Launch::items(groups.len()).long_loop(self.blocks, GROUP);
        launch!(
            work.watch(watch),
            device,
            add_points_in_boxes::<F>[device.limits().lanes::<F>()](
                BoxesLaunch::new(wholes.arg(), rests.arg(), shapes.view_as(shape)),
                TimesLaunch::new(self.wholes.arg(), self.rests.arg()),
                self.terms.view_as([2, self.blocks]),
                sums.view_as(shape),
            )
        )?;
        Ok(sums)
    }
}
