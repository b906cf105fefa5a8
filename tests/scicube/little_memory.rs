//! Work that does not fit a device is divided, with the same answer.

use scicube::testing::with_peak_bytes;
use scicube::{
    Algorithm, Case, Device, Real, SampleSize, bls, device_tests, lsp, matching, mie, ot,
};

device_tests!(transits, periodograms, matches, sensors, scattering);

/// Solves a case on a device with half of the memory that it would like, and small buffers.
fn assert_divided<A: Algorithm, F: Real>(device: &Device, case: &Case<A>) {
    let (whole, wanted) = with_peak_bytes(device, |device| case.solve::<F>(device).unwrap());
    let small = device.with_limits(|limits| {
        (limits.memory_bytes, limits.buffer_bytes) = (wanted / 2, wanted / 8)
    });
    let verdict = A::compare(
        case,
        &case.solve::<F>(&small).unwrap(),
        &whole,
        F::PRECISION,
    );
    assert_eq!(verdict.fault, None);

    let none = device.with_limits(|limits| limits.memory_bytes = 64);
    let refusal = case.solve::<F>(&none).err().unwrap().to_string();
    assert!(refusal.contains("no room left"), "{refusal}");
}

fn transits<F: Real>(device: &Device) {
    let mut case = bls::Bls::sample(SampleSize::Small, 0);
    case.input = vec![case.input[0].clone(); 12];
    case.setup.periods.truncate(200);
    assert_divided::<_, F>(device, &case);
}

fn periodograms<F: Real>(device: &Device) {
    let mut case = lsp::Lsp::sample(SampleSize::Small, 0);
    case.input = vec![case.input[0].clone(); 60];
    case.params.bootstrap = None;
    assert_divided::<_, F>(device, &case);
}

fn matches<F: Real>(device: &Device) {
    let mut case = matching::TemplateMatch::sample(SampleSize::Small, 0);
    case.input[0] = matching::Waveforms::Binaries(matching::sample::black_holes(200, 0));
    assert_divided::<_, F>(device, &case);
}

fn sensors<F: Real>(device: &Device) {
    let mut case = ot::SensorSelection::sample(SampleSize::Small, 0);
    (case.input, case.params.goal.budget) = (ot::sample::town(8, 200, false, 0), 2.0);
    assert_divided::<_, F>(device, &case);
}

fn scattering<F: Real>(device: &Device) {
    let mut case = mie::Mie::sample(SampleSize::Small, 0);
    case.input = vec![case.input[0].clone(); 4];
    assert_divided::<_, F>(device, &case);
}
