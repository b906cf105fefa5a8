//! An objective's value for a set plus each of some candidates, added up band by band in D.

use crate::Objective;
use crate::kernels::pairs::{
    self as kernel, BLOCK, COORDINATES, CandidatesLaunch, FAR, LN_PRIOR, LocationsLaunch, Measure,
    PRIOR, SMALL_GROUP, Variant,
};
use crate::kernels::tail::underflow_distance_sq;
use crate::model::Model;
use crate::numbers::{distance, ln_sum, narrow_into};
use crate::progress::StepProgress;
use crate::whitening::{Whitened, largest_size};
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Launch, Real, Records};
use scicube_core::reduce::{self, Rows};
use scicube_core::{Limits, Result, Watch, launch};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The candidates of one item on a CPU.
const LARGE_GROUP: usize = 128;
/// The terms that a lane adds up in a row, which bounds its rounding.
const MOST_STRIPS: usize = 256;
/// A pair's weight counts as none below e to the minus this.
const LEAST_WEIGHT: f64 = 80.0;
/// The fewest strips of a slice.
const LEAST_STRIPS: usize = 32;

/// The slices that each row is cut into: enough to fill a GPU, and for it to need only one launch.
fn slices<F>(limits: &Limits, rows: usize, candidates: usize) -> usize {
    if !limits.cooperative {
        return 1;
    }
    let to_fill = (2 * limits.busy_units).div_ceil(candidates.div_ceil(SMALL_GROUP) * rows);
    let in_budget = limits.batch_len(candidates * rows * size_of::<F>());
    (to_fill
        .max(rows.div_ceil(MOST_STRIPS))
        .min(rows / LEAST_STRIPS)
        .min(in_budget))
    .max(1)
}

/// In several chains, which a CPU adds side by side.
fn wide_sum<F: Real>(values: &[F]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let sums = blocks.iter().fold([0.0; 8], |sums, block| {
        std::array::from_fn(|lane| sums[lane] + block[lane].widen())
    });
    sums.into_iter()
        .chain(rest.iter().map(|value| value.widen()))
        .sum()
}

/// One objective on one map.
pub(crate) struct Sweeper<'a, F: Real> {
    pub model: &'a Model<'a>,
    pub objective: Objective,
    sites: DeviceArray<F>,
    /// What a sum of the kernel's weights is multiplied by.
    unit: f64,
    pub progress: Arc<StepProgress>,
}

/// A candidate, and what is known of its value.
#[derive(Clone)]
pub(crate) struct CandidateBound {
    /// Its place among the candidates.
    pub place: usize,
    /// Every strip with a D below this is counted.
    pub reached: f64,
    /// A lower bound, and the value once it is finished.
    pub ln_loss: f64,
    /// Terms are multiplied by e^(`shift`/8).
    shift: f64,
    /// One sum or, for O_T, each row's.
    sums: Vec<f64>,
}

impl CandidateBound {
    pub fn new(place: usize) -> Self {
        Self {
            place,
            reached: 0.0,
            ln_loss: f64::NEG_INFINITY,
            shift: 0.0,
            sums: Vec::new(),
        }
    }

    pub fn finished(self) -> Self {
        Self {
            reached: f64::MAX,
            ..self
        }
    }
}

/// A set and its candidates, on the device.
pub(crate) struct Sweep<'a, F: Real> {
    sweeper: &'a Sweeper<'a, F>,
    chosen: DeviceArray<F>,
    blocks: usize,
    columns: DeviceArray<F>,
    /// The largest level of any column, which sets the rounding of all.
    pub largest: f64,
}

impl<'a, F: Real> Sweeper<'a, F> {
    pub fn new(model: &'a Model<'a>, objective: Objective, watch: &Watch) -> Result<Self> {
        Self::reporting_to(model, objective, Arc::new(StepProgress::new(watch)))
    }

    fn reporting_to(
        model: &'a Model<'a>,
        objective: Objective,
        progress: Arc<StepProgress>,
    ) -> Result<Self> {
        let count = model.locations() as f64;
        let positions = if objective == Objective::DistanceError {
            model.positions()?
        } else {
            &[]
        };
        // Distances are at most 1, and weights about 1.
        let diameter = positions
            .iter()
            .map(|position| 2.0 * distance(position, &positions[0]))
            .reduce(f64::max)
            .unwrap_or(1.0);
        if diameter == 0.0 && model.locations() > 1 {
            crate::limits::refuse!("distance_error needs locations whose coordinates differ");
        }
        let ln_odds = model.ln_odds();
        let sites = model.upload::<F>(COORDINATES + 3, |column, out| {
            let value = |&location: &usize| match column {
                PRIOR => model.prior[location] * count,
                LN_PRIOR => ln_odds[location],
                _ => positions.get(location).map_or(0.0, |position| {
                    (position[column - COORDINATES] - positions[0][column - COORDINATES]) / diameter
                }),
            };
            narrow_into(out, model.order.iter().map(value));
            Ok(())
        })?;
        Ok(Self {
            model,
            objective,
            sites,
            unit: diameter / count,
            progress,
        })
    }

    pub fn in_precision<G: Real>(&self) -> Result<Sweeper<'a, G>> {
        Sweeper::reporting_to(self.model, self.objective, self.progress.clone())
    }

    /// With no candidates, place 0 is the set by itself.
    pub fn upload(&self, set: &Whitened<'_>, candidates: &[usize]) -> Result<Sweep<'_, F>> {
        let model = self.model;
        let largest = AtomicU64::new(0);
        let ordered = |out: &mut [F], column: &[f64]| {
            narrow_into(out, model.order.iter().map(|&location| column[location]));
            largest.fetch_max(largest_size(column).to_bits(), Relaxed);
        };
        let blocks = set.sensors.len().div_ceil(BLOCK);
        let chosen = model.upload::<F>(blocks * BLOCK, |place, out| {
            if place < set.sensors.len() {
                ordered(out, set.column(place));
            }
            Ok(())
        })?;
        let columns = model.upload::<F>(candidates.len(), |place, out| {
            set.next_column(candidates[place])
                .map(|column| ordered(out, &column))
        })?;
        Ok(Sweep {
            sweeper: self,
            chosen,
            blocks,
            columns,
            largest: f64::from_bits(largest.into_inner()),
        })
    }

    pub fn ln_loss(&self, set: &Whitened<'_>) -> Result<f64> {
        if self.model.locations() == 1 {
            return Ok(f64::NEG_INFINITY);
        }
        let (sweep, mut candidates) = (self.upload(set, &[])?, [CandidateBound::new(0)]);
        sweep.finish(&mut candidates)?;
        Ok(candidates[0].ln_loss)
    }

    /// The logarithm of all pairs' weight together, at most.
    fn ln_weight(&self) -> f64 {
        (self.unit * (self.model.locations() as f64).powi(2)).ln()
    }

    /// The D at which pairs that had all the weight between them would give this loss.
    pub fn mahalanobis_sq_at(&self, ln_loss: f64) -> f64 {
        8.0 * (self.ln_weight()
            - if self.objective == Objective::Ot {
                ln_loss.min(0.0)
            } else {
                ln_loss
            })
    }

    /// Pairs beyond this D cannot change such a loss by a rounding error, since g ≤ e^(−D/8).
    pub fn cut(&self, ln_loss: f64) -> f64 {
        self.mahalanobis_sq_at(ln_loss) - 8.0 * F::PRECISION.epsilon().ln()
    }

    /// A thread takes at least `effort` of the sums.
    fn read_all<S: Real>(
        &self,
        candidates: &mut [CandidateBound],
        sums: &DeviceArray<S>,
        effort: usize,
    ) -> Result<()> {
        let each = sums.len() / candidates.len();
        sums.read(|sums| {
            let shares = candidates.par_iter_mut().zip(sums.par_chunks(each));
            shares
                .with_min_len(effort.div_ceil(each))
                .for_each(|(candidate, rows)| self.read(candidate, rows))
        })
    }

    fn read<S: Real>(&self, candidate: &mut CandidateBound, rows: &[S]) {
        let ln_scale = -candidate.shift / 8.0;
        if self.objective != Objective::Ot {
            let sum = candidate.sums.pop().unwrap_or(0.0) + wide_sum(rows);
            candidate.sums.push(sum);
            candidate.ln_loss = (sum * self.unit).ln() + ln_scale;
            return;
        }
        candidate.sums.resize(rows.len(), 0.0);
        candidate
            .sums
            .iter_mut()
            .zip(rows)
            .for_each(|(sum, row)| *sum += row.widen());
        let (scale, mut miss, mut hit) = (ln_scale.exp(), 0.0, 0.0);
        let rows = || {
            self.model
                .order
                .iter()
                .map(|&location| self.model.prior[location])
                .zip(&candidate.sums)
        };
        for (prior, &sum) in rows() {
            let log = sum * scale;
            let (missed, kept) = if log < 1e-8 {
                (sum * (1.0 - 0.5 * log), 1.0 - log)
            } else if log < 1.0 {
                let missed = -(-log).exp_m1();
                (missed / scale, 1.0 - missed)
            } else {
                let kept = (-log).exp();
                (1.0 - kept, kept)
            };
            (miss, hit) = (miss + prior * missed, hit + prior * kept);
        }
        let ln_hit = if hit > 1e-290 {
            hit.ln()
        } else {
            ln_sum(&Vec::from_iter(rows().map(|(prior, sum)| prior.ln() - sum)))
        };
        candidate.ln_loss = miss.ln() + ln_scale - ln_hit;
    }
}

impl<F: Real> Sweep<'_, F> {
    /// Counts the strips up to `high` too, for candidates that have come equally far.
    pub fn advance(&self, candidates: &mut [CandidateBound], high: f64) -> Result<()> {
        let Some(low) = candidates
            .first()
            .map(|candidate| candidate.reached)
            .filter(|&low| low < high)
        else {
            return Ok(());
        };
        let (sweeper, rows) = (self.sweeper, self.sweeper.model.locations());
        let (measure, effort) = if sweeper.objective == Objective::Ot {
            (Measure::Logs, 1 << 12)
        } else {
            (Measure::Sum, 1 << 17)
        };
        let (sums, slices) = self.launch(candidates, low..high, measure)?;
        let shape = match measure {
            Measure::Sum => [candidates.len(), slices * rows, 1],
            _ => [candidates.len(), slices, rows],
        };
        match slices {
            1 => sweeper.read_all(candidates, &sums, effort)?,
            _ => sweeper.read_all(
                candidates,
                &reduce::sum(&sums, &Rows::along(&shape, 1)?)?,
                effort,
            )?,
        }
        candidates
            .iter_mut()
            .for_each(|candidate| candidate.reached = high);
        Ok(())
    }

    /// Whether a loss is so small that the exponential's floor may be part of it.
    pub fn underflows(&self, ln_loss: f64) -> bool {
        self.sweeper.cut(ln_loss) > underflow_distance_sq::<F>()
    }

    /// Counts every strip that matters, for candidates that have come equally far.
    pub fn finish(&self, candidates: &mut [CandidateBound]) -> Result<()> {
        while let Some(reached) = candidates.first().map(|candidate| candidate.reached) {
            let least = candidates
                .iter()
                .map(|candidate| candidate.ln_loss)
                .fold(f64::MAX, f64::min);
            let wanted = self.sweeper.cut(least);
            if reached >= wanted.min(underflow_distance_sq::<F>()) {
                return if self.underflows(least) {
                    self.finish_rescaled(candidates)
                } else {
                    Ok(())
                };
            }
            // With nothing counted yet, a loss that is a millionth of the largest is a fair guess.
            let guess = 2.0 * reached + self.sweeper.cut(self.sweeper.ln_weight() - 14.0);
            self.advance(
                candidates,
                wanted.min(guess).min(underflow_distance_sq::<F>()),
            )?;
        }
        Ok(())
    }

    /// Starts again, with each candidate's terms rescaled by its nearest pair.
    fn finish_rescaled(&self, candidates: &mut [CandidateBound]) -> Result<()> {
        let (least, slices) = self.launch(candidates, 0.0..FAR, Measure::Least)?;
        let rows = slices * self.sweeper.model.locations();
        least.read(|out| {
            for (candidate, rows) in candidates.iter_mut().zip(out.chunks(rows)) {
                *candidate = CandidateBound {
                    shift: rows.iter().map(|least| least.widen()).fold(FAR, f64::min),
                    ..CandidateBound::new(candidate.place)
                };
            }
        })?;
        let farthest = candidates
            .iter()
            .map(|candidate| candidate.shift)
            .fold(0.0, f64::max);
        // Priors move a pair's effective distance away from its D.
        let cut = if self.sweeper.model.has_odds {
            FAR
        } else {
            1.001 * farthest + self.sweeper.cut(self.sweeper.ln_weight() - LEAST_WEIGHT)
        };
        self.advance(candidates, cut.min(FAR))
    }

    /// Each candidate's `measure` in each slice of each row, and the number of slices.
    fn launch(
        &self,
        candidates: &[CandidateBound],
        band: Range<f64>,
        measure: Measure,
    ) -> Result<(DeviceArray<F>, usize)> {
        let Sweeper {
            model,
            objective,
            sites,
            progress,
            ..
        } = self.sweeper;
        let (device, limits, rows) = (&model.device, model.device.limits(), model.locations());
        let lanes = limits.lanes::<F>();
        let group = if limits.cooperative {
            SMALL_GROUP
        } else {
            LARGE_GROUP
        };
        let picks = candidates.iter().map(|candidate| candidate.place);
        let picks = Records::new(device, &Vec::from_iter(picks))?;
        let scales = candidates.iter().map(|candidate| {
            (
                F::narrow(candidate.shift),
                F::narrow((-candidate.shift / 8.0).exp()),
            )
        });
        let scales = Records::new(device, &Vec::from_iter(scales))?;
        let slices = slices::<F>(limits, rows, candidates.len());
        let out = DeviceArray::<F>::uninit(device, candidates.len() * slices * rows)?;
        let pitch = model.pitch::<F>();
        let columns = |array: &DeviceArray<F>, count: usize| array.view_as([count, pitch]);
        let is_half = *objective != Objective::Ot && !model.has_odds;
        let by_distance = *objective == Objective::DistanceError;
        let steps = self.blocks + group.min(candidates.len().max(SMALL_GROUP)) + 3;
        let work = Launch::grid([slices, candidates.len().div_ceil(group), rows])
            .steps(2 * steps)
            .long_loop(rows.div_ceil(lanes).div_ceil(slices), steps)
            .longest_pass(MOST_STRIPS)
            // Only the first block of each distance is sure to be needed.
            .operations::<F>(
                (rows * rows / (1 + usize::from(is_half))) as f64
                    * (3 * BLOCK * candidates.len().div_ceil(group)) as f64,
            );
        launch!(
            work.watch(&progress.next_sweep()),
            device,
            kernel::sweep::<F>[lanes](
                LocationsLaunch::new(
                    rows,
                    columns(sites, COORDINATES + 3),
                    columns(&self.chosen, self.blocks * BLOCK),
                    is_half.into(),
                    by_distance.into()
                ),
                CandidatesLaunch::new(
                    columns(&self.columns, self.columns.len() / (pitch * lanes)),
                    picks.view(),
                    scales.view()
                ),
                F::narrow(band.start),
                F::narrow(band.end),
                out.view_as([candidates.len(), slices, rows]),
                Variant {
                    measure,
                    has_odds: model.has_odds,
                    group
                },
            )
        )?;
        Ok((out, slices))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scicube_core::testing::gpus;

    #[test]
    fn any_number_of_candidates_fills_a_gpu_in_one_launch() {
        for (name, limits) in gpus() {
            for candidates in [1, 3, 100] {
                let slices = slices::<f32>(&limits, 4096, candidates);
                let items = slices * candidates.div_ceil(SMALL_GROUP) * 4096;
                assert!(
                    items >= limits.busy_units && 4096 / slices <= MOST_STRIPS,
                    "{name}: {slices}"
                );
            }
            assert_eq!(slices::<f64>(&limits, 20_000, 1000), 1, "{name}");
        }
    }
}
