//! A cluster at one wavelength, and its response to one wave.

use crate::basis::{mix, modes, orders, pack, packed_len, unpack};
use crate::cluster::Cluster;
use crate::light::PlaneWave;
use crate::limits::{
    MOST_CLUSTER_ORDER, MOST_FIELD_ORDER, MOST_LONE_ORDER, MOST_UNKNOWNS, check_index,
    check_size_parameter,
};
use crate::lone::{LoneSphere, Order};
use crate::{Complex64, Sphere};
use scicube_core::{Error, Result, check_count, check_positive};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::f64::consts::TAU;
use std::sync::Arc;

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
        cluster.kinds.iter().try_for_each(|&(radius, material)| {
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

/// Spheres at one wavelength, with their Mie coefficients to one order L.
///
/// Each sphere has 2L(L + 2) coefficients, and the spheres follow each other. That of the wave
/// (t, l, m), with t = 0 for magnetic and 1 for electric, is number t·L(L + 2) + l(l + 1) + m − 1.
/// Time goes as e^(−iωt), and the waves are normalised as in CELES and YASF.
#[derive(Debug)]
pub struct Scene {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) order: usize,
    pub(crate) wavenumber: f64,
    pub(crate) host: f64,
    pub(crate) kinds: Vec<LoneSphere>,
}

impl Scene {
    /// Checks the spheres and the indices.
    pub fn new(spheres: &[Sphere], optics: &Optics, order: usize) -> Result<Self> {
        let cluster = Arc::new(Cluster::new(spheres, || Ok(()))?);
        optics.check(&cluster)?;
        check_count("the order", order, 1..=MOST_CLUSTER_ORDER)?;
        check_order(&cluster, order)?;
        Ok(Self::of(&cluster, optics, order))
    }

    /// The optics and the order have been checked.
    pub(crate) fn of(cluster: &Arc<Cluster>, optics: &Optics, order: usize) -> Self {
        let wavenumber = optics.wavenumber();
        let kind = |&(radius, material): &(f64, usize)| {
            LoneSphere::to_order(
                wavenumber * radius,
                optics.indices[material] / optics.host,
                order,
            )
        };
        Self {
            cluster: cluster.clone(),
            order,
            wavenumber,
            host: optics.host,
            kinds: cluster.kinds.iter().map(kind).collect(),
        }
    }

    pub(crate) fn sphere(&self, number: usize) -> &LoneSphere {
        &self.kinds[self.cluster.kind_of[number]]
    }

    pub(crate) fn lone(&self) -> Option<&LoneSphere> {
        (self.cluster.len() == 1).then(|| &self.kinds[0])
    }

    pub(crate) fn check_len(&self, coefficients: &[Complex64]) -> Result<()> {
        let wanted = self.cluster.len() * modes(self.order);
        if coefficients.len() != wanted || !coefficients.iter().all(|value| value.is_finite()) {
            return Err(Error::input(format!(
                "the scene needs {wanted} finite coefficients, and {} were given",
                coefficients.len()
            )));
        }
        Ok(())
    }

    /// Changes each pair of helicities in packed coefficients, given its sphere's order.
    pub(crate) fn map(
        &self,
        packed: &[Complex64],
        change: impl Fn(&Order, [Complex64; 2]) -> [Complex64; 2],
    ) -> Vec<Complex64> {
        let mut changed = Vec::with_capacity(packed.len());
        for (number, own) in packed.chunks_exact(packed_len(self.order)).enumerate() {
            let sphere = self.sphere(number);
            orders(self.order)
                .zip(own.as_chunks().0)
                .for_each(|(l, pair)| changed.extend(change(&sphere.orders[l - 1], *pair)));
        }
        changed
    }

    /// Multiplies the magnetic and the electric waves by factors of their own.
    pub(crate) fn times(
        &self,
        packed: &[Complex64],
        factors: impl Fn(&Order) -> [Complex64; 2],
    ) -> Vec<Complex64> {
        self.map(packed, |order, pair| {
            let ([magnetic, electric], factors) = (mix(pair), factors(order));
            mix([magnetic * factors[0], electric * factors[1]])
        })
    }

    pub(crate) fn times_sigma(&self, packed: &[Complex64]) -> Vec<Complex64> {
        self.map(packed, |order, pair| pair.map(|value| value * order.sigma))
    }

    /// The wave's packed coefficients about each sphere.
    pub(crate) fn incident(&self, wave: &PlaneWave) -> Vec<Complex64> {
        let at_origin = pack(&wave.coefficients(self.order), self.order);
        let shifted = |sphere: &Sphere| {
            let phase = wave.phase(self.wavenumber, sphere.centre);
            at_origin.iter().map(move |value| value * phase)
        };
        self.cluster.spheres.iter().flat_map(shifted).collect()
    }
}

pub(crate) fn check_order(cluster: &Cluster, order: usize) -> Result<()> {
    if cluster.len() == 1 {
        return check_count("the order", order, 1..=MOST_LONE_ORDER);
    }
    check_count("the order of a cluster", order, 1..=MOST_CLUSTER_ORDER)?;
    check_count(
        "the number of unknowns",
        cluster.len() * modes(order),
        1..=MOST_UNKNOWNS,
    )
}

/// Packed and balanced: f/σ for the scattered coefficients f, and σe for the exciting ones e.
#[derive(Clone, Debug)]
pub(crate) struct Amplitudes {
    pub scattered: Vec<Complex64>,
    pub exciting: Vec<Complex64>,
}

/// A scene's response to one plane wave of unit amplitude: what the fields are computed from.
#[derive(Clone, Debug)]
pub struct Solution {
    pub(crate) scene: Arc<Scene>,
    pub(crate) wave: PlaneWave,
    /// A lone sphere's are made when they are needed, because there are L² of them.
    pub(crate) solved: Option<Amplitudes>,
}

impl Solution {
    /// The spheres and their Mie coefficients.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The incident wave's coefficients about each sphere, in the order that [`Scene`] describes.
    pub fn incident(&self) -> Result<Vec<Complex64>> {
        self.check_order()?;
        Ok(unpack(&self.scene.incident(&self.wave), self.scene.order))
    }

    /// The coefficients of each sphere's scattered waves.
    pub fn scattered(&self) -> Result<Vec<Complex64>> {
        Ok(unpack(
            &self.scene.times_sigma(&self.amplitudes()?.scattered),
            self.scene.order,
        ))
    }

    fn check_order(&self) -> Result<()> {
        check_count(
            "the order of a near field or a list of coefficients",
            self.scene.order,
            1..=MOST_FIELD_ORDER,
        )
    }

    pub(crate) fn amplitudes(&self) -> Result<Cow<'_, Amplitudes>> {
        if let Some(solved) = &self.solved {
            return Ok(Cow::Borrowed(solved));
        }
        self.check_order()?;
        let exciting = self.scene.times_sigma(&self.scene.incident(&self.wave));
        Ok(Cow::Owned(Amplitudes {
            scattered: self.scene.times(&exciting, |order| order.response),
            exciting,
        }))
    }
}
