//! The scattered field far away.

use super::{Sources, by_order};
use crate::basis::{pairs_per_sphere, tiles};
use crate::cluster::dot;
use crate::kernels::fields::far;
use crate::kernels::scratch::ScratchBuffer;
use crate::light::{Frame, Wave};
use crate::lone::LoneSphere;
use crate::{Complex64, Direction, Mie, Solution};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::{Algorithm, Result, launch};

const DIRECTIONS_AT_ONCE: usize = 1 << 17;

/// (F_θ, F_φ) in each direction, where the scattered field tends to F·e^(ikr)/(kr) about the origin.
/// So the differential cross-section is |F|²/k².
pub fn far_field<F: Real>(
    device: &Device,
    solution: &Solution,
    directions: &[Direction],
) -> Result<Vec<[Complex64; 2]>> {
    Ok(from_origin::<F>(device, solution, directions, false)?
        .into_iter()
        .map(|[_, theta, phi]| [theta, phi])
        .collect())
}

/// The F of [`far_field`] as (x, y, z).
pub fn far_field_cartesian<F: Real>(
    device: &Device,
    solution: &Solution,
    directions: &[Direction],
) -> Result<Vec<[Complex64; 3]>> {
    from_origin::<F>(device, solution, directions, true)
}

fn from_origin<F: Real>(
    device: &Device,
    solution: &Solution,
    directions: &[Direction],
    cartesian: bool,
) -> Result<Vec<[Complex64; 3]>> {
    Mie::require::<F>(device)?;
    let frames = directions
        .iter()
        .map(|direction| direction.frame())
        .collect::<Result<Vec<_>>>()?;
    let scene = &solution.scene;
    let shift = |(amplitude, frame): ([Complex64; 3], &Frame)| {
        let delay =
            Complex64::cis(-scene.wavenumber * dot(frame.axes()[2], scene.cluster.centroid));
        amplitude.map(|part| part * delay)
    };
    Ok(amplitudes::<F>(device, solution, &frames, cartesian)?
        .into_iter()
        .zip(&frames)
        .map(shift)
        .collect())
}

/// With phases from the centroid.
pub(super) fn amplitudes<F: Real>(
    device: &Device,
    solution: &Solution,
    frames: &[Frame],
    cartesian: bool,
) -> Result<Vec<[Complex64; 3]>> {
    let scene = &solution.scene;
    let Some(solved) = &solution.solved else {
        let sphere = &LoneSphere::of(&scene.layers(scene.cluster.outermost[0]));
        let phase = solution
            .wave
            .phase(scene.wavenumber, scene.cluster.centroid);
        let amplitude = |&frame| {
            of_lone_sphere(sphere, &solution.wave, frame, cartesian).map(|part| part * phase)
        };
        let runs = frames.par_chunks(64).map(|run| {
            device.check_cancelled()?;
            Ok(Vec::from_iter(run.iter().map(amplitude)))
        });
        return Ok(runs.collect::<Result<Vec<_>>>()?.concat());
    };
    let scattered = scene.times_sigma(&solved.scattered);
    let mut found = vec![[Complex64::ZERO; 3]; frames.len()];
    for (order, spheres) in by_order(scene.cluster.outermost.iter().copied(), |sphere| {
        scene.radiating_order(sphere)
    }) {
        let sources = Sources::<F>::new(device, scene, &spheres, order, &scattered)?;
        add_amplitudes(&sources, spheres.len(), frames, cartesian, &mut found)?;
    }
    Ok(found)
}

fn add_amplitudes<F: Real>(
    sources: &Sources<F>,
    spheres: usize,
    frames: &[Frame],
    cartesian: bool,
    found: &mut [[Complex64; 3]],
) -> Result<()> {
    let (device, lanes, pairs) = (
        sources.centres.device(),
        sources.lanes,
        pairs_per_sphere(sources.order),
    );
    let variant = sources.variant(0);
    let each = size_of::<F>()
        * if variant.uses_buffers() {
            4 * pairs
        } else {
            12
        };
    let at_once = device.limits().batch_len(each).min(DIRECTIONS_AT_ONCE);
    for (frames, found) in frames.chunks(at_once).zip(found.chunks_mut(at_once)) {
        let directions = DeviceArray::<F>::from_vec(
            device,
            tiles(frames.iter().flat_map(|frame| frame.values()), 4, lanes),
        )?;
        let items = frames.len().div_ceil(lanes);
        let out = sources.output(items)?;
        let scratch = ScratchBuffer::<F>::new(device, variant, items)?;
        // The sum over the waves takes as many steps as two spheres do.
        let work = Launch::items(items).steps(2 * (pairs + sources.order + 1));
        launch!(
            work.long_loop(spheres, pairs + 1),
            device,
            far::<F>[lanes](
                sources.arg(variant),
                directions.view(),
                out.view(),
                scratch.view(),
                u32::from(cartesian)
            )
        )?;
        out.read(|out| {
            for (number, sum) in found.iter_mut().enumerate() {
                (sum.iter_mut().zip(sources.sums(out, number)))
                    .for_each(|(sum, [electric, _])| *sum += electric);
            }
        })?;
    }
    Ok(())
}

/// F = i·(S₂·E∥·e∥ + S₁·E⊥·e⊥), about the plane of the incident and the scattered direction.
fn of_lone_sphere(
    sphere: &LoneSphere,
    wave: &Wave,
    frame: Frame,
    cartesian: bool,
) -> [Complex64; 3] {
    let (own, incident) = (frame.axes(), wave.frame.axes());
    let seen = Frame::along(incident.map(|axis| dot(axis, own[2])));
    let [s1, s2] = sphere.amplitudes(seen.polar.re);
    let ([a, b], turn) = (wave.jones, seen.azimuth);
    let parallel = Complex64::I * s2 * (a * turn.re + b * turn.im);
    let across = Complex64::I * s1 * (b * turn.re - a * turn.im);
    let [theta, phi, _] = seen.axes();
    let along = |vector: [f64; 3]| {
        let local = incident.map(|axis| dot(axis, vector));
        parallel * dot(theta, local) + across * dot(phi, local)
    };
    if cartesian {
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    } else {
        [own[2], own[0], own[1]]
    }
    .map(along)
}
