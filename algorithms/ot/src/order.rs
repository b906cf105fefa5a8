//! An order of the locations that puts neighbours in one vector, so that a kernel can skip distant vectors whole.

use crate::RadioMap;
use crate::numbers::distance;

/// The most lanes of a vector.
const PATCH: usize = 16;

/// By position if there is one, and otherwise by the levels.
pub(crate) fn spatial_order(map: &RadioMap, positions: Option<&[[f64; 3]]>) -> Vec<usize> {
    let mut order = Vec::from_iter((0..map.means.len()).map(|location| (0.0, location)));
    match positions {
        Some(positions) => halve(&mut order, &|order| widest_axis(order, positions)),
        None => {
            let floor = map.floor.unwrap_or(f64::MIN);
            let levels = Vec::from_iter(
                map.means
                    .iter()
                    .map(|row| Vec::from_iter(row.iter().map(|level| level.max(floor)))),
            );
            halve(&mut order, &|order| between_far_ends(order, &levels));
        }
    }
    order.into_iter().map(|(_, location)| location).collect()
}

/// Locations, each with its place along the line across which they are to be split.
type Placed = [(f64, usize)];

fn halve(order: &mut Placed, project: &(dyn Fn(&mut Placed) + Sync)) {
    if order.len() > PATCH / 4 {
        project(order);
        let middle = if order.len() > PATCH {
            order.len().div_ceil(2 * PATCH) * PATCH
        } else {
            order.len().next_power_of_two() / 2
        };
        order.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let (first, second) = order.split_at_mut(middle);
        halve(first, project);
        halve(second, project);
    }
}

fn widest_axis(order: &mut Placed, positions: &[[f64; 3]]) {
    let width = |axis: usize| {
        let values = order.iter().map(|&(_, location)| positions[location][axis]);
        values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
    };
    let widths = [0, 1, 2].map(width);
    let axis = (0..3)
        .max_by(|&a, &b| widths[a].total_cmp(&widths[b]))
        .unwrap_or(0);
    order
        .iter_mut()
        .for_each(|(place, location)| *place = positions[*location][axis]);
}

fn between_far_ends(order: &mut Placed, levels: &[Vec<f64>]) {
    let mut end = order[0].1;
    let [first, second] = [(); 2].map(|()| {
        let some = order
            .iter()
            .step_by(order.len().div_ceil(PATCH))
            .map(|&(_, location)| (distance(&levels[location], &levels[end]), location));
        end = some
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(end, |farthest| farthest.1);
        &levels[end]
    });
    for (place, location) in order {
        *place = levels[*location]
            .iter()
            .zip(first.iter().zip(second))
            .map(|(level, (a, b))| level * (a - b))
            .sum();
    }
}
