//! The whole job: clean, detrend, search, refine, vet, mask, and search again. Times are in days.

mod candidate;
mod clean;
mod hunt;
mod polish;
mod refine;
mod trials;
mod values;

pub use candidate::{Candidate, Flag};

use crate::{Bls, LightCurve, Method};
use hunt::Hunt;
use scicube_core::{Algorithm, Device, Error, Real, Result, Watch, check_positive};
use serde::Serialize;
use values::Values;

const MOST_PLANETS: usize = 20;
/// Stars are searched together until their periods and points add up to this.
const GROUP_SIZE: usize = 1 << 19;

/// The observations of one star.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Star {
    /// Sectors, quarters or telescopes, in one time system; each is normalised on its own.
    pub parts: Vec<LightCurve>,
    /// Whether the values are magnitudes and not fluxes.
    pub magnitudes: bool,
    /// Whether nothing says what they are. They are then searched as magnitudes too, if they have the
    /// size of those, and are taken as such if that finds far stronger transits.
    pub may_be_magnitudes: bool,
    /// The mean density in solar units, which sets the periods and durations; 1 if unknown.
    pub density: Option<f64>,
}

impl Star {
    /// A catalogue's density, held within 0.02 to 50 suns: beyond, an error is likelier than a planet host.
    pub fn plausible_density(listed: f64) -> f64 {
        listed.clamp(0.02, 50.0)
    }

    /// A star of unknown density, observed in fluxes.
    pub fn new(parts: Vec<LightCurve>) -> Self {
        Self {
            parts,
            ..Self::default()
        }
    }
}

/// Whether to remove slow variations first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Detrend {
    /// With a window of three central transits at the longest period, and 0.75 d at least,
    /// unless the sampling is so broken that the trend would swallow the transits.
    #[default]
    Auto,
    /// With a window of this many days.
    Window(f64),
    /// Not at all.
    Off,
}

/// The options of [`search`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The candidates to look for in turn; 1 by default.
    pub planets: usize,
    /// 0.5 d by default.
    pub min_period: Option<f64>,
    /// Half the span by default.
    pub max_period: Option<f64>,
    /// By default, from a quarter of a central transit to twice that transit, at each period.
    pub durations: Option<Vec<f64>>,
    /// [`Keplerian::oversample`](crate::grid::Keplerian::oversample); 3 by default.
    pub period_oversample: f64,
    /// The first pass over all periods; [`Method::Fast`] by default. Refinement is always exact.
    pub method: Method,
    /// [`Detrend::Auto`] by default.
    pub detrend: Detrend,
    /// Whether to keep [`Candidate::spectrum`] and [`Candidate::curve`]; false by default.
    pub keep_details: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            planets: 1,
            min_period: None,
            max_period: None,
            durations: None,
            period_oversample: 3.0,
            method: Method::Fast,
            detrend: Detrend::Auto,
            keep_details: false,
        }
    }
}

impl Options {
    fn check(&self) -> Result<()> {
        if !(1..=MOST_PLANETS).contains(&self.planets) {
            return Err(Error::input(format!(
                "the number of planets must be from 1 to {MOST_PLANETS}"
            )));
        }
        let window = if let Detrend::Window(window) = self.detrend {
            Some(window)
        } else {
            None
        };
        let given = [
            ("the shortest period", self.min_period),
            ("the longest period", self.max_period),
            ("the oversampling of periods", Some(self.period_oversample)),
            ("the detrending window", window),
        ];
        given
            .into_iter()
            .try_for_each(|(name, value)| value.map_or(Ok(()), |value| check_positive(name, value)))
    }
}

/// What was done with one star, and what was found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Strongest first. There are fewer than asked for if no dip is left.
    pub candidates: Vec<Candidate>,
    /// The points searched for the first candidate.
    pub points: usize,
    /// The rows left out as unusable.
    pub dropped_rows: usize,
    /// The points left out for lying far above the trend.
    pub clipped_rows: usize,
    /// Whether the errors were estimated from the scatter, for want of given ones.
    pub errors_estimated: bool,
    /// The factor on the given errors: 1, unless the scatter showed them to be off by over two.
    pub error_scale: f64,
    /// Whether depths are shares of the star's flux. If the fluxes scatter about zero, depths
    /// are in their own unit.
    pub relative_depths: bool,
    /// Whether values of no stated kind were found to be magnitudes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub taken_as_magnitudes: bool,
    /// The detrending window, if a trend was removed.
    pub window: Option<f64>,
    /// The stellar density assumed.
    pub density: f64,
    /// The shortest period tried.
    pub min_period: f64,
    /// The longest period tried.
    pub max_period: f64,
    /// The number of periods tried.
    pub periods: usize,
}

/// Searches each star, many in each launch. A star that cannot be searched gets an error of its
/// own and the others go on; the outer error is for bad options, a failed device or cancellation.
pub fn search<F: Real>(
    device: &Device,
    stars: &[Star],
    options: &Options,
    watch: &Watch,
) -> Result<Vec<Result<Report>>> {
    Bls::require::<F>(device)?;
    options.check()?;
    let device = &device.cancelled_by(watch);
    let as_given = Vec::from_iter(stars.iter().map(|star| (star, star.values())));
    let share = if stars.iter().any(Star::has_doubtful_values) {
        0.5
    } else {
        1.0
    };
    let mut reports = search_as::<F>(device, &as_given, options, &watch.stage(0.0, share))?;
    let doubted = stars.iter().zip(&mut reports).filter_map(|(star, report)| {
        let first = report.as_mut().ok()?;
        Some(((star, star.other_values(first)?), first))
    });
    let (again, firsts): (Vec<_>, Vec<_>) = doubted.unzip();
    let seconds = search_as::<F>(device, &again, options, &watch.stage(share, 1.0))?;
    for (((star, values), first), second) in again.into_iter().zip(firsts).zip(seconds) {
        if let Some(second) = second
            .ok()
            .filter(|second| star.prefers(values, second, first))
        {
            *first = second;
        }
    }
    Ok(reports)
}

fn search_as<F: Real>(
    device: &Device,
    stars: &[(&Star, Values)],
    options: &Options,
    watch: &Watch,
) -> Result<Vec<Result<Report>>> {
    let mut reports = Vec::with_capacity(stars.len());
    while reports.len() < stars.len() {
        let (mut hunts, mut size) = (Vec::new(), 0);
        for &(star, values) in &stars[reports.len()..] {
            device.check_cancelled()?;
            let hunt = own_fault(Hunt::new::<F>(device, star, values, options))?;
            size += hunt.as_ref().map_or(0, Hunt::size);
            hunts.push(hunt);
            if size >= GROUP_SIZE {
                break;
            }
        }
        for round in 0..options.planets {
            let done = |round: usize| {
                (reports.len() as f64 + (hunts.len() * round) as f64 / options.planets as f64)
                    / stars.len() as f64
            };
            let watch = watch.stage(done(round), done(round + 1));
            hunt::find_next::<F>(device, &mut hunts, options, &watch)?;
        }
        reports.extend(hunts.into_iter().map(|hunt| hunt.map(Hunt::into_report)));
    }
    Ok(reports)
}

/// Keeps an error that is one star's inside, and lets out one that ends the whole search.
fn own_fault<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Ok(_) | Err(Error::Input(_) | Error::Precision { .. }) => Ok(result),
        Err(error) => Err(error),
    }
}
