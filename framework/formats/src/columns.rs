//! The user's choice of columns.

use std::str::FromStr;

use crate::error::refuse;
use crate::{Error, Result};

/// Which column plays which role, parsed from `time=A,value=B,error=C,band=D,id=E,quality=F`.
///
/// A column is given by name, in any case, or by number from 0. Roles left out are found by their
/// usual names. All but `time` and `value` may be `none`, to ignore such a column. Rows are dropped
/// where `quality` is not 0.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub(crate) time: Choice,
    pub(crate) value: Choice,
    pub(crate) error: Choice,
    pub(crate) band: Choice,
    pub(crate) id: Choice,
    pub(crate) quality: Choice,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Choice {
    #[default]
    Automatic,
    Ignored,
    Number(usize),
    Name(String),
}

impl FromStr for Columns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut columns = Self::default();
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let Some((role, column)) = pair.split_once('=') else {
                refuse!("`{pair}` is not ROLE=COLUMN, as in time=0,value=flux");
            };
            let role = role.trim().to_lowercase();
            let (slot, required) = match role.as_str() {
                "time" => (&mut columns.time, true),
                "value" => (&mut columns.value, true),
                "error" => (&mut columns.error, false),
                "band" => (&mut columns.band, false),
                "id" => (&mut columns.id, false),
                "quality" => (&mut columns.quality, false),
                _ => refuse!("`{role}` is not one of time, value, error, band, id and quality"),
            };
            if *slot != Choice::Automatic {
                refuse!("`{role}` is given twice");
            }
            let column = column.trim();
            let ignored = column.eq_ignore_ascii_case("none");
            if column.is_empty() || (ignored && required) {
                refuse!("`{role}` needs a column's name or its number from 0");
            }
            *slot = match column.parse() {
                Ok(number) => Choice::Number(number),
                Err(_) if ignored => Choice::Ignored,
                Err(_) => Choice::Name(column.to_owned()),
            };
        }
        Ok(columns)
    }
}
