//! Reductions inside a kernel. A CPU's cube has one unit for each core, so its barriers are cheap.

use crate::reduce::{Composition, CompositionLaunch, compose};
use crate::support::*;
use scicube_core::device_tests;
use scicube_core::prelude::*;
use scicube_core::reduce::cube;

device_tests!(every_unit_gets_the_result);

#[cube(launch)]
fn reduce_in_cube<F: Real>(
    items: Items,
    values: &Buffer<F>,
    maps: &Composition,
    reals: &mut Buffer<F>,
    integers: &mut Buffer<u32>,
    #[comptime] units: usize,
) {
    let row = items.of_cube();
    let i = row * units + UNIT_POS as usize;
    // Indices fall along the cube, so that a tie is not settled by the unit's number.
    let index = CUBE_DIM - UNIT_POS;
    let total = cube::sum::<F>(values[i], units);
    let before = cube::exclusive_sum::<F>(values[i], units);
    let (best, best_index) = cube::arg_max::<F>(values[i], index, units);
    let rank = cube::rank::<F>(values[i], index, units);
    let composed = cube::map_reduce::<Composition>(maps, row, row, 300 * row, units);
    if items.cube_is_live() {
        reals[3 * i] = total;
        reals[3 * i + 1] = before;
        reals[3 * i + 2] = best;
        integers[3 * i] = best_index;
        integers[3 * i + 1] = rank;
        integers[3 * i + 2] = composed.1.extract(0usize);
    }
}

fn every_unit_gets_the_result<F: Real>(device: &Device) {
    let most = device.limits().units;
    for units in [most, most.min(7)] {
        let device = &device.with_limits(|limits| limits.units = units);
        let cubes = 5;
        let values: Vec<_> = whole_numbers(cubes * units, 1)
            .iter()
            .map(|x| x % 3.0)
            .collect();
        let input = upload::<F>(device, &values);
        let reals = DeviceArray::<F>::uninit(device, 3 * values.len()).unwrap();
        let integers = DeviceArray::<u32>::uninit(device, 3 * values.len()).unwrap();
        launch!(
            Launch::cubes(cubes).steps(units + 2500),
            device,
            reduce_in_cube::<F>(
                input.arg(),
                CompositionLaunch::new(3),
                reals.arg(),
                integers.arg(),
                units,
            )
        )
        .unwrap();
        let (reals, integers) = (download(&reals), integers.to_vec().unwrap());
        for (row, values) in values.chunks(units).enumerate() {
            let mut order: Vec<_> = (0..units).rev().collect();
            order.sort_by(|&a, &b| values[b].partial_cmp(&values[a]).unwrap());
            for (rank, &unit) in order.iter().enumerate() {
                let i = 3 * (row * units + unit);
                assert_eq!(
                    reals[i..i + 3],
                    [
                        values.iter().sum(),
                        values[..unit].iter().sum(),
                        values[order[0]]
                    ]
                );
                assert_eq!(
                    integers[i..i + 3],
                    [
                        (units - order[0]) as u32,
                        rank as u32,
                        compose(row..300 * row)
                    ]
                );
            }
        }
    }
}
