use scicube_core::accumulate::{Bins, Scatter};
use scicube_core::prelude::*;

/// bins[⌊|pᵢ − pⱼ|⌋] += 1 for j < i, with lengths in bins. An item is one i and a run of j.
#[derive(CubeType, CubeLaunch)]
pub struct Pairs<F: Real> {
    pub points: Buffer<F>,
    pub bins: usize,
}

pub const RUN: usize = 256;

#[cube]
impl<F: Real> Scatter<u64> for Pairs<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<u64>) {
        let count = this.points.len() / 3;
        let (i, first) = (item % count, item / count * RUN);
        for j in first..min(first + RUN, i) {
            let mut square = F::from_int(0);
            #[unroll]
            for axis in 0..3 {
                let gap = this.points[3 * i + axis] - this.points[3 * j + axis];
                square += gap * gap;
            }
            if square.sqrt() < F::cast_from(this.bins) {
                bins.add_at::<F>(square.sqrt(), 1u64);
            }
        }
    }
}
