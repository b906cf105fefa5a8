//! A user's changes to the options of a solve, which may come from another program's input file.

#[cfg(feature = "cli")]
use crate::cli::values;
use crate::{Beam, Direction, Method, Order, Orientation, Params, Polarization, Preconditioner};
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Enough for the exact mean of a cluster about a wavelength across.
const USUAL_INCIDENCES: usize = 1000;

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Solving {
    /// The highest multipole order of all spheres; by default each one's is raised until the results settle.
    #[cfg_attr(feature = "cli", arg(long, value_name = "L"))]
    pub lmax: Option<usize>,
    /// The relative change of the results at which orders stop rising; 1e-3 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T"))]
    pub order_tolerance: Option<f64>,
    /// Solve again at two orders more, and report the change.
    #[cfg_attr(feature = "cli", arg(long))]
    pub check_order: bool,
    /// Where the light goes: from +z, and about z, in degrees; along +z by default.
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "BETA,ALPHA", allow_hyphen_values = true)
    )]
    #[cfg_attr(feature = "cli", arg(value_parser = scicube_cli::values::pair))]
    pub direction: Option<[f64; 2]>,
    /// tm (along x for light along z), te, left, right, unpolarized (the default), or Re,Im,Re,Im of E_θ and E_φ.
    #[cfg_attr(
        feature = "cli",
        arg(long, alias = "polarisation", allow_hyphen_values = true)
    )]
    #[cfg_attr(feature = "cli", arg(value_parser = values::polarization))]
    pub polarization: Option<Polarization>,
    /// Make the light a Gaussian beam, whose amplitude falls to 1/e at this distance from its focus.
    #[cfg_attr(feature = "cli", arg(long, value_name = "W"))]
    pub beam_waist: Option<f64>,
    /// The beam's focus; the origin by default.
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "X,Y,Z", allow_hyphen_values = true)
    )]
    #[cfg_attr(feature = "cli", arg(value_parser = values::point))]
    pub focus: Option<[f64; 3]>,
    /// Find the force and the torque on each sphere.
    #[cfg_attr(feature = "cli", arg(long))]
    pub forces: bool,
    /// fixed (the default), or random for the mean over all orientations.
    #[cfg_attr(feature = "cli", arg(long, value_name = "fixed|random", value_parser = values::orientation))]
    pub orientation: Option<Orientation>,
    /// The most incident directions for that mean, 1000 by default; or `exact`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N|exact", value_parser = values::incidences))]
    pub incidences: Option<Orientation>,
    /// The scattering angles from 0° to 180°; 181 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..)))]
    pub angles: Option<u32>,
    /// The solver's relative residual; by default 1e-8 in f64 and 1e-5 in f32.
    #[cfg_attr(feature = "cli", arg(long, value_name = "T"))]
    pub tolerance: Option<f64>,
    /// How the spheres' waves are summed: pair by pair, or by fast multipoles; auto by default.
    #[cfg_attr(feature = "cli", arg(long))]
    pub method: Option<Method>,
    /// For each solve; 2000 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_iterations: Option<usize>,
    /// Whether to invert the coupling among neighbours, which helps close metal spheres; auto by default.
    #[cfg_attr(feature = "cli", arg(long))]
    pub preconditioner: Option<Preconditioner>,
    /// For the solver's vectors, in MiB; 2048 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..)))]
    pub memory: Option<u32>,
}

impl Solving {
    /// `params`, with these changes.
    pub fn over(&self, params: Params) -> Result<Params> {
        let orientation = match (self.orientation, params.orientation) {
            (Some(Orientation::Fixed), _) | (None, Orientation::Fixed) => Orientation::Fixed,
            (_, Orientation::Fixed) => self
                .incidences
                .unwrap_or(Orientation::Sampled(USUAL_INCIDENCES)),
            (_, own) => self.incidences.unwrap_or(own),
        };
        if orientation == Orientation::Fixed && self.incidences.is_some() {
            let refusal = Error::input("it is for a random orientation");
            return Err(refusal
                .in_argument("incidences")
                .mended_by(&["orientation"]));
        }
        let beam = self
            .beam_waist
            .or(params.beam.map(|beam| beam.waist))
            .map(|waist| Beam {
                waist,
                focus: self
                    .focus
                    .or(params.beam.map(|beam| beam.focus))
                    .unwrap_or_default(),
            });
        if beam.is_none() && self.focus.is_some() {
            return Err(Error::input("it is for a beam")
                .in_argument("focus")
                .mended_by(&["beam_waist"]));
        }
        let order = match self.lmax.map_or(params.order, Order::Fixed) {
            Order::Fixed(order) if self.check_order => Order::Checked(order),
            Order::Fixed(_) if self.lmax.is_none() && self.order_tolerance.is_some() => {
                Order::Automatic
            }
            order => order,
        };
        if order != Order::Automatic && self.order_tolerance.is_some() {
            return Err(
                Error::input("it is for orders that are found, not for a fixed one")
                    .in_argument("order_tolerance"),
            );
        }
        Ok(Params {
            order,
            order_tolerance: self.order_tolerance.unwrap_or(params.order_tolerance),
            method: self.method.unwrap_or(params.method),
            beam,
            forces: self.forces || params.forces,
            orientation,
            direction: self.direction.map_or(params.direction, |[beta, alpha]| {
                Direction::degrees(beta, alpha)
            }),
            polarization: self.polarization.unwrap_or(params.polarization),
            angles: self.angles.map_or(params.angles, |angles| angles as usize),
            tolerance: self.tolerance.or(params.tolerance),
            max_iterations: self.max_iterations.unwrap_or(params.max_iterations),
            preconditioner: self.preconditioner.unwrap_or(params.preconditioner),
            memory: self
                .memory
                .map_or(params.memory, |mebibytes| (mebibytes as usize) << 20),
            ..params
        })
    }
}
