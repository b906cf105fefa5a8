//! Views, records and scalar arguments.

use crate::support::*;
use scicube_core::math::Complex;
use scicube_core::prelude::*;
use scicube_core::{DeviceKind, device_tests, f16, testing};

device_tests!(
    keep_their_shape,
    hold_complex_vectors,
    hold_records,
    refuse_a_short_array,
    long_loops_run_in_passes
);

/// out[k, j] = scale·Σᵢ cube[i, j, k], for the i from 1 on
#[cube(launch)]
fn flatten<F: Real>(items: Items, cube: &View3<F>, scale: F, out: &mut View2<F>) {
    for item in items.start()..items.end() {
        let (_, j, k) = items.position(item);
        let rest = cube.between(1, cube.shape(0));
        out[(k, j)] = F::new(0.0);
        for i in 0..rest.len() {
            out[(k, j)] += scale * rest.row(i)[(j, k)];
        }
    }
}

fn keep_their_shape<F: Real>(device: &Device) {
    let numbers = Vec::from_iter((0..18).map(f64::from));
    let cube = upload::<F>(device, &numbers).into_shape([3, 2, 3]).unwrap();
    let out = DeviceArray::uninit(device, [3, 2]).unwrap();
    let half = F::narrow(0.5);
    launch!(
        Launch::grid([2, 3]),
        device,
        flatten::<F>(cube.view(), half, out.view())
    )
    .unwrap();
    assert_eq!(download(&out), [9.0, 12.0, 10.0, 13.0, 11.0, 14.0]);
}

#[test]
fn a_half_type_is_a_scalar_argument_too() {
    if let Some(device) = testing::device(DeviceKind::Cpu, Precision::F16) {
        keep_their_shape::<f16>(&device);
    }
}

/// z = i·z², by way of a private array
#[cube(launch)]
fn turn_square<F: Real, N: Size>(items: Items, z: &mut View1<Complex<F, N>>) {
    let mut own = View1::<Complex<F, N>>::private(2);
    for i in items.start()..items.end() {
        own[0] = z[i];
        own[1] = own[0].times_i();
        z[i] = own[0] * own[1];
    }
}

fn hold_complex_vectors<F: Real>(device: &Device) {
    let z = upload::<F>(device, &[1.0, 2.0, 1.0, 0.0, 0.0, 3.0, 1.0, 1.0]);
    launch!(Launch::items(2), device, turn_square::<F>[2](z.view())).unwrap();
    assert_eq!(download(&z), [-2.0, 0.0, 0.0, 4.0, 0.0, -6.0, -1.0, 8.0]);
}

record! {
    struct Span { start: usize, len: usize, tag: u32 }
}

record! {
    struct Extremes<F: Real> { first: F, last: F }
}

#[cube(launch)]
fn ends<F: Real>(items: Items, spans: &View1<Span>, x: &Buffer<F>, out: &mut View1<Extremes<F>>) {
    for i in items.start()..items.end() {
        let span = spans[i];
        let mut found = Extremes::<F> {
            first: x[span.start],
            last: x[span.start + span.len - 1],
        };
        found.last += F::cast_from(spans[i].tag);
        out[i] = found;
    }
}

fn hold_records<F: Real>(device: &Device) {
    let spans =
        [(1, 3, 10), (0, 2, 20), (3, 1, 30)].map(|(start, len, tag)| Span { start, len, tag });
    let spans = Records::new(device, &spans).unwrap();
    let x = upload::<F>(device, &[1.0, 2.0, 3.0, 4.0]);
    let out = Records::<Extremes<F>>::uninit(device, 3).unwrap();
    launch!(
        Launch::items(3),
        device,
        ends::<F>(spans.view(), x.arg(), out.view())
    )
    .unwrap();
    assert_eq!(
        out.to_f64().unwrap(),
        [[2.0, 14.0], [1.0, 22.0], [4.0, 34.0]]
    );
    assert_eq!(spans.to_vec().unwrap()[1].tag, 20);
    let huge = Records::<Extremes<f32>>::from_f64(device, [[0.0, 1e300]]);
    assert_fails(huge, "too large for f32");
}

fn refuse_a_short_array<F: Real>(device: &Device) {
    let x = upload::<F>(device, &[0.0; 17]);
    let one = F::narrow(1.0);
    let short = launch!(
        Launch::grid([2, 3]),
        device,
        flatten::<F>(x.view_as([3, 2, 3]), one, x.view_as([3, 2]))
    );
    assert_fails(
        short,
        "17 numbers for a view of shape [3, 2, 3], which has 18",
    );
    keep_their_shape::<F>(device);
}

#[cube(launch)]
fn add_all<F: Real>(items: Items, x: &Buffer<F>, sums: &mut Buffer<F>, passes: &mut Buffer<u32>) {
    for item in items.start()..items.end() {
        let mut sum = select(items.is_first_pass(), F::new(0.0), sums[item]);
        for i in items.loop_start()..items.loop_end() {
            sum += x[i];
        }
        sums[item] = sum;
        passes[item] += 1;
    }
}

fn long_loops_run_in_passes<F: Real>(device: &Device) {
    let device = &device.with_limits(|limits| limits.steps_per_unit = 30);
    for (len, want) in [(0, 1), (10, 1), (11, 2), (95, 10)] {
        let values = whole_numbers(len, 0);
        let (x, sums, passes) = (
            upload::<F>(device, &values),
            upload::<F>(device, &[9.0]),
            array(device, &[0]),
        );
        let work = Launch::items(1).steps(10).long_loop(len, 2);
        launch!(
            work,
            device,
            add_all::<F>(x.arg(), sums.arg(), passes.arg())
        )
        .unwrap();
        assert_eq!(download(&sums), [values.iter().sum::<f64>()]);
        assert_eq!(passes.to_vec().unwrap(), [want]);
    }
}
