//! The units that columns may state.

use scicube_formats::table::Heading;
use scicube_formats::{Result, excerpt, refuse};

/// Each unit's size in the one that is used.
pub type Units = &'static [(f64, &'static [&'static str])];
pub const MASSES: Units = &[
    (
        1.0,
        &[
            "msun",
            "solmass",
            "msol",
            "m☉",
            "m⊙",
            "solarmass",
            "solarmasses",
            "solar",
            "modot",
        ],
    ),
    (1.0 / 1.988_409_870_698_051e30, &["kg"]),
];
pub const FREQUENCIES: Units = &[(1.0, &["hz", "s-1", "1/s"]), (1e3, &["khz"])];
pub const DISTANCES: Units = &[
    (1.0, &["mpc"]),
    (1e3, &["gpc"]),
    (1e-3, &["kpc"]),
    (1e-6, &["pc"]),
];
pub const ANGLES: Units = &[
    (1.0, &["rad", "radian", "radians"]),
    (
        std::f64::consts::PI / 180.0,
        &["deg", "degree", "degrees", "°"],
    ),
];
pub const PURE: Units = &[(1.0, &["1", "dimensionless", "unitless"])];

/// The size of a column's unit among `units`; 1 if it states none.
pub fn unit_size(heading: &Heading, units: Units) -> Result<f64> {
    let spelled = heading
        .unit
        .to_lowercase()
        .replace([' ', '_', '^', '\\', '$'], "");
    match units.iter().find(|unit| unit.1.contains(&spelled.as_str())) {
        Some(unit) => Ok(unit.0),
        None if spelled.is_empty() => Ok(1.0),
        None => refuse!(
            "column {} is in `{}`; give it in {}",
            heading.label(0),
            excerpt(&heading.unit),
            units[0].1[0]
        ),
    }
}
