//! The usual names of a light curve's columns, as keys (see `Heading::key`), the preferred first.

use crate::table::Heading;

pub const TIME: &[&str] = &[
    "time",
    "tmidbjd",
    "bjdtdb",
    "bjd",
    "btjd",
    "bkjd",
    "bjdutc",
    "bmjd",
    "hjd",
    "hmjd",
    "mjd",
    "jd",
    "jdutc",
    "rjd",
    "t",
    "times",
    "obstime",
    "date",
    "datetime",
    "dateobs",
    "timestamp",
];

/// Corrected fluxes come before raw ones. `flux` is first because lightkurve exports the user's
/// own processing under that name, beside the mission's columns.
pub const VALUE: &[&str] = &[
    "flux",
    "pdcsapflux",
    "detflux",
    "kspsapflux",
    "corrflux",
    "calpsfflux",
    "sapflux",
    "irm2",
    "relflux",
    "relativeflux",
    "normflux",
    "normalizedflux",
    "mag",
    "magnitude",
    "mnvel",
    "vel",
    "rv",
    "value",
    "y",
];

/// Errors whose name does not say what they are errors of.
pub const ERROR: &[&str] = &[
    "error",
    "err",
    "dy",
    "sigma",
    "uncertainty",
    "unc",
    "errors",
    "e",
];

pub const BAND: &[&str] = &["band", "filter", "filtercode", "passband"];

pub const INSTRUMENT: &[&str] = &["tel", "telescope", "inst", "instrument"];

pub const ID: &[&str] = &["id", "objectid", "objid", "sourceid", "starid", "oid"];

pub fn is_known(key: &str) -> bool {
    let key = without_origin(key);
    [TIME, VALUE, ERROR, BAND, ID]
        .iter()
        .any(|keys| keys.contains(&key))
        || ["fluxerr", "magerr"].contains(&key)
}

/// `bjd` for the key of `BJD-2457000`.
pub fn without_origin(key: &str) -> &str {
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let has_origin = key.len() - stem.len() >= 7 && TIME.contains(&stem);
    if has_origin { stem } else { key }
}

/// The names that belong to the error of the column `value` and of no other.
pub fn own_errors(value: &str) -> Vec<String> {
    let suffixed = ["err", "error", "errors", "unc", "uncertainty", "sigma"];
    let prefixed = ["err", "e", "d", "sigma"];
    let mut keys = Vec::from(suffixed.map(|suffix| format!("{value}{suffix}")));
    keys.extend(prefixed.map(|prefix| format!("{prefix}{value}")));
    keys.extend(match split_aperture(value) {
        Some(("irm" | "tfa" | "pca", aperture)) => Some(format!("ire{aperture}")),
        Some(("ifl", aperture)) => Some(format!("ife{aperture}")),
        Some(("aim" | "arm" | "aep" | "atf", aperture)) => Some(format!("aie{aperture}")),
        _ => None,
    });
    keys.extend(match value {
        "mnvel" => Some("errvel".to_owned()),
        "magnitude" => Some("magerr".to_owned()),
        _ => None,
    });
    keys
}

pub fn is_magnitude(heading: &Heading) -> bool {
    let unit = heading.unit.to_lowercase();
    let key = heading.key.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = split_aperture(&heading.key).map_or("", |(stem, _)| stem);
    let name = heading.name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphabetic());
    ["mag", "mags", "mmag", "magnitude", "magnitudes", "abmag"].contains(&unit.as_str())
        || ["irm", "tfa", "pca", "aim", "arm", "aep", "atf"].contains(&stem)
        || ["magpsf", "magap", "mags"].contains(&key)
        || (!key.contains("flux") && words.any(|w| w.ends_with("mag") || w == "magnitude"))
}

/// CDIPS and HAT name a column by three letters and the number of an aperture.
fn split_aperture(key: &str) -> Option<(&str, &str)> {
    let (stem, aperture) = key.split_at_checked(3)?;
    aperture.parse::<u8>().ok().map(|_| (stem, aperture))
}
