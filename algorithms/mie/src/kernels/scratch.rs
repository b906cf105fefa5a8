//! Where a unit keeps the coefficients that it works on, and the order that a kernel is compiled for.

use super::helicities::{Coefficients, Helicities, slot};
use crate::basis::pairs_per_sphere;
use scicube_core::prelude::*;
use scicube_core::{Limits, Result, Stored, ViewArg};

/// The highest order whose coefficients a GPU's registers hold, or nearly.
const MOST_REGISTER_ORDER: usize = 4;
/// The units whose coefficients alternate in a buffer, so that their loads coalesce.
const INTERLEAVED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScratchSpace {
    /// A CPU's private arrays.
    Stack,
    /// Private arrays whose loops are unrolled, so that every index is a constant.
    Registers,
    /// A [`ScratchBuffer`], with a part for each item.
    Buffers,
}

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// `None` serves every order.
    pub fixed_order: Option<usize>,
    /// The highest that it serves.
    highest: usize,
    pub space: ScratchSpace,
}

impl Variant {
    /// A kernel for `order`, or for any up to `highest`. A GPU's are always compiled for their order.
    pub fn new(limits: &Limits, order: usize, highest: usize) -> Self {
        let highest = if limits.cooperative { order } else { highest };
        Self {
            fixed_order: (highest == order).then_some(order),
            highest,
            space: match limits.cooperative {
                false => ScratchSpace::Stack,
                true if order <= MOST_REGISTER_ORDER => ScratchSpace::Registers,
                true => ScratchSpace::Buffers,
            },
        }
    }

    pub fn most_order(self) -> usize {
        self.highest
    }

    pub fn unrolls(self) -> bool {
        self.space == ScratchSpace::Registers
    }

    pub fn uses_buffers(self) -> bool {
        self.space == ScratchSpace::Buffers
    }
}

/// One sphere's coefficients for each item of a launch. It is empty unless the variant uses buffers.
pub struct ScratchBuffer<F: Real> {
    array: DeviceArray<F>,
    shape: [usize; 3],
}

impl<F: Real> ScratchBuffer<F> {
    pub fn new(device: &Device, variant: Variant, items: usize) -> Result<Self> {
        let groups = items.div_ceil(INTERLEAVED) * usize::from(variant.uses_buffers());
        let shape = [groups, pairs_per_sphere(variant.most_order()), INTERLEAVED];
        let numbers = 4 * device.limits().lanes::<F>() * shape.iter().product::<usize>();
        let array = DeviceArray::uninit(device, numbers)?;
        Ok(Self { array, shape })
    }

    pub fn view(&self) -> ViewArg<F, 3> {
        self.array.view_as(self.shape)
    }
}

/// An item's coefficients, in `buffer` or in a private array. Write each before reading it.
#[cube]
pub fn coefficients<F: Real, N: Size>(
    buffer: &View3<Helicities<F, N>>,
    item: usize,
    #[comptime] variant: Variant,
) -> Coefficients<F, N> {
    if comptime!(variant.uses_buffers()) {
        let group = buffer.row(item / INTERLEAVED);
        // A constant length of the rows keeps the stride a constant.
        group
            .row(0)
            .as_rows(group.len(), INTERLEAVED)
            .column(item % INTERLEAVED)
    } else {
        private::<Helicities<F, N>>(comptime!(pairs_per_sphere(variant.most_order())), variant)
    }
}

/// A private array. Write each value before reading it. With zeros, a GPU's takes fewer registers.
#[cube]
pub fn private<S: Stored>(#[comptime] len: usize, #[comptime] variant: Variant) -> View1<S> {
    if comptime!(variant.space == ScratchSpace::Stack) {
        View1::<S>::private(len)
    } else {
        View1::<S>::zeros(len)
    }
}

/// The order and a sphere's pairs. They are constants if the kernel is compiled for one order.
#[cube]
pub fn order_and_pairs(order: usize, #[comptime] variant: Variant) -> (usize, usize) {
    if comptime!(variant.fixed_order.is_some()) {
        let order = comptime!(variant.most_order());
        (
            order.runtime(),
            comptime!(pairs_per_sphere(order)).runtime(),
        )
    } else {
        (order, slot(order + 1, 0usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scicube_core::testing::gpus;

    #[test]
    fn a_gpu_keeps_low_orders_in_registers() {
        for (name, limits) in gpus() {
            assert_eq!(
                [3, 8].map(|order| Variant::new(&limits, order, 40).space),
                [ScratchSpace::Registers, ScratchSpace::Buffers],
                "{name}"
            );
        }
    }
}
