//! One column of a FITS binary table.

use byteorder::{BigEndian, ByteOrder};

use super::header::{Header, damaged};
use crate::Result;
use crate::table::{ColumnData, Values};
use crate::text::plain_number;

#[derive(Clone)]
pub struct Field {
    offset: usize,
    pub size: usize,
    /// The letter of its `TFORM`, and the count before it.
    code: u8,
    repeat: usize,
    scale: f64,
    zero: f64,
    null: Option<i64>,
    /// Whether each cell is a time in two parts, as astropy writes them.
    is_split_time: bool,
}

impl Field {
    /// The column with the given number, from 1, that starts `offset` bytes into each row.
    pub fn describe(header: &Header, number: usize, offset: usize) -> Result<Self> {
        let card = |stem| format!("{stem}{number}");
        let format = header.text(&card("TFORM")).and_then(parse_format);
        let (code, repeat, size) = format.ok_or_else(|| damaged(&card("TFORM")))?;
        Ok(Self {
            offset,
            size,
            code,
            repeat,
            scale: header
                .optional(&card("TSCAL"), plain_number)?
                .unwrap_or(1.0),
            zero: header
                .optional(&card("TZERO"), plain_number)?
                .unwrap_or(0.0),
            null: header.text(&card("TNULL")).and_then(|n| n.parse().ok()),
            is_split_time: (code, repeat) == (b'D', 2) && header.text(&card("TCTYP")).is_some(),
        })
    }

    /// The physical values in these rows.
    pub fn decode(&self, rows: std::slice::ChunksExact<'_, u8>) -> ColumnData {
        let count = rows.len();
        let cells = rows.map(|row| &row[self.offset..][..self.size]);
        let item_size = (self.size / self.repeat.max(1)).max(1);
        let items = || cells.clone().flat_map(|cell| cell.chunks_exact(item_size));
        let scaled = |stored: f64| stored * self.scale + self.zero;
        let mut data: ColumnData = match self.code {
            b'A' => return Values::Text(cells.map(text).collect()).into(),
            b'D' if self.is_split_time => {
                let sum = |cell: &[u8]| BigEndian::read_f64(cell) + BigEndian::read_f64(&cell[8..]);
                return Values::Floats(cells.map(sum).collect()).into();
            }
            b'D' => Values::Floats(
                items()
                    .map(|item| scaled(BigEndian::read_f64(item)))
                    .collect(),
            )
            .into(),
            b'E' => Values::Floats(
                items()
                    .map(|item| scaled(BigEndian::read_f32(item).into()))
                    .collect(),
            )
            .into(),
            b'L' => Values::Integers(items().map(|item| (item == b"T").into()).collect()).into(),
            b'B' => self.integers(items().map(|item| item[0].into())),
            b'I' | b'J' | b'K' => {
                self.integers(items().map(|item| BigEndian::read_int(item, item_size)))
            }
            code => return Values::Other(count, char::from(code).into()).into(),
        };
        data.lengths = (self.repeat != 1).then(|| vec![self.repeat; count]);
        data
    }

    fn integers(&self, stored: impl Iterator<Item = i64> + Clone) -> ColumnData {
        let mask = self
            .null
            .map(|null| stored.clone().map(|own| own == null).collect());
        // This is how FITS stores unsigned integers, whose last digits a float would lose.
        let values = if self.scale == 1.0 && self.zero.fract() == 0.0 {
            Values::Integers(
                stored
                    .map(|own| i128::from(own).saturating_add(self.zero as i128))
                    .collect(),
            )
        } else {
            Values::Floats(
                stored
                    .map(|own| own as f64 * self.scale + self.zero)
                    .collect(),
            )
        };
        ColumnData {
            mask: mask.unwrap_or_default(),
            ..values.into()
        }
    }
}

fn text(cell: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(cell.split(|&byte| byte == 0).next().unwrap_or_default())
}

/// The letter, the count and the size in bytes of a `TFORM` such as `D` or `48A`.
fn parse_format(format: &str) -> Option<(u8, usize, usize)> {
    let (digits, code) = format.split_at(format.find(|c: char| !c.is_ascii_digit())?);
    let repeat: usize = match digits {
        "" => 1,
        _ => digits.parse().ok()?,
    };
    let code = code.as_bytes()[0];
    let size = match code {
        b'X' => Some(repeat.div_ceil(8)),
        b'A' | b'B' | b'L' => Some(repeat),
        b'I' => repeat.checked_mul(2),
        b'E' | b'J' => repeat.checked_mul(4),
        b'C' | b'D' | b'K' | b'P' => repeat.checked_mul(8),
        b'M' | b'Q' => repeat.checked_mul(16),
        _ => None,
    };
    Some((code, repeat, size?))
}
