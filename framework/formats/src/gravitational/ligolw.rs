//! LIGO_LW XML: tables and frequency series in streams of text.

use crate::error::{excerpt, refuse};
use crate::{Error, Result, limits, text};
use roxmltree::{Document, Node, ParsingOptions};

pub fn is_xml(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

pub fn parse(text: &str) -> Result<Document<'_>> {
    let options = ParsingOptions {
        allow_dtd: true,
        nodes_limit: limits::XML_NODES,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(text.trim_start(), options).map_err(|cause| {
        Error::bad_input(format!(
            "the XML is truncated or damaged: {cause}; its last row is line {}",
            text.lines().count()
        ))
    })?;
    if document
        .descendants()
        .any(|node| node.ancestors().nth(limits::NESTING + 1).is_some())
    {
        refuse!("the XML nests deeper than the limit of {}", limits::NESTING);
    }
    Ok(document)
}

/// `mass1` of `sngl_inspiral:mass1`, and `sngl_inspiral` of `sngl_inspiralgroup:sngl_inspiral:table`.
fn name<'a>(node: Node<'a, '_>) -> &'a str {
    let parts = node.attribute("Name").unwrap_or("").rsplit(':');
    parts
        .into_iter()
        .find(|part| !["table", "param", "array"].contains(part))
        .unwrap_or("")
}

fn elements<'a, 'b>(parent: Node<'a, 'b>, tag: &str) -> impl Iterator<Item = Node<'a, 'b>> {
    parent
        .descendants()
        .filter(move |node| node.has_tag_name(tag))
}

fn cells<'a>(parent: Node<'a, '_>) -> Vec<&'a str> {
    let stream = elements(parent, "Stream").next();
    let delimiter = stream
        .and_then(|stream| stream.attribute("Delimiter")?.chars().next())
        .unwrap_or(',');
    let (mut is_quoted, mut is_escaped) = (false, false);
    let ends_cell = |character: char| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        !is_quoted && (character == delimiter || (delimiter == ' ' && character.is_whitespace()))
    };
    let cells = stream
        .and_then(|stream| stream.text())
        .unwrap_or("")
        .split(ends_cell)
        .map(str::trim);
    cells
        .filter(|cell| delimiter != ' ' || !cell.is_empty())
        .map(|cell| cell.trim_matches('"'))
        .collect()
}

pub struct Table<'a> {
    /// Each column's name, and whether it holds f32.
    columns: Vec<(&'a str, bool)>,
    cells: Vec<&'a str>,
}

impl<'a> Table<'a> {
    /// The first table of this name that has rows.
    pub fn find(document: &'a Document<'_>, wanted: &str) -> Result<Option<Self>> {
        for table in elements(document.root(), "Table").filter(|&table| name(table) == wanted) {
            let columns = Vec::from_iter(
                elements(table, "Column")
                    .map(|column| (name(column), column.attribute("Type") == Some("real_4"))),
            );
            let (mut cells, width) = (cells(table), columns.len().max(2));
            if cells.len() % width == 1 && cells.last() == Some(&"") {
                cells.pop();
            }
            if cells.len() % width != 0 {
                refuse!(
                    "{wanted} is cut short or lacks a cell: its row {}, counting from 0, has {} of {width}",
                    cells.len() / width,
                    cells.len() % width
                );
            }
            if !cells.is_empty() {
                return Ok(Some(Self { columns, cells }));
            }
        }
        Ok(None)
    }

    pub fn texts(&self, wanted: &str) -> Option<impl Iterator<Item = &'a str>> {
        let column = self.columns.iter().position(|column| column.0 == wanted)?;
        Some(
            self.cells[column..]
                .iter()
                .step_by(self.columns.len())
                .copied(),
        )
    }

    /// An empty cell is 0.
    pub fn numbers(&self, wanted: &str) -> Result<Option<Vec<f64>>> {
        let is_single = self.columns.contains(&(wanted, true));
        let number = |(row, cell): (usize, &str)| match text::plain_number(cell)
            .or(cell.is_empty().then_some(0.0))
        {
            Some(number) => Ok(if is_single {
                f64::from(number as f32)
            } else {
                number
            }),
            None => refuse!(
                "row {row}, counting from 0: the {wanted} `{}` is not a number",
                excerpt(cell)
            ),
        };
        self.texts(wanted)
            .map(|cells| cells.enumerate().map(number).collect())
            .transpose()
    }
}

/// The rows of frequency and density of one instrument, which need not be named if it is the only one.
pub fn frequency_series(
    document: &Document<'_>,
    instrument: Option<&str>,
) -> Result<Vec<[f64; 2]>> {
    let all = Vec::from_iter(
        elements(document.root(), "LIGO_LW").filter(|&node| name(node) == "REAL8FrequencySeries"),
    );
    let parameter = |series, wanted| {
        elements(series, "Param")
            .find(|&node| name(node) == wanted)
            .and_then(|node| node.text())
            .unwrap_or("")
            .trim()
    };
    let chosen = Vec::from_iter(all.iter().filter(|&&series| {
        instrument.is_none_or(|wanted| parameter(series, "instrument") == wanted)
    }));
    let [&series] = chosen[..] else {
        let names = Vec::from_iter(all.iter().map(|&series| parameter(series, "instrument")));
        refuse!(
            "holds the frequency series of [{}]; choose one with --instrument",
            excerpt(&names.join(", "))
        );
    };
    let (start, cells) = (
        text::plain_number(parameter(series, "f0")).unwrap_or(0.0),
        cells(series),
    );
    let row = |(row, cells): (usize, &[&str])| match Vec::from_iter(
        cells.iter().filter_map(|cell| text::plain_number(cell)),
    )[..]
    {
        [offset, density] => Ok([start + offset, density]),
        _ => refuse!("row {row}, counting from 0, is not a frequency and a density"),
    };
    cells.chunks(2).enumerate().map(row).collect()
}
