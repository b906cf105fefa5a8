//! One column of a FITS binary table.

use super::header::{Header, damaged};
use crate::Result;
use crate::scalar::{ByteOrder, Number, Scalar};
use crate::text::plain_number;

pub struct Field {
    offset: usize,
    pub size: usize,
    pub form: Form,
    scale: f64,
    zero: f64,
    null: Option<Number>,
}

#[derive(Clone, Copy)]
pub enum Form {
    Number(Scalar),
    Text,
    /// Arrays, bits, booleans and complex numbers.
    Other,
}

impl Field {
    /// The column with the given number, from 1, that starts `offset` bytes into each row.
    pub fn describe(header: &Header, number: usize, offset: usize) -> Result<Self> {
        let card = |stem| format!("{stem}{number}");
        let format = header.text(&card("TFORM")).and_then(parse_format);
        let (form, size) = format.ok_or_else(|| damaged(&card("TFORM")))?;
        let null = header.text(&card("TNULL")).and_then(|n| n.parse().ok());
        Ok(Self {
            offset,
            size,
            form,
            scale: header
                .optional(&card("TSCAL"), plain_number)?
                .unwrap_or(1.0),
            zero: header
                .optional(&card("TZERO"), plain_number)?
                .unwrap_or(0.0),
            null: null.map(Number::Integer),
        })
    }

    /// The physical value in `row`, or NaN for a null.
    pub fn number(&self, scalar: Scalar, row: &[u8]) -> Number {
        match scalar.decode(&row[self.offset..], ByteOrder::Big) {
            stored if Some(stored) == self.null => Number::Float(f64::NAN),
            // This is how FITS stores unsigned integers, whose last digits a float would lose.
            Number::Integer(stored) if self.scale == 1.0 && self.zero.fract() == 0.0 => {
                Number::Integer(stored.saturating_add(self.zero as i128))
            }
            stored => Number::Float(stored.to_f64() * self.scale + self.zero),
        }
    }

    pub fn text(&self, row: &[u8]) -> String {
        let cell = &row[self.offset..][..self.size];
        let used = cell.split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(used.trim_ascii()).into_owned()
    }
}

/// The form and size in bytes of a `TFORM` such as `D` or `48A`.
fn parse_format(format: &str) -> Option<(Form, usize)> {
    let (digits, code) = format.split_at(format.find(|c: char| !c.is_ascii_digit())?);
    let repeat: usize = match digits {
        "" => 1,
        _ => digits.parse().ok()?,
    };
    let other = |size| Some((Form::Other, repeat.checked_mul(size)?));
    let scalar = match code.as_bytes()[0] {
        b'B' => Scalar::Unsigned(1),
        b'I' => Scalar::Signed(2),
        b'J' => Scalar::Signed(4),
        b'K' => Scalar::Signed(8),
        b'E' => Scalar::F32,
        b'D' => Scalar::F64,
        b'A' => return Some((Form::Text, repeat)),
        b'X' => return Some((Form::Other, repeat.div_ceil(8))),
        b'L' => return other(1),
        b'C' | b'P' => return other(8),
        b'M' | b'Q' => return other(16),
        _ => return None,
    };
    match repeat {
        1 => Some((Form::Number(scalar), scalar.size())),
        _ => other(scalar.size()),
    }
}
