//! The headers of a FITS file, and where their data lie.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::refuse;
use crate::source::Stream;
use crate::{Error, Result, limits};

const BLOCK: usize = 2880;
const CARD: usize = 80;

const ASTROPY_MARKS: [&str; 2] = [
    "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--\n",
    "--END-ASTROPY-SERIALIZED-COLUMNS--",
];

#[derive(Default)]
pub struct Header {
    /// The cards that have a value, with strings unquoted.
    values: HashMap<String, String>,
    /// The name of the last of them, which `CONTINUE` adds to.
    last: String,
    /// The `COMMENT` cards, one a line.
    comments: String,
}

/// A header, and where its data lie.
pub struct Unit {
    pub header: Header,
    pub data: Range<u64>,
}

/// Passes the next unit, if one with this first byte follows.
pub fn take_unit(stream: &mut Stream<'_>, first: u8) -> Result<Option<Unit>> {
    let mut block = stream.next_bytes(BLOCK)?;
    if block.first() != Some(&first) {
        return Ok(None);
    }
    let (mut header, begun) = (Header::default(), stream.position);
    loop {
        if block.len() < BLOCK {
            refuse!("the FITS file is truncated: it ends within a header");
        }
        if stream.position - begun > limits::PART_BYTES as u64 {
            return Err(damaged("END"));
        }
        let cards = || block.chunks_exact(CARD);
        let end = cards().position(|card| card.starts_with(b"END     "));
        cards()
            .take(end.unwrap_or(BLOCK))
            .for_each(|card| header.add(card));
        if end.is_some() {
            break;
        }
        block = stream.next_bytes(BLOCK)?;
    }
    let (start, size) = (stream.position, header.data_size()? as u64);
    let missing = size - stream.skip(size)?;
    if missing > 0 {
        refuse!("the FITS file is truncated: at least {missing} bytes are missing");
    }
    // Some writers leave out the last block's padding.
    stream.skip(size.next_multiple_of(BLOCK as u64) - size)?;
    Ok(Some(Unit {
        header,
        data: start..start + size,
    }))
}

fn parse_value(field: &str) -> String {
    match field.trim_start().strip_prefix('\'') {
        Some(quoted) => unquote(quoted),
        None => field.split('/').next().unwrap_or_default().to_owned(),
    }
}

/// The text before the closing quote; a doubled quote stands for one.
fn unquote(quoted: &str) -> String {
    let mut characters = quoted.chars().peekable();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character == '\'' && characters.next_if_eq(&'\'').is_none() {
            break;
        }
        text.push(character);
    }
    text
}

pub fn damaged(card: &str) -> Error {
    Error::bad_input(format!(
        "the FITS header is damaged: {card} is missing or impossible"
    ))
}

impl Header {
    fn add(&mut self, card: &[u8]) {
        let [name, rest] = [&card[..8], &card[8..]].map(String::from_utf8_lossy);
        match (name.trim(), rest.strip_prefix('=')) {
            ("COMMENT", _) => self.comments.extend([rest.trim_end(), "\n"]),
            ("CONTINUE", _) => {
                if let Some(value) = self
                    .values
                    .get_mut(&self.last)
                    .filter(|own| own.trim_end().ends_with('&'))
                {
                    value.truncate(value.trim_end().len() - 1);
                    *value += &parse_value(&rest);
                }
            }
            (name, Some(field)) => {
                name.clone_into(&mut self.last);
                self.values.insert(name.to_owned(), parse_value(field));
            }
            _ => {}
        }
    }

    pub fn text(&self, card: &str) -> Option<&str> {
        Some(self.values.get(card)?.trim()).filter(|value| !value.is_empty())
    }

    pub fn cards(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .keys()
            .filter_map(|name| Some((name.as_str(), self.text(name)?)))
    }

    /// The YAML in which astropy keeps what FITS cannot say, such as the unit `mag(AB)`.
    pub fn astropy_comments(&self) -> Option<String> {
        let (_, onward) = self.comments.split_once(ASTROPY_MARKS[0])?;
        Some(onward.split_once(ASTROPY_MARKS[1])?.0.replace("\\\n", ""))
    }

    /// `None` if the card is absent, and an error if `parse` cannot read it.
    pub fn optional<T>(&self, card: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parsed = |text| parse(text).ok_or_else(|| damaged(card));
        self.text(card).map(parsed).transpose()
    }

    pub fn count(&self, card: &str) -> Result<usize> {
        let count = self.text(card).and_then(|text| text.parse().ok());
        count.ok_or_else(|| damaged(card))
    }

    fn data_size(&self) -> Result<usize> {
        let axes = self.count("NAXIS")?;
        if axes == 0 {
            return Ok(0);
        }
        let mut items = 1usize;
        for axis in 1..=axes {
            let card = format!("NAXIS{axis}");
            let product = items.checked_mul(self.count(&card)?);
            items = product.ok_or_else(|| damaged(&card))?;
        }
        let heap = self.optional("PCOUNT", |text| text.parse().ok())?;
        let item_size = match self.text("BITPIX") {
            Some("8") => 1,
            Some("16") => 2,
            Some("32" | "-32") => 4,
            Some("64" | "-64") => 8,
            _ => return Err(damaged("BITPIX")),
        };
        items
            .checked_add(heap.unwrap_or(0))
            .and_then(|items| items.checked_mul(item_size))
            .ok_or_else(|| damaged("the size of the data"))
    }
}
