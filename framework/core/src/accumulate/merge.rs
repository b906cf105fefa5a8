//! From copies of the cells to the totals of the bins.

use super::addition::{add_compensated, count_wrap, unless_finite};
use super::faults::{TERM_NOT_FINITE, TOTAL_NOT_FINITE, raise};
use super::fixed_point;
use super::strategy::{Cell, is_float, is_signed};
use crate::launch::{Items, Launch};
use crate::math::float::is_finite;
use crate::{Buffer, DeviceArray, Element, Real, Result, launch};
use cubecl::prelude::*;

/// A unit merges this many copies at most, so that a GPU has many units at work.
const MOST_MERGED: usize = 128;

/// Copies of the cells of a range of bins.
pub(super) struct Copies<S: Element> {
    pub cells: DeviceArray<S>,
    pub count: usize,
    /// The cells from one copy to the next.
    pub stride: usize,
    pub first_bin: usize,
    pub bins: usize,
}

impl<S: Element> Copies<S> {
    /// Writes the totals of its bins to their places in `totals`.
    pub fn merge_into(
        &self,
        totals: &DeviceArray<S>,
        cell: Cell,
        faults: &DeviceArray<u32>,
        wraps: &DeviceArray<u32>,
    ) -> Result<()> {
        let device = self.cells.device();
        let run = MOST_MERGED.min(device.limits().steps_per_unit / 2).max(2);
        let groups = self.count.div_ceil(run);
        let fewer = (groups > 1)
            .then(|| DeviceArray::uninit(device, groups * self.bins))
            .transpose()?;
        let (out, offset) = fewer
            .as_ref()
            .map_or((totals, self.first_bin), |out| (out, 0));
        let work = Launch::items(groups * self.bins).steps(run.min(self.count));
        let shape = || GroupsLaunch::new(self.count, run, self.stride, self.bins, offset);
        macro_rules! floats_from {
            ($C:ty) => {
                launch!(
                    work,
                    device,
                    merge_floats::<S::SumFloat, $C>(
                        shape(),
                        self.cells.arg().reinterpret(),
                        out.arg().reinterpret(),
                        faults.arg(),
                        cell
                    )
                )
            };
        }
        match cell {
            Cell::Wide => floats_from!(f64),
            Cell::FixedPoint => floats_from!(u32),
            _ if is_float::<S>() => floats_from!(S::SumFloat),
            _ => launch!(
                work,
                device,
                merge_integers::<S::SumBits>(
                    shape(),
                    self.cells.arg().reinterpret(),
                    out.arg().reinterpret(),
                    faults.arg(),
                    wraps.arg(),
                    is_signed::<S>()
                )
            ),
        }?;
        fewer.map_or(Ok(()), |cells| {
            let fewer = Self {
                cells,
                count: groups,
                stride: self.bins,
                ..*self
            };
            fewer.merge_into(totals, Cell::Plain, faults, wraps)
        })
    }
}

/// An item is one bin of one run of copies.
#[derive(CubeType, CubeLaunch)]
struct Groups {
    copies: usize,
    run: usize,
    stride: usize,
    bins: usize,
    /// Where item 0 is written.
    offset: usize,
}

#[cube]
impl Groups {
    /// An item's bin, its first copy, and one past its last.
    fn of(&self, item: usize) -> (usize, usize, usize) {
        let mut group = 0usize;
        // With many bins there is one group, and dividing would take most of the time.
        if item >= self.bins {
            group = item / self.bins;
        }
        let first = group * self.run;
        (
            item - group * self.bins,
            first,
            min(first + self.run, self.copies),
        )
    }
}

/// out[group, bin] = Σ cells[copy, bin] over the group's copies, rounded once
#[cube(launch)]
fn merge_floats<F: Real, C: Element>(
    items: Items,
    groups: Groups,
    cells: &Buffer<C>,
    out: &mut Buffer<F>,
    faults: &mut Buffer<Atomic<u32>>,
    #[comptime] cell: Cell,
) {
    let mut raised = 0u32;
    for item in items.start()..items.end() {
        let (bin, first, end) = groups.of(item);
        let mut total = F::from_int(0);
        if comptime!(cell == Cell::Wide) {
            let mut sum = C::from_int(0);
            for copy in first..end {
                sum += cells[copy * groups.stride + bin];
            }
            // No sum of finite f32 overflows an f64.
            raised |= unless_finite::<f64>(f64::cast_from(sum), TERM_NOT_FINITE);
            total = F::cast_from(sum);
        } else {
            let mut error = F::from_int(0);
            for copy in first..end {
                let at = copy * groups.stride + bin;
                let term = if comptime!(cell == Cell::FixedPoint) {
                    fixed_point::value::<F, C>(cells, at)
                } else if comptime!(cell == Cell::Compensated) {
                    error += F::cast_from(cells[2 * at + 1]);
                    F::cast_from(cells[2 * at])
                } else {
                    F::cast_from(cells[at])
                };
                let (high, low) = add_compensated::<F>(total, error, term);
                total = high;
                error = low;
            }
            total = select(is_finite::<F>(total), total + error, total);
        }
        raised |= unless_finite::<F>(total, TOTAL_NOT_FINITE);
        out[groups.offset + item] = total;
    }
    raise(&*faults, raised);
}

/// out[group, bin] = Σ cells[copy, bin] over the group's copies, with the wraps counted
#[cube(launch)]
fn merge_integers<W: Int + Element>(
    items: Items,
    groups: Groups,
    cells: &Buffer<W>,
    out: &mut Buffer<W>,
    faults: &mut Buffer<Atomic<u32>>,
    wraps: &mut Buffer<Atomic<u32>>,
    #[comptime] signed: bool,
) {
    let mut raised = 0u32;
    for item in items.start()..items.end() {
        let (bin, first, end) = groups.of(item);
        let mut total = W::from_int(0);
        for copy in first..end {
            let term = cells[copy * groups.stride + bin];
            raised |= count_wrap::<W>(&*wraps, bin, total, term, signed);
            total += term;
        }
        out[groups.offset + item] = total;
    }
    raise(&*faults, raised);
}
