//! Fields from a solution.

mod axisymmetric;
mod far;
mod near;
mod rings;
mod stokes;

pub use far::{far_field, far_field_cartesian};
pub use near::{Field, Part, near_field};
pub(crate) use rings::on_rings;
pub use stokes::{Stokes, stokes};

use crate::basis::{
    mix, norm, packed_len, pairs_per_sphere, parts, record, tiles, values_per_sphere,
};
use crate::kernels::fields::SourcesLaunch;
use crate::kernels::scratch::Variant;
use crate::kernels::space::POSITION_VALUES;
use crate::limits::MOST_ORDER;
use crate::{Complex64, Scene, tables};
use scicube_core::prelude::Size;
use scicube_core::{Device, DeviceArray, Real, Result};
use std::collections::BTreeMap;

/// On a CPU, a kernel is compiled for an order up to this, and for so many sums over a sphere's waves or more.
const MOST_FIXED_ORDER: usize = 11;
const LEAST_FIXED_SUMS: usize = 100_000;

/// These spheres, in a list for each order.
fn by_order(
    spheres: impl IntoIterator<Item = usize>,
    order: impl Fn(usize) -> usize,
) -> BTreeMap<usize, Vec<usize>> {
    let mut lists = BTreeMap::<usize, Vec<usize>>::new();
    spheres
        .into_iter()
        .for_each(|sphere| lists.entry(order(sphere)).or_default().push(sphere));
    lists
}

/// What every field kernel reads of some spheres of one order.
struct Sources<F: Real> {
    centres: DeviceArray<F>,
    wavenumber: F,
    order: usize,
    coefficients: DeviceArray<F>,
    legendre: DeviceArray<F>,
    /// What the coefficients were divided by.
    scale: f64,
    lanes: usize,
}

impl<F: Real> Sources<F> {
    /// `all` has the packed waves of every sphere in the scene.
    fn new(
        device: &Device,
        scene: &Scene,
        spheres: &[usize],
        order: usize,
        all: &[Complex64],
    ) -> Result<Self> {
        let packed = &Vec::from_iter(
            spheres
                .iter()
                .flat_map(|&sphere| &all[scene.range(sphere)][..packed_len(order)])
                .copied(),
        );
        let (cluster, lanes, scale) = (&scene.cluster, device.limits().lanes::<F>(), norm(packed));
        let centres = spheres
            .iter()
            .flat_map(|&sphere| cluster.position::<F>(cluster.spheres[sphere].centre));
        Ok(Self {
            centres: DeviceArray::from_vec(device, tiles(centres, POSITION_VALUES, lanes))?,
            wavenumber: F::narrow(scene.wavenumber_round(spheres[0]).re * cluster.largest),
            order,
            coefficients: DeviceArray::from_vec(
                device,
                tiles(parts(packed, scale), values_per_sphere(order), lanes),
            )?,
            legendre: DeviceArray::from_f64(device, tables::legendre(order))?,
            scale,
            lanes,
        })
    }

    /// For so many sums over a sphere's waves.
    fn variant(&self, sums: usize) -> Variant {
        let pays = self.order <= MOST_FIXED_ORDER && sums >= LEAST_FIXED_SUMS;
        Variant::new(
            self.centres.device().limits(),
            self.order,
            if pays { self.order } else { MOST_ORDER },
        )
    }

    fn tiles(&self) -> usize {
        self.centres.len() / POSITION_VALUES / self.lanes
    }

    fn arg<N: Size>(&self, variant: Variant) -> SourcesLaunch<F, N> {
        let shape = [self.tiles(), pairs_per_sphere(self.order)];
        SourcesLaunch::new(
            self.centres.view(),
            self.coefficients.view_as(shape),
            self.legendre.view(),
            self.wavenumber,
            self.order,
            variant,
        )
    }

    fn output(&self, tiles: usize) -> Result<DeviceArray<F>> {
        DeviceArray::uninit(self.centres.device(), tiles * 12 * self.lanes)
    }

    /// For each component of one point, Σ f·(M or N), and the same with M and N exchanged.
    fn sums(&self, out: &[F], point: usize) -> [[Complex64; 2]; 3] {
        let mut values = record(out, point, 6, self.lanes);
        [(); 3].map(|()| mix([(); 2].map(|()| values.next().unwrap_or_default() * self.scale)))
    }
}
