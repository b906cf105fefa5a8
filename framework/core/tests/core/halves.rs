//! f16 and bf16 are stored narrow, and summed wide.

use crate::support::*;
use crate::{accumulate, reduce};
use scicube_core::math::phase::Phase;
use scicube_core::math::random::{Draw, HostDraw};
use scicube_core::math::{self};
use scicube_core::prelude::*;
use scicube_core::reduce::{Rows, sum};
use scicube_core::{DeviceKind, Precision, bf16, f16, testing};

type One = Const<1>;

/// exp x, ln x, sin x, ∛x, the sine of an eighth of a turn, and a uniform draw
#[cube(launch)]
fn functions<F: Real>(items: Items, x: &Buffer<Vector<F, One>>, out: &mut Buffer<Vector<F, One>>) {
    for i in items.start()..items.end() {
        let zero = Vector::<u32, One>::zeroed();
        out[6 * i] = math::exp::<F, One>(x[i]);
        out[6 * i + 1] = math::ln::<F, One>(x[i]);
        out[6 * i + 2] = math::sincos::<F, One>(x[i]).0;
        out[6 * i + 3] = math::cbrt::<F, One>(x[i]);
        out[6 * i + 4] = Phase::<One>::new(Vector::new(1u32 << 29), zero)
            .sincos::<F>()
            .0;
        out[6 * i + 5] = Draw::<One>::new(
            (1u32.runtime(), 2u32.runtime()),
            (Vector::new(i as u32), zero, zero, zero),
        )
        .uniform::<F>();
    }
}

fn check_functions<F: Real>(device: &Device) {
    let x = upload::<F>(
        device,
        &Vec::from_iter(noise(500, 1).iter().map(|u| 0.1 + 9.0 * u)),
    );
    let out = DeviceArray::<F>::uninit(device, 6 * x.len()).unwrap();
    launch!(
        Launch::items(x.len()),
        device,
        functions::<F>(x.arg(), out.arg())
    )
    .unwrap();
    for (i, (x, got)) in (0..).zip(download(&x).iter().zip(download(&out).chunks(6))) {
        let drawn = HostDraw::new([1, 2], [i, 0, 0, 0]).uniform::<F>().widen();
        for (got, want) in
            got.iter()
                .zip([x.exp(), x.ln(), x.sin(), x.cbrt(), 0.5f64.sqrt(), drawn])
        {
            assert!(
                (got - want).abs() <= F::PRECISION.epsilon() * want.abs(),
                "{got} is not {want}, at {x}"
            );
        }
    }
}

fn check<F: Real>(kind: DeviceKind) {
    // A processor stores both types, even where it cannot compute in one.
    let needed = match kind {
        DeviceKind::Cpu => Precision::F32,
        _ => F::PRECISION,
    };
    let Some(device) = &testing::device(kind, needed) else {
        return;
    };
    // A sum of ones in f16 would stall at 2048.
    let ones = upload::<F>(device, &vec![1.0; 100_003]);
    assert_eq!(
        download(&sum(&ones, &Rows::whole(ones.len())).unwrap()),
        [100_003.0]
    );
    reduce::sums_and_scans::<F>(device);
    reduce::peaks_pass_over_nan::<F>(device);
    accumulate::check_real::<F>(device, 200_003, 3);
    accumulate::histograms::<F>(device);
    if let Some(device) = &testing::device(kind, F::PRECISION) {
        check_functions::<F>(device);
    }
}

#[test]
fn on_cpu() {
    check::<f16>(DeviceKind::Cpu);
    check::<bf16>(DeviceKind::Cpu);
}

#[test]
fn on_wgpu() {
    check::<f16>(DeviceKind::Wgpu);
    check::<bf16>(DeviceKind::Wgpu);
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn on_cuda() {
    check::<f16>(DeviceKind::Cuda);
    check::<bf16>(DeviceKind::Cuda);
}
