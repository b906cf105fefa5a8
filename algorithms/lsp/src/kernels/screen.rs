//! The few segments of the powers that the host needs.

use scicube_core::prelude::*;

/// Power number `offset` of a segment, whose values lie `lanes` apart from its start.
#[cube]
pub fn fetch<F: Real>(
    segment: usize,
    offset: usize,
    powers: &Buffer<F>,
    starts: &View1<usize>,
    lanes: usize,
) -> F {
    powers[starts[segment] + offset * lanes]
}
