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

type Queued = DynFut<Result<Vec<Bytes>, ServerError>>;

enum Transfer {
    /// `None` once it has been waited for.
    Queued(Option<Queued>),
    Done(Bytes),
}

/// The card would go on writing to memory that the next upload may be given.
impl Drop for Transfer {
    fn drop(&mut self) {
        if let Self::Queued(Some(copy)) = self {
            drop(cubecl::future::block_on(copy));
        }
    }
}

/// CubeCL queues the copy as it makes the future, and blocks when that is polled. The future borrows
/// the client, so both go into another, which is run up to that point.
fn queue(client: Client, handle: Handle) -> Queued {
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
            true => Transfer::Queued(Some(queue(device.client().clone(), handle))),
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
    pub fn read<R>(mut self, read: impl FnOnce(&[T]) -> R) -> Result<R> {
        if let Transfer::Queued(queued) = &mut self.copy
            && let Some(copy) = queued.take()
        {
            let mut copied = self.device.wait(|_| cubecl::future::block_on(copy))?;
            self.copy = Transfer::Done(copied.remove(0));
        }
        let Transfer::Done(bytes) = &self.copy else {
            unreachable!("a copy is waited for only here");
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
