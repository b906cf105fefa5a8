//! Template match.

use crate::target::{Shared, Target, compute, exception};
use crate::values::{Object, Options, array, matrix, object};
use pyo3::prelude::*;
use scicube::matching::{
    Binary, Filter, Fit, Match, Noise, Params, Placement, Plan, Region, Strain, TemplateMatch,
    Waveforms, waveform,
};
use scicube::{Error, Real, Result, Watch, with_precision};
use serde_json::json;

/// The fields of `_waveforms.BINARY`.
pub type Row = (f64, f64, f64, f64, f64, f64, f64, String, f64, f64, f64);

pub fn binaries(options: &Options<'_>, name: &str) -> PyResult<Vec<Binary>> {
    let binary = |(m1, m2, s1, s2, l1, l2, f_lower, model, f_final, distance, inclination): Row| {
        let mut binary = Binary::new(model.parse()?, [m1, m2], [s1, s2]);
        binary.lambdas = [l1, l2];
        binary.f_lower = f_lower;
        binary.f_upper = f_final;
        binary.distance = distance;
        binary.inclination = inclination;
        binary.check().map(|()| binary)
    };
    let refusal = |number, error| {
        exception(Error::input(format!(
            "{name}: row {number}, counting from 0: {error}"
        )))
    };
    let rows = options.get::<Vec<Row>>(name)?.into_iter().enumerate();
    rows.map(|(number, row)| binary(row).map_err(|error| refusal(number, error)))
        .collect()
}

pub fn row(binary: &Binary) -> Row {
    let ([m1, m2], [s1, s2], [l1, l2]) = (binary.masses, binary.spins, binary.lambdas);
    (
        m1,
        m2,
        s1,
        s2,
        l1,
        l2,
        binary.f_lower,
        binary.approximant.to_string(),
        binary.f_upper,
        binary.distance,
        binary.inclination,
    )
}

/// From the option `psd` or `asd`.
fn noise(options: &Options<'_>) -> PyResult<Option<Noise>> {
    let noise = match (
        options.optional_vector::<f64>("psd")?,
        options.optional_vector::<f64>("asd")?,
    ) {
        (Some(rows), _) => Noise::from_psd(rows.as_chunks().0),
        (_, Some(rows)) => Noise::from_asd(rows.as_chunks().0),
        _ => return Ok(None),
    };
    noise.map(Some).map_err(exception)
}

/// A plan in any precision.
trait Matcher: Send {
    fn pairs(&self, sets: &[Waveforms; 2], watch: &Watch) -> Result<Vec<Vec<Match>>>;
    fn fits(&self, sets: &[Waveforms; 2], watch: &Watch) -> Result<Vec<Fit>>;
    fn grow(
        &self,
        placement: &mut Placement,
        region: &Region,
        seed: u64,
        threshold: f64,
    ) -> Result<bool>;
}

impl<F: Real> Matcher for Plan<F> {
    fn pairs(&self, [first, second]: &[Waveforms; 2], watch: &Watch) -> Result<Vec<Vec<Match>>> {
        Plan::pairs(self, first, second, watch)
    }

    fn fits(&self, [signals, bank]: &[Waveforms; 2], watch: &Watch) -> Result<Vec<Fit>> {
        self.fitting_factors(signals, bank, watch)
    }

    fn grow(
        &self,
        placement: &mut Placement,
        region: &Region,
        seed: u64,
        threshold: f64,
    ) -> Result<bool> {
        Plan::grow(self, placement, region, seed, threshold)
    }
}

#[pyclass(frozen)]
pub struct MatchPlan {
    plan: Shared<Box<dyn Matcher>>,
    delta_f: f64,
}

impl MatchPlan {
    fn waveforms(&self, sets: &Options<'_>, name: &str) -> PyResult<Waveforms> {
        match sets.rows(name) {
            Ok(rows) => Ok(Waveforms::Spectra {
                delta_f: self.delta_f,
                rows,
            }),
            Err(_) => binaries(sets, name).map(Waveforms::Binaries),
        }
    }
}

#[pymethods]
impl MatchPlan {
    #[new]
    fn new(options: Options<'_>) -> PyResult<Self> {
        let Target { device, precision } = Target::of(&options)?;
        let mut params = Params::new(
            options.get("f_low")?,
            options.get("f_high")?,
            options.get("delta_f")?,
        );
        (params.maximum, params.exhaustive) = (options.get("maximum")?, options.get("exhaustive")?);
        let usual = if options.get("whitened")? {
            Noise::white
        } else {
            Noise::aligo_o4
        };
        let noise = noise(&options)?.unwrap_or_else(usual);
        let plan = move |device: &_| with_precision!(precision, F for TemplateMatch => Ok(Box::new(Plan::<F>::new(device, &noise, &params)?) as Box<dyn Matcher>));
        Ok(Self {
            plan: Shared::new(options.py(), device, plan)?,
            delta_f: params.delta_f,
        })
    }

    /// The matches, the delays and the phases.
    fn pairs<'py>(&self, sets: Options<'py>) -> PyResult<[Object<'py>; 3]> {
        let (py, sets) = (
            sets.py(),
            [
                self.waveforms(&sets, "first")?,
                self.waveforms(&sets, "second")?,
            ],
        );
        let found = self
            .plan
            .compute(py, move |plan, watch| plan.pairs(&sets, watch))?;
        let part = |cell: fn(&Match) -> f64| {
            matrix(
                py,
                found
                    .iter()
                    .map(|row| row.iter().map(cell).collect())
                    .collect(),
            )
        };
        Ok([
            part(|found| found.value)?,
            part(|found| found.delay)?,
            part(|found| found.phase)?,
        ])
    }

    fn verify<'py>(&self, sets: Options<'py>) -> PyResult<Object<'py>> {
        let (py, sets) = (
            sets.py(),
            [
                self.waveforms(&sets, "signals")?,
                self.waveforms(&sets, "bank")?,
            ],
        );
        let signals = match &sets[0] {
            Waveforms::Binaries(signals) => signals.clone(),
            _ => Vec::new(),
        };
        let fits = self
            .plan
            .compute(py, move |plan, watch| plan.fits(&sets, watch))?;
        let found = object(
            py,
            &json!({ "effective_fitting_factor": Fit::effective(&fits, &signals) }),
        )?;
        found.set_item(
            "fitting_factor",
            array(py, fits.iter().map(|fit| fit.fitting_factor)),
        )?;
        found.set_item(
            "template",
            array(
                py,
                fits.iter()
                    .map(|fit| fit.template.map_or(-1, |row| row as i64)),
            ),
        )?;
        found.set_item("sigma", array(py, fits.iter().map(|fit| fit.sigma)))?;
        Ok(found)
    }

    fn place(&self, options: Options<'_>) -> PyResult<Vec<Row>> {
        let model = options
            .get::<String>("approximant")?
            .parse()
            .map_err(exception)?;
        let mut region = Region::new(
            model,
            [options.get("mass1")?, options.get("mass2")?],
            options.get("spin")?,
        );
        (region.total_mass, region.chirp_mass) =
            (options.get("total_mass")?, options.get("chirp_mass")?);
        region.mass_ratio = options.get("mass_ratio")?;
        let mut placement = Placement::new(
            options.get("minimal_match")?,
            binaries(&options, "seed_bank")?,
        );
        let (seed, threshold) = (options.get("seed")?, options.get("convergence_threshold")?);
        self.plan.compute(options.py(), move |plan, watch| {
            while !plan.grow(&mut placement, &region, seed, threshold)? {
                watch.report(placement.convergence() / threshold)?;
            }
            Ok(placement.templates.iter().map(row).collect())
        })
    }
}

/// `f_low`, `f_high` and `delta_f`, as given or as suit the `binaries` and any series of so many `seconds`.
#[pyfunction]
pub fn match_band(options: Options<'_>) -> PyResult<(f64, f64, f64)> {
    let binaries = binaries(&options, "binaries")?;
    let usual = if options.get("whitened")? {
        Noise::white
    } else {
        Noise::aligo_o4
    };
    let noise = noise(&options)?.unwrap_or_else(usual);
    let given = |name| options.get::<Option<f64>>(name);
    let f_low = given("f_low")?.unwrap_or_else(|| Params::f_low_for(&binaries, &noise));
    let delta_f = match (given("delta_f")?, given("seconds")?) {
        (Some(delta_f), _) => delta_f,
        (None, Some(seconds)) => Params::delta_f_for_series(seconds, &binaries, f_low),
        (None, None) => Params::delta_f_for(&binaries, f_low),
    };
    let f_high =
        given("f_high")?.unwrap_or_else(|| Params::f_high_for(&binaries, &noise, f_low, delta_f));
    Ok((f_low, f_high, delta_f))
}

#[pyfunction]
pub fn match_spectra(options: Options<'_>) -> PyResult<Object<'_>> {
    let (series, rate, len) = (
        options.rows("series")?,
        options.get("sample_rate")?,
        options.get("length")?,
    );
    let rows = match compute(options.py(), move |_| {
        Waveforms::from_series(&series, rate, len)
    })? {
        Waveforms::Spectra { rows, .. } => rows,
        _ => Vec::new(),
    };
    matrix(options.py(), rows)
}

#[pyfunction]
pub fn match_waveform(options: Options<'_>) -> PyResult<Object<'_>> {
    let (Target { device, precision }, binary) = (
        Target::of(&options)?,
        binaries(&options, "binary")?.remove(0),
    );
    let (f_low, delta_f) = (options.get("f_low")?, options.get("delta_f")?);
    let bins = compute(
        options.py(),
        move |_| with_precision!(precision, F for TemplateMatch => waveform::<F>(&device, &binary, f_low, delta_f)),
    )?;
    Ok(array(options.py(), bins))
}

/// Each template's loudest trigger, or `None`.
#[pyfunction]
pub fn match_snr(options: Options<'_>) -> PyResult<Object<'_>> {
    let (Target { device, precision }, bank, noise) = (
        Target::of(&options)?,
        binaries(&options, "bank")?,
        noise(&options)?,
    );
    let strain = Strain::new(
        options.vector("strain")?,
        options.get("sample_rate")?,
        options.get("start")?,
    )
    .map_err(exception)?;
    let (band, maximum) = (
        [options.get("f_low")?, options.get("f_high")?],
        options.get("maximum")?,
    );
    let triggers = compute(options.py(), move |watch| {
        let device = device.cancelled_by(watch);
        let noise = noise.unwrap_or_else(|| strain.noise());
        with_precision!(precision, F for TemplateMatch => Filter::<F>::new(&device, &strain, &noise, band)?.triggers(&bank, maximum, watch))
    })?;
    object(options.py(), &triggers)
}
