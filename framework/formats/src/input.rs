//! From a path to bytes, and from bytes to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::refuse;
use crate::{Error, Result, limits};

/// A gzip stream that grows past this is measured before more of it is kept.
const UNMEASURED_BYTES: u64 = 64 << 20;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The file's content, decompressed.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let stored = if is_standard_input(path) {
        read_at_most(io::stdin().lock(), 0, limits::FILE_BYTES).map_err(unreadable)?
    } else {
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        check_size(size)?;
        read_at_most(file, size, limits::FILE_BYTES).map_err(unreadable)?
    };
    check_size(stored.len() as u64)?;
    if stored.starts_with(b"\x1f\x8b") {
        gunzip(&stored)
    } else {
        Ok(stored)
    }
}

/// UTF-8, or what a byte-order mark says.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        refuse!("holds binary data of an unknown kind; save it as CSV in UTF-8");
    }
    Ok(text)
}

/// YAML, of which JSON is a part.
pub fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_saphyr::from_str(text)
        .map_err(|error| Error::bad_input(error.without_snippet().to_string()))
}

fn gunzip(stored: &[u8]) -> Result<Vec<u8>> {
    let decoder = || MultiGzDecoder::new(stored);
    let start = read_at_most(decoder(), 0, UNMEASURED_BYTES).map_err(damaged_gzip)?;
    if start.len() as u64 <= UNMEASURED_BYTES {
        return Ok(start);
    }
    drop(start);
    let mut bounded = decoder().take(limits::FILE_BYTES + 1);
    let size = io::copy(&mut bounded, &mut io::sink()).map_err(damaged_gzip)?;
    check_size(size)?;
    read_at_most(decoder(), size, size).map_err(damaged_gzip)
}

/// Reads one byte past `limit`, so that the caller can tell when there is more.
fn read_at_most(source: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected).unwrap_or(usize::MAX))?;
    source.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn check_size(size: u64) -> Result<()> {
    if size > limits::FILE_BYTES {
        let limit = limits::FILE_BYTES >> 30;
        refuse!("holds more than the limit of {limit} GiB; split it into several files");
    }
    Ok(())
}

fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound => Error::bad_input("no such file"),
        ErrorKind::IsADirectory => Error::bad_input("is a folder, not a file"),
        ErrorKind::OutOfMemory => Error::system("there is not enough memory to read it"),
        _ => Error::bad_input(format!("cannot be read: {cause}")),
    }
}

fn damaged_gzip(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::OutOfMemory => unreadable(cause),
        _ => Error::bad_input(format!("the gzip data are truncated or damaged ({cause})")),
    }
}
