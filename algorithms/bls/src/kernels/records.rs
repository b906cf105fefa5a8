//! The records that tell a binned kernel what to do, with the host code that writes them.

use scicube_core::prelude::*;

/// A length split into whole bins and a remainder in [−½, ½]. A multiple of it keeps its
/// precision in f32, because the whole part is multiplied as an integer.
#[derive(CubeType)]
pub struct Length<F: Real> {
    pub whole: i32,
    pub rest: F,
}

/// The host's side of [`Length`].
pub fn split_length<F: Real>(length: f64) -> (u32, F) {
    let whole = (length + 0.5) as u32;
    (whole, F::narrow(length - f64::from(whole)))
}

/// What the periods of one curve and one set of durations share.
pub struct JobRecord<'a> {
    /// Where the job's points or table start.
    pub data: usize,
    /// The number of points, or the length of a table row.
    pub extent: usize,
    /// log₂ of the table's cells per bin.
    pub row_bits: u32,
    /// The bins that astropy's seam repeats, or 0 for the ring.
    pub seam: usize,
    /// The durations in bins.
    pub widths: &'a [u32],
}

const JOB_FIELDS: usize = 6;

impl JobRecord<'_> {
    /// Appends the record and returns where it starts.
    pub fn write(&self, jobs: &mut Vec<u32>) -> u32 {
        let start = jobs.len() as u32;
        let widest = self.widths.iter().copied().max().unwrap_or(0);
        let [data, extent, seam, count] =
            [self.data, self.extent, self.seam, self.widths.len()].map(|n| n as u32);
        let fields: [u32; JOB_FIELDS] = [data, extent, self.row_bits, seam, widest, count];
        jobs.extend(fields.iter().chain(self.widths));
        start
    }
}

/// A trial's record: its job, its bins, its period's whole part, its last cycle, its first box.
pub const TRIAL_FIELDS: usize = 5;

/// A result: the index of the duration (−1 without an admissible box), the first bin, S and V.
pub const RESULT_FIELDS: usize = 4;

/// One period of one job; under the cooperative schedule, one stretch of its phases.
#[derive(CubeType)]
pub struct Trial<F: Real> {
    pub data: usize,
    pub extent: usize,
    pub row_bits: u32,
    pub seam: usize,
    pub widest: usize,
    pub durations: usize,
    /// Where the widths start among the jobs' records.
    pub widths: usize,
    /// n = ceil(P/b)
    pub bins: usize,
    /// In table cells for the row fold.
    pub period: Length<F>,
    /// floor(T/P)
    pub last_cycle: i32,
    pub first_box: usize,
}

#[cube]
impl<F: Real> Trial<F> {
    pub fn read(jobs: &[u32], trials: &[u32], rests: &[F], item: usize) -> Trial<F> {
        let trial = item * TRIAL_FIELDS;
        let job = trials[trial] as usize;
        Trial::<F> {
            data: jobs[job] as usize,
            extent: jobs[job + 1] as usize,
            row_bits: jobs[job + 2],
            seam: jobs[job + 3] as usize,
            widest: jobs[job + 4] as usize,
            durations: jobs[job + 5] as usize,
            widths: job + JOB_FIELDS,
            bins: trials[trial + 1] as usize,
            period: Length::<F> {
                whole: trials[trial + 2] as i32,
                rest: rests[item],
            },
            last_cycle: trials[trial + 3] as i32,
            first_box: trials[trial + 4] as usize,
        }
    }

    /// The bins of the closed histogram: n + max m on the ring, n + o with astropy's seam.
    pub fn entries(&self) -> usize {
        self.bins + select(self.seam > 0, self.seam, self.widest)
    }

    /// The boxes of `width` bins: n on the ring, n + o − m + 1 with astropy's seam.
    pub fn boxes(&self, width: usize) -> usize {
        select(self.seam > 0, self.bins + self.seam + 1 - width, self.bins)
    }
}
