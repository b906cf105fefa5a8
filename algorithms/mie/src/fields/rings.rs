//! The far field on rings about the incident direction, from which patterns are made.

use super::by_order;
use super::far::amplitudes;
use crate::basis::{
    from_helicities, mix, norm, packed_len, pairs_per_sphere, parts, record, tiles, to_helicities,
};
use crate::cluster::{difference, dot};
use crate::kernels::rings::{harmonics, sum_on_rings};
use crate::light::Frame;
use crate::{Complex64, Solution, tables, wigner};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real};
use scicube_core::{Result, launch};

/// (F_θ, F_φ) about the incident wave's axes, by e^(iθ) and then by e^(iφ). The phases are from the
/// centroid, which intensities do not see.
pub(crate) fn on_rings<F: Real>(
    device: &Device,
    solution: &Solution,
    rings: &[Complex64],
    azimuths: &[Complex64],
) -> Result<Vec<[Complex64; 2]>> {
    let Some(solved) = &solution.solved else {
        return of_lone_sphere::<F>(device, solution, rings, azimuths);
    };
    let (scene, frame) = (&solution.scene, solution.wave.frame);
    let (cluster, scattered) = (&scene.cluster, scene.times_sigma(&solved.scattered));
    let mut found = vec![[Complex64::ZERO; 2]; rings.len() * azimuths.len()];
    for (order, spheres) in by_order(cluster.outermost.iter().copied(), |sphere| {
        scene.radiating_order(sphere)
    }) {
        let turned = |&sphere: &usize| {
            let own = &scattered[scene.range(sphere)][..packed_len(order)];
            from_helicities(
                &wigner::to_frame(&to_helicities(own, order), frame, order),
                order,
            )
        };
        let packed: Vec<_> = spheres.par_iter().flat_map_iter(turned).collect();
        let centres = Vec::from_iter(spheres.iter().map(|&sphere| {
            let centre = difference(cluster.spheres[sphere].centre, cluster.centroid);
            frame
                .axes()
                .map(|axis| scene.wavenumber * dot(axis, centre))
        }));
        add::<F>(
            device, order, &packed, &centres, rings, azimuths, &mut found,
        )?;
    }
    Ok(found)
}

/// Adds the fields of spheres of one order.
fn add<F: Real>(
    device: &Device,
    order: usize,
    packed: &[Complex64],
    centres: &[[f64; 3]],
    rings: &[Complex64],
    azimuths: &[Complex64],
    found: &mut [[Complex64; 2]],
) -> Result<()> {
    let (lanes, scale, spheres) = (device.limits().lanes::<F>(), norm(packed), centres.len());
    let (count, width) = (azimuths.len().div_ceil(lanes), 2 * (order + 1));
    let coefficients = DeviceArray::<F>::from_f64(device, parts(packed, scale))?;
    let legendre = DeviceArray::<F>::from_f64(device, tables::legendre(order))?;
    let centres = DeviceArray::<F>::from_f64(device, centres.iter().flatten().copied())?;
    let powers = azimuths.iter().flat_map(|azimuth| {
        std::iter::successors(Some(Complex64::ONE), move |power| Some(-power * azimuth))
            .take(order + 1)
            .flat_map(|power| [power.re, power.im])
    });
    let powers = DeviceArray::<F>::from_vec(device, tiles(powers, width, lanes))?;
    let factor = scale * (-Complex64::I).powu((order as u32 + 1) % 4);
    let at_once = device
        .limits()
        .batch_len(4 * spheres * width * size_of::<F>());
    for (rings, found) in rings
        .chunks(at_once)
        .zip(found.chunks_mut(at_once * azimuths.len()))
    {
        let shape = [rings.len(), spheres, width];
        let polar = DeviceArray::<F>::from_f64(device, parts(rings, 1.0))?;
        let series = DeviceArray::<F>::uninit(device, 4 * shape.iter().product::<usize>())?;
        let out = DeviceArray::<F>::uninit(device, 4 * rings.len() * count * lanes)?;
        launch!(
            Launch::grid([rings.len(), spheres, order + 1]).steps(order + 2),
            device,
            harmonics::<F>[1](
                order,
                polar.view(),
                coefficients.view_as([spheres, pairs_per_sphere(order)]),
                legendre.view(),
                series.view_as(shape)
            )
        )?;
        launch!(
            Launch::grid([rings.len(), count]).long_loop(spheres, order + 2),
            device,
            sum_on_rings::<F>[lanes](
                polar.view(),
                powers.view_as([count, order + 1]),
                centres.view(),
                series.view_as(shape),
                out.view()
            )
        )?;
        out.read(|out| {
            for (found, out) in found
                .chunks_mut(azimuths.len())
                .zip(out.chunks(4 * count * lanes))
            {
                for (number, [theta, phi]) in found.iter_mut().enumerate() {
                    let mut values = record(out, number, 2, lanes);
                    let [sum, difference] =
                        mix([(); 2].map(|()| values.next().unwrap_or_default() * factor));
                    *theta += sum;
                    *phi += Complex64::I * difference;
                }
            }
        })?;
    }
    Ok(())
}

/// It looks the same from every side, so the light is turned to z.
fn of_lone_sphere<F: Real>(
    device: &Device,
    solution: &Solution,
    rings: &[Complex64],
    azimuths: &[Complex64],
) -> Result<Vec<[Complex64; 2]>> {
    let mut upright = solution.clone();
    upright.wave.frame = Frame::along([0.0, 0.0, 1.0]);
    let frames = Vec::from_iter(rings.iter().flat_map(|&polar| {
        azimuths
            .iter()
            .map(move |&azimuth| Frame { polar, azimuth })
    }));
    let all = amplitudes::<F>(device, &upright, &frames, false)?;
    Ok(all.iter().map(|&[_, theta, phi]| [theta, phi]).collect())
}
