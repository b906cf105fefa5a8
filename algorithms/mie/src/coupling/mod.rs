//! Products with the coupling matrices, which take the waves that leave each surface to the others.

pub(crate) mod axial;
pub(crate) mod links;
pub(crate) mod multipole;
mod octree;
pub(crate) mod pairs;
mod products;
pub(crate) mod routes;
pub(crate) mod vectors;

pub use products::{coupling, regular_coupling, scattering_cross_section};

use crate::basis::norm;
use crate::layout::{Expansion, Layout};
use crate::limits::check_phase;
use crate::riccati::Waves;
use crate::{Complex64, Method, Scene};
use links::Links;
use multipole::{Multipole, Scheme};
use pairs::Pairs;
use routes::Routes;
use scicube_core::Result;
use scicube_core::prelude::{Device, Real, Watch};
use vectors::{Members, Vectors};

/// What multiplies a coupling matrix on both sides.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    /// σ
    Balanced,
    /// σ over the scene's largest, which keeps the regular waves of tiny spheres in range.
    Relative,
    None,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// Outgoing for W. Regular for J among the outermost spheres, without each one's own identity.
    pub waves: Waves,
    pub scaling: Scaling,
    pub method: Method,
    /// The error allowed in a product, relative to its vector.
    pub tolerance: f64,
    /// The solves that will use it, in all.
    pub solves: usize,
}

impl Options {
    /// The logarithm of what σ is divided by.
    pub fn ln_unit(&self, scene: &Scene) -> f64 {
        if self.scaling == Scaling::Relative {
            scene.ln_largest_sigma
        } else {
            0.0
        }
    }

    /// That of an expansion's outgoing waves.
    fn scale(&self, scene: &Scene, expansion: &Expansion) -> Vec<f64> {
        let surface = scene.surface(expansion.sphere);
        let side = if expansion.is_internal {
            &surface.inside
        } else {
            &surface.outside
        };
        let scaled = |ln: &f64| {
            if self.scaling == Scaling::None {
                0.0
            } else {
                ln - self.ln_unit(scene)
            }
        };
        side.ln_sigmas[..expansion.order]
            .iter()
            .map(scaled)
            .collect()
    }
}

/// One coupling matrix for each of several scenes.
pub(crate) struct Coupler<'a, F: Real> {
    pub device: &'a Device,
    pub layout: &'a Layout,
    pairs: Vec<Pairs<F>>,
    multipoles: Vec<Multipole<F>>,
    links: Option<Links<F>>,
}

impl<'a, F: Real> Coupler<'a, F> {
    /// Only a lone scene can take the multipole method.
    pub fn new(
        device: &'a Device,
        scenes: &[&Scene],
        layout: &'a Layout,
        routes: &Routes,
        options: &Options,
    ) -> Result<Self> {
        for scene in scenes {
            check_phase::<F>("a sphere", scene.wavenumber * scene.cluster.reach)?;
        }
        Self::approximate(device, scenes, layout, routes, options)
    }

    /// The same however few digits of its phases `F` keeps, for products whose errors are corrected.
    pub fn approximate(
        device: &'a Device,
        scenes: &[&Scene],
        layout: &'a Layout,
        routes: &Routes,
        options: &Options,
    ) -> Result<Self> {
        let (mut pairs, mut multipoles) = (Vec::new(), Vec::new());
        for spheres in &routes.paired {
            match (scenes.len() == 1)
                .then(|| Scheme::new(scenes[0], spheres, options))
                .flatten()
            {
                Some(scheme) => {
                    pairs.push(Pairs::new(
                        device,
                        scenes,
                        &scheme.spheres,
                        Some(&scheme.tree),
                        options,
                    )?);
                    multipoles.push(Multipole::new(device, scenes[0], scheme, options)?);
                }
                None => pairs.push(Pairs::new(device, scenes, spheres, None, options)?),
            }
        }
        let (network, axials) = routes.links(device, scenes, options)?;
        Ok(Self {
            device,
            layout,
            pairs,
            multipoles,
            links: (!network.is_empty())
                .then(|| Links::new(device, network, &axials))
                .transpose()?,
        })
    }

    pub fn method(&self) -> Method {
        if self.multipoles.is_empty() {
            Method::Direct
        } else {
            Method::Multipole
        }
    }

    /// The products with the members' vectors in `input`, in the members' order.
    pub fn product(
        &self,
        members: &Members,
        input: &Vectors<F>,
        watch: &Watch,
    ) -> Result<Vectors<F>> {
        let output = Vectors::zeros(self.device, [members.len(), input.shape[1]], input.lanes)?;
        self.pairs
            .iter()
            .try_for_each(|own| own.add(members, input, &output, watch))?;
        self.multipoles
            .iter()
            .try_for_each(|own| own.add(members, input, &output, watch))?;
        self.links
            .iter()
            .try_for_each(|own| own.add(members, input, &output, watch))?;
        Ok(output)
    }

    /// The products with packed vectors on the host. They come in equal groups, one for each of `scenes`.
    pub fn products(
        &self,
        vectors: &[Vec<Complex64>],
        scenes: &[usize],
    ) -> Result<Vec<Vec<Complex64>>> {
        let norms = Vec::from_iter(vectors.iter().map(|vector| norm(vector)));
        let waves = vectors.len() / scenes.len();
        let input = Vectors::upload(
            self.device,
            vectors,
            &norms,
            waves,
            self.layout.padded_slots(),
        )?;
        let members = Members::all(self.device, scenes.iter().copied())?;
        self.product(&members, &input, &Watch::default())?
            .download(&norms, self.layout.slots)
    }
}
