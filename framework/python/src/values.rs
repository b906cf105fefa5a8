//! Between Python's objects and Rust's.

use crate::exception;
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use scicube_core::{Error, Matrix};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Deeper than any case, and far from the end of the stack.
const MOST_DEPTH: usize = 32;

/// Any of Python's objects.
pub type Object<'py> = Bound<'py, PyAny>;

/// With NumPy's values as Python's own, and a complex number as a pair.
fn plain<'py>(name: &str, value: &Object<'py>, depth: usize) -> PyResult<Object<'py>> {
    let py = value.py();
    if value.is_none()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyBool>()
        || value.is_exact_instance_of::<PyString>()
    {
        Ok(value.clone())
    } else if depth > MOST_DEPTH {
        Err(PyValueError::new_err(format!(
            "{name}: it is nested too deeply"
        )))
    } else if let Ok(members) = value.cast::<PyDict>() {
        let own = PyDict::new(py);
        for (key, member) in members {
            own.set_item(&key, plain(&key.to_string(), &member, depth + 1)?)?;
        }
        Ok(own.into_any())
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let members = value
            .try_iter()?
            .map(|member| plain(name, &member?, depth + 1));
        members.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
    } else if let Ok(number) = value.cast::<PyComplex>() {
        [number.real(), number.imag()].into_bound_py_any(py)
    } else if value.hasattr(intern!(py, "unit"))? {
        Err(PyValueError::new_err(format!(
            "{name}: give a plain number, with no unit"
        )))
    } else if value.hasattr(intern!(py, "columns"))? {
        Err(PyTypeError::new_err(format!(
            "{name}: give numbers, not a table"
        )))
    } else if value.hasattr(intern!(py, "tolist"))? {
        plain(name, &value.call_method0("tolist")?, depth + 1)
    } else {
        Ok(value.clone())
    }
}

/// A value from its serde form. An error names the key at fault.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, value: &Object<'_>) -> PyResult<T> {
    let value = plain(name, value, 0)?;
    let parsed =
        serde_path_to_error::deserialize(&mut pythonize::Depythonizer::from_object(&value));
    parsed.map_err(|error| {
        let key = error
            .path()
            .iter()
            .next()
            .filter(|_| value.is_instance_of::<PyDict>());
        let name = key.map_or(name.to_owned(), ToString::to_string);
        let cause = match error.inner().to_string() {
            cause if cause.starts_with("OverflowError") => "it is negative, or too large".into(),
            cause => cause,
        };
        exception(Error::input(format!("{name}: {cause}")))
    })
}

/// Named arguments, as a dictionary. Arrays are copied, so that other threads may change theirs.
#[derive(FromPyObject)]
pub struct Options<'py>(Object<'py>);

impl<'py> Options<'py> {
    /// The interpreter.
    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    /// One argument as it is.
    pub fn item(&self, name: &str) -> PyResult<Object<'py>> {
        self.0.get_item(name)
    }

    /// A struct of options, whose fields are among the keys. They must all be small values.
    pub fn parse<T: DeserializeOwned>(&self) -> PyResult<T> {
        parse("the options", &self.0)
    }

    /// One small value, in its serde form.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> PyResult<T> {
        parse(name, &self.item(name)?)
    }

    /// What `get` gives for an argument, unless it is `None`.
    pub fn optional<T>(
        &self,
        name: &str,
        get: fn(&Self, &str) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        (!self.item(name)?.is_none())
            .then(|| get(self, name))
            .transpose()
    }

    /// An array with one axis.
    pub fn vector<T: Element + Clone>(&self, name: &str) -> PyResult<Vec<T>> {
        Ok(self
            .item(name)?
            .extract::<PyReadonlyArray1<T>>()?
            .as_array()
            .to_vec())
    }

    /// An array with two axes.
    pub fn matrix(&self, name: &str) -> PyResult<Matrix> {
        Ok(self
            .item(name)?
            .extract::<PyReadonlyArray2<f64>>()?
            .as_array()
            .into())
    }

    /// An array with a row of `N` numbers for each thing.
    pub fn tuples<const N: usize>(&self, name: &str) -> PyResult<Vec<[f64; N]>> {
        let array = self.item(name)?.extract::<PyReadonlyArray2<f64>>()?;
        Ok(array.as_slice()?.as_chunks().0.to_vec())
    }

    /// An array with two axes, for a type whose rows may differ in length.
    pub fn rows<T: Element + Clone>(&self, name: &str) -> PyResult<Vec<Vec<T>>> {
        let array = self.item(name)?.extract::<PyReadonlyArray2<T>>()?;
        Ok(array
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

/// An array with one axis.
pub fn array<'py, T: Element>(py: Python<'py>, values: impl IntoIterator<Item = T>) -> Object<'py> {
    Vec::from_iter(values).into_pyarray(py).into_any()
}

/// An array with two axes, in the matrix's own memory.
pub fn matrix(py: Python<'_>, matrix: Matrix) -> Object<'_> {
    Array2::from(matrix).into_pyarray(py).into_any()
}

/// A batch's member, with a `status` of `ok` or the reason that it has no result.
pub fn with_status<'py, T>(
    py: Python<'py>,
    outcome: Result<T, String>,
    convert: impl FnOnce(T) -> PyResult<Object<'py>>,
) -> PyResult<Object<'py>> {
    let (member, status) = match outcome {
        Ok(found) => (convert(found)?, "ok".to_owned()),
        Err(reason) => (PyDict::new(py).into_any(), reason),
    };
    member.set_item("status", status).map(|()| member)
}
