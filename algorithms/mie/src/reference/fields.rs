//! The fields of a solve, wave by wave. With Nₗ = √(2l(l + 1)) and a radial function zₗ of x = kr,
//!
//! - M = zₗ·(i·m·π·e_θ − τ·e_φ)·e^(imφ)/Nₗ
//! - N = (l(l + 1)·zₗ/x·P·e_r + (x·zₗ)′/x·(τ·e_θ + i·m·π·e_φ))·e^(imφ)/Nₗ

use super::{I, hankel, waves};
use crate::cluster::{difference, distance, dot};
use crate::light::{Frame, PlaneWave};
use crate::{Complex64, Field, Optics, Part, Scene};

/// One wave's solution, as the coefficients about each sphere.
pub(crate) struct Solved<'a> {
    pub scene: &'a Scene,
    pub wave: PlaneWave,
    pub exciting: &'a [Complex64],
    pub scattered: &'a [Complex64],
}

/// The parts of M and N along e_θ, e_φ and e_r, from zₗ, (x·zₗ)′/x and zₗ/x.
fn vectors(
    frame: Frame,
    (l, m): (i32, i32),
    [z, slope, over_x]: [Complex64; 3],
) -> [[Complex64; 3]; 2] {
    let [p, pi, tau] = frame.legendre(l as usize, m.unsigned_abs() as usize)[l as usize];
    let (pi, degree) = (I * f64::from(m) * pi, f64::from(l * (l + 1)));
    let scale = frame.azimuth.powi(m) / (2.0 * degree).sqrt();
    [
        [z * pi, -z * tau, Complex64::ZERO],
        [slope * tau, slope * pi, over_x * degree * p],
    ]
    .map(|vector| vector.map(|part| part * scale))
}

/// (F_θ, F_φ): far away, hₗ is (−i)ˡ⁺¹·e^(ix)/x.
pub(crate) fn far(scene: &Scene, scattered: &[Complex64], frame: Frame) -> [Complex64; 2] {
    let waves = waves(scene.order);
    let delay = |centre| Complex64::cis(-scene.wavenumber * dot(frame.axes()[2], centre));
    let delays = Vec::from_iter(
        scene
            .cluster
            .spheres
            .iter()
            .map(|sphere| delay(sphere.centre)),
    );
    let mut sum = [Complex64::ZERO; 2];
    for (n, &(t, l, m)) in waves.iter().enumerate() {
        let own = scattered[n..].iter().step_by(waves.len());
        let weight: Complex64 = own.zip(&delays).map(|(f, delay)| f * delay).sum();
        let [theta, phi, _] =
            vectors(frame, (l, m), [I.powi(-l - 1), I.powi(-l), Complex64::ZERO])[t];
        sum = [sum[0] + weight * theta, sum[1] + weight * phi];
    }
    sum
}

/// jₗ(x) by its power series, which keeps ten digits up to |x| = 15.
fn bessel(l: usize, x: Complex64) -> Complex64 {
    let first: Complex64 = (1..=l).map(|k| x / (2 * k + 1) as f64).product();
    let next = |term: &mut Complex64, k: usize| {
        *term *= -x * x / (2 * k * (2 * (l + k) + 1)) as f64;
        Some(*term)
    };
    first + (1..60).scan(first, next).sum::<Complex64>()
}

/// zₗ, (x·zₗ)′/x and zₗ/x.
fn radial(z: impl Fn(usize) -> Complex64, l: usize, x: Complex64) -> [Complex64; 3] {
    [z(l), z(l - 1) - l as f64 * z(l) / x, z(l) / x]
}

/// The field at a point other than a sphere's centre. Inside a sphere, the coefficients follow
/// from the tangential E being the same on both sides of its surface.
pub(crate) fn near(solved: &Solved<'_>, optics: &Optics, point: [f64; 3], part: Part) -> Field {
    let Solved { scene, wave, .. } = solved;
    let (spheres, waves, k) = (&scene.cluster.spheres, waves(scene.order), scene.wavenumber);
    let owner = spheres
        .iter()
        .position(|sphere| distance(point, sphere.centre) < sphere.radius);
    let mut field = Field::default();
    if part == owner.map_or(Part::Internal, |_| Part::Scattered) {
        return field;
    }
    if owner.is_none() && part == Part::Total {
        let [e, h] = wave
            .fields()
            .map(|own| own.map(|part| part * wave.phase(k, point)));
        field = Field {
            e,
            h: h.map(|part| part * optics.host),
        };
    }
    for (s, sphere) in spheres
        .iter()
        .enumerate()
        .filter(|(s, _)| owner.is_none_or(|own| own == *s))
    {
        let frame = Frame::along(difference(point, sphere.centre));
        let (x, surface) = (k * distance(point, sphere.centre), k * sphere.radius);
        let index = owner.map_or(Complex64::ONE, |_| {
            optics.indices[sphere.material] / optics.host
        });
        let [h, on_surface] = [x, surface].map(|x| hankel(x, scene.order));
        let regular = |l, x| radial(|l| bessel(l, x), l, x);
        for (n, &(t, l, m)) in (s * waves.len()..).zip(&waves) {
            let degree = l as usize;
            let (weight, functions) = if owner.is_some() {
                let outside = solved.exciting[n] * regular(degree, surface.into())[t]
                    + solved.scattered[n] * radial(|l| on_surface[l], degree, surface.into())[t];
                (
                    outside / regular(degree, index * surface)[t],
                    regular(degree, index * x),
                )
            } else {
                (solved.scattered[n], radial(|l| h[l], degree, x.into()))
            };
            let both = vectors(frame, (l, m), functions);
            for axis in 0..3 {
                let along = |vector: [Complex64; 3]| -> Complex64 {
                    vector
                        .iter()
                        .zip(frame.axes())
                        .map(|(part, unit)| part * unit[axis])
                        .sum()
                };
                field.e[axis] += weight * along(both[t]);
                field.h[axis] -= I * index * optics.host * weight * along(both[1 - t]);
            }
        }
    }
    field
}
