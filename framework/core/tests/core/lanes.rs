use crate::support::*;
use scicube_core::{device_tests, lanes, prelude::*};

device_tests!(
    loads_and_stores_at_any_offset,
    scatters_with_repeated_indices
);

/// out[to..to + N] = values[from..from + N] + (0, 1, …)
#[cube(launch)]
fn copy_vector<F: Real, N: Size>(
    items: Items,
    values: &[F],
    from: usize,
    out: &mut [F],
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
            Launch::items(1)
                .run(device, |p| {
                    copy_vector::launch::<F>(
                        p.client,
                        p.cubes(),
                        p.units(),
                        lanes,
                        p.items(),
                        input.arg(),
                        from,
                        out.arg(),
                        to,
                    )
                })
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
fn scatter_pairs<F: Real, N: Size>(
    items: Items,
    index: &[Vector<u32, N>],
    terms: &[Vector<F, Const<2>>],
    bins: &mut [Vector<F, Const<2>>],
) {
    for _ in items.start()..items.end() {
        lanes::scatter_add::<F, Const<2>, N>(bins, index[0], terms, 3usize);
    }
}

fn scatters_with_repeated_indices<F: Real>(device: &Device) {
    let (terms, index) = (
        whole_numbers(64, 2),
        Vec::from_iter((0..16).map(|lane| (lane * lane + 1) % 3)),
    );
    let (term_array, index_array) = (upload::<F>(device, &terms), array::<u32>(device, &index));
    for lanes in widths::<F>(device) {
        let bins = DeviceArray::<F>::zeros(device, 6).unwrap();
        Launch::items(1)
            .run(device, |p| {
                scatter_pairs::launch::<F>(
                    p.client,
                    p.cubes(),
                    p.units(),
                    lanes,
                    p.items(),
                    index_array.arg(),
                    term_array.arg(),
                    bins.arg(),
                )
            })
            .unwrap();
        let mut want = [0.0; 6];
        for i in 0..2 * lanes {
            want[2 * index[i / 2] as usize + i % 2] += terms[6 + i];
        }
        assert_eq!(download(&bins), want);
    }
}
