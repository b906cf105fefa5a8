//! A sum of vector spherical waves at one bearing, which every field is.

use super::quad::{Quad, complex_at, quad_of, rotate};
use super::room::Room;
use super::space::{Bearing, fill_powers};
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::uninit_array;

/// For each order, Zₗ, Zₗ/z and Z′ = (zZₗ)′/z.
pub const RADIAL_VALUES: usize = 6;

/// The sums Σ v±·(M ± N), as three components.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Waves<F: Real, N: Size> {
    pub first: Quad<F, N>,
    pub second: Quad<F, N>,
    pub third: Quad<F, N>,
}

#[cube]
impl<F: Real, N: Size> Waves<F, N> {
    pub fn zero() -> Self {
        Waves::<F, N> {
            first: Quad::<F, N>::zero(),
            second: Quad::<F, N>::zero(),
            third: Quad::<F, N>::zero(),
        }
    }

    pub fn sum(self, other: Self) -> Self {
        Waves::<F, N> {
            first: self.first.sum(other.first),
            second: self.second.sum(other.second),
            third: self.third.sum(other.third),
        }
    }

    /// From (r, θ, φ) to (x, y, z).
    pub fn cartesian(self, bearing: Bearing<F, N>) -> Self {
        let (z, planar) = rotate::<F, N>(self.first, self.second, bearing.polar.conj());
        let (x, y) = rotate::<F, N>(planar, self.third, bearing.azimuth.conj());
        Waves::<F, N> {
            first: x,
            second: y,
            third: z,
        }
    }

    /// Writes the three quads of an item, or adds them to those of an earlier pass.
    pub fn deposit(self, out: &mut [Vector<F, N>], item: usize, is_first_pass: bool) {
        let mut sum = self;
        if !is_first_pass {
            sum = sum.sum(Waves::<F, N> {
                first: Quad::<F, N>::at(&*out, 3 * item),
                second: Quad::<F, N>::at(&*out, 3 * item + 1),
                third: Quad::<F, N>::at(&*out, 3 * item + 2),
            });
        }
        sum.first.put(out, 3 * item);
        sum.second.put(out, 3 * item + 1);
        sum.third.put(out, 3 * item + 2);
    }
}

#[cube]
fn coefficient<F: Real, N: Size>(
    of_spheres: &[F],
    first: usize,
    of_lanes: &[Vector<F, N>],
    quad: usize,
    #[comptime] per_lane: bool,
    #[comptime] room: Room,
) -> Quad<F, N> {
    if per_lane {
        Quad::<F, N>::at(of_lanes, quad * comptime!(room.stride()))
    } else {
        Quad::<F, N>::of_sphere(of_spheres, first, quad)
    }
}

/// The waves in (r, θ, φ), with M = Zₗ·(imπ·e_θ − τ·e_φ)·w and N = (l(l+1)·(Zₗ/z)·P·e_r + Z′·(τ·e_θ + imπ·e_φ))·w,
/// where w = e^(imφ)/√(2l(l+1)). The coefficients are one sphere's, from `first`, or each lane's own.
/// `legendre` has three factors of the recurrences for each slot.
#[cube]
pub fn expand<F: Real, N: Size>(
    of_spheres: &[F],
    first: usize,
    of_lanes: &[Vector<F, N>],
    bearing: Bearing<F, N>,
    radial: &[Vector<F, N>],
    legendre: &[F],
    #[comptime] per_lane: bool,
    order: usize,
    #[comptime] most: usize,
    #[comptime] room: Room,
) -> Waves<F, N> {
    let (zero, cosine, sine) = (constant::<F, N>(0.0), bearing.polar.re, bearing.polar.im);
    let mut azimuth = uninit_array::<Vector<F, N>>(2 * most + 2);
    fill_powers::<F, N>(
        azimuth.as_mut_slice(),
        Complex::<F, N>::new(-bearing.azimuth.re, -bearing.azimuth.im),
        order,
    );
    // P at m = 0 and π = P/sin θ above, for the last two orders.
    let mut last = Array::<Vector<F, N>>::new(most + 1);
    let mut before = Array::<Vector<F, N>>::new(most + 1);
    last[0] = constant::<F, N>(std::f64::consts::FRAC_1_SQRT_2);
    before[0] = zero;
    let mut sectoral = last[0];
    let mut waves = Waves::<F, N>::zero();
    #[unroll(room.unrolls())]
    for l in 1..=order {
        let (table, degree) = (
            3 * (quad_of(l, 0usize) / 2),
            Vector::<F, N>::new(F::cast_from(l)),
        );
        let mut with_p = Quad::<F, N>::zero();
        let mut with_tau = Quad::<F, N>::zero();
        let mut with_pi = Quad::<F, N>::zero();
        #[unroll(room.unrolls())]
        for m in 1..=l {
            let at = table + 3 * m;
            let earlier = select(m < l, last[m], zero);
            let pi = Vector::new(legendre[at])
                * select(
                    m < l,
                    cosine * earlier - Vector::new(legendre[at + 1]) * before[m],
                    sectoral,
                );
            before[m] = earlier;
            last[m] = pi;
            let (of_cosine, of_sine) = rotate::<F, N>(
                coefficient::<F, N>(of_spheres, first, of_lanes, quad_of(l, m), per_lane, room),
                coefficient::<F, N>(
                    of_spheres,
                    first,
                    of_lanes,
                    quad_of(l, m) + 1,
                    per_lane,
                    room,
                ),
                complex_at::<F, N>(azimuth.as_slice(), m),
            );
            with_p = with_p.add_scaled(of_cosine, sine * pi);
            with_tau = with_tau.add_scaled(
                of_cosine,
                degree * cosine * pi - Vector::new(legendre[at + 2]) * earlier,
            );
            with_pi = with_pi.add_scaled(of_sine, Vector::new(F::cast_from(m)) * pi);
        }
        sectoral = sine * last[l];
        let p = Vector::new(legendre[table])
            * (cosine * last[0] - Vector::new(legendre[table + 1]) * before[0]);
        before[0] = last[0];
        last[0] = p;
        // √(l(l+1)/2)
        let root = Vector::<F, N>::new(legendre[table + 2]);
        let axial = coefficient::<F, N>(
            of_spheres,
            first,
            of_lanes,
            quad_of(l, 0usize),
            per_lane,
            room,
        );
        with_p = with_p.add_scaled(axial, p);
        with_tau = with_tau.add_scaled(axial, -root * sine * last[1]);

        let norm = Vector::new(F::new(0.5) / legendre[table + 2]);
        let value = complex_at::<F, N>(radial, 3 * l - 3).scale(norm);
        let outward = complex_at::<F, N>(radial, 3 * l - 2).scale(root);
        let slope = complex_at::<F, N>(radial, 3 * l - 1).scale(norm);
        waves.first = waves
            .first
            .add_times(with_p, outward, negative::<F, N>(outward));
        waves.second = waves.second.add_times(with_pi, value, value).add_times(
            with_tau,
            slope,
            negative::<F, N>(slope),
        );
        waves.third = waves
            .third
            .add_times(with_tau, negative::<F, N>(value), negative::<F, N>(value))
            .add_times(with_pi, slope, negative::<F, N>(slope));
    }
    waves
}

#[cube]
fn negative<F: Real, N: Size>(value: Complex<F, N>) -> Complex<F, N> {
    Complex::<F, N>::new(-value.re, -value.im)
}
