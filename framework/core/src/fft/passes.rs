//! Transforms by many units, one launch a level. Rows of 2^`bits` points lie end to end, and the
//! host has checked their number.

use super::butterfly::{four, position, twiddle, two};
use crate::launch::Items;
use crate::{Buffer, Real};
use cubecl::prelude::*;

type One = Const<1>;

/// The first level of an odd power of two; an item is a butterfly.
#[cube(launch)]
pub(super) fn halves<F: Real>(items: Items, data: &mut Buffer<Vector<F, One>>, bits: u32) {
    let half = (1u32 << (bits - 1)) as usize;
    for item in items.start()..items.end() {
        two::<F, One>(data, 2 * item - (item & (half - 1)), half);
    }
}

/// Butterfly number `item` of the level with blocks of 2^`block_bits`, where `data` starts at
/// point `origin` of all rows.
#[cube]
pub(super) fn step<F: Real>(
    data: &mut [Vector<F, One>],
    twiddles: &[F],
    origin: usize,
    item: usize,
    bits: u32,
    block_bits: u32,
) {
    let quarter = (1u32 << (block_bits - 2)) as usize;
    let at = 4 * item - 3 * (item & (quarter - 1));
    let block = ((origin + at) as u32 & ((1u32 << bits) - 1)) >> block_bits;
    four::<F, One>(
        data,
        at,
        quarter,
        &twiddle::<F, One>(twiddles, block as usize),
    );
}

/// One level; an item is a butterfly.
#[cube(launch)]
pub(super) fn quarters<F: Real>(
    items: Items,
    data: &mut Buffer<Vector<F, One>>,
    twiddles: &Buffer<F>,
    bits: u32,
    block_bits: u32,
) {
    for item in items.start()..items.end() {
        step::<F>(data, twiddles, 0usize, item, bits, block_bits);
    }
}

#[cube(launch)]
#[allow(clippy::manual_memcpy, reason = "a kernel has no such method")]
pub(super) fn copy<F: Real>(items: Items, data: &Buffer<F>, out: &mut Buffer<F>) {
    for item in items.start()..items.end() {
        out[item] = data[item];
    }
}

/// Puts bins in natural order; an item is a bin.
#[cube(launch)]
pub(super) fn unscramble<F: Real>(
    items: Items,
    data: &Buffer<Vector<F, Const<2>>>,
    out: &mut Buffer<Vector<F, Const<2>>>,
    bits: u32,
    mirrored: u32,
) {
    for item in items.start()..items.end() {
        let bin = item & ((1u32 << bits) as usize - 1);
        out[item] = data[item - bin + position(bin, bits, mirrored)];
    }
}
