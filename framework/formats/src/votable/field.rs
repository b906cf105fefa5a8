//! One column of a VOTable, filled from text or from binary rows.

use std::io::{self, Read};

use byteorder::{BigEndian, ReadBytesExt};

use crate::error::{excerpt, refuse};
use crate::table::{ColumnData, Heading, Labels, Values};
use crate::text::plain_number;
use crate::{Result, limits};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Boolean,
    /// With its size in bytes.
    Integer(usize),
    Float(usize),
    Letter(usize),
    /// Bits and complex numbers, with their size in bits.
    Other(usize),
}

pub struct Field {
    pub heading: Heading,
    /// The integer that stands for a missing one.
    null: Option<i128>,
    kind: Kind,
    /// The items in a cell, or in each of the slices that a cell counts itself.
    items: usize,
    is_counted: bool,
    data: ColumnData,
}

fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// `None` for a missing one.
fn boolean(first: Option<u8>) -> Option<i128> {
    match first? {
        b'T' | b't' | b'1' => Some(1),
        b'F' | b'f' | b'0' => Some(0),
        _ => None,
    }
}

impl Field {
    pub fn new(heading: Heading, datatype: &str, arraysize: &str) -> Result<Self> {
        let kind = match datatype {
            "boolean" => Kind::Boolean,
            "unsignedByte" => Kind::Integer(1),
            "short" => Kind::Integer(2),
            "int" => Kind::Integer(4),
            "long" => Kind::Integer(8),
            "float" => Kind::Float(4),
            "double" => Kind::Float(8),
            "char" | "string" => Kind::Letter(1),
            "unicodeChar" => Kind::Letter(2),
            "bit" if ["", "1"].contains(&arraysize) => Kind::Integer(0),
            "bit" => Kind::Other(1),
            "floatComplex" => Kind::Other(64),
            "doubleComplex" => Kind::Other(128),
            _ => refuse!(
                "the VOTable is damaged: `{}` is not a datatype",
                excerpt(datatype)
            ),
        };
        let mut axes = arraysize
            .split('x')
            .filter(|axis| !axis.is_empty() && !axis.ends_with('*'));
        let items = axes.try_fold(1usize, |items, axis| {
            items.checked_mul(axis.trim().parse().ok()?)
        });
        let Some(items) = items.filter(|items| (1..=limits::PART_BYTES).contains(items)) else {
            refuse!(
                "the VOTable is damaged, or over the limit on a cell: the arraysize is `{}`",
                excerpt(arraysize)
            );
        };
        let mut field = Self {
            heading,
            null: None,
            kind,
            items,
            is_counted: arraysize.ends_with('*'),
            data: Values::Floats(Vec::new()).into(),
        };
        field.take();
        Ok(field)
    }

    pub fn set_null(&mut self, text: &str) {
        self.null = integer(text);
    }

    /// The cells so far.
    pub fn take(&mut self) -> ColumnData {
        let mut empty = ColumnData::from(match self.kind {
            Kind::Boolean | Kind::Integer(_) => Values::Integers(Vec::new()),
            Kind::Float(_) => Values::Floats(Vec::new()),
            Kind::Letter(_) => Values::Text(Labels::default()),
            Kind::Other(_) => Values::Other(0, "bits or complex numbers".into()),
        });
        let is_numeric = !matches!(self.kind, Kind::Letter(_) | Kind::Other(_));
        empty.lengths = (is_numeric && (self.is_counted || self.items > 1)).then(Vec::new);
        std::mem::replace(&mut self.data, empty)
    }

    pub fn len(&self) -> usize {
        self.data.values.len()
    }

    fn push_integer(&mut self, value: Option<i128>) {
        if let Values::Integers(values) = &mut self.data.values {
            values.push(value.unwrap_or(0));
            self.data.mask.push(value.is_none() || value == self.null);
        }
    }

    fn end_cell(&mut self, items: usize) {
        match (&mut self.data.values, &mut self.data.lengths) {
            (Values::Other(len, _), _) => *len += 1,
            (_, Some(lengths)) => lengths.push(items),
            _ => {}
        }
    }

    /// `None` if the text is not of the column's type.
    pub fn push_text(&mut self, text: &str) -> Option<()> {
        let text = text.trim();
        let items = match self.data.lengths {
            Some(_) => Vec::from_iter(
                text.split([' ', ',', '\t', '\n', '\r'])
                    .filter(|item| !item.is_empty()),
            ),
            None => vec![text],
        };
        for &item in &items {
            match &mut self.data.values {
                Values::Text(labels) => labels.push(item),
                Values::Floats(values) if item.is_empty() => values.push(f64::NAN),
                Values::Floats(values) => values.push(plain_number(item)?),
                Values::Integers(_) if self.kind == Kind::Boolean => {
                    self.push_integer(boolean(item.bytes().next()))
                }
                Values::Integers(_) if item.is_empty() => self.push_integer(None),
                Values::Integers(_) => self.push_integer(Some(integer(item)?)),
                Values::Other(..) => {}
            }
        }
        self.end_cell(items.len());
        Some(())
    }

    pub fn push_binary(&mut self, row: &mut impl Read, is_null: bool) -> io::Result<()> {
        let slices = if self.is_counted {
            row.read_u32::<BigEndian>()? as usize
        } else {
            1
        };
        let items = slices.saturating_mul(self.items);
        if items > limits::PART_BYTES {
            return Err(io::Error::other(format!(
                "a cell is over the limit of {} items",
                limits::PART_BYTES
            )));
        }
        let mut bytes = |count: usize| {
            let mut bytes = vec![0; count];
            row.read_exact(&mut bytes).map(|()| bytes)
        };
        match (self.kind, &mut self.data.values) {
            (Kind::Other(bits), _) => drop(bytes((items * bits).div_ceil(8))?),
            (Kind::Letter(size), Values::Text(labels)) => {
                let encoding = if size == 1 {
                    encoding_rs::UTF_8
                } else {
                    encoding_rs::UTF_16BE
                };
                let bytes = bytes(items * size)?;
                let text = encoding.decode_without_bom_handling(&bytes).0;
                labels.push(
                    text.split('\0')
                        .next()
                        .filter(|_| !is_null)
                        .unwrap_or("")
                        .trim(),
                );
            }
            (Kind::Float(size), Values::Floats(values)) => {
                for _ in 0..items {
                    let value = match size {
                        4 => row.read_f32::<BigEndian>()?.into(),
                        _ => row.read_f64::<BigEndian>()?,
                    };
                    values.push(if is_null { f64::NAN } else { value });
                }
            }
            (kind, _) => {
                for _ in 0..items {
                    let value = match kind {
                        Kind::Integer(0) => Some((row.read_u8()? != 0).into()),
                        Kind::Integer(1) => Some(row.read_u8()?.into()),
                        Kind::Integer(size) => Some(row.read_int::<BigEndian>(size)?.into()),
                        _ => boolean(Some(row.read_u8()?)),
                    };
                    self.push_integer(value.filter(|_| !is_null));
                }
            }
        }
        self.end_cell(items);
        Ok(())
    }
}
