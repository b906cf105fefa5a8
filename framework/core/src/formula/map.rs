//! A value for each place on a grid.

use super::call::{Evaluate, Formula, parts_of, with_arg};
use super::{FORMULA_STEPS, TILE, tile};
use crate::launch::{Items, Launch, three_axes};
use crate::{Device, DeviceArray, Element, Plain, Records, Result, Stored, View2, ViewArg, launch};
use cubecl::prelude::*;
use ndarray::IntoDimension;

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
    fill(device, shape, &formula, || out.view_as([1, out.len()]))?;
    Ok(out)
}

/// The same for a formula that returns a tuple or a [record](crate::record!), in row-major order.
pub fn map_records<R: Plain, const RANK: usize>(
    device: &Device,
    shape: [usize; RANK],
    formula: impl Formula<RANK, Value = R>,
) -> Result<Records<R>> {
    let out = Records::uninit(device, shape.into_iter().fold(1, usize::saturating_mul))?;
    fill(device, shape, &formula, || out.columns.view())?;
    Ok(out)
}

/// `columns` gives a row for each part of the values.
fn fill<const RANK: usize, M: Formula<RANK, Value: Plain>>(
    device: &Device,
    shape: [usize; RANK],
    formula: &M,
    columns: impl Fn() -> ViewArg<<M::Value as Stored>::Part, 2>,
) -> Result<()> {
    let [layers, rows, len] = three_axes(shape);
    // Nothing is kept for a tile, so it can be long.
    let run = if tile(device.limits()) == 1 {
        1
    } else {
        16 * TILE
    };
    let work = Launch::grid([layers, rows, len.div_ceil(run)]).steps(run.min(len) * FORMULA_STEPS);
    with_arg(device, formula, |formula| {
        launch!(
            work,
            device,
            map_runs::<M::Kernel>(formula(), columns(), rows, len, run)
        )
    })
}

/// out[part, (layer, row, column)] = that part of the formula's value. An item is a `run` of columns.
#[cube(launch)]
fn map_runs<M: Evaluate<Value: Plain>>(
    items: Items,
    formula: &M,
    out: &mut View2<<M::Value as Stored>::Part>,
    rows: usize,
    columns: usize,
    #[comptime] run: usize,
) {
    for item in items.start()..items.end() {
        let (layer, row, number) = items.position(item);
        let line = (layer * rows + row) * columns;
        for column in number * run..min((number + 1) * run, columns) {
            let parts = parts_of::<M::Value>(M::at(formula, layer, row, column));
            #[unroll]
            for part in 0..parts.len() {
                out[(part, line + column)] = parts[part];
            }
        }
    }
    M::finish(formula);
}
