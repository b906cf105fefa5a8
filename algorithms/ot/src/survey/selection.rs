//! Selection for a fitted survey, within a bound on the work.
//!
//! Its noise is large, so few pairs of locations can be pruned. Instead, a sample of the locations
//! gives a shortlist of the sensors.

use crate::model::Model;
use crate::purse::Purse;
use crate::{Goal, Method, Network, RadioMap, Selection, Stop};
use scicube_core::{Real, Result, Watch};
use std::borrow::Cow;

/// The terms of the greedy selection that is returned, and of the one in each fold.
const TERMS: f64 = 1.5e9;
pub(super) const FOLD_TERMS: f64 = 2e8;
/// Those of a shortlist, which is for this many times the budget.
const SHORTLIST_TERMS: f64 = 7e8;
const SHORTLIST: f64 = 2.0;
/// Swaps follow a greedy selection of fewer terms than this.
const SWAPPED_TERMS: f64 = 2e7;
const LEAST_LOCATIONS: usize = 128;

impl<F: Real> Network<'_, F> {
    /// Those of greedy selection, for each pair of locations.
    fn terms_per_pair(&self, goal: &Goal) -> Result<f64> {
        let purse = Purse::new(&self.model, goal)?;
        let candidates = purse.free.len() as f64;
        let steps = (purse.budget * candidates / purse.cost(&purse.free)).min(candidates);
        Ok(purse.channels_of(&purse.free).len() as f64 * steps)
    }

    /// [`Method::Best`], for a map with a survey.
    pub(crate) fn select_for_survey(&self, goal: &Goal, watch: &Watch) -> Result<Selection> {
        let pairs = 0.5 * (self.model.locations() as f64).powi(2);
        let terms = pairs * self.terms_per_pair(goal)?;
        if terms <= SWAPPED_TERMS {
            return self.search(goal, watch);
        }
        let mut greedy = Goal {
            method: Method::Greedy,
            ..goal.clone()
        };
        // A target is a value on the whole map.
        if terms <= TERMS || goal.target.is_some() {
            return self.search(&greedy, watch);
        }
        let wider = Goal {
            budget: SHORTLIST * goal.budget,
            ..greedy.clone()
        };
        let map = &self.model.map;
        let shortlist =
            self.select_thinned(map, &wider, SHORTLIST_TERMS, &watch.stage(0.0, 0.5))?;
        greedy.excluded = (0..self.model.sensors())
            .filter(|own| !shortlist.sensors.contains(own))
            .collect();
        let found = self.select_thinned(map, &greedy, TERMS, &watch.stage(0.5, 1.0))?;
        Ok(Selection {
            score: self.score(&found.sensors, goal.objective, &watch.standstill())?,
            // The shortlist runs out only if the other sensors add nothing.
            stop: match (found.stop, shortlist.stop) {
                (Stop::NoSensors, Stop::NoGain) => Stop::NoGain,
                _ => found.stop,
            },
            ..found
        })
    }

    /// Selects by the levels and the noise of `levels`, at as many of this map's locations as `terms` allow.
    pub(super) fn select_thinned(
        &self,
        levels: &RadioMap,
        goal: &Goal,
        terms: f64,
        watch: &Watch,
    ) -> Result<Selection> {
        let model = &self.model;
        let most =
            ((2.0 * terms / self.terms_per_pair(goal)?).sqrt() as usize).max(LEAST_LOCATIONS);
        let (kept, prior): (Vec<_>, Vec<_>) = if most >= model.locations() {
            model.prior.iter().copied().enumerate().unzip()
        } else {
            // Systematic sampling by the prior, along an order that keeps neighbours together.
            let times = model.order.iter().scan(0.5, |sum: &mut f64, &location| {
                let before = sum.floor();
                *sum += most as f64 * model.prior[location];
                Some((location, sum.floor() - before))
            });
            times.filter(|own| own.1 > 0.0).unzip()
        };
        let map = RadioMap {
            floor: levels.floor,
            prior: Some(prior),
            locations: (model.positions.as_ref())
                .map(|all| kept.iter().map(|&own| all[own]).collect()),
            costs: model.map.costs.clone(),
            devices: model.map.devices.clone(),
            ..RadioMap::new(
                kept.iter().map(|&own| &levels.means[own]).collect(),
                levels.covariance.clone(),
            )
        };
        // Near ties are settled in f64, so f32 chooses the same sensors sooner.
        Network::<f32>::of_model(Model::of_sound(&model.device, Cow::Owned(map), model.rule))
            .search(goal, watch)
    }
}
