//! A region of masses and spins, and random proposals in it.

use crate::{Approximant, Binary};
#[cfg(feature = "cli")]
use scicube_cli::values::{pair, positive};
use scicube_core::math::random::HostDraw;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_PI_2;

const MOST_ATTEMPTS: u32 = 1 << 22;

/// Each range is the least and the most. Either mass may be the heavier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// The templates' model.
    pub approximant: Approximant,
    /// Of each body, in solar masses.
    pub masses: [[f64; 2]; 2],
    /// Of both bodies.
    pub spin: [f64; 2],
    /// A mass, and the spins of the bodies that are lighter: neutron stars.
    pub light_spin: Option<(f64, [f64; 2])>,
    /// A further limit.
    pub total_mass: Option<[f64; 2]>,
    /// A further limit.
    pub chirp_mass: Option<[f64; 2]>,
    /// A further limit, on the heavier mass over the lighter.
    pub mass_ratio: Option<[f64; 2]>,
}

/// How proposals are spread over a [`Region`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// As in sbank: uniform in the chirp times τ₀ and τ₃, then in the spin weighted by mass, then in
    /// the lighter body's spin. Light binaries need the most templates, and get nearly all proposals.
    ChirpTimes,
    /// Uniform in each mass and each spin.
    Masses,
    /// Crowded towards the ends of each of those, as the arcsine distribution is.
    Edges,
}

/// A user's choice of a [`Region`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "cli", derive(clap::Args), group(skip))]
pub struct Ranges {
    /// In solar masses.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair))]
    pub mass1: Option<[f64; 2]>,
    /// By default the same.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair))]
    pub mass2: Option<[f64; 2]>,
    /// Of both bodies, along the orbit's axis; none by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair, allow_hyphen_values = true))]
    pub spin: Option<[f64; 2]>,
    /// In its place for neutron stars.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair, allow_hyphen_values = true))]
    pub ns_spin: Option<[f64; 2]>,
    /// The mass below which a body is a neutron star; 3 by default.
    #[cfg_attr(feature = "cli", arg(long, value_name = "M", value_parser = positive))]
    pub ns_bh_boundary_mass: Option<f64>,
    /// A further limit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair))]
    pub total_mass: Option<[f64; 2]>,
    /// A further limit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair))]
    pub chirp_mass: Option<[f64; 2]>,
    /// A further limit, on the heavier mass over the lighter.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MIN,MAX", value_parser = pair))]
    pub mass_ratio: Option<[f64; 2]>,
}

impl Ranges {
    /// The checked region. The default model is IMRPhenomD.
    pub fn region(&self, model: Option<Approximant>) -> Result<Region> {
        let missing = |cause, remedy| Err(Error::input(cause).mended_by(remedy));
        let Some(mass1) = self.mass1 else {
            return missing("the region has no masses", &["mass1"]);
        };
        if self.ns_bh_boundary_mass.is_some() && self.ns_spin.is_none() {
            return missing(
                "the boundary mass is for a range of neutron stars' spins",
                &["ns_spin"],
            );
        }
        let region = Region {
            approximant: model.unwrap_or(Approximant::ImrPhenomD),
            masses: [mass1, self.mass2.unwrap_or(mass1)],
            spin: self.spin.unwrap_or_default(),
            light_spin: self
                .ns_spin
                .map(|spin| (self.ns_bh_boundary_mass.unwrap_or(3.0), spin)),
            total_mass: self.total_mass,
            chirp_mass: self.chirp_mass,
            mass_ratio: self.mass_ratio,
        };
        region.check().map(|()| region)
    }
}

/// The mass below which this share of a density m^(`power` − 1) lies.
fn power_law([low, high]: [f64; 2], power: f64, share: f64) -> f64 {
    (low * (1.0 + share * ((high / low).powf(power) - 1.0)).powf(power.recip())).clamp(low, high)
}

impl Region {
    /// With no further limits.
    pub fn new(approximant: Approximant, masses: [[f64; 2]; 2], spin: [f64; 2]) -> Self {
        Self {
            approximant,
            masses,
            spin,
            light_spin: None,
            total_mass: None,
            chirp_mass: None,
            mass_ratio: None,
        }
    }

    /// Refuses a range that is reversed or unphysical.
    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("mass1", Some(self.masses[0])),
            ("mass2", Some(self.masses[1])),
            ("spin", Some(self.spin)),
            (
                "the light bodies' spin",
                self.light_spin.map(|light| light.1),
            ),
        ];
        for (name, range) in ranges.into_iter().chain([
            ("total mass", self.total_mass),
            ("chirp mass", self.chirp_mass),
            ("mass ratio", self.mass_ratio),
        ]) {
            if let Some([low, high]) =
                range.filter(|[low, high]| low.is_nan() || high.is_nan() || low > high)
            {
                return Err(Error::input(format!(
                    "the range of {name} must go from its least to its most, not from {low} to {high}"
                )));
            }
        }
        let spins = [
            self.spin,
            self.light_spin.map_or(self.spin, |light| light.1),
        ];
        [0, 1].into_iter().try_for_each(|end| {
            Binary::new(
                self.approximant,
                self.masses.map(|range| range[end]),
                spins[end],
            )
            .check()
        })
    }

    /// The ranges of the heavier mass and of the lighter.
    fn ordered_masses(&self) -> [[f64; 2]; 2] {
        let [a, b] = self.masses;
        [
            [a[0].max(b[0]), a[1].max(b[1])],
            [a[0].min(b[0]), a[1].min(b[1])],
        ]
    }

    /// The range of the spin of a body of this mass.
    pub(super) fn spin_range(&self, mass: f64) -> [f64; 2] {
        self.light_spin
            .filter(|light| mass < light.0)
            .map_or(self.spin, |light| light.1)
    }

    /// Whether it holds a binary whose heavier body is first.
    pub(super) fn contains(&self, binary: &Binary) -> bool {
        let is_within = |[low, high]: [f64; 2], value: f64| (low..=high).contains(&value);
        let [m1, m2] = binary.masses;
        let is_allowed = |body: usize| {
            is_within(self.ordered_masses()[body], binary.masses[body])
                && is_within(self.spin_range(binary.masses[body]), binary.spins[body])
        };
        m1 >= m2
            && (0..2).all(is_allowed)
            && self
                .total_mass
                .is_none_or(|range| is_within(range, m1 + m2))
            && self
                .mass_ratio
                .is_none_or(|range| is_within(range, m1 / m2))
            && self
                .chirp_mass
                .is_none_or(|range| is_within(range, binary.chirp_mass()))
    }

    /// [`Region::draw`] by [`Measure::ChirpTimes`].
    pub fn proposal(&self, seed: u64, number: u64) -> Result<Binary> {
        self.draw(Measure::ChirpTimes, seed, number)
    }

    /// A binary that depends only on the measure, the seed and its number, heavier body first.
    pub fn draw(&self, measure: Measure, seed: u64, number: u64) -> Result<Binary> {
        let [heavy, light] = self.ordered_masses();
        // In the masses, the density of chirp times is m₁^(−4/3)·m₂^(−3) times this function of m₂/m₁.
        let rest = |ratio: f64| (1.0 - ratio) * (1.0 + ratio).powi(2).cbrt();
        let uniform = |attempt: u32, stream: u32| {
            let draw = HostDraw::new(
                [seed as u32, (seed >> 32) as u32],
                [number as u32, (number >> 32) as u32, attempt, stream],
            );
            draw.words
                .map(|word| (f64::from(word) + 0.5) * 0.5f64.powi(32))
        };
        let spread = |[low, high]: [f64; 2], share: f64| match measure {
            Measure::Edges => (low + (FRAC_PI_2 * share).sin().powi(2) * (high - low)).min(high),
            _ => (low + share * (high - low)).min(high),
        };
        for attempt in 0..MOST_ATTEMPTS {
            let [first, second, chance, _] = uniform(attempt, 0);
            let masses = match measure {
                Measure::ChirpTimes => [
                    power_law(heavy, -1.0 / 3.0, first),
                    power_law(light, -2.0, second),
                ],
                _ => [spread(heavy, first), spread(light, second)],
            };
            let mut binary = Binary::new(
                self.approximant,
                masses,
                masses.map(|mass| self.spin_range(mass)[0]),
            );
            if self.contains(&binary)
                && (measure != Measure::ChirpTimes
                    || chance * rest(light[0] / heavy[1]) <= rest(masses[1] / masses[0]))
            {
                let shares = uniform(attempt, 1);
                binary.spins = match measure {
                    Measure::ChirpTimes => self.spins(&binary, shares[0], shares[1]),
                    _ => [0, 1].map(|body| spread(self.spin_range(masses[body]), shares[body])),
                };
                return Ok(binary);
            }
        }
        Err(Error::input(
            "the limits on the masses leave almost no region: narrow the ranges of mass1 and mass2 to fit the others",
        ))
    }

    fn spins(&self, binary: &Binary, of_sum: f64, of_light: f64) -> [f64; 2] {
        let [first, second] = binary.masses.map(|mass| self.spin_range(mass));
        let ([x1, x2], between) = (binary.shares(), |[low, high]: [f64; 2], share: f64| {
            low + share * (high - low)
        });
        let sum = between([0, 1].map(|end| x1 * first[end] + x2 * second[end]), of_sum);
        let light = between(
            [
                second[0].max((sum - x1 * first[1]) / x2),
                second[1].min((sum - x1 * first[0]) / x2),
            ],
            of_light,
        );
        [
            ((sum - x2 * light) / x1).max(first[0]).min(first[1]),
            light.max(second[0]).min(second[1]),
        ]
    }
}
