//! `sum`

use super::{Compensated, sample_len, scaled};
use crate::reduce::{Rows, sum};
use crate::{
    Algorithm, Case, Cost, Device, Finding, Precision, Real, Result, SampleSize, Sweep, Verdict,
    Watch, check_finite,
};

/// The sum of finite values, which are stored in `F` and added in [`Real::Acc`].
pub struct Sum;

impl Algorithm for Sum {
    const NAME: &'static str = "sum";
    const SUMMARY: &'static str = "The sum of a list of numbers";

    type Params = ();
    type Setup = ();
    type Input = Vec<f64>;
    type Output = f64;
    type Plan<F: Real> = Device;

    crate::compile_here!();

    fn plan<F: Real>(device: &Device, (): &(), (): &()) -> Result<Device> {
        Ok(device.clone())
    }

    fn run<F: Real>(device: &mut Device, values: &Vec<f64>, watch: &Watch) -> Result<f64> {
        let device = device.cancelled_by(watch);
        let mut total = 0.0;
        for part in values.chunks(device.limits().batch_bytes() / size_of::<F>()) {
            let (stored, unit) = scaled::<F>(&device, "the values", part)?;
            total += unit * sum(&stored, &Rows::whole(part.len()))?.to_f64()?[0];
        }
        check_finite("the sum", &[total]).map(|()| total)
    }

    fn reference(case: &Case<Self>) -> Result<f64> {
        let terms = case.input.iter().copied();
        Ok(terms
            .fold(Compensated::default(), Compensated::plus)
            .total())
    }

    /// Uniform from 0 to 1.
    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let mut rng = fastrand::Rng::with_seed(seed);
        Case::new((), (), (0..sample_len(size)).map(|_| rng.f64()).collect())
    }

    fn cost(case: &Case<Self>, precision: Precision) -> Cost {
        let len = case.input.len() as u64;
        Cost::new(len, 2 * len * precision.bytes() as u64 + 1024)
    }

    /// Each value is rounded once, and the tree of additions is shallow.
    fn compare(case: &Case<Self>, got: &f64, want: &f64, precision: Precision) -> Verdict {
        let scale: f64 = case.input.iter().map(|value| value.abs()).sum();
        let tolerance = precision.epsilon() + 8.0 * precision.max(Precision::F32).epsilon();
        let error = (got - want).abs() / scale.max(f64::MIN_POSITIVE);
        Verdict::within("the sum", error, tolerance)
    }

    fn findings(size: SampleSize, _: u64, total: &f64) -> Vec<Finding> {
        vec![Finding::new("mean", 0.5, total / sample_len(size) as f64)]
    }

    fn sweeps() -> Vec<Sweep<Self>> {
        let cancel = |case: &mut Case<Self>, ratio: f64| {
            let mean = case.input.iter().sum::<f64>() / case.input.len() as f64;
            let rest = if ratio > 1.0 { 0.25 / ratio } else { mean };
            case.input.iter_mut().for_each(|own| *own += rest - mean);
        };
        let ratios = [1.0, 1e2, 1e4, 1e6, 1e8];
        vec![Sweep::new(
            "sum of magnitudes over the sum",
            SampleSize::Small,
            ratios,
            cancel,
        )]
    }
}
