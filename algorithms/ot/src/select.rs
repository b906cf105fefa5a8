//! Greedy selection, swaps, and the best of several starts.

use crate::branch_and_bound::BranchAndBound;
use crate::limits::refuse;
use crate::model::Model;
use crate::network::Network;
use crate::sweep::Sweeper;
use crate::whitening::Whitened;
use crate::{Goal, Method, Objective, Score, Selection, Stop};
use scicube_core::{Real, Result, Watch};

/// The share by which rounding may take a sum of costs past the budget.
pub(crate) const OVERDRAFT: f64 = 1e-12;

/// What a goal allows.
#[derive(Clone)]
pub(crate) struct Purse {
    pub budget: f64,
    pub costs: Vec<f64>,
    /// In ascending order: neither required nor excluded.
    pub free: Vec<usize>,
}

impl Purse {
    pub fn new(model: &Model<'_>, goal: &Goal) -> Result<Self> {
        model.check_sensors(&goal.required)?;
        model.check_sensors(&goal.excluded)?;
        if let Some(sensor) = goal
            .required
            .iter()
            .find(|sensor| goal.excluded.contains(sensor))
        {
            refuse!("sensor {sensor} is both required and excluded");
        }
        if goal.budget.is_nan()
            || goal.budget <= 0.0
            || (!goal.use_costs && goal.budget.fract() > 0.0)
        {
            refuse!(
                "the budget must be positive, and a whole number unless costs are used; it is {}",
                goal.budget
            );
        }
        let costs = match &model.map.costs {
            _ if !goal.use_costs => vec![1.0; model.sensors()],
            Some(costs) => costs.clone(),
            None => refuse!("costs are to be used, and the map has none"),
        };
        let free = (0..model.sensors())
            .filter(|sensor| !goal.required.contains(sensor) && !goal.excluded.contains(sensor))
            .collect();
        let purse = Self {
            budget: goal.budget,
            costs,
            free,
        };
        if !purse.affords(purse.cost(&goal.required)) {
            refuse!(
                "the required sensors take {}, more than the budget of {}",
                purse.cost(&goal.required),
                goal.budget
            );
        }
        Ok(purse)
    }

    pub fn cost(&self, sensors: &[usize]) -> f64 {
        sensors
            .iter()
            .fold(0.0, |sum, &sensor| sum + self.costs[sensor])
    }

    pub fn affords(&self, cost: f64) -> bool {
        cost <= self.budget * (1.0 + OVERDRAFT)
    }

    /// The sensors that could be added to these.
    pub fn candidates(&self, sensors: &[usize]) -> Vec<usize> {
        let spent = self.cost(sensors);
        self.free
            .iter()
            .copied()
            .filter(|sensor| !sensors.contains(sensor) && self.affords(spent + self.costs[*sensor]))
            .collect()
    }
}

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
        let set = Whitened::of(model, &goal.required)?;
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
        let winner = BranchAndBound {
            set,
            candidates,
            rival: rival.rival(),
            costs,
        }
        .run(&self.sweeper)?;
        winner
            .map(|(sensor, ln_loss)| {
                Ok(Scored {
                    set: set.clone().with(sensor)?,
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
        let cheapest = purse.costs.iter().copied().fold(f64::INFINITY, f64::min);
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
        let count = 1 + u32::from(
            self.purse
                .costs
                .iter()
                .any(|&cost| cost != self.purse.costs[0]),
        );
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
                let [from, to] = [place, place + 1].map(|place| {
                    1.0 - 0.8f64.powf(f64::from(round) + place as f64 / members.len() as f64)
                });
                self.begin_step(&watch.stage(from, to))?;
                let rest = current.set.without(place)?;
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
            set: rest.into_iter().try_fold(ordered.set, Whitened::with)?,
            ..found
        })
    }
}
