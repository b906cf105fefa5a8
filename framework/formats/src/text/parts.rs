//! A long text table, some megabytes of whole lines at a time.

use encoding_rs::{Decoder, UTF_8};

use super::records::line_number;
use super::{TextTable, open};
use crate::source::Stream;
use crate::table::Visit;
use crate::{Result, input, limits};

struct Parts<'a> {
    stream: Stream<'a>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    /// The start of the next part.
    rest: String,
}

impl Parts<'_> {
    fn next(&mut self) -> Result<Option<String>> {
        let Some(decoder) = &mut self.decoder else {
            return Ok(None);
        };
        let (bytes, mut text) = (
            self.stream.take(limits::PART_BYTES)?,
            std::mem::take(&mut self.rest),
        );
        let is_last = bytes.len() < limits::PART_BYTES;
        text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        let _all_read = decoder.decode_to_string(&bytes, &mut text, is_last);
        input::check_text(&text)?;
        input::check_lines(&text)?;
        if is_last {
            self.decoder = None;
            return Ok(Some(text));
        }
        let after_line = |text: &str| {
            text.rfind('\n')
                .or_else(|| text.rfind('\r'))
                .map(|end| end + 1)
        };
        let end = after_line(&text).ok_or_else(input::line_too_long)?;
        // A line end within quotes belongs to its cell.
        let is_quoted = text[..end].bytes().filter(|&byte| byte == b'"').count() % 2 == 1;
        let before_quote = text[..end]
            .rfind('"')
            .filter(|&quote| is_quoted && quote > end / 2);
        self.rest = text.split_off(
            before_quote
                .and_then(|quote| after_line(&text[..quote]))
                .unwrap_or(end),
        );
        Ok(Some(text))
    }
}

/// The first part settles the separator and the header.
pub fn for_each_part(
    stream: Stream<'_>,
    is_known: fn(&str) -> bool,
    visit: Visit<'_>,
) -> Result<()> {
    let mut parts = Parts {
        stream,
        decoder: Some(UTF_8.new_decoder()),
        rest: String::new(),
    };
    let start = parts.next()?.unwrap_or_default();
    let first = open(&start, is_known)?;
    visit(&first)?;
    let mut lines_above = line_number(&start, "") - 1;
    while let Some(text) = &parts.next()? {
        visit(&TextTable {
            text,
            body: text,
            lines_above,
            counted: (text.len(), 1).into(),
            ..first.clone()
        })?;
        lines_above += line_number(text, "") - 1;
    }
    Ok(())
}
