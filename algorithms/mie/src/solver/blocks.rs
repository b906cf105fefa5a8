//! The preconditioner: the exact inverse for each small group of neighbouring spheres.

use super::krylov::Krylov;
use crate::basis::{modes, orders, slots};
use crate::cluster::longest_axis;
use crate::coupling::routes::Routes;
use crate::coupling::vectors::Members;
use crate::coupling::{Coupler, Options, Scaling};
use crate::kernels::krylov::{BlockInversesLaunch, precondition};
use crate::kernels::quad::QUAD;
use crate::layout::{Expansion, Layout};
use crate::riccati::Waves;
use crate::{Complex64, Method, Scene, Sphere, dense};
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Watch};
use scicube_core::{Result, launch};
use std::collections::BTreeMap;

/// Inverting a block takes the cube of its unknowns.
pub(crate) const MOST_BLOCK_UNKNOWNS: usize = 960;
pub(crate) const MOST_BLOCK_SPHERES: usize = 16;

pub(super) struct Blocks<F: Real> {
    scenes: usize,
    groups: usize,
    /// The rows and columns that each inverse is padded to.
    size: usize,
    places: DeviceArray<u32>,
    inverses: DeviceArray<F>,
}

/// Cuts across the longest axis until no group has more than `most` spheres.
fn split(spheres: &[Sphere], members: &mut [usize], most: usize) -> Vec<Vec<usize>> {
    if members.len() <= most {
        return vec![members.to_vec()];
    }
    let axis = longest_axis(spheres, members);
    members.sort_by(|&a, &b| spheres[a].centre[axis].total_cmp(&spheres[b].centre[axis]));
    let (lower, upper) = members.split_at_mut(members.len().div_ceil(most) / 2 * most);
    [split(spheres, lower, most), split(spheres, upper, most)].concat()
}

/// An expansion's packed coefficients that are not always 0, with their degrees.
fn unknowns(own: &Expansion) -> impl Iterator<Item = (usize, usize)> + use<> {
    let used = slots(own.order).flat_map(|(_, m)| [true, true, m > 0, m > 0]);
    let degrees = orders(own.order).flat_map(|l| [l, l]);
    own.range()
        .zip(degrees)
        .zip(used)
        .filter_map(|(unknown, used)| used.then_some(unknown))
}

impl<F: Real> Blocks<F> {
    /// A group has spheres of one medium, without inclusions. `None` if not even pairs of spheres fit in half the memory.
    pub fn new(
        coupler: &Coupler<'_, F>,
        scenes: &[&Scene],
        waves: usize,
        memory: usize,
        watch: &Watch,
    ) -> Result<Option<Self>> {
        let (device, cluster) = (coupler.device, &scenes[0].cluster);
        let lanes = device.limits().lanes::<F>();
        let is_small = |own: &&Expansion| {
            2 * modes(own.order) <= MOST_BLOCK_UNKNOWNS && !cluster.has_inclusions(own.sphere)
        };
        let small = BTreeMap::from_iter(
            coupler
                .layout
                .expansions
                .iter()
                .filter(is_small)
                .map(|own| (own.sphere, own)),
        );
        let order = small.values().map(|own| own.order).max().unwrap_or(1);
        let mut media = BTreeMap::<_, Vec<usize>>::new();
        small.keys().for_each(|&sphere| {
            media
                .entry(cluster.parents[sphere])
                .or_default()
                .push(sphere)
        });
        media.retain(|_, spheres| spheres.len() > 1);

        let budget = (memory / 2).min(device.limits().batch_bytes());
        let padded = |most: usize| (most * modes(order)).next_multiple_of(lanes);
        let fits = |&most: &usize| {
            let groups: usize = media
                .values()
                .map(|spheres| spheres.len().div_ceil(most))
                .sum();
            scenes.len() * groups * padded(most).pow(2) * 2 * size_of::<F>() <= budget
        };
        let largest = media.values().map(Vec::len).max().unwrap_or(0);
        let Some(most) = (2..=MOST_BLOCK_SPHERES
            .min(largest)
            .min(MOST_BLOCK_UNKNOWNS / modes(order)))
            .rfind(fits)
        else {
            return Ok(None);
        };
        let groups = Vec::from_iter(
            media
                .values_mut()
                .flat_map(|own| split(&cluster.spheres, own, most)),
        );
        let size = padded(most);

        let mut places = Vec::new();
        for group in &groups {
            let own = Vec::from_iter(group.iter().flat_map(|sphere| unknowns(small[sphere])));
            places.push(own.len() as u32);
            places.extend(
                own.iter()
                    .map(|(at, _)| (at / 2 * waves * QUAD + at % 2 * 2) as u32),
            );
            places.resize(places.len().next_multiple_of(size + 1), 0);
        }

        let mut inverses = vec![F::narrow(0.0); scenes.len() * groups.len() * 2 * size * size];
        inverses
            .par_chunks_mut(2 * size * size)
            .enumerate()
            .try_for_each(|(number, out)| {
                watch.remark(|| "building the preconditioner".to_owned());
                let rows = invert_block::<F>(
                    device,
                    waves,
                    scenes[number / groups.len()],
                    &groups[number % groups.len()],
                )?;
                for (row, entries) in rows.iter().enumerate() {
                    for (column, entry) in entries.iter().enumerate() {
                        let vector = if lanes == 1 {
                            column * size + row
                        } else {
                            row / lanes * size + column
                        };
                        out[2 * vector * lanes + row % lanes] = F::narrow(entry.re);
                        out[(2 * vector + 1) * lanes + row % lanes] = F::narrow(entry.im);
                    }
                }
                Result::<()>::Ok(())
            })?;
        Ok(Some(Self {
            scenes: scenes.len(),
            groups: groups.len(),
            size,
            places: DeviceArray::from_vec(device, places)?,
            inverses: DeviceArray::from_vec(device, inverses)?,
        }))
    }

    /// Overwrites the input of the next product with M⁻¹ times a row of the basis.
    pub fn apply(&self, krylov: &Krylov<F>, members: &Members, row: usize) -> Result<()> {
        let (device, input) = (krylov.coupler.device, &krylov.input);
        let Self {
            scenes,
            groups,
            size,
            ..
        } = *self;
        let (lanes, waves) = (device.limits().lanes::<F>(), input.lanes / QUAD);
        let (vectors, places, values) =
            (size / lanes, input.shape[0], input.shape[1] * input.lanes);
        launch!(
            Launch::grid([members.len() * waves, groups, vectors]).steps(size),
            device,
            precondition::<F>[lanes](
                members.records.view(),
                waves,
                BlockInversesLaunch::new(
                    self.places.view_as([groups, size + 1]),
                    self.inverses.view_as([scenes, groups, vectors, size])
                ),
                krylov.basis.view_as([krylov.rows, places, values]),
                input.array.view_as([places, values]),
                row,
            )
        )
    }
}

/// The rows of the inverse of a group's own system, whose columns are products with unit vectors.
fn invert_block<F: Real>(
    device: &Device,
    waves: usize,
    scene: &Scene,
    group: &[usize],
) -> Result<Vec<Vec<Complex64>>> {
    let layout = Layout::of(scene, group.iter().copied());
    let of_sphere = |own: &Expansion| {
        let degrees = &scene.surface(own.sphere).degrees;
        unknowns(own).map(|(place, l)| (place, degrees[l - 1].response))
    };
    let unknowns = Vec::from_iter(layout.expansions.iter().flat_map(of_sphere));
    let unit = |&(unknown, _): &(usize, _)| {
        Vec::from_iter(
            (0..2 * layout.slots).map(|place| Complex64::from(f64::from(place == unknown))),
        )
    };
    let units = Vec::from_iter(unknowns.iter().map(unit));
    let options = Options {
        waves: Waves::Outgoing,
        scaling: Scaling::Balanced,
        method: Method::Auto,
        tolerance: 0.0,
        solves: units.len(),
    };
    let routes = Routes::new::<F>(device, scene, &layout, &options)?;
    let coupler = Coupler::<F>::approximate(device, &[scene], &layout, &routes, &options)?;
    let columns = coupler.products(&units, &vec![0; units.len() / waves])?;
    let row = |&(place, [magnetic, electric]): &(usize, [Complex64; 2])| {
        let entry = |(column, unit): (&Vec<Complex64>, &Vec<Complex64>)| {
            unit[place]
                - 0.5
                    * ((magnetic + electric) * column[place]
                        + (magnetic - electric) * column[place ^ 1])
        };
        columns.iter().zip(&units).map(entry).collect()
    };
    dense::invert(unknowns.iter().map(row).collect(), || {
        device.check_cancelled()
    })
}
