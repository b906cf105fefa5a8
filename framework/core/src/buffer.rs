//! A [`DeviceArray`](crate::DeviceArray) as a kernel sees it.

use crate::device::check_bindable;
use crate::{Element, checked};
use cubecl::prelude::*;
use cubecl::server::Handle;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// A kernel's parameter that takes a [`DeviceArray`](crate::DeviceArray) of any rank, flattened.
///
/// `C` is the array's element type, or a `Vector` or an `Atomic` of it. A buffer is indexed like
/// a slice, and can be passed to a `#[cube]` function that takes one. That slice is padded to
/// whole vectors, so only the buffer's own [`len`](Buffer::len) is the array's.
///
/// An array of another element type does not compile:
///
/// ```compile_fail,E0308
/// use scicube_core::prelude::*;
///
/// #[cube(launch)]
/// fn clear<F: Real>(items: Items, out: &mut Buffer<F>) {
///     out[items.start()] = F::from_int(0);
/// }
///
/// fn mistaken(out: &DeviceArray<f32>) -> scicube_core::Result<()> {
///     launch!(Launch::items(1), out.device(), clear::<f64>(out.arg()))
/// }
/// ```
#[derive(CubeType)]
pub struct Buffer<C: CubePrimitive> {
    padded: Box<[C]>,
    len: usize,
}

#[cube]
impl<C: CubePrimitive> Buffer<C> {
    /// The number of elements in the array: scalars, even where `C` is a vector.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the array has no elements. Its padded slice may have some all the same.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// What a launch passes for a [`Buffer`] of `T`: see [`DeviceArray::arg`](crate::DeviceArray::arg).
pub struct Arg<T> {
    handle: Handle,
    pub(crate) len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Arg<T> {
    /// The allocation must hold `len` elements.
    pub(crate) fn new(handle: Handle, len: usize) -> Self {
        Self {
            handle,
            len,
            element: PhantomData,
        }
    }

    /// The same bits, for a buffer of another type.
    pub fn reinterpret<U: Element>(self) -> Arg<U> {
        Arg::new(self.handle, self.len * size_of::<T>() / size_of::<U>())
    }
}

impl<T> Arg<T> {
    /// For a CubeCL kernel that takes a plain slice, whose element type nothing checks.
    pub fn untyped(self) -> BufferArg {
        check_bindable(&self.handle);
        // SAFETY: the allocation holds `len` elements, and CubeCL bounds a kernel by its size.
        unsafe { BufferArg::from_raw_parts(self.handle, self.len) }
    }
}

impl<C: CubePrimitive> LaunchArg for Buffer<C> {
    type RuntimeArg = Arg<C::Scalar>;
    type CompilationArg = BufferCompilationArg;

    fn register(arg: Self::RuntimeArg, launcher: &mut KernelLauncher) -> BufferCompilationArg {
        <usize as LaunchArg>::register(arg.len, launcher);
        <[C]>::register(arg.untyped(), launcher)
    }

    fn expand(arg: &BufferCompilationArg, builder: &mut KernelBuilder) -> BufferExpand<C> {
        let len = usize::expand(&(), builder);
        let padded = <Box<[C]>>::expand(arg, builder);
        checked::note_len(builder, &padded, len);
        BufferExpand { len, padded }
    }
}

impl<C: CubePrimitive> Deref for Buffer<C> {
    type Target = [C];

    fn deref(&self) -> &[C] {
        &self.padded
    }
}

impl<C: CubePrimitive> DerefMut for Buffer<C> {
    fn deref_mut(&mut self) -> &mut [C] {
        &mut self.padded
    }
}

impl<C: CubePrimitive> Deref for BufferExpand<C> {
    type Target = NativeExpand<[C]>;

    fn deref(&self) -> &Self::Target {
        &self.padded
    }
}

impl<C: CubePrimitive> DerefMut for BufferExpand<C> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.padded
    }
}

impl<'a, C: CubePrimitive> From<&'a BufferExpand<C>> for &'a NativeExpand<[C]> {
    fn from(buffer: &'a BufferExpand<C>) -> Self {
        buffer
    }
}

impl<'a, C: CubePrimitive> From<&'a mut BufferExpand<C>> for &'a mut NativeExpand<[C]> {
    fn from(buffer: &'a mut BufferExpand<C>) -> Self {
        buffer
    }
}
