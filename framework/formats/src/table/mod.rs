//! A table, whatever its format.

mod astropy;
mod data;
mod heading;
mod labels;
mod open;
mod parts;

pub(crate) use astropy::describe as describe_as_astropy;
pub use data::{ColumnData, Values};
pub use heading::Heading;
pub use heading::{spelled_words, words};
pub use labels::{Labels, label_key};
pub(crate) use open::for_each_part;
pub use open::{is_text, of_bytes, with_file};
pub use parts::IsKnown;
pub(crate) use parts::{Size, Visit};

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{excerpt, refuse};
use crate::text::{TextRows, plain_number};
use crate::{Error, Result, limits};

/// Gives a stored column by its number.
pub(crate) type Decode = Box<dyn Fn(usize) -> Result<Arc<ColumnData>> + Send + Sync>;

/// Columns are decoded only when they are asked for: most of a survey's never are.
pub(crate) enum Storage {
    Text(TextRows),
    Columns(Decode),
}

/// Columns with their names, units, masks and descriptions, and the file's own keywords.
///
/// ```no_run
/// let table = scicube_formats::Table::open("stars.parquet")?;
/// let parallax = table.numbers("parallax")?;
/// println!("{} values in {}", parallax.len(), table.heading("parallax")?.unit);
/// # Ok::<(), scicube_formats::Error>(())
/// ```
pub struct Table {
    pub(crate) headings: Vec<Heading>,
    pub(crate) keywords: Keywords,
    pub(crate) storage: Storage,
    /// Its place among the tables that are read from one file.
    pub(crate) number: usize,
    path: Option<PathBuf>,
}

/// By their names in upper case.
#[derive(Clone, Default)]
pub(crate) struct Keywords(HashMap<String, String>);

impl Keywords {
    pub fn set(&mut self, name: &str, value: &str) {
        let name = name.trim().to_uppercase();
        self.0.insert(name, value.trim().to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_uppercase()).map(String::as_str)
    }
}

impl Table {
    /// Reads a file of any format that holds a table, gzipped or not; `-` is standard input.
    ///
    /// # Errors
    /// If the file is unreadable, damaged or ambiguous, or holds several tables.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self {
            path: Some(path.to_owned()),
            ..open::of_file(path, &|_| false)?
        })
    }

    /// A table of columns that are in memory, with pairs of a keyword and its value.
    ///
    /// # Errors
    /// If the columns differ in length, or there are no rows.
    pub fn new(columns: Vec<(Heading, ColumnData)>, keywords: &[(String, String)]) -> Result<Self> {
        check_width(columns.len())?;
        let Some((first, rows)) = columns.first().map(|(own, data)| (own, data.rows())) else {
            refuse!("has no columns");
        };
        for (index, (heading, data)) in columns.iter().enumerate() {
            if data.rows() != rows || rows == 0 || !data.is_consistent() {
                refuse!(
                    "{} ends at row {}, and {} has {rows} rows: the table is empty or truncated",
                    heading.label(index),
                    data.rows(),
                    first.label(0)
                );
            }
        }
        let (headings, data): (Vec<_>, Vec<_>) = columns
            .into_iter()
            .map(|(heading, data)| (heading, Arc::new(data)))
            .unzip();
        let mut own = Keywords::default();
        for (name, value) in keywords {
            own.set(name, value);
        }
        let decode = move |column: usize| Ok(data[column].clone());
        Ok(Self::of(headings, own, Storage::Columns(Box::new(decode))))
    }

    pub(crate) fn of(mut headings: Vec<Heading>, keywords: Keywords, storage: Storage) -> Self {
        astropy::join_parts(&mut headings);
        Self {
            headings,
            keywords,
            storage,
            number: 0,
            path: None,
        }
    }

    /// What the file says of each column.
    pub fn headings(&self) -> &[Heading] {
        &self.headings
    }

    /// A value from the file's own metadata, such as a FITS card. Case does not matter.
    pub fn keyword(&self, name: &str) -> Option<&str> {
        self.keywords.get(name).filter(|value| !value.is_empty())
    }

    /// The heading of the column with this name, in any case, or this number from 0.
    ///
    /// # Errors
    /// If no column has that name, or several do.
    pub fn heading(&self, column: &str) -> Result<&Heading> {
        self.with_column(column, |column| Ok(&self.headings[column]))
    }

    /// A column's numbers: NaN where a cell is missing or masked, and modified Julian dates for dates.
    /// Lists follow one another.
    ///
    /// # Errors
    /// As [`heading`](Self::heading), or if a cell is not a number.
    pub fn numbers(&self, column: &str) -> Result<Vec<f64>> {
        self.with_column(column, |column| {
            self.column(column, Content::NumbersOrDates)
        })
    }

    /// A column as text, empty where a cell is missing. Whole numbers keep all their digits.
    ///
    /// # Errors
    /// As [`heading`](Self::heading).
    pub fn texts(&self, column: &str) -> Result<Vec<String>> {
        self.with_column(column, |column| {
            Ok(self.labels(column)?.iter().map(String::from).collect())
        })
    }

    fn with_column<T>(&self, name: &str, read: impl FnOnce(usize) -> Result<T>) -> Result<T> {
        self.find(name)
            .and_then(read)
            .map_err(|error| match &self.path {
                Some(path) => error.in_file(path),
                None => error,
            })
    }

    /// The number of the column with this name or number. Tries the exact name first, since `r` and `R` can both be columns.
    pub fn find(&self, name: &str) -> Result<usize> {
        let key = Heading::new(name).key;
        let matchers: [&dyn Fn(&Heading) -> bool; 3] = [
            &|heading| heading.name == name,
            &|heading| heading.name.eq_ignore_ascii_case(name),
            &|heading| heading.key == key,
        ];
        for matches in matchers.into_iter().filter(|_| !key.is_empty()) {
            let mut found = (0..self.headings.len()).filter(|&own| matches(&self.headings[own]));
            match (found.next(), found.next()) {
                (Some(column), None) => return Ok(column),
                (Some(first), Some(second)) => refuse!(
                    "columns {first} and {second} are both called `{}`; choose by number",
                    excerpt(name)
                ),
                _ => {}
            }
        }
        match name.parse() {
            Ok(column) if column < self.headings.len() => Ok(column),
            _ => refuse!(
                "there is no such column as `{}`; {}",
                excerpt(name),
                self.listing()
            ),
        }
    }

    /// The columns' names, for a message.
    pub fn listing(&self) -> String {
        const SHOWN: usize = 40;
        let width = self.headings.len();
        let labels = Vec::from_iter((0..width.min(SHOWN)).map(|column| self.label(column)));
        let more = if width > SHOWN { ", ..." } else { "" };
        format!("the columns are {}{more}", labels.join(", "))
    }

    /// A column's name or number, for a message.
    pub fn label(&self, column: usize) -> String {
        self.headings[column].label(column)
    }

    /// Whether a column has one of these keys.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.headings.iter().any(|heading| heading.is(keys))
    }

    /// A keyword that is a finite number.
    pub fn keyword_number(&self, name: &str) -> Option<f64> {
        plain_number(self.keyword(name)?).filter(|number| number.is_finite())
    }

    /// Whether only its position says what a column holds.
    pub fn is_positional(&self) -> bool {
        match &self.storage {
            Storage::Text(text) => text.layout.is_positional,
            Storage::Columns(_) => self.headings.iter().all(|own| own.name.is_empty()),
        }
    }

    /// All but the masks, and the row names that pandas and R add.
    pub fn data_columns(&self) -> Vec<usize> {
        let is_positional = self.is_positional();
        let is_data = |&column: &usize| {
            let heading = &self.headings[column];
            let is_index = (column == 0 && heading.name.is_empty())
                || ["unnamed0", "indexlevel0"].contains(&heading.key.as_str());
            is_positional || !(is_index || heading.is_part)
        };
        (0..self.headings.len()).filter(is_data).collect()
    }

    /// The cells of a typical row, with the empty ones at its end.
    pub fn cell_count(&self) -> usize {
        match &self.storage {
            Storage::Text(text) => text.layout.cell_count,
            Storage::Columns(_) => self.headings.len(),
        }
    }

    /// Whether the two columns could equally be one, written with decimal commas.
    pub fn may_be_split_decimals(&self) -> bool {
        matches!(&self.storage, Storage::Text(text) if text.layout.may_be_split_decimals)
    }

    /// The numbers in a column.
    pub fn column(&self, column: usize, content: Content) -> Result<Vec<f64>> {
        Ok(self.columns(&[column], content)?.numbers.remove(0))
    }

    /// The numbers in several columns.
    pub fn columns(&self, columns: &[usize], content: Content) -> Result<Cells> {
        let wanted = Vec::from_iter(columns.iter().map(|&column| (column, content)));
        self.read(&wanted, &[])
    }

    /// A column as text.
    pub fn labels(&self, column: usize) -> Result<Labels> {
        Ok(self.read(&[], &[column])?.labels.remove(0))
    }

    /// Reads the wanted columns of every row. Where cells hold lists, each entry is a row.
    pub fn read(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        self.read_by_id(numbers, labels, false)
    }

    /// The same. If `has_id`, the first of `labels` is an id: a faulty row of text is left out, and
    /// its id is given in [`Cells::faults`].
    pub(crate) fn read_by_id(
        &self,
        numbers: &[(usize, Content)],
        labels: &[usize],
        has_id: bool,
    ) -> Result<Cells> {
        let mut wanted = numbers.to_vec();
        let mut owners = Vec::new();
        for (owner, &(column, _)) in numbers.iter().enumerate() {
            let heading = &self.headings[column];
            let mask = heading.mask.map(|mask| (mask, Content::Flags));
            let addend = heading.addend.map(|addend| (addend, Content::Numbers));
            for part in mask.into_iter().chain(addend) {
                wanted.push(part);
                owners.push((owner, part.1));
            }
        }
        let mut cells = match &self.storage {
            Storage::Text(text) => text.read(&self.headings, &wanted, labels, has_id)?,
            Storage::Columns(decode) => data::read(decode, &self.headings, &wanted, labels)?,
        };
        let parts = cells.numbers.split_off(numbers.len());
        for ((owner, content), part) in owners.into_iter().zip(parts) {
            for (number, part) in cells.numbers[owner].iter_mut().zip(part) {
                match content {
                    Content::Flags if part > 0.0 => *number = f64::NAN,
                    Content::Flags => {}
                    _ => *number += part,
                }
            }
        }
        Ok(cells)
    }

    /// The columns, less those that hold words and no number, such as names or remarks.
    pub fn without_words(&self, columns: &[usize]) -> Result<Vec<usize>> {
        let numbers = self.columns(columns, Content::Anything)?.numbers;
        let is_kept = |(column, numbers): &(usize, Vec<f64>)| {
            numbers.iter().any(|number| !number.is_nan())
                || self.column(*column, Content::Numbers).is_ok()
        };
        let kept = columns.iter().copied().zip(numbers).filter(is_kept);
        Ok(kept.map(|(column, _)| column).collect())
    }
}

/// Refuses a table with more columns than the limit.
pub fn check_width(columns: usize) -> Result<()> {
    if columns > limits::COLUMNS {
        refuse!("has more than the limit of {} columns", limits::COLUMNS);
    }
    Ok(())
}

pub(crate) fn check_list_rows(rows: usize) -> Result<()> {
    if rows > limits::HELD_ROWS {
        refuse!(
            "its lists hold more than the limit of {} rows",
            limits::HELD_ROWS
        );
    }
    Ok(())
}

/// What the cells of a numeric column may hold. Missing values are always allowed, as NaN.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Nothing else.
    Numbers,
    /// An ISO date is read as a modified Julian date.
    NumbersOrDates,
    /// A limit such as `>13.5` is read as missing.
    NumbersOrLimits,
    /// Words such as `true` and `bad` are 1, and their opposites 0.
    Flags,
    /// Text is read as missing.
    Anything,
}

impl Content {
    /// What is said of any other cell.
    pub fn complaint(self) -> &'static str {
        match self {
            Self::NumbersOrDates => "is not a number or an ISO date",
            Self::Flags => "is not a number, true or false; --keep-flagged ignores flags",
            _ => "is not a number",
        }
    }
}

/// The columns read, in the order asked for.
#[derive(Default)]
pub struct Cells {
    /// Those read as numbers.
    pub numbers: Vec<Vec<f64>>,
    /// Those read as text.
    pub labels: Vec<Labels>,
    /// What was assumed.
    pub notes: Vec<String>,
    /// The first fault of each id that has one, by its place in [`Labels::distinct`].
    pub faults: HashMap<usize, Error>,
    /// Whether text was read as modified Julian dates.
    pub has_dates: bool,
    /// The cells that were limits.
    pub limits: usize,
}
