//! E and H at points among the spheres and inside them.

use super::{Sources, axisymmetric, by_order};
use crate::basis::{self, packed_len, tiles};
use crate::cluster::{difference, distance};
use crate::kernels::fields::{inside, outside};
use crate::kernels::space::POSITION_VALUES;
use crate::kernels::waves::RADIAL_VALUES;
use crate::light::Frame;
use crate::limits::check_phase;
use crate::riccati::Waves;
use crate::{Complex64, Mie, Scene, Solution};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Watch};
use scicube_core::{Algorithm, Error, Result, launch};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::AddAssign;

/// The most values of the points of one launch.
const VALUES_AT_ONCE: usize = 1 << 21;

/// The points of one launch, if each has this many values.
fn points_at_once<F>(device: &Device, values: usize) -> usize {
    (device.limits().batch_len(2 * values * size_of::<F>())).min(VALUES_AT_ONCE.div_ceil(values))
}

/// Which field is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Part {
    /// The incident and the scattered field outside the spheres, and the internal one inside.
    #[default]
    Total,
    /// The scattered field outside, and 0 inside.
    Scattered,
    /// The internal field inside, and 0 outside.
    Internal,
}

/// The field at one point, for an incident |E| of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// (x, y, z) of E.
    pub e: [Complex64; 3],
    /// (x, y, z) of H times the impedance of vacuum.
    pub h: [Complex64; 3],
}

impl Field {
    /// From the sums of waves in a medium of this index.
    fn new(sums: [[Complex64; 2]; 3], index: Complex64) -> Self {
        Self {
            e: sums.map(|[e, _]| e),
            h: sums.map(|[_, h]| -Complex64::I * index * h),
        }
    }
}

impl AddAssign for Field {
    fn add_assign(&mut self, other: Self) {
        for axis in 0..3 {
            self.e[axis] += other.e[axis];
            self.h[axis] += other.h[axis];
        }
    }
}

/// The field at each point. Outside, it is the sum of the outermost spheres' outgoing waves. Inside a
/// sphere, it is that sphere's regular waves, and the outgoing ones of the spheres that it holds. A point
/// on a surface counts as outside.
pub fn near_field<F: Real>(
    device: &Device,
    solution: &Solution,
    points: &[[f64; 3]],
    part: Part,
    watch: &Watch,
) -> Result<Vec<Field>> {
    Mie::require::<F>(device)?;
    let device = &device.cancelled_by(watch);
    let (scene, cluster) = (&*solution.scene, &solution.scene.cluster);
    if let Some(number) = points
        .iter()
        .position(|point| !point.iter().all(|length| length.is_finite()))
    {
        return Err(Error::input(format!(
            "point {number}, counting from 0, is not finite"
        )));
    }
    let farthest = points
        .iter()
        .map(|&point| distance(point, scene.cluster.centroid))
        .fold(0.0, f64::max);
    check_phase::<F>("a point", scene.wavenumber * farthest)?;
    let lone_waves = solution
        .solved
        .is_none()
        .then(|| axisymmetric::lone_waves(scene));
    let on_host = |&point: &[f64; 3]| {
        let holder = cluster.enclosing(point);
        let mut field = lone_waves.as_ref().map_or(Field::default(), |waves| {
            axisymmetric::of_lone_sphere(solution, waves, point, part)
        });
        if holder.is_none() && part == Part::Total {
            field += axisymmetric::incident(scene, &solution.wave, point);
        }
        (holder, field)
    };
    let runs = points.par_chunks(256).map(|run| {
        device.check_cancelled()?;
        Ok(Vec::from_iter(run.iter().map(on_host)))
    });
    let (holders, mut fields): (Vec<_>, Vec<_>) = runs
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .unzip();
    let Some(amplitudes) = &solution.solved else {
        return Ok(fields);
    };

    let mut regions = BTreeMap::<_, Vec<usize>>::new();
    for (number, holder) in holders.into_iter().enumerate() {
        if part != holder.map_or(Part::Internal, |_| Part::Scattered) {
            regions.entry(holder).or_default().push(number);
        }
    }
    let (mut held, mut round_cores) = (BTreeMap::new(), BTreeMap::new());
    for (&holder, chosen) in &regions {
        held.extend(holder.map(|holder| (holder, &chosen[..])));
        if let Some(core) = holder.and_then(|holder| cluster.cores[holder]) {
            round_cores.insert(core, &chosen[..]);
            continue;
        }
        let within = holder.map_or(&cluster.outermost, |holder| &cluster.children[holder]);
        let watch = if holder.is_none() {
            watch.clone()
        } else {
            watch.standstill()
        };
        for (order, spheres) in by_order(within.iter().copied(), |sphere| scene.orders[sphere]) {
            let sources = Sources::<F>::new(device, scene, &spheres, order, &amplitudes.scattered)?;
            add_outside(
                &sources,
                scene,
                &spheres,
                points,
                chosen,
                &mut fields,
                &watch,
            )?;
        }
    }
    for (chosen, packed, waves) in [
        (held, &amplitudes.internal, Waves::Regular),
        (round_cores, &amplitudes.scattered, Waves::Outgoing),
    ] {
        for (order, spheres) in by_order(chosen.keys().copied(), |sphere| scene.orders[sphere]) {
            let sources = Sources::<F>::new(device, scene, &spheres, order, packed)?;
            let chosen = Vec::from_iter(spheres.iter().map(|sphere| (*sphere, chosen[sphere])));
            add_centred(&sources, scene, waves, points, &chosen, &mut fields)?;
        }
    }
    Ok(fields)
}

fn steps(order: usize) -> usize {
    packed_len(order) / 4 + 4 * order
}

/// The outgoing waves of some spheres in one medium, at the `chosen` points.
fn add_outside<F: Real>(
    sources: &Sources<F>,
    scene: &Scene,
    spheres: &[usize],
    points: &[[f64; 3]],
    chosen: &[usize],
    fields: &mut [Field],
    watch: &Watch,
) -> Result<()> {
    let (device, cluster, lanes, order) = (
        sources.centres.device(),
        &scene.cluster,
        sources.lanes,
        sources.order,
    );
    let index = scene.surface(spheres[0]).indices[0] * scene.host;
    let attenuation = F::narrow(scene.wavenumber_round(spheres[0]).im * cluster.largest);
    let at_once = points_at_once::<F>(device, 16);
    let ratios = spheres.iter().flat_map(|&sphere| {
        let side = &scene.surface(sphere).outside;
        [side.argument.im]
            .into_iter()
            .chain(side.ratios().take(order))
    });
    let ratios = DeviceArray::<F>::from_vec(device, tiles(ratios, order + 1, lanes))?;
    for (round, numbers) in chosen.chunks(at_once).enumerate() {
        let items = numbers.len().div_ceil(lanes);
        let positions = numbers
            .iter()
            .cycle()
            .take(items * lanes)
            .flat_map(|&number| cluster.position::<F>(points[number]));
        let positions =
            DeviceArray::<F>::from_vec(device, tiles(positions, POSITION_VALUES, lanes))?;
        let out = sources.output(items)?;
        let done = |points: usize| (round * at_once + points) as f64 / chosen.len() as f64;
        let work = Launch::items(items).long_loop(spheres.len(), steps(order));
        launch!(
            work.watch(&watch.stage(done(0), done(numbers.len()))),
            device,
            outside::<F>[lanes](
                sources.arg(sources.variant(chosen.len() * spheres.len())),
                attenuation,
                ratios.view_as([sources.tiles(), order + 1]),
                positions.view(),
                out.view(),
            )
        )?;
        out.read(|out| {
            numbers.iter().enumerate().for_each(|(place, &number)| {
                fields[number] += Field::new(sources.sums(out, place), index)
            })
        })?;
    }
    Ok(())
}

/// For each of the sources, its own waves at its own points: regular ones inside it, or outgoing ones
/// in the layer round it. The radial functions of a complex argument are delicate and take only O(L) a
/// point, so the host makes them.
fn add_centred<F: Real>(
    sources: &Sources<F>,
    scene: &Scene,
    waves: Waves,
    points: &[[f64; 3]],
    chosen: &[(usize, &[usize])],
    fields: &mut [Field],
) -> Result<()> {
    let (device, lanes, order) = (sources.centres.device(), sources.lanes, sources.order);
    let width = RADIAL_VALUES * order;
    let of_source = |source: usize| {
        chosen[source]
            .1
            .chunks(lanes)
            .map(move |numbers| (source, numbers))
    };
    let all_tiles = Vec::from_iter((0..chosen.len()).flat_map(of_source));
    let medium = |source: usize| {
        let surface = scene.surface(chosen[source].0);
        match waves {
            Waves::Regular => (&surface.inside, surface.indices[1] * scene.host),
            Waves::Outgoing => (&surface.outside, surface.indices[0] * scene.host),
        }
    };
    for tiles in all_tiles.chunks(points_at_once::<F>(device, (width + 4).max(12) * lanes)) {
        let fill = |&(source, numbers): &(usize, &[usize])| {
            let body = &scene.cluster.spheres[chosen[source].0];
            let direction =
                |&number: &usize| Frame::along(difference(points[number], body.centre)).values();
            let radial = |&number: &usize| {
                let functions = medium(source).0.radial(
                    waves,
                    distance(points[number], body.centre) / body.radius,
                    order,
                );
                functions
                    .into_flattened()
                    .into_iter()
                    .flat_map(|value| [value.re, value.im])
            };
            (
                basis::tiles::<F>(numbers.iter().flat_map(direction), 4, lanes),
                basis::tiles::<F>(numbers.iter().flat_map(radial), width, lanes),
            )
        };
        let (directions, radial): (Vec<_>, Vec<_>) =
            tiles.par_iter().with_min_len(16).map(fill).unzip();
        let directions = DeviceArray::from_vec(device, directions.concat())?;
        let radial = DeviceArray::from_vec(device, radial.concat())?;
        let holders =
            DeviceArray::from_vec(device, tiles.iter().map(|tile| tile.0 as u32).collect())?;
        let out = sources.output(tiles.len())?;
        launch!(
            Launch::items(tiles.len()).steps(steps(order)),
            device,
            inside::<F>[lanes](
                sources.arg(sources.variant(all_tiles.len() * lanes)),
                holders.view(),
                directions.view(),
                radial.view_as([tiles.len(), order]),
                out.view(),
            )
        )?;
        out.read(|out| {
            for (first, &(source, numbers)) in (0..).step_by(lanes).zip(tiles) {
                for (place, &number) in (first..).zip(numbers) {
                    fields[number] += Field::new(sources.sums(out, place), medium(source).1);
                }
            }
        })?;
    }
    Ok(())
}
