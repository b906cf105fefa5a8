//! Numbers that stand for a missing value.

use super::LightCurve;

const PLACEHOLDERS: [f32; 14] = [
    99.0, 99.9, 99.99, 99.999, 99.9999, 999.0, 999.9, 999.99, 999.999, 9999.0, 9999.9, 9999.99,
    99999.0, 999_999.0,
];
/// A placeholder lies so many times the range of the other values outside that range.
const RANGES_AWAY: f64 = 5.0;

/// These are placeholders only beside values that scatter: a simulation's eclipse may reach 0 exactly.
fn is_round(value: f64) -> bool {
    [0.0, -1.0, 29.999].contains(&(value as f32))
        || [1e20, 1e30, 1e38, f32::MAX].contains(&(value.abs() as f32))
}

fn is_nines(value: f64) -> bool {
    value.abs() >= 99.0 && PLACEHOLDERS.contains(&(value.abs() as f32))
}

/// Tells −99.99 and the like, if no other number of the column comes near that.
fn placeholder_in(column: &[f64]) -> impl Fn(f64) -> bool + use<> {
    let others = column
        .iter()
        .filter(|&&value| !is_nines(value) && !is_round(value));
    let [low, high] = others
        .clone()
        .fold([f64::MAX, f64::MIN], |[low, high], &value| {
            [low.min(value), high.max(value)]
        });
    let is_noisy = others.clone().any(|&value| low < value && value < high);
    // A simulated transit from 100 to 99 is no placeholder, however small its noise.
    let margin = RANGES_AWAY * (high - low).max(0.05 * low.abs().min(high.abs()));
    move |value| {
        let is_far =
            value < low - margin || value > high + margin || (value < 0.0 && low > high - low);
        is_far && ((low <= high && is_nines(value)) || (is_noisy && is_round(value)))
    }
}

/// Drops the rows whose value is a placeholder, or whose time is a negative one.
pub fn drop_from(curve: &mut LightCurve) {
    if !curve
        .value
        .iter()
        .chain(&curve.time)
        .any(|&value| is_nines(value) || is_round(value))
    {
        return;
    }
    let (is_no_time, is_no_value) = (placeholder_in(&curve.time), placeholder_in(&curve.value));
    let rows = curve.time.iter().zip(&curve.value);
    let is_kept = Vec::from_iter(
        rows.map(|(&time, &value)| !(is_no_value(value) || (time < 0.0 && is_no_time(time)))),
    );
    curve.dropped.unusable += is_kept.iter().filter(|&&own| !own).count();
    keep(&mut curve.time, &is_kept);
    keep(&mut curve.value, &is_kept);
    curve
        .error
        .iter_mut()
        .for_each(|errors| keep(errors, &is_kept));
    (curve.band.iter_mut().chain(&mut curve.segment)).for_each(|labels| keep(labels, &is_kept));
}

fn keep<T>(column: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    column.retain(|_| is_kept.next() == Some(&true));
}
