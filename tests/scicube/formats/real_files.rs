//! Public survey files under `SCICUBE_DATA`. Counts and sums of FITS columns are from astropy.

use std::io::Write;
use std::path::PathBuf;

use scicube_formats::Result;
use scicube_formats::light_curve::{self, File};

use super::support::{assert_refused, options};

fn read(name: &str, columns: &str) -> Option<Result<File>> {
    let Some(root) = std::env::var_os("SCICUBE_DATA") else {
        // Unlike `eprintln!`, this is not captured by the test harness.
        let _ = writeln!(std::io::stderr(), "skipped {name}: SCICUBE_DATA is unset");
        return None;
    };
    let path = PathBuf::from(root).join("data").join(name);
    Some(light_curve::read(&path, &options(columns)))
}

#[test]
fn mission_files_agree_with_astropy() {
    for (name, id, counts, sums, origin) in [
        (
            "bls/hlsp_tess-data-alerts_tess_phot_00025155310-s01_tess_v1_lc.fits",
            "TIC 25155310",
            [18103, 1159, 814],
            [24238850.022546418, 167654163.50195312, 225630.8211631775],
            2457000.0,
        ),
        (
            "bls/kplr010666592-2009131110544_slc.fits",
            "KIC 10666592",
            [14234, 38, 8],
            [1784786.0327443047, 14723008879.9375, 2232655.799118042],
            2454833.0,
        ),
        (
            "bls/hlsp_cdips_tess_ffi_gaiatwo0004827527233363019776-0006_tess_v01_llc.fits",
            "4827527233363019776",
            [985, 0, 0],
            [2421602065.766434, 12108.69272, 13.54859],
            0.0,
        ),
    ] {
        let Some(file) = read(name, "") else { continue };
        let curve = file.unwrap().curves.remove(0);
        let dropped = curve.dropped;
        assert_eq!((&*curve.id, curve.time_origin), (id, Some(origin)));
        assert_eq!(
            [curve.time.len(), dropped.flagged, dropped.unusable],
            counts
        );
        assert_eq!(curve.magnitudes, name.contains("cdips"));
        let columns = [curve.time, curve.value, curve.error.unwrap()];
        for (column, sum) in columns.iter().zip(sums) {
            assert!((column.iter().sum::<f64>() / sum - 1.0).abs() < 1e-12);
        }
    }
}

#[test]
fn a_hat_file_needs_its_value_chosen() {
    let name = "bls/HAT-579-0051858-V0-DR0-e867e20a15f25116548f6cdf8d5105f2-hatlc.csv.gz";
    let Some(unchosen) = read(name, "") else {
        return;
    };
    assert_refused(unchosen, "--columns");
    for columns in ["time=1,value=33,error=23", "value=atf_002"] {
        let curve = read(name, columns).unwrap().unwrap().curves.remove(0);
        assert_eq!(curve.time.len() + curve.dropped.total(), 10564);
        let first = [curve.time[0], curve.value[0], curve.error.unwrap()[0]];
        assert_eq!(first, [2455103.5048032, 14.16143, 0.01918]);
        assert!(curve.magnitudes);
    }
}

#[test]
fn survey_tables_give_their_objects_and_columns() {
    for (name, columns, curves, chosen) in [
        (
            "bls/EPIC201367065.csv",
            "",
            1,
            "time=0, value=1, error=none",
        ),
        (
            "lsp/164922_fixed.txt",
            "",
            1,
            "time=time, value=mnvel, error=errvel",
        ),
        (
            "lsp/243_normalized_ztf_filter2.txt",
            "id=0",
            1,
            "time=1, value=2, error=none, id=0",
        ),
        (
            "lsp/LINEAR_11375941.csv",
            "",
            1,
            "time=t, value=mag, error=magerr",
        ),
        (
            "lsp/OGLE-LMC-CEP-0227.dat",
            "",
            1,
            "time=0, value=1, error=2",
        ),
        (
            "lsp/lc_1.3444.614.B.mjd",
            "",
            1,
            "time=MJD, value=Mag, error=Err",
        ),
        (
            "lsp/s82_rrlyrae_100.csv",
            "",
            100,
            "time=time, value=mag, error=magerr, band=band, id=id",
        ),
    ] {
        let Some(file) = read(name, columns) else {
            continue;
        };
        let file = file.unwrap();
        assert_eq!(file.notes[0], format!("columns: {chosen}"));
        assert_eq!(file.curves.len(), curves);
    }
}
