//! A text table, as programs, spreadsheets and people write them.

mod cell;
mod comments;
mod date;
mod header;
mod ipac;
mod layout;
mod parts;
mod reader;
mod records;
mod sample;
mod spelling;

pub(crate) use cell::Cell;
pub use cell::plain_number;
pub(crate) use date::UNIX_EPOCH;
pub(crate) use parts::for_each_part;
pub use records::LINE_ENDS;

use crate::table::{IsKnown, Storage, Table};
use crate::{Result, input};
use layout::{Layout, Start};

/// Whole lines of a text table.
pub(crate) struct TextRows {
    text: String,
    /// Where the first row of data begins.
    body: usize,
    /// The lines of the file's earlier parts.
    lines_above: usize,
    has_titles: bool,
    pub layout: Layout,
}

pub(crate) fn open(text: String, is_known: IsKnown<'_>) -> Result<Table> {
    input::check_lines(&text)?;
    let (start, rows, _) = open_start(text, is_known)?;
    Ok(Table::of(
        start.headings,
        start.keywords,
        Storage::Text(rows),
    ))
}

fn open_start(
    mut text: String,
    is_known: IsKnown<'_>,
) -> Result<(Start, TextRows, Option<ipac::Header>)> {
    let ipac = ipac::Header::find(&text);
    if let Some(ipac) = &ipac {
        text = ipac.with_tabs(&text, true);
    }
    let mut start = Start::of(&text, is_known)?;
    if let Some(ipac) = &ipac {
        ipac.describe(&mut start.headings, &mut start.keywords);
    }
    let rows = TextRows {
        text,
        body: start.body,
        lines_above: 0,
        has_titles: start.has_titles,
        layout: start.layout.clone(),
    };
    Ok((start, rows, ipac))
}
