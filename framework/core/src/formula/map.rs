//! A value for each place on a grid.

use super::call::{Evaluate, Formula, parts_of, with_arg};
use super::{FORMULA_STEPS, TILE, tile};
use crate::launch::{Items, Launch, three_axes};
use crate::{
    Device, DeviceArray, Element, Error, Plain, Records, Result, Stored, View2, ViewArg, launch,
};
use cubecl::prelude::*;
use ndarray::IntoDimension;
use std::ops::Range;

/// The f32 values in a line of a CPU's cache.
const ALIGNED: usize = 16;

/// An array of this shape, of 1, 2 or 3 axes, that holds the formula's value at each place.
pub fn map<T: Element, const RANK: usize>(
    device: &Device,
    shape: [usize; RANK],
    formula: impl Formula<RANK, Value = T>,
) -> Result<DeviceArray<T, <[usize; RANK] as IntoDimension>::Dim>>
where
    [usize; RANK]: IntoDimension,
{
    let out = DeviceArray::uninit(device, shape)?;
    let whole = shape.map(|len| 0..len);
    fill(device, shape, whole, &formula, || {
        out.view_as([1, out.len()])
    })?;
    Ok(out)
}

/// The same for a formula that returns a tuple or a [record](crate::record!), in row-major order.
pub fn map_records<R: Plain, const RANK: usize>(
    device: &Device,
    shape: [usize; RANK],
    formula: impl Formula<RANK, Value = R>,
) -> Result<Records<R>> {
    let out = Records::uninit(device, shape.into_iter().fold(1, usize::saturating_mul))?;
    let whole = shape.map(|len| 0..len);
    fill(device, shape, whole, &formula, || out.columns.view())?;
    Ok(out)
}

/// Writes the formula's values to a region of `out`, and leaves the rest. A stencil then needs no
/// test for the edges, which would slow it on a CPU.
pub fn map_into<T: Element, const RANK: usize>(
    out: &mut DeviceArray<T, <[usize; RANK] as IntoDimension>::Dim>,
    region: [Range<usize>; RANK],
    formula: impl Formula<RANK, Value = T>,
) -> Result<()>
where
    [usize; RANK]: IntoDimension,
{
    let shape: [usize; RANK] = std::array::from_fn(|axis| out.shape()[axis]);
    if region.iter().zip(shape).any(|(range, len)| range.end > len) {
        return Err(Error::input(format!(
            "the region {region:?} is not within the shape {shape:?}"
        )));
    }
    fill(out.device(), shape, region, &formula, || {
        out.view_as([1, out.len()])
    })
}

/// `columns` gives a row for each part of the values.
fn fill<const RANK: usize, M: Formula<RANK, Value: Plain>>(
    device: &Device,
    shape: [usize; RANK],
    region: [Range<usize>; RANK],
    formula: &M,
    columns: impl Fn() -> ViewArg<<M::Value as Stored>::Part, 2>,
) -> Result<()> {
    let [layers, rows, len] = three_axes(region.each_ref().map(Range::len));
    let [layer, row, column] = three_axes(region.map(|range| range.start + 1)).map(|at| at - 1);
    let [_, height, width] = three_axes(shape);
    // Nothing is kept for a tile, so it can be long.
    let run = if tile(device.limits()) == 1 {
        1
    } else {
        16 * TILE
    };
    let work = Launch::grid([layers, rows, len.div_ceil(run)]).steps(run.min(len) * FORMULA_STEPS);
    let region = || RegionLaunch::new(layer, row, column, len, height, width);
    with_arg(device, formula, |formula| {
        launch!(
            work,
            device,
            map_runs::<M::Kernel>(formula(), columns(), region(), run)
        )
    })
}

/// A region's first place and the length of its rows, in layers of `height` rows of `width`.
#[derive(CubeType, CubeLaunch)]
struct Region {
    layer: usize,
    row: usize,
    column: usize,
    len: usize,
    height: usize,
    width: usize,
}

/// out[part, (layer, row, column)] = that part of the formula's value. An item is a `run` of columns.
#[cube(launch)]
fn map_runs<M: Evaluate<Value: Plain>>(
    items: Items,
    formula: &M,
    out: &mut View2<<M::Value as Stored>::Part>,
    region: &Region,
    #[comptime] run: usize,
) {
    for item in items.start()..items.end() {
        let (layer, row, number) = items.position(item);
        let (layer, row) = (region.layer + layer, region.row + row);
        let line = (layer * region.height + row) * region.width;
        let start = region.column + number * run;
        let end = region.column + min((number + 1) * run, region.len);
        // A long run is split at the first line of the cache, so that no vector is stored across two.
        let unaligned = (ALIGNED - (line + start) % ALIGNED) % ALIGNED;
        let split = select(end - start < TILE, end, start + unaligned);
        for side in 0..comptime!(run.min(2)) {
            for column in select(side == 0, start, split)..select(side == 0, split, end) {
                let parts = parts_of::<M::Value>(M::at(formula, layer, row, column));
                #[unroll]
                for part in 0..parts.len() {
                    out[(part, line + column)] = parts[part];
                }
            }
        }
    }
    M::finish(formula);
}
