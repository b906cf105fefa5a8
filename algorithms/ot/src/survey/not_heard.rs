//! How surveys and readings write that a sensor heard nothing.

use crate::{Fitting, Noise, RadioMap};
use scicube_core::Matrix;
use serde::{Deserialize, Serialize};

/// Levels in dB are below this, so a 0 or a 100 beside them is none.
const STRONGEST_LEVEL: f64 = -10.0;
/// Beside all nines and round numbers from 100, what loggers write for "not heard".
const CUSTOMARY: [f64; 4] = [-128.0, -127.0, 127.0, 255.0];
/// A low value may have strays so many units above it, if there is a gap above those.
const STRAYS: f64 = 5.0;

/// What stands for "not heard" in a survey, and so in the readings that are localised with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NotHeard {
    /// A number, such as +100.
    pub value: Option<f64>,
    /// Whether the user gave `value`. If not, readings may show their own.
    pub is_given: bool,
    /// Whether an empty cell does. If not, in readings it is a sensor that was not asked.
    pub is_blank: bool,
}

fn is_customary(value: f64) -> bool {
    let nines = [99.0, 999.0, 9999.0].contains(&value.abs());
    nines
        || (value != 0.0 && value % 100.0 == 0.0)
        || (value < -100.0 && value % 10.0 == 0.0)
        || CUSTOMARY.contains(&value)
}

fn range(levels: impl Iterator<Item = f64>) -> [f64; 2] {
    levels.fold([f64::MAX, f64::MIN], |[low, high], level| {
        [low.min(level), high.max(level)]
    })
}

/// A value that is not negative, where all others are levels in dB.
fn impossible_level(levels: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let [_, highest] = range(levels.clone());
    let [low, high] = range(levels.filter(|&level| level != highest));
    let is_round = highest == 0.0 || is_customary(highest);
    (highest >= 0.0 && is_round && low < high && high < STRONGEST_LEVEL).then_some(highest)
}

/// A customary value that recurs beyond a gap half as wide as the range of the rest.
fn outlying_level(levels: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    range(levels.clone())
        .into_iter()
        .filter(|&end| is_customary(end))
        .find(|&end| {
            let is_near = |level: &f64| (level - end).abs() <= STRAYS;
            let [low, high] = range(levels.clone().filter(|level| !is_near(level)));
            let gap = (low - end).abs().min((high - end).abs());
            let equal = levels.clone().filter(|&level| level == end).count();
            equal >= 3
                && 10 * equal >= 9 * levels.clone().filter(is_near).count()
                && low < high
                && gap > 0.5 * (high - low)
        })
}

/// The lowest value, if it is far commoner than any near it: a floor that was written for "not heard".
fn recurring_floor(levels: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let [lowest, highest] = range(levels.clone());
    let [next, _] = range(levels.clone().filter(|&level| level > lowest));
    let count = |value: f64| levels.clone().filter(|&level| level == value).count();
    let is_common = count(lowest) >= 10.max(levels.clone().count() / 50).max(5 * count(next));
    (next < highest && is_common).then_some(lowest)
}

fn finite(rows: &Matrix) -> impl Iterator<Item = f64> + Clone {
    rows.iter()
        .flatten()
        .copied()
        .filter(|level| level.is_finite())
}

impl NotHeard {
    /// Finds it in a survey's samples, unless a value is given. NaN gives none.
    pub(super) fn of_samples(rows: &Matrix, fitting: &Fitting) -> Self {
        let given = fitting.missing;
        // Pooled noise makes no difference between a floor and "not heard".
        let floor = || (fitting.noise == Noise::Fitted).then(|| recurring_floor(finite(rows)));
        let found = || {
            impossible_level(finite(rows))
                .or_else(|| outlying_level(finite(rows)))
                .or_else(|| floor().flatten())
        };
        Self {
            value: given.or_else(found).filter(|value| !value.is_nan()),
            is_given: given.is_some(),
            is_blank: rows.iter().flatten().any(|level| level.is_nan()),
        }
    }

    /// The same for mean levels, among which a 0 or a −100 may be a sensor's own place.
    fn of_means(rows: &Matrix, given: Option<f64>) -> Self {
        let found = || impossible_level(finite(rows)).filter(|&value| value > 0.0);
        Self {
            value: given.or_else(found).filter(|value| !value.is_nan()),
            is_given: given.is_some(),
            is_blank: false,
        }
    }

    /// Turns what was not heard, and empty cells, into −∞. Returns how many there were.
    pub(super) fn mark(&self, rows: &mut Matrix) -> usize {
        let has_strays = self.value.is_some_and(|value| {
            value < 0.0
                && !finite(rows).any(|level| (STRAYS..4.0 * STRAYS).contains(&(level - value)))
        });
        let reach = if has_strays { STRAYS } else { 0.0 };
        let is_value = |level: f64| {
            self.value
                .is_some_and(|value| (value..=value + reach).contains(&level))
        };
        let levels = rows.iter_mut().flatten();
        let unheard = levels
            .filter(|level| level.is_nan() || **level == f64::NEG_INFINITY || is_value(**level));
        unheard.map(|level| *level = f64::NEG_INFINITY).count()
    }

    /// Puts −∞, or in a map with no floor the sensor's lowest level, in place of the readings that were
    /// not heard. An empty cell can be one only if its sensor `is_asked`.
    pub(crate) fn fill(&self, map: &RadioMap, rows: &mut Matrix, is_asked: &[bool]) {
        let own =
            || impossible_level(finite(rows).chain(finite(&map.means))).filter(|_| !self.is_given);
        let values = [self.value, own()];
        for (sensor, &is_asked) in is_asked.iter().enumerate() {
            let lowest = || range(map.means.iter().filter_map(|row| row.get(sensor).copied()))[0];
            let floor = map.floor.map_or_else(lowest, |_| f64::NEG_INFINITY);
            for level in rows.iter_mut().filter_map(|row| row.get_mut(sensor)) {
                if *level == f64::NEG_INFINITY
                    || values.contains(&Some(*level))
                    || (level.is_nan() && self.is_blank && is_asked)
                {
                    *level = floor;
                }
            }
        }
    }
}

/// A map, and how its levels said that a sensor heard nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SurveyedMap {
    /// With a floor in place of those levels.
    pub map: RadioMap,
    /// Readings are taken to say it in the same way.
    pub not_heard: NotHeard,
    /// How many levels were not heard.
    #[serde(skip)]
    pub unheard_levels: usize,
}

impl SurveyedMap {
    /// From mean levels. The map's own floor is replaced by the options', or by the lowest level that is heard if some are not.
    pub fn of_means(mut map: RadioMap, fitting: &Fitting) -> Self {
        let not_heard = NotHeard::of_means(&map.means, fitting.missing);
        let unheard_levels = not_heard.mark(&mut map.means);
        let lowest = || {
            finite(&map.means)
                .reduce(f64::min)
                .filter(|_| unheard_levels > 0)
        };
        map.floor = fitting.floor.or_else(lowest);
        Self {
            map,
            not_heard,
            unheard_levels,
        }
    }
}
