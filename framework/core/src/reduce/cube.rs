//! Reductions over the units of one cube, to call inside a cooperative kernel.
//!
//! Every unit of the cube must make the call, and every unit gets a result. `units` is the size
//! of the cube, [`Limits::units`](crate::Limits::units). Each call takes about 2·log₂(units) loop
//! steps, and shared memory for one value a unit.

use super::blocks::Block;
use super::record::{Fields, Lanes, set_lanes};
use super::term::MapReduce;
use crate::lanes::larger;
use crate::{Element, View1};
use cubecl::prelude::*;

/// The sum of `value` over all units, added in pairs.
#[cube]
pub fn sum<T: Numeric>(value: T, #[comptime] units: usize) -> T {
    let mut sums = Shared::<[T]>::new_slice(units);
    let unit = UNIT_POS as usize;
    let mut reach = comptime!(units.next_power_of_two() / 2).runtime();
    sums[unit] = value;
    sync_cube();
    while reach > 0 {
        if unit < reach && unit + reach < units {
            let other = sums[unit + reach];
            sums[unit] += other;
        }
        sync_cube();
        reach /= 2;
    }
    let total = sums[0];
    sync_cube();
    total
}

/// The sum of `value` over the units before this one.
#[cube]
pub fn exclusive_sum<T: Numeric>(value: T, #[comptime] units: usize) -> T {
    let mut sums = Shared::<[T]>::new_slice(units);
    let unit = UNIT_POS as usize;
    let mut sum = value;
    let mut reach = 1usize;
    sums[unit] = sum;
    sync_cube();
    while reach < units {
        if unit >= reach {
            sum = sums[unit - reach] + sum;
        }
        sync_cube();
        sums[unit] = sum;
        sync_cube();
        reach *= 2;
    }
    let before = select(unit > 0, sums[max(unit, 1) - 1], T::from_int(0));
    sync_cube();
    before
}

/// The largest `value` and its `index`; of equal values, the lowest index. No value may be NaN.
#[cube]
pub fn arg_max<T: Numeric>(value: T, index: u32, #[comptime] units: usize) -> (T, u32) {
    let mut values = Shared::<[T]>::new_slice(units);
    let mut indices = Shared::<[u32]>::new_slice(units);
    let unit = UNIT_POS as usize;
    let mut reach = comptime!(units.next_power_of_two() / 2).runtime();
    values[unit] = value;
    indices[unit] = index;
    sync_cube();
    while reach > 0 {
        if unit < reach && unit + reach < units {
            let (rival, rival_index) = (values[unit + reach], indices[unit + reach]);
            if rival > values[unit] || (rival == values[unit] && rival_index < indices[unit]) {
                values[unit] = rival;
                indices[unit] = rival_index;
            }
        }
        sync_cube();
        reach /= 2;
    }
    let (best, best_index) = (values[0], indices[0]);
    sync_cube();
    (best, best_index)
}

/// Leaves the greatest of each segment of the shared `values` in its first place. `segment` is a power of
/// two that divides their number. It waits for the units' earlier writes, and takes log₂(segment)
/// loop steps for each value of a unit. No value may be NaN.
#[cube]
pub fn segment_maxima<T: Element, N: Size>(values: &mut View1<Vector<T, N>>, segment: usize) {
    let mut reach = segment / 2;
    while reach > 0 {
        sync_cube();
        for i in range_stepped(UNIT_POS as usize, values.len(), CUBE_DIM as usize) {
            if i & (segment - 1) < reach {
                values[i] = larger::<T, N>(values[i], values[i + reach]);
            }
        }
        reach /= 2;
    }
    sync_cube();
}

/// How many units hold a larger `value`, or an equal one with a lower `index`: the top k are the
/// units whose rank is below k. No value may be NaN. It takes `units` loop steps.
#[cube]
pub fn rank<T: Numeric>(value: T, index: u32, #[comptime] units: usize) -> u32 {
    let mut values = Shared::<[T]>::new_slice(units);
    let mut indices = Shared::<[u32]>::new_slice(units);
    values[UNIT_POS as usize] = value;
    indices[UNIT_POS as usize] = index;
    sync_cube();
    let mut ahead = 0u32;
    for unit in 0..units {
        let (rival, rival_index) = (values[unit], indices[unit]);
        ahead += u32::cast_from(rival > value || (rival == value && rival_index < index));
    }
    sync_cube();
    ahead
}

/// The join of the terms with indices `start..end`, which form row number `row`. [`Lanes`] is 1.
/// It takes 2·(end − start)/units further loop steps.
#[cube]
pub fn map_reduce<M: MapReduce>(
    terms: &M,
    row: usize,
    start: usize,
    end: usize,
    #[comptime] units: usize,
) -> M::Value {
    set_lanes(1usize);
    let (zero, one) = (0usize.runtime(), 1usize.runtime());
    let block = Block {
        index: start,
        row,
        position: zero,
        len: max(end, start) - start,
        width: one,
        stride: one,
        slot: zero,
    };
    <M::Value as Fields>::from_unit(fold_block::<M>(terms, &block, units), zero, units)
}

/// The join of a block's terms, in unit 0.
#[cube]
pub(super) fn fold_block<M: MapReduce>(
    terms: &M,
    block: &Block,
    #[comptime] units: usize,
) -> M::Value {
    let unit = UNIT_POS as usize;
    let each = block.len.div_ceil(units);
    let mut value = M::identity();
    // Four loads at once: one for each unit does not keep a card's memory busy.
    let fours = if comptime!(M::COMMUTES) {
        block.len / (4 * units)
    } else {
        0usize.runtime()
    };
    if comptime!(M::COMMUTES) {
        for i in 0..fours {
            let first = 4 * i * units + unit;
            let a = M::term(terms, &block.at(first, false, true));
            let b = M::term(terms, &block.at(first + units, false, true));
            let c = M::term(terms, &block.at(first + 2 * units, false, true));
            let d = M::term(terms, &block.at(first + 3 * units, false, true));
            value = M::join(value, M::join(M::join(a, b), M::join(c, d)));
        }
    }
    for i in 4 * fours..each {
        let offset = if comptime!(M::COMMUTES) {
            i * units + unit
        } else {
            unit * each + i
        };
        if offset < block.len {
            value = M::join(value, M::term(terms, &block.at(offset, false, true)));
        }
    }
    // Each round doubles the run of units that a value covers, keeping their order.
    let mut reach = 1usize;
    while reach < units {
        let later = <M::Value as Fields>::from_unit(
            value,
            min(unit + reach, comptime!(units - 1).runtime()),
            units,
        );
        let exists = Vector::<bool, Lanes>::new(unit + reach < units);
        value = <M::Value as Fields>::choose(exists, M::join(value, later), value);
        reach *= 2;
    }
    value
}
