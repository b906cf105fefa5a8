use crate::properties::accumulate;
use crate::support::*;
use scicube_core::accumulate::{Accumulator, Bins, Scatter, Strategy, histogram};
use scicube_core::prelude::*;
use scicube_core::{DeviceKind, Element, device_tests, fixed};

device_tests!(
    real_sums_under_contention,
    fixed_point_sums_under_contention,
    complex_sums,
    long_sums_are_accurate,
    the_default_repeats,
    overflow_is_an_error,
    nan_and_infinity_stay_in_their_bins,
    places_are_floats,
    more_cubes_than_an_axis_holds,
    a_missing_strategy_is_refused,
    no_term_is_lost_silently,
    histograms,
    bad_bins_are_refused,
);

/// bins[item % bins] += values[item], `repeats` times
#[derive(CubeType, CubeLaunch)]
pub struct Deal<T: Element> {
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

pub fn strategies<T: Element>(device: &Device) -> impl Iterator<Item = Strategy> {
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

/// bins[0] += terms[0] for the first item, and terms[1] for each other, ten at a time
#[derive(CubeType, CubeLaunch)]
struct Repeated<T: Element> {
    terms: Buffer<T>,
}

#[cube]
impl<T: Element> Scatter<T> for Repeated<T> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>) {
        let term = this.terms[min(item, 1)];
        for _ in 0..10 {
            bins.add(0, term);
        }
    }
}

fn long_sums_are_accurate<F: Real>(device: &Device) {
    let tiny = 0.3 * F::PRECISION.epsilon();
    let default = Accumulator::<F>::new(device, 1).unwrap().strategy();
    // A few copies make each one's sum long.
    let few = device.with_limits(|limits| limits.memory_bytes = 1 << 16);
    for (device, strategy, first, other, count) in [
        (device, default, 1.0, 1.0, 100_000_000),
        (device, default, 0.1, 0.1, 10_000_000),
        (device, Strategy::FixedPoint, 1.0, tiny, 1_000_000),
        (&few, Strategy::PrivateCopies, 0.1, 0.1, 10_000_000),
        (&few, Strategy::PrivateCopies, 1.0, tiny, 1_000_000),
    ] {
        let terms = upload::<F>(device, &[first, other]);
        let mut sums = Accumulator::<F>::with_strategy(device, 1, strategy).unwrap();
        sums.add::<Repeated<F>>(count / 10, 20, || RepeatedLaunch::new(terms.arg()))
            .unwrap();
        let want = 10.0 * rounded::<F>(first) + (count - 10) as f64 * rounded::<F>(other);
        let error = (download(&sums.totals().unwrap())[0] / want - 1.0) / F::PRECISION.epsilon();
        assert!(
            error.abs() <= 2.0,
            "{strategy}, {count} of {other}: {error} epsilon"
        );
    }
}

fn the_default_repeats<F: Real>(device: &Device) {
    let values = upload::<F>(
        device,
        &Vec::from_iter(noise(300_007, 3).iter().map(|u| (9.0 * u).tan())),
    );
    for bins in [1, 3, 100_000] {
        let strategy = Accumulator::<F>::new(device, bins).unwrap().strategy();
        let run = || download(&deal(&values, bins, strategy));
        assert_same(&run(), &run(), bins);
    }
}

fn overflow_is_an_error<F: Real>(device: &Device) {
    for strategy in strategies::<i32>(device) {
        let totals = accumulate(device, strategy, 2, &[(1, 1i32 << 20); 3000]);
        assert_fails(totals, "overflows i32");
    }
    let large = F::narrow(either::<F, _>(-3.2e38, -1.7e308));
    for strategy in strategies::<F>(device) {
        assert_fails(
            accumulate(device, strategy, 1, &[(0, large); 9]),
            "overflows",
        );
        let totals = accumulate(device, strategy, 1, &[(0, large), (0, F::narrow(1.0))]);
        assert_eq!(totals.unwrap()[0].widen(), large.widen(), "{strategy}");
    }
}

fn nan_and_infinity_stay_in_their_bins<F: Real>(device: &Device) {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let mut terms = Vec::from_iter((0..600).map(|k| (k % 5, -1.5)));
    terms.splice(
        300..300,
        [
            (1, nan),
            (2, infinity),
            (3, -infinity),
            (4, infinity),
            (4, -infinity),
        ],
    );
    let terms = Vec::from_iter(terms.iter().map(|&(bin, term)| (bin, F::narrow(term))));
    for strategy in strategies::<F>(device) {
        let totals = accumulate(device, strategy, 5, &terms).unwrap();
        let totals = Vec::from_iter(totals.iter().map(|total| total.widen()));
        assert_eq!(
            format!("{totals:?}"),
            "[-180.0, NaN, inf, -inf, NaN]",
            "{strategy}"
        );
    }
}

/// bins[⌊places[item]⌋] += 1
#[derive(CubeType, CubeLaunch)]
struct Placed<F: Real> {
    places: Buffer<F>,
}

#[cube]
impl<F: Real> Scatter<u32> for Placed<F> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<u32>) {
        bins.add_at::<F>(this.places[item], 1u32);
    }
}

fn places_are_floats<F: Real>(device: &Device) {
    let counts = |places: &[f64]| {
        let places = upload::<F>(device, places);
        let mut counts = Accumulator::<u32>::new(device, 3)?;
        counts.add::<Placed<F>>(places.len(), 1, || PlacedLaunch::new(places.arg()))?;
        counts.totals()?.to_vec()
    };
    assert_eq!(counts(&[-0.0, 0.0, 0.99, 1.0, 2.99]), Ok(vec![3, 1, 1]));
    let least = either::<F, _>(1e-45, 5e-324);
    for place in [
        -5.0,
        -0.5,
        -least,
        3.0,
        4294967296.0,
        1e30,
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
    ] {
        assert_fails(counts(&[1.0, place]), "negative, NaN or past the 3");
    }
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
        _ => assert!(matches!(
            chosen,
            Strategy::FixedPoint | Strategy::PrivateCopies
        )),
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
    // As in NumPy, where scaling alone would put a value on an edge in the bin below.
    assert_eq!(counts(&[49.0], 0.0..=490.0, 10)[..2], [0, 1]);
    if size_of::<F>() > 2 {
        assert_eq!(
            counts(&Vec::from_iter((0..410).map(f64::from)), 0.0..=410.0, 10),
            [41; 10]
        );
        let least = either::<F, _>(1e-45, 5e-324);
        assert_eq!(
            counts(&[-least, -0.0, least, -f64::NAN], -1.0..=1.0, 2),
            [1, 2]
        );
    }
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
        (1.0, 1.0 + 4.0 * F::PRECISION.epsilon(), 100),
        (1.0, 0.0, 2),
        (f64::NAN, 1.0, 2),
        (0.0, f64::INFINITY, 2),
    ] {
        assert_fails(histogram(&values, low..=high, bins), "cannot be divided");
    }
}
