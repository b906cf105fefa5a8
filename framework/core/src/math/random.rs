//! Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//!
//! A draw is a pure function of a 64-bit key, the seed, and a 128-bit counter, which says what the
//! draw is for: a trial and a point, say. So it does not depend on how work is divided, and it is
//! the same on every back end and, as a [`HostDraw`], on the host. Take one result from a draw:
//! its uniform, normal and integer values share their bits.

use super::{ln, sincos_turns};
use crate::{Precision, Real, constant};
use cubecl::prelude::*;

const ROUNDS: usize = 10;
const MULTIPLIER_A: u32 = 0xd251_1f53;
const MULTIPLIER_C: u32 = 0xcd9e_8d57;
const KEY_STEP_LOW: u32 = 0x9e37_79b9;
const KEY_STEP_HIGH: u32 = 0xbb67_ae85;

/// Four 32-bit words in each lane: a counter, or the bits of a draw.
pub type Words<N> = (
    Vector<u32, N>,
    Vector<u32, N>,
    Vector<u32, N>,
    Vector<u32, N>,
);

/// 128 random bits in each lane.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Draw<N: Size> {
    /// The bits.
    pub words: Words<N>,
}

#[cube]
impl<N: Size> Draw<N> {
    /// The draw for this key, low word first, and this counter.
    pub fn new(key: (u32, u32), counter: Words<N>) -> Self {
        let (multiplier_a, multiplier_c) = (
            Vector::<u32, N>::new(MULTIPLIER_A),
            Vector::<u32, N>::new(MULTIPLIER_C),
        );
        let mut low = Vector::<u32, N>::new(key.0);
        let mut high = Vector::<u32, N>::new(key.1);
        let mut words = counter;
        #[unroll]
        for _ in 0..ROUNDS {
            let (a, b, c, d) = words;
            words = (
                c.mul_hi(multiplier_c) ^ b ^ low,
                c * multiplier_c,
                a.mul_hi(multiplier_a) ^ d ^ high,
                a * multiplier_a,
            );
            low += Vector::new(KEY_STEP_LOW);
            high += Vector::new(KEY_STEP_HIGH);
        }
        Draw::<N> { words }
    }

    /// Uniform on [0, 1), in steps of 2⁻²⁴ in f32 and 2⁻⁵³ in f64. A narrower value is the f64 value
    /// cut short.
    pub fn uniform<F: Real>(self) -> Vector<F, N> {
        fraction::<F, N>(self.words.0, self.words.1)
    }

    /// Two independent standard normal values, by the Box–Muller transform. They reach 5.7 in f32
    /// and 8.5 in f64, and agree between devices to rounding.
    pub fn normals<F: Real>(self) -> (Vector<F, N>, Vector<F, N>) {
        let survival =
            constant::<F::Acc, N>(1.0) - fraction::<F::Acc, N>(self.words.0, self.words.1);
        let radius = (ln::<F::Acc, N>(survival) * constant::<F::Acc, N>(-2.0)).sqrt();
        let (sine, cosine) =
            sincos_turns::<F::Acc, N>(fraction::<F::Acc, N>(self.words.2, self.words.3));
        (
            Vector::cast_from(radius * cosine),
            Vector::cast_from(radius * sine),
        )
    }

    /// A whole number below `n`, each with a chance within 2⁻⁶⁴ of 1/n; 0 if `n` is 0.
    pub fn below(self, n: Vector<u32, N>) -> Vector<u32, N> {
        let middle = self.words.0 * n;
        let carry = (middle + self.words.1.mul_hi(n)).less_than(&middle);
        self.words.0.mul_hi(n) + Vector::<u32, N>::cast_from(carry)
    }
}

/// high·2⁻³² + low·2⁻⁶⁴, cut to the digits of `F`.
#[cube]
fn fraction<F: Real, N: Size>(high: Vector<u32, N>, low: Vector<u32, N>) -> Vector<F, N> {
    if comptime!(F::PRECISION < Precision::F64) {
        Vector::<F, N>::cast_from(high >> Vector::new(comptime!(32 - F::MANTISSA_DIGITS).runtime()))
            * constant::<F, N>(comptime!(0.5f64.powi(F::MANTISSA_DIGITS as i32)))
    } else {
        fma(
            Vector::<F, N>::cast_from(high),
            constant::<F, N>(comptime!(0.5f64.powi(32))),
            Vector::<F, N>::cast_from(low >> Vector::new(11u32))
                * constant::<F, N>(comptime!(0.5f64.powi(53))),
        )
    }
}

/// One lane of a [`Draw`], on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostDraw {
    /// The bits.
    pub words: [u32; 4],
}

impl HostDraw {
    /// See [`Draw::new`].
    pub fn new(key: [u32; 2], counter: [u32; 4]) -> Self {
        let product = |word: u32, multiplier: u32| {
            let wide = u64::from(word) * u64::from(multiplier);
            ((wide >> 32) as u32, wide as u32)
        };
        let ([mut low, mut high], mut words) = (key, counter);
        for _ in 0..ROUNDS {
            let [a, b, c, d] = words;
            let ((a_high, a_low), (c_high, c_low)) =
                (product(a, MULTIPLIER_A), product(c, MULTIPLIER_C));
            words = [c_high ^ b ^ low, c_low, a_high ^ d ^ high, a_low];
            low = low.wrapping_add(KEY_STEP_LOW);
            high = high.wrapping_add(KEY_STEP_HIGH);
        }
        Self { words }
    }

    /// See [`Draw::uniform`].
    pub fn uniform<F: Real>(self) -> F {
        F::narrow(self.fraction::<F>(0))
    }

    /// See [`Draw::normals`].
    pub fn normals<F: Real>(self) -> (F, F) {
        let radius = libm::sqrt(-2.0 * libm::log(1.0 - self.fraction::<F::Acc>(0)));
        let (sine, cosine) = libm::sincos(std::f64::consts::TAU * self.fraction::<F::Acc>(1));
        (F::narrow(radius * cosine), F::narrow(radius * sine))
    }

    /// See [`Draw::below`].
    pub fn below(self, n: u32) -> u32 {
        ((u128::from(self.half(0)) * u128::from(n)) >> 64) as u32
    }

    fn half(self, half: usize) -> u64 {
        (u64::from(self.words[2 * half]) << 32) | u64::from(self.words[2 * half + 1])
    }

    fn fraction<F: Real>(self, half: usize) -> f64 {
        (self.half(half) >> (64 - F::MANTISSA_DIGITS)) as f64 / (1u64 << F::MANTISSA_DIGITS) as f64
    }
}

/// A standard normal deviate from two uniform ones in [0, 1), by Box and Muller's method. It is for simulations on the host.
pub fn normal_from(mut uniform: impl FnMut() -> f64) -> f64 {
    (-2.0 * (1.0 - uniform()).ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos()
}
