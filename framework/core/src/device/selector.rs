//! `auto` for a job whose size is not known beforehand.

use super::{Device, DeviceChoice, DeviceKind, may_have_gpu};
use crate::{Algorithm, Error, Precision, Result, Solver, Watch};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// What one core does in about a second, which a GPU is taken to need to start and to compile.
/// The five plugins' kernels run from 10⁸ to 4·10⁹ loop steps a second.
const STEPS_PER_CORE: usize = 1 << 29;

/// Gives each job its device.
///
/// With [`DeviceChoice::Auto`], a job begins on the CPU. If its launches grow past what the CPU does
/// in the time that a GPU takes to start, it begins again on the GPU, as do all later jobs. Loop
/// steps are counted, not seconds, so the same work always takes the same device.
#[derive(Clone)]
pub struct DeviceSelector {
    first: Device,
    gpu: Option<Arc<Gpu>>,
    watch: Watch,
}

struct Gpu {
    open: Box<dyn Fn() -> Result<Device> + Send + Sync>,
    opened: OnceLock<Option<Device>>,
    /// The steps after which it is worth opening.
    least_steps: usize,
}

/// A job's time on the CPU.
pub(crate) struct Trial {
    gpu: Arc<Gpu>,
    precision: Precision,
    steps: AtomicUsize,
}

impl Gpu {
    fn start(&self, precision: Precision) -> Option<&Device> {
        self.opened.get_or_init(|| (self.open)().ok());
        self.started(precision)
    }

    fn started(&self, precision: Precision) -> Option<&Device> {
        let device = self.opened.get()?.as_ref()?;
        device.require(precision).is_ok().then_some(device)
    }
}

impl Trial {
    /// Fails if these steps make it a job for the GPU.
    pub(crate) fn count(&self, steps: usize) -> Result<()> {
        let add = |earlier: usize| earlier.saturating_add(steps);
        self.steps.update(Relaxed, Relaxed, add);
        match self.successor() {
            Some(_) => Err(Error::Cancelled),
            None => Ok(()),
        }
    }

    fn successor(&self) -> Option<&Device> {
        let is_large = self.steps.load(Relaxed) > self.gpu.least_steps;
        is_large.then(|| self.gpu.start(self.precision))?
    }
}

impl DeviceSelector {
    /// Opens the device that `choice` names, or the CPU for `Auto`.
    pub fn new(choice: DeviceChoice) -> Result<Self> {
        if choice != DeviceChoice::Auto || !cfg!(feature = "cpu") {
            return Device::open(choice).map(Self::from);
        }
        let cpu = Device::numbered(DeviceKind::Cpu, 0)?;
        if !may_have_gpu() {
            return Ok(cpu.into());
        }
        let least_steps = cpu.limits.units * STEPS_PER_CORE;
        Ok(Self::between(cpu, least_steps, || Device::gpu(0)))
    }

    /// Jobs of more than `least_steps` move from `first` to the device that `open` gives.
    #[doc(hidden)]
    pub fn between(
        first: Device,
        least_steps: usize,
        open: impl Fn() -> Result<Device> + Send + Sync + 'static,
    ) -> Self {
        let gpu = Gpu {
            open: Box::new(open),
            opened: OnceLock::new(),
            least_steps,
        };
        Self {
            gpu: Some(Arc::new(gpu)),
            ..first.into()
        }
    }

    /// The same, for jobs that `watch` may cancel: see [`Device::cancelled_by`].
    pub fn cancelled_by(&self, watch: &Watch) -> Self {
        Self {
            watch: watch.clone(),
            ..self.clone()
        }
    }

    /// The best precision of the first device. A GPU that lacks it is not taken, so that a job's
    /// digits do not depend on its size.
    pub fn usual_precision(&self) -> Precision {
        self.first.precisions().pop().unwrap_or(Precision::F32)
    }

    /// Where the next job in this precision begins.
    pub fn device(&self, precision: Precision) -> &Device {
        let gpu = (self.gpu.as_ref()).and_then(|gpu| match self.first.require(precision) {
            Ok(()) => gpu.started(precision),
            Err(_) => gpu.start(precision),
        });
        gpu.unwrap_or(&self.first)
    }

    fn begin(&self, precision: Precision) -> Device {
        let untried = self.gpu.clone().filter(|gpu| gpu.opened.get().is_none());
        let mut device = self.device(precision).cancelled_by(&self.watch);
        device.trial = untried
            .filter(|_| self.first.require(precision).is_ok())
            .map(|gpu| {
                let steps = AtomicUsize::new(0);
                Arc::new(Trial {
                    gpu,
                    precision,
                    steps,
                })
            });
        device
    }

    /// The GPU, if the job on `device` has outgrown that.
    fn successor(&self, device: &Device) -> Option<Device> {
        Some((device.trial.as_ref()?.successor()?).cancelled_by(&self.watch))
    }

    /// Does `job`, a second time if it moves to the GPU.
    pub fn compute<T>(
        &self,
        precision: Precision,
        mut job: impl FnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        let device = self.begin(precision);
        let outcome = job(&device);
        self.successor(&device).map_or(outcome, |gpu| job(&gpu))
    }

    /// [`Algorithm::open`], for a job that is all the runs of the plan.
    pub fn open<A: Algorithm<Params: Clone + Send, Setup: Clone + Send>>(
        &self,
        precision: Precision,
        params: &A::Params,
        setup: &A::Setup,
    ) -> Result<Solver<A>> {
        let (mut solver, mut device) = self.compute(precision, |device| {
            Ok((A::open(device, precision, params, setup)?, device.clone()))
        })?;
        if device.trial.is_none() {
            return Ok(solver);
        }
        let (selector, params, setup) = (self.clone(), params.clone(), setup.clone());
        Ok(Solver(Box::new(move |input, watch| {
            let outcome = solver.run(input, watch);
            let Some(gpu) = selector.successor(&device) else {
                return outcome;
            };
            solver = A::open(&gpu, precision, &params, &setup)?;
            device = gpu;
            solver.run(input, watch)
        })))
    }
}

/// Every job takes this device.
impl From<Device> for DeviceSelector {
    fn from(device: Device) -> Self {
        Self {
            watch: device.watch.clone(),
            first: device,
            gpu: None,
        }
    }
}
