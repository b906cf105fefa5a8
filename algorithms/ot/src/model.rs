//! A checked map, ready for a device.

use crate::geometry::Point;
use crate::kernels::pairs::FAR;
use crate::limits::refuse;
use crate::{RadioMap, Rule, order};
use rayon::prelude::*;
use scicube_core::{Device, DeviceArray, Real, Result};
use std::borrow::Cow;

/// Points times locations, at once.
const BATCH: usize = 1 << 22;

/// The part of a network that does not depend on the precision.
pub(crate) struct Model<'a> {
    pub device: Device,
    pub map: Cow<'a, RadioMap>,
    /// Each sensor's means, raised to the floor.
    pub levels: Vec<Vec<f64>>,
    /// Each sensor's lowest, mean and highest level.
    pub spreads: Vec<[f64; 3]>,
    /// It adds up to 1.
    pub prior: Vec<f64>,
    pub ln_prior: Vec<f64>,
    /// The first location with the highest prior.
    pub likeliest: usize,
    /// Each location's coordinates, in metres if the map has degrees.
    pub positions: Option<Vec<Point>>,
    pub rule: Rule,
    /// Whether the prior enters g.
    pub has_odds: bool,
    /// The locations, with those that look alike together.
    pub order: Vec<usize>,
}

impl<'a> Model<'a> {
    pub fn new(device: &Device, map: Cow<'a, RadioMap>, rule: Rule) -> Result<Self> {
        map.check(|| device.check_cancelled())?;
        Ok(Self::of_sound(device, map, rule))
    }

    /// For a map that is known to pass the checks.
    pub fn of_sound(device: &Device, map: Cow<'a, RadioMap>, rule: Rule) -> Self {
        let (count, floor) = (map.means.len(), map.floor.unwrap_or(f64::MIN));
        let column = |sensor: usize| {
            let levels = Vec::from_iter(map.means.iter().map(|row| row[sensor].max(floor)));
            let [low, sum, high] = levels
                .iter()
                .fold([f64::MAX, 0.0, f64::MIN], |[low, sum, high], &level| {
                    [low.min(level), sum + level, high.max(level)]
                });
            (levels, [low, (sum / count as f64).clamp(low, high), high])
        };
        let (levels, spreads): (Vec<_>, Vec<_>) = (0..map.covariance.len())
            .into_par_iter()
            .with_min_len(8)
            .map(column)
            .unzip();
        let weights = map.prior.clone().unwrap_or_else(|| vec![1.0; count]);
        let total: f64 = weights.iter().sum();
        let likeliest = (0..count).min_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        let positions = map.positions();
        Self {
            device: device.clone(),
            has_odds: rule == Rule::Map && weights.iter().any(|&weight| weight != weights[0]),
            prior: weights.iter().map(|weight| weight / total).collect(),
            ln_prior: weights.iter().map(|weight| (weight / total).ln()).collect(),
            likeliest: likeliest.unwrap_or(0),
            order: order::spatial_order(&map, positions.as_deref()),
            positions,
            rule,
            map,
            levels,
            spreads,
        }
    }

    pub fn locations(&self) -> usize {
        self.prior.len()
    }

    pub fn sensors(&self) -> usize {
        self.levels.len()
    }

    /// ln p less its highest value; finite even where p is 0.
    pub fn ln_odds(&self) -> Vec<f64> {
        let highest = self.prior.iter().copied().fold(0.0, f64::max);
        self.prior
            .iter()
            .map(|share| (share / highest).max(f64::MIN_POSITIVE).ln())
            .collect()
    }

    /// −2 ln of each location's odds, followed by values that no vector's spare lanes can win with.
    pub fn penalties(&self) -> impl Iterator<Item = f64> {
        let own = self.ln_odds().into_iter().map(|odds| -2.0 * odds);
        own.chain(std::iter::repeat(FAR))
    }

    pub fn points_at_once(&self) -> usize {
        BATCH
            .min(self.device.limits().batch_len(16))
            .div_ceil(self.locations() + 32)
    }

    pub fn positions(&self) -> Result<&[Point]> {
        match &self.positions {
            Some(positions) => Ok(positions),
            None => {
                refuse!("distance_error needs the locations' coordinates, and the map has none")
            }
        }
    }

    pub fn check_sensors(&self, sensors: &[usize]) -> Result<()> {
        let mut is_seen = vec![false; self.sensors()];
        for &sensor in sensors {
            match is_seen.get_mut(sensor) {
                None => refuse!(
                    "there is no sensor {sensor}: they are numbered from 0 to {}",
                    self.sensors() - 1
                ),
                Some(true) => refuse!("sensor {sensor} is named twice"),
                Some(is_seen) => *is_seen = true,
            }
        }
        Ok(())
    }

    /// The vectors of a column. It is odd, so that columns do not fall on the same lines of a cache.
    pub fn pitch<F: Real>(&self) -> usize {
        self.locations().div_ceil(self.device.limits().lanes::<F>()) | 1
    }

    /// `count` columns on the device, each filled by `fill`; what it leaves is 0.
    pub fn upload<F: Real>(
        &self,
        count: usize,
        fill: impl Fn(usize, &mut [F]) -> Result<()> + Sync,
    ) -> Result<DeviceArray<F>> {
        let len = self.pitch::<F>() * self.device.limits().lanes::<F>();
        let mut filled = Vec::new();
        let columns = DeviceArray::filled_by(&self.device, count.max(1) * len, |values| {
            let one = |(column, out): (usize, &mut [F])| {
                out.fill(F::narrow(0.0));
                if column < count {
                    fill(column, out)
                } else {
                    Ok(())
                }
            };
            let each = values
                .par_chunks_mut(len)
                .with_min_len((1usize << 15).div_ceil(len));
            filled = each.enumerate().map(one).collect();
        });
        filled.into_iter().collect::<Result<()>>().and(columns)
    }
}
