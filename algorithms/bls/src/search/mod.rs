//! The whole job: clean, detrend, search, refine, vet, mask, and search again. Times are in days.

mod candidate;
mod clean;
mod options;
mod polish;
mod refine;
mod star;
mod star_search;
mod trials;
mod values;

pub use candidate::{Candidate, Flag};
#[cfg(feature = "cli")]
pub(crate) use clean::Cadence;
pub use options::Options;
pub use star::{Report, Star};

use crate::Bls;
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
        let (mut searches, mut size) = (Vec::new(), 0);
        for &(star, values) in &stars[reports.len()..] {
            device.check_cancelled()?;
            let search = own_fault(StarSearch::new::<F>(device, star, values, options))?;
            size += search.as_ref().map_or(0, StarSearch::size);
            searches.push(search);
            if size >= GROUP_SIZE {
                break;
            }
        }
        for round in 0..options.planets {
            let done = |round: usize| {
                (reports.len() as f64 + (searches.len() * round) as f64 / options.planets as f64)
                    / stars.len() as f64
            };
            let watch = watch.stage(done(round), done(round + 1));
            star_search::find_next::<F>(device, &mut searches, options, &watch)?;
        }
        reports.extend(
            searches
                .into_iter()
                .map(|search| search.map(StarSearch::into_report)),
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
