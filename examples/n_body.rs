//! A plugin that sums over all pairs: gravitational accelerations, with G = 1.

use scicube::formula::{Pairs, pair_sums};
use scicube::math::random::HostDraw;
use scicube::{prelude::*, *};

record! {
    struct Body<F: Real> { x: F, y: F, z: F, mass: F }
}

/// mⱼ·(rⱼ − rᵢ) / (|rⱼ − rᵢ|² + ε²)^(3/2), in units of Plummer's softening length ε
#[cube]
fn pull<F: Real>(i: usize, j: usize, bodies: &View1<Body<F>>) -> (F, F, F) {
    let (a, b) = (bodies[i], bodies[j]);
    let (dx, dy, dz) = (b.x - a.x, b.y - a.y, b.z - a.z);
    let square = dx * dx + dy * dy + dz * dz + F::new(1.0);
    let strength = b.mass / (square * square.sqrt());
    (strength * dx, strength * dy, strength * dz)
}

pub struct NBody;

impl Job for NBody {
    const NAME: &str = "n-body";

    /// The softening length.
    type Params = f64;
    /// x, y, z and the mass.
    type Input = Vec<[f64; 4]>;
    type Output = Vec<[f64; 3]>;

    fn run<F: Real>(device: &Device, softening: &f64, rows: &Self::Input) -> Result<Self::Output> {
        check_positive("softening", *softening)?;
        check_finite("bodies", rows.as_flattened())?;
        // The origin and the unit of length go in f64, before anything is narrowed.
        let moved = |p: &[f64; 4], axis: usize| (p[axis] - rows[0][axis]) / softening;
        let body = |p| {
            [
                moved(p, 0),
                moved(p, 1),
                moved(p, 2),
                p[3] / softening.powi(2),
            ]
        };
        let bodies = Records::<Body<F>>::from_f64(device, rows.iter().map(body))?;
        let pull = formula!(pull::<F>(bodies.view()));
        pair_sums(device, Pairs::Within(rows.len()), pull)?.to_f64()
    }

    fn reference(softening: &f64, rows: &Self::Input) -> Result<Self::Output> {
        let acceleration = |p: &[f64; 4]| {
            rows.iter().fold([0.0; 3], |sum, q| {
                let gap = [0, 1, 2].map(|axis| q[axis] - p[axis]);
                let square = gap.iter().map(|d| d * d).sum::<f64>() + softening * softening;
                [0, 1, 2].map(|axis| sum[axis] + q[3] * gap[axis] / (square * square.sqrt()))
            })
        };
        Ok(rows.iter().map(acceleration).collect())
    }

    fn sample(size: SampleSize, seed: u64) -> Option<(f64, Self::Input)> {
        let uniform = |i, field| HostDraw::new([seed as u32, 0], [i, field, 0, 0]).uniform();
        let body = |i| [0, 1, 2, 3].map(|field| uniform(i, field));
        let bodies = (0..[5, 700, 4000, 20_000][size as usize]).map(body);
        Some((0.05, bodies.collect()))
    }
}

conformance!(NBody);

pub fn main() -> Result<()> {
    let sun_and_earth = vec![[0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 3e-6]];
    let accelerations = NBody::solve::<f32>(&Device::auto()?, &1e-4, &sun_and_earth)?;
    println!("{accelerations:?}");
    Ok(())
}
