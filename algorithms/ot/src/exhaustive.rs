//! Every set within the budget: the last sensor of each is found by branch and bound.

use crate::limits::{MOST_SEARCHES, MOST_TERMS, refuse};
use crate::purse::Purse;
use crate::select::{Scored, Search};
use crate::whitening::Whitened;
use scicube_core::{Real, Result, Watch};

/// Calls `visit` with each set that later sensors can complete, and those sensors. A set is complete if
/// nothing later fits: a further sensor never does harm.
fn walk(
    purse: &Purse,
    required: &[usize],
    mut visit: impl FnMut(&[usize], &[usize]) -> Result<()>,
) -> Result<()> {
    let mut stack = vec![(required.to_vec(), &purse.free[..])];
    while let Some((sensors, later)) = stack.pop() {
        let (spent, mut last, mut deeper) = (purse.cost(&sensors), Vec::new(), Vec::new());
        let mut after = purse.cost(later);
        for (place, &sensor) in later.iter().enumerate() {
            let (total, rest) = (spent + purse.costs[sensor], &later[place + 1..]);
            after -= purse.costs[sensor];
            if purse.affords(total)
                && rest
                    .iter()
                    .any(|&next| purse.affords(total + purse.costs[next]))
            {
                deeper.push(([&sensors[..], &[sensor]].concat(), rest));
            } else if purse.affords(total) {
                last.push(sensor);
            }
            // If all from here fit, a set that starts later is part of this one.
            if purse.affords(total + after.max(0.0)) {
                break;
            }
        }
        visit(&sensors, &last)?;
        stack.extend(deeper.into_iter().rev());
    }
    Ok(())
}

impl<'a, F: Real> Search<'a, F> {
    pub fn exhaustive(&self, watch: &Watch) -> Result<Scored<'a>> {
        let (model, required) = (self.sweeper.model, &self.start.set.sensors);
        let (mut searches, mut terms) = (0, 0.0);
        walk(&self.purse, required, |_, last| {
            watch.check_cancelled()?;
            searches += 1;
            terms += last.len() as f64 * (model.locations() as f64).powi(2);
            if searches > MOST_SEARCHES || terms > MOST_TERMS {
                refuse!(
                    "an exhaustive search would take over {MOST_SEARCHES} partial sets or {MOST_TERMS:e} terms; lower the budget, exclude sensors, or use the method `best`"
                );
            }
            Ok(())
        })?;
        let (mut best, mut done) = (self.start.clone(), 0);
        walk(&self.purse, required, |sensors, last| {
            self.begin_step(&watch.stage(
                done as f64 / searches as f64,
                (done + 1) as f64 / searches as f64,
            ))?;
            done += 1;
            let set = Whitened::of(model, &self.purse.channels_of(sensors))?;
            if let Some(better) = self.extended(&set, last, &best, None)? {
                best = better;
            }
            Ok(())
        })?;
        Ok(best)
    }
}
