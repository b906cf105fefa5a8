//! Small pieces of linear algebra on the host.

use std::iter::Sum;
use std::ops::{Add, Mul};

/// Σ aᵢ·bᵢ over the length of `a`, in eight sums that a processor makes side by side.
#[inline]
pub(crate) fn dot<T: Copy + Default + Add<Output = T> + Mul<Output = T> + Sum>(
    a: &[T],
    b: &[T],
) -> T {
    let ((b, b_rest), (a, a_rest)) = (b[..a.len()].as_chunks::<8>(), a.as_chunks::<8>());
    let mut sums = [T::default(); 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] = sums[lane] + a[lane] * b[lane]);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b);
    sums.into_iter().sum::<T>() + rest.sum::<T>()
}

/// Solves `rows`·x = `values` by Gaussian elimination with partial pivoting.
pub(crate) fn solve<const N: usize>(mut rows: [[f64; N]; N], mut values: [f64; N]) -> [f64; N] {
    for column in 0..N {
        let size = |row: &usize| rows[*row][column].abs();
        let pivot = (column..N).max_by(|a, b| size(a).total_cmp(&size(b)));
        rows.swap(column, pivot.unwrap_or(column));
        values.swap(column, pivot.unwrap_or(column));
        for row in (0..N).filter(|&row| row != column) {
            let factor = rows[row][column] / rows[column][column];
            rows[row] = std::array::from_fn(|at| rows[row][at] - factor * rows[column][at]);
            values[row] -= factor * values[column];
        }
    }
    std::array::from_fn(|row| values[row] / rows[row][row])
}
