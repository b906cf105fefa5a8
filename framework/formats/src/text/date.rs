//! ISO 8601 dates.

use std::ops::RangeInclusive;

/// Days since 1858-11-17 for `YYYY-MM-DD[Thh:mm[:ss.s][Z|±hh[:mm]]]`; a blank may replace the `T`.
pub fn modified_julian_date(text: &str) -> Option<f64> {
    let (date, clock) = text.split_at_checked(10)?;
    let seconds = match clock {
        "" => 0.0,
        _ => seconds_of_day(clock.strip_prefix(['T', ' '])?)?,
    };
    Some(f64::from(day_number(date)?) + seconds / 86_400.0)
}

fn day_number(date: &str) -> Option<i32> {
    let mut parts = date.splitn(3, '-');
    let year = digits(parts.next()?, 4, 1..=9999)?;
    let month = digits(parts.next()?, 2, 1..=12)?;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let february = 28 + i32::from(is_leap);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let day = digits(parts.next()?, 2, 1..=lengths[month as usize - 1])?;
    let past = year - 1;
    let before_year = 365 * past + past / 4 - past / 100 + past / 400;
    let before_month: i32 = lengths[..month as usize - 1].iter().sum();
    const DAY_OF_ORIGIN: i32 = 678_576;
    Some(before_year + before_month + day - DAY_OF_ORIGIN)
}

fn seconds_of_day(text: &str) -> Option<f64> {
    let (clock, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    let mut parts = clock.trim_end().splitn(3, ':');
    let hours = digits(parts.next()?, 2, 0..=23)?;
    let minutes = digits(parts.next()?, 2, 0..=59)?;
    let seconds: f64 = parts.next().unwrap_or("0").replace(',', ".").parse().ok()?;
    let minutes = 60 * hours + minutes - minutes_ahead_of_utc(zone)?;
    (seconds < 61.0).then(|| f64::from(60 * minutes) + seconds)
}

fn minutes_ahead_of_utc(zone: &str) -> Option<i32> {
    if matches!(zone, "" | "Z") {
        return Some(0);
    }
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minutes = match minutes {
        "" => 0,
        _ => digits(minutes.trim_start_matches(':'), 2, 0..=59)?,
    };
    let sign = if zone.starts_with('-') { -1 } else { 1 };
    Some(sign * (60 * digits(hours, 2, 0..=23)? + minutes))
}

fn digits(text: &str, count: usize, range: RangeInclusive<i32>) -> Option<i32> {
    let is_digits = text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|n| is_digits && range.contains(n))
}
