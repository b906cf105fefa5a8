//! The launches that take pairs of rows to the highest overlap in each window of delays.

use super::locate::{Peak, read_peak};
use super::transform::{MOST_SCRATCH_BYTES, Transform, operations};
use super::{Block, Engine};
use crate::kernels::peaks::{LagPeak, PairSearch};
use crate::kernels::transform::products;
use crate::kernels::windows as kernel;
use scicube_core::prelude::{DeviceArray, Launch, Real, Records};
use scicube_core::{Result, launch};

impl<F: Real> Engine<F> {
    /// For each pair of the block, the peak of each of so many equal `windows`, among 2^`bits` lags.
    /// Only the first half as many bins count. A window has at least a vector of lags.
    pub fn window_peaks(&self, block: &Block<F>, bits: u32, windows: usize) -> Result<Vec<Peak>> {
        let device = &self.device;
        let (limits, lanes, len) = (device.limits(), self.lanes(), 1usize << bits);
        let tables = self.transforms.get(bits, || Transform::new(device, bits))?;
        let at_once = match limits.cooperative {
            true => MOST_SCRATCH_BYTES.min(limits.batch_bytes()) / (2 * len * size_of::<F>()),
            false => block.slots.len(),
        };
        let launch = |slots: &[[usize; 2]]| {
            let job = |&[first, second]: &[usize; 2]| PairSearch {
                first,
                second,
                grid_lags: 0,
            };
            let (jobs, count) = (
                Records::new(device, &Vec::from_iter(slots.iter().map(job)))?,
                slots.len(),
            );
            let out = Records::<LagPeak<F>>::uninit(device, count * windows)?;
            let rows = if limits.cooperative {
                count
            } else {
                limits.units.min(count)
            };
            let scratch = DeviceArray::<F>::uninit(device, 2 * len * rows)?;
            let transforms = || scratch.view_as([rows, len / lanes]);
            if limits.cooperative {
                launch!(
                    Launch::grid([count, len]),
                    device,
                    products::<F>(jobs.view(), block.arg(), transforms())
                )?;
                tables.fft.scramble(&scratch)?;
                launch!(
                    Launch::grid([count, windows]).steps(len / windows + 1),
                    device,
                    kernel::in_memory::<F>(jobs.view(), transforms(), bits, windows, out.view())
                )?;
            } else {
                launch!(
                    Launch::items(count)
                        .steps(len / 4)
                        .operations::<F>(operations(count, bits)),
                    device,
                    kernel::in_lanes::<F>[lanes](
                        jobs.view(),
                        block.arg(),
                        tables.lane_twiddles.view(),
                        tables.fft.twiddles().arg(),
                        bits - lanes.ilog2(),
                        windows,
                        transforms(),
                        out.view(),
                    )
                )?;
            }
            Ok(out)
        };
        let launched: Result<Vec<_>> = block.slots.chunks(at_once.max(1)).map(launch).collect();
        let mut peaks = Vec::with_capacity(block.slots.len() * windows);
        for found in launched?.iter().map(Records::to_vec) {
            for peak in found? {
                let [first, second] = block.norms(peaks.len() / windows);
                let (square, delay) = read_peak(peak, bits);
                let height = square.sqrt() / (first * second).max(f64::MIN_POSITIVE);
                peaks.push(Peak { height, delay });
            }
        }
        Ok(peaks)
    }
}
