//! A FITS binary table.

mod field;
mod header;

use std::borrow::Cow;
use std::ops::Range;

use crate::error::refuse;
use crate::source::{Source, Stream};
use crate::table::{Cells, Content, Heading, Labels, Table, Visit, check_width};
use crate::{Result, limits};
use field::{Field, Form};
use header::{Header, Unit, damaged, take_unit};

pub const MAGIC: &[u8] = b"SIMPLE  =";

pub struct BinaryTable<'a> {
    primary: Header,
    header: Header,
    data: Cow<'a, [u8]>,
    row_size: usize,
    headings: Vec<Heading>,
    fields: Vec<Field>,
}

pub fn open(bytes: &[u8]) -> Result<BinaryTable<'_>> {
    let (table, rows) = find_table(&mut Stream::of_bytes(bytes))?;
    let data = bytes[rows.start as usize..rows.end as usize].into();
    Ok(BinaryTable { data, ..table })
}

pub fn for_each_part(source: &mut Source, visit: Visit<'_>) -> Result<()> {
    let (mut table, rows) = find_table(&mut source.start()?)?;
    let mut stream = source.start()?;
    stream.skip(rows.start)?;
    let part = limits::PART_BYTES.next_multiple_of(table.row_size);
    for start in rows.clone().step_by(part) {
        table.data = stream
            .take_known((rows.end - start).min(part as u64) as usize)?
            .into();
        visit(&table)?;
    }
    Ok(())
}

/// The table named `LIGHTCURVE`, or else the first one, without its rows; and where those lie.
fn find_table(stream: &mut Stream<'_>) -> Result<(BinaryTable<'static>, Range<u64>)> {
    let primary = take_unit(stream, MAGIC[0])?
        .ok_or_else(|| damaged("SIMPLE"))?
        .header;
    let mut chosen: Option<(Unit, bool)> = None;
    // Units after the table are walked too, so that a broken download is reported.
    while let Some(unit) = take_unit(stream, b'X')? {
        let is_table = unit.header.text("XTENSION") == Some("BINTABLE");
        let is_named = unit.header.text("EXTNAME") == Some("LIGHTCURVE");
        let is_better = chosen.as_ref().is_none_or(|&(_, named)| is_named && !named);
        if is_table && is_better {
            chosen = Some((unit, is_named));
        }
    }
    let Some((Unit { header, data }, _)) = chosen else {
        refuse!("the FITS file has no binary table: it is truncated, an image or an ASCII table");
    };

    let width = header.count("TFIELDS")?;
    check_width(width)?;
    let (mut headings, mut fields, mut row_size) = (Vec::new(), Vec::new(), 0usize);
    for number in 1..=width {
        let card = |stem| header.text(&format!("{stem}{number}")).unwrap_or_default();
        headings.push(Heading {
            unit: card("TUNIT").to_owned(),
            ..Heading::new(card("TTYPE"))
        });
        let field = Field::describe(&header, number, row_size)?;
        row_size = row_size.saturating_add(field.size);
        fields.push(field);
    }
    if row_size == 0 || row_size != header.count("NAXIS1")? {
        refuse!("the FITS header is damaged: the columns do not add up to NAXIS1");
    }
    let size = header.count("NAXIS2")?.saturating_mul(row_size) as u64;
    if size == 0 {
        refuse!("the FITS table has no rows");
    }
    if size > data.end - data.start || row_size > limits::PART_BYTES {
        return Err(damaged("NAXIS"));
    }
    let table = BinaryTable {
        primary,
        header,
        data: Cow::default(),
        row_size,
        headings,
        fields,
    };
    Ok((table, data.start..data.start + size))
}

impl Table for BinaryTable<'_> {
    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn is_positional(&self) -> bool {
        false
    }

    fn read(&self, numbers: &[(usize, Content)], labels: &[usize]) -> Result<Cells> {
        let rows = || self.data.chunks_exact(self.row_size);
        let name = |index: usize| self.headings[index].label(index);
        let mut cells = Cells::default();
        for &(index, content) in numbers {
            let field = &self.fields[index];
            cells.numbers.push(match field.form {
                Form::Number(scalar) => rows().map(|r| field.number(scalar, r).to_f64()).collect(),
                _ if content == Content::Anything => vec![f64::NAN; rows().len()],
                _ => refuse!(
                    "column {} does not hold one number a row; choose another with --columns",
                    name(index)
                ),
            });
        }
        for &index in labels {
            let field = &self.fields[index];
            let mut column = Labels::default();
            for row in rows() {
                column.push(&match field.form {
                    Form::Number(scalar) => field.number(scalar, row).to_label(),
                    Form::Text => field.text(row),
                    Form::Other => refuse!(
                        "column {} does not hold one name a row; choose another with --columns",
                        name(index)
                    ),
                });
            }
            cells.labels.push(column);
        }
        Ok(cells)
    }

    fn keyword(&self, name: &str) -> Option<&str> {
        self.header.text(name).or_else(|| self.primary.text(name))
    }
}
