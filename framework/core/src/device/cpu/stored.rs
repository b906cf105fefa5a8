//! A compiled kernel as the cache holds it.

use crate::KernelCache;
use cubecl_common::hash::StableHasher;
use cubecl_llvm::{KernelRequirements, PlironEngine, SharedMemories, SharedMemoryBlock};
use cubecl_server::{id::KernelId, kernel::BufferIOAttr};
use serde::{Deserialize, Serialize};

/// What precedes the object code.
#[derive(Serialize, Deserialize)]
struct Header {
    symbol: String,
    has_barriers: bool,
    first_shared_slot: usize,
    /// Sizes and alignments.
    shared: Vec<(usize, usize)>,
    io: Vec<BufferIOAttr>,
}

/// One kernel's place in the cache.
pub(super) struct Entry {
    cache: &'static KernelCache,
    key: u128,
}

fn key(kernel: &KernelId, target: &str) -> u128 {
    // The text too, since an argument's `Hash` may leave out a field.
    StableHasher::hash_one(&(kernel, kernel.stable_format(), target))
}

impl Entry {
    pub fn of(kernel: &KernelId, target: &str) -> Option<Self> {
        Some(Self {
            cache: KernelCache::get().ok()?,
            key: key(kernel, target),
        })
    }

    pub fn load(&self) -> Option<PlironEngine> {
        let stored = self.cache.read(self.key)?;
        let mut rest = &stored[..];
        let header: Header = ciborium::from_reader(&mut rest).ok()?;
        let block = |&(size, align)| SharedMemoryBlock { size, align };
        let needs = KernelRequirements {
            needs_parallelism: header.has_barriers,
            shared_memories: SharedMemories {
                base: header.first_shared_slot,
                blocks: header.shared.iter().map(block).collect(),
            },
        };
        PlironEngine::from_object(rest, &header.symbol, needs, header.io).ok()
    }

    pub fn store(&self, engine: &PlironEngine, symbol: String, object: &[u8]) {
        let needs = engine.requirements();
        let blocks = needs.shared_memories.blocks.iter();
        let header = Header {
            symbol,
            has_barriers: needs.needs_parallelism,
            first_shared_slot: needs.shared_memories.base,
            shared: blocks.map(|block| (block.size, block.align)).collect(),
            io: engine.buffer_io().to_vec(),
        };
        let mut stored = Vec::new();
        if ciborium::into_writer(&header, &mut stored).is_ok() {
            stored.extend_from_slice(object);
            self.cache.write(self.key, &stored);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_processor_has_other_entries() {
        let kernel = KernelId::new::<()>().info(1);
        assert_ne!(key(&kernel, "znver3"), key(&kernel, "znver4"));
        assert_ne!(
            key(&kernel, "znver3"),
            key(&kernel.clone().info(2), "znver3")
        );
    }

    #[test]
    fn a_processor_is_described_by_its_model_and_features() {
        let device = crate::Device::open("cpu".parse().unwrap()).unwrap();
        let description =
            super::super::kernel::Target::of(device.client().properties()).description;
        let (model, features) = cubecl_llvm::host_cpu_target();
        let features = format!("{:032x}", StableHasher::hash_one(&features));
        assert!(description.contains(&model) && description.contains(&features));
    }
}
