//! What the reader of each format is asked for.

use super::Table;
use crate::Result;

/// Recognises the keys of the columns that a caller looks for, which tells a header from a title,
/// and the wanted table from others in its file.
pub type IsKnown<'a> = &'a dyn Fn(&str) -> bool;

pub type Visit<'a> = &'a mut dyn FnMut(Table) -> Result<()>;

/// How much of a table is given at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Whole,
    /// Some megabytes.
    Part,
}
