//! The `cpu` back end: CubeCL's compiler, with our own threads, memory and cache.
//!
//! CubeCL's own server spins while it waits, pins a worker to every core of the machine, and
//! copies every upload.

mod allocations;
mod checked;
mod kernel;
mod server;
mod stored;
mod workers;

use cubecl::prelude::Client;
use cubecl_common::device::DeviceId;

pub(super) fn client() -> Client {
    workers::note_allowed_cores();
    // CubeCL has one thread for each id, whatever the back end, and ours must not be a GPU's too.
    Client::load::<server::CpuServer>(DeviceId::new(u16::MAX, 0))
}
