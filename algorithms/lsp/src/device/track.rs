//! What is collected of one spectrum while its tiles are computed.

use crate::peaks::Summits;
use crate::periodogram::Job;

/// One spectrum in the making: that of a curve, or of one draw from it.
pub(crate) struct Track<'a> {
    pub job: &'a Job,
    pub draw: Option<usize>,
    pub summits: Summits<'a>,
    /// Standard powers in order of frequency; empty if they are not kept.
    pub spectrum: Vec<f64>,
    pub chi_squared: f64,
}

impl<'a> Track<'a> {
    pub fn new(job: &'a Job, draw: Option<usize>, summits: Summits<'a>, keep: bool) -> Self {
        Self {
            job,
            draw,
            summits,
            spectrum: vec![0.0; if keep { job.grid.count() } else { 0 }],
            chi_squared: job.curve.chi_squared,
        }
    }
}
