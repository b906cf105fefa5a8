//! Cut and corrupted files give an error or a curve, and never a panic.

use scicube_formats::read_numbers;

use crate::fits::mission_file;
use crate::support::{assert_refused, gzip, npy, read, with_file};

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
fn corrupted_files_never_panic() {
    let samples: [Vec<u8>; 5] = [
        mission_file("TESS"),
        npy("<i2", "False", "(2, 2)", &[1; 8]),
        "Title\nid,time [d],flux,err\n\"é\",2020-01-01T00:00+01,2.5,0.1\nb,2020-01-02,3,1\n".into(),
        "# 0 - t - x\n# 1 - y - x\n# t (d) y\n1,5 2d0\n\"2\" -- # x\n".into(),
        "1;2;\n3;4;\n".into(),
    ];
    let alphabet = b"0123456789 ,;|\t\n\r\"'#()[]-.=dex\xc3";
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for sample in samples.iter().cycle().take(1000) {
        let mut file = sample.clone();
        for _ in 0..=below(2 + sample.len() / 10) {
            file[below(sample.len())] = alphabet[below(alphabet.len())];
        }
        for curve in read(&file, "").map_or(Vec::new(), |file| file.curves) {
            assert_eq!(curve.time.len(), curve.value.len());
            assert!(curve.time.iter().chain(&curve.value).all(|x| x.is_finite()));
        }
        let _ = with_file(&file, read_numbers);
    }
}
