//! The parameters of a waveform.

use crate::limits::{DISTANCES, MASSES, MOST_LAMBDA, MOST_MASS_RATIO};
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::f64::consts::PI;
use std::fmt;
use std::str::FromStr;

/// GM/c³ of the Sun.
pub(crate) const SOLAR_SECONDS: f64 = 4.925_490_947_641_267e-6;

/// A model that kernels evaluate. Others come from a [`Generator`](crate::Generator), or as arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Approximant {
    /// The inspiral to 3.5 post-Newtonian orders, with tides, up to the last stable orbit or the stars' contact.
    TaylorF2,
    /// Inspiral, merger and ringdown of black holes.
    #[serde(rename = "IMRPhenomD")]
    ImrPhenomD,
    /// Its successor, which is calibrated to mass ratios of 1000.
    #[serde(rename = "IMRPhenomXAS")]
    ImrPhenomXas,
}

impl Approximant {
    /// The model of a binary that names none: the one with tides, if it has any.
    pub fn usual(lambdas: [f64; 2]) -> Self {
        if lambdas == [0.0; 2] {
            Self::ImrPhenomD
        } else {
            Self::TaylorF2
        }
    }
}

impl fmt::Display for Approximant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TaylorF2 => "TaylorF2",
            Self::ImrPhenomD => "IMRPhenomD",
            Self::ImrPhenomXas => "IMRPhenomXAS",
        })
    }
}

impl TryFrom<String> for Approximant {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl FromStr for Approximant {
    type Err = Error;

    /// Injection files add the post-Newtonian order to the name.
    fn from_str(name: &str) -> Result<Self> {
        let lower = name.trim().to_lowercase();
        let bare = (lower.strip_suffix("threepointfivepn"))
            .or(lower.strip_suffix("pseudofourpn"))
            .unwrap_or(&lower);
        match bare {
            "taylorf2" => Ok(Self::TaylorF2),
            "imrphenomd" => Ok(Self::ImrPhenomD),
            "imrphenomxas" => Ok(Self::ImrPhenomXas),
            _ => Err(Error::input(format!(
                "the model `{}` is not TaylorF2, IMRPhenomD or IMRPhenomXAS",
                name.escape_debug()
            ))),
        }
    }
}

/// Two bodies with spins along their orbit's axis. Either may be the heavier.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    /// The model of its waveform.
    pub approximant: Approximant,
    /// In solar masses, as the detector sees them.
    pub masses: [f64; 2],
    /// From −1 to 1.
    pub spins: [f64; 2],
    /// The tidal deformabilities Λ; 0 for a black hole, and always for a model with a merger.
    #[serde(default)]
    pub lambdas: [f64; 2],
    /// Where its waveform starts, in Hz, if that is above the band's start.
    #[serde(default)]
    pub f_lower: f64,
    /// Where it ends, in Hz; 0 for the model's own end, which only TaylorF2 passes.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub f_upper: f64,
    /// The luminosity distance in Mpc; 1 by default.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub distance: f64,
    /// Between the orbit's axis and the line of sight, in radians.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inclination: f64,
    /// The angle ψ for which the detector sees h₊·cos 2ψ − h×·sin 2ψ. It changes only the amplitude.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub polarization: f64,
}

fn is_zero(number: &f64) -> bool {
    *number == 0.0
}

fn one() -> f64 {
    1.0
}

fn is_one(number: &f64) -> bool {
    *number == 1.0
}

impl Binary {
    /// With no tides, from the band's start, face on at 1 Mpc.
    pub fn new(approximant: Approximant, masses: [f64; 2], spins: [f64; 2]) -> Self {
        Self {
            approximant,
            masses,
            spins,
            lambdas: [0.0; 2],
            f_lower: 0.0,
            f_upper: 0.0,
            distance: 1.0,
            inclination: 0.0,
            polarization: 0.0,
        }
    }

    /// Refuses unphysical values.
    pub fn check(&self) -> Result<()> {
        let [first, second] = self.masses;
        let fault = if let Some(mass) = self.masses.iter().find(|mass| !MASSES.contains(mass)) {
            format!(
                "a mass of {mass} is outside {:e} to {:e} solar masses",
                MASSES.start(),
                MASSES.end()
            )
        } else if first.max(second) > MOST_MASS_RATIO * first.min(second) {
            format!("the ratio of the masses {first} and {second} is over {MOST_MASS_RATIO}")
        } else if let Some(spin) = self.spins.iter().find(|spin| !(-1.0..=1.0).contains(*spin)) {
            format!("a spin of {spin} is outside −1 to 1")
        } else if let Some(lambda) = self
            .lambdas
            .iter()
            .find(|lambda| !(0.0..=MOST_LAMBDA).contains(*lambda))
        {
            format!("a lambda of {lambda} is outside 0 to {MOST_LAMBDA:e}")
        } else if self.approximant != Approximant::TaylorF2 && self.lambdas != [0.0; 2] {
            format!(
                "{} has no tides, so the lambdas must be 0",
                self.approximant
            )
        } else if !(self.f_lower >= 0.0 && self.f_lower.is_finite()) {
            format!("an f_lower of {} is not a frequency", self.f_lower)
        } else if !(self.f_upper == 0.0
            || (self.f_upper > self.f_lower && self.f_upper.is_finite()))
        {
            format!(
                "an f_final of {} is not a frequency above f_lower",
                self.f_upper
            )
        } else if !DISTANCES.contains(&self.distance) {
            format!(
                "a distance of {} is outside {:e} to {:e} Mpc",
                self.distance,
                DISTANCES.start(),
                DISTANCES.end()
            )
        } else if !self.inclination.is_finite() {
            format!("an inclination of {} is not an angle", self.inclination)
        } else if !self.polarization.is_finite() {
            format!("a polarization of {} is not an angle", self.polarization)
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }

    /// (m₁m₂)^(3/5)/(m₁ + m₂)^(1/5)
    pub fn chirp_mass(&self) -> f64 {
        (self.masses[0] + self.masses[1]) * self.eta().powf(0.6)
    }

    /// About how many seconds the signal lasts from this frequency, or from its own start: the chirp time τ₀.
    pub fn duration(&self, f_low: f64) -> f64 {
        let v = (PI * self.seconds() * f_low.max(self.f_lower)).cbrt();
        5.0 / 256.0 * self.seconds() / (self.eta() * v.powi(8))
    }

    /// Seconds that hold all of the signal from this frequency: a tenth more than τ₀, and the ringdown.
    pub fn length(&self, f_low: f64) -> f64 {
        1.1 * self.duration(f_low) + 500.0 * self.seconds()
    }

    /// The frequency at which its waveform ends, as in LALSimulation.
    pub fn f_final(&self) -> f64 {
        let orbit_at = |separation: f64| 1.0 / (separation.powf(1.5) * PI * self.seconds());
        let times_mass = match self.approximant {
            Approximant::TaylorF2 if self.f_upper > 0.0 => return self.f_upper,
            Approximant::TaylorF2 => return orbit_at(self.contact().max(6.0)),
            Approximant::ImrPhenomD => 0.2,
            Approximant::ImrPhenomXas if self.effective_spin() > 0.99 => 0.33,
            Approximant::ImrPhenomXas => 0.3,
        };
        match times_mass / self.seconds() {
            end if self.f_upper > 0.0 => end.min(self.f_upper),
            end => end,
        }
    }

    /// The mean of the spins, weighted by mass.
    pub fn effective_spin(&self) -> f64 {
        self.both(|x, spin| x * spin)
    }

    /// The sum of the radii over the total mass, by the fit of compactness to Λ in equation 78 of
    /// Yagi and Yunes 2017, Phys. Rep. 681, 1.
    fn contact(&self) -> f64 {
        let compactness = |lambda: f64| match lambda.ln() {
            _ if lambda == 0.0 => 0.5,
            log => (0.371 - 0.0391 * log + 0.001056 * log * log).min(0.5),
        };
        let radii = self.shares().into_iter().zip(self.lambdas);
        radii
            .map(|(share, lambda)| share / compactness(lambda))
            .sum()
    }

    /// The total mass as a time.
    pub(crate) fn seconds(&self) -> f64 {
        (self.masses[0] + self.masses[1]) * SOLAR_SECONDS
    }

    pub(crate) fn shares(&self) -> [f64; 2] {
        self.masses
            .map(|mass| mass / (self.masses[0] + self.masses[1]))
    }

    pub(crate) fn eta(&self) -> f64 {
        self.shares().iter().product()
    }

    /// The sum over both bodies of a function of the share of the mass and the spin.
    pub(crate) fn both(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let shares = self.shares();
        term(shares[0], self.spins[0]) + term(shares[1], self.spins[1])
    }
}
