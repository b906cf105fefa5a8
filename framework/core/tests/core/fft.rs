use crate::support::*;
use scicube_core::fft::{Direction, Fft};
use scicube_core::{device_tests, prelude::*};
use std::f64::consts::TAU;

device_tests!(
    equals_the_definition,
    a_long_transform_keeps_its_accuracy,
    little_shared_memory_changes_nothing,
    refuses_bad_lengths
);

/// One bin of one row, with the exponent's sign.
fn definition(row: &[f64], bin: usize, sign: f64) -> [f64; 2] {
    let len = row.len() / 2;
    let term = |(j, x): (usize, &[f64])| {
        let (sine, cosine) = (sign * TAU * (j * bin % len) as f64 / len as f64).sin_cos();
        [x[0] * cosine - x[1] * sine, x[0] * sine + x[1] * cosine]
    };
    let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
    let terms = Vec::from_iter(row.chunks(2).enumerate().map(term));
    // In blocks, or the oracle's own rounding would show.
    terms
        .chunks(128)
        .map(|block| block.iter().copied().fold([0.0; 2], add))
        .fold([0.0; 2], add)
}

fn equals_the_definition<F: Real>(device: &Device) {
    let mut worst = 0.0f64;
    for (len, rows) in [
        (4, 0),
        (4, 1),
        (8, 131),
        (64, 17),
        (512, 3),
        (1024, 2),
        (2048, 19),
        (1 << 14, 1),
        (1 << 15, 2),
    ] {
        let values = Vec::from_iter(
            noise(2 * len * rows, 5)
                .iter()
                .map(|u| rounded::<F>(u - 0.5)),
        );
        let fft = Fft::<F>::new(device, len).unwrap();
        let data = upload::<F>(device, &values);
        let forward = download(&fft.transform(&data, Direction::Forward).unwrap());
        let backward = download(&fft.transform(&data, Direction::Backward).unwrap());
        fft.scramble(&data).unwrap();
        let scrambled = download(&data);
        for (number, row) in values.chunks(2 * len).enumerate() {
            for bin in (0..len).step_by((len / 40) | 1).chain([len - 1]) {
                for (got, place, sign) in [
                    (&forward, bin, -1.0),
                    (&backward, bin, 1.0),
                    (&scrambled, fft.position(bin), 1.0),
                ] {
                    let (at, [re, im]) = (2 * (number * len + place), definition(row, bin, sign));
                    let typical_bin = (len as f64 / 6.0).sqrt();
                    let error = (got[at] - re).hypot(got[at + 1] - im)
                        / typical_bin
                        / F::PRECISION.epsilon();
                    assert!(
                        error < 12.0,
                        "bin {bin} of {len} in row {number}: {error} epsilon"
                    );
                    worst = worst.max(error);
                }
            }
        }
    }
    println!(
        "{device}, {}: the FFT is off by {worst:.1} epsilon",
        F::PRECISION
    );
}

/// Forward and back, since the definition is too slow for every bin. Each way may add its error.
fn a_long_transform_keeps_its_accuracy<F: Real>(device: &Device) {
    let bits = if device.is_software() { 17 } else { 22 };
    let len = 1usize << bits;
    let values = Vec::from_iter(noise(2 * len, 7).iter().map(|u| rounded::<F>(u - 0.5)));
    let fft = Fft::<F>::new(device, len).unwrap();
    let bins = fft
        .transform(&upload::<F>(device, &values), Direction::Forward)
        .unwrap();
    let back = download(&fft.transform(&bins, Direction::Backward).unwrap());
    let gap = |(got, want): (&[f64], &[f64])| {
        (got[0] / len as f64 - want[0]).hypot(got[1] / len as f64 - want[1])
    };
    let worst = back
        .chunks(2)
        .zip(values.chunks(2))
        .map(gap)
        .max_by(f64::total_cmp)
        .unwrap();
    let error = worst * 6f64.sqrt() / F::PRECISION.epsilon();
    println!(
        "{device}, {}: 2^{bits} points come back off by {error:.1} epsilon",
        F::PRECISION
    );
    assert!(error < 2.0 * f64::from(bits), "{error} epsilon");
}

/// A GPU then takes a row in up to five stages, or level by level.
fn little_shared_memory_changes_nothing<F: Real>(device: &Device) {
    for len in [128, 1 << 12, 1 << 13] {
        let scrambled = |device: &Device| {
            let data = upload::<F>(device, &noise(6 * len, 9));
            Fft::<F>::new(device, len).unwrap().scramble(&data).unwrap();
            download(&data)
        };
        let want = scrambled(device);
        for held in [0, 64, 512] {
            let small =
                device.with_limits(|limits| limits.shared_bytes = 2 * held * size_of::<F>());
            let gaps = scrambled(&small)
                .into_iter()
                .zip(&want)
                .map(|(got, want)| (got - want).abs());
            assert!(
                gaps.sum::<f64>() < (len * len) as f64 * F::PRECISION.epsilon(),
                "{held} of {len}"
            );
        }
    }
}

fn refuses_bad_lengths<F: Real>(device: &Device) {
    for len in [0, 2, 12, 1 << 27] {
        assert_fails(Fft::<F>::new(device, len), "power of two");
    }
    let fft = Fft::<F>::new(device, 8).unwrap();
    let data = upload::<F>(device, &[0.0; 24]);
    assert_fails(fft.transform(&data, Direction::Forward), "whole rows");
    assert_fails(fft.scramble(&data), "whole rows");
}
