//! A case, and a plan for it, with the algorithm and the precision erased.

use crate::{
    Algorithm, Case, Cost, Device, Error, Finding, Precision, Result, SampleSize, Solver, Variant,
    Verdict, Watch, conformance,
};
use serde::Serialize;
use serde_json::Value;
use std::any::Any;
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

/// A [`Variant`] of any algorithm.
pub struct NamedCase {
    /// What sets it apart from the algorithm's others.
    pub name: String,
    make: Box<dyn Fn() -> Workload>,
    steps_per_unit: usize,
}

impl NamedCase {
    pub(crate) fn new<A: Algorithm>(variant: Variant<A>) -> Self {
        Self {
            name: variant.name,
            make: Box::new(move || Workload::new((variant.make)())),
            steps_per_unit: variant.steps_per_unit,
        }
    }

    /// Makes the case.
    pub fn workload(&self) -> Workload {
        (self.make)()
    }

    /// The device, with the limits that the case asks for.
    pub fn limited(&self, device: &Device) -> Device {
        device.with_limits(|limits| {
            limits.steps_per_unit = limits.steps_per_unit.min(self.steps_per_unit);
        })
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

    /// How the last output compares with that of another plan of the same workload, to the lesser
    /// of their precisions. It serves where the reference would take too long.
    pub fn verdict_beside(&self, other: &Self) -> Result<Verdict> {
        self.0.verdict_beside(other.0.erased()?)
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
    fn erased(&self) -> Result<(&dyn Any, Precision)>;
    fn verdict_beside(&self, other: (&dyn Any, Precision)) -> Result<Verdict>;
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
        Ok(Box::new(Planned {
            solver: self.case.open(device, precision)?,
            precision,
            problem: self,
            output: None,
        }))
    }
}

struct Planned<'a, A: Algorithm> {
    problem: &'a Problem<A>,
    solver: Solver<A>,
    precision: Precision,
    output: Option<A::Output>,
}

impl<A: Algorithm> Planned<'_, A> {
    fn last(&self) -> Result<&A::Output> {
        self.output
            .as_ref()
            .ok_or_else(|| Error::input("the plan has not run yet"))
    }
}

impl<A: Algorithm> AnyPlan for Planned<'_, A> {
    fn run(&mut self, watch: &Watch) -> Result<()> {
        self.output = None;
        self.output = Some(self.solver.run(&self.problem.case.input, watch)?);
        Ok(())
    }

    fn output(&self) -> Result<Value> {
        json(self.last()?)
    }

    fn verdict(&self) -> Result<Verdict> {
        let Problem {
            case, reference, ..
        } = self.problem;
        match reference.get_or_init(|| A::reference(case)) {
            Ok(want) => Ok(conformance::judge(case, self.last()?, want, self.precision)),
            Err(Error::NoReference) => Ok(Verdict::of_findings(&self.findings()?)),
            Err(error) => Err(error.clone()),
        }
    }

    fn erased(&self) -> Result<(&dyn Any, Precision)> {
        Ok((self.last()?, self.precision))
    }

    fn verdict_beside(&self, (other, precision): (&dyn Any, Precision)) -> Result<Verdict> {
        let want = other.downcast_ref();
        let want = want.ok_or_else(|| Error::input("the other plan is another algorithm's"))?;
        let precision = precision.min(self.precision);
        Ok(conformance::judge(
            &self.problem.case,
            self.last()?,
            want,
            precision,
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
