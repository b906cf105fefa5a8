//! The triangle R of a tall matrix's QR factors, built from a block of rows at a time.

use scicube_core::statistics::dot;

/// The last column is the right side.
#[derive(Clone)]
pub(crate) struct Triangle {
    width: usize,
    rows: Vec<f64>,
}

impl Triangle {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            rows: vec![0.0; width * width],
        }
    }

    /// From the upper triangle of A′A, by Cholesky's method. It has half the digits of one that absorbs A.
    pub fn of_products(width: usize, mut rows: Vec<f64>) -> Self {
        let squares = Vec::from_iter(rows.iter().step_by(width + 1).copied());
        for (pivot, square) in squares.into_iter().enumerate() {
            let (row, later) = rows[pivot * width..].split_at_mut(width);
            let factor = if row[pivot] > f64::EPSILON * square {
                row[pivot].sqrt().recip()
            } else {
                0.0
            };
            row[..pivot].fill(0.0);
            row.iter_mut().for_each(|entry| *entry *= factor);
            for (place, other) in (pivot + 1..).zip(later.chunks_exact_mut(width)) {
                other[place..]
                    .iter_mut()
                    .zip(&row[place..])
                    .for_each(|(y, x)| *y -= row[place] * x);
            }
        }
        Self { width, rows }
    }

    /// Adds rows, given one column after another, by Householder reflections. An unknown with no more
    /// than `least_square` left is dropped: its row stays 0.
    pub fn absorb(&mut self, columns: &mut [f64], least_square: f64) {
        let height = columns.len() / self.width;
        for (pivot, row) in self.rows.chunks_exact_mut(self.width).enumerate() {
            let (column, later) = columns[pivot * height..].split_at_mut(height);
            // The columns of another triangle end in zeros.
            let column = &column[..column
                .iter()
                .rposition(|&x| x != 0.0)
                .map_or(0, |last| last + 1)];
            let square = dot(column, column);
            let least = if later.is_empty() {
                0.0
            } else {
                least_square.max(1e-200)
            };
            if square <= least {
                continue;
            }
            let norm = (row[pivot] * row[pivot] + square).sqrt();
            let head = row[pivot] + norm;
            let inverse = 1.0 / (norm * head);
            row[pivot] = norm;
            for (entry, other) in row[pivot + 1..]
                .iter_mut()
                .zip(later.chunks_exact_mut(height))
            {
                let along = (head * *entry + dot(column, &other[..column.len()])) * inverse;
                other
                    .iter_mut()
                    .zip(column)
                    .for_each(|(y, x)| *y -= along * x);
                *entry = along * head - *entry;
            }
        }
    }

    /// The triangle for a right side to which these multiples of the first columns are added.
    pub fn with_model(mut self, factors: &[f64]) -> Self {
        for row in self.rows.chunks_exact_mut(self.width) {
            row[self.width - 1] += dot(&row[..factors.len()], factors);
        }
        self
    }

    pub fn merged(mut self, other: Self) -> Self {
        let width = self.width;
        let mut columns =
            Vec::from_iter((0..width * width).map(|at| other.at(at % width, at / width)));
        self.absorb(&mut columns, 0.0);
        self
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.rows[row * self.width + column]
    }

    /// The part of the right side's square that these rows' unknowns explain. The last row has the rest.
    pub fn explained(&self, rows: std::ops::Range<usize>) -> f64 {
        rows.map(|row| self.at(row, self.width - 1).powi(2)).sum()
    }

    /// The least-squares solution in the first `count` unknowns. Those that were dropped are 0.
    pub fn unknowns(&self, count: usize) -> Vec<f64> {
        let mut unknowns = vec![0.0; count];
        for row in (0..count).rev().filter(|&row| self.at(row, row) > 0.0) {
            let known = dot(
                &self.rows[row * self.width..][row + 1..count],
                &unknowns[row + 1..],
            );
            unknowns[row] = (self.at(row, self.width - 1) - known) / self.at(row, row);
        }
        unknowns
    }

    /// g′(R′R)⁻¹g: the variance of the sum g′x of the unknowns, for rows of unit variance. It is
    /// infinite if the sum holds one that was dropped.
    pub fn variance(&self, terms: impl IntoIterator<Item = (usize, f64)>) -> f64 {
        let mut factors = vec![0.0; self.width - 1];
        for (column, factor) in terms {
            if self.at(column, column) == 0.0 {
                return f64::INFINITY;
            }
            factors[column] += factor;
        }
        let mut variance = 0.0;
        for row in (0..factors.len()).filter(|&row| self.at(row, row) > 0.0) {
            let solved = factors[row] / self.at(row, row);
            let later = factors
                .iter_mut()
                .zip(&self.rows[row * self.width..])
                .skip(row + 1);
            later.for_each(|(factor, entry)| *factor -= solved * entry);
            variance += solved * solved;
        }
        variance
    }
}
