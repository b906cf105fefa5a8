//! What the readers of each field see of a table, whatever its format.

use std::collections::HashMap;

use crate::error::{excerpt, refuse};
use crate::source::Source;
use crate::{Error, Result, fits, input, limits, npy, text};

pub trait Table {
    fn headings(&self) -> &[Heading];

    /// Whether only its position says what a column holds.
    fn is_positional(&self) -> bool;

    /// Reads the wanted columns of every row. Their indices must be within `headings`.
    fn read(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells>;

    /// The same, where the first of `labels` is an id: a faulty row is left out, and its id is
    /// given in [`Cells::faults`].
    fn read_by_id(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        self.read(numbers, labels)
    }

    /// The cells of a typical row, with the empty ones at its end.
    fn cell_count(&self) -> usize {
        self.headings().len()
    }

    /// Whether the two columns could equally be one, written with decimal commas.
    fn may_be_split_decimals(&self) -> bool {
        false
    }

    /// A value from the file's own metadata, such as a FITS card.
    fn keyword(&self, _name: &str) -> Option<&str> {
        None
    }
}

/// Opens the table in `bytes`. `is_known` recognises the keys of the columns that the caller
/// looks for, which tells a header from a title.
pub fn with_table<T>(
    bytes: &[u8],
    is_known: fn(&str) -> bool,
    use_table: impl FnOnce(&dyn Table) -> Result<T>,
) -> Result<T> {
    if bytes.starts_with(fits::MAGIC) {
        use_table(&fits::open(bytes)?)
    } else if bytes.starts_with(npy::MAGIC) {
        use_table(&npy::open(bytes)?)
    } else {
        use_table(&text::open(&input::text(bytes)?, is_known)?)
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(&dyn Table) -> Result<()>;

/// Opens a table of any size as a series of tables with the same columns, each with the next rows.
pub fn for_each_part(
    source: &mut Source,
    is_known: fn(&str) -> bool,
    visit: Visit<'_>,
) -> Result<()> {
    let start = source.start()?.take(limits::PART_BYTES)?;
    if start.len() < limits::PART_BYTES {
        with_table(&start, is_known, visit)
    } else if start.starts_with(fits::MAGIC) {
        fits::for_each_part(source, visit)
    } else if start.starts_with(npy::MAGIC) {
        npy::for_each_part(source, &start, visit)
    } else {
        text::for_each_part(source.start()?, is_known, visit)
    }
}

/// The columns, less those that hold words and no number, such as names or remarks.
pub fn without_words(table: &dyn Table, columns: &[usize]) -> Result<Vec<usize>> {
    let wanted = Vec::from_iter(columns.iter().map(|&column| (column, Content::Anything)));
    let numbers = table.read(&wanted, &[])?.numbers;
    let is_kept = |(column, numbers): &(usize, Vec<f64>)| {
        numbers.iter().any(|number| !number.is_nan())
            || table.read(&[(*column, Content::Numbers)], &[]).is_ok()
    };
    let kept = columns.iter().copied().zip(numbers).filter(is_kept);
    Ok(kept.map(|(column, _)| column).collect())
}

pub fn check_width(columns: usize) -> Result<()> {
    if columns > limits::COLUMNS {
        refuse!("has more than the limit of {} columns", limits::COLUMNS);
    }
    Ok(())
}

/// What the cells of a numeric column may hold. Missing values are always allowed, as NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Numbers,
    NumbersOrDates,
    /// Text is read as missing.
    Anything,
}

/// The columns read, in the order asked for.
#[derive(Default)]
pub struct Cells {
    pub numbers: Vec<Vec<f64>>,
    pub labels: Vec<Labels>,
    pub notes: Vec<String>,
    /// The first fault of each id that has one, by its place in [`Labels::distinct`].
    pub faults: HashMap<usize, Error>,
}

#[derive(Clone, Default)]
pub struct Heading {
    /// As the file spells it; empty if the column has no name.
    pub name: String,
    /// The name's letters and digits in lower case, without its unit.
    pub key: String,
    pub unit: String,
}

impl Heading {
    /// Takes the unit from brackets after the name, if there are any.
    pub fn new(name: &str) -> Self {
        let (bare, unit) = name.split_once(['(', '[']).unwrap_or((name, ""));
        let letters = bare.chars().filter(|c| c.is_alphanumeric());
        Self {
            name: name.trim().to_owned(),
            key: letters.flat_map(char::to_lowercase).collect(),
            unit: unit.trim().trim_end_matches([')', ']']).to_owned(),
        }
    }

    /// The name, or failing that the column's number, as `--columns` would take it.
    pub fn label(&self, index: usize) -> String {
        if self.name.is_empty() {
            index.to_string()
        } else {
            excerpt(&self.name)
        }
    }
}

/// A text column with few distinct values, each stored once.
#[derive(Clone, Default)]
pub struct Labels {
    /// In order of first appearance.
    pub distinct: Vec<String>,
    /// For each row, an index into `distinct`.
    pub rows: Vec<usize>,
    index: HashMap<String, usize>,
}

impl Labels {
    pub fn push(&mut self, label: &str) {
        let previous = self.rows.last().filter(|&&i| self.distinct[i] == label);
        let index = previous.copied().unwrap_or_else(|| self.place(label));
        self.rows.push(index);
    }

    /// Its index in `distinct`, to which it is added if it is new.
    pub fn place(&mut self, label: &str) -> usize {
        self.find(label).unwrap_or_else(|| {
            self.index.insert(label.to_owned(), self.distinct.len());
            self.distinct.push(label.to_owned());
            self.distinct.len() - 1
        })
    }

    pub fn find(&self, label: &str) -> Option<usize> {
        self.index.get(label).copied()
    }
}
