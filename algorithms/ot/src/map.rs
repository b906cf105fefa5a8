//! A radio map as it is given, and its checks.

use crate::FittedSurvey;
use crate::geometry::{Point, Projection, are_apart, is_point};
use crate::limits::{MOST_LOCATIONS, MOST_SENSORS, refuse};
use crate::numbers::dot;
use scicube_core::{Matrix, Result, check_count};
use serde::{Deserialize, Serialize};

/// What rounding in a file may do to a correlation.
const ROUNDING: f64 = 1e-6;

/// At location i, the sensors' readings are Gaussian, with the mean `means[i]` and the same covariance everywhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RadioMap {
    /// A row for each location, with a level for each sensor.
    pub means: Matrix,
    /// A row and a column for each sensor.
    pub covariance: Matrix,
    /// Lower means and readings are raised to it.
    pub floor: Option<f64>,
    /// Each location's weight, on any scale; equal by default.
    pub prior: Option<Vec<f64>>,
    /// Each location's x, y and z, which errors of distance need.
    pub locations: Option<Vec<[f64; 3]>>,
    /// Each sensor's x, y and z, for the coverage baseline.
    pub sensors: Option<Vec<[f64; 3]>>,
    /// Each sensor's cost.
    pub costs: Option<Vec<f64>>,
    /// Each sensor's device, by any number. A device's sensors are its channels: they are chosen
    /// together, and count as one, at the cost of the dearest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devices: Option<Vec<usize>>,
    /// Whether x and y are longitude and latitude. Distances are then in metres.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_degrees: bool,
    /// The samples that it was fitted to. Accuracies and posteriors come from these, and not from
    /// the means and the covariance; so take it away after changing those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub survey: Option<FittedSurvey>,
}

impl RadioMap {
    /// A map with no floor, prior, positions or costs.
    pub fn new(means: Matrix, covariance: Matrix) -> Self {
        Self {
            means,
            covariance,
            ..Self::default()
        }
    }

    /// The number of locations and of sensors.
    pub(crate) fn shape(&self) -> [u64; 2] {
        [self.means.len(), self.covariance.len()].map(|count| count as u64)
    }

    /// From the map's coordinates to those in which distances are measured.
    pub(crate) fn projection(&self) -> Projection {
        let points = self.locations.as_ref().or(self.sensors.as_ref());
        Projection::new(points.map_or(&[], Vec::as_slice), self.in_degrees)
    }

    /// The locations, in those coordinates.
    pub(crate) fn positions(&self) -> Option<Vec<Point>> {
        Some(self.projection().points(self.locations.as_ref()?))
    }

    pub(crate) fn has_distances(&self) -> bool {
        self.locations.as_deref().is_some_and(are_apart)
    }

    /// Where a sensor is or, if that is not known, the location that it hears best; in the map's coordinates.
    pub(crate) fn site(&self, sensor: usize) -> Option<Point> {
        if let Some(sites) = &self.sensors {
            return Some(sites[sensor]);
        }
        let level =
            |location: usize| self.means[location][sensor].max(self.floor.unwrap_or(f64::MIN));
        let loudest = (0..self.means.len()).min_by(|&a, &b| level(b).total_cmp(&level(a)));
        Some(self.locations.as_ref()?[loudest?])
    }

    /// Factoring the covariance stops if `go_on` fails.
    pub(crate) fn check(&self, go_on: impl Fn() -> Result<()>) -> Result<()> {
        let (locations, sensors) = (self.means.len(), self.covariance.len());
        check_count("the number of locations", locations, 1..=MOST_LOCATIONS)?;
        check_count("the number of sensors", sensors, 1..=MOST_SENSORS)?;
        if let Some(row) = self.covariance.iter().find(|row| row.len() != sensors) {
            refuse!(
                "the covariance has {sensors} rows and {} columns, and must be square",
                row.len()
            );
        }
        if let Some(row) = self.means.iter().find(|row| row.len() != sensors) {
            let hint = if locations == sensors {
                "; transpose the means, to a row for each location"
            } else {
                ""
            };
            refuse!(
                "the means have {} columns, and the covariance is for {sensors} sensors{hint}",
                row.len()
            );
        }
        if self.floor.is_some_and(|floor| !floor.is_finite()) {
            refuse!("the floor must be finite");
        }
        let is_usable = |mean: f64| mean.abs() < 1e100 || (mean < 0.0 && self.floor.is_some());
        for (location, row) in self.means.iter().enumerate() {
            if let Some(sensor) = row.iter().position(|&mean| !is_usable(mean)) {
                refuse!(
                    "the mean of sensor {sensor} at location {location}, counting from 0, is {:e}; if it was not heard, give a floor",
                    row[sensor]
                );
            }
        }
        let highest = self
            .means
            .iter()
            .flatten()
            .copied()
            .fold(f64::NEG_INFINITY, f64::max);
        if let Some(floor) = self.floor.filter(|&floor| floor > highest) {
            refuse!("the floor of {floor} is above every mean, the highest of which is {highest}");
        }
        let is_point = |point: &Point| is_point(point, self.in_degrees);
        let place = if self.in_degrees {
            "a longitude and a latitude"
        } else {
            "finite"
        };
        check_list(
            &self.locations,
            ["position", "location", place],
            locations,
            is_point,
        )?;
        check_list(
            &self.sensors,
            ["position", "sensor", place],
            sensors,
            is_point,
        )?;
        check_list(
            &self.prior,
            ["prior", "location", "finite and not negative"],
            locations,
            |prior| (0.0..1e300).contains(prior),
        )?;
        check_list(
            &self.costs,
            ["cost", "sensor", "positive and finite"],
            sensors,
            |&cost| cost > 0.0 && cost.is_finite(),
        )?;
        check_list(&self.devices, ["device", "sensor", ""], sensors, |_| true)?;
        if let Some(survey) = &self.survey {
            survey.check(self)?;
        }
        if self
            .prior
            .as_ref()
            .is_some_and(|prior| prior.iter().all(|&share| share == 0.0))
        {
            refuse!("the prior is 0 at every location");
        }
        check_covariance(&self.covariance, go_on)
    }
}

fn check_list<T: std::fmt::Debug>(
    list: &Option<Vec<T>>,
    [name, owner, rule]: [&str; 3],
    count: usize,
    is_good: impl Fn(&T) -> bool,
) -> Result<()> {
    let Some(list) = list else { return Ok(()) };
    if list.len() != count {
        refuse!(
            "the means have {count} {owner}s, but {} are given a {name}",
            list.len()
        );
    }
    match list.iter().position(|value| !is_good(value)) {
        Some(place) => refuse!(
            "the {name} of {owner} {place}, counting from 0, is {:?}, and must be {rule}",
            list[place]
        ),
        None => Ok(()),
    }
}

/// The correlations, with [`ROUNDING`] added to their diagonal, must have a Cholesky factor.
fn check_covariance(covariance: &Matrix, go_on: impl Fn() -> Result<()>) -> Result<()> {
    let deviations = Vec::from_iter(
        covariance
            .iter()
            .enumerate()
            .map(|(sensor, row)| row[sensor].sqrt()),
    );
    // Each row of the factor starts at its first entry other than 0, so independent sensors cost little.
    let mut factor: Vec<(usize, Vec<f64>)> = Vec::new();
    for (sensor, row) in covariance.iter().enumerate() {
        go_on()?;
        if !(0.0..1e200).contains(&row[sensor]) {
            refuse!(
                "the covariance is not positive semi-definite: the variance of sensor {sensor} is {}",
                row[sensor]
            );
        }
        let differs = |other: usize| {
            !(0.0..=ROUNDING * deviations[sensor] * deviations[other])
                .contains(&(row[other] - covariance[other][sensor]).abs())
        };
        if let Some(other) = (0..sensor).find(|&other| differs(other)) {
            refuse!(
                "the covariance must be finite and symmetric: it has {} and {} for the sensors {other} and {sensor}",
                covariance[other][sensor],
                row[other]
            );
        }
        let start = row[..sensor]
            .iter()
            .position(|&entry| entry != 0.0)
            .unwrap_or(sensor);
        let mut own: Vec<f64> = Vec::new();
        for (other, (from, entries)) in factor.iter().enumerate().skip(start) {
            let correlation = if row[other] == 0.0 {
                0.0
            } else {
                row[other] / (deviations[sensor] * deviations[other])
            };
            let common = own.len().min(other - from);
            let shared = dot(
                &own[own.len() - common..],
                &entries[other - from - common..],
            );
            own.push((correlation - shared) / entries[other - from]);
        }
        let left = 1.0 + ROUNDING - own.iter().map(|entry| entry * entry).sum::<f64>();
        if left.is_nan() || left <= 0.0 {
            refuse!(
                "the covariance is not positive semi-definite: sensor {sensor}, counting from 0, cannot be so correlated with those before it"
            );
        }
        own.push(left.sqrt());
        factor.push((start, own));
    }
    Ok(())
}
