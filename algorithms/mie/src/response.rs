//! What a cluster does to light of one wavelength.

use crate::basis::real_dot;
use crate::forces::Load;
use crate::pattern::{Angular, ratio};
use crate::solution::Amplitudes;
use crate::{BeamPowers, Complex64, Method, Params, Pattern, Scene, Solution, TMatrix};
use serde::{Deserialize, Serialize};
use std::f64::consts::PI;

/// Cross-sections are in the square of the unit of length. For unpolarised light or random
/// orientation they are means. In a beam they are powers, over the intensity that its amplitude of 1 has.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// `c_ext` over πa², where a is `volume_radius`.
    pub q_ext: f64,
    /// Likewise.
    pub q_sca: f64,
    /// Likewise.
    pub q_abs: f64,
    /// The radius of one sphere with the volume of all that are not inside others.
    pub volume_radius: f64,
    /// `c_sca` / `c_ext`
    pub albedo: f64,
    /// The mean cosine of the scattering angle, with [`Params::asymmetry`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub g: Option<f64>,
    /// The most that a solve took.
    pub iterations: usize,
    /// The largest true residual of a solve, relative to its right side.
    pub residual: f64,
    /// Whether every solve reached its tolerance, and an automatic order its own. If not, the other
    /// numbers are not to be trusted.
    pub converged: bool,
    /// The highest multipole order used.
    pub order: usize,
    /// That of each sphere.
    pub order_per_sphere: Vec<usize>,
    /// The largest relative change of a result between the last two sets of orders; only with an
    /// automatic or checked order of a cluster.
    pub order_change: Option<f64>,
    /// How the waves were summed: never [`Method::Auto`].
    pub method: Method,
    /// The optical theorem's extinction less `c_ext`, over `c_ext`. It tests the solve, not the order.
    pub energy_balance: f64,
    /// The incident directions solved; 0 for a mean from the T-matrix.
    pub incidences: usize,
    /// The order of the cluster's T-matrix, if it was found.
    pub tmatrix_order: Option<usize>,
    /// Of `c_ext`, where those only sample the orientations: as for random ones, so on the high side.
    pub standard_error: Option<f64>,
    /// The power that each sphere takes from the incident wave, by the optical theorem. One inside
    /// another takes what it absorbs, from that one.
    pub c_ext_per_sphere: Vec<f64>,
    /// Its extinction less its absorption, which can be negative.
    pub c_sca_per_sphere: Vec<f64>,
    /// The power that each sphere absorbs, without the spheres inside it.
    pub c_abs_per_sphere: Vec<f64>,
    /// With [`Params::forces`]: (x, y, z) of the force over I·n/c, which is an area, for the intensity I
    /// and the host's index n. That of a sphere inside another is part of the outer one's, and 0 here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_per_sphere: Option<Vec<[f64; 3]>>,
    /// Likewise the torque about each centre, which is a volume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub torque_per_sphere: Option<Vec<[f64; 3]>>,
    /// With [`Params::beam`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beam: Option<BeamPowers>,
    /// With [`Params::tmatrix`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tmatrix: Option<TMatrix>,
    /// With [`Params::angles`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
    /// One for a polarised wave; TM and TE for unpolarised light; none for random orientation or
    /// without [`Params::keep_solutions`].
    #[serde(skip)]
    pub solutions: Vec<Solution>,
    /// The share of all squared waves that is in each sphere's highest degree.
    #[serde(skip)]
    pub(crate) tails: Vec<f64>,
    /// Whether every solve reached its tolerance.
    #[serde(skip)]
    pub(crate) has_solved: bool,
}

/// The root mean square of the differences, over that of the first values or `floor`, whichever is larger.
pub(crate) fn relative_change(pairs: impl Iterator<Item = (f64, f64)>, floor: f64) -> f64 {
    let [change, size, count] = pairs.fold([0.0; 3], |[change, size, count], (new, old)| {
        [change + (new - old).powi(2), size + new * new, count + 1.0]
    });
    ratio(change, size.max(count * floor * floor)).sqrt()
}

impl Response {
    /// The keys of its serde form that still hold if it has not converged.
    pub const ABOUT_THE_SOLVE: [&str; 10] = [
        "wavelength",
        "volume_radius",
        "iterations",
        "residual",
        "converged",
        "order",
        "order_per_sphere",
        "order_change",
        "method",
        "incidences",
    ];

    /// Why it has not converged, and what to try, with each option's name as `option` spells it.
    pub fn fault(&self, option: impl Fn(&str) -> String) -> Option<String> {
        let Self {
            residual,
            iterations,
            order,
            ..
        } = self;
        if self.converged {
            return None;
        }
        Some(match (self.has_solved, self.order_change) {
            (false, _) => format!(
                "the residual is {residual:.1e} after {iterations} iterations at order {order}. Raise {}, {} or {}, or use f64",
                option("max_iterations"),
                option("memory"),
                option("tolerance")
            ),
            (true, change) => format!(
                "the results{} at order {order}, and a higher one is past the limits. Metal spheres that touch, and fields at a point of contact, have no limit to reach. Raise {}, or choose {}",
                change.map_or(" are unchecked".to_owned(), |change| format!(
                    " still change by {change:.1e}"
                )),
                option("order_tolerance"),
                option("lmax")
            ),
        })
    }

    /// The largest difference of a cross-section, over the extinction.
    pub(crate) fn cross_section_change(&self, other: &Self) -> f64 {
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

    /// The difference of the forces and the torques, over their size. A torque counts as a force at `volume_radius`.
    pub(crate) fn load_change(&self, other: &Self) -> f64 {
        let parts = |own: &Self| {
            let torques = own
                .torque_per_sphere
                .iter()
                .flatten()
                .flatten()
                .map(|part| part / own.volume_radius);
            Vec::from_iter(
                own.force_per_sphere
                    .iter()
                    .flatten()
                    .flatten()
                    .copied()
                    .chain(torques),
            )
        };
        relative_change(
            parts(self).into_iter().zip(parts(other)),
            1e-3 * self.c_ext / self.c_abs_per_sphere.len() as f64,
        )
    }

    /// The largest relative difference of what both have. The other's pattern may have fewer angles.
    pub(crate) fn change_from(&self, other: &Self) -> f64 {
        let g = self
            .g
            .zip(other.g)
            .map_or(0.0, |(new, old)| (new - old).abs());
        let pattern =
            self.pattern
                .as_ref()
                .zip(other.pattern.as_ref())
                .map_or(0.0, |(new, old)| {
                    // The share of the scattered light that has moved.
                    let moved = |(angle, (new, old)): (&f64, (&f64, &f64))| {
                        [new - old, *new].map(|light| light.abs() * angle.to_radians().sin())
                    };
                    let stride = (new.angle.len() - 1) / (old.angle.len() - 1);
                    let terms = old
                        .angle
                        .iter()
                        .zip(
                            new.phase_function
                                .iter()
                                .step_by(stride)
                                .zip(&old.phase_function),
                        )
                        .map(moved);
                    let [moved, all] = terms.fold([0.0; 2], |sums, terms| {
                        [sums[0] + terms[0], sums[1] + terms[1]]
                    });
                    0.5 * ratio(moved, all)
                });
        let changes = [
            self.cross_section_change(other),
            self.load_change(other),
            g,
            pattern,
        ];
        changes.into_iter().max_by(f64::total_cmp).unwrap_or(0.0)
    }
}

/// The powers of one solve, in units of π/k².
#[derive(Clone, Default)]
pub(crate) struct Powers {
    pub scattered: f64,
    /// For each sphere; 0 for those inside others.
    pub removed: Vec<f64>,
    pub absorbed: Vec<f64>,
    /// The squares of each sphere's waves of the highest degree, and of all waves.
    pub tails: Vec<f64>,
    pub squares: f64,
}

impl Powers {
    /// `incident` is balanced, and `interference` is the part of fᴴ·J·f that is between different spheres.
    pub fn new(
        scene: &Scene,
        incident: &[Complex64],
        amplitudes: &Amplitudes,
        interference: f64,
    ) -> Self {
        let (cluster, f) = (&scene.cluster, scene.times_sigma(&amplitudes.scattered));
        let alone = |&sphere: &usize| real_dot(&f[scene.range(sphere)], &f[scene.range(sphere)]);
        let removed = |sphere: usize| {
            -real_dot(
                &incident[scene.range(sphere)],
                &amplitudes.scattered[scene.range(sphere)],
            )
        };
        let squares =
            Vec::from_iter((0..cluster.len()).map(|sphere| amplitudes.squares(scene, sphere)));
        Self {
            scattered: interference + cluster.outermost.iter().map(alone).sum::<f64>(),
            removed: (0..cluster.len()).map(removed).collect(),
            absorbed: amplitudes.absorbed.clone(),
            tails: squares.iter().map(|own| own[0]).collect(),
            squares: squares.iter().map(|own| own[1]).sum(),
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
    pub is_sampled: bool,
    pub iterations: usize,
    pub residual: f64,
    pub method: Method,
    pub angular: Angular,
    /// Of the outermost spheres.
    pub loads: Option<Vec<Load>>,
    pub solutions: Vec<Solution>,
}

impl Tally {
    pub fn new(angular: Angular) -> Self {
        Self {
            sums: Powers::default(),
            extinctions: Vec::new(),
            is_sampled: false,
            iterations: 0,
            residual: 0.0,
            method: Method::Direct,
            angular,
            loads: None,
            solutions: Vec::new(),
        }
    }

    pub fn add(&mut self, powers: &Powers, weight: f64) {
        let sums = &mut self.sums;
        sums.scattered += weight * powers.scattered;
        sums.squares += weight * powers.squares;
        for (sums, terms) in [
            (&mut sums.removed, &powers.removed),
            (&mut sums.absorbed, &powers.absorbed),
            (&mut sums.tails, &powers.tails),
        ] {
            sums.resize(terms.len(), 0.0);
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| *sum += weight * term);
        }
    }

    /// Adds the waves of one incident direction.
    pub fn add_direction(&mut self, waves: &[Powers], weight: f64) {
        waves
            .iter()
            .for_each(|powers| self.add(powers, weight / waves.len() as f64));
        self.extinctions
            .push(waves.iter().map(Powers::extinction).sum::<f64>() / waves.len() as f64);
    }

    /// The solves have converged if their residual is within `tolerance`.
    pub fn response(
        mut self,
        scene: &Scene,
        wavelength: f64,
        params: &Params,
        tolerance: f64,
    ) -> Response {
        self.angular.finish();
        let (cluster, unit) = (&scene.cluster, PI / scene.wavenumber.powi(2));
        let area = PI * cluster.volume_radius.powi(2);
        let extinction = self.sums.extinction();
        let Powers {
            scattered,
            mut removed,
            absorbed,
            tails,
            squares,
        } = self.sums;
        for sphere in 0..cluster.len() {
            if let Some(outermost) =
                std::iter::successors(cluster.parents[sphere], |&own| cluster.parents[own]).last()
            {
                removed[sphere] = absorbed[sphere];
                removed[outermost] -= absorbed[sphere];
            }
        }
        let (c_sca, c_abs) = (unit * scattered, unit * absorbed.iter().sum::<f64>());
        let count = self.extinctions.len() as f64;
        let spread = self
            .extinctions
            .iter()
            .map(|one| (one - extinction).powi(2))
            .sum::<f64>();
        let load = |part: usize, unit: f64| {
            let mut all = vec![[0.0; 3]; cluster.len()];
            for (&sphere, load) in cluster.outermost.iter().zip(self.loads.as_ref()?) {
                all[sphere] = load[part].map(|value| value * unit);
            }
            Some(all)
        };
        let back = self.angular.mean(|cosine| f64::from(cosine < 0.0));
        Response {
            wavelength,
            c_ext: c_sca + c_abs,
            c_sca,
            c_abs,
            q_ext: (c_sca + c_abs) / area,
            q_sca: c_sca / area,
            q_abs: c_abs / area,
            volume_radius: cluster.volume_radius,
            albedo: ratio(c_sca, c_sca + c_abs),
            g: self
                .angular
                .mean(|cosine| cosine)
                .filter(|_| params.asymmetry),
            iterations: self.iterations,
            residual: self.residual,
            converged: self.residual <= tolerance,
            has_solved: self.residual <= tolerance,
            order: scene.order(),
            order_per_sphere: scene.orders.to_vec(),
            order_change: None,
            method: self.method,
            energy_balance: ratio(removed.iter().sum::<f64>() - extinction, extinction),
            incidences: self.extinctions.len(),
            tmatrix_order: None,
            standard_error: self
                .is_sampled
                .then(|| unit * (spread / (count * (count - 1.0))).sqrt()),
            c_ext_per_sphere: removed.iter().map(|power| unit * power).collect(),
            c_sca_per_sphere: removed
                .iter()
                .zip(&absorbed)
                .map(|(all, part)| unit * (all - part))
                .collect(),
            c_abs_per_sphere: absorbed.iter().map(|power| unit * power).collect(),
            force_per_sphere: load(0, unit),
            torque_per_sphere: load(1, unit / scene.wavenumber),
            beam: params.beam.zip(back).map(|(beam, back)| {
                beam.powers(
                    scene.wavenumber,
                    [c_abs, back * c_sca, (1.0 - back) * c_sca],
                )
            }),
            tmatrix: None,
            pattern: self.angular.pattern(PI * scattered),
            solutions: self.solutions,
            tails: tails.iter().map(|&tail| ratio(tail, squares)).collect(),
        }
    }
}
