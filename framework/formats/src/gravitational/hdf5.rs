//! HDF5 files, through a library that trusts them.

use crate::error::refuse;
use crate::{Error, Result, limits};
use rust_hdf5::{H5Dataset, H5File, Hdf5Error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub const MAGIC: &[u8] = b"\x89HDF";

fn damaged(cause: Hdf5Error) -> Error {
    Error::bad_input(format!(
        "the HDF5 file is truncated or damaged, or uses a feature that is not supported: {cause}"
    ))
}

pub struct File {
    file: H5File,
    names: Vec<String>,
}

pub fn with_file<T>(path: &Path, read: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let open = || {
        let file = H5File::options().no_locking().open(path).map_err(damaged)?;
        read(&File {
            names: file.dataset_names().map_err(damaged)?,
            file,
        })
    };
    catch_unwind(AssertUnwindSafe(open)).unwrap_or_else(|_| refuse!("the HDF5 file is damaged"))
}

/// The library reads only from a path.
pub fn with_copy<T>(bytes: &[u8], read: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let copy =
        tempfile::NamedTempFile::new().and_then(|copy| std::fs::write(&copy, bytes).map(|()| copy));
    let copy = copy.map_err(|cause| {
        Error::system(format!(
            "cannot be copied to the folder for temporary files: {cause}"
        ))
    })?;
    with_file(copy.path(), read)
}

impl File {
    pub fn has(&self, name: &str) -> bool {
        self.names
            .iter()
            .any(|own| own.trim_start_matches('/') == name)
    }

    fn dataset(&self, name: &str) -> Result<H5Dataset> {
        let dataset = self.file.dataset(name).map_err(damaged)?;
        if dataset
            .total_elements()
            .map_err(damaged)?
            .saturating_mul(dataset.element_size().max(8) as u64)
            > limits::FILE_BYTES
        {
            refuse!(
                "{name} is larger than the limit of {} GiB",
                limits::FILE_BYTES >> 30
            );
        }
        Ok(dataset)
    }

    pub fn shape(&self, name: &str) -> Result<Vec<u64>> {
        self.dataset(name)?.shape().map_err(damaged)
    }

    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let dataset = self.dataset(name)?;
        let whole = |cause| {
            dataset
                .read_numeric_as::<i64>()
                .map(|numbers| numbers.iter().map(|&number| number as f64).collect())
                .map_err(|_| damaged(cause))
        };
        dataset.read_numeric_as().or_else(whole)
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.dataset(name)?.read_strings_lossy().map_err(damaged)
    }

    /// A number that is attached to a dataset or a group.
    pub fn attribute(&self, name: &str, attribute: &str) -> Option<f64> {
        let attribute = if self.has(name) {
            self.file.dataset(name).ok()?.attr(attribute)
        } else {
            self.file.root_group().group(name).ok()?.attr(attribute)
        }
        .ok()?;
        let whole = || Some(*attribute.read_numeric_as::<i64>().ok()?.first()? as f64);
        attribute
            .read_numeric_as::<f64>()
            .ok()
            .map_or_else(whole, |numbers| numbers.first().copied())
    }
}
