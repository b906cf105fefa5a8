//! Whole transforms by one unit, each lane its own: no shuffles and no barriers.

use super::butterfly::{four, get, position, put, twiddle, two};
use crate::lanes::transpose;
use crate::launch::Items;
use crate::math::Complex;
use crate::{Buffer, Real};
use cubecl::prelude::*;

/// Blocks of up to 2 to this power points are finished level by level, within the nearest cache.
const LEAF_BITS: u32 = 6;

/// [`Fft::scramble`](crate::fft::Fft::scramble) in each lane, of the 2^`bits` complex numbers from
/// number `start`. It takes about `bits`·2^`bits`/4 loop steps, and does nothing if `data` or
/// `twiddles` is too short.
#[cube]
pub fn in_unit<F: Real, N: Size>(
    data: &mut [Vector<F, N>],
    start: usize,
    bits: u32,
    twiddles: &[F],
) {
    let len = (1u32 << bits) as usize;
    let room = data.len() / 2;
    if bits >= 2 && start <= room && len <= room - start && len / 4 <= twiddles.len() / 6 {
        let top_bits = bits & 30;
        if top_bits < bits {
            for at in 0..len / 2 {
                two::<F, N>(data, start + at, len / 2);
            }
        }
        // Depth first: before each leaf come the larger blocks that start with it.
        let leaf = (1u32 << min(top_bits, LEAF_BITS)) as usize;
        let mut first = 0usize;
        while first < len {
            let mut block_bits = top_bits;
            while block_bits > 2 {
                let size = (1u32 << block_bits) as usize;
                let mut block = first;
                let end = select(first & (size - 1) == 0, first + leaf, first);
                while block < end {
                    let u = twiddle::<F, N>(twiddles, (block as u32 >> block_bits) as usize);
                    for at in 0..size / 4 {
                        four::<F, N>(data, start + block + at, size / 4, &u);
                    }
                    block += size;
                }
                block_bits -= 2;
            }
            for block in first / 4..(first + leaf) / 4 {
                four::<F, N>(
                    data,
                    start + 4 * block,
                    1usize,
                    &twiddle::<F, N>(twiddles, block),
                );
            }
            first += leaf;
        }
    }
}

/// Adds `factors[from + i]`·`term` to complex number `start + i`, for each `i` below `count`: the gridding
/// step of a non-uniform transform. It does nothing if either slice is too short.
#[cube]
pub fn spread<F: Real, N: Size>(
    data: &mut [Vector<F, N>],
    start: usize,
    factors: &[F],
    from: usize,
    term: Complex<F, N>,
    #[comptime] count: usize,
) {
    if start < max(data.len() / 2 + 1, count) - count
        && from < max(factors.len() + 1, count) - count
    {
        #[unroll]
        for i in 0..count {
            // SAFETY: checked above.
            let factor = Vector::<F, N>::new(unsafe { *factors.get_unchecked(from + i) });
            let cell = get::<F, N>(&*data, start + i);
            put::<F, N>(
                data,
                start + i,
                Complex::<F, N>::new(fma(factor, term.re, cell.re), fma(factor, term.im, cell.im)),
            );
        }
    }
}

/// Transforms N rows an item, a row in each lane; a row is whole vectors. Spare lanes repeat the last row.
#[cube(launch)]
pub(super) fn rows_in_lanes<F: Real, N: Size>(
    items: Items,
    data: &Buffer<Vector<F, N>>,
    twiddles: &Buffer<F>,
    scratch: &mut Buffer<Vector<F, N>>,
    out: &mut Buffer<Vector<F, N>>,
    rows: u32,
    bits: u32,
    mirrored: u32,
) {
    let lanes = N::value();
    let len = (1u32 << bits) as usize;
    let (own, width) = (UNIT_POS as usize * len, 2 * len / lanes);
    let mut tile = Array::<Vector<F, N>>::new(lanes);
    for item in items.start()..items.end() {
        // SAFETY: the host sized `data` and `out` for the rows, and `scratch` for each busy unit.
        unsafe {
            for column in 0..width {
                #[unroll]
                for lane in 0..lanes {
                    tile[lane] = *data.get_unchecked(
                        min(item * lanes + lane, rows as usize - 1) * width + column,
                    );
                }
                transpose::<F, N>(&mut tile);
                #[unroll]
                for lane in 0..lanes {
                    *scratch.get_unchecked_mut(2 * own + column * lanes + lane) = tile[lane];
                }
            }
            in_unit::<F, N>(scratch, own, bits, twiddles);
            for column in 0..width {
                #[unroll]
                for lane in 0..lanes {
                    let value = column * lanes + lane;
                    tile[lane] = *scratch
                        .get_unchecked(2 * (own + position(value / 2, bits, mirrored)) + value % 2);
                }
                transpose::<F, N>(&mut tile);
                #[unroll]
                for lane in 0..lanes {
                    *out.get_unchecked_mut(
                        min(item * lanes + lane, rows as usize - 1) * width + column,
                    ) = tile[lane];
                }
            }
        }
    }
}
