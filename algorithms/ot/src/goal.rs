//! What a selection is asked for, and what it returns.

use crate::RadioMap;
#[cfg(feature = "cli")]
use scicube_cli::values::{finite, upper_end};
use serde::{Deserialize, Serialize};
use std::fmt;

/// How a set of sensors is judged. gᵢⱼ is the chance that the location j looks likelier than the true one, i.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(
    feature = "cli",
    derive(clap::ValueEnum),
    value(rename_all = "snake_case")
)]
pub enum Objective {
    /// The distance error for a survey with coordinates and fitted noise, and otherwise the union error.
    #[default]
    Auto,
    /// Σᵢ pᵢ Σⱼ gᵢⱼ, an upper bound on the chance of a wrong location.
    UnionError,
    /// Σᵢ pᵢ Σⱼ gᵢⱼ·|xᵢ − xⱼ|, an upper bound on the mean error distance.
    DistanceError,
    /// Σᵢ pᵢ Πⱼ (1 − gᵢⱼ), an estimate of the chance of the right location. Higher is better.
    #[serde(rename = "o_t")]
    #[cfg_attr(feature = "cli", value(name = "o_t"))]
    Ot,
}

impl Objective {
    /// What it stands for on a map: itself, unless it is [`Objective::Auto`].
    pub fn on(self, map: &RadioMap) -> Self {
        match self {
            Self::Auto if map.survey.is_some() && map.has_distances() => Self::DistanceError,
            Self::Auto => Self::UnionError,
            _ => self,
        }
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::UnionError => "union_error",
            Self::DistanceError => "distance_error",
            Self::Ot => "o_t",
        })
    }
}

/// What "looks likelier" means in the objectives. The rules agree under a uniform prior.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Rule {
    /// By likelihood: g = Q(d/2), with d the Mahalanobis distance between the two means.
    #[default]
    Ml,
    /// By posterior: g = Q(d/2 + ln(pᵢ/pⱼ)/d).
    Map,
}

/// How sets are searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// Greedy selection on the objective and on a second one, each followed by swaps. For a large survey, greedy selection from a shortlist.
    #[default]
    Best,
    /// The best next sensor, each time.
    Greedy,
    /// Every set within the budget.
    Exhaustive,
}

/// What to select.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Goal {
    /// The number of sensors, or of devices if they have several channels; or, if costs are used, their total cost.
    #[cfg_attr(feature = "cli", arg(long, value_name = "B", value_parser = upper_end))]
    pub budget: f64,
    /// Count each sensor's cost against the budget.
    #[cfg_attr(feature = "cli", arg(long))]
    pub use_costs: bool,
    /// What to optimise.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub objective: Objective,
    /// How sets are searched.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub method: Method,
    /// Sensors that come first, and count against the budget.
    #[serde(alias = "require")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub required: Vec<usize>,
    /// Sensors that are never chosen.
    #[serde(alias = "exclude")]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub excluded: Vec<usize>,
    /// Stop once the objective is this good.
    #[cfg_attr(feature = "cli", arg(long, value_name = "VALUE", value_parser = finite))]
    pub target: Option<f64>,
}

impl Goal {
    /// With the defaults.
    pub fn new(budget: f64) -> Self {
        Self {
            budget,
            ..Self::default()
        }
    }
}

/// An objective's value, in a form that keeps its digits at both ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The objective itself, which may underflow or, for O_T, round to 1.
    pub value: f64,
    /// The logarithm of an error, or ln((1 − O_T)/O_T). Lower is better.
    pub ln_loss: f64,
}

impl Score {
    pub(crate) fn new(objective: Objective, ln_loss: f64) -> Self {
        let value = if objective == Objective::Ot {
            (1.0 + ln_loss.exp()).recip()
        } else {
            ln_loss.exp()
        };
        Self { value, ln_loss }
    }
}

/// Why no further sensor was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// None fits the budget.
    Budget,
    /// The target is reached.
    Target,
    /// None improves the objective by one part in 10¹².
    NoGain,
    /// All that are allowed are chosen.
    NoSensors,
}

/// The chosen sensors.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// The required ones, then the others in the order in which greedy selection takes them.
    pub sensors: Vec<usize>,
    /// What they were chosen by.
    pub objective: Objective,
    /// Of the whole set.
    pub score: Score,
    /// What they take of the budget.
    pub cost: f64,
    /// Why there are no more.
    pub stop: Stop,
}
