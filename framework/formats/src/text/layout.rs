//! What the start of a text table settles for all of it.

use super::header::{Header, Search};
use super::records::Separator;
use super::sample::{SEPARATORS, Sample, leading_rows};
use crate::Result;
use crate::error::refuse;
use crate::table::{Heading, IsKnown, Keywords, check_width};

/// A column with one of these words in its name holds names, which may start with `#`.
const NAMES: &[&str] = &[
    "id", "oid", "objid", "objectid", "name", "star", "object", "target", "source", "label",
    "location", "room", "place",
];

#[derive(Clone)]
pub struct Layout {
    pub separator: Separator,
    pub cell_count: usize,
    pub is_positional: bool,
    pub may_be_split_decimals: bool,
    pub starts_with_names: bool,
    /// The row of names, as it is spelled.
    pub header_cells: Option<Vec<String>>,
}

pub struct Start {
    pub layout: Layout,
    pub headings: Vec<Heading>,
    pub keywords: Keywords,
    /// Where the first row of data begins.
    pub body: usize,
    pub has_titles: bool,
}

fn search<'a>(
    text: &'a str,
    is_known: IsKnown<'_>,
    starts_with_names: bool,
) -> Result<(Sample<'a>, Header)> {
    let sample = Sample::take(text, starts_with_names)?;
    let search = Search {
        text,
        sample: &sample,
        is_known,
    };
    let header = search.run();
    Ok((sample, header))
}

impl Start {
    /// A table of words alone has no numbers to show its layout. Its first row must have two known names.
    fn of_words(text: &str, is_known: IsKnown<'_>, separator: Separator) -> Option<Self> {
        let mut rows = leading_rows(text, separator, false);
        let names = rows.next().filter(|row| row.cells.len() > 1)?.cells;
        let first = rows.next()?;
        if first.has_number()
            || rows.any(|row| row.has_number())
            || check_width(names.len()).is_err()
        {
            return None;
        }
        let headings = Vec::from_iter(names.iter().map(|name| Heading::new(name)));
        let known = headings.iter().filter(|own| is_known(&own.key)).count();
        (known >= 2 && first.cells.len() == names.len()).then(|| Self {
            layout: Layout {
                separator,
                cell_count: names.len(),
                is_positional: false,
                may_be_split_decimals: false,
                starts_with_names: false,
                header_cells: Some(names.iter().map(ToString::to_string).collect()),
            },
            headings,
            keywords: Keywords::default(),
            body: text.len() - first.onward.len(),
            has_titles: false,
        })
    }

    pub fn of(text: &str, is_known: IsKnown<'_>) -> Result<Self> {
        let mut separators = SEPARATORS.map(Separator::Byte).into_iter();
        if let Some(start) = separators.find_map(|own| Self::of_words(text, is_known, own)) {
            return Ok(start);
        }
        let with_names = search(text, is_known, true);
        let starts_with_names = with_names.as_ref().is_ok_and(|(_, header)| {
            header.row.is_some()
                && header
                    .headings
                    .first()
                    .is_some_and(|own| own.has_word(NAMES))
        });
        // Without a `#`, a second search would find the same.
        let (sample, header) = if starts_with_names || !text.contains('#') {
            with_names?
        } else {
            search(text, is_known, false)?
        };
        check_width(header.headings.len())?;
        let Some(first) = sample.rows.get(header.first_data_row) else {
            refuse!("has a header but no rows of numbers");
        };
        if header.positional && sample.starts_with_column_numbers() {
            refuse!(
                "the first row could be data or the columns' numbers; replace it with names, or put names above it"
            );
        }
        let is_integer = |cell: &&str| cell.parse::<i128>().is_ok();
        let mut rows = sample.rows[header.first_data_row..].iter();
        let spelled = |row: usize| {
            sample.rows[row]
                .cells
                .iter()
                .map(ToString::to_string)
                .collect()
        };
        let mut start = Self {
            layout: Layout {
                separator: sample.separator,
                cell_count: sample.cell_count,
                is_positional: header.positional,
                may_be_split_decimals: sample.separator == Separator::Byte(b',')
                    && header.positional
                    && sample.cell_count == 2
                    && rows.all(|row| row.cells.iter().all(is_integer)),
                starts_with_names,
                header_cells: header.row.map(spelled),
            },
            headings: header.headings,
            keywords: Keywords::default(),
            body: text.len() - first.onward.len(),
            has_titles: header.first_data_row > usize::from(header.row.is_some()),
        };
        super::comments::read(
            &text[..start.body],
            &mut start.headings,
            &mut start.keywords,
        )?;
        Ok(start)
    }
}
