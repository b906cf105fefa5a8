//! Published clusters, materials and other programs' inputs, as they are.

use crate::support::*;
use scicube::mie::files::{Axis, Material, Unit};
use scicube::testing::data;

#[test]
fn materials() {
    for (file, wavelength, n, k) in [
        ("materials/Au-Johnson.yml", 616.8, 0.21, 3.272),
        ("materials/Au-Johnson.yml", 500.0, 0.97112, 1.873_672),
        ("materials/Si-Green-2008.yml", 600.0, 3.94, 0.019_934),
        ("materials/H2O-Hale.yml", 550.0, 1.333, 1.96e-9),
        ("materials/C-Querry-DixonKS2.yml", 1000.0, 1.756, 1.219),
        ("materials/SiO2-Malitson.yml", 587.5618, 1.458_464, 0.0),
        ("materials/N-BK7.yml", 587.5618, 1.5168, 9.75e-9),
        ("materials/TiO2-Devore-o.yml", 587.5618, 2.614_265, 0.0),
        ("yasf/amorphous_carbon_duley_1984.csv", 500.0, 2.27, 0.64),
    ] {
        let Some(path) = data(&format!("data/mie/{file}")) else {
            return;
        };
        let index = Material::read(&path, file.ends_with("csv").then_some(Axis::Wavenumber))
            .unwrap()
            .index(wavelength, Unit::NANOMETRE)
            .unwrap();
        assert_near(index.re, n, 1e-6);
        assert_close(index.im, k, if k < 1e-8 { 1e-2 } else { 1e-6 });
    }
}

/// Q_ext and Q_abs for light polarised along x.
fn assert_efficiencies(file: &str, flags: &str, [q_ext, q_abs]: [f64; 2], tolerance: f64) {
    let Some(path) = data(&format!("data/mie/clusters/{file}")) else {
        return;
    };
    let result = json(
        &format!("mie cluster --no-report --polarization tm --tolerance 1e-6 {flags}"),
        &[&path],
    )["results"][0]
        .take();
    assert_close(number(&result["q_ext"]), q_ext, tolerance);
    assert_close(number(&result["q_abs"]), q_abs, tolerance);
}

#[test]
fn clusters() {
    assert_efficiencies(
        "frac_agg.pos",
        "--wavelength 12.566370614359172 --index 1.6,0.1 --lmax 3",
        [1.569_176, 0.551_356],
        5e-6,
    );
    assert_efficiencies(
        "random_in_cylinder_1000.pos",
        "--wavelength 6.283185307179586 --index 1.6,0.0123 --lmax 3",
        [11.1925, 0.365_341],
        5e-6,
    );
    assert_efficiencies(
        "celes_sphere_parameters.txt",
        "--wavelength 550 --lmax 3",
        [11.283_77, 1.485_95],
        5e-6,
    );
    assert_efficiencies(
        "fracval_N128_Df1p80.dat",
        "--wavelength 600 --index 1.6,0.01 --lmax 4",
        [4.5313, 0.173_85],
        3e-4,
    );
}

#[test]
fn an_mstm_input_gives_its_output() {
    let Some(path) = data("data/mie/mstm/mstm4.inp") else {
        return;
    };
    let result = json("mie run --lmax 3", &[&path])["results"][0].take();
    // MSTM's 40 directions were random.
    assert_near(
        number(&result["q_ext"]),
        5.2112,
        2.0 * number(&result["standard_error"]) / number(&result["c_ext"]) * 5.2,
    );
    assert_close(number(&result["q_abs"]), 0.012_963, 0.03);
    assert_near(
        number(&result["pattern"]["linear_polarization"][53]),
        0.125,
        0.02,
    );
}

#[test]
fn yasf_configs_equal_their_flags() {
    let Some(folder) = data("data/mie") else {
        return;
    };
    let (folder, quick) = (folder.display(), "--lmax 2 --no-report");
    assert_refused(
        &format!("mie run {folder}/yasf/config-graphite.json"),
        &[],
        "Querry-DixonKS2.yml",
    );
    let media = format!("--material {folder}/materials/C-Querry-DixonKS2.yml --host 1.6");
    let spheres = format!("{folder}/yasf/N_256_FD_20.dat");
    let cluster = |flags: &str| {
        json(
            &format!("mie cluster {spheres} --tolerance 5e-5 {flags} {quick}"),
            &[],
        )["results"]
            .take()
    };
    assert_eq!(
        json(
            &format!("mie run {folder}/yasf/config-graphite.json {media} {quick}"),
            &[]
        )["results"],
        cluster(&format!("--wavelength 1000:3000:5 {media}"))
    );
    let carbon = format!(
        "--wavelength 600 --material {folder}/yasf/amorphous_carbon_duley_1984.csv --material-unit 1/cm"
    );
    assert_eq!(
        json(
            &format!(
                "mie run {folder}/yasf/config-carbon-pure-duley.json --spheres {spheres} {quick}"
            ),
            &[]
        )["results"],
        cluster(&carbon)
    );
}
