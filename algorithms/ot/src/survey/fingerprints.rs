//! How often each sensor hears each location, and at what level when it does.

use super::kriging::Kriging;
use super::samples::{FittedSurvey, Sample};
use crate::numbers::median;
use rayon::prelude::*;

/// Where a sensor seldom hears, its level tends to this share of the mean height above the floor.
const FAINT: f64 = 0.25;
/// That level counts for as much as being heard in this share of the samples.
const FAINT_WEIGHT: f64 = 0.05;
/// The typical sensor's contrast counts for so many locations in each one's own.
const PRIOR_LOCATIONS: f64 = 10.0;
const MOST_CONTRAST: f64 = 1e12;

/// Sums over some of the samples. A *height* is a level above the floor, and 0 if it is not heard.
pub(super) struct Tally {
    /// Of each location's samples.
    pub counts: Vec<f64>,
    /// For each location and sensor, the times that it was heard and the sum of its heights.
    sums: Vec<Vec<[f64; 2]>>,
}

impl Tally {
    pub fn new(survey: &FittedSurvey, is_used: impl Fn(&Sample) -> bool) -> Self {
        let mut counts = vec![0.0; survey.locations];
        let mut sums = vec![vec![[0.0; 2]; survey.sensors]; survey.locations];
        for sample in survey.samples.iter().filter(|sample| is_used(sample)) {
            counts[sample.location] += 1.0;
            for &(sensor, level) in &sample.heard {
                let [times, heights] = &mut sums[sample.location][sensor];
                *times += 1.0;
                *heights += level - survey.floor.unwrap_or(0.0);
            }
        }
        Self { counts, sums }
    }

    pub fn mean_heights(&self, location: usize) -> Vec<f64> {
        let share = self.counts[location].recip();
        self.sums[location]
            .iter()
            .map(|own| own[1] * share)
            .collect()
    }

    /// Each sensor's sums over all locations.
    fn totals(&self) -> Vec<[f64; 2]> {
        let mut totals = vec![[0.0; 2]; self.sums[0].len()];
        for row in &self.sums {
            for (total, own) in totals.iter_mut().zip(row) {
                *total = [total[0] + own[0], total[1] + own[1]];
            }
        }
        totals
    }

    pub fn overall_heights(&self) -> Vec<f64> {
        let samples: f64 = self.counts.iter().sum();
        self.totals()
            .iter()
            .map(|own| own[1] / samples.max(1.0))
            .collect()
    }
}

/// What one sensor hears of one location.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fingerprint {
    /// The chance that it hears anything.
    pub chance: f64,
    /// The mean level when it does.
    pub level: f64,
}

impl Fingerprint {
    /// The mean level, with the floor for what is not heard.
    pub fn mean(self, floor: Option<f64>) -> f64 {
        floor.map_or(self.level, |floor| {
            floor + self.chance * (self.level - floor)
        })
    }
}

pub(super) struct Fingerprints {
    /// For each location, one for each sensor; none if the location was not wanted.
    pub rows: Vec<Vec<Fingerprint>>,
    /// The samples of each location that they were made from.
    pub counts: Vec<f64>,
    pub floor: Option<f64>,
}

impl FittedSurvey {
    /// Those of the wanted locations, from some of the samples.
    pub(super) fn fingerprints(
        &self,
        is_used: impl Fn(&Sample) -> bool,
        is_wanted: impl Fn(usize) -> bool + Sync,
    ) -> Fingerprints {
        let tally = Tally::new(self, &is_used);
        let each = |row: &(dyn Fn(usize) -> Vec<Fingerprint> + Sync)| {
            let locations = (0..self.locations).into_par_iter().with_min_len(16);
            let own = |location| {
                if is_wanted(location) {
                    row(location)
                } else {
                    Vec::new()
                }
            };
            locations.map(own).collect()
        };
        let rows = match &self.kriging {
            Some(kriging) => each(&self.kriged(kriging, &tally)),
            None if !self.shrinks_levels => {
                each(&self.shrunk(&tally, &vec![MOST_CONTRAST; self.sensors]))
            }
            None => each(&self.shrunk(&tally, &self.contrasts(&tally, is_used))),
        };
        Fingerprints {
            rows,
            counts: tally.counts,
            floor: self.floor,
        }
    }

    /// The share of samples that are heard, and the mean height, are each kriged.
    fn kriged<'a>(
        &'a self,
        kriging: &'a Kriging,
        tally: &'a Tally,
    ) -> impl Fn(usize) -> Vec<Fingerprint> + Sync {
        let weights = kriging.weights(tally);
        let [times, heights] =
            (tally.totals().iter()).fold([0.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
        let faint = FAINT * heights / times.max(1.0);
        let fingerprint = move |[chance, height]: [f64; 2]| {
            let Some(floor) = self.floor else {
                return Fingerprint {
                    chance: 1.0,
                    level: height,
                };
            };
            let chance = chance.clamp(0.0, 1.0);
            let prior = FAINT_WEIGHT * (1.0 - chance);
            Fingerprint {
                chance,
                level: floor + (height.max(0.0) + prior * faint) / (chance + prior),
            }
        };
        move |location| {
            let mut means = vec![[0.0; 2]; self.sensors];
            for (other, weight) in weights(location) {
                let share = weight / tally.counts[other];
                let pairs = means.as_flattened_mut().iter_mut();
                for (mean, sum) in pairs.zip(tally.sums[other].as_flattened()) {
                    *mean += share * sum;
                }
            }
            means.into_iter().map(fingerprint).collect()
        }
    }

    /// Each location's own means, drawn towards the sensor's overall ones by empirical Bayes: the
    /// level by the weight 1/contrast, and the chance by that of one sample.
    fn shrunk<'a>(
        &'a self,
        tally: &'a Tally,
        contrasts: &'a [f64],
    ) -> impl Fn(usize) -> Vec<Fingerprint> + Sync {
        let totals = tally.totals();
        let samples = tally.counts.iter().sum::<f64>().max(1.0);
        move |location| {
            let fingerprint = |sensor: usize| {
                let ([times, heights], [all_times, all_heights]) =
                    (tally.sums[location][sensor], totals[sensor]);
                let (overall, contrast) = (all_heights / all_times.max(1.0), contrasts[sensor]);
                let own = (heights - times * overall) * contrast / (1.0 + times * contrast);
                Fingerprint {
                    chance: (times + all_times / samples) / (tally.counts[location] + 1.0),
                    level: self.floor.unwrap_or(0.0) + overall + own,
                }
            };
            (0..self.sensors).map(fingerprint).collect()
        }
    }

    /// For each sensor, the variance between locations over that within one.
    fn contrasts(&self, tally: &Tally, is_used: impl Fn(&Sample) -> bool) -> Vec<f64> {
        let mut within = vec![0.0; self.sensors];
        for sample in self.samples.iter().filter(|sample| is_used(sample)) {
            for &(sensor, level) in &sample.heard {
                let [times, heights] = tally.sums[sample.location][sensor];
                within[sensor] += (level - self.floor.unwrap_or(0.0) - heights / times).powi(2);
            }
        }
        let totals = tally.totals();
        let (mut between, mut places) = (vec![0.0; self.sensors], vec![0.0; self.sensors]);
        for row in &tally.sums {
            for (sensor, [times, heights]) in row.iter().enumerate().filter(|own| own.1[0] > 0.0) {
                let overall = totals[sensor][1] / totals[sensor][0];
                between[sensor] += times * (heights / times - overall).powi(2);
                places[sensor] += 1.0;
            }
        }
        // From the F ratio of a one-way analysis of variance.
        let own = |sensor: usize| {
            let (times, places) = (totals[sensor][0], places[sensor]);
            let ratio = between[sensor] / (places - 1.0) / (within[sensor] / (times - places));
            (places > 1.0 && times > places && !ratio.is_nan())
                .then(|| ((ratio - 1.0) * places / times).min(MOST_CONTRAST))
        };
        let typical = median((0..self.sensors).filter_map(own).collect()).unwrap_or(1.0);
        let moderated = |sensor: usize| {
            let weight = places[sensor] / (places[sensor] + PRIOR_LOCATIONS);
            // The least contrast keeps the locations in their order, where it would make them all alike.
            own(sensor)
                .map_or(typical, |own| typical + weight * (own - typical))
                .max(0.01)
        };
        (0..self.sensors).map(moderated).collect()
    }
}
