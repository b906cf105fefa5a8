//! A cluster at one wavelength.

use crate::basis::{modes, orders, pack, packed_len, unpack};
use crate::cluster::{Cluster, distance};
use crate::light::Wave;
use crate::limits::{MOST_ORDER, MOST_UNKNOWNS, check_index, check_size_parameter};
use crate::pattern::degree;
use crate::surface::{Degree, Surface};
use crate::{Complex64, Sphere};
use rayon::prelude::*;
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

/// Waves whose σ is under 10⁻¹³ of the dipole's do not radiate.
const LN_FAINTEST_WAVE: f64 = -30.0;

/// The refractive indices at one wavelength.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optics {
    /// In vacuum.
    pub wavelength: f64,
    /// The index of the lossless medium round the spheres.
    pub host: f64,
    /// n + ik of each material, not relative to the host. k ≥ 0 absorbs.
    pub indices: Vec<Complex64>,
}

impl Optics {
    /// A host's n, unless its k is over 5·10⁻⁵ of that: less dims light by under 1% in 15 wavelengths.
    pub fn lossless(host: Complex64) -> Option<f64> {
        (host.im.abs() <= 5e-5 * host.re.abs() || host.re.is_nan()).then_some(host.re)
    }

    /// The indices at a wavelength.
    pub fn new(wavelength: f64, host: f64, indices: Vec<Complex64>) -> Self {
        Self {
            wavelength,
            host,
            indices,
        }
    }

    pub(crate) fn wavenumber(&self) -> f64 {
        TAU * self.host / self.wavelength
    }

    pub(crate) fn check(&self, cluster: &Cluster) -> Result<()> {
        check_positive("a wavelength", self.wavelength)?;
        check_positive("the host's index", self.host)?;
        cluster.kinds.iter().try_for_each(|kind| {
            let (radius, material) = (kind.radius, kind.material);
            let index = self.indices.get(material).ok_or_else(|| {
                Error::input(format!(
                    "a sphere is of material {material}, counting from 0, but only {} are given",
                    self.indices.len()
                ))
            })?;
            check_index(
                &format!(
                    "the index of material {material} at wavelength {}",
                    self.wavelength
                ),
                *index,
            )?;
            check_size_parameter(self.wavenumber() * radius, index.norm() / self.host)
        })
    }
}

/// Spheres at one wavelength, with their Mie coefficients.
///
/// With L for the highest [`order`](Scene::order), each sphere has 2L(L + 2) coefficients, which are 0
/// past its own order, and the spheres follow each other. That of the wave (t, l, m), with t = 0 for
/// magnetic and 1 for electric, is number t·L(L + 2) + l(l + 1) + m − 1. Time goes as e^(−iωt), and the
/// waves are normalised as in CELES and YASF. A sphere's waves have the wavenumber of the medium round it.
#[derive(Debug)]
pub struct Scene {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) orders: Arc<[usize]>,
    /// Where each sphere's packed coefficients start among all, and then where they end.
    starts: Vec<usize>,
    /// In the host.
    pub(crate) wavenumber: f64,
    pub(crate) host: f64,
    /// Among the outermost spheres.
    pub(crate) ln_largest_sigma: f64,
    kinds: Vec<Surface>,
}

impl Scene {
    /// Checks the spheres and the indices, and gives all spheres one order.
    pub fn new(spheres: &[Sphere], optics: &Optics, order: usize) -> Result<Self> {
        let cluster = Arc::new(Cluster::new(spheres, || Ok(()))?);
        optics.check(&cluster)?;
        let orders = vec![order; cluster.len()].into();
        check_orders(&orders)?;
        Ok(Self::of(&cluster, optics, &orders))
    }

    /// The optics and the orders have been checked. Concentric layers have one order.
    pub(crate) fn of(cluster: &Arc<Cluster>, optics: &Optics, orders: &Arc<[usize]>) -> Self {
        let wavenumber = optics.wavenumber();
        let (mut of_kind, mut starts) = (vec![0; cluster.kinds.len()], vec![0]);
        for (&kind, &order) in cluster.kind_of.iter().zip(orders.iter()) {
            of_kind[kind] = order.max(of_kind[kind]);
            starts.push(starts[starts.len() - 1] + packed_len(order));
        }
        let mut kinds = Vec::with_capacity(of_kind.len());
        for (kind, order) in cluster.kinds.iter().zip(of_kind) {
            let index = |material: Option<usize>| {
                material.map_or(Complex64::ONE, |own| optics.indices[own] / optics.host)
            };
            let indices = [kind.surroundings, Some(kind.material)].map(index);
            kinds.push(Surface::new(
                wavenumber * kind.radius,
                indices,
                order,
                kind.core.map(|core| &kinds[core]),
            ));
        }
        let outer = cluster
            .outermost
            .iter()
            .map(|&sphere| &kinds[cluster.kind_of[sphere]]);
        Self {
            ln_largest_sigma: outer
                .flat_map(|own| own.outside.ln_sigmas.iter().copied())
                .fold(f64::MIN, f64::max),
            cluster: cluster.clone(),
            orders: orders.clone(),
            starts,
            wavenumber,
            host: optics.host,
            kinds,
        }
    }

    /// The highest order of any sphere.
    pub fn order(&self) -> usize {
        self.orders.iter().copied().max().unwrap_or(0)
    }

    /// The order that a sphere has far away. Its higher waves reach only its neighbours.
    pub(crate) fn radiating_order(&self, sphere: usize) -> usize {
        let ln_sigmas = &self.surface(sphere).outside.ln_sigmas[..self.orders[sphere]];
        1 + ln_sigmas
            .iter()
            .rposition(|ln| ln - ln_sigmas[0] > LN_FAINTEST_WAVE)
            .unwrap_or(0)
    }

    /// The highest spherical harmonic in the far field about the centroid.
    pub(crate) fn far_degree(&self) -> Result<usize> {
        let cluster = &self.cluster;
        cluster.outermost.iter().try_fold(0, |highest, &sphere| {
            let reach =
                self.wavenumber * distance(cluster.spheres[sphere].centre, cluster.centroid);
            Ok(degree(reach, self.radiating_order(sphere))?.max(highest))
        })
    }

    pub(crate) fn surface(&self, sphere: usize) -> &Surface {
        &self.kinds[self.cluster.kind_of[sphere]]
    }

    /// A sphere's surface, and then those of its inner layers.
    pub(crate) fn layers(&self, sphere: usize) -> Vec<&Surface> {
        self.cluster
            .layers(sphere)
            .map(|layer| self.surface(layer))
            .collect()
    }

    pub(crate) fn wavenumber_round(&self, sphere: usize) -> Complex64 {
        self.wavenumber * self.surface(sphere).indices[0]
    }

    /// A sphere's packed coefficients among those of all.
    pub(crate) fn range(&self, sphere: usize) -> Range<usize> {
        self.starts[sphere]..self.starts[sphere + 1]
    }

    pub(crate) fn zeros(&self) -> Vec<Complex64> {
        vec![Complex64::ZERO; self.starts[self.cluster.len()]]
    }

    /// Whether these are standard coefficients of spheres that are all in the host and of one order.
    pub(crate) fn check_uniform(&self, coefficients: &[Complex64]) -> Result<()> {
        let order = self.order();
        check_orders(&self.orders)?;
        if self.cluster.outermost.len() < self.cluster.len()
            || self.orders.iter().any(|&own| own < order)
        {
            return Err(Error::input(
                "the scene's spheres must have one order, and none may hold another",
            ));
        }
        let wanted = self.cluster.len() * modes(order);
        if coefficients.len() != wanted || !coefficients.iter().all(|value| value.is_finite()) {
            return Err(Error::input(format!(
                "the scene needs {wanted} finite coefficients, and {} were given",
                coefficients.len()
            )));
        }
        Ok(())
    }

    /// Changes each pair of helicities in the packed coefficients of all spheres, given its degree.
    pub(crate) fn map(
        &self,
        packed: &[Complex64],
        change: impl Fn(&Degree, [Complex64; 2]) -> [Complex64; 2],
    ) -> Vec<Complex64> {
        let mut changed = Vec::with_capacity(packed.len());
        for (sphere, &order) in self.orders.iter().enumerate() {
            let degrees = &self.surface(sphere).degrees;
            let mut pairs = packed[self.range(sphere)].as_chunks().0.iter();
            orders(order).for_each(|l| {
                changed.extend(
                    pairs
                        .next()
                        .into_iter()
                        .flat_map(|&pair| change(&degrees[l - 1], pair)),
                )
            });
        }
        changed
    }

    pub(crate) fn times_sigma(&self, packed: &[Complex64]) -> Vec<Complex64> {
        self.map(packed, |degree, pair| {
            pair.map(|value| value * degree.sigma)
        })
    }

    /// The packed coefficients of all spheres in the standard order.
    pub(crate) fn standard(&self, packed: &[Complex64]) -> Result<Vec<Complex64>> {
        let order = self.order();
        check_orders(&vec![order; self.cluster.len()].into())?;
        let of_sphere = |sphere: usize| {
            let mut own = packed[self.range(sphere)].to_vec();
            own.resize(packed_len(order), Complex64::ZERO);
            unpack(&own, order)
        };
        Ok((0..self.cluster.len()).flat_map(of_sphere).collect())
    }

    /// The wave's packed coefficients about each sphere: 0 about those inside others.
    pub(crate) fn incident(&self, wave: &Wave) -> Result<Vec<Complex64>> {
        let (spheres, mut all) = (&self.cluster.spheres, self.zeros());
        if let Some(beam) = &wave.beam {
            let of_sphere = |&sphere: &usize| {
                beam.coefficients(
                    wave,
                    self.wavenumber,
                    spheres[sphere].centre,
                    self.orders[sphere],
                )
            };
            let found = self
                .cluster
                .outermost
                .par_iter()
                .map(of_sphere)
                .collect::<Result<Vec<_>>>()?;
            for (&sphere, own) in self.cluster.outermost.iter().zip(found) {
                all[self.range(sphere)].copy_from_slice(&own);
            }
            return Ok(all);
        }
        let at_origin = pack(&wave.coefficients(self.order()), self.order());
        for &sphere in &self.cluster.outermost {
            let phase = wave.phase(self.wavenumber, spheres[sphere].centre);
            (all[self.range(sphere)].iter_mut().zip(&at_origin))
                .for_each(|(own, value)| *own = value * phase);
        }
        Ok(all)
    }
}

/// The orders of a cluster, or of any spheres whose coefficients are listed.
pub(crate) fn check_orders(orders: &Arc<[usize]>) -> Result<()> {
    orders
        .iter()
        .try_for_each(|&order| check_count("the order of a cluster", order, 1..=MOST_ORDER))?;
    check_count(
        "the number of unknowns",
        orders.iter().map(|&order| modes(order)).sum(),
        1..=MOST_UNKNOWNS,
    )
}
