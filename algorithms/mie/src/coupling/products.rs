//! Single products with W and J, for users of the library.

use super::routes::Routes;
use super::{Coupler, Options, Scaling};
use crate::basis::{pack, real_dot, unpack};
use crate::layout::Layout;
use crate::riccati::Waves;
use crate::{Complex64, Method, Mie, Scene};
use scicube_core::{Algorithm, Device, Error, Real, Result};
use std::f64::consts::PI;

fn product<F: Real>(
    device: &Device,
    scene: &Scene,
    packed: Vec<Complex64>,
    waves: Waves,
) -> Result<Vec<Complex64>> {
    let options = Options {
        waves,
        scaling: if waves == Waves::Outgoing {
            Scaling::Balanced
        } else {
            Scaling::None
        },
        method: Method::Direct,
        tolerance: 0.0,
        solves: 1,
    };
    let layout = Layout::new(scene);
    let routes = Routes::new::<F>(device, scene, &layout, &options)?;
    let coupler = Coupler::<F>::new(device, &[scene], &layout, &routes, &options)?;
    Ok(coupler.products(&[packed], &[0])?.remove(0))
}

fn packed<F: Real>(device: &Device, scene: &Scene, x: &[Complex64]) -> Result<Vec<Complex64>> {
    Mie::require::<F>(device)?;
    scene.check_uniform(x)?;
    Ok(pack(x, scene.order()))
}

/// W·x: the regular waves about each sphere that the outgoing waves `x` of all the others make.
/// See [`Scene`] for the order of the coefficients. The spheres must have one order, and none may hold another.
pub fn coupling<F: Real>(
    device: &Device,
    scene: &Scene,
    x: &[Complex64],
) -> Result<Vec<Complex64>> {
    let unbalance = |packed: &[Complex64]| {
        scene.map(packed, |degree, pair| {
            pair.map(|value| value / degree.sigma)
        })
    };
    let balanced = unbalance(&packed::<F>(device, scene, x)?);
    let found = unbalance(&product::<F>(device, scene, balanced, Waves::Outgoing)?);
    if !found.iter().all(|value| value.is_finite()) {
        return Err(Error::input(
            "W·x overflows: the order is too high for spheres this small",
        ));
    }
    Ok(unpack(&found, scene.order()))
}

/// J·x: as [`coupling`], for regular waves `x`, and with each sphere's own included.
pub fn regular_coupling<F: Real>(
    device: &Device,
    scene: &Scene,
    x: &[Complex64],
) -> Result<Vec<Complex64>> {
    let others = product::<F>(
        device,
        scene,
        packed::<F>(device, scene, x)?,
        Waves::Regular,
    )?;
    Ok(unpack(&others, scene.order())
        .iter()
        .zip(x)
        .map(|(others, own)| others + own)
        .collect())
}

/// (π/k²)·Re(fᴴ·J·f): the power in the outgoing waves `f`, over the intensity of a unit plane wave.
pub fn scattering_cross_section<F: Real>(
    device: &Device,
    scene: &Scene,
    f: &[Complex64],
) -> Result<f64> {
    Ok(PI / scene.wavenumber.powi(2) * real_dot(f, &regular_coupling::<F>(device, scene, f)?))
}
