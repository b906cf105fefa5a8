//! Arrays, a kernel and its launch: a Gaussian on a grid.

use scicube::math::exp;
use scicube::prelude::*;

/// image[row, column] = exp(−(x[column]² + y[row]²)/2)
#[cube(launch)]
fn gaussian<F: Real>(
    items: Items,
    x: &Buffer<F>,
    y: &Buffer<F>,
    image: &mut Buffer<Vector<F, Const<1>>>,
) {
    for item in items.start()..items.end() {
        let (_, row, column) = items.position(item);
        let square = Vector::new(x[column] * x[column] + y[row] * y[row]);
        image[item] = exp::<F, Const<1>>(square * constant::<F, Const<1>>(-0.5));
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
        gaussian::<f32>(x.arg(), y.arg(), image.arg())
    )?;
    println!("{:.4}", image.to_ndarray()?);
    Ok(())
}
