use crate::support::*;
use scicube_core::prelude::*;
use scicube_core::{device_tests, lanes};

device_tests!(
    loads_and_stores_at_any_offset,
    scatters_with_repeated_indices,
    works_across_lanes
);

/// out[to..to + N] = values[from..from + N] + (0, 1, …)
#[cube(launch)]
fn copy_vector<F: Real, N: Size>(
    items: Items,
    values: &Buffer<F>,
    from: usize,
    out: &mut Buffer<F>,
    to: usize,
) {
    for _ in items.start()..items.end() {
        lanes::store::<F, N>(
            out,
            to,
            lanes::load::<F, N>(values, from) + lanes::indices::<F, N>(),
        );
    }
}

/// The device's own width, and one above 1 on every device.
fn widths<F: Real>(device: &Device) -> [usize; 2] {
    [device.limits().lanes::<F>(), 4]
}

fn loads_and_stores_at_any_offset<F: Real>(device: &Device) {
    let values = whole_numbers(64, 1);
    let input = upload::<F>(device, &values);
    for lanes in widths::<F>(device) {
        for (from, to) in [
            (0, 0),
            (1, 7),
            (13, 2),
            (64 - lanes, 64 - lanes),
            (1000, 3),
            (3, 1000),
        ] {
            let out = DeviceArray::<F>::zeros(device, 64).unwrap();
            launch!(
                Launch::items(1),
                device,
                copy_vector::<F>[lanes](input.arg(), from, out.arg(), to,)
            )
            .unwrap();
            let mut want = vec![0.0; 64];
            for lane in 0..lanes {
                want[to.min(64 - lanes) + lane] = values[from.min(64 - lanes) + lane] + lane as f64;
            }
            assert_eq!(download(&out), want, "{lanes} lanes from {from} to {to}");
        }
    }
}

#[cube(launch)]
fn scatter_pairs<F: Real>(
    items: Items,
    places: &Buffer<u32>,
    terms: &Buffer<Vector<F, Const<2>>>,
    bins: &mut Buffer<F>,
) {
    for _ in items.start()..items.end() {
        lanes::scatter_add::<F, Const<2>>(bins, places, terms, 3usize, 13usize);
    }
}

fn scatters_with_repeated_indices<F: Real>(device: &Device) {
    let (terms, places) = (
        whole_numbers(64, 2),
        Vec::from_iter((0..16).map(|i| (i * i + 1) % 3)),
    );
    let (term_array, place_array) = (upload::<F>(device, &terms), array::<u32>(device, &places));
    let bins = DeviceArray::<F>::zeros(device, 6).unwrap();
    launch!(
        Launch::items(1),
        device,
        scatter_pairs::<F>(place_array.arg(), term_array.arg(), bins.arg(),)
    )
    .unwrap();
    let mut want = [0.0; 6];
    for i in 0..2 * 13 {
        want[2 * places[i / 2] as usize + i % 2] += terms[6 + i];
    }
    assert_eq!(download(&bins), want);
}

/// Of the two vectors from `values[1]`: their even lanes, their odd lanes, the first one's running
/// sums, the highest lane of both, and whether the first is above the second in any lane.
#[cube(launch)]
fn across_lanes<F: Real, N: Size>(
    items: Items,
    values: &Buffer<F>,
    out: &mut Buffer<Vector<F, N>>,
) {
    for _ in items.start()..items.end() {
        let pair = lanes::load_many::<F, N>(values, 1usize, 2usize);
        let (first, second) = (pair[0usize], pair[1usize]);
        let (even, odd) = lanes::unzip::<F, N>(first, second);
        out[0] = even;
        out[1] = odd;
        out[2] = lanes::running_sums::<F, N>(first, 1usize);
        out[3] = Vector::new(lanes::highest::<F, N>(lanes::larger::<F, N>(first, second)));
        out[4] = Vector::new(F::cast_from(lanes::any::<N>(first.greater_than(&second))));
        out[5] = Vector::new(lanes::total::<F, N>(first));
    }
}

fn works_across_lanes<F: Real>(device: &Device) {
    for lanes in widths::<F>(device) {
        for values in [whole_numbers(64, 3), Vec::from_iter((0..64).map(f64::from))] {
            let input = upload::<F>(device, &values);
            let out = DeviceArray::<F>::zeros(device, 6 * lanes).unwrap();
            launch!(
                Launch::items(1),
                device,
                across_lanes::<F>[lanes](input.arg(), out.arg(),)
            )
            .unwrap();
            let both = &values[1..=2 * lanes];
            let mut want = Vec::from_iter(
                both.iter()
                    .step_by(2)
                    .chain(both[1..].iter().step_by(2))
                    .copied(),
            );
            want.extend((1..=lanes).map(|count| both[..count].iter().sum::<f64>()));
            want.resize(4 * lanes, both.iter().copied().fold(f64::MIN, f64::max));
            want.resize(
                5 * lanes,
                (0..lanes)
                    .any(|lane| both[lane] > both[lanes + lane])
                    .into(),
            );
            want.resize(6 * lanes, both[..lanes].iter().sum());
            assert_eq!(download(&out), want, "{lanes} lanes");
        }
    }
}
