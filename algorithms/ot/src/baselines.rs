//! What sensors chosen without the objectives would achieve.

use crate::geometry::{Point, centre};
use crate::limits::MOST_TRIALS;
use crate::network::Network;
use crate::numbers::distance;
use crate::purse::{OVERDRAFT, Purse};
use crate::{Accuracy, Estimate, Goal, Simulation};
use scicube_core::{Real, Result, Watch, check_count};
use serde::Serialize;
use std::ops::Range;

const RANDOM_ORDERS: usize = 50;
/// The fewest trials of each.
const LEAST_TRIALS: usize = 20;

/// Tries a set of sensors on some of the trials.
type Judge<'a> = &'a dyn Fn(&[usize], Range<usize>, &Watch) -> Result<Simulation>;

/// Accuracies for the cost of each prefix of a selection, from the empty one on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Baselines {
    /// The mean over 50 random orders, whose scatter is in the standard errors.
    pub random: Vec<Accuracy>,
    /// Sensors spread over the area, starting at its centre; none if the map has no coordinates.
    pub coverage: Option<Vec<Accuracy>>,
}

fn first_least(values: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    values
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|least| least.0)
}

/// For each prefix of `selected`, the length of the longest prefix of `order` that costs no more.
pub(crate) fn at_equal_cost(purse: &Purse, order: &[usize], selected: &[usize]) -> Vec<usize> {
    let affordable = |count: usize| {
        let most = purse.cost(&selected[..count]) * (1.0 + OVERDRAFT);
        (1..=order.len())
            .take_while(|&own| purse.cost(&order[..own]) <= most)
            .count()
    };
    (0..=selected.len()).map(affordable).collect()
}

impl<F: Real> Network<'_, F> {
    /// Each baseline keeps the goal's required and excluded sensors, takes only sensors that hear
    /// something, and has about `trials` simulated trials.
    pub fn baselines(
        &self,
        goal: &Goal,
        selected: &[usize],
        trials: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Baselines> {
        check_count("the number of trials", trials, 2..=MOST_TRIALS)?;
        let judge = |sensors: &[usize], trials, watch: &Watch| {
            self.simulate_range(sensors, trials, seed, watch)
        };
        self.baselines_by(&judge, goal, selected, trials, seed, watch)
    }

    pub(crate) fn baselines_by(
        &self,
        judge: Judge<'_>,
        goal: &Goal,
        selected: &[usize],
        trials: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Baselines> {
        self.model.check_sensors(selected)?;
        let mut purse = Purse::new(&self.model, goal)?;
        purse.budget = purse.cost(selected);
        let hears = |&sensor: &usize| self.model.spreads[sensor][2] > self.model.spreads[sensor][0];
        purse
            .free
            .retain(|&device| purse.channels[device].iter().any(hears));
        let curve = |order: &[usize], trials, watch: &Watch| -> Result<Vec<Accuracy>> {
            let prefixes = judge(order, trials, watch)?.prefixes;
            let counts = at_equal_cost(&purse, order, selected);
            Ok(counts.into_iter().map(|count| prefixes[count]).collect())
        };
        let mut rng = fastrand::Rng::with_seed(seed);
        let each = trials.div_ceil(RANDOM_ORDERS).max(LEAST_TRIALS);
        let mut curves = Vec::new();
        for number in 0..RANDOM_ORDERS {
            watch.report(0.5 * number as f64 / RANDOM_ORDERS as f64)?;
            let mut order = purse.required.clone();
            while let Some(sensor) = rng.choice(purse.candidates(&order)) {
                order.extend(&purse.channels[sensor]);
            }
            curves.push(curve(
                &order,
                number * each..(number + 1) * each,
                &watch.standstill(),
            )?);
        }
        let pooled = |count: usize, part: fn(&Accuracy) -> Option<Estimate>| {
            let means: Vec<_> = curves
                .iter()
                .map(|curve| part(&curve[count]).map(|own| own.mean))
                .collect::<Option<_>>()?;
            Some(Estimate::from_sums(
                means.len(),
                means.iter().sum(),
                means.iter().map(|mean| mean * mean).sum(),
            ))
        };
        let random = |count| Accuracy {
            hit_rate: pooled(count, |own| Some(own.hit_rate)).unwrap_or_default(),
            error_distance: pooled(count, |own| own.error_distance),
        };
        let devices = selected
            .iter()
            .filter(|&&own| purse.costs[own] > 0.0)
            .count();
        let positions = self.model.positions.as_ref();
        let order = positions.map(|positions| self.coverage_order(positions, &purse, devices));
        Ok(Baselines {
            random: (0..=selected.len()).map(random).collect(),
            coverage: order
                .map(|order| curve(&order, 0..trials, &watch.stage(0.5, 1.0)))
                .transpose()?,
        })
    }

    /// Each sensor covers the nearest share of the locations that `count` sensors would divide between
    /// them. The next is the one whose locations are least covered so far.
    fn coverage_order(&self, positions: &[Point], purse: &Purse, count: usize) -> Vec<usize> {
        let (model, centre) = (&self.model, centre(positions));
        let projection = model.map.projection();
        let site = |sensor: usize| {
            model
                .map
                .site(sensor)
                .map_or(centre, |own| projection.point(own))
        };
        let disc = |sensor: usize| {
            let (site, size) = (site(sensor), positions.len().div_ceil(count.max(2)));
            let mut near = Vec::from_iter(
                positions
                    .iter()
                    .map(|position| distance(position, &site))
                    .enumerate(),
            );
            near.select_nth_unstable_by(size - 1, |a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
            Vec::from_iter(near[..size].iter().map(|own| own.0))
        };
        let discs = Vec::from_iter((0..model.sensors()).map(disc));
        let mut order = purse.required.clone();
        loop {
            let mut covers = vec![0.0; positions.len()];
            order
                .iter()
                .flat_map(|&sensor| &discs[sensor])
                .for_each(|&location| covers[location] += 1.0);
            let crowding = |sensor: usize| {
                if order.is_empty() {
                    distance(&site(sensor), &centre)
                } else {
                    discs[sensor].iter().map(|&location| covers[location]).sum()
                }
            };
            match first_least(
                purse
                    .candidates(&order)
                    .into_iter()
                    .map(|sensor| (sensor, crowding(sensor))),
            ) {
                Some(sensor) => order.extend(&purse.channels[sensor]),
                None => return order,
            }
        }
    }
}
