//! Transit search.

use crate::interrupt::interruptible;
use crate::target::{Target, compute, exception};
use crate::values::{Object, Options, array, object, with_status};
use pyo3::prelude::*;
use scicube::bls::search::{self, Detrend, Star};
use scicube::bls::{Bls, Ephemeris, Fit, Grid, LightCurve, Params, grid, spectra, vet};
use scicube::with_precision;
use serde_json::json;

const PEAKS: usize = 5;

fn curve(columns: &Options<'_>) -> PyResult<LightCurve> {
    Ok(LightCurve::new(
        columns.vector("time")?,
        columns.vector("value")?,
        columns.optional_vector("error")?,
    ))
}

fn ephemeris(options: &Options<'_>) -> PyResult<Ephemeris> {
    Ok(Ephemeris::new(
        options.get("period")?,
        options.get("duration")?,
        options.get("transit_time")?,
    ))
}

#[pyfunction]
pub fn bls_search<'py>(
    curves: Vec<Options<'py>>,
    options: Options<'py>,
) -> PyResult<Vec<Object<'py>>> {
    let (py, Target { device, precision }) = (options.py(), Target::of(&options)?);
    let mut asked = search::Options::default();
    (asked.planets, asked.method) = (options.get("planets")?, options.get("method")?);
    (asked.min_period, asked.max_period) = (options.get("min_period")?, options.get("max_period")?);
    (asked.durations, asked.period_oversample) =
        (options.get("durations")?, options.get("period_oversample")?);
    asked.detrend = match (
        options.get("detrend")?,
        options.get::<Option<f64>>("window")?,
    ) {
        (false, _) => Detrend::Off,
        (true, window) => window.map_or(Detrend::Auto, Detrend::Window),
    };
    let (density, magnitudes): (Option<f64>, bool) =
        (options.get("density")?, options.get("magnitudes")?);
    let star = |columns: &Options<'_>| {
        let whole = curve(columns)?;
        let parts = columns
            .optional_vector("zero_points")?
            .and_then(|own| whole.split(&own).ok());
        let mut star = Star::new(parts.unwrap_or_else(|| vec![whole]));
        star.may_be_magnitudes = columns.get("may_be_magnitudes")?;
        star.density = density.or(columns
            .get::<Option<f64>>("density")?
            .map(Star::plausible_density));
        star.magnitudes = magnitudes || columns.get("magnitudes")?;
        Ok(star)
    };
    let stars = curves.iter().map(star).collect::<PyResult<Vec<_>>>()?;
    let reports = compute(
        py,
        move |watch| with_precision!(precision, F for Bls => search::search::<F>(&device, &stars, &asked, watch)),
    )?;
    reports
        .into_iter()
        .map(|report| with_status(py, report, |report| object(py, &report)))
        .collect()
}

#[pyfunction]
pub fn bls_spectrum<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let (py, Target { device, precision }) = (options.py(), Target::of(&options)?);
    let (curve, grid) = (
        curve(&columns)?,
        Grid::new(options.vector("periods")?, options.vector("durations")?),
    );
    let mut params = Params::new(options.get("method")?);
    (params.objective, params.oversample) = (options.get("objective")?, options.get("oversample")?);
    let (spectrum, peaks) = compute(py, move |watch| {
        let spectrum = with_precision!(precision, F for Bls => spectra::<F>(&device, &[(&curve, &grid)], &params, watch))?.remove(0);
        let peaks = spectrum.peaks(PEAKS);
        Ok((spectrum, peaks))
    })?;
    let found = object(
        py,
        &json!({ "peaks": peaks, "span": spectrum.span, "dropped_rows": spectrum.dropped_rows }),
    )?;
    let column = |name: &str, cell: fn(&Fit) -> f64| {
        found.set_item(name, array(py, spectrum.fits.iter().map(cell)))
    };
    column("period", |fit| fit.period)?;
    column("power", |fit| fit.power)?;
    column("depth", |fit| fit.depth)?;
    column("depth_err", |fit| fit.depth_err)?;
    column("duration", |fit| fit.duration)?;
    column("transit_time", |fit| fit.transit_time)?;
    column("depth_snr", |fit| fit.depth_snr)?;
    column("log_likelihood", |fit| fit.log_likelihood)?;
    Ok(found)
}

#[pyfunction]
pub fn bls_periods<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let mut automatic = grid::Automatic::default();
    (automatic.min_period, automatic.max_period) =
        (options.get("min_period")?, options.get("max_period")?);
    (automatic.min_transits, automatic.frequency_factor) = (
        options.get("min_transits")?,
        options.get("frequency_factor")?,
    );
    let durations = options.vector("durations")?;
    let periods = curve(&columns)?
        .span()
        .and_then(|span| automatic.periods(span, &durations));
    Ok(array(options.py(), periods.map_err(exception)?))
}

#[pyfunction]
pub fn bls_statistics<'py>(columns: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let curve = curve(&columns)?;
    let ephemeris = ephemeris(&options)?;
    let found = interruptible(options.py(), move |_| vet::statistics(&curve, &ephemeris))?;
    object(options.py(), &found.map_err(exception)?)
}

#[pyfunction]
pub fn bls_in_transit(options: Options<'_>) -> PyResult<Object<'_>> {
    let (ephemeris, times) = (ephemeris(&options)?, options.vector("time")?);
    for (name, value) in [
        ("the period", ephemeris.period),
        ("the duration", ephemeris.duration),
    ] {
        scicube::check_positive(name, value).map_err(exception)?;
    }
    Ok(array(
        options.py(),
        times.into_iter().map(|time| ephemeris.contains(time)),
    ))
}
