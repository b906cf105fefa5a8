//! Where a run's time goes: kernels, transfers, and the rest.

use super::Device;
use crate::{Element, Precision, Result, bf16, f16};
use parking_lot::{Mutex, ReentrantMutex};
use serde::Serialize;
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;
use std::time::Instant;

/// What a device did in one run. Each launch and transfer is waited for, so none overlap.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The slowest first.
    pub kernels: Vec<KernelTime>,
    /// The time of copies to and from the device.
    pub transfer_seconds: f64,
    /// Their size.
    pub transfer_bytes: u64,
    /// The sum of [`Launch::operations`](crate::launch::Launch::operations), by precision.
    pub operations: BTreeMap<Precision, f64>,
    /// The float types of the arrays that the plan and its runs made.
    pub precisions: BTreeSet<Precision>,
}

impl Profile {
    /// The time of all kernels.
    pub fn kernel_seconds(&self) -> f64 {
        (self.kernels.iter()).fold(0.0, |sum, kernel| sum + kernel.seconds)
    }
}

/// The launches from one line of the source.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KernelTime {
    /// The file and the line.
    pub launched_at: String,
    /// How many there were.
    pub launches: usize,
    /// Their time together, by the device's own clock.
    pub seconds: f64,
}

#[derive(Default)]
pub(crate) struct Profiler {
    /// Present while a run is being profiled.
    run: Mutex<Option<Profile>>,
    precisions: Mutex<BTreeSet<Precision>>,
    /// Keeps one thread's launch out of the time of another's.
    turn: ReentrantMutex<()>,
}

impl Profiler {
    /// The profile of `work`, which uses the device of [`Device::profiled`].
    pub fn during(&self, work: impl FnOnce() -> Result<()>) -> Result<Profile> {
        *self.run.lock() = Some(Profile::default());
        let outcome = work();
        let mut profile = self.run.lock().take().unwrap_or_default();
        (profile.kernels).sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        profile.precisions = self.precisions.lock().clone();
        outcome.map(|()| profile)
    }

    fn record(&self, change: impl FnOnce(&mut Profile)) {
        self.run.lock().as_mut().map(change);
    }
}

impl Device {
    /// The same device, which is as quick as ever outside [`Profiler::during`].
    pub(crate) fn profiled(&self) -> (Self, Arc<Profiler>) {
        let (mut device, profiler) = (self.clone(), Arc::<Profiler>::default());
        device.profiler = Some(profiler.clone());
        (device, profiler)
    }

    fn profiling(&self) -> Option<&Profiler> {
        (self.profiler.as_deref()).filter(|profiler| profiler.run.lock().is_some())
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.profiling().is_some()
    }

    pub(crate) fn note_array_of<T: Element>(&self) {
        let Some(profiler) = &self.profiler else {
            return;
        };
        let types = [
            TypeId::of::<bf16>(),
            TypeId::of::<f16>(),
            TypeId::of::<f32>(),
            TypeId::of::<f64>(),
        ];
        let place = types.iter().position(|&own| own == TypeId::of::<T>());
        (profiler.precisions.lock()).extend(place.map(|place| Precision::ALL[place]));
    }

    pub(crate) fn note_operations(&self, precision: Precision, count: f64) {
        if let Some(profiler) = &self.profiler {
            profiler.record(|run| *run.operations.entry(precision).or_default() += count);
        }
    }

    pub(crate) fn timing_launch(
        &self,
        site: &Location<'_>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(profiler) = self.profiling() else {
            return launch();
        };
        let _turn = profiler.turn.lock();
        let window = (self.client.profile_start()).map_err(|error| self.failure(error))?;
        let outcome = launch();
        let duration = (self.client.profile_end(window)).map_err(|error| self.failure(error))?;
        outcome?;
        self.sync()?;
        let ticks = cubecl::future::block_on(duration.resolve());
        let launched_at = format!("{}:{}", site.file(), site.line());
        profiler.record(|Profile { kernels, .. }| {
            let place = (kernels.iter()).position(|own| own.launched_at == launched_at);
            let place = place.unwrap_or_else(|| {
                kernels.push(KernelTime {
                    launched_at,
                    launches: 0,
                    seconds: 0.0,
                });
                kernels.len() - 1
            });
            kernels[place].launches += 1;
            kernels[place].seconds += ticks.map_or(0.0, |ticks| ticks.duration().as_secs_f64());
        });
        Ok(())
    }

    /// An upload is left to go on by itself, unless it is being timed.
    pub(crate) fn timing_upload<R>(
        &self,
        bytes: usize,
        upload: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        match self.profiling() {
            Some(_) => {
                self.timing_transfer(bytes, || upload().and_then(|own| self.sync().map(|()| own)))
            }
            None => upload(),
        }
    }

    pub(crate) fn timing_transfer<R>(
        &self,
        bytes: usize,
        transfer: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let Some(profiler) = self.profiling() else {
            return transfer();
        };
        let _turn = profiler.turn.lock();
        let start = Instant::now();
        let moved = transfer()?;
        profiler.record(|run| {
            run.transfer_seconds += start.elapsed().as_secs_f64();
            run.transfer_bytes += bytes as u64;
        });
        Ok(moved)
    }
}
