//! The field in the gap between two gold spheres in water.

use scicube::mie::{Complex64, Optics, Order, Params, Part, Sphere, near_field, solve};
use scicube::{Device, Result, Watch};

pub fn main() -> Result<()> {
    let device = Device::auto()?;
    let dimer = [-21.0, 21.0].map(|x| Sphere::new([x, 0.0, 0.0], 20.0, 0));
    let gold_in_water = Optics::new(580.0, 1.33, vec![Complex64::new(0.30, 2.85)]);
    let params = Params {
        order: Order::Fixed(8),
        ..Default::default()
    };
    let response = solve::<f32>(&device, &dimer, &gold_in_water, &params)?;
    let gap = near_field::<f32>(
        &device,
        &response.solutions[0],
        &[[0.0; 3]],
        Part::Total,
        &Watch::default(),
    )?;
    println!(
        "extinction {:.0} nm²; the gap's field is {:.0} times the wave's",
        response.c_ext,
        gap[0].e[0].norm()
    );
    Ok(())
}
