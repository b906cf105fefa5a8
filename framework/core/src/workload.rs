//! A case, and a plan for it, with the algorithm and the precision erased.

use crate::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Real, Result, SampleSize, Verdict,
    Watch, conformance, with_precision,
};
use serde::Serialize;
use serde_json::Value;
use std::cell::OnceCell;

/// A [`Case`] of any algorithm, from an [`Entry`](crate::Entry).
pub struct Workload(Box<dyn AnyCase>);

impl Workload {
    pub(crate) fn new<A: Algorithm>(case: Case<A>) -> Self {
        Self(Box::new(Problem {
            case,
            origin: None,
            reference: OnceCell::new(),
        }))
    }

    pub(crate) fn sample<A: Algorithm>(size: SampleSize, seed: u64) -> Self {
        let case = A::sample(size, seed);
        Self(Box::new(Problem {
            case,
            origin: Some((size, seed)),
            reference: OnceCell::new(),
        }))
    }

    /// The case in its serde form.
    pub fn to_json(&self) -> Result<Value> {
        self.0.to_json()
    }

    /// [`Algorithm::cost`]
    pub fn cost(&self, precision: Precision) -> Cost {
        self.0.cost(precision)
    }

    /// [`Algorithm::plan`]
    pub fn plan(&self, device: &Device, precision: Precision) -> Result<Prepared<'_>> {
        self.0.plan(device, precision).map(Prepared)
    }
}

/// A [`Workload`] planned for one device and precision, with the output of its last run.
pub struct Prepared<'a>(Box<dyn AnyPlan + 'a>);

impl Prepared<'_> {
    /// [`Algorithm::run`]
    pub fn run(&mut self, watch: &Watch) -> Result<()> {
        self.0.run(watch)
    }

    /// The last output, in its serde form.
    pub fn output(&self) -> Result<Value> {
        self.0.output()
    }

    /// How the last output compares with the reference, which a workload works out only once.
    pub fn verdict(&self) -> Result<Verdict> {
        self.0.verdict()
    }

    /// [`Algorithm::findings`] in the last output; none unless the workload is a sample.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        self.0.findings()
    }
}

trait AnyCase {
    fn to_json(&self) -> Result<Value>;
    fn cost(&self, precision: Precision) -> Cost;
    fn plan(&self, device: &Device, precision: Precision) -> Result<Box<dyn AnyPlan + '_>>;
}

trait AnyPlan {
    fn run(&mut self, watch: &Watch) -> Result<()>;
    fn output(&self) -> Result<Value>;
    fn verdict(&self) -> Result<Verdict>;
    fn findings(&self) -> Result<Vec<Finding>>;
}

fn json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value)
        .map_err(|error| Error::input(format!("it has no JSON form: {error}")))
}

struct Problem<A: Algorithm> {
    case: Case<A>,
    /// The size and seed of a sample.
    origin: Option<(SampleSize, u64)>,
    reference: OnceCell<Result<A::Output>>,
}

impl<A: Algorithm> AnyCase for Problem<A> {
    fn to_json(&self) -> Result<Value> {
        json(&self.case)
    }

    fn cost(&self, precision: Precision) -> Cost {
        A::cost(&self.case, precision)
    }

    fn plan(&self, device: &Device, precision: Precision) -> Result<Box<dyn AnyPlan + '_>> {
        with_precision!(precision, F for A => Ok(Box::new(Planned::<A, F> {
            plan: self.case.plan::<F>(device)?,
            problem: self,
            output: None,
        })))
    }
}

struct Planned<'a, A: Algorithm, F: Real> {
    problem: &'a Problem<A>,
    plan: A::Plan<F>,
    output: Option<A::Output>,
}

impl<A: Algorithm, F: Real> Planned<'_, A, F> {
    fn last(&self) -> Result<&A::Output> {
        self.output
            .as_ref()
            .ok_or_else(|| Error::input("the plan has not run yet"))
    }
}

impl<A: Algorithm, F: Real> AnyPlan for Planned<'_, A, F> {
    fn run(&mut self, watch: &Watch) -> Result<()> {
        self.output = None;
        self.output = Some(A::run(&mut self.plan, &self.problem.case.input, watch)?);
        Ok(())
    }

    fn output(&self) -> Result<Value> {
        json(self.last()?)
    }

    fn verdict(&self) -> Result<Verdict> {
        let Problem {
            case, reference, ..
        } = self.problem;
        let want = reference.get_or_init(|| A::reference(case)).as_ref();
        Ok(conformance::judge(
            case,
            self.last()?,
            want.map_err(Error::clone)?,
            F::PRECISION,
        ))
    }

    fn findings(&self) -> Result<Vec<Finding>> {
        let output = self.last()?;
        Ok(self
            .problem
            .origin
            .map_or_else(Vec::new, |(size, seed)| A::findings(size, seed, output)))
    }
}
