//! From a path to bytes, and from bytes to text.

use std::borrow::Cow;
use std::path::Path;

use crate::error::refuse;
use crate::source::Source;
use crate::{Error, Result, limits};

/// The file's content, decompressed.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    Source::open(path)?.whole()
}

/// UTF-8, or what a byte-order mark says.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    check_text(&text).map(|()| text)
}

/// Refuses binary data.
pub fn check_text(text: &str) -> Result<()> {
    if text.contains('\0') {
        refuse!("holds binary data of an unknown kind; save it as CSV in UTF-8");
    }
    Ok(())
}

/// For text that is read by lines.
pub(crate) fn check_lines(text: &str) -> Result<()> {
    let mut rest = text.as_bytes();
    while let Some(longest) = rest.get(..=limits::PART_BYTES) {
        match longest
            .iter()
            .rposition(|byte| matches!(byte, b'\n' | b'\r'))
        {
            Some(end) => rest = &rest[end + 1..],
            None => return Err(line_too_long()),
        }
    }
    Ok(())
}

pub(crate) fn line_too_long() -> Error {
    let limit = limits::PART_BYTES >> 20;
    Error::bad_input(format!("has a line longer than the limit of {limit} MiB"))
}

/// YAML, of which JSON is a part.
pub fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    // A column may be called `y`, and a keyword may be NaN.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: limits::NESTING },
        strict_booleans: true,
        local_tags_as_maps: false,
        ignore_binary_tag_for_string: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| Error::bad_input(error.without_snippet().to_string()))
}
