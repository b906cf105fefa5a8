//! How a device's units share the binned search: a pure function of the job and the limits.

use super::job::{Fold, Job};
use scicube_core::{Limits, Real, Result};

/// The shared memory a unit that the cube's reductions take, at most.
const REDUCTION_BYTES: usize = 32;
/// The loop steps of the cube's reductions, at most.
const REDUCTION_STEPS: usize = 64;

/// The periods that a unit folds by rows together. The slabs of more would drift apart, and outgrow a
/// second-level cache of 512 KiB.
const GROUP: usize = 32;
const MOST_GROUP_BYTES: usize = 4 << 20;

/// The periods in a unit's group, if each needs so many bytes of scratch.
pub(super) fn group_len(limits: &Limits, bytes: usize) -> usize {
    (MOST_GROUP_BYTES.min(limits.batch_bytes() / limits.units) / bytes).clamp(1, GROUP)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Schedule {
    /// A unit folds a whole period.
    Lanes,
    /// A cube folds a stretch of a period's phases into `span` running sums.
    Cooperative { span: usize },
}

impl Schedule {
    pub fn of<F: Real>(limits: &Limits) -> Self {
        if !limits.cooperative {
            return Self::Lanes;
        }
        let bytes = limits
            .shared_bytes
            .saturating_sub(REDUCTION_BYTES * limits.units);
        Self::Cooperative {
            span: bytes / (2 * size_of::<F>()),
        }
    }

    pub fn check<F: Real>(self, limits: &Limits, job: &Job<F>) -> Result<()> {
        let problem = match self {
            Self::Cooperative { span } if 4 * job.widest > 3 * span => {
                format!(
                    "the longest box has {} bins, and this device holds {}",
                    job.widest,
                    3 * span / 4
                )
            }
            _ if self.steps(limits, job) > limits.steps_per_unit => {
                format!(
                    "{} points and {} durations are too many for one period on this device",
                    job.curve.len(),
                    job.widths.len()
                )
            }
            _ => return Ok(()),
        };
        Err(limits.refusal(format!(
            "{problem}: use a smaller oversample or fewer durations, or the cpu device"
        )))
    }

    /// The boxes that start in each stretch of phase.
    pub fn boxes_per_stretch<F: Real>(self, job: &Job<F>) -> usize {
        match self {
            Self::Lanes => 0,
            Self::Cooperative { span } => span - job.widest,
        }
    }

    /// The trials that a period of `bins` bins is divided into.
    pub fn stretches<F: Real>(self, job: &Job<F>, bins: usize) -> usize {
        match self {
            Self::Lanes => 1,
            Self::Cooperative { .. } if bins < self.boxes_per_stretch(job) => 1,
            // With astropy's seam the shortest box has one place more than there are bins.
            Self::Cooperative { .. } => (bins + 1).div_ceil(self.boxes_per_stretch(job)),
        }
    }

    /// An upper bound on the loop steps of one unit in one trial.
    pub fn steps<F: Real>(self, limits: &Limits, job: &Job<F>) -> usize {
        let cycles = job.most_cycles() + 2;
        // Bins times cycles: the span once, and the overhang at each cycle.
        let reads = job.row_length() + 3 * job.most_entries() + cycles * (job.widest + 2);
        match self {
            Self::Lanes => {
                let fold = if job.fold == Fold::Points {
                    job.data_len()
                } else {
                    reads / limits.lanes::<F>()
                };
                fold + job.most_entries() * (1 + job.widths.len().div_ceil(limits.lanes::<F>()))
            }
            Self::Cooperative { span } => {
                let rounds = job.most_entries().min(span).div_ceil(limits.units);
                let fold = match job.fold {
                    Fold::Points => job.data_len().div_ceil(limits.units) + 6 * rounds,
                    _ => {
                        let seam_rounds = 2 * (job.seam + 1).div_ceil(limits.units) + 2;
                        (rounds * cycles).min(reads / limits.units + cycles)
                            + seam_rounds * cycles
                            + 6 * rounds
                    }
                };
                fold + job.widths.len() * (rounds + 1) + REDUCTION_STEPS
            }
        }
    }
}
