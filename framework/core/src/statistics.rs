//! Sums and robust statistics of values on the host.

use std::iter::Sum;
use std::ops::{Add, Mul};

/// Σ aᵢ·bᵢ over the length of `a`, in eight sums that a processor makes side by side.
#[inline]
pub fn dot<T: Copy + Default + Add<Output = T> + Mul<Output = T> + Sum>(a: &[T], b: &[T]) -> T {
    let ((b, b_rest), (a, a_rest)) = (b[..a.len()].as_chunks::<8>(), a.as_chunks::<8>());
    let mut sums = [T::default(); 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] = sums[lane] + a[lane] * b[lane]);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b);
    sums.into_iter().sum::<T>() + rest.sum::<T>()
}

/// The median of values in any order, which it rearranges; NaN if there are none.
pub fn median(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 {
        upper
    } else {
        0.5 * (below.iter().copied().fold(f64::MIN, f64::max) + upper)
    }
}

/// The standard deviation that the median absolute deviation implies for Gaussian noise.
pub fn robust_scatter(mut values: Vec<f64>) -> f64 {
    let centre = median(&mut values);
    values
        .iter_mut()
        .for_each(|value| *value = (*value - centre).abs());
    1.4826 * median(&mut values)
}
