//! Bootstrap draws: each point takes the weight and value of a random point of its band.

use scicube_core::math::random::Draw;
use scicube_core::prelude::*;
use scicube_core::reduce::{At, Lanes, MapReduce, PerTerm};

type One = Const<1>;

/// Point j of draw b takes point `start + below(count)` of its band, by the counter (j, b, 0, 0),
/// or the `given` one if `has_given`. An item is one point of one draw.
#[cube(launch)]
pub fn pick<F: Real>(
    items: Items,
    bands: &Buffer<u32>,
    bounds: &Buffer<u32>,
    curve_weights: &Buffer<F>,
    curve_values: &Buffer<F>,
    given: &Buffer<u32>,
    weights: &mut Buffer<F>,
    values: &mut Buffer<F>,
    first_draw: u32,
    key_low: u32,
    key_high: u32,
    has_given: u32,
) {
    for item in items.start()..items.end() {
        let (_, draw, point) = items.position(item);
        let band = bands[point] as usize;
        let zero = Vector::<u32, One>::new(0u32);
        let counter = (
            Vector::new(point as u32),
            Vector::new(first_draw + draw as u32),
            zero,
            zero,
        );
        let count = Vector::new(bounds[band + 1] - bounds[band]);
        let mut source = bounds[band]
            + Draw::<One>::new((key_low, key_high), counter)
                .below(count)
                .extract(0usize);
        if has_given != 0 {
            source = given[item];
        }
        weights[item] = curve_weights[source as usize];
        values[item] = curve_values[source as usize];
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

/// Scales each draw to Σw = 1 and Σ w·y² = 1, after taking each band's mean away if `centred`, and
/// turns y into w·y. `squares` gets each draw's Σ w·y² before scaling.
#[cube(launch)]
pub fn normalise<F: Real>(
    items: Items,
    bands: &Buffer<u32>,
    band_weights: &Buffer<F>,
    band_means: &Buffer<F>,
    band_squares: &Buffer<F>,
    weights: &mut Buffer<F>,
    values: &mut Buffer<F>,
    shares: &mut Buffer<F>,
    squares: &mut Buffer<F>,
    band_count: u32,
    centred: u32,
) {
    let zero = F::from_int(0);
    for item in items.start()..items.end() {
        let (_, draw, point) = items.position(item);
        let first = draw * band_count as usize;
        let mut weight = zero;
        let mut square = zero;
        for row in first..first + band_count as usize {
            let mean = select(centred != 0, zero, band_means[row]);
            weight += band_weights[row];
            square += band_squares[row] + band_weights[row] * mean * mean;
        }
        let mean = select(
            centred != 0,
            band_means[first + bands[point] as usize],
            zero,
        );
        let share = weights[item] / weight;
        weights[item] = share;
        values[item] = select(
            square > zero,
            share * (values[item] - mean) / (square / weight).sqrt(),
            zero,
        );
        if point < band_count as usize {
            shares[first + point] = band_weights[first + point] / weight;
        }
        if point == 0 {
            squares[draw] = square;
        }
    }
}
