//! Bootstrap draws: each point takes the weight and value of a random point of its band.
//!
//! Each segment of a band counts as a band here.

use super::inputs::One;
use scicube_core::math::random::Draw;
use scicube_core::prelude::*;
use scicube_core::reduce::{At, Lanes, MapReduce, PerTerm};

/// The curve that is drawn from.
#[derive(CubeType, CubeLaunch)]
pub struct Original<F: Real> {
    /// Each point's band.
    pub bands: View1<usize>,
    /// Each band's first point, and then the number of points.
    pub bounds: Buffer<u32>,
    pub weights: Buffer<F>,
    pub values: Buffer<F>,
}

/// The draws' weights and values, by (draw, point).
#[derive(CubeType, CubeLaunch)]
pub struct Draws<F: Real> {
    pub weights: View2<F>,
    pub values: View2<F>,
}

/// Point j of draw b takes point `start + below(count)` of its band, by the counter (j, b, 0, 0), or
/// the `given` one if any are given. An item is one point of one draw.
#[cube(launch)]
pub fn pick<F: Real>(
    items: Items,
    curve: &Original<F>,
    given: &Buffer<u32>,
    draws: &mut Draws<F>,
    first_draw: usize,
    key_low: u32,
    key_high: u32,
) {
    let zero = Vector::<u32, One>::new(0u32);
    for item in items.start()..items.end() {
        let (_, draw, point) = items.position(item);
        let band = curve.bands[point];
        let counter = (
            Vector::cast_from(point),
            Vector::cast_from(first_draw + draw),
            zero,
            zero,
        );
        let count = Vector::new(curve.bounds[band + 1] - curve.bounds[band]);
        let mut source = curve.bounds[band]
            + Draw::<One>::new((key_low, key_high), counter)
                .below(count)
                .extract(0usize);
        if !given.is_empty() {
            source = given[item];
        }
        draws.weights[(draw, point)] = curve.weights[source as usize];
        draws.values[(draw, point)] = curve.values[source as usize];
    }
}

/// (Σw, the weighted mean, Σ w·(y − mean)²), joined without cancellation: equal values give exactly 0.
#[derive(CubeType, CubeLaunch)]
pub struct Moments<F: Real> {
    pub weights: PerTerm<F>,
    pub values: PerTerm<F>,
}

#[cube]
impl<F: Real> MapReduce for Moments<F> {
    type Value = (Vector<F, Lanes>, Vector<F, Lanes>, Vector<F, Lanes>);
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        (
            at.load(&this.weights),
            at.load(&this.values),
            Vector::zeroed(),
        )
    }

    fn identity() -> Self::Value {
        (Vector::zeroed(), Vector::zeroed(), Vector::zeroed())
    }

    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        let (weight, gap) = (a.0 + b.0, b.1 - a.1);
        let is_empty = a.0.equal(&Vector::zeroed());
        let share = select_many(is_empty, Vector::zeroed(), b.0 / weight);
        (
            weight,
            select_many(is_empty, b.1, fma(gap, share, a.1)),
            a.2 + b.2 + gap * gap * a.0 * share,
        )
    }
}

/// The [`Moments`], by (draw, band).
#[derive(CubeType, CubeLaunch)]
pub struct BandMoments<F: Real> {
    pub weights: View2<F>,
    pub means: View2<F>,
    pub squares: View2<F>,
}

/// Scales each draw to Σw = 1 and Σ w·y² = 1, after taking each band's mean away if `centred`, and
/// turns y into w·y. `shares` gets each band's Σw after that, and `squares` each draw's Σ w·y² before.
#[cube(launch)]
pub fn normalise<F: Real>(
    items: Items,
    bands: &View1<usize>,
    moments: &BandMoments<F>,
    draws: &mut Draws<F>,
    shares: &mut View2<F>,
    squares: &mut Buffer<F>,
    centred: u32,
) {
    let zero = F::new(0.0);
    for item in items.start()..items.end() {
        let (_, draw, point) = items.position(item);
        let mut weight = zero;
        let mut square = zero;
        for band in 0..shares.shape(1) {
            let mean = select(centred != 0, zero, moments.means[(draw, band)]);
            weight += moments.weights[(draw, band)];
            square += moments.squares[(draw, band)] + moments.weights[(draw, band)] * mean * mean;
        }
        let mean = select(centred != 0, moments.means[(draw, bands[point])], zero);
        let share = draws.weights[(draw, point)] / weight;
        let scaled = share * (draws.values[(draw, point)] - mean) / (square / weight).sqrt();
        draws.weights[(draw, point)] = share;
        draws.values[(draw, point)] = select(square > zero, scaled, zero);
        if point < shares.shape(1) {
            shares[(draw, point)] = moments.weights[(draw, point)] / weight;
        }
        if point == 0 {
            squares[draw] = square;
        }
    }
}

/// One of the `values`, as f32.
#[cube]
pub fn narrow<F: Real>(index: usize, values: &Buffer<F>) -> f32 {
    f32::cast_from(values[index])
}
