//! The T-matrix of a whole cluster, a column for each regular wave about one origin (Mackowski and
//! Mishchenko 1996).

mod orientations;

pub(crate) use orientations::Correlations;

use crate::basis::{modes, norm, packed_len, slots, unpack};
use crate::cluster::{difference, distance};
use crate::coupling::axial::{Axial, last_needed};
use crate::coupling::links::{Links, Network};
use crate::coupling::vectors::{Members, Vectors};
use crate::layout::Layout;
use crate::limits::MOST_TMATRIX_ORDER;
use crate::riccati::Waves;
use crate::{Complex64, Scene};
use rayon::prelude::*;
use scicube_core::{Device, Real, Result, Watch};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The mean square of a plane wave's coefficients, over all directions and polarisations. A sum over
/// the columns with this weight is a mean over orientations.
pub(crate) const COLUMN_WEIGHT: f64 = 2.0;

/// What takes the regular waves about an origin to the outgoing ones that a cluster sends back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TMatrix {
    /// L
    pub order: usize,
    /// The centre of the outermost spheres' volume.
    pub origin: [f64; 3],
    /// 2L(L + 2) rows of as many entries, both in the order that [`Scene`] describes for one sphere.
    pub entries: Vec<Complex64>,
}

/// The translations between the origin and the outermost spheres.
pub(crate) struct Origin {
    pub order: usize,
    centre: [f64; 3],
    /// From each sphere's balanced outgoing waves.
    axials: Vec<Axial>,
}

impl Origin {
    /// Its order leaves out less than `tolerance` of the spheres' scattering. `None` if that is over `most_order`.
    pub fn new(scene: &Scene, tolerance: f64, most_order: usize) -> Option<Self> {
        let (cluster, most_order) = (&scene.cluster, most_order.min(MOST_TMATRIX_ORDER));
        let outer = || {
            cluster
                .outermost
                .iter()
                .map(|&sphere| &cluster.spheres[sphere])
        };
        let share = |sphere: &crate::Sphere| (sphere.radius / cluster.volume_radius).powi(3);
        let centre = [0, 1, 2].map(|axis| {
            cluster.centroid[axis]
                + outer()
                    .map(|own| share(own) * (own.centre[axis] - cluster.centroid[axis]))
                    .sum::<f64>()
        });
        let size = scene.wavenumber
            * outer()
                .map(|own| distance(own.centre, centre) + own.radius)
                .fold(0.0, f64::max);
        if size > most_order as f64 {
            return None;
        }
        let unscaled = vec![0.0; crate::lone::full_order(size) + 2];
        let axial = |&sphere: &usize| {
            let phase = scene.wavenumber * distance(cluster.spheres[sphere].centre, centre);
            let scale = &scene.surface(sphere).outside.ln_sigmas[..scene.orders[sphere]];
            Axial::new(Waves::Regular, phase.into(), &unscaled, scale)
        };
        let axials: Vec<_> = cluster.outermost.par_iter().map(axial).collect();
        let mut squares = vec![0.0; unscaled.len() + 1];
        for axial in &axials {
            (squares.iter_mut().zip(&axial.squares([&[], &[]])[1]))
                .for_each(|(sum, own)| *sum += own);
        }
        let order = last_needed(&squares, tolerance * squares.iter().sum::<f64>()).max(1);
        let cut = |axial: Axial| {
            let (orders, highest_m) = ([order, axial.orders[1]], axial.highest_m);
            axial.cut(orders, highest_m)
        };
        (order <= most_order).then(|| Self {
            order,
            centre,
            axials: axials.into_iter().map(cut).collect(),
        })
    }
}

/// The columns of a T-matrix, as they are solved for.
pub(crate) struct Columns<F: Real> {
    order: usize,
    centre: [f64; 3],
    /// The packed coefficient of each column's wave.
    places: Vec<usize>,
    to_spheres: Links<F>,
    to_origin: Links<F>,
    /// Packed.
    found: Vec<Vec<Complex64>>,
}

impl<F: Real> Columns<F> {
    pub fn new(device: &Device, scene: &Scene, layout: &Layout, origin: Origin) -> Result<Self> {
        let [mut to_spheres, mut to_origin] = [(); 2].map(|()| Network::default());
        let outer = layout
            .expansions
            .iter()
            .filter(|own| !own.is_internal && scene.cluster.parents[own.sphere].is_none());
        for (number, own) in outer.enumerate() {
            let centre = scene.cluster.spheres[own.sphere].centre;
            to_spheres.translation(difference(centre, origin.centre), number);
            to_spheres.link(own.start, 0, number);
            to_origin.translation(difference(origin.centre, centre), number);
            to_origin.link(0, own.start, number);
        }
        let used = slots(origin.order).flat_map(|(_, m)| [true, true, m > 0, m > 0]);
        Ok(Self {
            order: origin.order,
            centre: origin.centre,
            places: used
                .enumerate()
                .filter_map(|(place, used)| used.then_some(place))
                .collect(),
            to_spheres: Links::new(
                device,
                to_spheres,
                &[origin.axials.iter().map(Axial::transposed).collect()],
            )?,
            to_origin: Links::new(device, to_origin, &[origin.axials])?,
            found: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The links' products with vectors that come in twos, in so many slots.
    fn translate(
        device: &Device,
        links: &Links<F>,
        vectors: &[Vec<Complex64>],
        slots: usize,
    ) -> Result<Vec<Vec<Complex64>>> {
        let norms = Vec::from_iter(vectors.iter().map(|vector| norm(vector)));
        let input = Vectors::upload(device, vectors, &norms, 2, vectors[0].len() / 2)?;
        let output = Vectors::zeros(device, [input.shape[0], slots], input.lanes)?;
        links.add(
            &Members::all(device, vec![0; input.shape[0]])?,
            &input,
            &output,
            &Watch::default(),
        )?;
        output.download(&norms, slots)
    }

    /// The balanced waves about all spheres that these columns' waves are.
    pub fn incident(
        &self,
        device: &Device,
        scene: &Scene,
        layout: &Layout,
        columns: Range<usize>,
    ) -> Result<Vec<Vec<Complex64>>> {
        let unit = |&own: &usize| {
            Vec::from_iter(
                (0..packed_len(self.order)).map(|place| Complex64::from(f64::from(place == own))),
            )
        };
        let units = Vec::from_iter(self.places[columns].iter().map(unit));
        let about_spheres = |vector: &Vec<Complex64>| {
            let mut all = scene.zeros();
            for own in layout.expansions.iter().filter(|own| !own.is_internal) {
                all[scene.range(own.sphere)].copy_from_slice(&vector[own.range()]);
            }
            all
        };
        Ok(
            Self::translate(device, &self.to_spheres, &units, layout.slots)?
                .iter()
                .map(about_spheres)
                .collect(),
        )
    }

    /// Takes the solutions of the next columns.
    pub fn add(&mut self, device: &Device, solutions: &[Vec<Complex64>]) -> Result<()> {
        self.found.extend(Self::translate(
            device,
            &self.to_origin,
            solutions,
            packed_len(self.order) / 2,
        )?);
        Ok(())
    }

    pub fn matrix(self) -> TMatrix {
        let Self { order, places, .. } = self;
        let columns: Vec<_> = self
            .found
            .into_par_iter()
            .map(|column| unpack(&column, order))
            .collect();
        // The change of basis is unitary, so it acts on a row's conjugate as on a column.
        let row = |number: usize| {
            let mut packed = vec![Complex64::ZERO; packed_len(order)];
            places
                .iter()
                .zip(&columns)
                .for_each(|(&place, column)| packed[place] = column[number].conj());
            unpack(&packed, order).into_iter().map(|entry| entry.conj())
        };
        TMatrix {
            order,
            origin: self.centre,
            entries: (0..modes(order))
                .into_par_iter()
                .flat_map_iter(row)
                .collect(),
        }
    }
}
