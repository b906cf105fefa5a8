//! The units of a light curve's values and errors.

use super::names;
use crate::Result;
use crate::error::{excerpt, refuse};
use crate::table::Heading;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Magnitude,
    Share,
    FluxDensity,
    Velocity,
}

/// The kind of each unit, and how many of it make the first of that kind.
const UNITS: [(Kind, f64, &[&str]); 14] = [
    (
        Kind::Magnitude,
        1.0,
        &[
            "mag",
            "mags",
            "magnitude",
            "magnitudes",
            "abmag",
            "stmag",
            "vegamag",
            "magab",
        ],
    ),
    (
        Kind::Magnitude,
        1e3,
        &[
            "mmag",
            "millimag",
            "millimags",
            "millimagnitude",
            "millimagnitudes",
        ],
    ),
    (Kind::Magnitude, 1e6, &["umag", "µmag", "μmag", "micromag"]),
    (Kind::Share, 1e2, &["%", "percent"]),
    (Kind::Share, 1e3, &["ppt"]),
    (Kind::Share, 1e6, &["ppm"]),
    (Kind::FluxDensity, 1.0, &["jy"]),
    (Kind::FluxDensity, 1e3, &["mjy"]),
    (Kind::FluxDensity, 1e6, &["ujy", "µjy", "μjy"]),
    (Kind::FluxDensity, 1e9, &["njy"]),
    (Kind::Velocity, 1.0, &["km/s", "kms-1", "kms"]),
    (Kind::Velocity, 1e3, &["m/s", "ms-1"]),
    (Kind::Velocity, 1e5, &["cm/s", "cms-1"]),
    (
        Kind::Share,
        1.0,
        &["1", "unitless", "relative", "normalized"],
    ),
];

fn spelled(unit: &str) -> String {
    unit.to_lowercase().replace([' ', '.', '*', '^', '\''], "")
}

/// From its unit; else from the end of its name, as in `flux_ppm`. `mag(AB)` is a magnitude.
fn unit(heading: &Heading) -> Option<(Kind, f64)> {
    let lookup = |unit: &str| {
        UNITS
            .iter()
            .find(|own| own.2.contains(&unit))
            .map(|own| (own.0, own.1))
    };
    match &heading.unit[..] {
        "" => lookup(&spelled(heading.name.rsplit_once(['_', ' '])?.1))
            .filter(|own| own.1 != 1.0 && !heading.name.ends_with("umag")),
        unit => lookup(spelled(unit).split(['(', '[']).next()?),
    }
}

/// `flux` for the key of `flux_ppm`.
pub fn stem(heading: &Heading) -> &str {
    let suffix = heading
        .bare_name()
        .trim()
        .rsplit_once(['_', ' '])
        .map(|own| own.1.to_lowercase());
    let suffix = suffix.filter(|_| heading.unit.is_empty() && unit(heading).is_some());
    suffix
        .and_then(|suffix| heading.key.strip_suffix(&suffix))
        .unwrap_or(&heading.key)
}

/// Turns the columns into magnitudes, or into the value's own unit, and the errors into standard ones.
/// Returns whether they are magnitudes.
pub fn convert(
    (heading, values): (&Heading, &mut [f64]),
    error: Option<(&Heading, &mut [f64])>,
    notes: &mut Vec<String>,
) -> Result<bool> {
    let is_named = names::is_magnitude(heading);
    let own = unit(heading).or(is_named.then_some((Kind::Magnitude, 1.0)));
    let per_magnitude = own.filter(|own| own.0 == Kind::Magnitude).map(|own| own.1);
    let mut divide = |numbers: &mut [f64], divisor: f64, heading: &Heading| {
        if divisor != 1.0 {
            numbers.iter_mut().for_each(|number| *number /= divisor);
            notes.push(format!(
                "column {} is divided by {divisor}, for its unit",
                heading.label(0)
            ));
        }
    };
    if let Some((of_error, errors)) = error {
        if of_error.key.ends_with("ivar") {
            errors
                .iter_mut()
                .for_each(|error| *error = error.sqrt().recip());
        } else if of_error.key.ends_with("var") || of_error.key.ends_with("variance") {
            errors.iter_mut().for_each(|error| *error = error.sqrt());
        } else {
            let is_alike = [&heading.unit, &of_error.unit]
                .iter()
                .any(|own| own.is_empty())
                || spelled(&heading.unit) == spelled(&of_error.unit);
            match (own, unit(of_error)) {
                (Some((kind, per)), Some((same, error_per))) if kind == same => {
                    divide(errors, error_per / per, of_error)
                }
                (None | Some((Kind::FluxDensity, _)), Some((Kind::Share, per))) if per > 1.0 => {
                    // A value without a unit may be a change about 0 of a flux of 1.
                    let least = if heading.unit.is_empty() { 1.0 } else { 0.0 };
                    for (error, value) in errors.iter_mut().zip(&*values) {
                        *error *= value.abs().max(least);
                    }
                    divide(errors, per, of_error);
                }
                (None, Some((Kind::Magnitude, per)))
                    if heading.unit.is_empty() && !heading.key.contains("flux") =>
                {
                    divide(errors, per, of_error);
                    return Ok(true);
                }
                (_, error_unit)
                    if is_alike && error_unit.is_none_or(|own| own.0 != Kind::Magnitude) => {}
                _ => refuse!(
                    "the errors in column {} are in `{}`, which is not a unit of {}; choose others with --columns error=NAME or error=none",
                    of_error.label(0),
                    excerpt(&of_error.unit),
                    heading.label(0)
                ),
            }
        }
        if let Some(per) = per_magnitude.filter(|&per| per != 1.0) {
            errors.iter_mut().for_each(|error| *error /= per);
        }
    }
    divide(values, per_magnitude.unwrap_or(1.0), heading);
    Ok(per_magnitude.is_some())
}
