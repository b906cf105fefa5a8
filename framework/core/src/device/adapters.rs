//! The wgpu adapters that this process may use.

use cubecl::device::{WgpuBackend, WgpuDevice, WgpuDeviceKind};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use wgpu::{Backends, DeviceType};

/// The best first. OpenGL is left out: its drivers may lack compute shaders, and may not say
/// whether they are software.
const APIS: [(Backends, WgpuBackend); 3] = [
    (Backends::VULKAN, WgpuBackend::Vulkan),
    (Backends::METAL, WgpuBackend::Metal),
    (Backends::DX12, WgpuBackend::Dx12),
];

/// Each maker's PCI number, and a variable by which a scheduler deals out its cards.
const MASKS: [(u32, &str); 4] = [
    (0x10de, "CUDA_VISIBLE_DEVICES"),
    (0x1002, "ROCR_VISIBLE_DEVICES"),
    (0x1002, "HIP_VISIBLE_DEVICES"),
    (0x8086, "ZE_AFFINITY_MASK"),
];

/// Those of the first API that has a GPU, or else of the first that has any. Discrete cards come
/// first, and software last.
pub(super) fn adapters() -> &'static [WgpuDevice] {
    // Vulkan's loader may crash if two threads make instances at once.
    static FOUND: OnceLock<Vec<WgpuDevice>> = OnceLock::new();
    FOUND.get_or_init(|| {
        let mut software = Vec::new();
        for (backends, api) in APIS {
            let kinds = allowed(&probe(backends), |name| std::env::var(name).ok());
            let has_gpu = kinds.iter().any(|kind| *kind != WgpuDeviceKind::Cpu);
            let found = Vec::from_iter(kinds.into_iter().map(|kind| WgpuDevice::new(kind).on(api)));
            if has_gpu {
                return found;
            } else if software.is_empty() {
                software = found;
            }
        }
        software
    })
}

/// Each adapter's maker and type.
fn probe(backends: Backends) -> Vec<(u32, DeviceType)> {
    if !wgpu::Instance::enabled_backend_features().contains(backends) {
        return Vec::new();
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let found = cubecl::future::block_on(instance.enumerate_adapters(backends));
    let described = found.iter().map(wgpu::Adapter::get_info);
    described.map(|own| (own.vendor, own.device_type)).collect()
}

/// Vulkan ignores the variables of [`MASKS`], and numbers cards in its own way. So a maker's cards
/// are used only if its variable is unset, or names them all.
fn allowed(
    adapters: &[(u32, DeviceType)],
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<WgpuDeviceKind> {
    let is_hidden = |maker: u32| {
        let cards = adapters.iter().filter(|own| own.0 == maker).count();
        let masks = MASKS.iter().filter(|mask| mask.0 == maker);
        (masks.filter_map(|mask| variable(mask.1))).any(|list| named_cards(&list, cards) < cards)
    };
    let types: [(_, fn(usize) -> _); 5] = [
        (DeviceType::DiscreteGpu, WgpuDeviceKind::DiscreteGpu),
        (DeviceType::IntegratedGpu, WgpuDeviceKind::IntegratedGpu),
        (DeviceType::VirtualGpu, WgpuDeviceKind::VirtualGpu),
        (DeviceType::Other, WgpuDeviceKind::Other),
        (DeviceType::Cpu, |_| WgpuDeviceKind::Cpu),
    ];
    let mut kinds = Vec::new();
    for (of_type, kind) in types {
        let own = adapters.iter().filter(|own| own.1 == of_type).enumerate();
        kinds.extend((own.filter(|(_, own)| !is_hidden(own.0))).map(|(number, _)| kind(number)));
    }
    // CubeCL reaches only the first software driver.
    kinds.dedup();
    kinds
}

/// How many whole cards a list names. As in CUDA, it ends at the first entry that is none.
fn named_cards(list: &str, cards: usize) -> usize {
    let is_card = |entry: &&str| {
        entry.starts_with("GPU-") || entry.parse().is_ok_and(|number: usize| number < cards)
    };
    BTreeSet::from_iter(list.split(',').map(str::trim).take_while(is_card)).len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use WgpuDeviceKind::{Cpu, DiscreteGpu};

    #[test]
    fn cards_that_a_scheduler_withholds_are_not_taken() {
        let card = |maker| (maker, DeviceType::DiscreteGpu);
        let node = [
            (0x10005, DeviceType::Cpu),
            card(0x10de),
            card(0x10de),
            card(0x1002),
        ];
        let with =
            |name: &str, list: &str| allowed(&node, |own| (own == name).then(|| list.into()));
        let all = [DiscreteGpu(0), DiscreteGpu(1), DiscreteGpu(2), Cpu];
        assert_eq!(with("NONE", ""), all);
        for list in ["0,1", "1, 0", "GPU-8932f937,GPU-d72c0ff1"] {
            assert_eq!(with("CUDA_VISIBLE_DEVICES", list), all, "{list}");
        }
        for list in [
            "",
            "-1",
            "NoDevFiles",
            "1",
            "0,0",
            "2,3",
            "0,-1,1",
            "MIG-1,MIG-2",
        ] {
            assert_eq!(with("CUDA_VISIBLE_DEVICES", list), all[2..], "{list}");
        }
        assert_eq!(with("ROCR_VISIBLE_DEVICES", "0"), all);
        assert_eq!(
            with("ROCR_VISIBLE_DEVICES", ""),
            [DiscreteGpu(0), DiscreteGpu(1), Cpu]
        );
    }
}
