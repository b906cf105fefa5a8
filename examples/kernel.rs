//! Arrays, a kernel and its launch: a Gaussian on a grid.

use scicube::prelude::*;

/// image[row, column] = exp(−(x[column]² + y[row]²)/2σ²)
#[cube(launch)]
fn gaussian<F: Real>(items: Items, x: &Buffer<F>, y: &Buffer<F>, sigma: F, image: &mut View2<F>) {
    for item in items.start()..items.end() {
        let (_, row, column) = items.position(item);
        let square = x[column] * x[column] + y[row] * y[row];
        image[(row, column)] = exp(F::new(-0.5) * square / (sigma * sigma));
    }
}

pub fn main() -> scicube::Result<()> {
    let device = Device::auto()?;
    let x = DeviceArray::from_f64(&device, [-2.0, -1.0, 0.0, 1.0, 2.0])?;
    let y = DeviceArray::from_f64(&device, [-1.0, 0.0, 1.0])?;
    let shape = [y.len(), x.len()];
    let image = DeviceArray::uninit(&device, shape)?;
    launch!(
        Launch::grid(shape),
        &device,
        gaussian::<f32>(x.arg(), y.arg(), 1.0, image.view())
    )?;
    println!("{:.4}", image.to_ndarray()?);
    Ok(())
}
