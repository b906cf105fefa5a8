//! Where a unit keeps the coefficients that it works on.

use super::quad::quad_of;
use crate::basis::values_per_sphere;
use scicube_core::prelude::*;
use scicube_core::{Limits, uninit_array};

/// The highest order whose coefficients a GPU's registers hold, or nearly.
const MOST_REGISTER_ORDER: usize = 4;
/// The units whose quads alternate in a buffer, so that their loads coalesce.
const INTERLEAVED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Room {
    /// A CPU's private arrays.
    Stack,
    /// Private arrays whose loops are unrolled, so that every index is a constant.
    Registers,
    /// Scratch buffers, with a part for each item.
    Buffers,
}

impl Room {
    pub fn of(limits: &Limits, order: usize) -> Self {
        match limits.cooperative {
            false => Self::Stack,
            true if order <= MOST_REGISTER_ORDER => Self::Registers,
            true => Self::Buffers,
        }
    }

    pub fn unrolls(self) -> bool {
        self == Self::Registers
    }

    /// The distance between an item's quads.
    pub fn stride(self) -> usize {
        if self == Self::Buffers {
            INTERLEAVED
        } else {
            1
        }
    }

    /// The length of a private array for so many values.
    pub fn private_len(self, values: usize) -> usize {
        if self == Self::Buffers { 1 } else { values }
    }

    /// The vectors of a scratch buffer for so many values of each item.
    pub fn buffer_len(self, items: usize, values: usize) -> usize {
        if self == Self::Buffers {
            items.next_multiple_of(INTERLEAVED) * values
        } else {
            1
        }
    }
}

/// Its elements are to be written before they are read.
#[cube]
pub fn private_array<T: CubePrimitive>(#[comptime] len: usize, #[comptime] room: Room) -> Array<T> {
    if comptime!(room == Room::Stack) {
        uninit_array::<T>(len)
    } else {
        Array::<T>::new(len)
    }
}

/// The order and a sphere's quads. They are constants if the kernel is compiled for one order.
#[cube]
pub fn order_and_quads(order: u32, #[comptime] fixed_order: Option<usize>) -> (usize, usize) {
    if comptime!(fixed_order.is_some()) {
        let order = comptime!(fixed_order.unwrap_or_default());
        (
            order.runtime(),
            comptime!(values_per_sphere(order) / 4).runtime(),
        )
    } else {
        (order as usize, quad_of(order as usize + 1, 0usize))
    }
}

/// Where an item's `values` start and end in a scratch buffer.
#[cube]
pub fn share(item: usize, #[comptime] values: usize) -> (usize, usize) {
    let start = item / INTERLEAVED * INTERLEAVED * values + item % INTERLEAVED * 4;
    (start, start + comptime!((values - 4) * INTERLEAVED + 4))
}

#[cfg(test)]
mod tests {
    use super::*;
    use scicube_core::testing::gpus;

    #[test]
    fn a_gpu_keeps_low_orders_in_registers() {
        for (name, limits) in gpus() {
            assert_eq!(
                [3, 8].map(|order| Room::of(&limits, order)),
                [Room::Registers, Room::Buffers],
                "{name}"
            );
        }
    }
}
