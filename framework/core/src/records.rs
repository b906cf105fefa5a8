//! Arrays of records, which the host and kernels share.

use crate::check::check_range;
use crate::view::Layout;
use crate::{Device, DeviceArray, Plain, Real, Result, ViewArg};
use ndarray::Ix2;

/// An array of [records](crate::record!) or tuples on a device. A kernel takes it as a
/// [`View1`](crate::View1).
///
/// Each field is a column of its own, so that neighbouring records load as one vector.
pub struct Records<R: Plain> {
    pub(crate) columns: DeviceArray<R::Part, Ix2>,
}

impl<R: Plain> Records<R> {
    /// A copy of the records.
    pub fn new(device: &Device, records: &[R]) -> Result<Self> {
        let len = records.len();
        let columns = DeviceArray::filled_by(device, [R::PARTS, len], |parts| {
            for (row, record) in records.iter().enumerate() {
                let mut place = row;
                record.to_parts(&mut |part| {
                    parts[place] = part;
                    place += len;
                });
            }
        })?;
        Ok(Self { columns })
    }

    /// Records with arbitrary contents, for a kernel to fill.
    pub fn uninit(device: &Device, len: usize) -> Result<Self> {
        DeviceArray::uninit(device, [R::PARTS, len]).map(|columns| Self { columns })
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.columns.shape()[1]
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The launch's argument for a `View1<R>`, mutable or not.
    pub fn view(&self) -> ViewArg<R::Part, 1> {
        ViewArg::new(self.columns.arg(), [self.len()], Layout::Columns)
    }

    /// A copy on the host.
    pub fn to_vec(&self) -> Result<Vec<R>> {
        self.begin_read()?()
    }

    /// As [`DeviceArray::begin_read`]. Calling the result waits for the records.
    pub fn begin_read(&self) -> Result<impl FnOnce() -> Result<Vec<R>> + use<R>> {
        let (len, reading) = (self.len(), self.columns.begin_read()?);
        Ok(move || {
            reading.read(|parts| {
                let record = |row: usize| {
                    let mut place = row;
                    R::from_parts(&mut || {
                        place += len;
                        parts[place - len]
                    })
                };
                (0..len).map(record).collect()
            })
        })
    }
}

impl<F: Real, R: Plain<Part = F>> Records<R> {
    /// The nearest records in `F`, from a row of all the fields for each. Fails if one overflows.
    pub fn from_f64<const PARTS: usize>(
        device: &Device,
        rows: impl IntoIterator<Item = [f64; PARTS]>,
    ) -> Result<Self> {
        const { assert!(PARTS == R::PARTS, "a row needs one number for each field") };
        let rows = Vec::from_iter(rows);
        check_range::<F>(rows.as_flattened())?;
        let columns = (0..PARTS).flat_map(|part| rows.iter().map(move |row| row[part]));
        let columns = DeviceArray::from_f64(device, columns)?.into_shape([PARTS, rows.len()])?;
        Ok(Self { columns })
    }

    /// A row of all the fields for each record, on the host.
    pub fn to_f64<const PARTS: usize>(&self) -> Result<Vec<[f64; PARTS]>> {
        const { assert!(PARTS == R::PARTS, "a row needs one number for each field") };
        let len = self.len();
        self.columns.read(|parts| {
            let row = |row: usize| std::array::from_fn(|part| parts[part * len + row].widen());
            (0..len).map(row).collect()
        })
    }
}
