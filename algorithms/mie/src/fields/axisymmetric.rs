//! Fields that have only m = ±1 about the light's axis, and so take O(L) a point: a beam's own, and
//! those of a lone sphere in a plane wave. Equations are Bohren and Huffman's.

use super::{Field, Part};
use crate::cluster::{difference, distance, dot};
use crate::light::{Frame, Wave};
use crate::lone::{LayerWaves, layer_waves};
use crate::riccati::{Radial, Side, Waves, riccati};
use crate::{Complex64, Scene, Solution};

/// Σ iˡ·(2l + 1)/(l(l + 1))·(M_o1l − i·N_e1l) (eq. 4.37), for the wave's polarisation, at an offset from
/// the centre. Each degree has the radial functions of M and of N, times their coefficients. `index` is the medium's.
fn sum(
    wave: &Wave,
    offset: [f64; 3],
    index: Complex64,
    degrees: impl Iterator<Item = [Radial; 2]>,
) -> Field {
    let axes = wave.frame.axes();
    let seen = Frame::along(axes.map(|axis| dot(axis, offset)));
    let (cosine, sine) = (seen.polar.re, seen.polar.im);
    let (mut below, mut pi, mut phase) = (0.0, 1.0, Complex64::ONE);
    // (θ, φ, r) of E, and of H, which has the two kinds of waves exchanged.
    let mut sums = [[Complex64::ZERO; 3]; 2];
    for (l, [magnetic, electric]) in (1u32..).map(f64::from).zip(degrees) {
        let tau = l * cosine * pi - (l + 1.0) * below;
        phase *= Complex64::I;
        let weight = phase * ((2.0 * l + 1.0) / (l * (l + 1.0)));
        for (sum, [m, n]) in sums
            .iter_mut()
            .zip([[magnetic, electric], [electric, magnetic]])
        {
            let (value, slope) = (weight * m[0], -Complex64::I * weight * n[2]);
            sum[0] += value * pi + slope * tau;
            sum[1] += value * tau + slope * pi;
            sum[2] -= Complex64::I * weight * n[1] * (l * (l + 1.0) * sine * pi);
        }
        (below, pi) = (pi, ((2.0 * l + 1.0) * cosine * pi - (l + 1.0) * below) / l);
    }
    let ([a, b], turn) = (wave.jones, seen.azimuth);
    let (along, across) = (a * turn.re + b * turn.im, b * turn.re - a * turn.im);
    let units = seen
        .axes()
        .map(|local| [0, 1, 2].map(|axis| dot(axes.map(|own| own[axis]), local)));
    let vector = |[theta, phi, r]: [Complex64; 3], along: Complex64, across: Complex64| {
        [0, 1, 2].map(|axis| {
            along * (theta * units[0][axis] + r * units[2][axis]) + across * phi * units[1][axis]
        })
    };
    Field {
        e: vector(sums[0], along, across),
        h: vector(sums[1], -across * index, along * index),
    }
}

/// The light's own field at a point.
pub(super) fn incident(scene: &Scene, wave: &Wave, point: [f64; 3]) -> Field {
    let Some(beam) = &wave.beam else {
        let (phase, [e, h]) = (wave.phase(scene.wavenumber, point), wave.fields());
        return Field {
            e: e.map(|part| part * phase),
            h: h.map(|part| part * phase * scene.host),
        };
    };
    let z = (scene.wavenumber * distance(point, beam.focus)).max(1e-15);
    let weights = beam.ln_weights(scene.wavenumber, z);
    let functions = riccati(z.into(), weights.len());
    let mut sigma = functions[0].ratio;
    let degree = |(own, ln): (&crate::riccati::Riccati, f64)| {
        sigma *= own.ratio;
        let value = own.psi * (sigma * ln.exp() / z);
        [[value, value / z, value * own.psi_slope]; 2]
    };
    sum(
        wave,
        difference(point, beam.focus),
        scene.host.into(),
        functions[1..].iter().zip(weights).map(degree),
    )
}

/// A lone sphere's waves in each layer and each degree, from the outer layer.
pub(super) fn lone_waves(scene: &Scene) -> Vec<Vec<LayerWaves>> {
    let layers = scene.layers(scene.cluster.outermost[0]);
    (1..=scene.order())
        .map(|l| layer_waves(&layers, l).collect())
        .collect()
}

/// The field of a lone sphere at a point (eqs. 4.40 and 4.45), without the incident wave.
pub(super) fn of_lone_sphere(
    solution: &Solution,
    waves: &[Vec<LayerWaves>],
    point: [f64; 3],
    part: Part,
) -> Field {
    let Solution { scene, wave, .. } = solution;
    let spheres = &scene.cluster.spheres;
    let layers = Vec::from_iter(scene.cluster.layers(scene.cluster.outermost[0]));
    let centre = spheres[layers[0]].centre;
    let apart = distance(point, centre);
    // The layers that hold the point.
    let depth = layers.partition_point(|&layer| apart < spheres[layer].radius);
    let mut field = Field::default();
    if part
        == if depth == 0 {
            Part::Internal
        } else {
            Part::Scattered
        }
    {
        return field;
    }
    let phase = wave.phase(scene.wavenumber, centre);
    let mut add = |layer: usize, side: &Side, index: Complex64, kind: Waves| {
        let radial = side.radial(kind, apart / spheres[layers[layer]].radius, waves.len());
        let degree = |(radial, waves): (Radial, &Vec<LayerWaves>)| {
            let own = if kind == Waves::Regular {
                waves[layer].internal
            } else {
                waves[layer].scattered
            };
            own.map(|coefficient| radial.map(|function| function * coefficient * phase))
        };
        field += sum(
            wave,
            difference(point, centre),
            index * scene.host,
            radial.into_iter().zip(waves).map(degree),
        );
    };
    if let Some(holder) = depth.checked_sub(1) {
        let surface = scene.surface(layers[holder]);
        add(holder, &surface.inside, surface.indices[1], Waves::Regular);
    }
    if let Some(&within) = layers.get(depth) {
        let surface = scene.surface(within);
        add(depth, &surface.outside, surface.indices[0], Waves::Outgoing);
    }
    field
}
