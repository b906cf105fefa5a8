//! The device code. Lengths are in bins of width b, and sums are fixed-point: s = w·(y − mean)
//! adds up to exactly 0 over a curve, and w to exactly W = 2^bits.
//! The search is that of Kovács, Zucker and Mazeh 2002, A&A 391, 369.

pub mod biweight;
pub mod cooperative;
pub mod direct;
pub mod fold;
pub mod lanes;
pub mod noise;
pub mod records;
pub mod transit;
