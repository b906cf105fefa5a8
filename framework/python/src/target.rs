//! Where a call computes, and how it shares the process with Python.

use crate::interrupt::uninterruptible;
use crate::{Options, exception, interruptible};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use scicube_core::{Algorithm, Case, DeviceSelector, Error, Precision, Result, Solver, Watch};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Work this short need not look for Ctrl-C, even if other values make it a hundred times as long.
const BRIEF: Duration = Duration::from_millis(5);

/// The process that started the worker threads, which a fork does not copy; 0 before any has.
static OWNER: AtomicU32 = AtomicU32::new(0);
static DEVICES: Mutex<BTreeMap<String, DeviceSelector>> = Mutex::new(BTreeMap::new());

fn is_forked() -> bool {
    let own = std::process::id();
    OWNER
        .compare_exchange(0, own, Ordering::SeqCst, Ordering::SeqCst)
        .is_err_and(|owner| owner != own)
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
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
    work: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    check_not_forked()?;
    interruptible(py, work)?.map_err(exception)
}

/// The device and the precision of a call.
pub struct Target {
    /// Its devices are opened once in a process.
    pub selector: DeviceSelector,
    /// By default the best that the device has.
    pub precision: Precision,
}

impl Target {
    /// From the options `device` and `precision`.
    pub fn of(options: &Options<'_>) -> PyResult<Self> {
        Self::named(
            options.py(),
            options.get("device")?,
            options.get("precision")?,
        )
    }

    pub(crate) fn named(py: Python<'_>, name: String, precision: Option<String>) -> PyResult<Self> {
        check_not_forked()?;
        let known = lock(&DEVICES).get(&name).cloned();
        let selector = match known {
            Some(selector) => selector,
            None => {
                let choice = name.parse().map_err(exception)?;
                let opened = compute(py, move |_| DeviceSelector::new(choice))?;
                lock(&DEVICES).entry(name).or_insert(opened).clone()
            }
        };
        let precision = precision.map_or(Ok(selector.usual_precision()), |name| name.parse());
        Ok(Self {
            precision: precision.map_err(exception)?,
            selector,
        })
    }

    /// Plans a case and runs it, and gives it back beside its output.
    pub fn solve<A: Algorithm>(
        self,
        py: Python<'_>,
        case: Case<A>,
    ) -> PyResult<(Case<A>, A::Output)>
    where
        Case<A>: Send,
        A::Output: Send,
    {
        compute(py, move |watch| {
            let solve = |device: &_| case.open(device, self.precision)?.run(&case.input, watch);
            let output = (self.selector.cancelled_by(watch)).compute(self.precision, solve)?;
            Ok((case, output))
        })
    }
}

/// A plan that is kept between calls, and that threads use in turn.
pub struct Shared<A: Algorithm> {
    plan: Option<Arc<Mutex<Solver<A>>>>,
    /// That of the call whose turn it is. The plan's device follows it.
    watch: Arc<Mutex<Watch>>,
    /// The largest size for which [`Shared::compute_sized`] was brief, since one was not.
    brief_size: AtomicUsize,
}

impl<A: Algorithm<Params: Clone + Send, Setup: Clone + Send>> Shared<A> {
    /// [`Algorithm::open`]
    pub fn new(
        py: Python<'_>,
        target: Target,
        params: A::Params,
        setup: A::Setup,
    ) -> PyResult<Self> {
        compute(py, move |first| {
            let watch = Arc::new(Mutex::new(first.clone()));
            let current = watch.clone();
            let follower = Watch::new(move |_| match lock(&current).check_cancelled() {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            });
            let selector = target.selector.cancelled_by(&follower);
            let plan = selector.open(target.precision, &params, &setup)?;
            Ok(Self {
                plan: Some(Arc::new(Mutex::new(plan))),
                watch,
                brief_size: AtomicUsize::new(0),
            })
        })
    }

    /// Waits for the plan, and works with it.
    pub fn compute<R: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Solver<A>, &Watch) -> Result<R> + Send + 'static,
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

    /// The same for work whose time depends on a `size` alone. Once a size has proved brief, such
    /// work stays on this thread: handing it to another would take as long again.
    pub fn compute_sized<R: Send + 'static>(
        &self,
        py: Python<'_>,
        size: usize,
        work: impl FnOnce(&mut Solver<A>, &Watch) -> Result<R> + Send + 'static,
    ) -> PyResult<R> {
        check_not_forked()?;
        let (start, brief_size) = (Instant::now(), self.brief_size.load(Ordering::Relaxed));
        let is_free = |plan: &&Arc<Mutex<_>>| size <= brief_size && plan.try_lock().is_ok();
        let found = match self.plan.as_ref().filter(is_free) {
            None => self.compute(py, work)?,
            Some(plan) => uninterruptible(py, |watch| {
                let mut plan = lock(plan);
                *lock(&self.watch) = watch.clone();
                work(&mut plan, watch)
            })?
            .map_err(exception)?,
        };
        let brief_size = if start.elapsed() < BRIEF {
            size.max(brief_size)
        } else {
            0
        };
        self.brief_size.store(brief_size, Ordering::Relaxed);
        Ok(found)
    }
}

impl<A: Algorithm> Drop for Shared<A> {
    fn drop(&mut self) {
        // Its arrays would wait for the device's thread.
        if is_forked() {
            std::mem::forget(self.plan.take());
        }
    }
}
