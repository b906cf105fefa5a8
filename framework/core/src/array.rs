//! Typed arrays in a device's memory.

use crate::device::{MOST_POOLED_BYTES, host_bytes, no_host_room, reserve};
use crate::launch::{Items, Launch};
use crate::view::Layout;
use crate::{Arg, Buffer, Device, Element, Error, Real, Result, ViewArg, launch};
use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;
use ndarray::{ArrayRef, ArrayViewMut, Dimension, IntoDimension, Ix1};
use rayon::prelude::*;
use std::marker::PhantomData;

/// From this many values on, a conversion repays waking the other cores.
pub(crate) const PARALLEL_LEN: usize = 1 << 20;

/// Arrays take a whole number of the widest vectors, and at least one.
const PADDING_BYTES: usize = 64;
/// A device writes more bytes of zeros than this sooner than it is sent them.
const MOST_UPLOADED_ZEROS: usize = 1 << 18;
/// A `Vec` up to this size is copied: in the processor's caches, aligned vectors load faster.
const MOST_REALIGNED_BYTES: usize = 4 << 20;

/// words[i] = 0
#[cube(launch)]
fn clear<N: Size>(items: Items, words: &mut Buffer<Vector<u32, N>>) {
    for i in items.start()..items.end() {
        words[i] = Vector::zeroed();
    }
}

/// An array in a device's memory, in row-major order, with its element type and rank in its type.
///
/// A kernel sees it as a flat [`Buffer`](crate::Buffer), or as a [`View`](crate::View) with its shape.
///
/// ```
/// use scicube_core::{Device, DeviceArray, ndarray::array};
///
/// # fn main() -> scicube_core::Result<()> {
/// let host = array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
/// let transposed = DeviceArray::from_ndarray(&Device::auto()?, &host.t())?;
/// assert_eq!(transposed.shape(), [3, 2]);
/// assert_eq!(transposed.to_f64()?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
/// # Ok(())
/// # }
/// ```
pub struct DeviceArray<T: Element, D: Dimension = Ix1> {
    device: Device,
    handle: Handle,
    shape: D,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Element, D: Dimension> DeviceArray<T, D> {
    /// An array with arbitrary contents, for a kernel to fill.
    pub fn uninit(device: &Device, shape: impl IntoDimension<Dim = D>) -> Result<Self> {
        Self::allocate(device, shape.into_dimension(), |size| {
            if !device.poisoned {
                return Ok(None);
            }
            let mut bytes = host_bytes(size).ok_or_else(|| no_host_room(size))?;
            bytes.fill(0xff);
            Ok(Some(bytes))
        })
    }

    /// An array of zeros.
    pub fn zeros(device: &Device, shape: impl IntoDimension<Dim = D>) -> Result<Self> {
        // A CPU copies a pool's worth of zeros in about the time that it takes to compile a kernel.
        let most_uploaded = match device.limits().cooperative {
            true => MOST_UPLOADED_ZEROS,
            false => MOST_POOLED_BYTES,
        };
        Self::zeros_uploading(device, shape.into_dimension(), most_uploaded)
    }

    /// The same, for an array that is made often enough to repay compiling a kernel.
    pub(crate) fn cleared(device: &Device, shape: impl IntoDimension<Dim = D>) -> Result<Self> {
        Self::zeros_uploading(device, shape.into_dimension(), MOST_UPLOADED_ZEROS)
    }

    fn zeros_uploading(device: &Device, shape: D, most_bytes: usize) -> Result<Self> {
        if (shape.size_checked()).is_some_and(|len| len <= most_bytes / size_of::<T>()) {
            return Self::filled_by(device, shape, bytemuck::fill_zeroes);
        }
        let array = Self::uninit(device, shape)?;
        let words = array.bytes / size_of::<u32>();
        // A GPU's widest store is of four words.
        let lanes = device.limits().lanes::<u32>().max(4);
        launch!(
            Launch::items(words / lanes),
            device,
            clear[lanes](Arg::new(array.handle.clone(), words))
        )?;
        Ok(array)
    }

    /// A copy of a host array of any layout.
    pub fn from_ndarray(device: &Device, array: &ArrayRef<T, D>) -> Result<Self> {
        Self::filled_by(device, array.raw_dim(), |values| {
            ArrayViewMut::from_shape(array.raw_dim(), values)
                .expect("a value for each element")
                .assign(array)
        })
    }

    /// The elements that `fill` writes, in row-major order. It must write them all. On a CPU, it is
    /// given the array's own memory, and on CUDA the memory that the card copies from.
    pub fn filled_by(
        device: &Device,
        shape: impl IntoDimension<Dim = D>,
        fill: impl FnOnce(&mut [T]),
    ) -> Result<Self> {
        let shape = shape.into_dimension();
        Self::allocate(device, shape.clone(), |size| {
            let mut bytes = device.upload_bytes(size)?;
            let (values, padding) = bytes.split_at_mut(shape.size() * size_of::<T>());
            fill(bytemuck::cast_slice_mut(values));
            padding.fill(0);
            Ok(Some(bytes))
        })
    }

    /// `contents` is given the size in bytes, with its padding.
    fn allocate(
        device: &Device,
        shape: D,
        contents: impl FnOnce(usize) -> Result<Option<Bytes>>,
    ) -> Result<Self> {
        if !device.has::<T>() {
            return Err(Error::Device(format!(
                "{device} cannot store {}",
                T::type_name()
            )));
        }
        device.note_array_of::<T>();
        let most = device.limits().buffer_bytes;
        let bytes = (shape.size_checked())
            .and_then(|len| len.max(1).checked_mul(size_of::<T>())?.checked_next_multiple_of(PADDING_BYTES))
            .filter(|&bytes| bytes <= most)
            .ok_or_else(|| {
                Error::Device(format!(
                    "an array of {} with shape {:?} is larger than the {most} bytes that {device} allows",
                    T::type_name(),
                    shape.slice(),
                ))
            })?;
        Ok(Self {
            handle: device.allocate(bytes, || contents(bytes))?,
            device: device.clone(),
            shape,
            bytes,
            element: PhantomData,
        })
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.shape.slice()
    }

    pub(crate) fn raw_shape(&self) -> D {
        self.shape.clone()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.size()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The array as a launch's argument for a [`Buffer`](crate::Buffer), mutable or not.
    pub fn arg(&self) -> Arg<T> {
        Arg::new(self.handle.clone(), self.len())
    }

    /// The array as a launch's argument for a [`View`](crate::View) of its own rank. If the view's
    /// values are vectors, complex numbers or records, their numbers lie along the last axis.
    pub fn view<const RANK: usize>(&self) -> ViewArg<T, RANK>
    where
        [usize; RANK]: IntoDimension<Dim = D>,
    {
        let shape = std::array::from_fn(|axis| self.shape[axis]);
        ViewArg::new(self.arg(), shape, Layout::Numbers)
    }

    /// The start of the array as a [`View`](crate::View) of any shape, counted in the view's values.
    /// A launch fails if the array is too short for it.
    pub fn view_as<const RANK: usize>(&self, shape: [usize; RANK]) -> ViewArg<T, RANK> {
        ViewArg::new(self.arg(), shape, Layout::Values)
    }

    /// The same elements in another shape of the same size.
    pub fn into_shape<E: IntoDimension>(mut self, shape: E) -> Result<DeviceArray<T, E::Dim>> {
        let shape = shape.into_dimension();
        if shape.size_checked() != Some(self.len()) {
            return Err(Error::input(format!(
                "{} elements do not have the shape {:?}",
                self.len(),
                shape.slice()
            )));
        }
        Ok(DeviceArray {
            device: self.device.clone(),
            handle: self.handle.clone(),
            shape,
            bytes: std::mem::take(&mut self.bytes),
            element: PhantomData,
        })
    }

    /// Waits for the kernels that write it and lends its elements to `read`, without a further
    /// copy. A kernel that failed to compile or to run gives an error here.
    pub fn read<R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        self.begin_read()?.read(read)
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Its elements on the host, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut copy = Vec::new();
        reserve(&mut copy, self.len())?;
        self.read(|values| copy.extend_from_slice(values))?;
        Ok(copy)
    }

    /// A copy on the host.
    pub fn to_ndarray(&self) -> Result<ndarray::Array<T, D>> {
        ndarray::Array::from_shape_vec(self.shape.clone(), self.to_vec()?)
            .map_err(|error| self.device.failure(error))
    }
}

impl<T: Element> DeviceArray<T> {
    /// A copy of a slice.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        Self::filled_by(device, Ix1(values.len()), |copy| {
            copy.copy_from_slice(values)
        })
    }

    /// The same values. On a CPU, a large `Vec` becomes the array with no copy.
    pub fn from_vec(device: &Device, mut values: Vec<T>) -> Result<Self> {
        if size_of_val(&values[..]) <= MOST_REALIGNED_BYTES {
            return Self::from_slice(device, &values);
        }
        Self::allocate(device, Ix1(values.len()), |size| {
            let len = size / size_of::<T>();
            reserve(&mut values, len)?;
            values.resize(len, T::zeroed());
            Ok(Some(Bytes::from_elems(values)))
        })
    }

    /// The first `len` elements at most, in the same memory.
    pub(crate) fn truncated(mut self, len: usize) -> Self {
        self.shape = Ix1(len.min(self.len()));
        self
    }
}

impl<F: Real> DeviceArray<F> {
    /// The nearest values in `F`.
    pub fn from_f64(device: &Device, values: impl IntoIterator<Item = f64>) -> Result<Self> {
        let values = values.into_iter();
        let (len, most) = values.size_hint();
        if most == Some(len) {
            return Self::filled_by(device, Ix1(len), |narrowed| {
                (narrowed.iter_mut().zip(values)).for_each(|(to, from)| *to = F::narrow(from))
            });
        }
        let mut narrowed = Vec::new();
        reserve(&mut narrowed, len)?;
        narrowed.extend(values.map(F::narrow));
        Self::from_vec(device, narrowed)
    }
}

impl<F: Real, D: Dimension> DeviceArray<F, D> {
    /// Its elements on the host in f64, in row-major order.
    pub fn to_f64(&self) -> Result<Vec<f64>> {
        let mut copy = Vec::new();
        reserve(&mut copy, self.len())?;
        self.read(|values| match values.len() < PARALLEL_LEN {
            true => copy.extend(values.iter().map(|value| value.widen())),
            // `par_extend` would not convert in vectors.
            false => {
                (copy.spare_capacity_mut().par_iter_mut().zip(values))
                    .for_each(|(to, from)| _ = to.write(from.widen()));
                // SAFETY: there was room for all the values, and each is written.
                unsafe { copy.set_len(values.len()) };
            }
        })?;
        Ok(copy)
    }
}

impl<T: Element, D: Dimension> Drop for DeviceArray<T, D> {
    fn drop(&mut self) {
        self.device.memory.release(self.bytes);
    }
}

/// Rows of different lengths, end to end: row `r` is `values[offsets[r]..offsets[r + 1]]`.
pub struct Ragged<T: Element> {
    values: DeviceArray<T>,
    offsets: DeviceArray<u32>,
    host_offsets: Vec<u32>,
}

impl<T: Element> Ragged<T> {
    /// A copy of the rows.
    pub fn from_rows(device: &Device, rows: &[impl AsRef<[T]>]) -> Result<Self> {
        let lengths = rows.iter().map(|row| row.as_ref().len());
        let shape = Ix1(lengths.clone().sum());
        let values = DeviceArray::filled_by(device, shape, |mut values| {
            for row in rows.iter().map(AsRef::as_ref) {
                let place = values.split_off_mut(..row.len());
                place.expect("room for each row").copy_from_slice(row);
            }
        })?;
        Self::new(values, lengths)
    }

    /// Divides values that are already on a device into rows of these lengths.
    pub fn new(values: DeviceArray<T>, lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut total = 0usize;
        let mut host_offsets = vec![0];
        for length in lengths {
            total = total.saturating_add(length);
            host_offsets.push(total as u32);
        }
        if total != values.len() {
            return Err(Error::input(format!(
                "the rows' lengths add up to {total}, but there are {} values",
                values.len()
            )));
        }
        let offsets = DeviceArray::from_slice(values.device(), &host_offsets)?;
        Ok(Self {
            values,
            offsets,
            host_offsets,
        })
    }

    /// All rows, end to end.
    pub fn values(&self) -> &DeviceArray<T> {
        &self.values
    }

    /// Where each row starts, then where the last one ends.
    pub fn offsets(&self) -> &DeviceArray<u32> {
        &self.offsets
    }

    /// The length of each row.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.host_offsets
            .windows(2)
            .map(|ends| (ends[1] - ends[0]) as usize)
    }

    /// The rows on the host.
    pub fn to_rows(&self) -> Result<Vec<Vec<T>>> {
        self.values.read(|values| {
            let row = |ends: &[u32]| values[ends[0] as usize..ends[1] as usize].to_vec();
            self.host_offsets.windows(2).map(row).collect()
        })
    }
}
