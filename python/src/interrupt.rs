//! Ctrl-C during a call. Python looks for signals only on its main thread, so the work goes to
//! another, and the caller is free to look.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use scicube::Watch;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Looking for a signal takes the interpreter's lock, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);
/// A step that cannot be cut short, such as compiling a kernel, is left to end by itself after this.
const GRACE: Duration = Duration::from_millis(400);
/// That of a main thread on Linux.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` without the interpreter's lock. Its watch cancels it if a signal's handler raises.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> T + Send + 'static,
) -> PyResult<T> {
    let stop = Arc::new(AtomicBool::new(false));
    let asked = stop.clone();
    let watch = Watch::new(move |_| match asked.load(Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let (sender, outcome) = channel();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(work(&watch))))?;
    py.detach(move || {
        loop {
            match outcome.recv_timeout(SIGNAL_INTERVAL) {
                Ok(outcome) => return Ok(outcome),
                // CubeCL and the drivers under it report some failures by panicking.
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err(
                        "an internal fault, shown above, stopped the call",
                    ));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(raised) = Python::try_attach(|py| py.check_signals().err()).flatten() {
                stop.store(true, Relaxed);
                let _ = outcome.recv_timeout(GRACE);
                return Err(raised);
            }
        }
    })
}
