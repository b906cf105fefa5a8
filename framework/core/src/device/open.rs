//! Finding devices, and starting them.

use super::{Card, Device, DeviceChoice, DeviceKind, Limits, faults};
use crate::{Error, Result};
use cubecl::device::{DeviceId, RuntimeId, WgpuDeviceKind};
use std::io::Write;
use std::path::Path;

/// A device that has not been started.
struct Found {
    kind: DeviceKind,
    number: usize,
    /// `None` for the back ends that are started here, and not by CubeCL alone.
    address: Option<cubecl::Device>,
}

impl Device {
    /// A real GPU if there is one, else the CPU; never a software driver. A GPU that fails to start
    /// is reported on standard error.
    pub fn auto() -> Result<Self> {
        Self::open(DeviceChoice::Auto)
    }

    /// Opens a device, or says what is missing. Several are opened as a [group](Device::members).
    pub fn open(choice: DeviceChoice) -> Result<Self> {
        match choice {
            DeviceChoice::Auto | DeviceChoice::Gpu(0) => {
                Self::gpu_in_turn(0).map_or_else(Self::cpu, Ok)
            }
            DeviceChoice::Gpu(number) => Self::gpu(number),
            DeviceChoice::Numbered(kind, number) => Self::numbered(kind, number),
            DeviceChoice::Checked { as_gpu } => Self::checked(as_gpu),
            DeviceChoice::AllGpus => match &gpus()?[..] {
                [] => Self::cpu(),
                gpus => Self::group(gpus.iter().map(Found::start)),
            },
            DeviceChoice::Several(set) => Self::group(set.members().map(|own| match own {
                DeviceChoice::Gpu(number) => Self::gpu(number),
                _ => Self::open(own),
            })),
        }
    }

    /// The CPU in checked mode, which is many times slower. An index out of bounds, a race and a
    /// missing barrier are errors that name the kernel, and arrays that no kernel has written hold NaN.
    ///
    /// With `as_gpu`, it has the [`Limits`] of a small GPU, so that a plugin's cooperative kernels run.
    pub fn checked(as_gpu: bool) -> Result<Self> {
        let cpu = Self::cpu()?;
        Ok(Self {
            limits: cpu.limits.to_check(as_gpu),
            poisoned: true,
            is_checked: true,
            ..cpu
        })
    }

    /// Every device that opens, the preferred back ends first. The others are reported on standard error.
    pub fn all() -> Vec<Self> {
        let found = DeviceKind::ALL.map(|kind| discover(kind).map_err(warn).unwrap_or_default());
        let started = found.iter().flatten().map(Found::start);
        started.filter_map(|own| own.map_err(warn).ok()).collect()
    }

    pub(super) fn cpu() -> Result<Self> {
        Self::numbered(DeviceKind::Cpu, 0)
    }

    /// The GPU that comes `turn` places after the first, going round. One that fails to start is
    /// reported, and the next is tried.
    pub(super) fn gpu_in_turn(turn: usize) -> Option<Self> {
        let gpus = gpus().map_err(warn).ok()?;
        let mut in_turn = (0..gpus.len()).map(|later| &gpus[(turn + later) % gpus.len()]);
        in_turn.find_map(|gpu| gpu.start().map_err(warn).ok())
    }

    fn gpu(number: usize) -> Result<Self> {
        let absent = || Error::NoDevice(format!("this machine has no GPU number {number}"));
        gpus()?.get(number).ok_or_else(absent)?.start()
    }

    fn numbered(kind: DeviceKind, number: usize) -> Result<Self> {
        let found = discover(kind)?;
        if let Some(device) = found.get(number) {
            return device.start();
        }
        let (built, needs) = match kind {
            DeviceKind::Cpu => (cfg!(feature = "cpu"), "a processor that LLVM knows"),
            DeviceKind::Cuda => (cfg!(feature = "cuda"), "an NVIDIA card and its driver"),
            DeviceKind::Hip => (cfg!(feature = "hip"), "an AMD card and ROCm"),
            DeviceKind::Wgpu => (cfg!(feature = "wgpu"), "a Vulkan, Metal or DirectX driver"),
        };
        let mask = std::env::var("CUDA_VISIBLE_DEVICES").ok();
        let mask = (mask.filter(|_| kind == DeviceKind::Cuda)).map_or(String::new(), |list| {
            format!(", and CUDA_VISIBLE_DEVICES is `{list}`")
        });
        Err(Error::NoDevice(match found.len() {
            _ if !built => {
                format!("this build has no {kind} back end: turn on the cargo feature `{kind}`")
            }
            0 => format!("no {kind} device was found: it needs {needs}{mask}"),
            count => format!(
                "there is no {kind}:{number}; the last is {kind}:{}{mask}",
                count - 1
            ),
        }))
    }
}

impl Found {
    fn is_software(&self) -> bool {
        matches!(&self.address, Some(cubecl::Device::Wgpu(own)) if own.kind == WgpuDeviceKind::Cpu)
    }

    fn start(&self) -> Result<Device> {
        let &Self { kind, number, .. } = self;
        let open = || match (kind, &self.address) {
            #[cfg(feature = "cpu")]
            (DeviceKind::Cpu, _) => Ok(Device::on(super::cpu::client(), kind)),
            #[cfg(all(feature = "cuda", not(target_os = "macos")))]
            (DeviceKind::Cuda, _) => super::cuda::start(number).map(|(client, state)| {
                let card = Card {
                    memory_bytes: state.free_bytes,
                    launch_factor: state.launch_factor,
                    ..Card::of(client.properties())
                };
                Device::on(client, kind).with_limits(|limits| *limits = Limits::of_card(&card))
            }),
            (_, Some(address)) => {
                let client = address.client();
                let card = Card {
                    is_software: self.is_software(),
                    ..Card::of(client.properties())
                };
                Ok(Device::on(client, kind).with_limits(|limits| *limits = Limits::of_card(&card)))
            }
            (_, None) => unreachable!("a back end that is not built finds no device"),
        };
        // CubeCL reports a driver that fails to start by panicking.
        let device = faults::catch_quietly(open).map_err(|reason| {
            Error::Device(format!("{kind}:{number} failed to start: {reason}"))
        })??;
        Ok(Device {
            number,
            is_software: self.is_software(),
            ..device
        })
    }
}

/// Says on standard error why a device is passed over, where no error can be returned.
pub(crate) fn warn(reason: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "note: {reason}");
}

/// The real GPUs of the first back end that has any, since wgpu lists CUDA's cards again. A broken
/// driver is an error only if no other has a GPU.
fn gpus() -> Result<Vec<Found>> {
    let mut failure = None;
    for kind in [DeviceKind::Cuda, DeviceKind::Hip, DeviceKind::Wgpu] {
        if kind == DeviceKind::Wgpu && !has_gpu_nodes() {
            continue;
        }
        let mut found = discover(kind).unwrap_or_else(|error| {
            failure = Some(error);
            Vec::new()
        });
        found.retain(|own| !own.is_software());
        if !found.is_empty() {
            failure.into_iter().for_each(warn);
            return Ok(found);
        }
    }
    failure.map_or(Ok(Vec::new()), Err)
}

/// One back end's devices, real GPUs first. No other back end's driver is loaded.
fn discover(kind: DeviceKind) -> Result<Vec<Found>> {
    let addresses = match kind {
        DeviceKind::Cpu => vec![None; cfg!(feature = "cpu").into()],
        #[cfg(all(feature = "cuda", not(target_os = "macos")))]
        DeviceKind::Cuda => vec![None; super::cuda::count()?],
        #[cfg(feature = "wgpu")]
        DeviceKind::Wgpu => (super::adapters::adapters().iter())
            .map(|adapter| Some(cubecl::Device::Wgpu(adapter.clone())))
            .collect(),
        DeviceKind::Hip => (cubecl::Device::enumerate(RuntimeId::Hip.stamp(DeviceId::new(0, 0))))
            .into_iter()
            .map(|id| Some(cubecl::Device::from_id(id)))
            .collect(),
        #[allow(
            unreachable_patterns,
            reason = "for the back ends that a build leaves out"
        )]
        _ => Vec::new(),
    };
    let found = |(number, address)| Found {
        kind,
        number,
        address,
    };
    Ok(addresses.into_iter().enumerate().map(found).collect())
}

/// Whether it is worth looking for one. NVIDIA's library without its nodes is a driver that has failed.
pub(super) fn may_have_gpu() -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the name ends in a zero, and the library is not used.
    if !has_gpu_nodes() {
        return !unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY) }.is_null();
    }
    true
}

/// False where Linux shows no GPU at all. Looking for Vulkan's drivers to learn the same takes longer
/// than a small search. NVIDIA's driver makes its nodes only at its first use.
fn has_gpu_nodes() -> bool {
    let signs = [
        "/dev/dri",
        "/dev/dxg",
        "/dev/kfd",
        "/dev/nvidiactl",
        "/dev/nvmap",
        "/dev/mali0",
        "/dev/kgsl-3d0",
        "/proc/driver/nvidia",
    ];
    !cfg!(target_os = "linux") || signs.iter().any(|sign| Path::new(sign).exists())
}
