//! Ways in which CubeCL or a driver gives a wrong answer with no error, and the core does not.
//!
//! Others are tested with their parts: f64 atomics and retries in `accumulate`, compensated sums
//! in `reduce`, the grid's axes in `launch`, and missing drivers in `device`.

use crate::elementary::{Function, evaluate};
use crate::support::*;
use scicube_core::device_tests;
use scicube_core::launch::passes;
use scicube_core::prelude::*;
use std::f64::consts::PI;

device_tests!(
    constants_keep_their_digits,
    functions_keep_their_digits,
    long_loops_finish,
    a_failed_launch_is_an_error
);

#[cube(launch)]
fn write_pi<F: Real>(items: Items, out: &mut Buffer<Vector<F, Const<1>>>) {
    for i in items.start()..items.end() {
        out[2 * i] = constant::<F, Const<1>>(PI);
        out[2 * i + 1] = Vector::new(F::new(PI));
    }
}

fn constants_keep_their_digits<F: Real>(device: &Device) {
    let out = DeviceArray::<F>::zeros(device, 2).unwrap();
    launch!(Launch::items(1), device, write_pi::<F>(out.arg())).unwrap();
    assert_eq!(download(&out), [rounded::<F>(PI); 2]);
}

/// Values from 60-digit arithmetic. With the two parts of ln 2 merged, e⁸⁰ is off by 12 epsilon.
fn functions_keep_their_digits<F: Real>(device: &Device) {
    let known = [
        (Function::Sin, 355.0, -3.014435335948845e-5),
        (Function::Exp, 80.0, 5.54062238439351e34),
        (Function::Ln, 3.0, 1.0986122886681098),
        (Function::Erfc, 9.0, 4.13703174651381e-37),
    ];
    for (function, x, want) in known {
        let got = evaluate::<F>(device, function, &[x], &[])[0];
        assert!(
            (got / want - 1.0).abs() <= 3.0 * F::PRECISION.epsilon(),
            "{function:?}({x}) = {got:e}"
        );
    }
}

/// sums[i] += Σ terms[first..end]
#[cube(launch)]
fn add_in_turn<F: Real>(
    items: Items,
    terms: &Buffer<F>,
    first: usize,
    end: usize,
    sums: &mut Buffer<F>,
) {
    for i in items.start()..items.end() {
        for j in first..end {
            sums[i] += terms[j];
        }
    }
}

/// Mesa leaves a unit's loops after 65,535 iterations.
fn long_loops_finish<F: Real>(device: &Device) {
    let len = 200_003;
    let (ones, sums) = (
        upload::<F>(device, &vec![1.0; len]),
        DeviceArray::<F>::zeros(device, 3).unwrap(),
    );
    for pass in passes(device.limits(), len, 1) {
        launch!(
            Launch::items(3).steps(pass.len()),
            device,
            add_in_turn::<F>(ones.arg(), pass.start, pass.end, sums.arg(),)
        )
        .unwrap();
    }
    assert_eq!(download(&sums), [len as f64; 3]);
}

#[cube(launch)]
fn never_compiles<F: Real>(out: &mut Buffer<F>, #[comptime] reason: String) {
    push_validation_error(reason);
    out[0] = F::from_int(1);
}

fn a_failed_launch_is_an_error<F: Real>(device: &Device) {
    use scicube_core::reduce::{Rows, sum};
    let out = DeviceArray::<F>::zeros(device, 1).unwrap();
    let launched = Launch::items(1).run(device, |p| {
        never_compiles::launch::<F>(
            p.client,
            p.cubes(),
            p.units(),
            out.arg(),
            "on purpose".into(),
        )
    });
    assert_fails(launched.and_then(|()| out.to_vec()), "on purpose");
    assert_fails(
        sum(&out, &Rows::whole(1)).and_then(|sum| sum.to_vec()),
        "on purpose",
    );
    assert_eq!(
        download(&sum(&upload::<F>(device, &[2.0]), &Rows::whole(1)).unwrap()),
        [2.0]
    );
}
