//! Which samples are held out together. Those that share their errors must be, or the rest would
//! give the answer away.

use super::samples::Sample;
use crate::geometry::{Neighbours, Point};

pub(super) const FOLDS: usize = 5;
/// A location's fold differs from those of so many neighbours, as far as it can.
const NEIGHBOURS: usize = 9;

/// Whole locations, in a pattern that leaves each one its nearest neighbours.
pub(super) fn by_location(samples: &mut [Sample], positions: &[Point]) {
    let index = Neighbours::new(positions.iter().copied().enumerate());
    let mut folds: Vec<usize> = Vec::new();
    for (location, &position) in positions.iter().enumerate() {
        let mut crowding = [0; FOLDS];
        for (rank, (other, _)) in index.of(position).take(NEIGHBOURS).enumerate() {
            if let Some(&fold) = folds.get(other) {
                crowding[fold] += NEIGHBOURS - rank;
            }
        }
        let in_turn = (0..FOLDS).map(|step| (location + step) % FOLDS);
        folds.push(in_turn.min_by_key(|&fold| crowding[fold]).unwrap_or(0));
    }
    for sample in samples {
        sample.fold = Some(folds[sample.location]);
    }
}

/// Stretches of a walk, of √N/2 of its N samples.
pub(super) fn by_stretch(samples: &mut [Sample]) {
    let length = (samples.len().isqrt() / 2).max(1);
    for (row, sample) in samples.iter_mut().enumerate() {
        sample.fold = Some(row / length % FOLDS);
    }
}

/// At each location, whole visits if it had several, and otherwise runs of samples. A visit is a run
/// of rows. A location's only sample is never held out.
pub(super) fn by_visit(samples: &mut [Sample], locations: usize) {
    let (mut counts, mut visits) = (vec![0; locations], vec![0; locations]);
    let mut numbers = Vec::new();
    for visit in samples.chunk_by(|a, b| a.location == b.location) {
        let location = visit[0].location;
        numbers.extend((0..visit.len()).map(|row| (counts[location] + row, visits[location])));
        counts[location] += visit.len();
        visits[location] += 1;
    }
    for (sample, (row, visit)) in samples.iter_mut().zip(numbers) {
        let location = sample.location;
        let (number, count) = match visits[location] {
            1 => (row, counts[location]),
            several => (visit, several),
        };
        // Locations start at different folds, so that every fold leaves some their repeats.
        let part = number * count.min(FOLDS) / count;
        sample.fold = (count > 1).then_some((part + location) % FOLDS);
    }
}
