//! Users' files, with no flags. The right values are those put in, or the peers' (see `tests/data/README.md`).

use crate::support::{
    assert_close, assert_near, assert_refused, file, json, number, numbers, scicube, test_data,
    untidy,
};
use scicube::formats::light_curve;
use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::tempdir;

fn run(folder: &str, line: &str) -> Value {
    json(&untidy(folder, line), &[])
}

fn star(line: &str) -> Value {
    run("light_curves", line)["objects"][0].take()
}

fn curve(name: &str) -> light_curve::LightCurve {
    let path = untidy("light_curves", &format!("@{name}"));
    light_curve::read(path.as_ref(), &Default::default())
        .unwrap()
        .curves
        .remove(0)
}

#[test]
fn transits_are_found_whatever_the_file_says_of_them() {
    for (input, period, snr, depth) in [
        ("@mag_flow.ecsv", 3.1001, 73.0, 0.0092),
        ("@mag_block.ecsv", 3.1001, 73.0, 0.0092),
        ("@mag_ab.ecsv", 3.1001, 73.0, 0.0092),
        ("@mmag_block.ecsv", 3.1001, 73.0, 0.0092),
        ("@tglc.csv", 3.3, 12.0, 0.002),
        ("@quality.csv", 3.3, 31.0, 0.002),
        ("@hours.csv", 3.3, 31.0, 0.002),
        ("@mags.txt", 3.3, 21.0, 0.0092),
        ("@twoband.csv --max-period 10", 1.73, 23.0, 0.03),
        ("@join_jd.csv @join_mjd.csv --join", 3.3, 21.6, 0.00098),
        ("@small_offset.csv", 3.217, 32.0, 20.0),
    ] {
        println!("{input}");
        let found = &star(&format!("bls search {input}"))["candidates"][0];
        assert_near(number(&found["period"]), period, 0.002);
        assert_close(number(&found["snr"]), snr, 0.1);
        assert_close(number(&found["depth"]), depth, 0.1);
    }
    let best = &run(
        "light_curves",
        "bls spectrum @twoband.csv --durations 0.08 --max-period 10",
    )["best"];
    assert_near(number(&best["period"]), 1.73, 0.002);
}

#[test]
fn flagged_and_masked_rows_make_no_planet() {
    for name in ["masked.ecsv", "cdips.fits", "pathos.fits", "eleanor.fits"] {
        let found = star(&format!("bls search @{name} --min-period 2 --max-period 4"));
        assert_eq!(found["dropped_rows"], 36, "{name}");
        assert!(number(&found["candidates"][0]["snr"]) < 6.0, "{name}");
    }
}

#[test]
fn a_depth_of_more_than_the_whole_flux_is_in_the_files_unit() {
    let folder = tempdir().unwrap();
    let mut star = crate::support::quiet_star(1);
    star = crate::support::with_transits(star, 4.1, 2001.0, 0.02);
    let rows = star
        .time
        .iter()
        .zip(&star.flux)
        .map(|(time, flux)| format!("{time},{}\n", flux - 988.0));
    let path = file(
        &folder,
        "difference.csv",
        &format!("time,flux\n{}", String::from_iter(rows)),
    );
    let found = &json("bls search", &[&path])["objects"][0];
    assert_eq!(found["relative_depths"], false);
    assert_close(number(&found["candidates"][0]["depth"]), 20.0, 0.05);
}

#[test]
fn pipelines_are_read_as_lightkurve_reads_them() {
    for (name, rows, origin) in [
        ("k2sff.fits", 1300, Some(2_454_833.0)),
        ("tasoc.fits", 1300, Some(2_457_000.0)),
        ("barytime.csv", 1296, None),
        ("two_hdus.fits", 2600, None),
        ("timeseries.fits", 1300, Some(0.0)),
        ("latin.npy", 20, None),
        ("titles.npy", 1300, None),
        ("py2.npy", 1300, None),
    ] {
        let curve = curve(name);
        assert_eq!(
            (curve.time.len(), curve.time_origin),
            (rows, origin),
            "{name}"
        );
    }
    assert_close(curve("k2sff.fits").value[0], 0.9995632480676901, 1e-15);
    assert_close(curve("tasoc.fits").value[0], -621.8512755693712, 1e-15);
    assert_eq!(curve("barytime.csv").error.unwrap()[0], 0.001);
    assert_eq!(curve("timeseries.fits").time[0], 2_458_400.0);
    assert_close(curve("eleanor.fits").error.unwrap()[0], 0.5, 0.01);
    assert_close(curve("mmag_block.ecsv").error.unwrap()[0], 0.001, 1e-12);
    assert!(
        curve("continue.fits")
            .id
            .ends_with("A a very long name of a star, part two")
    );
}

#[test]
fn periods_are_found_whatever_the_file_says_of_them() {
    for (input, periods, dropped) in [
        ("@gaia_rejected.csv --min-period .2", &[0.5731][..], 3),
        ("@gaia_wide.csv --min-period .2", &[0.5731], 0),
        ("@limits_gt.csv --min-period .2", &[0.58317], 28),
        ("@placeholder.txt --min-period .1", &[0.61237], 2),
        ("@one_period.vot --min-period .1", &[0.61237], 0),
        ("@one_period.tbl --min-period .1", &[0.61237], 0),
        (
            "@rubin.parquet --min-period .1",
            &[0.5531, 0.3127, 3.917],
            0,
        ),
        (
            "@ztf_lists.parquet --min-period .1",
            &[0.5531, 0.3127, 3.917],
            0,
        ),
    ] {
        println!("{input}");
        let found = run("light_curves", &format!("lsp {input}"))["objects"].take();
        assert_eq!(found.as_array().unwrap().len(), periods.len());
        for (place, &period) in periods.iter().enumerate() {
            assert_close(number(&found[place]["peaks"][0]["period"]), period, 4e-4);
        }
        assert_eq!(found[0]["dropped_rows"], dropped);
    }
    assert_near(
        number(&star("lsp @qlp.fits --min-period 1")["peaks"][0]["period"]),
        5.0,
        0.15,
    );
    assert_near(
        number(&star("lsp @hours.csv --min-period 2")["peaks"][0]["period"]),
        3.3,
        0.05,
    );
    assert_eq!(
        star("lsp @gaia_wide.csv")["fit"]["waves"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn every_star_keeps_an_id_of_its_own() {
    let ids = |found: Value| {
        Vec::from_iter(
            found["objects"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["id"].clone()),
        )
    };
    assert_eq!(
        ids(run("light_curves", "lsp @hash_id.csv")),
        ["A1", "#2", "B3"]
    );
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let paths = folders
        .each_ref()
        .map(|folder| file(folder, "lc.csv", "1 1\n2.1 3\n3.3 2\n4 5\n5.6 1\n"));
    assert_eq!(
        ids(json("lsp", &[&paths[0], &paths[1]])),
        paths.map(|path| json!(path))
    );
}

#[test]
fn curves_of_an_unknown_origin_are_not_joined_across_a_century() {
    let folder = tempdir().unwrap();
    let other = file(&folder, "other.csv", "time,flux\n1400,1\n1401,1.1\n");
    assert_refused(
        &untidy("light_curves", "bls search --join @join_mjd.csv"),
        &[&other],
        "other.csv does not say",
    );
}

#[test]
fn matches_use_all_that_a_row_says() {
    const P: &str = "--f-low 30 --delta-f 0.125 --psd-file @psd.txt";
    let asd = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/algorithms/match/data/aligo_o4_asd.csv"
    );
    for (input, want, tolerance) in [
        (format!("@one.csv @inj_static_spin.hdf {P}"), 0.2548, 1e-4),
        (format!("@one.csv @inj_static_mass.hdf {P}"), 1.0, 1e-9),
        (format!("@bank_ffinal.hdf @one.csv {P}"), 0.85, 1e-3),
        (
            "@one.csv @inj_static_spin.hdf --f-low 30 --psd-file @psd_pycbc.xml".into(),
            0.2548,
            5e-4,
        ),
        (
            "@f_final.csv @bns.csv --f-low 40 --f-high 1024".into(),
            0.7273,
            1e-4,
        ),
        // The waveform goes on to 1570 Hz.
        ("@f_final.csv @bns.csv --f-low 40".into(), 0.7259, 1e-4),
        (
            format!("@burst.npy @light.csv --sample-rate 2048 --asd-file {asd}"),
            0.1277,
            1e-4,
        ),
        ("@ts_a.npy @ts_b.npy".into(), 0.9958, 1e-4),
        ("@chi.csv @nospin.csv".into(), 0.198, 1e-3),
        ("@bilby_spins.csv @nospin.csv".into(), 0.206, 1e-3),
        (
            "@chi_eff.csv @nospin.csv --skip-columns chi_eff".into(),
            1.0,
            1e-9,
        ),
        (
            "@lambda_tilde.csv @no_tides.csv --f-low 30 --f-high 1024 --psd-file @psd_fit.txt"
                .into(),
            0.98273,
            1e-5,
        ),
        ("@lambda_noise.csv @lambda_noise.csv".into(), 1.0, 1e-9),
        ("@mixed_tides.csv @bbh.csv".into(), 1.0, 1e-9),
        (
            "@et_a.csv @et_b.csv --psd-file @et_psd.txt".into(),
            0.4829,
            1e-4,
        ),
        ("@tides_a.csv @tides_b.csv".into(), 1.0 - 0.0036, 5e-5),
        (
            "@nospin.csv @named.csv --signal-approximant IMRPhenomD".into(),
            1.0,
            1e-9,
        ),
        (
            "@named.csv @nospin.csv --template-approximant IMRPhenomD".into(),
            1.0,
            1e-9,
        ),
    ] {
        println!("{input}");
        assert_near(
            number(&run("match", &format!("match pairs {input}"))["match"][0][0]),
            want,
            tolerance,
        );
    }
    let verify = |signals| format!("match verify --bank @nospin_bank.csv --signals @{signals}");
    for (got, want) in numbers(&run("match", &verify("static_args.hdf"))["fitting_factor"])
        .into_iter()
        .zip([0.199, 0.225])
    {
        assert_near(got, want, 1e-3);
    }
    assert_near(
        number(&run("match", &verify("distance.csv"))["sigma"][1]),
        49.3,
        0.05,
    );
    for (signals, cause) in [
        (
            "static_precessing.hdf --signal-approximant IMRPhenomD",
            "spin1x",
        ),
        ("chi_eff.csv", "--skip-columns chi_eff"),
        ("named.csv", "--signal-approximant"),
    ] {
        assert_refused(&untidy("match", &verify(signals)), &[], cause);
    }
}

#[test]
fn the_nearest_signal_does_not_outweigh_the_others() {
    let folder = tempdir().unwrap();
    let [near, far] = [1, 900].map(|distance| {
        let signals = file(
            &folder,
            "signals.csv",
            &format!("mass1,mass2,distance\n20,10,{distance}\n27,20,500\n"),
        );
        let found = json(
            &untidy("match", "match verify --bank @nospin_bank.csv --signals"),
            &[&signals],
        );
        number(&found["effective_fitting_factor"])
    });
    assert!(near < 0.9);
    assert_close(near, far, 1e-12);
}

#[test]
fn surveys_tell_their_sensors_and_what_was_not_heard() {
    let results = |line: &str| {
        run("ot", &format!("ot locate {line}"))["results"]
            .as_array()
            .unwrap()
            .clone()
    };
    assert_eq!(
        results("--survey @numbered_survey.csv --readings @numbered_readings.csv").len(),
        5
    );
    let [found, given] = ["", " --missing 100"].map(|flag| {
        run(
            "ot",
            &format!("ot select --survey @survey_100.csv --budget 4{flag}"),
        )
    });
    assert_eq!(found, given);
    assert_near(
        number(&run("ot", "ot select --survey @survey_scan.csv --budget 2")["accuracy"]),
        0.229,
        0.01,
    );
    for (survey, readings) in [("100", "100"), ("blank", "blank"), ("blank", "100")] {
        let fixes = results(&format!(
            "--survey @survey_{survey}.csv --readings @test_{readings}.csv"
        ));
        let table =
            scicube::formats::Table::open(untidy("ot", &format!("@test_{readings}.csv"))).unwrap();
        let right = fixes
            .iter()
            .zip(table.texts("location").unwrap())
            .filter(|own| own.0["label"] == own.1);
        assert_near(right.count() as f64 / fixes.len() as f64, 0.74, 0.02);
    }
}

#[test]
fn spheres_and_materials_keep_their_absorption() {
    let result = |line, key| number(&run("mie", line)["results"][0][key]);
    assert_near(
        result("mie cluster @kappa.csv --wavelength 550 --lmax 4", "c_abs"),
        647.6,
        0.05,
    );
    assert_near(
        result(
            "mie cluster @one.csv --wavelength 700 --material @m_eps.csv",
            "q_ext",
        ),
        0.251522,
        1e-6,
    );
    assert_near(
        result(
            "mie cluster @one.csv --wavelength 700 --material @m_ev.csv",
            "q_ext",
        ),
        0.251522,
        1e-6,
    );
    assert_near(result("mie run @eps.inp", "q_ext"), 0.56699, 1e-5);
    let folder = tempdir().unwrap();
    let spheres = file(
        &folder,
        "spheres.csv",
        "x,y,z,r,n,damping\n0,0,0,20,1.75,0.6\n",
    );
    assert_refused(
        "mie cluster --wavelength 550",
        &[&spheres],
        "column damping",
    );
}

/// scicube 0.1 wrote the same `.partial` for each of these inputs as for the plain one.
#[test]
fn a_resume_redoes_what_is_now_read_otherwise() {
    let data = test_data("partial");
    let text = |name| fs::read_to_string(data.join(name)).unwrap();
    let with_column = |text: String, name: &str, cell: &dyn Fn(usize, &str) -> &'static str| {
        let rows = text.lines().enumerate().map(|(row, line)| {
            format!("{line},{}\n", if row == 0 { name } else { cell(row, line) })
        });
        String::from_iter(rows)
    };
    let flag = |row, line: &str| {
        if row % 9 == 0 && line.starts_with("star 1,") {
            "1"
        } else {
            "0"
        }
    };
    let bank = test_data("match/placement/proposals.csv");
    for (name, line, input) in [
        (
            "lsp",
            "lsp --grid 0.05,0.01,90".to_owned(),
            with_column(text("stars.csv"), "quality", &flag),
        ),
        (
            "bls",
            "bls search --max-period 4".to_owned(),
            with_column(text("stars.csv"), "sector", &|row, _| ["1", "2"][row % 2]),
        ),
        (
            "verify",
            format!(
                "match verify --exhaustive --f-low 30 --f-high 128 --bank {} --signals",
                bank.display()
            ),
            with_column(text("signals.csv"), "f_final", &|_, _| "60"),
        ),
    ] {
        let folder = tempdir().unwrap();
        let input = file(&folder, "input.csv", &input);
        let out = folder.path().join("out.csv");
        let line = format!("{line} {} --device cpu --resume --out", input.display());
        json(&line, &[&out]);
        let want = fs::read_to_string(&out).unwrap();
        fs::copy(
            data.join(format!("{name}-format-1.partial")),
            out.with_added_extension("partial"),
        )
        .unwrap();
        let notes = String::from_utf8(scicube(&line, &[&out]).stderr).unwrap();
        assert!(
            notes.contains("redone") && !notes.contains("error:"),
            "{notes}"
        );
        let got = fs::read_to_string(&out).unwrap();
        // What is kept of the first star was computed on another machine.
        let redone = |text: &str| {
            Vec::from_iter(
                text.lines()
                    .filter(|line| name != "lsp" || !line.starts_with("star 0,"))
                    .map(String::from),
            )
        };
        assert_eq!(
            (got.lines().count(), redone(&got)),
            (want.lines().count(), redone(&want)),
            "{name}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn damaged_and_oversized_files_are_refused_in_little_memory() {
    let parquet = fs::read(test_data("files/lists.parquet")).unwrap();
    let replaced =
        |at: usize, new: &[u8]| [&parquet[..at], new, &parquet[at + new.len()..]].concat();
    let votable = |field: &str, data: &str| {
        format!("<VOTABLE><RESOURCE><TABLE><FIELD name='time' {field}/><FIELD name='flux' datatype='double'/><DATA>{data}</DATA></TABLE></RESOURCE></VOTABLE>").into_bytes()
    };
    for (content, cause) in [
        (parquet[..parquet.len() / 2].to_vec(), "truncated"),
        (
            replaced(parquet.len() - 8, &[0xff, 0xff, 0xff, 0x7f]),
            "damaged",
        ),
        // The first page claims 2 GiB.
        (replaced(7, &[0xfe, 0xff, 0xff, 0xff, 0x0f]), "limit"),
        (
            votable("datatype='double' arraysize='99999999999'", ""),
            "limit",
        ),
        (
            votable(
                "datatype='double' arraysize='*'",
                "<BINARY><STREAM encoding='base64'>f////w==</STREAM></BINARY>",
            ),
            "limit",
        ),
        (
            votable(
                "datatype='double'",
                &format!("<TABLEDATA><TR><TD>{}", "1".repeat(17 << 20)),
            ),
            "limit",
        ),
        (
            votable("datatype='double'", &"<A>".repeat(100_000)),
            "limit",
        ),
        (
            votable(
                "datatype='double'",
                "<BINARY><STREAM href='rows.bin'/></BINARY>",
            ),
            "within the file",
        ),
        (
            votable(
                "datatype='double'",
                "<TABLEDATA><TR><TD>1</TD></TR></TABLEDATA>",
            ),
            "2 cells",
        ),
    ] {
        let folder = tempdir().unwrap();
        fs::write(folder.path().join("stars"), content).unwrap();
        let output = Command::new("sh")
            .args([
                "-c",
                "ulimit -d 700000; exec \"$0\" lsp --device cpu --threads 2 \"$1\"",
                env!("CARGO_BIN_EXE_scicube"),
            ])
            .arg(folder.path().join("stars"))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && message.contains(cause),
            "{cause}: {message}"
        );
    }
}
