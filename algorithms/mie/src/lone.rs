//! One sphere, homogeneous or in concentric layers: everything that follows from its Mie coefficients in O(L).

use crate::Complex64;
use crate::limits::{check_index, check_size_parameter};
use crate::surface::Surface;
use scicube_core::Result;
use serde::Serialize;

/// A sphere's response to light, to some order.
#[derive(Clone, Debug)]
pub struct LoneSphere {
    size_parameter: f64,
    /// (aₗ, bₗ)
    coefficients: Vec<[Complex64; 2]>,
    /// What each layer absorbs of a plane wave, over π/k², from the outer one.
    pub(crate) absorbed: Vec<f64>,
}

/// One layer's balanced waves of one degree, for an incident coefficient of 1.
#[derive(Clone, Copy)]
pub(crate) struct LayerWaves {
    /// Outside its surface.
    pub scattered: [Complex64; 2],
    /// The regular ones inside.
    pub internal: [Complex64; 2],
}

/// The waves of degree l in each layer, from the outer one.
pub(crate) fn layer_waves<'a>(
    layers: &'a [&Surface],
    l: usize,
) -> impl Iterator<Item = LayerWaves> + 'a {
    let mut exciting = [Complex64::from(layers[0].degrees[l - 1].sigma); 2];
    layers.iter().map(move |layer| {
        let degree = &layer.degrees[l - 1];
        let [scattered, internal] = [degree.response, degree.internal]
            .map(|factors| [0, 1].map(|kind| factors[kind] * exciting[kind]));
        exciting = internal.map(|wave| wave * degree.to_core);
        LayerWaves {
            scattered,
            internal,
        }
    })
}

/// Cross-sections over πa², and the mean cosine of the scattering angle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Efficiencies {
    /// `q_sca` + `q_abs`
    pub q_ext: f64,
    /// Scattering.
    pub q_sca: f64,
    /// Absorption.
    pub q_abs: f64,
    /// Radar backscattering, 4|S(180°)|²/x².
    pub q_back: f64,
    /// The asymmetry parameter; 0 if nothing is scattered.
    pub g: f64,
}

/// Wiscombe's rule for the order that far fields need.
pub(crate) fn usual_order(x: f64) -> usize {
    (x + 4.05 * x.cbrt() + 2.0) as usize
}

/// Enough for the field at the surface too (Allardice and Le Ru's rule, and one more).
pub(crate) fn full_order(x: f64) -> usize {
    (x + 11.0 * x.cbrt() + 2.0) as usize
}

impl LoneSphere {
    /// `size_parameter` is 2π·radius over the wavelength in the host. `index` is n + ik, relative to the host.
    pub fn new(size_parameter: f64, index: Complex64) -> Result<Self> {
        check_index("the index", index)?;
        check_size_parameter(size_parameter, index.norm())?;
        let surface = Surface::new(
            size_parameter,
            [Complex64::ONE, index],
            full_order(size_parameter),
            None,
        );
        Ok(Self::of(&[&surface]))
    }

    /// The layers' surfaces, from the outer one.
    pub(crate) fn of(layers: &[&Surface]) -> Self {
        let mut inflows = vec![0.0; layers.len() + 1];
        for l in 1..=layers[0].degrees.len() {
            for ((inflow, layer), waves) in
                inflows.iter_mut().zip(layers).zip(layer_waves(layers, l))
            {
                let returned =
                    [0, 1].map(|kind| layer.degrees[l - 1].returned[kind] * waves.internal[kind]);
                *inflow += (4 * l + 2) as f64 * layer.inflow(l, waves.internal, returned);
            }
        }
        let absorbed = |(layer, inflows): (&&Surface, &[f64])| {
            if layer.is_lossless() {
                0.0
            } else {
                inflows[0] - inflows[1]
            }
        };
        let degrees = layers[0].degrees.iter();
        Self {
            size_parameter: layers[0].outside.argument.re,
            coefficients: degrees
                .map(|own| [1, 0].map(|kind| -own.response[kind] * own.sigma * own.sigma))
                .collect(),
            absorbed: layers
                .iter()
                .zip(inflows.windows(2))
                .map(absorbed)
                .collect(),
        }
    }

    /// The number of orders summed.
    pub fn order(&self) -> usize {
        self.coefficients.len()
    }

    /// Bohren and Huffman's (aₗ, bₗ), from l = 1.
    pub fn coefficients(&self) -> impl Iterator<Item = [Complex64; 2]> + '_ {
        self.coefficients.iter().copied()
    }

    /// The efficiencies. Extinction is the sum of the other two, which stays right for tiny spheres.
    pub fn efficiencies(&self) -> Efficiencies {
        let (mut scattered, mut forward) = (0.0, 0.0);
        let absorbed = 0.5 * self.absorbed.iter().sum::<f64>();
        let mut below = [Complex64::ZERO; 2];
        for (l, [a, b]) in (1u32..).map(f64::from).zip(self.coefficients()) {
            scattered += (2.0 * l + 1.0) * (a.norm_sqr() + b.norm_sqr());
            forward += (l * l - 1.0) / l * (below[0] * a.conj() + below[1] * b.conj()).re
                + (2.0 * l + 1.0) / (l * (l + 1.0)) * (a * b.conj()).re;
            below = [a, b];
        }
        let factor = 2.0 / self.size_parameter.powi(2);
        Efficiencies {
            q_ext: factor * (scattered + absorbed),
            q_sca: factor * scattered,
            q_abs: factor * absorbed,
            q_back: 2.0 * factor * self.amplitudes(-1.0)[0].norm_sqr(),
            g: if scattered > 0.0 {
                2.0 * forward / scattered
            } else {
                0.0
            },
        }
    }

    /// Bohren and Huffman's (S₁, S₂) at the scattering angle with this cosine.
    pub fn amplitudes(&self, cosine: f64) -> [Complex64; 2] {
        let (mut below, mut pi, mut sums) = (0.0, 1.0, [Complex64::ZERO; 2]);
        for (l, [a, b]) in (1u32..).map(f64::from).zip(self.coefficients()) {
            let tau = l * cosine * pi - (l + 1.0) * below;
            let weight = (2.0 * l + 1.0) / (l * (l + 1.0));
            sums = [
                sums[0] + weight * (a * pi + b * tau),
                sums[1] + weight * (a * tau + b * pi),
            ];
            (below, pi) = (pi, ((2.0 * l + 1.0) * cosine * pi - (l + 1.0) * below) / l);
        }
        sums
    }
}
