//! A case, and a plan for it, with the algorithm and the precision erased.

use crate::{
    Algorithm, Case, Cost, Device, Error, Errors, Finding, Precision, Result, SampleSize, Solver,
    Sweep, Variant, Verdict, Watch, conformance,
};
use serde::Serialize;
use serde_json::Value;
use std::any::Any;
use std::cell::OnceCell;

/// A [`Case`] of any algorithm, from an [`Entry`](crate::Entry).
pub struct Workload(Box<dyn AnyCase>);

impl Workload {
    pub(crate) fn new<A: Algorithm>(case: Case<A>) -> Self {
        Self::of(case, Origin::Given)
    }

    pub(crate) fn sample<A: Algorithm>(size: SampleSize, seed: u64) -> Self {
        Self::of(A::sample(size, seed), Origin::Sample(size, seed))
    }

    fn of<A: Algorithm>(case: Case<A>, origin: Origin) -> Self {
        Self(Box::new(Problem {
            case,
            origin,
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

    /// The plan in `precision` for the options of [`Algorithm::at_tolerance_of`] `other`, if it has any.
    pub fn plan_at_tolerance_of(
        &self,
        other: Precision,
        device: &Device,
        precision: Precision,
    ) -> Option<Result<Prepared<'_>>> {
        let plan = self.0.plan_at_tolerance_of(other, device, precision)?;
        Some(plan.map(Prepared))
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
        let origin = (variant.sample).map_or(Origin::Given, |size| Origin::Sample(size, 0));
        Self {
            name: variant.name,
            make: Box::new(move || Workload::of((variant.make)(), origin)),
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

/// A [`Sweep`] of any algorithm.
pub struct NamedSweep {
    /// What it varies.
    pub quantity: &'static str,
    /// The size of the sample that it starts from.
    pub size: SampleSize,
    /// The quantity's values.
    pub values: Vec<f64>,
    make: Box<dyn Fn(f64) -> Workload>,
}

impl NamedSweep {
    pub(crate) fn new<A: Algorithm>(sweep: Sweep<A>) -> Self {
        let Sweep { size, change, .. } = sweep;
        Self {
            quantity: sweep.quantity,
            size,
            values: sweep.values,
            make: Box::new(move |value| {
                let mut case = A::sample(size, 0);
                change(&mut case, value);
                Workload::of(case, Origin::Changed(size))
            }),
        }
    }

    /// Makes the case for one value.
    pub fn workload(&self, value: f64) -> Workload {
        (self.make)(value)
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
    /// of their precisions. It serves where the reference would take too long. Findings that have
    /// tolerances take its place.
    pub fn verdict_beside(&self, other: &Self) -> Result<Verdict> {
        let found = self.verdict_of_findings()?;
        found.map_or_else(|| self.0.verdict_beside(other.0.erased()?), Ok)
    }

    /// Whether the findings that have a tolerance are within it, if any has.
    pub fn verdict_of_findings(&self) -> Result<Option<Verdict>> {
        let findings = self.findings()?;
        let is_checked = findings.iter().any(|own| own.tolerance.is_some());
        Ok(is_checked.then(|| Verdict::of_findings(&findings)))
    }

    /// How far the last output is from the reference; [`Error::NoReference`] if there is none.
    pub fn errors(&self) -> Result<Errors> {
        self.0.errors(None)
    }

    /// How far it is from that of another plan of the same workload.
    pub fn errors_beside(&self, other: &Self) -> Result<Errors> {
        self.0.errors(Some(other.0.erased()?.0))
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
    fn plan_at_tolerance_of(
        &self,
        other: Precision,
        device: &Device,
        precision: Precision,
    ) -> Option<Result<Box<dyn AnyPlan + '_>>>;
}

trait AnyPlan {
    fn run(&mut self, watch: &Watch) -> Result<()>;
    fn output(&self) -> Result<Value>;
    fn verdict(&self) -> Result<Verdict>;
    fn erased(&self) -> Result<(&dyn Any, Precision)>;
    fn verdict_beside(&self, other: (&dyn Any, Precision)) -> Result<Verdict>;
    fn errors(&self, other: Option<&dyn Any>) -> Result<Errors>;
    fn findings(&self) -> Result<Vec<Finding>>;
}

fn json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value)
        .map_err(|error| Error::input(format!("it has no JSON form: {error}")))
}

#[derive(Clone, Copy)]
enum Origin {
    Given,
    Sample(SampleSize, u64),
    /// The sample of seed 0, changed by a sweep, so that its truths no longer hold.
    Changed(SampleSize),
}

struct Problem<A: Algorithm> {
    case: Case<A>,
    origin: Origin,
    reference: OnceCell<Result<A::Output>>,
}

impl<A: Algorithm> Problem<A> {
    fn plan_with(
        &self,
        params: &A::Params,
        device: &Device,
        precision: Precision,
    ) -> Result<Box<dyn AnyPlan + '_>> {
        Ok(Box::new(Planned {
            solver: A::open(device, precision, params, &self.case.setup)?,
            precision,
            problem: self,
            output: None,
        }))
    }

    fn reference(&self) -> Result<&A::Output> {
        let reference = self.reference.get_or_init(|| A::reference(&self.case));
        reference.as_ref().map_err(Clone::clone)
    }

    fn findings(&self, output: &A::Output) -> Vec<Finding> {
        match self.origin {
            Origin::Given => Vec::new(),
            Origin::Sample(size, seed) => A::findings(size, seed, output),
            Origin::Changed(size) => (A::findings(size, 0, output).into_iter())
                .map(|own| Finding::new(own.quantity, f64::NAN, own.found))
                .collect(),
        }
    }
}

fn output_of<A: Algorithm>(other: &dyn Any) -> Result<&A::Output> {
    (other.downcast_ref()).ok_or_else(|| Error::input("the other plan is another algorithm's"))
}

impl<A: Algorithm> AnyCase for Problem<A> {
    fn to_json(&self) -> Result<Value> {
        json(&self.case)
    }

    fn cost(&self, precision: Precision) -> Cost {
        A::cost(&self.case, precision)
    }

    fn plan(&self, device: &Device, precision: Precision) -> Result<Box<dyn AnyPlan + '_>> {
        self.plan_with(&self.case.params, device, precision)
    }

    fn plan_at_tolerance_of(
        &self,
        other: Precision,
        device: &Device,
        precision: Precision,
    ) -> Option<Result<Box<dyn AnyPlan + '_>>> {
        let params = A::at_tolerance_of(&self.case.params, other)?;
        Some(self.plan_with(&params, device, precision))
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
        let case = &self.problem.case;
        match self.problem.reference() {
            Ok(want) => Ok(conformance::judge(case, self.last()?, want, self.precision)),
            Err(Error::NoReference) => Ok(Verdict::of_findings(&self.findings()?)),
            Err(error) => Err(error),
        }
    }

    fn erased(&self) -> Result<(&dyn Any, Precision)> {
        Ok((self.last()?, self.precision))
    }

    fn verdict_beside(&self, (other, precision): (&dyn Any, Precision)) -> Result<Verdict> {
        let want = output_of::<A>(other)?;
        let precision = precision.min(self.precision);
        Ok(conformance::judge(
            &self.problem.case,
            self.last()?,
            want,
            precision,
        ))
    }

    fn errors(&self, other: Option<&dyn Any>) -> Result<Errors> {
        let want = other.map_or_else(|| self.problem.reference(), output_of::<A>)?;
        let both = [self.last()?, want];
        let findings = both.map(|output| self.problem.findings(output));
        Ok(Errors::new(both.map(A::quantities), findings))
    }

    fn findings(&self) -> Result<Vec<Finding>> {
        Ok(self.problem.findings(self.last()?))
    }
}
