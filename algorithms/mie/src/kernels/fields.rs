//! Fields near, inside and far from the spheres. An item is one tile of points or directions, and
//! a long loop is over the spheres.

use super::helicities::Helicities;
use super::scratch::{Variant, coefficients, order_and_pairs};
use super::space::{Direction, Position, exp_i, tile_and_lane};
use super::waves::{Expansion, Legendre, Radial, Waves};
use scicube_core::lanes::broadcast;
use scicube_core::math::Complex;
use scicube_core::prelude::*;

/// The spheres and their waves.
#[derive(CubeType, CubeLaunch)]
pub struct Sources<F: Real, N: Size> {
    pub centres: View1<Position<F, N>>,
    /// By (tile, slot).
    pub coefficients: View2<Helicities<F, N>>,
    pub legendre: View1<Legendre<F>>,
    pub wavenumber: F,
    pub order: usize,
    #[cube(comptime)]
    pub variant: Variant,
}

#[cube]
impl<F: Real, N: Size> Sources<F, N> {
    /// One sphere's waves, in (x, y, z).
    fn waves_of(
        &self,
        sphere: usize,
        direction: Direction<F, N>,
        radial: &View1<Radial<F, N>>,
    ) -> Waves<F, N> {
        let variant = comptime!(self.variant);
        let (tile, lane) = tile_and_lane::<N>(sphere);
        let expansion = Expansion::<F, N> {
            coefficients: self.coefficients.row(tile),
            lane,
            is_one_sphere: true,
            order: order_and_pairs(self.order, variant).0,
            variant,
        };
        expansion
            .evaluate(direction, radial, &self.legendre)
            .cartesian(direction)
    }
}

/// Σ f·(outgoing waves about each sphere) (eq. 4.45), from u = f/σ and Zₗ = σₗ·hₗ(kr), which is moderate
/// outside. `ratios` has Im(k)·a and then σₗ/σₗ₋₁, by (tile, l). `attenuation` is Im k.
#[cube(launch)]
pub fn outside<F: Real, N: Size>(
    items: Items,
    sources: &Sources<F, N>,
    attenuation: F,
    ratios: &View2<Vector<F, N>>,
    points: &View1<Position<F, N>>,
    out: &mut View1<Waves<F, N>>,
) {
    let variant = comptime!(sources.variant);
    let (order, _) = order_and_pairs(sources.order, variant);
    let mut radial = View1::<Radial<F, N>>::private(comptime!(variant.most_order()));
    for item in items.start()..items.end() {
        let mut sum = Waves::<F, N>::zero();
        for sphere in items.loop_start()..items.loop_end() {
            let (tile, lane) = tile_and_lane::<N>(sphere);
            let centre = Position::<F, N>::of_sphere(&sources.centres, sphere);
            let (distance, direction) = points[item].seen_from(centre);
            let z = Complex::<F, N>::new(Vector::new(sources.wavenumber), Vector::new(attenuation))
                .scale(distance);
            let inverse = z.conj().scale(constant::<F, N>(1.0) / z.norm_sqr());
            // σₗ·hₗ₋₁ and σₗ·hₗ, from l = 0, where σ is e^(Im(k)·a).
            let mut below = exp_i::<F, N>(z.re) * inverse;
            if attenuation != F::new(0.0) {
                below = below.scale(exp(broadcast::<F, N>(ratios[(tile, 0)], lane) - z.im));
            }
            let mut value = Complex::<F, N>::new(below.im, -below.re);
            for l in 1..order + 1 {
                let ratio = broadcast::<F, N>(ratios[(tile, l)], lane);
                let next = (value * inverse).scale(ratio * Vector::cast_from(2 * l - 1))
                    - below.scale(ratio);
                below = value.scale(ratio);
                value = next;
                let over_z = value * inverse;
                radial[l - 1] = Radial::<F, N> {
                    value,
                    over_z,
                    slope: below - over_z.scale(Vector::cast_from(l)),
                };
            }
            sum = sum.sum(sources.waves_of(sphere, direction, &radial));
        }
        if !items.is_first_pass() {
            sum = sum.sum(out[item]);
        }
        out[item] = sum;
    }
}

/// The waves about one sphere for each tile of points, such as the regular ones inside it (eq. 4.40). `radial` is by (tile, l − 1).
#[cube(launch)]
pub fn inside<F: Real, N: Size>(
    items: Items,
    sources: &Sources<F, N>,
    holders: &View1<usize>,
    directions: &View1<Direction<F, N>>,
    radial: &View2<Radial<F, N>>,
    out: &mut View1<Waves<F, N>>,
) {
    for item in items.start()..items.end() {
        out[item] = sources.waves_of(holders[item], directions[item], &radial.row(item));
    }
}

/// The amplitude F of F·e^(ikr)/(kr): Σ f·e^(−ik·e_r·r) over the spheres, then the waves once.
/// It is in (r, θ, φ), or in (x, y, z) if `is_cartesian`.
#[cube(launch)]
pub fn far<F: Real, N: Size>(
    items: Items,
    sources: &Sources<F, N>,
    directions: &View1<Direction<F, N>>,
    out: &mut View1<Waves<F, N>>,
    scratch: &mut View3<Helicities<F, N>>,
    is_cartesian: u32,
) {
    let variant = comptime!(sources.variant);
    let (order, pairs) = order_and_pairs(sources.order, variant);
    let radial = far_radial::<F, N>(order, variant);
    for item in items.start()..items.end() {
        let direction = directions[item];
        let mut sums = coefficients::<F, N>(&*scratch, item, variant);
        #[unroll(variant.unrolls())]
        for k in 0..pairs {
            sums[k] = Helicities::<F, N>::zero();
        }
        for sphere in items.loop_start()..items.loop_end() {
            let (tile, lane) = tile_and_lane::<N>(sphere);
            let centre = Position::<F, N>::of_sphere(&sources.centres, sphere);
            let planar = direction.azimuth.re * centre.x + direction.azimuth.im * centre.y;
            let along = direction.polar.im * planar + direction.polar.re * centre.z;
            let delay = exp_i::<F, N>(along * Vector::new(-sources.wavenumber));
            let own = sources.coefficients.row(tile);
            #[unroll(variant.unrolls())]
            for k in 0..pairs {
                sums[k] = sums[k].add_times(own[k].broadcast(lane), delay, delay);
            }
        }
        let expansion = Expansion::<F, N> {
            coefficients: sums,
            lane: 0usize,
            is_one_sphere: false,
            order,
            variant,
        };
        let mut waves = expansion.evaluate(direction, &radial, &sources.legendre);
        if is_cartesian != 0 {
            waves = waves.cartesian(direction);
        }
        if !items.is_first_pass() {
            waves = waves.sum(out[item]);
        }
        out[item] = waves;
    }
}

/// Far away, Zₗ is (−i)^(l+1) and Z′ is (−i)^l, in units of e^(ikr)/(kr) (eq. 4.42).
#[cube]
fn far_radial<F: Real, N: Size>(order: usize, #[comptime] variant: Variant) -> View1<Radial<F, N>> {
    let mut radial = View1::<Radial<F, N>>::private(comptime!(variant.most_order()));
    let mut slope = Complex::<F, N>::new(constant::<F, N>(0.0), constant::<F, N>(-1.0));
    for l in 0..order {
        let value = Complex::<F, N>::new(slope.im, -slope.re);
        radial[l] = Radial::<F, N> {
            value,
            over_z: Complex::<F, N>::zero(),
            slope,
        };
        slope = value;
    }
    radial
}
