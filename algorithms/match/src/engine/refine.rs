//! From the overlap's derivatives at one delay, or its values at three lags, to its peak.

use crate::kernels::moments::MOMENTS;
use crate::{Complex64, Maximum};
use std::f64::consts::PI;

/// Σ y·xⁿ, where y·e^(i·x·step) are the overlap's terms a step later.
pub(super) type Moments = [Complex64; MOMENTS];

pub(super) struct RefinedPeak {
    pub step: f64,
    pub value: Complex64,
    /// An estimate of what the cubic leaves out.
    pub error: f64,
    /// Whether the cubic has a peak within its range.
    pub is_peak: bool,
}

/// The peak of the cubic that the moments give. No term's x is farther than `reach` from any other's.
/// The step is at most the share `trust` of π/`reach`.
pub(super) fn refine_peak([m0, m1, m2, m3]: Moments, reach: f64, trust: f64) -> RefinedPeak {
    // About the frequency that dominates here, the overlap changes only as fast as its envelope.
    let c = if m0 == Complex64::ZERO {
        0.0
    } else {
        (m1 / m0).re.clamp(-PI, PI)
    };
    let (m1, m2, m3) = (
        m1 - c * m0,
        m2 - 2.0 * c * m1 + c * c * m0,
        m3 - 3.0 * c * m2 + 3.0 * c * c * m1 - c * c * c * m0,
    );
    let [z1, z2, z3] = [Complex64::I * m1, -m2, -Complex64::I * m3];
    let at = |t: f64| {
        [
            m0 + t * (z1 + t * (z2 / 2.0 + t * z3 / 6.0)),
            z1 + t * (z2 + t * z3 / 2.0),
            z2 + t * z3,
        ]
    };
    let (mut step, most) = (0.0, trust * PI / reach);
    for _ in 0..8 {
        let [value, slope, curve] = at(step);
        let rise = (value.conj() * slope).re;
        let bend = slope.norm_sqr() + (value.conj() * curve).re;
        step = (step
            + if bend < 0.0 {
                -rise / bend
            } else if rise == 0.0 {
                0.0
            } else {
                0.25 * most.copysign(rise)
            })
        .clamp(-most, most);
    }
    // At the end of its range the cubic has found no peak.
    let error = if step.abs() == most {
        (at(step)[0].norm() - m0.norm()).abs()
    } else {
        0.0
    };
    RefinedPeak {
        step,
        is_peak: step.abs() < most,
        value: at(step)[0] * Complex64::cis(c * step),
        error: error + reach * (reach * m2.norm() + m3.norm()) * step.powi(4) / 24.0,
    }
}

/// The height and the offset of the maximum, given the heights at the highest lag and its neighbours.
pub(super) fn on_grid(maximum: Maximum, heights: [f64; 3], is_at_end: bool) -> (f64, f64) {
    let parabola = |[left, centre, right]: [f64; 3]| match 2.0 * centre - left - right {
        bend if bend > 0.0 => {
            let offset = (0.5 * (right - left) / bend).clamp(-0.5, 0.5);
            (centre + 0.25 * (right - left) * offset, offset)
        }
        _ => (centre, 0.0),
    };
    match maximum {
        Maximum::Parabola => parabola(heights),
        Maximum::Sbank if !is_at_end => {
            let (square, offset) = parabola(heights.map(|height| height * height));
            (square.sqrt(), offset)
        }
        _ => (heights[1], 0.0),
    }
}
