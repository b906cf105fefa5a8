//! Transforms in a cube's shared memory. A row that fits takes one launch. A longer one first
//! takes its top levels on tiles of neighbouring columns, which makes two launches up to 2¹⁹ or so.

use super::butterfly::two;
use super::passes::step;
use crate::launch::Items;
use crate::{Buffer, Limits, Real};
use cubecl::prelude::*;

type One = Const<1>;

/// A tile has at least 2 to this power columns, so that its loads coalesce.
const COLUMN_BITS: u32 = 3;

/// The loop steps of a unit in [`in_cube()`].
pub fn cube_steps(limits: &Limits, points: usize, bits: u32) -> usize {
    (points.div_ceil(4 * limits.units) + 2) * (bits as usize / 2 + 2)
}

pub(super) fn tile_steps(limits: &Limits, held_bits: u32) -> usize {
    4 * (1usize << held_bits).div_ceil(limits.units) + cube_steps(limits, 1 << held_bits, held_bits)
}

/// log₂ of the points that a cube holds, if it holds enough.
pub(super) fn held_bits<F>(limits: &Limits) -> Option<u32> {
    let fits = |&bits: &u32| {
        (2 * size_of::<F>()) << bits <= limits.shared_bytes
            && tile_steps(limits, bits) <= limits.steps_per_unit
    };
    (COLUMN_BITS + 3..=12)
        .rfind(fits)
        .filter(|_| limits.cooperative)
}

/// For each launch, log₂ of the blocks that it starts from and of those that it leaves.
/// Only the first may take an odd number of levels.
pub(super) fn stages(bits: u32, held_bits: u32) -> Vec<(u32, u32)> {
    let (mut stages, mut low, mut most) = (Vec::new(), 0, held_bits);
    while low < bits {
        let top = if bits - low <= most {
            bits
        } else {
            low + (most & !1)
        };
        stages.insert(0, (top, low));
        (low, most) = (top, held_bits - COLUMN_BITS);
    }
    stages
}

/// The levels from blocks of 2^`top` to blocks of 2^`low`, of `count` points that start at point
/// `origin` of rows of 2^`bits`.
#[cube]
fn levels<F: Real>(
    held: &mut [Vector<F, One>],
    twiddles: &[F],
    origin: usize,
    count: usize,
    bits: u32,
    top: u32,
    low: u32,
) {
    let (unit, units, odd) = (UNIT_POS as usize, CUBE_DIM as usize, (top - low) % 2);
    let half = (1u32 << (top - 1)) as usize;
    sync_cube();
    for item in range_stepped(unit, odd as usize * count / 2, units) {
        two::<F, One>(held, 2 * item - (item & (half - 1)), half);
    }
    sync_cube();
    for level in 0..(top - low) / 2 {
        for item in range_stepped(unit, count / 4, units) {
            step::<F>(held, twiddles, origin, item, bits, top - odd - 2 * level);
        }
        sync_cube();
    }
}

/// [`Fft::scramble`](crate::fft::Fft::scramble) of `rows` rows of 2^`bits` complex numbers in shared
/// memory. Every unit of the cube must call it; it starts and ends with a barrier. It takes
/// [`cube_steps`] loop steps, and does nothing if `held` or `twiddles` is too short.
#[cube]
pub fn in_cube<F: Real>(held: &mut [Vector<F, One>], rows: usize, bits: u32, twiddles: &[F]) {
    let len = (1u32 << bits) as usize;
    let fits = bits >= 2 && rows <= held.len() / 2 / len && len / 4 <= twiddles.len() / 6;
    levels::<F>(
        held,
        twiddles,
        0usize,
        select(fits, rows * len, 0usize),
        bits,
        bits,
        0u32,
    );
}

/// One of the [`stages`], on 2^`held_bits` of the `points` a cube: some columns of a block, seen
/// as rows of 2^`low`. Leaving out the other columns changes no block's number, and so no twiddle.
#[cube(launch)]
pub(super) fn tiles<F: Real>(
    items: Items,
    data: &mut Buffer<Vector<F, One>>,
    twiddles: &Buffer<F>,
    points: u32,
    bits: u32,
    top: u32,
    low: u32,
    #[comptime] held_bits: u32,
) {
    let len = comptime!(1u32 << held_bits);
    let mut held = Shared::<[Vector<F, One>]>::new_slice(comptime!(2 * len as usize));
    let columns = select(low == 0, 0u32, held_bits + low - top);
    let (cube, left_out) = (items.of_cube() as u32, low - columns);
    let (origin, first_column) = (
        (cube >> left_out) * len,
        (cube & ((1u32 << left_out) - 1)) << columns,
    );
    let count = select(
        items.cube_is_live(),
        min(points - cube * len, len.runtime()),
        0u32,
    );
    for value in range_stepped(UNIT_POS, 2 * count, CUBE_DIM) {
        held[value as usize] = data[place(2 * origin + value, columns, low, first_column)];
    }
    levels::<F>(
        &mut held,
        twiddles,
        origin as usize,
        count as usize,
        bits - left_out,
        top - left_out,
        columns,
    );
    for value in range_stepped(UNIT_POS, 2 * count, CUBE_DIM) {
        data[place(2 * origin + value, columns, low, first_column)] = held[value as usize];
    }
}

/// Where a value of a tile with 2^`columns` columns lies in rows of 2^`low`.
#[cube]
fn place(value: u32, columns: u32, low: u32, first_column: u32) -> usize {
    ((value >> (columns + 1) << (low + 1)) + 2 * first_column + (value & ((2u32 << columns) - 1)))
        as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpus;

    #[test]
    fn a_gpu_takes_few_launches() {
        for ((name, limits), held) in gpus().into_iter().zip([12, 12, 11]) {
            assert_eq!(held_bits::<f32>(&limits), Some(held), "{name}");
            assert_eq!(held_bits::<f64>(&limits), Some(held - 1), "{name}");
        }
        assert_eq!(stages(11, 12), [(11, 0)]);
        assert_eq!(stages(17, 12), [(17, 12), (12, 0)]);
        assert_eq!(stages(26, 11), [(26, 18), (18, 10), (10, 0)]);
    }
}
