//! Cut and absurd files are refused.

use scicube::matching::files::read_waveforms;
use scicube::mie::files::Material;

use super::fits::mission_file;
use super::support::{assert_refused, gzip, npy, read, with_file};

#[test]
fn a_file_cut_anywhere_is_reported_as_truncated() {
    let end_of_fits_data = 2 * 2880 + 5 * 28;
    for (file, step) in [
        (mission_file("TESS")[..end_of_fits_data].to_vec(), 37),
        (gzip("time,flux\n1,2\n2,3\n"), 1),
        (npy("|u1", "False", "(2, 2)", &[1, 2, 3, 4]), 1),
    ] {
        read(&file, "").unwrap();
        for length in (9..file.len()).rev().step_by(step) {
            assert_refused(read(&file[..length], ""), "truncated");
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    let xml = format!(
        "<?xml version='1.0'?>{}",
        ["<LIGO_LW>", "</LIGO_LW>"]
            .map(|tag| tag.repeat(100_000))
            .concat()
    );
    assert_refused(with_file(xml, read_waveforms).map(drop), "limit");
    for open in ["[", "{a: ", "- "] {
        let yaml = format!("DATA:\n  {}", open.repeat(100_000));
        assert!(with_file(yaml, |path| Material::read(path, None)).is_err());
    }
}

#[test]
fn a_header_that_promises_too_much_takes_no_memory() {
    for shape in [
        "(4000000000000, 2)",
        "(2, 9223372036854775807)",
        "(4294967296, 4294967296)",
    ] {
        let file = npy("<f8", "False", shape, &[0; 64]);
        assert!(read(&file, "").unwrap_err().is_bad_input());
        assert!(with_file(&file, read_waveforms).is_err());
    }
}
