//! Tables that are too long for one part.

use std::fmt::Write;

use scicube_formats::light_curve::{LightCurve, Survey};
use scicube_formats::output::{Column, table_bytes};
use scicube_formats::{Error, Result};

use super::support::{column, doubles, fits, gzip, options, with_file};

const STARS: usize = 300;
/// Enough rows that they are read twice.
const POINTS: usize = 7000;

fn curves(content: impl AsRef<[u8]>) -> Vec<(String, Result<LightCurve>)> {
    let mut curves = Vec::new();
    with_file(content, |path| {
        Survey::open(path, &options(""))?.for_each::<Error>(|id, curve| {
            curves.push((id.to_owned(), curve));
            Ok(())
        })
    })
    .unwrap();
    curves
}

fn in_order() -> impl Iterator<Item = (usize, usize)> {
    (0..STARS * POINTS).map(|row| (row / POINTS, row % POINTS))
}

fn text(rows: impl Iterator<Item = (usize, usize)>) -> String {
    rows.fold("id,time,flux\r\n".to_owned(), |mut text, (star, point)| {
        write!(text, "{star},{point},{}\r\n", star + point).unwrap();
        text
    })
}

#[track_caller]
fn assert_whole(curves: &[(String, Result<LightCurve>)], except: Option<usize>) {
    assert_eq!(curves.len(), STARS);
    for (star, (id, curve)) in curves
        .iter()
        .enumerate()
        .filter(|(star, _)| Some(*star) != except)
    {
        let curve = curve.as_ref().unwrap();
        assert_eq!(*id, star.to_string());
        assert!(
            curve
                .time
                .iter()
                .copied()
                .eq((0..POINTS).map(|point| point as f64)),
            "{star}"
        );
        assert!(
            curve
                .value
                .iter()
                .copied()
                .eq((0..POINTS).map(|point| (star + point) as f64)),
            "{star}"
        );
    }
}

#[test]
fn text_in_any_order_gives_whole_curves() {
    let grouped = text(in_order());
    assert!(grouped.len() > 16 << 20);
    assert_whole(&curves(gzip(&grouped)), None);
    assert_whole(
        &curves(text(
            (0..STARS * POINTS).map(|row| (row % STARS, row / STARS)),
        )),
        None,
    );
}

#[test]
fn binary_tables_give_whole_curves() {
    let ids = Vec::from_iter(in_order().map(|(star, _)| star.to_string()));
    let (time, flux): (Vec<_>, Vec<_>) = in_order()
        .map(|(star, point)| (point as f64, (star + point) as f64))
        .unzip();
    let columns = [
        ("id", Column::Text(&ids)),
        ("time", Column::Numbers(&time)),
        ("flux", Column::Numbers(&flux)),
    ];
    assert_whole(
        &curves(table_bytes("survey.npy".as_ref(), &columns).unwrap()),
        None,
    );
    let ids = column(
        "ID",
        "J",
        in_order().map(|(star, _)| (star as i32).to_be_bytes()),
    );
    assert_whole(
        &curves(fits(
            "",
            "",
            &[ids, doubles("TIME", &time), doubles("FLUX", &flux)],
        )),
        None,
    );
}

#[test]
fn a_bad_row_in_a_late_part_costs_only_its_curve() {
    let curves = curves(text(in_order()).replace("\n290,17,307\r", "\n290,17,cloudy\r"));
    assert_whole(&curves, Some(290));
    let fault = curves[290].1.as_ref().unwrap_err().to_string();
    assert!(
        fault.contains(&format!("line {}", 290 * POINTS + 19)) && fault.contains("cloudy"),
        "{fault}"
    );
}

#[test]
fn a_name_is_still_the_id_in_a_last_part_of_one_row() {
    let rows = (1 << 19) + 1;
    let time = Vec::from_iter((0..rows).map(|row| row as f64));
    let columns = [
        ("name", Column::Repeated("Vega", rows)),
        ("time", Column::Numbers(&time)),
        ("flux", Column::Numbers(&time)),
    ];
    let curves = curves(table_bytes("survey.parquet".as_ref(), &columns).unwrap());
    let [(id, curve)] = &curves[..] else {
        panic!("{} curves", curves.len())
    };
    assert_eq!(
        (&id[..], curve.as_ref().unwrap().time.len()),
        ("Vega", rows)
    );
}
