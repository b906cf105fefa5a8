//! A quantile of a slice, and the median of a window that slides along one.

use std::ops::Range;

/// The value that one in `so_many` exceeds, or `None` of no values.
pub(crate) fn upper_quantile(mut values: Vec<f64>, so_many: usize) -> Option<f64> {
    let rank = values.len().checked_sub(1 + values.len() / so_many)?;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// A range of finite values that is kept sorted as it moves forward.
pub(crate) struct SlidingWindow<'a> {
    values: &'a [f64],
    range: Range<usize>,
    sorted: Vec<f64>,
}

impl<'a> SlidingWindow<'a> {
    pub fn new(values: &'a [f64]) -> Self {
        Self {
            values,
            range: 0..0,
            sorted: Vec::new(),
        }
    }

    /// Neither end may move back.
    pub fn move_to(&mut self, range: Range<usize>) {
        if range.start >= self.range.end {
            self.sorted.clear();
            self.sorted.extend(&self.values[range.clone()]);
            self.sorted.sort_unstable_by(f64::total_cmp);
        } else {
            let rank = |sorted: &[f64], value: f64| sorted.partition_point(|&other| other < value);
            for &value in &self.values[self.range.start..range.start] {
                self.sorted.remove(rank(&self.sorted, value));
            }
            for &value in &self.values[self.range.end..range.end] {
                self.sorted.insert(rank(&self.sorted, value), value);
            }
        }
        self.range = range;
    }

    /// The window must not be empty.
    pub fn median(&self) -> f64 {
        let count = self.sorted.len();
        0.5 * (self.sorted[(count - 1) / 2] + self.sorted[count / 2])
    }

    /// The median distance from `centre`. The window must not be empty.
    pub fn median_distance(&self, centre: f64) -> f64 {
        let count = self.sorted.len();
        0.5 * (self.nth_distance(centre, (count - 1) / 2) + self.nth_distance(centre, count / 2))
    }

    /// The n + 1 values nearest to `centre` are neighbours; bisection finds where they start.
    fn nth_distance(&self, centre: f64, n: usize) -> f64 {
        let (mut low, mut high) = (0, self.sorted.len() - 1 - n);
        while low < high {
            let middle = (low + high) / 2;
            if centre - self.sorted[middle] > self.sorted[middle + n + 1] - centre {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        (centre - self.sorted[low]).max(self.sorted[low + n] - centre)
    }
}
