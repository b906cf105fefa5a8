//! The columns that say which rows are bad.

use super::names::{self, FLAG_FAMILY, FLAGS, Flag, HARMLESS_FLAG_STARTS};
use super::roles::Roles;
use crate::Result;
use crate::columns::Choice;
use crate::error::refuse;
use crate::table::{Heading, Table};

/// The flags that lightkurve drops by default.
const KEPLER_MASK: u64 = 1_130_799;
const TESS_MASK: u64 = 17_087;
/// TASOC's own default: bad pixel flags, and rows excluded by hand.
const TASOC_MASK: u64 = 3;

#[derive(Clone, Copy)]
pub struct Quality {
    pub column: usize,
    /// The bits that mark a row; `None` if a row is marked by having none.
    mask: Option<u64>,
    /// Whether only its name says what it means.
    pub is_guessed: bool,
}

impl Quality {
    /// Every column of flags that bears on the values.
    pub fn find(
        table: &Table,
        headings: &[Heading],
        roles: &Roles,
        choice: &Choice,
    ) -> Result<Vec<Self>> {
        let of = |column: usize, flag| {
            let mission = mission_mask(table).filter(|_| flag == Flag::Mission);
            Self {
                column,
                mask: (flag != Flag::Good).then_some(mission.unwrap_or(u64::MAX)),
                is_guessed: *choice == Choice::Automatic && flag != Flag::Bad && mission.is_none(),
            }
        };
        let listed =
            |heading: &Heading| FLAGS.iter().find(|own| heading.is(own.1)).map(|own| own.0);
        if *choice != Choice::Automatic {
            let chosen = |column| {
                of(
                    column,
                    listed(&headings[column])
                        .filter(|&own| own != Flag::Harmless)
                        .unwrap_or(Flag::Bad),
                )
            };
            return Ok(roles.quality.map(chosen).into_iter().collect());
        }
        let own_flags = names::own_flags(&headings[roles.value].key);
        let mut found = Vec::new();
        for (column, heading) in headings.iter().enumerate() {
            if heading.key.is_empty() || heading.is_part || roles.has(column) {
                continue;
            }
            match listed(heading) {
                Some(Flag::Harmless) => {}
                Some(flag) => found.push(of(column, flag)),
                None if own_flags.contains(&heading.key) => found.push(of(column, Flag::LikelyBad)),
                None => check_unknown(table, headings, column, roles.value)?,
            }
        }
        Ok(found)
    }

    /// Sets each row that these flags mark, and counts those that were not set yet. A missing flag
    /// (NaN) marks nothing.
    pub fn mark(&self, table: &Table, flags: &[f64], marked: &mut [bool]) -> Result<usize> {
        let mut count = 0;
        for (&flag, marked) in flags.iter().zip(marked).filter(|own| !own.0.is_nan()) {
            if flag.fract() != 0.0 {
                refuse!(
                    "column {} holds {flag}, which is not a flag; --keep-flagged ignores it, and --columns quality=NAME chooses another",
                    table.label(self.column)
                );
            }
            let is_bad = self
                .mask
                .map_or(flag == 0.0, |mask| flag as i64 as u64 & mask != 0);
            count += usize::from(is_bad && !*marked);
            *marked |= is_bad;
        }
        Ok(count)
    }
}

/// `None` if the file does not say whose flags it holds.
fn mission_mask(table: &Table) -> Option<u64> {
    let names = |missions: &[&str]| {
        let mut named = ["TELESCOP", "MISSION"]
            .into_iter()
            .filter_map(|card| table.keyword(card));
        named.any(|name| missions.contains(&name.to_lowercase().as_str()))
    };
    // An exported table has lost its cards, but only Kepler and K2 have SAP_QUALITY.
    if table.has(&["pixelquality"]) {
        Some(TASOC_MASK)
    } else if names(&["tess"]) {
        Some(TESS_MASK)
    } else if names(&["kepler", "k2"]) || table.has(&["sapquality"]) {
        Some(KEPLER_MASK)
    } else {
        table
            .has(&[
                "pdcsapflux",
                "kspsapflux",
                "detflux",
                "tessflags",
                "dquality",
                "ffiindex",
            ])
            .then_some(TESS_MASK)
    }
}

fn check_unknown(table: &Table, headings: &[Heading], column: usize, value: usize) -> Result<()> {
    let heading = &headings[column];
    let is_flag = heading.has_word(FLAG_FAMILY)
        || ["flag", "flags", "quality"]
            .iter()
            .any(|end| heading.key.ends_with(end))
        || heading.ucd.starts_with("meta.code.qual");
    let is_anothers = |(other, own): (usize, &Heading)| {
        ![column, value].contains(&other)
            && own.key.len() > 1
            && !own.has_word(FLAG_FAMILY)
            && heading.key.starts_with(&own.key)
            && !heading.key.starts_with(&headings[value].key)
    };
    if !is_flag
        || HARMLESS_FLAG_STARTS
            .iter()
            .any(|start| heading.key.starts_with(start))
        || headings.iter().enumerate().any(is_anothers)
        || table
            .labels(column)
            .is_ok_and(|labels| labels.distinct.len() < 2)
    {
        return Ok(());
    }
    refuse!(
        "column {name} may mark bad rows, but the file does not say how; --columns quality={name} drops the rows where it is set, and --keep-flagged ignores it",
        name = table.label(column)
    )
}
