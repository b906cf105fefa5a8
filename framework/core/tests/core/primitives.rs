//! `sum` and `histogram`, in the half types too.

use scicube_core::primitives::{Binning, Histogram, Sum, Weighted};
use scicube_core::{
    Algorithm, Case, Device, DeviceKind, Error, Peak, Precision, Real, SampleSize, Watch,
    device_tests, testing,
};

device_tests!(little_memory_gives_the_same_sums, a_device_has_a_peak);

fn solve<A: Algorithm>(
    case: &Case<A>,
    device: &Device,
    precision: Precision,
) -> Result<A::Output, Error> {
    case.open(device, precision)?
        .run(&case.input, &Watch::default())
}

fn cpu() -> Option<Device> {
    testing::device(DeviceKind::Cpu, Precision::F32)
}

#[test]
fn no_unit_is_too_large_or_too_small_for_a_sum() {
    let Some(device) = cpu() else { return };
    for precision in device.precisions() {
        for unit in [2f64.powi(-1000), 2f64.powi(-40), 2f64.powi(900)] {
            let case = Case::<Sum>::new((), (), [3.0, -1.0, 0.5].map(|own| own * unit).into());
            assert_eq!(
                solve(&case, &device, precision),
                Ok(2.5 * unit),
                "{precision}"
            );
        }
        assert!(
            solve(
                &Case::<Sum>::new((), (), vec![1e308; 2]),
                &device,
                precision
            )
            .is_err()
        );
    }
}

#[test]
fn a_value_on_an_edge_is_in_the_bin_above_and_one_outside_is_in_none() {
    let Some(device) = cpu() else { return };
    let start = 2_459_000.0;
    let binning = Binning {
        range: [start, start + 3.0],
        bins: 3,
    };
    let input = Weighted {
        values: [-1e-6, 0.0, 1.0, 1.5, 2.0, 3.0, 3.0 + 1e-6, f64::NAN]
            .map(|own| start + own)
            .into(),
        weights: vec![64.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 128.0],
    };
    let mut case = Case::<Histogram>::new(binning, (), input);
    for precision in device.precisions() {
        assert_eq!(
            solve(&case, &device, precision),
            Ok(vec![1.0, 6.0, 24.0]),
            "{precision}"
        );
    }
    case.params.bins = 1000;
    assert!(matches!(
        solve(&case, &device, Precision::F16),
        Err(Error::Precision { .. })
    ));
    case.params.range.reverse();
    assert!(matches!(
        solve(&case, &device, Precision::F64),
        Err(Error::Input(_))
    ));
}

fn little_memory_gives_the_same_sums<F: Real>(device: &Device) {
    fn check<A: Algorithm>(device: &Device, precision: Precision) {
        let case = A::sample(SampleSize::Small, 0);
        let got = solve(&case, device, precision).unwrap();
        assert_eq!(
            A::compare(&case, &got, &A::reference(&case).unwrap(), precision).fault,
            None
        );
    }
    let device = device.with_limits(|limits| limits.buffer_bytes = 1 << 16);
    check::<Sum>(&device, F::PRECISION);
    check::<Histogram>(&device, F::PRECISION);
}

fn a_device_has_a_peak<F: Real>(device: &Device) {
    let device =
        device.with_limits(|limits| (limits.buffer_bytes, limits.busy_units) = (1 << 20, 16));
    let peak = Peak::measure(&device).unwrap();
    for rate in [
        peak.bytes_per_second,
        peak.operations_per_second[&F::PRECISION],
    ] {
        assert!(rate.is_finite() && rate > 0.0, "{peak:?}");
    }
}
