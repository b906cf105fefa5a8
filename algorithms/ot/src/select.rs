//! Greedy selection, swaps, and the best of several starts.

use crate::branch_and_bound::BranchAndBound;
use crate::limits::refuse;
use crate::model::Model;
use crate::network::Network;
use crate::purse::Purse;
use crate::sweep::Sweeper;
use crate::whitening::Whitened;
use crate::{Goal, Method, Objective, Score, Selection, Stop};
use scicube_core::{Real, Result, Watch};

/// A set and its loss.
#[derive(Clone)]
pub(crate) struct Scored<'a> {
    pub set: Whitened<'a>,
    pub ln_loss: f64,
}

impl<'a> Scored<'a> {
    pub fn rival(&self) -> (&Whitened<'a>, f64) {
        (&self.set, self.ln_loss)
    }
}

pub(crate) struct Search<'a, F: Real> {
    pub sweeper: Sweeper<'a, F>,
    pub purse: Purse,
    /// The required sensors.
    pub start: Scored<'a>,
    target: Option<f64>,
}

impl<F: Real> Network<'_, F> {
    /// Chooses sensors. Ties go to the lowest number.
    pub fn select(&self, goal: &Goal, watch: &Watch) -> Result<Selection> {
        if goal
            .target
            .is_some_and(|target| !target.is_finite() || goal.method == Method::Exhaustive)
        {
            refuse!("a target must be finite, and does not go with an exhaustive search");
        }
        let goal = &Goal {
            objective: goal.objective.on(&self.model.map),
            ..goal.clone()
        };
        match self.model.map.survey {
            Some(_) if goal.method == Method::Best => self.select_for_survey(goal, watch),
            _ => self.search(goal, watch),
        }
    }

    /// By the goal's method, on all the locations. Its objective must be a named one.
    pub(crate) fn search(&self, goal: &Goal, watch: &Watch) -> Result<Selection> {
        let search = Search::<F>::new(&self.model, goal, goal.objective, &watch.stage(0.0, 0.01))?;
        let watch = &watch.stage(0.01, 1.0);
        let found = match goal.method {
            Method::Greedy => search.best_of(search.greedy_passes(watch)?)?,
            Method::Best => search.in_greedy_order(search.best_of_starts(goal, watch)?, watch)?,
            Method::Exhaustive => search.in_greedy_order(search.exhaustive(watch)?, watch)?,
        };
        let (sensors, purse) = (found.set.sensors, &search.purse);
        let stop = if search.has_reached(found.ln_loss) {
            Stop::Target
        } else if !purse.candidates(&sensors).is_empty() {
            Stop::NoGain
        } else if purse.free.iter().all(|sensor| sensors.contains(sensor))
            && purse.cost(&sensors) < purse.budget
        {
            Stop::NoSensors
        } else {
            Stop::Budget
        };
        Ok(Selection {
            objective: goal.objective,
            score: Score::new(goal.objective, found.ln_loss),
            cost: purse.cost(&sensors),
            sensors,
            stop,
        })
    }
}

impl<'a, F: Real> Search<'a, F> {
    fn new(model: &'a Model<'a>, goal: &Goal, objective: Objective, watch: &Watch) -> Result<Self> {
        let purse = Purse::new(model, goal)?;
        let sweeper = Sweeper::<F>::new(model, objective, watch)?;
        let set = Whitened::of(model, &purse.required)?;
        Ok(Self {
            start: Scored {
                ln_loss: sweeper.ln_loss(&set)?,
                set,
            },
            sweeper,
            purse,
            target: goal.target,
        })
    }

    pub fn begin_step(&self, watch: &Watch) -> Result<()> {
        self.sweeper.progress.begin_step(watch);
        watch.report(0.0)
    }

    fn has_reached(&self, ln_loss: f64) -> bool {
        let objective = self.sweeper.objective;
        let value = Score::new(self.sweeper.objective, ln_loss).value;
        self.target.is_some_and(|target| {
            if objective == Objective::Ot {
                value >= target
            } else {
                value <= target
            }
        })
    }

    /// `set` and its best candidate, if they beat `rival`.
    pub fn extended(
        &self,
        set: &Whitened<'a>,
        candidates: &[usize],
        rival: &Scored<'a>,
        costs: Option<&[f64]>,
    ) -> Result<Option<Scored<'a>>> {
        if rival.ln_loss == f64::NEG_INFINITY {
            return Ok(None);
        }
        let step = BranchAndBound {
            set,
            candidates,
            rival: rival.rival(),
            costs,
        };
        let channels = &self.purse.channels;
        let winner = if candidates.iter().any(|&own| channels[own].len() > 1) {
            step.run_devices(&self.sweeper, channels)?
        } else {
            step.run(&self.sweeper)?
        };
        winner
            .map(|(sensor, ln_loss)| {
                Ok(Scored {
                    set: set.clone().with_all(&channels[sensor])?,
                    ln_loss,
                })
            })
            .transpose()
    }

    fn greedy(
        &self,
        mut current: Scored<'a>,
        purse: &Purse,
        is_per_cost: bool,
        watch: &Watch,
    ) -> Result<Scored<'a>> {
        let most = purse.budget.min(purse.costs.iter().sum());
        let costs = purse.free.iter().map(|&own| purse.costs[own]);
        let cheapest = costs.fold(most, f64::min);
        while !self.has_reached(current.ln_loss) {
            let spent = purse.cost(&current.set.sensors);
            let [from, to] = [spent, spent + cheapest].map(|cost| (cost / most).min(1.0));
            self.begin_step(&watch.stage(from, to))?;
            match self.extended(
                &current.set,
                &purse.candidates(&current.set.sensors),
                &current,
                is_per_cost.then_some(&purse.costs),
            )? {
                Some(longer) => current = longer,
                None => break,
            }
        }
        Ok(current)
    }

    /// By gain and, if costs differ, by gain per cost.
    fn greedy_passes(&self, watch: &Watch) -> Result<Vec<Scored<'a>>> {
        let Purse { costs, free, .. } = &self.purse;
        let count = 1 + u32::from(free.iter().any(|&own| costs[own] != costs[free[0]]));
        (0..count)
            .map(|pass| {
                self.greedy(
                    self.start.clone(),
                    &self.purse,
                    pass > 0,
                    &watch.stage(
                        f64::from(pass) / f64::from(count),
                        f64::from(pass + 1) / f64::from(count),
                    ),
                )
            })
            .collect()
    }

    /// Of those that reach the target the cheapest, and otherwise the first with the least loss.
    fn best_of(&self, sets: Vec<Scored<'a>>) -> Result<Scored<'a>> {
        let spent = |own: &Scored<'_>| {
            if self.has_reached(own.ln_loss) {
                self.purse.cost(&own.set.sensors)
            } else {
                f64::INFINITY
            }
        };
        sets.into_iter().try_fold(self.start.clone(), |best, own| {
            let is_better = spent(&own) < spent(&best)
                || (spent(&own) == spent(&best)
                    && self.sweeper.beats(own.rival(), best.rival())?);
            Ok(if is_better { own } else { best })
        })
    }

    fn best_of_starts(&self, goal: &Goal, watch: &Watch) -> Result<Scored<'a>> {
        let model = self.sweeper.model;
        let mut starts = self.greedy_passes(&watch.stage(0.0, 0.15))?;
        // A target has no meaning for the second objective.
        if self.target.is_none() {
            let other = if goal.objective == Objective::Ot {
                Objective::UnionError
            } else {
                Objective::Ot
            };
            for Scored { set, .. } in
                Search::<F>::new(model, goal, other, &watch.stage(0.15, 0.16))?
                    .greedy_passes(&watch.stage(0.16, 0.5))?
            {
                self.begin_step(&watch.standstill())?;
                starts.push(Scored {
                    ln_loss: self.sweeper.ln_loss(&set)?,
                    set,
                });
            }
        }
        let (share, mut seen) = (0.5 / starts.len() as f64, Vec::new());
        let improved = (0u32..).zip(starts).map(|(number, start)| {
            self.swapped(
                start,
                &mut seen,
                &watch.stage(
                    0.5 + share * f64::from(number),
                    0.5 + share * f64::from(number + 1),
                ),
            )
        });
        self.best_of(improved.collect::<Result<_>>()?)
    }

    /// Makes the best single swap until none helps, or a set comes up that was `seen` before.
    fn swapped(
        &self,
        mut current: Scored<'a>,
        seen: &mut Vec<Vec<usize>>,
        watch: &Watch,
    ) -> Result<Scored<'a>> {
        let mut purse = self.purse.clone();
        for round in 0.. {
            current = self.greedy(current, &purse, false, &watch.standstill())?;
            let mut members = current.set.sensors.clone();
            members.sort_unstable();
            if seen.contains(&members) {
                break;
            }
            if self.has_reached(current.ln_loss) {
                purse.budget = purse.cost(&members);
            }
            let mut best = None;
            for place in self.start.set.sensors.len()..members.len() {
                let channels = purse.channels[current.set.sensors[place]].len();
                if channels == 0 {
                    continue;
                }
                let [from, to] = [place, place + 1].map(|place| {
                    1.0 - 0.8f64.powf(f64::from(round) + place as f64 / members.len() as f64)
                });
                self.begin_step(&watch.stage(from, to))?;
                let rest = current.set.without(place, channels)?;
                let mut candidates = purse.candidates(&rest.sensors);
                candidates.retain(|&sensor| sensor != current.set.sensors[place]);
                best = self
                    .extended(&rest, &candidates, best.as_ref().unwrap_or(&current), None)?
                    .or(best);
            }
            seen.push(members);
            match best {
                Some(better) => current = better,
                None => break,
            }
        }
        Ok(current)
    }

    /// The same set, so that each of its prefixes is a good one. Sensors that add nothing are left out.
    fn in_greedy_order(&self, found: Scored<'a>, watch: &Watch) -> Result<Scored<'a>> {
        let mut purse = self.purse.clone();
        purse
            .free
            .retain(|sensor| found.set.sensors.contains(sensor));
        let ordered = self.greedy(self.start.clone(), &purse, false, &watch.standstill())?;
        let rest = purse.candidates(&ordered.set.sensors);
        if rest.is_empty()
            || self.has_reached(ordered.ln_loss)
            || !self.sweeper.beats(found.rival(), ordered.rival())?
        {
            return Ok(ordered);
        }
        // Correlated sensors may help only together.
        Ok(Scored {
            set: ordered.set.with_all(&purse.channels_of(&rest))?,
            ..found
        })
    }
}
