//! A long walk's samples, gathered into square cells.

use super::samples::Sample;
use crate::geometry::{Point, Projection, offset, storeys};
use std::collections::HashMap;

/// Selection takes a time that grows as the square of this.
const MOST_CELLS: usize = 1500;

/// Each point's cell, numbered in order of first appearance, and how many there are.
fn cells(points: &[Point], side: f64, has_storeys: bool) -> (Vec<usize>, usize) {
    let mut numbers = HashMap::new();
    let number = |point: &Point| {
        let [x, y] = [0, 1].map(|axis| ((point[axis] - points[0][axis]) / side).round() as i64);
        let next = numbers.len();
        let storey = has_storeys.then_some((point[2] + 0.0).to_bits());
        *numbers.entry((x, y, storey)).or_insert(next)
    };
    (points.iter().map(number).collect(), numbers.len())
}

/// If there are too many `positions`, they become the centres of the smallest cells that are few enough.
pub(super) fn gather(samples: &mut [Sample], positions: &mut Vec<Point>, in_degrees: bool) {
    if positions.len() <= MOST_CELLS {
        return;
    }
    let metres = Projection::new(positions, in_degrees).points(positions);
    let has_storeys = storeys(&metres).is_some();
    let reach = |point: &Point| (point[0] - metres[0][0]).hypot(point[1] - metres[0][1]);
    let widest = metres.iter().map(reach).fold(f64::MIN_POSITIVE, f64::max);
    let (mut fine, mut coarse) = (widest * 1e-9, widest);
    for _ in 0..12 {
        let side = fine.sqrt() * coarse.sqrt();
        if cells(&metres, side, has_storeys).1 > MOST_CELLS {
            fine = side;
        } else {
            coarse = side;
        }
    }
    let (numbers, count) = cells(&metres, coarse, has_storeys);
    let (mut centres, mut sizes) = (vec![[0.0; 3]; count], vec![0.0; count]);
    for (&cell, position) in numbers.iter().zip(&*positions) {
        sizes[cell] += 1.0;
        let centre: Point = centres[cell];
        let offset = offset(*position, centre, in_degrees && sizes[cell] > 1.0);
        centres[cell] = [0, 1, 2].map(|axis| centre[axis] + offset[axis] / sizes[cell]);
    }
    let projection = Projection::new(&centres, in_degrees);
    for sample in samples {
        sample.position = Some(projection.point(positions[sample.location]));
        sample.location = numbers[sample.location];
    }
    *positions = centres;
}
