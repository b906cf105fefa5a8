//! Sums that many units add to at once: scatters and histograms.
//!
//! A [`Scatter`] says what each item adds to which bins. An [`Accumulator`] runs it, by the
//! [`Strategy`] that suits the device. Bins hold any [`Element`]: floats, counts, or
//! [fixed-point](crate::fixed) integers; a complex bin is two floats. Terms of a half type are
//! summed in f32.
//!
//! By default a sum has the same bits on every run. An integer sum is exact. A float sum is within
//! 2 epsilon of Σ|term|, however many terms there are; NaN and infinite terms spread to their own
//! bins only. A total that its type cannot hold is an error.
//!
//! ```
//! use scicube_core::accumulate::{Accumulator, Bins, Scatter};
//! use scicube_core::prelude::*;
//!
//! /// bins[group] += mass
//! #[derive(CubeType, CubeLaunch)]
//! struct ByGroup<F: Real> { group: Buffer<u32>, mass: Buffer<F> }
//!
//! #[cube]
//! impl<F: Real> Scatter<F> for ByGroup<F> {
//!     fn scatter(this: &Self, item: usize, bins: &mut Bins<F>) {
//!         bins.add(this.group[item] as usize, this.mass[item]);
//!     }
//! }
//!
//! # fn main() -> scicube_core::Result<()> {
//! let device = Device::auto()?;
//! let group = DeviceArray::from_slice(&device, &[1, 0, 1])?;
//! let mass = DeviceArray::from_slice(&device, &[1.0, 2.0, 4.0])?;
//! let mut masses = Accumulator::new(&device, 2)?;
//! masses.add::<ByGroup<f32>>(3, 1, || ByGroupLaunch::new(group.arg(), mass.arg()))?;
//! assert_eq!(masses.totals()?.to_vec()?, [2.0, 5.0]);
//! # Ok(())
//! # }
//! ```

mod addition;
mod bins;
mod cube;
mod faults;
mod fixed_point;
mod histogram;
mod merge;
mod strategy;
mod unit;

pub(crate) use bins::bin_at;
pub use bins::{Bins, BinsExpand};
pub use cube::{CubeHistogram, CubeHistogramExpand};
pub use histogram::histogram;
pub(crate) use histogram::{equal_edges, weigh};
pub use strategy::Strategy;
pub use unit::{UnitHistogram, UnitHistogramExpand};

use crate::launch::{Items, Launch, passes};
use crate::{Device, DeviceArray, Element, Error, Result, launch};
use bins::BinsArg;
use cubecl::prelude::*;
use merge::Copies;
use strategy::{Method, is_float, is_signed};

/// The most workers that add by atomics, for each unit that a device runs at once.
const WORKERS_PER_UNIT: usize = 4;

/// What each item adds. Implement it under `#[cube]` for a struct of the inputs that derives
/// `CubeType` and `CubeLaunch`.
#[cube]
pub trait Scatter<T: Element>: LaunchArg + Send + Sync {
    /// Adds this item's terms, any number of them, with [`Bins::add`] or [`Bins::add_at`]. It may be
    /// called more than once for an item, and must give the same terms each time.
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>);
}

/// Bins on a device, which start at 0.
pub struct Accumulator<T: Element> {
    bins: usize,
    strategy: Strategy,
    method: Method,
    /// One part, unless the cells are too wide for one array to hold them all.
    parts: Vec<Copies<T::Sum>>,
    is_empty: bool,
    faults: DeviceArray<u32>,
    /// For each bin of signed integers, its wraps upwards less those downwards.
    wraps: DeviceArray<u32>,
}

impl<T: Element> Accumulator<T> {
    /// Uses private copies on a CPU while they are small, and for a few bins of floats that a GPU
    /// cannot add natively. Otherwise it uses native atomics for integers, and fixed point for floats.
    pub fn new(device: &Device, bins: usize) -> Result<Self> {
        Self::with_strategy(device, bins, Strategy::choose::<T::Sum>(device, bins))
    }

    /// Uses this strategy, or fails if the device lacks it for `T`.
    pub fn with_strategy(device: &Device, bins: usize, strategy: Strategy) -> Result<Self> {
        let method = strategy.method::<T::Sum>(device).ok_or_else(|| {
            Error::Device(format!(
                "{device} cannot add {} by {strategy}: use {}",
                T::type_name(),
                Strategy::PrivateCopies
            ))
        })?;
        let limits = device.limits();
        let cell_bytes = method.cell_bytes::<T::Sum>();
        let width = cell_bytes / size_of::<T::Sum>();
        let count = method.copies::<T::Sum>(limits, bins);
        // If even the totals are too large, making one part says so.
        let part_len = match width > 1 && bins <= limits.buffer_bytes / size_of::<T::Sum>() {
            true => limits.buffer_bytes / cell_bytes / 16 * 16,
            false => bins,
        };
        let part = |first_bin: usize| {
            let bins = part_len.min(bins - first_bin);
            let stride = method.copy_stride::<T::Sum>(bins);
            Ok(Copies {
                cells: DeviceArray::cleared(device, stride.saturating_mul(count * width))?,
                count,
                stride,
                first_bin,
                bins,
            })
        };
        let firsts = (0..bins.max(1)).step_by(part_len.max(1));
        Ok(Self {
            bins,
            strategy,
            method,
            parts: firsts.map(part).collect::<Result<_>>()?,
            is_empty: true,
            faults: DeviceArray::zeros(device, 1)?,
            wraps: DeviceArray::cleared(device, if is_signed::<T>() { bins } else { 0 })?,
        })
    }

    /// The strategy in use.
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// Adds the terms of the items `0..items`. `steps` bounds the loop iterations and additions of
    /// one item together, as in [`Launch::steps`]. `inputs` makes `S`'s launch argument, once for
    /// each launch. After an error, some of the terms may have been added.
    pub fn add<S: Scatter<T>>(
        &mut self,
        items: usize,
        steps: usize,
        inputs: impl Fn() -> S::RuntimeArg,
    ) -> Result<()> {
        if items > i32::MAX as usize {
            return Err(Error::input(format!(
                "{items} items are more than an accumulator can count"
            )));
        }
        let was_empty = std::mem::replace(&mut self.is_empty, false);
        for part in &self.parts {
            if self.method == Method::FixedPoint {
                self.scatter::<S>(part, true, items, steps, &inputs)?;
                if !was_empty {
                    launch!(
                        Launch::items(part.count * part.stride),
                        self.faults.device(),
                        fixed_point::rescale::<T::SumFloat>(part.cells.arg().reinterpret())
                    )?;
                }
            }
            self.scatter::<S>(part, false, items, steps, &inputs)?;
        }
        Ok(())
    }

    /// One pass over the items.
    fn scatter<S: Scatter<T>>(
        &self,
        part: &Copies<T::Sum>,
        finds_scale: bool,
        items: usize,
        steps: usize,
        inputs: &impl Fn() -> S::RuntimeArg,
    ) -> Result<()> {
        let device = self.faults.device();
        let limits = device.limits();
        let workers = items.min(match self.method {
            Method::Private(_) => part.count,
            // A unit's retries count against its loops, so it takes one item.
            Method::CompareExchange | Method::Exchange => items,
            _ => WORKERS_PER_UNIT * limits.busy_units,
        });
        let each = items.div_ceil(workers.max(1));
        // Neighbouring units of a GPU take neighbouring items; a thread takes a run of them.
        let (worker_stride, turn_stride) = if limits.cooperative {
            (1, workers)
        } else {
            (each, 1)
        };
        let bins = || BinsArg {
            cells: part.cells.arg().reinterpret(),
            faults: self.faults.arg(),
            wraps: self.wraps.arg(),
            scalars: [
                self.bins,
                part.first_bin,
                part.bins,
                part.stride,
                finds_scale.into(),
            ],
            method: self.method,
        };
        let steps = steps.saturating_add(1);
        for turns in passes(limits, each, steps) {
            let share = || {
                ShareLaunch::new(
                    items,
                    part.count,
                    turns.start,
                    turns.end,
                    worker_stride,
                    turn_stride,
                )
            };
            launch!(
                Launch::items(workers).steps(turns.len().saturating_mul(steps)),
                device,
                scatter_items::<T, S>(share(), inputs(), bins())
            )?;
        }
        Ok(())
    }

    /// Waits for the additions and returns the bins.
    ///
    /// # Errors
    /// If a total overflows its type, or a term was lost: to a bin that does not exist, or to a
    /// driver that cut a loop short.
    pub fn totals(mut self) -> Result<DeviceArray<T::Sum>> {
        let is_merged = !is_float::<T>() && self.parts[0].count == 1;
        let totals = if is_merged {
            self.parts.remove(0).cells.truncated(self.bins)
        } else {
            let totals = DeviceArray::uninit(self.faults.device(), self.bins)?;
            for part in &self.parts {
                part.merge_into(&totals, self.method.cell(), &self.faults, &self.wraps)?;
            }
            totals
        };
        self.check_faults()?;
        Ok(totals)
    }

    fn check_faults(&self) -> Result<()> {
        let raised = self.faults.read(|word| word[0])?;
        let has = |fault: u32| raised & fault != 0;
        let sum = T::Sum::type_name();
        if has(faults::NO_SUCH_BIN) {
            return Err(Error::input(format!(
                "a term was added to a bin that is negative, NaN or past the {} that there are",
                self.bins
            )));
        }
        if has(faults::LOOPS_CUT) {
            return Err(Error::Device(format!(
                "{} cut a unit's loops short, so terms may be lost: give each item fewer terms",
                self.faults.device(),
            )));
        }
        if has(faults::TERM_CHANGED) {
            return Err(Error::input(
                "an item gave other terms the second time: its inputs must not change while it is added",
            ));
        }
        if has(faults::CELL_FULL) {
            return Err(Error::input(
                "a bin overflows, with more than 2^38 terms: divide them among accumulators",
            ));
        }
        if has(faults::TOTAL_NOT_FINITE) && !has(faults::TERM_NOT_FINITE) {
            return Err(Error::input(format!(
                "a bin's total overflows {sum}: scale the terms down"
            )));
        }
        let have_cancelled = || {
            self.wraps
                .read(|wraps| wraps.iter().all(|&count| count == 0))
        };
        if has(faults::WRAPPED) && !(is_signed::<T>() && have_cancelled()?) {
            return Err(Error::input(format!(
                "a bin's total overflows {sum}: use a wider type, or smaller terms"
            )));
        }
        Ok(())
    }
}

/// Which items a worker takes in one launch.
#[derive(CubeType, CubeLaunch)]
struct Share {
    items: usize,
    copies: usize,
    first_turn: usize,
    end_turn: usize,
    worker_stride: usize,
    turn_stride: usize,
}

/// bins += the terms of item (worker·worker_stride + turn·turn_stride), for each worker and turn
#[cube(launch)]
fn scatter_items<T: Element, S: Scatter<T>>(
    workers: Items,
    share: Share,
    terms: &S,
    bins: &mut Bins<T>,
) {
    for worker in workers.start()..workers.end() {
        bins.use_copy(worker % share.copies);
        let first = worker * share.worker_stride;
        let turns = (share.items - min(first, share.items)).div_ceil(share.turn_stride);
        for turn in share.first_turn..min(share.end_turn, turns) {
            S::scatter(terms, first + turn * share.turn_stride, bins);
        }
    }
    bins.finish();
}
