//! Ctrl-C. Finished work is on the disk already, so the process ends at once, wherever it is;
//! it waits only for unfinished files to be removed.

use parking_lot::{Mutex, MutexGuard};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static WRITING: Mutex<()> = Mutex::new(());
/// The file from which `--resume` would go on.
pub static PARTIAL: OnceLock<PathBuf> = OnceLock::new();

#[cfg(unix)]
pub fn listen() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use std::time::Duration;

    // With SIGXFSZ caught, a write past the limit on file sizes fails as on a full disk.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else {
            return;
        };
        IS_INTERRUPTED.store(true, Ordering::SeqCst);
        drop(WRITING.try_lock_for(Duration::from_secs(2)));
        crate::outputs::release_all();
        let kept = PARTIAL.get().filter(|path| path.exists());
        let advice = kept.map(|path| {
            format!(
                "; {} holds the finished part, and --resume goes on from there",
                path.display()
            )
        });
        let _ = writeln!(io::stderr(), "\ninterrupted{}", advice.unwrap_or_default());
        // Ending by the signal itself stops a shell's loop too.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal);
    });
}

#[cfg(not(unix))]
pub fn listen() {}

/// Never returns after an interruption, which ends the process from its own thread.
pub fn give_way() {
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

/// An interruption waits while this is held.
pub fn hold() -> MutexGuard<'static, ()> {
    let guard = WRITING.lock();
    if IS_INTERRUPTED.load(Ordering::SeqCst) {
        drop(guard);
        loop {
            std::thread::park();
        }
    }
    guard
}

/// A sink that fails after an interruption, so that its writer gives up.
pub struct Interruptible<'a>(pub &'a mut dyn Write);

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match IS_INTERRUPTED.load(Ordering::Relaxed) {
            true => Err(io::Error::other("interrupted")),
            false => self.0.write(&bytes[..bytes.len().min(1 << 24)]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
