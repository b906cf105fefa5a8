//! Tukey's biweight location of many windows.

use scicube_core::lanes;
use scicube_core::prelude::*;

/// Up to `rounds` steps of c += Σq(y − c)/Σq for each window, where q = (1 − u²)² if |u| < 1 and
/// u = (y − c)/(5·MAD). `windows` holds (start, end) and `states` (median, MAD, c − median).
/// A window whose step is under 10⁻⁶·MAD is done, which is marked by a MAD of 0.
/// `values` must have a vector of padding after the last window.
#[cube(launch)]
pub fn refine_locations<F: Real, N: Size>(
    items: Items,
    values: &Buffer<F>,
    windows: &Buffer<u32>,
    states: &mut Buffer<F>,
    rounds: u32,
) {
    let (zero, one) = (constant::<F, N>(0.0), constant::<F, N>(1.0));
    for window in items.start()..items.end() {
        let (start, end) = (windows[2 * window], windows[2 * window + 1]);
        let median = Vector::<F, N>::new(states[3 * window]);
        let mut mad = states[3 * window + 1];
        let mut shift = states[3 * window + 2];
        let mut round = 0u32;
        while round < rounds && mad > F::from_int(0) {
            let inverse_cut = Vector::<F, N>::new(F::from_int(1) / (F::from_int(5) * mad));
            let mut pull = constant::<F, N>(0.0);
            let mut weight = constant::<F, N>(0.0);
            for first in range_stepped(start, end, N::value() as u32) {
                let live = lanes::indices::<u32, N>().less_than(&Vector::new(end - first));
                let residual =
                    lanes::load::<F, N>(values, first as usize) - median - Vector::new(shift);
                let u = residual * inverse_cut;
                let root = fma(-u, u, one);
                let q = select_many(live.vec_and(root.greater_than(&zero)), root * root, zero);
                pull = fma(q, residual, pull);
                weight += q;
            }
            let step = pull.vector_sum() / weight.vector_sum();
            shift += step;
            if step.abs() * F::from_int(1000000) < mad {
                mad = F::from_int(0);
            }
            round += 1;
        }
        states[3 * window + 1] = mad;
        states[3 * window + 2] = shift;
    }
}
