//! Rows cut into blocks short enough for one unit or one cube.

use super::record::Lanes;
use super::rows::{Layout, Rows};
use super::term::At;
use crate::launch::Launch;
use crate::{Buffer, Device, DeviceArray, Limits, Result};
use cubecl::prelude::*;

/// The most terms that one lane joins one after another. It bounds the rounding error.
const RUN: usize = 64;
/// The same for a cube's unit that must keep the terms' order, so that its loads do not coalesce.
const ORDERED_RUN: usize = 16;
/// An upper bound on the loop steps of one term, the loops over its lanes included.
const TERM_STEPS: usize = 8;

/// Who works on a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Schedule {
    /// A unit, with neighbouring terms of one row in its lanes.
    Along,
    /// A unit, with neighbouring rows in its lanes: for an axis other than the last.
    Across,
    /// A cube of this many units.
    Cube(usize),
}

impl Schedule {
    /// The units that share a block, or 0 if none do.
    pub fn units(self) -> usize {
        match self {
            Self::Cube(units) => units,
            _ => 0,
        }
    }
}

/// One pass over some rows, which leaves one value for each block. An empty row is one block.
pub(super) struct Pass {
    pub schedule: Schedule,
    pub lanes: usize,
    /// The rows that the blocks' values form.
    pub next: Rows,
    pub launch: Launch,
    block_len: usize,
    row_len: usize,
    inner: usize,
    /// For ragged rows, each block's (start, row, position), then the end of the last.
    table: DeviceArray<u32>,
}

impl Pass {
    /// `widest` is the size of the widest element; `along` allows a row's terms to share a vector.
    pub fn new(device: &Device, rows: &Rows, widest: usize, along: bool) -> Result<Self> {
        let limits = device.limits();
        let (row_len, inner) = match rows.0 {
            Layout::Axis { len, inner, .. } => (len, inner),
            Layout::Ragged(_) => (0, 1),
        };
        let schedule = schedule(limits, rows, inner);
        let lanes = match schedule {
            Schedule::Along if !along => 1,
            Schedule::Along | Schedule::Across => (limits.vector_bytes / widest).max(1),
            Schedule::Cube(_) => 1,
        };
        // A cube's scan spends log₂(units) steps on each term.
        let (longest_run, term_steps, width) = match schedule {
            Schedule::Along => (RUN, TERM_STEPS, lanes),
            Schedule::Across => (RUN, TERM_STEPS, 1),
            Schedule::Cube(units) => (
                if along { RUN } else { ORDERED_RUN },
                TERM_STEPS + units.ilog2() as usize,
                units,
            ),
        };
        let run = (limits.steps_per_unit / term_steps)
            .saturating_sub(1)
            .clamp(2, longest_run);
        let block_len = run * width;

        let blocks_in = |len: usize| len.div_ceil(block_len).max(1);
        let (next, items, table) = match &rows.0 {
            &Layout::Axis { outer, len, inner } => {
                let len = blocks_in(len);
                let next = Rows(Layout::Axis { outer, len, inner });
                (next, inner.div_ceil(lanes) * outer * len, Vec::new())
            }
            Layout::Ragged(lengths) => {
                let next = Rows::ragged(lengths.iter().map(|&len| blocks_in(len)));
                let items = next.terms();
                (next, items, table(lengths, block_len))
            }
        };
        let launch = match schedule {
            Schedule::Cube(_) => Launch::cubes(items),
            _ => Launch::items(items),
        };
        let launch = launch.steps((run.min(rows.longest()) + 1) * term_steps);
        let table = DeviceArray::from_slice(device, &table)?;
        Ok(Self {
            schedule,
            lanes,
            next,
            launch,
            block_len,
            row_len,
            inner,
            table,
        })
    }

    /// Whether each row is one block, so that the blocks' values are the result.
    pub fn is_last(&self) -> bool {
        self.next.longest() <= 1
    }

    pub fn arg(&self) -> BlocksLaunch {
        let per_row = if self.table.is_empty() {
            self.next.longest()
        } else {
            0
        };
        let [block_len, row_len, per_row, inner] =
            [self.block_len, self.row_len, per_row, self.inner].map(|n| n as u32);
        BlocksLaunch::new(self.table.arg(), block_len, row_len, per_row, inner)
    }
}

fn schedule(limits: &Limits, rows: &Rows, inner: usize) -> Schedule {
    let typical_len = rows.terms() / rows.count().max(1);
    if inner != 1 {
        Schedule::Across
    } else if limits.cooperative && typical_len > RUN {
        Schedule::Cube(limits.units)
    } else {
        Schedule::Along
    }
}

fn table(lengths: &[usize], block_len: usize) -> Vec<u32> {
    let mut table = Vec::new();
    let mut start = 0;
    for (row, &len) in lengths.iter().enumerate() {
        for position in (0..len.max(1)).step_by(block_len) {
            table.extend([start + position, row, position].map(|n| n as u32));
        }
        start += len;
    }
    table.push(start as u32);
    table
}

/// A kernel's view of a [`Pass`].
#[derive(CubeType, CubeLaunch)]
pub(super) struct Blocks {
    table: Buffer<u32>,
    block_len: u32,
    row_len: u32,
    /// The blocks in each row, or 0 if the rows are ragged.
    per_row: u32,
    inner: u32,
}

/// Consecutive terms of one row, or of `width` neighbouring rows.
#[derive(CubeType)]
pub(super) struct Block {
    /// The first term's index, row, and position in that row.
    pub index: usize,
    pub row: usize,
    pub position: usize,
    pub len: usize,
    pub width: usize,
    /// The distance between a row's terms, and between the values of its blocks.
    pub stride: usize,
    /// Where the block's value goes.
    pub slot: usize,
}

#[cube]
impl Blocks {
    pub fn get(&self, item: usize, #[comptime] schedule: Schedule) -> Block {
        let (per_row, inner) = (self.per_row as usize, self.inner as usize);
        let mut number = item;
        let mut column = 0usize;
        if comptime!(schedule == Schedule::Across) {
            let groups = inner.div_ceil(Lanes::value());
            number = item / groups;
            column = item % groups * Lanes::value();
        }
        let mut index = 0usize;
        let mut row = 0usize;
        let mut position = 0usize;
        let mut len = 0usize;
        if self.per_row == 0 {
            index += self.table[3 * number] as usize;
            row += self.table[3 * number + 1] as usize;
            position += self.table[3 * number + 2] as usize;
            len += self.table[3 * number + 3] as usize - index;
        } else {
            let outer = number / per_row;
            position += number % per_row * self.block_len as usize;
            index += (outer * self.row_len as usize + position) * inner + column;
            row += outer * inner + column;
            len += min(self.block_len as usize, self.row_len as usize - position);
        }
        let width = min(inner - column, Lanes::value());
        Block {
            index,
            row,
            position,
            len,
            width,
            stride: inner,
            slot: number * inner + column,
        }
    }
}

#[cube]
impl Block {
    /// The place of the term `offset` positions into the block.
    pub fn at(&self, offset: usize, #[comptime] across: bool, #[comptime] full: bool) -> At {
        let index = if across {
            self.index + offset * self.stride
        } else {
            self.index + offset
        };
        At {
            index,
            row: self.row,
            position: self.position + offset,
            across,
            full,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::gpus;

    #[test]
    fn only_long_rows_take_a_cube() {
        for (name, limits) in gpus() {
            let of = |shape: [usize; 2], axis, inner| {
                schedule(&limits, &Rows::along(&shape, axis).unwrap(), inner)
            };
            assert_eq!(of([1, 1_000_000_000], 1, 1), Schedule::Cube(256), "{name}");
            assert_eq!(of([1_000_000, 8], 1, 1), Schedule::Along, "{name}");
            assert_eq!(of([1000, 1000], 0, 1000), Schedule::Across, "{name}");
        }
    }
}
