//! The highest frequency that a curve's times can show.

use crate::curve::Curve;

/// Uneven times are searched down to a period of an hour,
const UNEVEN_LIMIT: f64 = 24.0;
/// unless that makes more cycles than 57 years do, as with times in seconds.
const MOST_CYCLES: f64 = 5e5;
/// Times are even if this share of their gaps are alike.
const EVEN_SHARE: f64 = 0.75;
/// Gaps are alike within this share, which allows for times that are rounded in a file.
const ALIKE: f64 = 0.1;
/// The same for gaps of a few whole days: a few minutes' difference between nights tells aliases apart.
const EXACT: f64 = 1e-4;
const MOST_NIGHTS: f64 = 20.0;

/// The Nyquist frequency of even times, with or without gaps. Otherwise one cycle an hour, or more for
/// dense times; and no less than astropy's 5N/2T.
pub(crate) fn highest_frequency(curve: &Curve) -> f64 {
    let of_parts = curve
        .parts
        .iter()
        .map(|part| &curve.time[part.points.clone()]);
    let gaps = of_parts.flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
    let mut gaps = Vec::from_iter(gaps.filter(|&gap| gap > 0.0));
    let uneven =
        (UNEVEN_LIMIT.min(MOST_CYCLES / curve.span)).max(2.5 * curve.len() as f64 / curve.span);
    if gaps.is_empty() {
        return uneven;
    }
    let mut quantile = |share: f64| {
        let rank = (share * gaps.len() as f64) as usize;
        *gaps.select_nth_unstable_by(rank, f64::total_cmp).1
    };
    let (shortest, median, usual) = (quantile(0.0), quantile(0.5), quantile(EVEN_SHARE));
    let is_lattice = |step: &f64| {
        let is_multiple = |gap: &f64| (gap / step - (gap / step).round()).abs() <= 10.0 * EXACT;
        *step >= median / MOST_NIGHTS.powi(2) && gaps.iter().all(is_multiple)
    };
    let is_nightly =
        (0.5..MOST_NIGHTS).contains(&median) && (median - median.round()).abs() <= ALIKE * median;
    let tolerance = median * if is_nightly { EXACT } else { ALIKE };
    let alike = Vec::from_iter(gaps.iter().filter(|&gap| (gap - median).abs() <= tolerance));
    if alike.len() as f64 >= EVEN_SHARE * gaps.len() as f64 {
        return 0.5 * alike.len() as f64 / alike.into_iter().sum::<f64>();
    }
    let limit = uneven.max(0.5 / usual);
    let lattice = [shortest, 1.0].into_iter().find(is_lattice);
    lattice.map_or(limit, |step| limit.min(0.5 / step))
}
