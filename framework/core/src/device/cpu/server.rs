//! What CubeCL's client asks of a device. Work runs in the order in which it came.

use super::allocations::Allocations;
use super::checked::Binding;
use super::kernel::{Kernel, Target, failure};
use super::workers::{Workers, use_allowed_cores};
use crate::device::threads::threads;
use cubecl::bytes::Bytes;
use cubecl::prelude::CubeCount;
use cubecl::server::*;
use cubecl::{CubeKernel, future::DynFut, profile::ProfileDuration};
use cubecl_common::device::{DeviceId, DeviceService, ServerUtilitiesHandle, ServiceId};
use cubecl_environment::stream::StreamId;
use cubecl_server::allocator::ContiguousMemoryLayoutPolicy;
use cubecl_server::memory_management::{
    ManagedMemoryHandle, MemoryAllocationMode, StreamMemoryReport,
};
use cubecl_server::storage::{BytesResource, BytesStorage, ManagedResource};
use cubecl_server::timestamp_profiler::TimestampProfiler;
use cubecl_server::{execution::LaunchMode, id::KernelId, logging::ServerLogger};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// Work waits behind a kernel that is being compiled, so that later kernels compile beside it.
/// It holds its arrays meanwhile, so only this much may wait.
const MOST_WAITING: usize = 64;

enum Work {
    Write(BufferBinding, Bytes),
    Launch(Arc<Kernel>, CubeCount, KernelArguments),
}

pub(super) struct CpuServer {
    utilities: Arc<ServerUtilities>,
    target: Arc<Target>,
    kernels: HashMap<KernelId, Arc<Kernel>>,
    waiting: VecDeque<Work>,
    allocations: Allocations,
    workers: Workers,
    timer: TimestampProfiler,
}

impl std::fmt::Debug for CpuServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("CpuServer")
    }
}

impl DeviceService for CpuServer {
    fn init(device: DeviceId) -> Self {
        use_allowed_cores();
        // CubeCL's server describes the processor. It starts no thread until it is given work.
        let theirs = Server::utilities(&cubecl::cpu::compute::server::CpuServer::init(device));
        let properties = &theirs.properties;
        let (utilities, _) = ServerUtilities::init(
            ServiceId::of::<Self>(device),
            "cpu",
            properties.as_ref().clone(),
            theirs.target_properties.as_ref().clone(),
            theirs.logger.clone(),
            ContiguousMemoryLayoutPolicy::new(properties.memory.alignment as usize),
        );
        Self {
            utilities: Arc::new(utilities),
            target: Arc::new(Target::of(properties)),
            kernels: HashMap::new(),
            waiting: VecDeque::new(),
            allocations: Allocations::default(),
            workers: Workers::start(threads()),
            timer: TimestampProfiler::default(),
        }
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}

impl CpuServer {
    fn submit(&mut self, work: Work) {
        self.waiting.push_back(work);
        self.run_until(MOST_WAITING);
    }

    /// Runs all that is ready, and waits for compilations until no more than `left` are waiting.
    fn run_until(&mut self, left: usize) {
        while let Some(work) = self.waiting.front() {
            if matches!(work, Work::Launch(kernel, ..) if !kernel.is_ready()) {
                if self.waiting.len() <= left {
                    return;
                } else if self.workers.help() {
                    continue;
                }
            }
            match self.waiting.pop_front().expect("it has a front") {
                Work::Write(buffer, data) => {
                    if let Err(error) = self.allocations.write(&buffer, data) {
                        self.allocations.fail(&buffer, &error);
                    }
                }
                Work::Launch(kernel, cubes, mut arguments) => {
                    if let Err(error) = self.run(&kernel, cubes, &mut arguments) {
                        let io = kernel.engine().ok().map(|engine| engine.buffer_io());
                        (arguments.buffers_written(io))
                            .for_each(|buffer| self.allocations.fail(buffer, &error));
                    }
                }
            }
        }
    }

    fn run(
        &mut self,
        kernel: &Kernel,
        cubes: CubeCount,
        arguments: &mut KernelArguments,
    ) -> Result<(), ServerError> {
        for input in arguments.buffers_read(Some(kernel.engine()?.buffer_io())) {
            self.allocations.check(input)?;
        }
        let cubes = match cubes {
            CubeCount::Static(x, y, z) => [x, y, z],
            CubeCount::Dynamic(counts) => (self.allocations.read(&counts)?.get(..12))
                .map(bytemuck::pod_read_unaligned)
                .ok_or_else(|| failure("a count of cubes takes three u32"))?,
        };
        let bind = |buffer| {
            Ok(Binding {
                address: self.allocations.address(buffer)?.expose_provenance(),
                padded_bytes: buffer.size_in_used() as usize,
            })
        };
        let buffers = arguments
            .buffers()
            .map(bind)
            .collect::<Result<_, ServerError>>()?;
        let info = std::mem::take(&mut arguments.info.data);
        // SAFETY: `Server::launch` was promised that the arguments suit the kernel, and they keep
        // its buffers alive.
        unsafe { kernel.run(&mut self.workers, buffers, info, cubes) }
    }
}

impl Server for CpuServer {
    fn initialize_memory(
        &mut self,
        memory: ManagedMemoryHandle,
        size: u64,
        _: StreamId,
    ) -> Result<(), ServerError> {
        self.allocations.declare(memory, size as usize);
        Ok(())
    }

    fn write(&mut self, copies: Vec<(CopyDescriptor, Bytes)>, _: StreamId) {
        for (copy, data) in copies {
            self.submit(Work::Write(copy.handle, data));
        }
    }

    unsafe fn launch(
        &mut self,
        source: Box<dyn CubeKernel>,
        cubes: CubeCount,
        arguments: KernelArguments,
        _: StreamId,
        mode: LaunchMode,
    ) {
        let kernel = self.kernels.entry(source.id()).or_insert_with_key(|id| {
            let kernel = Arc::new(Kernel::new(source, id.cube_dim));
            let (job, target) = (kernel.clone(), self.target.clone());
            self.workers.spawn(move || job.prepare(&target));
            kernel
        });
        if !mode.discards_launch() {
            let work = Work::Launch(kernel.clone(), cubes, arguments);
            self.submit(work);
        }
    }

    fn read(
        &mut self,
        copies: Vec<CopyDescriptor>,
        _: StreamId,
    ) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        self.run_until(0);
        let read = |copy: &CopyDescriptor| self.allocations.read(&copy.handle);
        Box::pin(std::future::ready(copies.iter().map(read).collect()))
    }

    fn check(&mut self, buffers: Vec<BufferBinding>, _: StreamId) -> Result<(), ServerError> {
        let is_asked = |used: &BufferBinding| {
            (buffers.iter()).any(|buffer| buffer.memory.id() == used.memory.id())
        };
        let awaits_work = self.waiting.iter().any(|work| match work {
            Work::Write(buffer, _) => is_asked(buffer),
            Work::Launch(_, _, arguments) => arguments.buffers().any(is_asked),
        });
        if awaits_work {
            self.run_until(0);
        }
        (buffers.iter()).try_for_each(|buffer| self.allocations.check(buffer))
    }

    fn sync(
        &mut self,
        buffers: Vec<BufferBinding>,
        stream: StreamId,
    ) -> DynFut<Result<(), ServerError>> {
        self.run_until(0);
        Box::pin(std::future::ready(self.check(buffers, stream)))
    }

    fn flush(&mut self, _: StreamId) -> Result<(), ServerError> {
        self.run_until(0);
        Ok(())
    }

    fn memory_cleanup(&mut self, _: StreamId) -> Result<(), ServerError> {
        self.run_until(0);
        self.allocations.free_dropped();
        Ok(())
    }

    fn start_profile(&mut self, _: StreamId) -> Result<ProfilingToken, ServerError> {
        self.run_until(0);
        Ok(self.timer.start())
    }

    fn end_profile(
        &mut self,
        _: StreamId,
        token: ProfilingToken,
    ) -> Result<ProfileDuration, ProfileError> {
        self.run_until(0);
        self.timer.stop(token)
    }

    /// Each array has memory of its own, so there are no pools to report on or to choose from.
    fn memory_report(&mut self, _: StreamId) -> Option<StreamMemoryReport> {
        None
    }

    fn allocation_mode(&mut self, _: MemoryAllocationMode, _: StreamId) {}

    fn logger(&self) -> Arc<ServerLogger> {
        self.utilities.logger.clone()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }
}

impl ServerCommunication for CpuServer {}

impl ServerStorage for CpuServer {
    type Storage = BytesStorage;

    /// Asking for it takes this type's name, which is private.
    fn get_resource(
        &mut self,
        _: BufferBinding,
        _: StreamId,
    ) -> Result<ManagedResource<BytesResource>, ServerError> {
        Err(failure("the cpu device does not lend its memory"))
    }
}
