//! The library allocates whatever a footer or a page's header asks for, so those are checked first.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::check_memory;
use crate::{Error, limits};

/// What a decoded footer takes, over its size in the file.
const FOOTER_GROWTH: usize = 8;
/// What a value takes while it is decoded, with its levels.
pub const VALUE_BYTES: usize = 48;

pub fn refusal(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

fn check_size(what: &str, size: usize, growth: usize) -> Result<()> {
    if size > limits::PAGE_BYTES {
        return Err(refusal(Error::bad_input(format!(
            "the Parquet file is damaged, or has {what} over the limit of {} MiB",
            limits::PAGE_BYTES >> 20
        ))));
    }
    check_memory(size * growth).map_err(refusal)
}

pub fn check_footer(file: &File) -> Result<()> {
    match file.get_bytes(file.len().saturating_sub(8), 8)?[..] {
        [a, b, c, d, ref magic @ ..] if magic == super::MAGIC => {
            let size = u64::from(u32::from_le_bytes([a, b, c, d])).min(file.len());
            check_size("a footer", size as usize, FOOTER_GROWTH)
        }
        _ => Err(ParquetError::General("it does not end in a footer".into())),
    }
}

/// A file from which only pages are read.
pub struct CheckedFile(pub File);

impl Length for CheckedFile {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

/// The size after decompression, which is the second integer of a page's header in Thrift's compact form.
fn stated_size(header: &[u8]) -> Option<usize> {
    const NEXT_INTEGER: u8 = 0x15;
    let [NEXT_INTEGER, _, NEXT_INTEGER, digits @ ..] = header else {
        return None;
    };
    let last = digits.iter().take(5).position(|digit| digit & 0x80 == 0)?;
    let zigzag = digits[..=last]
        .iter()
        .rfold(0, |sum, digit| sum << 7 | usize::from(digit & 0x7f));
    Some(zigzag >> 1)
}

/// The library also asks for a reader where no header lies, so the check waits for its first use.
pub struct PageHeader {
    bytes: BufReader<File>,
    is_checked: bool,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_checked, true) {
            let size = stated_size(self.bytes.fill_buf()?)
                .ok_or(io::Error::other("a page has no header"))?;
            check_size("a page", size, 1).map_err(io::Error::other)?;
        }
        self.bytes.read(buffer)
    }
}

impl ChunkReader for CheckedFile {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<PageHeader> {
        Ok(PageHeader {
            bytes: self.0.get_read(start)?,
            is_checked: false,
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a page ends after the file".into()));
        }
        check_size("a page", length, 1)?;
        self.0.get_bytes(start, length)
    }
}

/// The pages of one column of a row group, which may hold no more values than the footer says.
pub struct CountedPages<P> {
    pub pages: P,
    pub values_left: u64,
}

impl<P: PageReader> PageReader for CountedPages<P> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.peek_next_page()?;
        let Some(page) = self.pages.get_next_page()? else {
            return Ok(None);
        };
        let values = u64::from(page.num_values());
        let most = match page.is_dictionary_page() {
            true => page.buffer().len() as u64,
            false => self.values_left,
        };
        if values > most {
            return Err(ParquetError::General("a page has too many values".into()));
        }
        if page.is_dictionary_page() {
            check_memory(values as usize * VALUE_BYTES).map_err(refusal)?;
        } else {
            self.values_left -= values;
        }
        Ok(Some(page))
    }

    /// Passes the empty pages that pyarrow may write, which the library takes for the column's end.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        loop {
            match self.pages.peek_next_page()? {
                Some(page) if !page.is_dict && page.num_levels == Some(0) => {
                    self.pages.skip_next_page()?
                }
                page => return Ok(page),
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

impl<P: PageReader> Iterator for CountedPages<P> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
