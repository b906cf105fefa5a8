//! The unit and the origin of a column of times.

use super::LightCurve;
use crate::Result;
use crate::error::{excerpt, refuse};
use crate::table::{Heading, Table, words};
use crate::text::UNIX_EPOCH;

const MJD: f64 = 2_400_000.5;
const KEPLER: f64 = 2_454_833.0;
const GAIA: f64 = 2_455_197.5;
/// From 1872 to 2132. A `BJD` of 1325.3 has an origin that its name does not give.
const JULIAN_DATES: std::ops::Range<f64> = 2_405_000.0..2_500_000.0;

/// In seconds, from 1989 to 2096.
const UNIX_TIMES: std::ops::Range<f64> = 6e8..4e9;

/// Times of no stated origin that lie so many days from the others count from another.
const ANOTHER_ORIGIN: f64 = 20_000.0;

/// How many of each make a day.
const UNITS: [(f64, &[&str]); 8] = [
    (1.0, &["d", "day", "days"]),
    (24.0, &["h", "hr", "hrs", "hour", "hours"]),
    (1440.0, &["min", "mins", "minute", "minutes"]),
    (
        86_400.0,
        &[
            "s", "sec", "secs", "second", "seconds", "unix", "gps", "cxcsec",
        ],
    ),
    (86_400e3, &["ms", "msec", "milliseconds"]),
    (86_400e6, &["us", "µs", "microseconds"]),
    (86.4, &["ks", "ksec"]),
    (
        1.0 / 365.25,
        &["yr", "year", "years", "jyear", "byear", "decimalyear"],
    ),
];

/// The Julian date at which each count of days starts.
const SYSTEMS: [(f64, &[&str]); 6] = [
    (0.0, &["jd", "bjd", "hjd"]),
    (
        MJD,
        &["mjd", "bmjd", "hmjd", "iso", "isot", "fits", "datetime"],
    ),
    (2_400_000.0, &["rjd", "barytime"]),
    (2_457_000.0, &["btjd", "tjd"]),
    (KEPLER, &["bkjd"]),
    (MJD + UNIX_EPOCH, &["unix"]),
];

/// Words in a unit that leave it days.
const REMARKS: &[&str] = &[
    "utc",
    "ut",
    "tdb",
    "tt",
    "tai",
    "tcb",
    "julian",
    "barycentric",
    "heliocentric",
    "date",
    "time",
    "unitless",
    "none",
];

fn lookup(list: &[(f64, &[&str])], word: &str) -> Option<f64> {
    list.iter()
        .find(|own| own.1.contains(&word))
        .map(|own| own.0)
}

/// Whether this may follow `time` in a name, as in `time_s` and `time_bjd`.
pub fn is_time_word(word: &str) -> bool {
    lookup(&UNITS, word).or(lookup(&SYSTEMS, word)).is_some()
        || ["utc", "tdb", "bjdtdb"].contains(&word)
}

/// The number that is taken away in `BJD - 2457000`.
fn offset(text: &str) -> Option<f64> {
    text.split(['-', '\u{2212}', '_'])
        .skip(1)
        .find_map(|after| {
            let mut numbers = after
                .trim_start()
                .split(|c: char| !c.is_ascii_digit() && c != '.');
            numbers
                .next()?
                .parse()
                .ok()
                .filter(|&number| number >= 10_000.0)
        })
}

pub struct Clock {
    /// How many of the column's unit make a day.
    pub per_day: f64,
    /// The Julian date of time 0, if the file says.
    pub origin: Option<f64>,
}

impl Clock {
    pub const OF_DATES: Self = Self {
        per_day: 1.0,
        origin: Some(MJD),
    };

    /// A column that `is_chosen` by the user may have any unit, and is then taken as it is.
    pub fn of(table: &Table, heading: &Heading, times: &[f64], is_chosen: bool) -> Result<Self> {
        let name = words(heading.bare_name());
        let keyword = table
            .keyword("TIMEUNIT")
            .filter(|_| heading.is(&["time", "t"]));
        let unit = Some(&heading.unit[..])
            .filter(|own| !own.is_empty())
            .or(keyword)
            .unwrap_or("");
        let unit_words = words(unit);
        let system = unit_words.iter().chain(&name).chain([&heading.key]);
        let system = system.into_iter().find_map(|word| lookup(&SYSTEMS, word));
        let in_name = name.last().filter(|last| {
            system.is_none() && heading.key.ends_with(*last) && (name.len() > 1 || last.len() > 2)
        });
        let is_unix_stamp =
            heading.key == "timestamp" && times.iter().any(|time| UNIX_TIMES.contains(time));
        let in_name = in_name.or(name
            .iter()
            .find(|word| ["unix", "gps"].contains(&word.as_str())));
        let per_day = match unit_words
            .iter()
            .chain(in_name)
            .find_map(|word| lookup(&UNITS, word))
        {
            Some(per_day) => per_day,
            None if is_unix_stamp => 86_400.0,
            None if is_chosen
                || system.is_some()
                || unit_words.iter().all(|word| REMARKS.contains(&&word[..])) =>
            {
                1.0
            }
            None => refuse!(
                "column {name} is in `{}`, which is no known unit of time; --columns time={name} takes its numbers as days",
                excerpt(unit),
                name = excerpt(heading.bare_name().trim())
            ),
        };

        let full = |number: &f64| *number > 2e6;
        let stated = offset(unit)
            .or(offset(&heading.name))
            .or(offset(&heading.description).filter(full));
        let stated = stated.map(|offset| offset + system.filter(|_| !full(&offset)).unwrap_or(0.0));
        let of_keywords = origin_in_keywords(table)
            .map(|origin| origin + table.keyword_number("TIMEZERO").unwrap_or(0.0) / per_day);
        let first = times
            .iter()
            .find(|time| time.is_finite())
            .map_or(f64::NAN, |time| time / per_day);
        let origin = [
            stated,
            system,
            of_keywords,
            Some(0.0),
            origin_of_pipeline(table),
        ]
        .into_iter()
        .flatten()
        .find(|origin| JULIAN_DATES.contains(&(origin + first)))
        .or(stated.filter(full))
        .or(of_keywords.filter(|_| system.is_none()));
        Ok(Self { per_day, origin })
    }
}

fn origin_in_keywords(table: &Table) -> Option<f64> {
    let part = |stem, part| table.keyword_number(&format!("{stem}{part}"));
    [("BJDREF", 0.0), ("MJDREF", MJD), ("JDREF", 0.0)]
        .into_iter()
        .find_map(|(stem, start)| {
            let in_two = part(stem, "I").map(|whole| whole + part(stem, "F").unwrap_or(0.0));
            Some(start + in_two.or(part(stem, ""))?)
        })
}

fn origin_of_pipeline(table: &Table) -> Option<f64> {
    let of_k2sff = table.has(&["arclength"]) && table.has(&["fcor"]);
    let of_gaia = table.has(&["rejectedbyvariability", "gtransittime"]);
    of_k2sff.then_some(KEPLER).or(of_gaia.then_some(GAIA))
}

/// Puts one star's curves on the first origin that any of them states. One that states none is taken
/// to share it.
///
/// # Errors
/// If such a curve's origin could be either of two, or its times show that it is another.
pub fn to_one_clock(curves: &mut [LightCurve]) -> Result<()> {
    let common = curves.iter().find_map(|curve| curve.time_origin);
    let are_several = curves
        .iter()
        .any(|curve| curve.time_origin.is_some_and(|own| Some(own) != common));
    for curve in curves.iter_mut() {
        if let Some((own, common)) = curve.time_origin.zip(common) {
            curve.time.iter_mut().for_each(|time| *time += own - common);
        }
    }
    let starts = || curves.iter().filter_map(|curve| curve.time.first());
    let is_doubtful = |curve: &&LightCurve| {
        let is_far = |start: &f64| starts().any(|other| (start - other).abs() > ANOTHER_ORIGIN);
        curve.time_origin.is_none() && (are_several || curve.time.first().is_some_and(is_far))
    };
    if let Some(curve) = curves.iter().find(is_doubtful) {
        refuse!(
            "{} does not say where its times start, and they may not start where the others do; for --join, head the column as in `BJD-2457000` or `MJD`",
            excerpt(&curve.id)
        );
    }
    curves
        .iter_mut()
        .for_each(|curve| curve.time_origin = common);
    Ok(())
}
