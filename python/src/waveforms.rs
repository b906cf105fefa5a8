//! Waveforms and noise curves, from Python's objects and back.

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use scicube::Error;
use scicube::formats::output::write_whole;
use scicube::matching::files::{self, Models, to_rows};
use scicube::matching::{
    Binary, Complex64, Generated, Generator, Given, Noise, Params, Series, Spectra,
};
use scicube_python::{Object, Options, Source, exception, file_exception, object};
use std::sync::Arc;

/// The fields of `_waveforms.BINARY`.
pub type Row = (
    f64,
    f64,
    f64,
    f64,
    f64,
    f64,
    f64,
    String,
    f64,
    f64,
    f64,
    f64,
);

pub fn row(binary: &Binary) -> Row {
    let Binary {
        masses: [m1, m2],
        spins: [s1, s2],
        lambdas: [l1, l2],
        ..
    } = *binary;
    let model = binary.approximant.to_string();
    (
        m1,
        m2,
        s1,
        s2,
        l1,
        l2,
        binary.f_lower,
        model,
        binary.f_upper,
        binary.distance,
        binary.inclination,
        binary.polarization,
    )
}

pub fn stacked<'py, T: numpy::Element>(
    py: Python<'py>,
    count: usize,
    values: Vec<T>,
) -> PyResult<Object<'py>> {
    let shape = [count, values.len() / count.max(1)];
    Ok(numpy::PyArray1::from_vec(py, values)
        .reshape(shape)?
        .into_any())
}

/// A function of a source's keywords, as `_waveforms.generator` makes it.
struct Function(Py<PyAny>);

impl Generator for Function {
    fn spectrum(&self, source: &scicube::matching::Source<'_>, band: &Params) -> Generated {
        let call = |py: Python<'_>| -> PyResult<_> {
            let bins = self.0.call1(py, (object(py, &source.keywords(band))?,))?;
            Ok(bins
                .extract::<PyReadonlyArray1<Complex64>>(py)?
                .as_array()
                .to_vec())
        };
        let called = Python::try_attach(|py| call(py).map_err(|error| error.to_string()));
        called.unwrap_or_else(|| Err("Python has ended".to_owned()))
    }
}

/// One of the `sets`, each of which is what `_waveforms.given` makes.
pub fn given(sets: &Options<'_>, name: &'static str, options: &Options<'_>) -> PyResult<Given> {
    let set: Options<'_> = sets.item(name)?.extract()?;
    if let Ok(rows) = set.rows::<Complex64>("rows") {
        return Ok(Given::Spectra(Spectra {
            rows,
            delta_f: set.get("delta_f")?,
        }));
    } else if let Ok(rows) = set.rows("rows") {
        return Ok(Given::Series(Series {
            rows,
            sample_rate: set.get("sample_rate")?,
            start: set.get("start")?,
        }));
    }
    let models: Models = options.parse()?;
    let skipped = models.skip_columns.clone();
    let file = Source::of(&set.item("source")?)?.read(sets.py(), move |source| match source {
        Source::File(path) => files::read_waveforms_without(&path, &skipped),
        Source::Table(table) => files::Waveforms::of_table(&table, &skipped)
            .map_err(|error| error.in_file(name.as_ref())),
    })?;
    let function = set.item("generator").ok().filter(|own| !own.is_none());
    let own = function.map(|own| Arc::new(Function(own.unbind())) as Arc<dyn Generator>);
    let applied = models.apply(file, ["second", "signals"].contains(&name), own);
    Ok(applied
        .map_err(|error| exception(error.in_argument(name)))?
        .0)
}

pub fn binaries(
    sets: &Options<'_>,
    name: &'static str,
    options: &Options<'_>,
) -> PyResult<Vec<Binary>> {
    given(sets, name, options)?
        .binaries()
        .map_err(|error| exception(error.in_argument(name)))
}

/// From `psd` or `asd`, each of which is rows, a path or a table.
pub fn noise(sets: &Options<'_>) -> PyResult<Option<Noise>> {
    let rows = |sets: &Options<'_>, name: &str| {
        sets.tuples(name).or_else(|_| {
            Source::of(&sets.item(name)?)?.read(sets.py(), |source| match source {
                Source::File(path) => files::read_noise(&path, None),
                Source::Table(table) => files::noise_of_table(&table),
            })
        })
    };
    let noise = match (sets.optional("psd", rows)?, sets.optional("asd", rows)?) {
        (None, None) => return Ok(None),
        (Some(rows), None) => Noise::from_psd(&rows),
        (None, Some(rows)) => Noise::from_asd(&rows),
        _ => Err(Error::input("give psd or asd, not both")),
    };
    noise.map(Some).map_err(exception)
}

/// The `signals`, or else the `bank`, as a list of `binaries`, perhaps with their `models` and `others`; or as `rows`, with their `delta_f`, or their `sample_rate` and `start`.
#[pyfunction]
pub fn read_waveforms<'py>(
    sets: Options<'py>,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = sets.py();
    let found = PyDict::new(py);
    let name = if sets.item("signals").is_ok() {
        "signals"
    } else {
        "bank"
    };
    match given(&sets, name, &options)? {
        Given::Binaries(binaries) => {
            found.set_item("binaries", Vec::from_iter(binaries.iter().map(row)))?
        }
        Given::Sources(sources) => {
            found.set_item(
                "binaries",
                Vec::from_iter(sources.binaries().iter().map(row)),
            )?;
            found.set_item("models", sources.models())?;
            found.set_item("others", object(py, &sources.columns())?)?;
        }
        Given::Spectra(Spectra { rows, delta_f }) => {
            found.set_item("rows", stacked(py, rows.len(), rows.concat())?)?;
            found.set_item("delta_f", delta_f)?;
        }
        Given::Series(Series {
            rows,
            sample_rate,
            start,
        }) => {
            found.set_item("rows", stacked(py, rows.len(), rows.concat())?)?;
            found.set_item("sample_rate", sample_rate)?;
            found.set_item("start", start)?;
        }
    }
    Ok(found)
}

#[pyfunction]
pub fn write_bank(
    path: std::path::PathBuf,
    sets: Options<'_>,
    options: Options<'_>,
) -> PyResult<()> {
    let rows = to_rows(&binaries(&sets, "bank", &options)?, 0.0);
    let write = || write_whole(&path, &files::bank_bytes(&path, &rows)?);
    sets.py().detach(write).map_err(file_exception)
}
