//! `scicube match` as a script sees it.

use crate::support::*;
use scicube::testing::data;
use std::fs;
use tempfile::tempdir;

const PAIR: &str = "mass1,mass2,spin1z,spin2z\n30,20,0.1,0\n29,21,0,0.3\n";

#[test]
fn arrays_are_whitened_unless_there_is_noise() {
    let [first, second] =
        ["a", "b_short"].map(|name| test_data(&format!("match/whitened_pairs/{name}.npy")));
    let object = json("match pairs --delta-f 0.125", &[&first, &second]);
    assert_near(number(&object["match"][0][0]), 0.992_490_5, 1e-7);
    assert_near(number(&object["delay"][0][0]), 2.135_55e-4, 1e-8);
    assert_refused("match pairs", &[&first, &second], "give --delta-f");
}

#[test]
fn series_of_unequal_lengths_are_padded() {
    let folder = tempdir().unwrap();
    let [first, second] = [(301, 0.5), (450, 0.6234)].map(|(len, centre)| {
        let rows = (0..len)
            .map(|sample| f64::from(sample) / 256.0)
            .map(|time| {
                format!(
                    "{time},{:e}\n",
                    1e-21
                        * (-400.0 * (time - centre).powi(2)).exp()
                        * (300.0 * (time - centre)).sin()
                )
            });
        file(
            &folder,
            &format!("{len}.csv"),
            &("time,strain\n".to_owned() + &rows.collect::<String>()),
        )
    });
    let object = json("match pairs --precision f32", &[&first, &second]);
    assert_near(number(&object["match"][0][0]), 1.0, 1e-6);
    assert_near(number(&object["delay"][0][0]), 0.1234, 1e-5);
    assert_refused("match pairs --delta-f 0.3", &[&first, &second], "unequal");
}

#[test]
fn a_placement_goes_on_after_a_stop_and_its_bank_verifies() {
    let folder = tempdir().unwrap();
    let [whole, parts, listed, plot] =
        ["whole.hdf", "parts.hdf", "bank.csv", "plot.svg"].map(|name| folder.path().join(name));
    let line = "match place --precision f32 --f-low 30 --mass1 15,25 --mass2 15,25 --spin -0.5,0.5 --minimal-match 0.97 --convergence-threshold 50 --seed 3";
    let want = json(
        &format!("{line} --plot {} --out", plot.display()),
        &[&whole],
    );
    assert_eq!(
        json(&format!("{line} --max-proposals 10 --out"), &[&parts])["converged"],
        false
    );
    assert_refused(
        &format!("{line} --resume --f-high 512 --out"),
        &[&parts],
        "another band",
    );
    for (old, new, setting) in [
        ("f32", "f64", "another precision"),
        (
            "threshold 50",
            "threshold 9",
            "another convergence threshold",
        ),
    ] {
        assert_refused(
            &format!("{} --resume --out", line.replace(old, new)),
            &[&parts],
            setting,
        );
    }
    assert_refused(&format!("{line} --out"), &[&parts], "--resume");
    assert_eq!(json(&format!("{line} --resume --out"), &[&parts]), want);
    assert!(!folder.path().join("parts.hdf.partial").exists());
    let seeded = json(
        &format!("{line} --seed-bank {} --out", whole.display()),
        &[&listed],
    );
    // Its few holes may be filled.
    assert!((0.0..12.0).contains(&(number(&seeded["templates"]) - number(&want["templates"]))));

    let fits = json(
        &format!(
            "match verify --precision f32 --f-low 30 --plot {} --bank {} --signals",
            plot.display(),
            parts.display()
        ),
        &[&listed],
    );
    assert_eq!(
        numbers(&fits["template"])[..number(&want["templates"]) as usize],
        Vec::from_iter((0..number(&want["templates"]) as u32).map(f64::from))
    );
    assert!(fs::read_to_string(plot).unwrap().contains("fitting factor"));

    let bytes = fs::read(&whole).unwrap();
    for len in [100, bytes.len() / 2, bytes.len() - 9] {
        fs::write(&parts, &bytes[..len]).unwrap();
        assert_refused(
            "match pairs",
            &[&parts, &whole],
            "parts.hdf: the HDF5 file is truncated",
        );
    }
}

#[test]
fn a_partial_placement_of_format_one_opens() {
    for (flag, said) in [
        ("--no-nudge", "after 256 proposals"),
        ("", "another method: all of it is redone"),
    ] {
        let folder = tempdir().unwrap();
        let [bank, anew] = ["bank.csv", "anew.csv"].map(|name| folder.path().join(name));
        fs::copy(
            test_data("match/format-1.partial"),
            bank.with_added_extension("partial"),
        )
        .unwrap();
        let line = format!(
            "match place --resume {flag} --mass1 30,40 --convergence-threshold 100 --psd-file {} --out",
            file(&folder, "flat.txt", "10 1e-46\n2000 1e-46\n").display()
        );
        let notes = String::from_utf8(scicube(&line, &[&bank]).stderr).unwrap();
        assert!(notes.contains(said), "{notes}");
        json(&line, &[&anew]);
        assert_eq!(fs::read(bank).unwrap(), fs::read(anew).unwrap());
    }
}

#[test]
fn noise_in_xml_equals_its_table() {
    let folder = tempdir().unwrap();
    let series = |name: &str, stream: &str| {
        format!(
            r#"<LIGO_LW Name="REAL8FrequencySeries"><Param Name="f0:param">10</Param><Array Name="psd:array"><Stream Delimiter=" ">{stream}</Stream></Array><Param Name="instrument:param">{name}</Param></LIGO_LW>"#
        )
    };
    let xml = file(
        &folder,
        "psd.xml",
        &format!(
            "<LIGO_LW>{}{}</LIGO_LW>",
            series("H1", "0 1e-46 2000 1e-46"),
            series("L1", "\n\t0 1e-44 \n\t2000 1e-47\n")
        ),
    );
    let pair = file(&folder, "pair.csv", PAIR);
    let table = file(&folder, "psd.txt", "0 0\n5 0\n10 1e-44\n2010 1e-47\n");
    assert_eq!(
        json(
            "match pairs --instrument L1 --psd-file",
            &[&xml, &pair, &pair]
        ),
        json("match pairs --psd-file", &[&table, &pair, &pair])
    );
    assert_refused("match pairs --psd-file", &[&xml, &pair, &pair], "H1, L1");
    assert_refused(
        "match pairs --asd-file",
        &[&table, &pair, &pair],
        "psd.txt: row 3, counting from 0: 1.0e-47 is the size of a PSD",
    );
    assert_refused(
        "match pairs --f-low 7 --psd-file",
        &[&table, &pair, &pair],
        "psd.txt: the band starts at 7 Hz",
    );
}

#[test]
fn bad_rows_are_named() {
    let folder = tempdir().unwrap();
    let pair = file(&folder, "pair.csv", PAIR);
    let xml = |stream: &str| {
        format!(
            r#"<LIGO_LW><Table Name="sngl_inspiral:table"><Column Name="mass1"/><Column Name="mass2"/><Column Name="ifo"/><Stream Delimiter=",">{stream}"#
        )
    };
    for (text, cause) in [
        (
            PAIR.replace("29,", "-29,"),
            "bad: row 1, counting from 0: a mass of -29",
        ),
        (
            PAIR.replace("0.3", "1.3"),
            "bad: row 1, counting from 0: a spin of 1.3",
        ),
        (
            PAIR.replace("spin2z", "spin2x"),
            "bad: row 1, counting from 0: spin2x",
        ),
        (
            "mass1,mass2,approximant\n9,9,TaylorF2\n9,9,SEOBNRv4\n".to_owned(),
            "bad: row 1, counting from 0: the model `SEOBNRv4`",
        ),
        (
            "mass1,mass2,approximant\n900,900,TaylorF2\n".to_owned(),
            "bad: row 0, counting from 0: TaylorF2",
        ),
        (
            "f,re,im\n1,1,0\n2,1,0\n3.5,1,0\n".to_owned(),
            "bad: row 2, counting from 0: the frequency steps are unequal",
        ),
        (xml("9,9,\"H1,L1\",\n9,"), "bad: the XML is truncated"),
        (
            xml("9,9,\"H1,L1\",\n9,9</Stream></Table></LIGO_LW>"),
            "its row 1",
        ),
    ] {
        assert_refused("match pairs", &[&pair, &file(&folder, "bad", &text)], cause);
    }
    assert_refused(
        "match pairs --delta-f 1e-9",
        &[&pair, &pair],
        "number of frequencies",
    );
    assert_refused(
        "match pairs --sample-rate -1",
        &[&pair, &pair],
        "--sample-rate",
    );
    assert_refused(
        "match place --mass1 20,22 --mass2 20,22 --spin 0,0 --convergence-threshold 1e9 --out",
        &[&folder.path().join("bank.hdf")],
        "past the limit",
    );
}

#[test]
fn real_files() {
    let Some(folder) = data("data/match") else {
        return;
    };
    let scratch = tempdir().unwrap();
    let one = folder.join("H1L1-GW150914_BANK-1126051217-3331800.xml");
    let line = format!(
        "match snr --plot {} --bank",
        scratch.path().join("snr.png").display()
    );
    let [hanford, livingston] = ["H-H1", "L-L1"].map(|name| {
        json(
            &line,
            &[
                &one,
                &folder.join(format!("{name}_LOSC_4_V2-1126259446-32.hdf5")),
            ],
        )["best"]
            .take()
    });
    assert_near(number(&hanford["snr"]), 18.758_677, 0.01);
    assert_near(
        number(&hanford["time"]) - number(&livingston["time"]),
        0.0068,
        1e-4,
    );
    for (bank, templates, noise) in [
        (
            "SMALLER_BANK_FOR_GW150914.hdf",
            255,
            "--psd-file {}/AdV_psd.txt",
        ),
        (
            "H1L1-BIG_TEST_BANK-1129383017-1371600.hdf",
            12454,
            "--asd-file {}/LIGO-T1800545-v1-aLIGO_140Mpc.txt.gz",
        ),
    ] {
        let line = format!(
            "match verify --precision f32 --f-low 30 --delta-f 0.25 {} --signals {} --bank",
            noise.replace("{}", &folder.to_string_lossy()),
            one.display()
        );
        let [screened, exact] = [line.clone(), line.replace("--bank", "--exhaustive --bank")]
            .map(|line| json(&line, &[&folder.join(bank)]));
        assert_eq!(screened["templates"], templates);
        assert_near(
            number(&screened["fitting_factor"][0]),
            number(&exact["fitting_factor"][0]),
            1e-5,
        );
    }
    let template = folder.join("GW150914_4_template.hdf5");
    let own = file(
        &scratch,
        "own.csv",
        "m1,m2,chi1,chi2\n41.743,29.237,0.355,-0.769\n",
    );
    let object = json(
        "match pairs --precision f32 --f-low 20 --f-high 1024 --asd-file",
        &[&folder.join("aLIGO_O4_high_asd.txt"), &own, &template],
    );
    assert!(
        numbers(&object["match"][0])
            .iter()
            .all(|&value| value > 0.98),
        "{object}"
    );
}
