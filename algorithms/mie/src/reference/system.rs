//! The dense linear system of a cluster, in standard coefficients.

use super::translation::{Translator, spherical, waves};
use super::{MOST_ORDER, Matrix};
use crate::cluster::difference;
use crate::light::Wave;
use crate::response::Powers;
use crate::riccati::Waves;
use crate::{Beam, Complex64, Optics, Scene, dense};
use scicube_core::{Error, Result};

/// One wave at one surface. Each pair is outside, then inside.
#[derive(Clone, Copy)]
struct Boundary {
    /// From the arriving waves, regular outside and outgoing inside, to those that leave.
    answer: [[Complex64; 2]; 2],
    /// The usual sizes of those that leave.
    sizes: [f64; 2],
    /// Inside: ψ and ψ′, then ξ and ξ′.
    inner: [[Complex64; 2]; 2],
}

impl Boundary {
    /// The tangential fields are the same on both sides (Bohren and Huffman 1983, eq. 4.51).
    fn new(arguments: [Complex64; 2], t: usize, l: usize) -> Self {
        let [outer, inner] = arguments.map(|z| {
            [Waves::Regular, Waves::Outgoing].map(|kind| {
                let own = spherical(kind, z, l);
                [z * own[l], z * own[l - 1] - l as f64 * own[l]]
            })
        });
        let mut ratios = [Complex64::ONE; 2];
        ratios[t] = arguments[0] / arguments[1];
        let [psi, xi] = inner.map(|own| [own[0] * ratios[0], own[1] * ratios[1]]);
        let cross = |a: [Complex64; 2], b: [Complex64; 2]| a[0] * b[1] - a[1] * b[0];
        // f·ξ − d·ψᵢ = c·ξᵢ − e·ψ, by Cramer's rule.
        let answer = [psi, outer[1]].map(|other| {
            [cross(other, outer[0]), cross(xi, other)].map(|own| own / cross(outer[1], psi))
        });
        Self {
            answer,
            sizes: [outer[1][0].norm().recip(), inner[1][0].norm()],
            inner,
        }
    }
}

pub(super) struct System {
    pub scene: Scene,
    /// Of each sphere, relative to the host.
    indices: Vec<Complex64>,
    boundaries: Vec<Vec<Boundary>>,
    /// The sphere and the side of each block of unknowns.
    blocks: Vec<(usize, usize)>,
    /// From the waves that leave to those that arrive, and J among the outermost spheres.
    coupling: Matrix,
    overlap: Matrix,
    /// Of the system in unknowns over their usual sizes.
    inverse: Matrix,
}

/// One wave's coefficients about each sphere.
pub(crate) struct Solved<'a> {
    pub(super) system: &'a System,
    pub(super) wave: Wave,
    incident: Matrix,
    pub(super) scattered: Matrix,
    pub(super) internal: Matrix,
    enclosed: Matrix,
}

fn times(matrix: &Matrix, x: &[Complex64]) -> Vec<Complex64> {
    matrix
        .iter()
        .map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum())
        .collect()
}

/// A beam's order, and its coefficients about its focus.
pub(super) fn at_focus(wave: &Wave, beam: &Beam, wavenumber: f64) -> (usize, Vec<Complex64>) {
    let width = wavenumber * beam.waist;
    let order = (5.5 * width) as usize;
    let weighted = |((_, l, _), plane): ((usize, i32, i32), Complex64)| {
        plane * (-((f64::from(l) + 0.5) / width).powi(2)).exp()
    };
    (
        order,
        waves(order)
            .into_iter()
            .zip(wave.coefficients(order))
            .map(weighted)
            .collect(),
    )
}

impl System {
    pub fn index(&self, holder: Option<usize>) -> Complex64 {
        holder.map_or(Complex64::ONE, |own| self.indices[own])
    }

    pub fn new(scene: Scene, optics: &Optics) -> Result<Self> {
        let (cluster, waves) = (scene.cluster.clone(), waves(scene.order()));
        let spheres = &cluster.spheres;
        let holders = (0..spheres.len()).filter(|&own| !cluster.children[own].is_empty());
        let blocks = Vec::from_iter(
            (0..spheres.len())
                .map(|own| (own, 0))
                .chain(holders.map(|own| (own, 1))),
        );
        let zeros =
            |blocks: usize| vec![vec![Complex64::ZERO; blocks * waves.len()]; blocks * waves.len()];
        let mut system = Self {
            indices: spheres
                .iter()
                .map(|sphere| optics.indices[sphere.material] / optics.host)
                .collect(),
            boundaries: Vec::new(),
            coupling: zeros(blocks.len()),
            overlap: zeros(spheres.len()),
            inverse: Vec::new(),
            blocks,
            scene,
        };
        let k = system.scene.wavenumber;
        for (own, sphere) in spheres.iter().enumerate() {
            let arguments = [cluster.parents[own], Some(own)]
                .map(|medium| system.index(medium) * k * sphere.radius);
            system.boundaries.push(
                waves
                    .iter()
                    .map(|&(t, l, _)| Boundary::new(arguments, t, l as usize))
                    .collect(),
            );
        }

        let translator = Translator::new(&waves, &waves);
        let medium = |(sphere, side): (usize, usize)| [cluster.parents[sphere], Some(sphere)][side];
        for (row, &target) in system.blocks.iter().enumerate() {
            for (column, &source) in system
                .blocks
                .iter()
                .enumerate()
                .filter(|own| medium(*own.1) == medium(target))
            {
                let wavenumber = system.index(medium(target)) * k;
                let place = |matrix: &mut Matrix, kind: Waves| {
                    let block = translator.matrix(
                        kind,
                        wavenumber,
                        difference(spheres[target.0].centre, spheres[source.0].centre),
                    );
                    for (own, entries) in matrix[row * waves.len()..].iter_mut().zip(block) {
                        own[column * waves.len()..][..waves.len()].copy_from_slice(&entries);
                    }
                };
                if row != column {
                    place(
                        &mut system.coupling,
                        if target.1 == source.1 {
                            Waves::Outgoing
                        } else {
                            Waves::Regular
                        },
                    );
                }
                if medium(target).is_none() {
                    place(&mut system.overlap, Waves::Regular);
                }
            }
        }

        let sizes = Vec::from_iter(
            system
                .unknowns()
                .map(|(boundary, side, _)| boundary.sizes[side]),
        );
        let row =
            |(number, (boundary, side, rows)): (usize, (Boundary, usize, [Option<usize>; 2]))| {
                let entry = |column: usize| {
                    let arriving = rows
                        .map(|row| row.map_or(Complex64::ZERO, |row| system.coupling[row][column]));
                    let leaving = boundary.answer[side][0] * arriving[0]
                        + boundary.answer[side][1] * arriving[1];
                    f64::from(number == column) - leaving * sizes[column] / sizes[number]
                };
                (0..sizes.len()).map(entry).collect()
            };
        system.inverse =
            dense::invert(system.unknowns().enumerate().map(row).collect(), || Ok(()))?;
        Ok(system)
    }

    /// The rows at which one wave arrives at a sphere, from outside and from inside.
    fn rows(&self, sphere: usize, wave: usize) -> [Option<usize>; 2] {
        [0, 1].map(|side| {
            Some(
                self.blocks.iter().position(|&own| own == (sphere, side))?
                    * self.boundaries[0].len()
                    + wave,
            )
        })
    }

    /// For each, its boundary, its side and its [`rows`](Self::rows).
    fn unknowns(&self) -> impl Iterator<Item = (Boundary, usize, [Option<usize>; 2])> + '_ {
        self.blocks.iter().flat_map(move |&(sphere, side)| {
            (self.boundaries[sphere].iter().enumerate())
                .map(move |(wave, &boundary)| (boundary, side, self.rows(sphere, wave)))
        })
    }

    fn incident(&self, wave: &Wave) -> Result<Matrix> {
        let Scene {
            cluster,
            wavenumber,
            ..
        } = &self.scene;
        let order = self.scene.order();
        let mut all = vec![vec![Complex64::ZERO; self.boundaries[0].len()]; cluster.len()];
        let Some(beam) = wave.beam else {
            for &sphere in &cluster.outermost {
                let phase = wave.phase(*wavenumber, cluster.spheres[sphere].centre);
                all[sphere] = wave
                    .coefficients(order)
                    .iter()
                    .map(|own| own * phase)
                    .collect();
            }
            return Ok(all);
        };
        if 5.5 * wavenumber * beam.waist > MOST_ORDER as f64 {
            return Err(Error::input(format!(
                "the reference needs a beam of order {MOST_ORDER} at most"
            )));
        }
        let (beam_order, coefficients) = at_focus(wave, &beam, *wavenumber);
        let translator = Translator::new(&waves(order), &waves(beam_order));
        for &sphere in &cluster.outermost {
            let offset = difference(cluster.spheres[sphere].centre, beam.focus);
            all[sphere] = times(
                &translator.matrix(Waves::Regular, wavenumber.into(), offset),
                &coefficients,
            );
        }
        Ok(all)
    }

    pub fn solve(&self, wave: Wave) -> Result<Solved<'_>> {
        let incident = self.incident(&wave)?;
        let flat = incident.concat();
        let right = self.unknowns().map(|(own, side, [row, _])| {
            own.answer[side][0] * flat[row.unwrap_or(0)] / own.sizes[side]
        });
        let scaled = times(&self.inverse, &Vec::from_iter(right));
        let leaving = Vec::from_iter(
            self.unknowns()
                .zip(scaled)
                .map(|((own, side, _), value)| value * own.sizes[side]),
        );
        let arriving = times(&self.coupling, &leaving);
        let each = |value: &dyn Fn(&Boundary, [Complex64; 2]) -> Complex64| -> Matrix {
            let of_sphere = |(sphere, boundaries): (usize, &Vec<Boundary>)| {
                let of_wave = |(n, boundary)| {
                    let [outside, inside] = self
                        .rows(sphere, n)
                        .map(|row| row.map_or(Complex64::ZERO, |row| arriving[row]));
                    value(boundary, [outside + incident[sphere][n], inside])
                };
                boundaries.iter().enumerate().map(of_wave).collect()
            };
            self.boundaries.iter().enumerate().map(of_sphere).collect()
        };
        let [scattered, internal] = [0, 1]
            .map(|side| each(&|own, [e, c]| own.answer[side][0] * e + own.answer[side][1] * c));
        Ok(Solved {
            enclosed: each(&|_, [_, c]| c),
            system: self,
            wave,
            incident,
            scattered,
            internal,
        })
    }
}

impl Solved<'_> {
    /// The flux of Poynting's vector in through a surface.
    fn inflow(&self, sphere: usize) -> f64 {
        let (index, boundaries) = (self.system.indices[sphere], &self.system.boundaries[sphere]);
        let of_wave = |(
            n,
            Boundary {
                inner: [psi, xi], ..
            },
        ): (usize, &Boundary)| {
            let [value, slope] = [0, 1].map(|part| {
                self.internal[sphere][n] * psi[part] + self.enclosed[sphere][n] * xi[part]
            });
            let factor = if 2 * n < boundaries.len() {
                index
            } else {
                index.conj()
            };
            -(factor * slope * value.conj()).im / index.norm_sqr()
        };
        boundaries.iter().enumerate().map(of_wave).sum()
    }

    pub(super) fn powers(&self) -> Powers {
        let (cluster, f) = (&self.system.scene.cluster, self.scattered.concat());
        let real_dot = |a: &[Complex64], b: &[Complex64]| {
            a.iter().zip(b).map(|(a, b)| (a.conj() * b).re).sum::<f64>()
        };
        let absorbed = |own: usize| {
            self.inflow(own)
                - cluster.children[own]
                    .iter()
                    .map(|&child| self.inflow(child))
                    .sum::<f64>()
        };
        Powers {
            scattered: real_dot(&f, &times(&self.system.overlap, &f)),
            removed: (self.incident.iter().zip(&self.scattered))
                .map(|(a, f)| -real_dot(a, f))
                .collect(),
            absorbed: (0..cluster.len()).map(absorbed).collect(),
            ..Powers::default()
        }
    }
}
