//! Materials and spheres.

use scicube::mie::files::*;

use super::support::{assert_refused, with_file};

fn index(text: &str, micrometres: f64) -> scicube_formats::Result<[f64; 2]> {
    let index =
        with_file(text, |path| Material::read(path, None))?.index(micrometres, Unit::MICROMETRE)?;
    Ok([index.re, index.im])
}

#[test]
fn each_formula_at_two_micrometres() {
    for (number, coefficients, want) in [
        (1, "0.5 1.5 1", 3.5f64.sqrt()),
        (2, "0.5 1.5 2 0 4", 4.5f64.sqrt()),
        (3, "1 2 -1 0.25 3", 2.0),
        (4, "1 3 1 2 1 1 0 3 1 0.5 2", 7f64.sqrt()),
        (5, "1.5", 1.5),
        (5, "1 2 -2 0.1", 1.6),
        (6, "0.1 0.5 1.25", 1.6),
        (7, "1 3.972 0 0.1 0.01 0.001", 2.624),
        (8, "0.1 0.1 2 0.05", 2.0),
        (9, "1 2 3 4 1 3", 2.0),
    ] {
        let record = format!(
            "DATA:\n  - type: formula {number}\n    range: 1 3\n    coefficients: {coefficients}\n"
        );
        assert!(
            (index(&record, 2.0).unwrap()[0] - want).abs() < 1e-14,
            "formula {number}"
        );
        assert_refused(index(&record, 3.1), "outside the range");
    }
}

#[test]
fn tables_agree_in_any_unit_and_order() {
    for text in [
        "DATA:\r\n  - type: tabulated n\r\n    data: |\r\n      1 1\r\n      3 2\r\n  - type: tabulated k\r\n    data: |\r\n      2 0.25\r\n",
        "wl,n\n1,1\n3,2\n\nwl,k\n1,0\n5,1\n",
        "k\tn\twavelength (nm)\n0.5\t2\t3000\n0\t1\t1000\n",
        "wavenumber,n,k\n10000,1,0\n2000,3,1\n",
        "1 1 0\n3 2 0.5\n",
        "w,n,kappa\n1,1,0\n3,2,0.5\n",
        "lambda,eps',eps''\n1,1,0\n3,3.75,2\n",
    ] {
        assert_eq!(index(text, 2.0).unwrap(), [1.5, 0.25], "{text}");
    }
    assert_refused(
        index("w,n,alpha\n1,1,0\n3,2,1\n", 2.0),
        "wavelength, n and k",
    );
    assert_refused(index("w,n,k\n1000,1,0\n3000,2,1\n", 2.0), "--material-unit");
    assert_refused(
        index(
            "DATA:\n  - type: tabulated nk\n    data: |\n      1 1 0\n      3 2",
            2.0,
        ),
        "3 numbers",
    );
}

#[test]
fn only_an_index_may_stand_in_brackets() {
    let read = |text| with_file(text, |path| read_spheres(path, None, Unit::NANOMETRE));
    assert_eq!(read("0,0,-4,1,(1.5,0.1)\n").unwrap().indices[0].im, 0.1);
    assert_refused(
        read("x,y,z,r\n0,0,0,1\n0,0,(4),1\n"),
        "`(4)` is not a number",
    );
}

#[test]
fn spheres_listed_in_an_mstm_input_keep_their_indices() {
    for index in ["(1.5,0.1)", "(1.5, 0.1)", "( 1.5d0 0.1d0 )"] {
        let text = format!("sphere_data\n0,0,-4,1,{index}\nend_of_sphere_data\n");
        let spheres = with_file(text, |path| Jobs::read(path, None)?.get(0))
            .unwrap()
            .spheres;
        assert_eq!(spheres.centres, [[0.0, 0.0, -4.0]]);
        assert_eq!((spheres.indices[0].re, spheres.indices[0].im), (1.5, 0.1));
    }
}

#[test]
fn each_row_of_an_mstm_list_may_leave_out_its_radius_and_index() {
    let read = |rows: &str| {
        let text = format!("sphere_data\n{rows}end_of_sphere_data\n");
        with_file(text, |path| Jobs::read(path, None)?.get(0)).map(|job| job.spheres)
    };
    let spheres = read("0 0 0\n4,0,0,2\n! gold\n9,0,0,0.5,(0.2,3)\n").unwrap();
    assert_eq!(spheres.radii, [1.0, 2.0, 0.5]);
    assert_eq!(spheres.materials, [0, 0, 1]);
    let indices = Vec::from_iter(spheres.indices.iter().map(|index| [index.re, index.im]));
    assert_eq!(indices, [[1.0, 0.0], [0.2, 3.0]]);

    assert_refused(read(""), "lists no spheres");
    assert_refused(read("0,0,0\n\n4,0,0,1,1.5\n"), "line 4: a sphere needs");
    assert_refused(read("0,0,0,-1\n"), "line 2: the radius is -1");
    assert_refused(read("0,0,0,1,(1.5,0),(1.6,0)\n"), "optically active");
}
