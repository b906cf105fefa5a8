//! Tukey's biweight location of many windows.

use scicube_core::lanes;
use scicube_core::prelude::*;

record! {
    /// A window's estimate so far.
    pub struct Location<F: Real> {
        pub median: F,
        /// The median absolute deviation, or 0 once the estimate has converged.
        pub mad: F,
        /// c − median
        pub shift: F,
    }
}

/// Up to `rounds` steps of c += Σq(y − c)/Σq for each window, where q = (1 − u²)² if |u| < 1 and
/// u = (y − c)/(5·MAD) (Beers, Flynn and Gebhardt 1990, AJ 100, 32, eq. 5). It has converged when a step is
/// under 10⁻⁶·MAD. A window is (start, end) in `values`, which has a vector of padding after the last.
#[cube(launch)]
pub fn refine_locations<F: Real, N: Size>(
    items: Items,
    values: &Buffer<F>,
    windows: &View1<(u32, u32)>,
    locations: &mut View1<Location<F>>,
    rounds: u32,
) {
    let zero = constant::<F, N>(0.0);
    for window in items.start()..items.end() {
        let (start, end) = windows[window];
        let mut own = locations[window];
        let mut round = 0u32;
        while round < rounds && own.mad > F::new(0.0) {
            let inverse_cut = Vector::<F, N>::new(F::new(1.0) / (F::new(5.0) * own.mad));
            let mut pull = zero;
            let mut weight = zero;
            for first in range_stepped(start, end, N::value() as u32) {
                let is_inside = lanes::indices::<u32, N>().less_than(&Vector::new(end - first));
                let residual = lanes::load::<F, N>(values, first as usize)
                    - Vector::new(own.median)
                    - Vector::new(own.shift);
                let u = residual * inverse_cut;
                let root = fma(-u, u, constant::<F, N>(1.0));
                let q = select_many(
                    is_inside.vec_and(root.greater_than(&zero)),
                    root * root,
                    zero,
                );
                pull = fma(q, residual, pull);
                weight += q;
            }
            let step = pull.vector_sum() / weight.vector_sum();
            own.shift += step;
            if step.abs() * F::new(1e6) < own.mad {
                own.mad = F::new(0.0);
            }
            round += 1;
        }
        locations[window] = own;
    }
}
