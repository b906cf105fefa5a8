//! The one trait that a plugin implements.

use crate::conformance::numbers_in;
use crate::{Batch, Device, Error, Precision, Real, Result, Solver, Verdict, Watch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// A computation that runs on any device in any precision, with a plain definition to check it by.
///
/// Inputs and outputs are f64 on the host whatever the precision, so that a plugin can remove an
/// origin before anything is narrowed. An implementation gets its tests from
/// [`conformance!`](crate::conformance!), its benchmarks from [`benchmarks!`](crate::benchmarks),
/// and its commands from a [`Registry`](crate::Registry). A [`Job`](crate::Job) is the short way to one.
pub trait Algorithm: Sized + 'static {
    /// The name on the command line.
    const NAME: &'static str;
    /// What it does, in one line.
    const SUMMARY: &'static str;
    /// The least precision that can give a right answer, and why less cannot. The commands neither
    /// compile nor run the algorithm below it.
    const LEAST_PRECISION: Option<(Precision, &'static str)> = None;
    /// [`Batch::OF_MEMBERS`] for a job that runs in batches. Several devices, or Dask's workers,
    /// can then share one input.
    const BATCH: Option<Batch<Self>> = None;

    /// Scalar options.
    type Params: Serialize + DeserializeOwned;
    /// Arrays that stay the same from run to run, or `()`.
    type Setup: Serialize + DeserializeOwned;
    /// What each run is given.
    type Input: Serialize + DeserializeOwned;
    /// What each run returns.
    type Output: Serialize;
    /// Checked parameters, and whatever is kept on the device between runs.
    type Plan<F: Real>: Send;

    /// Checks the parameters, and refuses a precision that cannot give a right answer for them.
    /// One that never can belongs in [`Algorithm::LEAST_PRECISION`].
    fn plan<F: Real>(
        device: &Device,
        params: &Self::Params,
        setup: &Self::Setup,
    ) -> Result<Self::Plan<F>>;

    /// Does the whole job on the plan's device. The same input gives the same bits every time.
    fn run<F: Real>(
        plan: &mut Self::Plan<F>,
        input: &Self::Input,
        watch: &Watch,
    ) -> Result<Self::Output>;

    /// The plan for a precision that is chosen at run time. Every front end comes this way.
    /// [`compile_here!`](crate::compile_here) is the only override that is ever needed.
    fn open(
        device: &Device,
        precision: Precision,
        params: &Self::Params,
        setup: &Self::Setup,
    ) -> Result<Solver<Self>> {
        Solver::new(device, precision, params, setup)
    }

    /// The definition, in plain f64 loops that share no code with the kernels. A pipeline may
    /// have none, and is then judged by the tolerances of its [`findings`](Algorithm::findings).
    fn reference(_case: &Case<Self>) -> Result<Self::Output> {
        Err(Error::NoReference)
    }

    /// A simulated problem. Cases of one size differ only in their input.
    fn sample(size: SampleSize, seed: u64) -> Case<Self>;

    /// False only for a [`Job`](crate::Job) without one.
    #[doc(hidden)]
    fn has_sample() -> bool {
        true
    }

    /// What a run takes. By default, the memory has no bound and there is no throughput.
    fn cost(_case: &Case<Self>, _precision: Precision) -> Cost {
        Cost::new(0, Cost::UNBOUNDED)
    }

    /// Whether `got` is as right as `precision` allows. Near ties may make two answers right.
    fn compare(
        _case: &Case<Self>,
        _got: &Self::Output,
        _want: &Self::Output,
        _precision: Precision,
    ) -> Verdict {
        Verdict::failed("it has no `compare`")
    }

    /// The numbers on which precisions are compared, as one list for each quantity. By default,
    /// each field of the output is one.
    fn quantities(output: &Self::Output) -> Vec<Vec<f64>> {
        numbers_in(output).into_values().collect()
    }

    /// Options that ask of every precision only what `params` ask of `precision`, so that times can
    /// be compared at equal tolerance. `None` if all precisions do the same work anyway.
    fn at_tolerance_of(_params: &Self::Params, _precision: Precision) -> Option<Self::Params> {
        None
    }

    /// The directions in which it loses digits, for `bench --sweep`.
    fn sweeps() -> Vec<Sweep<Self>> {
        Vec::new()
    }

    /// What was put into [`Algorithm::sample`]'s problem, beside what `output` found in it.
    fn findings(_size: SampleSize, _seed: u64, _output: &Self::Output) -> Vec<Finding> {
        Vec::new()
    }

    /// Small cases that between them launch every kernel, in each variant that users commonly
    /// meet. They are compiled for a GPU where there is none.
    fn variants() -> Vec<Variant<Self>> {
        Variant::of_sample("sample", SampleSize::Small)
    }

    /// The cases that criterion and a GPU's report time.
    fn workloads() -> Vec<Variant<Self>> {
        Variant::of_sample("medium", SampleSize::Medium)
    }

    /// Fails if `F` is below [`Algorithm::LEAST_PRECISION`] or the device lacks it. Call it in
    /// each public function that takes a precision; there is no need to override it.
    fn require<F: Real>(device: &Device) -> Result<()> {
        match Self::LEAST_PRECISION {
            Some(least) if F::PRECISION < least.0 => Err(F::PRECISION.too_few_digits(least)),
            _ => device.require(F::PRECISION),
        }
    }
}

/// A whole problem for an [`Algorithm`].
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Case<A: Algorithm> {
    /// Scalar options.
    pub params: A::Params,
    /// Arrays that stay the same from run to run.
    pub setup: A::Setup,
    /// What the run is given.
    pub input: A::Input,
}

impl<A: Algorithm> Case<A> {
    /// A case of these parts.
    pub fn new(params: A::Params, setup: A::Setup, input: A::Input) -> Self {
        Self {
            params,
            setup,
            input,
        }
    }

    /// The plan for its parameters and setup.
    pub fn plan<F: Real>(&self, device: &Device) -> Result<A::Plan<F>> {
        A::require::<F>(device)?;
        A::plan::<F>(device, &self.params, &self.setup)
    }

    /// The same in a precision that is chosen at run time.
    pub fn open(&self, device: &Device, precision: Precision) -> Result<Solver<A>> {
        A::open(device, precision, &self.params, &self.setup)
    }

    /// Plans and runs once.
    pub fn solve<F: Real>(&self, device: &Device) -> Result<A::Output> {
        A::run(&mut self.plan::<F>(device)?, &self.input, &Watch::default())
    }
}

/// A named case, which is made only when it is needed.
pub struct Variant<A: Algorithm> {
    pub(crate) name: String,
    pub(crate) make: Box<dyn Fn() -> Case<A>>,
    pub(crate) steps_per_unit: usize,
    /// Set if it is the sample of seed 0.
    pub(crate) sample: Option<SampleSize>,
}

impl<A: Algorithm> Variant<A> {
    /// The case that `make` gives.
    pub fn new(name: impl Into<String>, make: impl Fn() -> Case<A> + 'static) -> Self {
        Self {
            name: name.into(),
            make: Box::new(make),
            steps_per_unit: usize::MAX,
            sample: None,
        }
    }

    fn of_sample(name: &str, size: SampleSize) -> Vec<Self> {
        Vec::from_iter(A::has_sample().then(|| Self {
            sample: Some(size),
            ..Self::new(name, move || A::sample(size, 0))
        }))
    }

    /// Lowers [`Limits::steps_per_unit`](crate::Limits), so that a small case takes the path of a long one.
    pub fn with_steps(self, steps_per_unit: usize) -> Self {
        Self {
            steps_per_unit,
            ..self
        }
    }
}

/// A sample, made harder step by step.
pub struct Sweep<A: Algorithm> {
    pub(crate) quantity: &'static str,
    pub(crate) size: SampleSize,
    pub(crate) values: Vec<f64>,
    pub(crate) change: fn(&mut Case<A>, f64),
}

impl<A: Algorithm> Sweep<A> {
    /// `change` gives the sample of this size each of the positive `values` of a `quantity` in turn.
    /// [`Algorithm::findings`] is given the outputs, and only what it finds is used.
    pub fn new(
        quantity: &'static str,
        size: SampleSize,
        values: impl Into<Vec<f64>>,
        change: fn(&mut Case<A>, f64),
    ) -> Self {
        Self {
            quantity,
            size,
            values: values.into(),
            change,
        }
    }
}

/// How large a sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SampleSize {
    /// Small enough to read.
    Tiny,
    /// The reference takes under a second.
    Small,
    /// An everyday problem, whose reference takes seconds.
    Medium,
    /// Enough to fill a GPU.
    Large,
}

impl SampleSize {
    /// Every size, the smallest first.
    pub const ALL: [Self; 4] = [Self::Tiny, Self::Small, Self::Medium, Self::Large];
}

impl fmt::Display for SampleSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for SampleSize {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|size| name.eq_ignore_ascii_case(&size.to_string()))
            .ok_or_else(|| {
                Error::input(format!(
                    "unknown size `{name}`: use tiny, small, medium or large"
                ))
            })
    }
}

/// An estimate of what a run takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The things done, in the field's own measure, for a throughput.
    pub items: u64,
    /// An upper bound on the device memory held at once, worked out from the case's sizes.
    pub peak_bytes: u64,
}

impl Cost {
    /// The `peak_bytes` of an algorithm that states no bound.
    pub const UNBOUNDED: u64 = u64::MAX;

    /// A cost of this many items and this much device memory.
    pub fn new(items: u64, peak_bytes: u64) -> Self {
        Self { items, peak_bytes }
    }
}

/// One quantity of a simulated problem: its true value and the value found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The quantity, with its unit.
    pub quantity: String,
    /// What the simulation put in; NaN if it would take too long to work out.
    pub truth: f64,
    /// What the algorithm found.
    pub found: f64,
    /// How far from the truth it may be.
    #[serde(skip)]
    pub tolerance: Option<f64>,
}

impl Finding {
    /// A finding.
    pub fn new(quantity: impl Into<String>, truth: f64, found: f64) -> Self {
        Self {
            quantity: quantity.into(),
            truth,
            found,
            tolerance: None,
        }
    }

    /// The same, as a check of an algorithm that has no reference.
    pub fn within(self, tolerance: f64) -> Self {
        Self {
            tolerance: Some(tolerance),
            ..self
        }
    }
}
