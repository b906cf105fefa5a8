//! What sensors chosen without the objectives would achieve.

use crate::limits::MOST_TRIALS;
use crate::network::Network;
use crate::numbers::distance;
use crate::select::{OVERDRAFT, Purse};
use crate::{Accuracy, Estimate, Goal};
use scicube_core::{Real, Result, Watch, check_count};
use serde::Serialize;

const RANDOM_ORDERS: usize = 50;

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

impl<F: Real> Network<'_, F> {
    /// Each baseline keeps the goal's required and excluded sensors, and has about `trials` trials.
    pub fn baselines(
        &self,
        goal: &Goal,
        selected: &[usize],
        trials: usize,
        seed: u64,
        watch: &Watch,
    ) -> Result<Baselines> {
        check_count("the number of trials", trials, 2..=MOST_TRIALS)?;
        self.model.check_sensors(selected)?;
        let mut purse = Purse::new(&self.model, goal)?;
        purse.budget = purse.cost(selected);
        let at_equal_cost = |order: &[usize], trials, watch: &Watch| -> Result<Vec<Accuracy>> {
            let prefixes = self.simulate_range(order, trials, seed, watch)?.prefixes;
            let affordable = |count: usize| {
                (1..=order.len())
                    .take_while(|&own| {
                        purse.cost(&order[..own])
                            <= purse.cost(&selected[..count]) * (1.0 + OVERDRAFT)
                    })
                    .count()
            };
            Ok((0..=selected.len())
                .map(|count| prefixes[affordable(count)])
                .collect())
        };
        let mut rng = fastrand::Rng::with_seed(seed);
        let each = trials.div_ceil(RANDOM_ORDERS).max(2);
        let mut curves = Vec::new();
        for number in 0..RANDOM_ORDERS {
            watch.report(0.5 * number as f64 / RANDOM_ORDERS as f64)?;
            let mut order = goal.required.clone();
            while let Some(sensor) = rng.choice(purse.candidates(&order)) {
                order.push(sensor);
            }
            curves.push(at_equal_cost(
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
        let order = self.model.map.locations.as_ref().map(|positions| {
            self.coverage_order(positions, &purse, &goal.required, selected.len())
        });
        Ok(Baselines {
            random: (0..=selected.len()).map(random).collect(),
            coverage: order
                .map(|order| at_equal_cost(&order, 0..trials, &watch.stage(0.5, 1.0)))
                .transpose()?,
        })
    }

    /// Each sensor covers the nearest share of the locations that `count` sensors would divide between
    /// them. The next is the one whose locations are least covered so far.
    fn coverage_order(
        &self,
        positions: &[[f64; 3]],
        purse: &Purse,
        required: &[usize],
        count: usize,
    ) -> Vec<usize> {
        let model = &self.model;
        // A sensor with no position is put where it hears best.
        let site = |sensor: usize| match &model.map.sensors {
            Some(sites) => sites[sensor],
            None => {
                positions[first_least(model.levels[sensor].iter().map(|level| -level).enumerate())
                    .unwrap_or(0)]
            }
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
        let centre = [0, 1, 2].map(|axis| {
            positions.iter().map(|position| position[axis]).sum::<f64>() / positions.len() as f64
        });
        let mut order = required.to_vec();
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
                Some(sensor) => order.push(sensor),
                None => return order,
            }
        }
    }
}
