//! Small linear systems on the host.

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
