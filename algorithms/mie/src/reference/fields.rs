//! The fields of a solve, wave by wave. With Nₗ = √(2l(l + 1)) and a radial function zₗ of x = kr,
//!
//! - M = zₗ·(i·m·π·e_θ − τ·e_φ)·e^(imφ)/Nₗ
//! - N = (l(l + 1)·zₗ/x·P·e_r + (x·zₗ)′/x·(τ·e_θ + i·m·π·e_φ))·e^(imφ)/Nₗ

use super::system::at_focus;
use super::translation::{spherical, waves};
use super::{I, Solved};
use crate::cluster::{difference, distance, dot};
use crate::light::Frame;
use crate::riccati::Waves;
use crate::{Complex64, Field, Part};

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
pub(crate) fn far(solved: &Solved<'_>, frame: Frame) -> [Complex64; 2] {
    let scene = &solved.system.scene;
    let delay = |&sphere: &usize| {
        Complex64::cis(
            -scene.wavenumber * dot(frame.axes()[2], scene.cluster.spheres[sphere].centre),
        )
    };
    let delays = Vec::from_iter(scene.cluster.outermost.iter().map(delay));
    let mut sum = [Complex64::ZERO; 2];
    for (n, (t, l, m)) in waves(scene.order()).into_iter().enumerate() {
        let own = scene
            .cluster
            .outermost
            .iter()
            .map(|&sphere| solved.scattered[sphere][n]);
        let weight: Complex64 = own.zip(&delays).map(|(f, delay)| f * delay).sum();
        let [theta, phi, _] =
            vectors(frame, (l, m), [I.powi(-l - 1), I.powi(-l), Complex64::ZERO])[t];
        sum = [sum[0] + weight * theta, sum[1] + weight * phi];
    }
    sum
}

/// The field at a point other than a sphere's centre or a beam's focus.
pub(crate) fn near(solved: &Solved<'_>, point: [f64; 3], part: Part) -> Field {
    let Solved { system, wave, .. } = solved;
    let (scene, spheres) = (&system.scene, &system.scene.cluster.spheres);
    let holders = (0..spheres.len())
        .filter(|&own| distance(point, spheres[own].centre) < spheres[own].radius);
    let holder = holders.min_by(|&a, &b| spheres[a].radius.total_cmp(&spheres[b].radius));
    let mut field = Field::default();
    if part == holder.map_or(Part::Internal, |_| Part::Scattered) {
        return field;
    }
    let index = system.index(holder);
    if holder.is_none() && part == Part::Total && wave.beam.is_none() {
        let [e, h] = wave
            .fields()
            .map(|own| own.map(|part| part * wave.phase(scene.wavenumber, point)));
        field = Field {
            e,
            h: h.map(|part| part * scene.host),
        };
    }
    let mut add = |kind: Waves, centre: [f64; 3], order: usize, coefficients: &[Complex64]| {
        let (frame, x) = (
            Frame::along(difference(point, centre)),
            index * scene.wavenumber * distance(point, centre),
        );
        let z = spherical(kind, x, order);
        for ((t, l, m), weight) in waves(order).into_iter().zip(coefficients) {
            let own = z[l as usize];
            let both = vectors(
                frame,
                (l, m),
                [own, z[l as usize - 1] - f64::from(l) * own / x, own / x],
            );
            for axis in 0..3 {
                let along = |vector: [Complex64; 3]| -> Complex64 {
                    vector
                        .iter()
                        .zip(frame.axes())
                        .map(|(part, unit)| part * unit[axis])
                        .sum()
                };
                field.e[axis] += weight * along(both[t]);
                field.h[axis] -= I * index * scene.host * weight * along(both[1 - t]);
            }
        }
    };
    for sphere in (0..spheres.len()).filter(|&own| scene.cluster.parents[own] == holder) {
        add(
            Waves::Outgoing,
            spheres[sphere].centre,
            scene.order(),
            &solved.scattered[sphere],
        );
    }
    match (holder, wave.beam) {
        (Some(holder), _) => add(
            Waves::Regular,
            spheres[holder].centre,
            scene.order(),
            &solved.internal[holder],
        ),
        (None, Some(beam)) if part == Part::Total => {
            let (order, coefficients) = at_focus(wave, &beam, scene.wavenumber);
            add(Waves::Regular, beam.focus, order, &coefficients);
        }
        _ => {}
    }
    field
}
