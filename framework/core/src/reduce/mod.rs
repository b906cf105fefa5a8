//! Reductions.

pub mod cube;
