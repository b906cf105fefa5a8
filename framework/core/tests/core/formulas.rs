//! Formulas over grids and pairs, against plain loops.

use crate::support::*;
use scicube_core::formula::{Pairs, map, map_into, map_records, pair_histogram, pair_sums};
use scicube_core::prelude::*;
use scicube_core::{DeviceKind, device_tests, testing};

device_tests!(maps, sums_and_maxima, sums_over_pairs, histograms_of_pairs);

#[cube]
fn place<F: Real>(layer: usize, row: usize, column: usize, step: F) -> F {
    F::cast_from(layer) * step + F::cast_from(row * 10_000 + column)
}

#[cube]
fn both_signs<F: Real>(i: usize, x: &Buffer<F>) -> (F, F) {
    (x[i], -x[i])
}

fn maps<F: Real>(device: &Device) {
    for shape in [[2, 3, 4099], [1, 1, 0], [0, 2, 5], [3, 1, 1]] {
        let got = map(device, shape, formula!(place::<F>(F::narrow(0.25)))).unwrap();
        let places = scicube_core::ndarray::indices(shape).into_iter();
        let want = places.map(|(i, j, k)| 0.25 * i as f64 + (j * 10_000 + k) as f64);
        assert_eq!(got.shape(), shape);
        assert_same(&download(&got), &Vec::from_iter(want), shape);
    }
    let (shape, region) = ([3, 4, 4200], [1..3, 2..3, 5..4199]);
    let mut out = DeviceArray::<F, _>::zeros(device, shape).unwrap();
    let step = || formula!(place::<F>(F::narrow(0.25)));
    map_into(&mut out, region.clone(), step()).unwrap();
    let places = scicube_core::ndarray::indices(shape).into_iter();
    let want = places.map(|(i, j, k)| {
        let is_inside = region
            .iter()
            .zip([i, j, k])
            .all(|(range, at)| range.contains(&at));
        f64::from(is_inside) * (0.25 * i as f64 + (j * 10_000 + k) as f64)
    });
    assert_same(&download(&out), &Vec::from_iter(want), shape);
    assert!(map_into(&mut out, [0..1, 0..5, 0..1], step()).is_err());
    let x = upload::<F>(device, &[1.0, 2.0]);
    let pairs = map_records(device, [2], formula!(both_signs::<F>(x.arg()))).unwrap();
    assert_eq!(pairs.to_f64().unwrap(), [[1.0, -1.0], [2.0, -2.0]]);
}

#[cube]
fn element<F: Real>(row: usize, column: usize, table: &View2<F>) -> F {
    table[(row, column)]
}

#[cube]
fn is_positive<F: Real>(i: usize, x: &Buffer<F>) -> u32 {
    u32::cast_from(x[i] > F::new(0.0))
}

#[cube]
fn tenth<F: Real>(_i: usize) -> F {
    F::new(0.1)
}

fn sums_and_maxima<F: Real>(device: &Device) {
    for shape @ [rows, len] in [[1, 0], [0, 4], [3, 1], [5, 77], [2, 1009], [1, 40_001]] {
        let values = whole_numbers(rows * len, 1);
        let table = upload::<F>(device, &values);
        let term = || formula!(element::<F>(table.view_as(shape)));
        let each_row = |start, join: fn(f64, f64) -> f64| {
            Vec::from_iter(
                (0..rows).map(|row| values[row * len..][..len].iter().copied().fold(start, join)),
            )
        };
        let sums = formula::sum(device, shape, term()).unwrap();
        assert_same(&download(&sums), &each_row(0.0, |a, b| a + b), shape);
        let maxima = formula::max(device, shape, term()).unwrap();
        assert_same(
            &download(&maxima),
            &each_row(f64::NEG_INFINITY, f64::max),
            shape,
        );
    }
    let x = upload::<F>(device, &[1.0, f64::NAN, -3.0, 2.0]);
    let largest = formula::max(device, [2, 2], formula!(element::<F>(x.view_as([2, 2]))));
    assert_eq!(download(&largest.unwrap()), [1.0, 2.0]);
    let x = upload::<F>(device, &[1.0, 0.0, -3.0, 2.0]);
    let count = formula::sum(device, [4], formula!(is_positive::<F>(x.arg())));
    assert_eq!(count.unwrap().to_vec().unwrap(), [2]);
    let long = formula::sum(device, [3_000_000], formula!(tenth::<F>())).unwrap();
    let error = download(&long)[0] / (3e6 * rounded::<F>(0.1)) - 1.0;
    assert!(error.abs() < 16.0 * F::PRECISION.epsilon(), "{error}");
}

/// The second part is NaN for a member with itself.
#[cube]
#[allow(clippy::eq_op)]
fn gap<F: Real>(i: usize, j: usize, x: &Buffer<F>, y: &Buffer<F>) -> (F, F) {
    let apart = F::cast_from(i) - F::cast_from(j);
    (x[i] - y[j], apart / apart)
}

fn sums_over_pairs<F: Real>(device: &Device) {
    let in_passes = device.with_limits(|limits| {
        limits.steps_per_launch = 1;
        limits.busy_units = 1;
    });
    for (size, device) in [(0, device), (1, device), (300, device), (530, &in_passes)] {
        let values = whole_numbers(size, 2);
        let x = upload::<F>(device, &values);
        let got = pair_sums(
            device,
            Pairs::Within(size),
            formula!(gap::<F>(x.arg(), x.arg())),
        );
        let total: f64 = values.iter().sum();
        let want = values
            .iter()
            .map(|x| [x * size as f64 - total, size as f64 - 1.0]);
        assert_same(&got.unwrap().to_f64().unwrap(), &Vec::from_iter(want), size);
    }
    let sources = whole_numbers(20_000, 3);
    let (x, y) = (
        upload::<F>(device, &[1.0, 2.0]),
        upload::<F>(device, &sources),
    );
    let got = pair_sums(
        device,
        Pairs::Between(2, 20_000),
        formula!(gap::<F>(x.arg(), y.arg())),
    );
    let total: f64 = sources.iter().sum();
    let got = Vec::from_iter(
        got.unwrap()
            .to_f64::<2>()
            .unwrap()
            .iter()
            .map(|sums| sums[0]),
    );
    assert_eq!(got, [20_000.0 - total, 40_000.0 - total]);
}

#[cube]
fn weighted<F: Real>(i: usize, j: usize, x: &Buffer<F>) -> (F, F) {
    (x[i] - x[j] + F::new(0.5), x[j].abs())
}

#[cube]
fn counted<F: Real>(i: usize, j: usize, x: &Buffer<F>) -> (F, u64) {
    (x[i] - x[j] + F::new(0.5), 1u64)
}

fn histograms_of_pairs<F: Real>(device: &Device) {
    let mut values = whole_numbers(1100, 4);
    values[7] = f64::NAN;
    let x = upload::<F>(device, &values);
    let cases = [
        (Pairs::Within(1100), 30),
        (Pairs::Between(9, 1100), 200),
        (Pairs::Within(1), 3),
    ];
    for (pairs, bins) in cases {
        let (mut weights, mut counts) = (vec![0.0; bins], vec![0; bins]);
        let (Pairs::Within(rows) | Pairs::Between(rows, _)) = pairs;
        for i in 0..rows {
            for j in 0..if pairs == Pairs::Within(rows) {
                i
            } else {
                1100
            } {
                let place = values[i] - values[j];
                if (0.0..bins as f64).contains(&place) {
                    weights[place as usize] += values[j].abs();
                    counts[place as usize] += 1;
                }
            }
        }
        let got = pair_histogram(device, pairs, bins, formula!(weighted::<F>(x.arg())));
        assert_same(&download(&got.unwrap()), &weights, pairs);
        let got = pair_histogram(device, pairs, bins, formula!(counted::<F>(x.arg())));
        assert_same(&got.unwrap().to_vec().unwrap(), &counts, pairs);
    }
}

#[cube]
fn long_loop(i: usize, turns: u32) -> u32 {
    let mut state = i as u32;
    for turn in 0..turns {
        state = state * 5 + turn;
    }
    state
}

#[test]
fn a_formula_whose_loop_a_driver_cuts_is_an_error() {
    let Some(device) = testing::device(DeviceKind::Wgpu, Precision::F32) else {
        return;
    };
    let run = |turns| map(&device, [1], formula!(long_loop(turns)))?.to_vec();
    let want =
        |turns| (0..turns).fold(0u32, |state, turn| state.wrapping_mul(5).wrapping_add(turn));
    assert_eq!(run(1000).unwrap(), [want(1000)]);
    match run(100_000) {
        Ok(got) => assert_eq!(got, [want(100_000)]),
        cut => assert_fails(cut, "cut a formula's loops short"),
    }
}
