use crate::support::*;
use scicube_core::device_tests;
use scicube_core::math::phase::{self, Phase};
use scicube_core::prelude::*;

device_tests!(right_after_millions_of_cycles);

/// The sine and cosine of words[0] + k·words[1] − words[2].
#[cube(launch)]
fn advance<F: Real, N: Size>(
    items: Items,
    words: &Buffer<u32>,
    k: &Buffer<Vector<u32, N>>,
    sines: &mut Buffer<Vector<F, N>>,
    cosines: &mut Buffer<Vector<F, N>>,
) {
    let start = Phase::<N>::new(Vector::new(words[0]), Vector::new(words[1]));
    let step = Phase::<N>::new(Vector::new(words[2]), Vector::new(words[3]));
    let lag = Phase::<N>::new(Vector::new(words[4]), Vector::new(words[5]));
    for i in items.start()..items.end() {
        let (sine, cosine) = (start + step.times(k[i]) - lag).sincos::<F>();
        sines[i] = sine;
        cosines[i] = cosine;
    }
}

fn right_after_millions_of_cycles<F: Real>(device: &Device) {
    // Sevenths of a turn use every bit, and their oracle is integer arithmetic.
    let sevenths = |n: u128| {
        let phase = ((n << 64) + 3) / 7;
        [(phase >> 32) as u32, phase as u32]
    };
    let words = array(device, &[sevenths(5), sevenths(3), sevenths(6)].concat());
    let counts: Vec<u32> = (0..1009).map(|i| i * 5003).collect();
    let k = array(device, &counts);
    let [sines, cosines] = [(); 2].map(|()| DeviceArray::<F>::uninit(device, k.len()).unwrap());
    let lanes = device.limits().lanes::<F>();
    launch!(
        Launch::items(k.len().div_ceil(lanes)),
        device,
        advance::<F>[lanes](words.arg(), k.arg(), sines.arg(), cosines.arg(),)
    )
    .unwrap();
    for ((k, sine), cosine) in counts.iter().zip(download(&sines)).zip(download(&cosines)) {
        let angle = std::f64::consts::TAU * f64::from((6 + 3 * k) % 7) / 7.0;
        let step_rounding = f64::from(*k) * 2e-19;
        let error = (sine - angle.sin()).hypot(cosine - angle.cos());
        assert!(
            error <= 4.0 * F::PRECISION.epsilon() + step_rounding,
            "off by {error:e} at k = {k}"
        );
    }
}

#[test]
fn words_keep_what_an_f64_product_rounds_away() {
    assert_eq!(phase::words(0.25, 5.0).unwrap(), [1 << 30, 0]);
    assert_eq!(phase::words(-0.25, 5.0).unwrap(), [3 << 30, 0]);
    // (2³⁰ + 2⁻²⁰)² = 2⁶⁰ + 2¹¹ + 2⁻⁴⁰
    let x = 2f64.powi(30) + 2f64.powi(-20);
    assert_eq!(phase::words(x, x).unwrap(), [0, 1 << 24]);
    assert_fails(phase::words(f64::NAN, 1.0), "no finite phase");
    assert_fails(phase::words(1e200, 1e200), "no finite phase");
}
