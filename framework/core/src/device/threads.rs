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

/// CubeCL pins a worker to each core of the machine, and fills the first ones first: jobs that
/// share a machine would all crowd onto those. So a job with fewer threads starts only as many
/// workers, and lets the system place them.
#[cfg(all(feature = "cpu", target_os = "linux"))]
pub(super) fn start_cpu_workers() {
    use std::time::{Duration, Instant};

    fn allow(thread: libc::pid_t, cores: &libc::cpu_set_t) {
        // SAFETY: the size is that of the set. A refusal leaves the thread where it was.
        unsafe { libc::sched_setaffinity(thread, size_of_val(cores), cores) };
    }

    fn start(count: usize) -> Option<()> {
        // SAFETY: zeros are an empty set, the sizes are the sets', and every core is below their capacity.
        let (all, few) = unsafe {
            let [mut all, mut few] = std::mem::zeroed::<[libc::cpu_set_t; 2]>();
            libc::sched_getaffinity(0, size_of_val(&all), &mut all);
            let cores = (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &all));
            cores
                .take(count)
                .for_each(|core| libc::CPU_SET(core, &mut few));
            (libc::CPU_COUNT(&all) as usize > count).then_some((all, few))?
        };
        allow(0, &few);
        cubecl::cpu::compute::threadpool::Threadpool::get();
        let (begun, mut freed) = (Instant::now(), false);
        // A worker pins itself as it starts, and then sleeps until it has work.
        while !freed {
            std::thread::sleep(Duration::from_millis(1));
            freed = true;
            for task in std::fs::read_dir("/proc/self/task").ok()?.flatten() {
                let stat = std::fs::read_to_string(task.path().join("stat")).unwrap_or_default();
                if let Some((thread, state)) = stat.split_once(&format!(" ({WORKER}) ")) {
                    let thread = thread.parse().ok()?;
                    // SAFETY: it takes no argument and cannot fail.
                    let is_own = thread == unsafe { libc::gettid() };
                    freed &= is_own || state.starts_with('S') || begun.elapsed().as_secs() > 0;
                    allow(thread, &all);
                }
            }
        }
        Some(())
    }

    /// Threads inherit their starter's name, which tells the workers from others.
    const WORKER: &str = "scicube-cpu";
    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        let (starter, count) = (std::thread::Builder::new().name(WORKER.into()), threads());
        drop(
            starter
                .spawn(move || start(count))
                .map(|starter| starter.join()),
        );
    });
}

#[cfg(not(all(feature = "cpu", target_os = "linux")))]
pub(super) fn start_cpu_workers() {}
