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
pub const AZIMUTH: &[&str] = &["spin#azimuthal"];
pub const IN_PLANE_SPINS: [&[&str]; 2] = [&["spin#x", "s#x"], &["spin#y", "s#y"]];
pub const PHI_JL: &[&str] = &["phijl"];
pub const COS_TILT: &[&str] = &["costilt#"];

pub const LAMBDA: &[&str] = &["lambda#"];
pub const LAMBDA_TILDE: &[&str] = &["lambdatilde", "lambdat"];
pub const DELTA_LAMBDA_TILDE: &[&str] = &["deltalambdatilde", "deltalambda", "dlambdat"];

pub const F_LOWER: &[&str] = &["flower", "flow", "fmin", "minimumfrequency"];
pub const F_FINAL: &[&str] = &["ffinal", "fhigh", "fmax", "maximumfrequency"];
pub const DISTANCE: &[&str] = &["distance", "luminositydistance", "dist"];
pub const INCLINATION: &[&str] = &["inclination", "iota", "incl"];
/// bilby's angle between the total angular momentum and the line of sight.
pub const THETA_JN: &[&str] = &["thetajn"];
pub const POLARIZATION: &[&str] = &["polarization", "polarisation", "psi"];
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
pub const HARMLESS: &[&str] = &["spinmin", "spinmax"];
/// Post-Newtonian orders, and the least of each that is the models' own. −1 is that too.
pub const ORDERS: [(&str, f64); 3] = [
    ("phaseorder", 7.0),
    ("spinorder", 7.0),
    ("tidalorder", 14.0),
];

/// What the built-in models lack. A column with one of these words must be 0, unless a generator uses it.
pub const FAMILIES: [(&[&str], &str); 4] = [
    (
        &["spin", "spins", "chi", "chieff", "chip", "tilt"],
        "only spins that are given for each body are modelled",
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
        "the built-in models have only the tides lambda1 and lambda2",
    ),
    (
        &["eccentricity", "ecc"],
        "the built-in models have only circular orbits",
    ),
    (
        &["dchi", "dalpha", "dbeta", "dsigma", "dphi"],
        "the built-in models have only general relativity",
    ),
];

/// PyCBC's names for what only a generator can use, with their keys.
pub const OF_GENERATORS: [(&str, &[&str]); 16] = [
    ("coa_phase", &["coaphase", "phase"]),
    ("phi_12", &["phi12"]),
    ("long_asc_nodes", &["longascnodes"]),
    ("mean_per_ano", &["meanperano", "meananomaly"]),
    ("f_ref", &["fref", "referencefrequency"]),
    ("eccentricity", &["eccentricity", "ecc"]),
    ("phase_order", &["phaseorder"]),
    ("amplitude_order", &["amplitudeorder", "amporder"]),
    ("spin_order", &["spinorder"]),
    ("tidal_order", &["tidalorder"]),
    ("dquad_mon1", &["dquadmon1"]),
    ("dquad_mon2", &["dquadmon2"]),
    ("lambda_octu1", &["lambdaoctu1"]),
    ("lambda_octu2", &["lambdaoctu2"]),
    ("taper", &["taper"]),
    ("numrel_data", &["numreldata"]),
];
/// The first so many of those are angles, and the last so many are text.
pub const ANGLE_COUNT: usize = 4;
pub const TEXT_COUNT: usize = 2;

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
