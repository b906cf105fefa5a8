use crate::support::*;
use scicube_core::math::random::{Draw, HostDraw};
use scicube_core::prelude::*;
use scicube_core::{device_tests, lanes};

device_tests!(draws_equal_the_hosts);

/// The known answers published with the Random123 library.
#[test]
fn philox_gives_its_known_answers() {
    let words = |key, counter| HostDraw::new(key, counter).words;
    assert_eq!(
        words([0; 2], [0; 4]),
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]
    );
    assert_eq!(
        words([!0; 2], [!0; 4]),
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]
    );
    assert_eq!(
        words(
            [0xa4093822, 0x299f31d0],
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]
        ),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn uniforms_use_every_digit_and_stay_below_one() {
    let (least, most) = (HostDraw { words: [0; 4] }, HostDraw { words: [!0; 4] });
    assert_eq!(most.uniform::<f32>(), 1.0 - f32::EPSILON / 2.0);
    assert_eq!(most.uniform::<f64>(), 1.0 - f64::EPSILON / 2.0);
    assert_eq!(
        (least.uniform::<f64>(), least.normals::<f64>().0),
        (0.0, 0.0)
    );
    assert!((most.normals::<f64>().0 - 8.57).abs() < 0.01);
    assert_eq!((least.below(7), most.below(7), most.below(0)), (0, 6, 0));
}

#[test]
fn normals_have_the_moments_of_independent_gaussians() {
    let pairs: Vec<(f64, f64)> = (0..100_000)
        .map(|i| HostDraw::new([1, 2], [i, 0, 0, 0]).normals())
        .collect();
    let mean = |f: fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| f(a, b)).sum::<f64>() / 1e5;
    assert!(mean(|a, b| a + b).abs() < 0.02 && mean(|a, b| a * b).abs() < 0.02);
    assert!((mean(|a, _| a * a) - 1.0).abs() < 0.02 && (mean(|_, b| b.powi(4)) - 3.0).abs() < 0.15);
}

#[cube(launch)]
fn sample<F: Real, N: Size>(
    items: Items,
    key_low: u32,
    key_high: u32,
    limit: u32,
    reals: &mut Buffer<Vector<F, N>>,
    integers: &mut Buffer<Vector<u32, N>>,
) {
    for i in items.start()..items.end() {
        let index = Vector::new((i * N::value()) as u32) + lanes::indices::<u32, N>();
        let draw = Draw::<N>::new(
            (key_low, key_high),
            (index, Vector::new(1u32), Vector::new(limit), index * index),
        );
        let (first, second) = draw.normals::<F>();
        reals[3 * i] = draw.uniform::<F>();
        reals[3 * i + 1] = first;
        reals[3 * i + 2] = second;
        integers[2 * i] = draw.below(Vector::new(limit));
        integers[2 * i + 1] = draw.words.3;
    }
}

fn draws_equal_the_hosts<F: Real>(device: &Device) {
    let (key, n, len, lanes) = (
        [0xdead_beef, 7],
        4_000_000_007,
        4096,
        device.limits().lanes::<F>(),
    );
    let reals = DeviceArray::<F>::uninit(device, 3 * len).unwrap();
    let integers = DeviceArray::<u32>::uninit(device, 2 * len).unwrap();
    launch!(
        Launch::items(len / lanes),
        device,
        sample::<F>[lanes](key[0], key[1], n, reals.arg(), integers.arg(),)
    )
    .unwrap();
    let (reals, integers) = (download(&reals), integers.to_vec().unwrap());
    for i in 0..len {
        let host = HostDraw::new(key, [i as u32, 1, n, (i * i) as u32]);
        let slot =
            |outputs: usize, output: usize| (i / lanes * outputs + output) * lanes + i % lanes;
        assert_eq!(
            [integers[slot(2, 0)], integers[slot(2, 1)]],
            [host.below(n), host.words[3]]
        );
        assert_eq!(reals[slot(3, 0)], host.uniform::<F>().widen());
        let (first, second) = host.normals::<F>();
        let error = (reals[slot(3, 1)] - first.widen()).hypot(reals[slot(3, 2)] - second.widen());
        assert!(
            error <= 6.0 * F::PRECISION.epsilon() * first.widen().hypot(second.widen()),
            "draw {i}"
        );
    }
}
