//! A plugin that maps a grid: heat flows in a plate whose edges keep their temperatures.

use scicube::math::random::HostDraw;
use scicube::{prelude::*, *};

/// u + ⅕·∇²u, by the five-point Laplacian
#[cube]
fn diffuse<F: Real>(i: usize, j: usize, u: &View2<F>) -> F {
    F::new(0.2) * (u[(i, j)] + u[(i - 1, j)] + u[(i + 1, j)] + u[(i, j - 1)] + u[(i, j + 1)])
}

pub struct Heat;

impl Job for Heat {
    const NAME: &str = "heat";

    /// The number of steps.
    type Params = usize;
    type Input = Matrix;
    type Output = Matrix;

    fn run<F: Real>(device: &Device, steps: &usize, plate: &Matrix) -> Result<Matrix> {
        check_finite("plate", plate.as_slice())?;
        let mut u = DeviceArray::<F, _>::from_matrix(device, plate)?;
        let mut next = DeviceArray::from_matrix(device, plate)?;
        let inside = plate.shape().map(|len| 1..len.saturating_sub(1));
        for _ in 0..*steps {
            formula::map_into(&mut next, inside.clone(), formula!(diffuse::<F>(u.view())))?;
            std::mem::swap(&mut u, &mut next);
        }
        u.to_matrix()
    }

    fn reference(steps: &usize, plate: &Matrix) -> Result<Matrix> {
        let mut u = plate.clone();
        for _ in 0..*steps {
            let old = u.clone();
            for i in 1..old.len() - 1 {
                for j in 1..old.width() - 1 {
                    let around = old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1];
                    u[i][j] += (around - 4.0 * old[i][j]) / 5.0;
                }
            }
        }
        Ok(u)
    }

    fn sample(size: SampleSize, seed: u64) -> Option<(usize, Matrix)> {
        let (side, steps) = [(4, 2), (100, 10), (1000, 20), (4096, 100)][size as usize];
        let uniform = |i, j| HostDraw::new([seed as u32, 0], [i, j, 0, 0]).uniform();
        let row = |i| Vec::from_iter((0..side).map(|j| uniform(i, j)));
        Some((steps, (0..side).map(row).collect()))
    }
}

conformance!(Heat);

pub fn main() -> Result<()> {
    let plate = Matrix::from_iter([[1.0; 4], [0.0; 4], [0.0; 4], [0.0; 4]]);
    println!(
        "{:.3?}",
        Heat::solve::<f32>(&Device::auto()?, &100, &plate)?
    );
    Ok(())
}
