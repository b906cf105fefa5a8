//! The results of many objects as text, JSON and a table, one object at a time.

use super::journal::Journal;
use crate::{Failure, Outcome, Session};
use scicube_formats::output::{Column, Shape};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::cell::RefCell;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// If every object fails, so many failures are shown.
const MOST_SHOWN_FAILURES: usize = 10;

/// One column of an object's rows.
#[derive(Serialize, Deserialize)]
pub enum Cells {
    /// Numbers.
    Numbers(Vec<f64>),
    /// Text.
    Text(Vec<String>),
}

/// All that any output says of one object. It is an entry of `OUT.partial`, so a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
pub struct Record<T> {
    /// Its name.
    pub id: String,
    /// The batch sets it.
    pub fingerprint: u32,
    /// Why it has no result, with its name.
    pub failure: Option<String>,
    /// Its member of the JSON list `objects`.
    pub json: String,
    /// Its rows of the printed table. A column of nothing but `-` is left out.
    pub lines: Vec<Vec<String>>,
    /// Printed below the table if it is the only object.
    pub details: String,
    /// Its rows of `--out`, but for the id; or no columns.
    pub table: Vec<Cells>,
    /// What the closing notes need.
    pub summary: T,
}

impl<T> Record<T> {
    pub(super) fn table_rows(&self) -> usize {
        self.table.first().map_or(0, |cells| match cells {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Text(texts) => texts.len(),
        })
    }

    fn columns(&self) -> Vec<Column<'_>> {
        let own = self.table.iter().map(|cells| match cells {
            Cells::Numbers(numbers) => Column::Numbers(numbers),
            Cells::Text(texts) => Column::Text(texts),
        });
        [Column::Repeated(&self.id, self.table_rows())]
            .into_iter()
            .chain(own)
            .collect()
    }
}

/// The columns of a command's tables.
#[derive(Default)]
pub struct Headers {
    /// Of the printed table.
    pub printed: Vec<&'static str>,
    /// Of `--out`, from `id` on.
    pub table: Vec<&'static str>,
    /// Whether the table of a single object has no `id`.
    pub drops_lone_id: bool,
    /// The end of the refusal of too long an `--out`: how to shorten it.
    pub to_shorten: &'static str,
}

/// What must be known of all records before the first is written.
pub struct Totals<T> {
    pub headers: Headers,
    pub summaries: Vec<T>,
    pub fingerprints: Vec<u32>,
    pub failed: usize,
    first_failures: Vec<String>,
    /// Of each printed column; `None` while it holds only `-`.
    widths: Vec<Option<usize>>,
    pub shape: Shape,
}

impl<T: Clone + Serialize + DeserializeOwned> Totals<T> {
    pub fn new(headers: Headers) -> Self {
        Self {
            summaries: Vec::new(),
            fingerprints: Vec::new(),
            failed: 0,
            first_failures: Vec::new(),
            widths: vec![None; headers.printed.len()],
            shape: Shape::new(&headers.table),
            headers,
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(std::mem::take(&mut self.headers));
    }

    pub fn add(&mut self, record: &Record<T>) -> Outcome {
        self.summaries.push(record.summary.clone());
        self.fingerprints.push(record.fingerprint);
        self.failed += usize::from(record.failure.is_some());
        self.first_failures.extend(
            record
                .failure
                .clone()
                .filter(|_| self.failed <= MOST_SHOWN_FAILURES),
        );
        for line in &record.lines {
            for (width, cell) in self
                .widths
                .iter_mut()
                .zip(line)
                .filter(|(_, cell)| *cell != "-")
            {
                *width = Some(cell.width()).max(*width);
            }
        }
        Ok(self.shape.measure(&record.columns())?)
    }

    pub fn require_a_success(&mut self, session: &Session) -> Outcome {
        if self.failed < self.summaries.len() {
            return Ok(());
        }
        let last = self
            .first_failures
            .pop()
            .unwrap_or("there are no objects".into());
        self.first_failures
            .iter()
            .for_each(|failure| session.note(failure));
        Err(Failure::input(match self.failed {
            0..=MOST_SHOWN_FAILURES => last,
            all => format!("none of the {all} objects can be used; {last}"),
        }))
    }

    fn print_line(&self, cells: &[impl AsRef<str>], sink: &mut dyn Write) -> io::Result<()> {
        let columns = cells.iter().zip(&self.widths).zip(&self.headers.printed);
        let padded = columns.filter_map(|((cell, width), name)| {
            let padding = width
                .as_ref()?
                .max(&name.width())
                .saturating_sub(cell.as_ref().width());
            Some(cell.as_ref().replace(char::is_control, " ") + &" ".repeat(padding))
        });
        writeln!(sink, "{}", Vec::from_iter(padded).join("  ").trim_end())
    }

    /// The records are those of the journal, then `last`.
    pub fn finish(
        &self,
        journal: &mut Journal<Record<T>>,
        last: &[Record<T>],
        fields: Value,
        session: Session,
    ) -> Outcome {
        let journal = RefCell::new(journal);
        let each = |visit: &mut dyn FnMut(&Record<T>) -> io::Result<()>| {
            journal.borrow_mut().for_each(&mut *visit)?;
            last.iter().try_for_each(visit)
        };
        let (is_lone, is_json) = (self.summaries.len() == 1, session.wants_json());
        let path = session.out_path().unwrap_or("".as_ref()).to_owned();
        let mut table = |sink: &mut dyn Write| {
            let first = usize::from(is_lone && self.headers.drops_lone_id);
            let mut writer = self.shape.columns_from(first).writer(&path, sink)?;
            each(&mut |record| writer.write(&record.columns()[first..]))?;
            writer.finish()
        };
        session.finish_in_parts(Some(&mut table), fields, |sink| {
            if is_json {
                write!(sink, ",\"objects\":[")?;
                let mut before = "";
                each(&mut |record| {
                    write!(
                        sink,
                        "{}{}",
                        std::mem::replace(&mut before, ","),
                        record.json
                    )
                })?;
                return write!(sink, "]");
            }
            self.print_line(&self.headers.printed, sink)?;
            each(&mut |record| {
                record
                    .lines
                    .iter()
                    .try_for_each(|line| self.print_line(line, sink))?;
                write!(sink, "{}", if is_lone { &record.details[..] } else { "" })
            })?;
            if self.failed == 0 {
                return Ok(());
            }
            each(&mut |record| match &record.failure {
                Some(failure) => writeln!(
                    sink,
                    "not searched: {}",
                    failure.replace(char::is_control, " ")
                ),
                None => Ok(()),
            })
        })
    }
}
