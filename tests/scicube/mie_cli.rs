//! `scicube mie` as a script sees it.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::path::Path;
use tempfile::tempdir;

const PAIR: &str = "0 0 0 50\n100 20 30 40\n";
const GLASS: &str = "mie cluster --wavelength 500 --index 1.5,0.01 --lmax 3";

fn extinction(line: &str, paths: &[&Path]) -> f64 {
    number(&json(line, paths)["results"][0]["c_ext"])
}

#[test]
fn one_sphere_gives_efficiencies_and_a_phase_function() {
    let table = tempdir().unwrap();
    let table = table.path().join("pattern.csv");
    let object = json(
        "mie sphere --size-parameter 10 --index 1.5,1 --angles 2001 --out",
        &[&table],
    );
    assert_close(number(&object["q_ext"]), 2.417_294, 1e-6);
    assert_close(number(&object["q_sca"]), 1.346_958, 1e-6);
    let mean: f64 = csv_rows(&table)
        .iter()
        .map(|row| row[1] * row[0].to_radians().sin())
        .sum();
    assert_near(mean * std::f64::consts::PI / 4000.0, 1.0, 1e-4);
    assert_refused(
        "mie sphere --size-parameter 1 --index 1.5,-0.1",
        &[],
        "negative k",
    );
    assert_refused(
        "mie sphere --size-parameter 1e9 --index 1.5",
        &[],
        "size parameter",
    );
}

#[test]
fn arrays_have_a_row_for_each_wavelength_and_polarisation() {
    let (folder, case) = (tempdir().unwrap(), test_data("mie/gold_dimer"));
    let (case, out) = (case.display(), folder.path().display());
    let line = format!(
        "mie cluster {case}/spheres.csv --materials {case}/materials.csv --lmax 10 --points {case}/points.csv --directions {case}/directions.csv \
         --near-field {out}/near_e.npy --near-field-h {out}/near_h.npy --far-field {out}/far.npy --stokes {out}/stokes.csv --out {out}/spectra.csv --pattern {out}/pattern.npy --plot {out}/plot.svg"
    );
    let results = json(&line, &[])["results"].take();
    for name in ["near_e.npy", "near_h.npy", "far.npy"] {
        let got = complex_array(&folder.path().join(name));
        let want = complex_array(&test_data("mie/gold_dimer").join(name));
        assert_eq!(got.0, want.0);
        assert_same_array(name, &got.1, &want.1, 1e-6);
    }
    assert_eq!(
        csv_rows(&folder.path().join("spectra.csv"))[8][1],
        number(&results[8]["c_ext"])
    );
    assert_eq!(
        npy_rows(&folder.path().join("pattern.npy"))[181 + 90][2],
        number(&results[1]["pattern"]["phase_function"][90])
    );
    assert!(
        csv_rows(&folder.path().join("stokes.csv"))
            .iter()
            .any(|row| row[7] < 0.9),
        "unpolarised light stays partly so"
    );
    assert!(
        fs::read_to_string(folder.path().join("plot.svg"))
            .unwrap()
            .contains("phase function")
    );
}

#[test]
fn a_plane_is_rows_of_points() {
    let folder = tempdir().unwrap();
    let spheres = file(&folder, "pair.txt", PAIR);
    let point = file(&folder, "point.csv", "z,y,x\n-50,7,100\n");
    let out = folder.path().display();
    json(
        &format!(
            "{GLASS} --polarization te --plane y=7 --extent -200,200,-50,50 --resolution 9 --near-field {out}/plane.npy --plot {out}/map.png"
        ),
        &[&spheres],
    );
    json(
        &format!("{GLASS} --polarization te --near-field {out}/point.npy --points"),
        &[&point, &spheres],
    );
    let (shape, plane) = complex_array(&folder.path().join("plane.npy"));
    assert_eq!(shape, [1, 2, 9, 3]);
    assert_same_array(
        "E",
        &plane[18..21],
        &complex_array(&folder.path().join("point.npy")).1,
        1e-12,
    );
}

#[test]
fn every_layout_of_spheres_gives_one_answer() {
    let folder = tempdir().unwrap();
    let want = extinction(GLASS, &[&file(&folder, "pair.txt", PAIR)]);
    let own_index = "mie cluster --wavelength 500 --lmax 3";
    for (line, text) in [
        (GLASS, "radius;Z;Y;X\r\n50,0;0;0;0\r\n40,0;30;20;100\r\n"),
        (
            GLASS,
            "x (um),y (um),z (um),diameter_nm\n0,0,0,100\n0.1,0.02,0.03,80\n",
        ),
        (
            &format!("{GLASS} --scale 10"),
            "# x y z r\n0 0 0 5.d0 0\n10 2 3 4 0\n",
        ),
        (
            own_index,
            "0,0,0,50,(1.5, 0.01)\n100 20 30 40 (1.5d0,1.d-2)\n",
        ),
        (own_index, "50 0 0 -30 1.5 0.01\n40 100 20 0 1.5 0.01\n"),
        (
            &format!("{own_index} --sphere-columns _,r,x,y,z,n,k"),
            "7 50 1 1 1 1.5 0.01\n8 40 101 21 31 1.5 0.01\n",
        ),
    ] {
        assert_close(
            extinction(line, &[&file(&folder, "other.txt", text)]),
            want,
            1e-9,
        );
    }
    let in_metres = file(
        &folder,
        "metres.txt",
        "0 0 0 50e-9\n100e-9 20e-9 30e-9 40e-9\n",
    );
    assert_close(
        extinction(
            "mie cluster --unit m --wavelength 5e-7 --index 1.5+0.01i --lmax 3",
            &[&in_metres],
        ),
        want * 1e-18,
        1e-9,
    );
}

#[test]
fn jobs_equal_their_flags() {
    let folder = tempdir().unwrap();
    let spheres = file(&folder, "pair.txt", PAIR);
    file(&folder, "glass.csv", "w,n,k\n400,1.4,0\n600,1.6,0.02\n");
    let flags = format!("{GLASS} --host 1.2 --direction 30,-45");
    let yasf = "particles:\n  geometry: {file: pair.txt, scale: 1e-9}\n  material:\n    - {path: glass.csv, scale: 1e-9}\n\
        parameters:\n  wavelength: {data: {start: 0.5, stop: 0.6, step: 0.2}, scale: 1e-6}\n  medium: 1.2\nnumerics: {lmax: 3}\n\
        initial_field: {polar_angle: 0.5235987755982988, azimuthal_angle: -0.7853981633974483, polarization: TE}\n";
    assert_close(
        extinction("mie run", &[&file(&folder, "job.yaml", yasf)]),
        extinction(&format!("{flags} --polarization te"), &[&spheres]),
        1e-9,
    );
    let mstm = "! two beads\nsphere_data_input_file\npair.txt\nlength_scale_factor\n1.2566370614359173d-2\nref_index_scale_factor\n(1.5d0,0.01d0)\nlayer_ref_index\n(1.2,0.)\n\
        mie_epsilon\n-3\nsolution_epsilon\n1.d-16\nincident_beta_deg\n30\nincident_alpha_deg\n-45\nperiodic_lattice\n.false.\nend_of_options\n";
    assert_close(
        extinction("mie run", &[&file(&folder, "job.inp", mstm)]),
        extinction(&flags, &[&spheres]),
        1e-9,
    );
    let larger = yasf.replace("scale: 1e-9}\n  material:\n", "scale: 1e-9, dimensional_scale: 1.5}\n  distribution: [0, 1]\n  material:\n    - {path: other.csv, scale: 1e-9}\n");
    file(&folder, "other.csv", "w,n,k\n400,3,0\n600,3,0\n");
    assert_close(
        extinction(
            "mie run",
            &[&file(
                &folder,
                "larger.yaml",
                &larger.replace("TE}", "TE, beam_width: 0.4, focal_point: [0, 0.1, 0]}"),
            )],
        ),
        extinction(
            &format!("{flags} --polarization te --scale 1.5 --beam-waist 400 --focus 0,100,0"),
            &[&spheres],
        ),
        1e-9,
    );
    for (text, cause) in [
        (
            yasf.replace("polarization: TE", "beam_width: 0.02"),
            "a beam's waist",
        ),
        (
            yasf.replace("particles:\n", "particles:\n  distribution: [0.5, 0.5]\n"),
            "`distribution` needs a share for each of the 1",
        ),
        (
            yasf.replace("path: glass.csv", "url: 'https://example.org/glass.yml'"),
            "download glass.yml, and give it as --material",
        ),
        (yasf.replace("pair.txt", "lost.txt"), "--spheres"),
        (mstm.replace(".false.", "t"), "periodic_lattice"),
        (
            mstm.replace("periodic_lattice", "medium_chiral_factor"),
            "medium_chiral_factor",
        ),
        (
            mstm.replace("periodic_lattice\n.false.", "number_plane_boundaries\n1"),
            "substrates",
        ),
    ] {
        assert_refused("mie run", &[&file(&folder, "bad", &text)], cause);
    }
}

#[test]
fn wavelengths_that_converge_are_reported_when_others_do_not() {
    let folder = tempdir().unwrap();
    let materials = file(
        &folder,
        "materials.csv",
        "wavelength,n_medium,n0,k0\n500,1,0.3,1.6\n600,1,1.00001,0\n",
    );
    let output = scicube(
        "mie cluster --json --lmax 3 --max-iterations 3 --materials",
        &[&materials, &file(&folder, "pair.txt", PAIR)],
    );
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did not converge at 1 of 2"));
    let results = serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"].take();
    assert!(
        results[0]["converged"] == false
            && results[0]["c_ext"].is_null()
            && number(&results[1]["c_ext"]) > 0.0
    );
}

#[test]
fn bad_problems_are_refused() {
    let folder = tempdir().unwrap();
    for (text, cause) in [
        ("0 0 0 50\n500 0 0 50\n0 90 0 50\n", "spheres 0 and 2"),
        ("0 0 0 50\n1 0 0 5\n46 0 0 5\n", "spheres 0 and 2"),
        ("0 0 0 50\n0 0 0 50\n", "neither lies inside"),
        ("50 1 1 -1\n", "--sphere-columns"),
        ("50 1 1 1 1.5 0\n", "--sphere-columns"),
        ("0 0 0 50 1\n", "material 1"),
        ("0 0 0 50\n100 nan 0 50\n", "not finite"),
        ("x,y,z,size\n0,0,0,50\n", "--sphere-columns"),
    ] {
        assert_refused(GLASS, &[&file(&folder, "bad.txt", text)], cause);
    }
    let spheres = file(&folder, "pair.txt", PAIR);
    let table = file(
        &folder,
        "glass.csv",
        "wl,n\n0.4,1.5\n0.6,1.5\n\nwl,k\n0.4,0.1\n0.55,0.1\n",
    );
    for (flags, cause) in [
        ("--wavelength 500 --index 1.5,-1", "negative k"),
        ("--wavelength 500", "need an index"),
        ("--wavelength 500 --index 2 --lmax 201", "from 1 to 200"),
        (
            "--wavelength 0.3 --index 2 --lmax 3",
            "too low for a size parameter",
        ),
        ("--wavelength 500 --index 2 --focus 0,0,1", "--beam-waist"),
        (
            "--wavelength 500 --index 2 --forces --orientation random",
            "fixed orientation",
        ),
        ("--wavelength 0.5 --index 2", "unit of length"),
        ("--wavelength 500 --index 2 --plane y=0", "--near-field"),
        (
            &format!("--wavelength 580 --material {} --lmax 3", table.display()),
            "outside the range of its k",
        ),
        (
            &format!("--wavelength 500 --index 2 --host {}", table.display()),
            "absorbing host",
        ),
    ] {
        assert_refused(&format!("mie cluster {flags}"), &[&spheres], cause);
    }
}
