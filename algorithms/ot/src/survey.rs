//! From raw samples to a radio map.

use crate::RadioMap;
use crate::limits::{MOST_LOCATIONS, MOST_SENSORS, refuse};
use rayon::prelude::*;
#[cfg(feature = "cli")]
use scicube_cli::values::finite;
use scicube_core::{Matrix, Result, Watch, check_count};
use serde::{Deserialize, Serialize};

/// A user's options for making a map of levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Fitting {
    /// The value that stands for "not heard" and becomes the floor, or nan for none; by default it is found from the levels.
    #[cfg_attr(feature = "cli", arg(long, value_name = "V"))]
    pub missing: Option<f64>,
    /// Lower levels are raised to this; by default none or, if some are not heard, the lowest that is.
    #[cfg_attr(feature = "cli", arg(long, value_name = "F", value_parser = finite))]
    pub floor: Option<f64>,
    /// The share, from 0 to 1, that a survey's correlations lose.
    #[cfg_attr(feature = "cli", arg(long, value_name = "S", default_value_t))]
    pub shrinkage: f64,
    /// A survey's smaller variances are raised to this.
    #[cfg_attr(feature = "cli", arg(long, value_name = "V", default_value_t))]
    pub least_variance: f64,
}

/// Readings taken several times at each location.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// A row for each sample, with a reading for each sensor: NaN if it heard nothing.
    pub readings: Matrix,
    /// Each sample's location, from 0.
    pub locations: Vec<usize>,
}

impl Survey {
    /// The mean at each location, and the covariance about those means, pooled over all locations.
    /// [`SurveyedMap::of_survey`](crate::SurveyedMap::of_survey) also finds what stands for "not heard".
    pub fn fit(&self, fitting: &Fitting, watch: &Watch) -> Result<RadioMap> {
        let sensors = self.readings.width();
        let samples = self.readings.len();
        let locations = self
            .locations
            .iter()
            .max()
            .map_or(0, |last| last.saturating_add(1));
        check_count("the number of sensors", sensors, 1..=MOST_SENSORS)?;
        check_count("the number of locations", locations, 2..=MOST_LOCATIONS)?;
        if self.locations.len() != samples {
            refuse!("each of the {samples} samples needs a location");
        }
        if !(0.0..=1.0).contains(&fitting.shrinkage)
            || !(0.0..f64::MAX).contains(&fitting.least_variance)
        {
            refuse!(
                "the shrinkage must be from 0 to 1, and the least variance finite and not negative"
            );
        }
        if samples <= locations && fitting.least_variance == 0.0 {
            refuse!("no location has two samples, so the noise is unknown; give a least variance");
        }
        let all = || self.readings.iter().flatten().copied();
        let floor = fitting.floor.or_else(|| {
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
            let variance = (sums[sensor] / freedom).max(fitting.least_variance);
            sums.iter_mut()
                .for_each(|sum| *sum *= (1.0 - fitting.shrinkage) / freedom);
            sums[sensor] = variance;
            Ok(sums)
        };
        let covariance: Vec<_> = (0..sensors)
            .into_par_iter()
            .map(covariances)
            .collect::<Result<_>>()?;
        Ok(RadioMap {
            floor,
            ..RadioMap::new(Matrix::from_iter(means), Matrix::from_iter(covariance))
        })
    }
}
