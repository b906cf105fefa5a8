//! Host memory for an array's contents.
//!
//! Fresh memory costs a page fault for every 4 KiB, which takes longer than filling it. So large
//! blocks are kept for the next array.

use cubecl::bytes::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};
use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
const PAGE_BYTES: usize = 4096;
/// Smaller blocks are left to the allocator, which reuses them well.
const LEAST_KEPT_BYTES: usize = 64 << 10;
/// Unused blocks beyond this much are freed before a new one is taken.
const MOST_SPARE_BYTES: usize = 256 << 20;

/// Unused blocks, the oldest first.
fn spare() -> MutexGuard<'static, Vec<Box<[u8]>>> {
    static SPARE: Mutex<Vec<Box<[u8]>>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Block {
    storage: Box<[u8]>,
    start: usize,
}

/// So many aligned bytes with arbitrary contents, or `None` if the host has no room.
pub(crate) fn host_bytes(len: usize) -> Option<Bytes> {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    let (storage, stagger) = if len < LEAST_KEPT_BYTES {
        (fresh(len + ALIGNMENT)?, 0)
    } else {
        let room = len.checked_add(PAGE_BYTES)?;
        // Arrays that all start a page would compete for the same few lines of the cache.
        let stagger = TAKEN.fetch_add(5 * ALIGNMENT, Relaxed) % PAGE_BYTES;
        (reused(room).or_else(|| fresh(room))?, stagger)
    };
    let start = storage.as_ptr().align_offset(ALIGNMENT) + stagger;
    // SAFETY: the storage has `len` initialised bytes after `start`.
    Some(unsafe { Bytes::from_controller(Box::new(Block { storage, start }), len) })
}

fn reused(len: usize) -> Option<Box<[u8]>> {
    let mut spare = spare();
    let fits = |block: &[u8]| block.len() >= len && block.len() / 2 <= len;
    if let Some(latest) = spare.iter().rposition(|block| fits(block)) {
        return Some(spare.remove(latest));
    }
    let mut total: usize = spare.iter().map(|block| block.len()).sum();
    while total > MOST_SPARE_BYTES {
        total -= spare.remove(0).len();
    }
    None
}

fn fresh(len: usize) -> Option<Box<[u8]>> {
    let allocate = || bytemuck::try_zeroed_slice_box::<u8>(len).ok();
    let storage = allocate().or_else(|| {
        spare().clear();
        allocate()
    })?;
    advise_huge_pages(storage.as_ptr(), len);
    Some(storage)
}

/// For a large allocation of so many bytes that is about to be filled.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn advise_huge_pages(start: *const u8, len: usize) {
    #[cfg(target_os = "linux")]
    if len >= 4 << 20 {
        let skipped = start.align_offset(PAGE_BYTES);
        let pages = start.wrapping_add(skipped).cast_mut().cast();
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(pages, len - skipped, libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let kept = LEAST_KEPT_BYTES + PAGE_BYTES..=super::MOST_POOLED_BYTES + PAGE_BYTES;
        if kept.contains(&self.storage.len()) {
            spare().push(mem::take(&mut self.storage));
        }
    }
}

impl AllocationController for Block {
    fn alloc_align(&self) -> usize {
        ALIGNMENT
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Native
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        // SAFETY: the two types have one layout.
        Ok(unsafe { &*(&raw const self.storage[self.start..] as *const _) })
    }

    unsafe fn memory_mut(
        &mut self,
        _: AccessPolicy,
    ) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        // SAFETY: the two types have one layout, and the caller writes only initialised bytes.
        Ok(unsafe { &mut *(&raw mut self.storage[self.start..] as *mut _) })
    }
}

/// Stands for `len` bytes that are not written yet. It has no memory, and copying it does nothing.
pub(super) fn placeholder(len: usize) -> Bytes {
    // SAFETY: every access is refused.
    unsafe { Bytes::from_controller(Box::new(Placeholder), len) }
}

struct Placeholder;

impl AllocationController for Placeholder {
    fn alloc_align(&self) -> usize {
        ALIGNMENT
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Other
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        Err(AccessError::WouldCopy)
    }

    unsafe fn memory_mut(
        &mut self,
        _: AccessPolicy,
    ) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        Err(AccessError::WouldCopy)
    }

    unsafe fn copy_into(&self, _: &mut [u8]) {}
}
