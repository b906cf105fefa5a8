//! The scattered light against the angle from the incident direction.

use crate::fields::on_rings;
use crate::limits::MOST_DEGREE;
use crate::tables::gauss_legendre;
use crate::{Complex64, Params, Scene, Solution};
use rayon::prelude::*;
use scicube_core::{Device, Error, Real, Result, check_count};
use serde::{Deserialize, Serialize};
use std::f64::consts::{PI, TAU};

pub(crate) const DIRECTIONS_AT_ONCE: usize = 1 << 16;

/// Past this, the forward peak's rounding in f32 would show in what is interpolated at the back.
const MOST_INTERPOLATED_DEGREE: usize = 60;

/// Means over the azimuth, about each scattering plane, in Bohren and Huffman's signs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pattern {
    /// In degrees from the incident direction.
    pub angle: Vec<f64>,
    /// 4π·(dC_sca/dΩ)/C_sca, whose mean over all directions is 1.
    pub phase_function: Vec<f64>,
    /// −Q/I: positive for light polarised across the scattering plane.
    pub linear_polarization: Vec<f64>,
    /// V/I
    pub circular_polarization: Vec<f64>,
    /// By rows, scaled so that its first entry is the phase function. It takes both solves of
    /// unpolarised light, and is empty otherwise.
    pub mueller: Vec<[[f64; 4]; 4]>,
}

/// The highest spherical harmonic in the far field of spheres within `reach` of the origin.
pub(crate) fn degree(reach: f64, order: usize) -> Result<usize> {
    let degree = ((reach + 4.0 * reach.cbrt()).ceil() as usize).saturating_add(order + 2);
    check_count(
        "the far field's degree, about k times the cluster's radius,",
        degree,
        1..=MOST_DEGREE,
    )
    .map(|()| degree)
}

/// The mean of s·sᴴ, where s is (F_θ, F_φ) for light polarised in the scattering plane and then across it;
/// or for a single wave, its own and zeros.
pub(crate) type Coherency = [[Complex64; 4]; 4];

/// Sums over incident directions.
pub(crate) struct Angular {
    /// e^(iθ) of each ring of directions: the pattern's, then the nodes of a quadrature.
    rings: Vec<Complex64>,
    node_weights: Vec<f64>,
    /// Those of the sums: the same, or fewer from which they are interpolated.
    sampled: Vec<Complex64>,
    azimuths: Vec<Complex64>,
    sums: Vec<Coherency>,
    is_unpolarized: bool,
}

impl Angular {
    /// A lone sphere in a plane wave has its g from a formula, and needs only three azimuths.
    pub fn new(scene: &Scene, params: &Params, is_lone: bool) -> Result<Self> {
        let (angles, mut nodes, mut azimuths) = (params.angles, Vec::new(), 3);
        if !is_lone && (params.asymmetry || angles > 0 || params.beam.is_some()) {
            let degree = scene.far_degree().map_err(|refusal| match params.beam {
                Some(_) => refusal,
                None => Error::input(format!(
                    "{refusal}; the cross-sections need no such limit, with `angles` 0 and no `asymmetry` (in the shell, --no-report)"
                )),
            })?;
            azimuths = 2 * degree + 2;
            if params.beam.is_some() {
                // A rule for each hemisphere.
                let halves = |(cosine, weight): (f64, f64)| {
                    [-0.5, 0.5].map(|middle| (middle + 0.5 * cosine, weight))
                };
                nodes.extend(gauss_legendre(degree + 1).into_iter().flat_map(halves));
            } else if params.asymmetry {
                nodes = gauss_legendre(degree + 1);
            }
        }
        let mut rings = Vec::from_iter(
            (0..angles).map(|step| Complex64::cis(PI * step as f64 / (angles - 1) as f64)),
        );
        rings.extend(
            nodes
                .iter()
                .map(|&(cosine, _)| Complex64::new(cosine, (1.0 - cosine * cosine).sqrt())),
        );
        // A mean over the azimuth is a polynomial in cos θ, of twice the far field's degree.
        let needed = azimuths + 1;
        let sampled =
            match !is_lone && needed < rings.len() && azimuths <= 2 * MOST_INTERPOLATED_DEGREE {
                true => (0..needed)
                    .map(|step| Complex64::cis(PI * (step as f64 + 0.5) / needed as f64))
                    .collect(),
                false => rings.clone(),
            };
        Ok(Self {
            sums: vec![Coherency::default(); sampled.len()],
            sampled,
            node_weights: nodes.iter().map(|node| node.1).collect(),
            azimuths: (0..azimuths)
                .map(|step| Complex64::cis(TAU * step as f64 / azimuths as f64))
                .collect(),
            rings,
            is_unpolarized: false,
        })
    }

    /// Adds one incident direction: one solution, or those of TM and TE.
    pub fn add<F: Real>(
        &mut self,
        device: &Device,
        solutions: &[Solution],
        weight: f64,
    ) -> Result<()> {
        self.is_unpolarized = solutions.len() == 2;
        let at_once = DIRECTIONS_AT_ONCE.div_ceil(self.azimuths.len());
        for (rings, sums) in self
            .sampled
            .chunks(at_once)
            .zip(self.sums.chunks_mut(at_once))
        {
            let fields = solutions
                .iter()
                .map(|solution| on_rings::<F>(device, solution, rings, &self.azimuths))
                .collect::<Result<Vec<_>>>()?;
            for (number, (first, turn)) in fields[0]
                .iter()
                .zip(self.azimuths.iter().cycle())
                .enumerate()
            {
                let s = match fields.get(1).map(|te| te[number]) {
                    Some(te) => [
                        first[0] * turn.re + te[0] * turn.im,
                        first[1] * turn.re + te[1] * turn.im,
                        first[0] * turn.im - te[0] * turn.re,
                        first[1] * turn.im - te[1] * turn.re,
                    ],
                    None => [first[0], first[1], Complex64::ZERO, Complex64::ZERO],
                };
                for (row, left) in sums[number / self.azimuths.len()].iter_mut().zip(s) {
                    let left = left * (weight / self.azimuths.len() as f64);
                    row.iter_mut()
                        .zip(s)
                        .for_each(|(sum, right)| *sum += left * right.conj());
                }
            }
        }
        Ok(())
    }

    /// Ends the sums. Those at Chebyshev's points go to all rings, by the barycentric formula.
    pub fn finish(&mut self) {
        if self.sums.len() == self.rings.len() {
            return;
        }
        let at = |ring: &Complex64| {
            let (mut sum, mut total) = (Coherency::default(), 0.0);
            for ((node, own), sign) in self
                .sampled
                .iter()
                .zip(&self.sums)
                .zip([1.0, -1.0].iter().cycle())
            {
                if node.re == ring.re {
                    return *own;
                }
                let weight = sign * node.im / (ring.re - node.re);
                (sum.as_flattened_mut().iter_mut().zip(own.as_flattened()))
                    .for_each(|(sum, own)| *sum += weight * own);
                total += weight;
            }
            sum.map(|row| row.map(|entry| entry / total))
        };
        self.sums = self.rings.iter().map(at).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.rings.is_empty()
    }

    /// Takes the mean for unpolarised light at each e^(iθ), in place of any sums.
    pub fn set(&mut self, mean: impl Fn(Complex64) -> Coherency + Sync) {
        self.sums = self.rings.par_iter().map(|&ring| mean(ring)).collect();
        self.is_unpolarized = true;
    }

    fn light(&self, sum: &Coherency) -> [f64; 4] {
        if self.is_unpolarized {
            mueller(sum).map(|row| row[0])
        } else {
            stokes(sum, [Complex64::ONE, Complex64::ZERO])
        }
    }

    fn angles(&self) -> usize {
        self.rings.len() - self.node_weights.len()
    }

    /// The mean of a function of cos θ over the scattered light, if the quadrature was made.
    pub fn mean(&self, of: impl Fn(f64) -> f64) -> Option<f64> {
        let nodes = self
            .rings
            .iter()
            .zip(&self.sums)
            .skip(self.angles())
            .zip(&self.node_weights);
        let powers = Vec::from_iter(
            nodes.map(|((ring, sum), weight)| (ring.re, weight * self.light(sum)[0])),
        );
        (!powers.is_empty()).then(|| {
            ratio(
                powers
                    .iter()
                    .map(|&(cosine, power)| of(cosine) * power)
                    .sum(),
                powers.iter().map(|node| node.1).sum(),
            )
        })
    }

    /// `scattered` is k²·C_sca.
    pub fn pattern(&self, scattered: f64) -> Option<Pattern> {
        let (sums, scale) = (&self.sums[..self.angles()], ratio(4.0 * PI, scattered));
        let light = Vec::from_iter(sums.iter().map(|sum| self.light(sum)));
        (!sums.is_empty()).then(|| Pattern {
            angle: (0..sums.len())
                .map(|step| 180.0 * step as f64 / (sums.len() - 1) as f64)
                .collect(),
            phase_function: light.iter().map(|[i, ..]| scale * i).collect(),
            linear_polarization: light.iter().map(|&[i, q, ..]| ratio(-q, i)).collect(),
            circular_polarization: light.iter().map(|&[i, .., v]| ratio(v, i)).collect(),
            mueller: sums
                .iter()
                .filter(|_| self.is_unpolarized)
                .map(|sum| mueller(sum).map(|row| row.map(|entry| scale * entry)))
                .collect(),
        })
    }
}

/// 0 where there is no light.
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

/// The mean scattered Stokes vector, for an incident (E∥, E⊥).
fn stokes(sum: &Coherency, incident: [Complex64; 2]) -> [f64; 4] {
    let mean = |left: usize, right: usize| -> Complex64 {
        [(0, 0), (0, 1), (1, 0), (1, 1)]
            .iter()
            .map(|&(a, b)| incident[a] * incident[b].conj() * sum[2 * a + left][2 * b + right])
            .sum()
    };
    let (theta, phi, mixed) = (mean(0, 0).re, mean(1, 1).re, mean(0, 1));
    [theta + phi, theta - phi, -2.0 * mixed.re, 2.0 * mixed.im]
}

fn mueller(sum: &Coherency) -> [[f64; 4]; 4] {
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    let [along, across, diagonal, circular] =
        [[one, zero], [zero, one], [one, one], [one, Complex64::I]]
            .map(|incident| stokes(sum, incident));
    [0, 1, 2, 3].map(|row| {
        let both = along[row] + across[row];
        [
            both,
            along[row] - across[row],
            diagonal[row] - both,
            circular[row] - both,
        ]
        .map(|twice| 0.5 * twice)
    })
}
