//! What is collected of one spectrum while its tiles are computed.

use super::coarse::Samples;
use crate::Grid;
use crate::peaks::Summits;
use crate::periodogram::Job;

/// One spectrum in the making: that of a curve, or of one draw from it.
pub(crate) struct Track<'a> {
    pub job: &'a Job,
    /// The frequencies being computed: the job's, or some of them.
    pub(super) grid: Grid,
    /// While those are its samples.
    pub(super) samples: Option<Samples>,
    /// Its number in a [`Resampler`](super::Resampler).
    pub draw: Option<usize>,
    pub summits: Summits<'a>,
    pub(super) kept: Kept,
    /// The standard powers that are kept, in order of frequency.
    pub spectrum: Vec<f64>,
}

/// Which powers a track keeps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kept {
    None,
    All,
    /// Those of a few ranks, from which the summits are taken afterwards.
    Few,
}

impl<'a> Track<'a> {
    pub fn new(job: &'a Job, draw: Option<usize>, summits: Summits<'a>, keep: bool) -> Self {
        Self {
            job,
            grid: job.grid.clone(),
            samples: None,
            draw,
            summits,
            kept: if keep { Kept::All } else { Kept::None },
            spectrum: Vec::new(),
        }
    }
}
