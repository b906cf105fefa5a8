//! GMRES's small least-squares problem, kept triangular by Givens rotations.

use crate::Complex64;

pub(super) struct Hessenberg {
    /// The residual at which its cycle ends.
    pub aim: f64,
    columns: Vec<Vec<Complex64>>,
    /// (c, s) of the rotation (a, b) → (c̄·a + s·b, c·b − s·a).
    rotations: Vec<(Complex64, f64)>,
    right_side: Vec<Complex64>,
}

impl Hessenberg {
    pub fn new(residual: f64, aim: f64) -> Self {
        Self {
            aim,
            columns: Vec::new(),
            rotations: Vec::new(),
            right_side: vec![residual.into()],
        }
    }

    pub fn residual(&self) -> f64 {
        self.right_side[self.columns.len()].norm()
    }

    /// The column's last entry is real.
    pub fn push(&mut self, mut column: Vec<Complex64>) {
        let last = self.columns.len();
        for (row, &(c, s)) in self.rotations.iter().enumerate() {
            let (a, b) = (column[row], column[row + 1]);
            (column[row], column[row + 1]) = (c.conj() * a + s * b, c * b - s * a);
        }
        let size = column[last].norm().hypot(column[last + 1].re);
        let (c, s) = (column[last] / size, column[last + 1].re / size);
        column[last] = size.into();
        self.right_side.push(-s * self.right_side[last]);
        self.right_side[last] *= c.conj();
        self.rotations.push((c, s));
        self.columns.push(column);
    }

    /// The weights of the basis vectors that leave the least residual.
    pub fn least_squares(&self) -> Vec<Complex64> {
        let mut weights = self.right_side[..self.columns.len()].to_vec();
        for (row, column) in self.columns.iter().enumerate().rev() {
            let weight = weights[row] / column[row];
            weights[row] = weight;
            weights[..row]
                .iter_mut()
                .zip(column)
                .for_each(|(other, entry)| *other -= weight * entry);
        }
        weights
    }
}
