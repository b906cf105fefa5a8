//! The launches that take pairs of rows to the peaks of their overlaps.

use super::{Block, Engine, filter};
use crate::kernels::peaks::{LagPeak, PEAK_STEPS, PEAKS, PairSearch};
use crate::kernels::transform::{self as kernel, MOST_PEAKS_OF_UNIT, PeakSearchLaunch};
use rayon::prelude::*;
use scicube_core::fft::{Fft, cube_steps};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records};
use scicube_core::{Limits, Result, launch};
use std::f64::consts::TAU;
use std::sync::PoisonError;

/// For the long transforms of one batch on a GPU.
pub(super) const MOST_SCRATCH_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Schedule {
    /// A unit takes a whole pair.
    Lanes,
    /// A cube takes a whole pair, in shared memory for so many lags.
    Shared(usize),
    /// So many pairs at a time are transformed in the device's memory.
    Memory(usize),
}

impl Schedule {
    fn of<F: Real>(limits: &Limits, lags: usize) -> Self {
        let (per_lag, per_unit) = (2 * size_of::<F>(), size_of::<F>() + size_of::<u32>());
        // The cube's two searches for a maximum take shared memory too.
        let room = limits
            .shared_bytes
            .saturating_sub(2 * per_unit * limits.units)
            / per_lag;
        if !limits.cooperative {
            Self::Lanes
        } else if lags <= room {
            Self::Shared(1 << room.ilog2())
        } else {
            let pairs = MOST_SCRATCH_BYTES.min(limits.batch_bytes()) / (lags * per_lag);
            Self::Memory(pairs.max(1))
        }
    }
}

/// Of so many transforms of 2^`bits` lags, by the usual count of 5·n·log₂n.
pub(super) fn operations(count: usize, bits: u32) -> f64 {
    count as f64 * f64::from(5 * bits) * f64::from(bits).exp2()
}

/// The tables of one length.
pub(super) struct Transform<F: Real> {
    pub fft: Fft<F>,
    pub lane_twiddles: DeviceArray<F>,
}

impl<F: Real> Transform<F> {
    pub fn new(device: &Device, bits: u32) -> Result<Self> {
        let lanes = device.limits().lanes::<F>();
        let len = (1 << bits) / lanes;
        let steps = Vec::from_iter(
            (0..if lanes > 1 { len } else { 1 }).chain((0..lanes / 2).map(|fold| fold * len)),
        );
        let write = |(vectors, step): (&mut [F], &usize)| {
            for lane in 0..lanes {
                let (sine, cosine) = (TAU * (step * lane) as f64 / (len * lanes) as f64).sin_cos();
                [vectors[lane], vectors[lanes + lane]] = [cosine, sine].map(F::narrow);
            }
        };
        let fill = |twiddles: &mut [F]| {
            let each = twiddles.par_chunks_mut(2 * lanes).zip(&steps);
            each.with_min_len(1024).for_each(write)
        };
        Ok(Self {
            fft: Fft::new(device, len)?,
            lane_twiddles: DeviceArray::filled_by(device, 2 * lanes * steps.len(), fill)?,
        })
    }
}

impl<F: Real> Engine<F> {
    /// The [`PEAKS`] of each job, from transforms of 2^`bits` lags.
    pub(super) fn transform(
        &self,
        block: &Block<F>,
        jobs: &[PairSearch],
        bits: u32,
    ) -> Result<Vec<LagPeak<F>>> {
        let schedule = Schedule::of::<F>(self.device.limits(), 1 << bits);
        let at_once = if let Schedule::Memory(pairs) = schedule {
            pairs
        } else {
            jobs.len()
        };
        // All batches are queued before any is waited for, so that a GPU never waits for the host.
        let queued = (jobs.chunks(at_once))
            .map(|batch| self.launch(schedule, block, batch, bits)?.begin_read());
        let mut found = Vec::with_capacity(jobs.len() * PEAKS);
        for wait in queued.collect::<Result<Vec<_>>>()? {
            found.extend(wait()?);
        }
        Ok(found)
    }

    fn launch(
        &self,
        schedule: Schedule,
        block: &Block<F>,
        jobs: &[PairSearch],
        bits: u32,
    ) -> Result<Records<LagPeak<F>>> {
        let device = &self.device;
        let (limits, lanes, len, count) =
            (device.limits(), self.lanes(), 1usize << bits, jobs.len());
        let tables = self.transforms.get(bits, || Transform::new(device, bits))?;
        let filter =
            (self.filter).get(0, || DeviceArray::from_f64(device, filter::coefficients()))?;
        let jobs = Records::new(device, jobs)?;
        let search = || PeakSearchLaunch::new(jobs.view(), filter.arg(), bits - lanes.ilog2());
        let out = Records::uninit(device, count * PEAKS)?;
        let scratch = |rows: usize| DeviceArray::<F>::uninit(device, 2 * len * rows);
        let places = len.div_ceil(limits.units);
        let peak_steps = 4 * places + (places.min(MOST_PEAKS_OF_UNIT as usize) + 1) * PEAK_STEPS;
        let operations = operations(count, bits);
        match schedule {
            Schedule::Lanes => {
                let rows = limits.units.min(count);
                let scratch = scratch(rows)?;
                launch!(
                    Launch::items(count).steps(len).operations::<F>(operations),
                    device,
                    kernel::in_lanes::<F>[lanes](
                        search(),
                        block.arg(),
                        tables.lane_twiddles.view(),
                        tables.fft.twiddles().arg(),
                        scratch.view_as([rows, len / lanes]),
                        out.view(),
                    )
                )?;
            }
            Schedule::Shared(held) => launch!(
                Launch::cubes(count)
                    .steps(places + cube_steps(limits, len, bits) + peak_steps)
                    .operations::<F>(operations),
                device,
                kernel::in_shared::<F>(
                    search(),
                    block.arg(),
                    tables.fft.twiddles().arg(),
                    out.view(),
                    held,
                    limits.units,
                )
            )?,
            Schedule::Memory(_) => {
                let mut kept = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
                let fitting = kept.take().filter(|own| own.len() >= 2 * len * count);
                let scratch = fitting.map_or_else(|| scratch(count), Ok)?;
                let transforms = || scratch.view_as([count, len]);
                launch!(
                    Launch::grid([count, len]),
                    device,
                    kernel::products::<F>(jobs.view(), block.arg(), transforms())
                )?;
                tables.fft.scramble_first(&scratch, count)?;
                launch!(
                    Launch::cubes(count).steps(peak_steps),
                    device,
                    kernel::in_memory::<F>(search(), transforms(), out.view(), limits.units)
                )?;
                let is_large = scratch.len() * size_of::<F>() > Limits::BATCH_BUDGET;
                *kept = is_large.then_some(scratch);
            }
        }
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use super::Schedule::{Memory, Shared};
    use super::*;
    use scicube_core::testing::gpus;

    #[test]
    fn short_transforms_stay_in_a_cube_and_long_ones_come_in_batches_that_fit() {
        let wanted = [
            [Shared(2048), Shared(2048), Memory(512)],
            [Shared(2048), Shared(2048), Memory(512)],
            [Shared(1024), Memory(8192), Memory(128)],
        ];
        for ((name, limits), want) in gpus().into_iter().zip(wanted) {
            assert_eq!(
                [256, 2048, 131_072].map(|lags| Schedule::of::<f32>(&limits, lags)),
                want,
                "{name}"
            );
        }
    }
}
