//! A region of masses and spins, and random proposals in it.

use crate::{Approximant, Binary};
use scicube_core::math::random::HostDraw;
use scicube_core::{Error, Result};
use serde::{Deserialize, Serialize};

const MOST_ATTEMPTS: u32 = 1 << 22;

/// Each range is the least and the most. Either mass may be the heavier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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
        let (heavy, light) = (
            [a[0].max(b[0]), a[1].max(b[1])],
            [a[0].min(b[0]), a[1].min(b[1])],
        );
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
