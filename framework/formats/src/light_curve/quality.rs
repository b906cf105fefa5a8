//! The missions' quality flags.

use crate::table::Table;

/// The flags that lightkurve drops by default.
const KEPLER_MASK: u64 = 1_130_799;
const TESS_MASK: u64 = 17_087;

pub struct Quality {
    pub column: usize,
    /// `None` if the file does not say whose flags these are.
    pub mask: Option<u64>,
}

impl Quality {
    pub fn find(table: &dyn Table) -> Option<Self> {
        let find = |key: &str| table.headings().iter().position(|h| h.key == key);
        let names_mission = |missions: &[&str]| {
            let cards = ["TELESCOP", "MISSION"].map(|card| table.keyword(card));
            let mut named = cards.into_iter().flatten();
            named.any(|name| missions.contains(&name.to_lowercase().as_str()))
        };
        if let Some(column) = find("catflags") {
            // ZTF advises keeping only rows with no flag at all.
            let mask = Some(u64::MAX);
            return Some(Self { column, mask });
        }
        let column = ["sapquality", "quality", "tessflags"]
            .into_iter()
            .find_map(find)?;
        // An exported table has lost its cards, but only Kepler and K2 have SAP_QUALITY.
        let mask = if names_mission(&["tess"]) {
            Some(TESS_MASK)
        } else if names_mission(&["kepler", "k2"]) || find("sapquality").is_some() {
            Some(KEPLER_MASK)
        } else {
            let tess_columns = ["pdcsapflux", "kspsapflux", "detflux", "tessflags"];
            tess_columns.into_iter().find_map(find).map(|_| TESS_MASK)
        };
        Some(Self { column, mask })
    }
}

/// A missing flag (NaN) has no bits set.
pub fn is_flagged(flags: f64, mask: u64) -> bool {
    flags as i64 as u64 & mask != 0
}
