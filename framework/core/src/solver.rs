//! A plan whose precision was chosen at run time.

use crate::{Algorithm, Batch, Device, Error, Precision, Result, Watch, Workers, with_precision};

type Run<A> =
    dyn FnMut(&<A as Algorithm>::Input, &Watch) -> Result<<A as Algorithm>::Output> + Send;

/// An algorithm's plan on a device, in any precision. [`Algorithm::open`] makes it.
pub struct Solver<A: Algorithm>(Plans<A>);

enum Plans<A: Algorithm> {
    One(Box<Run<A>>),
    /// One for each device of a group.
    Shared(Batch<A>, Workers<Solver<A>>),
}

impl<A: Algorithm> Solver<A> {
    #[doc(hidden)]
    pub fn new(
        device: &Device,
        precision: Precision,
        params: &A::Params,
        setup: &A::Setup,
    ) -> Result<Self> {
        let plan = |device: &Device| {
            with_precision!(precision, F for A => {
                A::require::<F>(device)?;
                let mut plan = A::plan::<F>(device, params, setup)?;
                Ok(Self::of(move |input, watch| A::run::<F>(&mut plan, input, watch)))
            })
        };
        match (&device.members()[..], A::BATCH) {
            (members @ [_, _, ..], Some(batch)) => {
                let plans = members.iter().map(plan).collect::<Result<_>>()?;
                Ok(Self(Plans::Shared(batch, Workers::new(plans))))
            }
            (members, _) => plan(&members[0]),
        }
    }

    pub(crate) fn of(
        run: impl FnMut(&A::Input, &Watch) -> Result<A::Output> + Send + 'static,
    ) -> Self {
        Self(Plans::One(Box::new(run)))
    }

    /// [`Algorithm::run`]
    pub fn run(&mut self, input: &A::Input, watch: &Watch) -> Result<A::Output> {
        match &mut self.0 {
            Plans::One(run) => run(input, watch),
            Plans::Shared(batch, workers) => batch.0(workers, input, watch),
        }
    }
}

impl<A, T, U> Solver<A>
where
    A: Algorithm<Input = Vec<T>, Output = Vec<Result<U, String>>>,
    T: Clone + Sync,
    U: Send,
{
    /// Each member's result, or the reason that it has none. A batch that is refused as a whole is
    /// halved, until the refusal is one member's own. `batch` is left as it was.
    pub fn run_each(&mut self, batch: &mut Vec<T>, watch: &Watch) -> Result<A::Output> {
        if let Plans::Shared(_, workers) = &mut self.0 {
            return workers.share(batch.len(), watch, |solver, members, watch| {
                solver.run_each(&mut batch[members].to_vec(), watch)
            });
        }
        match self.run(batch, watch) {
            Err(Error::Input(error)) if batch.len() == 1 => Ok(vec![Err(error.cause)]),
            Err(Error::Input(_)) if batch.len() > 1 => {
                let mut rest = batch.split_off(batch.len() / 2);
                let found = self.run_each(batch, &watch.stage(0.0, 0.5));
                let found = found.and_then(|mut found| {
                    found.extend(self.run_each(&mut rest, &watch.stage(0.5, 1.0))?);
                    Ok(found)
                });
                batch.append(&mut rest);
                found
            }
            found => found,
        }
    }
}

/// The output for a batch: each member's result, or the reason that it has none. Fails if none has one.
pub fn unless_all_failed<T>(outcomes: Vec<Result<T>>) -> Result<Vec<Result<T, String>>> {
    if let Some(Err(first)) = outcomes.first()
        && outcomes.iter().all(Result::is_err)
    {
        return Err(Error::input(first.to_string()).at_row(0));
    }
    let with_reason = |outcome: Result<T>| outcome.map_err(|error| error.to_string());
    Ok(outcomes.into_iter().map(with_reason).collect())
}

/// Within an `impl Algorithm`, compiles its precisions in this crate. Without it, they are
/// compiled again in each crate that lists or opens the algorithm.
#[macro_export]
macro_rules! compile_here {
    () => {
        #[inline(never)]
        fn open(
            device: &$crate::Device,
            precision: $crate::Precision,
            params: &Self::Params,
            setup: &Self::Setup,
        ) -> $crate::Result<$crate::Solver<Self>> {
            $crate::Solver::new(device, precision, params, setup)
        }
    };
}
