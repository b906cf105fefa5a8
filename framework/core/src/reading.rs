//! A copy to the host that goes on while the host does other work.

use crate::{Device, DeviceArray, DeviceKind, Element, Result};
use cubecl::bytes::Bytes;
use cubecl::future::DynFut;
use cubecl::prelude::Client;
use cubecl::server::{Handle, ServerError};
use ndarray::Dimension;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::task::{Context, Poll, Waker};

/// An array's elements on their way to the host, from [`DeviceArray::begin_read`].
pub struct Reading<T> {
    device: Device,
    copy: Transfer,
    len: usize,
    element: PhantomData<T>,
}

enum Transfer {
    Queued(DynFut<Result<Vec<Bytes>, ServerError>>),
    Done(Bytes),
}

/// CubeCL queues the copy as it makes the future, and blocks when that is polled. The future borrows
/// the client, so both go into another, which is run up to that point.
fn queue(client: Client, handle: Handle) -> DynFut<Result<Vec<Bytes>, ServerError>> {
    let mut copy: DynFut<_> = Box::pin(async move {
        let queued = client.read_async(vec![handle]);
        let mut pause = [Poll::Pending].into_iter();
        poll_fn(|_| pause.next().unwrap_or(Poll::Ready(()))).await;
        queued.await
    });
    let _ = copy.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    copy
}

impl<T: Element, D: Dimension> DeviceArray<T, D> {
    /// Queues a copy to the host behind the kernels launched so far, and starts them. Kernels that are
    /// launched later do not delay it, so the host can work on one batch while the device does the next.
    ///
    /// Only CUDA and HIP return at once. Other devices wait here.
    pub fn begin_read(&self) -> Result<Reading<T>> {
        let (device, handle) = (self.device(), self.handle());
        let can_overlap = matches!(device.kind(), DeviceKind::Cuda | DeviceKind::Hip);
        let copy = match can_overlap && !device.is_profiling() {
            true => Transfer::Queued(queue(device.client().clone(), handle)),
            false => {
                Transfer::Done(device.timing_transfer(handle.size_in_used() as usize, || {
                    device.wait(|client| client.read_one(handle))
                })?)
            }
        };
        Ok(Reading {
            device: device.clone(),
            copy,
            len: self.len(),
            element: PhantomData,
        })
    }
}

impl<T: Element> Reading<T> {
    /// Waits for the elements and lends them to `read`. A kernel that failed gives an error here.
    pub fn read<R>(self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        let bytes = match self.copy {
            Transfer::Queued(copy) => {
                (self.device.wait(|_| cubecl::future::block_on(copy))?).remove(0)
            }
            Transfer::Done(bytes) => bytes,
        };
        let bytes = &bytes[..self.len * size_of::<T>()];
        Ok(match bytemuck::try_cast_slice(bytes) {
            Ok(values) => read(values),
            Err(_) => read(&Vec::from_iter(
                bytes
                    .chunks(size_of::<T>())
                    .map(bytemuck::pod_read_unaligned),
            )),
        })
    }
}
