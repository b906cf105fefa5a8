//! A histogram that a cube's units share.

use crate::reduce::cube::exclusive_sum;
use crate::{Fixed, Real, fixed};
use cubecl::prelude::*;

/// [Fixed-point](crate::fixed) bins in a cube's shared memory, whose sums are exact in any order.
/// A bin takes as many bytes as [`Real::Acc`].
#[derive(CubeType)]
pub struct CubeHistogram<F: Real> {
    words: Shared<[Atomic<u32>]>,
    #[cube(comptime)]
    precision: std::marker::PhantomData<F>,
}

#[cube]
impl<F: Real> CubeHistogram<F> {
    /// Bins with arbitrary contents: `clear` or `set` them first.
    pub fn new(#[comptime] most_bins: usize) -> Self {
        CubeHistogram::<F> {
            words: Shared::<[Atomic<u32>]>::new_slice(comptime!(most_bins * fixed::words::<F>())),
            precision: comptime!(std::marker::PhantomData),
        }
    }

    /// Sets the first `bins` to 0. Every unit must call it, and then `sync_cube()`.
    pub fn clear(&self, bins: usize) {
        for bin in range_stepped(UNIT_POS as usize, bins, CUBE_DIM as usize) {
            self.set(bin, Fixed::<F>::from_int(0));
        }
    }

    /// Any number of units may add to a bin at once.
    pub fn add(&self, bin: usize, value: Fixed<F>) {
        fixed::atomic_add::<F>(&self.words, bin, value);
    }

    /// No other unit may be adding to the bin.
    pub fn set(&self, bin: usize, value: Fixed<F>) {
        fixed::atomic_store::<F>(&self.words, bin, value);
    }

    /// A bin's sum, once a `sync_cube()` has followed all additions.
    pub fn get(&self, bin: usize) -> Fixed<F> {
        fixed::atomic_load::<F>(&self.words, bin)
    }

    /// Replaces each of the first `bins` by the sum of those before it. All `units` must call it
    /// between two barriers. It takes 2·bins/units loop steps, and those of an [`exclusive_sum`](fn@exclusive_sum).
    pub fn cumulate(&self, bins: usize, #[comptime] units: usize) {
        let share = bins.div_ceil(units);
        let start = min(UNIT_POS as usize * share, bins);
        let end = min(start + share, bins);
        let mut total = Fixed::<F>::from_int(0);
        for bin in start..end {
            total += self.get(bin);
        }
        let mut sum = exclusive_sum::<Fixed<F>>(total, units);
        for bin in start..end {
            let term = self.get(bin);
            self.set(bin, sum);
            sum += term;
        }
    }
}
