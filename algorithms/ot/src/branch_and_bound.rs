//! The best sensor to add to a set, found exactly without totalling every candidate.
//!
//! No term is negative, so any part of a sum is a lower bound. A candidate drops out once its bound
//! passes another's total.

use crate::model::Model;
use crate::sweep::{CandidateBound, Sweeper};
use crate::whitening::Whitened;
use crate::{Objective, unheard};
use scicube_core::{Precision, Real, Result};

/// Losses closer than this, relative, are tied.
const TIE: f64 = 1e-12;
/// What f32 cannot be trusted to rank.
const DOUBT: f64 = 1e-5;
/// Allowed for in each level, when f32 picks finalists for itself, and when it screens for f64.
const ROUNDINGS: f64 = 1.0;
const SCREEN_ROUNDINGS: f64 = 32.0;
/// The terms of a search in f64 that repay compiling the screen.
const LEAST_SCREENED: usize = 1 << 26;
/// The widths in D of the first bands.
const BANDS: [f64; 2] = [12.0, 28.0];
/// The candidates that are totalled at once to set a bound, and the few that need no bounds.
const LEADERS: usize = 3;

/// The candidates for one place in a set.
pub(crate) struct BranchAndBound<'a> {
    pub set: &'a Whitened<'a>,
    /// In ascending order.
    pub candidates: &'a [usize],
    /// The set that the winner must beat, and its loss.
    pub rival: (&'a Whitened<'a>, f64),
    /// With costs, candidates are ranked by their gain over the rival, per cost.
    pub costs: Option<&'a [f64]>,
}

/// How far a loss in `F` may be from another that is truly equal.
pub(crate) fn margin<F: Real>(ln_loss: f64) -> f64 {
    if F::PRECISION == Precision::F64 {
        TIE.max(1e-15 * ln_loss.abs())
    } else {
        DOUBT * (0.2 * ln_loss.abs()).max(1.0)
    }
    .min(f64::MAX)
}

/// Whether `F` is narrower than the device can go.
fn can_widen<F: Real>(model: &Model<'_>) -> bool {
    F::PRECISION != Precision::F64 && model.device.require(Precision::F64).is_ok()
}

impl<F: Real> Sweeper<'_, F> {
    /// Whether the first set is better than the second by more than a tie, given their losses.
    pub fn beats(
        &self,
        (set, own): (&Whitened<'_>, f64),
        (rival, other): (&Whitened<'_>, f64),
    ) -> Result<bool> {
        if (own - other).abs() <= margin::<F>(other) && can_widen::<F>(self.model) {
            let wide = self.in_precision::<f64>()?;
            return wide.beats((set, wide.ln_loss(set)?), (rival, wide.ln_loss(rival)?));
        }
        Ok(own < other - margin::<F>(other))
    }
}

impl BranchAndBound<'_> {
    /// The winner and its loss; none if no candidate beats the rival. Of tied ones, the first wins.
    pub fn run<F: Real>(&self, sweeper: &Sweeper<'_, F>) -> Result<Option<(usize, f64)>> {
        let model = sweeper.model;
        let beats_rival = |own: &(usize, f64)| own.1 < self.rival.1 - margin::<F>(self.rival.1);
        let among = |finalists: &[(usize, f64)]| Vec::from_iter(finalists.iter().map(|own| own.0));
        let column_bytes = size_of::<f64>() * (model.locations() + 32);
        let at_once = model.device.limits().batch_len(column_bytes).max(2);
        if self.candidates.len() > at_once {
            let parts = self.candidates.chunks(at_once).map(|candidates| {
                BranchAndBound {
                    candidates,
                    ..*self
                }
                .run(sweeper)
            });
            let winners: Vec<_> = parts.filter_map(Result::transpose).collect::<Result<_>>()?;
            return BranchAndBound {
                candidates: &among(&winners),
                ..*self
            }
            .run(sweeper);
        }
        if can_widen::<F>(model) {
            let finalists = self.finalists(sweeper, ROUNDINGS)?;
            if finalists.len() < 2 && finalists.iter().all(beats_rival) {
                return Ok(finalists.into_iter().next());
            }
            let wide = sweeper.in_precision::<f64>()?;
            let rival = (self.rival.0, wide.ln_loss(self.rival.0)?);
            return BranchAndBound {
                candidates: &among(&finalists),
                rival,
                ..*self
            }
            .run(&wide);
        }
        let is_large = self.candidates.len() > LEADERS
            && model.locations().pow(2) * self.candidates.len() > LEAST_SCREENED;
        let candidates = &match F::PRECISION {
            Precision::F64 if is_large => {
                among(&self.finalists(&sweeper.in_precision::<f32>()?, SCREEN_ROUNDINGS)?)
            }
            _ => self.candidates.to_vec(),
        };
        Ok(BranchAndBound {
            candidates,
            ..*self
        }
        .finalists(sweeper, 0.0)?
        .into_iter()
        .find(beats_rival))
    }

    /// The same where a candidate brings all its `channels`. The kernel adds one column for each
    /// candidate, so each of these sets is totalled by itself.
    pub fn run_devices<F: Real>(
        &self,
        sweeper: &Sweeper<'_, F>,
        channels: &[Vec<usize>],
    ) -> Result<Option<(usize, f64)>> {
        let mut best: Option<(usize, f64, f64)> = None;
        for (place, &device) in self.candidates.iter().enumerate() {
            let set = self.set.clone().with_all(&channels[device])?;
            let ln_loss = sweeper.ln_loss(&set)?;
            let rank = self.rank(sweeper.objective, place, ln_loss);
            if best.is_none_or(|best| rank < best.2 - margin::<F>(best.2))
                && sweeper.beats((&set, ln_loss), self.rival)?
            {
                best = Some((device, ln_loss, rank));
            }
        }
        Ok(best.map(|own| (own.0, own.1)))
    }

    /// Lower is better, and it rises with the loss.
    fn rank(&self, objective: Objective, place: usize, ln_loss: f64) -> f64 {
        let Some(costs) = self.costs else {
            return ln_loss;
        };
        let share = -(ln_loss - self.rival.1).exp_m1();
        // O_T gains its new value, times that share, times a factor that is the same for all.
        let ln_new = if objective == Objective::Ot {
            -(ln_loss.max(0.0) + (-ln_loss.abs()).exp().ln_1p())
        } else {
            0.0
        };
        costs[self.candidates[place]].ln() - share.max(0.0).ln() - ln_new
    }

    /// The candidates that may be the best, if each level is off by so many `roundings`, with their losses.
    fn finalists<F: Real>(
        &self,
        sweeper: &Sweeper<'_, F>,
        roundings: f64,
    ) -> Result<Vec<(usize, f64)>> {
        if self.candidates.is_empty() {
            return Ok(Vec::new());
        }
        let sweep = sweeper.upload(self.set, self.candidates)?;
        let floors =
            unheard::ln_bounds(sweeper.model, sweeper.objective, self.set, self.candidates);
        // A loss goes as e^(−D/8), so an error in a level counts by √D.
        let margin = |ln_loss: f64| {
            margin::<F>(ln_loss)
                + roundings * F::PRECISION.epsilon() * sweep.largest * (ln_loss.abs() + 8.0).sqrt()
        };
        let rank = |candidate: &CandidateBound, doubt: f64| {
            let bound = candidate.ln_loss.max(floors[candidate.place]).max(f64::MIN);
            self.rank(
                sweeper.objective,
                candidate.place,
                bound + 0.5 * doubt * margin(bound),
            )
        };
        let is_alive = |candidate: &CandidateBound, finished: &[CandidateBound]| {
            let best = finished
                .iter()
                .map(|leader| rank(leader, 1.0))
                .fold(f64::INFINITY, f64::min);
            // A bound from the exponential's floor is no bound.
            (candidate.reached < f64::MAX
                && sweep.underflows(candidate.ln_loss.max(floors[candidate.place])))
                || (candidate.ln_loss.max(floors[candidate.place])
                    <= self.rival.1 + margin(self.rival.1)
                    && rank(candidate, -1.0) <= best + self.costs.map_or(0.0, |_| TIE))
        };
        let mut open = Vec::from_iter((0..self.candidates.len()).map(CandidateBound::new));
        let mut finished = Vec::new();
        // The pairs that make up the loss lie at about this D or beyond.
        let mut edge = (sweeper.mahalanobis_sq_at(self.rival.1)
            - 12.0 * (sweeper.model.locations() as f64).ln())
        .max(0.0);
        let has_floors = floors.iter().any(|&floor| floor > self.rival.1 - 2.0);
        for width in has_floors.then_some(0.0).into_iter().chain(BANDS) {
            if open.len() <= LEADERS || sweep.underflows(self.rival.1) {
                break;
            }
            if width > 0.0 {
                edge += width;
                sweep.advance(&mut open, edge)?;
            }
            open.retain(|candidate| is_alive(candidate, &finished));
            open.sort_by(|a, b| rank(b, 0.0).total_cmp(&rank(a, 0.0)));
            let mut leaders = open.split_off(open.len().saturating_sub(LEADERS));
            sweep.finish(&mut leaders)?;
            finished.extend(leaders.into_iter().map(CandidateBound::finished));
            open.retain(|candidate| is_alive(candidate, &finished));
        }
        sweep.finish(&mut open)?;
        finished.extend(open.into_iter().map(CandidateBound::finished));
        finished.sort_by_key(|candidate| candidate.place);
        Ok(finished
            .iter()
            .filter(|candidate| is_alive(candidate, &finished))
            .map(|candidate| (self.candidates[candidate.place], candidate.ln_loss))
            .collect())
    }
}
