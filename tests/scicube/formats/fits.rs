use scicube_formats::light_curve::{self, Options};

use super::support::{assert_refused, column, curve, doubles, fits, gzip, read, with_file};

pub fn mission_file(telescope: &str) -> Vec<u8> {
    let singles = |name, values: [f32; 5]| column(name, "1E", values.map(f32::to_be_bytes));
    fits(
        &format!("TELESCOP='{telescope}';OBJECT='Barnard''s / b ';LOGG=5.438D0;RADIUS=2"),
        "BJDREFI=2457000;BJDREFF=0.5",
        &[
            doubles("TIME", &[1.0, 2.0, 3.0, f64::NAN, 5.0]),
            singles("SAP_FLUX", [9.0; 5]),
            singles("SAP_FLUX_ERR", [3.0; 5]),
            singles("PDCSAP_FLUX", [1.5, 2.5, 3.5, 4.5, 0.0]),
            singles("PDCSAP_FLUX_ERR", [0.25, 0.25, 0.25, 0.25, 0.0]),
            column("QUALITY", "J", [0, 16, 256, 0, 0].map(i32::to_be_bytes)),
        ],
    )
}

#[test]
fn a_mission_file_gives_its_corrected_flux_and_its_star() {
    let file = read(gzip(mission_file("TESS")), "").unwrap();
    let columns = "columns: time=TIME, value=PDCSAP_FLUX, error=PDCSAP_FLUX_ERR";
    assert_eq!(file.notes, [columns]);
    let curve = &file.curves[0];
    assert_eq!(curve.id, "Barnard's / b");
    assert_eq!(
        (&*curve.time, &*curve.value),
        (&[1.0, 3.0][..], &[1.5, 3.5][..])
    );
    assert_eq!((curve.dropped.flagged, curve.dropped.unusable), (1, 2));
    assert_eq!(curve.time_origin, Some(2457000.5));
    assert!((curve.stellar_density.unwrap() - 5.0).abs() < 1e-12);
}

#[test]
fn each_mission_has_its_own_flags() {
    assert_eq!(curve(mission_file("Kepler"), "").time, [1.0, 2.0]);
    let options = Options {
        keep_flagged: true,
        ..Default::default()
    };
    let file = with_file(mission_file("TESS"), |path| {
        light_curve::read(path, &options)
    });
    assert_eq!(file.unwrap().curves[0].time, [1.0, 2.0, 3.0]);
}

#[test]
fn chosen_columns_keep_their_own_errors_and_gaps() {
    let raw = curve(mission_file("TESS"), "value=sap_flux");
    assert_eq!(raw.error.unwrap(), [3.0; 3]);
    let unweighted = curve(mission_file("TESS"), "error=none");
    assert_eq!((unweighted.value, unweighted.error), (vec![1.5, 3.5], None));
}

#[test]
fn other_pipelines_are_recognised() {
    for (names, expected) in [
        (
            ["TIME", "SAP_FLUX", "KSPSAP_FLUX", "KSPSAP_FLUX_ERR"],
            (2.0, Some(3.0)),
        ),
        (
            ["TIME", "SAP_FLUX", "DET_FLUX", "SAP_FLUX_ERR"],
            (2.0, None),
        ),
        (
            ["TIME", "RAW_FLUX", "CORR_FLUX", "FLUX_ERR"],
            (2.0, Some(6.0)),
        ),
        (
            ["time", "psf_flux", "cal_psf_flux", "background"],
            (2.0, None),
        ),
        (["TMID_BJD", "IRE1", "IRM2", "IRE2"], (2.0, Some(3.0))),
    ] {
        let columns = [0, 1, 2, 3].map(|i| doubles(names[i], &[i as f64]));
        let curve = curve(fits("", "", &columns), "");
        assert_eq!((curve.value[0], curve.error.map(|e| e[0])), expected);
    }
}

#[test]
fn scaled_null_and_unsigned_columns_give_physical_values() {
    let columns = [
        column("ID", "K", [1i64; 3].map(i64::to_be_bytes)),
        column("BITS", "11X", [[0; 2]; 3]),
        column("TIME", "B", [[1], [2], [200]]),
        column("FLUX", "I", [-4, -99, 6].map(i16::to_be_bytes)),
        column("NAME", "4A", [*b"ab\0x"; 3]),
    ];
    let file = fits(
        "",
        "TZERO1=9223372036854775808;TSCAL4=0.5;TZERO4=100;TNULL4=-99",
        &columns,
    );
    let scaled = curve(&file, "");
    assert_eq!(scaled.id, "9223372036854775809");
    assert_eq!(
        (scaled.time, scaled.value),
        (vec![1.0, 200.0], vec![98.0, 103.0])
    );
    assert_eq!(curve(&file, "id=name").id, "ab");
    assert_refused(read(&file, "value=name"), "one number a row");
}

#[test]
fn impossible_headers_are_refused() {
    for (cards, words) in [
        ("NAXIS2=9999999999999", "truncated"),
        ("NAXIS2=18446744073709551615", "damaged"),
        ("NAXIS2=-1", "NAXIS2"),
        ("NAXIS1=8", "NAXIS1"),
        ("NAXIS=0", "NAXIS"),
        ("TFIELDS=99999999", "limit"),
        ("TFORM2='Z'", "TFORM2"),
        ("TSCAL2='x'", "TSCAL2"),
        ("XTENSION='IMAGE'", "no binary table"),
    ] {
        let columns = [doubles("TIME", &[1.0]), doubles("FLUX", &[1.0])];
        assert_refused(read(fits("", cards, &columns), ""), words);
    }
}
