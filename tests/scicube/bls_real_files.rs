//! `scicube bls search` on public light curves with known planets.

use crate::support::*;
use scicube::testing::data;
use serde_json::Value;

const WASP_126: &str = "data/bls/hlsp_tess-data-alerts_tess_phot_00025155310-s01_tess_v1_lc.fits";

/// The published period with a tolerance; then the mid-time, depth and SNR that astropy finds.
type Planet = (f64, f64, f64, f64, f64);

fn assert_finds(file: &str, flags: &str, planets: &[Planet]) -> Option<Value> {
    let path = data(file)?;
    let mut object = Value::Null;
    for precision in ["f32", "f64"] {
        object = json(
            &format!("bls search --precision {precision} {flags}"),
            &[&path],
        )["objects"][0]
            .take();
        let candidates = object["candidates"].as_array().unwrap();
        assert_eq!(candidates.len(), planets.len());
        for (found, &(period, tolerance, transit_time, depth, snr)) in
            candidates.iter().zip(planets)
        {
            assert_near(number(&found["period"]), period, tolerance);
            assert_near(number(&found["transit_time"]), transit_time, 0.02);
            assert_close(number(&found["depth"]), depth, 0.1);
            assert_close(number(&found["snr"]), snr, 0.15);
            assert!(number(&found["false_alarm_probability"]) < 0.01, "{found}");
        }
    }
    Some(object)
}

#[test]
fn wasp_126_b() {
    // This sector's own period, from batman's fit to each transit: the last comes two minutes early.
    let Some(object) = assert_finds(WASP_126, "", &[(3.28869, 1.5e-4, 1327.521, 0.0066, 127.0)])
    else {
        return;
    };
    assert_eq!(
        (&object["dropped_rows"], number(&object["time_origin"])),
        (&1973.into(), 2_457_000.0)
    );
    assert_eq!(object["candidates"][0]["flags"], serde_json::json!([]));
    let fit = &object["candidates"][0]["fit"];
    assert_near(
        number(&fit["period"]),
        3.28883,
        2.0 * number(&fit["period_error"]),
    );
}

#[test]
fn hat_p_7_b_and_its_secondary_eclipse() {
    let planet = (2.204737, 2e-4, 121.359, 0.0062, 1223.0);
    let Some(object) = assert_finds(
        "data/bls/kplr010666592-2009131110544_slc.fits",
        "",
        &[planet],
    ) else {
        return;
    };
    assert_near(
        number(&object["candidates"][0]["statistics"]["depth_phased"]["value"]),
        80e-6,
        25e-6,
    );
    assert_eq!(
        object["candidates"][0]["flags"],
        serde_json::json!(["secondary_eclipse"])
    );
}

#[test]
fn k2_3_b_c_and_d() {
    let planets = [
        (10.054626, 5e-4, 1980.416, 0.00122, 139.0),
        (24.646582, 2e-3, 1979.276, 0.00077, 71.0),
        (44.55646, 0.01, 1993.234, 0.00066, 45.0),
    ];
    let Some(object) = assert_finds("data/bls/EPIC201367065.csv", "--planets 3", &planets) else {
        return;
    };
    assert_eq!(
        object["candidates"][2]["flags"],
        serde_json::json!(["ambiguous_period"])
    );
}

#[test]
fn toi_450() {
    let file = "data/bls/hlsp_cdips_tess_ffi_gaiatwo0004827527233363019776-0006_tess_v01_llc.fits";
    assert_finds(
        file,
        "--columns time=TMID_BJD,value=IRM2",
        &[(10.71, 0.01, 2_458_475.313, 0.051, 87.0)],
    );
}

#[test]
fn hats_8_b() {
    let file = "data/bls/HAT-579-0051858-V0-DR0-e867e20a15f25116548f6cdf8d5105f2-hatlc.csv.gz";
    // astropy's transit among the data, 180 of its periods on, taken back by the published period.
    let first = 2_455_105.98 + 180.0 * (3.58371 - 3.583893);
    assert_finds(
        file,
        "--columns time=1,value=33,error=23,band=none,quality=none --magnitudes",
        &[(3.583893, 4e-4, first, 0.0055, 11.6)],
    );
    // With its three filters levelled and its flags used, which the reference does not do.
    let Some(path) = data(file) else { return };
    let found = json("bls search --columns value=atf_002", &[&path]);
    let planet = &found["objects"][0]["candidates"][0];
    assert_near(number(&planet["period"]), 3.583893, 4e-4);
    assert_close(number(&planet["snr"]), 11.6, 0.15);
}

#[test]
fn a_truncated_mission_file_is_refused() {
    let Some(path) = data(WASP_126) else { return };
    let folder = tempfile::tempdir().unwrap();
    let cut = folder.path().join("cut.fits");
    std::fs::write(&cut, &std::fs::read(path).unwrap()[..1_000_000]).unwrap();
    assert_refused("bls search", &[&cut], "truncated");
}
