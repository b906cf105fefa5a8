//! A plugin written on `Algorithm` and `Scatter` alone, as the tutorial of 0.1.0 has it.

mod command;
mod kernel;

use kernel::{Pairs, PairsLaunch, RUN};
use scicube_core::accumulate::Accumulator;
use scicube_core::math::random::HostDraw;
use scicube_core::reduce::{Rows, scan};
use scicube_core::*;

#[derive(Clone, clap::Args, serde::Serialize, serde::Deserialize)]
pub struct Radii {
    /// The first radius, and the step from each to the next
    #[arg(long)]
    pub step: f64,
    /// The number of radii
    #[arg(long, default_value_t = 20)]
    pub count: usize,
}

pub struct PairCounts;

impl Algorithm for PairCounts {
    const NAME: &str = "pairs";
    const SUMMARY: &str = "The number of pairs of points within each radius";
    const LEAST_PRECISION: Option<(Precision, &str)> =
        Some((Precision::F32, "three digits put pairs in the wrong bins"));

    type Params = Radii;
    type Setup = ();
    type Input = Vec<[f64; 3]>;
    type Output = Vec<u64>;
    type Plan<F: Real> = (Device, Radii);

    compile_here!();

    fn plan<F: Real>(device: &Device, radii: &Radii, _: &()) -> Result<Self::Plan<F>> {
        check_positive("step", radii.step)?;
        check_count("count", radii.count, 1..=1_000_000)?;
        Ok((device.clone(), radii.clone()))
    }

    fn run<F: Real>(plan: &mut Self::Plan<F>, points: &Self::Input, _: &Watch) -> Result<Vec<u64>> {
        let (device, Radii { step, count }) = &*plan;
        check_finite("points", points.as_flattened())?;
        // The origin goes in f64, before anything is narrowed.
        let moved = |p: &[f64; 3]| [0, 1, 2].map(|k| (p[k] - points[0][k]) / step);
        let scaled = DeviceArray::<F>::from_f64(device, points.iter().flat_map(moved))?;
        let mut bins = Accumulator::new(device, *count)?;
        let items = points.len() * points.len().div_ceil(RUN);
        bins.add::<Pairs<F>>(items, 2 * RUN, || PairsLaunch::new(scaled.arg(), *count))?;
        scan(&bins.totals()?, &Rows::whole(*count))?.to_vec()
    }

    fn reference(Case { params, input, .. }: &Case<Self>) -> Result<Vec<u64>> {
        let mut within = vec![0; params.count];
        for (i, p) in input.iter().enumerate() {
            for q in &input[..i] {
                let distance = (p[0] - q[0]).hypot(p[1] - q[1]).hypot(p[2] - q[2]);
                let first = (distance / params.step) as usize;
                within.iter_mut().skip(first).for_each(|pairs| *pairs += 1);
            }
        }
        Ok(within)
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let uniform = |i, axis| HostDraw::new([seed as u32, 0], [i, axis, 0, 0]).uniform();
        let point = |i| [0, 1, 2].map(|axis| uniform(i, axis));
        let points = (0..[5, 1500, 10_000, 100_000][size as usize]).map(point);
        let (step, count) = (0.05, 20);
        Case::new(Radii { step, count }, (), points.collect())
    }

    fn cost(case: &Case<Self>, _: Precision) -> Cost {
        let points = case.input.len() as u64;
        Cost::new(points * points / 2, 24 * points + (64 << 20))
    }

    fn compare(_: &Case<Self>, got: &Vec<u64>, want: &Vec<u64>, precision: Precision) -> Verdict {
        // Rounding can move a pair across the edge of a bin.
        let [got, want] = [got, want].map(|all| Vec::from_iter(all.iter().map(|&n| n as f64)));
        Verdict::close("a count", &got, &want, 100.0 * precision.epsilon())
    }
}

conformance!(PairCounts);

#[test]
fn its_command_lists_it() {
    assert!(command::program().registry().get("pairs").is_ok());
}
