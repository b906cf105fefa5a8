//! Typed arrays in a device's memory.

use crate::launch::{Items, Launch};
use crate::{Arg, Buffer, Device, Error, Real, Result, launch};
use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;
use ndarray::{ArrayRef, Dimension, IntoDimension, Ix1};
use std::marker::PhantomData;

/// A number that a [`DeviceArray`] can hold: a [`Real`], or an integer of 32 or 64 bits.
pub trait Element: Numeric + CubeElement + CubePrimitive<Scalar = Self> {
    /// The type in which sums are kept: f32 for the half types, else the type itself.
    type Sum: Element<Sum = Self::Sum>;
}

macro_rules! integers {
    ($($T:ty),+) => {$(
        impl Element for $T {
            type Sum = Self;
        }
    )+};
}

integers!(i32, i64, u32, u64);

/// Arrays take a whole number of the widest vectors, and at least one.
const PADDING_BYTES: usize = 64;
/// CubeCL sizes every page of its pool to the largest array that it has held, so larger ones stay out of it.
const MOST_POOLED_BYTES: usize = 128 << 20;
/// A GPU writes more zeros than this sooner than it is sent them.
const MOST_UPLOADED_ZEROS: usize = 1 << 16;

/// words[i] = 0
#[cube(launch)]
fn clear(items: Items, words: &mut Buffer<u32>) {
    for i in items.start()..items.end() {
        words[i] = 0;
    }
}

/// An array in a device's memory, in row-major order, with its element type and rank in its type.
///
/// A kernel sees it as a flat [`Buffer`](crate::Buffer).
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
        Self::allocate(device, shape.into_dimension(), |bytes| {
            match device.poisoned {
                true => device
                    .client()
                    .create(Bytes::from_elems(vec![0xffu8; bytes])),
                false => device.client().empty(bytes),
            }
        })
    }

    /// An array of zeros.
    pub fn zeros(device: &Device, shape: impl IntoDimension<Dim = D>) -> Result<Self> {
        let shape = shape.into_dimension();
        let is_small = shape
            .size_checked()
            .is_some_and(|len| len <= MOST_UPLOADED_ZEROS);
        if is_small || !device.limits().cooperative {
            return Self::upload(device, shape, &[]);
        }
        let array = Self::uninit(device, shape)?;
        let words = array.bytes / size_of::<u32>();
        launch!(
            Launch::items(words),
            device,
            clear(Arg::new(array.handle.clone(), words))
        )?;
        Ok(array)
    }

    /// A copy of a host array of any layout.
    pub fn from_ndarray(device: &Device, array: &ArrayRef<T, D>) -> Result<Self> {
        match array.as_slice() {
            Some(values) => Self::upload(device, array.raw_dim(), values),
            None => Self::upload(
                device,
                array.raw_dim(),
                &Vec::from_iter(array.iter().copied()),
            ),
        }
    }

    fn upload(device: &Device, shape: D, values: &[T]) -> Result<Self> {
        Self::allocate(device, shape, |bytes| {
            let mut padded = Vec::with_capacity(bytes / size_of::<T>());
            padded.extend_from_slice(values);
            padded.resize(bytes / size_of::<T>(), T::zeroed());
            device.client().create(Bytes::from_elems(padded))
        })
    }

    fn allocate(
        device: &Device,
        shape: D,
        create: impl FnOnce(usize) -> Handle + Send,
    ) -> Result<Self> {
        if !device.has::<T>() {
            return Err(Error::Device(format!(
                "{device} cannot store {}",
                T::type_name()
            )));
        }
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
        let memory = device.limits().memory_bytes;
        if !device.memory.take(bytes, memory) {
            return Err(Error::Device(format!(
                "{device} has {memory} bytes of memory, and no room left for an array of {bytes}"
            )));
        }
        Ok(Self {
            device: device.clone(),
            handle: if bytes > MOST_POOLED_BYTES {
                device.client().memory_dedicated_allocation(bytes, create)
            } else {
                create(bytes)
            },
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

    /// Waits for the kernels that write it and lends its elements to `read`, without a further
    /// copy. A kernel that failed to compile or to run gives an error here.
    pub fn read<R>(&self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        let client = self.device.client();
        let bytes = client
            .read_one(self.handle.clone())
            .map_err(|error| self.device.failure(error))?;
        self.device.check_faults()?;
        let bytes = &bytes[..self.len() * size_of::<T>()];
        Ok(match bytemuck::try_cast_slice(bytes) {
            Ok(values) => read(values),
            Err(_) => read(&Vec::from_iter(
                bytes
                    .chunks(size_of::<T>())
                    .map(bytemuck::pod_read_unaligned),
            )),
        })
    }

    /// Its elements on the host, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read(<[T]>::to_vec)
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
        Self::upload(device, Ix1(values.len()), values)
    }

    /// The same values, without a further copy on the host.
    pub fn from_vec(device: &Device, mut values: Vec<T>) -> Result<Self> {
        Self::allocate(device, Ix1(values.len()), |bytes| {
            values.reserve_exact(bytes / size_of::<T>() - values.len());
            values.resize(bytes / size_of::<T>(), T::zeroed());
            device.client().create(Bytes::from_elems(values))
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
        Self::from_vec(device, values.into_iter().map(F::narrow).collect())
    }
}

impl<F: Real, D: Dimension> DeviceArray<F, D> {
    /// Its elements on the host in f64, in row-major order.
    pub fn to_f64(&self) -> Result<Vec<f64>> {
        self.read(|values| values.iter().map(|value| value.widen()).collect())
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
        let values: Vec<T> = rows.iter().flat_map(|row| row.as_ref()).copied().collect();
        let lengths = rows.iter().map(|row| row.as_ref().len());
        Self::new(DeviceArray::from_slice(device, &values)?, lengths)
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
