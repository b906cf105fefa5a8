//! The most that a device can do, as measured.

use crate::launch::{Items, Launch};
use crate::reduce::{Rows, sum};
use crate::{
    Buffer, Device, DeviceArray, Precision, Profile, Real, Result, constant, launch, with_precision,
};
use cubecl::prelude::*;
use std::collections::BTreeMap;

/// Independent multiply-adds enough to hide their latency on two pipelines.
const CHAINS: usize = 12;
const ROUNDS: usize = 4096;
/// More than the caches of a CPU, and of a GPU, hold.
const READ_BYTES: [usize; 2] = [256 << 20, 1 << 30];
const TRIES: usize = 4;

/// out[i] = Σₖ xₖ, after `rounds` of xₖ ← a·xₖ + a
#[cube(launch)]
fn multiply_add<F: Real, N: Size>(
    items: Items,
    a: F,
    rounds: usize,
    out: &mut Buffer<Vector<F, N>>,
) {
    for i in items.start()..items.end() {
        let a = Vector::<F, N>::new(a);
        let mut x = Array::<Vector<F, N>>::new(CHAINS);
        #[unroll]
        for k in 0..CHAINS {
            x[k] = out[i] + constant::<F, N>(comptime!(k as f64));
        }
        for _ in 0..rounds {
            #[unroll]
            for k in 0..CHAINS {
                x[k] = fma(x[k], a, a);
            }
        }
        #[unroll]
        for k in 0..CHAINS {
            out[i] += x[k];
        }
    }
}

/// A device's best rates.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Peak {
    /// Of a sum over an array that no cache holds.
    pub bytes_per_second: f64,
    /// Of multiply-adds in registers, each counted as two, in f32 and f64 where it has them.
    pub operations_per_second: BTreeMap<Precision, f64>,
}

impl Peak {
    /// Takes a few tenths of a second.
    pub fn measure(device: &Device) -> Result<Self> {
        let (device, profiler) = device.profiled();
        let best = |work: &dyn Fn() -> Result<()>| {
            let mut tries = (0..TRIES).map(|_| profiler.during(work));
            tries.try_fold(f64::INFINITY, |best, own| {
                own.map(|own| own.kernel_seconds().min(best))
            })
        };
        let limits = device.limits();
        let bytes = READ_BYTES[usize::from(limits.cooperative)].min(limits.batch_bytes());
        let words = DeviceArray::<u32>::zeros(&device, bytes / size_of::<u32>())?;
        let reading = best(&|| sum(&words, &Rows::whole(words.len())).map(drop))?;
        let mut operations_per_second = BTreeMap::new();
        for precision in device.precisions() {
            if precision >= Precision::F32 {
                let rate = with_precision!(precision, F => {
                    arithmetic::<<F as Real>::Acc>(&device, &best)
                });
                operations_per_second.insert(precision, rate?);
            }
        }
        Ok(Self {
            bytes_per_second: bytes as f64 / reading,
            operations_per_second,
        })
    }

    /// The least time that a run's declared operations or its transferred bytes would take at these
    /// rates, over its kernels' time; and which of the two it is.
    pub fn share(&self, run: &Profile) -> (f64, &'static str) {
        let seconds = |(precision, count): (&Precision, &f64)| {
            Some(count / self.operations_per_second.get(precision)?)
        };
        let computing: f64 = run.operations.iter().filter_map(seconds).sum();
        let moving = run.transfer_bytes as f64 / self.bytes_per_second;
        let bound = if computing > moving {
            "operations"
        } else {
            "bytes"
        };
        (computing.max(moving) / run.kernel_seconds(), bound)
    }
}

type Timer<'a> = dyn Fn(&dyn Fn() -> Result<()>) -> Result<f64> + 'a;

fn arithmetic<F: Real>(device: &Device, best: &Timer<'_>) -> Result<f64> {
    let limits = device.limits();
    let lanes = limits.lanes::<F>();
    let items = limits.busy_units * if limits.cooperative { 2 } else { 512 };
    let out = DeviceArray::<F>::zeros(device, items * lanes)?;
    let seconds = best(&|| {
        launch!(
            Launch::items(items).steps(ROUNDS),
            device,
            multiply_add::<F>[lanes](F::narrow(0.5), ROUNDS, out.arg())
        )
    })?;
    Ok((2 * CHAINS * ROUNDS) as f64 * (items * lanes) as f64 / seconds)
}
