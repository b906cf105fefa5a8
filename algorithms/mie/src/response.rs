//! What a cluster does to light of one wavelength.

use crate::basis::{mix, orders, packed_len, real_dot};
use crate::pattern::{Angular, ratio};
use crate::scene::Amplitudes;
use crate::{Complex64, Pattern, Scene, Solution};
use serde::Serialize;
use std::f64::consts::PI;

/// Cross-sections are in the square of the unit of length. For unpolarised light or random
/// orientation they are means.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Response {
    /// In vacuum.
    pub wavelength: f64,
    /// `c_sca` + `c_abs`, which stays right for small spheres where the optical theorem cancels.
    pub c_ext: f64,
    /// Scattering.
    pub c_sca: f64,
    /// Absorption.
    pub c_abs: f64,
    /// `c_ext` over πa², where a is the radius of one sphere with the volume of all.
    pub q_ext: f64,
    /// Likewise.
    pub q_sca: f64,
    /// Likewise.
    pub q_abs: f64,
    /// `c_sca` / `c_ext`
    pub albedo: f64,
    /// The mean cosine of the scattering angle, with [`Params::asymmetry`](crate::Params::asymmetry).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub g: Option<f64>,
    /// The most that a solve took.
    pub iterations: usize,
    /// The largest true residual of a solve, relative to its right side.
    pub residual: f64,
    /// Whether every solve reached the tolerance. If not, the other numbers are not to be trusted.
    pub converged: bool,
    /// The multipole order used.
    pub order: usize,
    /// The largest change of a cross-section between two orders two apart, over `c_ext`; only with an
    /// automatic or checked order of a cluster.
    pub order_change: Option<f64>,
    /// The optical theorem's extinction less `c_ext`, over `c_ext`. It tests the solve, not the order.
    pub energy_balance: f64,
    /// The incident directions solved.
    pub incidences: usize,
    /// Of `c_ext`, where those only sample the orientations: as for random ones, so on the high side.
    pub standard_error: Option<f64>,
    /// The power that each sphere takes from the incident wave, by the optical theorem.
    pub c_ext_per_sphere: Vec<f64>,
    /// Its extinction less its absorption, which can be negative.
    pub c_sca_per_sphere: Vec<f64>,
    /// The power that each sphere absorbs.
    pub c_abs_per_sphere: Vec<f64>,
    /// With [`Params::angles`](crate::Params::angles).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
    /// One for a polarised wave; TM and TE for unpolarised light; none for random orientation or
    /// without [`Params::keep_solutions`](crate::Params::keep_solutions).
    #[serde(skip)]
    pub solutions: Vec<Solution>,
}

impl Response {
    /// The largest difference of a cross-section, over the extinction.
    pub(crate) fn change_from(&self, other: &Self) -> f64 {
        let changes = [
            self.c_ext - other.c_ext,
            self.c_sca - other.c_sca,
            self.c_abs - other.c_abs,
        ];
        ratio(
            changes
                .into_iter()
                .map(f64::abs)
                .max_by(f64::total_cmp)
                .unwrap_or(0.0),
            self.c_ext,
        )
    }
}

/// The powers of one solve, in units of π/k².
pub(crate) struct Powers {
    pub scattered: f64,
    pub removed: Vec<f64>,
    pub absorbed: Vec<f64>,
}

impl Powers {
    /// From packed a, f and J·f, and the balanced exciting field.
    pub fn new(
        scene: &Scene,
        incident: &[Complex64],
        f: &[Complex64],
        j_f: &[Complex64],
        amplitudes: &Amplitudes,
    ) -> Self {
        let per_sphere = packed_len(scene.order);
        let absorbed = |(number, exciting): (usize, &[Complex64])| {
            let pair = |(l, pair): (usize, &[Complex64; 2])| {
                let factors = scene.sphere(number).orders[l - 1].absorption;
                let [magnetic, electric] = mix(*pair);
                factors[0] * magnetic.norm_sqr() + factors[1] * electric.norm_sqr()
            };
            orders(scene.order)
                .zip(exciting.as_chunks().0)
                .map(pair)
                .sum()
        };
        Self {
            scattered: real_dot(f, j_f),
            removed: incident
                .chunks(per_sphere)
                .zip(f.chunks(per_sphere))
                .map(|(a, f)| -real_dot(a, f))
                .collect(),
            absorbed: amplitudes
                .exciting
                .chunks(per_sphere)
                .enumerate()
                .map(absorbed)
                .collect(),
        }
    }

    fn extinction(&self) -> f64 {
        self.scattered + self.absorbed.iter().sum::<f64>()
    }
}

/// The weighted sums of one wavelength's solves.
pub(crate) struct Tally {
    sums: Powers,
    /// Each incident direction's extinction.
    extinctions: Vec<f64>,
    pub iterations: usize,
    pub residual: f64,
    pub angular: Angular,
    pub solutions: Vec<Solution>,
}

impl Tally {
    pub fn new(scene: &Scene, angular: Angular) -> Self {
        let zeros = vec![0.0; scene.cluster.len()];
        Self {
            sums: Powers {
                scattered: 0.0,
                removed: zeros.clone(),
                absorbed: zeros,
            },
            extinctions: Vec::new(),
            iterations: 0,
            residual: 0.0,
            angular,
            solutions: Vec::new(),
        }
    }

    /// Adds the waves of one incident direction.
    pub fn add(&mut self, waves: &[Powers], weight: f64) {
        let share = weight / waves.len() as f64;
        for powers in waves {
            self.sums.scattered += share * powers.scattered;
            for (sums, terms) in [
                (&mut self.sums.removed, &powers.removed),
                (&mut self.sums.absorbed, &powers.absorbed),
            ] {
                sums.iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum += share * term);
            }
        }
        self.extinctions
            .push(waves.iter().map(Powers::extinction).sum::<f64>() / waves.len() as f64);
    }

    pub fn incidences(&self) -> usize {
        self.extinctions.len()
    }

    pub fn response(
        self,
        scene: &Scene,
        wavelength: f64,
        tolerance: f64,
        is_sampled: bool,
    ) -> Response {
        let unit = PI / scene.wavenumber.powi(2);
        let area = PI * scene.cluster.volume_radius.powi(2);
        let count = self.incidences() as f64;
        let Powers {
            scattered,
            removed,
            absorbed,
        } = &self.sums;
        let extinction = self.sums.extinction();
        let c_sca = unit * scattered;
        let c_abs = unit * absorbed.iter().sum::<f64>();
        let spread = self
            .extinctions
            .iter()
            .map(|one| (one - extinction).powi(2))
            .sum::<f64>();
        Response {
            wavelength,
            c_ext: c_sca + c_abs,
            c_sca,
            c_abs,
            q_ext: (c_sca + c_abs) / area,
            q_sca: c_sca / area,
            q_abs: c_abs / area,
            albedo: ratio(c_sca, c_sca + c_abs),
            g: self.angular.asymmetry(),
            iterations: self.iterations,
            residual: self.residual,
            converged: self.residual <= tolerance,
            order: scene.order,
            order_change: None,
            energy_balance: ratio(removed.iter().sum::<f64>() - extinction, extinction),
            incidences: self.incidences(),
            standard_error: is_sampled.then(|| unit * (spread / (count * (count - 1.0))).sqrt()),
            c_ext_per_sphere: removed.iter().map(|power| unit * power).collect(),
            c_sca_per_sphere: removed
                .iter()
                .zip(absorbed)
                .map(|(all, part)| unit * (all - part))
                .collect(),
            c_abs_per_sphere: absorbed.iter().map(|power| unit * power).collect(),
            pattern: self.angular.pattern(PI * scattered),
            solutions: self.solutions,
        }
    }
}
