//! Sharing a batch among several devices.

use crate::{Algorithm, Error, Result, Solver, Watch};
use parking_lot::Mutex;
use std::ops::Range;
use std::time::Instant;

/// A device's part is at most so many times its last, since a rate is only known for small parts at first.
const MOST_GROWTH: usize = 4;

/// An input whose members do not depend on each other.
pub trait Members: Sync {
    /// How many there are.
    fn count(&self) -> usize;
    /// The input with only these.
    fn select(&self, members: Range<usize>) -> Self;
}

impl<T: Clone + Sync> Members for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn select(&self, members: Range<usize>) -> Self {
        self[members].to_vec()
    }
}

type Share<A> = fn(
    &mut Workers<Solver<A>>,
    &<A as Algorithm>::Input,
    &Watch,
) -> Result<<A as Algorithm>::Output>;

/// The value of [`Algorithm::BATCH`].
pub struct Batch<A: Algorithm>(pub(crate) Share<A>);

impl<A: Algorithm<Input: Members, Output = Vec<U>>, U: Send> Batch<A> {
    /// For an algorithm whose output has one entry for each member of its input, in order.
    pub const OF_MEMBERS: Option<Self> = Some(Self(|workers, input, watch| {
        let part = |solver: &mut Solver<A>, members, watch: &Watch| {
            solver.run(&input.select(members), watch)
        };
        match workers.share(input.count(), watch, part) {
            // Whether the input is refused, and at which row, is for the whole to say.
            Err(Error::Input(_)) => workers.first().run(input, &watch.standstill()),
            Ok(found) if found.is_empty() => workers.first().run(input, watch),
            found => found,
        }
    }));
}

/// Something for each device of a [group](crate::Device::members), such as its plan, among which
/// batches are shared.
pub struct Workers<S> {
    states: Vec<S>,
    paces: Vec<Pace>,
}

/// A worker's last part.
#[derive(Clone, Copy, Default)]
struct Pace {
    members: usize,
    per_second: f64,
}

/// What is left of a batch, and what is done.
struct Queue<U> {
    left: Range<usize>,
    /// The parts that a device failed on, each with the first device's error.
    refused: Vec<(Range<usize>, Error)>,
    parts: Vec<(usize, Result<Vec<U>>)>,
    paces: Vec<Pace>,
    /// The members that each worker has done.
    done: Vec<f64>,
}

impl<U> Queue<U> {
    /// Half of the worker's share of the rest, by the latest rates, so that all end together.
    fn take(&mut self, worker: usize) -> Option<Range<usize>> {
        let (own, left) = (self.paces[worker], self.left.len());
        let all: f64 = self.paces.iter().map(|pace| pace.per_second).sum();
        let share = (0.5 * left as f64 * own.per_second / all) as usize;
        let len = share.min(MOST_GROWTH * own.members).max(1).min(left);
        self.left.start += len;
        (len > 0).then_some(self.left.start - len..self.left.start)
    }
}

impl<S: Send> Workers<S> {
    /// There must be at least one.
    pub fn new(states: Vec<S>) -> Self {
        Self {
            paces: vec![Pace::default(); states.len()],
            states,
        }
    }

    pub(crate) fn first(&mut self) -> &mut S {
        &mut self.states[0]
    }

    /// The results of `work` on parts of `0..len`, end to end. A faster worker takes larger parts,
    /// and a part that one device fails on is given to the others.
    pub fn share<U: Send>(
        &mut self,
        len: usize,
        watch: &Watch,
        work: impl Fn(&mut S, Range<usize>, &Watch) -> Result<Vec<U>> + Sync,
    ) -> Result<Vec<U>> {
        if let [only] = &mut self.states[..] {
            return work(only, 0..len, watch);
        }
        // Shared with the watches, which outlive no part but must own what they use.
        let progress = std::sync::Arc::new(Mutex::new(vec![0.0; self.states.len()]));
        let queue = Mutex::new(Queue {
            left: 0..len,
            refused: Vec::new(),
            parts: Vec::new(),
            paces: self.paces.clone(),
            done: vec![0.0; self.states.len()],
        });
        let serve = |worker: usize, state: &mut S| loop {
            let Some(part) = queue.lock().take(worker) else {
                return;
            };
            let (before, members) = (queue.lock().done[worker], part.len());
            let progress = progress.clone();
            let own = watch.mapped(move |done| {
                let mut all = progress.lock();
                all[worker] = before + done * members as f64;
                all.iter().sum::<f64>() / len as f64
            });
            let begun = Instant::now();
            let found = work(state, part.clone(), &own);
            let mut queue = queue.lock();
            queue.done[worker] += members as f64;
            queue.paces[worker] = Pace {
                members,
                per_second: members as f64 / begun.elapsed().as_secs_f64().max(1e-6),
            };
            match found {
                Ok(_) => queue.parts.push((part.start, found)),
                Err(error @ Error::Device(_)) => {
                    queue.paces[worker] = Pace::default();
                    return queue.refused.push((part, error));
                }
                Err(_) => {
                    queue.left.start = len;
                    return queue.parts.push((part.start, found));
                }
            }
        };
        std::thread::scope(|scope| {
            for (worker, state) in self.states.iter_mut().enumerate() {
                scope.spawn(move || serve(worker, state));
            }
        });
        let mut queue = queue.into_inner();
        self.paces = queue.paces;
        // If every worker has failed on some part, the rest is untouched.
        let rest = (queue.refused.first().filter(|_| !queue.left.is_empty()))
            .map(|(_, error)| (queue.left.clone(), error.clone()));
        for (part, error) in queue.refused.into_iter().chain(rest) {
            // The CPU, which refuses least, is the last of a group.
            let others = self.states.iter_mut().rev();
            let mut attempts = others.map(|state| work(state, part.clone(), &watch.standstill()));
            let found = attempts.find(|found| !matches!(found, Err(Error::Device(_))));
            if found.is_some() {
                crate::device::warn(format!("{error}; another device did that part"));
            }
            queue.parts.push((part.start, found.unwrap_or(Err(error))));
        }
        queue.parts.sort_by_key(|part| part.0);
        let mut all = Vec::with_capacity(len);
        for (_, found) in queue.parts {
            all.extend(found?);
        }
        Ok(all)
    }
}
