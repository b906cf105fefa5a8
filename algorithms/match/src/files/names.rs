//! What each column of a table of binaries is for, by its key (see `Heading::key`).
//! The names are those of PyCBC, sbank, LIGO_LW and bilby. `#` stands for a body's number.

use scicube_formats::table::Heading;

pub const MASS: &[&str] = &["mass#", "m#", "mass#det", "mass#detector"];
pub const SOURCE_MASS: &[&str] = &["mass#source", "srcmass#", "m#source"];
pub const REDSHIFT: &[&str] = &["redshift"];
pub const CHIRP_MASS: &[&str] = &["mchirp", "chirpmass"];
pub const TOTAL_MASS: &[&str] = &["mtotal", "totalmass"];
pub const MASS_RATIO: &[&str] = &["q", "massratio"];
pub const SYMMETRIC_RATIO: &[&str] = &["eta", "symmetricmassratio"];

pub const ALIGNED_SPIN: &[&str] = &["spin#z", "chi#", "s#z", "chi#z", "spin#"];
pub const SPIN_SIZE: &[&str] = &["a#", "spin#a"];
pub const TILT: &[&str] = &["tilt#", "spin#polar", "theta#"];
pub const COS_TILT: &[&str] = &["costilt#"];

pub const LAMBDA: &[&str] = &["lambda#"];
pub const LAMBDA_TILDE: &[&str] = &["lambdatilde", "lambdat"];
pub const DELTA_LAMBDA_TILDE: &[&str] = &["deltalambdatilde", "deltalambda", "dlambdat"];

pub const F_LOWER: &[&str] = &["flower", "flow", "fmin", "minimumfrequency"];
pub const F_FINAL: &[&str] = &["ffinal", "fhigh", "fmax", "maximumfrequency"];
pub const DISTANCE: &[&str] = &["distance", "luminositydistance", "dist"];
pub const INCLINATION: &[&str] = &["inclination", "iota", "thetajn", "incl"];
pub const MODEL: &[&str] = &["approximant", "waveform", "model", "waveformapproximant"];

/// These follow from the aligned spins, and are harmless beside them.
pub const OF_ALIGNED_SPINS: &[&str] = &[
    "chi",
    "chieff",
    "chia",
    "chis",
    "effectivespin",
    "chieffinfinity",
    "finalspin",
];
/// These are of a family, and cannot change a match.
pub const HARMLESS: &[&str] = &["spin#azimuthal", "spinmin", "spinmax"];
/// Post-Newtonian orders, and the least of each that is the models' own. −1 is that too.
pub const ORDERS: [(&str, f64); 3] = [
    ("phaseorder", 7.0),
    ("spinorder", 7.0),
    ("tidalorder", 14.0),
];

/// What no model here has. A column that is not used and has one of these words must be 0.
pub const FAMILIES: [(&[&str], &str); 4] = [
    (
        &["spin", "spins", "chi", "chieff", "chip", "tilt"],
        "only spins along the orbit's axis are modelled, given for each body",
    ),
    (
        &[
            "lambda",
            "tidal",
            "tide",
            "tides",
            "quad",
            "dquad",
            "quadfmode",
            "octufmode",
        ],
        "only the tides lambda1 and lambda2 are modelled",
    ),
    (
        &["eccentricity", "ecc"],
        "only circular orbits are modelled",
    ),
    (
        &["dchi", "dalpha", "dbeta", "dsigma", "dphi"],
        "only general relativity is modelled",
    ),
];
/// Of the first family, though they have none of its words.
pub const IN_PLANE_SPIN: &[&str] = &["s#x", "s#y"];

/// Whether the column has one of these names, for this body.
pub fn is(heading: &Heading, names: &[&str], body: usize) -> bool {
    names
        .iter()
        .any(|name| name.replace('#', &(body + 1).to_string()) == heading.key)
}

pub fn is_of_either(heading: &Heading, names: &[&str]) -> bool {
    is(heading, names, 0) || is(heading, names, 1)
}

pub fn is_known(key: &str) -> bool {
    let heading = Heading::new(key);
    [MASS, ALIGNED_SPIN, CHIRP_MASS]
        .iter()
        .any(|names| is_of_either(&heading, names))
}
