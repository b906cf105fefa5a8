//! The device code.
//!
//! Frequencies come in *tiles* of K neighbours, and a *group* is one tile for each vector lane.
//! A *run* is the points of one band and segment. For each run, a group has the sums W(mf) = Σ w·e^(2πi·mft) for m = 1…2H, then
//! Y(hf) = Σ w·y·e^(2πi·hft) for h = 1…H; each of those is a *slot*.

#![allow(
    clippy::needless_range_loop,
    reason = "kernels have no iterator adapters"
)]

pub mod direct;
pub mod gather;
pub mod inputs;
pub mod power;
pub mod products;
pub mod resample;
pub mod screen;
pub mod tiles;
