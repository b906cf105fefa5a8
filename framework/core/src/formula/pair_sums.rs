//! For each member of a set, a sum over its partners.

use super::call::{Evaluate, Formula, parts_of, with_arg};
use super::{FORMULA_STEPS, Pairs, map, tile};
use crate::launch::{Items, Launch};
use crate::reduce::{self, Rows};
use crate::{
    Buffer, Device, DeviceArray, Element, Plain, Records, Result, Stored, View1, View3, formula,
    launch,
};
use cubecl::prelude::*;

/// The terms that are added up before they join a longer sum. It bounds the rounding error.
const RUN: usize = 128;
/// The runs in a slice of the sources, where the sums of all slices fit in memory.
const RUNS_IN_SLICE: usize = 64;

/// For each i, the sum over j of the formula's value at (i, j): a number, a tuple or a
/// [record](crate::record!). Within one set, the value at j = i is left out, even if it is NaN.
///
/// Every run gives the same bits. A half type is added in f32.
pub fn pair_sums<R: Plain, M: Formula<2, Value = R>>(
    device: &Device,
    pairs: Pairs,
    formula: M,
) -> Result<Records<R>> {
    let (targets, sources) = pairs.sizes();
    let limits = device.limits();
    let tile = tile(limits);
    let (tiles, runs) = (targets.div_ceil(tile), sources.div_ceil(RUN));
    let slice_bytes = targets.saturating_mul(R::PARTS * size_of::<Sum<R>>());
    let slices = (runs.div_ceil(RUNS_IN_SLICE))
        .max(limits.busy_units.div_ceil(tiles.max(1)))
        .min(limits.batch_len(slice_bytes))
        .clamp(1, runs.max(1));
    let partial = DeviceArray::<Sum<R>, _>::zeros(device, [slices, R::PARTS, targets])?;
    let work =
        Launch::grid([slices, tiles]).long_loop(runs.div_ceil(slices), tile * RUN * FORMULA_STEPS);
    with_arg(device, &formula, |formula| {
        launch!(
            work,
            device,
            add_pairs::<M::Kernel>(formula(), partial.view(), sources, pairs.is_within(), tile)
        )
    })?;
    let sums = reduce::sum(&partial, &Rows::along(partial.shape(), 0)?)?;
    let rounded = map(
        device,
        [sums.len()],
        formula!(narrow::<R::Part>(sums.arg())),
    )?;
    let columns = rounded.into_shape([R::PARTS, targets])?;
    Ok(Records { columns })
}

type Sum<R> = <<R as Stored>::Part as Element>::Sum;

#[cube]
fn narrow<T: Element>(i: usize, sums: &Buffer<T::Sum>) -> T {
    T::cast_from(sums[i])
}

/// partial[slice, part, i] += Σⱼ that part of the formula at (i, j), over the slice's runs of sources.
/// An item is one slice for a tile of targets, and the long loop is over its runs.
#[cube(launch)]
fn add_pairs<M: Evaluate<Value: Plain>>(
    items: Items,
    formula: &M,
    partial: &mut View3<Sum<M::Value>>,
    sources: usize,
    #[comptime] is_within: bool,
    #[comptime] tile: usize,
) {
    let parts = comptime!(<M::Value as Stored>::PARTS);
    let mut sums = View1::<Sum<M::Value>>::private(comptime!(parts * tile))
        .as_rows(parts.runtime(), tile.runtime());
    for item in items.start()..items.end() {
        let (_, slice, number) = items.position(item);
        let first = number * tile;
        let count = min(partial.shape(2usize) - first, tile.runtime());
        for run in items.loop_start()..items.loop_end() {
            #[unroll]
            for part in 0..parts {
                for k in 0..count {
                    sums[(part, k)] = Sum::<M::Value>::from_int(0);
                }
            }
            let start = (run * partial.len() + slice) * RUN;
            for j in start..min(start + RUN, sources) {
                // The targets before j and those after it: a test of each k would cost a CPU more.
                let own = select(
                    is_within.runtime() && j >= first,
                    min(j - first, count),
                    count,
                );
                for side in 0..comptime!(tile.min(1 + usize::from(is_within))) {
                    for k in select(side == 0, 0usize, own + 1)..select(side == 0, own, count) {
                        let terms = parts_of::<M::Value>(M::at(formula, 0usize, first + k, j));
                        #[unroll]
                        for part in 0..parts {
                            sums[(part, k)] += Sum::<M::Value>::cast_from(terms[part]);
                        }
                    }
                }
            }
            #[unroll]
            for part in 0..parts {
                for k in 0..count {
                    partial[(slice, part, first + k)] += sums[(part, k)];
                }
            }
        }
    }
    M::finish(formula);
}
