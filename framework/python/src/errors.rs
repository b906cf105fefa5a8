//! Errors as exceptions, with their places as attributes.

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use scicube_core::Error;

/// `ValueError`, with the `argument` and the `row` at fault or `None`; or `RuntimeError` for a failed device.
pub fn exception(error: Error) -> PyErr {
    let fault = match &error {
        Error::Input(fault) => fault.clone(),
        Error::Precision { .. } | Error::NoDevice(_) => Default::default(),
        _ => return PyRuntimeError::new_err(error.to_string()),
    };
    with_attributes(PyValueError::new_err(error.to_string()), |raised| {
        raised.setattr("argument", fault.argument)?;
        raised.setattr("row", fault.row)
    })
}

/// `ValueError`, with the `file` and the `line` at fault or `None`; or `OSError` if the machine is at fault.
pub fn file_exception(error: scicube_formats::Error) -> PyErr {
    if !error.is_bad_input() {
        return PyOSError::new_err(error.to_string());
    }
    with_attributes(PyValueError::new_err(error.to_string()), |raised| {
        raised.setattr("file", error.file())?;
        raised.setattr("line", error.line())
    })
}

fn with_attributes(error: PyErr, set: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<()>) -> PyErr {
    Python::attach(|py| set(error.value(py)))
        .err()
        .unwrap_or(error)
}
