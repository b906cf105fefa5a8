//! IPAC tables, whose cells lie between the bars of their header.

use super::records::LINE_ENDS;
use crate::limits;
use crate::table::{Heading, Keywords};

const UNITS: usize = 2;
const NULLS: usize = 3;

pub struct Header {
    /// The characters before each bar.
    bars: Vec<usize>,
    /// The names, and then perhaps the types, the units and the spellings of null.
    rows: Vec<Vec<String>>,
    keywords: Vec<(String, String)>,
}

fn is_header(line: &str) -> bool {
    line.starts_with('|')
}

impl Header {
    /// `None` unless rows with bars are followed by rows without.
    pub fn find(text: &str) -> Option<Self> {
        let lines = || text.split(LINE_ENDS).filter(|line| !line.trim().is_empty());
        let plain = lines()
            .filter(|line| !line.starts_with(['\\', '#']))
            .take(limits::LAYOUT_LINES);
        let mut onward = plain.skip_while(|line| !is_header(line)).peekable();
        let header = Vec::from_iter(std::iter::from_fn(|| {
            onward.next_if(|line| is_header(line))
        }));
        let below = onward.next()?;
        if header.len() > 4 || below.contains('|') {
            return None;
        }
        let cells = |line: &&str| {
            let inside = line.trim_end().trim_end_matches('|').split('|').skip(1);
            inside.map(|cell| cell.trim().to_owned()).collect()
        };
        let keyword = |line: &str| {
            let (name, value) = line.strip_prefix('\\')?.split_once('=')?;
            Some((
                name.to_owned(),
                value.trim_matches([' ', '\'', '"']).to_owned(),
            ))
        };
        let bars = header[0].chars().enumerate().filter(|own| own.1 == '|');
        Some(Self {
            bars: bars.map(|own| own.0).collect(),
            rows: header.iter().map(cells).collect(),
            keywords: lines()
                .take_while(|line| !is_header(line))
                .filter_map(keyword)
                .collect(),
        })
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        let cell = self.rows.get(row).and_then(|row| row.get(column));
        // Dashes may stand for the blanks around a name or a unit, but a null may be negative.
        cell.map_or("", |cell| {
            if row == NULLS {
                cell
            } else {
                cell.trim_matches('-')
            }
        })
    }

    /// A row that runs under a bar has lost its alignment, and is split at blanks.
    fn split(&self, line: &str) -> Vec<String> {
        let letters = Vec::from_iter(line.chars());
        let is_aligned =
            (self.bars.iter()).all(|&bar| letters.get(bar).is_none_or(|&own| own == ' '));
        if !is_aligned || line.contains('\t') {
            return line.split_whitespace().map(String::from).collect();
        }
        let cell = |ends: &[usize]| {
            let inside = letters.iter().take(ends[1]).skip(ends[0]);
            inside.collect::<String>().trim().to_owned()
        };
        self.bars.windows(2).map(cell).collect()
    }

    /// The same lines with tabs between the cells, and the names as the only header.
    pub fn with_tabs(&self, text: &str, is_start: bool) -> String {
        let mut is_above = is_start;
        let mut converted = String::with_capacity(text.len());
        for whole in text.split_inclusive(LINE_ENDS) {
            let line = whole.trim_end_matches(LINE_ENDS);
            let cells = match is_header(line) {
                true if std::mem::take(&mut is_above) => (0..self.rows[0].len())
                    .map(|column| self.cell(0, column).to_owned())
                    .collect(),
                false if !is_above && !line.starts_with(['\\', '#']) => self.split(line),
                _ => Vec::new(),
            };
            for (column, cell) in cells.iter().enumerate() {
                converted.extend((column > 0).then_some('\t'));
                if cell != self.cell(NULLS, column) {
                    converted += cell;
                }
            }
            converted += &whole[line.len()..];
        }
        converted
    }

    pub fn describe(&self, headings: &mut [Heading], keywords: &mut Keywords) {
        for (column, heading) in headings.iter_mut().enumerate() {
            *heading = std::mem::take(heading).with_unit(self.cell(UNITS, column));
        }
        for (name, value) in &self.keywords {
            keywords.set(name, value);
        }
    }
}
