//! Logs with a row for each sensor that was heard, as scanners write them.

use super::named;
use super::places::{Place, merged};
use scicube_formats::table::{Content, Table, label_key};
use scicube_formats::{Result, refuse};

const SENSORS: &[&str] = &[
    "bssid",
    "mac",
    "macaddress",
    "address",
    "sensor",
    "sensorid",
    "beacon",
    "beaconid",
    "gateway",
    "gatewayid",
    "anchor",
    "ap",
    "ssid",
];
const LEVELS: &[&str] = &["rssi", "rss", "level", "signal", "signalstrength", "rsrp"];
const SCAN_NUMBERS: &[&str] = &["scan", "scanid", "sample"];
const TIMES: &[&str] = &["timestamp", "time", "datetime"];
/// Of all the scans together, counting the sensors that were not heard.
const MOST_LEVELS: usize = 200_000_000;

pub fn is_of_log(key: &str) -> bool {
    SENSORS.contains(&key) || is_level(key)
}

fn is_level(key: &str) -> bool {
    LEVELS.contains(&key.trim_end_matches("dbm").trim_end_matches("db"))
}

/// Levels in rows, with a column for each sensor.
pub struct Scans {
    /// Empty if the sensors have none.
    pub names: Vec<String>,
    /// NaN where a cell is empty, or a scan lacks a sensor.
    pub rows: Vec<Vec<f64>>,
    /// The row of the table at which each starts.
    pub sources: Vec<usize>,
    /// The columns of the table that were read.
    pub columns: Vec<usize>,
}

impl Scans {
    /// Keeps the scans that are marked, of one mark for each.
    pub fn retain(&mut self, is_kept: &[bool]) {
        let [mut rows, mut sources] = [is_kept.iter(), is_kept.iter()];
        self.rows.retain(|_| rows.next() == Some(&true));
        self.sources.retain(|_| sources.next() == Some(&true));
    }
}

pub fn check_size(scans: usize, sensors: usize) -> Result<()> {
    if scans.saturating_mul(sensors) > MOST_LEVELS {
        refuse!("has {scans} scans of {sensors} sensors, and the limit is {MOST_LEVELS} levels");
    }
    Ok(())
}

/// The scans of a table that has a column of sensors and one of levels; none for any other.
///
/// A scan ends when its time or number does, or its place, or when a sensor comes again.
pub fn of_log(table: &Table, places: &[Place]) -> Result<Option<Scans>> {
    let level = table.headings().iter().position(|own| is_level(&own.key));
    let (Some(sensor), Some(level)) = (named(table, SENSORS), level) else {
        return Ok(None);
    };
    let number = named(table, SCAN_NUMBERS);
    let scan = number.or_else(|| named(table, TIMES));
    let cells = table.read(
        &[(level, Content::Numbers)],
        &Vec::from_iter([sensor].into_iter().chain(scan)),
    )?;
    let ((sensors, names), levels) = (merged(&cells.labels[0]), &cells.numbers[0]);
    // Receivers of beacons give every packet its own time, and on a walk its own place.
    let is_shared = |changes: &dyn Fn(usize) -> bool| {
        5 * (1..levels.len()).filter(|&row| changes(row)).count() < 4 * levels.len()
    };
    let new_time = |row: usize| {
        cells
            .labels
            .get(1)
            .is_some_and(|own| own.rows[row] != own.rows[row - 1])
    };
    let bits = |row: usize| places.get(row).map(|own| own.point.map(f64::to_bits));
    let new_point = |row: usize| bits(row) != bits(row - 1);
    let new_name = |row: usize| {
        let [own, last] =
            [row, row - 1].map(|row| places.get(row).map(Place::name).unwrap_or_default());
        own != last && label_key(&own) != label_key(&last)
    };
    let (by_time, by_point) = (
        number.is_some() || is_shared(&new_time),
        is_shared(&new_point),
    );
    let (mut rows, mut sources) = (Vec::<Vec<f64>>::new(), Vec::new());
    for (row, (&sensor, &level)) in sensors.iter().zip(levels).enumerate() {
        let is_again = rows.last().is_none_or(|last| !last[sensor].is_nan());
        if is_again || new_name(row) || (by_time && new_time(row)) || (by_point && new_point(row)) {
            check_size(rows.len() + 1, names.len())?;
            rows.push(vec![f64::NAN; names.len()]);
            sources.push(row);
        }
        rows[sources.len() - 1][sensor] = level;
    }
    let mut scans = Scans {
        names,
        rows,
        sources,
        columns: [sensor, level].into_iter().chain(scan).collect(),
    };
    // A row that names no sensor is a scan that heard nothing, or else a total.
    if let Some(blank) = scans.names.iter().position(|name| name.trim().is_empty()) {
        scans.names.remove(blank);
        let is_scan =
            |row: &mut Vec<f64>| row.remove(blank).is_nan() || row.iter().any(|own| !own.is_nan());
        let is_kept = Vec::from_iter(scans.rows.iter_mut().map(is_scan));
        scans.retain(&is_kept);
    }
    if scans.names.is_empty() {
        refuse!("its column {} names no sensor", table.label(sensor));
    }
    Ok(Some(scans))
}
