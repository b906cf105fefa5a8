//! Sensors whitened one after another, by the steps of a Cholesky factorisation.
//!
//! A sensor's column is its levels, less what the earlier sensors' noise predicts of them, in units of
//! the noise that is left. Adding it to a set adds (zᵢ − zⱼ)² to each pair's D.

use crate::limits::{MOST_LEVEL, refuse};
use crate::model::Model;
use scicube_core::Result;
use std::sync::Arc;

/// A sensor with less than this share of its variance left has no noise of its own.
const LEAST_NOISE: f64 = 1e-12;
/// Its levels must then follow from the others', to this share of their range.
const LEAST_SIGNAL: f64 = 1e-6;

struct Step {
    column: Vec<f64>,
    /// Every sensor's covariance with this step's noise.
    loadings: Vec<f64>,
}

#[derive(Clone)]
pub(crate) struct Whitened<'a> {
    model: &'a Model<'a>,
    pub sensors: Vec<usize>,
    steps: Vec<Arc<Step>>,
}

impl<'a> Whitened<'a> {
    pub fn of(model: &'a Model<'a>, sensors: &[usize]) -> Result<Self> {
        model.check_sensors(sensors)?;
        Self {
            model,
            sensors: Vec::new(),
            steps: Vec::new(),
        }
        .with_all(sensors)
    }

    pub fn with_all(self, sensors: &[usize]) -> Result<Self> {
        sensors
            .iter()
            .try_fold(self, |set, &sensor| set.with(sensor))
    }

    pub fn with(mut self, sensor: usize) -> Result<Self> {
        let (column, scale) = (self.next_column(sensor)?, self.inverse_noise(sensor));
        let mut loadings = self.model.map.covariance[sensor].to_vec();
        self.subtract_predicted(&mut loadings, sensor, |step| &step.loadings);
        loadings.iter_mut().for_each(|loading| *loading *= scale);
        self.sensors.push(sensor);
        self.steps.push(Arc::new(Step { column, loadings }));
        Ok(self)
    }

    /// Without so many sensors from this place on.
    pub fn without(&self, place: usize, count: usize) -> Result<Self> {
        Self {
            model: self.model,
            sensors: self.sensors[..place].to_vec(),
            steps: self.steps[..place].to_vec(),
        }
        .with_all(&self.sensors[place + count..])
    }

    pub fn column(&self, place: usize) -> &[f64] {
        &self.steps[place].column
    }

    /// The column that a sensor would get if it came next.
    pub fn next_column(&self, sensor: usize) -> Result<Vec<f64>> {
        self.model.device.check_cancelled()?;
        let ([low, mean, high], scale) = (self.model.spreads[sensor], self.inverse_noise(sensor));
        let mut column = Vec::from_iter(self.model.levels[sensor].iter().map(|level| level - mean));
        self.subtract_predicted(&mut column, sensor, |step| &step.column);
        let largest = largest_size(&column);
        if scale == 0.0
            && largest
                > LEAST_SIGNAL * (high - low).max(self.model.map.covariance[sensor][sensor].sqrt())
        {
            let others = match &self.sensors[..] {
                [] => String::new(),
                others => format!(" apart from that of the sensors {others:?}"),
            };
            let cause = format!(
                "it is singular: sensor {sensor} tells locations apart, yet has no noise{others}; add a little to the variances"
            );
            return Err(scicube_core::Error::input(cause).in_argument("covariance"));
        }
        if largest * scale > MOST_LEVEL {
            refuse!("the levels of sensor {sensor} differ by over {MOST_LEVEL:e} times its noise");
        }
        column.iter_mut().for_each(|level| *level *= scale);
        Ok(column)
    }

    /// The readings of this set's sensors, taken from those of all, as a point among the columns.
    pub fn point(&self, readings: &[f64]) -> Vec<f64> {
        let (floor, mut point) = (self.model.map.floor.unwrap_or(f64::MIN), Vec::new());
        for (own, &sensor) in self.steps.iter().zip(&self.sensors) {
            let predicted: f64 = self
                .steps
                .iter()
                .zip(&point)
                .map(|(step, value)| step.loadings[sensor] * value)
                .sum();
            let residual = readings[sensor].max(floor) - self.model.spreads[sensor][1] - predicted;
            point.push(if own.loadings[sensor] > 0.0 {
                residual / own.loadings[sensor]
            } else {
                0.0
            });
        }
        point
    }

    /// 0 if the sensor has no noise of its own.
    pub fn inverse_noise(&self, sensor: usize) -> f64 {
        let variance = self.model.map.covariance[sensor][sensor];
        let left = self.steps.iter().fold(variance, |left, step| {
            left - step.loadings[sensor] * step.loadings[sensor]
        });
        if left > LEAST_NOISE * variance {
            left.sqrt().recip()
        } else {
            0.0
        }
    }

    fn subtract_predicted(
        &self,
        values: &mut [f64],
        sensor: usize,
        part: impl Fn(&Step) -> &[f64],
    ) {
        let terms = Vec::from_iter(
            self.steps
                .iter()
                .map(|step| (step.loadings[sensor], part(step)))
                .filter(|term| term.0 != 0.0),
        );
        // Four at a time spare most passes over the values.
        let (fours, rest) = terms.as_chunks::<4>();
        for [a, b, c, d] in fours {
            for (value, ((w, x), (y, z))) in values
                .iter_mut()
                .zip(a.1.iter().zip(b.1).zip(c.1.iter().zip(d.1)))
            {
                *value -= (a.0 * w + b.0 * x) + (c.0 * y + d.0 * z);
            }
        }
        for &(loading, others) in rest {
            values
                .iter_mut()
                .zip(others)
                .for_each(|(value, other)| *value -= loading * other);
        }
    }
}

pub(crate) fn largest_size(values: &[f64]) -> f64 {
    let larger = |largest: f64, value: &f64| {
        if value.abs() > largest {
            value.abs()
        } else {
            largest
        }
    };
    let (blocks, rest) = values.as_chunks::<8>();
    let lanes = blocks.iter().fold([0.0; 8], |lanes, block| {
        std::array::from_fn(|lane| larger(lanes[lane], &block[lane]))
    });
    lanes.iter().chain(rest).fold(0.0, larger)
}
