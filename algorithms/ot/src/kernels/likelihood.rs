//! How likely readings are, at each location and over all of them.

use super::Columns;
use super::tail::exp_neg_eighth;
use scicube_core::lanes::total;
use scicube_core::prelude::*;

/// out[point, j] = Σ (zⱼ − y)² over the columns, for the point's readings y. An item is one vector of j.
#[cube(launch)]
pub fn squares<F: Real, N: Size>(
    items: Items,
    columns: &Columns<F, N>,
    points: &View2<F>,
    out: &mut View2<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, point, strip) = items.position(item);
        let mut square = constant::<F, N>(0.0);
        for sensor in 0..points.shape(1) {
            let gap = columns[(sensor, strip)] - Vector::new(points[(point, sensor)]);
            square = fma(gap, gap, square);
        }
        out[(point, strip)] = square;
    }
}

/// Σ π·e^(−(x − z)²/2) at each point x, over the vectors of z and π in that point's window.
#[cube(launch)]
pub fn mixture<F: Real, N: Size>(
    items: Items,
    levels: &Buffer<Vector<F, N>>,
    shares: &Buffer<Vector<F, N>>,
    points: &Buffer<F>,
    windows: &View1<(usize, usize)>,
    out: &mut Buffer<F>,
) {
    for point in items.start()..items.end() {
        let mut sum = constant::<F, N>(0.0);
        let (start, end) = windows[point];
        for at in start..end {
            let twice = (levels[at] - Vector::new(points[point])) * constant::<F, N>(2.0);
            sum = fma(shares[at], exp_neg_eighth::<F, N>(twice * twice), sum);
        }
        out[point] = total::<F, N>(sum);
    }
}
