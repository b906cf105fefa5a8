//! NVIDIA's driver, asked directly where CubeCL would pass over an error or panic.

use crate::{Error, Result};
use cubecl::__private::Runtime;
use cubecl::prelude::Client;
use cubecl_cuda::{CudaDevice, CudaRuntime};
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUresult::*;
use cudarc::driver::{DriverError, result, sys};

/// How much slower than f32 a desktop card's f64 is.
const DESKTOP_F64_RATIO: usize = 64;

/// What CubeCL does not tell of a card.
pub(super) struct State {
    pub free_bytes: usize,
    /// See [`Card::launch_factor`](super::Card::launch_factor).
    pub launch_factor: usize,
}

fn failure(what: &str, error: DriverError) -> Error {
    let meaning = error.error_string().unwrap_or_default().to_string_lossy();
    Error::Device(format!("{what} failed to start: {meaning} ({:?})", error.0))
}

/// The cards that this process may use: none without a driver, and an error if it is broken.
pub(super) fn count() -> Result<usize> {
    // SAFETY: it only tries to load the library.
    if !unsafe { sys::is_culib_present() } {
        return Ok(0);
    }
    match result::init().and_then(|()| result::device::get_count()) {
        Ok(count) => Ok(count as usize),
        // No card, cards that CUDA_VISIBLE_DEVICES hides, or the toolkit's placeholder for a driver.
        Err(DriverError(
            CUDA_ERROR_NO_DEVICE | CUDA_ERROR_INVALID_DEVICE | CUDA_ERROR_STUB_LIBRARY,
        )) => Ok(0),
        Err(error) => Err(failure("NVIDIA's driver", error)),
    }
}

pub(super) fn start(number: usize) -> Result<(Client, State)> {
    let failed = |error| failure(&format!("cuda:{number}"), error);
    let card = result::device::get(number as i32).map_err(failed)?;
    // A card that is full, or that another process holds exclusively, fails here.
    // SAFETY: the driver has just given this card.
    let context = unsafe { result::primary_ctx::retain(card) }.map_err(failed)? as usize;
    let client = CudaRuntime::client(&CudaDevice::new(number));
    // SAFETY: the card and its context are never released.
    let ask = move || unsafe {
        result::ctx::set_current(context as sys::CUcontext)?;
        let attribute = |name| result::device::get_attribute(card, name);
        let ratio = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        let has_watchdog = attribute(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0;
        Ok(State {
            free_bytes: result::mem_get_info()?.0,
            launch_factor: match has_watchdog {
                true => 1,
                false => (DESKTOP_F64_RATIO / ratio.max(2) as usize).max(1),
            },
        })
    };
    // On the device's thread, since the caller's may have another library's context.
    let state = (client.exclusive(ask))
        .map_err(|error| Error::Device(format!("cuda:{number} failed to start: {error}")))?;
    Ok((client, state.map_err(failed)?))
}
