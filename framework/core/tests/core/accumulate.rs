use crate::support::*;
use scicube_core::accumulate::{Accumulator, Bins, Scatter, Strategy, histogram};
use scicube_core::prelude::*;
use scicube_core::{DeviceKind, Element, device_tests, fixed};

device_tests!(
    real_sums_under_contention,
    fixed_point_sums_under_contention,
    complex_sums,
    private_copies_repeat,
    more_cubes_than_an_axis_holds,
    a_missing_strategy_is_refused,
    no_term_is_lost_silently,
    histograms,
    bad_bins_are_refused,
);

/// bins[item % bins] += values[item], `repeats` times
#[derive(CubeType, CubeLaunch)]
struct Deal<T: Element> {
    values: Buffer<T>,
    bins: usize,
    repeats: usize,
}

#[cube]
impl<T: Element> Scatter<T> for Deal<T> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>) {
        for _ in 0..this.repeats {
            bins.add(item % this.bins, this.values[item]);
        }
    }
}

fn strategies<T: Element>(device: &Device) -> impl Iterator<Item = Strategy> {
    Strategy::ALL
        .iter()
        .copied()
        .filter(|strategy| strategy.is_available::<T>(device))
}

fn deal<T: Element>(
    values: &DeviceArray<T>,
    bins: usize,
    strategy: Strategy,
) -> DeviceArray<T::Sum> {
    let mut sums = Accumulator::with_strategy(values.device(), bins, strategy).unwrap();
    sums.add::<Deal<T>>(values.len(), 2, || DealLaunch::new(values.arg(), bins, 1))
        .unwrap();
    sums.totals().unwrap()
}

fn dealt<T: Copy + std::iter::Sum>(values: &[T], bins: usize) -> Vec<T> {
    (0..bins)
        .map(|bin| values.iter().skip(bin).step_by(bins).copied().sum())
        .collect()
}

pub fn check_real<F: Real>(device: &Device, len: usize, bins: usize) {
    let values = whole_numbers(len, 1);
    for strategy in strategies::<F>(device) {
        let got = deal(&upload::<F>(device, &values), bins, strategy);
        assert_same(
            &download(&got),
            &dealt(&values, bins),
            (strategy, len, bins),
        );
    }
}

fn real_sums_under_contention<F: Real>(device: &Device) {
    for len in awkward_sizes::<F>(device) {
        check_real::<F>(device, len, 17);
    }
    check_real::<F>(device, 200_003, 1);
    check_real::<F>(
        &device.with_limits(|limits| limits.steps_per_unit = 24),
        200_003,
        3,
    );
}

fn fixed_point_sums_under_contention<F: Real>(device: &Device) {
    let len = 100_003;
    let scale = 2f64.powi(fixed::bits::<F>() as i32) / len as f64;
    let values: Vec<i64> = noise(len, 2)
        .iter()
        .map(|u| ((u - 0.6) * scale) as i64)
        .collect();
    let narrow = array(
        device,
        &Vec::from_iter(values.iter().map(|&x| fixed::from_i64::<F>(x))),
    );
    assert!(Strategy::Native.is_available::<Fixed<F>>(device));
    for strategy in strategies::<Fixed<F>>(device) {
        let got = deal(&narrow, 2, strategy).to_vec().unwrap();
        assert_same(
            &Vec::from_iter(got.into_iter().map(fixed::to_i64::<F>)),
            &dealt(&values, 2),
            strategy,
        );
    }
}

/// bins[item % 3] += values[item] + i·item
#[derive(CubeType, CubeLaunch)]
struct DealComplex<F: Real> {
    values: Buffer<F>,
}

#[cube]
impl<F: Real> Scatter<F> for DealComplex<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<F>) {
        bins.add_complex(item % 3, this.values[item], F::cast_from(item));
    }
}

fn complex_sums<F: Real>(device: &Device) {
    let values = upload::<F>(device, &[1.0, 2.0, 4.0, 8.0, 16.0]);
    let mut sums = Accumulator::<F>::new(device, 6).unwrap();
    for _ in 0..2 {
        sums.add::<DealComplex<F>>(5, 2, || DealComplexLaunch::new(values.arg()))
            .unwrap();
    }
    assert_eq!(
        download(&sums.totals().unwrap()),
        [18.0, 6.0, 36.0, 10.0, 8.0, 4.0]
    );
}

fn private_copies_repeat<F: Real>(device: &Device) {
    let values = upload::<F>(device, &noise(100_003, 3));
    let run = || download(&deal(&values, 3, Strategy::PrivateCopies));
    assert_eq!(run(), run());
}

fn more_cubes_than_an_axis_holds<F: Real>(device: &Device) {
    let device = &with_tiny_cubes(device);
    check_real::<F>(device, MANY_CUBES, 5);
    let counts = deal(&array(device, &vec![1u32; MANY_CUBES]), 1, Strategy::Native);
    assert_eq!(counts.to_vec().unwrap(), [MANY_CUBES as u32]);
}

/// Through WGSL, an f64 atomic addition leaves zeros and reports nothing.
fn a_missing_strategy_is_refused<F: Real>(device: &Device) {
    let values = upload::<F>(device, &[0.5; 100]);
    for &strategy in Strategy::ALL {
        match strategy.is_available::<F>(device) {
            true => assert_eq!(download(&deal(&values, 1, strategy)), [50.0]),
            false => assert_fails(
                Accumulator::<F>::with_strategy(device, 1, strategy),
                "use private copies",
            ),
        }
    }
    let chosen = Accumulator::<F>::new(device, 1).unwrap().strategy();
    match device.kind() {
        DeviceKind::Cpu => assert_eq!(chosen, Strategy::PrivateCopies),
        _ => assert_eq!(Some(chosen), strategies::<F>(device).next()),
    }
}

/// Retries, or steps that were understated, can use up the iterations that Mesa allows a unit.
fn no_term_is_lost_silently<F: Real>(device: &Device) {
    let (items, ones) = (16, upload::<F>(device, &[1.0; 16]));
    for strategy in strategies::<F>(device) {
        for (repeats, steps) in [(1000, 2000), (16_000, 32_000), (70_000, 1)] {
            let mut sums = Accumulator::<F>::with_strategy(device, 1, strategy).unwrap();
            sums.add::<Deal<F>>(items, steps, || DealLaunch::new(ones.arg(), 1, repeats))
                .unwrap();
            match sums.totals() {
                Ok(totals) => {
                    assert_eq!(download(&totals), [(items * repeats) as f64], "{strategy}")
                }
                failed => {
                    assert!(device.kind() == DeviceKind::Wgpu && repeats > 1000);
                    assert_fails(failed, "cut a unit's loops short");
                }
            }
        }
    }
}

pub fn histograms<F: Real>(device: &Device) {
    let counts = |values: &[f64], range, bins| {
        histogram(&upload::<F>(device, values), range, bins)
            .unwrap()
            .to_vec()
            .unwrap()
    };
    let edges = [
        -1.0,
        -0.5,
        0.0,
        0.99,
        1.0,
        1.02,
        -1.02,
        f64::NAN,
        f64::INFINITY,
    ];
    assert_eq!(counts(&edges, -1.0..=1.0, 4), [1, 1, 1, 2]);
    assert_eq!(counts(&[], 0.0..=1.0, 2), [0, 0]);
    let values = whole_numbers(50_021, 4);
    let want: Vec<_> = (-50..=50)
        .map(|x| {
            values
                .iter()
                .filter(|&&value| value == f64::from(x))
                .count() as u32
        })
        .collect();
    assert_eq!(counts(&values, -50.5..=50.5, 101), want);
}

fn bad_bins_are_refused<F: Real>(device: &Device) {
    let values = upload::<F>(device, &[1.0; 4]);
    let mut sums = Accumulator::<F>::new(device, 3).unwrap();
    let inputs = || DealLaunch::new(values.arg(), 4, 1);
    assert_fails(sums.add::<Deal<F>>(usize::MAX, 2, inputs), "more than");
    assert_fails(sums.add::<Deal<F>>(4, usize::MAX, inputs), "loop steps");
    sums.add::<Deal<F>>(4, 2, inputs).unwrap();
    assert_fails(sums.totals(), "past the 3");
    assert!(
        Accumulator::<F>::new(device, 0)
            .unwrap()
            .totals()
            .unwrap()
            .is_empty()
    );
    assert_fails(Accumulator::<F>::new(device, usize::MAX), "larger than");
    for (low, high, bins) in [
        (0.0, 1.0, 0),
        (1.0, 1.0, 2),
        (1.0, 0.0, 2),
        (f64::NAN, 1.0, 2),
        (0.0, f64::INFINITY, 2),
    ] {
        assert_fails(histogram(&values, low..=high, bins), "cannot be divided");
    }
}
