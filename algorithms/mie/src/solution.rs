//! A scene's response to one wave.

use crate::basis::{mix, orders};
use crate::layout::Layout;
use crate::light::Wave;
use crate::scene::check_orders;
use crate::{Complex64, Scene};
use scicube_core::Result;
use std::borrow::Cow;
use std::sync::Arc;

/// The packed and balanced waves at the surface of every sphere.
#[derive(Clone, Debug)]
pub(crate) struct Amplitudes {
    /// Outside: the outgoing ones, and the regular ones.
    pub scattered: Vec<Complex64>,
    pub exciting: Vec<Complex64>,
    /// The regular ones inside.
    pub internal: Vec<Complex64>,
    /// By each sphere's own material, over π/k².
    pub absorbed: Vec<f64>,
}

fn product(factors: [Complex64; 2], waves: [Complex64; 2]) -> [Complex64; 2] {
    [factors[0] * waves[0], factors[1] * waves[1]]
}

fn sum(a: [Complex64; 2], b: [Complex64; 2]) -> [Complex64; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// The waves that leave the surfaces of a layout, if these arrive from outside and nothing from inside.
pub(crate) fn first_scattering(
    scene: &Scene,
    layout: &Layout,
    exciting: &[Complex64],
) -> Vec<Complex64> {
    let mut leaving = Vec::with_capacity(2 * layout.slots);
    for own in &layout.expansions {
        let degrees = &scene.surface(own.sphere).degrees;
        let mut pairs = exciting[scene.range(own.sphere)]
            .as_chunks()
            .0
            .iter()
            .copied();
        orders(own.order).for_each(|l| {
            let factors = if own.is_internal {
                degrees[l - 1].internal
            } else {
                degrees[l - 1].response
            };
            leaving.extend(mix(product(factors, mix(pairs.next().unwrap_or_default()))));
        });
    }
    leaving
}

impl Amplitudes {
    /// From the balanced `incident` waves about all spheres, and a layout's u and W·u.
    pub fn new(
        scene: &Scene,
        layout: &Layout,
        incident: &[Complex64],
        [leaving, arriving]: [&[Complex64]; 2],
    ) -> Self {
        let cluster = &scene.cluster;
        let mut all = Self {
            scattered: scene.zeros(),
            exciting: incident.to_vec(),
            internal: scene.zeros(),
            absorbed: vec![0.0; cluster.len()],
        };
        let mut inflows = vec![0.0; cluster.len()];
        for own in layout.expansions.iter().filter(|own| !own.is_internal) {
            let range = scene.range(own.sphere);
            all.scattered[range.clone()].copy_from_slice(&leaving[own.range()]);
            (all.exciting[range.clone()]
                .iter_mut()
                .zip(&arriving[own.range()]))
            .for_each(|(sum, term)| *sum += term);
            let enclosed = cluster
                .has_inclusions(own.sphere)
                .then(|| &arriving[own.range().end..][..range.len()]);
            for layer in cluster.layers(own.sphere) {
                inflows[layer] = all.enter(scene, layer, enclosed);
            }
        }
        for sphere in (0..cluster.len()).filter(|&sphere| !scene.surface(sphere).is_lossless()) {
            all.absorbed[sphere] = inflows[sphere]
                - cluster.children[sphere]
                    .iter()
                    .map(|&child| inflows[child])
                    .sum::<f64>();
        }
        all
    }

    /// Finds the waves inside a sphere and at its next layer, from its exciting waves and the outgoing
    /// ones of its inclusions. It returns the power that flows in.
    fn enter(&mut self, scene: &Scene, sphere: usize, enclosed: Option<&[Complex64]>) -> f64 {
        let (surface, start) = (scene.surface(sphere), scene.range(sphere).start);
        let core =
            scene.cluster.cores[sphere].map(|core| (scene.surface(core), scene.range(core).start));
        let pair = |all: &[Complex64], at: usize| mix([all[at], all[at + 1]]);
        let (mut inflow, mut at) = (0.0, 0);
        for (l, degree) in (1..=scene.orders[sphere]).zip(&surface.degrees) {
            let reflection = enclosed
                .map(|_| surface.answer_to_enclosed(l)[1])
                .unwrap_or_default();
            for _ in 0..2 * (l + 1) {
                let outgoing = enclosed.map(|all| pair(all, at)).unwrap_or_default();
                let internal = sum(
                    product(degree.internal, pair(&self.exciting, start + at)),
                    product(reflection, outgoing),
                );
                inflow += surface.inflow(
                    l,
                    internal,
                    sum(outgoing, product(degree.returned, internal)),
                );
                self.internal[start + at..][..2].copy_from_slice(&mix(internal));
                if let Some((core, start)) = core {
                    let exciting = internal.map(|wave| wave * degree.to_core);
                    self.exciting[start + at..][..2].copy_from_slice(&mix(exciting));
                    self.scattered[start + at..][..2]
                        .copy_from_slice(&mix(product(core.degrees[l - 1].response, exciting)));
                }
                at += 2;
            }
        }
        inflow
    }

    /// The squares of one sphere's waves: in its highest degree, and in all.
    pub fn squares(&self, scene: &Scene, sphere: usize) -> [f64; 2] {
        let range = scene.range(sphere);
        [range.end - 4 * (scene.orders[sphere] + 1), range.start].map(|start| {
            let waves = [&self.scattered, &self.exciting, &self.internal];
            waves
                .iter()
                .map(|own| {
                    own[start..range.end]
                        .iter()
                        .map(Complex64::norm_sqr)
                        .sum::<f64>()
                })
                .sum()
        })
    }
}

/// A scene's response to one wave of unit amplitude: what the fields are computed from.
#[derive(Clone, Debug)]
pub struct Solution {
    pub(crate) scene: Arc<Scene>,
    pub(crate) wave: Wave,
    /// `None` for a lone sphere in a plane wave, whose fields take O(L) and not its L² coefficients.
    pub(crate) solved: Option<Amplitudes>,
}

impl Solution {
    /// The spheres and their Mie coefficients.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The incident wave's coefficients about each sphere, in the order that [`Scene`] describes.
    /// They are 0 for a sphere inside another.
    pub fn incident(&self) -> Result<Vec<Complex64>> {
        check_orders(&self.scene.orders)?;
        self.scene.standard(&self.scene.incident(&self.wave)?)
    }

    /// The coefficients of each sphere's scattered waves.
    pub fn scattered(&self) -> Result<Vec<Complex64>> {
        self.scene
            .standard(&self.scene.times_sigma(&self.amplitudes()?.scattered))
    }

    fn amplitudes(&self) -> Result<Cow<'_, Amplitudes>> {
        if let Some(solved) = &self.solved {
            return Ok(Cow::Borrowed(solved));
        }
        let (scene, layout) = (&self.scene, Layout::new(&self.scene));
        check_orders(&scene.orders)?;
        let incident = scene.times_sigma(&scene.incident(&self.wave)?);
        let leaving = first_scattering(scene, &layout, &incident);
        Ok(Cow::Owned(Amplitudes::new(
            scene,
            &layout,
            &incident,
            [&leaving, &scene.zeros()],
        )))
    }
}
