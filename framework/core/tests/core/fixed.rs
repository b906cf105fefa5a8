use crate::support::*;
use scicube_core::prelude::*;
use scicube_core::{device_tests, fixed};

device_tests!(converts_exactly, atomic_sums_carry);

/// out = value + ¼, so that a compiler has a constant to merge with any in the conversion
#[cube(launch)]
fn convert<F: Real, N: Size>(
    items: Items,
    values: &Buffer<Vector<Fixed<F>, N>>,
    out: &mut Buffer<Vector<F, N>>,
) {
    for i in items.start()..items.end() {
        out[i] = fixed::to_real::<F, N>(values[i]) + constant::<F, N>(0.25);
    }
}

fn narrow<F: Real>(device: &Device, values: &[i64]) -> DeviceArray<Fixed<F>> {
    array(
        device,
        &Vec::from_iter(values.iter().map(|&x| fixed::from_i64::<F>(x))),
    )
}

fn converts_exactly<F: Real>(device: &Device) {
    let most = (2i64 << fixed::bits::<F>()) - 1;
    let values = [0, 1, -1, 12_345, -most, most];
    let (input, out) = (
        narrow::<F>(device, &values),
        DeviceArray::<F>::uninit(device, 6).unwrap(),
    );
    let lanes = device.limits().lanes::<F>();
    launch!(
        Launch::items(values.len().div_ceil(lanes)),
        device,
        convert::<F>[lanes](input.arg(), out.arg(),)
    )
    .unwrap();
    assert_eq!(
        download(&out),
        values.map(|x| rounded::<F>(x as f64 + 0.25))
    );
}

#[cube(launch)]
fn add_all<F: Real>(items: Items, values: &Buffer<Fixed<F>>, sums: &Buffer<Atomic<u32>>) {
    for i in items.start()..items.end() {
        fixed::atomic_add::<F>(sums, i % 2, values[i]);
    }
}

#[cube(launch)]
fn set_sums<F: Real>(items: Items, values: &Buffer<Fixed<F>>, sums: &Buffer<Atomic<u32>>) {
    for i in items.start()..items.end() {
        fixed::atomic_store::<F>(sums, i, values[i]);
    }
}

#[cube(launch)]
fn read_sums<F: Real>(items: Items, sums: &Buffer<Atomic<u32>>, out: &mut Buffer<Fixed<F>>) {
    for i in items.start()..items.end() {
        out[i] = fixed::atomic_load::<F>(sums, i);
    }
}

fn atomic_sums_carry<F: Real>(device: &Device) {
    let len = 50_021;
    let scale = 2f64.powi(fixed::bits::<F>() as i32) / len as f64;
    let values: Vec<i64> = noise(len, 1)
        .iter()
        .map(|u| ((u - 0.6) * scale) as i64)
        .collect();
    let input = narrow::<F>(device, &values);
    let sums = DeviceArray::<u32>::uninit(device, 2 * fixed::words::<F>()).unwrap();
    let out = DeviceArray::<Fixed<F>>::uninit(device, 2).unwrap();
    launch!(
        Launch::items(2),
        device,
        set_sums::<F>(input.arg(), sums.arg(),)
    )
    .unwrap();
    launch!(
        Launch::items(len),
        device,
        add_all::<F>(input.arg(), sums.arg(),)
    )
    .unwrap();
    launch!(
        Launch::items(2),
        device,
        read_sums::<F>(sums.arg(), out.arg(),)
    )
    .unwrap();
    let got: Vec<_> = out
        .to_vec()
        .unwrap()
        .into_iter()
        .map(fixed::to_i64::<F>)
        .collect();
    assert_eq!(
        got,
        [0, 1].map(|bin| values[bin] + values[bin..].iter().step_by(2).sum::<i64>())
    );
}
