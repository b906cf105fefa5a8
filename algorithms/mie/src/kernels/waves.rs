//! A sum of vector spherical waves in one direction, which every field is.

use super::helicities::{Coefficients, Helicities, slot};
use super::scratch::Variant;
use super::space::{Direction, fill_powers};
use scicube_core::math::Complex;
use scicube_core::prelude::*;

pub const RADIAL_VALUES: usize = 6;

record! {
    /// The radial functions of one degree l.
    pub struct Radial<F: Real, N: Size> {
        /// Zₗ(z)
        pub value: Complex<F, N>,
        /// Zₗ/z
        pub over_z: Complex<F, N>,
        /// Z′ = (z·Zₗ)′/z
        pub slope: Complex<F, N>,
    }
}

record! {
    /// One slot's factors from [`legendre`](crate::tables::legendre).
    pub struct Legendre<F: Real> { pub a: F, pub b: F, pub slope: F }
}

record! {
    /// The sums Σ v±·(M ± N), as three components.
    pub struct Waves<F: Real, N: Size> {
        first: Helicities<F, N>,
        second: Helicities<F, N>,
        third: Helicities<F, N>,
    }
}

#[cube]
impl<F: Real, N: Size> Waves<F, N> {
    fn new(first: Helicities<F, N>, second: Helicities<F, N>, third: Helicities<F, N>) -> Self {
        Waves::<F, N> {
            first,
            second,
            third,
        }
    }

    pub fn zero() -> Self {
        let zero = Helicities::<F, N>::zero();
        Self::new(zero, zero, zero)
    }

    pub fn sum(self, other: Self) -> Self {
        Self::new(
            self.first.sum(other.first),
            self.second.sum(other.second),
            self.third.sum(other.third),
        )
    }

    /// From (r, θ, φ) to (x, y, z).
    pub fn cartesian(self, direction: Direction<F, N>) -> Self {
        let (z, planar) = self.first.rotate_with(self.second, direction.polar.conj());
        let (x, y) = planar.rotate_with(self.third, direction.azimuth.conj());
        Self::new(x, y, z)
    }

    /// Adds one degree's waves. `root` is √(l(l+1)/2).
    fn add_degree(self, sums: &AngularSums<F, N>, radial: Radial<F, N>, root: F) -> Self {
        let norm = Vector::new(F::new(0.5) / root);
        let value = radial.value.scale(norm);
        let outward = radial.over_z.scale(Vector::new(root));
        let slope = radial.slope.scale(norm);
        let second = self.second.add_times(sums.with_pi, value, value);
        let third = self
            .third
            .add_times(sums.with_tau, value.negated(), value.negated());
        Self::new(
            self.first
                .add_times(sums.with_p, outward, outward.negated()),
            second.add_times(sums.with_tau, slope, slope.negated()),
            third.add_times(sums.with_pi, slope, slope.negated()),
        )
    }
}

/// One degree's sums over m, of the coefficients times P, τ and m·π.
#[derive(CubeType)]
struct AngularSums<F: Real, N: Size> {
    with_p: Helicities<F, N>,
    with_tau: Helicities<F, N>,
    with_pi: Helicities<F, N>,
}

/// The coefficients of an expansion: one sphere's for all lanes, or each lane's own.
#[derive(CubeType)]
pub struct Expansion<F: Real, N: Size> {
    pub coefficients: Coefficients<F, N>,
    /// The sphere's lane.
    pub lane: usize,
    #[cube(comptime)]
    pub is_one_sphere: bool,
    pub order: usize,
    #[cube(comptime)]
    pub variant: Variant,
}

#[cube]
impl<F: Real, N: Size> Expansion<F, N> {
    fn at(&self, k: usize) -> Helicities<F, N> {
        if comptime!(self.is_one_sphere) {
            self.coefficients[k].broadcast(self.lane)
        } else {
            self.coefficients[k]
        }
    }

    /// The waves in (r, θ, φ), with M = Zₗ·(imπ·e_θ − τ·e_φ)·w and N = (l(l+1)·(Zₗ/z)·P·e_r + Z′·(τ·e_θ + imπ·e_φ))·w,
    /// where w = e^(imφ)/√(2l(l+1)) (eqs. 4.17 to 4.20, normalised).
    pub fn evaluate(
        &self,
        direction: Direction<F, N>,
        radial: &View1<Radial<F, N>>,
        legendre: &View1<Legendre<F>>,
    ) -> Waves<F, N> {
        let variant = comptime!(self.variant);
        let len = comptime!(variant.most_order() + 1);
        let (cosine, sine) = (direction.polar.re, direction.polar.im);
        let zero = constant::<F, N>(0.0);
        let mut azimuth = View1::<Complex<F, N>>::private(len);
        fill_powers::<F, N>(&mut azimuth, direction.azimuth.negated(), self.order);
        // P at m = 0 and π = P/sin θ above, for the last two degrees.
        let mut last = View1::<Vector<F, N>>::private(len);
        let mut before = View1::<Vector<F, N>>::private(len);
        before[0] = zero;
        last[0] = constant::<F, N>(std::f64::consts::FRAC_1_SQRT_2);
        let mut sectoral = last[0];
        let mut waves = Waves::<F, N>::zero();
        #[unroll(variant.unrolls())]
        for l in 1..=self.order {
            last[l] = zero;
            before[l] = zero;
            let mut with_p = Helicities::<F, N>::zero();
            let mut with_tau = Helicities::<F, N>::zero();
            let mut with_pi = Helicities::<F, N>::zero();
            #[unroll(variant.unrolls())]
            for m in 1..=l {
                let Legendre { a, b, slope } = legendre[slot(l, 0usize) / 2 + m];
                let earlier = last[m];
                let pi = Vector::new(a)
                    * select(
                        m < l,
                        cosine * earlier - Vector::new(b) * before[m],
                        sectoral,
                    );
                let tau = Vector::<F, N>::cast_from(l) * cosine * pi - Vector::new(slope) * earlier;
                before[m] = earlier;
                last[m] = pi;
                let (of_cosine, of_sine) = self
                    .at(slot(l, m))
                    .rotate_with(self.at(slot(l, m) + 1), azimuth[m]);
                with_p = with_p.add_scaled(of_cosine, sine * pi);
                with_tau = with_tau.add_scaled(of_cosine, tau);
                with_pi = with_pi.add_scaled(of_sine, Vector::<F, N>::cast_from(m) * pi);
            }
            sectoral = sine * last[l];
            let Legendre { a, b, slope: root } = legendre[slot(l, 0usize) / 2];
            let p = Vector::new(a) * (cosine * last[0] - Vector::new(b) * before[0]);
            before[0] = last[0];
            last[0] = p;
            let axial = self.at(slot(l, 0usize));
            let sums = AngularSums::<F, N> {
                with_p: with_p.add_scaled(axial, p),
                with_tau: with_tau.add_scaled(axial, Vector::new(-root) * sine * last[1]),
                with_pi,
            };
            waves = waves.add_degree(&sums, radial[l - 1], root);
        }
        waves
    }
}
