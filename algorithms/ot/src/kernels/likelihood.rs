//! How likely readings are, at each location and over all of them.

use super::tail::falling;
use scicube_core::lanes::total;
use scicube_core::prelude::*;

/// Σ (zⱼ − y)² over the columns, for each point y and location j. An item is one vector of one point's row.
#[cube(launch)]
pub fn squares<F: Real, N: Size>(
    items: Items,
    columns: &Buffer<Vector<F, N>>,
    points: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
    sensors: u32,
    pitch: u32,
) {
    for item in items.start()..items.end() {
        let (_, point, strip) = items.position(item);
        let mut square = constant::<F, N>(0.0);
        for sensor in 0..sensors as usize {
            let gap = columns[sensor * pitch as usize + strip]
                - Vector::new(points[point * sensors as usize + sensor]);
            square = fma(gap, gap, square);
        }
        out[item] = square;
    }
}

/// Σ π·e^(−(x − z)²/2) at each point x, over the vectors of z and π in that point's window.
#[cube(launch)]
pub fn mixture<F: Real, N: Size>(
    items: Items,
    levels: &Buffer<Vector<F, N>>,
    shares: &Buffer<Vector<F, N>>,
    points: &Buffer<F>,
    windows: &Buffer<u32>,
    out: &mut Buffer<F>,
) {
    for point in items.start()..items.end() {
        let mut sum = constant::<F, N>(0.0);
        for at in windows[2 * point] as usize..windows[2 * point + 1] as usize {
            let twice = (levels[at] - Vector::new(points[point])) * constant::<F, N>(2.0);
            sum = fma(shares[at], falling::<F, N>(twice * twice), sum);
        }
        out[point] = total::<F, N>(sum);
    }
}
