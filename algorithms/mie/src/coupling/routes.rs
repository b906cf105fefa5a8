//! How the waves of each expansion get to the others: as many pairs of one order, or by links.

use super::axial::{Axial, inverse};
use super::links::{self, Network, most_table_bytes};
use super::{Options, pairs};
use crate::cluster::{difference, distance};
use crate::layout::{Expansion, Layout};
use crate::riccati::Waves;
use crate::{Method, Scene};
use rayon::prelude::*;
use scicube_core::{Device, Real, Result};
use std::collections::BTreeMap;

/// Fewer spheres leave the lanes of the pairs' kernel idle, and do not repay compiling it.
pub(crate) const LEAST_PAIRED: usize = 16;

struct Route {
    target: Expansion,
    source: Expansion,
    /// Those that can matter.
    orders: [usize; 2],
}

pub(crate) struct Routes {
    /// In each medium, the spheres that are coupled as pairs.
    pub paired: Vec<Vec<Expansion>>,
    routes: Vec<Route>,
    /// Of one scene's tables, at most.
    pub bytes: usize,
}

/// The degree past which a sphere takes less than `tolerance` of another's balanced waves: they fall
/// off as (a/(d − b))ˡ, for radii a and b.
fn reach(size: f64, [radius, other]: [f64; 2], apart: f64, tolerance: f64) -> usize {
    let fall = (radius / (apart - other)).ln().min(-1e-9);
    (size + 4.0 * size.cbrt() + (0.01 * tolerance).ln() / fall + 3.0) as usize
}

impl Routes {
    /// They serve any scene with these orders and a wavenumber that is no higher.
    pub fn new<F: Real>(
        device: &Device,
        scene: &Scene,
        layout: &Layout,
        options: &Options,
    ) -> Result<Self> {
        let cluster = &scene.cluster;
        let (mut media, mut interiors) = (BTreeMap::<_, Vec<Expansion>>::new(), BTreeMap::new());
        for &own in &layout.expansions {
            if own.is_internal {
                interiors.insert(own.sphere, own);
            } else {
                media
                    .entry(cluster.parents[own.sphere])
                    .or_default()
                    .push(own);
            }
        }
        let mut all = Self {
            paired: Vec::new(),
            routes: Vec::new(),
            bytes: 0,
        };
        let most = most_table_bytes(device.limits());
        let mut route = |target: Expansion, source: Expansion, is_outermost: bool| {
            let [a, b] = [target, source].map(|own| &cluster.spheres[own.sphere]);
            let mut orders = [target.order, source.order];
            if is_outermost && options.tolerance > 0.0 {
                let apart = distance(a.centre, b.centre);
                for (order, radii) in orders
                    .iter_mut()
                    .zip([[a.radius, b.radius], [b.radius, a.radius]])
                {
                    *order = reach(scene.wavenumber * radii[0], radii, apart, options.tolerance)
                        .min(*order);
                }
            }
            all.bytes +=
                links::operations(orders, orders[0].min(orders[1])) as usize * size_of::<F>();
            all.routes.push(Route {
                target,
                source,
                orders,
            });
            if all.bytes > most {
                return Err(device.limits().refusal(format!(
                    "the translations among {} spheres of orders up to {} need over {} MiB of tables, and {device} has no room left for them",
                    cluster.len(),
                    scene.order(),
                    most >> 20
                )));
            }
            Ok(())
        };
        let mut all_paired = Vec::new();
        for (holder, spheres) in media {
            if holder.is_some() && options.waves == Waves::Regular {
                continue;
            }
            let mut counts = BTreeMap::<usize, usize>::new();
            spheres
                .iter()
                .for_each(|own| *counts.entry(own.order).or_default() += 1);
            let least = if options.method == Method::Auto {
                LEAST_PAIRED
            } else {
                2
            };
            let usable = counts
                .into_iter()
                .filter(|&(order, count)| count >= least && pairs::serves(device.limits(), order));
            let order = usable
                .max_by_key(|&(_, count)| count)
                .map(|(order, _)| order);
            let (paired, others): (Vec<_>, Vec<_>) =
                spheres.iter().partition(|own| Some(own.order) == order);
            let interior = holder.and_then(|holder| interiors.get(&holder).copied());
            for &target in &spheres {
                device.check_cancelled()?;
                let sources = if Some(target.order) == order {
                    &others
                } else {
                    &spheres
                };
                for &source in sources
                    .iter()
                    .filter(|own| own.sphere != target.sphere)
                    .chain(&interior)
                {
                    route(target, source, holder.is_none())?;
                }
            }
            if let Some(interior) = interior {
                spheres
                    .iter()
                    .try_for_each(|&source| route(interior, source, false))?;
            }
            all_paired.extend(order.map(|_| paired));
        }
        all.paired = all_paired;
        Ok(all)
    }

    /// The links, and their translations in each scene.
    pub fn links(
        &self,
        device: &Device,
        scenes: &[&Scene],
        options: &Options,
    ) -> Result<(Network, Vec<Vec<Axial>>)> {
        let spheres = &scenes[0].cluster.spheres;
        let ends =
            |route: &Route| [route.target, route.source].map(|own| spheres[own.sphere].centre);
        let mut network = Network::default();
        for (number, route) in self.routes.iter().enumerate() {
            let [to, from] = ends(route);
            let translation = network.translation(difference(to, from), number);
            network.link(route.target.start, route.source.start, translation);
        }
        let budget = (0.1 * options.tolerance).powi(2) / spheres.len() as f64;
        let axial = |scene: &Scene, route: &Route| {
            device.check_cancelled()?;
            let Route {
                target,
                source,
                orders,
            } = route;
            let [to, from] = ends(route);
            // Regular waves reach a surface from outside, and leave it inwards.
            let [of_target, of_source] =
                [(target, !target.is_internal), (source, source.is_internal)].map(
                    |(own, is_regular)| {
                        let scale = options.scale(scene, own);
                        if is_regular { inverse(&scale) } else { scale }
                    },
                );
            let (waves, outer) = match (target.is_internal, source.is_internal) {
                (false, false) => (options.waves, target),
                (true, _) => (Waves::Regular, source),
                (_, true) => (Waves::Regular, target),
            };
            let phase = scene.wavenumber_round(outer.sphere) * distance(to, from);
            let axial = Axial::new(
                waves,
                phase,
                &of_target[..orders[0]],
                &of_source[..orders[1]],
            );
            Ok(axial.truncated([&[], &[]], budget))
        };
        let of_scene = |scene: &&Scene| {
            self.routes
                .par_iter()
                .map(|route| axial(scene, route))
                .collect()
        };
        Ok((
            network,
            scenes.par_iter().map(of_scene).collect::<Result<_>>()?,
        ))
    }
}
