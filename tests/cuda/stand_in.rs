//! A device that describes itself as an H100 and runs its kernels through wgpu, so that the host code
//! goes on to its next launch as it would on the card. It can compile each to PTX, and record its reads.

#![allow(dead_code, reason = "the test and the benchmark each use a part")]

use cubecl::__private::Runtime;
use cubecl::ir::features::{AtomicUsage, Features};
use cubecl::ir::nvidia::SmArch;
use cubecl::ir::{DeviceProperties, FloatKind, MemoryDeviceProperties, Type};
use cubecl::prelude::{Client, CubeCount};
use cubecl::server::*;
use cubecl::{Compiler, CubeKernel, bytes::Bytes, future::DynFut, profile::ProfileDuration};
use cubecl_common::device::{DeviceId, DeviceService, ServerUtilitiesHandle, ServiceId};
use cubecl_cuda::compiler::CudaBackend;
use cubecl_cuda::{CudaCompilationOptions, CudaCompiler, CudaRepresentation, CudaRuntime};
use cubecl_environment::stream::StreamId;
use cubecl_llvm::nvptx::ptx_version::PtxVersion;
use cubecl_llvm::shared::lowered_features::{GpuTarget, restrict_features};
use cubecl_server::allocator::ContiguousMemoryLayoutPolicy;
use cubecl_server::memory_management::{
    ManagedMemoryHandle, MemoryAllocationMode, StreamMemoryReport,
};
use cubecl_server::storage::{ComputeStorage, ManagedResource};
use cubecl_server::{execution::LaunchMode, id::KernelId, logging::ServerLogger};
use scicube::cubecl;
use scicube::{Device, DeviceKind, testing};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

type WgpuRuntime = cubecl::wgpu::WgpuRuntime;
type Wgpu = <WgpuRuntime as Runtime>::Server;

/// A card's architecture, and its driver's CUDA version.
#[derive(Clone, Copy)]
pub struct Target {
    pub sm: u32,
    pub driver: i32,
}

/// What each kernel is compiled for.
pub static TARGETS: OnceLock<Vec<Target>> = OnceLock::new();
static READS: Mutex<Option<Vec<Vec<u8>>>> = Mutex::new(None);
/// The kernels compiled since it was last emptied.
pub static COMPILED: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());
/// While it is set, kernels are compiled and not run: wgpu lacks some of an H100's types and atomics.
pub static ONLY_COMPILES: AtomicBool = AtomicBool::new(false);

pub struct Compiled {
    /// The kernel's type, with its path and its generic arguments.
    pub name: &'static str,
    pub target: Target,
    /// The PTX and the bytes of shared memory, or the compiler's error.
    pub outcome: Result<(String, usize), String>,
    pub seconds: f64,
}

pub fn open() -> Device {
    let adapters = WgpuRuntime::enumerate_all_devices();
    let adapter = *adapters.first().expect("a Vulkan driver, such as Mesa's");
    let device = Device::on(Client::load::<StandIn>(adapter), DeviceKind::Cuda);
    device.with_limits(|limits| *limits = testing::gpus()[0].1.clone())
}

/// With no longer loops and no larger arrays than the driver that runs the stand-in's kernels allows.
pub fn within_mesas_limits(device: &Device) -> Device {
    let mesa = &testing::gpus()[2].1;
    device.with_limits(|limits| {
        (limits.steps_per_unit, limits.buffer_bytes) = (mesa.steps_per_unit, mesa.buffer_bytes);
    })
}

/// All that `work` reads from the stand-in, in order.
pub fn reads_of(work: impl FnOnce() -> scicube::Result<()>) -> scicube::Result<Vec<Vec<u8>>> {
    *READS.lock().unwrap() = Some(Vec::new());
    work().map(|()| READS.lock().unwrap().take().unwrap())
}

/// What CubeCL's CUDA runtime registers for the card, as far as our kernels depend on it.
fn h100(mut properties: DeviceProperties) -> DeviceProperties {
    let memory = 80 << 30;
    properties.memory = MemoryDeviceProperties::new(memory / 4, properties.memory.alignment)
        .with_max_memory(memory);
    let hardware = &mut properties.hardware;
    (hardware.plane_size_min, hardware.plane_size_max) = (32, 32);
    hardware.max_units_per_cube = 1024;
    hardware.max_shared_memory_size = 227 << 10;
    hardware.max_cube_count = (i32::MAX as u32, 65_535, 65_535);
    hardware.num_streaming_multiprocessors = Some(132);
    properties.features = Features {
        memory_reinterpret: true,
        alignment: true,
        ..Features::default()
    };
    cubecl_cpp::register_supported_types(&mut properties);
    let usage = AtomicUsage::Add | AtomicUsage::LoadStore | AtomicUsage::Exchange;
    properties.register_atomic_type_usage(Type::atomic(FloatKind::F64), usage);
    let arch = SmArch::new(90, true);
    restrict_features(&mut properties, GpuTarget::Nvptx { arch });
    properties
}

fn compile(kernel: &dyn CubeKernel, target: Target) -> Result<(String, usize), String> {
    let mut options = CudaCompilationOptions {
        arch: Some(SmArch::new(target.sm, true)),
        ptx_version: PtxVersion::for_driver(target.driver),
        ..Default::default()
    };
    options.cpp.supports_features.grid_constants = true;
    let compiled = cubecl::define_kernel(kernel)
        .and_then(|definition| CudaCompiler::new(CudaBackend::Llvm).compile(definition, &options));
    match compiled.map_err(|error| error.to_string())? {
        CudaRepresentation::Llvm(module) => {
            let text = module.ptx.iter().take_while(|&&byte| byte != 0);
            Ok((
                text.map(|&byte| char::from(byte as u8)).collect(),
                module.shared_memory_size,
            ))
        }
        CudaRepresentation::Cpp(_) => Err("the compiler gave C++".into()),
    }
}

#[derive(Debug)]
struct StandIn {
    wgpu: Wgpu,
    utilities: Arc<ServerUtilities>,
    seen: HashSet<KernelId>,
}

impl DeviceService for StandIn {
    fn init(adapter: DeviceId) -> Self {
        let wgpu = Wgpu::init(adapter);
        let properties = h100(Server::utilities(&wgpu).properties.as_ref().clone());
        let layout = ContiguousMemoryLayoutPolicy::new(properties.memory.alignment as usize);
        let (utilities, _) = ServerUtilities::init(
            ServiceId::of::<Self>(adapter),
            "cuda",
            properties,
            CudaRuntime::target_properties(),
            wgpu.logger(),
            layout,
        );
        Self {
            wgpu,
            utilities: Arc::new(utilities),
            seen: HashSet::new(),
        }
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)+) => {$(
        fn $method(&mut self, $($argument: $type),*) $(-> $result)? {
            self.wgpu.$method($($argument),*)
        }
    )+};
}

impl Server for StandIn {
    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
        stream: StreamId,
        mode: LaunchMode,
    ) {
        if self.seen.insert(kernel.id()) {
            for &target in TARGETS.get().into_iter().flatten() {
                let start = Instant::now();
                let outcome = compile(&*kernel, target);
                COMPILED.lock().unwrap().push(Compiled {
                    name: kernel.name(),
                    target,
                    outcome,
                    seconds: start.elapsed().as_secs_f64(),
                });
            }
        }
        if !ONLY_COMPILES.load(Relaxed) {
            // SAFETY: the caller's promises are passed on with the arguments.
            unsafe { self.wgpu.launch(kernel, count, arguments, stream, mode) }
        }
    }

    fn read(
        &mut self,
        copies: Vec<CopyDescriptor>,
        stream: StreamId,
    ) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        // Waited for here, so that reads are recorded in the order in which they were asked for.
        let read = cubecl::future::block_on(self.wgpu.read(copies, stream));
        if let (Ok(read), Some(reads)) = (&read, &mut *READS.lock().unwrap()) {
            reads.extend(read.iter().map(|bytes| bytes.to_vec()));
        }
        Box::pin(std::future::ready(read))
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.wgpu.logger()
    }

    forward! {
        initialize_memory(memory: ManagedMemoryHandle, size: u64, stream: StreamId) -> Result<(), ServerError>;
        write(copies: Vec<(CopyDescriptor, Bytes)>, stream: StreamId);
        sync(handles: Vec<BufferBinding>, stream: StreamId) -> DynFut<Result<(), ServerError>>;
        check(handles: Vec<BufferBinding>, stream: StreamId) -> Result<(), ServerError>;
        flush(stream: StreamId) -> Result<(), ServerError>;
        memory_report(stream: StreamId) -> Option<StreamMemoryReport>;
        memory_cleanup(stream: StreamId) -> Result<(), ServerError>;
        start_profile(stream: StreamId) -> Result<ProfilingToken, ServerError>;
        end_profile(stream: StreamId, token: ProfilingToken) -> Result<ProfileDuration, ProfileError>;
        allocation_mode(mode: MemoryAllocationMode, stream: StreamId);
    }
}

impl ServerCommunication for StandIn {}

impl ServerStorage for StandIn {
    type Storage = <Wgpu as ServerStorage>::Storage;

    forward! {
        get_resource(binding: BufferBinding, stream: StreamId)
            -> Result<ManagedResource<<Self::Storage as ComputeStorage>::Resource>, ServerError>;
    }
}
