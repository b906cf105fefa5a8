//! The likelihood of many series under many models of red noise.

use scicube_core::prelude::*;

/// The series that share one pass over the bins.
pub const SERIES: usize = 16;

record! {
    /// A bin of a light curve.
    pub struct Step<F: Real> {
        /// The time since the bin before.
        pub elapsed: F,
        /// Its white noise.
        pub variance: F,
    }
}

/// A Kalman filter for white noise plus an Ornstein-Uhlenbeck process of covariance a·exp(−λ|Δt|). With φ = exp(−λΔt),
///
/// m ← φm, P ← φ²P + a(1 − φ²), S = P + r, e = y − m, m ← m + eP/S, P ← Pr/S,
///
/// and −2 ln L = Σe²/S + Σ ln S (Durbin and Koopman 2012, eqs. 2.15 and 2.58). `models` has a row of a and one
/// of λ, and `series` is by (bin, series). An item is a run of bins and a vector of models. Its
/// `sums` are Σe²/S for each series, then Σ ln(S/r).
#[cube(launch)]
pub fn innovations<F: Real, N: Size>(
    items: Items,
    runs: &View1<(u32, u32)>,
    steps: &View1<Step<F>>,
    series: &View2<F>,
    models: &View2<Vector<F, N>>,
    sums: &mut View3<Vector<F, N>>,
) {
    let one = constant::<F, N>(1.0);
    for item in items.start()..items.end() {
        let (_, run, model) = items.position(item);
        let (first, end) = runs[run];
        let amplitude = models[(0, model)];
        let rate = models[(1, model)];
        let mut means = View1::<Vector<F, N>>::zeros(SERIES);
        let mut squares = View1::<Vector<F, N>>::zeros(SERIES);
        let mut uncertainty = amplitude;
        let mut log_determinant = constant::<F, N>(0.0);
        for bin in first as usize..end as usize {
            let step = steps[bin];
            let white = Vector::<F, N>::new(step.variance);
            let decay = exp(-rate * Vector::new(step.elapsed));
            let predicted = fma(decay * decay, uncertainty - amplitude, amplitude);
            let precision = one / (predicted + white);
            let gain = predicted * precision;
            uncertainty = gain * white;
            log_determinant -= ln(white * precision);
            #[unroll]
            for k in 0..SERIES {
                let mean = decay * means[k];
                let innovation = Vector::<F, N>::new(series[(bin, k)]) - mean;
                means[k] = fma(gain, innovation, mean);
                squares[k] = fma(innovation * precision, innovation, squares[k]);
            }
        }
        #[unroll]
        for k in 0..SERIES {
            sums[(run, k, model)] = squares[k];
        }
        sums[(run, SERIES, model)] = log_determinant;
    }
}
