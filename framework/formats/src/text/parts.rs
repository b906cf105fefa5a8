//! A long text table, some megabytes of whole lines at a time.

use super::records::line_number;
use super::{TextRows, open_start};
use crate::source::Stream;
use crate::table::{IsKnown, Storage, Table, Visit};
use crate::{Result, input, limits};

struct Parts<'a> {
    /// `None` after the end.
    stream: Option<Stream<'a>>,
    /// The start of the next part.
    rest: Vec<u8>,
}

/// Where the last whole line ends.
fn after_line(text: &[u8]) -> Option<usize> {
    let last = |end: u8| text.iter().rposition(|&byte| byte == end);
    last(b'\n').or_else(|| last(b'\r')).map(|end| end + 1)
}

impl Parts<'_> {
    fn next(&mut self) -> Result<Option<String>> {
        let Some(stream) = &mut self.stream else {
            return Ok(None);
        };
        let more = stream.next_bytes(limits::PART_BYTES)?;
        let mut bytes = [&std::mem::take(&mut self.rest)[..], &more].concat();
        if more.len() < limits::PART_BYTES {
            self.stream = None;
        } else if let Some(end) = after_line(&bytes) {
            // A line end within quotes belongs to its cell.
            let is_quoted = bytes[..end].iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
            let quote = bytes[..end].iter().rposition(|&byte| byte == b'"');
            let before_quote = quote.filter(|&quote| is_quoted && quote > end / 2);
            self.rest = bytes.split_off(
                before_quote
                    .and_then(|quote| after_line(&bytes[..quote]))
                    .unwrap_or(end),
            );
        } else {
            input::check_text(&String::from_utf8_lossy(&bytes))?;
            return Err(input::line_too_long());
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        input::check_text(&text)?;
        input::check_lines(&text)?;
        Ok(Some(text))
    }
}

/// The first part settles the separator and the header.
pub fn for_each_part(stream: Stream<'_>, is_known: IsKnown<'_>, visit: Visit<'_>) -> Result<()> {
    let mut parts = Parts {
        stream: Some(stream.decoded()),
        rest: Vec::new(),
    };
    let text = parts.next()?.unwrap_or_default();
    let mut lines_above = line_number(&text, "") - 1;
    let (start, first, ipac) = open_start(text, is_known)?;
    let table = |rows| {
        Table::of(
            start.headings.clone(),
            start.keywords.clone(),
            Storage::Text(rows),
        )
    };
    visit(table(first))?;
    while let Some(mut text) = parts.next()? {
        if let Some(ipac) = &ipac {
            text = ipac.with_tabs(&text, false);
        }
        let lines = line_number(&text, "") - 1;
        visit(table(TextRows {
            text,
            body: 0,
            lines_above,
            has_titles: false,
            layout: start.layout.clone(),
        }))?;
        lines_above += lines;
    }
    Ok(())
}
