use scicube_formats::{Columns, light_curve};

use super::support::{assert_refused, curve, gzip, options, read};

const CLEAN: &str = "time,flux,flux_err\n1.5,10.25,0.5\n2.5,-20,0.125\n";

#[test]
fn every_way_of_saving_a_table_gives_the_same_curve() {
    let texts = [
        CLEAN,
        "1.5 10.25 0.5\n  2.5   -20\t0.125",
        "1.5, 10.25, 0.5\r2.5, -20, 0.125\r",
        "1.5,\t10.25,\t0.5\n2.5,\t-20,\t0.125\n",
        "1,5 10,25 0,5\n2,5 -20 0,125\n",
        "1,5\t10,25\t0,5\n2,5\t-20\t0,125\n",
        "\u{feff}Time;Flux;Flux Err\r\n1,5;10,25;0,5\r\n2,5;-20;0,125\r\n",
        "\"t\", \"flux\", \"dy\"\n\"1,5\", \"10,25\", \"0,5\"\n\"2,5\", \"-20\", \"0,125\"\n",
        "My star,,\nSector,14,\n,,\ntime,flux,err,\n1.5,10.25,0.5,\n,,\n\n2.5,-20,0.125,\n",
        "Light curve of 2024\n1.5,10.25,0.5\n2.5,-20,0.125\n",
        "# err flux MJD\n# taken at dusk\n0.5,10.25,1.5\n0.125,-20,2.5\n",
        "BJD-2457000 [d] FLUX (e- / s) e_flux\n1.5 10.25 0.5 # good\n0.25d1 \u{2212}2.D1 +.125\n",
        "time,flux,err\nd,e/s,e/s\n1.5,10.25,0.5\ntime,flux,err\n2.5,-20,0.125\n",
        ",note,time,flux,err\n0,\"a, \"\"b\"\"\nc\",1.5,10.25,0.5\n1,\"5,2.5,-20,0.125\n",
        "time,flux,err\n-,-,-\n1.5,10.25,0.5\n#2,3,4\n2.5,-20,0.125\n",
        "|time|flux|err|\n|---|---|---|\n|1.5|10.25|0.5|\n|2.5|-20|0.125|\n",
    ];
    let utf16 = format!("\u{feff}{CLEAN}");
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let two_members = [gzip(&CLEAN[..25]), gzip(&CLEAN[25..])].concat();
    let files = texts.map(Vec::from).into_iter();
    for bytes in files.chain([utf16, gzip(CLEAN), two_members]) {
        println!("{:?}", String::from_utf8_lossy(&bytes));
        let curve = curve(bytes, "");
        assert_eq!(curve.time, [1.5, 2.5]);
        assert_eq!(curve.value, [10.25, -20.0]);
        assert_eq!(curve.error.unwrap(), [0.5, 0.125]);
        assert_eq!((curve.id.as_str(), curve.dropped.total()), ("star.dat", 0));
    }
}

#[test]
fn doubtful_tables_are_refused_with_the_place_and_the_cure() {
    for (text, words) in [
        ("", "star.dat: is empty"),
        ("time,flux\n", "no rows of numbers"),
        (
            "time,flux\r\n1,2\r\n\r\n2,oops\r\n3,4\r\n",
            "line 4, column flux: `oops`",
        ),
        ("time,flux\n1,oops\n2,3\n3,4\n", "line 2, column flux"),
        ("oops,1.5\n2,3\n3,4\n", "line 1, column 0"),
        ("1.5,2\n2,3,1\n3,4,1\n", "line 1 has 2 fields"),
        ("t,y,dy\n1,2,3\n2,3,4\n3,4", "line 4 has 2 fields"),
        ("time,flux\n1,5,2,5\n2,5,3,5\n", "line 2 has 4 fields"),
        ("1 2 3 4\n2 3 4 5\n", "--columns"),
        ("a,b\n1,2\n", "--columns time=NAME (the columns are a, b)"),
        ("time,flux,FLUX\n1,2,3\n", "--columns value=1"),
        ("7,1.5,2\n7,2.5,3\n7,3.5,4\n", "--columns id=0"),
        (",0,1\n0,1.5,2\n1,2.5,3\n", "the columns' numbers"),
        ("0,1\n2457000.5,0.9\n", "the columns' numbers"),
        ("t,y\n1,2\n#DIV/0!,3\n3,4\n", "line 3, column t"),
        ("1.5\n2.5\n", "too few columns"),
        ("time\tflux\n1\t1,234\n2\t1,250\n", "thousands"),
        ("time;flux\n1,5;1.234\n2,5;1.250\n", "one decimal mark"),
        (
            "time,flux\n2020-01-01,1\n58850,2\n",
            "other times are numbers",
        ),
        ("time,flux\n01/02/2020,1\n", "ISO date"),
        ("time,flux\n2021-02-29,1\n", "ISO date"),
        ("PK\u{3}\u{4}\0\0", "binary"),
    ] {
        assert_refused(read(text, ""), words);
    }
    assert_refused(read(b"id,t,y\n\xe9,1,2\n", ""), "UTF-8");
    assert_refused(read("1,".repeat(20_000), ""), "limit");
    assert_refused(read(CLEAN, "value=3"), "only 3 columns");
    assert_refused(read(CLEAN, "value=mag"), "no such column");
    assert_refused(read(CLEAN, "time=0,value=time"), "two roles");
    let missing = light_curve::read("no/such.csv".as_ref(), &options(""));
    assert_refused(missing, "no/such.csv: no such file");
}

#[test]
fn malformed_column_choices_are_refused() {
    for text in ["time", "flux=1", "time=", "time=none", "id=1,id=2"] {
        assert!(text.parse::<Columns>().is_err(), "{text}");
    }
}

#[test]
fn a_value_gets_its_own_error_or_none() {
    let table = "time,flux,err,trend,mag,mag_err\n1,2,3,4,5,6\n";
    let chosen = |columns| {
        let curve = curve(table, columns);
        (curve.value[0], curve.error.map(|e| e[0]), curve.magnitudes)
    };
    assert_eq!(chosen(""), (2.0, Some(3.0), false));
    assert_eq!(chosen("value=MAG"), (5.0, Some(6.0), true));
    assert_eq!(chosen("value=trend"), (4.0, None, false));
    assert_eq!(chosen("value=3, error=5"), (4.0, Some(6.0), false));
    assert_eq!(chosen("error=none"), (2.0, None, false));
    assert_eq!(curve("1 2 3\n", "value=2").error, None);
}

#[test]
fn unusable_rows_are_dropped_and_counted() {
    let rows = "t,y,dy\n1,,1\nnan,1,1\n3,inf,1\n4,1,0\n5,1,-1\n6,1,NA\n7,8,9\n";
    let curve = curve(rows, "");
    assert_eq!((curve.time, curve.dropped.unusable), (vec![7.0], 6));
}

#[test]
fn a_blank_error_column_means_no_errors() {
    let file = read("time,flux,flux_err\n1,2,\n2,3,0\n3,4,nan\n", "").unwrap();
    assert_eq!(
        (file.curves[0].time.len(), &file.curves[0].error),
        (3, &None)
    );
    assert!(file.notes[1].contains("no errors"));
}

#[test]
fn ids_stay_text_and_keep_their_order() {
    let rows = "id,time,mag\n007,1,2\nTIC 7,2,3\n007,3,4\n7,4,nan\n";
    let curves = read(rows, "").unwrap().curves;
    let found: Vec<_> = curves.iter().map(|c| (&*c.id, &*c.time)).collect();
    assert_eq!(
        found,
        [("007", &[1.0, 3.0][..]), ("TIC 7", &[2.0]), ("7", &[])]
    );
    assert_eq!(curves[2].dropped.unusable, 1);
    assert_eq!(curve(rows, "id=none").time.len(), 3);
    assert_eq!(curve("243, 1.5, 2\n243, 2.5, 3", "id=0").value, [2.0, 3.0]);
}

#[test]
fn units_tell_magnitudes() {
    let ecsv = "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: value, unit: mag, datatype: float64}\n\
                time value\n1.0 2.0\n2.0 \"\"\n";
    let from_ecsv = curve(ecsv, "");
    assert!(from_ecsv.magnitudes);
    assert_eq!(from_ecsv.dropped.unusable, 1);
    let milli = curve("time,value (mmag),err\n1,500,250\n", "");
    assert_eq!((milli.value, milli.error), (vec![0.5], Some(vec![0.25])));
}

#[test]
fn iso_dates_become_modified_julian_dates() {
    let rows = "time,flux\n1858-11-17,1\n2000-01-01T12:00:00Z,1\n2024-03-01 08:00+02:00,1\n";
    assert_eq!(curve(rows, "").time, [0.0, 51544.5, 60370.25]);
}

#[test]
fn exported_quality_flags_apply_when_the_mission_shows() {
    let export = |column| format!("time,flux,quality,{column}\n1,2,256,256\n2,3,16,16\n");
    assert_eq!(curve(export("pdcsap_flux"), "").time, [1.0]);
    assert_eq!(curve(export("sap_quality"), "").time, [2.0]);
    assert_refused(read(export("other"), ""), "--keep-flagged");
}

#[test]
fn a_last_number_that_may_be_cut_is_noted() {
    let file = read("1.5,0.9991\n2.5,0.9", "").unwrap();
    assert!(file.notes[1].contains("truncated"));
}
