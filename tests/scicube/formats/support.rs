//! Fixtures, and short ways to read them.

use std::io::Write;
use std::path::Path;

use scicube_formats::Result;
use scicube_formats::light_curve::{self, File, LightCurve, Options};

pub fn with_file<T>(content: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("star.dat");
    std::fs::write(&path, content).unwrap();
    read(&path)
}

pub fn options(columns: &str) -> Options {
    Options {
        columns: columns.parse().unwrap(),
        ..Default::default()
    }
}

pub fn read(content: impl AsRef<[u8]>, columns: &str) -> Result<File> {
    with_file(content, |path| light_curve::read(path, &options(columns)))
}

#[track_caller]
pub fn curve(content: impl AsRef<[u8]>, columns: &str) -> LightCurve {
    let mut file = read(content, columns).unwrap();
    assert_eq!(file.curves.len(), 1);
    file.curves.remove(0)
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.expect_err(words);
    let message = error.to_string();
    assert!(error.is_bad_input(), "{message}");
    assert!(message.contains(words), "`{message}` lacks `{words}`");
    assert_eq!(message.lines().count(), 1);
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

pub struct FitsColumn {
    pub name: &'static str,
    pub format: &'static str,
    pub cells: Vec<Vec<u8>>,
}

pub fn column<const N: usize>(
    name: &'static str,
    format: &'static str,
    cells: impl IntoIterator<Item = [u8; N]>,
) -> FitsColumn {
    let cells = cells.into_iter().map(Vec::from).collect();
    FitsColumn {
        name,
        format,
        cells,
    }
}

pub fn doubles(name: &'static str, values: &[f64]) -> FitsColumn {
    column(name, "D", values.iter().map(|value| value.to_be_bytes()))
}

/// A FITS file with one table. Cards are given as `NAME=value;NAME=value`.
pub fn fits(primary_cards: &str, table_cards: &str, columns: &[FitsColumn]) -> Vec<u8> {
    let rows = columns[0].cells.len();
    let row_size: usize = columns.iter().map(|column| column.cells[0].len()).sum();
    let mut cards = format!(
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1={row_size};NAXIS2={rows};PCOUNT=0;GCOUNT=1;TFIELDS={}",
        columns.len()
    );
    for (number, FitsColumn { name, format, .. }) in (1..).zip(columns) {
        cards += &format!(";TTYPE{number}='{name}';TFORM{number}='{format}'");
    }
    let mut bytes = header(&format!("SIMPLE=T;BITPIX=8;NAXIS=0;{primary_cards}"));
    bytes.extend(header(&format!("{cards};{table_cards}")));
    for row in 0..rows {
        bytes.extend(columns.iter().flat_map(|column| &column.cells[row]));
    }
    bytes.resize(bytes.len().next_multiple_of(2880), 0);
    bytes
}

fn header(cards: &str) -> Vec<u8> {
    let mut text = String::new();
    for (name, value) in cards.split(';').filter_map(|card| card.split_once('=')) {
        text += &format!("{:80}", format!("{name:8}= {value:20} / a comment"));
    }
    text += "END";
    let mut bytes = text.into_bytes();
    bytes.resize(bytes.len().next_multiple_of(2880), b' ');
    bytes
}

pub fn test_data(relative: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/data")
            .join(relative),
    )
    .unwrap()
}
