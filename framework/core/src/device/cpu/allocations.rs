//! The memory behind the handles.

use crate::device::block::host_bytes;
use cubecl::bytes::{AllocationProperty, Bytes};
use cubecl::server::{BufferBinding, IoError, ServerError};
use cubecl_environment::backtrace::BackTrace;
use cubecl_server::memory_management::{ManagedMemoryHandle, ManagedMemoryId};
use std::collections::BTreeMap;

/// With more arrays than this, looking for dropped ones at every small allocation would take long.
const FEW_ARRAYS: usize = 256;

#[derive(Default)]
pub(super) struct Allocations {
    all: BTreeMap<ManagedMemoryId, Allocation>,
    /// The bytes taken since dropped arrays were last freed.
    taken: usize,
}

struct Allocation {
    handle: ManagedMemoryHandle,
    size: usize,
    /// Taken at the first use, when the arrays of earlier launches can be reused.
    contents: Option<Contents>,
    /// Why a launch did not write it.
    failure: Option<ServerError>,
}

struct Contents {
    shared: Bytes,
    address: usize,
}

impl Contents {
    fn new(mut bytes: Bytes) -> Self {
        let address = bytes.as_mut_ptr().expose_provenance();
        let shared = bytes.shared();
        Self { shared, address }
    }
}

impl Allocations {
    pub fn declare(&mut self, handle: ManagedMemoryHandle, size: usize) {
        let id = handle.clone().binding().id();
        let allocation = Allocation {
            handle,
            size,
            contents: None,
            failure: None,
        };
        self.all.insert(id, allocation);
    }

    pub fn free_dropped(&mut self) {
        self.all.retain(|_, array| !array.handle.is_free());
        self.taken = 0;
    }

    fn make_room(&mut self, size: usize) {
        self.taken += size.max(1024);
        if self.all.len() <= FEW_ARRAYS || self.taken >= self.all.len() * 1024 {
            self.free_dropped();
        }
    }

    fn get(&mut self, buffer: &BufferBinding) -> &mut Allocation {
        (self.all.get_mut(&buffer.memory.id())).expect("a client declares its handles")
    }

    fn contents(&mut self, buffer: &BufferBinding) -> Result<&Contents, ServerError> {
        let size = self.get(buffer).size;
        if self.get(buffer).contents.is_none() {
            self.make_room(size);
            self.get(buffer).contents = host_bytes(size).map(Contents::new);
        }
        self.get(buffer).contents.as_ref().ok_or_else(|| {
            let (size, backtrace) = (size as u64, BackTrace::capture());
            IoError::OutOfMemory { size, backtrace }.into()
        })
    }

    /// Where the buffer starts. It stays valid while its binding lives.
    pub fn address(&mut self, buffer: &BufferBinding) -> Result<*mut u8, ServerError> {
        let address = self.contents(buffer)?.address + buffer.range().start as usize;
        Ok(std::ptr::with_exposed_provenance_mut(address))
    }

    /// Fails if the buffer has no memory, or a launch failed to write it.
    pub fn check(&mut self, buffer: &BufferBinding) -> Result<(), ServerError> {
        self.contents(buffer)?;
        self.get(buffer).failure.clone().map_or(Ok(()), Err)
    }

    pub fn fail(&mut self, buffer: &BufferBinding, failure: &ServerError) {
        self.get(buffer).failure = Some(failure.clone());
    }

    /// The buffer's bytes, not copied.
    pub fn read(&mut self, buffer: &BufferBinding) -> Result<Bytes, ServerError> {
        self.check(buffer)?;
        let range = buffer.range();
        let view = (self.contents(buffer)?.shared).view(range.start as usize, range.end as usize);
        Ok(view.expect("a buffer lies within its allocation"))
    }

    /// A new array's first contents become its memory, with no copy.
    pub fn write(&mut self, buffer: &BufferBinding, mut data: Bytes) -> Result<(), ServerError> {
        let allocation = self.get(buffer);
        if data.len() >= buffer.size_in_used() as usize && buffer.size_in_used() == buffer.size {
            allocation.failure = None;
        }
        let is_whole = data.len() == allocation.size && buffer.range().start == 0;
        let is_plain = matches!(data.property(), AllocationProperty::Native);
        // Vectors may lie anywhere, but an atomic must be aligned.
        if is_whole
            && is_plain
            && allocation.contents.is_none()
            && data.as_mut_ptr().cast::<u64>().is_aligned()
        {
            let size = data.len();
            allocation.contents = Some(Contents::new(data));
            self.make_room(size);
            return Ok(());
        }
        let len = data.len().min(buffer.size_in_used() as usize);
        // SAFETY: the buffer holds `len` bytes, and no kernel is running.
        unsafe { self.address(buffer)?.copy_from(data.as_ptr(), len) };
        Ok(())
    }
}
