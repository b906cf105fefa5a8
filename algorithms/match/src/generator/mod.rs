//! Waveforms that come from outside the kernels: from LALSimulation, or from a user's own function.

mod lal;

pub use lal::Lal;

use crate::grid::bin_below;
use crate::{Approximant, Binary, Complex64, Params};
use rayon::prelude::*;
use scicube_core::{Error, Result, Watch, check_count, check_positive};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The value of a parameter that a [`Binary`] lacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Parameter {
    /// Angles are in radians.
    Number(f64),
    /// Such as the name of a taper.
    Text(String),
}

/// One waveform to generate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source<'a> {
    /// The name of its model.
    pub model: &'a str,
    /// Its masses, aligned spins, tides, ends and distance. The model there only helps to choose the band.
    pub binary: &'a Binary,
    /// The rest of its row, under PyCBC's names where there are any: `spin1x`, `coa_phase` and so on.
    pub others: BTreeMap<&'a str, &'a Parameter>,
}

impl Source<'_> {
    /// All its parameters but the model, under PyCBC's names, and the band as `delta_f`, `f_low` and `f_high`.
    /// `f_lower` is the band's start unless it has its own.
    pub fn keywords(&self, band: &Params) -> BTreeMap<&str, Parameter> {
        let own = self.binary;
        let f_lower = Some(own.f_lower).filter(|&start| start > 0.0);
        let numbers = [
            ("mass1", own.masses[0]),
            ("mass2", own.masses[1]),
            ("spin1z", own.spins[0]),
            ("spin2z", own.spins[1]),
            ("lambda1", own.lambdas[0]),
            ("lambda2", own.lambdas[1]),
            ("f_lower", f_lower.unwrap_or(band.f_low)),
            ("f_final", own.f_upper),
            ("distance", own.distance),
            ("inclination", own.inclination),
            ("polarization", own.polarization),
            ("delta_f", band.delta_f),
            ("f_low", band.f_low),
            ("f_high", band.f_high),
        ];
        let others = (self.others.iter()).map(|(&name, &value)| (name, value.clone()));
        let numbers = numbers.map(|(name, number)| (name, Parameter::Number(number)));
        others.chain(numbers).collect()
    }
}

/// A spectrum from 0 Hz, or the reason that there is none.
pub type Generated = Result<Vec<Complex64>, String>;

/// A maker of waveforms. It is called from a thread on each core. Any function with the arguments
/// of [`Generator::spectrum`] is one.
pub trait Generator: Send + Sync {
    /// What the detector sees of a source, in steps of `band.delta_f`. It may end before or after the band does.
    fn spectrum(&self, source: &Source<'_>, band: &Params) -> Generated;

    /// Refuses a model that it lacks, before any work. Returns its own name and version.
    fn check(&self, _model: &str) -> Result<String> {
        Ok("the generator given".to_owned())
    }
}

impl<T: Fn(&Source<'_>, &Params) -> Generated + Send + Sync> Generator for T {
    fn spectrum(&self, source: &Source<'_>, band: &Params) -> Generated {
        self(source, band)
    }
}

/// A table of waveforms that a [`Generator`] makes when they are needed.
///
/// ```
/// use scicube_core::{Algorithm, Device, Precision, Watch};
/// use scicube_match::*;
///
/// /// The leading order of an inspiral.
/// fn newtonian(source: &Source<'_>, band: &Params) -> Generated {
///     let seconds = std::f64::consts::PI * 4.925e-6 * source.binary.chirp_mass();
///     let bin = |f: f64| Complex64::from_polar(f.powf(-7.0 / 6.0), -3.0 / 128.0 * (seconds * f).powf(-5.0 / 3.0));
///     let frequencies = (0..(source.binary.f_final() / band.delta_f) as u32).map(|own| f64::from(own) * band.delta_f);
///     Ok(frequencies.map(|f| if f < band.f_low { Complex64::ZERO } else { bin(f) }).collect())
/// }
///
/// # fn main() -> scicube_core::Result<()> {
/// let bank = Given::Binaries(sample::black_holes(200, 0));
/// // `Lal::default()` in place of the function gives LALSimulation's model of that name.
/// let signals = Given::Sources(Sources::new("Newtonian", sample::black_holes(5, 1), newtonian));
/// let given = Comparing::default().settle_for_fits(&Band::default(), None, [("bank", bank), ("signals", signals)])?;
/// let watch = Watch::default();
/// let mut solver = Verify::open(&Device::auto()?, Precision::F32, &given.params, &given.bank(&watch)?)?;
/// let fits = given.fits(&mut solver, 0..5, &watch)?;
/// assert!(fits.iter().all(|fit| fit.status() == "ok" && fit.fitting_factor > 0.3));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Serialize)]
pub struct Sources {
    pub(crate) models: Vec<String>,
    pub(crate) binaries: Vec<Binary>,
    pub(crate) columns: Vec<(String, Vec<Parameter>)>,
    #[serde(skip)]
    pub(crate) generator: Arc<dyn Generator>,
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sources", self.binaries.len())
    }
}

impl Sources {
    /// These binaries, all in one model of the generator's.
    pub fn new(
        model: &str,
        mut binaries: Vec<Binary>,
        generator: impl Generator + 'static,
    ) -> Self {
        (binaries.iter_mut()).for_each(|own| own.approximant = Approximant::usual(own.lambdas));
        Self {
            models: vec![model.to_owned(); binaries.len()],
            binaries,
            columns: Vec::new(),
            generator: Arc::new(generator),
        }
    }

    /// With one more parameter, which has a value for each binary.
    pub fn with_column(mut self, name: &str, values: &[f64]) -> Result<Self> {
        let count = self.binaries.len();
        check_count(
            &format!("the length of {name}"),
            values.len(),
            count..=count,
        )?;
        let values = values.iter().copied().map(Parameter::Number).collect();
        self.columns.push((name.to_owned(), values));
        Ok(self)
    }

    /// Each row's model.
    pub fn models(&self) -> &[String] {
        &self.models
    }

    /// Each row's masses, spins and the like.
    pub fn binaries(&self) -> &[Binary] {
        &self.binaries
    }

    /// The other parameters.
    pub fn columns(&self) -> &[(String, Vec<Parameter>)] {
        &self.columns
    }

    /// [`Generator::check`] of each model. Those that are not built in come first, as the reason for the generator.
    pub fn check(&self) -> Result<String> {
        let mut first_rows = BTreeMap::new();
        for (row, model) in self.models.iter().enumerate() {
            first_rows.entry(model).or_insert(row);
        }
        let mut first_rows = Vec::from_iter(first_rows);
        first_rows.sort_by_key(|&(model, row)| (model.parse::<Approximant>().is_ok(), row));
        let check = |_, (model, row): (&String, usize)| {
            self.generator
                .check(model)
                .map_err(|error| error.at_row(row))
        };
        first_rows.into_iter().try_fold(String::new(), check)
    }

    fn spectrum(&self, row: usize, band: &Params) -> Generated {
        self.binaries[row]
            .check()
            .map_err(|error| error.to_string())?;
        let is_set = |own: &(&str, &Parameter)| !matches!(own.1, Parameter::Number(number) if number.is_nan());
        let others = (self.columns.iter()).map(|(name, values)| (name.as_str(), &values[row]));
        let source = Source {
            model: &self.models[row],
            binary: &self.binaries[row],
            others: others.filter(is_set).collect(),
        };
        let mut bins = self.generator.spectrum(&source, band)?;
        let [first, end] = [band.f_low, band.f_high].map(|own| bin_below(own, band.delta_f));
        bins.resize(end + 1, Complex64::ZERO);
        bins.shrink_to_fit();
        match bins.get(first.max(1)..end).unwrap_or_default() {
            own if !own.iter().all(|bin| bin.is_finite()) => {
                Err("its spectrum is not finite".into())
            }
            own if own.iter().all(|&bin| bin == Complex64::ZERO) => Err(UNHEARD.into()),
            _ => Ok(bins),
        }
    }

    /// The spectra of some rows, each up to the band's end.
    pub fn generate(&self, rows: &[usize], band: &Params, watch: &Watch) -> Result<Vec<Generated>> {
        check_positive("f_low", band.f_low)?;
        check_positive("the step in frequency", band.delta_f)?;
        let bytes = rows.len() as f64 * band.f_high / band.delta_f * size_of::<Complex64>() as f64;
        if bytes > crate::limits::MOST_GENERATED_BYTES {
            return Err(Error::input(format!(
                "its waveforms would take {:.0} GiB together, and the limit is {:.0}: take fewer at a time, or start the band higher",
                bytes / GIB,
                crate::limits::MOST_GENERATED_BYTES / GIB
            )));
        }
        let begun = AtomicUsize::new(0);
        let one = |&row: &usize| {
            watch.report(begun.fetch_add(1, Relaxed) as f64 / rows.len() as f64)?;
            Ok(self.spectrum(row, band))
        };
        rows.par_iter().with_max_len(1).map(one).collect()
    }
}

const GIB: f64 = (1 << 30) as f64;
pub(crate) const UNHEARD: &str = "it has no frequency in the band";
