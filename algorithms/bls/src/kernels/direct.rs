//! The unbinned search: every point is tested against every box.

use super::fold::phase;
use super::records::{Length, Sums, Times};
use scicube_core::prelude::*;

/// The boxes of one period that a unit tests together, so that they share each point's phase.
pub const GROUP: usize = 8;

/// Groups of boxes, each of one period.
#[derive(CubeType, CubeLaunch)]
pub struct Boxes<F: Real> {
    pub period_wholes: Buffer<u32>,
    pub period_rests: Buffer<F>,
    /// (t₀ mod P, D/2), by (group, box).
    pub shapes: View2<(F, F)>,
}

/// sums[group, box] += Σ(s, w) over the points with min(d, P − d) < D/2, where d = |φ − t₀|. `terms` has a
/// row of s and one of w. An item is a group, and the long loop is over the vectors of points.
#[cube(launch)]
pub fn add_points_in_boxes<F: Real, N: Size>(
    items: Items,
    boxes: &Boxes<F>,
    times: &Times<F, N>,
    terms: &View2<Vector<Fixed<F>, N>>,
    sums: &mut View2<Sums<F>>,
) {
    let none = Vector::<Fixed<F>, N>::from_int(0);
    for group in items.start()..items.end() {
        let period = Length::<F> {
            whole: boxes.period_wholes[group] as i32,
            rest: boxes.period_rests[group],
        };
        let length = Vector::<F, N>::new(F::cast_from(period.whole) + period.rest);
        let mut inside_s = View1::<Vector<Fixed<F>, N>>::zeros(GROUP);
        let mut inside_w = View1::<Vector<Fixed<F>, N>>::zeros(GROUP);
        for vector in items.loop_start()..items.loop_end() {
            let phase = phase::<F, N>(times, vector, &period);
            let (s, w) = (terms[(0, vector)], terms[(1, vector)]);
            #[unroll]
            for k in 0..GROUP {
                let (centre, half) = boxes.shapes[(group, k)];
                let distance = (phase - Vector::new(centre)).abs();
                let half = Vector::new(half);
                let is_inside = distance
                    .less_than(&half)
                    .or((length - distance).less_than(&half));
                inside_s[k] += select_many(is_inside, s, none);
                inside_w[k] += select_many(is_inside, w, none);
            }
        }
        #[unroll]
        for k in 0..GROUP {
            let own = Sums::<F>::new(inside_s[k].vector_sum(), inside_w[k].vector_sum());
            sums[(group, k)] = sums[(group, k)].plus(own);
        }
    }
}
