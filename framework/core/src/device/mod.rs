//! An open device.

#[cfg(feature = "wgpu")]
mod adapters;
mod block;
mod choice;
#[cfg(feature = "cpu")]
mod cpu;
#[cfg(all(feature = "cuda", not(target_os = "macos")))]
mod cuda;
mod faults;
mod limits;
mod memory;
mod open;
mod profile;
mod refusal;
mod selector;
mod threads;

pub(crate) use block::host_bytes;
pub use choice::{DeviceChoice, DeviceKind, DeviceSet};
pub(crate) use limits::Card;
pub use limits::Limits;
pub(crate) use memory::{MOST_POOLED_BYTES, no_host_room, reserve};
pub(crate) use open::warn;
pub use profile::{KernelTime, Profile};
pub(crate) use refusal::{check_bindable, refuse_argument};
pub use selector::DeviceSelector;
pub use threads::limit_threads;

use crate::{Error, Precision, Result, Watch, bf16, f16};
use cubecl::prelude::{Client, Scalar};
use cubecl::server::ServerError;
use cubecl_environment::stream::StreamId;
use faults::Faults;
use memory::MemoryMeter;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The one queue of each device. CubeCL would give every thread its own, with its own pool of
/// memory, and would not wait for one thread's kernels when another reads their output.
const STREAM: StreamId = StreamId { value: 0 };

/// An open device. Clones are cheap and refer to the same one. Work runs in the order in which it
/// was launched, from whichever thread.
///
/// ```
/// use scicube_core::{Device, Precision};
///
/// # fn main() -> scicube_core::Result<()> {
/// let device = Device::open("auto".parse()?)?;
/// assert!(device.precisions().contains(&Precision::F32));
/// assert!(Device::open("cuda:99".parse()?).is_err());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Device {
    client: Client,
    kind: DeviceKind,
    number: usize,
    is_software: bool,
    limits: Limits,
    faults: Faults,
    watch: Watch,
    /// Set while a job may yet move to a GPU.
    pub(crate) trial: Option<Arc<selector::Trial>>,
    /// The loop steps launched since the last wait.
    queued_steps: Arc<AtomicUsize>,
    pub(crate) memory: Arc<MemoryMeter>,
    profiler: Option<Arc<profile::Profiler>>,
    /// Fills uninitialised arrays with NaN, so that reading one shows.
    pub(crate) poisoned: bool,
    pub(crate) is_checked: bool,
    /// The rest of its group.
    others: Option<Arc<[Device]>>,
}

impl Device {
    /// The first device of its kind, on a client that is already open.
    #[doc(hidden)]
    pub fn on(mut client: Client, kind: DeviceKind) -> Self {
        // SAFETY: the device's own thread takes the work of all callers in turn.
        unsafe { client.set_stream(STREAM) };
        Self {
            limits: Limits::of(kind, client.properties(), threads::threads()),
            faults: Faults::watch(&client),
            watch: Watch::default(),
            trial: None,
            queued_steps: Arc::default(),
            client,
            kind,
            number: 0,
            is_software: false,
            memory: Arc::default(),
            profiler: None,
            poisoned: false,
            is_checked: false,
            others: None,
        }
    }

    /// The first of `members`, which stands for them all. One that comes twice counts once.
    fn group(members: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let mut members = members.collect::<Result<Vec<_>>>()?;
        members.sort_by_key(|own| (own.kind == DeviceKind::Cpu, own.kind as u8, own.number));
        members.dedup_by_key(|own| (own.kind, own.number));
        let first = members.remove(0);
        Ok(Self {
            others: (!members.is_empty()).then(|| members.into()),
            ..first
        })
    }

    /// The devices that a list or `all` named, GPUs first; otherwise only itself. Such a group acts
    /// as its first member, but [`Algorithm::open`](crate::Algorithm::open) shares a batch among them all.
    pub fn members(&self) -> Vec<Self> {
        let first = Self {
            others: None,
            ..self.clone()
        };
        let others = self
            .others()
            .iter()
            .map(|own| own.cancelled_by(&self.watch));
        [first].into_iter().chain(others).collect()
    }

    fn others(&self) -> &[Self] {
        self.others.as_deref().unwrap_or_default()
    }

    /// The back end.
    pub fn kind(&self) -> DeviceKind {
        self.kind
    }

    /// The number among its back end's devices, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The name that the maker gave it.
    pub fn name(&self) -> &str {
        &self.client.properties().identity.name
    }

    /// What it can take.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The same device under other limits, to test how work is split.
    pub fn with_limits(&self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut device = self.clone();
        change(&mut device.limits);
        device
    }

    /// The same device, whose launches fail with [`Error::Cancelled`] once `watch` asks to stop. So
    /// a function that takes a device and no watch can be cancelled too.
    pub fn cancelled_by(&self, watch: &Watch) -> Self {
        Self {
            watch: watch.clone(),
            ..self.clone()
        }
    }

    /// Fails if the watch of [`Device::cancelled_by`] asks to stop. Call it in a long loop on the host.
    pub fn check_cancelled(&self) -> Result<()> {
        self.watch.check_cancelled()
    }

    /// CubeCL's client, for what this crate does not wrap.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Whether it is a driver that imitates a GPU on the processor: good for tests, and slow.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// The precisions of this build that it computes in, the fewest digits first.
    pub fn precisions(&self) -> Vec<Precision> {
        Precision::built()
            .filter(|&precision| self.require(precision).is_ok())
            .collect()
    }

    /// Fails if it cannot compute in this precision, or in the integers of its sums.
    pub fn require(&self, precision: Precision) -> Result<()> {
        (self.others().iter()).try_for_each(|own| own.require(precision))?;
        let works = match precision {
            Precision::Bf16 => {
                self.has::<bf16>() && (self.kind != DeviceKind::Cpu || cpu_rounds_to_bf16())
            }
            Precision::F16 => self.has::<f16>(),
            Precision::F32 => self.has::<f32>(),
            Precision::F64 => self.has::<f64>() && self.has::<i64>(),
        };
        works.then_some(()).ok_or_else(|| Error::Precision {
            precision,
            reason: format!("{self} has no arithmetic of that type"),
        })
    }

    pub(crate) fn has<T: Scalar>(&self) -> bool {
        self.client
            .properties()
            .supports_type(T::elem_type_native())
    }

    /// Waits until all launched work is done.
    pub fn sync(&self) -> Result<()> {
        self.wait(|client| cubecl::future::block_on(client.sync()))
    }

    /// Makes a call that blocks until the device is done, and fails if work was lost.
    pub(crate) fn wait<R: Send + 'static>(
        &self,
        call: impl FnOnce(&Client) -> Result<R, ServerError> + Send,
    ) -> Result<R> {
        self.queued_steps.store(0, Relaxed);
        let call = || call(&self.client);
        let outcome = match self.kind {
            // If another thread's work finishes just as a wait times out, wgpu 30 panics on the thread
            // that polls, and all later waits hang (gfx-rs/wgpu#9958). So keep other threads out.
            DeviceKind::Wgpu => self.client.exclusive(call).flatten(),
            _ => call(),
        };
        match (outcome, self.faults.first()) {
            // The reason alone, without the backtrace that CubeCL adds.
            (Err(ServerError::Generic { reason, .. }), _) => Err(self.failure(reason)),
            (Err(error), _) => Err(self.failure(error)),
            (Ok(_), Some(fault)) => Err(self.failure(fault)),
            (Ok(value), None) => Ok(value),
        }
    }

    /// Waits for earlier work if so many more steps would make the queue longer than one full
    /// launch. Otherwise progress would run ahead, and a cancellation would wait for all of it.
    pub(crate) fn pace(&self, steps: usize) -> Result<()> {
        let steps = steps.min(self.limits.steps_per_launch);
        if self.queued_steps.fetch_add(steps, Relaxed) > self.limits.steps_per_launch - steps {
            self.sync()?;
            self.queued_steps.store(steps, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn failure(&self, error: impl fmt::Display) -> Error {
        Error::Device(format!("{self} failed: {error}"))
    }

    /// The same device, counting the memory of its arrays from zero.
    pub(crate) fn metered(&self) -> Self {
        Self {
            memory: Arc::default(),
            ..self.clone()
        }
    }
}

/// The spelling that [`DeviceChoice`] parses, then the maker's name: `cuda:0 (NVIDIA H100)`. A
/// group's members follow one another.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            _ if self.is_checked && self.limits.cooperative => {
                write!(f, "checked:gpu ({})", self.name())
            }
            _ if self.is_checked => write!(f, "checked ({})", self.name()),
            DeviceKind::Cpu => write!(f, "cpu ({})", self.name()),
            kind => write!(f, "{kind}:{} ({})", self.number, self.name()),
        }?;
        (self.others().iter()).try_for_each(|own| write!(f, ", {own}"))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Without an instruction for it, LLVM calls a routine that GCC's library has only from version 13.
fn cpu_rounds_to_bf16() -> bool {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    if !is_x86_feature_detected!("avx512bf16") {
        // SAFETY: the name ends in a zero, and the address is not used.
        return !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__truncsfbf2".as_ptr()) }.is_null();
    }
    true
}

#[cfg(all(test, feature = "wgpu"))]
mod tests {
    use super::*;
    use std::thread;

    /// All work passes through that thread, so none is submitted meanwhile.
    #[test]
    fn a_wait_on_wgpu_occupies_the_devices_thread() {
        if let Some(device) = crate::testing::device(DeviceKind::Wgpu, Precision::F32) {
            let here = || thread::current().id();
            let its_own = device.client.exclusive(here).unwrap();
            assert_eq!(device.wait(|_| Ok(here())), Ok(its_own));
        }
    }
}
