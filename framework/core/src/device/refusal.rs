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
}

struct Refusal(String);

/// Leaves the enclosing [`Device::launching`], which fails with this reason.
pub(crate) fn refuse_argument(reason: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(Refusal(reason.into())))
}

/// Leaves the enclosing [`Device::launching`], if that is on another device.
pub(crate) fn check_local(handle: &Handle) {
    if LAUNCHING_ON.get().is_some_and(|on| on != handle.service) {
        refuse_argument("an array on another device: copy it through the host");
    }
}

impl Device {
    /// Runs `launch`, and fails if that passes a kernel an argument that is refused.
    pub(crate) fn launching(&self, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let outer = LAUNCHING_ON.replace(Some(self.client.service_id()));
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
                Err(payload) => panic::resume_unwind(payload),
            }
        })
    }
}
