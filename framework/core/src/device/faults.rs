//! CubeCL loads and launches kernels on a thread of its own. If that panics outside the compiler, it
//! skips the launch and goes on, so the output would be read as if it had been written.

use cubecl::prelude::Client;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

/// The messages of one thread's panics.
#[derive(Clone, Default)]
struct Panics(Arc<Mutex<Vec<String>>>);

thread_local! {
    static PANICS: Panics = Panics::default();
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

/// Makes each panic known to its thread's [`Panics`], unless it is expected.
fn hook() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let next = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if IS_EXPECTED.get() {
                return;
            }
            let message = panic.payload_as_str().unwrap_or(NO_REASON);
            let _ = PANICS.try_with(|panics| panics.messages().push(message.into()));
            next(panic);
        }));
    });
}

/// The message if `work` panics, which is then neither printed nor held against the device.
pub fn catch_quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    hook();
    let outer = IS_EXPECTED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(outer);
    outcome.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => (payload.downcast_ref::<&str>().unwrap_or(&NO_REASON)).to_string(),
    })
}

const NO_REASON: &str = "no reason given";

impl Panics {
    fn messages(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The panics on a device's thread since the device was opened.
#[derive(Clone)]
pub struct Faults {
    panics: Panics,
    earlier: usize,
}

impl Faults {
    pub fn watch(client: &Client) -> Self {
        hook();
        // If the thread is gone, every read fails by itself.
        let panics = client
            .exclusive(|| PANICS.with(Panics::clone))
            .unwrap_or_default();
        let earlier = panics.messages().len();
        Self { panics, earlier }
    }

    pub fn first(&self) -> Option<String> {
        self.panics.messages().get(self.earlier).cloned()
    }
}
