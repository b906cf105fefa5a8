//! HDF5 files, through a library that trusts them.

use crate::error::{check_memory, distrusting, refuse};
use crate::source::Source;
use crate::table::{ColumnData, Heading, Table, Values};
use crate::{Error, Result, limits};
use rust_hdf5::{H5Attribute, H5Dataset, H5File, Hdf5Error};

/// The first bytes of such a file.
pub const MAGIC: &[u8] = b"\x89HDF";

fn damaged(cause: Hdf5Error) -> Error {
    Error::bad_input(format!(
        "the HDF5 file is truncated or damaged, or uses a feature that is not supported: {cause}"
    ))
}

/// An open file.
pub struct File {
    file: H5File,
    names: Vec<String>,
}

/// Opens the source as HDF5 while `read` runs.
pub fn with_file<T>(source: &mut Source, read: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    source.with_path(|path| {
        distrusting("HDF5", || {
            let file = H5File::options().no_locking().open(path).map_err(damaged)?;
            read(&File {
                names: file.dataset_names().map_err(damaged)?,
                file,
            })
        })
    })
}

fn attribute_numbers(attribute: &H5Attribute) -> Option<Vec<f64>> {
    let whole = || {
        Some(
            attribute
                .read_numeric_as::<i64>()
                .ok()?
                .iter()
                .map(|&own| own as f64)
                .collect(),
        )
    };
    attribute.read_numeric_as().ok().or_else(whole)
}

impl File {
    /// Whether it has a dataset of this name.
    pub fn has(&self, name: &str) -> bool {
        self.names
            .iter()
            .any(|own| own.trim_start_matches('/') == name)
    }

    fn dataset(&self, name: &str) -> Result<H5Dataset> {
        let dataset = self.file.dataset(name).map_err(damaged)?;
        let chunk = dataset
            .chunk_dims()
            .into_iter()
            .flatten()
            .fold(1, |items: u64, len| items.saturating_mul(len));
        let items = dataset.total_elements().map_err(damaged)?.max(chunk);
        let bytes = items.saturating_mul(dataset.element_size().max(8) as u64);
        if bytes > limits::FILE_BYTES {
            refuse!(
                "{name} is damaged, or larger than the limit of {} GiB",
                limits::FILE_BYTES >> 30
            );
        }
        check_memory(bytes as usize).map(|()| dataset)
    }

    /// A dataset's lengths.
    pub fn shape(&self, name: &str) -> Result<Vec<u64>> {
        self.dataset(name)?.shape().map_err(damaged)
    }

    /// A dataset's numbers.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        match self.values(name)? {
            Values::Floats(numbers) => Ok(numbers),
            Values::Integers(numbers) => Ok(numbers.iter().map(|&own| own as f64).collect()),
            _ => refuse!("{name} does not hold real numbers"),
        }
    }

    /// The bytes of a dataset, as they are stored.
    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.dataset(name)?.read_raw_bytes().map_err(damaged)
    }

    fn values(&self, name: &str) -> Result<Values> {
        let dataset = self.dataset(name)?;
        let whole =
            |numbers: Vec<i64>| Values::Integers(numbers.into_iter().map(i128::from).collect());
        let unsigned =
            |numbers: Vec<u64>| Values::Integers(numbers.into_iter().map(i128::from).collect());
        let len = dataset.total_elements().map_err(damaged)? as usize;
        Ok((dataset.read_numeric_as().map(whole))
            .or_else(|_| dataset.read_numeric_as().map(unsigned))
            .or_else(|_| {
                dataset
                    .read_strings_lossy()
                    .map(|own| Values::Text(own.iter().collect()))
            })
            .or_else(|_| dataset.read_numeric_as().map(Values::Floats))
            .unwrap_or_else(|cause| Values::Other(len, cause.to_string())))
    }

    /// The root's lists as columns, and its attributes as keywords. As in PyCBC's injection files,
    /// an attribute that `static_args` names is a column of one value.
    pub fn table(&self) -> Result<Table> {
        let mut columns: Vec<(Heading, ColumnData)> = Vec::new();
        for name in self.names.iter().map(|name| name.trim_start_matches('/')) {
            if !name.contains('/') && !name.ends_with("__") && self.shape(name)?.len() == 1 {
                let unit = self
                    .dataset(name)?
                    .attr("unit")
                    .and_then(|unit| unit.read_string());
                let heading = Heading::new(name).with_unit(&unit.unwrap_or_default());
                columns.push((heading, self.values(name)?.into()));
            }
        }
        let rows = columns.first().map_or(1, |(_, data)| data.rows());
        let statics = self
            .file
            .attr("static_args")
            .and_then(|names| names.read_strings_lossy());
        let statics = statics.unwrap_or_default();
        let mut keywords = Vec::new();
        for name in self.file.attr_names().map_err(damaged)? {
            let attribute = self.file.attr(&name).map_err(damaged)?;
            let text = match attribute_numbers(&attribute) {
                Some(numbers) => Vec::from_iter(numbers.iter().map(f64::to_string)),
                None => attribute.read_strings_lossy().unwrap_or_default(),
            }
            .join(" ");
            if statics.contains(&name) && !self.has(&name) {
                let values = Values::Text(std::iter::repeat_n(&text, rows).collect());
                columns.push((Heading::new(&name), values.into()));
            }
            keywords.push((name, text));
        }
        Table::new(columns, &keywords)
    }

    /// A number that is attached to a dataset or a group.
    pub fn attribute(&self, name: &str, attribute: &str) -> Option<f64> {
        let attribute = if self.has(name) {
            self.file.dataset(name).ok()?.attr(attribute)
        } else {
            self.file.root_group().group(name).ok()?.attr(attribute)
        }
        .ok()?;
        attribute_numbers(&attribute)?.first().copied()
    }
}
