use std::fs;

use scicube_formats::output::{Column, check_destination, table_bytes, write_whole};
use scicube_formats::read_numbers;

use super::support::{assert_refused, with_file};

#[test]
fn csv_has_short_numbers_and_no_formulas() {
    let ids = ["=1+1", "a,b", " @x", "-2", "#7"].map(String::from);
    let numbers = [0.1, 3.0, 1e-300, f64::NAN, f64::NEG_INFINITY];
    let columns = [("id", Column::Text(&ids)), ("x", Column::Numbers(&numbers))];
    let bytes = table_bytes("out.CSV".as_ref(), &columns).unwrap();
    let expected = "id,x\n'=1+1,0.1\n\"a,b\",3\n' @x,1e-300\n'-2,nan\n\"#7\",-inf\n";
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
}

#[test]
fn what_is_written_reads_back_exactly() {
    let numbers = [0.1 + 0.2, f64::MAX, 5e-324];
    let ids = ["é", "", "abc"].map(String::from);
    for second in [Column::Numbers(&[7.0; 3]), Column::Text(&ids)] {
        for name in ["out.csv", "out.npy"] {
            let columns = [("period", Column::Numbers(&numbers)), ("other", second)];
            let bytes = table_bytes(name.as_ref(), &columns).unwrap();
            assert_eq!(with_file(bytes, read_numbers).unwrap(), numbers);
        }
    }
}

#[test]
fn impossible_tables_are_errors() {
    let (short, long) = (Column::Numbers(&[1.0]), Column::Numbers(&[1.0, 2.0]));
    assert!(table_bytes("a.csv".as_ref(), &[("a", long), ("b", short)]).is_err());
    assert!(table_bytes("a.csv".as_ref(), &[]).is_err());
    assert_refused(
        table_bytes("a.txt".as_ref(), &[("a", short)]),
        ".csv or .npy",
    );
}

#[test]
fn destinations_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.csv")).unwrap();
    let check = |name| check_destination(&folder.path().join(name), &["csv", "npy"]);
    check("new.NPY").unwrap();
    check_destination("bare.csv".as_ref(), &["csv"]).unwrap();
    assert_refused(check("new.txt"), "must end in .csv or .npy");
    assert_refused(check("missing/new.csv"), "does not exist");
    assert_refused(check("folder.csv"), "is a folder");
    assert_refused(
        write_whole(&folder.path().join("missing/a"), b""),
        "does not exist",
    );
}

#[test]
fn a_file_is_replaced_with_ordinary_permissions_and_no_litter() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, ordinary] = ["ours", "ordinary"].map(|name| folder.path().join(name));
    fs::write(&ordinary, b"").unwrap();
    write_whole(&ours, b"a longer first text").unwrap();
    write_whole(&ours, b"second").unwrap();
    assert_eq!(fs::read(&ours).unwrap(), b"second");
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(&ours), permissions(&ordinary));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through() {
    with_file("old", |target| {
        let link = target.with_file_name("link");
        std::os::unix::fs::symlink(target, &link).unwrap();
        write_whole(&link, b"new").unwrap();
        assert_eq!(fs::read(target).unwrap(), b"new");
    });
}
