//! The multipole order of each sphere: where it starts, and how it rises.

use crate::cluster::Cluster;
use crate::coupling::axial::last_needed;
use crate::coupling::routes::LEAST_PAIRED;
use crate::coupling::{links, pairs};
use crate::limits::{MOST_ORDER, MOST_PAIR_ORDER};
use crate::lone::usual_order;
use crate::{Optics, Scene};
use scicube_core::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A link's tables take as long to make as this many products with them, beside a usual solve's.
const LINK_OVERHEAD: f64 = 3.0;
/// The numbers in the tables of links, past which a higher order for all is preferred.
const MOST_LINK_NUMBERS: f64 = 3e7;
/// Orders stop rising when a product takes this many times the operations that it first did, and
/// about a second.
const MOST_GROWTH: f64 = 300.0;
const MOST_FREE_OPERATIONS: f64 = 3e9;

/// The change that a rise makes shows the error only if the spheres that keep their orders have little of it.
const MOST_KEPT_SHARE: f64 = 0.05;

/// The orders of a cluster, for light of this wavenumber or less.
pub(crate) struct Orders {
    cluster: Arc<Cluster>,
    wavenumber: f64,
    pub each: Arc<[usize]>,
    most_operations: f64,
}

/// Refuses an order that cannot describe the largest sphere.
pub(crate) fn check_fixed(order: usize, size_parameter: f64) -> Result<()> {
    if (order as f64) < size_parameter - 1.0 {
        return Err(Error::input(format!(
            "an order of {order} is too low for a size parameter of {size_parameter:.1}, which needs about {}: leave the order out, or check the unit of length",
            usual_order(size_parameter)
        )));
    }
    Ok(())
}

/// The operations of a product in one medium, which has so many spheres of each order, if those up
/// to `common` are raised to it and coupled as pairs.
fn operations(counts: &BTreeMap<usize, usize>, common: usize) -> f64 {
    let paired: usize = counts.range(..=common).map(|(_, count)| count).sum();
    let others = || {
        counts
            .range(common + 1..)
            .map(|(&order, &count)| (order, count as f64))
    };
    let link = |a: usize, b: usize| links::operations([a, b], a.min(b));
    let from = |(order, count): (usize, f64)| {
        let among: f64 = others()
            .map(|(other, more)| (more - f64::from(other == order)) * link(order, other))
            .sum();
        count * (among + 2.0 * paired as f64 * link(order, common))
    };
    let linked: f64 = others().map(from).sum();
    let is_too_large = linked > MOST_LINK_NUMBERS
        && counts
            .last_key_value()
            .is_some_and(|(&highest, _)| highest <= MOST_PAIR_ORDER);
    (paired as f64).powi(2) * pairs::operations(common)
        + linked * if is_too_large { 1e3 } else { LINK_OVERHEAD }
}

impl Orders {
    /// Each sphere's Mie series to a tenth of the tolerance. One with inclusions also has the degrees
    /// that fit inside it.
    pub fn new(cluster: &Arc<Cluster>, optics: &Optics, tolerance: f64) -> Result<Self> {
        let wavenumber = optics.wavenumber();
        let size = |sphere: usize| {
            let index = |own: usize| optics.indices[cluster.spheres[own].material].re / optics.host;
            let outside = cluster.parents[sphere].map_or(1.0, index);
            let inside = if cluster.has_inclusions(sphere) {
                index(sphere)
            } else {
                0.0
            };
            wavenumber * cluster.spheres[sphere].radius * outside.max(inside)
        };
        let mut each = vec![0; cluster.len()];
        let active = || (0..cluster.len()).filter(|&sphere| !cluster.is_layer(sphere));
        for sphere in active() {
            if usual_order(size(sphere)) + 2 > MOST_ORDER {
                return Err(Error::input(format!(
                    "a size parameter of {:.1} needs order {} and a check above it, and a cluster's limit is {MOST_ORDER}: check the unit of length",
                    size(sphere),
                    usual_order(size(sphere))
                )));
            }
            cluster
                .layers(sphere)
                .for_each(|layer| each[layer] = usual_order(size(sphere)));
        }
        let scene = Scene::of(cluster, optics, &each[..].into());
        for sphere in active() {
            let degrees = (1u32..).zip(&scene.surface(sphere).degrees[..each[sphere]]);
            let terms = Vec::from_iter(degrees.map(|(l, own)| {
                f64::from(2 * l + 1)
                    * (own.response[0].norm() + own.response[1].norm())
                    * own.sigma
                    * own.sigma
            }));
            let needed = last_needed(&terms, 0.1 * tolerance * terms.iter().sum::<f64>()) + 1;
            each[sphere] = needed.max(size(sphere) as usize + 2);
        }
        let mut orders = Self {
            cluster: cluster.clone(),
            wavenumber,
            each: Arc::default(),
            most_operations: 0.0,
        };
        orders.most_operations = MOST_FREE_OPERATIONS.max(MOST_GROWTH * orders.even_out(&mut each));
        orders.each = each.into();
        Ok(orders)
    }

    /// Raises the lower orders in each medium to one, where that is quicker, and gives layers their
    /// outer sphere's. It returns the operations of a product.
    fn even_out(&self, each: &mut [usize]) -> f64 {
        let cluster = &self.cluster;
        let holders = (0..cluster.len()).filter(|&sphere| cluster.has_inclusions(sphere));
        let mut total = 0.0;
        for spheres in holders
            .map(|holder| &cluster.children[holder])
            .chain([&cluster.outermost])
        {
            let mut counts = BTreeMap::<usize, usize>::new();
            spheres
                .iter()
                .for_each(|&sphere| *counts.entry(each[sphere]).or_default() += 1);
            let is_usable = |&order: &usize| {
                order <= MOST_PAIR_ORDER
                    && counts.range(..=order).map(|own| own.1).sum::<usize>() >= LEAST_PAIRED
            };
            let choices = counts.keys().copied().filter(is_usable).chain([0]);
            let costs = choices.map(|common| (operations(&counts, common), common));
            let (least, common) = costs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            total += least;
            for &sphere in spheres {
                let order = each[sphere].max(common);
                cluster.layers(sphere).for_each(|layer| each[layer] = order);
            }
        }
        total
    }

    /// Raises all but the spheres whose `tails` add up to `negligible`, and to a small share of all. False if one of those can rise no more.
    pub fn raise(&mut self, tails: &[f64], negligible: f64) -> bool {
        let cluster = &self.cluster;
        let negligible = negligible.min(MOST_KEPT_SHARE * tails.iter().sum::<f64>());
        let mut rising =
            Vec::from_iter((0..cluster.len()).filter(|&sphere| !cluster.is_layer(sphere)));
        rising.sort_by(|&a, &b| tails[b].total_cmp(&tails[a]));
        rising.truncate(
            last_needed(
                &Vec::from_iter(rising.iter().map(|&sphere| tails[sphere])),
                negligible,
            ) + 1,
        );
        let mut each = self.each.to_vec();
        for sphere in rising {
            // The degrees past the size parameter grow by a third.
            let size = (self.wavenumber * cluster.spheres[sphere].radius) as usize;
            let order =
                MOST_ORDER.min(each[sphere] + (each[sphere].saturating_sub(size) / 3).max(2));
            if order < each[sphere] + 2 {
                return false;
            }
            each[sphere] = order;
        }
        let is_affordable = self.even_out(&mut each) <= self.most_operations;
        self.each = each.into();
        is_affordable
    }
}
