//! The one trait that a plugin implements.

use crate::{Device, Precision, Real, Result, Watch};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// A computation that runs on any device in any precision, with a plain definition to check it by.
///
/// Inputs and outputs are f64 on the host whatever the precision, so that a plugin can remove an
/// origin before anything is narrowed.
pub trait Algorithm: Sized + 'static {
    /// The name on the command line.
    const NAME: &'static str;
    /// What it does, in one line.
    const SUMMARY: &'static str;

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

    /// Checks the parameters, and refuses a precision that cannot give a right answer.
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

    /// The definition, in plain f64 loops that share no code with the kernels.
    fn reference(case: &Case<Self>) -> Result<Self::Output>;

    /// A simulated problem. Cases of one size differ only in their input.
    fn sample(size: Size, seed: u64) -> Case<Self>;

    /// What a run takes.
    fn cost(case: &Case<Self>, precision: Precision) -> Cost;

    /// Whether `got` is as right as `precision` allows. Near ties may make two answers right.
    fn compare(
        case: &Case<Self>,
        got: &Self::Output,
        want: &Self::Output,
        precision: Precision,
    ) -> Verdict;

    /// What was put into [`Algorithm::sample`]'s problem, beside what `output` found in it.
    fn findings(_size: Size, _seed: u64, _output: &Self::Output) -> Vec<Finding> {
        Vec::new()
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
    /// Plans and runs once.
    pub fn solve<F: Real>(&self, device: &Device) -> Result<A::Output> {
        let mut plan = A::plan::<F>(device, &self.params, &self.setup)?;
        A::run(&mut plan, &self.input, &Watch::default())
    }
}

/// How large a sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Small enough to read.
    Tiny,
    /// The reference takes under a second.
    Small,
    /// An everyday problem.
    Medium,
    /// Enough to fill a GPU.
    Large,
}

/// An estimate of what a run takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cost {
    /// The things done, in the field's own measure, for a throughput.
    pub items: u64,
    /// An upper bound on the device memory held at once.
    pub peak_bytes: u64,
}

impl Cost {
    /// A cost of this many items and this much device memory.
    pub fn new(items: u64, peak_bytes: u64) -> Self {
        Self { items, peak_bytes }
    }
}

/// How an output compares with the reference.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The size of the difference, in the plugin's own measure.
    pub error: f64,
    /// What is wrong, if anything.
    pub fault: Option<String>,
}

impl Verdict {
    /// Passes if `error`, the difference in `what`, is at most `tolerance`. NaN fails.
    pub fn within(what: &str, error: f64, tolerance: f64) -> Self {
        let fault = (error.is_nan() || error > tolerance)
            .then(|| format!("{what} is off by {error:.2e}, more than {tolerance:.2e}"));
        Self { error, fault }
    }

    /// Fails for a reason that has no size.
    pub fn failed(fault: impl Into<String>) -> Self {
        Self {
            error: f64::INFINITY,
            fault: Some(fault.into()),
        }
    }

    /// The larger error and the first fault of the two.
    pub fn and(self, other: Self) -> Self {
        Self {
            error: self.error.max(other.error),
            fault: self.fault.or(other.fault),
        }
    }
}

/// One quantity of a simulated problem: its true value and the value found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The quantity, with its unit.
    pub quantity: String,
    /// What the simulation put in.
    pub truth: f64,
    /// What the algorithm found.
    pub found: f64,
}

impl Finding {
    /// A finding.
    pub fn new(quantity: impl Into<String>, truth: f64, found: f64) -> Self {
        Self {
            quantity: quantity.into(),
            truth,
            found,
        }
    }
}
