//! Boxes of equal size round the spheres, and larger ones round those.

use std::collections::HashMap;
use std::ops::Range;

/// A box's place in its level's grid.
pub(crate) type Cell = [i32; 3];

/// The boxes along an axis stay so few that f32 holds their coordinates, and 63 bits all three.
const MOST_BITS: u32 = 20;

/// The boxes of one size that hold any sphere.
pub(crate) struct Level {
    pub side: f64,
    pub cells: Vec<Cell>,
    /// Each box's spheres, in the tree's order.
    pub spheres: Vec<Range<usize>>,
    numbers: HashMap<Cell, usize>,
}

impl Level {
    /// The cells of the spheres, in which equal ones follow each other.
    fn new(side: f64, of_spheres: impl Iterator<Item = Cell>) -> Self {
        let (mut cells, mut spheres) = (Vec::new(), Vec::<Range<usize>>::new());
        for (sphere, cell) in of_spheres.enumerate() {
            match spheres.last_mut() {
                Some(own) if cells.last() == Some(&cell) => own.end += 1,
                _ => {
                    cells.push(cell);
                    spheres.push(sphere..sphere + 1);
                }
            }
        }
        Self {
            numbers: cells.iter().copied().zip(0..).collect(),
            side,
            cells,
            spheres,
        }
    }

    pub fn number(&self, cell: Cell) -> Option<usize> {
        self.numbers.get(&cell).copied()
    }

    /// The spheres in a sphere's box, on average.
    pub fn occupancy(&self) -> f64 {
        let sum = |power| {
            self.spheres
                .iter()
                .map(|own| (own.len() as f64).powi(power))
                .sum::<f64>()
        };
        sum(2) / sum(1)
    }
}

pub(crate) struct Octree {
    corner: [f64; 3],
    /// The given centres' numbers along a Morton curve, in which every box's follow each other.
    pub sorted: Vec<usize>,
    pub leaves: Level,
    /// Two boxes are near if the square of their distance, in sides, is under this.
    pub reach_square: i32,
    near_steps: Vec<Cell>,
}

pub(crate) fn square(step: Cell) -> i64 {
    step.iter().map(|&part| i64::from(part).pow(2)).sum()
}

pub(crate) fn step(to: Cell, from: Cell) -> Cell {
    [0, 1, 2].map(|axis| to[axis] - from[axis])
}

pub(crate) fn parent(cell: Cell) -> Cell {
    cell.map(|part| part >> 1)
}

fn morton(cell: Cell) -> u64 {
    let bits = |bit: u32| {
        (0..3)
            .map(|axis| ((cell[axis] >> bit & 1) as u64) << (3 * bit + axis as u32))
            .sum::<u64>()
    };
    (0..MOST_BITS).map(bits).sum()
}

impl Octree {
    /// With leaves of about this [`occupancy`](Level::occupancy), and of `least_side` or more.
    pub fn new(centres: &[[f64; 3]], occupancy: f64, least_side: f64, reach_square: i32) -> Self {
        let end = |sign: f64| {
            [0, 1, 2].map(|axis| {
                sign * centres
                    .iter()
                    .map(|centre| sign * centre[axis])
                    .fold(f64::MIN, f64::max)
            })
        };
        let (corner, far) = (end(-1.0), end(1.0));
        let extent = (0..3)
            .map(|axis| far[axis] - corner[axis])
            .fold(0.0, f64::max)
            * (1.0 + 1e-9);
        let leaves = |side: f64| {
            let cell = |centre: &[f64; 3]| {
                [0, 1, 2].map(|axis| ((centre[axis] - corner[axis]) / side) as i32)
            };
            let cells = Vec::from_iter(centres.iter().map(cell));
            let mut sorted = Vec::from_iter(0..centres.len());
            sorted.sort_by_cached_key(|&number| morton(cells[number]));
            (
                Level::new(side, sorted.iter().map(|&number| cells[number])),
                sorted,
            )
        };
        // The occupancy goes as the side to a power of 3 at most.
        let least_side = least_side.max(extent / f64::from(1 << MOST_BITS));
        let mut found =
            leaves((extent * (occupancy / centres.len() as f64).cbrt()).max(least_side));
        for _ in 0..12 {
            let factor = (occupancy / found.0.occupancy()).cbrt();
            let side = (found.0.side * factor).max(least_side);
            if (side / found.0.side - 1.0).abs() < 0.03 {
                break;
            }
            found = leaves(side);
        }
        let span = || -reach_square.isqrt()..=reach_square.isqrt();
        let steps = span().flat_map(|i| span().flat_map(move |j| span().map(move |k| [i, j, k])));
        Self {
            corner,
            sorted: found.1,
            leaves: found.0,
            reach_square,
            near_steps: steps
                .filter(|&step| square(step) < reach_square.into())
                .collect(),
        }
    }

    /// The level of boxes with 2^`height` times the leaves' side.
    pub fn level(&self, height: usize) -> Level {
        let leaves = self.leaves.cells.iter().zip(&self.leaves.spheres);
        let cells = leaves
            .flat_map(|(cell, own)| own.clone().map(move |_| cell.map(|part| part >> height)));
        Level::new(self.leaves.side * (1 << height) as f64, cells)
    }

    pub fn centre(&self, level: &Level, cell: Cell) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.corner[axis] + level.side * (f64::from(cell[axis]) + 0.5))
    }

    fn leaf_of(&self, sphere: usize) -> usize {
        self.leaves.spheres.partition_point(|own| own.end <= sphere)
    }

    pub fn cell_of(&self, sphere: usize) -> Cell {
        self.leaves.cells[self.leaf_of(sphere)]
    }

    pub fn is_near(&self, step: Cell) -> bool {
        square(step) < self.reach_square.into()
    }

    /// The cells near one, whether or not they hold a sphere.
    pub fn around(&self, cell: Cell) -> impl Iterator<Item = Cell> + '_ {
        self.near_steps.iter().map(move |&own| step(cell, own))
    }

    /// The spheres in the leaves near any of these spheres.
    pub fn near(&self, spheres: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        let own = &self.leaves.cells[self.leaf_of(spheres.start)..=self.leaf_of(spheres.end - 1)];
        let cells = own.iter().flat_map(|&cell| self.around(cell));
        let mut leaves = Vec::from_iter(cells.filter_map(|cell| self.leaves.number(cell)));
        leaves.sort_unstable();
        leaves.dedup();
        leaves
            .into_iter()
            .flat_map(|leaf| self.leaves.spheres[leaf].clone())
    }
}
