//! LIGO_LW XML: tables and frequency series in streams of text.

use base64::Engine;
use byteorder::{BigEndian, ByteOrder, LittleEndian};
use roxmltree::{Document, Node, ParsingOptions};
use scicube_formats::table::{Heading, Table, Values};
use scicube_formats::{Error, Result, limits, text};
use scicube_formats::{excerpt, refuse};

/// The elements of an XML file; a table of any length takes a few dozen.
const MOST_XML_NODES: u32 = 1_000_000;

pub fn is_xml(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

pub fn parse(text: &str) -> Result<Document<'_>> {
    let options = ParsingOptions {
        allow_dtd: true,
        nodes_limit: MOST_XML_NODES,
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

/// Each column's name and type, with its cells.
type Columns<'a> = Vec<(&'a str, &'a str, Vec<&'a str>)>;

/// The first table of this name that has rows.
fn find<'a>(document: &'a Document<'_>, wanted: &str) -> Result<Option<Columns<'a>>> {
    for table in elements(document.root(), "Table").filter(|&table| name(table) == wanted) {
        let columns = Vec::from_iter(elements(table, "Column"));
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
        let column = |(place, column): (usize, &Node<'a, '_>)| {
            let own = cells[place..].iter().step_by(width).copied();
            (
                name(*column),
                column.attribute("Type").unwrap_or(""),
                own.collect(),
            )
        };
        if !cells.is_empty() {
            return Ok(Some(columns.iter().enumerate().map(column).collect()));
        }
    }
    Ok(None)
}

/// A bank or a list of injections, under the names that PyCBC gives their columns.
pub fn binaries(document: &Document<'_>) -> Result<Table> {
    let (columns, is_bank) = match (
        find(document, "sngl_inspiral")?,
        find(document, "sim_inspiral")?,
    ) {
        (Some(bank), None) => (bank, true),
        (None, Some(signals)) => (signals, false),
        _ => refuse!(
            "needs rows in one of the tables sngl_inspiral and sim_inspiral, and not in both"
        ),
    };
    let column = |(name, kind, cells): &(&str, &str, Vec<&str>)| {
        let name = match *name {
            "alpha6" if is_bank => "f_lower",
            "alpha3" if is_bank => "inclination",
            name => name,
        };
        // An empty cell is 0.
        let number = |cell: &&str| {
            let number = text::plain_number(cell).or(cell.is_empty().then_some(0.0))?;
            Some(if *kind == "real_4" {
                f64::from(number as f32)
            } else {
                number
            })
        };
        let numbers = kind
            .starts_with("real")
            .then(|| cells.iter().map(number).collect())
            .flatten();
        let values = numbers.map_or_else(|| Values::Text(cells.iter().collect()), Values::Floats);
        (Heading::new(name), values.into())
    };
    let flags = find(document, "process_params")?.unwrap_or_default();
    let of_flags = |wanted| {
        flags
            .iter()
            .filter(move |own| own.0 == wanted)
            .flat_map(|own| &own.2)
    };
    let model = of_flags("param")
        .zip(of_flags("value"))
        .find(|own| *own.0 == "--approximant");
    let keywords = Vec::from_iter(model.map(|own| ("approximant".to_owned(), (*own.1).to_owned())));
    Table::new(columns.iter().map(column).collect(), &keywords)
}

/// An array in base64 holds all its frequencies, and then all its densities.
fn encoded_rows(stream: Node<'_, '_>, encoding: &str) -> Result<Vec<[f64; 2]>> {
    let letters = String::from_iter(stream.text().unwrap_or("").split_whitespace());
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(letters)
        .ok();
    let Some(bytes) = bytes.filter(|bytes| bytes.len() % 16 == 0) else {
        refuse!("the array in base64 is truncated or damaged");
    };
    let read = if encoding.contains("BigEndian") {
        BigEndian::read_f64
    } else {
        LittleEndian::read_f64
    };
    let (frequencies, densities) = bytes.split_at(bytes.len() / 2);
    let rows = frequencies.chunks(8).zip(densities.chunks(8));
    Ok(rows
        .map(|(frequency, density)| [read(frequency), read(density)])
        .collect())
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
    let start = text::plain_number(parameter(series, "f0")).unwrap_or(0.0);
    if let Some(stream) = elements(series, "Stream").next()
        && let Some(encoding) = stream
            .attribute("Encoding")
            .filter(|own| own.contains("base64"))
    {
        let rows = encoded_rows(stream, encoding)?.into_iter();
        return Ok(rows
            .map(|[offset, density]| [start + offset, density])
            .collect());
    }
    let cells = cells(series);
    let row = |(row, cells): (usize, &[&str])| match Vec::from_iter(
        cells.iter().filter_map(|cell| text::plain_number(cell)),
    )[..]
    {
        [offset, density] => Ok([start + offset, density]),
        _ => refuse!("row {row}, counting from 0, is not a frequency and a density"),
    };
    cells.chunks(2).enumerate().map(row).collect()
}
