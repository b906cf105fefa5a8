//! Lomb-Scargle.

use crate::curves::curve;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use scicube::lsp::{
    Automatic, Bootstrap, FalseAlarm, Lsp, Params, Periodogram, Range, Series, fit,
};
use scicube::{Result, Solver, Watch};
use scicube_python::{
    Object, Options, Shared, Target, array, exception, interruptible, object, with_status,
};

fn series(columns: &Options<'_>) -> PyResult<Series> {
    let curve = curve(columns)?;
    Ok(Series {
        band: curve.band,
        segment: curve.segment,
        velocities: curve.velocities,
        ..Series::new(curve.time, curve.value, curve.error)
    })
}

fn periodogram(py: Python<'_>, mut found: Periodogram) -> PyResult<Object<'_>> {
    let power = std::mem::take(&mut found.power);
    let arrays = found.prewhitened.as_mut().map(|own| {
        let spectra = [
            &mut own.residuals,
            &mut own.amplitude,
            &mut own.residual_amplitude,
        ];
        (std::mem::take(&mut own.rows), spectra.map(std::mem::take))
    });
    let result = object(py, &found)?;
    let mut frequencies = power.len();
    if let Some((rows, arrays)) = arrays {
        frequencies = frequencies.max(arrays[1].len());
        result.set_item("rows", array(py, rows))?;
        for (name, own) in ["residuals", "amplitude", "residual_amplitude"]
            .into_iter()
            .zip(arrays)
        {
            result.set_item(name, array(py, own))?;
        }
    }
    result.set_item(
        "frequency",
        array(py, found.grid.frequencies().take(frequencies)),
    )?;
    result.set_item("power", array(py, power))?;
    for (place, peak) in found.peaks.iter().enumerate() {
        let own = result.get_item("peaks")?.get_item(place)?;
        own.set_item(
            "bootstrap_probability",
            found
                .bootstrap
                .as_ref()
                .map(|maxima| maxima.probability(peak.power)),
        )?;
    }
    Ok(result)
}

#[pyclass(frozen)]
pub struct LspPlan(Shared<Lsp>);

#[pymethods]
impl LspPlan {
    /// `arrays` has any list of `frequencies`, and the `bootstrap` as a number of draws or as their rows.
    #[new]
    fn new(arrays: Options<'_>, options: Options<'_>) -> PyResult<Self> {
        let range = Range {
            automatic: options.parse()?,
            ..options.parse()?
        };
        let frequencies = range.frequencies(arrays.optional("frequencies", Options::vector)?);
        let seed = options.get("seed")?;
        let bootstrap = match arrays.rows("bootstrap") {
            Ok(rows) => Some(Bootstrap::Given(rows)),
            Err(_) => arrays
                .optional("bootstrap", Options::get)?
                .map(|draws| Bootstrap::Seeded { draws, seed }),
        };
        let params = Params {
            model: options.parse()?,
            bootstrap,
            ..options.parse()?
        };
        Shared::new(
            options.py(),
            Target::of(&options)?,
            params,
            frequencies.map_err(exception)?,
        )
        .map(Self)
    }

    fn run<'py>(&self, py: Python<'py>, curves: Vec<Options<'py>>) -> PyResult<Vec<Object<'py>>> {
        let mut series = curves.iter().map(series).collect::<PyResult<_>>()?;
        let found = self
            .0
            .compute(py, move |solver, watch| solver.run_each(&mut series, watch))?;
        found
            .into_iter()
            .map(|one| with_status(py, one, |one| periodogram(py, one)))
            .collect()
    }

    /// Only the powers of one curve, for a plan whose frequencies are the same for all.
    fn power<'py>(&self, py: Python<'py>, curve: Options<'py>) -> PyResult<Object<'py>> {
        let mut series = vec![series(&curve)?];
        let points = series[0].time.len();
        let run =
            move |solver: &mut Solver<Lsp>, watch: &Watch| solver.run_each(&mut series, watch);
        let found = self.0.compute_sized(py, points, run)?.remove(0);
        Ok(array(py, found.map_err(PyValueError::new_err)?.power))
    }
}

/// The `answer`, which is `probability`, `level` or `density`, for each of the `values`.
#[pyfunction]
pub fn lsp_false_alarm(options: Options<'_>) -> PyResult<Object<'_>> {
    let (formulas, formula, answer): (FalseAlarm, _, String) = (
        options.get("formulas")?,
        options.get("method")?,
        options.get("answer")?,
    );
    let answer = move |value: f64| match &answer[..] {
        _ if value.is_nan() => value,
        "level" => formulas.level(formula, value),
        "density" => formulas.density(value),
        _ => formulas.probability(formula, value),
    };
    let values = options.vector("values")?.into_iter();
    let answers = interruptible(options.py(), move |watch| {
        let answers = values.map(|value| watch.check_cancelled().map(|()| answer(value)));
        answers.collect::<Result<Vec<_>>>()
    })?;
    Ok(array(options.py(), answers.map_err(exception)?))
}

/// One band's best fit at a frequency: its values `at` some times, and its offset followed by the
/// sine and cosine of each harmonic, with phases from time 0.
#[pyfunction]
pub fn lsp_fit<'py>(
    columns: Options<'py>,
    options: Options<'py>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let series = series(&columns)?;
    let model = options.parse()?;
    let frequency = options.get("frequency")?;
    let found = interruptible(options.py(), move |_| fit(&series, &model, frequency))?;
    let found = found.map_err(exception)?;
    let (py, wave) = (options.py(), &found.waves[0]);
    let values = columns
        .vector::<f64>("at")?
        .into_iter()
        .map(|time| wave.at(found.frequency * (time - found.time_origin)));
    Ok((array(py, values), array(py, found.coefficients(wave))))
}

/// The first frequency, the step and the count of the automatic grid for some finite times.
#[pyfunction]
pub fn lsp_grid(columns: Options<'_>, options: Options<'_>) -> PyResult<(f64, f64, usize)> {
    let times = columns.vector::<f64>("time")?;
    let [first, last] = [f64::min, f64::max].map(|end| times.iter().copied().fold(f64::NAN, end));
    let grid = options
        .parse::<Automatic>()?
        .grid(times.len(), last - first)
        .map_err(exception)?;
    Ok((grid.min_frequency(), grid.step(), grid.count()))
}
