//! E and H at points among the spheres and inside them.

use super::Sources;
use crate::basis::{self, packed_len, tiles};
use crate::cluster::{difference, distance};
use crate::kernels::fields::{inside, outside};
use crate::kernels::space::POSITION_VALUES;
use crate::kernels::waves::RADIAL_VALUES;
use crate::light::Frame;
use crate::limits::check_phase;
use crate::{Complex64, Mie, Scene, Solution};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Watch};
use scicube_core::{Algorithm, Error, Result, launch};
use serde::{Deserialize, Serialize};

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

/// The field at each point. Outside, it is the sum of every sphere's outgoing waves. Inside a
/// sphere, it is that sphere's regular waves alone. A point on a surface counts as outside.
pub fn near_field<F: Real>(
    device: &Device,
    solution: &Solution,
    points: &[[f64; 3]],
    part: Part,
    watch: &Watch,
) -> Result<Vec<Field>> {
    Mie::require::<F>(device)?;
    let device = &device.cancelled_by(watch);
    let (scene, amplitudes) = (&*solution.scene, solution.amplitudes()?);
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
    let holders = points.par_chunks(1024).map(|run| {
        device.check_cancelled()?;
        Ok(Vec::from_iter(
            run.iter().map(|&point| scene.cluster.enclosing(point)),
        ))
    });
    let holders = holders.collect::<Result<Vec<_>>>()?.concat();
    let mut fields = vec![Field::default(); points.len()];

    let outer = Vec::from_iter(
        (0..points.len()).filter(|&number| holders[number].is_none() && part != Part::Internal),
    );
    add_outside::<F>(
        device,
        scene,
        &amplitudes.scattered,
        points,
        &outer,
        &mut fields,
        watch,
    )?;
    let [e, h] = solution.wave.fields();
    for &number in outer.iter().filter(|_| part == Part::Total) {
        let field = &mut fields[number];
        let phase = solution.wave.phase(scene.wavenumber, points[number]);
        for axis in 0..3 {
            field.e[axis] += e[axis] * phase;
            field.h[axis] += h[axis] * phase * scene.host;
        }
    }

    let mut inner = Vec::from_iter(holders.iter().enumerate().filter_map(|(number, holder)| {
        Some((holder.filter(|_| part != Part::Scattered)?, number))
    }));
    inner.sort_unstable();
    add_inside::<F>(
        device,
        scene,
        &scene.times(&amplitudes.exciting, |order| order.internal),
        points,
        &inner,
        &mut fields,
    )?;
    Ok(fields)
}

fn steps(scene: &Scene) -> usize {
    packed_len(scene.order) / 4 + 4 * scene.order
}

fn add_outside<F: Real>(
    device: &Device,
    scene: &Scene,
    packed: &[Complex64],
    points: &[[f64; 3]],
    chosen: &[usize],
    fields: &mut [Field],
    watch: &Watch,
) -> Result<()> {
    let (sources, cluster) = (Sources::<F>::new(device, scene, packed)?, &scene.cluster);
    let lanes = sources.lanes;
    let at_once = points_at_once::<F>(device, 16);
    let ratios = (0..cluster.len())
        .flat_map(|number| &scene.sphere(number).orders)
        .map(|order| order.ratio);
    let ratios = DeviceArray::<F>::from_vec(device, tiles(ratios, scene.order, lanes))?;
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
        let work = Launch::items(items).long_loop(cluster.len(), steps(scene));
        launch!(
            work.watch(&watch.stage(done(0), done(numbers.len()))),
            device,
            outside::<F>[lanes](
                sources.arg(sources.variant(true)),
                ratios.view_as([sources.tiles(), scene.order]),
                positions.view(),
                out.view(),
            )
        )?;
        out.read(|out| {
            numbers.iter().enumerate().for_each(|(place, &number)| {
                fields[number] = Field::new(sources.sums(out, place), scene.host.into())
            })
        })?;
    }
    Ok(())
}

/// `chosen` pairs spheres with the points that they hold, in order. The radial functions of a
/// complex argument are delicate and take only O(L) a point, so the host makes them.
fn add_inside<F: Real>(
    device: &Device,
    scene: &Scene,
    packed: &[Complex64],
    points: &[[f64; 3]],
    chosen: &[(usize, usize)],
    fields: &mut [Field],
) -> Result<()> {
    let sources = Sources::<F>::new(device, scene, packed)?;
    let lanes = sources.lanes;
    let width = RADIAL_VALUES * scene.order;
    let all_tiles = Vec::from_iter(
        chosen
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|own| own.chunks(lanes)),
    );
    for tiles in all_tiles.chunks(points_at_once::<F>(device, (width + 4).max(12) * lanes)) {
        let direction = |&(sphere, number): &(usize, usize)| {
            Frame::along(difference(
                points[number],
                scene.cluster.spheres[sphere].centre,
            ))
            .values()
        };
        let radial = |&(sphere, number): &(usize, usize)| {
            let body = &scene.cluster.spheres[sphere];
            let depth = distance(points[number], body.centre) / body.radius;
            (scene.sphere(sphere).inner_radial(depth)).flat_map(|value| [value.re, value.im])
        };
        let fill = |tile: &&[(usize, usize)]| {
            let directions = basis::tiles::<F>(tile.iter().flat_map(direction), 4, lanes);
            (
                directions,
                basis::tiles::<F>(tile.iter().flat_map(radial), width, lanes),
            )
        };
        let (directions, radial): (Vec<_>, Vec<_>) =
            tiles.par_iter().with_min_len(16).map(fill).unzip();
        let directions = DeviceArray::from_vec(device, directions.concat())?;
        let radial = DeviceArray::from_vec(device, radial.concat())?;
        let holders =
            DeviceArray::from_vec(device, tiles.iter().map(|tile| tile[0].0 as u32).collect())?;
        let out = sources.output(tiles.len())?;
        launch!(
            Launch::items(tiles.len()).steps(steps(scene)),
            device,
            inside::<F>[lanes](
                sources.arg(sources.variant(true)),
                holders.view(),
                directions.view(),
                radial.view_as([tiles.len(), scene.order]),
                out.view(),
            )
        )?;
        out.read(|out| {
            for (first, tile) in (0..).step_by(lanes).zip(tiles) {
                for (place, &(sphere, number)) in (first..).zip(*tile) {
                    fields[number] = Field::new(
                        sources.sums(out, place),
                        scene.sphere(sphere).index * scene.host,
                    );
                }
            }
        })?;
    }
    Ok(())
}
