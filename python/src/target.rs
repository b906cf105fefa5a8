//! Where a call computes, and how it shares the process with Python.

use crate::values::{Object, Options, object};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use scicube::{Device, Error, Precision, Watch};
use serde_json::json;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Looking for a signal takes the interpreter's lock, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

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

/// Runs `work` without the interpreter's lock. Its watch cancels it if a signal's handler raises.
pub fn compute<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> scicube::Result<T> + Send,
) -> PyResult<T> {
    if is_forked() {
        return Err(PyRuntimeError::new_err(
            "this process was forked from one that had already computed with scicube, and lacks its threads: \
             start processes with multiprocessing.get_context(\"spawn\") or \"forkserver\"",
        ));
    }
    let state = Arc::new(Mutex::new((Instant::now(), None::<PyErr>)));
    let (shared, caller) = (state.clone(), std::thread::current().id());
    let watch = Watch::new(move |_| {
        let (looked, raised) = &mut *lock(&shared);
        if raised.is_none()
            && looked.elapsed() > SIGNAL_INTERVAL
            && std::thread::current().id() == caller
        {
            (*raised, *looked) = (
                Python::try_attach(|py| py.check_signals().err()).flatten(),
                Instant::now(),
            );
        }
        if raised.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    // CubeCL and the drivers under it report some failures by panicking.
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&watch))));
    let raised = lock(&state).1.take();
    match (raised, outcome) {
        (Some(raised), _) => Err(raised),
        (None, Ok(outcome)) => outcome.map_err(exception),
        (None, Err(_)) => Err(PyRuntimeError::new_err(
            "an internal fault, shown above, stopped the call",
        )),
    }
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
        compute(options.py(), |_| {
            let mut devices = lock(&DEVICES);
            let device = match devices.get(&name) {
                Some(device) => device.clone(),
                None => Device::open(name.parse()?)?,
            };
            devices.insert(name, device.clone());
            let best = device.precisions().pop().unwrap_or(Precision::F32);
            Ok(Self {
                precision: precision.map_or(Ok(best), |name| name.parse())?,
                device,
            })
        })
    }
}

/// A plan that threads use in turn.
pub struct Shared<T>(Option<Mutex<T>>);

impl<T> Shared<T> {
    pub fn new(plan: T) -> Self {
        Self(Some(Mutex::new(plan)))
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> scicube::Result<R>) -> scicube::Result<R> {
        work(&mut lock(self.0.as_ref().ok_or(Error::Cancelled)?))
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        // Its arrays would wait for the device's thread.
        if is_forked() {
            std::mem::forget(self.0.take());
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
        &compute(py, |_| {
            Ok(Vec::from_iter(Device::all().iter().map(describe)))
        })?,
    )
}

#[pyfunction]
pub fn limit_threads(py: Python<'_>, count: usize) -> PyResult<()> {
    compute(py, |_| scicube::limit_threads(count))
}
