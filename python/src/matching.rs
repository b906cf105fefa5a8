//! Template match.

use crate::waveforms::{Row, binaries, given, noise, row, stacked};
use pyo3::prelude::*;
use scicube::matching::files::Models;
use scicube::matching::{
    Binary, Comparing, Comparison, Complex64, Fit, Given, Match, Noise, Params, Place, Placing,
    Proposals, Ranges, Snr, SnrParams, TemplateMatch, Verify, Waveforms, waveform_in,
};
use scicube::{Case, Error};
use scicube_python::{Object, Options, Shared, Target, array, compute, exception, object};
use serde_json::json;

/// In Hz: where a generator's waveform ends, unless its merger does before.
const HIGHEST_GENERATED: f64 = 8192.0;

fn compare(
    sets: &Options<'_>,
    names: [&'static str; 2],
    options: &Options<'_>,
) -> PyResult<Comparison> {
    let [first, second] = names.map(|name| given(sets, name, options).map(|set| (name, set)));
    let named = [first?, second?];
    let (comparing, band): (Comparing, _) = (options.parse()?, options.parse()?);
    let noise = noise(sets)?;
    compute(sets.py(), move |_| match names[0] {
        "bank" => comparing.settle_for_fits(&band, noise, named),
        _ => comparing.settle(&band, noise, named),
    })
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

/// The parts, and the statuses of each set.
#[pyfunction]
pub fn match_pairs<'py>(
    sets: Options<'py>,
    options: Options<'py>,
) -> PyResult<([Object<'py>; 3], Object<'py>)> {
    let (
        py,
        Target {
            selector,
            precision,
        },
    ) = (sets.py(), Target::of(&options)?);
    let mut given = compare(&sets, ["first", "second"], &options)?;
    given.params.rowwise = options.get("rowwise")?;
    let sizes = given.sizes();
    let matches = compute(py, move |watch| {
        let mut solver =
            selector
                .cancelled_by(watch)
                .open(precision, &given.params, &given.noise)?;
        given.pairs(&mut solver, watch)
    })?;
    let statuses = object(py, &[0, 1].map(|side| matches.statuses(side, sizes[side])))?;
    Ok((parts(py, matches.found)?, statuses))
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
    let (
        Target {
            selector,
            precision,
        },
        is_whole,
    ) = (Target::of(&options)?, sets.item("is_part").is_err());
    let (effective, fits) = compute(py, move |watch| {
        let bank = given.bank(watch)?;
        let mut solver =
            selector
                .cancelled_by(watch)
                .open::<Verify>(precision, &given.params, &bank)?;
        let fits = given.fits(&mut solver, 0..given.sizes()[1], watch)?;
        if is_whole {
            given.check_fits(&fits)?;
        }
        Ok((Fit::effective(&fits, given.binaries(1)), fits))
    })?;
    let statuses = Vec::from_iter(fits.iter().map(Fit::status));
    let found = object(
        py,
        &json!({ "effective_fitting_factor": effective, "status": statuses }),
    )?;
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

/// The templates, and how the placement went.
#[pyfunction]
pub fn match_place<'py>(
    sets: Options<'py>,
    options: Options<'py>,
) -> PyResult<(Vec<Row>, Object<'py>)> {
    let (ranges, models): (Ranges, Models) = (options.parse()?, options.parse()?);
    let pause_at: Option<u64> = options.get("max_proposals")?;
    let proposals = if sets.item("proposals")?.is_none() {
        let region = models.of_templates().and_then(|model| ranges.region(model));
        Proposals::Region(region.map_err(exception)?)
    } else if ranges == Ranges::default() && pause_at.is_none() {
        Proposals::List(binaries(&sets, "proposals", &options)?)
    } else {
        return Err(exception(Error::input(
            "give proposals, or ranges and max_proposals, not both",
        )));
    };
    let seeds = match sets.item("seed_bank")?.is_none() {
        true => Vec::new(),
        false => binaries(&sets, "seed_bank", &options)?,
    };
    let placing: Placing = options.parse()?;
    let mut case: Case<Place> = placing.case(&options.parse()?, noise(&sets)?, proposals, seeds);
    case.input.pause_at = pause_at;
    let (case, placed) = Target::of(&options)?.solve(sets.py(), case)?;
    let in_band = |own: &Binary| {
        row(&Binary {
            f_lower: own.f_lower.max(case.params.band.f_low),
            ..*own
        })
    };
    let report = json!({ "proposals": placed.placement.proposals, "converged": placed.converged, "coverage": placed.placement.coverage() });
    let rows = placed.placement.templates.iter().map(in_band).collect();
    Ok((rows, object(sets.py(), &report)?))
}

#[pyfunction]
pub fn match_snr<'py>(sets: Options<'py>, options: Options<'py>) -> PyResult<Object<'py>> {
    let times = [options.get("start")?, options.get("end")?];
    let part = |own: &Options<'_>| given(own, "strain", &options);
    let parts: Vec<Options<'_>> = sets.item("strain")?.extract()?;
    let parts = parts.iter().map(part).collect::<PyResult<_>>()?;
    let strain = Given::strain(parts, options.get("sample_rate")?, times);
    let strain = strain.map_err(|error| exception(error.in_argument("strain")))?;
    let mut params = SnrParams {
        band: options.parse()?,
        filtering: options.parse()?,
        noise: noise(&sets)?,
        keep_series: false,
    };
    let bank = given(&sets, "bank", &options)?;
    let case = compute(sets.py(), move |watch| {
        let bank = params.settle(bank, &strain, watch)?;
        Ok(Case::<Snr>::new(params, bank, strain))
    })?;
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
    let given = given(&sets, "binary", &options)?;
    let [binary] = given.parameters()[..] else {
        return Err(exception(
            Error::input("it must be a table of one binary").in_argument("binary"),
        ));
    };
    let (f_low, delta_f) = (options.get("f_low")?, options.get("delta_f")?);
    let bins = compute(sets.py(), move |watch| {
        let Given::Sources(sources) = given else {
            return waveform_in(
                selector.device(precision),
                precision,
                &binary,
                f_low,
                delta_f,
            );
        };
        sources.check()?;
        let f_high = (2.0 * binary.f_final()).min(HIGHEST_GENERATED);
        let made = sources.generate(&[0], &Params::new(f_low, f_high, delta_f), watch)?;
        let mut bins = made
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::input)?
            .concat();
        bins.truncate(
            bins.iter()
                .rposition(|&bin| bin != Complex64::ZERO)
                .map_or(0, |last| last + 1),
        );
        Ok(bins)
    })?;
    Ok(array(sets.py(), bins))
}
