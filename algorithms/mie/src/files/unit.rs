//! Units of length, as users and headers spell them.

use scicube_formats::table::Heading;
use scicube_formats::{Error, Result};
use scicube_formats::{excerpt, refuse};
use std::fmt;
use std::str::FromStr;

/// The first spelling of each is the one shown.
const UNITS: [(f64, &[&str]); 6] = [
    (1e-9, &["nm", "nanometre", "nanometer"]),
    (
        1e-6,
        &[
            "µm",
            "μm",
            "um",
            "micron",
            "microns",
            "micrometre",
            "micrometer",
        ],
    ),
    (1e-3, &["mm"]),
    (1e-2, &["cm"]),
    (1.0, &["m"]),
    (1e-10, &["Å", "å", "angstrom"]),
];

/// A unit of length, parsed from `nm`, `um`, `mm`, `cm`, `m` or `angstrom`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    metres: f64,
}

/// Without the last digit's noise, so that 0.6 µm is 600 nm.
pub(super) fn tidy(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}

impl Unit {
    /// 10⁻⁹ m
    pub const NANOMETRE: Self = Self { metres: 1e-9 };
    /// 10⁻⁶ m
    pub const MICROMETRE: Self = Self { metres: 1e-6 };

    pub(super) fn of_metres(metres: f64) -> Result<Self> {
        if !(metres > 0.0 && metres.is_normal()) {
            refuse!("a scale must be a positive number of metres, not {metres}");
        }
        Ok(Self { metres })
    }

    /// This unit's length in another.
    pub(super) fn over(self, other: Self) -> f64 {
        tidy(self.metres / other.metres)
    }

    /// The unit in a heading such as `x (nm)` or `x_nm`, given the column's bare `names`.
    pub(super) fn stated(heading: &Heading, names: &[&str]) -> Result<Option<Self>> {
        if !heading.unit.is_empty() {
            return heading.unit.parse().map(Some);
        }
        Ok(names
            .iter()
            .find_map(|name| heading.key.strip_prefix(name)?.parse().ok()))
    }
}

/// Whether a heading's key is one of `names`, alone or before a unit.
pub(super) fn is_named(key: &str, names: &[&str]) -> bool {
    let is_unit = |rest: &str| rest.is_empty() || UNITS.iter().any(|unit| unit.1.contains(&rest));
    // `num` and `nm` are not n with a unit.
    let has_unit = !names.contains(&"n") && !names.contains(&"k");
    names
        .iter()
        .any(|&name| key == name || (has_unit && key.strip_prefix(name).is_some_and(is_unit)))
}

impl FromStr for Unit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spelled = text.trim().to_lowercase();
        match UNITS.iter().find(|unit| unit.1.contains(&spelled.as_str())) {
            Some(&(metres, _)) => Ok(Self { metres }),
            None => refuse!(
                "`{}` is not one of the units nm, um, mm, cm, m and angstrom",
                excerpt(text)
            ),
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|unit| unit.0 == self.metres) {
            Some(unit) => f.write_str(unit.1[0]),
            None => write!(f, "units of {:e} m", self.metres),
        }
    }
}
