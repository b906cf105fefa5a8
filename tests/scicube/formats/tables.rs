//! The one table that every format fills.

use scicube_formats::output::{Column, table_bytes};
use scicube_formats::{ColumnData, Heading, Table, Values};

use super::support::{assert_refused, read, test_data, with_file};

const FILES: [&str; 4] = [
    "stars.parquet",
    "lists.parquet",
    "stars-tabledata.vot",
    "stars-binary2.vot",
];

fn open(content: impl AsRef<[u8]>) -> Table {
    with_file(content, |path| Table::open(path)).unwrap()
}

#[test]
fn a_table_has_its_units_masks_and_descriptions() {
    let ecsv = "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: id, datatype: int64}\n# - name: value\n#   unit: mag\n\
        #   description: In the aperture\n# - {name: value.mask, datatype: bool}\nid value value.mask\n\
        4611686018427387905 10 False\n4611686018427387905 11 True\n";
    let files = [FILES[0], FILES[2], FILES[3]].map(|name| test_data(&format!("files/{name}")));
    for table in files.into_iter().chain([ecsv.into()]).map(open) {
        let heading = table.heading("VALUE").unwrap();
        assert_eq!(
            (&*heading.unit, &*heading.description),
            ("mag", "In the aperture")
        );
        let values = table.numbers("value").unwrap();
        assert!(values[0] == 10.0 && values[1].is_nan());
        assert_eq!(table.texts("id").unwrap()[0], "4611686018427387905");
        assert_refused(
            table.numbers("flux"),
            "star.dat: there is no such column as `flux`",
        );
    }
}

#[test]
fn every_binary_format_gives_the_same_curves_and_is_refused_when_cut() {
    for name in FILES {
        let bytes = test_data(&format!("files/{name}"));
        let file = read(&bytes, "").unwrap();
        let [first, second] = &file.curves[..] else {
            panic!("{name}")
        };
        assert_eq!(
            (&*first.time, &*second.value),
            (&[58000.5, 58002.5][..], &[13.0, 14.0, 15.0][..])
        );
        assert_eq!(
            (&*second.id, second.magnitudes),
            ("4611686018427387906", true)
        );
        assert_eq!(second.band, Some(vec![1, 0, 1]));
        for length in (300..bytes.len() - 2).step_by(7) {
            assert_refused(read(&bytes[..length], ""), "truncated");
        }
    }
}

#[test]
fn keywords_come_from_comments_and_from_ipac() {
    for text in [
        "# Sector = 14 / of TESS\ntime,flux\n1,2\n",
        "\\SECTOR='14'\n|time|flux|\n  1    2 \n",
    ] {
        assert_eq!(open(text).keyword("sector"), Some("14"));
    }
}

#[test]
fn parquet_reads_back_exactly() {
    let (numbers, ids) = ([0.1 + 0.2, f64::MAX], ["é", "=1"].map(String::from));
    let columns = [("x", Column::Numbers(&numbers)), ("id", Column::Text(&ids))];
    let table = open(table_bytes("out.parquet".as_ref(), &columns).unwrap());
    assert_eq!(
        (table.numbers("x").unwrap(), table.texts("id").unwrap()),
        (numbers.into(), ids.into())
    );
}

#[test]
fn columns_in_memory_must_be_of_one_length() {
    let column = |name, len| {
        (
            Heading::new(name),
            ColumnData::from(Values::Floats(vec![1.0; len])),
        )
    };
    assert_eq!(
        Table::new(vec![column("a (m)", 2)], &[])
            .unwrap()
            .headings()[0]
            .unit,
        "m"
    );
    assert_refused(
        Table::new(vec![column("a", 2), column("b", 1)], &[]).map(drop),
        "b ends at row 1",
    );
}
