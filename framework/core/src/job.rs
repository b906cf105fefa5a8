//! The smallest plugin.

use crate::conformance::numbers_in;
use crate::{Algorithm, Case, Device, Error, Precision, Real, Result, SampleSize, Verdict, Watch};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A plugin that is a name, its types and `run`. It is an [`Algorithm`], so it has the commands and
/// the Python module. With a [`reference`](Job::reference) and a [`sample`](Job::sample), it has the
/// tests and benchmarks too.
///
/// Implement `Algorithm` instead to keep arrays on the device between runs, or to report progress.
pub trait Job: Sized + 'static {
    /// The name on the command line.
    const NAME: &'static str;
    /// What it does, in one line.
    const SUMMARY: &'static str = "";
    /// How far a number in the output may be from the reference's: in epsilons of the precision,
    /// times the largest number of the same field.
    const TOLERANCE: f64 = 100.0;

    /// Scalar options, or `()`.
    type Params: Serialize + DeserializeOwned + Clone + Send;
    /// What each run is given, in f64.
    type Input: Serialize + DeserializeOwned;
    /// What each run returns, in f64.
    type Output: Serialize;

    /// Does the whole job. `F` is f32 or f64.
    fn run<F: Real>(
        device: &Device,
        params: &Self::Params,
        input: &Self::Input,
    ) -> Result<Self::Output>;

    /// The definition, in plain f64 loops that share no code with the kernels.
    fn reference(_params: &Self::Params, _input: &Self::Input) -> Result<Self::Output> {
        Err(Error::NoReference)
    }

    /// A simulated problem. Problems of one size differ only in their input.
    fn sample(_size: SampleSize, _seed: u64) -> Option<(Self::Params, Self::Input)> {
        None
    }

    /// [`Job::run`], if the device has the precision. There is no need to override it.
    fn solve<F: Real>(
        device: &Device,
        params: &Self::Params,
        input: &Self::Input,
    ) -> Result<Self::Output> {
        <Self as Algorithm>::require::<F>(device)?;
        <Self as Job>::run::<F>(device, params, input)
    }
}

impl<J: Job> Algorithm for J {
    const NAME: &'static str = <J as Job>::NAME;
    const SUMMARY: &'static str = <J as Job>::SUMMARY;
    const LEAST_PRECISION: Option<(Precision, &'static str)> =
        Some((Precision::F32, "only an `Algorithm` can offer a half type"));

    type Params = <J as Job>::Params;
    type Setup = ();
    type Input = <J as Job>::Input;
    type Output = <J as Job>::Output;
    type Plan<F: Real> = (Device, <J as Job>::Params);

    fn plan<F: Real>(device: &Device, params: &Self::Params, (): &()) -> Result<Self::Plan<F>> {
        Ok((device.clone(), params.clone()))
    }

    fn run<F: Real>(
        (device, params): &mut Self::Plan<F>,
        input: &Self::Input,
        watch: &Watch,
    ) -> Result<Self::Output> {
        <J as Job>::run::<F>(&device.cancelled_by(watch), params, input)
    }

    fn reference(case: &Case<Self>) -> Result<Self::Output> {
        <J as Job>::reference(&case.params, &case.input)
    }

    fn has_sample() -> bool {
        <J as Job>::sample(SampleSize::Tiny, 0).is_some()
    }

    fn sample(size: SampleSize, seed: u64) -> Case<Self> {
        let (params, input) =
            <J as Job>::sample(size, seed).expect("a job has a sample of every size or of none");
        Case::new(params, (), input)
    }

    fn compare(
        _: &Case<Self>,
        got: &Self::Output,
        want: &Self::Output,
        precision: Precision,
    ) -> Verdict {
        let (got, want) = (numbers_in(got), numbers_in(want));
        let tolerance = J::TOLERANCE * precision.epsilon();
        let close = |field: &String| {
            let [got, want] =
                [&got, &want].map(|fields| fields.get(field).map_or(&[][..], Vec::as_slice));
            Verdict::close(field, got, want, tolerance)
        };
        let verdicts = want.keys().chain(got.keys()).map(close);
        (verdicts.reduce(Verdict::and))
            .unwrap_or_else(|| Verdict::failed("its output has no number"))
    }
}
