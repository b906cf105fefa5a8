//! An argument that a launch must refuse, such as another device's array.
//!
//! A kernel's generated `launch` returns nothing, and CubeCL panics at such an array. So the launch
//! is left by unwinding, before CubeCL sees it.

use super::Device;
use crate::{Error, Result};
use cubecl::ir::AddressType;
use cubecl::ir::settings::Dim3;
use cubecl::prelude::{ExecutionMode, KernelLauncher, KernelSettings};
use cubecl::server::Handle;
use cubecl_common::device::ServiceId;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static LAUNCHING_ON: Cell<Option<ServiceId>> = const { Cell::new(None) };
    /// How many more arrays the kernel may take.
    static ARRAYS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Refusal(String);
struct TooManyArrays;

/// Leaves the enclosing [`Device::launching`], which fails with this reason.
pub(crate) fn refuse_argument(reason: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(Refusal(reason.into())))
}

/// Leaves the enclosing [`Device::launching`], if that is on another device or has no room for another array.
pub(crate) fn check_bindable(handle: &Handle) {
    let Some(on) = LAUNCHING_ON.get() else {
        return;
    };
    if on != handle.service {
        refuse_argument("an array on another device: copy it through the host");
    }
    match ARRAYS_LEFT.get().checked_sub(1) {
        Some(left) => ARRAYS_LEFT.set(left),
        None => panic::resume_unwind(Box::new(TooManyArrays)),
    }
}

impl Device {
    /// Runs `launch`, and fails if that passes a kernel an argument that is refused.
    pub(crate) fn launching(&self, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let outer = LAUNCHING_ON.replace(Some(self.client.service_id()));
        let most = self.limits.arrays_per_kernel;
        ARRAYS_LEFT.set(most);
        let outcome = panic::catch_unwind(AssertUnwindSafe(launch));
        LAUNCHING_ON.set(outer);
        outcome.unwrap_or_else(|payload| {
            // CubeCL would pass the scalars of the abandoned launch to this thread's next one.
            let settings =
                KernelSettings::new(Dim3::new_single(), ExecutionMode::Checked, AddressType::U32);
            KernelLauncher::new(settings).discard();
            match payload.downcast::<Refusal>() {
                Ok(refusal) => Err(Error::input(format!(
                    "a kernel on {self} was passed {}",
                    refusal.0
                ))),
                Err(payload) if payload.is::<TooManyArrays>() => Err(Error::Device(format!(
                    "a kernel takes more than the {most} arrays that {self} allows: use another device"
                ))),
                Err(payload) => panic::resume_unwind(payload),
            }
        })
    }
}
