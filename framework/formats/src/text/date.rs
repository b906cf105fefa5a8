//! ISO 8601 dates.

use chrono::{DateTime, NaiveDate, NaiveDateTime};

/// The modified Julian date of 1970-01-01.
pub const UNIX_EPOCH: f64 = 40_587.0;

/// Days since 1858-11-17 for `YYYY-MM-DD[Thh:mm[:ss.s][Z|±hh[:mm]]]`; a blank may replace the `T`.
pub fn modified_julian_date(text: &str) -> Option<f64> {
    if text.as_bytes().get(4) != Some(&b'-') || text.len() < 10 {
        return None;
    }
    let text = text
        .to_uppercase()
        .replacen(' ', "T", usize::from(!text.contains(['T', 't'])))
        .replace(',', ".");
    let day = || {
        NaiveDate::parse_from_str(&text, "%F")
            .ok()?
            .and_hms_opt(0, 0, 0)
    };
    let local = |format| NaiveDateTime::parse_from_str(&text, format).ok();
    let zoned = |format| Some(DateTime::parse_from_str(&text, format).ok()?.naive_utc());
    let time = local("%FT%T%.f")
        .or_else(|| zoned("%FT%T%.f %#z"))
        .or_else(|| local("%FT%R"))
        .or_else(|| zoned("%FT%R %#z"))
        .or_else(day)?
        .and_utc();
    let days = time.timestamp().div_euclid(86_400) as f64;
    let seconds = time.timestamp().rem_euclid(86_400) as f64
        + 1e-9 * f64::from(time.timestamp_subsec_nanos());
    Some(UNIX_EPOCH + days + seconds / 86_400.0)
}
