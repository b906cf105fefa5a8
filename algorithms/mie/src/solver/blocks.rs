//! The preconditioner: the exact inverse for each small group of neighbouring spheres.

use super::krylov::{Krylov, Members};
use crate::basis::{modes, packed_len, slots, values_per_sphere};
use crate::cluster::longest_axis;
use crate::coupling::{Coupler, Tables, Waves};
use crate::kernels::krylov::{BlockInversesLaunch, precondition};
use crate::{Complex64, Scene, Sphere, dense};
use rayon::prelude::*;
use scicube_core::prelude::{DeviceArray, Launch, Real, Watch};
use scicube_core::{Result, launch};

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

/// The packed coefficients of some spheres that are not always 0.
fn unknowns(spheres: usize, order: usize) -> Vec<usize> {
    let used = slots(order)
        .flat_map(|(_, m)| [true, true, m > 0, m > 0])
        .cycle()
        .take(spheres * packed_len(order));
    used.enumerate()
        .filter_map(|(place, used)| used.then_some(place))
        .collect()
}

impl<F: Real> Blocks<F> {
    /// `None` if not even pairs of spheres fit in half the memory.
    pub fn new(
        tables: &Tables<F>,
        scenes: &[&Scene],
        memory: usize,
        watch: &Watch,
    ) -> Result<Option<Self>> {
        let (device, order, spheres) = (tables.device(), tables.order, &scenes[0].cluster.spheres);
        let lanes = device.limits().lanes::<F>();
        let budget = (memory / 2).min(device.limits().batch_bytes());
        let padded = |most: usize| (most * modes(order)).next_multiple_of(lanes);
        let fits = |&most: &usize| {
            scenes.len() * spheres.len().div_ceil(most) * padded(most).pow(2) * 2 * size_of::<F>()
                <= budget
        };
        let Some(most) = (2..=MOST_BLOCK_SPHERES
            .min(spheres.len())
            .min(MOST_BLOCK_UNKNOWNS / modes(order)))
            .rfind(fits)
        else {
            return Ok(None);
        };
        let groups = split(spheres, &mut Vec::from_iter(0..spheres.len()), most);
        let size = padded(most);

        let mut places = Vec::new();
        for group in &groups {
            let own = unknowns(group.len(), order);
            places.push(own.len() as u32);
            places.extend(own.iter().map(|unknown| {
                let sphere = group[unknown / packed_len(order)];
                let within = unknown % packed_len(order);
                ((sphere / lanes * values_per_sphere(order) + 2 * within) * lanes + sphere % lanes)
                    as u32
            }));
            places.resize(places.len().next_multiple_of(size + 1), 0);
        }

        let mut inverses = vec![F::narrow(0.0); scenes.len() * groups.len() * 2 * size * size];
        inverses
            .par_chunks_mut(2 * size * size)
            .enumerate()
            .try_for_each(|(number, out)| {
                watch.remark(|| "building the preconditioner".to_owned());
                let rows = invert_block(
                    tables,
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
        let coupler = krylov.coupler;
        let Self {
            scenes,
            groups,
            size,
            ..
        } = *self;
        let vectors = size / coupler.lanes();
        let [places, ..] = coupler.shape_of(&krylov.input);
        launch!(
            Launch::grid([members.places.len(), groups, vectors]).steps(size),
            coupler.device(),
            precondition::<F>[coupler.lanes()](
                members.array.view(),
                BlockInversesLaunch::new(
                    self.places.view_as([groups, size + 1]),
                    self.inverses.view_as([scenes, groups, vectors, size])
                ),
                krylov
                    .basis
                    .view_as([places, krylov.rows, coupler.values()]),
                krylov.input.view_as([places, coupler.values()]),
                row,
            )
        )
    }
}

/// The rows of the inverse of a group's own system, whose columns are products with unit vectors.
fn invert_block<F: Real>(
    tables: &Tables<F>,
    scene: &Scene,
    group: &[usize],
) -> Result<Vec<Vec<Complex64>>> {
    let (order, per_sphere) = (tables.order, packed_len(tables.order));
    let unknowns = unknowns(group.len(), order);
    let unit = |&unknown: &usize| {
        Vec::from_iter(
            (0..group.len() * per_sphere).map(|place| Complex64::from(f64::from(place == unknown))),
        )
    };
    let units = Vec::from_iter(unknowns.iter().map(unit));
    let columns = Coupler::new(tables, &[scene], group)?.products(
        &units,
        &vec![0; units.len()],
        Waves::Outgoing,
    )?;
    let orders = Vec::from_iter(crate::basis::orders(order));
    let row = |&place: &usize| {
        let [magnetic, electric] = scene.sphere(group[place / per_sphere]).orders
            [orders[place % per_sphere / 2] - 1]
            .response;
        let entry = |(column, unit): (&Vec<Complex64>, &Vec<Complex64>)| {
            unit[place]
                - 0.5
                    * ((magnetic + electric) * column[place]
                        + (magnetic - electric) * column[place ^ 1])
        };
        columns.iter().zip(&units).map(entry).collect()
    };
    dense::invert(unknowns.iter().map(row).collect(), || {
        tables.device().check_cancelled()
    })
}
