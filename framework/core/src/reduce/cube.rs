//! Reductions over the units of one cube, to call inside a cooperative kernel.
//!
//! Every unit of the cube must make the call, and every unit gets a result. `units` is the size
//! of the cube, [`Limits::units`](crate::Limits::units). Each call takes about 2·log₂(units) loop
//! steps, and shared memory for one value a unit.

use cubecl::prelude::*;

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
