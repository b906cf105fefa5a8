//! Products with the coupling matrices, which are never stored.

use crate::basis::{
    norm, pack, packed_len, pairs_per_sphere, parts, push_tiles, real_dot, record, tiles, unpack,
    values_per_sphere,
};
use crate::kernels::coupling::{
    self as kernel, AdditionTheoremLaunch, Member, ScratchLaunch, SpheresLaunch,
};
use crate::kernels::radial::run_in;
use crate::kernels::scratch::{ScratchBuffer, Variant};
use crate::kernels::space::POSITION_VALUES;
use crate::limits::check_phase;
use crate::{Complex64, Mie, Scene, tables};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records, Watch};
use scicube_core::{Algorithm, Error, Limits, Result, check_count, launch};
use std::f64::consts::PI;

pub(crate) const MOST_SLICES: usize = 64;
/// On a CPU, a kernel compiled for its order is up to 1.7 times as quick at order 3, and no quicker past this.
const MOST_FIXED_ORDER: usize = 11;
/// Fewer pairs, in all solves together, take milliseconds with either kernel.
const LEAST_FIXED_PAIRS: usize = 1000;

/// Which waves are translated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waves {
    /// σWσ
    Outgoing,
    /// J
    Regular,
}

/// The constants of one order.
pub(crate) struct Tables<F: Real> {
    pub order: usize,
    /// The kernel that serves all orders gives the same bits as one for a fixed order.
    variant: Variant,
    wigner_d: DeviceArray<F>,
    axial: DeviceArray<F>,
}

impl<F: Real> Tables<F> {
    pub fn device(&self) -> &Device {
        self.wigner_d.device()
    }

    /// For so many `solves` of one cluster.
    pub fn new(device: &Device, order: usize, spheres: usize, solves: usize) -> Result<Self> {
        Mie::require::<F>(device)?;
        let pays =
            order <= MOST_FIXED_ORDER && spheres.pow(2).saturating_mul(solves) >= LEAST_FIXED_PAIRS;
        Ok(Self {
            order,
            variant: Variant::new(device.limits(), order, pays),
            wigner_d: DeviceArray::from_f64(device, tables::wigner_d_half_pi(order))?,
            axial: DeviceArray::from_f64(device, tables::axial_translation(order))?,
        })
    }
}

/// Some or all spheres of one cluster, in several scenes.
pub(crate) struct Coupler<'a, F: Real> {
    pub tables: &'a Tables<F>,
    pub spheres: usize,
    positions: DeviceArray<F>,
    wavenumbers: DeviceArray<F>,
    ratios: DeviceArray<F>,
}

/// For each member, the sums over each slice of the sources.
pub(crate) struct Partial<F: Real> {
    pub sums: DeviceArray<F>,
    pub slices: usize,
}

/// The slices that the sources are cut into, so that there are items enough for all units.
fn slices(limits: &Limits, spheres: usize, items: usize, bytes: usize) -> usize {
    let wanted = if limits.cooperative {
        limits.busy_units / 2
    } else {
        16 * limits.units
    };
    wanted
        .div_ceil(items)
        .min(spheres / 4)
        .min(MOST_SLICES)
        .min(limits.batch_len(bytes))
        .max(1)
}

impl<'a, F: Real> Coupler<'a, F> {
    pub fn new(tables: &'a Tables<F>, scenes: &[&Scene], spheres: &[usize]) -> Result<Self> {
        let (device, cluster) = (tables.device(), &scenes[0].cluster);
        let lanes = device.limits().lanes::<F>();
        let mut ratios = Vec::new();
        for scene in scenes {
            check_phase::<F>("a sphere", scene.wavenumber * cluster.reach)?;
            push_tiles(
                &mut ratios,
                spheres
                    .iter()
                    .flat_map(|&number| &scene.sphere(number).orders)
                    .map(|order| order.ratio),
                tables.order,
                lanes,
            );
        }
        // Spare lanes repeat a sphere: at the centroid they might be too close to one.
        let padded = spheres
            .iter()
            .cycle()
            .take(spheres.len().next_multiple_of(lanes));
        let positions =
            padded.flat_map(|&number| cluster.position::<F>(cluster.spheres[number].centre));
        Ok(Self {
            tables,
            spheres: spheres.len(),
            positions: DeviceArray::from_vec(device, tiles(positions, POSITION_VALUES, lanes))?,
            wavenumbers: DeviceArray::from_f64(
                device,
                scenes
                    .iter()
                    .map(|scene| scene.wavenumber * cluster.largest),
            )?,
            ratios: DeviceArray::from_vec(device, ratios)?,
        })
    }

    pub fn device(&self) -> &Device {
        self.positions.device()
    }

    pub fn lanes(&self) -> usize {
        self.device().limits().lanes::<F>()
    }

    pub fn tiles(&self) -> usize {
        self.spheres.div_ceil(self.lanes())
    }

    /// The shape in which a kernel sees these vectors: (place, tile, slot).
    pub fn shape_of(&self, vectors: &DeviceArray<F>) -> [usize; 3] {
        [
            vectors.len() / self.values(),
            self.tiles(),
            pairs_per_sphere(self.tables.order),
        ]
    }

    /// The real values of one vector on the device.
    pub fn values(&self) -> usize {
        self.tiles() * self.lanes() * values_per_sphere(self.tables.order)
    }

    /// Packed vectors, each scaled to a norm of 1, and their norms.
    pub fn upload(&self, vectors: &[Vec<Complex64>]) -> Result<(DeviceArray<F>, Vec<f64>)> {
        let mut values = Vec::with_capacity(vectors.len() * self.values());
        let norms = Vec::from_iter(vectors.iter().map(|vector| norm(vector)));
        for (vector, &norm) in vectors.iter().zip(&norms) {
            push_tiles(
                &mut values,
                parts(vector, norm),
                values_per_sphere(self.tables.order),
                self.lanes(),
            );
        }
        Ok((DeviceArray::from_vec(self.device(), values)?, norms))
    }

    /// The sum of the vectors in `values`, times `scale`.
    pub fn add_up(&self, values: &[F], scale: f64) -> Vec<Complex64> {
        let per_sphere = packed_len(self.tables.order);
        let mut sum = vec![Complex64::ZERO; self.spheres * per_sphere];
        for vector in values.chunks_exact(self.values()) {
            for (sphere, sum) in sum.chunks_exact_mut(per_sphere).enumerate() {
                sum.iter_mut()
                    .zip(record(vector, sphere, per_sphere, self.lanes()))
                    .for_each(|(sum, value)| *sum += value * scale);
            }
        }
        sum
    }

    /// The products with each member's vector in `input`.
    pub fn launch(
        &self,
        members: &Records<Member>,
        input: &DeviceArray<F>,
        waves: Waves,
        watch: &Watch,
    ) -> Result<Partial<F>> {
        let Tables {
            order,
            variant,
            wigner_d,
            axial,
        } = self.tables;
        let device = self.device();
        let count = members.len();
        let shape @ [_, tiles, pairs] = self.shape_of(input);
        let slice_bytes = count * self.values() * size_of::<F>();
        let slices = slices(device.limits(), self.spheres, count * tiles, slice_bytes);
        let sums = DeviceArray::<F>::uninit(device, count * slices * self.values())?;
        let work = ScratchBuffer::<F>::new(device, *variant, count * slices * tiles)?;
        let moved = ScratchBuffer::<F>::new(device, *variant, count * slices * tiles)?;
        let is_regular = u32::from(waves == Waves::Regular);
        let items = Launch::grid([count, slices, tiles])
            .steps(2 * pairs)
            .long_loop(self.spheres.div_ceil(slices), kernel::steps(*order))
            .watch(watch);
        launch!(
            items,
            device,
            kernel::couple::<F>[self.lanes()](
                SpheresLaunch::new(
                    self.spheres,
                    self.positions.view(),
                    self.wavenumbers.arg(),
                    self.ratios.view_as([self.wavenumbers.len(), tiles, *order]),
                ),
                AdditionTheoremLaunch::new(
                    wigner_d.view(),
                    axial.view(),
                    *order,
                    run_in(*order),
                    is_regular,
                    *variant
                ),
                members.view(),
                input.view_as(shape),
                sums.view_as([count, slices, tiles, pairs]),
                ScratchLaunch::new(work.view(), moved.view()),
            )
        )?;
        Ok(Partial { sums, slices })
    }

    /// The products with packed vectors on the host, each in its scene.
    pub fn products(
        &self,
        vectors: &[Vec<Complex64>],
        scenes: &[usize],
        waves: Waves,
    ) -> Result<Vec<Vec<Complex64>>> {
        let members = (0..)
            .zip(scenes)
            .map(|(place, &scene)| Member { place, scene });
        let members = Records::new(self.device(), &Vec::from_iter(members))?;
        let (input, norms) = self.upload(vectors)?;
        let Partial { sums, slices } = self.launch(&members, &input, waves, &Watch::default())?;
        sums.read(|sums| {
            sums.chunks_exact(slices * self.values())
                .zip(norms)
                .map(|(own, norm)| self.add_up(own, norm))
                .collect()
        })
    }
}

fn product<F: Real>(
    device: &Device,
    scene: &Scene,
    packed: Vec<Complex64>,
    waves: Waves,
) -> Result<Vec<Complex64>> {
    check_count(
        "the order",
        scene.order,
        1..=crate::limits::MOST_CLUSTER_ORDER,
    )?;
    let tables = Tables::<F>::new(device, scene.order, scene.cluster.len(), 1)?;
    let coupler = Coupler::new(&tables, &[scene], &Vec::from_iter(0..scene.cluster.len()))?;
    Ok(coupler.products(&[packed], &[0], waves)?.remove(0))
}

/// W·x: the regular waves about each sphere that the outgoing waves `x` of all the others make.
/// See [`Scene`] for the order of the coefficients.
pub fn coupling<F: Real>(
    device: &Device,
    scene: &Scene,
    x: &[Complex64],
) -> Result<Vec<Complex64>> {
    scene.check_len(x)?;
    let unbalance = |packed: &[Complex64]| {
        scene.map(packed, |order, pair| pair.map(|value| value / order.sigma))
    };
    let found = unbalance(&product::<F>(
        device,
        scene,
        unbalance(&pack(x, scene.order)),
        Waves::Outgoing,
    )?);
    if !found.iter().all(|value| value.is_finite()) {
        return Err(Error::input(
            "W·x overflows: the order is too high for spheres this small",
        ));
    }
    Ok(unpack(&found, scene.order))
}

/// J·x: as [`coupling`], for regular waves `x`, and with each sphere's own included.
pub fn regular_coupling<F: Real>(
    device: &Device,
    scene: &Scene,
    x: &[Complex64],
) -> Result<Vec<Complex64>> {
    scene.check_len(x)?;
    Ok(unpack(
        &product::<F>(device, scene, pack(x, scene.order), Waves::Regular)?,
        scene.order,
    ))
}

/// (π/k²)·Re(fᴴ·J·f): the power in the outgoing waves `f`, over the intensity of a unit plane wave.
pub fn scattering_cross_section<F: Real>(
    device: &Device,
    scene: &Scene,
    f: &[Complex64],
) -> Result<f64> {
    Ok(PI / scene.wavenumber.powi(2) * real_dot(f, &regular_coupling::<F>(device, scene, f)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Optics;
    use scicube_core::testing::{self, gpus};
    use scicube_core::{DeviceKind, Precision};

    #[test]
    fn the_kernel_for_any_order_gives_the_same_bits() {
        let Some(device) = testing::device(DeviceKind::Cpu, Precision::F64) else {
            return;
        };
        let optics = Optics::new(600.0, 1.0, vec![Complex64::new(1.5, 0.1)]);
        for order in [1, 5] {
            let scene = Scene::new(&crate::sample::packing(5, 50.0, 0), &optics, order).unwrap();
            let vector = (0..5 * packed_len(order)).map(|k| Complex64::cis(k as f64));
            let vectors = [Vec::from_iter(vector)];
            let [any, fixed] = [1, LEAST_FIXED_PAIRS].map(|solves| {
                let tables = Tables::<f64>::new(&device, order, 5, solves).unwrap();
                assert_eq!(tables.variant.fixed_order.is_some(), solves > 1);
                let coupler = Coupler::new(&tables, &[&scene], &[0, 1, 2, 3, 4]).unwrap();
                [Waves::Outgoing, Waves::Regular]
                    .map(|waves| coupler.products(&vectors, &[0], waves).unwrap())
            });
            assert_eq!(any, fixed);
        }
    }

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
