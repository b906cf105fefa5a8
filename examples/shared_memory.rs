//! A cube's units work together: each row of a table is reversed in place.

use scicube::prelude::*;

/// table[row, i] = table[row, n − 1 − i], for rows of at most `most` values. An item is a row.
#[cube(launch)]
fn reverse<F: Real>(items: Items, table: &mut View2<F>, #[comptime] most: usize) {
    let mut copy = View1::<F>::shared(most);
    let mut row = table.row(items.of_cube());
    let len = select(items.cube_is_live(), row.len(), 0usize);
    for i in range_stepped(UNIT_POS as usize, len, CUBE_DIM as usize) {
        copy[i] = row[i];
    }
    sync_cube();
    for i in range_stepped(UNIT_POS as usize, len, CUBE_DIM as usize) {
        row[i] = copy[len - 1 - i];
    }
}

pub fn main() -> scicube::Result<()> {
    let device = Device::auto()?;
    let table = DeviceArray::from_f64(&device, (0..10).map(f64::from))?.into_shape([2, 5])?;
    launch!(Launch::cubes(2), &device, reverse::<f32>(table.view(), 64))?;
    println!("{}", table.to_ndarray()?);
    Ok(())
}
