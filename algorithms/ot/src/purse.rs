//! Which sensors a goal allows, and what they cost.

use crate::Goal;
use crate::limits::refuse;
use crate::model::Model;
use scicube_core::Result;
use std::collections::HashMap;

/// The share by which rounding may take a sum of costs past the budget.
pub(crate) const OVERDRAFT: f64 = 1e-12;

/// A device is known by its first channel that is not excluded, which bears its whole cost.
#[derive(Clone)]
pub(crate) struct Purse {
    pub budget: f64,
    pub costs: Vec<f64>,
    /// With all the channels of their devices.
    pub required: Vec<usize>,
    /// The devices, in ascending order, that are neither required nor excluded.
    pub free: Vec<usize>,
    /// For each sensor, those that come with it, itself first; none unless it is a device's first.
    pub channels: Vec<Vec<usize>>,
}

impl Purse {
    pub fn new(model: &Model<'_>, goal: &Goal) -> Result<Self> {
        model.check_sensors(&goal.required)?;
        model.check_sensors(&goal.excluded)?;
        if let Some(sensor) = goal
            .required
            .iter()
            .find(|sensor| goal.excluded.contains(sensor))
        {
            refuse!("sensor {sensor} is both required and excluded");
        }
        if goal.budget.is_nan()
            || goal.budget <= 0.0
            || (!goal.use_costs && goal.budget.fract() > 0.0)
        {
            refuse!(
                "the budget must be positive, and a whole number unless costs are used; it is {}",
                goal.budget
            );
        }
        let own_costs = match &model.map.costs {
            _ if !goal.use_costs => vec![1.0; model.sensors()],
            Some(costs) => costs.clone(),
            None => refuse!("costs are to be used, and the map has none"),
        };
        let device = |sensor: usize| {
            model
                .map
                .devices
                .as_ref()
                .map_or(sensor, |devices| devices[sensor])
        };
        let (mut firsts, mut channels) = (HashMap::new(), vec![Vec::new(); model.sensors()]);
        let mut costs = vec![0.0; model.sensors()];
        for sensor in (0..model.sensors()).filter(|sensor| !goal.excluded.contains(sensor)) {
            let first = *firsts.entry(device(sensor)).or_insert(sensor);
            channels[first].push(sensor);
            costs[first] = own_costs[sensor].max(costs[first]);
        }
        let mut required = Vec::new();
        for first in goal.required.iter().map(|&sensor| firsts[&device(sensor)]) {
            if !required.contains(&first) {
                required.extend(&channels[first]);
            }
        }
        let is_free = |sensor: &usize| !channels[*sensor].is_empty() && !required.contains(sensor);
        let purse = Self {
            budget: goal.budget,
            costs,
            free: (0..model.sensors()).filter(is_free).collect(),
            required,
            channels,
        };
        if !purse.affords(purse.cost(&purse.required)) {
            refuse!(
                "the required sensors take {}, more than the budget of {}",
                purse.cost(&purse.required),
                goal.budget
            );
        }
        Ok(purse)
    }

    pub fn cost(&self, sensors: &[usize]) -> f64 {
        sensors
            .iter()
            .fold(0.0, |sum, &sensor| sum + self.costs[sensor])
    }

    pub fn affords(&self, cost: f64) -> bool {
        cost <= self.budget * (1.0 + OVERDRAFT)
    }

    /// The devices that could be added to these sensors.
    pub fn candidates(&self, sensors: &[usize]) -> Vec<usize> {
        let spent = self.cost(sensors);
        self.free
            .iter()
            .copied()
            .filter(|sensor| !sensors.contains(sensor) && self.affords(spent + self.costs[*sensor]))
            .collect()
    }

    /// All the channels of these devices.
    pub fn channels_of(&self, devices: &[usize]) -> Vec<usize> {
        devices
            .iter()
            .flat_map(|&device| &self.channels[device])
            .copied()
            .collect()
    }
}
