//! The whole job: clean, detrend, search, refine, fit, vet, mask, and search again. Times are in days.

mod candidate;
mod clean;
mod events;
mod filter;
mod flatten;
mod jumps;
mod options;
mod refine;
mod round;
mod sampling;
mod signal;
mod significance;
mod star;
mod star_search;
mod trend;
mod trials;
mod values;

pub use candidate::{Candidate, Flag};
pub use options::Options;
pub use significance::Secondary;
pub use star::{Flattened, Report, SingleTransit, Star};

use crate::Bls;
use rayon::prelude::*;
use scicube_core::{Algorithm, Device, Error, Real, Result, Watch};
use star_search::StarSearch;
use values::Values;

/// Stars are searched together until their periods and points add up to this.
const GROUP_SIZE: usize = 1 << 19;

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
        let (rest, mut size) = (&stars[reports.len()..], 0);
        let has_room = |(star, _): &&(&Star, Values)| {
            let before = size;
            size += star.size(options);
            before < GROUP_SIZE
        };
        let group = &rest[..rest.iter().take_while(has_room).count()];
        let start = |&(star, values): &(&Star, Values)| {
            own_fault(StarSearch::new::<F>(device, star, values, options))
        };
        let mut searches = group.par_iter().map(start).collect::<Result<Vec<_>>>()?;
        let done = |planets: usize| {
            (reports.len() as f64 + (group.len() * planets) as f64 / options.planets as f64)
                / stars.len() as f64
        };
        for planets in 1..=options.planets {
            let mut watch = watch.stage(done(planets - 1), done(planets));
            let wants_more =
                |search: &Result<StarSearch>| search.as_ref().is_ok_and(|own| own.wants(planets));
            while searches.iter().any(wants_more) {
                let mut slots =
                    Vec::from_iter(searches.iter_mut().filter(|search| wants_more(search)));
                let mut live = Vec::from_iter(slots.iter_mut().flat_map(|slot| slot.as_mut()));
                let outcomes = round::run::<F>(device, &mut live, options, &watch)?;
                for (slot, outcome) in slots.into_iter().zip(outcomes) {
                    if let (Ok(search), Err(error)) = (&mut *slot, outcome)
                        && let Err(error) = search.give_up(error, options)
                    {
                        *slot = Err(error);
                    }
                }
                watch = watch.standstill();
            }
        }
        reports.par_extend(
            searches
                .into_par_iter()
                .map(|search| search?.into_report::<F>(device, options)),
        );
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
