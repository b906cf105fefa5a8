//! How many of the processor's cores a process works on.

use crate::{Error, Result, check_count};
use std::sync::OnceLock;

/// Where Slurm, Grid Engine, PBS, Torque, LSF and HTCondor say how many cores a job has.
const SCHEDULERS: [&str; 7] = [
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "NCPUS",
    "PBS_NUM_PPN",
    "LSB_DJOB_NUMPROC",
    "OMP_NUM_THREADS",
];

static THREADS: OnceLock<usize> = OnceLock::new();

/// Limits the cores that the `cpu` device and the work on the host take, for the whole process.
///
/// Without it, the limit is what a cluster's scheduler says in the environment, or else
/// `OMP_NUM_THREADS`. It is never more than the process's affinity and control group allow.
///
/// # Errors
/// If `count` is 0, or a device has been opened under another limit.
pub fn limit_threads(count: usize) -> Result<()> {
    check_count("the number of threads", count, 1..=1 << 20)?;
    match settle(|| Some(count)) {
        threads if threads == count || count >= available() && threads == available() => Ok(()),
        threads => Err(Error::input(format!(
            "the number of threads is already {threads}: limit it before opening a device"
        ))),
    }
}

pub(super) fn threads() -> usize {
    let allotted = |name| {
        std::env::var(name)
            .ok()?
            .trim()
            .parse()
            .ok()
            .filter(|&count| count > 0)
    };
    settle(|| SCHEDULERS.into_iter().find_map(allotted))
}

fn available() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn settle(wanted: impl FnOnce() -> Option<usize>) -> usize {
    *THREADS.get_or_init(|| {
        let Some(count) = wanted().filter(|&count| count < available()) else {
            return available();
        };
        // A program that has set up rayon itself keeps its own choice.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build_global();
        count
    })
}
