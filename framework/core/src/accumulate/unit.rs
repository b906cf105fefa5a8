//! A histogram of one unit's own.

use crate::{Element, View1, View2};
use cubecl::prelude::*;

/// Neighbouring terms go to different copies, so that a CPU does not wait for one addition to a
/// crowded bin before the next.
const COPIES: usize = 8;

/// A few bins in a unit's private memory, which start at 0. Its sums are plain ones in
/// [`Element::Sum`], so give it some hundreds of terms, and pass its totals on to [`Bins`](super::Bins).
#[derive(CubeType)]
pub struct UnitHistogram<T: Element> {
    cells: View2<T::Sum>,
}

#[cube]
impl<T: Element> UnitHistogram<T> {
    /// `bins` must be at most `most_bins`.
    pub fn new(bins: usize, #[comptime] most_bins: usize) -> Self {
        let mut cells = View1::<T::Sum>::private(comptime!(most_bins * COPIES));
        for cell in 0..bins * COPIES {
            cells[cell] = T::Sum::from_int(0);
        }
        UnitHistogram::<T> {
            cells: cells.as_rows(bins, COPIES),
        }
    }

    /// Adds weights\[k\] to the bin bins\[k\], for each k of `bins`.
    pub fn add_all(&mut self, bins: &View1<u32>, weights: &View1<T>) {
        for round in 0..bins.len() / COPIES {
            #[unroll]
            for copy in 0..COPIES {
                let k = round * COPIES + copy;
                self.cells[(bins[k] as usize, copy)] += T::Sum::cast_from(weights[k]);
            }
        }
        for k in bins.len() / COPIES * COPIES..bins.len() {
            self.cells[(bins[k] as usize, k % COPIES)] += T::Sum::cast_from(weights[k]);
        }
    }

    /// The sum in one bin.
    pub fn total(&self, bin: usize) -> T::Sum {
        let mut total = T::Sum::from_int(0);
        #[unroll]
        for copy in 0..COPIES {
            total += self.cells[(bin, copy)];
        }
        total
    }
}
