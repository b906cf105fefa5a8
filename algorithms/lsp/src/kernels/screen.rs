//! The highest power of each segment of a tile, so that the host need fetch only a few segments.

use scicube_core::lanes::larger;
use scicube_core::prelude::*;

/// The highest of the powers in segment `number`, of `segment` vectors.
#[cube]
pub fn segment_maximum<F: Real, N: Size>(
    powers: &[Vector<F, N>],
    number: usize,
    segment: usize,
) -> Vector<F, N> {
    let mut highest = constant::<F, N>(0.0);
    for at in number * segment..(number + 1) * segment {
        highest = larger::<F, N>(powers[at], highest);
    }
    highest
}

/// An item is one vector of segments.
#[cube(launch)]
pub fn maxima<F: Real, N: Size>(
    items: Items,
    powers: &Buffer<Vector<F, N>>,
    maxima: &mut Buffer<Vector<F, N>>,
    segment: u32,
) {
    for item in items.start()..items.end() {
        maxima[item] = segment_maximum::<F, N>(powers, item, segment as usize);
    }
}

/// out[s, i] = powers[starts[s] + i·lanes]
#[cube(launch)]
pub fn fetch<F: Real>(
    items: Items,
    powers: &Buffer<F>,
    starts: &Buffer<u32>,
    out: &mut Buffer<F>,
    lanes: u32,
) {
    for item in items.start()..items.end() {
        let (_, segment, offset) = items.position(item);
        out[item] = powers[starts[segment] as usize + offset * lanes as usize];
    }
}
