//! Lomb-Scargle.

use crate::interrupt::interruptible;
use crate::target::{Shared, Target, exception};
use crate::values::{Object, Options, array, object, with_status};
use pyo3::prelude::*;
use scicube::lsp::{
    Automatic, Bootstrap, FalseAlarm, Formula, Frequencies, Lsp, Model, Params, Periodogram, Plan,
    Series, fit,
};
use scicube::{Result, Watch, with_precision};
use std::f64::consts::TAU;

type Run = Box<dyn FnMut(&[Series], &Watch) -> Result<Vec<Result<Periodogram>>> + Send>;

fn series(columns: &Options<'_>) -> PyResult<Series> {
    let mut series = Series::new(
        columns.vector("time")?,
        columns.vector("value")?,
        columns.optional_vector("error")?,
    );
    series.band = columns.optional_vector("band")?;
    Ok(series)
}

fn model(options: &Options<'_>) -> PyResult<Model> {
    let mut model = Model::harmonics(options.get("nterms")?);
    model.band_harmonics = options.get("nterms_band")?;
    (model.fit_mean, model.center_data) = (options.get("fit_mean")?, options.get("center_data")?);
    Ok(model)
}

fn frequencies(options: &Options<'_>) -> PyResult<Frequencies> {
    if let Some(list) = options.optional_vector("frequencies")? {
        return Ok(Frequencies::List(list));
    } else if let Some((first, step, count)) = options.get("grid")? {
        return Ok(Frequencies::Regular { first, step, count });
    }
    automatic(options).map(Frequencies::Automatic)
}

fn automatic(options: &Options<'_>) -> PyResult<Automatic> {
    let mut automatic = Automatic::default();
    (automatic.min_frequency, automatic.max_frequency) =
        (options.get("min_frequency")?, options.get("max_frequency")?);
    (automatic.samples_per_peak, automatic.nyquist_factor) = (
        options.get("samples_per_peak")?,
        options.get("nyquist_factor")?,
    );
    Ok(automatic)
}

fn periodogram(py: Python<'_>, mut found: Periodogram) -> PyResult<Object<'_>> {
    let power = std::mem::take(&mut found.power);
    let result = object(py, &found)?;
    result.set_item(
        "frequency",
        array(py, found.grid.frequencies().take(power.len())),
    )?;
    result.set_item("power", array(py, power))?;
    for (place, peak) in found.peaks.iter().enumerate() {
        let own = result.get_item("peaks")?.get_item(place)?;
        own.set_item(
            "false_alarm_probability",
            found
                .false_alarm
                .map(|formulas| formulas.probability(Formula::Baluev, peak.power)),
        )?;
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
pub struct LspPlan(Shared<Run>);

#[pymethods]
impl LspPlan {
    #[new]
    fn new(options: Options<'_>) -> PyResult<Self> {
        let (Target { device, precision }, frequencies) =
            (Target::of(&options)?, frequencies(&options)?);
        let mut params = Params::default();
        (params.model, params.normalization) = (model(&options)?, options.get("normalization")?);
        (params.method, params.peaks) = (options.get("method")?, options.get("peaks")?);
        params.keep_power = options.get("keep_power")?;
        params.bootstrap = match options.get::<Option<usize>>("bootstrap") {
            Ok(None) => None,
            Ok(Some(draws)) => Some(Bootstrap::Seeded {
                draws,
                seed: options.get("seed")?,
            }),
            Err(error) => Some(Bootstrap::Given(
                options.rows("bootstrap").map_err(|_| error)?,
            )),
        };
        let plan = move |device: &_| {
            with_precision!(precision, F for Lsp => {
                let mut plan = Plan::<F>::new(device, &frequencies, &params)?;
                Ok(Box::new(move |series: &[Series], watch: &Watch| plan.run(series, watch)) as Run)
            })
        };
        Shared::new(options.py(), device, plan).map(Self)
    }

    fn run<'py>(&self, py: Python<'py>, curves: Vec<Options<'py>>) -> PyResult<Vec<Object<'py>>> {
        let series = curves.iter().map(series).collect::<PyResult<Vec<_>>>()?;
        let found = self.0.compute(py, move |run, watch| run(&series, watch))?;
        found
            .into_iter()
            .map(|one| with_status(py, one, |one| periodogram(py, one)))
            .collect()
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
    let model = model(&options)?;
    let frequency = options.get("frequency")?;
    let found = interruptible(options.py(), move |_| fit(&series, &model, frequency))?;
    let found = found.map_err(exception)?;
    let (py, wave) = (options.py(), &found.waves[0]);
    let values = options
        .vector::<f64>("at")?
        .into_iter()
        .map(|time| wave.at(found.frequency * (time - found.time_origin)));
    let from_zero = |((a, b), harmonic): ((&f64, &f64), u32)| {
        let (sine, cosine) =
            (TAU * f64::from(harmonic) * (found.frequency * found.time_origin).fract()).sin_cos();
        [a * cosine + b * sine, b * cosine - a * sine]
    };
    let harmonics = wave.sin.iter().zip(&wave.cos).zip(1..).flat_map(from_zero);
    Ok((
        array(py, values),
        array(py, [wave.offset].into_iter().chain(harmonics)),
    ))
}

/// The first frequency, the step and the count of the automatic grid for some finite times.
#[pyfunction]
pub fn lsp_grid(columns: Options<'_>, options: Options<'_>) -> PyResult<(f64, f64, usize)> {
    let times = columns.vector::<f64>("time")?;
    let [first, last] = [f64::min, f64::max].map(|end| times.iter().copied().fold(f64::NAN, end));
    let grid = automatic(&options)?
        .grid(times.len(), last - first)
        .map_err(exception)?;
    Ok((grid.min_frequency(), grid.step(), grid.count()))
}
