//! Ctrl-C during a call. Python looks for signals only on its main thread, so that thread's work
//! goes to another, and it is free to look.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use scicube_core::Watch;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// Looking for a signal takes the interpreter's lock, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);
/// A step that cannot be cut short, such as compiling a kernel, is left to end by itself after this.
const GRACE: Duration = Duration::from_millis(400);
/// That of a main thread on Linux.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The thread that waits for this one's next call, and its process, since a fork does not copy it.
    static WORKER: Cell<Option<(u32, Sender<Job>)>> = const { Cell::new(None) };
}

fn worker() -> PyResult<Sender<Job>> {
    match WORKER.take() {
        Some((process, worker)) if process == std::process::id() => return Ok(worker),
        // Dropping it would wake a thread that is not there.
        inherited => std::mem::forget(inherited),
    }
    let (worker, jobs) = channel::<Job>();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || jobs.into_iter().for_each(|job| job()))?;
    Ok(worker)
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    main.eq(threading.call_method0("get_ident")?)
}

/// CubeCL and the drivers under it report some failures by panicking.
fn internal_fault() -> PyErr {
    PyRuntimeError::new_err("an internal fault, shown above, stopped the call")
}

/// Runs `work` on this thread, without the interpreter's lock.
pub(crate) fn uninterruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> T + Send,
) -> PyResult<T> {
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&Watch::default()))));
    outcome.map_err(|_| internal_fault())
}

/// Runs `work` without the interpreter's lock. Its watch cancels it if a signal's handler raises.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> T + Send + 'static,
) -> PyResult<T> {
    if !is_main_thread(py)? {
        return uninterruptible(py, work);
    }
    let stop = Arc::new(AtomicBool::new(false));
    let asked = stop.clone();
    let watch = Watch::new(move |_| match asked.load(Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let (sender, outcome) = channel();
    let worker = worker()?;
    let job = Box::new(move || drop(sender.send(work(&watch))));
    worker.send(job).map_err(|_| internal_fault())?;
    let found = py.detach(move || {
        loop {
            match outcome.recv_timeout(SIGNAL_INTERVAL) {
                Ok(found) => return Ok(found),
                Err(RecvTimeoutError::Disconnected) => return Err(internal_fault()),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(raised) = Python::try_attach(|py| py.check_signals().err()).flatten() {
                stop.store(true, Relaxed);
                let _ = outcome.recv_timeout(GRACE);
                return Err(raised);
            }
        }
    })?;
    // After an interruption it may still be busy, so the next call starts another.
    WORKER.set(Some((std::process::id(), worker)));
    Ok(found)
}
