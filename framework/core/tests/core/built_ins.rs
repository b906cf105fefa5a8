//! CubeCL's methods, such as `x.ln()`, against `libm`. `--nocapture` prints the largest errors.

use crate::support::*;
use scicube_core::device_tests;
use scicube_core::prelude::*;

device_tests!(methods_are_right);

type Method = (&'static str, fn(f64, f64) -> f64);

/// In the order of the kernel's rows.
const METHODS: [Method; 28] = [
    ("exp", |x, _| x.exp()),
    ("ln", |x, _| x.ln()),
    ("exp_m1", |x, _| x.exp_m1()),
    ("log1p", |x, _| x.ln_1p()),
    ("sin", |x, _| x.sin()),
    ("cos", |x, _| x.cos()),
    ("tan", |x, _| x.tan()),
    ("asin", |x, _| x.asin()),
    ("acos", |x, _| x.acos()),
    ("atan", |x, _| x.atan()),
    ("sinh", |x, _| x.sinh()),
    ("cosh", |x, _| x.cosh()),
    ("tanh", |x, _| x.tanh()),
    ("asinh", |x, _| libm::asinh(x)),
    (
        "acosh",
        |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
    ),
    ("atanh", |x, _| libm::atanh(x)),
    ("erf", |x, _| libm::erf(x)),
    ("cbrt", |x, _| x.cbrt()),
    ("inverse_cbrt", |x, _| 1.0 / x.cbrt()),
    ("atan2", f64::atan2),
    ("powf", f64::powf),
    ("hypot", f64::hypot),
    ("rhypot", |x, y| 1.0 / x.hypot(y)),
    ("powi(3)", |x, _| x.powf(3.0)),
    ("powi(-11)", |x, _| x.powf(-11.0)),
    ("F::exp", |x, _| x.exp()),
    ("ln of a scalar", |x, _| x.ln()),
    ("inverse_sqrt", |x, _| 1.0 / x.abs().sqrt()),
];

#[cube(launch)]
fn apply<F: Real>(items: Items, first: &Buffer<F>, second: &Buffer<F>, out: &mut View2<F>) {
    for i in items.start()..items.end() {
        let (x, y) = (first[i], second[i]);
        out[(0, i)] = x.exp();
        out[(1, i)] = x.ln();
        out[(2, i)] = x.exp_m1();
        out[(3, i)] = x.log1p();
        out[(4, i)] = x.sin();
        out[(5, i)] = x.cos();
        out[(6, i)] = x.tan();
        out[(7, i)] = x.asin();
        out[(8, i)] = x.acos();
        out[(9, i)] = x.atan();
        out[(10, i)] = x.sinh();
        out[(11, i)] = x.cosh();
        out[(12, i)] = x.tanh();
        out[(13, i)] = x.asinh();
        out[(14, i)] = x.acosh();
        out[(15, i)] = x.atanh();
        out[(16, i)] = x.erf();
        out[(17, i)] = x.cbrt();
        out[(18, i)] = x.inverse_cbrt();
        out[(19, i)] = x.atan2(y);
        out[(20, i)] = x.powf(y);
        out[(21, i)] = x.hypot(y);
        out[(22, i)] = x.rhypot(y);
        out[(23, i)] = x.powi(3);
        out[(24, i)] = x.powi(-11);
        out[(25, i)] = F::exp(x);
        out[(26, i)] = ln(x);
        out[(27, i)] = x.abs().inverse_sqrt();
    }
}

fn methods_are_right<F: Real>(device: &Device) {
    let spread = |seed, widest: f64| {
        let signed =
            move |u: f64| (2.0 * u - 1.0).signum() * widest.powf(2.0 * (2.0 * u - 1.0).abs() - 1.0);
        noise(3000, seed).into_iter().map(signed)
    };
    let edges = [
        1.0,
        -1.0,
        0.5,
        88.0,
        89.0,
        709.0,
        710.0,
        1.0 + 1e-6,
        1e-6 - 1.0,
        f64::NAN,
    ];
    let x = Vec::from_iter(
        spread(0, 4.0)
            .chain(spread(1, 1e3))
            .chain(spread(2, 1e30))
            .chain(edges)
            .map(rounded::<F>),
    );
    let y = Vec::from_iter(spread(3, 8.0).map(rounded::<F>).cycle().take(x.len()));
    let (first, second) = (upload::<F>(device, &x), upload::<F>(device, &y));
    let out = DeviceArray::uninit(device, [METHODS.len(), x.len()]).unwrap();
    launch!(
        Launch::items(x.len()),
        device,
        apply::<F>(first.arg(), second.arg(), out.view())
    )
    .unwrap();
    let epsilon = F::PRECISION.epsilon();
    let mut failures = Vec::new();
    for ((name, method), row) in METHODS.iter().zip(download(&out).chunks(x.len())) {
        let mut worst = (0.0, 0.0);
        for ((&x, &y), &got) in x.iter().zip(&y).zip(row) {
            let want = rounded::<F>(method(x, y));
            let is_far_angle =
                ["sin", "cos", "tan"].contains(name) && x.abs() > either::<F, _>(8192.0, 5e8);
            if got == want || got.is_nan() && want.is_nan() || is_far_angle && *name == "tan" {
                continue;
            }
            // A shader may return 0 for a subnormal result.
            let least = F::MIN_POSITIVE.widen() / epsilon;
            let scale = if is_far_angle {
                x.abs()
            } else {
                want.abs().max(least)
            };
            let error = (got - want).abs() / scale / epsilon;
            if error.is_nan() || error > worst.0 {
                worst = (if error.is_nan() { f64::INFINITY } else { error }, x);
            }
        }
        println!(
            "{name} in {} on {device}: {:.1} epsilon",
            F::PRECISION,
            worst.0
        );
        failures.extend((worst.0 > 4.0).then_some((name, worst)));
    }
    assert!(failures.is_empty(), "{failures:?}");
}
