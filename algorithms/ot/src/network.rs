//! A radio map on a device.

use crate::model::Model;
use crate::sweep::Sweeper;
use crate::whitening::Whitened;
use crate::{Objective, RadioMap, Rule, Score, SensorSelection};
use scicube_core::{Algorithm, Device, Real, Result, Watch};
use std::borrow::Cow;
use std::marker::PhantomData;

/// A radio map on one device, for computations in `F`.
pub struct Network<'a, F: Real> {
    pub(crate) model: Model<'a>,
    precision: PhantomData<F>,
}

impl<'a, F: Real> Network<'a, F> {
    /// Checks the map's shapes and values, and that its covariance is positive semi-definite.
    pub fn new(device: &Device, map: &'a RadioMap, rule: Rule) -> Result<Self> {
        Self::of(device, Cow::Borrowed(map), rule)
    }

    pub(crate) fn of(device: &Device, map: Cow<'a, RadioMap>, rule: Rule) -> Result<Self> {
        SensorSelection::require::<F>(device)?;
        let model = Model::new(device, map, rule).map_err(|error| error.in_argument("map"))?;
        Ok(Self::of_model(model))
    }

    pub(crate) fn of_model(model: Model<'a>) -> Self {
        Self {
            model,
            precision: PhantomData,
        }
    }

    /// An objective's value for a set of sensors, which may be empty.
    pub fn score(&self, sensors: &[usize], objective: Objective, watch: &Watch) -> Result<Score> {
        let objective = objective.on(&self.model.map);
        let ln_loss = Sweeper::<F>::new(&self.model, objective, watch)?
            .ln_loss(&Whitened::of(&self.model, sensors)?)?;
        Ok(Score::new(objective, ln_loss))
    }
}
