//! The passes of a map-reduce.

use super::blocks::{Block, Blocks, Pass, Schedule};
use super::record::{Fields, Lanes, set_lanes};
use super::term::{At, MapReduce, first_terms};
use super::{Rows, cube};
use crate::launch::Items;
use crate::{Device, Result};
use cubecl::prelude::*;
use std::marker::PhantomData;

type Arrays<M> = <<M as MapReduce>::Value as Fields>::Arrays;
type Columns<M> = <<M as MapReduce>::Value as Fields>::Columns;

/// The join of each row's terms, as an array for each vector of [`MapReduce::Value`], with a value
/// for each row. `inputs` makes `M`'s launch argument, once for each launch.
pub fn map_reduce<M: MapReduce>(
    device: &Device,
    rows: &Rows,
    inputs: impl Fn() -> Result<M::RuntimeArg>,
) -> Result<Arrays<M>> {
    rows.check_size()?;
    // With no rows nothing is launched, and a mistaken input would pass.
    inputs()?;
    let plan = |rows: &Rows| Pass::new(device, rows, M::Value::WIDEST, M::COMMUTES);
    let mut pass = plan(rows)?;
    let mut values = fold::<M>(device, &pass, inputs)?;
    while !pass.is_last() {
        pass = plan(&pass.next)?;
        let partials = || {
            Ok(PartialsLaunch::new(
                (M::Value::HOST.arg)(&values),
                PhantomData,
            ))
        };
        values = fold::<Partials<M>>(device, &pass, partials)?;
    }
    Ok(values)
}

/// The value of each block of a pass.
pub(super) fn fold<M: MapReduce>(
    device: &Device,
    pass: &Pass,
    inputs: impl Fn() -> Result<M::RuntimeArg>,
) -> Result<Arrays<M>> {
    let values = (M::Value::HOST.allocate)(device, pass.next.terms())?;
    pass.launch.try_run(device, |p| {
        let out = (M::Value::HOST.arg)(&values);
        fold_blocks::launch::<M>(
            p.client,
            p.cubes(),
            p.units(),
            p.items(),
            pass.arg(),
            inputs()?,
            out,
            pass.schedule,
            pass.lanes,
        );
        Ok(())
    })?;
    Ok(values)
}

/// The values of an earlier pass, as terms.
#[derive(CubeType, CubeLaunch)]
struct Partials<M: MapReduce> {
    columns: Columns<M>,
    #[cube(comptime)]
    of: PhantomData<M>,
}

#[cube]
impl<M: MapReduce> MapReduce for Partials<M> {
    type Value = M::Value;
    const COMMUTES: bool = M::COMMUTES;

    fn term(this: &Self, at: &At) -> Self::Value {
        <M::Value as Fields>::load(&this.columns, at)
    }
    fn identity() -> Self::Value {
        M::identity()
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        M::join(a, b)
    }
}

/// out[block] = the join of the block's terms
#[cube(launch)]
fn fold_blocks<M: MapReduce>(
    items: Items,
    blocks: &Blocks,
    terms: &M,
    out: &mut Columns<M>,
    #[comptime] schedule: Schedule,
    #[comptime] lanes: usize,
) {
    set_lanes(lanes);
    if comptime!(schedule.units() > 0) {
        let block = blocks.get(items.of_cube(), schedule);
        let value = cube::fold_block::<M>(terms, &block, comptime!(schedule.units()));
        if UNIT_POS == 0 && items.cube_is_live() {
            <M::Value as Fields>::store(value, out, block.slot, 1usize);
        }
    } else {
        for item in items.start()..items.end() {
            let block = blocks.get(item, schedule);
            let value = if comptime!(schedule == Schedule::Across) {
                fold_across::<M>(terms, &block)
            } else {
                fold_along::<M>(terms, &block, lanes)
            };
            <M::Value as Fields>::store(value, out, block.slot, block.width);
        }
    }
}

/// The join of one row's block, in the first lane.
#[cube]
fn fold_along<M: MapReduce>(terms: &M, block: &Block, #[comptime] lanes: usize) -> M::Value {
    let mut value = M::identity();
    let vectors = block.len / lanes;
    let mut done = 0usize;
    if comptime!(lanes > 1) {
        // Each join waits for the last, so terms are joined in pairs first.
        while done + 1 < vectors {
            let first = M::term(terms, &block.at(done * lanes, false, true));
            let second = M::term(terms, &block.at((done + 1) * lanes, false, true));
            value = M::join(value, M::join(first, second));
            done += 2;
        }
    }
    for i in done..vectors {
        value = M::join(value, M::term(terms, &block.at(i * lanes, false, true)));
    }
    if comptime!(lanes > 1) {
        let rest = block.len % lanes;
        if rest > 0 {
            value = M::join(
                value,
                first_terms::<M>(terms, &block.at(vectors * lanes, false, false), rest),
            );
        }
        #[unroll]
        for halving in 1..comptime!(lanes.ilog2() as usize + 1) {
            value = M::join(
                value,
                <M::Value as Fields>::rotate(value, comptime!(lanes >> halving)),
            );
        }
    }
    value
}

/// The join of each row's block, a row in each lane.
#[cube]
fn fold_across<M: MapReduce>(terms: &M, block: &Block) -> M::Value {
    let mut value = M::identity();
    if block.width == Lanes::value() {
        for i in 0..block.len {
            value = M::join(value, M::term(terms, &block.at(i, true, true)));
        }
    } else {
        for i in 0..block.len {
            value = M::join(value, M::term(terms, &block.at(i, true, false)));
        }
    }
    value
}
