//! The header of a `.npy` file.

use npyz::NpyHeader;

use super::MAGIC;
use crate::error::refuse;
use crate::{Error, Result, limits};

pub struct Header {
    pub array: NpyHeader,
    pub item_size: usize,
    /// Where the data begin.
    pub offset: usize,
}

pub fn damaged() -> Error {
    Error::bad_input("the .npy header is truncated or damaged")
}

impl Header {
    /// `start` begins a file of `size` bytes, which must hold all the data.
    pub fn read(start: &[u8], size: u64) -> Result<Self> {
        let (length, rest, encoding) = match start[MAGIC.len()..] {
            [1, _, a, b, ref rest @ ..] => (
                u32::from_le_bytes([a, b, 0, 0]),
                rest,
                encoding_rs::WINDOWS_1252,
            ),
            [2, _, a, b, c, d, ref rest @ ..] => (
                u32::from_le_bytes([a, b, c, d]),
                rest,
                encoding_rs::WINDOWS_1252,
            ),
            [3, _, a, b, c, d, ref rest @ ..] => {
                (u32::from_le_bytes([a, b, c, d]), rest, encoding_rs::UTF_8)
            }
            _ => return Err(damaged()),
        };
        let length = length as usize;
        if length > rest.len().min(limits::NPY_HEADER_BYTES) {
            return Err(damaged());
        }
        let text =
            plain(&encoding.decode_without_bom_handling(&rest[..length]).0).ok_or_else(damaged)?;
        let rewritten = [
            MAGIC,
            &[3, 0],
            &(text.len() as u32).to_le_bytes(),
            text.as_bytes(),
        ]
        .concat();
        let array = NpyHeader::from_reader(&rewritten[..]).map_err(|_| damaged())?;
        let Some(item_size) = array.dtype().num_bytes().filter(|&size| size > 0) else {
            refuse!("the array holds Python objects; save it as float64");
        };
        if array.shape().contains(&0) {
            refuse!("the array is empty");
        }
        let offset = start.len() - rest.len() + length;
        if array.len() > size.saturating_sub(offset as u64) / item_size as u64 {
            refuse!("the .npy file is truncated: it ends before its last number");
        }
        Ok(Self {
            array,
            item_size,
            offset,
        })
    }
}

/// As `npyz` takes it: without the fields' titles, and without Python 2's `L` after a length.
/// It trusts a header's nesting and shape, so `None` refuses those that are absurd.
fn plain(header: &str) -> Option<String> {
    let mut depth = 0usize;
    for character in header.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NPY_HEADER_DEPTH {
            return None;
        }
    }
    let (fields, shape) = header.split_at(header.rfind("shape")?);
    let mut axes = shape
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty());
    axes.try_fold(1u64, |items, axis| {
        items.checked_mul(axis.parse::<u64>().ok()?.max(1))
    })?;

    let mut pieces = fields.split("((");
    let mut plain = pieces.next()?.to_owned();
    for titled in pieces {
        let quote = titled.chars().find(|c| ['\'', '"'].contains(c))?;
        let after_title = titled.splitn(3, quote).nth(2)?.strip_prefix(',')?;
        plain += "(";
        plain += &after_title.replacen("'),", "',", 1);
    }
    Some(plain + &shape.replace('L', ""))
}
