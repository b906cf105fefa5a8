use crate::support::*;
use scicube_core::ndarray::{Array, ShapeBuilder, arr0, s};
use scicube_core::reduce::{Rows, sum};
use scicube_core::{DeviceKind, Ragged, device_tests, prelude::*};

device_tests!(
    round_trips,
    any_layout,
    ragged_rows,
    too_large_is_an_error,
    reused_memory_keeps_no_old_values,
    a_large_vec_serves_vector_loads
);

fn round_trips<F: Real>(device: &Device) {
    for len in awkward_sizes::<F>(device) {
        let values = whole_numbers(len, 1);
        let array = upload::<F>(device, &values);
        assert_eq!(
            (array.len(), array.is_empty(), download(&array)),
            (len, len == 0, values)
        );
        assert_eq!(
            download(&DeviceArray::<F>::zeros(device, len).unwrap()),
            vec![0.0; len]
        );
    }
}

fn reused_memory_keeps_no_old_values<F: Real>(device: &Device) {
    for len in [100_003, 90_001, 100_003] {
        let ones = DeviceArray::filled_by(device, len, |values| values.fill(F::narrow(1.0)));
        assert_eq!(download(&ones.unwrap()), vec![1.0; len]);
        assert_eq!(
            download(&DeviceArray::<F>::zeros(device, len).unwrap()),
            vec![0.0; len]
        );
    }
}

/// A CPU takes it as it is, and it is aligned only as its elements are.
fn a_large_vec_serves_vector_loads<F: Real>(device: &Device) {
    let len = 3_000_001;
    let mut values = Vec::with_capacity(len + 64);
    values.resize(len, F::narrow(1.0));
    let address = values.as_ptr().addr();
    let array = DeviceArray::from_vec(device, values).unwrap();
    assert_eq!(
        download(&sum(&array, &Rows::whole(len)).unwrap()),
        [len as f64]
    );
    if device.kind() == DeviceKind::Cpu {
        assert_eq!(array.read(|values| values.as_ptr().addr()), Ok(address));
    }
}

fn any_layout<F: Real>(device: &Device) {
    let value = |(i, j, k)| F::narrow((100 * i + 10 * j + k) as f64);
    let by_rows = Array::from_shape_fn((3, 4, 5), value);
    let by_columns = Array::from_shape_fn((3, 4, 5).f(), value);
    let line = by_rows.slice(s![0, 0, ..]);
    let views = [
        by_rows.view(),
        by_columns.view(),
        by_rows.view().permuted_axes([1, 2, 0]),
        by_rows.slice(s![..;-1, 1..;2, ..;-2]),
        by_rows.slice(s![.., ..0, ..]),
        line.broadcast((2, 2, 5)).unwrap(),
    ];
    for view in views {
        let array = DeviceArray::from_ndarray(device, &view).unwrap();
        assert_eq!(array.shape(), view.shape());
        assert_eq!(
            array.to_vec().unwrap(),
            Vec::from_iter(view.iter().copied())
        );
        assert_eq!(array.to_ndarray().unwrap(), view);
    }
    let scalar = arr0(F::narrow(7.0));
    assert_eq!(
        DeviceArray::from_ndarray(device, &scalar)
            .unwrap()
            .to_ndarray()
            .unwrap(),
        scalar
    );
}

fn ragged_rows<F: Real>(device: &Device) {
    let rows = [0, 3, 0, 17, 1].map(|len| Vec::from_iter(noise(len, 2).into_iter().map(F::narrow)));
    let ragged = Ragged::from_rows(device, &rows).unwrap();
    assert_eq!(ragged.to_rows().unwrap(), rows);
    assert_eq!(Vec::from_iter(ragged.lengths()), [0, 3, 0, 17, 1]);
    assert_eq!(ragged.offsets().to_vec().unwrap(), [0, 0, 3, 3, 20, 21]);
    assert!(
        Ragged::from_rows(device, &rows[..0])
            .unwrap()
            .to_rows()
            .unwrap()
            .is_empty()
    );
    assert_fails(
        Ragged::new(upload::<F>(device, &[0.0; 4]), [2, 3]),
        "add up to 5",
    );
    assert_fails(
        Ragged::new(upload::<F>(device, &[0.0; 4]), [usize::MAX, 5]),
        "there are 4",
    );
}

fn too_large_is_an_error<F: Real>(device: &Device) {
    assert_fails(
        DeviceArray::<F>::uninit(device, device.limits().buffer_bytes / size_of::<F>() + 1),
        "larger than",
    );
    assert_fails(
        DeviceArray::<F, _>::zeros(device, (usize::MAX, 2)),
        "larger than",
    );
}
