//! Where a call computes, and how it shares the process with Python.

use crate::interrupt::interruptible;
use crate::values::{Object, Options, object};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use scicube::{Device, Error, Precision, Watch};
use serde_json::json;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The process that started the worker threads, which a fork does not copy; 0 before any has.
static OWNER: AtomicU32 = AtomicU32::new(0);
static DEVICES: Mutex<BTreeMap<String, Device>> = Mutex::new(BTreeMap::new());

fn is_forked() -> bool {
    let own = std::process::id();
    OWNER
        .compare_exchange(0, own, Ordering::SeqCst, Ordering::SeqCst)
        .is_err_and(|owner| owner != own)
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Input(_) | Error::Precision { .. } | Error::NoDevice(_) => {
            PyValueError::new_err(error.to_string())
        }
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

fn check_not_forked() -> PyResult<()> {
    match is_forked() {
        true => Err(PyRuntimeError::new_err(
            "this process was forked from one that had already computed with scicube, and lacks its threads: \
             start processes with multiprocessing.get_context(\"spawn\") or \"forkserver\"",
        )),
        false => Ok(()),
    }
}

/// [`interruptible`], for work on a device.
pub fn compute<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> scicube::Result<T> + Send + 'static,
) -> PyResult<T> {
    check_not_forked()?;
    interruptible(py, work)?.map_err(exception)
}

pub struct Target {
    pub device: Device,
    pub precision: Precision,
}

impl Target {
    /// From the options `device` and `precision`.
    pub fn of(options: &Options<'_>) -> PyResult<Self> {
        let (name, precision): (String, Option<String>) =
            (options.get("device")?, options.get("precision")?);
        check_not_forked()?;
        let known = lock(&DEVICES).get(&name).cloned();
        let device = match known {
            Some(device) => device,
            None => {
                let choice = name.parse().map_err(exception)?;
                let opened = compute(options.py(), move |_| Device::open(choice))?;
                lock(&DEVICES).entry(name).or_insert(opened).clone()
            }
        };
        let best = device.precisions().pop().unwrap_or(Precision::F32);
        let precision = precision.map_or(Ok(best), |name| name.parse());
        Ok(Self {
            precision: precision.map_err(exception)?,
            device,
        })
    }
}

/// A plan that threads use in turn.
pub struct Shared<T> {
    plan: Option<Arc<Mutex<T>>>,
    /// That of the call whose turn it is. The plan's device follows it.
    watch: Arc<Mutex<Watch>>,
}

impl<T: Send + 'static> Shared<T> {
    pub fn new(
        py: Python<'_>,
        device: Device,
        plan: impl FnOnce(&Device) -> scicube::Result<T> + Send + 'static,
    ) -> PyResult<Self> {
        compute(py, move |first| {
            let watch = Arc::new(Mutex::new(first.clone()));
            let current = watch.clone();
            let follower = Watch::new(move |_| match lock(&current).check_cancelled() {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            });
            let plan = plan(&device.cancelled_by(&follower))?;
            Ok(Self {
                plan: Some(Arc::new(Mutex::new(plan))),
                watch,
            })
        })
    }

    pub fn compute<R: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T, &Watch) -> scicube::Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let plan = self.plan.clone().ok_or(Error::Cancelled);
        let current = self.watch.clone();
        compute(py, move |watch| {
            let plan = plan?;
            let mut plan = lock(&plan);
            *lock(&current) = watch.clone();
            work(&mut plan, watch)
        })
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        // Its arrays would wait for the device's thread.
        if is_forked() {
            std::mem::forget(self.plan.take());
        }
    }
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Object<'_>> {
    let describe = |device: &Device| {
        json!({
            "name": device.name(), "kind": device.kind().to_string(), "number": device.number(),
            "is_software": device.is_software(), "precisions": device.precisions(),
        })
    };
    object(
        py,
        &compute(py, move |_| {
            Ok(Vec::from_iter(Device::all().iter().map(describe)))
        })?,
    )
}

#[pyfunction]
pub fn limit_threads(py: Python<'_>, count: usize) -> PyResult<()> {
    compute(py, move |_| scicube::limit_threads(count))
}
