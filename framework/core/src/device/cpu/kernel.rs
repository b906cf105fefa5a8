//! A kernel's machine code: from the cache, or compiled.

use super::checked::{Binding, CheckedLaunch, instrument};
use super::stored::Entry;
use super::workers::Workers;
use crate::checked::Checks;
use crate::device::block::{ALIGNMENT, host_bytes};
use crate::device::faults::catch_quietly;
use cubecl::ir::{DeviceProperties, FloatKind, settings::Dim3};
use cubecl::server::ServerError;
use cubecl::{Compiler, CubeKernel};
use cubecl_environment::backtrace::BackTrace;
use cubecl_llvm::{PlironCompiler, PlironData, PlironEngine, PlironOptions};
use cubecl_server::config::{CubeClRuntimeConfig, RuntimeConfig, compilation::F16Evaluation};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// A launch this short costs less than waking a thread for it.
const BRIEF: Duration = Duration::from_micros(30);

/// What the machine code depends on, besides the kernel and the program.
pub(super) struct Target {
    options: PlironOptions,
    /// The processor's model and features, and all that a kernel can ask about it.
    pub description: String,
}

impl Target {
    pub fn of(properties: &DeviceProperties) -> Self {
        let emulates_f16 = (properties.features).arithmetic_is_emulated(FloatKind::F16.into());
        let f16_evaluation = (CubeClRuntimeConfig::get().compilation.f16_evaluation)
            .unwrap_or(F16Evaluation::for_native_f16(!emulates_f16));
        Self {
            options: PlironOptions {
                f16_evaluation,
                keep_object: true,
                ..Default::default()
            },
            description: format!("{:?} {:?}", properties.identity, properties.hardware),
        }
    }
}

pub(super) struct Kernel {
    source: Box<dyn CubeKernel>,
    units: Dim3,
    engine: OnceLock<Result<PlironEngine, ServerError>>,
    /// Set before `engine`, if its launches are checked.
    checks: OnceLock<Checks>,
    /// The cubes, lengths and scalars of the last launch, if it was brief.
    brief: Mutex<Option<([u32; 3], Vec<u64>)>>,
}

pub(super) fn failure(reason: impl ToString) -> ServerError {
    ServerError::Generic {
        reason: reason.to_string(),
        backtrace: BackTrace::capture(),
    }
}

/// `square`, from the name of its kernel's type: `plugin::square::Square<f32>`.
fn function_name(type_name: &str) -> &str {
    let path = type_name.split('<').next().unwrap_or(type_name);
    path.rsplit("::").nth(1).unwrap_or(path)
}

impl Kernel {
    pub fn new(source: Box<dyn CubeKernel>, units: Dim3) -> Self {
        Self {
            source,
            units,
            engine: OnceLock::new(),
            checks: OnceLock::new(),
            brief: Mutex::default(),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.engine.get().is_some()
    }

    /// Waits for [`Kernel::prepare`].
    pub fn engine(&self) -> Result<&PlironEngine, ServerError> {
        self.engine.wait().as_ref().map_err(Clone::clone)
    }

    pub fn prepare(&self, target: &Target) {
        self.engine.get_or_init(|| {
            catch_quietly(|| self.load_or_compile(target)).unwrap_or_else(|reason| {
                let name = self.source.name();
                Err(failure(format!("`{name}` did not compile: {reason}")))
            })
        });
    }

    fn load_or_compile(&self, target: &Target) -> Result<PlironEngine, ServerError> {
        let entry = Entry::of(&self.source.id(), &target.description);
        if let Some(engine) = entry.as_ref().and_then(|entry| entry.load()) {
            return Ok(engine);
        }
        let mut definition = cubecl::define_kernel(&*self.source).map_err(failure)?;
        // A checked kernel holds an address in this process, so it is not kept.
        let is_checked =
            instrument(&mut definition).is_some_and(|checks| self.checks.set(checks).is_ok());
        let entry = entry.filter(|_| !is_checked);
        let symbol = definition.settings.kernel_name.clone();
        let compiled = PlironCompiler::default().compile(definition, &target.options);
        let engine = compiled.map_err(failure)?.expect_jit();
        if let (Some(object), Some(entry)) = (engine.take_object_bytes(), entry) {
            entry.store(&engine, symbol, &object);
        }
        Ok(engine)
    }

    /// # Safety
    /// The buffers and `info` are those of a launch of this kernel.
    pub unsafe fn run(
        &self,
        workers: &mut Workers,
        bindings: Vec<Binding>,
        info: Vec<u64>,
        cubes: [u32; 3],
    ) -> Result<(), ServerError> {
        let engine = self.engine()?;
        let needs = engine.requirements();
        let address = |binding: &Binding| std::ptr::with_exposed_provenance_mut(binding.address);
        let mut buffers = Vec::from_iter(bindings.iter().map(address));
        let mut shared = Vec::new();
        for (slot, block) in (needs.shared_memories.base..).zip(&needs.shared_memories.blocks) {
            let mut bytes = host_bytes(block.size + block.align.saturating_sub(ALIGNMENT))
                .ok_or_else(|| failure("no room is left for a kernel's shared memory"))?;
            let start = bytes.as_mut_ptr();
            buffers.resize(buffers.len().max(slot + 1), std::ptr::null_mut());
            buffers[slot] = start.wrapping_add(start.align_offset(block.align)).cast();
            shared.push(bytes);
        }
        let Dim3 { x, y, z } = self.units;
        if let Some(checks) = self.checks.get() {
            let one_unit = PlironData::new(buffers, info, [1; 3], Vec::new());
            let launch = CheckedLaunch {
                checks,
                bindings,
                cubes,
                units: [x, y, z],
            };
            let fill_with_nan = &mut || shared.iter_mut().for_each(|bytes| bytes.fill(0xff));
            let outcome = launch.run(&|| engine.run_kernel(&mut one_unit.clone()), fill_with_nan);
            let name = checks
                .formula
                .unwrap_or_else(|| function_name(self.source.name()));
            return outcome.map_err(|fault| failure(format!("in `{name}`, {fault}")));
        }
        let mut brief = self.brief.lock().unwrap_or_else(PoisonError::into_inner);
        let size = Some((cubes, info.clone()));
        let launch = PlironData::new(buffers, info, cubes, Vec::new());
        let unit = |number: u32| {
            let mut data = launch.clone();
            data.set_unit_pos([number % x, number / x % y, number / (x * y)]);
            engine.run_kernel(&mut data);
        };
        let start = Instant::now();
        if needs.needs_parallelism {
            workers.run_together(x * y * z, unit);
        } else if *brief == size {
            workers.run_here(x * y * z, unit);
        } else {
            workers.run(x * y * z, unit);
        }
        *brief = size.filter(|_| start.elapsed() < BRIEF);
        Ok(())
    }
}
