//! Between Python's objects and Rust's.

use numpy::{Element, IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub type Object<'py> = Bound<'py, PyAny>;

/// Named arguments, as a dictionary. Arrays are copied, so that other threads may change theirs.
#[derive(FromPyObject)]
pub struct Options<'py>(Object<'py>);

impl<'py> Options<'py> {
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub fn item(&self, name: &str) -> PyResult<Object<'py>> {
        self.0.get_item(name)
    }

    /// A small value, in its serde form.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> PyResult<T> {
        let mut value = self.item(name)?;
        let refusal =
            |cause: &dyn std::fmt::Display| PyValueError::new_err(format!("{name}: {cause}"));
        if value.hasattr("unit")? {
            return Err(refusal(&"give a plain number, with no unit"));
        } else if value.hasattr("tolist")? {
            value = value.call_method0("tolist")?;
        }
        pythonize::depythonize(&value).map_err(|error| refusal(&error))
    }

    pub fn vector<T: Element + Clone>(&self, name: &str) -> PyResult<Vec<T>> {
        Ok(self
            .item(name)?
            .extract::<PyReadonlyArray1<T>>()?
            .as_array()
            .to_vec())
    }

    pub fn optional_vector<T: Element + Clone>(&self, name: &str) -> PyResult<Option<Vec<T>>> {
        (!self.item(name)?.is_none())
            .then(|| self.vector(name))
            .transpose()
    }

    pub fn rows<T: Element + Clone>(&self, name: &str) -> PyResult<Vec<Vec<T>>> {
        let matrix = self.item(name)?.extract::<PyReadonlyArray2<T>>()?;
        Ok(matrix
            .as_array()
            .outer_iter()
            .map(|row| row.to_vec())
            .collect())
    }
}

/// A value's serde form, as dictionaries and lists.
pub fn object<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Object<'py>> {
    Ok(pythonize::pythonize(py, value)?)
}

pub fn array<'py, T: Element>(py: Python<'py>, values: impl IntoIterator<Item = T>) -> Object<'py> {
    Vec::from_iter(values).into_pyarray(py).into_any()
}

/// Rows of equal length.
pub fn matrix<'py, T: Element>(py: Python<'py>, rows: Vec<Vec<T>>) -> PyResult<Object<'py>> {
    let shape = [rows.len(), rows.first().map_or(0, Vec::len)];
    Ok(Vec::from_iter(rows.into_iter().flatten())
        .into_pyarray(py)
        .reshape(shape)?
        .into_any())
}

/// A batch's member, with a `status` of `ok` or the reason that it has no result.
pub fn with_status<'py, T>(
    py: Python<'py>,
    outcome: scicube::Result<T>,
    convert: impl FnOnce(T) -> PyResult<Object<'py>>,
) -> PyResult<Object<'py>> {
    let (member, status) = match outcome {
        Ok(found) => (convert(found)?, "ok".to_owned()),
        Err(error) => (pyo3::types::PyDict::new(py).into_any(), error.to_string()),
    };
    member.set_item("status", status).map(|()| member)
}
