//! The ways of adding to a shared bin, and which of them a device has.

use crate::{Device, DeviceKind, Element, Limits};
use cubecl::ir::features::AtomicUsage;
use cubecl::prelude::{Scalar, Type};
use std::fmt;

/// The most memory that private copies take, unless one copy is larger.
const COPIES_BYTES: usize = 32 << 20;
/// The most cubes of a GPU whose units get a copy each.
const COPY_CUBES: usize = 64;
/// A GPU's atomic additions to one place wait for each other, so few bins are repeated up to this many.
const SPREAD_BINS: usize = 1 << 16;
const CACHE_LINE_BYTES: usize = 64;

/// How units add to bins that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// The device's atomic addition. Every device has it for integers.
    Native,
    /// A loop of atomic swaps of the bin's bits, which needs atomics of the bin's width.
    CompareAndSwap,
    /// A copy of the bins for each unit, summed at the end. Every device has it.
    PrivateCopies,
}

/// A strategy as one device carries it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Add,
    /// A 64-bit integer as two 32-bit words and a carry.
    AddWords,
    CompareExchange,
    /// Plain exchanges. WGSL's compare-exchange may fail for no reason, and CubeCL drops the flag
    /// that says so.
    Exchange,
    Private,
}

impl Strategy {
    /// Every strategy, in a GPU's order of preference.
    pub const ALL: &[Self] = &[Self::Native, Self::CompareAndSwap, Self::PrivateCopies];

    /// Whether the device can add values of type `T` in this way.
    pub fn is_available<T: Element>(self, device: &Device) -> bool {
        self.method::<T::Sum>(device).is_some()
    }

    pub(super) fn choose<T: Element>(device: &Device, bins: usize) -> Self {
        let limits = device.limits();
        if !limits.cooperative && copies::<T>(limits, bins, Self::PrivateCopies) == limits.units {
            return Self::PrivateCopies;
        }
        let available = Self::ALL
            .iter()
            .find(|strategy| strategy.is_available::<T>(device));
        *available.unwrap_or(&Self::PrivateCopies)
    }

    pub(super) fn method<T: Element>(self, device: &Device) -> Option<Method> {
        let wide = size_of::<T>() == 8;
        let word_has = |usage| {
            if wide {
                has::<u64>(device, usage)
            } else {
                has::<u32>(device, usage)
            }
        };
        let weak = device.kind() == DeviceKind::Wgpu;
        match self {
            Self::Native if has::<T>(device, AtomicUsage::Add) => Some(Method::Add),
            Self::Native if wide && T::elem_type_native().is_int() => Some(Method::AddWords),
            Self::CompareAndSwap if !weak && word_has(AtomicUsage::CompareExchange) => {
                Some(Method::CompareExchange)
            }
            Self::CompareAndSwap if word_has(AtomicUsage::Exchange) => Some(Method::Exchange),
            Self::PrivateCopies => Some(Method::Private),
            _ => None,
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native atomics",
            Self::CompareAndSwap => "compare-and-swap",
            Self::PrivateCopies => "private copies",
        })
    }
}

fn has<T: Scalar>(device: &Device, usage: AtomicUsage) -> bool {
    device
        .client()
        .properties()
        .atomic_type_usage(Type::atomic(T::elem_type_native()))
        .contains(usage)
}

/// The length of one copy: whole cache lines, so that threads never write to the same one.
pub(super) fn padded<T>(bins: usize) -> usize {
    bins.checked_next_multiple_of(CACHE_LINE_BYTES / size_of::<T>())
        .unwrap_or(bins)
}

/// How many copies of the bins to keep. Only private ones belong to one unit each.
pub(super) fn copies<T>(limits: &Limits, bins: usize, strategy: Strategy) -> usize {
    let len = padded::<T>(bins).max(1);
    let most = match (strategy, limits.cooperative) {
        (Strategy::PrivateCopies, true) => limits.units * COPY_CUBES,
        (Strategy::PrivateCopies, false) => limits.units,
        (_, true) => (SPREAD_BINS / len).min(limits.units),
        (_, false) => 1,
    };
    (COPIES_BYTES.min(limits.batch_bytes()) / size_of::<T>() / len)
        .min(most)
        .max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpus;

    #[test]
    fn a_gpu_repeats_only_a_few_bins() {
        for (name, limits) in gpus() {
            let repeats =
                [10, 4096, 1_000_000].map(|bins| copies::<f32>(&limits, bins, Strategy::Native));
            assert_eq!(repeats, [256, 16, 1], "{name}");
        }
    }
}
