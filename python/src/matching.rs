//! Template match.

use numpy::PyArrayMethods;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use scicube::formats::output::write_whole;
use scicube::matching::files::{self, Models, to_rows};
use scicube::matching::{
    BankInNoise, Binary, Comparing, Comparison, Complex64, Fit, Given, Match, Noise, Place,
    Placing, Proposals, Ranges, Series, Snr, SnrParams, Spectra, TemplateMatch, Verify, Waveforms,
    waveform_in,
};
use scicube::{Case, Error};
use scicube_python::{
    Object, Options, Shared, Source, Target, array, compute, exception, file_exception, object,
};
use serde_json::json;

/// The fields of `_waveforms.BINARY`.
type Row = (f64, f64, f64, f64, f64, f64, f64, String, f64, f64, f64);

fn row(binary: &Binary) -> Row {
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
    )
}

fn stacked<'py, T: numpy::Element>(
    py: Python<'py>,
    count: usize,
    values: Vec<T>,
) -> PyResult<Object<'py>> {
    let shape = [count, values.len() / count.max(1)];
    Ok(numpy::PyArray1::from_vec(py, values)
        .reshape(shape)?
        .into_any())
}

/// One of the `sets`, each of which is what `_waveforms.given` makes.
fn given(sets: &Options<'_>, name: &'static str, options: &Options<'_>) -> PyResult<Given> {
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
    let applied = models.apply(file, ["second", "signals"].contains(&name));
    Ok(applied
        .map_err(|error| exception(error.in_argument(name)))?
        .0)
}

fn binaries(
    sets: &Options<'_>,
    name: &'static str,
    options: &Options<'_>,
) -> PyResult<Vec<Binary>> {
    given(sets, name, options)?
        .binaries()
        .map_err(|error| exception(error.in_argument(name)))
}

/// From `psd` or `asd`, each of which is rows, a path or a table.
fn noise(sets: &Options<'_>) -> PyResult<Option<Noise>> {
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

fn compare(
    sets: &Options<'_>,
    names: [&'static str; 2],
    options: &Options<'_>,
) -> PyResult<Comparison> {
    let [first, second] = names.map(|name| given(sets, name, options).map(|set| (name, set)));
    let named = [first?, second?];
    let (comparing, band): (Comparing, _) = (options.parse()?, options.parse()?);
    let noise = noise(sets)?;
    compute(sets.py(), move |_| comparing.settle(&band, noise, named))
}

/// The matches, the delays and the phases.
fn parts(py: Python<'_>, found: Vec<Vec<Match>>) -> PyResult<[Object<'_>; 3]> {
    let part = |cell: fn(&Match) -> f64| {
        stacked(py, found.len(), found.iter().flatten().map(cell).collect())
    };
    Ok([
        part(|own| own.value)?,
        part(|own| own.delay)?,
        part(|own| own.phase)?,
    ])
}

#[pyfunction]
pub fn match_pairs<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<[Object<'py>; 3]> {
    let given = compare(&sets, ["first", "second"], &options)?;
    let case = Case::<TemplateMatch>::new(given.params, given.noise, given.sets);
    parts(sets.py(), Target::of(&options)?.solve(sets.py(), case)?.1)
}

/// A band in which spectra are matched again and again.
#[pyclass(frozen)]
pub struct MatchPlan(Shared<TemplateMatch>);

#[pymethods]
impl MatchPlan {
    #[new]
    fn new(sets: Options<'_>, options: Options<'_>) -> PyResult<Self> {
        let noise = noise(&sets)?.unwrap_or_else(Noise::white);
        Shared::new(sets.py(), Target::of(&options)?, options.parse()?, noise).map(Self)
    }

    fn pairs<'py>(&self, sets: Options<'py>) -> PyResult<[Object<'py>; 3]> {
        let delta_f = sets.get("delta_f")?;
        let [first, second] = ["first", "second"].map(|name| sets.rows(name));
        let input = [first?, second?].map(|rows| Waveforms::Spectra { delta_f, rows });
        parts(
            sets.py(),
            self.0
                .compute(sets.py(), move |solver, watch| solver.run(&input, watch))?,
        )
    }
}

/// The band that `match_verify` would use.
#[pyfunction]
pub fn match_band<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    object(
        sets.py(),
        &compare(&sets, ["bank", "signals"], &options)?.params,
    )
}

#[pyfunction]
pub fn match_verify<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let py = sets.py();
    let given = compare(&sets, ["bank", "signals"], &options)?;
    let [bank, signals] = given.sets;
    let case = Case::<Verify>::new(
        given.params,
        BankInNoise {
            bank,
            noise: given.noise,
        },
        signals,
    );
    let (case, fits) = Target::of(&options)?.solve(py, case)?;
    let effective = Fit::effective(&fits, case.input.binaries());
    let found = object(py, &json!({ "effective_fitting_factor": effective }))?;
    let templates = fits
        .iter()
        .map(|fit| fit.template.map_or(-1, |row| row as i64));
    found.set_item(
        "fitting_factor",
        array(py, fits.iter().map(|fit| fit.fitting_factor)),
    )?;
    found.set_item("template", array(py, templates))?;
    found.set_item("sigma", array(py, fits.iter().map(|fit| fit.sigma)))?;
    Ok(found)
}

#[pyfunction]
pub fn match_place(sets: Options<'_>, options: Options<'_>) -> PyResult<Vec<Row>> {
    let model = options.parse::<Models>()?.of_templates();
    let region = options
        .parse::<Ranges>()?
        .region(model)
        .map_err(exception)?;
    let seeds = match sets.item("seed_bank")?.is_none() {
        true => Vec::new(),
        false => binaries(&sets, "seed_bank", &options)?,
    };
    let placing: Placing = options.parse()?;
    let case: Case<Place> = placing.case(
        &options.parse()?,
        noise(&sets)?,
        Proposals::Region(region),
        seeds,
    );
    let (case, placed) = Target::of(&options)?.solve(sets.py(), case)?;
    let in_band = |own: &Binary| {
        row(&Binary {
            f_lower: own.f_lower.max(case.params.band.f_low),
            ..*own
        })
    };
    Ok(placed.placement.templates.iter().map(in_band).collect())
}

#[pyfunction]
pub fn match_snr<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let times = [options.get("start")?, options.get("end")?];
    let strain = given(&sets, "strain", &options)?.strain(options.get("sample_rate")?, times);
    let strain = strain.map_err(|error| exception(error.in_argument("strain")))?;
    let params = SnrParams {
        band: options.parse()?,
        noise: noise(&sets)?,
        keep_series: false,
    };
    let case = Case::<Snr>::new(params, binaries(&sets, "bank", &options)?, strain);
    object(sets.py(), &Target::of(&options)?.solve(sets.py(), case)?.1)
}

/// The spectra of time series, each padded to `length`.
#[pyfunction]
pub fn match_spectra(options: Options<'_>) -> PyResult<Object<'_>> {
    let series = options.rows("series")?;
    let (rate, len) = (options.get("sample_rate")?, options.get("length")?);
    match compute(options.py(), move |_| {
        Waveforms::from_series(&series, rate, len)
    })? {
        Waveforms::Spectra { rows, .. } => stacked(options.py(), rows.len(), rows.concat()),
        _ => unreachable!("series give spectra"),
    }
}

#[pyfunction]
pub fn match_waveform<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let Target {
        selector,
        precision,
    } = Target::of(&options)?;
    let [binary] = binaries(&sets, "binary", &options)?[..] else {
        return Err(exception(
            Error::input("it holds several binaries: give one").in_argument("binary"),
        ));
    };
    let (f_low, delta_f) = (options.get("f_low")?, options.get("delta_f")?);
    let bins = compute(sets.py(), move |_| {
        waveform_in(
            selector.device(precision),
            precision,
            &binary,
            f_low,
            delta_f,
        )
    })?;
    Ok(array(sets.py(), bins))
}

/// The `signals`, or else the `bank`, as a list of `binaries`; or as `rows`, with their `delta_f`, or their `sample_rate` and `start`.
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
