//! Transit search.

use crate::curves::curve;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use scicube::bls::search::Report;
use scicube::bls::{Bls, BlsSearch, Ephemeris, Fit, Grid, Periods, cli, files, grid, vet};
use scicube::formats::output;
use scicube::{Case, check_count, check_positive};
use scicube_python::{
    Object, Options, Shared, Target, array, exception, file_exception, interruptible, object,
    with_status,
};
use serde_json::json;
use std::path::PathBuf;

fn ephemeris(options: &Options<'_>) -> PyResult<Ephemeris> {
    Ok(Ephemeris::new(
        options.get("period")?,
        options.get("duration")?,
        options.get("transit_time")?,
    ))
}

#[pyclass(frozen)]
pub struct BlsPlan(Shared<BlsSearch>);

#[pymethods]
impl BlsPlan {
    #[new]
    fn new(options: Options<'_>) -> PyResult<Self> {
        Shared::new(options.py(), Target::of(&options)?, options.parse()?, ()).map(Self)
    }

    /// Each star is a list of its parts. `plot` is the file for the vetting sheet of the first, and its title.
    #[pyo3(signature = (stars, plot=None))]
    fn run<'py>(
        &self,
        py: Python<'py>,
        stars: Vec<Vec<Options<'py>>>,
        plot: Option<(PathBuf, String)>,
    ) -> PyResult<Vec<Object<'py>>> {
        if let Some((path, _)) = &plot {
            output::check_destination(path, &["svg", "png"]).map_err(file_exception)?;
        }
        let star = |parts: &Vec<_>| {
            files::star(parts.iter().map(curve).collect::<PyResult<_>>()?).map_err(file_exception)
        };
        let mut stars = stars.iter().map(star).collect::<PyResult<_>>()?;
        let reports = self
            .0
            .compute(py, move |solver, watch| solver.run_each(&mut stars, watch))?;
        if let (Some((path, title)), Some(Ok(report))) = (&plot, reports.first()) {
            let image = cli::vetting_sheet(path, title, report)
                .map_err(|failure| PyRuntimeError::new_err(failure.to_string()))?;
            output::write_whole(path, &image).map_err(file_exception)?;
        }
        let convert = |mut report: Report| {
            let own = object(py, &report)?;
            if let Some(flattened) = report.flattened.take() {
                let columns = flattened
                    .into_columns()
                    .map(|(name, values)| (name, array(py, values)));
                own.set_item("flattened", columns.into_py_dict(py)?)?;
            }
            Ok(own)
        };
        reports
            .into_iter()
            .map(|report| with_status(py, report, convert))
            .collect()
    }
}

#[pyfunction]
pub fn bls_spectrum<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let py = options.py();
    let curve = files::with_dips(curve(&columns)?);
    let durations = columns.vector("durations")?;
    let choice: Periods = options.parse()?;
    let periods = match columns.optional("periods", Options::vector)? {
        Some(periods) if choice == Periods::default() => Ok(periods),
        Some(_) => Err(
            scicube::Error::input("give these or the options of a grid, not both")
                .in_argument("periods"),
        ),
        None => curve
            .span()
            .and_then(|span| choice.for_span(span, &durations, None)),
    };
    let count = options.get("peaks")?;
    check_count("peaks", count, 1..=1000).map_err(exception)?;
    let grid = Grid::new(periods.map_err(exception)?, durations);
    let case = Case::<Bls>::new(options.parse()?, grid, vec![curve]);
    let spectrum = Target::of(&options)?.solve(py, case)?.1.remove(0);
    let (peaks, spectrum) = interruptible(py, move |_| (spectrum.peaks(count), spectrum))?;
    let found =
        json!({ "peaks": peaks, "span": spectrum.span, "dropped_rows": spectrum.dropped_rows });
    let found = object(py, &found)?;
    for (name, field) in Fit::COLUMNS {
        found.set_item(name, array(py, spectrum.fits.iter().map(field)))?;
    }
    Ok(found)
}

/// astropy's `autoperiod`.
#[pyfunction]
pub fn bls_periods<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let automatic = grid::Automatic {
        min_period: options.get("min_period")?,
        max_period: options.get("max_period")?,
        min_transits: options.get("min_transits")?,
        frequency_factor: options.get("frequency_factor")?,
    };
    let durations = options.vector("durations")?;
    let span = files::with_dips(curve(&columns)?).span();
    let periods = span.and_then(|span| automatic.periods(span, &durations));
    Ok(array(options.py(), periods.map_err(exception)?))
}

#[pyfunction]
pub fn bls_statistics<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let curve = files::with_dips(curve(&columns)?);
    let ephemeris = ephemeris(&options)?;
    let found = interruptible(options.py(), move |_| vet::statistics(&curve, &ephemeris))?;
    object(options.py(), &found.map_err(exception)?)
}

#[pyfunction]
pub fn bls_in_transit(options: Options<'_>) -> PyResult<Object<'_>> {
    let ephemeris = ephemeris(&options)?;
    check_positive("the period", ephemeris.period).map_err(exception)?;
    check_positive("the duration", ephemeris.duration).map_err(exception)?;
    let times = options.vector("time")?.into_iter();
    Ok(array(
        options.py(),
        times.map(|time| ephemeris.contains(time)),
    ))
}
