//! The cells of a column that is stored by its type, and their reading as rows.

use std::sync::Arc;

use super::{Cells, Content, Decode, Heading, Labels, check_list_rows};
use crate::Result;
use crate::error::{check_memory, excerpt, refuse};
use crate::text::Cell;

/// A column's values. Whole numbers stay exact, because catalogue ids need more than a float's 53 bits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values {
    /// NaN is missing.
    Floats(Vec<f64>),
    /// Also 1 for true and 0 for false.
    Integers(Vec<i128>),
    /// It may spell numbers or dates.
    Text(Labels),
    /// So many values of a type that is not read, with its name.
    Other(usize, String),
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Text(labels) => labels.rows.len(),
            Self::Other(len, _) => *len,
        }
    }
}

/// The cells of one column.
#[derive(Clone, Debug)]
pub struct ColumnData {
    /// One a row, unless the cells are lists.
    pub values: Values,
    /// Whether each value is masked; empty if none is.
    pub mask: Vec<bool>,
    /// If the cells are lists, the number of values in each.
    pub lengths: Option<Vec<usize>>,
}

impl From<Values> for ColumnData {
    fn from(values: Values) -> Self {
        Self {
            values,
            mask: Vec::new(),
            lengths: None,
        }
    }
}

impl ColumnData {
    pub(crate) fn rows(&self) -> usize {
        self.lengths.as_ref().map_or(self.values.len(), Vec::len)
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let len = self.values.len();
        [0, len].contains(&self.mask.len())
            && (self.lengths.as_ref()).is_none_or(|own| own.iter().sum::<usize>() == len)
    }

    fn is_masked(&self, value: usize) -> bool {
        self.mask.get(value) == Some(&true)
    }

    fn numbers(&self, name: &str, content: Content, cells: &mut Cells) -> Result<Vec<f64>> {
        let mut numbers = match &self.values {
            Values::Floats(values) => values.clone(),
            Values::Integers(values) => values.iter().map(|&value| value as f64).collect(),
            Values::Text(labels) => {
                let parsed = Vec::from_iter(labels.distinct.iter().map(|text| Cell::parse(text)));
                let mut numbers = Vec::with_capacity(labels.rows.len());
                for (row, &own) in labels.rows.iter().enumerate() {
                    let cell = if self.is_masked(row) {
                        Cell::Missing
                    } else {
                        parsed[own]
                    };
                    let Some(number) = cell.number(&labels.distinct[own], content) else {
                        refuse!(
                            "column {name} does not hold one number a row: `{}` in row {row}, counting from 0, {}",
                            excerpt(&labels.distinct[own]),
                            content.complaint()
                        );
                    };
                    cells.has_dates |= matches!(cell, Cell::Date(_)) && !number.is_nan();
                    cells.limits +=
                        usize::from(cell == Cell::Limit && content == Content::NumbersOrLimits);
                    numbers.push(number);
                }
                numbers
            }
            Values::Other(len, _) if content == Content::Anything => vec![f64::NAN; *len],
            Values::Other(_, kind) => refuse!(
                "column {name} does not hold one number a row: it has the type {}",
                excerpt(kind)
            ),
        };
        for (number, _) in numbers.iter_mut().zip(&self.mask).filter(|own| *own.1) {
            *number = f64::NAN;
        }
        Ok(numbers)
    }

    fn labels(&self, name: &str) -> Result<Labels> {
        let mut labels = match &self.values {
            Values::Floats(values) => spelled(values, |value| match value.is_nan() {
                true => String::new(),
                false => value.to_string(),
            }),
            Values::Integers(values) => spelled(values, i128::to_string),
            Values::Text(labels) => labels.clone(),
            Values::Other(_, kind) => refuse!(
                "column {name} does not hold one name a row: it has the type {}",
                excerpt(kind)
            ),
        };
        if self.mask.contains(&true) {
            let text = |(row, text)| if self.is_masked(row) { "" } else { text };
            labels = labels.iter().enumerate().map(text).collect();
        }
        Ok(labels)
    }

    /// An entry for each of the `lengths` rows that each cell becomes.
    fn spread<T: Copy>(
        &self,
        values: Vec<T>,
        lengths: &[usize],
        mut missing: impl FnMut() -> T,
    ) -> Vec<T> {
        if self.lengths.as_deref() == Some(lengths) {
            return values;
        }
        let mut spread = Vec::with_capacity(lengths.iter().sum());
        let mut values = values.into_iter();
        for (row, &len) in lengths.iter().enumerate() {
            match self.lengths.as_ref().map(|own| own[row]) {
                None => spread.extend(values.next().into_iter().cycle().take(len)),
                Some(0) => spread.extend(std::iter::repeat_n(missing(), len)),
                Some(_) => spread.extend(values.by_ref().take(len)),
            }
        }
        spread
    }
}

/// Ids come in runs, so each run is spelled once.
fn spelled<T: PartialEq>(values: &[T], spell: impl Fn(&T) -> String) -> Labels {
    let mut labels = Labels::default();
    for run in values.chunk_by(|a, b| a == b) {
        let place = labels.place(&spell(&run[0]));
        labels.rows.extend(std::iter::repeat_n(place, run.len()));
    }
    labels
}

type Named = (String, Arc<ColumnData>);

/// The rows that each row of lists becomes: at least one, so that no object vanishes.
fn common_lengths(columns: &[Named]) -> Result<Option<Vec<usize>>> {
    let mut common: Option<Vec<usize>> = None;
    for (name, data) in columns {
        let Some(lengths) = &data.lengths else {
            continue;
        };
        let common = common.get_or_insert_with(|| vec![0; lengths.len()]);
        for (row, (common, &own)) in common.iter_mut().zip(lengths).enumerate() {
            if own != 0 && ![0, own].contains(common) {
                refuse!(
                    "row {row}, counting from 0: the list in {name} has {own} entries, and another has {common}"
                );
            }
            *common = own.max(*common);
        }
    }
    if let Some(common) = &mut common {
        common.iter_mut().for_each(|len| *len = (*len).max(1));
        let rows: usize = common.iter().sum();
        check_list_rows(rows)?;
        check_memory(rows * 16 * columns.len())?;
    }
    Ok(common)
}

pub(super) fn read(
    decode: &Decode,
    headings: &[Heading],
    numbers: &[(usize, Content)],
    labels: &[usize],
) -> Result<Cells> {
    let wanted = numbers.iter().map(|own| &own.0).chain(labels);
    let columns = wanted
        .map(|&column| Ok((headings[column].label(column), decode(column)?)))
        .collect::<Result<Vec<Named>>>()?;
    let lengths = common_lengths(&columns)?;
    let mut cells = Cells::default();
    for ((name, data), &(_, content)) in columns.iter().zip(numbers) {
        let mut values = data.numbers(name, content, &mut cells)?;
        if let Some(lengths) = &lengths {
            values = data.spread(values, lengths, || f64::NAN);
        }
        cells.numbers.push(values);
    }
    for (name, data) in &columns[numbers.len()..] {
        let mut labels = data.labels(name)?;
        if let Some(lengths) = &lengths {
            let rows = std::mem::take(&mut labels.rows);
            labels.rows = data.spread(rows, lengths, || labels.place(""));
        }
        cells.labels.push(labels);
    }
    Ok(cells)
}
