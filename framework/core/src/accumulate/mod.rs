//! Sums that many units add to at once: scatters and histograms.
//!
//! A [`Scatter`] says what each item adds to which bins. An [`Accumulator`] runs it, by the
//! [`Strategy`] that suits the device. Bins hold any [`Element`]: floats, counts, or
//! [fixed-point](crate::fixed) integers; a complex bin is two floats. Terms of a half type are
//! summed in f32.
//!
//! Integer sums are exact, so they have the same bits by any strategy. Float sums repeat bit for
//! bit only by [`Strategy::PrivateCopies`], and add one term after another: for a long sum in f32
//! use fixed point or [`reduce`].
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

mod bins;
mod histogram;
mod strategy;

pub use bins::{Bins, BinsExpand};
pub use histogram::histogram;
pub use strategy::Strategy;

use crate::launch::{Items, Launch, passes};
use crate::reduce::{self, Rows};
use crate::{Device, DeviceArray, Element, Error, Result};
use bins::{BinsArg, LOOPS_CUT, NO_SUCH_BIN};
use cubecl::prelude::*;
use strategy::{Method, copies, padded};

/// What each item adds. Implement it under `#[cube]` for a struct of the inputs that derives
/// `CubeType` and `CubeLaunch`.
#[cube]
pub trait Scatter<T: Element>: LaunchArg + Send + Sync {
    /// Adds this item's terms, any number of them, with [`Bins::add`].
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>);
}

/// Bins on a device, which start at 0.
pub struct Accumulator<T: Element> {
    bins: usize,
    strategy: Strategy,
    method: Method,
    copies: usize,
    cells: DeviceArray<T::Sum>,
    /// A flag for each way in which a term can be lost.
    faults: DeviceArray<u32>,
}

impl<T: Element> Accumulator<T> {
    /// Uses private copies on a CPU while they are small, and otherwise the first of
    /// [`Strategy::ALL`] that the device has.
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
        let copies = copies::<T::Sum>(device.limits(), bins, strategy);
        let cells = DeviceArray::zeros(device, padded::<T::Sum>(bins).saturating_mul(copies))?;
        Ok(Self {
            bins,
            strategy,
            method,
            copies,
            cells,
            faults: DeviceArray::zeros(device, 2)?,
        })
    }

    /// The strategy in use.
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// Adds the terms of the items `0..items`. `steps` bounds the loop iterations and additions of
    /// one item together, as in [`Launch::steps`]. `inputs` makes `S`'s launch argument, once for
    /// each launch.
    pub fn add<S: Scatter<T>>(
        &mut self,
        items: usize,
        steps: usize,
        inputs: impl Fn() -> S::RuntimeArg,
    ) -> Result<()> {
        let device = self.cells.device();
        if items > i32::MAX as usize {
            return Err(Error::input(format!(
                "{items} items are more than an accumulator can count"
            )));
        }
        let workers = if self.method == Method::Private {
            self.copies.min(items)
        } else {
            items
        };
        let each = items.div_ceil(workers.max(1));
        // Neighbouring units of a GPU take neighbouring items; a thread takes a run of them.
        let (worker_stride, turn_stride) = if device.limits().cooperative {
            (1, workers)
        } else {
            (each, 1)
        };
        let steps = steps.saturating_add(1);
        for turns in passes(device.limits(), each, steps) {
            Launch::items(workers)
                .steps(turns.len().saturating_mul(steps))
                .run(device, |p| {
                    let share = ShareLaunch::new(
                        items,
                        self.copies,
                        turns.start,
                        turns.end,
                        worker_stride,
                        turn_stride,
                    );
                    let bins = BinsArg {
                        cells: self.cells.arg().untyped(),
                        faults: self.faults.arg().untyped(),
                        len: self.bins,
                        copy_len: padded::<T::Sum>(self.bins),
                        method: self.method,
                    };
                    scatter_items::launch::<T, S>(
                        p.client,
                        p.cubes(),
                        p.units(),
                        p.items(),
                        share,
                        inputs(),
                        bins,
                    )
                })?;
        }
        Ok(())
    }

    /// Waits for the additions and returns the bins. A term that was lost, to a bin that does not
    /// exist or to a driver that cut a loop short, is an error.
    pub fn totals(self) -> Result<DeviceArray<T::Sum>> {
        let faults = self.faults.to_vec()?;
        if faults[NO_SUCH_BIN] != 0 {
            return Err(Error::input(format!(
                "a term was added to a bin past the {} that there are",
                self.bins
            )));
        }
        if faults[LOOPS_CUT] != 0 {
            return Err(Error::Device(format!(
                "{} cut a unit's loops short, so terms may be lost: give each item fewer terms, or use {}",
                self.cells.device(),
                Strategy::PrivateCopies
            )));
        }
        let totals = match self.copies {
            1 => self.cells,
            copies => reduce::sum(
                &self.cells,
                &Rows::along(&[copies, padded::<T::Sum>(self.bins)], 0)?,
            )?,
        };
        Ok(totals.truncated(self.bins))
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
        for turn in share.first_turn..share.end_turn {
            let item = worker * share.worker_stride + turn * share.turn_stride;
            if item < share.items {
                S::scatter(terms, item, bins);
            }
        }
    }
    bins.check_loops_still_run();
}
