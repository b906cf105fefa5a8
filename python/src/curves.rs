//! Light curves, for `bls` and `lsp`.

use pyo3::prelude::*;
use scicube::formats::light_curve::{self, LightCurve, Survey};
use scicube::formats::{Error, Result};
use scicube_python::{Object, Options, Source, array, file_exception, interruptible, object};
use serde_json::json;

/// From what `_curves.columns_of` gives.
pub fn curve(columns: &Options<'_>) -> PyResult<LightCurve> {
    Ok(LightCurve {
        time: columns.vector("time")?,
        value: columns.vector("value")?,
        error: columns.optional("error", Options::vector)?,
        band: columns.optional("band", Options::vector)?,
        segment: columns.optional("segment", Options::vector)?,
        magnitudes: columns.item("magnitudes")?.is_truthy()?,
        velocities: columns.item("velocities")?.is_truthy()?,
        may_be_magnitudes: columns.item("may_be_magnitudes")?.is_truthy()?,
        stellar_density: columns.optional("density", Options::get)?,
        time_origin: columns.optional("time_origin", Options::get)?,
        id: columns.item("id")?.str()?.to_string(),
        ..LightCurve::default()
    })
}

/// The curves, the names of their bands, and the notes. A faulty curve is its `id` and `fault`.
#[pyfunction]
pub fn read_light_curves<'py>(
    source: Object<'py>,
    options: Options<'py>,
) -> PyResult<(Vec<Object<'py>>, Vec<String>, Vec<String>)> {
    let py = options.py();
    let asked = light_curve::Options {
        columns: options
            .get::<String>("columns")?
            .parse()
            .map_err(file_exception)?,
        keep_flagged: options.get("keep_flagged")?,
        magnitudes: options.get("magnitudes")?,
        keep_variability: options.get("keep_variability")?,
        name: options.get("name")?,
    };
    let survey = Source::of(&source)?.read(py, move |source| match source {
        Source::File(path) => Survey::open(&path, &asked),
        Source::Table(table) => Survey::of_table(&table, &asked),
    })?;
    let (bands, notes) = (survey.bands().to_vec(), survey.notes().to_vec());
    let curves = interruptible(py, move |watch| {
        let mut curves = Vec::new();
        // `None` stands for a cancellation, whose outcome nobody reads.
        let read = survey.for_each::<Option<Error>>(|id, curve| {
            curves.push((id.to_owned(), curve));
            watch.check_cancelled().or(Err(None))
        });
        read.err().flatten().map_or(Ok(curves), Err)
    })?;
    let convert = |(id, curve): (String, Result<LightCurve>)| {
        let curve = match curve {
            Ok(curve) => curve,
            Err(fault) => return object(py, &json!({ "id": id, "fault": fault.to_string() })),
        };
        let facts = json!({
            "id": id, "magnitudes": curve.magnitudes, "may_be_magnitudes": curve.may_be_magnitudes,
            "velocities": curve.velocities, "segment_names": &curve.segment_names[..],
            "dropped_rows": curve.dropped.total(), "density": curve.stellar_density, "time_origin": curve.time_origin,
        });
        let own = object(py, &facts)?;
        own.set_item("time", array(py, curve.time))?;
        own.set_item("value", array(py, curve.value))?;
        own.set_item("error", curve.error.map(|errors| array(py, errors)))?;
        own.set_item("band", curve.band.map(|bands| array(py, bands)))?;
        own.set_item("segment", curve.segment.map(|segments| array(py, segments)))?;
        Ok(own)
    };
    let curves = curves.map_err(file_exception)?.into_iter().map(convert);
    Ok((curves.collect::<PyResult<_>>()?, bands, notes))
}
