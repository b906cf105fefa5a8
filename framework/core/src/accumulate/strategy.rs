//! The ways of adding to a shared bin, and which of them a device has.

use super::fixed_point::cell_words;
use crate::{Device, DeviceKind, Element, Limits};
use cubecl::ir::features::AtomicUsage;
use cubecl::prelude::{Scalar, Type};
use std::fmt;

/// The most memory that private copies take, unless one copy is larger.
const COPIES_BYTES: usize = 32 << 20;
/// Fewer would leave most of a GPU idle.
const LEAST_GPU_COPIES: usize = 1024;
/// The most cubes of a GPU whose units get a copy each.
const COPY_CUBES: usize = 64;
/// A GPU's atomic additions to one place wait for each other, so few bins are repeated up to this many.
const SPREAD_BINS: usize = 1 << 16;
const CACHE_LINE_BYTES: usize = 64;
/// A thread adds to a copy of its own about this many times as fast as it adds in fixed point.
const PRIVATE_GAIN: usize = 4;

/// How units add to bins that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Strategy {
    /// The device's atomic addition. Every device has it for integers. Floats race: their sum
    /// differs from run to run, and its error grows with the number of terms.
    Native,
    /// A loop of atomic swaps of the bin's bits, which needs atomics of the bin's width. Floats race.
    CompareAndSwap,
    /// A copy of the bins for each unit, summed at the end. Floats are added with twice their
    /// digits. Every device has it.
    PrivateCopies,
    /// For floats: one pass over the items finds each bin's largest term, and a second adds the
    /// terms as long integers on that scale, by atomics. Every device has it.
    FixedPoint,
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
    Private(Cell),
    FixedPoint,
}

/// How a bin's running sum is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// As the sum's own type.
    Plain,
    /// An f32 sum as an f64.
    Wide,
    /// As the sum, then its rounding error.
    Compensated,
    /// See [`fixed_point`](super::fixed_point).
    FixedPoint,
}

impl Method {
    pub(super) fn cell(self) -> Cell {
        match self {
            Self::Private(cell) => cell,
            Self::FixedPoint => Cell::FixedPoint,
            _ => Cell::Plain,
        }
    }

    /// The size of a cell, for sums of type `T`.
    pub(super) fn cell_bytes<T>(self) -> usize {
        match self.cell() {
            Cell::Plain => size_of::<T>(),
            Cell::Wide | Cell::Compensated => 2 * size_of::<T>(),
            Cell::FixedPoint => 4 * cell_words::<T>(),
        }
    }

    /// The cells of one copy: whole cache lines, so that threads never write to the same one.
    pub(super) fn copy_stride<T>(self, bins: usize) -> usize {
        bins.checked_next_multiple_of(CACHE_LINE_BYTES / size_of::<T>())
            .unwrap_or(bins)
    }

    /// How many copies of the bins to keep. Only private ones belong to one unit each.
    pub(super) fn copies<T>(self, limits: &Limits, bins: usize) -> usize {
        let len = self.copy_stride::<T>(bins).max(1);
        let most = match (self, limits.cooperative) {
            (Self::Private(_), true) => limits.units * COPY_CUBES,
            (Self::Private(_), false) => limits.units,
            (_, true) => (SPREAD_BINS / len).min(limits.units),
            (_, false) => 1,
        };
        (COPIES_BYTES.min(limits.batch_bytes()) / self.cell_bytes::<T>() / len)
            .min(most)
            .max(1)
    }
}

pub(super) fn is_float<T: Element>() -> bool {
    T::elem_type_native().is_float()
}

pub(super) fn is_signed<T: Element>() -> bool {
    T::elem_type_native().is_signed_int()
}

impl Strategy {
    /// Every strategy.
    pub const ALL: &[Self] = &[
        Self::Native,
        Self::CompareAndSwap,
        Self::PrivateCopies,
        Self::FixedPoint,
    ];

    /// Whether the device can add values of type `T` in this way.
    pub fn is_available<T: Element>(self, device: &Device) -> bool {
        self.method::<T::Sum>(device).is_some()
    }

    pub(super) fn choose<T: Element>(device: &Device, bins: usize) -> Self {
        let limits = device.limits();
        // With fewer copies than units, only as many units work.
        let copies = private::<T>(device).copies::<T>(limits, bins);
        match (is_float::<T>(), limits.cooperative) {
            (false, false) if copies == limits.units => Self::PrivateCopies,
            (false, _) => Self::Native,
            (true, false) if PRIVATE_GAIN * copies >= limits.units => Self::PrivateCopies,
            (true, true) if copies >= LEAST_GPU_COPIES && !has::<T>(device, AtomicUsage::Add) => {
                Self::PrivateCopies
            }
            (true, _) => Self::FixedPoint,
        }
    }

    pub(super) fn method<T: Element>(self, device: &Device) -> Option<Method> {
        let wide = size_of::<T>() == 8;
        let word_has = |usage| has::<T::SumBits>(device, usage);
        let weak = device.kind() == DeviceKind::Wgpu;
        match self {
            Self::Native if is_float::<T>() => {
                has::<T>(device, AtomicUsage::Add).then_some(Method::Add)
            }
            Self::Native if word_has(AtomicUsage::Add) => Some(Method::Add),
            Self::Native if wide => Some(Method::AddWords),
            Self::CompareAndSwap if !weak && word_has(AtomicUsage::CompareExchange) => {
                Some(Method::CompareExchange)
            }
            Self::CompareAndSwap if word_has(AtomicUsage::Exchange) => Some(Method::Exchange),
            Self::PrivateCopies => Some(private::<T>(device)),
            Self::FixedPoint if is_float::<T>() => Some(Method::FixedPoint),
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
            Self::FixedPoint => "fixed point",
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

fn private<T: Element>(device: &Device) -> Method {
    Method::Private(match is_float::<T>() {
        true if size_of::<T>() == 4 && device.kind() == DeviceKind::Cpu => Cell::Wide,
        true => Cell::Compensated,
        false => Cell::Plain,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpus;

    #[test]
    fn a_gpu_repeats_only_a_few_bins() {
        for (name, limits) in gpus() {
            let repeats =
                [10, 4096, 1_000_000].map(|bins| Method::Add.copies::<f32>(&limits, bins));
            assert_eq!(repeats, [256, 16, 1], "{name}");
        }
    }
}
