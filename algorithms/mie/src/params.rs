//! The options of a solve.

use crate::limits::{MOST_ANGLES, MOST_INCIDENCES};
use crate::{Beam, Direction, Polarization};
use scicube_core::{Error, Precision, Result, check_count};
use serde::{Deserialize, Serialize};

/// The highest multipole order L of each sphere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// Each sphere's own, from its Mie series, and raised until the results change by under
    /// [`Params::order_tolerance`].
    #[default]
    Automatic,
    /// This order for all. One that is below a size parameter by more than 1 is refused.
    Fixed(usize),
    /// This order, and a second solve at two more for [`Response::order_change`](crate::Response::order_change).
    Checked(usize),
}

/// How the cluster lies in the light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Orientation {
    /// As given.
    #[default]
    Fixed,
    /// The exact mean over all orientations, from the cluster's T-matrix; or past that one's limit, by
    /// a quadrature over incident directions. The light's own direction and polarisation are not used.
    Random,
    /// The same if that takes no more solves than this many directions. Otherwise the mean over those,
    /// evenly spread, with [`Response::standard_error`](crate::Response::standard_error).
    Sampled(usize),
}

/// Whether to invert the coupling within groups of up to 16 neighbours, which helps close metal spheres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Preconditioner {
    /// From the first restart on.
    #[default]
    Auto,
    /// Never.
    None,
    /// From the start. Above order 14 even a pair is too large, and there is none.
    Blocks,
}

/// How the waves of all spheres are summed at each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// Whichever is quicker.
    #[default]
    Auto,
    /// Pair by pair.
    Direct,
    /// By the multilevel fast multipole method, to the solver's tolerance, if the spheres are spread widely enough.
    Multipole,
}

/// The options of a solve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Params {
    /// [`Order::Automatic`] by default.
    pub order: Order,
    /// The change of the results at which an automatic order stops rising; 10⁻³ by default, and never
    /// under three times the solver's tolerance.
    pub order_tolerance: f64,
    /// [`Method::Auto`] by default.
    pub method: Method,
    /// In place of the plane wave; none by default.
    pub beam: Option<Beam>,
    /// Whether to find the force and the torque on each sphere; false by default.
    pub forces: bool,
    /// Whether to return the cluster's [`TMatrix`](crate::TMatrix); false by default.
    pub tmatrix: bool,
    /// Where the light goes; along +z by default.
    pub direction: Direction,
    /// [`Polarization::Unpolarized`] by default.
    pub polarization: Polarization,
    /// [`Orientation::Fixed`] by default.
    pub orientation: Orientation,
    /// The residual to reach, relative to the right side; by default 10⁻⁸ in f64 and 10⁻⁵ in f32.
    pub tolerance: Option<f64>,
    /// For each solve; 2000 by default.
    pub max_iterations: usize,
    /// [`Preconditioner::Auto`] by default.
    pub preconditioner: Preconditioner,
    /// The bytes for the solver's vectors, which set the restart length and the batch; 2 GiB by
    /// default. A preconditioner may take half as much again.
    pub memory: usize,
    /// Whether to find g; true by default.
    pub asymmetry: bool,
    /// The scattering angles of the [`Pattern`](crate::Pattern), from 0° to 180°; 181 by default, 0 for none.
    pub angles: usize,
    /// Whether to return the [`Solution`](crate::Solution)s, for fields; true by default.
    pub keep_solutions: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            order: Order::default(),
            order_tolerance: 1e-3,
            method: Method::default(),
            beam: None,
            forces: false,
            tmatrix: false,
            direction: Direction::default(),
            polarization: Polarization::default(),
            orientation: Orientation::default(),
            tolerance: None,
            max_iterations: 2000,
            preconditioner: Preconditioner::default(),
            memory: 2 << 30,
            asymmetry: true,
            angles: 181,
            keep_solutions: true,
        }
    }
}

impl Params {
    pub(crate) fn tolerance_in(&self, precision: Precision) -> f64 {
        self.tolerance.unwrap_or(if precision == Precision::F64 {
            1e-8
        } else {
            1e-5
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (name, tolerance) in [
            ("tolerance", self.tolerance),
            ("order's tolerance", Some(self.order_tolerance)),
        ] {
            if let Some(tolerance) =
                tolerance.filter(|tolerance| !(*tolerance > 0.0 && *tolerance < 1.0))
            {
                return Err(Error::input(format!(
                    "the {name} must be between 0 and 1, not {tolerance}"
                )));
            }
        }
        if self.orientation != Orientation::Fixed && (self.forces || self.beam.is_some()) {
            return Err(Error::input("a beam and forces need a fixed orientation"));
        }
        if self.angles == 1 || self.angles > MOST_ANGLES {
            return Err(Error::input(format!(
                "the number of angles must be 0, or from 2 to {MOST_ANGLES}"
            )));
        }
        if let Orientation::Sampled(count) = self.orientation {
            check_count(
                "the number of incident directions",
                count,
                1..=MOST_INCIDENCES,
            )?;
        }
        self.direction.frame()?;
        self.polarization.waves()?;
        check_count(
            "the limit on iterations",
            self.max_iterations,
            1..=u32::MAX as usize,
        )
    }
}
