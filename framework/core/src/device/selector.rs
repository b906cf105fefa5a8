//! `auto` for a job whose size is not known beforehand.

use super::open::may_have_gpu;
use super::{Device, DeviceChoice, warn};
use crate::{Algorithm, Error, Precision, Result, Solver, Watch};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Once, OnceLock};

/// What one core does in about a second, which a GPU is taken to need to start and to compile.
/// The five plugins' kernels run from 10⁸ to 4·10⁹ loop steps a second.
const STEPS_PER_CORE: usize = 1 << 29;

/// Gives each job its device.
///
/// With [`DeviceChoice::Auto`], a job begins on the CPU. If its launches grow past what the CPU does
/// in the time that a GPU takes to start, it begins again on the GPU, as do all later jobs. Loop
/// steps are counted, not seconds, so the same work always takes the same device. A job that the
/// GPU refuses, or fails on, goes back to the CPU, with a note on standard error.
#[derive(Clone)]
pub struct DeviceSelector {
    first: Device,
    gpu: Option<Arc<Gpu>>,
    watch: Watch,
}

struct Gpu {
    open: Box<dyn Fn() -> Option<Device> + Send + Sync>,
    opened: OnceLock<Option<Device>>,
    /// The steps after which it is worth opening.
    least_steps: usize,
    /// Whether the latest job went back to the CPU.
    has_refused: AtomicBool,
    noted: Once,
}

/// A job's time on the CPU.
pub(crate) struct Trial {
    gpu: Arc<Gpu>,
    precision: Precision,
    steps: AtomicUsize,
}

impl Gpu {
    fn start(&self, precision: Precision) -> Option<&Device> {
        self.opened.get_or_init(&self.open);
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

/// The devices of one job, in the order in which it may meet them.
#[derive(Clone)]
struct Route {
    selector: DeviceSelector,
    precision: Precision,
    /// The CPU, until the job proves large.
    trial: Option<Device>,
}

impl Route {
    /// Does `job` on the CPU while that is on trial, then on the GPU, and on the CPU if that fails.
    fn follow<T>(&mut self, mut job: impl FnMut(&Device) -> Result<T>) -> Result<T> {
        let DeviceSelector { first, gpu, watch } = &self.selector;
        if let Some(cpu) = &self.trial {
            let outcome = job(cpu);
            if cpu
                .trial
                .as_ref()
                .is_none_or(|own| own.successor().is_none())
            {
                return outcome;
            }
            self.trial = None;
        }
        let Some((gpu, device)) = gpu.as_ref().zip(self.selector.gpu(self.precision)) else {
            return job(&first.cancelled_by(watch));
        };
        let outcome = job(&device.cancelled_by(watch));
        let can_go_back = first.require(self.precision).is_ok();
        gpu.has_refused.store(false, Relaxed);
        match outcome {
            Err(Error::Device(reason)) if can_go_back => {
                gpu.has_refused.store(true, Relaxed);
                (gpu.noted)
                    .call_once(|| warn(format!("{reason}; so such work is done on {first}")));
                job(&first.cancelled_by(watch))
            }
            outcome => outcome,
        }
    }
}

impl DeviceSelector {
    /// Opens the device that `choice` names, or the CPU for `Auto`.
    pub fn new(choice: DeviceChoice) -> Result<Self> {
        Self::in_turn(choice, 0)
    }

    /// The same for process number `turn` of several on one machine: `Auto` deals out its GPUs in turn.
    pub fn in_turn(choice: DeviceChoice, turn: usize) -> Result<Self> {
        let gpu = move || Device::gpu_in_turn(turn);
        match choice {
            DeviceChoice::Auto if !may_have_gpu() => Device::cpu().map(Self::from),
            DeviceChoice::Auto if cfg!(feature = "cpu") => {
                let cpu = Device::cpu()?;
                let least_steps = cpu.limits.units * STEPS_PER_CORE;
                Ok(Self::between(cpu, least_steps, gpu))
            }
            DeviceChoice::Auto => gpu().map_or_else(Device::cpu, Ok).map(Self::from),
            _ => Device::open(choice).map(Self::from),
        }
    }

    /// Jobs of more than `least_steps` move from `first` to the device that `open` gives.
    #[doc(hidden)]
    pub fn between(
        first: Device,
        least_steps: usize,
        open: impl Fn() -> Option<Device> + Send + Sync + 'static,
    ) -> Self {
        let gpu = Gpu {
            open: Box::new(open),
            opened: OnceLock::new(),
            least_steps,
            has_refused: AtomicBool::new(false),
            noted: Once::new(),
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

    /// One for each of [`Device::members`].
    pub fn members(&self) -> Vec<Self> {
        let with_first = |first| Self {
            first,
            ..self.clone()
        };
        self.first.members().into_iter().map(with_first).collect()
    }

    /// The best precision of the first device. A GPU that lacks it is not taken, so that a job's
    /// digits do not depend on its size.
    pub fn usual_precision(&self) -> Precision {
        self.first.precisions().pop().unwrap_or(Precision::F32)
    }

    /// Where the latest job in this precision ended, or else where the first begins.
    pub fn device(&self, precision: Precision) -> &Device {
        let has_refused = (self.gpu.as_ref()).is_some_and(|gpu| gpu.has_refused.load(Relaxed));
        (self.gpu(precision).filter(|_| !has_refused)).unwrap_or(&self.first)
    }

    /// The GPU, once it is in use. It is started at once for a precision that the CPU lacks.
    fn gpu(&self, precision: Precision) -> Option<&Device> {
        let gpu = self.gpu.as_ref()?;
        match self.first.require(precision) {
            Ok(()) => gpu.started(precision),
            Err(_) => gpu.start(precision),
        }
    }

    fn route(&self, precision: Precision) -> Route {
        let is_untried =
            |gpu: &Arc<Gpu>| gpu.opened.get().is_none() && self.first.require(precision).is_ok();
        let on_trial = |gpu| Device {
            trial: Some(Arc::new(Trial {
                gpu,
                precision,
                steps: AtomicUsize::new(0),
            })),
            ..self.first.cancelled_by(&self.watch)
        };
        Route {
            selector: self.clone(),
            precision,
            trial: self.gpu.clone().filter(is_untried).map(on_trial),
        }
    }

    /// Does `job`, and again each time that it moves to another device.
    pub fn compute<T>(
        &self,
        precision: Precision,
        job: impl FnMut(&Device) -> Result<T>,
    ) -> Result<T> {
        self.route(precision).follow(job)
    }

    /// [`Algorithm::open`], for a job that is all the runs of the plan.
    pub fn open<A: Algorithm<Params: Clone + Send, Setup: Clone + Send>>(
        &self,
        precision: Precision,
        params: &A::Params,
        setup: &A::Setup,
    ) -> Result<Solver<A>> {
        // A plan is kept for each stage of the route.
        let stage = |device: &Device| (device.kind, device.trial.is_some());
        let mut route = self.route(precision);
        let opened = route
            .follow(|device| Ok((stage(device), A::open(device, precision, params, setup)?)))?;
        if self.gpu.is_none() {
            return Ok(opened.1);
        }
        let (mut plans, params, setup) = (vec![opened], params.clone(), setup.clone());
        Ok(Solver::of(move |input, watch| {
            route.follow(|device| {
                plans.retain(|(own, _)| !own.1 || device.trial.is_some());
                let known = plans.iter().position(|own| own.0 == stage(device));
                if known.is_none() {
                    plans.push((stage(device), A::open(device, precision, &params, &setup)?));
                }
                let place = known.unwrap_or(plans.len() - 1);
                plans[place].1.run(input, watch)
            })
        }))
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
