//! The bits that kernels raise in an accumulator's fault word when a total would be wrong.

use cubecl::prelude::*;

/// A term's bin does not exist.
pub(super) const NO_SUCH_BIN: u32 = 1;
/// The driver ended a unit's loops early.
pub(super) const LOOPS_CUT: u32 = 2;
/// An integer cell wrapped. If it is signed, a later wrap the other way may have undone that.
pub(super) const WRAPPED: u32 = 4;
pub(super) const TERM_NOT_FINITE: u32 = 8;
pub(super) const TOTAL_NOT_FINITE: u32 = 16;
/// A fixed-point cell has had more terms than it can hold.
pub(super) const CELL_FULL: u32 = 32;
/// A term was larger than when its cell's scale was found.
pub(super) const TERM_CHANGED: u32 = 64;

/// A unit gathers its bits in a register, and calls this as it ends.
#[cube]
pub(super) fn raise(word: &[Atomic<u32>], raised: u32) {
    if raised != 0 {
        word[0].fetch_or(raised);
    }
}
