//! Taking a device's memory, so that a lack of it is an error and spoils nothing.

use super::{Device, DeviceKind, STREAM, faults};
use crate::{Error, Result};
use cubecl::bytes::{AllocationProperty, Bytes};
use cubecl::server::Handle;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// CubeCL sizes every page of its pool to the largest array that it has held, so larger ones stay out of it.
pub(crate) const MOST_POOLED_BYTES: usize = 128 << 20;

/// A smaller copy takes no longer than asking for pinned memory, and a larger one is not worth pinning.
const PINNED_BYTES: std::ops::Range<usize> = 256 << 10..100 << 20;

/// The bytes that a device's arrays hold.
#[derive(Default)]
pub(crate) struct MemoryMeter(Mutex<Usage>);

#[derive(Default)]
struct Usage {
    held: usize,
    peak: usize,
    /// The part of `held` that is in the pool.
    pooled: usize,
    /// The most that the pool has held, in all and in one array.
    pool_peak: usize,
    pool_largest: usize,
}

impl MemoryMeter {
    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn release(&self, bytes: usize) {
        let mut usage = self.usage();
        usage.held -= bytes;
        usage.pooled -= pooled(bytes);
    }

    pub(crate) fn held(&self) -> usize {
        self.usage().held
    }

    pub(crate) fn peak(&self) -> usize {
        self.usage().peak
    }
}

fn pooled(bytes: usize) -> usize {
    if bytes > MOST_POOLED_BYTES { 0 } else { bytes }
}

impl Device {
    /// Memory of this size, with the contents that `fill` gives, if any. The caller releases it
    /// from the meter.
    pub(crate) fn allocate(
        &self,
        bytes: usize,
        fill: impl FnOnce() -> Result<Option<Bytes>>,
    ) -> Result<Handle> {
        let memory = self.limits.memory_bytes;
        let (held, pool, fits_pool) = {
            let mut usage = self.memory.usage();
            if bytes > memory.saturating_sub(usage.held) {
                return Err(Error::Device(format!(
                    "{self} has {memory} bytes of memory, and no room left for an array of {bytes}"
                )));
            }
            usage.held += bytes;
            usage.pooled += pooled(bytes);
            let fits_pool = usage.pooled <= usage.pool_peak && bytes <= usage.pool_largest;
            (usage.held, usage.pooled, fits_pool)
        };
        // Waiting for the answer stalls the queue, so it is skipped where the pool has had the room before.
        let created = fill().and_then(|contents| {
            let is_upload = contents.is_some();
            // On a CPU, the contents become the array.
            let create = || match fits_pool || self.kind == DeviceKind::Cpu && is_upload {
                true => Ok(self.create(bytes, contents)),
                false => self.create_and_wait(bytes, contents),
            };
            match is_upload {
                true => self.timing_upload(bytes, create),
                false => create(),
            }
        });
        if created.is_ok() {
            let mut usage = self.memory.usage();
            usage.peak = usage.peak.max(held);
            usage.pool_peak = usage.pool_peak.max(pool);
            usage.pool_largest = usage.pool_largest.max(pooled(bytes));
        } else {
            self.memory.release(bytes);
        }
        created
    }

    /// Host memory with arbitrary contents, to be filled and then uploaded. CubeCL would copy ordinary
    /// memory into pinned memory on one thread, so a large array on CUDA starts there.
    pub(crate) fn upload_bytes(&self, len: usize) -> Result<Bytes> {
        if self.kind == DeviceKind::Cuda && PINNED_BYTES.contains(&len) {
            let mut bytes = super::block::placeholder(len);
            self.client.staging(std::iter::once(&mut bytes), false);
            if bytes.property() == AllocationProperty::Pinned {
                return Ok(bytes);
            }
        }
        super::host_bytes(len).ok_or_else(|| no_host_room(len))
    }

    fn create(&self, bytes: usize, contents: Option<Bytes>) -> Handle {
        match contents {
            Some(contents) => self.client.create(contents),
            None => self.client.empty(bytes),
        }
    }

    /// CubeCL hands out a handle even if there is no memory behind it, and wgpu panics.
    fn create_and_wait(&self, bytes: usize, contents: Option<Bytes>) -> Result<Handle> {
        let create = |contents| {
            let handle = faults::catch_quietly(|| self.create(bytes, contents)).ok()?;
            self.client.check([&handle]).ok().map(|()| handle)
        };
        // On the device's own thread, so that no other thread's array lands outside the pool.
        let created = self.client.exclusive(|| match bytes > MOST_POOLED_BYTES {
            true => STREAM.executes(|| self.client.memory_dedicated_allocation(contents, create)),
            false => create(contents),
        });
        created
            .map_err(|error| self.failure(error))?
            .ok_or_else(|| {
                Error::Device(format!(
                    "{self} is out of memory: it has no room left for an array of {bytes} bytes"
                ))
            })
    }
}

/// Makes room for `len` values in all. Rust's own way ends the process if there is none.
pub(crate) fn reserve<T>(values: &mut Vec<T>, len: usize) -> Result<()> {
    let more = len.saturating_sub(values.len());
    (values.try_reserve_exact(more))
        .map_err(|_| no_host_room(len.saturating_mul(size_of::<T>())))?;
    super::block::advise_huge_pages(values.as_ptr().cast(), len * size_of::<T>());
    Ok(())
}

pub(crate) fn no_host_room(bytes: usize) -> Error {
    Error::Device(format!(
        "the host is out of memory: it has no room left for an array of {bytes} bytes"
    ))
}
