use crate::support::*;
use scicube_core::prelude::*;
use scicube_core::reduce::{self, At, Lanes, MapReduce, NO_POSITION, PerRow, PerTerm, Rows};
use scicube_core::{Ragged, device_tests};

device_tests!(
    sums_and_scans,
    peaks,
    peaks_pass_over_nan,
    joins_keep_their_order,
    terms_know_their_place,
    long_sums_are_accurate_and_repeat,
    more_cubes_than_an_axis_holds,
    few_steps_per_unit,
    bad_rows_are_refused,
);

/// Rows, with the indices of each one's terms worked out independently.
struct Layout {
    rows: Rows,
    members: Vec<Vec<usize>>,
}

impl Layout {
    fn ragged(lengths: &[usize]) -> Self {
        let mut indices = 0..;
        let members = lengths
            .iter()
            .map(|&len| indices.by_ref().take(len).collect())
            .collect();
        Self {
            rows: Rows::ragged(lengths.iter().copied()),
            members,
        }
    }

    fn whole(len: usize) -> Self {
        Self {
            rows: Rows::whole(len),
            ..Self::ragged(&[len])
        }
    }

    fn along(shape: [usize; 3], axis: usize) -> Self {
        use scicube_core::ndarray::{Array, Axis};
        let indices = Array::from_iter(0..shape.iter().product())
            .into_shape_with_order(shape)
            .unwrap();
        let members = indices
            .lanes(Axis(axis))
            .into_iter()
            .map(|line| line.to_vec())
            .collect();
        Self {
            rows: Rows::along(&shape, axis).unwrap(),
            members,
        }
    }

    fn len(&self) -> usize {
        self.members.iter().map(Vec::len).sum()
    }
}

/// Every schedule, with rows of one pass and of several.
fn layouts<F: Real>(device: &Device) -> Vec<Layout> {
    let mut layouts = Vec::from(awkward_sizes::<F>(device).map(Layout::whole));
    layouts.extend([4096, 4097, 70_001].map(Layout::whole));
    for shape in [[3, 131, 17], [2, 0, 5], [1, 4099, 2], [2, 3, 4099]] {
        layouts.extend((0..3).map(|axis| Layout::along(shape, axis)));
    }
    layouts.extend(
        [
            &[][..],
            &[0, 0],
            &[20, 12],
            &[0, 1, 17, 0, 9001, 257, 4096, 0],
        ]
        .map(Layout::ragged),
    );
    layouts.push(Layout::ragged(&[vec![3; 500], vec![5000]].concat()));
    layouts
}

fn check_sum_and_scan<F: Real>(device: &Device, layout: &Layout) {
    let values = whole_numbers(layout.len(), 1);
    let (mut sums, mut running) = (Vec::new(), vec![0.0; values.len()]);
    for row in &layout.members {
        sums.push(row.iter().fold(0.0, |sum, &i| {
            running[i] = sum + values[i];
            running[i]
        }));
    }
    let (values, rows) = (upload::<F>(device, &values), &layout.rows);
    assert_same(&download(&reduce::sum(&values, rows).unwrap()), &sums, rows);
    assert_same(
        &download(&reduce::scan(&values, rows).unwrap()),
        &running,
        rows,
    );
}

pub fn sums_and_scans<F: Real>(device: &Device) {
    for layout in layouts::<F>(device) {
        check_sum_and_scan::<F>(device, &layout);
    }
    let counts = Ragged::from_rows(device, &[vec![u32::MAX, 2, 3], vec![], vec![7]]).unwrap();
    assert_eq!(
        reduce::scan(counts.values(), &Rows::from(&counts))
            .unwrap()
            .to_vec()
            .unwrap(),
        [u32::MAX, 1, 4, 7]
    );

    let (values, rows) = (
        upload::<F>(device, &[1.0, f64::NAN, 2.0, 3.0, 4.0]),
        Rows::ragged([1, 2, 2]),
    );
    let text = |array: DeviceArray<F::Acc>| format!("{:?}", download(&array));
    assert_eq!(
        text(reduce::sum(&values, &rows).unwrap()),
        "[1.0, NaN, 7.0]"
    );
    assert_eq!(
        text(reduce::scan(&values, &rows).unwrap()),
        "[1.0, NaN, NaN, 3.0, 7.0]"
    );
}

/// Each row's first `k` (value, position) after a stable sort.
fn sorted(values: &[f64], layout: &Layout, k: usize) -> Vec<(f64, u32)> {
    let top = |row: &Vec<usize>| {
        let mut peaks: Vec<_> = row
            .iter()
            .map(|&i| values[i])
            .zip(0..)
            .filter(|peak| !peak.0.is_nan())
            .collect();
        peaks.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap());
        peaks.resize(k, (f64::NEG_INFINITY, NO_POSITION));
        peaks
    };
    layout.members.iter().flat_map(top).collect()
}

fn pairs<F: Real, D: scicube_core::ndarray::Dimension>(
    peaks: reduce::Peaks<F, D>,
) -> Vec<(f64, u32)> {
    download(&peaks.values)
        .into_iter()
        .zip(peaks.positions.to_vec().unwrap())
        .collect()
}

fn check_peaks<F: Real>(device: &Device, values: &[f64], layout: &Layout, k: usize) {
    let (array, rows) = (upload::<F>(device, values), &layout.rows);
    assert_same(
        &pairs(reduce::arg_max(&array, rows).unwrap()),
        &sorted(values, layout, 1),
        rows,
    );
    let top = reduce::top_k(&array, rows, k).unwrap();
    if let Some(longest) = layout.members.iter().map(Vec::len).max() {
        assert_eq!(top.values.shape(), [layout.members.len(), k.min(longest)]);
        assert_same(&pairs(top), &sorted(values, layout, k.min(longest)), rows);
    }
}

fn peaks<F: Real>(device: &Device) {
    for layout in layouts::<F>(device) {
        // All below the zeros that pad an array, with many ties, and with the largest last.
        let tied: Vec<_> = whole_numbers(layout.len(), 2)
            .iter()
            .map(|x| x - 60.0)
            .collect();
        check_peaks::<F>(device, &tied, &layout, 3);
        check_peaks::<F>(
            device,
            &Vec::from_iter((0..layout.len()).map(|i| i as f64)),
            &layout,
            2,
        );
    }
}

pub fn peaks_pass_over_nan<F: Real>(device: &Device) {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let values = [nan, nan, nan, -inf, -inf, -0.0, 0.0, -nan, 1.0, inf, nan];
    check_peaks::<F>(device, &values, &Layout::ragged(&[2, 3, 2, 4]), 9);
    check_peaks::<F>(device, &values, &Layout::whole(11), 0);
    let mut sparse = vec![nan; 9001];
    sparse[8999] = -5.0;
    check_peaks::<F>(device, &sparse, &Layout::whole(9001), 2);
}

/// The composition of the maps x → (2·index + 3)·x + index², modulo 2³², which do not commute.
#[derive(CubeType, CubeLaunch)]
pub struct Composition {
    pub offset: u32,
}

#[cube]
impl MapReduce for Composition {
    type Value = (Vector<u32, Lanes>, Vector<u32, Lanes>);

    fn term(this: &Self, at: &At) -> Self::Value {
        (
            at.index() + at.index() + Vector::new(this.offset),
            at.index() * at.index(),
        )
    }
    fn identity() -> Self::Value {
        (Vector::new(1u32), Vector::new(0u32))
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        (a.0 * b.0, a.1 * b.0 + b.1)
    }
}

/// What the composition makes of 0.
pub fn compose(indices: impl IntoIterator<Item = usize>) -> u32 {
    indices.into_iter().fold(0u32, |x, i| {
        x.wrapping_mul(2 * i as u32 + 3)
            .wrapping_add((i * i) as u32)
    })
}

fn joins_keep_their_order<F: Real>(device: &Device) {
    for layout in layouts::<F>(device) {
        let (_, got) = reduce::map_reduce::<Composition>(device, &layout.rows, || {
            Ok(CompositionLaunch::new(3))
        })
        .unwrap();
        let want: Vec<_> = layout
            .members
            .iter()
            .map(|row| compose(row.clone()))
            .collect();
        assert_same(&got.to_vec().unwrap(), &want, &layout.rows);
    }
}

/// (Σ (x − centre[row]), (Σ position, Σ row), Σ 1)
#[derive(CubeType, CubeLaunch)]
struct Places<F: Real> {
    x: PerTerm<F>,
    centres: PerRow<F>,
}

type Count = Vector<u32, Lanes>;

#[cube]
impl<F: Real> MapReduce for Places<F> {
    type Value = (Vector<F, Lanes>, (Count, Count), Count);
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        (
            at.load(&this.x) - at.load_row(&this.centres),
            (at.position(), at.row()),
            Vector::new(1u32),
        )
    }
    fn identity() -> Self::Value {
        (
            Vector::zeroed(),
            (Vector::zeroed(), Vector::zeroed()),
            Vector::zeroed(),
        )
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        (a.0 + b.0, ((a.1).0 + (b.1).0, (a.1).1 + (b.1).1), a.2 + b.2)
    }
}

fn terms_know_their_place<F: Real>(device: &Device) {
    for layout in layouts::<F>(device) {
        let (x, centres) = (
            whole_numbers(layout.len(), 3),
            whole_numbers(layout.members.len(), 4),
        );
        let arrays = [&x, &centres].map(|values| upload::<F>(device, values));
        let inputs = || {
            Ok(PlacesLaunch::new(
                layout.rows.per_term("x", &arrays[0])?,
                layout.rows.per_row("centres", &arrays[1])?,
            ))
        };
        let (sums, (positions, rows), counts) =
            reduce::map_reduce::<Places<F>>(device, &layout.rows, inputs).unwrap();
        let (sums, integers) = (
            download(&sums),
            [positions, rows, counts].map(|array| array.to_vec().unwrap()),
        );
        for (row, members) in layout.members.iter().enumerate() {
            let len = members.len();
            assert_eq!(
                sums[row],
                members.iter().map(|&i| x[i] - centres[row]).sum::<f64>(),
                "{:?}",
                layout.rows
            );
            assert_eq!(
                integers.each_ref().map(|sums| sums[row] as usize),
                [(0..len).sum(), row * len, len]
            );
        }
    }
}

/// Shaders optimise a compensated sum's error term away, so the accuracy must come from the order.
fn long_sums_are_accurate_and_repeat<F: Real>(device: &Device) {
    let len = 3_000_017;
    let values: Vec<f64> = noise(len, 5)
        .iter()
        .map(|&u| rounded::<F>(0.5 + u / 2.0))
        .collect();
    let scale = 2f64.powi(53);
    let exact = values.iter().map(|x| (x * scale) as u128).sum::<u128>() as f64 / scale;
    let (values, rows) = (upload::<F>(device, &values), Rows::whole(len));
    let sum = || download(&reduce::sum(&values, &rows).unwrap())[0];
    let scanned = download(&reduce::scan(&values, &rows).unwrap())[len - 1];
    let first = sum();
    let errors = [first, scanned].map(|sum| (sum / exact - 1.0).abs() / F::PRECISION.epsilon());
    println!(
        "sum and scan {} {}: {errors:.1?} epsilon",
        device.kind(),
        F::PRECISION
    );
    assert!(errors.iter().all(|&error| error <= 3.0), "{errors:?}");
    assert_eq!([sum(), sum()], [first; 2]);
}

fn more_cubes_than_an_axis_holds<F: Real>(device: &Device) {
    let device = &with_tiny_cubes(device);
    // A cube of one unit takes 16 terms of a long row, or one short row.
    for layout in [
        Layout::whole(16 * MANY_CUBES),
        Layout::along([1, MANY_CUBES, 2], 2),
    ] {
        check_sum_and_scan::<F>(device, &layout);
        let rising: Vec<_> = (0..layout.len()).map(|i| i as f64).collect();
        let peaks = reduce::arg_max(&upload::<F>(device, &rising), &layout.rows).unwrap();
        assert_same(&pairs(peaks), &sorted(&rising, &layout, 1), &layout.rows);
    }
}

fn few_steps_per_unit<F: Real>(device: &Device) {
    let device = &device.with_limits(|limits| {
        limits.steps_per_unit = 64;
        limits.cubes_per_axis = 3;
    });
    for layout in [
        Layout::whole(20_011),
        Layout::along([2, 1009, 3], 1),
        Layout::ragged(&[5, 0, 3001]),
    ] {
        check_sum_and_scan::<F>(device, &layout);
    }
}

fn bad_rows_are_refused<F: Real>(device: &Device) {
    let values = upload::<F>(device, &[1.0; 6]);
    assert_fails(Rows::along(&[2, 3], 2), "no axis 2");
    assert_fails(
        reduce::sum(&values, &Rows::whole(7)),
        "`values` has 6 elements, but there are 7 terms",
    );
    assert_fails(
        reduce::scan(&values, &Rows::ragged([usize::MAX, 7])),
        "has 6 elements",
    );
    let rows = Rows::ragged([4, 2]);
    let inputs = || {
        Ok(PlacesLaunch::new(
            rows.per_term("x", &values)?,
            rows.per_row("centres", &values)?,
        ))
    };
    assert_fails(
        reduce::map_reduce::<Places<F>>(device, &rows, inputs),
        "`centres` has 6 elements, but there are 2 rows",
    );
    assert_fails(reduce::top_k(&values, &Rows::ragged([5]), 2), "5 terms");
    for rows in [
        Rows::whole(usize::MAX),
        Rows::along(&[usize::MAX, 0, 9], 1).unwrap(),
    ] {
        assert_fails(
            reduce::map_reduce::<Composition>(device, &rows, || Ok(CompositionLaunch::new(3))),
            "at most",
        );
    }
}
