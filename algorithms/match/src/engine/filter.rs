//! The filter that interpolates between lags.

use crate::kernels::peaks::{POWERS, REACH, TAPS};
use std::f64::consts::PI;

/// A windowed sinc that passes the lower half of the band to about 10⁻⁶.
fn kernel(distance: f64) -> f64 {
    let half_width = (TAPS / 2) as f64 - REACH;
    let inside = 1.0 - (distance / half_width).powi(2);
    if inside > 0.0 {
        (PI * distance).sin() / (PI * distance)
            * (0.5 * PI * half_width * (inside.sqrt() - 1.0)).exp()
    } else {
        0.0
    }
}

/// For each tap, the polynomial in the offset through the kernel's values at Chebyshev's nodes.
pub(super) fn coefficients() -> Vec<f64> {
    let nodes: [f64; POWERS] =
        std::array::from_fn(|node| REACH * (PI * (node as f64 + 0.5) / POWERS as f64).cos());
    let mut table = vec![0.0; TAPS * POWERS];
    for node in nodes {
        let mut lagrange = [0.0; POWERS];
        lagrange[0] = 1.0;
        for other in nodes.into_iter().filter(|&other| other != node) {
            lagrange = std::array::from_fn(|power| {
                (power.checked_sub(1).map_or(0.0, |below| lagrange[below])
                    - other * lagrange[power])
                    / (node - other)
            });
        }
        for (tap, row) in table.chunks_mut(POWERS).enumerate() {
            let value = kernel(node - (tap as f64 - (TAPS / 2) as f64));
            row.iter_mut()
                .zip(lagrange)
                .for_each(|(sum, coefficient)| *sum += value * coefficient);
        }
    }
    table
}
