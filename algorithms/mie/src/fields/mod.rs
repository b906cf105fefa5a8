//! Fields from a solution.

mod far;
mod near;
mod stokes;

pub(crate) use far::cartesian_amplitudes;
pub use far::{far_field, far_field_cartesian};
pub use near::{Field, Part, near_field};
pub use stokes::{Stokes, stokes};

use crate::basis::{mix, norm, pairs_per_sphere, parts, record, tiles, values_per_sphere};
use crate::kernels::fields::SourcesLaunch;
use crate::kernels::scratch::Variant;
use crate::kernels::space::POSITION_VALUES;
use crate::{Complex64, Scene, tables};
use scicube_core::prelude::Size;
use scicube_core::{Device, DeviceArray, Real, Result};

/// What every field kernel reads.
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
    fn new(device: &Device, scene: &Scene, packed: &[Complex64]) -> Result<Self> {
        let (cluster, lanes, scale) = (&scene.cluster, device.limits().lanes::<F>(), norm(packed));
        let centres = cluster
            .spheres
            .iter()
            .flat_map(|sphere| cluster.position::<F>(sphere.centre));
        Ok(Self {
            centres: DeviceArray::from_vec(device, tiles(centres, POSITION_VALUES, lanes))?,
            wavenumber: F::narrow(scene.wavenumber * cluster.largest),
            order: scene.order,
            coefficients: DeviceArray::from_vec(
                device,
                tiles(parts(packed, scale), values_per_sphere(scene.order), lanes),
            )?,
            legendre: DeviceArray::from_f64(device, tables::legendre(scene.order))?,
            scale,
            lanes,
        })
    }

    /// With `is_fixed`, a CPU's kernel too is compiled for the order.
    fn variant(&self, is_fixed: bool) -> Variant {
        Variant::new(self.centres.device().limits(), self.order, is_fixed)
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
