use pyo3::prelude::*;

#[pymodule]
fn pairs(module: &Bound<'_, PyModule>) -> PyResult<()> {
    scicube_python::add_to(module, pair_counts::program)
}
