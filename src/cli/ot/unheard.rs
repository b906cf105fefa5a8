//! Values that stand for "not heard".

use scicube_cli::Session;

/// Turns empty cells and the `missing` value into −∞, and returns the floor that they will be raised to.
pub fn settle(
    rows: &mut [Vec<f64>],
    missing: Option<f64>,
    floor: Option<f64>,
    session: &Session,
) -> Option<f64> {
    let mut count = 0usize;
    for level in rows
        .iter_mut()
        .flatten()
        .filter(|level| level.is_nan() || Some(**level) == missing || **level == f64::NEG_INFINITY)
    {
        (*level, count) = (f64::NEG_INFINITY, count + 1);
    }
    let heard = rows
        .iter()
        .flatten()
        .copied()
        .filter(|level| level.is_finite());
    let floor = floor.or_else(|| heard.clone().reduce(f64::min).filter(|_| count > 0));
    if let Some(floor) = floor.filter(|_| count > 0) {
        session.note(format!(
            "{count} levels were not heard, and count as the floor of {floor}"
        ));
    }
    if let Some((value, count)) = sentinel(&Vec::from_iter(
        heard.map(|level| level.max(floor.unwrap_or(f64::MIN))),
    )) {
        session.note(format!("{count} levels are at or near {value}, far from all others, and are read as measured. If that means \"not heard\", give --missing {value}, and --floor with the weakest level that can be heard"));
    }
    floor
}

/// An extreme value that recurs beyond a gap half as wide as the range of the rest, and the count of those about it.
fn sentinel(levels: &[f64]) -> Option<(f64, usize)> {
    let range = |levels: &mut dyn Iterator<Item = f64>| {
        levels.fold([f64::MAX, f64::MIN], |[low, high], level| {
            [low.min(level), high.max(level)]
        })
    };
    let [low, high] = range(&mut levels.iter().copied());
    [low, high].into_iter().find_map(|end| {
        let is_near = |level: &f64| (level - end).abs() <= 0.05 * (high - low);
        let [least, most] = range(&mut levels.iter().copied().filter(|level| !is_near(level)));
        let (gap, count) = (
            (least - end).abs().min((most - end).abs()),
            levels.iter().copied().filter(is_near).count(),
        );
        (count >= 3 && end.fract() == 0.0 && most > least && gap > 0.5 * (most - least))
            .then_some((end, count))
    })
}
