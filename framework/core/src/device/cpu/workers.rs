//! The threads that compile and run kernels. The device's own thread is one of them, so a short
//! launch is over before another has woken.

use corosensei::stack::DefaultStack;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

/// A kernel's private arrays lie on the stack.
pub(super) const STACK_BYTES: usize = 64 << 20;

pub(super) struct Workers {
    pool: ThreadPool,
    /// CubeCL starts the device's thread with a small stack.
    stack: DefaultStack,
}

// SAFETY: the stack is plain memory, in use only within `run`.
unsafe impl Send for Workers {}

impl Workers {
    /// Call it on the device's thread, as all other methods.
    pub fn start(threads: usize) -> Self {
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .use_current_thread()
            .thread_name(|_| "scicube-cpu".into())
            .stack_size(STACK_BYTES)
            .build()
            .expect("the system starts threads");
        // CubeCL's thread looks for a shutdown every 150 µs when idle. Work wakes it without a timer.
        #[cfg(target_os = "linux")]
        // SAFETY: the option takes a number of nanoseconds.
        unsafe {
            libc::prctl(libc::PR_SET_TIMERSLACK, 1_000_000_000 as libc::c_ulong)
        };
        let stack = DefaultStack::new(STACK_BYTES).expect("room for a stack");
        Self { pool, stack }
    }

    pub fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        self.pool.spawn(job);
    }

    /// Runs one spawned job here, if one is waiting.
    pub fn help(&mut self) -> bool {
        corosensei::on_stack(&mut self.stack, || self.pool.yield_local()) == Some(Yield::Executed)
    }

    /// Calls `unit` with each number below `units`, on whichever threads are free.
    pub fn run(&mut self, units: u32, unit: impl Fn(u32) + Sync) {
        let all = || (0..units).into_par_iter().with_max_len(1).for_each(&unit);
        corosensei::on_stack(&mut self.stack, || self.pool.install(all));
    }

    /// The same on this thread alone.
    pub fn run_here(&mut self, units: u32, unit: impl Fn(u32)) {
        corosensei::on_stack(&mut self.stack, || (0..units).for_each(unit));
    }

    /// The same with a thread for each, as units that meet at barriers need.
    pub fn run_together(&mut self, units: u32, unit: impl Fn(u32) + Sync) {
        use_allowed_cores();
        std::thread::scope(|scope| {
            let unit = &unit;
            for number in 1..units {
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || unit(number))
                    .expect("the system starts threads");
            }
            corosensei::on_stack(&mut self.stack, || unit(0));
        });
    }
}

#[cfg(target_os = "linux")]
static ALLOWED_CORES: std::sync::OnceLock<libc::cpu_set_t> = std::sync::OnceLock::new();

/// Remembers the cores of the thread that opens the device.
pub(super) fn note_allowed_cores() {
    #[cfg(target_os = "linux")]
    // SAFETY: zeros are an empty set, and the size is the set's.
    ALLOWED_CORES.get_or_init(|| unsafe {
        let mut cores = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&cores), &mut cores);
        cores
    });
}

/// CubeCL confines the device's thread to the cores of one cache, and new threads inherit that.
pub(super) fn use_allowed_cores() {
    #[cfg(target_os = "linux")]
    if let Some(cores) = ALLOWED_CORES.get() {
        // SAFETY: the size is the set's. A refusal leaves the thread where it was.
        unsafe { libc::sched_setaffinity(0, size_of_val(cores), cores) };
    }
}
