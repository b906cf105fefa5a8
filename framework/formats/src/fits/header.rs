//! The headers of a FITS file, and where their data lie.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::refuse;
use crate::source::Stream;
use crate::{Error, Result, limits};

const BLOCK: usize = 2880;
const CARD: usize = 80;

/// The cards that have a value, with strings unquoted.
pub struct Header(HashMap<String, String>);

/// A header, and where its data lie.
pub struct Unit {
    pub header: Header,
    pub data: Range<u64>,
}

/// Passes the next unit, if one with this first byte follows.
pub fn take_unit(stream: &mut Stream<'_>, first: u8) -> Result<Option<Unit>> {
    let mut block = stream.take(BLOCK)?;
    if block.first() != Some(&first) {
        return Ok(None);
    }
    let (mut header, begun) = (Header(HashMap::new()), stream.position);
    loop {
        if block.len() < BLOCK {
            refuse!("the FITS file is truncated: it ends within a header");
        }
        if stream.position - begun > limits::PART_BYTES as u64 {
            return Err(damaged("END"));
        }
        let cards = || block.chunks_exact(CARD);
        let end = cards().position(|card| card.starts_with(b"END     "));
        header
            .0
            .extend(cards().take(end.unwrap_or(BLOCK)).filter_map(parse_card));
        if end.is_some() {
            break;
        }
        block = stream.take(BLOCK)?;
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

fn parse_card(card: &[u8]) -> Option<(String, String)> {
    let field = String::from_utf8_lossy(card[8..].strip_prefix(b"=")?);
    let value = match field.trim_start().strip_prefix('\'') {
        Some(quoted) => unquote(quoted),
        None => field.split('/').next()?.to_owned(),
    };
    let name = String::from_utf8_lossy(card[..8].trim_ascii());
    let value = value.trim();
    (!value.is_empty()).then(|| (name.into_owned(), value.to_owned()))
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
    pub fn text(&self, card: &str) -> Option<&str> {
        self.0.get(card).map(String::as_str)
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
