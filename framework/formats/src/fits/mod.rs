//! FITS binary tables.

mod field;
mod header;

use std::sync::Arc;

use crate::error::refuse;
use crate::source::{Source, Stream};
use crate::table::{
    Heading, IsKnown, Keywords, Size, Storage, Table, Visit, check_width, describe_as_astropy,
};
use crate::{Result, limits};
use field::Field;
use header::{Header, Unit, damaged, take_unit};

pub const MAGIC: &[u8] = b"SIMPLE  =";
/// The tables that missions name as the one to use. K2SFF's others are the same star in other apertures.
const PREFERRED: [&str; 2] = ["LIGHTCURVE", "BESTAPER"];

pub fn for_each_part(
    source: &mut Source,
    is_known: IsKnown<'_>,
    size: Size,
    visit: Visit<'_>,
) -> Result<()> {
    let (primary, units) = find_tables(&mut source.start()?, is_known)?;
    let mut stream = source.start()?;
    for (number, unit) in units.iter().enumerate() {
        let (fields, row_size) = fields(unit)?;
        let (headings, keywords) = describe(&primary, &unit.header)?;
        let bytes = unit.header.count("NAXIS2")? * row_size;
        let part = match size {
            Size::Whole => bytes,
            Size::Part => limits::PART_BYTES.next_multiple_of(row_size),
        };
        stream.skip(unit.data.start - stream.position)?;
        for start in (0..bytes).step_by(part) {
            let rows = stream.next_known(part.min(bytes - start))?;
            let fields = fields.clone();
            let decode = move |column: usize| {
                Ok(Arc::new(fields[column].decode(rows.chunks_exact(row_size))))
            };
            let mut table = Table::of(
                headings.clone(),
                keywords.clone(),
                Storage::Columns(Box::new(decode)),
            );
            table.number = number;
            visit(table)?;
        }
    }
    Ok(())
}

/// The primary header, and the preferred tables; else those with the most known columns; else the first.
fn find_tables(stream: &mut Stream<'_>, is_known: IsKnown<'_>) -> Result<(Header, Vec<Unit>)> {
    let primary = take_unit(stream, MAGIC[0])?.ok_or_else(|| damaged("SIMPLE"))?;
    let mut chosen = Vec::new();
    let mut best = None;
    // Units after the table are walked too, so that a broken download is reported.
    while let Some(unit) = take_unit(stream, b'X')? {
        if unit.header.text("XTENSION") != Some("BINTABLE") {
            continue;
        }
        let name = unit.header.text("EXTNAME").unwrap_or("").to_uppercase();
        let known = headings(&unit.header)?
            .iter()
            .filter(|own| is_known(&own.key))
            .count();
        let rank = Some((
            unit.header.count("NAXIS2")? > 0,
            PREFERRED
                .iter()
                .any(|preferred| name.starts_with(preferred)),
            known,
        ));
        if rank > best {
            best = rank;
            chosen = vec![unit];
        } else if rank == best && known > 1 {
            chosen.push(unit);
        }
    }
    match best {
        None => refuse!(
            "the FITS file has no binary table: it is truncated, an image or an ASCII table"
        ),
        Some((false, ..)) => refuse!("the FITS table has no rows"),
        _ => Ok((primary.header, chosen)),
    }
}

fn headings(header: &Header) -> Result<Vec<Heading>> {
    let width = header.count("TFIELDS")?;
    check_width(width)?;
    let heading = |number| {
        let card = |stem| header.text(&format!("{stem}{number}")).unwrap_or_default();
        Heading {
            description: card("TCOMM").to_owned(),
            ucd: card("TUCD").to_owned(),
            ..Heading::new(card("TTYPE")).with_unit(card("TUNIT"))
        }
    };
    Ok((1..=width).map(heading).collect())
}

fn describe(primary: &Header, header: &Header) -> Result<(Vec<Heading>, Keywords)> {
    let mut headings = headings(header)?;
    let mut keywords = Keywords::default();
    for (name, value) in primary.cards().chain(header.cards()) {
        keywords.set(name, value);
    }
    if let Some(yaml) = header.astropy_comments() {
        describe_as_astropy(&yaml, &mut headings, &mut keywords)?;
    }
    Ok((headings, keywords))
}

/// With the size of a row.
fn fields(Unit { header, data }: &Unit) -> Result<(Vec<Field>, usize)> {
    let mut fields = Vec::new();
    let mut row_size = 0usize;
    for number in 1..=header.count("TFIELDS")? {
        let field = Field::describe(header, number, row_size)?;
        row_size = row_size.saturating_add(field.size);
        fields.push(field);
    }
    if row_size == 0 || row_size != header.count("NAXIS1")? {
        refuse!("the FITS header is damaged: the columns do not add up to NAXIS1");
    }
    let size = header.count("NAXIS2")?.saturating_mul(row_size) as u64;
    if size > data.end - data.start || row_size > limits::PART_BYTES {
        return Err(damaged("NAXIS"));
    }
    Ok((fields, row_size))
}
