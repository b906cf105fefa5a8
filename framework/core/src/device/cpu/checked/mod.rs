//! Checked mode: a kernel calls the host before each use of memory, and its units run in turn on
//! one thread, so that a fault is found at its cause and on every run.

mod instrument;
mod races;
mod run;

pub(super) use instrument::instrument;
pub(super) use run::{Binding, CheckedLaunch};
