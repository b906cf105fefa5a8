//! The elementary functions against `libm` in f64. `--nocapture` prints the largest errors.

use crate::support::*;
use scicube_core::prelude::*;
use scicube_core::{DeviceKind, device_tests, math};
use std::f64::consts::{FRAC_PI_2, TAU};

device_tests!(sincos, sincos_turns, exp, ln, erfc, atan2, cbrt, pow);

const SAMPLES: usize = 20_011;
const INF: f64 = f64::INFINITY;
const SPECIAL: [f64; 15] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.0,
    -2.0,
    3.0,
    -3.0,
    3e38,
    -3e38,
    INF,
    -INF,
    f64::NAN,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Sin,
    Cos,
    SinTurns,
    CosTurns,
    Exp,
    Ln,
    Erfc,
    Atan2,
    Cbrt,
    Pow,
}

#[cube(launch)]
fn apply<F: Real, N: Size>(
    items: Items,
    x: &Buffer<Vector<F, N>>,
    y: &Buffer<Vector<F, N>>,
    out: &mut Buffer<Vector<F, N>>,
    #[comptime] function: Function,
) {
    for i in items.start()..items.end() {
        out[i] = match function {
            Function::Sin => math::sincos::<F, N>(x[i]).0,
            Function::Cos => math::sincos::<F, N>(x[i]).1,
            Function::SinTurns => math::sincos_turns::<F, N>(x[i]).0,
            Function::CosTurns => math::sincos_turns::<F, N>(x[i]).1,
            Function::Exp => math::exp::<F, N>(x[i]),
            Function::Ln => math::ln::<F, N>(x[i]),
            Function::Erfc => math::erfc::<F, N>(x[i]),
            Function::Atan2 => math::atan2::<F, N>(x[i], y[i]),
            Function::Cbrt => math::cbrt::<F, N>(x[i]),
            Function::Pow => math::pow::<F, N>(x[i], y[i]),
        };
    }
}

pub fn evaluate<F: Real>(device: &Device, function: Function, x: &[f64], y: &[f64]) -> Vec<f64> {
    let lanes = device.limits().lanes::<F>();
    let out = DeviceArray::<F>::uninit(device, x.len()).unwrap();
    let (x, y) = (upload::<F>(device, x), upload::<F>(device, y));
    launch!(
        Launch::items(x.len().div_ceil(lanes)),
        device,
        apply::<F>[lanes](x.arg(), y.arg(), out.arg(), function,)
    )
    .unwrap();
    download(&out)
}

/// The error in units of the last place of `want` in `F`.
fn ulps<F: Real>(device: &Device, got: f64, want: f64) -> f64 {
    let smallest = F::MIN_POSITIVE.widen();
    let flushed = device.kind() == DeviceKind::Wgpu && got == 0.0 && want.abs() < smallest;
    if flushed || got == rounded::<F>(want) && got.is_infinite() || got.is_nan() && want.is_nan() {
        return 0.0;
    }
    let unit = libm::scalbn(
        F::PRECISION.epsilon(),
        libm::ilogb(want.abs().clamp(smallest, f64::MAX)),
    );
    let error = (got - want).abs() / unit;
    if error.is_nan() { INF } else { error }
}

#[track_caller]
fn check_pairs<F: Real>(
    device: &Device,
    function: Function,
    pairs: Vec<(f64, f64)>,
    reference: impl Fn(f64, f64) -> f64,
    most: f64,
) {
    let (x, y): (Vec<_>, Vec<_>) = pairs
        .iter()
        .map(|&(x, y)| (rounded::<F>(x), rounded::<F>(y)))
        .unzip();
    let got = evaluate::<F>(device, function, &x, &y);
    let error = |i: usize| ulps::<F>(device, got[i], reference(x[i], y[i]));
    let i = (0..x.len())
        .max_by(|&i, &j| error(i).total_cmp(&error(j)))
        .unwrap();
    println!(
        "{function:?} {} {}: {:.1} ulp",
        device.kind(),
        F::PRECISION,
        error(i)
    );
    assert!(
        error(i) <= most,
        "{function:?}({:e}, {:e}) = {:e}, not {:e}",
        x[i],
        y[i],
        got[i],
        reference(x[i], y[i])
    );
}

#[track_caller]
fn check<F: Real>(
    device: &Device,
    function: Function,
    x: &[Vec<f64>],
    reference: impl Fn(f64) -> f64,
    most: f64,
) {
    let pairs = x
        .iter()
        .flatten()
        .chain(&SPECIAL)
        .map(|&x| (x, 0.0))
        .collect();
    check_pairs::<F>(device, function, pairs, |x, _| reference(x), most);
}

fn between(low: f64, high: f64, seed: u32) -> Vec<f64> {
    noise(SAMPLES, seed)
        .iter()
        .map(|u| low + u * (high - low))
        .collect()
}

/// Positive numbers of every exponent, subnormal ones too where the device keeps them.
fn magnitudes<F: Real>(device: &Device, seed: u32) -> Vec<f64> {
    let subnormal = if device.kind() == DeviceKind::Wgpu {
        0
    } else {
        F::MANTISSA_DIGITS as i32 - 1
    };
    let exponents = between((F::MIN_EXP - 1 - subnormal).into(), F::MAX_EXP.into(), seed);
    exponents
        .iter()
        .zip(noise(SAMPLES, seed + 1))
        .map(|(e, u)| libm::scalbn(1.0 + u, e.floor() as i32))
        .collect()
}

fn with_signs(values: Vec<f64>, seed: u32) -> Vec<f64> {
    values
        .iter()
        .zip(between(-1.0, 1.0, seed))
        .map(|(x, sign)| x.copysign(sign))
        .collect()
}

fn zip(x: Vec<f64>, y: Vec<f64>) -> Vec<(f64, f64)> {
    x.into_iter().zip(y).collect()
}

fn special_pairs() -> Vec<(f64, f64)> {
    SPECIAL
        .iter()
        .flat_map(|&x| SPECIAL.map(|y| (x, y)))
        .collect()
}

fn sincos<F: Real>(device: &Device) {
    let range = either::<F, _>(8192.0, 536870912.0);
    let near_zeros = between(0.0, range / FRAC_PI_2, 1)
        .iter()
        .map(|k| k.floor() * FRAC_PI_2)
        .collect();
    let x = [
        between(-7.0, 7.0, 2),
        between(-range, range, 3),
        near_zeros,
        magnitudes::<F>(device, 4),
        vec![range, 1.001 * range],
    ];
    let inside = |x: f64| if x.abs() <= range { x } else { f64::NAN };
    check::<F>(device, Function::Sin, &x, |x| libm::sin(inside(x)), 3.0);
    check::<F>(device, Function::Cos, &x, |x| libm::cos(inside(x)), 3.0);
}

/// sin 2π(t + quarters/4), reduced exactly so that it keeps its digits near every zero.
fn sine_of_turns(t: f64, quarters: i32) -> f64 {
    let t = t % 1.0;
    let k = (4.0 * t).round();
    let (sine, cosine) = libm::sincos(TAU * (t - k / 4.0));
    [sine, cosine, -sine, -cosine][(k as i32 + quarters).rem_euclid(4) as usize]
}

fn sincos_turns<F: Real>(device: &Device) {
    let t = [
        between(-1.0, 1.0, 1),
        between(-1e6, 1e6, 2),
        magnitudes::<F>(device, 3),
        vec![0.25, 0.75, -1000.25],
    ];
    check::<F>(device, Function::SinTurns, &t, |t| sine_of_turns(t, 0), 3.0);
    check::<F>(device, Function::CosTurns, &t, |t| sine_of_turns(t, 1), 3.0);
}

fn exp<F: Real>(device: &Device) {
    let range = either::<F, _>(120.0, 800.0);
    let x = [
        between(-1.0, 1.0, 1),
        between(-range, range, 2),
        with_signs(magnitudes::<F>(device, 3), 5),
    ];
    check::<F>(device, Function::Exp, &x, libm::exp, 2.0);
}

fn ln<F: Real>(device: &Device) {
    let x = [
        between(0.4, 3.0, 1),
        between(0.9999, 1.0001, 2),
        magnitudes::<F>(device, 3),
    ];
    check::<F>(device, Function::Ln, &x, libm::log, 2.0);
}

fn erfc<F: Real>(device: &Device) {
    let x = [
        between(-6.0, 3.0, 1),
        between(0.0, either::<F, _>(11.0, 28.0), 2),
        magnitudes::<F>(device, 3),
    ];
    check::<F>(device, Function::Erfc, &x, libm::erfc, 6.0);
}

fn atan2<F: Real>(device: &Device) {
    let anywhere = |seed| with_signs(magnitudes::<F>(device, seed), seed + 2);
    let pairs = [
        zip(between(-1.0, 1.0, 1), between(-1.0, 1.0, 2)),
        zip(anywhere(3), anywhere(6)),
        special_pairs(),
    ];
    check_pairs::<F>(device, Function::Atan2, pairs.concat(), libm::atan2, 3.0);
}

fn cbrt<F: Real>(device: &Device) {
    let x = [
        between(-10.0, 10.0, 1),
        with_signs(magnitudes::<F>(device, 2), 4),
    ];
    check::<F>(device, Function::Cbrt, &x, libm::cbrt, 2.0);
    assert_eq!(
        evaluate::<F>(device, Function::Cbrt, &[8.0, -27.0, 1000.0], &[]),
        [2.0, -3.0, 10.0]
    );
}

fn pow<F: Real>(device: &Device) {
    // Powers over the whole range and past it, where the logarithm's error counts most.
    let to_any_size = |x: Vec<f64>| {
        let exponents = between(-1.1, 1.1, 9);
        let y = x
            .iter()
            .zip(exponents)
            .map(|(x, e)| e * f64::from(F::MAX_EXP) / x.log2())
            .collect();
        zip(x, y)
    };
    let whole = between(-20.0, 20.0, 7).iter().map(|y| y.round()).collect();
    let pairs = [
        zip(between(0.0, 10.0, 1), between(-5.0, 5.0, 2)),
        to_any_size(between(0.5, 2.0, 3)),
        to_any_size(between(0.999, 1.001, 8)),
        to_any_size(magnitudes::<F>(device, 4)),
        zip(between(-5.0, 0.0, 6), whole),
        zip(vec![-1.0; 3], vec![1e9 + 1.0, 1e9 + 2.0, 1e9 + 0.5]),
        special_pairs(),
    ];
    check_pairs::<F>(device, Function::Pow, pairs.concat(), libm::pow, 3.0);
}
