//! Positions and directions.

use scicube_core::lanes::broadcast;
use scicube_core::math::{Complex, settled};
use scicube_core::prelude::*;

pub const POSITION_VALUES: usize = 6;

record! {
    /// A point, and what rounding took from each coordinate.
    pub struct Position<F: Real, N: Size> {
        pub x: Vector<F, N>,
        pub y: Vector<F, N>,
        pub z: Vector<F, N>,
        x_rest: Vector<F, N>,
        y_rest: Vector<F, N>,
        z_rest: Vector<F, N>,
    }
}

record! {
    /// On the axis φ is 0, and at the origin θ is too.
    pub struct Direction<F: Real, N: Size> {
        /// e^(iθ)
        pub polar: Complex<F, N>,
        /// e^(iφ)
        pub azimuth: Complex<F, N>,
    }
}

/// A sphere's tile, and its lane there.
#[cube]
pub fn tile_and_lane<N: Size>(sphere: usize) -> (usize, usize) {
    (sphere / N::value(), sphere % N::value())
}

#[cube]
impl<F: Real, N: Size> Position<F, N> {
    /// One sphere's centre in every lane.
    pub fn of_sphere(tiles: &View1<Position<F, N>>, sphere: usize) -> Self {
        let (tile, lane) = tile_and_lane::<N>(sphere);
        tiles[tile].broadcast(lane)
    }

    /// One lane's point in every lane.
    pub fn broadcast(self, lane: usize) -> Self {
        Position::<F, N> {
            x: broadcast::<F, N>(self.x, lane),
            y: broadcast::<F, N>(self.y, lane),
            z: broadcast::<F, N>(self.z, lane),
            x_rest: broadcast::<F, N>(self.x_rest, lane),
            y_rest: broadcast::<F, N>(self.y_rest, lane),
            z_rest: broadcast::<F, N>(self.z_rest, lane),
        }
    }

    /// The distance and the direction from `origin`.
    pub fn seen_from(self, origin: Self) -> (Vector<F, N>, Direction<F, N>) {
        let one = constant::<F, N>(1.0);
        let x = difference::<F, N>(self.x, self.x_rest, origin.x, origin.x_rest);
        let y = difference::<F, N>(self.y, self.y_rest, origin.y, origin.y_rest);
        let z = difference::<F, N>(self.z, self.z_rest, origin.z, origin.z_rest);
        let planar_square = fma(x, x, y * y);
        let planar = planar_square.sqrt();
        let distance = fma(z, z, planar_square).sqrt();
        let is_off_axis = planar.greater_than(&constant::<F, N>(1e-17));
        let is_distinct = distance.greater_than(&constant::<F, N>(0.0));
        let per_planar = one / select_many(is_off_axis, planar, one);
        let per_distance = one / select_many(is_distinct, distance, one);
        let cos_theta = select_many(is_distinct, z * per_distance, one);
        let cos_phi = select_many(is_off_axis, x * per_planar, one);
        let direction = Direction::<F, N> {
            polar: Complex::<F, N>::new(cos_theta, planar * per_distance),
            azimuth: Complex::<F, N>::new(cos_phi, y * per_planar),
        };
        (distance, direction)
    }
}

/// (a − b) + (a_rest − b_rest), in that order. Metal's compiler may reorder sums, and would lose the rests.
#[cube]
fn difference<F: Real, N: Size>(
    a: Vector<F, N>,
    a_rest: Vector<F, N>,
    b: Vector<F, N>,
    b_rest: Vector<F, N>,
) -> Vector<F, N> {
    settled::<F, N>(a - b) + settled::<F, N>(a_rest - b_rest)
}

/// powers[m] = baseᵐ, for m from 0 to `order`.
#[cube]
pub fn fill_powers<F: Real, N: Size>(
    powers: &mut View1<Complex<F, N>>,
    base: Complex<F, N>,
    order: usize,
) {
    let mut power = base;
    powers[0] = Complex::<F, N>::real(constant::<F, N>(1.0));
    for m in 1..order + 1 {
        powers[m] = power;
        power = power * base;
    }
}

/// e^(iz), for any z.
#[cube]
pub fn exp_i<F: Real, N: Size>(z: Vector<F, N>) -> Complex<F, N> {
    Complex::<F, N>::unit_turns(z * constant::<F, N>(comptime!(1.0 / std::f64::consts::TAU)))
}
