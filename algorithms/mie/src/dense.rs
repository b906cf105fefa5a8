//! Small dense matrices on the host.

use crate::Complex64;
use scicube_core::Result;

/// The inverse of a square matrix given by rows, by Gauss–Jordan elimination with partial pivoting.
/// It stops if `go_on` fails.
pub(crate) fn invert(
    mut rows: Vec<Vec<Complex64>>,
    go_on: impl Fn() -> Result<()>,
) -> Result<Vec<Vec<Complex64>>> {
    let mut swaps = Vec::new();
    for column in 0..rows.len() {
        go_on()?;
        let best = (column..rows.len())
            .max_by(|&a, &b| {
                rows[a][column]
                    .norm_sqr()
                    .total_cmp(&rows[b][column].norm_sqr())
            })
            .unwrap_or(column);
        rows.swap(column, best);
        swaps.push((column, best));
        let mut pivot = std::mem::take(&mut rows[column]);
        let inverse = std::mem::replace(&mut pivot[column], Complex64::ONE).inv();
        pivot.iter_mut().for_each(|entry| *entry *= inverse);
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[column]);
            row.iter_mut()
                .zip(&pivot)
                .for_each(|(entry, other)| *entry -= factor * other);
        }
        rows[column] = pivot;
    }
    for row in &mut rows {
        swaps.iter().rev().for_each(|&(a, b)| row.swap(a, b));
    }
    Ok(rows)
}
