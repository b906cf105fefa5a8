//! A natural cubic spline.

pub(super) struct Spline {
    /// x, y and y″ at each knot.
    knots: Vec<[f64; 3]>,
}

impl Spline {
    /// Through at least two points, in order of x.
    pub fn new(points: impl Iterator<Item = [f64; 2]>) -> Self {
        let mut knots = Vec::from_iter(points.map(|[x, y]| [x, y, 0.0]));
        let mut carried = vec![0.0; knots.len()];
        for k in 1..knots.len() - 1 {
            let ([x0, y0, before], [x1, y1, _], [x2, y2, _]) =
                (knots[k - 1], knots[k], knots[k + 1]);
            let pivot = 2.0 * (x2 - x0) - (x1 - x0) * carried[k - 1];
            carried[k] = (x2 - x1) / pivot;
            knots[k][2] = (6.0 * ((y2 - y1) / (x2 - x1) - (y1 - y0) / (x1 - x0))
                - (x1 - x0) * before)
                / pivot;
        }
        for k in (1..knots.len() - 1).rev() {
            knots[k][2] -= carried[k] * knots[k + 1][2];
        }
        Self { knots }
    }

    pub fn at(&self, x: f64) -> f64 {
        let above = self
            .knots
            .partition_point(|knot| knot[0] < x)
            .clamp(1, self.knots.len() - 1);
        let ([x0, y0, c0], [x1, y1, c1]) = (self.knots[above - 1], self.knots[above]);
        let (a, b) = ((x1 - x) / (x1 - x0), (x - x0) / (x1 - x0));
        a * y0 + b * y1 + ((a * a * a - a) * c0 + (b * b * b - b) * c1) * (x1 - x0).powi(2) / 6.0
    }
}
