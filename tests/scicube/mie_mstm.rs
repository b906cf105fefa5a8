//! MSTM's jobs, with the answers of MSTM 4.0, which has five digits. Its efficiencies are the host's index times ours.

use crate::support::*;
use scicube::formats::{Source, hdf5};
use serde_json::Value;
use std::fs;
use std::process::{Command, Stdio};
use tempfile::tempdir;

const PRECISIONS: [&str; 2] = ["--precision f64", "--precision f32"];

fn results(line: &str) -> Value {
    json(&untidy("mie", &format!("mie {line}")), &[])["results"].take()
}

fn notes(line: &str) -> String {
    String::from_utf8(scicube(&untidy("mie", &format!("mie {line}")), &[]).stderr).unwrap()
}

#[test]
fn nested_large_and_unequal_spheres() {
    for precision in PRECISIONS {
        for (name, host, [q_ext, q_abs]) in [
            ("soot_coated9", 1.0, [0.61402, 0.22085]),
            ("shell_dimer", 1.33, [1.8681, 1.4009]),
            ("big_pair", 1.0, [2.9701, 0.15610]),
            ("dusty", 1.0, [2.8622, 0.063004]),
        ] {
            let result = &results(&format!("run @{name}.inp {precision}"))[0];
            assert_close(host * number(&result["q_ext"]), q_ext, 1e-4);
            assert_near(host * number(&result["q_abs"]), q_abs, 1e-4 * q_ext);
        }
    }
    let orders = numbers(&results("run @dusty.inp")[0]["order_per_sphere"]);
    assert!(orders[0] > 13.0 && orders[1..].iter().all(|&order| order < 6.0));
}

#[test]
fn a_loose_solution_epsilon_still_gives_mstms_answer() {
    let folder = tempdir().unwrap();
    let given = fs::read_to_string(test_data("untidy/mie/soot_coated9.inp")).unwrap();
    let loose = given.replace("end_of_options", "solution_epsilon\n1.d-2\nend_of_options");
    let result = &json("mie run", &[&file(&folder, "loose.inp", &loose)])["results"][0];
    assert!(number(&result["residual"]) > 1e-5);
    assert_close(number(&result["q_ext"]), 0.61402, 1.2e-4);
}

#[test]
fn a_gaussian_beam_on_a_slab() {
    for precision in PRECISIONS {
        let beam = &results(&format!("run @slab_small.inp {precision}"))[0]["beam"];
        for (key, want) in [
            ("extinction", 0.53099),
            ("absorbed", 0.021427),
            ("scattered_back", 0.049137),
            ("scattered_forward", 0.46043),
        ] {
            assert_close(number(&beam["paraxial"][key]), want, 1e-4);
        }
        // Σ (2l + 1)·e^(−2((l + ½)/5)²) is 11.6043, where the paraxial beam has 12.5.
        assert_close(number(&beam["reflected"]), 0.049137 * 12.5 / 11.6043, 1e-4);
    }
}

#[test]
fn close_gold_spheres_get_the_order_that_they_need() {
    let folder = tempdir().unwrap();
    let (origin, out) = (
        file(&folder, "origin.txt", "0 0 0\n"),
        folder.path().join("e.npy"),
    );
    for precision in PRECISIONS {
        for (light, want) in [
            ("@gap03.csv --wavelength 730 --index 0.135,4.32", 2.188),
            ("@gap1.csv --wavelength 660 --index 0.14,3.70", 1.525),
        ] {
            assert_close(
                number(&results(&format!("cluster {light} --host 1.33 {precision}"))[0]["q_ext"]),
                want,
                1e-3,
            );
        }
        let gap = |order: &str| {
            let light = "--wavelength 600 --index 0.248732,3.073983 --host 1.33 --polarization tm";
            results(&format!(
                "cluster @dimer.txt {light} {precision} {order} --points {} --near-field {}",
                origin.display(),
                out.display()
            ));
            complex_array(&out).1[0].norm_sqr()
        };
        assert_close(gap("--lmax 30"), 23669.0, 1e-4);
        assert_close(gap(""), gap("--lmax 60"), 2e-4);
    }
}

#[test]
fn gold_spheres_that_touch_never_converge_and_say_so() {
    let folder = tempdir().unwrap();
    let spheres = file(&folder, "pair.txt", "-20 0 0 20\n20 0 0 20\n");
    let output = scicube(
        "mie cluster --json --no-report --wavelength 730 --index 0.135,4.32 --host 1.33 --polarization tm --tolerance 1e-4",
        &[&spheres],
    );
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--order-tolerance"));
    let result = serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0].take();
    assert!(
        result["converged"] == false
            && result["q_ext"].is_null()
            && number(&result["order_change"]) > 1e-3
    );
}

/// The numbers are from an integral of the stress tensor.
#[test]
fn two_spheres_draw_each_other_in() {
    let folder = tempdir().unwrap();
    let spheres = file(&folder, "pair.txt", "1.5 0 0 1\n-1.5 0 0 1\n");
    for precision in PRECISIONS {
        let line = format!(
            "mie cluster --wavelength 6.283185307 --index 1.6,0.01 --polarization tm --lmax 8 --forces {precision}"
        );
        let force = numbers(&json(&line, &[&spheres])["results"][0]["force_per_sphere"][0]);
        force
            .iter()
            .zip([-0.25609, 0.0, 1.02411])
            .for_each(|(got, want)| assert_near(*got, want, 2e-5));
    }
}

/// MSTM's own default order leaves errors of up to 3·10⁻⁴ in these.
#[test]
fn keywords_as_users_have_them() {
    for (line, want) in [
        ("@m_method.inp", 5.8060),
        ("@m_focal.inp", 5.8060),
        ("@m_sinb.inp", 5.0157),
        ("@m_mixed.inp", 4.0611),
        ("@m_host60.inp --direction 29.3133,0", 3.8549 / 1.33),
    ] {
        assert_close(
            number(&results(&format!("run {line}"))[0]["q_ext"]),
            want,
            4e-4,
        );
    }
    assert!(notes("run @m_host60.inp").contains("MSTM bends the light, to 29.3133°"));
    assert!(notes("run @m_bare.inp").contains("MSTM ignores it"));
}

#[test]
fn loops_and_new_runs() {
    assert_close(
        number(&results("run @two_runs.inp")[1]["q_ext"]),
        1.9415,
        1e-4,
    );
    let runs = results("run @loops.inp");
    for (run, want) in [0.072960, 0.076059, 0.38324, 0.40743, 0.85909, 0.88200]
        .into_iter()
        .enumerate()
    {
        assert_close(
            number(&runs[run]["beam"]["paraxial"]["extinction"]) / 1.2,
            want,
            1e-4,
        );
    }
    assert_close(1.2 * number(&runs[7]["q_ext"]), 3.4529, 1e-4);
    assert_eq!(
        runs[3]["varied"],
        serde_json::json!({ "length_scale_factor": 1.5, "z_shift": -0.9 })
    );
    assert_eq!(runs.as_array().unwrap().len(), 8);
}

const PAIR: &str =
    "sphere_data\n0,0,0,1,(1.5,0.1)\n0,0,3,1,(1.5,0.1)\nend_of_sphere_data\nshifted_sphere\n2\n";

#[test]
fn a_bad_run_leaves_the_others_and_a_bad_loop_is_refused() {
    let folder = tempdir().unwrap();
    let sweep = |range: &str| {
        file(
            &folder,
            "sweep.inp",
            &format!("{PAIR}loop_variable\nz_shift\n{range}\n"),
        )
    };
    let output = scicube("mie run --json", &[&sweep("-2,1,1.5")]);
    let runs = serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"].take();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        runs[0]["status"]
            .as_str()
            .unwrap()
            .contains("spheres 0 and 1")
            && runs[2]["status"] == "ok"
    );
    assert_refused("mie run", &[&sweep("-2,-1.5,0.5")], "spheres 0 and 1");
    for range in ["0,1,0", "0,1,-1", "0,1,1e-9", "1,1,0"] {
        assert_refused("mie run", &[&sweep(range)], "the loop's step");
    }
    assert_refused("mie run", &[&sweep("0,1")], "line 9: a loop needs");
}

#[test]
fn shards_and_a_resumed_sweep_give_the_whole() {
    let folder = tempdir().unwrap();
    let sweep = file(
        &folder,
        "sweep.inp",
        &format!("{PAIR}loop_variable\nz_shift\n0,2,0.02\n"),
    );
    let spheres = file(&folder, "pair.txt", "0 0 0 50\n120 0 0 60\n");
    let out = folder.path().join("out.csv");
    for (line, input) in [
        ("mie cluster --wavelength 300:900:5 --index 2,0.1", &spheres),
        ("mie run", &sweep),
    ] {
        let table = |flags: &str| {
            json(&format!("{line} {flags} --out"), &[&out, input]);
            fs::read_to_string(&out).unwrap()
        };
        let parts = [0, 1, 2].map(|part| table(&format!("--shard {part}/3")));
        let whole = table("");
        assert!(
            whole
                .lines()
                .skip(1)
                .eq(parts.iter().flat_map(|part| part.lines().skip(1))),
            "{line}"
        );
    }
    let (whole, partial) = (
        fs::read_to_string(&out).unwrap(),
        out.with_added_extension("partial"),
    );
    fs::remove_file(&out).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_scicube"));
    let mut child = command
        .args(["mie", "run", "--out"])
        .args([&out, &sweep])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !partial.metadata().is_ok_and(|own| own.len() > 100_000) {
        assert!(
            child.try_wait().unwrap().is_none(),
            "it ended before it was stopped"
        );
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_refused(
        "mie run --resume --lmax 4 --out",
        &[&out, &sweep],
        "out.csv.partial",
    );
    let output = scicube("mie run --resume --out", &[&out, &sweep]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("going on from"));
    assert_eq!(fs::read_to_string(&out).unwrap(), whole);
    assert!(!partial.exists());
}

/// The entries are those of treams 0.4.7's own cluster, about the same origin.
#[test]
fn a_t_matrix_is_written_as_treams_has_it() {
    let folder = tempdir().unwrap();
    let spheres = file(
        &folder,
        "three.txt",
        "100 0 20 70\n-60 90 0 50\n0 -80 130 80\n",
    );
    let (matrix, coefficients) = (
        folder.path().join("three.tmat.h5"),
        folder.path().join("f.npy"),
    );
    let line = "mie cluster --wavelength 500,700 --index 1.7,0.05 --host 1.2 --lmax 5 --tmatrix";
    json(
        &format!("{line} {} --coefficients", matrix.display()),
        &[&coefficients, &spheres],
    );
    assert_eq!(complex_array(&coefficients).0, [4, 3, 2, 35]);
    let read = |file: &hdf5::File| {
        Ok((
            file.shape("tmatrix")?,
            file.bytes("tmatrix")?,
            file.numbers("modes/m")?,
        ))
    };
    let (shape, bytes, m) = hdf5::with_file(&mut Source::open(&matrix).unwrap(), read).unwrap();
    assert_eq!(
        (&shape[..], &m[..4]),
        (&[2, 240, 240][..], &[-1.0, -1.0, 0.0, 0.0][..])
    );
    for (row, column, want) in [
        (0, 0, [-0.09093886, 0.23144895]),
        (4, 2, [0.00506570, 0.03256924]),
        (5, 12, [0.00591904, 0.00371687]),
        (14, 1, [-0.00024128, 0.00015236]),
    ] {
        let parts = bytes[16 * (240 * row + column)..]
            .as_chunks()
            .0
            .iter()
            .map(|&part| f64::from_le_bytes(part));
        parts
            .zip(want)
            .for_each(|(got, want)| assert_near(got, want, 1e-7));
    }
}

#[test]
fn a_field_map_names_its_colours() {
    let folder = tempdir().unwrap();
    let plot = folder.path().join("map.svg");
    for (name, label) in [
        ("soot_coated9", ">|E|/|E₀|<"),
        ("shell_dimer", ">log₁₀ |E|/|E₀|<"),
    ] {
        results(&format!(
            "run @{name}.inp --polarization tm --plane y=0 --resolution 41 --plot {}",
            plot.display()
        ));
        assert!(fs::read_to_string(&plot).unwrap().contains(label), "{name}");
    }
}
