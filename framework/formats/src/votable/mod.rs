//! VOTables, in TABLEDATA, BINARY or BINARY2, some rows at a time.

mod field;

use std::io::{self, BufRead, BufReader, Read, Take};

use base64::engine::general_purpose::STANDARD;
use base64::read::DecoderReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{check_memory, excerpt, refuse};
use crate::source::Source;
use crate::table::{Heading, IsKnown, Keywords, Size, Table, Visit, check_width};
use crate::{Error, Result, limits};
use field::Field;

/// Whether this is the start of a VOTable.
pub fn begins(text: &str) -> bool {
    text.trim_start().starts_with('<') && (text.contains("<VOTABLE") || text.contains(":VOTABLE"))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!(
        "the VOTable is truncated or damaged: {:.160}",
        cause.to_string()
    ))
}

/// Gives the tables that have several known columns, or else the first.
pub fn for_each_part(
    source: &mut Source,
    is_known: IsKnown<'_>,
    size: Size,
    visit: Visit<'_>,
) -> Result<()> {
    let mut read = |is_wanted: &dyn Fn(&[Field], usize) -> bool| {
        let mut document = Document::new(size, is_wanted, &mut *visit);
        document.read(BufReader::new(source.start()?.decoded()))?;
        Ok::<_, Error>(document.tables)
    };
    let is_telling = |fields: &[Field], _| {
        fields
            .iter()
            .filter(|own| is_known(&own.heading.key))
            .count()
            > 1
    };
    if read(&is_telling)? == 0 && read(&|_, tables| tables == 0)? == 0 {
        refuse!("the VOTable has no rows");
    }
    Ok(())
}

/// Adds what a VOTable without rows says of the columns that are stored beside it.
pub fn describe(xml: &str, headings: &mut [Heading], keywords: &mut Keywords) -> Result<()> {
    let mut ignore = |_| Ok(());
    let mut document = Document::new(Size::Part, &|_, _| false, &mut ignore);
    document.read(xml.as_bytes())?;
    for Field { heading: own, .. } in document.fields {
        if let Some(heading) = headings.iter_mut().find(|heading| heading.name == own.name) {
            *heading = own.with_unit(&heading.unit);
        }
    }
    for (name, value) in &document.keywords {
        keywords.set(name, value);
    }
    Ok(())
}

struct Document<'a> {
    size: Size,
    /// Takes a table's columns, and the number of tables that were given before it.
    is_wanted: &'a dyn Fn(&[Field], usize) -> bool,
    visit: Visit<'a>,
    /// The elements that have begun and not ended.
    open: Vec<String>,
    text: String,
    keywords: Vec<(String, String)>,
    fields: Vec<Field>,
    /// The tables given so far; the rows of this one; its cells that are waiting.
    tables: usize,
    rows: usize,
    waiting: usize,
    /// The next cell's column, while a wanted table is being read.
    column: Option<usize>,
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Result<String> {
    match element.try_get_attribute(name).map_err(damaged)? {
        Some(own) => Ok(own
            .normalized_value(XmlVersion::Implicit1_0)
            .map_err(damaged)?
            .trim()
            .to_owned()),
        None => Ok(String::new()),
    }
}

impl<'a> Document<'a> {
    fn new(size: Size, is_wanted: &'a dyn Fn(&[Field], usize) -> bool, visit: Visit<'a>) -> Self {
        Self {
            size,
            is_wanted,
            visit,
            open: Vec::new(),
            text: String::new(),
            keywords: Vec::new(),
            fields: Vec::new(),
            tables: 0,
            rows: 0,
            waiting: 0,
            column: None,
        }
    }

    fn read(&mut self, xml: impl BufRead) -> Result<()> {
        let mut reader = Reader::from_reader(xml.take(0));
        reader.config_mut().expand_empty_elements = true;
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            reader.get_mut().set_limit(limits::PART_BYTES as u64);
            let event = reader.read_event_into(&mut buffer);
            if reader.get_ref().limit() == 0 || self.text.len() > limits::PART_BYTES {
                refuse!(
                    "the VOTable has an element over the limit of {} MiB",
                    limits::PART_BYTES >> 20
                );
            }
            match event.map_err(damaged)? {
                Event::Start(element) => self.start(&element, reader.get_mut())?,
                Event::End(_) => self.end()?,
                Event::Text(text) => self.text += &text,
                Event::CData(text) => self.text += &text,
                Event::GeneralRef(name) => {
                    self.text +=
                        &quick_xml::escape::unescape(&format!("&{};", &*name)).map_err(damaged)?;
                }
                Event::Eof if self.open.is_empty() => return Ok(()),
                Event::Eof => return Err(damaged("it stops before its end")),
                _ => {}
            }
        }
    }

    fn is_within(&self, name: &str) -> bool {
        self.open.last().is_some_and(|own| own == name)
    }

    fn start(&mut self, element: &BytesStart<'_>, rest: &mut Take<impl BufRead>) -> Result<()> {
        let name = element.local_name().into_inner();
        let get = |name| attribute(element, name);
        self.text.clear();
        match name {
            "TABLE" => {
                self.fields.clear();
                self.rows = 0;
                self.keywords.push(("EXTNAME".into(), get("name")?));
            }
            "FIELD" if self.column.is_none() => {
                let name = Some(get("name")?).filter(|name| !name.is_empty());
                let heading = Heading {
                    ucd: get("ucd")?,
                    ..Heading::new(&name.map_or_else(|| get("ID"), Ok)?).with_unit(&get("unit")?)
                };
                self.fields
                    .push(Field::new(heading, &get("datatype")?, &get("arraysize")?)?);
                check_width(self.fields.len())?;
            }
            "VALUES"
                if self.is_within("FIELD")
                    && let Some(field) = self.fields.last_mut() =>
            {
                field.set_null(&get("null")?)
            }
            "PARAM" if self.keywords.len() < limits::COLUMNS => {
                self.keywords.push((get("name")?, get("value")?))
            }
            "INFO" if get("name")? == "QUERY_STATUS" && get("value")? == "ERROR" => {
                refuse!("the VOTable reports that its query failed")
            }
            "TIMESYS" => {
                let origin = get("timeorigin")?
                    .replace("MJD-origin", "2400000.5")
                    .replace("JD-origin", "0");
                self.keywords.push(("JDREF".into(), origin));
            }
            "DATA" if !self.fields.is_empty() && (self.is_wanted)(&self.fields, self.tables) => {
                self.column = Some(0)
            }
            "STREAM" => {
                let has_mask = self.is_within("BINARY2");
                let is_inline = get("href")?.is_empty() && get("encoding")? == "base64";
                if self.column.is_some() && !(is_inline && (has_mask || self.is_within("BINARY"))) {
                    refuse!(
                        "the VOTable's rows are not in TABLEDATA, BINARY or BINARY2 within the file"
                    );
                }
                rest.set_limit(u64::MAX);
                self.read_stream(rest, has_mask)?;
            }
            _ => {}
        }
        self.open.push(name.to_owned());
        if self.open.len() > limits::NESTING {
            refuse!("the XML nests deeper than the limit of {}", limits::NESTING);
        }
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let (width, row) = (self.fields.len(), self.rows);
        match (self.open.pop().as_deref(), self.column) {
            (Some("DESCRIPTION"), _)
                if self.is_within("FIELD")
                    && let Some(field) = self.fields.last_mut() =>
            {
                self.text.trim().clone_into(&mut field.heading.description);
            }
            (Some("TD"), Some(column)) if column < width => {
                let field = &mut self.fields[column];
                if field.push_text(&self.text).is_none() {
                    refuse!(
                        "row {row}, counting from 0, column {}: `{}` is not a number",
                        field.heading.label(column),
                        excerpt(self.text.trim())
                    );
                }
                self.column = Some(column + 1);
            }
            (Some("TR"), Some(column)) if column == width => self.end_row()?,
            (Some("TD" | "TR"), Some(_)) => {
                return Err(damaged(format!(
                    "row {row}, counting from 0, does not have {width} cells"
                )));
            }
            (Some("DATA"), Some(_)) => {
                self.give()?;
                self.tables += usize::from(self.rows > 0);
                self.column = None;
            }
            _ => {}
        }
        self.text.clear();
        Ok(())
    }

    fn read_stream(&mut self, rest: &mut impl BufRead, has_mask: bool) -> Result<()> {
        let mut rows = BufReader::new(DecoderReader::new(Letters(rest), &STANDARD));
        if self.column.is_none() {
            return io::copy(&mut rows, &mut io::sink())
                .map(drop)
                .map_err(damaged);
        }
        let mut mask = vec![
            0;
            if has_mask {
                self.fields.len().div_ceil(8)
            } else {
                0
            }
        ];
        while !rows.fill_buf().map_err(damaged)?.is_empty() {
            rows.read_exact(&mut mask).map_err(damaged)?;
            for (column, field) in self.fields.iter_mut().enumerate() {
                let is_null = mask
                    .get(column / 8)
                    .is_some_and(|bits| bits & (0x80 >> (column % 8)) != 0);
                field.push_binary(&mut rows, is_null).map_err(damaged)?;
            }
            self.end_row()?;
        }
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        let before = self.waiting;
        self.rows += 1;
        self.waiting = self.fields.iter().map(|field| field.len().max(1)).sum();
        self.column = Some(0);
        match self.size {
            Size::Part if self.waiting >= limits::PART_VALUES => self.give(),
            Size::Whole if self.waiting > limits::HELD_ROWS => {
                refuse!("has more than the limit of {} cells", limits::HELD_ROWS)
            }
            // The columns are about to double.
            Size::Whole if self.waiting.leading_zeros() != before.leading_zeros() => {
                check_memory(64 * self.waiting)
            }
            _ => Ok(()),
        }
    }

    fn give(&mut self) -> Result<()> {
        if std::mem::take(&mut self.waiting) == 0 {
            return Ok(());
        }
        let columns = self
            .fields
            .iter_mut()
            .map(|field| (field.heading.clone(), field.take()));
        let mut table = Table::new(columns.collect(), &self.keywords)?;
        table.number = self.tables;
        (self.visit)(table)
    }
}

/// An element's text without its blanks, which stops before the next tag.
struct Letters<R>(R);

impl<R: BufRead> Read for Letters<R> {
    fn read(&mut self, letters: &mut [u8]) -> io::Result<usize> {
        loop {
            let bytes = self.0.fill_buf()?;
            let text = bytes
                .iter()
                .take(letters.len())
                .take_while(|&&byte| byte != b'<');
            let (mut seen, mut kept) = (0, 0);
            for &byte in text {
                letters[kept] = byte;
                kept += usize::from(!byte.is_ascii_whitespace());
                seen += 1;
            }
            self.0.consume(seen);
            if kept > 0 || seen == 0 {
                return Ok(kept);
            }
        }
    }
}
