//! From raw samples to a radio map.

use crate::RadioMap;
use crate::limits::{MOST_LOCATIONS, MOST_SENSORS, refuse};
use rayon::prelude::*;
use scicube_core::{Result, Watch, check_count};

/// Readings taken several times at each location.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Survey {
    /// A row for each sample, with a reading for each sensor: NaN if it heard nothing.
    pub readings: Vec<Vec<f64>>,
    /// Each sample's location, from 0.
    pub locations: Vec<usize>,
    /// Lower readings, and those not heard, become this. By default, it is the lowest that was heard.
    pub floor: Option<f64>,
    /// Correlations lose this share, from 0 (the default) to 1.
    pub shrinkage: f64,
    /// Smaller variances are raised to it; 0 by default.
    pub least_variance: f64,
}

impl Survey {
    /// With the defaults.
    pub fn new(readings: Vec<Vec<f64>>, locations: Vec<usize>) -> Self {
        Self {
            readings,
            locations,
            ..Self::default()
        }
    }

    /// The mean at each location, and the covariance about those means, pooled over all locations.
    pub fn fit(&self) -> Result<RadioMap> {
        self.fit_watched(&Watch::default())
    }

    /// The same, unless `watch` asks to stop.
    pub fn fit_watched(&self, watch: &Watch) -> Result<RadioMap> {
        let (sensors, samples) = (
            self.readings.first().map_or(0, Vec::len),
            self.readings.len(),
        );
        let locations = self
            .locations
            .iter()
            .max()
            .map_or(0, |last| last.saturating_add(1));
        check_count("the number of sensors", sensors, 1..=MOST_SENSORS)?;
        check_count("the number of locations", locations, 2..=MOST_LOCATIONS)?;
        if self.locations.len() != samples || self.readings.iter().any(|row| row.len() != sensors) {
            refuse!("each of the {samples} samples needs a location and {sensors} readings");
        }
        if !(0.0..=1.0).contains(&self.shrinkage) || !(0.0..f64::MAX).contains(&self.least_variance)
        {
            refuse!(
                "the shrinkage must be from 0 to 1, and the least variance finite and not negative"
            );
        }
        if samples <= locations && self.least_variance == 0.0 {
            refuse!("no location has two samples, so the noise is unknown; give a least variance");
        }
        let all = || self.readings.iter().flatten().copied();
        let floor = self.floor.or_else(|| {
            all().any(|reading| !reading.is_finite()).then(|| {
                all()
                    .filter(|reading| reading.is_finite())
                    .fold(f64::INFINITY, f64::min)
            })
        });
        let level = |reading: f64| reading.max(floor.unwrap_or(f64::MIN));
        if let Some(at) = all().position(|reading| !level(reading).is_finite()) {
            refuse!(
                "sample {}, counting from 0, has no finite reading of sensor {}",
                at / sensors,
                at % sensors
            );
        }
        // A running mean of equal readings is exact, so a sensor that never hears has no variance.
        let (mut means, mut counts) = (vec![vec![0.0; sensors]; locations], vec![0.0; locations]);
        for (row, &location) in self.readings.iter().zip(&self.locations) {
            counts[location] += 1.0;
            means[location]
                .iter_mut()
                .zip(row)
                .for_each(|(mean, &reading)| *mean += (level(reading) - *mean) / counts[location]);
        }
        if let Some(location) = counts.iter().position(|&count| count == 0.0) {
            refuse!("location {location} has no sample");
        }
        let freedom = samples.saturating_sub(locations).max(1) as f64;
        let covariances = |sensor: usize| {
            watch.check_cancelled()?;
            let mut sums = vec![0.0; sensors];
            for (row, &location) in self.readings.iter().zip(&self.locations) {
                let own = level(row[sensor]) - means[location][sensor];
                if own != 0.0 {
                    sums.iter_mut()
                        .zip(row)
                        .zip(&means[location])
                        .for_each(|((sum, &reading), mean)| *sum += own * (level(reading) - mean));
                }
            }
            let variance = (sums[sensor] / freedom).max(self.least_variance);
            sums.iter_mut()
                .for_each(|sum| *sum *= (1.0 - self.shrinkage) / freedom);
            sums[sensor] = variance;
            Ok(sums)
        };
        let covariance = (0..sensors)
            .into_par_iter()
            .map(covariances)
            .collect::<Result<_>>()?;
        Ok(RadioMap {
            floor,
            ..RadioMap::new(means, covariance)
        })
    }
}
