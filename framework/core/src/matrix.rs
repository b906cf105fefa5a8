//! A table of numbers on the host.

use crate::array::PARALLEL_LEN;
use crate::check::check_range;
use crate::{Device, DeviceArray, Real};
use ndarray::{Array2, Ix2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};
use std::ops::{Index, IndexMut};
use std::slice::{ChunksExact, ChunksExactMut};

/// Rows of equal length in one block, which passes to and from ndarray whole. A row is a slice,
/// and the serde form is a list of rows.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Vec<Vec<f64>>")]
pub struct Matrix {
    values: Vec<f64>,
    width: usize,
}

impl Matrix {
    /// The number of rows. With no columns, there are none.
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.len(), self.width]
    }

    /// All values, row by row.
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// The rows.
    pub fn iter(&self) -> ChunksExact<'_, f64> {
        self.values.chunks_exact(self.width.max(1))
    }

    /// The rows, to change.
    pub fn iter_mut(&mut self) -> ChunksExactMut<'_, f64> {
        self.values.chunks_exact_mut(self.width.max(1))
    }
}

impl<F: Real> DeviceArray<F, Ix2> {
    /// The nearest values in `F`. Fails if one overflows.
    pub fn from_matrix(device: &Device, matrix: &Matrix) -> crate::Result<Self> {
        let mut checked = Ok(());
        let array = DeviceArray::filled_by(device, matrix.shape(), |narrowed| {
            // A piece is still in the cache when it is read again.
            let pieces = (narrowed.par_chunks_mut(1 << 14)).zip(matrix.values.par_chunks(1 << 14));
            checked =
                (pieces.with_min_len(PARALLEL_LEN >> 15)).try_for_each(|(narrowed, values)| {
                    (narrowed.iter_mut().zip(values)).for_each(|(to, &from)| *to = F::narrow(from));
                    check_range::<F>(values)
                });
        });
        checked.and(array)
    }

    /// A copy on the host.
    pub fn to_matrix(&self) -> crate::Result<Matrix> {
        Ok(Matrix {
            values: self.to_f64()?,
            width: self.shape()[1],
        })
    }
}

impl Index<usize> for Matrix {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }
}

impl IndexMut<usize> for Matrix {
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        &mut self.values[row * self.width..][..self.width]
    }
}

/// Panics if the rows differ in length.
impl<Row: AsRef<[f64]>> FromIterator<Row> for Matrix {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut matrix = Self::default();
        for (number, row) in rows.into_iter().enumerate() {
            matrix.width = row.as_ref().len();
            assert_eq!(matrix.values.len(), number * matrix.width, "ragged rows");
            matrix.values.extend(row.as_ref());
        }
        matrix
    }
}

impl TryFrom<Vec<Vec<f64>>> for Matrix {
    type Error = &'static str;

    fn try_from(rows: Vec<Vec<f64>>) -> Result<Self, Self::Error> {
        match rows.iter().all(|row| row.len() == rows[0].len()) {
            true => Ok(Self::from_iter(rows)),
            false => Err("its rows differ in length"),
        }
    }
}

impl From<ndarray::ArrayView2<'_, f64>> for Matrix {
    fn from(array: ndarray::ArrayView2<'_, f64>) -> Self {
        Self {
            values: array.flatten().to_vec(),
            width: array.ncols(),
        }
    }
}

impl From<Matrix> for Array2<f64> {
    fn from(matrix: Matrix) -> Self {
        Self::from_shape_vec((matrix.len(), matrix.width), matrix.values)
            .expect("the rows are whole")
    }
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
