use scicube::matching::files::read_noise;
use scicube::ot::files::read_matrix;
use scicube_formats::{read_lines, read_numbers};

use super::support::{assert_refused, curve, npy, with_file};

#[test]
fn arrays_of_any_type_and_order_give_their_first_column() {
    let doubles = |values: [f64; 4]| values.map(f64::to_le_bytes).concat();
    for file in [
        npy(
            "<f8",
            "False",
            "(2,)",
            &[-1.0, 2.0].map(f64::to_le_bytes).concat(),
        ),
        npy(
            ">f4",
            "False",
            "(2,)",
            &[-1.0, 2.0].map(f32::to_be_bytes).concat(),
        ),
        npy(
            ">i8",
            "False",
            "(2,)",
            &[-1, 2].map(i64::to_be_bytes).concat(),
        ),
        npy("|i1", "False", "(2,)", &[255, 2]),
        npy("<f8", "False", "(2, 2)", &doubles([-1.0, 8.0, 2.0, 9.0])),
        npy("<f8", "True", "(2, 2)", &doubles([-1.0, 2.0, 8.0, 9.0])),
    ] {
        assert_eq!(with_file(file, read_numbers).unwrap(), [-1.0, 2.0]);
    }
}

#[test]
fn an_array_can_be_a_light_curve() {
    let curve = curve(npy("|u1", "True", "(2, 2)", &[1, 2, 8, 9]), "");
    assert_eq!((curve.time, curve.value), (vec![1.0, 2.0], vec![8.0, 9.0]));
}

#[test]
fn tables_give_their_first_column() {
    for text in [
        "1.5\n2\n",
        "period\n1.5\n2",
        "# days\n1.5 7\n2 8\n",
        "period;power\n1,5;7\n2;8\n",
        ",period\n0,1.5\n1,2\n",
    ] {
        assert_eq!(with_file(text, read_numbers).unwrap(), [1.5, 2.0], "{text}");
    }
}

#[test]
fn bad_lists_are_refused() {
    let huge = "(4294967296, 4294967296)";
    for (file, words) in [
        ("1\nnan\n".into(), "entry 1"),
        ("1\nx\n".into(), "line 2"),
        ("1,5\n2,25\n".into(), "one number or two"),
        (npy("<f8", "False", "(0,)", &[]), "empty"),
        (npy("<f8", "False", "(99999999999,)", &[0; 8]), "truncated"),
        (npy("<f8", "False", huge, &[]), "damaged"),
        (npy("<f8", "False", &"(".repeat(5000), &[]), "damaged"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "<c8"),
        (npy("|O", "False", "(1,)", &[0; 8]), "objects"),
        (npy("|u1", "False", "(1, 1, 1)", &[0]), "shape"),
    ] {
        assert_refused(with_file(file, read_numbers), words);
    }
}

#[test]
fn names_come_one_a_line() {
    let names = with_file("\u{feff}a b.csv\r\n\r\n  \n#c.fits ", read_lines);
    assert_eq!(names.unwrap(), ["a b.csv", "#c.fits"]);
}

#[test]
fn a_column_of_words_is_left_out_of_a_matrix_or_a_curve() {
    let text = "name,f,asd,remark\nlow,10,2,\nhigh,20,1,checked\n";
    let want = [[10.0, 2.0], [20.0, 1.0]];
    assert_eq!(
        with_file(text, |path| read_noise(path, None)).unwrap(),
        want
    );
    let matrix = with_file(text, read_matrix).unwrap();
    assert!(matrix.rows == want && matrix.names == ["f", "asd"]);
    assert_refused(with_file("a,b\n1,2\n3,weak\n", read_matrix), "`weak`");
}
