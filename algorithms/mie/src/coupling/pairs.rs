//! The coupling among many spheres of one order, whose translations are worked out as they are needed.

use super::octree::Octree;
use super::vectors::{Members, Vectors};
use super::{Options, Scaling};
use crate::basis::{pairs_per_sphere, push_tiles, tiles};
use crate::kernels::pairs::{self as kernel, AdditionTheoremLaunch, ScratchLaunch, SpheresLaunch};
use crate::kernels::quad::QUAD;
use crate::kernels::radial::run_in;
use crate::kernels::scratch::{ScratchBuffer, Variant};
use crate::kernels::space::POSITION_VALUES;
use crate::layout::Expansion;
use crate::limits::MOST_PAIR_ORDER;
use crate::riccati::Waves;
use crate::{Scene, tables};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Watch};
use scicube_core::{Error, Limits, Result, launch};

pub(crate) const MOST_SLICES: usize = 64;
/// On a CPU, a kernel compiled for its order is up to 1.7 times as quick at order 3, and no quicker past this.
const MOST_FIXED_ORDER: usize = 11;
/// Fewer pairs, in all solves together, take milliseconds with either kernel.
const LEAST_FIXED_PAIRS: usize = 1000;
/// Im(k)·a, past which σ leaves the range of f32.
const MOST_ATTENUATION: f64 = 30.0;

/// The time of one pair and two waves, in the multiply-adds of a link that take as long.
pub(crate) fn operations(order: usize) -> f64 {
    let size = order as f64 + 1.0;
    size.powi(3) * (6.0 + 0.25 * size)
}

/// Whether a device's units can take a pair of this order.
pub(crate) fn serves(limits: &Limits, order: usize) -> bool {
    order <= MOST_PAIR_ORDER
        && kernel::steps(order) + 2 * pairs_per_sphere(order) <= limits.steps_per_unit
}

pub(crate) struct Pairs<F: Real> {
    order: usize,
    /// The kernel that serves all orders gives the same bits as one for a fixed order.
    variant: Variant,
    waves: Waves,
    wigner_d: DeviceArray<F>,
    axial: DeviceArray<F>,
    sites: DeviceArray<F>,
    reach_square: F,
    neighbours: DeviceArray<u32>,
    most_neighbours: usize,
    /// Of one product with one wave.
    operations: f64,
    starts: DeviceArray<u32>,
    scenes: usize,
    wavenumbers: DeviceArray<F>,
    ratios: DeviceArray<F>,
}

/// The slices that the sources are cut into, so that there are items enough for all units.
fn slices(limits: &Limits, sources: usize, items: usize, bytes: usize) -> usize {
    let wanted = if limits.cooperative {
        limits.busy_units / 2
    } else {
        16 * limits.units
    };
    wanted
        .div_ceil(items)
        .min(sources / 4)
        .min(MOST_SLICES)
        .min(limits.batch_len(bytes))
        .max(1)
}

/// The kernel's list of each tile's sources, and the longest: all spheres, or the near ones of a tree.
fn neighbours(spheres: usize, lanes: usize, tree: Option<&Octree>) -> (Vec<u32>, usize) {
    let tiles = spheres.div_ceil(lanes);
    let Some(tree) = tree else {
        let all = [2 * tiles as u32, (2 * tiles + spheres) as u32].repeat(tiles);
        return (all.into_iter().chain(0..spheres as u32).collect(), spheres);
    };
    let (mut list, mut most) = (vec![0; 2 * tiles], 0);
    for tile in 0..tiles {
        let start = list.len();
        list.extend(
            tree.near(tile * lanes..spheres.min((tile + 1) * lanes))
                .map(|sphere| sphere as u32),
        );
        (list[2 * tile], list[2 * tile + 1]) = (start as u32, list.len() as u32);
        most = most.max(list.len() - start);
    }
    (list, most)
}

impl<F: Real> Pairs<F> {
    /// With a `tree`, whose order the spheres have, only near pairs are coupled.
    pub fn new(
        device: &Device,
        scenes: &[&Scene],
        spheres: &[Expansion],
        tree: Option<&Octree>,
        options: &Options,
    ) -> Result<Self> {
        let (cluster, order) = (&scenes[0].cluster, spheres[0].order);
        let lanes = device.limits().lanes::<F>();
        let (mut ratios, mut wavenumbers) = (Vec::new(), Vec::new());
        for scene in scenes {
            let mut own = Vec::with_capacity(spheres.len() * order);
            let unit = options.ln_unit(scene);
            for sphere in spheres {
                let side = &scene.surface(sphere.sphere).outside;
                if side.argument.im > MOST_ATTENUATION {
                    return Err(Error::input(format!(
                        "sphere {}, counting from 0, is one of many in a medium that dims light by over e^{MOST_ATTENUATION} across its radius, which is not supported",
                        sphere.sphere
                    )));
                }
                let first = own.len();
                own.extend(side.ratios().take(order));
                own[first] *= (side.argument.im - unit).exp();
            }
            if options.scaling == Scaling::None {
                own.fill(1.0);
            }
            push_tiles(&mut ratios, own, order, lanes);
            let wavenumber = scene.wavenumber_round(spheres[0].sphere) * cluster.largest;
            let size = wavenumber.norm();
            wavenumbers.extend([size, wavenumber.re / size, wavenumber.im / size]);
        }
        // Spare lanes repeat a sphere: at the centroid they might be too close to one.
        let padded = (0..spheres.len())
            .cycle()
            .take(spheres.len().next_multiple_of(lanes));
        let sites = padded.flat_map(|number| {
            let centre = cluster.position::<F>(cluster.spheres[spheres[number].sphere].centre);
            let cell = tree.map_or([0; 3], |tree| tree.cell_of(number));
            centre.into_iter().chain(cell.map(f64::from))
        });
        let (neighbours, most_neighbours) = neighbours(spheres.len(), lanes, tree);
        let sources = |tile: usize| f64::from(neighbours[2 * tile + 1] - neighbours[2 * tile]);
        let pairs: f64 = (0..spheres.len())
            .map(|sphere| sources(sphere / lanes))
            .sum();
        let pays = order <= MOST_FIXED_ORDER
            && spheres.len().pow(2).saturating_mul(options.solves) >= LEAST_FIXED_PAIRS;
        Ok(Self {
            order,
            variant: Variant::new(
                device.limits(),
                order,
                if pays { order } else { MOST_PAIR_ORDER },
            ),
            waves: options.waves,
            wigner_d: DeviceArray::from_f64(device, tables::wigner_d_half_pi(order))?,
            axial: DeviceArray::from_f64(device, tables::axial_translation(order))?,
            sites: DeviceArray::from_vec(device, tiles(sites, POSITION_VALUES + 3, lanes))?,
            reach_square: F::narrow(tree.map_or(1, |tree| tree.reach_square).into()),
            neighbours: DeviceArray::from_vec(device, neighbours)?,
            most_neighbours,
            operations: pairs * kernel::operations(order) as f64,
            starts: DeviceArray::from_vec(
                device,
                spheres.iter().map(|sphere| sphere.start as u32).collect(),
            )?,
            scenes: scenes.len(),
            wavenumbers: DeviceArray::from_f64(device, wavenumbers)?,
            ratios: DeviceArray::from_vec(device, ratios)?,
        })
    }

    /// As [`Links::add`](super::links::Links::add).
    pub fn add(
        &self,
        members: &Members,
        input: &Vectors<F>,
        output: &Vectors<F>,
        watch: &Watch,
    ) -> Result<()> {
        let Self { order, variant, .. } = *self;
        let (device, waves) = (self.sites.device(), input.lanes / QUAD);
        let (lanes, spheres) = (device.limits().lanes::<F>(), self.starts.len());
        let (count, tiles, pairs) = (
            members.len() * waves,
            spheres.div_ceil(lanes),
            pairs_per_sphere(order),
        );
        let values = count * tiles * pairs * QUAD * lanes;
        let slices = slices(
            device.limits(),
            self.most_neighbours,
            count * tiles,
            values * size_of::<F>(),
        );
        let sums = DeviceArray::<F>::uninit(device, slices * values)?;
        let work = ScratchBuffer::<F>::new(device, variant, count * slices * tiles)?;
        let moved = ScratchBuffer::<F>::new(device, variant, count * slices * tiles)?;
        let items = Launch::grid([count, slices, tiles])
            .steps(2 * pairs)
            .long_loop(self.most_neighbours.div_ceil(slices), kernel::steps(order))
            .operations::<F>(count as f64 * self.operations)
            .watch(watch);
        launch!(
            items,
            device,
            kernel::couple::<F>[lanes](
                SpheresLaunch::new(
                    self.sites.view(),
                    self.reach_square,
                    self.neighbours.view(),
                    self.starts.view(),
                    self.wavenumbers.view(),
                    self.ratios.view_as([self.scenes, tiles, order]),
                ),
                AdditionTheoremLaunch::new(
                    self.wigner_d.view(),
                    self.axial.view(),
                    order,
                    run_in(order),
                    u32::from(self.waves == Waves::Regular),
                    variant
                ),
                members.records.view(),
                input.array.view_as([input.shape[0], input.shape[1], waves]),
                sums.view_as([count, slices, tiles, pairs]),
                ScratchLaunch::new(work.view(), moved.view()),
            )
        )?;
        launch!(
            Launch::grid([members.len(), spheres, pairs]).steps(slices),
            device,
            kernel::add_slices::<F>[input.lanes](
                sums.view_as([count, slices, tiles * pairs * QUAD, lanes]),
                self.starts.view(),
                pairs,
                output.view(),
            )
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use scicube_core::testing::gpus;

    #[test]
    fn slices_fill_a_gpu_within_its_memory() {
        for ((name, limits), want) in gpus().into_iter().zip([[64, 14], [21, 3], [33, 4]]) {
            let of = |spheres: usize, solves: usize| {
                slices(&limits, spheres, spheres * solves, spheres * solves * 288)
            };
            assert_eq!([of(500, 2), of(10_000, 1)], want, "{name}");
            assert_eq!(of(1_000_000, 1), 1, "{name}");
        }
    }
}
