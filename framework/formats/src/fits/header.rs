//! The headers of a FITS file, and where their data lie.

use std::collections::HashMap;

use crate::error::refuse;
use crate::{Error, Result};

const BLOCK: usize = 2880;
const CARD: usize = 80;

/// The cards that have a value, with strings unquoted.
pub struct Header(HashMap<String, String>);

/// A header and its data.
pub struct Unit<'a> {
    pub header: Header,
    pub data: &'a [u8],
}

/// Takes the next unit from the front of `rest`.
pub fn take_unit<'a>(rest: &mut &'a [u8]) -> Result<Unit<'a>> {
    let cards = || rest.chunks_exact(CARD);
    let Some(count) = cards().position(|card| card.starts_with(b"END     ")) else {
        refuse!("the FITS file is truncated: it ends within a header");
    };
    let header = Header(cards().take(count).filter_map(parse_card).collect());
    let start = ((count + 1) * CARD).next_multiple_of(BLOCK);
    let size = header.data_size()?;
    let Some(data) = rest.get(start..).and_then(|body| body.get(..size)) else {
        let missing = start.saturating_add(size) - rest.len();
        refuse!("the FITS file is truncated: at least {missing} bytes are missing");
    };
    // Some writers leave out the last block's padding.
    let end = start + size.next_multiple_of(BLOCK);
    *rest = rest.get(end..).unwrap_or_default();
    Ok(Unit { header, data })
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
