//! A region of masses and spins, and random proposals in it.

use crate::{Approximant, Binary};
#[cfg(feature = "cli")]
use scicube_cli::values::{pair, positive};
use scicube_core::math::random::HostDraw;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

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

    /// A binary that depends only on the seed and its number, heavier body first. As in sbank, it is uniform in
    /// the chirp times τ₀ and τ₃, then in the spin weighted by mass, then in the lighter body's spin.
    pub fn proposal(&self, seed: u64, number: u64) -> Result<Binary> {
        let [a, b] = self.masses;
        let heavy = [a[0].max(b[0]), a[1].max(b[1])];
        let light = [a[0].min(b[0]), a[1].min(b[1])];
        // In the masses that density is m₁^(−4/3)·m₂^(−3) times this function of m₂/m₁.
        let rest = |ratio: f64| (1.0 - ratio) * (1.0 + ratio).powi(2).cbrt();
        let is_within = |range: Option<[f64; 2]>, value: f64| {
            range.is_none_or(|[low, high]| (low..=high).contains(&value))
        };
        let uniform = |attempt: u32, stream: u32| {
            let draw = HostDraw::new(
                [seed as u32, (seed >> 32) as u32],
                [number as u32, (number >> 32) as u32, attempt, stream],
            );
            draw.words
                .map(|word| (f64::from(word) + 0.5) * 0.5f64.powi(32))
        };
        for attempt in 0..MOST_ATTEMPTS {
            let [first, second, chance, _] = uniform(attempt, 0);
            let mut binary = Binary::new(
                self.approximant,
                [
                    power_law(heavy, -1.0 / 3.0, first),
                    power_law(light, -2.0, second),
                ],
                [0.0; 2],
            );
            let [m1, m2] = binary.masses;
            if chance * rest(light[0] / heavy[1]) <= rest(m2 / m1)
                && is_within(self.total_mass, m1 + m2)
                && is_within(self.mass_ratio, m1 / m2)
                && is_within(self.chirp_mass, binary.chirp_mass())
            {
                let [of_sum, of_light, ..] = uniform(attempt, 1);
                binary.spins = self.spins(&binary, of_sum, of_light);
                return Ok(binary);
            }
        }
        Err(Error::input(
            "the limits on the masses leave almost no region: narrow the ranges of mass1 and mass2 to fit the others",
        ))
    }

    fn spins(&self, binary: &Binary, of_sum: f64, of_light: f64) -> [f64; 2] {
        let [first, second] = binary.masses.map(|mass| {
            self.light_spin
                .filter(|light| mass < light.0)
                .map_or(self.spin, |light| light.1)
        });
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
