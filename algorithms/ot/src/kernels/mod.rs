//! The device code. A *column* is one sensor's whitened level at every location.
//! The objectives are those of Bhattacharya et al., "Selection of Sensors for Efficient Transmitter
//! Localization", IEEE INFOCOM 2020.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]

pub mod deviance;
pub mod likelihood;
pub mod nearest;
pub mod pairs;
pub mod products;
pub mod tail;

use scicube_core::lanes::broadcast;
use scicube_core::prelude::*;

/// Some columns, by (column, vector of locations).
pub type Columns<F, N> = View2<Vector<F, N>>;

/// One location's value in a column, in every lane.
#[cube]
fn level<F: Real, N: Size>(
    columns: &Columns<F, N>,
    column: usize,
    location: usize,
) -> Vector<F, N> {
    broadcast::<F, N>(
        columns[(column, location / N::value())],
        location % N::value(),
    )
}

/// zᵢ − zⱼ in a column, for the location i and a vector of j.
#[cube]
fn gap<F: Real, N: Size>(
    columns: &Columns<F, N>,
    column: usize,
    i: usize,
    strip: usize,
) -> Vector<F, N> {
    level::<F, N>(columns, column, i) - columns[(column, strip)]
}
