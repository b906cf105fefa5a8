//! What each of a light curve's columns is for, by its key (see `Heading::key`). The preferred names come first.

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
    "midpointmjdtai",
    "expmidptmjd",
    "barytime",
    "mjdobs",
    "obsmjd",
    "date",
    "datetime",
    "dateobs",
    "timestamp",
    "days",
    "hours",
    "minutes",
    "seconds",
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
    "calaperflux",
    "psffluxcor",
    "fluxcorr",
    "fcor",
    "apcorrflux",
    "correctedflux",
    "sapflux",
    "psfflux",
    "apertureflux",
    "irm2",
    "relflux",
    "relativeflux",
    "normflux",
    "normalizedflux",
    "mag",
    "magnitude",
    "psfmag",
    "magpsf",
    "dmag",
    "mnvel",
    "vel",
    "rv",
    "vrad",
    "velocity",
    "radialvelocity",
    "value",
    "y",
];

/// QLP and TGLC detrend these, which removes a star's own variation; and the fluxes that keep it.
pub const DETRENDED: [(&str, &str); 4] = [
    ("detflux", "sapflux"),
    ("kspsapflux", "sapflux"),
    ("calpsfflux", "psfflux"),
    ("calaperflux", "apertureflux"),
];

/// Values whose name does not say what kind they are.
pub const UNSPECIFIC_VALUE: &[&str] = &["", "value", "y", "brightness"];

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

/// A column with one of these words is used as the error, or refused, unless it is another column's.
pub const ERROR_FAMILY: &[&str] = &[
    "error",
    "errors",
    "err",
    "sigma",
    "sig",
    "uncertainty",
    "uncert",
    "unc",
    "ivar",
    "variance",
    "weight",
    "weights",
];

pub const BAND: &[&str] = &[
    "band",
    "filter",
    "filtercode",
    "passband",
    "filterid",
    "fid",
    "filtername",
    "bandname",
    "bandid",
    "bandpass",
    "flt",
    "filt",
];

/// Where no column has a usual name, the only one with such a word will do, unless it has one of
/// [`OTHER_WORDS`]. A magnitude may end a word, as in `Tmag`.
pub const TIME_WORDS: &[&str] = &[
    "time", "jd", "mjd", "bjd", "hjd", "btjd", "days", "hours", "minutes", "seconds",
];
pub const VALUE_WORDS: &[&str] = &["flux", "mag", "magnitude", "rate", "brightness"];
pub const BAND_WORDS: &[&str] = &["band", "filter", "passband", "bandpass"];
pub const OTHER_WORDS: &[&str] = &[
    "e",
    "exp",
    "exposure",
    "integration",
    "corr",
    "correction",
    "sky",
    "background",
    "bkg",
    "limit",
    "lim",
    "limiting",
    "zero",
    "zp",
    "ref",
    "mean",
    "wavelength",
    "width",
    "comp",
    "check",
];

/// The bands that may lie side by side, as in `g_mag,r_mag`. The longer names come first.
pub const BANDS: &[&str] = &[
    "nuv", "fuv", "bp", "rp", "ks", "rc", "ic", "zg", "zr", "zi", "w1", "w2", "w3", "w4", "u", "g",
    "r", "i", "z", "y", "b", "v", "j", "h", "k",
];

pub const VELOCITY: &[&str] = &["mnvel", "vel", "rv", "vrad", "velocity", "radialvelocity"];
pub const VELOCITY_UNITS: &[&str] = &["m/s", "km/s", "cm/s", "m s-1", "km s-1", "m.s-1", "km.s-1"];

pub const INSTRUMENT: &[&str] = &["tel", "telescope", "inst", "instrument", "observatory"];

/// Beside an instrument, what else sets a zero point.
pub const SEGMENT: &[&str] = &[
    "camera", "cam", "detector", "sector", "quarter", "campaign", "site", "observer", "facility",
    "mission", "survey", "dataset", "color", "colour",
];

pub const ID: &[&str] = &[
    "id",
    "objectid",
    "objid",
    "diaobjectid",
    "sourceid",
    "starid",
    "oid",
    "targetid",
    "ticid",
    "tic",
    "kepid",
    "kic",
    "epic",
];

/// These are ids if their values recur. If not, they name each row's image.
pub const LIKELY_ID: &[&str] = &[
    "object",
    "star",
    "target",
    "objectname",
    "starname",
    "targetname",
    "name",
    "source",
];

/// What a column of flags says of a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    /// It is bad if it has one of the bits that its mission calls bad.
    Mission,
    /// It is bad if it is not 0, by the pipeline's own account.
    Bad,
    /// The same by the name alone, which is doubted if most rows are.
    LikelyBad,
    /// It is bad if it is 0.
    Good,
    Harmless,
}

pub const FLAGS: [(Flag, &[&str]); 5] = [
    (
        Flag::Mission,
        &[
            "quality",
            "sapquality",
            "dquality",
            "tessflags",
            "qualityflag",
            "qualityflags",
        ],
    ),
    (
        Flag::Bad,
        &[
            // ZTF, TGLC and K2SFF's thruster firings.
            "catflags",
            "tglcflags",
            "moving",
            // Gaia
            "rejectedbyvariability",
            "rejectedbyphotometry",
            "variabilityflagreject",
            "photometryflagreject",
            // Rubin
            "invalidpsfflag",
            "pixelflagsbad",
            "pixelflagscrcenter",
            "pixelflagsedge",
            "pixelflagsinterpolatedcenter",
            "pixelflagsnodata",
            "pixelflagssaturatedcenter",
            "pixelflagssuspectcenter",
        ],
    ),
    (
        Flag::LikelyBad,
        &[
            "flag",
            "flags",
            "flagged",
            "bad",
            "isbad",
            "outlier",
            "isoutlier",
            "rejected",
            "reject",
            "excluded",
            "exclude",
            "saturated",
            "masked",
            "upperlimit",
            "isupperlimit",
            "islimit",
            "dq",
            "qual",
            "qflag",
            "dataquality",
            "bitmask",
            "clipped",
            "cosmic",
            "cosmicray",
            "ignore",
            "discard",
            "baddata",
            "nondetection",
        ],
    ),
    (
        Flag::Good,
        &[
            "good", "isgood", "valid", "isvalid", "usable", "keep", "use", "used", "ok", "include",
            "accepted",
        ],
    ),
    // TASOC's `QUALITY` sums up its `PIXEL_QUALITY`, and SNANA's `PHOTFLAG` marks detections.
    (
        Flag::Harmless,
        &["pixelquality", "photflag", "otherflags", "transitmask"],
    ),
];

/// The starts of Gaia's and Rubin's flags on other measurements than the flux.
pub const HARMLESS_FLAG_STARTS: &[&str] = &[
    "photometryflag",
    "pixelflags",
    "diffpixelflags",
    "centroid",
    "shape",
    "trail",
    "dipole",
    "apflux",
    "forced",
];

/// Any other column with one of these words is refused, unless it is constant or another column's.
pub const FLAG_FAMILY: &[&str] = &[
    "flag",
    "flags",
    "flagged",
    "quality",
    "qual",
    "reject",
    "rejected",
    "bad",
    "outlier",
    "outliers",
    "mask",
    "masked",
    "exclude",
    "excluded",
    "saturated",
    "status",
    "dq",
    "bitmask",
    "clipped",
    "cosmic",
    "ignore",
    "ignored",
    "discard",
    "discarded",
    "grade",
    "warning",
];

pub fn is_known(key: &str) -> bool {
    let key = time_stem(key);
    [TIME, VALUE, ERROR, BAND, ID]
        .iter()
        .any(|keys| keys.contains(&key))
        || ["fluxerr", "magerr"].contains(&key)
}

/// `bjd` for the key of `BJD-2457000`, and `time` for that of `time_hours`.
pub fn time_stem(key: &str) -> &str {
    if TIME.contains(&key) {
        return key;
    }
    let has_suffix = |stem: &&&str| {
        key.strip_prefix(**stem).is_some_and(|rest| {
            let is_origin = rest.len() >= 4 && rest.bytes().all(|byte| byte.is_ascii_digit());
            is_origin || (["time", "t"].contains(stem) && super::clock::is_time_word(rest))
        })
    };
    TIME.iter().find(has_suffix).map_or(key, |stem| stem)
}

/// The names that belong to the error of the column `value` and of no other.
pub fn own_errors(value: &str) -> Vec<String> {
    let suffixed = [
        "err",
        "error",
        "errors",
        "unc",
        "uncertainty",
        "sigma",
        "sig",
        "ivar",
        "var",
        "variance",
    ];
    let prefixed = ["err", "e", "d", "sigma", "error"];
    let mut keys = Vec::from(suffixed.map(|suffix| format!("{value}{suffix}")));
    keys.extend(prefixed.map(|prefix| format!("{prefix}{value}")));
    keys.extend(match split_aperture(value) {
        Some(("irm" | "tfa" | "pca", aperture)) => Some(format!("ire{aperture}")),
        Some(("ifl", aperture)) => Some(format!("ife{aperture}")),
        Some(("aim" | "arm" | "aep" | "atf", aperture)) => Some(format!("aie{aperture}")),
        _ => None,
    });
    let others: &[&str] = match value {
        "mnvel" => &["errvel"],
        "magnitude" | "dmag" => &["magerr", "magerror"],
        "magpsf" => &["sigmapsf"],
        "apcorrflux" => &["apcorrerr"],
        "aprawflux" => &["aprawerr"],
        // QLP has errors only for the flux that it has detrended.
        "sapflux" => &["kspsapfluxerr", "detfluxerr"],
        _ => &[],
    };
    keys.extend(others.iter().map(ToString::to_string));
    keys
}

/// The names of the flags that belong to the column `value` and to no other.
pub fn own_flags(value: &str) -> Vec<String> {
    let mut keys =
        Vec::from(["flag", "flags", "quality", "qual"].map(|suffix| format!("{value}{suffix}")));
    // VizieR marks a limit in a column of its own.
    keys.push(format!("l{value}"));
    keys.extend(match split_aperture(value) {
        Some(("irm" | "tfa" | "pca" | "ifl", aperture)) => Some(format!("irq{aperture}")),
        Some(("aim" | "arm" | "aep" | "atf", aperture)) => Some(format!("aiq{aperture}")),
        _ => None,
    });
    keys
}

/// Whether its name says so, whatever its unit.
pub fn is_magnitude(heading: &Heading) -> bool {
    let key = heading.key.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem = split_aperture(&heading.key).map_or("", |(stem, _)| stem);
    let name = heading.name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphabetic());
    ["irm", "tfa", "pca", "aim", "arm", "aep", "atf"].contains(&stem)
        || ["mag", "magpsf", "magap", "mags"].contains(&key)
        || heading.ucd.starts_with("phot.mag")
        || (!key.contains("flux") && words.any(|w| w.ends_with("mag") || w == "magnitude"))
}

/// CDIPS and HAT name a column by three letters and the number of an aperture.
fn split_aperture(key: &str) -> Option<(&str, &str)> {
    let (stem, aperture) = key.split_at_checked(3)?;
    aperture.parse::<u8>().ok().map(|_| (stem, aperture))
}
