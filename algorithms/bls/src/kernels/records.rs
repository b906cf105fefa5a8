//! The records and arrays that the host and the kernels share.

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

/// The times x = whole + rest, in bins.
#[derive(CubeType, CubeLaunch)]
pub struct Times<F: Real, N: Size> {
    pub wholes: Buffer<Vector<i32, N>>,
    pub rests: Buffer<Vector<F, N>>,
}

/// C(u) = Σ(s, w) over x < u, at the start of each cell. An exact table has at most one time in a cell.
#[derive(CubeType, CubeLaunch)]
pub struct Table<F: Real> {
    /// s, then w, of each cell.
    pub sums: Buffer<Fixed<F>>,
    /// How far into each cell its time lies; only for an exact table.
    pub edges: Buffer<F>,
    #[cube(comptime)]
    pub is_exact: bool,
}

record! {
    /// Σs and Σw over some points.
    pub struct Sums<F: Real> { pub s: Fixed<F>, pub w: Fixed<F> }
}

#[cube]
impl<F: Real> Sums<F> {
    pub fn new(s: Fixed<F>, w: Fixed<F>) -> Self {
        Sums::<F> { s, w }
    }

    pub fn zero() -> Self {
        Self::new(Fixed::<F>::from_int(0), Fixed::<F>::from_int(0))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.s + other.s, self.w + other.w)
    }

    pub fn minus(self, other: Self) -> Self {
        Self::new(self.s - other.s, self.w - other.w)
    }
}

record! {
    /// What the periods of one curve and one set of durations share.
    pub struct JobRecord {
        /// Where the job's points or table start.
        pub data: usize,
        /// The number of points, or the length of a table row.
        pub extent: usize,
        /// log₂ of the table's cells per bin.
        pub row_bits: u32,
        /// The bins that astropy's seam repeats, or 0 if the bins wrap round.
        pub seam: usize,
        /// The longest duration, in bins.
        pub widest: usize,
        /// Where its durations start and end among all widths.
        pub first_width: usize,
        pub end_width: usize,
    }
}

record! {
    /// One period of one job; under the cooperative schedule, one stretch of its phases.
    pub struct TrialRecord {
        pub job: u32,
        /// n = ceil(P/b)
        pub bins: u32,
        /// The whole part of the period, in table cells for the row fold.
        pub whole: u32,
        /// floor(T/P)
        pub last_cycle: u32,
        pub first_box: u32,
    }
}

record! {
    /// A trial's result.
    pub struct BestBox<F: Real> {
        /// Its place among the durations, or −1 if no box is admissible.
        pub duration: Fixed<F>,
        pub first_bin: Fixed<F>,
        /// S and V
        pub inside: Sums<F>,
    }
}

/// The trials of a launch.
#[derive(CubeType, CubeLaunch)]
pub struct Trials<F: Real> {
    pub jobs: View1<JobRecord>,
    /// Each job's durations, in bins.
    pub widths: View1<usize>,
    /// The factor on each one's score.
    pub weights: View1<F>,
    pub records: View1<TrialRecord>,
    /// The rest of each trial's period.
    pub rests: Buffer<F>,
    /// Whether the objective is the likelihood, and not the SNR.
    #[cube(comptime)]
    pub likelihood: bool,
}

/// A [`TrialRecord`] with its job.
#[derive(CubeType)]
pub struct Trial<F: Real> {
    pub job: JobRecord,
    pub widths: View1<usize>,
    pub weights: View1<F>,
    pub bins: usize,
    pub period: Length<F>,
    pub last_cycle: i32,
    pub first_box: usize,
    #[cube(comptime)]
    pub likelihood: bool,
}

#[cube]
impl<F: Real> Trials<F> {
    pub fn get(&self, number: usize) -> Trial<F> {
        let record = self.records[number];
        let job = self.jobs[record.job as usize];
        Trial::<F> {
            job,
            widths: self.widths.between(job.first_width, job.end_width),
            weights: self.weights.between(job.first_width, job.end_width),
            bins: record.bins as usize,
            period: Length::<F> {
                whole: record.whole as i32,
                rest: self.rests[number],
            },
            last_cycle: record.last_cycle as i32,
            first_box: record.first_box as usize,
            likelihood: comptime!(self.likelihood),
        }
    }
}

#[cube]
impl<F: Real> Trial<F> {
    pub fn has_seam(&self) -> bool {
        self.job.seam > 0
    }

    /// The bins of the extended histogram: n + max m if they wrap round, n + o with astropy's seam.
    pub fn entries(&self) -> usize {
        self.bins + select(self.has_seam(), self.job.seam, self.job.widest)
    }

    /// The boxes of `width` bins: n if they wrap round, n + o − m + 1 with astropy's seam.
    pub fn boxes(&self, width: usize) -> usize {
        select(
            self.has_seam(),
            self.bins + self.job.seam + 1 - width,
            self.bins,
        )
    }
}
