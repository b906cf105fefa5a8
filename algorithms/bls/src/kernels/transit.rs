//! A planet on a circular orbit, crossing a star with quadratic limb darkening.

use scicube_core::lanes;
use scicube_core::prelude::*;

/// The columns of a fit: the slopes in mid-time, ln k, ln q and u₁, then the residual.
pub const COLUMNS: usize = 5;
/// The terms of the polynomial under each transit.
pub const BASELINES: usize = 3;
/// The upper triangle of the columns' products.
pub const PRODUCTS: usize = COLUMNS * (COLUMNS + 1) / 2;

/// The positive nodes of Gauss-Legendre quadrature of order 12, with their weights.
const QUADRATURE: [(f64, f64); 6] = [
    (0.125_233_408_511_468_9, 0.249_147_045_813_402_7),
    (0.367_831_498_998_180_2, 0.233_492_536_538_354_6),
    (0.587_317_954_286_617_5, 0.203_167_426_723_065_73),
    (0.769_902_674_194_304_7, 0.160_078_328_543_346_42),
    (0.904_117_256_370_474_8, 0.106_939_325_995_319_07),
    (0.981_560_634_246_719_2, 0.047_175_336_386_511_41),
];

/// The shape of a transit, one in each lane. Times are in periods.
#[derive(CubeType)]
pub struct Shape<F: Real, N: Size> {
    middle: Vector<F, N>,
    /// k
    radius_ratio: Vector<F, N>,
    /// q = 1/sin(πT), with T from first to last contact.
    speed: Vector<F, N>,
    /// β = b/(1 + k)
    impact: Vector<F, N>,
    u1: Vector<F, N>,
    u2: Vector<F, N>,
}

#[cube]
impl<F: Real, N: Size> Shape<F, N> {
    /// From a row for each field.
    fn read(rows: &View2<Vector<F, N>>, column: usize) -> Self {
        Shape::<F, N> {
            middle: rows[(0, column)],
            radius_ratio: rows[(1, column)],
            speed: rows[(2, column)],
            impact: rows[(3, column)],
            u1: rows[(4, column)],
            u2: rows[(5, column)],
        }
    }
}

/// The share δ of the light that is blocked at a distance z, and its slopes.
#[derive(CubeType)]
struct Occultation<F: Real, N: Size> {
    blocked: Vector<F, N>,
    by_distance: Vector<F, N>,
    by_radius: Vector<F, N>,
    by_u1: Vector<F, N>,
}

/// For I = 1 − u₁(1 − μ) − u₂(1 − μ)², let H(r) = r⁻²∫₀ʳ I·r dr. By Green's theorem
///
/// π·H(1)·δ = ∫ H(r)·(k² − zk·cos φ) dφ + H(1)·κ₁, with r² = z² + k² − 2zk·cos φ,
///
/// along the planet's limb from φ = 0 to κ₀. The angles κ₀ and κ₁ are those of Mandel and Agol 2002, ApJ 580, L171, eq. 1.
#[cube]
#[allow(clippy::needless_range_loop, reason = "a kernel unrolls only a range")]
fn occult<F: Real, N: Size>(z: Vector<F, N>, shape: &Shape<F, N>) -> Occultation<F, N> {
    let zero = constant::<F, N>(0.0);
    let one = constant::<F, N>(1.0);
    let half = constant::<F, N>(0.5);
    let k = shape.radius_ratio;
    let kite = max(
        (one + k - z) * (one + k + z) * (z - one + k) * (z + one - k),
        zero,
    )
    .sqrt();
    let planet_arc = atan2(kite, (z - one) * (z + one) + k * k);
    let star_arc = atan2(kite, z * z + one - k * k);

    // I = c₀ + c₁μ + c₂μ²
    let c0 = one - shape.u1 - shape.u2;
    let c1 = shape.u1 + shape.u2 + shape.u2;
    let c2 = -shape.u2;
    let third = constant::<F, N>(1.0 / 3.0);
    let quarter = constant::<F, N>(0.25);
    let mut blocked = zero;
    let mut by_u1 = zero;
    let mut light = zero;
    let mut facing = zero;
    #[unroll]
    for node in 0..QUADRATURE.len() {
        let weight = planet_arc * constant::<F, N>(comptime!(QUADRATURE[node].1));
        let (_, cosine) = sincos(planet_arc * constant::<F, N>(comptime!(QUADRATURE[node].0)));
        let lever = z * k * cosine;
        let mu_sq = max((one - z) * (one + z) - k * k + lever + lever, zero);
        let mu = mu_sq.sqrt();
        let linear = third * (one + mu_sq / (one + mu));
        let swept = weight * (k * k - lever);
        blocked += swept * (half * c0 + c1 * linear + quarter * c2 * (one + mu_sq));
        by_u1 += swept * (linear - half);
        let intensity = weight * (c0 + c1 * mu + c2 * mu_sq);
        light += intensity;
        facing += intensity * cosine;
    }
    let pi = constant::<F, N>(std::f64::consts::PI);
    let sixth = constant::<F, N>(1.0 / 6.0);
    let whole = half * c0 + third * c1 + quarter * c2;
    let share = one / (pi * whole);
    let blocked = (blocked + whole * star_arc) * share;
    Occultation::<F, N> {
        blocked,
        by_distance: -k * facing * share,
        by_radius: k * light * share,
        by_u1: (by_u1 + sixth * (pi * blocked - star_arc)) * share,
    }
}

record! {
    /// One exposure, in periods.
    pub struct Exposure<F: Real> {
        pub middle: F,
        pub length: F,
        /// The instants that it is averaged over (Kipping 2010, MNRAS 408, 1758).
        pub samples: F,
    }
}

/// Adds the mean of δ over an exposure to the last column, and that of each of its slopes to the others.
/// The distance is z = (1 + k)·√(β² + (1 − β²)s²), where s = q·sin 2π(t − t₀) is ±1 at the contacts.
#[cube]
fn expose<F: Real, N: Size>(
    exposure: Exposure<F>,
    shape: &Shape<F, N>,
    columns: &mut View1<Vector<F, N>>,
) {
    let one = constant::<F, N>(1.0);
    let tau = constant::<F, N>(std::f64::consts::TAU);
    let since = Vector::<F, N>::new(exposure.middle) - shape.middle;
    let nearest = since.abs() - Vector::new(F::new(0.5) * exposure.length);
    // asin x < 1.58x, so this holds for every exposure in transit.
    if lanes::any::<N>((nearest * shape.speed).less_than(&constant::<F, N>(0.25))) {
        let weight = Vector::<F, N>::new(F::new(1.0) / exposure.samples);
        let contact = one + shape.radius_ratio;
        let chord = one - shape.impact * shape.impact;
        for sample in 0..u32::cast_from(exposure.samples) {
            let place = (F::cast_from(sample) + F::new(0.5)) / exposure.samples - F::new(0.5);
            let (sine, cosine) = sincos_turns(since + Vector::new(place * exposure.length));
            let s = select_many(
                cosine.greater_than(&constant::<F, N>(0.0)),
                sine * shape.speed,
                one,
            );
            if lanes::any::<N>(s.abs().less_than(&one)) {
                let reach = max(
                    shape.impact * shape.impact + chord * s * s,
                    constant::<F, N>(1e-12),
                )
                .sqrt();
                let own = occult::<F, N>(contact * reach, shape);
                let by_s = weight * own.by_distance * contact * chord * s / reach;
                columns[0] -= by_s * shape.speed * tau * cosine;
                columns[1] +=
                    weight * shape.radius_ratio * (own.by_radius + own.by_distance * reach);
                columns[2] += by_s * s;
                columns[3] += weight * own.by_u1;
                columns[4] += weight * own.blocked;
            }
        }
    }
}

/// blocked[i] = the mean of δ over exposure i. `shape` is one column.
#[cube(launch)]
pub fn blocked_light<F: Real>(
    items: Items,
    exposures: &View1<Exposure<F>>,
    shape: &View2<Vector<F, Const<1>>>,
    blocked: &mut Buffer<F>,
) {
    let shape = Shape::<F, Const<1>>::read(shape, 0);
    for i in items.start()..items.end() {
        let mut columns = View1::<Vector<F, Const<1>>>::zeros(COLUMNS);
        expose::<F, Const<1>>(exposures[i], &shape, &mut columns);
        blocked[i] = columns[4].extract(0usize);
    }
}

record! {
    /// A measurement near a transit, with the Kalman filter that whitens it.
    pub struct Point<F: Real> {
        pub exposure: Exposure<F>,
        /// 1 − flux
        pub dip: F,
        /// φ, P/S and 1/√S, as in [`innovations`](super::noise::innovations).
        pub decay: F,
        pub gain: F,
        pub weight: F,
    }
}

/// The normal equations of one transit for each shape: JᵀC⁻¹J, where J's columns are the slopes of δ and the
/// residual, less their parts along the `baselines`, which are whitened and orthonormal.
///
/// An item is a transit, which is a range of `points`, and a vector of its `shapes`.
#[cube(launch)]
pub fn normal_equations<F: Real, N: Size>(
    items: Items,
    transits: &View1<(u32, u32)>,
    points: &View1<Point<F>>,
    baselines: &View2<F>,
    shapes: &View3<Vector<F, N>>,
    products: &mut View3<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, transit, vector) = items.position(item);
        let (first, end) = transits[transit];
        let shape = Shape::<F, N>::read(&shapes.row(transit), vector);
        let mut means = View1::<Vector<F, N>>::zeros(COLUMNS);
        let mut sums = View1::<Vector<F, N>>::zeros(PRODUCTS);
        let mut along = View1::<Vector<F, N>>::zeros(comptime!(COLUMNS * BASELINES));
        for row in first as usize..end as usize {
            let point = points[row];
            let mut columns = View1::<Vector<F, N>>::zeros(COLUMNS);
            expose::<F, N>(point.exposure, &shape, &mut columns);
            columns[4] = Vector::new(point.dip) - columns[4];
            #[unroll]
            for i in 0..COLUMNS {
                let mean = Vector::new(point.decay) * means[i];
                let innovation = columns[i] - mean;
                means[i] = fma(Vector::new(point.gain), innovation, mean);
                columns[i] = innovation * Vector::new(point.weight);
                #[unroll]
                for j in 0..comptime!(i + 1) {
                    sums[comptime!(i * (i + 1) / 2 + j)] += columns[i] * columns[j];
                }
                #[unroll]
                for term in 0..BASELINES {
                    along[comptime!(term * COLUMNS + i)] +=
                        columns[i] * Vector::new(baselines[(row, term)]);
                }
            }
        }
        #[unroll]
        for i in 0..COLUMNS {
            #[unroll]
            for j in 0..comptime!(i + 1) {
                let mut sum = sums[comptime!(i * (i + 1) / 2 + j)];
                #[unroll]
                for term in 0..BASELINES {
                    sum -=
                        along[comptime!(term * COLUMNS + i)] * along[comptime!(term * COLUMNS + j)];
                }
                products[(transit, comptime!(i * (i + 1) / 2 + j), vector)] = sum;
            }
        }
    }
}
