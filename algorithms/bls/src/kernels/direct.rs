//! The unbinned search: every point is tested against every box.

use super::fold::phase;
use super::records::Length;
use scicube_core::prelude::*;

/// The boxes of one period that a unit tests together, so that they share each point's phase.
pub const GROUP: usize = 8;

/// (S, V) += Σ(s, w) over the points in `first_block..end_block` with min(d, P − d) < D/2,
/// where d = |φ − t₀|. `shapes` holds (t₀ mod P, D/2) for each box, and `sums` (S, V).
#[cube(launch)]
pub fn add_points_in_boxes<F: Real, N: Size>(
    items: Items,
    period_wholes: &Buffer<u32>,
    period_rests: &Buffer<F>,
    shapes: &Buffer<F>,
    time_wholes: &Buffer<Vector<i32, N>>,
    time_rests: &Buffer<Vector<F, N>>,
    terms: &Buffer<Vector<Fixed<F>, N>>,
    weights_at: u32,
    first_block: u32,
    end_block: u32,
    sums: &mut Buffer<Fixed<F>>,
) {
    let none = Vector::<Fixed<F>, N>::from_int(0);
    for group in items.start()..items.end() {
        let period = Length::<F> {
            whole: period_wholes[group] as i32,
            rest: period_rests[group],
        };
        let length = Vector::<F, N>::new(F::cast_from(period.whole) + period.rest);
        let mut shape = Array::<F>::new(2 * GROUP);
        let mut inside = Array::<Vector<Fixed<F>, N>>::new(2 * GROUP);
        #[unroll]
        for k in 0..2 * GROUP {
            shape[k] = shapes[2 * GROUP * group + k];
            inside[k] = none;
        }
        for block in first_block as usize..end_block as usize {
            let phase = phase::<F, N>(time_wholes[block], time_rests[block], &period);
            let (s, w) = (terms[block], terms[weights_at as usize + block]);
            #[unroll]
            for k in 0..GROUP {
                let distance = (phase - Vector::new(shape[2 * k])).abs();
                let half = Vector::new(shape[2 * k + 1]);
                let within = distance
                    .less_than(&half)
                    .or((length - distance).less_than(&half));
                inside[2 * k] += select_many(within, s, none);
                inside[2 * k + 1] += select_many(within, w, none);
            }
        }
        #[unroll]
        for k in 0..2 * GROUP {
            sums[2 * GROUP * group + k] += inside[k].vector_sum();
        }
    }
}
