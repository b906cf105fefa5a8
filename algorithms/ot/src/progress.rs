//! Progress within a step of a search. On a large map one step takes minutes, in a number of
//! sweeps that is not known beforehand.

use scicube_core::Watch;
use std::sync::{Mutex, PoisonError};

/// The share of what is left of a step that its next sweep counts for.
const SWEEP_SHARE: f64 = 0.4;

/// The watch of the current step, and the share of it that has been handed out.
pub(crate) struct StepProgress(Mutex<(Watch, f64)>);

impl StepProgress {
    pub fn new(watch: &Watch) -> Self {
        Self(Mutex::new((watch.clone(), 0.0)))
    }

    pub fn begin_step(&self, watch: &Watch) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (watch.clone(), 0.0);
    }

    pub fn next_sweep(&self) -> Watch {
        let (watch, done) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let from = *done;
        *done += SWEEP_SHARE * (1.0 - from);
        watch.stage(from, *done)
    }
}
