//! Prefix sums: sum each block, scan those sums, then scan each block from what came before it.

use super::blocks::{Block, Blocks, Pass, Schedule};
use super::fold::fold;
use super::record::{Fields, Lanes, set_lanes};
use super::sum::{Sum, SumLaunch};
use super::term::{neighbours, store_first};
use super::{Rows, cube};
use crate::launch::Items;
use crate::{Buffer, DeviceArray, Element, Result, lanes, launch};
use cubecl::prelude::*;
use ndarray::Dimension;

/// The running sums of each row, in the shape of `values`: each includes its own term.
///
/// Integers wrap, and NaN spreads to the end of its row. Each float sum is rounded on its own
/// path, so sums of positive terms may step back by a rounding error.
pub fn scan<T: Element, D: Dimension>(
    values: &DeviceArray<T, D>,
    rows: &Rows,
) -> Result<DeviceArray<T::Sum, D>> {
    let terms = || Ok(SumLaunch::new(rows.per_term("values", values)?));
    terms()?;
    rows.check_size()?;
    let device = values.device();
    let pass = Pass::new(device, rows, size_of::<T::Sum>(), true)?;
    let block_sums: DeviceArray<T::Sum> = match pass.is_last() {
        true => DeviceArray::zeros(device, 0)?,
        false => scan(&fold::<Sum<T>>(device, &pass, terms)?, &pass.next)?,
    };
    let sums = DeviceArray::uninit(device, values.raw_shape())?;
    launch!(
        pass.launch,
        device,
        scan_blocks::<T>(
            pass.arg(),
            values.arg(),
            block_sums.arg(),
            sums.arg(),
            pass.schedule,
            pass.lanes,
        )
    )?;
    Ok(sums)
}

/// sums[i] = block_sums[the row's block before i's] + Σ values[j], over j ≤ i in i's block
#[cube(launch)]
fn scan_blocks<T: Element>(
    items: Items,
    blocks: &Blocks,
    values: &Buffer<T>,
    block_sums: &Buffer<T::Sum>,
    sums: &mut Buffer<T::Sum>,
    #[comptime] schedule: Schedule,
    #[comptime] lanes: usize,
) {
    set_lanes(lanes);
    if comptime!(schedule.units() > 0) {
        let block = blocks.get(items.of_cube(), schedule);
        let before = before_block::<T::Sum>(block_sums, &block).extract(0usize);
        scan_in_cube::<T>(
            values,
            sums,
            &block,
            before,
            items.cube_is_live(),
            comptime!(schedule.units()),
        );
    } else {
        for item in items.start()..items.end() {
            let block = blocks.get(item, schedule);
            let before = before_block::<T::Sum>(block_sums, &block);
            if comptime!(schedule == Schedule::Across) {
                scan_across::<T>(values, sums, &block, before);
            } else {
                scan_along::<T>(values, sums, &block, before.extract(0usize), lanes);
            }
        }
    }
}

#[cube]
fn before_block<T: Element>(block_sums: &Buffer<T>, block: &Block) -> Vector<T, Lanes> {
    let mut before = Vector::<T, Lanes>::zeroed();
    if block.position > 0 {
        before = neighbours::<T, T>(block_sums, block.slot - block.stride, false);
    }
    before
}

/// A vector from `values[start..]`, of which only the first `count` lanes matter.
#[cube]
fn load_first<T: Element>(values: &Buffer<T>, start: usize, count: usize) -> Vector<T::Sum, Lanes> {
    if count >= Lanes::value() {
        neighbours::<T, T::Sum>(values, start, true)
    } else {
        neighbours::<T, T::Sum>(values, start, false)
    }
}

#[cube]
fn scan_across<T: Element>(
    values: &Buffer<T>,
    sums: &mut [T::Sum],
    block: &Block,
    before: Vector<T::Sum, Lanes>,
) {
    let mut running = Vector::<T::Sum, Lanes>::zeroed();
    for i in 0..block.len {
        let index = block.index + i * block.stride;
        running += load_first::<T>(values, index, block.width);
        store_first::<T::Sum>(sums, index, before + running, block.width);
    }
}

#[cube]
fn scan_along<T: Element>(
    values: &Buffer<T>,
    sums: &mut [T::Sum],
    block: &Block,
    before: T::Sum,
    #[comptime] lanes: usize,
) {
    let mut running = Vector::<T::Sum, Lanes>::zeroed();
    for i in 0..block.len.div_ceil(lanes) {
        let (index, count) = (block.index + i * lanes, block.len - i * lanes);
        let mut vector = load_first::<T>(values, index, count);
        #[unroll]
        for doubling in 0..comptime!(lanes.ilog2() as usize) {
            let reach = comptime!(1usize << doubling);
            let earlier =
                <Vector<T::Sum, Lanes> as Fields>::rotate(vector, comptime!(lanes - reach));
            let wrapped =
                lanes::indices::<u32, Lanes>().less_than(&Vector::new(comptime!(reach as u32)));
            vector += select_many(wrapped, Vector::zeroed(), earlier);
        }
        store_first::<T::Sum>(sums, index, Vector::new(before) + (running + vector), count);
        running += Vector::new(vector.extract(comptime!(lanes - 1)));
    }
}

#[cube]
fn scan_in_cube<T: Element>(
    values: &[T],
    sums: &mut [T::Sum],
    block: &Block,
    before: T::Sum,
    live: bool,
    #[comptime] units: usize,
) {
    let mut running = Vector::<T::Sum, Lanes>::zeroed();
    for i in 0..block.len.div_ceil(units) {
        // Units past the block's end come last, so their repeats reach no sum that is kept.
        let offset = i * units + UNIT_POS as usize;
        let value = T::Sum::cast_from(values[block.index + min(offset, block.len - 1)]);
        let sum = running + Vector::new(cube::exclusive_sum::<T::Sum>(value, units) + value);
        if live && offset < block.len {
            sums[block.index + offset] = before + sum.extract(0usize);
        }
        running = <Vector<T::Sum, Lanes> as Fields>::from_unit(
            sum,
            comptime!(units - 1).runtime(),
            units,
        );
    }
}
