use crate::support::*;
use scicube_core::launch::passes;
use scicube_core::prelude::*;
use scicube_core::{DeviceChoice, Error, device_tests};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

device_tests!(
    each_item_once,
    grids,
    whole_cubes,
    progress_and_cancellation,
    impossible_work_is_refused
);

/// out[i] += 1 + 10⁴·layer + 10²·row + column
#[cube(launch)]
fn mark<F: Real>(items: Items, out: &mut Buffer<F>) {
    for i in items.start()..items.end() {
        let (layer, row, column) = items.position(i);
        out[i] += F::cast_from(1 + 10_000 * layer + 100 * row + column);
    }
}

/// out[i] += 1 + i, by each unit of cube i into a place of its own
#[cube(launch)]
fn mark_cubes<F: Real>(items: Items, out: &mut Buffer<F>) {
    if items.cube_is_live() {
        out[items.of_cube() * CUBE_DIM as usize + UNIT_POS as usize] +=
            F::cast_from(1 + items.of_cube());
    }
}

/// The marks of `len` items, and the outcome. Nothing may be written past them.
fn marks<F: Real>(device: &Device, launch: &Launch, len: usize) -> (Vec<f64>, Result<(), Error>) {
    let out = DeviceArray::<F>::zeros(device, len + 1).unwrap();
    let outcome = launch!(launch, device, mark::<F>(out.arg()));
    let mut marks = download(&out);
    assert_eq!(marks.pop(), Some(0.0));
    (marks, outcome)
}

fn counting(len: usize) -> Vec<f64> {
    (1..=len).map(|i| i as f64).collect()
}

fn each_item_once<F: Real>(device: &Device) {
    let check = |device: &Device, len| {
        assert_same(
            &marks::<F>(device, &Launch::items(len), len).0,
            &counting(len),
            len,
        )
    };
    for len in awkward_sizes::<F>(device) {
        check(device, len);
    }
    check(&with_tiny_cubes(device), MANY_CUBES);
    check(
        &device.with_limits(|limits| limits.cubes_per_axis = 3),
        10_007,
    );
}

fn grids<F: Real>(device: &Device) {
    let want = |[layers, rows, columns]: [usize; 3]| {
        let mark = |(layer, row, column)| (1 + 10_000 * layer + 100 * row + column) as f64;
        Vec::from_iter(scicube_core::ndarray::Array::from_shape_fn(
            (layers, rows, columns),
            mark,
        ))
    };
    assert_eq!(
        marks::<F>(device, &Launch::grid([17, 31]), 17 * 31).0,
        want([1, 17, 31])
    );
    assert_eq!(
        marks::<F>(device, &Launch::grid([5, 1, 67]), 5 * 67).0,
        want([5, 1, 67])
    );
    assert_eq!(
        marks::<F>(device, &Launch::grid([3, 7, 13]), 3 * 7 * 13).0,
        want([3, 7, 13])
    );
    assert_eq!(
        marks::<F>(device, &Launch::grid([3, 0, 13]), 0),
        (vec![], Ok(()))
    );
}

fn whole_cubes<F: Real>(device: &Device) {
    let narrow_grid = device.with_limits(|limits| limits.cubes_per_axis = 3);
    for (device, cubes) in [
        (device, 0),
        (device, 1),
        (&narrow_grid, 16),
        (&with_tiny_cubes(device), MANY_CUBES),
    ] {
        let units = device.limits().units;
        let out = DeviceArray::<F>::zeros(device, cubes * units).unwrap();
        launch!(Launch::cubes(cubes), device, mark_cubes::<F>(out.arg())).unwrap();
        let want: Vec<_> = counting(cubes)
            .into_iter()
            .flat_map(|mark| vec![mark; units])
            .collect();
        assert_same(&download(&out), &want, cubes);
    }
}

fn progress_and_cancellation<F: Real>(device: &Device) {
    let device = &device.with_limits(|limits| limits.steps_per_launch = 10_000);
    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let watch = Watch::new(move |done| {
        log.lock().unwrap().push(done);
        ControlFlow::Continue(())
    });
    let launch = Launch::items(4000).steps(10);
    assert_eq!(
        marks::<F>(device, &launch.clone().watch(&watch.stage(0.5, 1.0)), 4000),
        (counting(4000), Ok(()))
    );
    assert_eq!(*heard.lock().unwrap(), [0.5, 0.625, 0.75, 0.875]);

    let until_half = Watch::new(|done| {
        if done < 0.5 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let half_done = [counting(2000), vec![0.0; 2000]].concat();
    assert_eq!(
        marks::<F>(device, &launch.watch(&until_half), 4000),
        (half_done, Err(Error::Cancelled))
    );
}

fn impossible_work_is_refused<F: Real>(device: &Device) {
    let too_many_steps = Launch::items(1).steps(device.limits().steps_per_unit + 1);
    assert_fails(marks::<F>(device, &too_many_steps, 0).1, "loop steps");
    assert_fails(
        marks::<F>(device, &Launch::grid([usize::MAX, 2]), 0).1,
        "more than one launch",
    );

    let device = device.with_limits(|limits| limits.steps_per_unit = 100);
    let ranges = |len, steps| {
        Vec::from_iter(passes(device.limits(), len, steps).map(|range| (range.start, range.end)))
    };
    assert_eq!(ranges(70, 3), [(0, 33), (33, 66), (66, 70)]);
    assert_eq!(ranges(0, 0), [(0, 0)]);
    assert_eq!(ranges(2, 500), [(0, 1), (1, 2)]);
}

fn untranslatable() -> u32 {
    panic!("no translation")
}

#[cube(launch)]
fn never_compiles(items: Items, out: &mut Buffer<u32>) {
    out[items.start()] = comptime!(untranslatable());
}

#[test]
fn a_panic_while_compiling_is_an_error() {
    // It fails every GPU that is open in the process, so it gets a process of its own.
    if std::env::var_os("SCICUBE_TEST_ALONE").is_none() {
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("a_panic_while_compiling_is_an_error")
            .env("SCICUBE_TEST_ALONE", "1")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        assert!(printed.contains("ok. 1 passed"), "{printed}");
        return;
    }
    for device in Device::all() {
        let out = DeviceArray::<u32>::zeros(&device, 1).unwrap();
        launch!(Launch::items(1), &device, never_compiles(out.arg())).unwrap();
        let error = out.to_vec().unwrap_err().to_string();
        assert!(error.contains("no translation"), "{error}");
        assert_eq!(
            device.sync().is_ok(),
            device.kind() == scicube_core::DeviceKind::Cpu
        );

        let reopened =
            Device::open(DeviceChoice::Numbered(device.kind(), device.number())).unwrap();
        let (marks, _) = marks::<f32>(&reopened, &Launch::items(3), 3);
        assert_eq!(marks, counting(3));
    }
}
