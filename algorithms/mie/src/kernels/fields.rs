//! Fields near, inside and far from the spheres. An item is one tile of points or directions, and
//! gets three quads: a vector for each helicity. A pass takes the spheres `from..to`.

use super::quad::{Quad, complex_zero, set_complex};
use super::room::{Room, order_and_quads, share};
use super::space::{Bearing, POSITION_VALUES, first_value, wave};
use super::waves::{RADIAL_VALUES, Waves, expand};
use crate::basis::values_per_sphere;
use crate::limits::MOST_CLUSTER_ORDER;
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::uninit_array;

/// Σ f·(outgoing waves about each sphere), from u = f/σ and Zₗ = σₗ·hₗ(kr), which is at most 1 outside.
#[cube(launch)]
pub fn outside<F: Real, N: Size>(
    items: Items,
    points: &Buffer<Vector<F, N>>,
    centres: &Buffer<F>,
    wavenumber: &Buffer<F>,
    ratios: &Buffer<F>,
    coefficients: &Buffer<F>,
    legendre: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
    from: u32,
    to: u32,
    #[comptime] order: usize,
    #[comptime] room: Room,
) {
    let mut radial = uninit_array::<Vector<F, N>>(RADIAL_VALUES * order);
    for item in items.start()..items.end() {
        let mut sum = Waves::<F, N>::zero();
        for sphere in from as usize..to as usize {
            let bearing = Bearing::<F, N>::between(points, item, centres, sphere);
            let z = bearing.distance * Vector::new(wavenumber[0]);
            let inverse = constant::<F, N>(1.0) / z;
            // σₗ·hₗ₋₁ and σₗ·hₗ, from l = 0, where σ is 1.
            let mut below = wave::<F, N>(z).scale(inverse);
            let mut value = Complex::<F, N>::new(below.im, -below.re);
            for l in 1..order + 1 {
                let ratio =
                    Vector::new(ratios[first_value::<N>(sphere, order) + (l - 1) * N::value()]);
                let next = value.scale(ratio * inverse * Vector::new(F::cast_from(2 * l - 1)))
                    - below.scale(ratio);
                below = value.scale(ratio);
                value = next;
                set_complex::<F, N>(radial.as_mut_slice(), 3 * l - 3, value);
                set_complex::<F, N>(radial.as_mut_slice(), 3 * l - 2, value.scale(inverse));
                set_complex::<F, N>(
                    radial.as_mut_slice(),
                    3 * l - 1,
                    below - value.scale(inverse * Vector::new(F::cast_from(l))),
                );
            }
            let first = first_value::<N>(sphere, comptime!(values_per_sphere(order)));
            sum = sum.sum(
                expand::<F, N>(
                    coefficients,
                    first,
                    radial.as_slice(),
                    bearing,
                    radial.as_slice(),
                    legendre,
                    false,
                    order,
                    order,
                    room,
                )
                .cartesian(bearing),
            );
        }
        sum.deposit(out, item, from == 0);
    }
}

/// Regular waves about the sphere that holds each tile. A tile of `points` has its direction from
/// the centre, then its radial functions.
#[cube(launch)]
pub fn inside<F: Real, N: Size>(
    items: Items,
    spheres: &Buffer<u32>,
    points: &Buffer<Vector<F, N>>,
    coefficients: &Buffer<F>,
    legendre: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
    #[comptime] order: usize,
    #[comptime] room: Room,
) {
    let per_tile = comptime!(4 + RADIAL_VALUES * order);
    for item in items.start()..items.end() {
        let bearing = Bearing::<F, N>::listed(points, item * per_tile);
        let first = first_value::<N>(spheres[item] as usize, comptime!(values_per_sphere(order)));
        let radial = &points[item * per_tile + 4..(item + 1) * per_tile];
        expand::<F, N>(
            coefficients,
            first,
            radial,
            bearing,
            radial,
            legendre,
            false,
            order,
            order,
            room,
        )
        .cartesian(bearing)
        .deposit(out, item, true);
    }
}

/// The amplitude F of F·e^(ikr)/(kr): Σ f·e^(−ik·e_r·r) over the spheres, then the waves once, with
/// Zₗ = (−i)^(l+1) and Z′ = (−i)^l. It is in (r, θ, φ), or in (x, y, z) if `is_cartesian`.
/// With no `fixed_order`, it serves any `order`.
#[cube(launch)]
pub fn far<F: Real, N: Size>(
    items: Items,
    directions: &Buffer<Vector<F, N>>,
    centres: &Buffer<F>,
    wavenumber: &Buffer<F>,
    coefficients: &Buffer<F>,
    legendre: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
    spilt: &mut Buffer<Vector<F, N>>,
    from: u32,
    to: u32,
    is_cartesian: u32,
    order: u32,
    #[comptime] fixed_order: Option<usize>,
    #[comptime] room: Room,
) {
    let most = comptime!(fixed_order.unwrap_or(MOST_CLUSTER_ORDER));
    let most_values = comptime!(values_per_sphere(most));
    let (order, quads) = order_and_quads(order, fixed_order);
    let stride = comptime!(room.stride());
    let mut radial = uninit_array::<Vector<F, N>>(RADIAL_VALUES * most);
    let mut slope = Complex::<F, N>::new(constant::<F, N>(0.0), constant::<F, N>(-1.0));
    for l in 0..order {
        set_complex::<F, N>(radial.as_mut_slice(), 3 * l + 2, slope);
        slope = Complex::<F, N>::new(slope.im, -slope.re);
        set_complex::<F, N>(radial.as_mut_slice(), 3 * l, slope);
        set_complex::<F, N>(radial.as_mut_slice(), 3 * l + 1, complex_zero::<F, N>());
    }
    let mut own_sums = uninit_array::<Vector<F, N>>(comptime!(room.private_len(most_values)));
    for item in items.start()..items.end() {
        let bearing = Bearing::<F, N>::listed(directions, 4 * item);
        let (begin, end) = share(item, most_values);
        let sums = if comptime!(room == Room::Buffers) {
            &mut spilt[begin..end]
        } else {
            own_sums.as_mut_slice()
        };
        #[unroll(room.unrolls())]
        for quad in 0..quads {
            Quad::<F, N>::zero().put(sums, quad * stride);
        }
        for sphere in from as usize..to as usize {
            let at = first_value::<N>(sphere, POSITION_VALUES);
            let planar = bearing.azimuth.re * Vector::new(centres[at])
                + bearing.azimuth.im * Vector::new(centres[at + N::value()]);
            let along = bearing.polar.im * planar
                + bearing.polar.re * Vector::new(centres[at + 2 * N::value()]);
            let delay = wave::<F, N>(along * Vector::new(-wavenumber[0]));
            let first = first_value::<N>(sphere, 4 * quads);
            #[unroll(room.unrolls())]
            for quad in 0..quads {
                Quad::<F, N>::at(&*sums, quad * stride)
                    .add_times(
                        Quad::<F, N>::of_sphere(coefficients, first, quad),
                        delay,
                        delay,
                    )
                    .put(sums, quad * stride);
            }
        }
        let mut waves = expand::<F, N>(
            coefficients,
            0usize,
            &*sums,
            bearing,
            radial.as_slice(),
            legendre,
            true,
            order,
            most,
            room,
        );
        if is_cartesian != 0 {
            waves = waves.cartesian(bearing);
        }
        waves.deposit(out, item, from == 0);
    }
}
